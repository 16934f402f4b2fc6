//! One pass through a job, a step at a time, so that it can wait for a device between steps.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use harness_model::{Attempt, Build, Judgement, Metrics, Outcome, Verdict};
use harness_plan::{Job, Stage, StagedBuild, Step, Work};
use harness_process::{Clipped, Family, clock, deadline_in};

use crate::delegation::delegate;
use crate::scratch::Scratch;
use crate::shell::{Shell, State};
use crate::{Services, products};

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
struct Pending {
    log: Clipped,
    notes: Vec<String>,
    remark: String,
    metrics: Metrics,
    build: Build,
    seconds: f64,
    /// The time that counts against its limit.
    spent: Duration,
}

pub struct Execution {
    job: Arc<Job>,
    next: usize,
    /// By position in the job's targets.
    pending: Vec<Option<Pending>>,
    state: State,
    scratch: Scratch,
    /// The processes of the shared lines, which may serve the device lines.
    family: Family,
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

    /// In the build stage: leaves what the build made, and its verdict, for the run stage.
    pub fn keep_build(&self, judgement: &Judgement) -> std::io::Result<()> {
        match self
            .job
            .config
            .staged
            .as_ref()
            .filter(|staged| staged.stage == Stage::Build)
        {
            Some(staged) => products::keep(staged, &self.job.scratch.path(), judgement),
            None => Ok(()),
        }
    }

    /// Before the first step: clears the way for a build, or takes over its files.
    fn begin_stage(
        &mut self,
        services: &Services,
        staged: &StagedBuild,
    ) -> Result<(), (Outcome, String)> {
        let broken = |error| {
            (
                Outcome::CouldNotRun,
                format!("cannot prepare the test's folder: {error}"),
            )
        };
        match staged.stage {
            Stage::Build => products::discard(staged).map_err(broken),
            Stage::Run => {
                self.scratch.make(&services.spares).map_err(broken)?;
                products::restore(staged, &self.job.scratch.path())
            }
        }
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

    /// Runs the next step, and returns the targets that it finished; none if the run is stopping.
    ///
    /// `doubt` is asked about a failure in a resident worker. If it says yes, that line is tried
    /// once more in a fresh process, which adds a note and changes no outcome.
    pub fn run_step(
        &mut self,
        services: &Services,
        doubt: &mut dyn FnMut(usize, &Attempt) -> bool,
    ) -> Vec<(usize, Ran)> {
        let Some(index) = self.next_step() else {
            return Vec::new();
        };
        self.next = index + 1;
        let job = self.job.clone();
        let step = &job.steps[index];
        let targets: Vec<_> = step
            .targets
            .iter()
            .copied()
            .filter(|&target| self.is_pending(target))
            .collect();
        if let Work::Delegate(delegation) = &step.work {
            targets.iter().for_each(|&target| self.abandon(target));
            return delegate(&job, step, delegation, &targets, services);
        }
        // Targets that shared no earlier step begin in a shell of their own.
        let is_shared = |earlier: &Step| earlier.targets.contains(&step.targets[0]);
        if index > 0 && !job.steps[..index].iter().any(is_shared) {
            self.state = State::new(self.scratch.folder().to_owned());
        }
        let staged = job.config.staged.as_ref();
        let own_limit = job.config.build_timeout.filter(|_| is_build(&job, step));
        let limit = own_limit
            .or(job.config.timeout)
            .filter(|limit| !limit.is_zero());
        let pending = targets
            .iter()
            .filter_map(|&target| self.pending[target].as_ref());
        let spent = pending
            .map(|pending| pending.spent)
            .min()
            .filter(|_| own_limit.is_none())
            .unwrap_or_default();

        let started = clock::now();
        let limits = Limits {
            stated: limit.unwrap_or_default(),
            deadline: deadline_in(limit.map(|l| l.saturating_sub(spent))),
        };
        let begun = staged
            .filter(|_| index == 0)
            .map(|staged| self.begin_stage(services, staged));
        let ran = match begun {
            Some(Err((outcome, ending))) => {
                Some((Ran::of(Attempt::new(outcome, ending), None), Duration::ZERO))
            }
            _ => self.run_lines(step, services, limits, &mut |attempt| {
                doubt(targets[0], attempt)
            }),
        };
        let Some((mut ran, time_aside)) = ran else {
            self.pending.fill(None);
            return Vec::new();
        };
        let elapsed = (clock::now() - started).saturating_sub(time_aside);
        let passed = ran.attempt.outcome == Outcome::Passed;
        let goes_on = |target: &usize| {
            passed
                && job.steps[index + 1..]
                    .iter()
                    .any(|later| later.targets.contains(target))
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
            pending.add(&ran, elapsed, own_limit.is_none());
            if goes_on(&target) {
                self.pending[target] = Some(pending);
            } else {
                finished.push((target, pending.finish(&ran)));
            }
        }
        finished
    }

    /// Also returns [`Shell::time_aside`]. `None` if the run is stopping.
    fn run_lines(
        &mut self,
        step: &Step,
        services: &Services,
        limits: Limits,
        doubt: &mut dyn FnMut(&Attempt) -> bool,
    ) -> Option<(Ran, Duration)> {
        let job = &self.job;
        let device = if step.is_branch {
            job.targets[step.targets[0]].slot.ids()
        } else {
            String::new()
        };
        let entered = if step.is_branch {
            self.scratch
                .enter_branch(&device, self.next == job.steps.len())
        } else {
            Ok(())
        };
        let (mut branch_state, mut branch_family) = (
            step.is_branch.then(|| self.state.clone()),
            Family::default(),
        );
        let family = if step.is_branch {
            &mut branch_family
        } else {
            &mut self.family
        };
        let state = branch_state.as_mut().unwrap_or(&mut self.state);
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
        let mut ran = shell.run_script(step.commands(), limits.stated, doubt)?;
        let time_aside = shell.time_aside;
        if step.is_branch {
            ran.notes.extend(leftovers_note(&branch_family.end()));
            if let Err(error) = entered.and_then(|()| self.scratch.leave_branch(&device)) {
                ran.attempt = Attempt::new(
                    Outcome::CouldNotRun,
                    format!("cannot move a device's files aside: {error}"),
                );
            }
        }
        Some((ran, time_aside))
    }
}

#[derive(Clone, Copy)]
struct Limits {
    /// As the user gave it.
    stated: Duration,
    deadline: Option<Instant>,
}

/// Whether the step needs no device, in a test whose other lines do.
fn is_build(job: &Job, step: &Step) -> bool {
    let staged = job.config.staged.as_ref();
    step.devices.is_empty()
        && (job.steps.iter().any(|other| !other.devices.is_empty())
            || staged.is_some_and(|staged| staged.resumes_at.is_some()))
}

pub(crate) fn leftovers_note(killed: &[String]) -> Option<String> {
    let named: Vec<_> = killed.iter().take(10).map(String::as_str).collect();
    (!killed.is_empty()).then(|| format!("left running, and killed: {}", named.join(", ")))
}

impl Pending {
    fn add(&mut self, ran: &Ran, elapsed: Duration, counts_against_limit: bool) {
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

    fn finish(self, last: &Ran) -> Ran {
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
