//! The threads of a run, and what each does with a task.

use std::collections::HashMap;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use harness_execute::{Need, Ran, Reserved, Scheduler, Services, launches_kernels};
use harness_model::{Attempt, Judgement, Problem, ProblemKind, Verdict};
use harness_plan::{Job, PlannedJob, Step, Work};
use harness_process::{deadline_in, stop, wait_readable};

use crate::active::Limits;
use crate::batch::{Batch, Gathering};
use crate::health::Health;
use crate::products;
use crate::progress::{Conclusion, Isolation, Progress};
use crate::recorder::{Recorder, SIGNAL_DELAY};
use crate::repeats::Repeats;
use crate::resources::Resources;

/// Health checks have rank 0. What must run alone comes next, and then the plan.
pub(crate) const ISOLATED_RANK: usize = 1;
const FIRST_RANK: usize = 2;
/// A pass that took less than this goes to disk with the next start, or when its thread finds no
/// work. A write of its own would be a good part of its time.
const TRIFLE: Duration = Duration::from_millis(1);

pub(crate) enum Task {
    /// Compiles the kernels of a job without a lease, and then queues it.
    Compile(PlannedJob),
    Begin(PlannedJob),
    Continue(Box<Progress>),
    Batch(Box<Batch>),
    /// A task that the first free one of several equal devices takes, and the number of this one.
    Offer(Arc<Mutex<Option<Task>>>, usize),
    /// A health check of this physical device.
    Review(usize),
}

impl Task {
    /// The jobs that it goes on with.
    fn progress(&mut self) -> &mut [Progress] {
        match self {
            Self::Continue(progress) => std::slice::from_mut(progress),
            Self::Batch(batch) => batch.cases.make_contiguous(),
            _ => &mut [],
        }
    }
}

pub(crate) struct Engine<'a, 'o> {
    pub scheduler: Scheduler<Task>,
    pub resources: Resources,
    pub services: &'a Services,
    pub limits: &'a Limits,
    pub health: Health,
    pub recorder: Mutex<Recorder<'o>>,
    pub repeats: Repeats,
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Slurm and systemd signal every process of a job, in any order. A test that was ended that way
/// has no verdict.
fn is_cut_by_our_signal(attempt: &Attempt) -> bool {
    if attempt.ending.is_terminated() {
        let _cut = wait_readable(&[], &mut [], deadline_in(Some(SIGNAL_DELAY)));
    }
    stop::signal().is_some()
}

impl Engine<'_, '_> {
    /// Queues the jobs of a plan, in their order. `isolation` says which must run alone.
    pub fn submit_all(
        &self,
        jobs: impl Iterator<Item = PlannedJob>,
        isolation: impl Fn(&PlannedJob) -> Isolation,
    ) {
        let (mut cases, mut launching) = (Gathering::default(), HashMap::new());
        for (rank, planned) in (FIRST_RANK..).zip(jobs) {
            match (isolation(&planned), planned.whole()) {
                (Isolation::None, Some(job)) if job.steps[0].case().is_some() => {
                    cases.add(rank, planned.into_job())
                }
                (Isolation::None, Some(job))
                    if job.targets.iter().any(|target| target.is_spread) =>
                {
                    self.submit(rank, planned.into_job(), Isolation::None)
                }
                (Isolation::None, _) if self.compiles_ahead(&planned, &mut launching) => self
                    .scheduler
                    .add(rank, Need::default(), Task::Compile(planned)),
                (Isolation::None, _) => self.queue_beginning(rank, planned),
                (isolation, _) => self.submit(ISOLATED_RANK, planned.into_job(), isolation),
            }
        }
        let at_once = |job: &Job| self.resources.at_once(job).min(self.limits.jobs);
        for (rank, batch) in cases.batches(self.services.isolate, at_once) {
            self.queue(rank, Task::Batch(Box::new(batch)));
        }
    }

    pub fn queue_beginning(&self, rank: usize, planned: PlannedJob) {
        let (config, devices) = (planned.config(), planned.first_devices());
        let need = self.resources.need([config], devices, &Isolation::None);
        self.scheduler.add(rank, need, Task::Begin(planned));
    }

    /// Whether the job launches kernels on a device that takes fewer tests at once than there are
    /// threads. `launching` remembers the tests that launch, since making each job to look costs too much.
    fn compiles_ahead(&self, planned: &PlannedJob, launching: &mut HashMap<PathBuf, bool>) -> bool {
        let is_scarce = |card: usize| self.resources.capacities[card] < self.limits.jobs;
        if !planned
            .first_devices()
            .first()
            .is_some_and(|it| is_scarce(it.card))
        {
            return false;
        }
        let known = launching.entry(planned.config().source.clone());
        *known.or_insert_with(|| launches_kernels(&planned.job()))
    }

