//! Running a pipeline, in either dialect: all its commands at once, joined by real pipes.
//!
//! A dialect says how to start each of its commands. The rest is here, and in [`super::ending`].

use std::io::{self, PipeReader};
use std::ops::ControlFlow;
use std::time::Duration;

use harness_model::{Reply, Verb};
use harness_process::{Capture, Child, Cut, Drain, Start, Status, deadline_in};

use super::ending::{Negation, decide, overrule};
use super::streams::{Stream, Streams, UNREDIRECTED, our_own_streams};
use super::{Ended, Halt, Join, Shell};
use crate::execution::leftovers_note;
use crate::worker::Worker;
use crate::{Reserved, Watch};

/// When a reader ends early, as `head` does, its writer may go on for this long, so that its own
/// status counts, as in lit. One that writes still more is endless, as `yes` is, and is cut off.
const UNREAD_LIMIT: u64 = 64 << 20;

const LEFTOVER_GRACE: Duration = Duration::from_secs(1);

/// One command of a pipeline, once it has been started.
pub(super) struct Started {
    pub work: Work,
    /// Its name in reports.
    pub program: String,
    pub role: Role,
    /// From the outermost.
    pub negations: Vec<Negation>,
    /// It runs under `--wrap`.
    pub is_wrapped: bool,
    /// The files that its output goes to.
    pub files: super::streams::OutputFiles,
    /// Its errors go to the test's log, and not to a file or a pipe.
    pub shows_errors: bool,
    /// `None` while it runs.
    pub status: Option<Status>,
    /// Sees its pipe and its files, if the suite has patterns for output.
    pub watch: Option<Watch>,
    /// Our end of the pipe that it writes to.
    unread: Option<PipeReader>,
}

pub(super) enum Work {
    /// A built-in, which ran inside the shell.
    Done(Status),
    Process(Child),
    Worker(Box<Worker>),
}

/// What a command's exit status can mean besides success and failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// Nothing, as in lit.
    Opaque,
    /// Any program in our own dialect. It may have started one of ours, whose reply then counts.
    Program,
    /// `harness check` or `harness launch`.
    Check(Verb),
    /// Our FileCheck, `cat`, `diff`, `count` or `split-file`.
    Tool,
}

impl Started {
    pub fn new(work: Work, program: String, role: Role, streams: &Streams) -> Self {
        Self {
            status: match work {
                Work::Done(status) => Some(status),
                _ => None,
            },
            work,
            program,
            role,
            negations: Vec::new(),
            is_wrapped: false,
            files: super::streams::OutputFiles::of(streams),
            shows_errors: matches!(streams[2], Stream::Captured(_)),
            watch: None,
            unread: None,
        }
    }

    pub fn worker(&self) -> Option<&Worker> {
        match &self.work {
            Work::Worker(worker) => Some(worker),
            _ => None,
        }
    }
}

/// A started command, or else the end of its whole pipeline, which some of lit's built-ins are.
pub(super) type Starting = Result<ControlFlow<Ended, Started>, Halt>;

/// A program for [`Shell::spawn`]. The fields are those of [`Start`].
pub(super) struct Program<'a> {
    pub file: &'a std::path::Path,
    pub words: Vec<std::ffi::OsString>,
    pub inherits: bool,
    pub variables: Vec<(std::ffi::OsString, Option<std::ffi::OsString>)>,
    pub umask: Option<u32>,
    /// It is the run's wrapper, with a test's program among its words.
    pub is_wrapper: bool,
}

