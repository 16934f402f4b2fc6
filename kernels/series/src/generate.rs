//! Series from a seed, and the simpler series to which one can be reduced.

use std::collections::BTreeSet;

use super::order::contains;
use super::random::Random;
use super::step::{MAX_STEPS, MEMORIES, Series, Step, Verb};

/// What a generated series may use.
pub struct Vocabulary {
    /// One that is listed twice is twice as likely.
    pub verbs: Vec<Verb>,
    pub queues: Vec<char>,
}

impl Vocabulary {
    /// The commands that a graph can hold, with no order but that of their wait lists.
    pub fn of_graphs() -> Self {
        use Verb::*;
        Self {
            verbs: vec![Kernel, Kernel, Kernel, Copy, Copy2d, Fill, Fill2d],
            queues: vec!['u'],
        }
    }

    /// Every verb for which `offered` holds.
    pub fn of_queues(offered: impl Fn(Verb) -> bool, out_of_order: bool) -> Self {
        use Verb::*;
        let mut verbs = Self::of_graphs().verbs;
        verbs.extend([
            Copy, Copy3d, Upload, Download, Download, Prefetch, Map, MapAsync, Marker, Barrier,
        ]);
        verbs.extend([Hold, Slow, Finish, Wait, Poll, Callback]);
        verbs.retain(|verb| offered(*verb));
        Self {
            verbs,
            queues: if out_of_order { "abuuv" } else { "abc" }.chars().collect(),
        }
    }
}

impl Series {
    /// About `length` steps.
    pub fn generate(seed: u64, length: usize, vocabulary: &Vocabulary) -> Self {
        let (mut series, mut random) = (Self::default(), Random(seed));
        let holds = vocabulary.verbs.contains(&Verb::Hold);
        // A verb takes two steps at most.
        while series.steps.len() < length.min(MAX_STEPS - 1)
            || !series.steps.iter().any(|step| step.verb.is_command())
        {
            let is_free = series.closed_hold().is_none() && holds && random.one_in(2);
            let verb = if is_free {
                Verb::Hold
            } else {
                random.pick(&vocabulary.verbs)
            };
            series.add(verb, &mut random, vocabulary);
        }
        series
    }

    /// The newest hold that the host has not yet let go.
    fn closed_hold(&self) -> Option<usize> {
        let since = self
            .steps
            .iter()
            .rposition(|step| step.verb.blocks() || step.verb == Verb::Hold)?;
        (self.steps[since].verb == Verb::Hold).then_some(since)
    }

    fn add(&mut self, verb: Verb, random: &mut Random, vocabulary: &Vocabulary) {
        let mut memories: Vec<_> = MEMORIES.chars().collect();
        let memories = (0..verb.memories())
            .map(|_| memories.remove(random.below(memories.len())))
            .collect();
        let queue = verb.has_queue().then(|| random.pick(&vocabulary.queues));
        let event = verb.is_command() && random.one_in(4);
        let mut step = Step {
            queue,
            verb,
            memories,
            after: Vec::new(),
            event,
            variant: random.below(1000) as u64,
        };
        let commands: Vec<_> = (0..self.steps.len())
            .filter(|&at| self.steps[at].verb.is_command())
            .collect();
        let lists = matches!(verb, Verb::Wait | Verb::Poll | Verb::Callback);
        if lists && commands.is_empty() {
            return;
        } else if lists
            || matches!(verb, Verb::Marker | Verb::Barrier)
                && !commands.is_empty()
                && random.one_in(2)
        {
            step.after
                .push(random.pick(&commands[commands.len().saturating_sub(4)..]));
        }
        let raced = step.after.len();
        while let Some((other, _)) = self.race_with(&step) {
            step.after.push(other);
        }
        if step.after.len() > raced && vocabulary.verbs.contains(&Verb::Marker) && random.one_in(3)
        {
            self.wait_indirectly(&mut step, random, vocabulary);
        }
        // A command that is held back shows any later one that does not wait for it.
        if let Some(hold) = self
            .closed_hold()
            .filter(|_| verb.is_command() && random.one_in(3))
            && !contains(self.before_next(&step), hold)
        {
            step.after.push(hold);
        }
        self.push(step).expect("its races were ordered");
    }

