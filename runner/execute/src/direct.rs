//! One check or launch in a resident worker, for a caller that has no RUN lines to run.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use harness_model::SelectedDevice;
use harness_plan::Environment;
use harness_process::{Finished, Status, deadline_in};

use crate::Services;
use crate::worker::{Request, Verb, Worker};

impl Services {
    /// After status 0 or 1 the worker stays for the next call. A failure may have damaged or ended
    /// it, so call [`Services::vacate`] unless it is known to be harmless.
    pub fn run_in_worker(
        &self,
        selected: &Arc<SelectedDevice>,
        environment: &Arc<Environment>,
        verb: Verb,
        arguments: &[String],
        limit: Option<Duration>,
    ) -> io::Result<Finished> {
        let address = self
            .locator()
            .required_address(selected)
            .map_err(io::Error::other)?;
        let mut worker = match self.workers.take(selected, environment) {
            Some(worker) => worker,
            None => Worker::start(self, selected, environment)?,
        };
        let request = Request {
            verb,
            devices: vec![address.index],
            arguments: arguments.into(),
            directory: None,
        };
        worker.send(request, None)?;
        let status = worker.wait(&mut [], deadline_in(limit));
        let [stdout, stderr] = worker.capture.take();
        if matches!(status, Ok(Status::Exit(0 | 1))) {
            self.workers.give_back(worker);
        }
        Ok(Finished {
            status,
            stdout,
            stderr,
        })
    }
}
