//! Whether a test runs on a device, and what is expected of it there.

use std::sync::Arc;

use harness_model::{Diagnostic, Doubt, Judgement, Place, Slot, Truth, Verdict};
use harness_plan::{Plan, SelectedDevices, Target};
use harness_rules::{Expected, Rule};
use harness_suite::{Condition, Scope, Script, slip_for};

/// A test that is to run.
#[derive(Clone, Default)]
pub struct Admission {
    pub expected: Expected,
    pub notes: Vec<String>,
}

impl Admission {
    /// Adds `slot` to the plan, and returns the target of the job that is to fill it.
    pub fn enter(self, slot: Slot, devices: SelectedDevices, plan: &mut Plan) -> Target {
        Target {
            number: plan.add(slot.clone()),
            slot,
            devices,
            expected: self.expected,
            notes: self.notes,
            is_spread: false,
        }
    }
}

pub(crate) fn unresolved(error: Diagnostic) -> Judgement {
    let mut judgement = Judgement::not_run(Verdict::Unresolved, error.message);
    judgement.detail_mut().place = error.place.map(|place| *place);
    judgement.detail_mut().notes.extend(error.hint);
    judgement
}

pub(crate) fn unsupported(reason: String, place: &Place) -> Judgement {
    let mut judgement = Judgement::not_run(Verdict::Unsupported, reason);
    judgement.detail_mut().place = Some(Place {
        file: place.file.clone(),
        line: place.line,
        ..Place::default()
    });
    judgement
}

pub(crate) fn skipped_by(rule: &Rule) -> Judgement {
    let reason = format!("skipped by a rule: {}", rule.explanation());
    let mut judgement = Judgement::not_run(Verdict::Unsupported, reason);
    judgement.detail_mut().rule = Some(rule.place.clone());
    judgement
}

/// Weighs conditions, and keeps what could not be decided.
#[derive(Default)]
struct Weighing {
    unknown_aspect: Option<Diagnostic>,
    notes: Vec<String>,
}

impl Weighing {
    /// Whether it surely holds. What is unknown neither skips a test nor excuses a failure.
    fn holds(&mut self, truth: Truth, place: &Place) -> bool {
        match &truth {
            Truth::Unknown(doubt @ Doubt::Aspect(_)) => {
                self.unknown_aspect
                    .get_or_insert_with(|| Diagnostic::new(doubt.to_string()).at(place.clone()));
            }
            Truth::Unknown(doubt) => self.notes.push(format!("{place} was not applied: {doubt}")),
            _ => {}
        }
        truth.is_true()
    }

    /// The first condition for which `truth` holds on some device. It settles any doubt about the others.
    fn first<'a>(
        &mut self,
        conditions: &'a [Condition],
        scopes: &[Scope],
        truth: fn(Truth) -> Truth,
    ) -> Option<&'a Condition> {
        let on_any = |condition: &Condition| {
            Truth::any(
                scopes
                    .iter()
                    .map(|&scope| truth(condition.expression.evaluate(scope))),
            )
        };
        let mut own = Self::default();
        let found = conditions
            .iter()
            .find(|condition| own.holds(on_any(condition), &condition.place));
        if found.is_none() {
            self.unknown_aspect = self.unknown_aspect.take().or(own.unknown_aspect);
            self.notes.append(&mut own.notes);
        }
        found
    }
}

/// As [`admit`], for one condition that must hold.
pub(crate) fn require(condition: &Condition, scopes: &[Scope]) -> Result<(), Judgement> {
    let mut weighing = Weighing::default();
    if let Some(unmet) = weighing.first(std::slice::from_ref(condition), scopes, |truth| !truth) {
        return Err(unsupported(
            format!("requires {}", unmet.text),
            &unmet.place,
        ));
    }
    weighing.unknown_aspect.map(unresolved).map_or(Ok(()), Err)
}

/// As [`admit`], for a test whose own conditions are weighed elsewhere.
pub fn admit_by_rules(
    rules: &[Arc<Rule>],
    scopes: &[Scope],
    retry_skipped: bool,
) -> Result<Admission, Judgement> {
    admit(&Script::default(), rules, scopes, retry_skipped)
}

/// `scopes` has one entry for each device of the slot.
pub(crate) fn admit(
    script: &Script,
    rules: &[Arc<Rule>],
    scopes: &[Scope],
    retry_skipped: bool,
) -> Result<Admission, Judgement> {
    let mut weighing = Weighing::default();
    if let Some(unmet) = weighing.first(&script.requires, scopes, |truth| !truth) {
        return Err(unsupported(
            format!("requires {}", unmet.text),
            &unmet.place,
        ));
    }
    if let Some(met) = weighing.first(&script.unsupported, scopes, |truth| truth) {
        return Err(unsupported(
            format!("unsupported where {}", met.text),
            &met.place,
        ));
    }
    let applies = |rule: &&Arc<Rule>| weighing.holds(rule.applies(scopes), &rule.place);
    let rules: Vec<_> = rules.iter().filter(applies).cloned().collect();
    if let Some(skip) = rules.iter().find(|rule| rule.is_skip() && !retry_skipped) {
        return Err(skipped_by(skip));
    }
    let xfail = if rules.is_empty() {
        weighing.first(&script.xfail, scopes, |truth| truth)
    } else {
        None
    };
    let expected = Expected {
        rules,
        xfail: xfail.map(|condition| condition.place.clone().into()),
    };
    match weighing.unknown_aspect {
        Some(error) => Err(unresolved(error)),
        None => Ok(Admission {
            expected,
            notes: weighing.notes,
        }),
    }
}

/// A rule with `!src=plian` would hold for every case, and so excuse them all.
pub(crate) fn misspelt_case(rules: &[Arc<Rule>], script: &Script) -> Option<Diagnostic> {
    rules.iter().find_map(|rule| {
        let settings = rule
            .condition()
            .negated_features()
            .into_iter()
            .filter(|name| name.contains('='));
        settings.into_iter().find_map(|name| {
            let right = slip_for(name, &script.matrix.features())?.clone();
            let error = Diagnostic::new(format!(
                "this rule names `{name}`, which is no case of the test"
            ));
            Some(
                error
                    .at(rule.place.clone())
                    .hint(format!("did you mean `{right}`?")),
            )
        })
    })
}
