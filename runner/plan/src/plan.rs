//! Every result that a run owes, each either settled already or left to a job.

use harness_model::{Judgement, Slot};

use crate::{Job, PlannedJob};

#[derive(Debug, Default)]
pub struct Plan {
    /// Those of one test and case lie together.
    pub slots: Vec<Slot>,
    /// The slots that need no run, by position.
    pub settled: Vec<(usize, Judgement)>,
    pub jobs: Vec<PlannedJob>,
}

impl Plan {
    /// Adds a slot, and returns its number for a job's target.
    pub fn add(&mut self, slot: Slot) -> usize {
        self.slots.push(slot);
        self.slots.len() - 1
    }

    pub fn add_job(&mut self, job: Job) {
        self.jobs.push(job.into());
    }

    pub fn settle(&mut self, slot: Slot, judgement: Judgement) {
        let number = self.add(slot);
        self.settled.push((number, judgement));
    }

    /// Adds the results of `other` after these.
    pub fn append(&mut self, mut other: Plan) {
        if self.slots.capacity() == 0 {
            *self = other;
            return;
        }
        let offset = self.slots.len();
        other.renumber(|number| Some(number + offset));
        self.slots.append(&mut other.slots);
        self.settled.append(&mut other.settled);
        self.jobs.append(&mut other.jobs);
    }

    /// Joins plans, in order.
    pub fn join(mut plans: Vec<Plan>) -> Plan {
        if plans.len() == 1 {
            return plans.remove(0);
        }
        let mut whole = Self::default();
        whole
            .slots
            .reserve_exact(plans.iter().map(|plan| plan.slots.len()).sum());
        whole
            .jobs
            .reserve_exact(plans.iter().map(|plan| plan.jobs.len()).sum());
        plans.into_iter().for_each(|plan| whole.append(plan));
        whole
    }

    /// Keeps the slots whose entry in `keep` is true.
    pub fn retain(&mut self, keep: &[bool]) {
        let mut next = 0..;
        let numbers: Vec<_> = keep
            .iter()
            .map(|&kept| kept.then(|| next.next()).flatten())
            .collect();
        let mut kept = keep.iter();
        self.slots.retain(|_| kept.next() == Some(&true));
        self.renumber(|number| numbers[number]);
    }

    /// Gives the work for each slot a new number, or drops it. The slots stay as they are.
    pub fn renumber(&mut self, new: impl Fn(usize) -> Option<usize>) {
        let renumber = |number: &mut usize| new(*number).map(|new| *number = new).is_some();
        self.settled.retain_mut(|(number, _)| renumber(number));
        self.jobs.retain_mut(|job| job.renumber(&new));
    }
}

impl Job {
    /// Drops a target, and the steps that served only it.
    pub fn remove_target(&mut self, position: usize) {
        self.targets.remove(position);
        self.steps.retain_mut(|step| {
            step.targets.retain(|&target| target != position);
            step.targets
                .iter_mut()
                .for_each(|target| *target -= usize::from(*target > position));
            !step.targets.is_empty()
        });
    }
}
