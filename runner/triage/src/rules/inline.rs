//! Edits for the inline XFAILs of tests that now pass. They are printed, never made.

use std::collections::BTreeSet;

use harness_model::{Place, VersionKind};
use harness_suite::Expression;
use serde::Serialize;

use super::conditions::{all_of, any_of, not};
use super::lift::{Claim, Lifted, Lifter, PASSES_TO_LIFT, compares_versions, unsaid};
use crate::history::{History, TestHistory, Text};
use crate::ranges::Ranges;

#[derive(Debug, Serialize)]
pub struct XfailEdit {
    pub place: String,
    pub old: String,
    /// `None` to remove the line.
    pub new: Option<String>,
    /// Whether it passed often enough to lift a rule.
    pub confirmed: bool,
}

pub(crate) fn xfail_edits(history: &History) -> Vec<XfailEdit> {
    let lifter = Lifter::new(history);
    let mut edits = Vec::new();
    for test in &history.tests {
        let seen = || test.cases.iter().flat_map(|case| &case.seen);
        let lines: BTreeSet<_> = seen()
            .filter(|seen| seen.passed() && seen.xfail != Text::default())
            .map(|seen| seen.xfail)
            .collect();
        // A line that only an older text of the test had is edited already.
        let newest = || {
            seen()
                .max_by_key(|seen| history.setting(seen).run)
                .map(|seen| seen.digest)
        };
        let is_current = |line: &Text| {
            let digest = newest();
            seen().any(|seen| seen.xfail == *line && Some(seen.digest) == digest)
        };
        edits.extend(
            lines
                .into_iter()
                .filter(is_current)
                .filter_map(|line| edit(&lifter, test, line, &history.xfails[&line])),
        );
    }
    edits
}

fn edit(lifter: &Lifter, test: &TestHistory, line: Text, place: &Place) -> Option<XfailEdit> {
    let (opening, written) = place.text.split_once("XFAIL:").unwrap_or(("", "*"));
    let alternatives = written
        .split(',')
        .map(str::trim)
        .filter(|text| !text.is_empty());
    let written = any_of(alternatives.map(|text| {
        if text == "*" {
            String::new()
        } else {
            text.to_owned()
        }
    }));
    let condition = Expression::parse(&written).unwrap_or(Expression::Constant(true));
    let (lifted, confirmed) = [PASSES_TO_LIFT, 1].into_iter().find_map(|passes_needed| {
        let claim = Claim {
            condition: &condition,
            passes_needed,
            has_versions: compares_versions(&condition),
            skips: false,
            is_flaky: false,
            label: None,
        };
        let lifted = lifter.lifted(&claim, test, |_, seen| seen.xfail == line);
        (!lifted.is_empty()).then_some((lifted, passes_needed == PASSES_TO_LIFT))
    })?;
    let mut kept = vec![written];
    for Lifted {
        condition: part,
        terms,
        driver,
    } in lifted
    {
        let terms = unsaid(&terms, &condition).text();
        let has_versions = driver != Ranges::everything();
        let devices = if has_versions && !part.starts_with(&terms) {
            terms
        } else {
            String::new()
        };
        kept.push(match all_of([devices, part]) {
            part if part.is_empty() && !has_versions => {
                return Some(XfailEdit {
                    place: place.to_string(),
                    old: place.text.clone(),
                    new: None,
                    confirmed,
                });
            }
            part if part.is_empty() => Ranges::everything()
                .without(&driver)
                .condition(VersionKind::Driver),
            part => not(&all_of([part, driver.condition(VersionKind::Driver)])),
        });
    }
    let new = Some(format!("{opening}XFAIL: {}", all_of(kept)));
    Some(XfailEdit {
        place: place.to_string(),
        old: place.text.clone(),
        new,
        confirmed,
    })
}
