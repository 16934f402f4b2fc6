//! Runs some cases of a test program in one process, and tries those that fail there alone.

use std::io::{self, ErrorKind};
use std::time::{Duration, Instant};

use harness_model::{Attempt, Outcome, Place, text};
use harness_plan::{Case, Dialect, JobConfig};
use harness_process::resources::is_shortage;
use harness_process::stop;
use harness_program::{Event, Process, Variables, command_line, may_be_ended};

use crate::trouble::stop_if_disk_is_full;
use crate::{Ran, Services};

/// So many doubtful failures in a row end the process, since one of its cases may have spoilt it.
const FAILURES_IN_A_ROW: usize = 3;
/// A doubtful failure waits about this long for its process to end, and then we end it.
const PATIENCE: Duration = Duration::from_secs(2);
/// A note names this many of the cases that came before a failure.
const NAMED: usize = 5;
/// A longer command goes to the log, and not into a note.
const NOTE_LIMIT: usize = 2000;

/// Follows a batch, whose cases it knows by their positions.
pub trait CaseObserver {
    fn began(&mut self, case: usize);
    /// Whether this failure is to be tried alone before it is reported.
    fn doubts(&mut self, case: usize, attempt: &Attempt) -> bool;
    /// It failed alone too.
    fn confirm(&mut self, case: usize, attempt: &Attempt);
    fn ended(&mut self, case: usize, ran: Ran);
    /// All that has happened so far has been told.
    fn caught_up(&mut self);
}

type Selected<'a> = (&'a JobConfig, &'a Case);

/// A failure that is yet to be tried alone.
struct Doubtful {
    case: usize,
    ran: Ran,
    /// How many cases ended before it.
    before: usize,
    since: Instant,
}

/// Cases that the observer is not told the end of have not run. Returns how the program went wrong,
/// if no case is to blame for that.
pub fn run_cases(
    services: &Services,
    cases: &[Selected],
    observer: &mut dyn CaseObserver,
) -> Option<Ran> {
    let mut process = match start(services, cases) {
        Ok(process) => process,
        Err(error) => {
            let cause = format!("cannot start {}: {error}", cases[0].1.program.command[0]);
            if is_shortage(&error) || error.kind() == ErrorKind::StorageFull {
                stop::for_trouble(cause);
                return None;
            }
            return Some(Ran::of(Attempt::new(Outcome::CouldNotRun, cause), None));
        }
    };
    let (mut order, mut doubtful, mut must_end) = (Vec::new(), Vec::<Doubtful>::new(), false);
    loop {
        while let Some(event) = process.ready_event() {
            let (case, attempt, note) = match event {
                Event::Began(case) => {
                    observer.began(case);
                    continue;
                }
                Event::Ended {
                    case,
                    attempt,
                    note,
                } => (case, attempt, note),
            };
            let ran = described(cases[case], *attempt, note, &process);
            let outcome = ran.attempt.outcome;
            let folders = [&cases[case].1.program.folder, services.folder()];
            if outcome.is_failure() && stop_if_disk_is_full(&folders, &ran.log) {
                continue;
            }
            // A second hang would cost the whole time limit again.
            let may_be_doubted = matches!(outcome, Outcome::Failed | Outcome::Crashed)
                && !order.is_empty()
                && !services.is_interactive();
            if may_be_doubted && observer.doubts(case, &ran.attempt) {
                doubtful.push(Doubtful {
                    case,
                    ran,
                    before: order.len(),
                    since: Instant::now(),
                });
            } else {
                observer.ended(case, ran);
            }
            order.push(case);
            let in_a_row = doubtful
                .iter()
                .rev()
                .zip((0..order.len()).rev())
                .take_while(|(one, before)| one.before == *before);
            // The device's health is checked before anything follows a crash or a hang.
            must_end |= matches!(outcome, Outcome::Crashed | Outcome::TimedOut)
                || in_a_row.count() >= FAILURES_IN_A_ROW
                || doubtful
                    .first()
                    .is_some_and(|first| first.since.elapsed() > PATIENCE);
        }
        observer.caught_up();
        if must_end && may_be_ended(&cases[0].1.program)
            || !process.wait(|case| time_limit(services, cases[case].0))
        {
            break;
        }
    }
    let stray = process
        .stray_failure
        .take()
        .map(|attempt| described(cases[0], attempt, None, &process));
    drop(process);
    try_alone(services, cases, &order, doubtful, observer);
    stray
}