impl Shell<'_> {
    /// Runs the pipelines of a line as their operators say, and tells how the last one ended.
    pub(super) fn run_line<P>(
        &mut self,
        line: &[(Join, P)],
        mut run: impl FnMut(&mut Self, &P) -> Ended,
    ) -> Ended {
        let mut last = Ended::new(Ok(Status::SUCCESS));
        for (join, pipeline) in line {
            let Ok(status) = last.result else { break };
            // Built-ins never wait, so this is where a script of nothing else notices.
            if harness_process::stop::is_requested() {
                return Ended::new(Err(Cut::Stopped.into()));
            }
            if *join == Join::Always || (*join == Join::And) == (status == Status::SUCCESS) {
                last = run(self, pipeline);
            }
        }
        last
    }

    /// Without `pipefail`, only the last command's status counts.
    pub(super) fn run_pipeline<C>(
        &mut self,
        commands: &[C],
        pipefail: bool,
        start: impl FnMut(&mut Self, &C, Streams) -> Starting,
    ) -> Ended {
        let mut started = Vec::with_capacity(commands.len());
        let watch = self.new_watch();
        let waited = match self.start_all(commands, start, &mut started, watch.as_ref()) {
            Ok(Some(ended)) => return ended,
            Ok(None) => self.wait_all(&mut started).map_err(Halt::Cut),
            Err(halt) => Err(halt),
        };
        harness_process::take_terminal_back();
        let mut backtraces = String::new();
        if let Err(halt) = &waited {
            if *halt == Halt::Cut(Cut::TimedOut) {
                backtraces = self.backtraces(&started);
            }
            self.family.end();
            self.capture.iter_mut().for_each(Capture::catch_up);
        }
        let output = self.take_output(&mut started);
        let replies = self.take_replies(&started);
        let mut ended = decide(&started, waited, pipefail, &replies, output);
        ended.backtraces = backtraces;
        overrule(
            &mut ended,
            &started,
            &self.config.environment.output_rules,
            watch,
        );
        self.has_seen_failure |= ended.has_failed_command;
        for reply in replies {
            if !reply.remark.is_empty() {
                self.remark = reply.remark;
            }
            self.metrics.extend(reply.metrics);
            if let Some((used, seconds)) = reply.cache {
                self.count_cache_use(used, seconds);
            }
        }
        for command in started {
            match command.work {
                Work::Worker(worker) if worker.is_sound() && worker.has_calls_ahead() => {
                    self.reserved = Some(Reserved(worker));
                }
                Work::Worker(worker) if worker.is_sound() && !self.isolate => {
                    self.services.workers.give_back(*worker);
                }
                Work::Process(child) => self.handles_sigterm |= child.handled_sigterm(),
                _ => {}
            }
        }
        ended
    }

    fn start_all<C>(
        &mut self,
        commands: &[C],
        mut start: impl FnMut(&mut Self, &C, Streams) -> Starting,
        started: &mut Vec<Started>,
        captured: Option<&Watch>,
    ) -> Result<Option<Ended>, Halt> {
        if let Some(captured) = captured {
            captured.attach(self.capture()?);
        }
        let mut input = Stream::Null;
        for (position, command) in commands.iter().enumerate() {
            let mut streams = UNREDIRECTED;
            streams[0] = std::mem::replace(&mut input, Stream::Null);
            let (mut unread, mut watch) = (None, self.new_watch());
            if position + 1 < commands.len() {
                let (reader, mut writer) = io::pipe()?;
                if let Some(watch) = &mut watch {
                    writer = watch.relay(writer)?;
                }
                (streams[1], input) = (Stream::of(writer), Stream::of(reader.try_clone()?));
                unread = Some(reader);
            }
            let mut command = match start(self, command, streams)? {
                ControlFlow::Continue(command) => Started {
                    unread,
                    watch,
                    ..command
                },
                ControlFlow::Break(ended) => return Ok(Some(ended)),
            };
            if let (Some(captured), Work::Worker(worker)) = (captured, &mut command.work) {
                captured.attach(&mut worker.capture);
            }
            started.push(command);
        }
        Ok(None)
    }

    fn new_watch(&self) -> Option<Watch> {
        let rules = &self.config.environment.output_rules;
        rules.has_patterns().then(|| Watch::new(rules))
    }

    /// Starts a program in the shell's folder.
    pub(super) fn spawn(&mut self, mut program: Program, streams: &Streams) -> io::Result<Work> {
        self.through_cache(&mut program, &streams[0]);
        let mut variables = self.report_files().variables();
        variables.extend(program.variables);
        let folder = self.state.cwd.clone();
        let takes_terminal = program.is_wrapper && self.services.is_interactive();
        let our_own = takes_terminal.then(our_own_streams).transpose()?;
        let (streams, family) = self.descriptors(our_own.as_ref().unwrap_or(streams))?;
        let child = family.start(Start {
            file: program.file,
            words: program.words,
            inherits: program.inherits,
            variables,
            folder: &folder,
            streams,
            umask: program.umask,
            takes_terminal,
        });
        child.map(Work::Process)
    }

    /// From the last to the first: once a reader has ended, we read in its place.
    fn wait_all(&mut self, started: &mut [Started]) -> Result<(), Cut> {
        for position in (0..started.len()).rev() {
            let (earlier, rest) = started.split_at_mut(position);
            let command = &mut rest[0];
            let mut unread =
                (command.unread.take()).and_then(|pipe| Drain::discarding(pipe, UNREAD_LIMIT).ok());
            let mut status = self.wait_for(command, &mut unread, earlier)?;
            if status == Status::BROKEN_PIPE && unread.is_some_and(|drain| drain.overflowed()) {
                status = Status::SUCCESS;
                self.notes.push(format!(
                    "{} was cut off {} MiB after its reader ended",
                    command.program,
                    UNREAD_LIMIT >> 20
                ));
            }
            command.status = Some(status);
        }
        Ok(())
    }

    /// A process that an `earlier` command left behind would keep the pipe open for ever. It gets a
    /// moment after that command's end, and is then killed.
    fn wait_for(
        &mut self,
        command: &mut Started,
        unread: &mut Option<Drain>,
        earlier: &mut [Started],
    ) -> Result<Status, Cut> {
        let mut have_ended = vec![false; earlier.len()];
        loop {
            let captured = self
                .capture
                .iter_mut()
                .flat_map(|capture| &mut capture.drains);
            let mut drains: Vec<_> = captured.chain(&mut *unread).collect();
            let next_look = deadline_in((!earlier.is_empty()).then_some(LEFTOVER_GRACE));
            let until = self.deadline.into_iter().chain(next_look).min();
            let waited = match &mut command.work {
                Work::Done(status) => Ok(*status),
                Work::Process(child) => child.wait(&mut drains, until),
                Work::Worker(worker) => return worker.wait(&mut drains, self.deadline),
            };
            if waited != Err(Cut::TimedOut) || until == self.deadline {
                return waited;
            }
            for (writer, had_ended) in earlier.iter_mut().zip(&mut have_ended) {
                if let (Work::Process(child), Some(pipe)) = (&mut writer.work, &writer.unread)
                    && std::mem::replace(had_ended, child.status().is_some())
                {
                    self.notes
                        .extend(leftovers_note(&self.family.end_writers(pipe)));
                }
            }
        }
    }

    fn backtraces(&self, started: &[Started]) -> String {
        let of_workers = started.iter().filter_map(Started::worker);
        of_workers
            .map(|worker| &worker.family)
            .chain(has_process(started).then_some(&*self.family))
            .map(|family| family.backtraces())
            .collect()
    }

    /// Standard output and standard error since the last call.
    pub(super) fn take_output(&mut self, started: &mut [Started]) -> [String; 2] {
        let of_workers = started.iter_mut().filter_map(|one| match &mut one.work {
            Work::Worker(worker) => Some(&mut worker.capture),
            _ => None,
        });
        let outputs = of_workers.chain(&mut self.capture).map(Capture::take);
        outputs
            .reduce(|[out, err], [more_out, more_err]| [out + &more_out, err + &more_err])
            .unwrap_or_default()
    }

    fn take_replies(&mut self, started: &[Started]) -> Vec<Reply> {
        let mut replies = match has_process(started) {
            true => Reply::take_all(&self.report_files().replies),
            false => Vec::new(),
        };
        let workers = started.iter().filter_map(Started::worker);
        replies.extend(workers.filter_map(|worker| worker.reply.clone()));
        replies
    }
}

fn has_process(started: &[Started]) -> bool {
    (started.iter()).any(|command| matches!(command.work, Work::Process(_)))
}
