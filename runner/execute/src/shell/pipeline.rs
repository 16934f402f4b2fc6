//! Running a pipeline: all its commands at once, joined by real pipes, with pipefail.

use std::io::{self, PipeReader};
use std::time::Duration;

use harness_process::{Cut, Drain, Status, deadline_in};

use super::invocation::negate;
use super::stage::{Stage, Work};
use super::streams::{Stream, UNREDIRECTED};
use super::{Ended, Halt, Shell, Simple};
use crate::execution::leftovers_note;

/// When a reader ends early, as `head` does, its writer may go on for this long, so that its own
/// status counts, as in lit. One that writes still more is endless, as `yes` is, and is cut off.
const UNREAD_LIMIT: u64 = 64 << 20;

const LEFTOVER_GRACE: Duration = Duration::from_secs(1);

/// A started command, and our end of the pipe that it writes to.
pub(super) type Started = (Stage, Option<PipeReader>);

impl Shell<'_> {
    pub(super) fn pipeline(&mut self, commands: &[Simple]) -> Ended {
        let mut started = Vec::with_capacity(commands.len());
        let statuses = self
            .start_all(commands, &mut started)
            .and_then(|()| Ok(self.wait_all(&mut started)?));
        let mut stages: Vec<_> = started.into_iter().map(|(stage, _)| stage).collect();
        let mut traces = String::new();
        if statuses == Err(Halt::Cut(Cut::TimedOut)) {
            traces = self.backtraces(&stages);
        }
        if statuses.is_err() {
            self.family.end();
            self.capture
                .iter_mut()
                .for_each(|capture| capture.catch_up());
        }
        let [stdout, stderr] = self.output(&mut stages);
        let mut ended = match &statuses {
            Ok(statuses) => decide(&stages, statuses, &stderr),
            Err(halt) => {
                let is_running = |stage: &&Stage| {
                    matches!(halt, Halt::Cut(_)) && !matches!(stage.work, Work::Done(_))
                };
                let program = stages
                    .iter()
                    .find(is_running)
                    .map(|stage| stage.program.clone());
                Ended {
                    program: program.unwrap_or_default(),
                    ..Ended::new(Err(halt.clone()))
                }
            }
        };
        ended.is_plain_check = matches!((&stages[..], commands), ([only], [command])
            if only.is_check && only.negations.is_empty() && command.redirects.is_empty() && only.program.starts_with("harness"));
        if stages.iter().any(|stage| stage.is_check)
            && let Some(remark) = stdout.lines().find_map(|line| line.strip_prefix("note: "))
        {
            self.remark = remark.to_owned();
        }
        (ended.stdout, ended.stderr) = (stdout, stderr);
        self.write_log(&ended, &traces);
        // A worker in which anything failed may be damaged, and is replaced.
        for (stage, status) in stages.into_iter().zip(statuses.unwrap_or_default()) {
            if let (Work::Worker(worker), Status::Exit(0 | 77), false) =
                (stage.work, status, self.isolate)
            {
                self.services.workers.give_back(*worker);
            }
        }
        ended
    }

    fn start_all(&mut self, commands: &[Simple], started: &mut Vec<Started>) -> Result<(), Halt> {
        // Built-ins never wait, so this is where a script of nothing else notices.
        if harness_process::stop::is_requested() {
            return Err(Cut::Stopped.into());
        }
        let mut input = Stream::Null;
        for (position, command) in commands.iter().enumerate() {
            let mut streams = UNREDIRECTED;
            streams[0] = std::mem::replace(&mut input, Stream::Null);
            let mut unread = None;
            if position + 1 < commands.len() {
                let (reader, writer) = io::pipe()?;
                (streams[1], input) = (Stream::of(writer), Stream::of(reader.try_clone()?));
                unread = Some(reader);
            }
            started.push((self.start(command, streams, commands.len() > 1)?, unread));
        }
        Ok(())
    }

    /// From the last to the first: once a reader has ended, we read in its place.
    pub(super) fn wait_all(&mut self, started: &mut [Started]) -> Result<Vec<Status>, Cut> {
        let mut statuses = vec![Status::SUCCESS; started.len()];
        for position in (0..started.len()).rev() {
            let (earlier, rest) = started.split_at_mut(position);
            let (stage, unread) = &mut rest[0];
            let mut unread = unread
                .take()
                .and_then(|pipe| Drain::discarding(pipe, UNREAD_LIMIT).ok());
            statuses[position] = self.wait_for(stage, &mut unread, earlier)?;
            if statuses[position] == Status::BROKEN_PIPE
                && unread.is_some_and(|drain| drain.overflowed())
            {
                statuses[position] = Status::SUCCESS;
                self.notes.push(format!(
                    "{} was cut off {} MiB after its reader ended",
                    stage.program,
                    UNREAD_LIMIT >> 20
                ));
            }
        }
        Ok(statuses)
    }

    /// A process that an `earlier` command left behind would keep the pipe open for ever. It gets a
    /// moment after that command's end, and is then killed.
    fn wait_for(
        &mut self,
        stage: &mut Stage,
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
            let next_look = deadline_in(Some(LEFTOVER_GRACE)).filter(|_| !earlier.is_empty());
            let until = self.deadline.into_iter().chain(next_look).min();
            let waited = match &mut stage.work {
                Work::Done(status) => Ok(*status),
                Work::Process(child) => child.wait(&mut drains, until),
                Work::Worker(worker) => return worker.wait(&mut drains, self.deadline),
            };
            if waited != Err(Cut::TimedOut) || until == self.deadline {
                return waited;
            }
            for ((writer, pipe), had_ended) in earlier.iter_mut().zip(&mut have_ended) {
                if let (Work::Process(child), Some(pipe)) = (&mut writer.work, pipe)
                    && std::mem::replace(had_ended, child.status().is_some())
                {
                    self.notes
                        .extend(leftovers_note(&self.family.end_writers(pipe)));
                }
            }
        }
    }

    pub(super) fn backtraces(&self, stages: &[Stage]) -> String {
        let of_workers = stages.iter().filter_map(|stage| match &stage.work {
            Work::Worker(worker) => Some(&worker.family),
            _ => None,
        });
        let has_process = stages
            .iter()
            .any(|stage| matches!(stage.work, Work::Process(_)));
        of_workers
            .chain(has_process.then_some(&*self.family))
            .map(|family| family.backtraces())
            .collect()
    }

    pub(super) fn output(&mut self, stages: &mut [Stage]) -> [String; 2] {
        let of_workers = stages.iter_mut().filter_map(|stage| match &mut stage.work {
            Work::Worker(worker) => Some(&mut worker.capture),
            _ => None,
        });
        let outputs = of_workers
            .chain(&mut self.capture)
            .map(|capture| capture.take());
        outputs
            .reduce(|[out, err], [more_out, more_err]| [out + &more_out, err + &more_err])
            .unwrap_or_default()
    }

    fn write_log(&mut self, ended: &Ended, traces: &str) {
        let ending = match &ended.result {
            Ok(Status::SUCCESS) | Err(Halt::NotClaimed) => String::new(),
            Ok(status) => format!(
                "# {}: {}",
                ended.program,
                ended
                    .explanation
                    .clone()
                    .unwrap_or(super::ending_of(*status))
            ),
            Err(Halt::Broken(cause)) => format!("# {cause}"),
            Err(Halt::Cut(_)) => "# timed out".to_owned(),
        };
        for text in [&ended.stdout, &ended.stderr, &ending, traces]
            .into_iter()
            .filter(|text| !text.is_empty())
        {
            self.log.push(text.as_bytes());
            self.log
                .push(if text.ends_with('\n') { b"" } else { b"\n" });
        }
    }
}

