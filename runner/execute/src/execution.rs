//! One pass through a job, a step at a time, so that it can wait for a device between steps.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use harness_model::{Attempt, Build, Metrics, Outcome, Verdict};
use harness_plan::{Delegation, Job};
use harness_process::{Clipped, Family};

use crate::delegation::delegate;
use crate::scratch::Scratch;
use crate::shell::State;
use crate::{Reserved, Services};

/// How much of one result's commands and output is kept.
const LOG_LIMIT: usize = 256 << 10;

/// What came of one target.
#[derive(Clone, Debug)]
pub struct Ran {
    pub attempt: Attempt,
    /// The commands and their output.
    pub log: String,
    pub notes: Vec<String>,
    /// The failing command, if it can be pasted into a shell as it is.
    pub again: Option<String>,
    /// What a test format that ran it by its own code made of it.
    pub verdict: Option<Verdict>,
}

impl Ran {
    pub(crate) fn of(attempt: Attempt, again: Option<String>) -> Self {
        Self {
            attempt,
            log: String::new(),
            notes: Vec::new(),
            again,
            verdict: None,
        }
    }
}

/// A target that still has steps to come, with what the earlier ones gave.
#[derive(Clone)]
pub(crate) struct Pending {
    log: Clipped,
    notes: Vec<String>,
    remark: String,
    metrics: Metrics,
    build: Build,
    seconds: f64,
    /// The time that counts against its limit.
    pub spent: Duration,
}

pub struct Execution {
    pub(crate) job: Arc<Job>,
    next: usize,
    /// By position in the job's targets.
    pub(crate) pending: Vec<Option<Pending>>,
    pub(crate) state: State,
    pub(crate) scratch: Scratch,
    /// The processes of the shared lines, which may serve the device lines.
    pub(crate) family: Family,
    /// Before a step, the worker to which its check was sent ahead. Afterwards, that worker if it is
    /// sound and has the next job's check too.
    pub reserved: Option<Reserved>,
}

impl Execution {
    /// Runs the job for the targets at these positions.
    pub fn new(job: Arc<Job>, targets: impl IntoIterator<Item = usize>) -> Self {
        let (state, scratch) = (State::new(PathBuf::new()), Scratch::new(&job));
        let mut execution = Self {
            pending: Vec::new(),
            next: 0,
            state,
            scratch,
            family: Family::default(),
            reserved: None,
            job,
        };
        execution.restart(targets);
        execution
    }

    /// Begins again, in the scratch folder as it is.
    pub fn restart(&mut self, targets: impl IntoIterator<Item = usize>) {
        self.family.end();
        (self.next, self.state) = (0, State::new(self.scratch.folder().to_owned()));
        self.pending = vec![None; self.job.targets.len()];
        for target in targets {
            let log = Clipped::new(LOG_LIMIT);
            let fresh = Pending {
                log,
                notes: Vec::new(),
                remark: String::new(),
                metrics: Metrics::new(),
                build: Build::default(),
                seconds: 0.0,
                spent: Duration::ZERO,
            };
            self.pending[target] = Some(fresh);
        }
    }

    pub fn is_pending(&self, target: usize) -> bool {
        self.pending[target].is_some()
    }

    /// Runs no more steps for this target.
    pub fn abandon(&mut self, target: usize) {
        self.pending[target] = None;
    }

    pub fn remove_scratch(&mut self) {
        self.family.end();
        self.scratch.remove();
    }

    /// Makes the job's folder, unless it is there already.
    pub fn make_scratch(&mut self, services: &Services) -> std::io::Result<()> {
        self.scratch.make(&services.spares).map(drop)
    }

    /// The position of the next step that some target still needs.
    pub fn next_step(&self) -> Option<usize> {
        let is_needed = |&index: &usize| {
            self.job.steps[index]
                .targets
                .iter()
                .any(|&target| self.is_pending(target))
        };
        (self.next..self.job.steps.len()).find(is_needed)
    }

    /// Moves on to the step at `index`, and returns its targets that are still pending.
    pub(crate) fn enter(&mut self, index: usize) -> Vec<usize> {
        self.next = index + 1;
        let targets = self.job.steps[index].targets.iter().copied();
        targets.filter(|&target| self.is_pending(target)).collect()
    }

    /// Has lit's Python run the step at `index`, and returns what came of each target; nothing if the run
    /// is stopping.
    pub fn delegate(
        &mut self,
        index: usize,
        delegation: &Delegation,
        services: &Services,
    ) -> Vec<(usize, Ran)> {
        let targets = self.enter(index);
        targets.iter().for_each(|&target| self.abandon(target));
        let step = &self.job.steps[index];
        delegate(&self.job, step, delegation, &targets, services)
    }
}

pub(crate) fn leftovers_note(killed: &[String]) -> Option<String> {
    let named: Vec<_> = killed.iter().take(10).map(String::as_str).collect();
    (!killed.is_empty()).then(|| format!("left running, and killed: {}", named.join(", ")))
}

impl Pending {
    pub fn add(&mut self, ran: &Ran, elapsed: Duration, counts_against_limit: bool) {
        self.log.push(ran.log.as_bytes());
        self.notes.extend(ran.notes.iter().cloned());
        self.metrics.extend(ran.attempt.metrics.clone());
        self.build = self.build + ran.attempt.build;
        self.seconds += elapsed.as_secs_f64();
        if counts_against_limit {
            self.spent += elapsed;
        }
        if ran.attempt.outcome == Outcome::Passed && !ran.attempt.remark.is_empty() {
            self.remark.clone_from(&ran.attempt.remark);
        }
    }

    pub fn finish(self, last: &Ran) -> Ran {
        let mut attempt = Attempt {
            seconds: (self.seconds * 1e6).round() / 1e6,
            metrics: self.metrics,
            build: self.build,
            ..last.attempt.clone()
        };
        if attempt.outcome == Outcome::Passed {
            let remarks = [self.remark]
                .into_iter()
                .chain(self.notes.iter().cloned())
                .filter(|remark| !remark.is_empty());
            attempt.remark = remarks.collect::<Vec<_>>().join("; ");
        }
        Ran {
            attempt,
            log: self.log.into_text(),
            notes: self.notes,
            again: last.again.clone(),
            verdict: None,
        }
    }
}
