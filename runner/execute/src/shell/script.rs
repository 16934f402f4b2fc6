//! Running the lines of one step, and turning the way they ended into an attempt.

use std::time::Duration;

use harness_model::{Attempt, Ending, Outcome, Place, text};
use harness_plan::{Command, Dialect, Stage};
use harness_process::{Cut, Status, clock, stop};

use super::ending::ending_of;
use super::{Ended, Halt, Line, Shell, Word, parse};
use crate::history::History;
use crate::trouble::stop_if_disk_is_full;
use crate::{Ran, metrics};

/// Says whether a failure in a resident worker is to be tried once more in a fresh process.
type Doubt<'a> = &'a mut dyn FnMut(&Attempt) -> bool;

impl Shell<'_> {
    /// `None` if the run is stopping. `limit` is the time limit as the user gave it.
    pub fn run_script(
        &mut self,
        commands: &[Command],
        limit: Duration,
        doubt: Doubt,
    ) -> Option<Ran> {
        let mut ran = match &self.config.dialect {
            Dialect::Lit(test) => {
                let (line, ended) = self.run_lit(test, commands);
                Ran::of(self.attempt(ended, line, limit)?, None)
            }
            Dialect::Native => self.run_own(commands, limit, doubt)?,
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

    fn run_own(&mut self, commands: &[Command], limit: Duration, doubt: Doubt) -> Option<Ran> {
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
            let history = ended.worker_history.take();
            let status = ended.result.as_ref().ok().copied();
            let mut again = (ended.is_check && is_bare(line)).then(|| command.text.clone());
            let attempt = self.attempt(ended, command.line, limit)?;
            if let Some((history, status)) = history.zip(status)
                && matches!(attempt.outcome, Outcome::Failed | Outcome::Crashed)
                && doubt(&attempt)
            {
                let (started, metrics) = (clock::now(), self.metrics.clone());
                if self.passes_in_fresh_process(command, line) {
                    self.find_order(&history, status, again.as_mut());
                }
                (self.time_aside, self.metrics) = (clock::now() - started, metrics);
            }
            return Some(Ran::of(attempt, again));
        }
        let passed = self.attempt(Ended::new(Ok(Status::SUCCESS)), 0, limit)?;
        Some(Ran::of(passed, None))
    }

    /// This changes no outcome.
    fn passes_in_fresh_process(&mut self, command: &Command, line: &Line) -> bool {
        self.isolate = true;
        self.log.push(b"# once more, in a fresh process:\n");
        let result = self.run(command, line).result;
        if matches!(result, Ok(status) if status != Status::SUCCESS) {
            self.notes.push("it fails in a fresh process too".into());
        }
        result == Ok(Status::SUCCESS)
    }

    /// Notes what the worker had served, and adds to `again` the fewest of those checks that it needs.
    fn find_order(&mut self, history: &History, status: Status, again: Option<&mut String>) {
        let found = again.zip(self.devices.first()).and_then(|(again, device)| {
            let place = (self.services, device, &self.config.environment);
            let order = history.shortest_order(status, place, self.deadline)?;
            *again += &format!(" {}", order.join(" "));
            let checks = text::count(order.len(), "earlier check");
            Some(format!(
                "it fails after {checks}, which `again:` runs first"
            ))
        });
        let cause = found.unwrap_or_else(|| history.describe());
        self.notes
            .push(format!("it passes in a fresh process; {cause}"));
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
            is_check: ended.is_check,
            stdout,
            stderr,
            is_redirected,
            place: Some(Place::line(&self.config.source, line)),
            ..Attempt::new(outcome, ending)
        })
    }
}

/// Whether it is one command with no `not` and no redirection, which any shell can repeat.
fn is_bare(line: &Line) -> bool {
    let [(_, pipeline)] = &line[..] else {
        return false;
    };
    let is_negation = |word: &Word| word.text == "not" || word.text == "!";
    matches!(&pipeline[..], [only] if only.redirects.is_empty() && !only.words.iter().any(is_negation))
}
