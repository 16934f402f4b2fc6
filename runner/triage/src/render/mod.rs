//! A triage or a comparison for people: terminal text, Markdown and HTML.

mod comparison;
mod html;
mod markdown;
mod plots;
mod terminal;

use harness_model::text;

use crate::{
    FailingTest, Group, PASSES_TO_LIFT, Point, Row, RuleNote, RuleState, Slowdown, Triage,
    XfailEdit,
};

/// The first `most` items, and how many more there are.
fn some_of(items: impl ExactSizeIterator<Item = String>, most: usize) -> Vec<String> {
    let more = items.len().saturating_sub(most);
    // "And 1 more" takes the room of that one.
    let shown = items.take(if more == 1 { most + 1 } else { most });
    shown
        .chain((more > 1).then(|| format!("and {more} more")))
        .collect()
}

/// A value to three significant digits, with its unit.
fn amount(value: f64, unit: &str) -> String {
    let decimals = (2.0 - value.abs().log10().floor()).clamp(0.0, 9.0) as usize;
    format!("{value:.decimals$} {unit}").trim_end().to_owned()
}

/// How many failures there are, and how many of them nothing covers.
fn extent(failures: usize, unexpected: usize) -> String {
    let all = text::count(failures, "failure");
    match unexpected {
        0 => format!("{all}, expected"),
        _ if unexpected == failures => all,
        some => format!("{all}, {some} unexpected"),
    }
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

    fn xfail_lines(&self) -> Vec<String> {
        self.xfails.iter().flat_map(XfailEdit::lines).collect()
    }

    fn withheld_lines(&self, most_tests: usize) -> Vec<String> {
        let mut lines = Vec::new();
        for withheld in &self.withheld {
            lines.push(format!("{}:", withheld.why));
            let tests = some_of(withheld.tests.iter().cloned(), most_tests);
            lines.extend(tests.into_iter().map(|test| format!("  {test}")));
        }
        lines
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
        let slowdowns = match self
            .slowdowns
            .iter()
            .filter(|found| found.is_slower())
            .count()
        {
            0 => String::new(),
            some => format!("; {}", text::count(some, "slowdown")),
        };
        format!(
            "{}, {}: {groups}{slowdowns}",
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
        extent(self.failures, self.unexpected)
    }
}

impl XfailEdit {
    fn lines(&self) -> Vec<String> {
        let action = if self.new.is_some() {
            "change"
        } else {
            "remove"
        };
        let mut heading = format!("{}: {action} this line", self.place);
        if !self.confirmed {
            heading += &format!(", once `run --repeat {PASSES_TO_LIFT}` confirms the fix");
        }
        let old = (!self.old.is_empty()).then(|| format!("  - {}", self.old));
        let new = self.new.iter().map(|new| format!("  + {new}"));
        [heading].into_iter().chain(old).chain(new).collect()
    }
}

impl Slowdown {
    fn subject(&self) -> String {
        match &self.case {
            Some(case) => format!("{} [{case}]", self.test),
            None => self.test.clone(),
        }
    }

    /// `copy: 1.50 ms -> 1.81 ms, with 3% of noise`.
    fn levels(&self) -> String {
        let [before, after] = [self.before, self.after].map(|level| amount(level, &self.unit));
        format!(
            "{}: {before} -> {after}, with {:.0}% of noise",
            self.metric,
            self.noise * 100.0
        )
    }
}

impl Row {
    /// The finding with its detail: `flaky (6 of 30 nights)`.
    fn full_finding(&self) -> String {
        match self.detail.as_str() {
            "" => self.finding.clone(),
            detail => format!("{} ({detail})", self.finding),
        }
    }

    /// Whether its runs say more than its versions do.
    fn has_history(&self) -> bool {
        self.history.len() > self.points.len()
    }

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
    /// The word as one character, for a row of many runs.
    fn sign(&self) -> &'static str {
        match self.word() {
            "mixed" => "m",
            "FAIL" => "F",
            "other" => "o",
            _ => ".",
        }
    }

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