/// The first command that failed decides, since later ones fail for want of its output.
fn decide(stages: &[Stage], statuses: &[Status], stderr: &str) -> Ended {
    let each = stages.iter().zip(statuses).map(|(stage, &status)| {
        let halt = halt(stage, status, stderr);
        let (negated, explanation) = negate(&stage.negations, status);
        let ended = Ended {
            explanation,
            ..Ended::new(halt.map_or(Ok(negated), Err))
        };
        (stage, ended)
    });
    let failures = each.filter(|(_, ended)| ended.result != Ok(Status::SUCCESS));
    let Some((stage, mut ended)) = failures.min_by_key(|(_, ended)| ended.result.is_ok()) else {
        return Ended::new(Ok(Status::SUCCESS));
    };
    ended.program.clone_from(&stage.program);
    ended.is_check = stage.is_check && stage.program.starts_with("harness");
    ended.worker_history = stages.iter().find_map(|stage| match &stage.work {
        Work::Worker(worker) => Some(worker.history()),
        _ => None,
    });
    ended
}

/// Statuses that say that the command could not do its job, and not that it found something wrong.
fn halt(stage: &Stage, status: Status, stderr: &str) -> Option<Halt> {
    let line_with = |words: &[&str]| {
        stderr
            .lines()
            .find(|line| words.iter().any(|word| line.contains(word)))
    };
    match status {
        Status::Exit(77) if stage.is_check => Some(Halt::NotClaimed),
        Status::Exit(2 | 3) if stage.is_check => {
            let cause = line_with(&["error"]).or(stderr.lines().next());
            Some(Halt::Broken(
                cause.map_or(status.to_string(), str::to_owned),
            ))
        }
        // Its other use of this status, for an empty input, is a finding.
        Status::Exit(2) if stage.program == "FileCheck" => line_with(&[
            "open check file",
            "no check strings",
            "Unknown command line",
        ])
        .map(|line| Halt::Broken(line.to_owned())),
        // How sh, env and the dynamic loader say that a program or a library is missing.
        Status::Exit(127) => {
            line_with(&["not found", "No such file"]).map(|line| Halt::Broken(line.to_owned()))
        }
        _ => None,
    }
}
