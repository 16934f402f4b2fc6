//! Gathers the cases of a test program into batches, each of which one process runs.
//!
//! Every case is a job of its own, so filters, shards, retries and health checks treat it as any
//! other test. What a process leaves undone goes back to the scheduler, behind any health check.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use harness_execute::Ran;
use harness_model::{Attempt, Outcome};
use harness_plan::{Case, Job, Step};
use harness_process::stop;
use harness_program::most_at_once;

use crate::cases::Cases;
use crate::engine::{Engine, Task};
use crate::progress::{Isolation, Progress};

/// A program is not divided into batches of fewer cases, unless devices would stand idle.
const SMALLEST: usize = 16;
/// Nor into batches of more than this, if its cases hold locks: a batch holds them all at once.
const LARGEST_WITH_LOCKS: usize = 64;
/// After this many cases in a row with which a program died before it began any, the rest is given up.
const FALSE_STARTS: usize = 3;

pub(crate) struct Batch {
    /// Never empty. All have their next step on the same devices.
    pub cases: VecDeque<Progress>,
    /// The most that the next process gets. It halves when a process ends with no result, which
    /// finds the case to blame in a program that does not say when one begins.
    window: usize,
    false_starts: usize,
}

impl Batch {
    pub fn new(cases: VecDeque<Progress>) -> Self {
        Self {
            window: cases.len(),
            false_starts: 0,
            cases,
        }
    }
}

/// The jobs of each program and device, in the order of their first.
#[derive(Default)]
pub(crate) struct Gathering {
    positions: HashMap<(Vec<usize>, bool), usize>,
    programs: Vec<(usize, Vec<Job>)>,
}

impl Gathering {
    pub fn add(&mut self, rank: usize, job: Job) {
        let programs = job
            .steps
            .iter()
            .filter_map(Step::case)
            .map(|case| Arc::as_ptr(&case.program).addr());
        let position = self
            .positions
            .entry((programs.collect(), job.config.runs_alone))
            .or_insert(self.programs.len());
        if *position == self.programs.len() {
            self.programs.push((rank, Vec::new()));
        }
        self.programs[*position].1.push(job);
    }

    /// `at_once` says how many processes can run a job's program at the same time. With `isolate`, no case
    /// gains by waiting for another.
    pub fn batches(self, isolate: bool, at_once: impl Fn(&Job) -> usize) -> Vec<(usize, Batch)> {
        let mut batches = Vec::new();
        for (rank, jobs) in self.programs {
            let (first, total) = (&jobs[0], jobs.len());
            let mut count = batch_count(total, first.targets.len(), at_once(first));
            if first.steps[0]
                .case()
                .is_some_and(|case| case.program.is_indivisible)
            {
                count = 1;
            } else if isolate {
                count = total;
            } else if !first.config.groups.is_empty() {
                count = count.max(total.div_ceil(LARGEST_WITH_LOCKS));
            }
            let mut cases = jobs
                .into_iter()
                .map(|job| Progress::new(Arc::new(job), Isolation::None));
            for part in 0..count {
                let (start, end) = (total * part / count, total * (part + 1) / count);
                batches.push((
                    rank + start,
                    Batch::new(cases.by_ref().take(end - start).collect()),
                ));
            }
        }
        batches
    }
}

/// Twice as many batches as can run at once, since their cases take unequal times.
fn batch_count(cases: usize, equal_devices: usize, at_once: usize) -> usize {
    if at_once == 1 {
        return 1;
    }
    let count = (cases / SMALLEST).min(2 * at_once).max(equal_devices);
    (count - count % equal_devices).min(cases)
}

impl Engine<'_, '_> {
    /// Runs one process of a batch whose leases are held, and queues what is left.
    pub(crate) fn run_batch(&self, rank: usize, mut batch: Batch) {
        let device = |progress: &Progress| {
            progress
                .next_step()
                .and_then(|step| Some(step.devices.first()?.number))
        };
        let leased = device(&batch.cases[0]);
        batch
            .cases
            .iter_mut()
            .for_each(|progress| self.skip_lost_devices(progress));
        if batch.cases[0].next_step().is_some() && device(&batch.cases[0]) == leased {
            self.run_process(&mut batch);
        }
        batch.cases.retain_mut(Progress::advance);
        if !batch.cases.is_empty() && !stop::is_requested() {
            self.queue(rank, Task::Batch(Box::new(batch)));
        }
    }

    fn run_process(&self, batch: &mut Batch) {
        let case = |progress: &Progress| progress.next_step().and_then(Step::case).cloned();
        if self.services.isolate {
            batch.window = 1;
        }
        let window: Vec<Case> = batch
            .cases
            .iter()
            .take(batch.window)
            .filter_map(case)
            .collect();
        let cases = &window[..most_at_once(&window)];
        let jobs = batch.cases.iter().take(cases.len());
        let jobs = Vec::from_iter(jobs.map(|progress| progress.job.clone()));
        let selected = Vec::from_iter(jobs.iter().map(|job| &*job.config).zip(cases));
        let mut running = Cases::new(self, batch.cases.drain(..cases.len()));
        let stray = running.run(&selected);

        match stray.filter(|_| running.ended == 0) {
            None => (batch.window, batch.false_starts) = (batch.window.saturating_mul(2), 0),
            Some(_) if cases.len() > 1 => batch.window = cases.len() / 2,
            Some(ran) => {
                batch.false_starts += 1;
                if batch.false_starts == FALSE_STARTS {
                    let count = batch.cases.len();
                    let mut rest = Cases::new(self, batch.cases.drain(..));
                    (0..count).for_each(|case| rest.end(case, given_up(&ran)));
                }
                running.end(0, ran);
            }
        }
        for progress in running.finish().rev() {
            batch.cases.push_front(progress);
        }
    }
}

fn given_up(last: &Ran) -> Ran {
    let reason = format!(
        "not run, since the program ends before it begins any case: {}",
        last.attempt.ending
    );
    Ran {
        attempt: Attempt::new(Outcome::CouldNotRun, reason),
        again: None,
        ..last.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_is_divided_only_as_far_as_that_keeps_devices_busy() {
        for (cases, equal_devices, at_once, count) in [
            (2000, 1, 1, 1),
            (2000, 1, 16, 32),
            (20, 1, 16, 1),
            (70, 4, 4, 4),
            (2000, 4, 4, 8),
            (3, 4, 4, 3),
        ] {
            assert_eq!(
                batch_count(cases, equal_devices, at_once),
                count,
                "{cases} {equal_devices} {at_once}"
            );
        }
    }
}
