//! The shell for RUN lines. It has two dialects, our own and [`lit`]'s. Each has a parser and its own
//! way to start a command, and both run their commands through [`pipeline`].
//!
//! Built-ins that change the shell or cannot block run here. Those that read streams
//! ([`crate::tools`], FileCheck) run as children of this same program, so that they can be timed
//! out and cannot swell the runner. Checks go to resident workers.

mod builtins;
mod cache;
mod command;
mod ending;
mod glob;
mod invocation;
mod lit;
mod pipeline;
mod script;
mod streams;
mod syntax;
mod transcript;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Instant;

use ending::{Ended, Halt};
use harness_model::{Build, CacheUse, Metrics, REPLIES};
use harness_plan::{Command, JobConfig, SelectedDevices};
use harness_process::{Capture, Clipped, Family, Status};
pub(crate) use script::is_bare;
pub use syntax::{Join, Line, Redirect, Simple, Word, parse};
pub use transcript::{script_of, script_opening};

use crate::repeat::WorkerFailure;
use crate::scratch::Scratch;
use crate::{Reserved, Services, metrics};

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

/// The files in which a step's programs report to us. A program makes one by appending to it.
struct ReportFiles {
    replies: PathBuf,
    metrics: PathBuf,
}

impl ReportFiles {
    fn variables(&self) -> Vec<(OsString, Option<OsString>)> {
        let named = [(REPLIES, &self.replies), (metrics::VARIABLE, &self.metrics)];
        Vec::from(named.map(|(name, path)| (name.into(), Some(path.into()))))
    }
}

/// Runs the lines of one step.
pub(crate) struct Shell<'a> {
    services: &'a Services,
    config: &'a JobConfig,
    /// The devices that the step has leased.
    devices: &'a SelectedDevices,
    /// In lit's dialect, the variables that lead programs to them.
    pub mask: Option<&'a BTreeMap<String, String>>,
    state: &'a mut State,
    scratch: &'a mut Scratch,
    family: &'a mut Family,
    deadline: Option<Instant>,
    capture: Option<Capture>,
    /// Checks get a fresh process each.
    pub isolate: bool,
    /// As in [`crate::Execution::reserved`].
    pub reserved: Option<Reserved>,
    pub log: Clipped,
    pub notes: Vec<String>,
    /// Set if the line that failed had a resident worker.
    pub worker_failure: Option<WorkerFailure>,
    /// What a check that passed said about how, such as that it composed the operation.
    remark: String,
    metrics: Metrics,
    report_files: Option<ReportFiles>,
    /// Some command did not succeed, even if the test went on.
    has_seen_failure: bool,
    handles_sigterm: bool,
    /// These are the lines before a test's device lines.
    pub is_build_step: bool,
    build: Build,
    /// Those of the current line.
    cache_uses: Vec<CacheUse>,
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
            deadline: deadline.filter(|_| !services.is_interactive()),
            mask: None,
            capture: None,
            isolate: services.isolate,
            reserved: None,
            log: Clipped::new(4 * OUTPUT_LIMIT),
            notes: Vec::new(),
            worker_failure: None,
            remark: String::new(),
            metrics: Metrics::new(),
            report_files: None,
            has_seen_failure: false,
            handles_sigterm: false,
            is_build_step: false,
            build: Build::default(),
            cache_uses: Vec::new(),
        }
    }

    /// Runs `line`, which was parsed from `command`, and tells how its last pipeline ended.
    pub fn run(&mut self, command: &Command, line: &Line) -> Ended {
        self.log
            .push(format!("# line {}\n$ {}\n", command.line, command.text).as_bytes());
        harness_process::echo::command(&command.text);
        let ended = self.run_line(line, |shell, commands| shell.own_pipeline(commands));
        self.note_cache_uses(command.line);
        ended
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
            .map(|(_, pipeline)| self.own_pipeline(pipeline));
        ends.find(|ended| ended.result != Ok(Status::SUCCESS))
            .unwrap_or_else(|| Ended::new(Ok(Status::SUCCESS)))
    }

    fn report_files(&mut self) -> &ReportFiles {
        self.report_files.get_or_insert_with(|| {
            let replies = self.services.fresh_path();
            ReportFiles {
                metrics: replies.with_extension("metrics"),
                replies,
            }
        })
    }

    fn capture(&mut self) -> std::io::Result<&mut Capture> {
        match &mut self.capture {
            Some(capture) => Ok(capture),
            empty => Ok(empty.insert(Capture::new(OUTPUT_LIMIT)?)),
        }
    }

    fn make_scratch(&mut self) -> Result<(), Halt> {
        let broken = |error| {
            Halt::of(
                Halt::Broken,
                "cannot make the test's scratch folder: ",
                &error,
            )
        };
        if self.scratch.make(&self.services.spares).map_err(broken)? {
            self.state.cwd = self.scratch.folder().to_owned();
        }
        Ok(())
    }
}
