//! Putting a case's stretches into words.

use serde::Serialize;

use crate::axis::{Axis, Cell};
use crate::calendar::Calendar;
use crate::circumstances::{self, Difference};
use crate::history::{History, Observation};
use crate::rules::PASSES_TO_LIFT;
use crate::steps::LASTING;
use crate::timeline::{Pattern, Stretch, by_run, failing};

/// A run from which on the results were different.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ChangePoint {
    pub kind: Direction,
    /// The position of the first such run in the triage's list of runs.
    pub run: usize,
    /// What was new in that run, such as `mesa=3f2a1c`.
    pub first_with: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Regressed,
    Fixed,
    Slower,
    Faster,
}

impl ChangePoint {
    pub(crate) fn new(
        kind: Direction,
        history: &History,
        first: &Observation,
        new: &[Difference],
    ) -> Self {
        Self {
            kind,
            run: history.setting(first).run,
            first_with: new.iter().map(|new| new.what.with(new.to)).collect(),
        }
    }
}

/// What one case did on one family, as far as one signature goes.
#[derive(Default)]
pub(crate) struct Story {
    /// What happened, along the axis: `fixed in 7.1`.
    pub phrases: Vec<String>,
    /// When, or how often: `6 of 30 nights`.
    pub details: Vec<String>,
    pub notes: Vec<String>,
    pub steps: Vec<ChangePoint>,
}

struct StoryBuilder<'s, 'a> {
    axis: &'s Axis<'a>,
    calendar: Calendar<'a>,
    stretches: &'s [Stretch<'a>],
    story: Story,
}

impl Story {
    pub fn tell<'a>(
        axis: &Axis<'a>,
        cells: &[Cell],
        stretches: &[Stretch<'a>],
        only_here: bool,
    ) -> Self {
        let seen = stretches.iter().flat_map(|stretch| &stretch.seen);
        let mut builder = StoryBuilder {
            axis,
            calendar: Calendar::of(axis.history, seen.copied()),
            stretches,
            story: Self::default(),
        };
        builder.tell();
        let mut story = builder.story;
        // Stacks that broke on the same night say the same.
        story.phrases.dedup();
        story.details.dedup();
        story.steps.dedup();
        if story.phrases == ["always failed"] {
            story.notes.extend(gaps(axis, cells));
        }
        let is_said = |phrase: &String| phrase.starts_with("one device only");
        if only_here && !story.phrases.iter().any(is_said) {
            story.phrases.push("one device only".into());
        }
        story
    }
}

