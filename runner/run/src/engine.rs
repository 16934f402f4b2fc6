//! The threads of a run, and what each does with a task.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use harness_execute::{Scheduler, Services};
use harness_judge::{Tries, judge};
use harness_model::{Attempt, Judgement, Problem, ProblemKind, Verdict, text};
use harness_plan::{Job, Step, Target};
use harness_process::{deadline_in, stop, wait_readable};

use crate::active::Limits;
use crate::health::Health;
use crate::progress::{Conclusion, Isolation, Progress};
use crate::recorder::Recorder;
use crate::resources::Resources;

/// How many failures with one signature are tried again in a fresh process.
const SECOND_OPINIONS: usize = 3;
/// How long after a test a SIGTERM for the whole job may reach us.
const SIGNAL_DELAY: Duration = Duration::from_secs(2);
/// A pass that took less than this goes to disk with the next start, or when its thread finds no
/// work. A write of its own would be a good part of its time.
const TRIFLE: Duration = Duration::from_millis(1);

pub(crate) enum Task {
    Begin(Job),
    Continue(Box<Progress>),
    /// A health check of this physical device.
    Review(usize),
}

pub(crate) struct Engine<'a, 'o> {
    pub scheduler: Scheduler<Task>,
    pub resources: Resources,
    pub services: &'a Services,
    pub limits: &'a Limits,
    pub health: Health,
    pub recorder: Mutex<Recorder<'o>>,
    pub second_opinions: Mutex<HashMap<String, usize>>,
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
    /// Rank 0 is for health checks, and 1 for what must run alone.
    pub fn submit(&self, rank: usize, job: Job, isolation: Isolation) {
        let need = self
            .resources
            .need(&job.config, &job.steps[0].devices, &isolation);
        match isolation {
            Isolation::None => self.scheduler.add(rank + 2, need, Task::Begin(job)),
            _ => self.scheduler.add(
                1,
                need,
                Task::Continue(Box::new(Progress::new(Arc::new(job), isolation))),
            ),
        }
    }

    /// One thread's share of the run.
    pub fn serve(&self) {
        let flush = || lock(&self.recorder).flush();
        self.scheduler.serve(flush, |rank, task| {
            let done = catch_unwind(AssertUnwindSafe(|| match task {
                _ if stop::is_requested() => self.scheduler.close(),
                Task::Begin(job) => self.step(rank, Progress::new(Arc::new(job), Isolation::None)),
                Task::Continue(progress) => self.step(rank, *progress),
                Task::Review(card) => {
                    flush();
                    self.review(card);
                }
            }));
            if done.is_err() {
                lock(&self.recorder).stop(Problem::new(
                    ProblemKind::Runner,
                    "panic",
                    "the runner panicked",
                ));
            }
        });
    }

    /// Runs the step for which the leases are held, and queues the next.
    fn step(&self, rank: usize, mut progress: Progress) {
        let job = progress.job.clone();
        let leased = progress.execution.next_step();
        self.skip_lost_devices(&mut progress);
        if let Some(index) = leased.filter(|&index| progress.execution.next_step() == Some(index)) {
            self.run_step(&mut progress, &job.steps[index]);
        }
        if !stop::is_requested()
            && let Some(index) = progress.advance()
        {
            let need =
                self.resources
                    .need(&job.config, &job.steps[index].devices, &progress.isolation);
            self.scheduler
                .add(rank, need, Task::Continue(Box::new(progress)));
        }
    }

    fn skip_lost_devices(&self, progress: &mut Progress) {
        for (position, target) in progress.job.targets.iter().enumerate() {
            if let Some(reason) = self
                .health
                .lost(&target.devices)
                .filter(|_| progress.execution.is_pending(position))
            {
                progress.execution.abandon(position);
                lock(&self.recorder).enter(
                    target.number,
                    Judgement::not_run(Verdict::Skipped, reason),
                    "",
                );
            }
        }
    }

