//! Keeps a worker busy with the small checks of one test: it runs the next while we record the last.
//!
//! The cases that follow a quick pass run under its leases, and each is sent to the worker one turn ahead.
//! After anything but a quick pass, no more are sent. After a failure, the worker does not begin the one that
//! it has, and that goes back to the scheduler, behind any health check.

use std::ptr;
use std::sync::Arc;

use harness_execute::Reserved;
use harness_plan::Job;
use harness_process::stop;

use crate::engine::{Engine, Task, lock};
use crate::progress::{Isolation, Progress};

fn numbers(job: &Job) -> impl Iterator<Item = usize> {
    job.targets.iter().map(|target| target.number)
}

impl Engine<'_, '_> {
    /// Called while the leases of `first`, which has just passed quickly, are held.
    pub(crate) fn run_followers(&self, first: &Job) {
        // With `--sync`, the journal must name the one test that took the machine down.
        if self.limits.sync || stop::is_requested() || !self.services.may_send_ahead(first) {
            return;
        }
        let (config, devices) = (&*first.config, &first.steps[0].devices);
        let need = self.resources.need([config], devices, &Isolation::None);
        let is_alike = |task: &Task| {
            matches!(task, Task::Begin(job)
                if ptr::eq(job.config(), config) && Arc::ptr_eq(job.first_devices(), devices))
        };
        let send_next = |reserved: &mut Option<Reserved>| {
            let (rank, Task::Begin(planned)) = self.scheduler.take_follower(&need, is_alike)?
            else {
                unreachable!("only a job's beginning is alike");
            };
            let job = planned.into_job();
            let start = || lock(&self.recorder).start(numbers(&job));
            if self.services.send_ahead(&job, reserved, start).is_none() {
                self.queue_beginning(rank, job.into());
                return None;
            }
            Some((rank, job))
        };

        let mut reserved = None;
        let (mut current, mut is_quick) = (send_next(&mut reserved), true);
        while let Some((rank, job)) = current {
            if reserved.is_none() || stop::is_requested() {
                lock(&self.recorder).journal.wait(numbers(&job));
                return self.queue_beginning(rank, job.into());
            }
            current = is_quick.then(|| send_next(&mut reserved)).flatten();
            let progress = Progress::new(Arc::new(job), Isolation::None);
            is_quick = self.step(rank, progress, &mut reserved);
        }
    }
}