    pub fn submit(&self, rank: usize, job: Job, isolation: Isolation) {
        let is_case = job.steps[0].case().is_some();
        let progress = Progress::new(Arc::new(job), isolation);
        self.queue(
            rank,
            match is_case {
                true => Task::Batch(Box::new(Batch::new([progress].into()))),
                false => Task::Continue(Box::new(progress)),
            },
        );
    }

    /// Queues the next step of the jobs in `task`. One that several equal devices could take waits in
    /// the queue of each.
    pub fn queue(&self, rank: usize, mut task: Task) {
        let all = task.progress();
        let need = |devices| {
            self.resources.need(
                all.iter().map(|one| &*one.job.config),
                devices,
                &all[0].isolation,
            )
        };
        let choices = all[0]
            .choices()
            .into_iter()
            .map(|position| &all[0].job.targets[position].devices);
        let offers: Vec<_> = choices
            .map(|devices| (devices[0].number, need(devices)))
            .collect();
        if offers.is_empty() {
            let need = need(
                &all[0]
                    .next_step()
                    .expect("only a job with a next step is queued")
                    .devices,
            );
            return self.scheduler.add(rank, need, task);
        }
        let shared = std::iter::repeat_n(Arc::new(Mutex::new(Some(task))), offers.len());
        for ((device, need), task) in offers.into_iter().zip(shared) {
            self.scheduler.add(rank, need, Task::Offer(task, device));
        }
    }

    /// One thread's share of the run.
    pub fn serve(&self) {
        let flush = || lock(&self.recorder).flush();
        self.scheduler.serve(flush, |rank, task| {
            let done = catch_unwind(AssertUnwindSafe(|| self.perform(rank, task)));
            if done.is_err() {
                lock(&self.recorder).stop(Problem::new(
                    ProblemKind::Runner,
                    "panic",
                    "the runner panicked",
                ));
            }
        });
    }

    fn perform(&self, rank: usize, task: Task) {
        match task {
            _ if stop::is_requested() => self.scheduler.close(),
            Task::Compile(planned) => {
                self.services.compile_ahead(&planned.job());
                self.queue_beginning(rank, planned);
            }
            Task::Begin(planned) => {
                let job = Arc::new(planned.into_job());
                if self.step(rank, Progress::new(job.clone(), Isolation::None), &mut None) {
                    self.run_followers(&job);
                }
            }
            Task::Continue(progress) => _ = self.step(rank, *progress, &mut None),
            Task::Batch(batch) => self.run_batch(rank, *batch),
            Task::Offer(shared, device) => {
                // A lost device leaves the task to the others, unless it is the last to be asked.
                let task = match self.health.is_lost(device) {
                    true => Arc::into_inner(shared).and_then(|last| lock(&last).take()),
                    false => lock(&shared).take(),
                };
                if let Some(mut task) = task {
                    task.progress()
                        .iter_mut()
                        .for_each(|progress| progress.choose(device));
                    self.perform(rank, task);
                }
            }
            Task::Review(card) => {
                lock(&self.recorder).flush();
                self.review(card);
            }
        }
    }

    /// Runs the step for which the leases are held, and queues the next. Returns whether it passed
    /// in a [`TRIFLE`]. `reserved` is as in [`harness_execute::Execution::reserved`].
    pub fn step(
        &self,
        rank: usize,
        mut progress: Progress,
        reserved: &mut Option<Reserved>,
    ) -> bool {
        let leased = progress.execution.next_step();
        self.skip_lost_devices(&mut progress);
        progress.execution.reserved = reserved.take();
        let index = leased.filter(|&index| progress.execution.next_step() == Some(index));
        let is_trifle = index.is_some_and(|index| self.run_step(&mut progress, index));
        *reserved = progress.execution.reserved.take();
        if !stop::is_requested() && progress.advance() {
            self.queue(rank, Task::Continue(Box::new(progress)));
        }
        is_trifle
    }

    /// A target on a lost device goes to the equal devices that are left, or else is SKIPPED.
    pub fn skip_lost_devices(&self, progress: &mut Progress) {
        let job = progress.job.clone();
        let lost = |position: usize| self.health.lost(&job.targets[position].devices);
        for position in 0..job.targets.len() {
            let Some(reason) = lost(position).filter(|_| progress.execution.is_pending(position))
            else {
                continue;
            };
            let others: Vec<_> = job
                .equals_of(position)
                .filter(|&other| lost(other).is_none())
                .collect();
            if others.is_empty() {
                job.equals_of(position)
                    .for_each(|equal| progress.execution.abandon(equal));
                let skipped = Judgement::not_run(Verdict::Skipped, reason);
                lock(&self.recorder).enter(job.targets[position].number, skipped, "");
            } else {
                progress.move_on(position, others);
            }
        }
    }

