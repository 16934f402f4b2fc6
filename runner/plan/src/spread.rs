//! `--spread`: one result for all equal devices, which any of them may give.

use std::sync::Arc;

use harness_model::{Device, Slot};

use crate::Plan;

/// Whether these are two single devices of one model under one driver, which no condition tells apart.
pub fn are_equal(first: &[Arc<Device>], second: &[Arc<Device>]) -> bool {
    let ([first], [second]) = (first, second) else {
        return false;
    };
    (
        &first.id.stack,
        &first.id.backend,
        first.kind,
        first.model(),
    ) == (
        &second.id.stack,
        &second.id.backend,
        second.kind,
        second.model(),
    ) && (&first.platform, &first.driver, &first.runtime, &first.arch)
        == (
            &second.platform,
            &second.driver,
            &second.runtime,
            &second.arch,
        )
        && (&first.aspects, &first.features, &first.sub_group_sizes)
            == (&second.aspects, &second.features, &second.sub_group_sizes)
}

fn is_same_test(first: &Slot, second: &Slot) -> bool {
    first.test == second.test && first.case == second.case
}

impl Plan {
    /// Gives the targets of a job that are on equal devices one slot, the first one's. So the result
    /// has the same name whichever device was free.
    pub fn spread(&mut self) {
        let slots = &self.slots;
        let is_equal = |first: usize, second: usize| {
            is_same_test(&slots[first], &slots[second])
                && are_equal(&slots[first].devices, &slots[second].devices)
        };
        let mut keep = vec![true; slots.len()];
        for job in self.jobs.iter_mut().filter_map(|job| job.whole_mut()) {
            for later in 1..job.targets.len() {
                let number = job.targets[later].number;
                if let Some(first) =
                    (0..later).find(|&first| is_equal(job.targets[first].number, number))
                {
                    keep[number] = false;
                    job.targets[later].number = job.targets[first].number;
                    (job.targets[first].is_spread, job.targets[later].is_spread) = (true, true);
                }
            }
        }
        for of_test in self
            .settled
            .chunk_by(|a, b| is_same_test(&slots[a.0], &slots[b.0]))
        {
            for (position, (number, judgement)) in of_test.iter().enumerate() {
                let mut earlier = of_test[..position].iter();
                keep[*number] = !earlier
                    .any(|(first, theirs)| theirs == judgement && is_equal(*first, *number));
            }
        }
        self.retain(&keep);
    }
}
