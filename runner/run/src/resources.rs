//! What steps compete for: cards and parallelism groups, as the scheduler numbers them.

use std::collections::HashMap;
use std::sync::Arc;

use harness_execute::Need;
use harness_model::{DeviceType, SelectedDevice};
use harness_plan::{Group, JobConfig};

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

    /// What a step of such a job must hold to use `devices`.
    pub fn need(
        &self,
        config: &JobConfig,
        devices: &[Arc<SelectedDevice>],
        isolation: &Isolation,
    ) -> Need {
        let cards = devices.iter().map(|selected| selected.card);
        let groups = config.groups.iter().map(|group| self.groups[&group.name]);
        let mut resources: Vec<_> = cards.chain(groups).collect();
        resources.sort_unstable();
        resources.dedup();
        Need {
            exclusive: !devices.is_empty()
                && (config.exclusive || matches!(isolation, Isolation::AfterIncident(..))),
            alone: matches!(isolation, Isolation::AfterDeaths),
            resources,
        }
    }
}