    fn run_step(&self, progress: &mut Progress, step: &Step) {
        let job = progress.job.clone();
        let mut running: Vec<_> = step
            .targets
            .iter()
            .copied()
            .filter(|&target| progress.execution.is_pending(target))
            .collect();
        lock(&self.recorder).start(running.iter().map(|&target| job.targets[target].number));
        if job.config.exclusive {
            self.end_idle_probes(step);
            let others = step
                .devices
                .iter()
                .filter(|selected| self.health.shares_its_card(selected));
            others.for_each(|selected| self.services.vacate(selected.card));
        }
        let started = Instant::now();
        let mut doubt = |target: usize, attempt: &Attempt| {
            self.deserves_second_opinion(&job.targets[target], attempt)
        };
        let mut concluded = Vec::new();
        let mut finished = progress.execution.run_step(self.services, &mut doubt);
        self.end_idle_probes(step);
        finished.retain(|(_, ran)| !is_cut_by_our_signal(&ran.attempt));
        for (position, ran) in finished {
            let outcome = ran.attempt.outcome;
            let mut conclusion = progress.conclude(position, ran, self.limits.repeat);
            if let Some(Conclusion {
                judgement, again, ..
            }) = &mut conclusion
                && judgement.verdict.is_unexpected()
            {
                judgement.detail_mut().again = again
                    .take()
                    .unwrap_or_else(|| self.run_again(&job, &job.targets[position]));
            }
            if outcome.is_failure() && !step.devices.is_empty() {
                let judgement = conclusion
                    .as_mut()
                    .map(|conclusion| &mut conclusion.judgement);
                self.observe_failure(progress, position, outcome, judgement, started);
            }
            concluded.extend(conclusion.map(|conclusion| (position, conclusion)));
        }
        let is_pass = |(_, last): &(_, Conclusion)| last.judgement.verdict == Verdict::Pass;
        let is_trifle = started.elapsed() < TRIFLE && concluded.iter().all(is_pass);
        let mut recorder = lock(&self.recorder);
        for (position, Conclusion { judgement, log, .. }) in concluded {
            recorder.enter(job.targets[position].number, judgement, &log);
            running.retain(|&target| target != position);
        }
        let waiting = running.iter().map(|&target| job.targets[target].number);
        recorder.journal.wait(waiting);
        if !is_trifle {
            recorder.flush();
        }
    }

    fn end_idle_probes(&self, step: &Step) {
        if !step.devices.is_empty() {
            self.services.locator().end_idle_probes();
        }
    }

    fn deserves_second_opinion(&self, target: &Target, attempt: &Attempt) -> bool {
        let judgement = judge(
            std::slice::from_ref(attempt),
            Tries::Retry,
            &target.expected,
        );
        // That signal comes from outside, so it says nothing about the worker's earlier checks.
        let was_killed = attempt.ending.is_killed();
        judgement.verdict.is_unexpected() && !was_killed && {
            let mut given = lock(&self.second_opinions);
            let count = given.entry(judgement.signature).or_default();
            *count += 1;
            *count <= SECOND_OPINIONS
        }
    }

    /// A `harness run` of just this result.
    fn run_again(&self, job: &Job, target: &Target) -> String {
        let path = job
            .config
            .selected_by
            .as_ref()
            .unwrap_or(&job.config.source);
        let mut words = vec![
            "harness".to_owned(),
            "run".to_owned(),
            text::display_path(path),
        ];
        let devices = target
            .slot
            .devices
            .iter()
            .map(|device| ("--device", device.id.to_string()));
        let case = target
            .slot
            .case
            .iter()
            .map(|case| ("--case", case.to_string()));
        words.extend(
            devices
                .chain(case)
                .flat_map(|(option, value)| [option.to_owned(), value]),
        );
        words
            .iter()
            .chain(&self.limits.repeat_options)
            .map(|word| text::quote(word))
            .collect::<Vec<_>>()
            .join(" ")
    }
}