impl StoryBuilder<'_, '_> {
    fn tell(&mut self) {
        let (axis, stretches) = (self.axis, self.stretches);
        // The last stretch that passed or had this failure, and whether it failed outright so far.
        let (mut before, mut broken, mut was_fixed) = (None::<&Stretch>, false, false);
        for (position, stretch) in stretches.iter().enumerate() {
            let at = axis.name(stretch.seen[0]);
            if self.goes_back_in_time(position) {
                (before, broken) = (Some(stretch), false);
                continue;
            }
            let has_regressed =
                position
                    .checked_sub(1)
                    .is_some_and(|last| match stretches[last].pattern {
                        Pattern::Passing => true,
                        Pattern::Scatter | Pattern::TooFew => self.runs(&stretch.seen) >= LASTING,
                        _ => false,
                    });
            let from = before
                .and_then(|before| before.seen.last())
                .map(|last| axis.name(last));
            let phrase = match (&stretch.pattern, before, from.filter(|&from| from != at)) {
                (Pattern::FailingDifferently, ..) => self.placed("fails differently", position),
                (Pattern::Failing, ..) if stretches.len() == 1 => "always failed".into(),
                (Pattern::Failing, Some(before), from) if has_regressed => {
                    self.step(Direction::Regressed, before, position);
                    match (from, was_fixed) {
                        (Some(from), false) => format!("regressed between {from} and {at}"),
                        (Some(_), true) => format!("broken again in {at}"),
                        (None, false) => "regressed".into(),
                        (None, true) => "broken again".into(),
                    }
                }
                (Pattern::Failing, ..)
                    if position == 0 && stretches[1].pattern == Pattern::Passing =>
                {
                    String::new()
                }
                (Pattern::Failing, ..) => self.placed("fails", position),
                (Pattern::Passing, Some(before), from) if broken => {
                    self.step(Direction::Fixed, before, position);
                    (broken, was_fixed) = (false, true);
                    if matches!(stretch.seen[..], [only] if only.passes == 1) {
                        self.story.notes.push(format!(
                            "{at} passed only once; `run --repeat {PASSES_TO_LIFT}` would confirm the fix"
                        ));
                    }
                    from.map_or("fixed".into(), |_| format!("fixed in {at}"))
                }
                (Pattern::Passing, ..) => String::new(),
                _ => self.mixed(position),
            };
            self.story
                .phrases
                .extend((!phrase.is_empty()).then_some(phrase));
            broken |= stretch.pattern == Pattern::Failing;
            if stretch.pattern != Pattern::FailingDifferently {
                before = Some(stretch);
            }
        }
        let rests_on_one_attempt =
            |stretch: &Stretch| matches!(stretch.seen[..], [only] if only.attempts <= 1);
        if self.story.steps.len() > 1
            && stretches[1..stretches.len() - 1]
                .iter()
                .any(rests_on_one_attempt)
        {
            self.story.notes.push(format!(
                "too few runs to rule out a flaky test; `run --repeat {PASSES_TO_LIFT}` on each version would"
            ));
        }
    }

    /// Whether these are the passes of the next stack, from before something broke it as well.
    fn goes_back_in_time(&self, position: usize) -> bool {
        let Some([earlier, own, later]) =
            self.stretches.get(position.saturating_sub(1)..position + 2)
        else {
            return false;
        };
        let run = |seen: &Observation| self.axis.history.setting(seen).run;
        let last = own.seen[own.seen.len() - 1];
        [&earlier.pattern, &own.pattern, &later.pattern]
            == [&Pattern::Failing, &Pattern::Passing, &Pattern::Failing]
            && self.axis.rank(last) == self.axis.rank(later.seen[0])
            && run(last) < run(earlier.seen[earlier.seen.len() - 1])
    }

    fn runs(&self, seen: &[&Observation]) -> usize {
        by_run(self.axis.history, seen).len()
    }

    /// `word`, with the versions or the time to which it applies unless that is all of them.
    fn placed(&self, word: &str, position: usize) -> String {
        let (axis, stretches) = (self.axis, self.stretches);
        let seen = &stretches[position].seen;
        let (first, last) = (seen[0], seen[seen.len() - 1]);
        let earlier = stretches[..position]
            .last()
            .and_then(|stretch| stretch.seen.last());
        let later = stretches.get(position + 1).map(|stretch| &stretch.seen[0]);
        let shares_a_version = [(earlier, first), (later, last)]
            .iter()
            .any(|(outer, inner)| outer.is_some_and(|outer| axis.rank(outer) == axis.rank(inner)));
        let date = |seen| self.calendar.date(seen);
        match (earlier, later) {
            (None, None) => word.to_owned(),
            (None, Some(_)) if shares_a_version => format!("{word} until {}", date(last)),
            (Some(_), None) if shares_a_version => format!("{word} since {}", date(first)),
            _ if shares_a_version => format!("{word} from {} to {}", date(first), date(last)),
            _ if axis.rank(first) == axis.rank(last) => format!("{word} in {}", axis.name(first)),
            _ => format!("{word} in {} to {}", axis.name(first), axis.name(last)),
        }
    }

