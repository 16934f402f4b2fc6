//! How a pipeline ended, and which of its commands decided that.

use std::io;

use harness_model::{Answer, Ending, Outcome, Reply, Verb};
use harness_process::resources::is_shortage;
use harness_process::{Cut, Status};

use super::pipeline::{Role, Started, Work};
use super::streams::Redirected;
use crate::Watch;
use crate::history::History;
use harness_suite::OutputRules;

/// What ends a test on the spot, whatever `not` and `||` say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Halt {
    /// The test is wrong, or a program is missing.
    Broken(String),
    /// lit's shell refuses the command, which fails the test.
    Refused(String),
    /// It failed in a way that no test can want.
    Failed(Ending),
    /// The test does not apply to this device.
    Skipped(Ending),
    /// The machine ran out of something. The run stops, and the test gets no verdict.
    Shortage(String),
    Cut(Cut),
}

impl Halt {
    /// For an `error` in what the shell does for a test. `blame` makes the halt if the machine is
    /// not the cause.
    pub(super) fn of(blame: fn(String) -> Self, doing: &str, error: &io::Error) -> Self {
        let halt = if is_shortage(error) {
            Self::Shortage
        } else {
            blame
        };
        halt(format!("{doing}{error}"))
    }
}

impl From<Cut> for Halt {
    fn from(cut: Cut) -> Self {
        Self::Cut(cut)
    }
}

impl From<io::Error> for Halt {
    fn from(error: io::Error) -> Self {
        Self::of(Self::Broken, "", &error)
    }
}

/// How a pipeline ended, told by the command that decided it.
#[derive(Debug)]
pub(crate) struct Ended {
    pub result: Result<Status, Halt>,
    /// Says more than the status does.
    pub explanation: Option<Ending>,
    pub program: String,
    /// Set if that program is `harness check` or `harness launch`.
    pub verb: Option<Verb>,
    /// From that check's reply, unless the line sends its errors elsewhere.
    pub cause: String,
    pub stdout: String,
    pub stderr: String,
    /// What that command wrote to the files of its redirections, unless it succeeded.
    pub redirected: Vec<Redirected>,
    /// Where the processes stood when their time was up.
    pub backtraces: String,
    /// If the pipeline failed and had a resident worker: what the worker had served.
    pub worker_history: Option<History>,
    /// Some command did not succeed, even if `not` wanted that.
    pub has_failed_command: bool,
    /// Some command failed after its `not`s, even if its status does not count.
    pub has_failure: bool,
}

impl Ended {
    pub(super) fn new(result: Result<Status, Halt>) -> Self {
        Self {
            stderr: match &result {
                Err(Halt::Refused(cause)) => cause.clone(),
                _ => String::new(),
            },
            result,
            explanation: None,
            program: String::new(),
            verb: None,
            cause: String::new(),
            stdout: String::new(),
            redirected: Vec::new(),
            backtraces: String::new(),
            worker_history: None,
            has_failed_command: false,
            has_failure: false,
        }
    }
}

