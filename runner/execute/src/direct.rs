//! One check or launch in a resident worker, for a caller that has no RUN lines to run.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use harness_model::{Answer, Attempt, CheckCall, Ending, Outcome, SelectedDevice, Verb};
use harness_plan::Environment;
use harness_process::{Cut, Status, deadline_in};

use crate::Services;
use crate::worker::Worker;

impl Services {
    /// `None` if the run is stopping. A worker that has replied stays for the next call, even after a
    /// failure: to be rid of one that may be damaged, call [`Services::vacate`].
    pub fn run_in_worker(
        &self,
        selected: &Arc<SelectedDevice>,
        environment: &Arc<Environment>,
        verb: Verb,
        arguments: &[String],
        limit: Option<Duration>,
    ) -> io::Result<Option<Attempt>> {
        let address = self
            .locator()
            .required_address(selected)
            .map_err(io::Error::other)?;
        let mut worker = match self.workers.take(selected, environment) {
            Some(worker) => worker,
            None => Worker::start(self, selected, environment)?,
        };
        let call = CheckCall::new(verb, vec![address.index], Vec::from_iter(arguments));
        worker.send(call, None)?;
        let ending = match worker.wait(&mut [], deadline_in(limit)) {
            Ok(Status::Exit(code)) => Ending::Exit(code),
            Ok(Status::Signal(signal)) => Ending::Signal(signal),
            Err(Cut::TimedOut) => Ending::TimedOut(limit.unwrap_or_default()),
            Err(Cut::Stopped) => return Ok(None),
        };
        let reply = worker.reply.take();
        let answer = reply.as_ref().map(|reply| reply.answer);
        let outcome = match (&ending, answer) {
            (Ending::TimedOut(_), _) => Outcome::TimedOut,
            (Ending::Signal(_), _) | (_, Some(Answer::Unfinished)) => Outcome::Crashed,
            (_, Some(Answer::Right)) => Outcome::Passed,
            (_, Some(Answer::Wrong)) => Outcome::Failed,
            (_, Some(Answer::NotClaimed)) => Outcome::NotRun,
            (_, Some(Answer::Unable) | None) => Outcome::CouldNotRun,
        };
        let [stdout, stderr] = worker.capture.take();
        if matches!(outcome, Outcome::Passed | Outcome::Failed | Outcome::NotRun) {
            self.workers.give_back(worker);
        }
        let program = match verb {
            Verb::Check => "harness check",
            Verb::Launch => "harness launch",
        };
        Ok(Some(Attempt {
            program: program.into(),
            verb: Some(verb),
            cause: reply.map(|reply| reply.cause).unwrap_or_default(),
            stdout,
            stderr,
            ..Attempt::new(outcome, ending)
        }))
    }
}
