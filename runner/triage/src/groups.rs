//! Failures grouped by signature, and for each group the story that its versions tell.

use std::collections::{BTreeMap, BTreeSet};

use harness_model::{Verdict, text};
use harness_rules::{Rule, RuleOutcome};
use serde::Serialize;

use crate::axis::{Axis, Cell};
use crate::history::{Case, Observation, TestHistory, Text};
use crate::rules::Coverage;
use crate::story::{ChangePoint, Story};
use crate::timeline::{self, Pattern, Stretch};

/// The failures that share a signature.
#[derive(Debug, Serialize)]
pub struct Group {
    pub signature: String,
    /// The line that names the cause in one of them, as printed.
    pub example: String,
    pub log: Option<String>,
    pub failures: usize,
    /// How many of them neither a rule nor an inline XFAIL covers.
    pub unexpected: usize,
    pub rows: Vec<Row>,
}

/// The cases of a group that went the same way on one kind of device.
#[derive(Debug, Serialize)]
pub struct Row {
    /// The key without stack and ordinal.
    pub device: String,
    pub finding: String,
    /// When it began or how often it fails: `6 of 30 nights`. Empty if the runs do not say.
    pub detail: String,
    pub notes: BTreeSet<String>,
    pub failures: usize,
    /// How many of them neither a rule nor an inline XFAIL covers.
    pub unexpected: usize,
    /// The rules that cover the others, each with its place and reason.
    pub rules: BTreeSet<String>,
    pub steps: Vec<ChangePoint>,
    pub points: Vec<Point>,
    /// The same counts for each run, under the run's position in the triage's list of runs.
    pub history: BTreeMap<usize, Point>,
    pub tests: Vec<FailingTest>,
    #[serde(skip)]
    pub(crate) example: Example,
}

/// Where to find the newest failure of a row's first case.
#[derive(Debug)]
pub(crate) struct Example {
    pub run: usize,
    pub keys: String,
}

#[derive(Debug, Serialize)]
pub struct FailingTest {
    pub suite: String,
    pub test: String,
    /// Empty for a test without a matrix.
    pub cases: Vec<String>,
}

/// How many of a row's cases were in each state at one version, one value of the label, or one run.
#[derive(Debug, Default, Serialize)]
pub struct Point {
    /// The version, or the label's value.
    pub at: String,
    pub passed: usize,
    pub failed: usize,
    pub mixed: usize,
    pub failed_differently: usize,
}

impl Point {
    /// Counts one case, with these results.
    fn add(&mut self, seen: &[&Observation], signature: Text) {
        let has_it = seen
            .iter()
            .any(|seen| seen.failed && seen.signature == signature);
        *match (has_it, seen.iter().any(|seen| seen.passed())) {
            (true, true) => &mut self.mixed,
            (true, false) => &mut self.failed,
            (false, _) if seen.iter().any(|seen| seen.failed) => &mut self.failed_differently,
            (false, _) => &mut self.passed,
        } += 1;
    }
}

#[derive(Default)]
struct Gathered<'a> {
    example: Option<&'a Observation>,
    rows: BTreeMap<(usize, String, String), Row>,
}

/// One case's results on one family, seen from one of the signatures with which it failed.
struct Series<'s, 'a> {
    /// The test's position in the history.
    test: usize,
    case: &'a Case,
    signature: Text,
    cells: &'s [Cell<'a>],
    stretches: Vec<Stretch<'a>>,
}

/// Those with unexpected failures come first, then the largest.
pub(crate) fn find<'a>(axis: &Axis<'a>, coverage: &Coverage) -> Vec<Group> {
    let mut gathered = BTreeMap::<Text, Gathered>::new();
    for (test, TestHistory { cases, .. }) in axis.history.tests.iter().enumerate() {
        for case in cases.iter().filter(|case| case.ever_failed()) {
            let all = axis.cells(case);
            for cells in all.chunk_by(|a, b| a.family == b.family) {
                let only_here = cells.len() < all.len()
                    && all
                        .iter()
                        .all(|cell| cell.family == cells[0].family || !cell.failed());
                for signature in timeline::signatures(cells) {
                    let stretches = timeline::stretches(axis, cells, signature);
                    let story = Story::tell(axis, cells, &stretches, only_here);
                    let series = Series {
                        test,
                        case,
                        signature,
                        cells,
                        stretches,
                    };
                    gathered
                        .entry(signature)
                        .or_default()
                        .add(axis, coverage, &series, story);
                }
            }
        }
    }
    let mut groups: Vec<_> = gathered
        .into_iter()
        .map(|(signature, gathered)| gathered.finish(axis, signature))
        .collect();
    groups.sort_by(|a, b| {
        let weight = |group: &Group| (group.unexpected > 0, group.failures);
        weight(b)
            .cmp(&weight(a))
            .then(a.signature.cmp(&b.signature))
    });
    groups
}

impl<'a> Series<'_, 'a> {
    fn failures(&self) -> impl Iterator<Item = &'a Observation> {
        let seen = self.cells.iter().flat_map(|cell| &cell.seen).copied();
        seen.filter(|seen| seen.failed && seen.signature == self.signature)
    }
}

