//! From lit's account of a test to the command that failed, and so to a signature.

use std::sync::LazyLock;

use harness_judge::{cause_line, signature};
use harness_model::{Attempt, Judgement, Outcome, Verdict};
use harness_process::Status;
use regex::Regex;

use crate::LitResult;

pub(crate) fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is fixed")
}

pub(crate) fn selectors(output: &str) -> impl Iterator<Item = &str> {
    static SELECTOR: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"ONEAPI_DEVICE_SELECTOR=['"]?([^\s'"]+)"#));
    let found = SELECTOR.captures_iter(output);
    found.filter_map(|found| Some(found.get(1)?.as_str()))
}

pub(crate) fn judgement(result: &LitResult) -> Judgement {
    let verdict = result.verdict;
    let first_line = result.output.lines().next().unwrap_or_default();
    let mut judgement = Judgement::not_run(verdict, "");
    let (outcome, reason) = match verdict {
        Verdict::Unsupported => (Outcome::NotRun, first_line),
        Verdict::Skipped => (Outcome::NotRun, "lit was interrupted"),
        Verdict::Pass | Verdict::FlakyPass => (Outcome::Passed, ""),
        Verdict::XPass => (Outcome::Passed, "it passed, and was expected to fail"),
        Verdict::Fail | Verdict::XFail => (Outcome::Failed, "its output is not in the log"),
        Verdict::Timeout => (Outcome::TimedOut, "its output is not in the log"),
        Verdict::Unresolved => (Outcome::CouldNotRun, "its output is not in the log"),
    };
    (judgement.outcome, judgement.reason) = (outcome, reason.to_owned());
    judgement.seconds = result.seconds;
    judgement.attempts = if verdict.ran() { result.attempts } else { 0 };
    judgement.passes = u32::from(outcome == Outcome::Passed);
    let has_cause = outcome.is_failure() || outcome == Outcome::CouldNotRun;
    if has_cause && !result.output.trim().is_empty() {
        let (attempt, command) = attempt(&result.output, outcome);
        judgement.outcome = attempt.outcome;
        judgement.reason = cause_line(&attempt);
        judgement.signature = signature(&attempt);
        judgement.detail_mut().again = command;
    }
    judgement
}

/// What the deciding command did, and that command.
fn attempt(output: &str, outcome: Outcome) -> (Attempt, String) {
    let heading = output.split("Command Output (").next().unwrap_or_default();
    let field = |name| heading.lines().find_map(|line| line.strip_prefix(name));
    let command = deciding_command(&output[heading.len()..]);
    let status = command
        .status
        .or(field("Exit Code: ").and_then(|code| code.trim().parse().ok()));
    let (outcome, ending) = match (outcome, status) {
        (Outcome::TimedOut, _) => {
            let limit = field("Timeout: Reached timeout of ").and_then(|t| t.split(' ').next());
            let after = limit.map_or(String::new(), |limit| format!(" after {limit} s"));
            (outcome, format!("timed out{after}"))
        }
        (Outcome::Failed, Some(code @ -64..0)) => {
            (Outcome::Crashed, Status::Signal(-code).to_string())
        }
        (Outcome::Failed, Some(code)) => (outcome, format!("exit status {code}")),
        // An exception's last line is its cause.
        _ => {
            let last = output
                .lines()
                .rfind(|line| line.contains(char::is_alphanumeric));
            (
                outcome,
                last.unwrap_or_default()
                    .trim_start_matches(['#', ' '])
                    .to_owned(),
            )
        }
    };
    let attempt = Attempt {
        program: program(&command.line).to_owned(),
        stdout: command.stdout,
        // Other test formats give the bare output.
        stderr: if status.is_none() {
            output.to_owned()
        } else {
            command.stderr
        },
        ..Attempt::new(outcome, ending)
    };
    (attempt, command.line)
}

#[derive(Default)]
struct Command {
    line: String,
    stdout: String,
    stderr: String,
    /// Known only if it failed.
    status: Option<i32>,
}

/// The first command of the last RUN line that failed: in `prog | FileCheck`, that is the cause.
///
/// Since version 18, lit frames each command's streams in `# .---` and `# |`. Before, they followed
/// `$ "prog"` and `# command stderr:`. An external shell gives two streams for the whole script.
fn deciding_command(trace: &str) -> Command {
    let mut commands = vec![Command::default()];
    let mut to_stderr = false;
    let mut framed = false;
    for line in trace.lines() {
        let started = line.strip_prefix("# executed command: ");
        framed |= started.is_some() || line.starts_with("# RUN: at line ");
        let old = || line.strip_prefix("$ ").filter(|rest| rest.starts_with('"'));
        let traced = || line.strip_prefix("+ ").filter(|_| to_stderr);
        let command = commands.last_mut().expect("there is always one");
        let failed = line
            .trim_start_matches("# ")
            .strip_prefix("error: command failed with exit status: ");
        if line.contains("RUN: at line ") && !line.starts_with("# |") {
            commands = vec![Command::default()];
        } else if let Some(line) = started.or_else(|| old().or_else(traced).filter(|_| !framed)) {
            commands.push(Command {
                line: line.to_owned(),
                ..Command::default()
            });
        } else if let Some(status) = failed {
            command.status = status.trim().parse().ok();
        } else if ["# .---", "# command ", "Command Output ("]
            .iter()
            .any(|s| line.starts_with(s))
        {
            to_stderr = line.contains("stderr");
        } else if let Some(text) = printed(line, framed) {
            let stream = if to_stderr {
                &mut command.stderr
            } else {
                &mut command.stdout
            };
            stream.extend([text, "\n"]);
        }
    }
    // A writer that a failing reader left behind is not the cause.
    const BROKEN_PIPE: i32 = -13;
    let failed = commands
        .iter()
        .position(|c| c.status.is_some_and(|s| s != BROKEN_PIPE));
    commands.swap_remove(failed.unwrap_or(commands.len() - 1))
}

/// The part of a line that a command printed.
fn printed(line: &str, framed: bool) -> Option<&str> {
    if framed {
        line.strip_prefix("# |")
            .map(|text| text.strip_prefix(' ').unwrap_or(text))
    } else {
        Some(line).filter(|line| *line != "--" && !line.starts_with("note: command had no output"))
    }
}

/// A command's program without its folder, past any `env A=b`.
fn program(command: &str) -> &str {
    let mut words = command
        .split_whitespace()
        .map(|word| word.trim_matches(['"', '\'']));
    let program = words.find(|word| *word != "env" && !word.contains('='));
    program
        .and_then(|path| path.rsplit('/').next())
        .unwrap_or_default()
}
