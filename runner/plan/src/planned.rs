//! A job as the plan holds it: whole, or as the means to make it when its turn comes.
//!
//! A MATRIX may have a million cases, whose expanded lines would not fit in memory together.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use crate::{Job, JobConfig, Plan, SelectedDevices};

/// Plans the cases of one test, each as often as it is asked, and always in the same way.
pub trait Recipe: Send + Sync {
    fn plan_case(&self, case: usize) -> Plan;
}

#[derive(Clone, Debug)]
pub struct PlannedJob(Kind);

/// Both are boxed, since a million of them move from list to list before the run begins.
#[derive(Clone, Debug)]
enum Kind {
    Whole(Box<Job>),
    Deferred(Box<Deferred>),
}

/// What many deferred jobs have in common.
struct Origin {
    recipe: Arc<dyn Recipe>,
    config: Arc<JobConfig>,
    /// Those of the first step.
    devices: SelectedDevices,
}

/// Defers the jobs of one recipe.
pub struct Deferrer {
    recipe: Arc<dyn Recipe>,
    origins: Vec<Arc<Origin>>,
}

#[derive(Clone)]
struct Deferred {
    origin: Arc<Origin>,
    case: u32,
    /// Its position among the jobs of that case.
    job: u32,
    /// For each target; `DROPPED` once it is no longer wanted.
    numbers: Box<[usize]>,
}

const DROPPED: usize = usize::MAX;

impl fmt::Debug for Deferred {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "job {} of case {} of {}",
            self.job,
            self.case,
            self.origin.config.source.display()
        )
    }
}

impl From<Job> for PlannedJob {
    fn from(job: Job) -> Self {
        Self(Kind::Whole(Box::new(job)))
    }
}

impl PlannedJob {
    pub fn job(&self) -> Cow<'_, Job> {
        match &self.0 {
            Kind::Whole(job) => Cow::Borrowed(job),
            Kind::Deferred(deferred) => Cow::Owned(deferred.make()),
        }
    }

    pub fn into_job(self) -> Job {
        match self.0 {
            Kind::Whole(job) => *job,
            Kind::Deferred(deferred) => deferred.make(),
        }
    }

    /// The job, unless it is yet to be made.
    pub fn whole(&self) -> Option<&Job> {
        match &self.0 {
            Kind::Whole(job) => Some(job),
            Kind::Deferred(_) => None,
        }
    }

    pub fn whole_mut(&mut self) -> Option<&mut Job> {
        match &mut self.0 {
            Kind::Whole(job) => Some(job),
            Kind::Deferred(_) => None,
        }
    }

    pub fn config(&self) -> &JobConfig {
        match &self.0 {
            Kind::Whole(job) => &job.config,
            Kind::Deferred(deferred) => &deferred.origin.config,
        }
    }

    /// The devices that its first step leases.
    pub fn first_devices(&self) -> &SelectedDevices {
        match &self.0 {
            Kind::Whole(job) => &job.steps[0].devices,
            Kind::Deferred(deferred) => &deferred.origin.devices,
        }
    }

    /// The positions in the plan of its results.
    pub fn numbers(&self) -> impl Iterator<Item = usize> {
        let (targets, numbers) = match &self.0 {
            Kind::Whole(job) => (&job.targets[..], &[][..]),
            Kind::Deferred(deferred) => (&[][..], &deferred.numbers[..]),
        };
        let kept = numbers.iter().copied().filter(|&number| number != DROPPED);
        targets.iter().map(|target| target.number).chain(kept)
    }

    /// Gives each target a new number, or drops it. Returns whether any is left.
    pub(crate) fn renumber(&mut self, new: impl Fn(usize) -> Option<usize>) -> bool {
        match &mut self.0 {
            Kind::Whole(job) => job.renumber(|_, number| new(number)),
            Kind::Deferred(deferred) => {
                for number in deferred
                    .numbers
                    .iter_mut()
                    .filter(|number| **number != DROPPED)
                {
                    *number = new(*number).unwrap_or(DROPPED);
                }
            }
        }
        self.numbers().next().is_some()
    }
}

impl Deferred {
    fn make(&self) -> Job {
        let mut jobs = self.origin.recipe.plan_case(self.case as usize).jobs;
        let mut job = jobs.swap_remove(self.job as usize).into_job();
        job.renumber(|position, _| {
            Some(self.numbers[position]).filter(|&number| number != DROPPED)
        });
        job
    }
}

impl Job {
    /// `new` is given each target's position and number.
    fn renumber(&mut self, new: impl Fn(usize, usize) -> Option<usize>) {
        for position in (0..self.targets.len()).rev() {
            match new(position, self.targets[position].number) {
                Some(number) => self.targets[position].number = number,
                None => self.remove_target(position),
            }
        }
    }
}

impl Deferrer {
    pub fn new(recipe: &Arc<dyn Recipe>) -> Self {
        Self {
            recipe: recipe.clone(),
            origins: Vec::new(),
        }
    }

    fn origin_of(&mut self, job: &Job) -> Arc<Origin> {
        let devices = &job.steps[0].devices;
        let fits = |it: &&Arc<Origin>| {
            Arc::ptr_eq(&it.config, &job.config) && Arc::ptr_eq(&it.devices, devices)
        };
        self.origins.iter().find(fits).cloned().unwrap_or_else(|| {
            let origin = Arc::new(Origin {
                recipe: self.recipe.clone(),
                config: job.config.clone(),
                devices: devices.clone(),
            });
            self.origins.push(origin.clone());
            origin
        })
    }

    /// Forgets the jobs of `plan`, which the recipe made for `case`, until they are needed.
    ///
    /// The first step of each must serve all its targets, so that dropping one does not change it.
    pub fn defer(&mut self, plan: &mut Plan, case: usize) {
        for (position, planned) in plan.jobs.iter_mut().enumerate() {
            let Kind::Whole(job) = &planned.0 else {
                continue;
            };
            planned.0 = Kind::Deferred(Box::new(Deferred {
                origin: self.origin_of(job),
                case: case as u32,
                job: position as u32,
                numbers: planned.numbers().collect(),
            }));
        }
    }
}