    fn run_step(&self, progress: &mut Progress, index: usize) -> bool {
        let job = progress.job.clone();
        let step = &job.steps[index];
        let running: Vec<_> = step
            .targets
            .iter()
            .copied()
            .filter(|&target| progress.execution.is_pending(target))
            .collect();
        match progress.execution.reserved {
            Some(_) => lock(&self.recorder).flush(),
            None => lock(&self.recorder).start(running.iter().map(|&it| job.targets[it].number)),
        }
        if job.config.exclusive {
            self.end_idle_probes(step);
            let others = step
                .devices
                .iter()
                .filter(|selected| self.health.shares_its_card(selected));
            others.for_each(|selected| self.services.vacate(selected.card));
        }
        let started = Instant::now();
        let finished = match &step.work {
            Work::Delegate(work) => progress.execution.delegate(index, work, self.services),
            _ => self.run_script(progress, index),
        };
        self.end_idle_probes(step);
        let have_passed = self.conclude(
            progress,
            running,
            finished,
            (!step.devices.is_empty()).then(|| started..Instant::now()),
        );
        let is_trifle = have_passed && started.elapsed() < TRIFLE;
        if !is_trifle {
            lock(&self.recorder).flush();
        }
        is_trifle
    }

    /// Returns the targets that the step finished; none if the run is stopping.
    fn run_script(&self, progress: &mut Progress, index: usize) -> Vec<(usize, Ran)> {
        let Progress { job, execution, .. } = progress;
        if index == 0
            && let Err((outcome, cause)) = products::begin(job, execution, self.services)
        {
            return execution.refuse(index, Attempt::new(outcome, cause));
        }
        let Some(mut step) = execution.run_lines(index, self.services) else {
            return Vec::new();
        };
        if let Some((target, attempt)) = step.failure_in_worker()
            // That signal comes from outside, so it says nothing about the worker's earlier checks.
            && !attempt.ending.is_killed()
            && let Some(signature) = self.repeats.wanted(&job.targets[target], attempt)
            && self.repeats.count(signature)
        {
            execution.repeat_in_fresh_process(&mut step, self.services);
        }
        execution.close(step)
    }

    /// Judges and records the targets that have `finished`, of those that were `running`. `on_device`
    /// is when they ran, if they used a device. Returns whether every new verdict is PASS.
    pub fn conclude(
        &self,
        progress: &mut Progress,
        mut running: Vec<usize>,
        mut finished: Vec<(usize, Ran)>,
        on_device: Option<Range<Instant>>,
    ) -> bool {
        let job = progress.job.clone();
        let mut concluded = Vec::new();
        finished.retain(|(_, ran)| !is_cut_by_our_signal(&ran.attempt));
        for (position, ran) in finished {
            let (target, outcome) = (&job.targets[position], ran.attempt.outcome);
            if outcome.is_failure() || ran.attempt.handles_sigterm {
                lock(&self.recorder).doubt_if_signal_follows(target.number);
            }
            let mut conclusion = progress
                .conclude(position, ran, self.limits, self.services.wrapper.is_some())
                .unwrap_or_else(|error| {
                    let message = format!("cannot keep the build's files: {error}");
                    lock(&self.recorder).stop(Problem::new(ProblemKind::Runner, "build", message));
                    None
                });
            if let Some(span) = on_device.clone().filter(|_| outcome.is_failure()) {
                let judgement = conclusion.as_ref().map(|conclusion| &conclusion.judgement);
                let notes = self.observe_failure(progress, position, outcome, judgement, span);
                if let Some(conclusion) = conclusion.as_mut().filter(|_| !notes.is_empty()) {
                    conclusion.judgement.detail_mut().notes.extend(notes);
                }
            }
            concluded.extend(conclusion.map(|conclusion| (position, conclusion)));
        }
        let have_passed = concluded
            .iter()
            .all(|(_, last)| last.judgement.verdict == Verdict::Pass);
        let mut recorder = lock(&self.recorder);
        for (position, Conclusion { judgement, log }) in concluded {
            recorder.enter(job.targets[position].number, judgement, &log);
            running.retain(|&target| target != position);
        }
        recorder
            .journal
            .wait(running.iter().map(|&target| job.targets[target].number));
        have_passed
    }

    fn end_idle_probes(&self, step: &Step) {
        if !step.devices.is_empty() {
            self.services.locator().end_idle_probes();
        }
    }
}
