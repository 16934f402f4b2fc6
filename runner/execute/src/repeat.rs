//! Repeating a line that failed in a resident worker, to learn whether the worker's earlier checks caused that.

use harness_model::{Outcome, text};
use harness_plan::Command;
use harness_process::Status;

use crate::history::History;
use crate::step::OpenStep;
use crate::{Execution, Services};

/// A line that failed in a resident worker.
pub(crate) struct WorkerFailure {
    pub command: Command,
    /// What the worker had served.
    pub history: History,
    pub status: Status,
}

impl Execution {
    /// Runs the line that failed in a worker once more, in a fresh process. If it passes there, finds the
    /// fewest earlier checks that the failure needs. This adds to the log, the notes and `again`, and
    /// leaves the attempt as it is.
    pub fn repeat_in_fresh_process(&mut self, step: &mut OpenStep, services: &Services) {
        let Some(failure) = step.worker_failure.take() else {
            return;
        };
        let mut shell = self.shell(step.index, &mut step.branch, services, step.limits);
        shell.isolate = true;
        let line = std::slice::from_ref(&failure.command);
        let Some(repeated) = shell.run_script(line, step.limits.stated) else {
            return;
        };
        let ran = &mut step.ran;
        ran.log += &format!("# once more, in a fresh process:\n{}", repeated.log);
        match repeated.attempt.outcome {
            Outcome::Passed => {
                let device = self.job.steps[step.index].devices.first();
                let cause = ran.again.as_mut().zip(device).and_then(|(again, device)| {
                    let place = (services, device, &self.job.config.environment);
                    let order = (failure.history).shortest_order(
                        failure.status,
                        place,
                        step.limits.deadline,
                    )?;
                    *again += &format!(" {}", order.join(" "));
                    let checks = text::count(order.len(), "earlier check");
                    Some(format!(
                        "it fails after {checks}, which `again:` runs first"
                    ))
                });
                let cause = cause.unwrap_or_else(|| failure.history.describe());
                ran.notes
                    .push(format!("it passes in a fresh process; {cause}"));
            }
            Outcome::Failed | Outcome::Crashed => {
                ran.notes.push("it fails in a fresh process too".into());
            }
            _ => {}
        }
    }
}
