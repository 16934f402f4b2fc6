//! What is wrong with the rules as they stand, whether or not lifting can mend it.

use std::collections::{BTreeMap, BTreeSet};

use harness_model::{Outcome, text};
use harness_rules::RuleOutcome;
use serde::Serialize;

use super::Coverage;
use super::lift::{Lifter, PASSES_TO_LIFT, remains};
use crate::history::Observation;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RuleState {
    Stale,
    Expired,
    NeverMatched,
}

/// What is wrong with a rule.
#[derive(Debug, Serialize)]
pub struct RuleNote {
    pub place: String,
    pub state: RuleState,
    pub message: String,
}

/// The rules that are stale, expired or never matched.
pub(crate) fn audit(coverage: &Coverage) -> Vec<RuleNote> {
    let lifter = Lifter::new(coverage.history);
    let mut notes = Vec::new();
    for (position, rule) in coverage.rules.iter().enumerate() {
        let expiry = rule
            .expires
            .filter(|_| rule.has_expired())
            .map(|date| (RuleState::Expired, format!("its date was {date}")));
        let states = expiry
            .into_iter()
            .chain(state_of(coverage, &lifter, position));
        notes.extend(states.map(|(state, message)| RuleNote {
            place: rule.place.to_string(),
            state,
            message,
        }));
    }
    notes
}

fn state_of(coverage: &Coverage, lifter: &Lifter, position: usize) -> Option<(RuleState, String)> {
    let (history, rule) = (coverage.history, &coverage.rules[position]);
    if coverage.tests_of[position].is_empty() {
        return Some((
            RuleState::NeverMatched,
            "it names no test of these runs".into(),
        ));
    }
    let (mut matched, mut failed, mut fitted) = (false, false, false);
    let mut passing = BTreeMap::<String, BTreeSet<String>>::new();
    for test in coverage.tests_of[position]
        .iter()
        .map(|&test| &history.tests[test])
    {
        for case in &test.cases {
            let claimed: Vec<_> = case
                .seen
                .iter()
                .filter(|seen| coverage.applies(position, case, seen))
                .collect();
            matched |= claimed
                .iter()
                .any(|seen| seen.outcome != Outcome::NotRun || rule.is_skip());
            failed |= claimed.iter().any(|seen| seen.outcome.is_failure());
            fitted = fitted
                || claimed
                    .iter()
                    .any(|seen| rule.is_skip() || coverage.fits(rule, seen));
            let place =
                |seen: &Observation| (history.setting(seen).family, history.setting(seen).number());
            let failing: BTreeSet<_> = claimed
                .iter()
                .filter(|seen| seen.failed)
                .map(|seen| place(seen))
                .collect();
            for seen in claimed
                .iter()
                .filter(|seen| seen.passed() && !failing.contains(&place(seen)))
            {
                let release = history.setting(seen).release.as_ref();
                passing
                    .entry(test.title(case))
                    .or_default()
                    .extend(release.map(|release| release.shown.clone()));
            }
        }
    }
    let can_be_lifted = remains(coverage, lifter, position).is_some();
    let message = match passing.first_key_value() {
        _ if !matched => {
            return Some((
                RuleState::NeverMatched,
                "it applies to no result of these runs".into(),
            ));
        }
        Some((title, versions)) if can_be_lifted || rule.outcome != RuleOutcome::Flaky => {
            let on = if versions.is_empty() {
                String::new()
            } else {
                format!(" on {}", Vec::from_iter(versions.clone()).join(", "))
            };
            let more = if passing.len() > 1 {
                format!(" (and {})", text::count(passing.len() - 1, "other"))
            } else {
                String::new()
            };
            let advice = if can_be_lifted {
                String::new()
            } else {
                format!(
                    "; lifting it takes {PASSES_TO_LIFT} passes: `run --repeat {PASSES_TO_LIFT}`"
                )
            };
            format!("{title} passes{on}{more}{advice}")
        }
        _ if can_be_lifted => "its tests failed earlier, and pass now".into(),
        _ if failed && !fitted => "its tests fail, but never in the way that it describes".into(),
        _ => return None,
    };
    Some((RuleState::Stale, message))
}
