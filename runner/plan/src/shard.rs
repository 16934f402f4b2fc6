//! Dividing a plan among shards, and ordering it by time.
//!
//! A shard depends on names and on the given times alone: never on devices, verdicts or the order
//! in which files were found. So every node computes the same partition.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use harness_model::{Slot, text};

use crate::Plan;

/// Milliseconds for each test and case, by [`unit`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Timings(pub BTreeMap<u64, u64>);

/// What shards divide: a test and case, with all its devices.
fn unit(slot: &Slot) -> u64 {
    let case = slot.case.as_deref().unwrap_or_default();
    text::hash(
        [&slot.test.suite, &slot.test.name, case]
            .join("\0")
            .as_bytes(),
    )
}

impl Timings {
    pub fn add(&mut self, slot: &Slot, seconds: f64) {
        let total = self.0.entry(unit(slot)).or_default();
        *total = total.saturating_add((seconds * 1000.0).ceil() as u64);
    }

    pub fn digest(&self) -> String {
        let numbers = self
            .0
            .iter()
            .flat_map(|(unit, time)| [unit.to_le_bytes(), time.to_le_bytes()]);
        text::digest(&numbers.flatten().collect::<Vec<_>>())
    }

    /// Longest first, each to the shard with the least so far. A new test counts as a typical one.
    fn balance(&self, units: &[u64], shards: usize) -> BTreeMap<u64, usize> {
        let mut known: Vec<_> = self.0.values().copied().collect();
        known.sort_unstable();
        let median = known.get(known.len() / 2).copied().unwrap_or_default();
        let time = |unit| self.0.get(unit).copied().unwrap_or(median).max(1);
        let mut work: Vec<_> = units
            .iter()
            .map(|unit| (Reverse(time(unit)), *unit))
            .collect();
        work.sort_unstable();
        work.dedup();
        let mut loads: BinaryHeap<_> = (0..shards).map(|shard| Reverse((0u64, shard))).collect();
        let assign = |(Reverse(time), unit)| {
            let Reverse((load, shard)) = loads.pop().unwrap_or_default();
            loads.push(Reverse((load.saturating_add(time), shard)));
            (unit, shard)
        };
        work.into_iter().map(assign).collect()
    }
}

impl Plan {
    /// Keeps shard `index`, from 1, of `count`.
    pub fn keep_shard(&mut self, index: usize, count: usize, timings: Option<&Timings>) {
        let units: Vec<_> = self.slots.iter().map(unit).collect();
        let balanced = timings.map(|timings| timings.balance(&units, count));
        let shard = |unit: &u64| {
            balanced
                .as_ref()
                .map_or((unit % count as u64) as usize, |shards| shards[unit])
        };
        self.retain(
            &units
                .iter()
                .map(|unit| shard(unit) + 1 == index)
                .collect::<Vec<_>>(),
        );
    }

    /// Puts the slow jobs first, so that none is left to run alone at the end.
    pub fn slowest_first(&mut self, timings: &Timings) {
        if !timings.0.is_empty() {
            self.jobs.sort_by_cached_key(|job| {
                let first = job.numbers().next();
                Reverse(
                    first
                        .and_then(|number| timings.0.get(&unit(&self.slots[number])))
                        .copied(),
                )
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_balance_the_shards() {
        let timings = Timings([(1, 90), (2, 40), (3, 30), (4, 20)].into());
        let shards = timings.balance(&[4, 3, 3, 2, 1], 2);
        assert_eq!(shards, [(1, 0), (2, 1), (3, 1), (4, 1)].into());
    }
}
