//! The order that every API promises between the steps of a series, and so which series are valid.

use super::step::{MAX_STEPS, MEMORIES, Series, Step, Verb, is_out_of_order};

pub fn contains(steps: u128, step: usize) -> bool {
    steps >> step & 1 == 1
}

impl Series {
    /// A step with all that is complete before it.
    fn through(&self, step: usize) -> u128 {
        self.before[step] | 1 << step
    }

    /// What the host knows to be complete when it has done the first `count` steps.
    pub fn known_after(&self, count: usize) -> u128 {
        let blocking = (0..count).filter(|&at| self.steps[at].verb.blocks());
        blocking.fold(0, |known, at| known | self.before[at])
    }

    /// What would be complete before `step`, were it the next.
    pub(super) fn before_next(&self, step: &Step) -> u128 {
        let waits_for_all = match step.verb {
            Verb::Marker | Verb::Barrier => step.after.is_empty(),
            verb => verb == Verb::Finish,
        };
        let precedes = |earlier: &Step| {
            let in_order = step.queue.is_some_and(|queue| !is_out_of_order(queue));
            step.queue.is_some()
                && earlier.queue == step.queue
                && (in_order || waits_for_all || earlier.verb == Verb::Barrier)
        };
        let earlier = (0..self.steps.len())
            .filter(|at| step.after.contains(at) || precedes(&self.steps[*at]));
        earlier.fold(self.known_after(self.steps.len()), |all, at| {
            all | self.through(at)
        })
    }

    /// The newest step that would race with `step` for a memory.
    pub(super) fn race_with(&self, step: &Step) -> Option<(usize, char)> {
        let before = self.before_next(step);
        let mut unordered = (0..self.steps.len())
            .rev()
            .filter(|&at| !contains(before, at));
        unordered.find_map(|at| {
            let other = &self.steps[at];
            let clashes = |&it: &char| {
                step.writes(it) && other.reads(it) || step.reads(it) && other.writes(it)
            };
            Some((at, MEMORIES.chars().find(clashes)?))
        })
    }

    pub(super) fn push(&mut self, step: Step) -> Result<(), String> {
        let is_released = |memory: &&char| {
            self.steps
                .iter()
                .any(|it| it.verb == Verb::Release && it.memories.contains(memory))
        };
        if self.steps.len() == MAX_STEPS {
            return Err(format!("a series has at most {MAX_STEPS} steps"));
        } else if let Some(at) = step
            .after
            .iter()
            .find(|&&at| !self.steps[at].verb.has_event())
        {
            return Err(format!("step {} has no event", at + 1));
        } else if let Some(memory) = step.memories.iter().find(is_released) {
            return Err(format!("{memory} was released"));
        } else if let Some((at, memory)) = self.race_with(&step) {
            return Err(format!(
                "it races with step {} for {memory}, so its result is not defined",
                at + 1
            ));
        }
        self.before.push(self.before_next(&step));
        self.steps.push(step);
        Ok(())
    }

    /// Whether a step from `from` on waits for this one's event.
    pub fn needs_event(&self, step: usize, from: usize) -> bool {
        self.steps[from..]
            .iter()
            .any(|later| later.after.contains(&step))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_series_whose_result_is_defined_is_accepted() {
        for text in [
            "a fill x; a copy x y",
            "u fill x; u barrier; u copy x y",
            "u fill x; u marker; a copy x y after 2",
            "a fill x; wait 1; b copy x y with 9",
            "u copy x y; u copy x z event",
        ] {
            assert_eq!(text.parse::<Series>().unwrap().to_string(), text);
        }
        for (text, why) in [
            (
                "a fill x; b copy x y",
                "step 2, `b copy x y`: it races with step 1 for x",
            ),
            ("u fill x; u marker; u copy x y", "races"),
            ("hold; u fill x; u barrier after 1; u copy x y", "races"),
            ("a fill x; a finish; wait 2", "step 2 has no event"),
            ("a fill x; release x; a copy x y", "x was released"),
            ("a fill x after 1", "no list of earlier steps"),
            ("a fil x", "neither a queue"),
            ("fill x", "must come before"),
            ("hold", "needs a command"),
            (&"a slow;".repeat(129), "at most 128"),
        ] {
            let refusal = text.parse::<Series>().unwrap_err();
            assert!(refusal.contains(why), "{text}: {refusal}");
        }
    }
}