    /// Moves a step's wait list to a barrier before it, or to a marker on any queue.
    fn wait_indirectly(&mut self, step: &mut Step, random: &mut Random, vocabulary: &Vocabulary) {
        let (verb, queue) = match random.one_in(2) {
            true => (Verb::Barrier, step.queue),
            false => (Verb::Marker, Some(random.pick(&vocabulary.queues))),
        };
        let after = std::mem::take(&mut step.after);
        step.after
            .extend((verb == Verb::Marker).then_some(self.steps.len()));
        let between = Step {
            queue,
            verb,
            memories: Vec::new(),
            after,
            event: false,
            variant: 0,
        };
        self.push(between).expect("it uses no memory");
    }

    /// The valid series that are simpler than this one, the boldest first.
    pub fn smaller(&self) -> Vec<Self> {
        let count = self.steps.len();
        let lengths = std::iter::successors(Some(count.div_ceil(2)), |&length| {
            (length > 1).then_some(length / 2)
        });
        let spans = lengths.flat_map(|length| {
            (0..count)
                .step_by(length)
                .map(move |at| at..count.min(at + length))
        });
        let mut all: Vec<_> = spans.filter_map(|span| self.without(span)).collect();
        for at in 0..count {
            let changed = |change: &dyn Fn(&mut Step)| {
                let mut steps = self.steps.clone();
                change(&mut steps[at]);
                Self::of(steps).filter(|series| series != self)
            };
            all.extend(changed(&|step| step.event = false));
            all.extend(changed(&|step| step.queue = step.queue.and(Some('a'))));
            all.extend(changed(&|step| step.variant = at as u64 + 1));
            all.extend(
                (0..self.steps[at].after.len())
                    .filter_map(|wait| changed(&|step| _ = step.after.remove(wait))),
            );
        }
        all.retain(|series| series.to_string() != self.to_string());
        all
    }

    /// A step that waited for one of those that go waits for what that one waited for.
    fn without(&self, gone: std::ops::Range<usize>) -> Option<Self> {
        let mut steps: Vec<Step> = Vec::new();
        for step in &self.steps {
            let inherited = |&at: &usize| {
                if gone.contains(&at) {
                    steps[at].after.clone()
                } else {
                    vec![at]
                }
            };
            let after: BTreeSet<_> = step.after.iter().flat_map(inherited).collect();
            steps.push(Step {
                after: after.into_iter().collect(),
                ..step.clone()
            });
        }
        steps.drain(gone.clone());
        let numbers = steps.iter_mut().flat_map(|step| &mut step.after);
        numbers
            .filter(|at| **at >= gone.end)
            .for_each(|at| *at -= gone.len());
        Self::of(steps)
    }

    /// It goes through the text, which is what must be valid.
    fn of(steps: Vec<Step>) -> Option<Self> {
        Self {
            steps,
            before: Vec::new(),
        }
        .to_string()
        .parse()
        .ok()
    }

    /// The verbs that it uses.
    pub fn verbs(&self) -> BTreeSet<&'static str> {
        self.steps.iter().map(|step| step.verb.name()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_generated_series_reads_back_and_reduces_to_the_steps_that_matter() {
        let vocabulary = Vocabulary::of_queues(|_| true, true);
        let has_copy3d = |series: &Series| series.verbs().contains("copy3d");
        let mut reduced = 0;
        for seed in 0..20 {
            let mut series = Series::generate(seed, 20, &vocabulary);
            assert_eq!(
                series.to_string().parse::<Series>().unwrap().before,
                series.before
            );
            while let Some(smaller) = series.smaller().into_iter().find(has_copy3d) {
                series = smaller;
            }
            if has_copy3d(&series) {
                assert!(
                    series.steps.len() == 1 && series.to_string().starts_with("a copy3d"),
                    "{series}"
                );
                reduced += 1;
            }
        }
        assert!(reduced > 3);
    }
}