fn try_alone(
    services: &Services,
    cases: &[Selected],
    order: &[usize],
    doubtful: Vec<Doubtful>,
    observer: &mut dyn CaseObserver,
) {
    let mut spoilt = None;
    for Doubtful {
        case,
        mut ran,
        before,
        ..
    } in doubtful
    {
        // The failures right after one that passes alone are likely to share its cause, so they are
        // left to the next process.
        if spoilt == Some(before) && !stop::is_requested() {
            spoilt = Some(before + 1);
            continue;
        }
        let is_wanted = !stop::is_requested() && observer.doubts(case, &ran.attempt);
        match is_wanted.then(|| alone(services, cases[case])).flatten() {
            Some(Outcome::Passed | Outcome::NotRun) => {
                spoilt = Some(before + 1);
                let together: Vec<_> = order[..=before].iter().map(|&case| cases[case].1).collect();
                blame_order(&mut ran, cases[case].0, &together);
            }
            Some(_) => {
                observer.confirm(case, &ran.attempt);
                ran.notes.push("it fails alone too".into());
            }
            None => {}
        }
        observer.ended(case, ran);
    }
}

fn alone(services: &Services, case: Selected) -> Option<Outcome> {
    let mut process = start(services, &[case]).ok()?;
    while process.wait(|_| time_limit(services, case.0)) {}
    std::iter::from_fn(|| process.ready_event()).find_map(|event| match event {
        Event::Ended { attempt, .. } => Some(attempt.outcome),
        Event::Began(_) => None,
    })
}

/// The last of `together` failed after the others, and not alone.
fn blame_order(ran: &mut Ran, config: &JobConfig, together: &[&Case]) {
    let earlier = &together[..together.len() - 1];
    let last = earlier[earlier.len().saturating_sub(NAMED)..].iter();
    let names = last
        .map(|case| format!("`{}`", case.name))
        .collect::<Vec<_>>()
        .join(", ");
    ran.notes.push(match earlier.len() {
        ..=NAMED => format!("it passes alone; before it, its process ran {names}"),
        count => format!(
            "it passes alone; before it, its process ran {count} cases, ending with {names}"
        ),
    });
    if let Some(line) = repeating(config, together) {
        ran.log += &format!("# with the cases before it:\n$ {line}\n");
        ran.notes.push(match line.len() {
            ..NOTE_LIMIT => format!("to repeat that: {line}"),
            _ => "the log ends with a command that repeats that".into(),
        });
    }
}

fn time_limit(services: &Services, config: &JobConfig) -> Option<Duration> {
    config.timeout.filter(|_| !services.is_interactive())
}

fn start(services: &Services, cases: &[Selected]) -> io::Result<Process> {
    let config = cases[0].0;
    let cases: Vec<_> = cases.iter().map(|(_, case)| *case).collect();
    let wrapper = services.wrapper.iter().flat_map(|wrapper| wrapper.apply());
    let variables = Variables {
        wrapper: wrapper.cloned().collect(),
        is_interactive: services.is_interactive(),
        ..services.program_variables(config)?
    };
    let rules = config.environment.output_rules.clone();
    Process::start(&cases, &variables, rules, services.folder())
}

/// A lit suite's whole environment would make too long a line.
fn repeating(config: &JobConfig, cases: &[&Case]) -> Option<String> {
    let variables = config.environment.variables.iter();
    command_line(
        cases,
        variables.filter(|_| matches!(config.dialect, Dialect::Native)),
    )
}

fn described(
    (config, case): Selected,
    attempt: Attempt,
    note: Option<&str>,
    process: &Process,
) -> Ran {
    if attempt.outcome == Outcome::Passed {
        return Ran::of(attempt, None);
    }
    let again = repeating(config, &[case]);
    let command = again
        .as_ref()
        .map(|line| format!("$ {line}\n"))
        .unwrap_or_default();
    let backtraces = if attempt.outcome == Outcome::TimedOut {
        &process.backtraces
    } else {
        ""
    };
    let path = &case.program.path;
    Ran {
        log: format!(
            "{command}{}# {}\n{backtraces}",
            attempt.stdout, attempt.ending
        ),
        notes: note.map(str::to_owned).into_iter().collect(),
        ..Ran::of(
            Attempt {
                program: text::display_name(path.file_name().unwrap_or_default()),
                place: Some(Place::file(path)),
                ..attempt
            },
            again,
        )
    }
}