pub(super) fn ending_of(status: Status) -> Ending {
    match status {
        Status::Exit(code) => Ending::Exit(code),
        Status::Signal(number) => Ending::Signal(number),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Negation {
    /// Succeeds if the command fails. A crash stays a crash.
    Not,
    /// `not --crash`: succeeds only if it crashes.
    Crash,
    /// lit's `!`: succeeds if the command fails or crashes.
    Any,
}

/// A command's status as its `not`s see it, and if they made it a failure, why.
pub(super) fn negate(negations: &[Negation], mut status: Status) -> (Status, Option<Ending>) {
    let mut explanation = None;
    for negation in negations.iter().rev() {
        (status, explanation) = match (negation, status) {
            (Negation::Not | Negation::Any, Status::SUCCESS) => {
                (Status::Exit(1), Some(Ending::NoFailure))
            }
            (Negation::Crash, Status::Exit(code)) => (Status::Exit(1), Some(Ending::NoCrash(code))),
            (Negation::Not, Status::Signal(_)) => (status, None),
            _ => (Status::SUCCESS, None),
        };
    }
    (status, explanation)
}

/// The first command that halts the test decides, or else the first that failed, since later ones
/// fail for want of its output.
pub(super) fn decide(
    commands: &[Started],
    waited: Result<(), Halt>,
    pipefail: bool,
    replies: &[Reply],
    [stdout, stderr]: [String; 2],
) -> Ended {
    let ends = commands.iter().enumerate().filter_map(|(at, command)| {
        let status = command.status?;
        let (negated, explanation) = negate(&command.negations, status);
        let result = halt(command, status, replies, &stderr).map_or(Ok(negated), Err);
        (result != Ok(Status::SUCCESS)).then_some((at, result, explanation))
    });
    let failures: Vec<_> = ends.collect();
    let has_failure = !failures.is_empty();
    let (deciding, result, explanation) = match waited {
        Err(halt @ Halt::Cut(_)) => {
            let running = commands.iter().find(|command| command.status.is_none());
            (running, Err(halt), None)
        }
        Err(halt) => (None, Err(halt), None),
        Ok(()) => (failures.into_iter())
            .filter(|(at, ..)| pipefail || at + 1 == commands.len())
            .min_by_key(|(_, result, _)| result.is_ok())
            .map_or((None, Ok(Status::SUCCESS), None), |(at, result, why)| {
                (Some(&commands[at]), result, why)
            }),
    };
    let mut ended = Ended {
        explanation,
        stdout,
        has_failure,
        has_failed_command: (commands.iter()).any(|one| one.status != Some(Status::SUCCESS)),
        ..Ended::new(result)
    };
    ended.stderr.insert_str(0, &stderr);
    if let Some(command) = deciding {
        ended.program.clone_from(&command.program);
        if let Role::Check(verb) = command.role {
            let reply = reply_of(command, replies).filter(|_| command.shows_errors);
            ended.verb = Some(verb);
            ended.cause = reply.map(|reply| reply.cause.clone()).unwrap_or_default();
        }
        if command.status != Some(Status::SUCCESS) {
            ended.redirected = command.files.read();
        }
        let worker = commands.iter().find_map(Started::worker);
        ended.worker_history = worker.map(|worker| worker.history.clone());
    }
    ended
}

/// Applies the suite's rules to the first command on which they have a say, unless one before it
/// failed. `captured` has watched the output that was not redirected.
pub(super) fn overrule(
    ended: &mut Ended,
    commands: &[Started],
    rules: &OutputRules,
    captured: Option<Watch>,
) {
    if ended.result.is_err() {
        return;
    }
    let programs = || commands.iter().filter(|command| command.role != Role::Tool);
    let is_well = |command: &Started| {
        let status = command.status;
        status == Some(Status::SUCCESS) || status == rules.skip_status.map(Status::Exit)
    };
    // All commands print there, so it only counts if it cannot be the last words of one that failed.
    let captured = captured.filter(|_| programs().all(is_well));
    let captured = captured.map(|watch| watch.matches()).unwrap_or_default();
    let rulings = programs().map_while(|command| {
        let mut matches = captured.clone();
        if let Some(watch) = &command.watch {
            // A built-in writes what the test tells it to, such as an expected output.
            if !matches!(command.work, Work::Done(_)) {
                let _it_removed_the_file = command.files.scan(watch);
            }
            let own = watch.matches();
            (matches.skip, matches.fail) = (own.skip.or(matches.skip), own.fail.or(matches.fail));
        }
        let ruling = rules.overrule(&ending_of(command.status?), &matches);
        is_well(command).then_some(ruling.map(|ruling| (command, ruling)))
    });
    let Some((command, (outcome, ending))) = rulings.flatten().next() else {
        return;
    };
    ended.program.clone_from(&command.program);
    ended.cause.clear();
    (ended.verb, ended.redirected) = (None, command.files.read());
    ended.result = Err(match outcome {
        Outcome::NotRun => Halt::Skipped(ending),
        _ => Halt::Failed(ending),
    });
}

/// A script that handled the status of one of our programs has ended with another, and has no reply.
fn reply_of<'a>(command: &'a Started, replies: &'a [Reply]) -> Option<&'a Reply> {
    let is_own = |reply: &&Reply| command.status == Some(Status::Exit(reply.status.into()));
    let of_worker = command.worker().and_then(|worker| worker.reply.as_ref());
    of_worker.or_else(|| replies.iter().rfind(is_own))
}

/// Ends that say that the command could not do its job, and not that it found something wrong.
fn halt(command: &Started, status: Status, replies: &[Reply], stderr: &str) -> Option<Halt> {
    let line_with = |words: &[&str]| {
        let mut lines = stderr.lines();
        lines.find(|line| words.iter().any(|word| line.contains(word)))
    };
    let code = match (command.role, status) {
        // A wrapper may hide a check's status, or never start it.
        (Role::Check(_), Status::SUCCESS) if command.is_wrapped => {
            let is_right = |reply: &Reply| reply.answer == Answer::Right;
            let cause = "the wrapper exited 0, but the check did not say that it passed";
            return (!replies.iter().any(is_right)).then(|| Halt::Broken(cause.into()));
        }
        (Role::Opaque, _) | (_, Status::SUCCESS) => return None,
        // It ran out of memory, or has a bug. SIGTERM means that the whole run is being ended.
        (Role::Tool, Status::Signal(_) | Status::Exit(3..))
            if !ending_of(status).is_terminated() =>
        {
            let cause = format!("the built-in {} did not finish: {status}", command.program);
            return Some(Halt::Broken(cause));
        }
        (_, Status::Signal(_)) => return None,
        (_, Status::Exit(code)) => code as u8,
    };
    let reply = reply_of(command, replies);
    let answer = match (reply, command.role) {
        (Some(reply), _) => reply.answer,
        (None, Role::Check(_)) => Reply::of_check(code).answer,
        // This is how sh, env and the dynamic loader say that a program or a library is missing.
        (None, _) if code == 127 => {
            let missing = line_with(&["not found", "No such file"]);
            return missing.map(|line| Halt::Broken(line.to_owned()));
        }
        (None, _) => return None,
    };
    match answer {
        Answer::Right | Answer::Wrong => None,
        Answer::Unfinished => Some(Halt::Failed(ending_of(status))),
        Answer::NotClaimed => Some(Halt::Skipped(
            "the device does not claim the feature".into(),
        )),
        Answer::Unable => {
            // Our tools reply with no cause, and only print one.
            let printed = || line_with(&["error"]).or(stderr.lines().next());
            let replied = reply.map(|reply| &*reply.cause).filter(|it| !it.is_empty());
            let cause = replied.or_else(printed);
            Some(Halt::Broken(
                cause.map_or(status.to_string(), str::to_owned),
            ))
        }
    }
}
