//! A triage or a comparison for people: terminal text, Markdown and HTML.

mod comparison;
mod html;
mod markdown;
mod terminal;

use harness_model::text;

use crate::{FailingTest, Group, Point, Row, RuleNote, RuleState, Triage};

/// The first `most` items, and how many more there are.
fn some_of(items: impl ExactSizeIterator<Item = String>, most: usize) -> Vec<String> {
    let more = items.len().saturating_sub(most);
    // "And 1 more" takes the room of that one.
    let shown = items.take(if more == 1 { most + 1 } else { most });
    shown
        .chain((more > 1).then(|| format!("and {more} more")))
        .collect()
}

/// More rules that never matched are only counted.
const MOST_UNMATCHED: usize = 3;

impl Triage {
    fn rows(&self) -> impl Iterator<Item = (&Group, &Row)> {
        let groups = self.groups.iter();
        groups.flat_map(|group| group.rows.iter().map(move |row| (group, row)))
    }

    /// The rules that get a line each, and one line for the others. Most of the rules that a run
    /// never matches are about other drivers.
    fn listed_rules(&self) -> (Vec<&RuleNote>, Option<String>) {
        let notes = self.rules.iter();
        let (unmatched, others): (Vec<_>, _) =
            notes.partition(|note| note.state == RuleState::NeverMatched);
        match unmatched.len() {
            0..=MOST_UNMATCHED => (self.rules.iter().collect(), None),
            many => {
                let line = format!("{many} rules never matched in these runs; --json lists them");
                (others, Some(line))
            }
        }
    }

    fn rule_lines(&self) -> Vec<String> {
        let (notes, rest) = self.listed_rules();
        let line =
            |note: &RuleNote| format!("{}: {}: {}", note.place, note.state.name(), note.message);
        notes.into_iter().map(line).chain(rest).collect()
    }

    fn headline(&self) -> String {
        let unexpected = self
            .groups
            .iter()
            .filter(|group| group.unexpected > 0)
            .count();
        let groups = match self.groups.len() {
            0 => "no failures".to_owned(),
            groups => format!(
                "{} of failures, {unexpected} unexpected",
                text::count(groups, "group")
            ),
        };
        format!(
            "{}, {}: {groups}",
            text::count(self.runs, "run"),
            text::count(self.results, "result")
        )
    }
}

impl Group {
    fn title(&self) -> &str {
        if self.signature.is_empty() {
            "(no output was recorded)"
        } else {
            &self.signature
        }
    }

    fn extent(&self) -> String {
        let failures = text::count(self.failures, "failure");
        match self.unexpected {
            0 => format!("{failures}, expected"),
            all if all == self.failures => failures,
            some => format!("{failures}, {some} unexpected"),
        }
    }
}

impl Row {
    /// Its one test, or how many there are and the folder that they share.
    fn subject(&self) -> String {
        let [first, .., last] = &self.tests[..] else {
            return self.tests.iter().map(FailingTest::title).collect();
        };
        let shared = first
            .test
            .rmatch_indices('/')
            .map(|(slash, _)| &first.test[..=slash])
            .find(|folder| last.test.starts_with(folder));
        text::count(self.tests.len(), "test")
            + &shared.map_or(String::new(), |folder| format!(" in {folder}"))
    }

    /// What [`Row::subject`] only counts: the tests, or the cases of the one test.
    fn members(&self) -> Vec<String> {
        match &self.tests[..] {
            [one] if one.cases.len() > 1 => one.cases.clone(),
            [_] => Vec::new(),
            tests => tests.iter().map(FailingTest::title).collect(),
        }
    }

    /// Whether there is a version, or a label's value, to show.
    fn has_axis(&self) -> bool {
        self.points.iter().any(|point| point.at != "unknown")
    }
}

impl FailingTest {
    fn title(&self) -> String {
        match &self.cases[..] {
            [] => self.test.clone(),
            [case] => format!("{} [{case}]", self.test),
            cases => format!("{} ({} cases)", self.test, cases.len()),
        }
    }
}

impl Point {
    fn word(&self) -> &'static str {
        match self {
            Self { mixed: 1.., .. } => "mixed",
            Self { failed: 1.., .. } => "FAIL",
            Self {
                failed_differently: 1..,
                ..
            } => "other",
            Self { passed: 1.., .. } => "pass",
            _ => "-",
        }
    }
}

impl RuleState {
    fn name(self) -> &'static str {
        match self {
            Self::Stale => "stale",
            Self::Expired => "expired",
            Self::NeverMatched => "never matched",
        }
    }
}
