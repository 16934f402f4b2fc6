//! A process that runs some cases of a test program.

use std::io::{self, ErrorKind};
use std::time::Duration;

use harness_model::{Attempt, Outcome, Place, text};
use harness_plan::{Case, Dialect, JobConfig};
use harness_process::resources::is_shortage;
use harness_process::stop;
use harness_program::{Event, Process, Variables, command_line};

use crate::trouble::stop_if_disk_is_full;
use crate::{Ran, Services};

/// A note names this many of the cases that came before a failure.
const NAMED: usize = 5;
/// A longer command goes to the log, and not into a note.
const NOTE_LIMIT: usize = 2000;

pub type SelectedCase<'a> = (&'a JobConfig, &'a Case);

/// What happened to the case at this position.
pub enum CaseEvent {
    Began(usize),
    Ended(usize, Box<Ran>),
}

pub struct CaseProcess<'a> {
    services: &'a Services,
    cases: &'a [SelectedCase<'a>],
    process: io::Result<Process>,
}

impl<'a> CaseProcess<'a> {
    /// A program that cannot start has no events, and [`Self::end`] says why.
    pub fn start(services: &'a Services, cases: &'a [SelectedCase<'a>]) -> Self {
        Self {
            services,
            cases,
            process: start(services, cases),
        }
    }

    /// The next event that needs no waiting.
    pub fn ready_event(&mut self) -> Option<CaseEvent> {
        let process = self.process.as_mut().ok()?;
        loop {
            let (case, ran) = match process.ready_event()? {
                Event::Began(case) => return Some(CaseEvent::Began(case)),
                Event::Ended {
                    case,
                    attempt,
                    note,
                } => (case, described(self.cases[case], *attempt, note, process)),
            };
            let folders = [&self.cases[case].1.program.folder, self.services.folder()];
            if !(ran.attempt.outcome.is_failure() && stop_if_disk_is_full(&folders, &ran.log)) {
                return Some(CaseEvent::Ended(case, ran.into()));
            }
        }
    }

    /// Waits for more events. Returns false when none will come.
    pub fn wait(&mut self) -> bool {
        let limit = |case: usize| time_limit(self.services, self.cases[case].0);
        (self.process.as_mut()).is_ok_and(|process| process.wait(limit))
    }

    /// Ends the process. Returns how the program went wrong, if no case is to blame for that.
    pub fn end(self) -> Option<Ran> {
        let error = match self.process {
            Ok(mut process) => {
                let attempt = process.stray_failure.take()?;
                return Some(described(self.cases[0], attempt, None, &process));
            }
            Err(error) => error,
        };
        let program = &self.cases[0].1.program.command[0];
        let cause = format!("cannot start {program}: {error}");
        if is_shortage(&error) || error.kind() == ErrorKind::StorageFull {
            stop::for_trouble(cause);
            return None;
        }
        Some(Ran::of(Attempt::new(Outcome::CouldNotRun, cause), None))
    }
}

/// The outcome of a case in a process of its own, if it has one.
pub fn run_alone(services: &Services, case: SelectedCase) -> Option<Outcome> {
    let mut process = start(services, &[case]).ok()?;
    while process.wait(|_| time_limit(services, case.0)) {}
    std::iter::from_fn(|| process.ready_event()).find_map(|event| match event {
        Event::Ended { attempt, .. } => Some(attempt.outcome),
        Event::Began(_) => None,
    })
}

/// Notes that the last of `together` failed after the others, and not alone.
pub fn blame_order(ran: &mut Ran, config: &JobConfig, together: &[&Case]) {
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

fn start(services: &Services, cases: &[SelectedCase]) -> io::Result<Process> {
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
    (config, case): SelectedCase,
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