impl Row {
    fn new(axis: &Axis, series: &Series, finding: &str, detail: &str) -> Self {
        let (history, family) = (axis.history, series.cells[0].family);
        let point = |at: &String| Point {
            at: at.clone(),
            ..Point::default()
        };
        let settings = series.failures().map(|seen| history.setting(seen));
        let newest = settings
            .max_by_key(|setting| setting.run)
            .expect("a signature comes from a failure");
        Self {
            device: history.families[family].name.clone(),
            finding: finding.to_owned(),
            detail: detail.to_owned(),
            notes: BTreeSet::new(),
            failures: 0,
            unexpected: 0,
            rules: BTreeSet::new(),
            steps: Vec::new(),
            points: axis.columns[family].values().map(point).collect(),
            history: BTreeMap::new(),
            tests: Vec::new(),
            example: Example {
                run: newest.run,
                keys: newest.keys.clone(),
            },
        }
    }

    fn count_results(
        &mut self,
        axis: &Axis,
        Series {
            cells, signature, ..
        }: &Series,
    ) {
        let mut own = cells.iter().peekable();
        for (rank, point) in axis.columns[cells[0].family].keys().zip(&mut self.points) {
            if let Some(cell) = own.next_if(|cell| cell.rank == *rank) {
                point.add(&cell.seen, *signature);
            }
        }
        let run = |seen: &Observation| axis.history.setting(seen).run;
        let mut seen = Vec::from_iter(cells.iter().flat_map(|cell| &cell.seen).copied());
        seen.sort_by_key(|seen| run(seen));
        for seen in seen.chunk_by(|a, b| run(a) == run(b)) {
            let point = self.history.entry(run(seen[0])).or_insert_with(|| {
                let mut names = Vec::from_iter(seen.iter().map(|seen| axis.name(seen)));
                names.dedup();
                Point {
                    at: names.join(", "),
                    ..Point::default()
                }
            });
            point.add(seen, *signature);
        }
    }

    fn weigh_failures(&mut self, coverage: &Coverage, series: &Series) {
        let steady = match &series.stretches[..] {
            [_, .., last] if last.pattern == Pattern::Failing => last.seen.last(),
            _ => None,
        };
        let mut rules = Vec::<&Rule>::new();
        for seen in series.failures() {
            self.failures += 1;
            let rule = coverage.covering(series.test, series.case, seen);
            let is_excused = rule.is_some() || coverage.excuses(series.test, series.case, seen);
            self.unexpected += usize::from(!is_excused);
            let Some(rule) = rule else { continue };
            if rule.outcome == RuleOutcome::Flaky
                && steady.is_some_and(|last| std::ptr::eq(*last, seen))
            {
                self.notes.insert(format!(
                    "it now fails every time, and the flaky rule at {} hides that",
                    rule.place
                ));
            }
            if rules.last().is_none_or(|last| !std::ptr::eq(*last, rule)) {
                rules.push(rule);
            }
        }
        self.rules.extend(
            rules
                .iter()
                .map(|rule| format!("{}: {}", rule.place, rule.explanation())),
        );
    }

    fn name_case(&mut self, TestHistory { test, .. }: &TestHistory, case: &Case) {
        let case = case.name.as_deref().map(str::to_owned);
        let is_same = |last: &&mut FailingTest| last.suite == test.suite && last.test == test.name;
        match self.tests.last_mut().filter(is_same) {
            Some(last) => last.cases.extend(case),
            None => self.tests.push(FailingTest {
                suite: test.suite.clone(),
                test: test.name.clone(),
                cases: Vec::from_iter(case),
            }),
        }
    }
}

impl<'a> Gathered<'a> {
    fn add(&mut self, axis: &Axis, coverage: &Coverage, series: &Series<'_, 'a>, story: Story) {
        let examples = self.example.into_iter().chain(series.failures());
        self.example = examples.min_by_key(|seen| seen.decided_by_rule);
        let key = (
            series.cells[0].family,
            story.phrases.join(", "),
            story.details.join("; "),
        );
        let row = self
            .rows
            .entry(key)
            .or_insert_with_key(|(_, finding, detail)| Row {
                steps: story.steps,
                ..Row::new(axis, series, finding, detail)
            });
        row.notes.extend(story.notes);
        row.count_results(axis, series);
        row.weigh_failures(coverage, series);
        row.name_case(&axis.history.tests[series.test], series.case);
    }

    fn finish(self, axis: &Axis, signature: Text) -> Group {
        let history = axis.history;
        // Where a rule decided, the record has the rule's reason in place of the cause.
        let told = self
            .example
            .filter(|seen| !seen.decided_by_rule && seen.verdict != Verdict::Unsupported);
        Group {
            signature: history.text(signature).to_owned(),
            example: history
                .text(told.map_or(signature, |seen| seen.reason))
                .to_owned(),
            log: self
                .example
                .and_then(|seen| history.log(seen))
                .map(|log| text::display_path(&log)),
            failures: self.rows.values().map(|row| row.failures).sum(),
            unexpected: self.rows.values().map(|row| row.unexpected).sum(),
            rows: self.rows.into_values().collect(),
        }
    }
}
