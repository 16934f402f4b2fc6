//! The shell for RUN lines.
//!
//! Built-ins that change the shell or cannot block run here. Those that read streams
//! ([`crate::tools`], FileCheck) run as children of this same program, so that they can be timed
//! out and cannot swell the runner. Checks go to resident workers.

mod builtins;
mod glob;
mod invocation;
mod lit;
mod pipeline;
mod script;
mod stage;
mod streams;
mod syntax;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Instant;

use harness_model::Ending;
use harness_plan::{Command, JobConfig, SelectedDevices};
use harness_process::{Capture, Clipped, Cut, Family, Status};
pub use syntax::{Join, Line, Redirect, Simple, Word, parse};

use crate::Services;
use crate::scratch::Scratch;

/// How much of each stream of one command is kept.
pub(crate) const OUTPUT_LIMIT: usize = 64 << 10;

/// What `cd` and `export` change.
#[derive(Clone, Debug)]
pub(crate) struct State {
    cwd: PathBuf,
    /// In order; `None` unsets.
    changes: Vec<(OsString, Option<OsString>)>,
    lit: lit::State,
}

impl State {
    pub fn new(cwd: PathBuf) -> Self {
        Self {
            cwd,
            changes: Vec::new(),
            lit: lit::State::default(),
        }
    }
}

/// What ends a test on the spot, whatever `not` and `||` say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Halt {
    /// The test is wrong, or a program is missing.
    Broken(String),
    /// A check found that the device does not claim the feature.
    NotClaimed,
    Cut(Cut),
}

impl From<Cut> for Halt {
    fn from(cut: Cut) -> Self {
        Self::Cut(cut)
    }
}

impl From<std::io::Error> for Halt {
    fn from(error: std::io::Error) -> Self {
        Self::Broken(error.to_string())
    }
}

/// How a pipeline ended, told by the command that decided it.
#[derive(Debug)]
pub(crate) struct Ended {
    pub result: Result<Status, Halt>,
    /// Says more than the status does.
    pub explanation: Option<Ending>,
    pub program: String,
    /// That program is `harness check` or `harness launch`.
    pub is_check: bool,
    pub stdout: String,
    pub stderr: String,
    /// If that command failed in a resident worker: what the worker had served.
    pub worker_history: Option<String>,
    /// The pipeline is one check and nothing else.
    pub is_plain_check: bool,
}

impl Ended {
    fn new(result: Result<Status, Halt>) -> Self {
        let (program, stdout, stderr) = Default::default();
        Self {
            result,
            explanation: None,
            program,
            is_check: false,
            stdout,
            stderr,
            worker_history: None,
            is_plain_check: false,
        }
    }
}

pub(crate) fn ending_of(status: Status) -> Ending {
    match status {
        Status::Exit(code) => Ending::Exit(code),
        Status::Signal(number) => Ending::Signal(number),
    }
}

/// Runs the lines of one step.
pub(crate) struct Shell<'a> {
    services: &'a Services,
    config: &'a JobConfig,
    /// The devices that the step has leased.
    devices: &'a SelectedDevices,
    state: &'a mut State,
    scratch: &'a mut Scratch,
    family: &'a mut Family,
    deadline: Option<Instant>,
    capture: Option<Capture>,
    /// Checks get a fresh process each.
    pub isolate: bool,
    pub log: Clipped,
    pub notes: Vec<String>,
    /// What a check that passed said about how, such as that it composed the operation.
    pub remark: String,
}

impl<'a> Shell<'a> {
    pub fn new(
        services: &'a Services,
        config: &'a JobConfig,
        devices: &'a SelectedDevices,
        state: &'a mut State,
        scratch: &'a mut Scratch,
        family: &'a mut Family,
        deadline: Option<Instant>,
    ) -> Self {
        Self {
            services,
            config,
            devices,
            state,
            scratch,
            family,
            deadline,
            capture: None,
            isolate: services.isolate,
            log: Clipped::new(4 * OUTPUT_LIMIT),
            notes: Vec::new(),
            remark: String::new(),
        }
    }

    /// Runs `line`, which was parsed from `command`, and tells how its last pipeline ended.
    pub fn run(&mut self, command: &Command, line: &Line) -> Ended {
        self.log
            .push(format!("# line {}\n$ {}\n", command.line, command.text).as_bytes());
        let mut last = Ended::new(Ok(Status::SUCCESS));
        for (join, pipeline) in line {
            let Ok(status) = last.result else { break };
            if *join == Join::Always || (*join == Join::And) == (status == Status::SUCCESS) {
                last = self.pipeline(pipeline);
            }
        }
        last
    }

    /// For a line that the build stage ran: repeats only what it did to the shell's state.
    pub fn recall(&mut self, command: &Command, line: &Line) -> Ended {
        let text = format!(
            "# line {}, in the build stage\n$ {}\n",
            command.line, command.text
        );
        self.log.push(text.as_bytes());
        let sets_state = |(join, pipeline): &&(Join, Vec<Simple>)| {
            *join != Join::Or && ["cd", "export"].contains(&&*pipeline[0].words[0].text)
        };
        let mut ends = line
            .iter()
            .filter(sets_state)
            .map(|(_, pipeline)| self.pipeline(pipeline));
        ends.find(|ended| ended.result != Ok(Status::SUCCESS))
            .unwrap_or_else(|| Ended::new(Ok(Status::SUCCESS)))
    }

    fn capture(&mut self) -> std::io::Result<&mut Capture> {
        match &mut self.capture {
            Some(capture) => Ok(capture),
            empty => Ok(empty.insert(Capture::new(OUTPUT_LIMIT)?)),
        }
    }

    fn make_scratch(&mut self) -> Result<(), Halt> {
        let broken =
            |error| Halt::Broken(format!("cannot make the test's scratch folder: {error}"));
        if self.scratch.make(&self.services.spares).map_err(broken)? {
            self.state.cwd = self.scratch.folder().to_owned();
        }
        Ok(())
    }
}
