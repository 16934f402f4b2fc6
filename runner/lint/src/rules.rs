//! The expectations of a suite of either kind.

use std::collections::BTreeSet;

use harness_model::{Diagnostic, Test, nearest};
use harness_rules::Expectations;

/// A test, and the features `name=value` of its MATRIX.
pub(crate) type Cases = (Test, Vec<String>);

pub(crate) fn expired(expectations: &Expectations) -> Vec<Diagnostic> {
    let expired = expectations
        .rules()
        .iter()
        .filter(|rule| rule.has_expired());
    let findings = expired.filter_map(|rule| {
        let error = Diagnostic::new(format!("this rule expired on {}", rule.expires?));
        Some(
            error
                .at(rule.place.clone())
                .hint("remove it, or move `expires`"),
        )
    });
    findings.collect()
}

/// Each `name=value` in a `when` that is a case of none of the rule's tests.
pub(crate) fn misspelt_cases(
    expectations: &Expectations,
    tests: &[Cases],
    of_runs: &BTreeSet<&String>,
) -> Vec<Diagnostic> {
    let mut settings = vec![BTreeSet::new(); expectations.rules().len()];
    for (test, of_test) in tests {
        for rule in expectations.positions_for(test) {
            settings[rule].extend(of_test.iter().map(String::as_str));
        }
    }
    let mut findings = Vec::new();
    for (rule, settings) in expectations.rules().iter().zip(settings) {
        for (name, _) in rule.condition().features() {
            let Some((axis, _)) = name.split_once('=') else {
                continue;
            };
            if settings.contains(name) || of_runs.contains(&name.to_owned()) {
                continue;
            }
            // Some of the rule's tests may not be among those that lint was given.
            let has_axis = |setting: &&str| setting.split('=').next() == Some(axis);
            let values: Vec<_> = settings.iter().copied().filter(has_axis).collect();
            let hint = match nearest(name, settings.iter().copied()) {
                Some(right) => format!("did you mean `{right}`?"),
                None if values.is_empty() => continue,
                None => format!("they have {}", values[..values.len().min(8)].join(", ")),
            };
            let message = format!("this rule names `{name}`, which is no case of its tests");
            findings.push(Diagnostic::new(message).at(rule.place.clone()).hint(hint));
        }
    }
    findings
}
