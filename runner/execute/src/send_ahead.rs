//! Giving a worker the check of a job before that job begins, so that the worker need not wait for the runner.
//!
//! The job then runs as any other, and its shell finds that the call has been made. A worker begins such a
//! call only if the one before it went well.

use harness_model::{CheckLine, Verb};
use harness_plan::{Dialect, Job, Step};
use harness_process::echo;

use crate::Services;
use crate::shell::{is_bare, parse};
use crate::worker::Worker;

/// A worker that has been sent the check of a job, and so serves no other.
pub struct Reserved(pub(crate) Box<Worker>);

/// The step and its line, if the job is one check and needs nothing done before it.
fn lone_check(job: &Job) -> Option<(&Step, &str)> {
    let (config, [step]) = (&job.config, &job.steps[..]) else {
        return None;
    };
    let [command] = step.commands() else {
        return None;
    };
    let is_plain = command.text.starts_with("harness check ")
        && matches!(config.dialect, Dialect::Native)
        && !config.exclusive
        && config.staged.is_none();
    is_plain.then_some((step, &command.text))
}

impl Services {
    /// Whether it is worth trying to send ahead the checks of other cases of this job's test.
    pub fn may_send_ahead(&self, job: &Job) -> bool {
        !self.isolate && !echo::is_on() && lone_check(job).is_some()
    }

    /// Sends the check of `job` to the `reserved` worker, or else reserves an idle one. `announce` is called
    /// just before. `None` if it was not sent.
    pub fn send_ahead(
        &self,
        job: &Job,
        reserved: &mut Option<Reserved>,
        announce: impl FnOnce(),
    ) -> Option<()> {
        let (step, text) = lone_check(job)?;
        let line = parse(text).ok().filter(is_bare)?;
        let words = &line[0].1[0].words[2..];
        if words.iter().any(|word| word.is_glob()) {
            return None;
        }
        let line = CheckLine::parse(words.iter().map(|word| word.text.as_str())).ok()?;
        let (selected, call) = self
            .call_for_worker(Verb::Check, line, &step.devices)
            .ok()??;
        let send = |worker: &mut Worker| {
            worker
                .serves(selected)
                .then(|| worker.send_ahead(call, announce).ok())?
        };
        if let Some(Reserved(worker)) = reserved {
            return send(worker);
        }
        let mut worker = self.workers.take(selected, &job.config.environment)?;
        let sent = send(&mut worker);
        match sent {
            Some(()) => *reserved = Some(Reserved(Box::new(worker))),
            None => self.workers.give_back(worker),
        }
        sent
    }
}
