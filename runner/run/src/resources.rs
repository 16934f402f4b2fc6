//! What steps compete for: cards and parallelism groups, as the scheduler numbers them.

use std::collections::HashMap;
use std::sync::Arc;

use harness_execute::Need;
use harness_model::{DeviceType, SelectedDevice};
use harness_plan::{Group, Job, JobConfig, Target};

use crate::progress::Isolation;

/// How many tests share a GPU unless told otherwise.
const GPU_JOBS: usize = 1;

pub(crate) struct Resources {
    /// How many steps may hold each at once. A card has the position of its first device, and the
    /// groups follow the devices.
    pub capacities: Vec<usize>,
    groups: HashMap<Arc<str>, usize>,
}

impl Resources {
    pub fn new<'a>(
        devices: &[Arc<SelectedDevice>],
        groups: impl IntoIterator<Item = &'a Group>,
        jobs: usize,
        device_jobs: Option<usize>,
    ) -> Self {
        let capacity = |selected: &Arc<SelectedDevice>| match selected.device.kind {
            DeviceType::Cpu => device_jobs.unwrap_or(jobs),
            _ => device_jobs.unwrap_or(GPU_JOBS),
        };
        let mut capacities: Vec<_> = devices.iter().map(capacity).collect();
        let mut positions = HashMap::new();
        for group in groups {
            positions.entry(group.name.clone()).or_insert_with(|| {
                capacities.push(group.size);
                capacities.len() - 1
            });
        }
        Self {
            capacities,
            groups: positions,
        }
    }

    /// What a step of jobs with these configs must hold to use `devices`.
    pub fn need<'a>(
        &self,
        configs: impl IntoIterator<Item = &'a JobConfig>,
        devices: &[Arc<SelectedDevice>],
        isolation: &Isolation,
    ) -> Need {
        let mut need = Need {
            resources: devices.iter().map(|selected| selected.card).collect(),
            exclusive: matches!(isolation, Isolation::AfterIncident(_)),
            alone: matches!(isolation, Isolation::AfterDeaths),
        };
        for config in configs {
            need.resources
                .extend(config.groups.iter().map(|group| self.groups[&group.name]));
            need.exclusive |= config.exclusive;
            need.alone |= config.runs_alone;
        }
        need.exclusive &= !devices.is_empty();
        need.resources.sort_unstable();
        need.resources.dedup();
        need
    }

    /// How many jobs like this one its devices take at the same time.
    pub fn at_once(&self, job: &Job) -> usize {
        let capacity = |target: &Target| {
            target
                .devices
                .first()
                .map_or(usize::MAX, |first| self.capacities[first.card])
        };
        job.targets
            .iter()
            .map(capacity)
            .fold(0, usize::saturating_add)
    }
}
