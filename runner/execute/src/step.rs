//! One step of a script: running its lines, and then closing it.
//!
//! Between the two, the caller may look at a failure and have its line [repeated](crate::repeat).

use std::time::{Duration, Instant};

use harness_model::{Attempt, Outcome};
use harness_plan::{Job, Step};
use harness_process::{Family, clock, deadline_in};

use crate::execution::leftovers_note;
use crate::repeat::WorkerFailure;
use crate::shell::{Shell, State};
use crate::{Execution, Ran, Services};

/// A step whose lines have run. Their shell, their files and their processes are as they left them.
pub struct OpenStep {
    pub(crate) index: usize,
    targets: Vec<usize>,
    pub(crate) limits: Limits,
    pub(crate) branch: Option<Branch>,
    pub(crate) ran: Ran,
    pub(crate) worker_failure: Option<WorkerFailure>,
    elapsed: Duration,
}

/// What one device's lines have to themselves.
pub(crate) struct Branch {
    device: String,
    entered: std::io::Result<()>,
    state: State,
    family: Family,
}

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// As the user gave it.
    pub stated: Duration,
    pub deadline: Option<Instant>,
    /// The step has no limit of its own, so its time counts against the test's.
    is_shared: bool,
}

impl OpenStep {
    /// The first target and its attempt, if a line failed in a resident worker.
    pub fn failure_in_worker(&self) -> Option<(usize, &Attempt)> {
        let failure = self.worker_failure.as_ref();
        failure.map(|_| (self.targets[0], &self.ran.attempt))
    }
}

impl Execution {
    /// Runs the lines of the step at `index`. `None` if the run is stopping.
    pub fn run_lines(&mut self, index: usize, services: &Services) -> Option<OpenStep> {
        let (targets, job) = (self.enter(index), self.job.clone());
        let step = &job.steps[index];
        // Targets that shared no earlier step begin in a shell of their own.
        let is_shared = |earlier: &Step| earlier.targets.contains(&step.targets[0]);
        if index > 0 && !job.steps[..index].iter().any(is_shared) {
            self.state = State::new(self.scratch.folder().to_owned());
        }
        let (started, limits) = (clock::now(), self.limits(step, &targets));
        let mut branch = step.is_branch.then(|| self.enter_branch(index));
        let reserved = self.reserved.take();
        let mut shell = self.shell(index, &mut branch, services, limits);
        shell.reserved = reserved;
        let ran = shell.run_script(step.commands(), limits.stated);
        let (worker_failure, reserved) = (shell.worker_failure, shell.reserved);
        self.reserved = reserved;
        let Some(ran) = ran else {
            self.pending.fill(None);
            return None;
        };
        Some(OpenStep {
            index,
            targets,
            limits,
            branch,
            ran,
            worker_failure,
            elapsed: clock::now() - started,
        })
    }

    /// Gives the targets of the step at `index` this attempt, in place of running its lines.
    pub fn refuse(&mut self, index: usize, attempt: Attempt) -> Vec<(usize, Ran)> {
        let (targets, ran) = (self.enter(index), Ran::of(attempt, None));
        targets.iter().for_each(|&target| self.abandon(target));
        targets.into_iter().map(|it| (it, ran.clone())).collect()
    }

    /// Clears up after a step, and returns the targets that it finished.
    pub fn close(&mut self, step: OpenStep) -> Vec<(usize, Ran)> {
        let (job, targets, mut ran) = (self.job.clone(), step.targets, step.ran);
        if let Some(mut branch) = step.branch {
            ran.notes.extend(leftovers_note(&branch.family.end()));
            let left = (branch.entered).and_then(|()| self.scratch.leave_branch(&branch.device));
            if let Err(error) = left {
                let cause = format!("cannot move a device's files aside: {error}");
                ran.attempt = Attempt::new(Outcome::CouldNotRun, cause);
            }
        }
        let passed = ran.attempt.outcome == Outcome::Passed;
        let goes_on = |target: &usize| {
            let mut later = job.steps[step.index + 1..].iter();
            passed && later.any(|later| later.targets.contains(target))
        };
        let is_last = (0..job.targets.len())
            .all(|t| !self.is_pending(t) || targets.contains(&t) && !goes_on(&t));
        if is_last {
            ran.notes.extend(leftovers_note(&self.family.end()));
        }

        let mut finished = Vec::new();
        for target in targets {
            let Some(mut pending) = self.pending[target].take() else {
                continue;
            };
            pending.add(&ran, step.elapsed, step.limits.is_shared);
            if goes_on(&target) {
                self.pending[target] = Some(pending);
            } else {
                finished.push((target, pending.finish(&ran)));
            }
        }
        finished
    }

    pub(crate) fn shell<'a>(
        &'a mut self,
        index: usize,
        branch: &'a mut Option<Branch>,
        services: &'a Services,
        limits: Limits,
    ) -> Shell<'a> {
        let (job, step) = (&self.job, &self.job.steps[index]);
        let (state, family) = match branch {
            Some(branch) => (&mut branch.state, &mut branch.family),
            None => (&mut self.state, &mut self.family),
        };
        let mut shell = Shell::new(
            services,
            &job.config,
            &step.devices,
            state,
            &mut self.scratch,
            family,
            limits.deadline,
        );
        shell.mask = step.variables.as_deref();
        shell.is_build_step = is_build(job, step);
        shell
    }

    fn limits(&self, step: &Step, targets: &[usize]) -> Limits {
        let config = &self.job.config;
        let own = config.build_timeout.filter(|_| is_build(&self.job, step));
        let limit = own.or(config.timeout).filter(|limit| !limit.is_zero());
        let pending = targets.iter().flat_map(|&target| &self.pending[target]);
        let spent = pending.map(|pending| pending.spent).min();
        let spent = spent.filter(|_| own.is_none()).unwrap_or_default();
        Limits {
            stated: limit.unwrap_or_default(),
            deadline: deadline_in(limit.map(|limit| limit.saturating_sub(spent))),
            is_shared: own.is_none(),
        }
    }

    fn enter_branch(&mut self, index: usize) -> Branch {
        let steps = &self.job.steps;
        let device = self.job.targets[steps[index].targets[0]].slot.ids();
        Branch {
            entered: self.scratch.enter_branch(&device, index + 1 == steps.len()),
            device,
            state: self.state.clone(),
            family: Family::default(),
        }
    }
}

/// Whether the step needs no device, in a test whose other lines do.
fn is_build(job: &Job, step: &Step) -> bool {
    let staged = job.config.staged.as_ref();
    step.devices.is_empty()
        && (job.steps.iter().any(|other| !other.devices.is_empty())
            || staged.is_some_and(|staged| staged.resumes_at.is_some()))
}
