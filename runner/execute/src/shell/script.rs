//! Running the lines of one step, and turning the way they ended into an attempt.

use std::time::Duration;

use harness_model::{Attempt, Ending, Outcome, Place};
use harness_plan::{Command, Dialect, Stage};
use harness_process::{Cut, Status, stop};

use super::ending::ending_of;
use super::{Ended, Halt, Line, Shell, Word, parse};
use crate::repeat::WorkerFailure;
use crate::trouble::stop_if_disk_is_full;
use crate::{Ran, metrics};

impl Shell<'_> {
    /// `None` if the run is stopping. `limit` is the time limit as the user gave it.
    pub fn run_script(&mut self, commands: &[Command], limit: Duration) -> Option<Ran> {
        let mut ran = match &self.config.dialect {
            Dialect::Lit(test) => {
                let (line, ended) = self.run_lit(test, commands);
                Ran::of(self.attempt(ended, line, limit)?, None)
            }
            Dialect::Native => self.run_own(commands, limit)?,
        };
        ran.log = self.log.take();
        if (self.has_seen_failure || ran.attempt.outcome != Outcome::Passed)
            && stop_if_disk_is_full(&[self.scratch.folder(), &self.state.cwd], &ran.log)
        {
            return None;
        }
        if let Some(files) = &self.report_files {
            self.notes
                .extend(metrics::take(&files.metrics, &mut self.metrics));
        }
        ran.attempt.handles_sigterm = self.handles_sigterm;
        ran.attempt.build = self.build;
        ran.attempt.metrics = std::mem::take(&mut self.metrics);
        ran.notes.append(&mut self.notes);
        Some(ran)
    }

    fn run_own(&mut self, commands: &[Command], limit: Duration) -> Option<Ran> {
        // A line that cannot be read must show even if an earlier one is expected to fail.
        let mut lines = Vec::with_capacity(commands.len());
        for command in commands {
            match parse(&command.text) {
                Ok(line) => lines.push(line),
                Err(error) => {
                    let ended = Ended::new(Err(Halt::Broken(error)));
                    return Some(Ran::of(self.attempt(ended, command.line, limit)?, None));
                }
            }
        }
        let staged = self.config.staged.as_ref();
        let built = staged.filter(|staged| staged.stage == Stage::Run);
        for (command, line) in commands.iter().zip(&lines) {
            let mut ended = if built.is_some_and(|built| built.builds(command.line)) {
                self.recall(command, line)
            } else {
                self.run(command, line)
            };
            if ended.result == Ok(Status::SUCCESS) {
                continue;
            }
            let in_worker = (ended.worker_history.take()).zip(ended.result.as_ref().ok().copied());
            self.worker_failure = in_worker.map(|(history, status)| WorkerFailure {
                command: command.clone(),
                history,
                status,
            });
            let again = (ended.verb.is_some() && is_bare(line)).then(|| command.text.clone());
            let attempt = self.attempt(ended, command.line, limit)?;
            return Some(Ran::of(attempt, again));
        }
        let passed = self.attempt(Ended::new(Ok(Status::SUCCESS)), 0, limit)?;
        Some(Ran::of(passed, None))
    }

    fn attempt(&mut self, ended: Ended, line: usize, limit: Duration) -> Option<Attempt> {
        let (outcome, ending) = match ended.result {
            Ok(Status::SUCCESS) => return Some(Attempt::passed(std::mem::take(&mut self.remark))),
            Ok(status @ Status::Exit(_)) => (
                Outcome::Failed,
                ended.explanation.unwrap_or(ending_of(status)),
            ),
            Ok(status) => (Outcome::Crashed, ending_of(status)),
            Err(Halt::Broken(cause)) => (Outcome::CouldNotRun, cause.into()),
            Err(Halt::Refused(cause)) => (Outcome::Failed, cause.into()),
            Err(Halt::Failed(ending)) => (Outcome::Failed, ending),
            Err(Halt::Skipped(ending)) => (Outcome::NotRun, ending),
            Err(Halt::Shortage(cause)) => {
                stop::for_trouble(cause);
                return None;
            }
            Err(Halt::Cut(Cut::TimedOut)) => (Outcome::TimedOut, Ending::TimedOut(limit)),
            Err(Halt::Cut(Cut::Stopped)) => return None,
        };
        let is_redirected = !ended.redirected.is_empty();
        let mut output = [ended.stdout, ended.stderr];
        for file in ended.redirected {
            let stream = &mut output[usize::from(file.has_errors)];
            stream.extend((!stream.is_empty()).then_some('\n'));
            *stream += &file.text;
        }
        let [stdout, stderr] = output;
        Some(Attempt {
            program: ended.program,
            verb: ended.verb,
            cause: ended.cause,
            stdout,
            stderr,
            is_redirected,
            place: Some(Place::line(&self.config.source, line)),
            ..Attempt::new(outcome, ending)
        })
    }
}

/// Whether it is one command with no `not` and no redirection, which any shell can repeat.
pub(crate) fn is_bare(line: &Line) -> bool {
    let [(_, pipeline)] = &line[..] else {
        return false;
    };
    let is_negation = |word: &Word| word.text == "not" || word.text == "!";
    matches!(&pipeline[..], [only] if only.redirects.is_empty() && !only.words.iter().any(is_negation))
}
