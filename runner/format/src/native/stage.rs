//! Where `--stage` cuts a script.
//!
//! Both stages must cut a script at the same line, and the first knows no device. So the cut
//! follows from the text alone: the build is all that comes before the first line which names a
//! device or asks about one.

use std::sync::Arc;

use harness_model::{Judgement, Truth, Verdict};
use harness_rules::{Expected, Rule};
use harness_suite::{Condition, Devices, Expanded, Expression, Scope, Script, Vocabulary};

use crate::admission::{Admission, skipped_by, unsupported};

/// How many of `lines` belong to the build stage.
pub(crate) fn build_lines(script: &Script, lines: &[Expanded], vocabulary: &Vocabulary) -> usize {
    let mut conditions = [&script.requires, &script.unsupported, &script.xfail]
        .into_iter()
        .flatten();
    let cut = lines
        .iter()
        .position(|line| line.names_device || line.asks_about_device)
        .unwrap_or_else(|| {
            // It may use a device without saying on which line.
            let is_about_devices = script.devices != Devices::One
                || script.exclusive
                || conditions.any(|condition| condition.expression.asks_about_device(vocabulary));
            if is_about_devices { 0 } else { lines.len() }
        });
    let is_empty = lines[..cut].iter().all(|line| line.text.trim().is_empty());
    if is_empty { 0 } else { cut }
}

/// Admits a build unless no device could run the test. Only what holds on every device excuses it.
pub(crate) fn admit_build(
    script: &Script,
    rules: &[Arc<Rule>],
    scope: Scope,
    vocabulary: &Vocabulary,
    retry_skipped: bool,
) -> Result<Admission, Judgement> {
    let foresee = |expression: &Expression| expression.on_any_device(scope, vocabulary);
    let first = |conditions: &[Condition], truth: Truth| {
        let mut conditions = conditions.iter();
        let found = conditions.find(|condition| foresee(&condition.expression) == truth);
        found.map(|condition| (condition.text.clone(), condition.place.clone()))
    };
    if let Some((text, place)) = first(&script.requires, Truth::False) {
        return Err(unsupported(format!("requires {text}"), &place));
    }
    if let Some((text, place)) = first(&script.unsupported, Truth::True) {
        return Err(unsupported(format!("unsupported where {text}"), &place));
    }
    let is_certain =
        |rule: &&Arc<Rule>| rule.driver.is_empty() && foresee(rule.condition()).is_true();
    let rules: Vec<_> = rules.iter().filter(is_certain).cloned().collect();
    if let Some(skip) = rules.iter().find(|rule| rule.is_skip() && !retry_skipped) {
        return Err(skipped_by(skip));
    }
    let xfail = first(&script.xfail, Truth::True).filter(|_| rules.is_empty());
    Ok(Admission {
        expected: Expected {
            rules,
            xfail: xfail.map(|(_, place)| place.into()),
        },
        notes: Vec::new(),
    })
}

pub(crate) fn nothing_to_build() -> Judgement {
    Judgement::not_run(
        Verdict::Unsupported,
        "nothing to build: all of it is left to the run stage",
    )
}