    /// A stretch with both passes and failures.
    fn mixed(&mut self, position: usize) -> String {
        let history = self.axis.history;
        let Stretch { pattern, seen } = &self.stretches[position];
        let runs = by_run(history, seen);
        let failed = failing(&runs);
        let failures = failed.iter().filter(|&&failed| failed).count();
        let mut detail = match runs[..] {
            [run] => {
                let attempts: usize = run
                    .iter()
                    .map(|seen| usize::from(seen.attempts.max(1)))
                    .sum();
                let passes: usize = run.iter().map(|seen| usize::from(seen.passes)).sum();
                format!(
                    "{} of {attempts} attempts",
                    attempts.saturating_sub(passes).max(1)
                )
            }
            _ => format!("{failures} of {}", self.calendar.count(runs.len())),
        };
        let word = match pattern {
            Pattern::OneDevice(keys) => {
                let note = format!("it fails on {keys}, and passes on equal devices beside it");
                self.story.notes.push(note);
                if let Some(earlier) = self.stretches[..position]
                    .last()
                    .filter(|earlier| earlier.pattern == Pattern::Passing)
                {
                    self.step(Direction::Regressed, earlier, position);
                }
                return self.placed("one device only", position);
            }
            Pattern::Sorted(what, values) => {
                let values = Vec::from_iter(values.iter().map(|value| what.with(value)));
                format!("fails only with {}", values.join(" or "))
            }
            Pattern::TooFew => {
                let start = failed
                    .iter()
                    .rposition(|failed| !failed)
                    .map_or(0, |pass| pass + 1);
                if (1..runs.len()).contains(&start) {
                    let [before, after] = [&runs[..start], &runs[start..]].map(<[_]>::concat);
                    let new = circumstances::differences(history, &before, &after);
                    detail += &format!("; failing since {}", self.since(&after, &new));
                }
                "too few runs to tell".into()
            }
            _ => "flaky".to_owned(),
        };
        self.story.details.push(detail);
        self.placed(&word, position)
    }

    /// `12 March, 9 nights, first with mesa=3f2a1c`.
    fn since(&self, seen: &[&Observation], new: &[Difference]) -> String {
        let (date, length) = (
            self.calendar.date(seen[0]),
            self.calendar.count(self.runs(seen)),
        );
        format!("{date}, {length}, {}", circumstances::first_with(new))
    }

    fn step(&mut self, kind: Direction, before: &Stretch, position: usize) {
        let (history, after) = (self.axis.history, &self.stretches[position].seen);
        let mut new = circumstances::differences(history, &before.seen, after);
        new.sort_by_key(|new| new.what != self.axis.circumstance());
        self.story
            .steps
            .push(ChangePoint::new(kind, history, after[0], &new));
        if new.len() > 1 {
            let causes = Vec::from_iter(new.iter().map(Difference::describe)).join(" or ");
            self.story
                .notes
                .push(format!("cannot tell which is the cause: {causes}"));
        }
        if kind == Direction::Regressed && before.pattern == Pattern::Scatter {
            self.story.notes.push(
                "it was flaky before, so the first failures of this streak may be chance".into(),
            );
        }
        // Versions that ran side by side, or out of order, say nothing about time.
        let run = |seen: &&Observation| history.setting(seen).run;
        if before.seen.iter().map(run).max() < after.iter().map(run).min() {
            let next = self.stretches.get(position + 1);
            let opening = match (kind, next.is_none() || self.goes_back_in_time(position + 1)) {
                (Direction::Regressed, true) => "failing since",
                (Direction::Regressed, false) => "failed from",
                (_, true) => "passing since",
                (_, false) => "passed from",
            };
            let since = self.since(after, &new);
            self.story.details.push(format!("{opening} {since}"));
        }
    }
}

fn gaps(axis: &Axis, cells: &[Cell]) -> Option<String> {
    let mut missing = axis.columns[cells[0].family].clone();
    missing.retain(|rank, _| cells.iter().all(|cell| cell.rank != *rank));
    let names = Vec::from_iter(missing.into_values()).join(", ");
    (!names.is_empty()).then(|| format!("it has no result for {names}, and may pass there"))
}
