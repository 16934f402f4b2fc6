//! The health check of a device, in a fresh worker.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use harness_model::{CheckCall, SelectedDevice, Verb};
use harness_plan::Environment;
use harness_process::deadline_in;

use crate::Services;
use crate::history::History;
use crate::worker::Worker;

/// How a health check ended, if it did not pass.
enum Unwell {
    Failed(String),
    Hung(String),
}

impl Services {
    /// Whether a fresh process can use the device. If so, it stays on as a worker.
    ///
    /// A device is not lost for its compiler's sake. That may end the process, so it is tried apart:
    /// if it builds no kernel, the device need only copy.
    pub fn check_health(
        &self,
        selected: &Arc<SelectedDevice>,
        environment: &Arc<Environment>,
        limit: Duration,
    ) -> Result<(), String> {
        self.locator().check_still_listed(selected)?;
        let check = |arguments| self.run_health(selected, environment, limit, arguments);
        match check("health") {
            Err(Unwell::Failed(_))
                if check("health --only copy").is_ok()
                    && matches!(check("health --only build"), Err(Unwell::Failed(_))) =>
            {
                Ok(())
            }
            Err(Unwell::Failed(why) | Unwell::Hung(why)) => Err(why),
            Ok(()) => Ok(()),
        }
    }

    fn run_health(
        &self,
        selected: &Arc<SelectedDevice>,
        environment: &Arc<Environment>,
        limit: Duration,
        arguments: &str,
    ) -> Result<(), Unwell> {
        let Some(address) = self.locator().address(selected) else {
            return Ok(());
        };
        let failed = |error: io::Error| Unwell::Failed(error.to_string());
        let mut worker = Worker::start(self, selected, environment).map_err(failed)?;
        let arguments = arguments.split(' ').collect();
        let call = CheckCall::new(Verb::Check, vec![address.index], arguments);
        worker.send(call, None).map_err(failed)?;
        let status = worker.wait(&mut [], deadline_in(Some(limit)));
        let [stdout, stderr] = worker.capture.take();
        let finished = harness_process::Finished {
            status,
            stdout,
            stderr,
        };
        if !finished.succeeded() {
            return Err(match status {
                Ok(_) => Unwell::Failed(finished.ending()),
                Err(_) => Unwell::Hung(finished.ending()),
            });
        }
        worker.history = History::default();
        self.workers.replace(worker);
        Ok(())
    }
}
