//! The whole of a triage, as data: every rendering is made from this.

use std::collections::BTreeMap;
use std::path::Path;

use harness_model::{Diagnostic, FORMAT, Outcome, text};
use harness_rules::Expectations;
use harness_suite::TomlFile;
use serde::Serialize;

use crate::axis::Axis;
use crate::rules::{self, Coverage};
use crate::{
    FileChange, Group, History, RuleNote, Slowdown, Withheld, XfailEdit, groups, slowdowns,
};

#[derive(Debug, Serialize)]
pub struct Triage {
    format: u32,
    pub runs: usize,
    pub results: usize,
    /// The label that the rows follow, in place of the driver's version.
    pub label: Option<String>,
    /// Oldest first. Histories and steps name a run by its position here.
    pub run_list: Vec<RunSummary>,
    pub groups: Vec<Group>,
    pub slowdowns: Vec<Slowdown>,
    pub rules: Vec<RuleNote>,
    pub xfails: Vec<XfailEdit>,
    pub changes: Vec<FileChange>,
    pub withheld: Vec<Withheld>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct RunSummary {
    pub record: String,
    pub started: Option<String>,
    pub labels: BTreeMap<String, String>,
}

impl Triage {
    /// Weighs a history against `files`, the expectations in `folder`.
    pub fn of(
        history: &History,
        label: Option<&str>,
        folder: &Path,
        files: &[TomlFile],
    ) -> Result<Self, Diagnostic> {
        let expectations = Expectations::parse(files, None)?;
        let axis = match label {
            Some(label) => Axis::of_label(history, label)?,
            None => Axis::of_drivers(history),
        };
        let coverage = Coverage::new(history, &expectations);
        let (revision, (groups, rules)) = rayon::join(
            || rules::revise(history, folder, files),
            || (groups::find(&axis, &coverage), rules::audit(&coverage)),
        );
        let (changes, withheld) = revision?;
        let cases = history.tests.iter().flat_map(|test| &test.cases);
        Ok(Self {
            format: FORMAT,
            runs: history.runs.len(),
            results: cases.map(|case| case.seen.len()).sum(),
            label: label.map(str::to_owned),
            run_list: Vec::from_iter(history.runs.iter().map(|run| RunSummary {
                record: run.name(),
                started: run.time.map(|time| time.to_string()),
                labels: run.labels.clone(),
            })),
            groups,
            slowdowns: slowdowns::find(&axis),
            rules,
            xfails: rules::xfail_edits(history),
            changes,
            withheld,
            warnings: warnings(history, label),
        })
    }
}

fn warnings(history: &History, label: Option<&str>) -> Vec<String> {
    let mut warnings = history.warnings.clone();
    if let Some(label) = label {
        let without = history
            .runs
            .iter()
            .filter(|run| !run.labels.contains_key(label))
            .count();
        if without > 0 {
            warnings.push(format!(
                "the rows leave out {} without the label {label}",
                text::count(without, "run")
            ));
        }
    }
    let cases = history
        .tests
        .iter()
        .flat_map(|test| test.cases.iter().map(move |case| (test, case)));
    let mut broken = cases.filter(|(_, case)| {
        case.seen
            .iter()
            .any(|seen| seen.outcome == Outcome::CouldNotRun)
    });
    if let Some((test, case)) = broken.next() {
        let tests = text::count(broken.count() + 1, "test");
        warnings.push(format!(
            "{tests} could not run, which no rule excuses; the first is {}",
            test.title(case)
        ));
    }
    warnings
}
