//! Taking back what a rule claims of tests, cases, devices and versions that now pass.

use std::collections::{BTreeMap, BTreeSet};

use harness_model::VersionKind;
use harness_rules::{Rule, RuleOutcome, TestPattern, TestPatterns};
use harness_suite::Expression;

use super::Coverage;
use super::conditions::{CasePicker, Terms, all_of, not};
use super::edit::{Edit, Reach};
use crate::history::{Case, History, Observation, TestHistory};
use crate::ranges::{LABEL_PARTS, Number, Ranges};
use crate::timeline::{Pattern, newest_pattern};

/// How many passes, with no failure among them, lift a rule: one lucky pass is not a fix.
pub const PASSES_TO_LIFT: usize = 3;
/// A flaky test passes most of the time, so it takes more.
const PASSES_TO_LIFT_FLAKY: usize = 20;

/// A claim that something fails: a rule, or an inline XFAIL.
pub(super) struct Claim<'a> {
    pub condition: &'a Expression,
    pub passes_needed: usize,
    /// Whether it speaks of versions, so that versions not seen keep it.
    pub has_versions: bool,
    /// Whether it keeps tests from running, so that a result that did not run upholds it.
    pub skips: bool,
    pub is_flaky: bool,
    /// The label along which it is lifted, in place of the driver's version.
    pub label: Option<&'a str>,
}

/// A part of one test for which a claim no longer holds.
pub(super) struct Lifted {
    /// The devices and cases; empty for all that the claim covers.
    pub condition: String,
    /// The back end and driver, whether or not `condition` needs them.
    pub terms: Terms,
    pub driver: Ranges,
}

/// What one version showed.
#[derive(Clone, Copy)]
struct Tally {
    passes: usize,
    failed: bool,
}

/// The driver versions and the runtime versions at which a claim is lifted.
type Versions = (Ranges, Ranges);

pub(super) struct Lifter<'a> {
    history: &'a History,
    /// For each setting.
    terms: Vec<Terms>,
}

impl<'a> Lifter<'a> {
    pub fn new(history: &'a History) -> Self {
        Self {
            history,
            terms: history.settings.iter().map(Terms::naming).collect(),
        }
    }

    pub fn lifted(
        &self,
        claim: &Claim,
        test: &TestHistory,
        applies: impl Fn(&Case, &Observation) -> bool,
    ) -> Vec<Lifted> {
        let claimed = |case: &Case, seen: &Observation| {
            (seen.is_evidence() || claim.skips) && applies(case, seen)
        };
        if !test.cases.iter().any(|case| {
            case.seen
                .iter()
                .any(|seen| seen.passed() && claimed(case, seen))
        }) {
            return Vec::new();
        }
        let mut units = BTreeMap::<&Terms, BTreeMap<Option<Versions>, Vec<&Case>>>::new();
        let mut features = BTreeSet::new();
        for case in &test.cases {
            let mut by_device = BTreeMap::<&Terms, Vec<&Observation>>::new();
            for seen in case.seen.iter().filter(|seen| claimed(case, seen)) {
                by_device
                    .entry(&self.terms[seen.setting()])
                    .or_default()
                    .push(seen);
            }
            for (terms, seen) in by_device {
                features.extend(
                    self.history
                        .setting(seen[0])
                        .facts
                        .iter()
                        .flat_map(|facts| &facts.features)
                        .map(String::as_str),
                );
                units
                    .entry(terms)
                    .or_default()
                    .entry(self.versions(claim, terms, &seen))
                    .or_default()
                    .push(case);
            }
        }
        // `hip || cuda` still stands for CUDA when only HIP was seen.
        let reaches_further = has_alternatives(claim.condition)
            && claim
                .condition
                .features()
                .any(|(name, _)| !name.contains('=') && !features.contains(name));
        let names = |by_versions: &BTreeMap<Option<Versions>, Vec<&Case>>| -> Vec<_> {
            by_versions
                .iter()
                .map(|(versions, cases)| {
                    (
                        versions.clone(),
                        Vec::from_iter(cases.iter().map(|case| case.name.clone())),
                    )
                })
                .collect()
        };
        let stories: BTreeSet<_> = units.values().map(names).collect();
        let needs_terms = reaches_further
            || stories.len() > 1
            || units.len() > 1
                && stories.iter().flatten().any(|(versions, _)| {
                    versions
                        .as_ref()
                        .is_some_and(|(driver, _)| *driver != Ranges::everything())
                });
        let mut lifted = Vec::new();
        for (&terms, by_versions) in units.iter().take(if needs_terms { usize::MAX } else { 1 }) {
            for (versions, cases) in by_versions {
                let Some((driver, runtime)) = versions else {
                    continue;
                };
                let others = by_versions.iter().filter(|(other, _)| *other != versions);
                let Some(cases) = CasePicker::new(
                    cases,
                    &Vec::from_iter(others.flat_map(|(_, cases)| cases).copied()),
                ) else {
                    continue;
                };
                let devices = if needs_terms {
                    unsaid(terms, claim.condition).text()
                } else {
                    String::new()
                };
                let condition = all_of([
                    devices,
                    runtime.condition(VersionKind::Runtime),
                    cases.text(),
                ]);
                lifted.push(Lifted {
                    condition,
                    terms: terms.of_driver(),
                    driver: driver.clone(),
                });
            }
        }
        lifted
    }

    /// One version may have been many builds, so passes that came after its last failure count,
    /// unless they are what a flaky test would do anyway.
    fn tally(&self, claim: &Claim, mut seen: Vec<&Observation>) -> Tally {
        seen.sort_by_key(|seen| (self.history.setting(seen).run, seen.failed));
        let last_failure = seen.iter().rposition(|seen| seen.failed);
        let since = &seen[last_failure.map_or(0, |at| at + 1)..];
        let passes = since.iter().map(|seen| usize::from(seen.passes)).sum();
        let is_mended = || match newest_pattern(self.history, &seen) {
            Pattern::Passing => true,
            Pattern::TooFew => !claim.is_flaky,
            _ => false,
        };
        Tally {
            passes,
            failed: last_failure.is_some() && !(passes > 0 && is_mended()),
        }
    }

    /// From each version with enough passes up to the next that failed.
    fn versions(&self, claim: &Claim, terms: &Terms, seen: &[&Observation]) -> Option<Versions> {
        let mut versions = BTreeMap::<Option<&Number>, Vec<_>>::new();
        for &seen in seen {
            let number = self.history.number(seen, claim.label);
            versions.entry(number).or_default().push(seen);
        }
        let tallies = versions.into_iter();
        let tallies =
            Vec::from_iter(tallies.map(|(number, seen)| (number, self.tally(claim, seen))));
        let upholds = |tally: &Tally| tally.failed || tally.passes == 0;
        let mut steps = Vec::new();
        for stretch in tallies.chunk_by(|a, b| upholds(&a.1) == upholds(&b.1)) {
            let passes: usize = stretch.iter().map(|(_, tally)| tally.passes).sum();
            let is_lifted = !upholds(&stretch[0].1) && passes >= claim.passes_needed;
            steps.extend(stretch.iter().map(|&(number, _)| (number, is_lifted)));
        }
        if !claim.has_versions && steps.iter().all(|&(_, is_lifted)| is_lifted) {
            return Some((Ranges::everything(), Ranges::everything()));
        }
        let kinds = Vec::from_iter(
            seen.iter()
                .map(|seen| self.history.families[self.history.setting(seen).family].kind),
        );
        let (kind, parts) = match claim.label {
            Some(_) => (VersionKind::Driver, LABEL_PARTS),
            None => {
                let kind = kinds[0].filter(|_| kinds.iter().all(|kind| *kind == kinds[0]))?;
                (kind, terms.version_parts())
            }
        };
        let steps = steps
            .into_iter()
            .filter_map(|(number, is_lifted)| Some((number?, is_lifted)));
        let ranges = Some(Ranges::of_steps(steps, parts)).filter(|ranges| !ranges.is_empty())?;
        Some(if kind == VersionKind::Driver {
            (ranges, Ranges::everything())
        } else {
            (Ranges::everything(), ranges)
        })
    }
}

fn has_alternatives(condition: &Expression) -> bool {
    match condition {
        Expression::All(terms) => terms.iter().any(has_alternatives),
        other => matches!(other, Expression::Any(_)),
    }
}

pub(super) fn compares_versions(condition: &Expression) -> bool {
    condition
        .leaves()
        .iter()
        .any(|leaf| matches!(leaf, Expression::Compare(..)))
}

/// The terms that `condition` does not already demand.
pub(super) fn unsaid(terms: &Terms, condition: &Expression) -> Terms {
    fn demands(condition: &Expression, term: &str) -> bool {
        match condition {
            Expression::All(parts) => parts.iter().any(|part| demands(part, term)),
            other => matches!(other, Expression::Feature(name, _) if name == term),
        }
    }
    Terms(
        terms
            .0
            .iter()
            .filter(|term| !demands(condition, term))
            .cloned()
            .collect(),
    )
}

fn passes_needed(rule: &Rule) -> usize {
    if rule.outcome == RuleOutcome::Flaky {
        PASSES_TO_LIFT_FLAKY
    } else {
        PASSES_TO_LIFT
    }
}

pub(super) fn edits(coverage: &Coverage) -> Vec<Edit> {
    let lifter = Lifter::new(coverage.history);
    let edit = |(position, rule): (usize, &std::sync::Arc<Rule>)| {
        Some(Edit::Replace(
            rule.clone(),
            remains(coverage, &lifter, position)?,
        ))
    };
    coverage.rules.iter().enumerate().filter_map(edit).collect()
}

/// What is left of a rule, or `None` if that is all of it.
pub(super) fn remains(coverage: &Coverage, lifter: &Lifter, position: usize) -> Option<Vec<Reach>> {
    let rule = &coverage.rules[position];
    let claim = Claim {
        condition: rule.condition(),
        passes_needed: passes_needed(rule),
        has_versions: !rule.driver.is_empty()
            || !rule.labels.is_empty()
            || compares_versions(rule.condition()),
        skips: rule.is_skip(),
        is_flaky: rule.outcome == RuleOutcome::Flaky,
        label: rule.labels.keys().next().map(String::as_str),
    };
    let whole = Reach::of(rule);
    let of_test = |&test: &usize| {
        let test = &coverage.history.tests[test];
        let lifted = lifter.lifted(&claim, test, |case, seen| {
            coverage.applies(position, case, seen)
        });
        (
            test.test.name.as_str(),
            remains_of_test(rule, &whole, lifted),
        )
    };
    let tests: Vec<_> = coverage.tests_of[position].iter().map(of_test).collect();
    let unchanged = [(whole.when.clone(), whole.versions.clone())];
    (!tests.iter().all(|(_, remains)| *remains == unchanged)).then(|| share_out(&whole, &tests))
}

/// Each `when` and `driver` that a test is left with.
fn remains_of_test(rule: &Rule, whole: &Reach, lifted: Vec<Lifted>) -> Vec<(String, Ranges)> {
    let (mut remains, mut taken) = (Vec::new(), Vec::new());
    for Lifted {
        mut condition,
        terms,
        driver,
    } in lifted
    {
        let left = whole.versions.without(&driver);
        let terms = unsaid(&terms, rule.condition()).text();
        if !left.is_empty()
            && !rule.names_a_driver
            && whole.label.is_none()
            && !condition.starts_with(&terms)
        {
            condition = all_of([terms, condition]);
        }
        if !left.is_empty() {
            remains.push((all_of([whole.when.clone(), condition.clone()]), left));
        }
        taken.push(condition);
    }
    if !taken.iter().any(String::is_empty) {
        let rest = [whole.when.clone()]
            .into_iter()
            .chain(taken.iter().map(|condition| not(condition)));
        remains.insert(0, (all_of(rest), whole.versions.clone()));
    }
    remains
}

/// Turns what each test is left with into rules. A pattern stays where its tests stay together.
fn share_out(whole: &Reach, tests: &[(&str, Vec<(String, Ranges)>)]) -> Vec<Reach> {
    let parsed = whole.tests.iter().flat_map(|text| TestPattern::parse(text));
    let patterns = TestPatterns::new(parsed.collect());
    let mut matched = vec![Vec::new(); whole.tests.len()];
    for test in tests {
        patterns
            .matches(test.0)
            .into_iter()
            .for_each(|pattern| matched[pattern].push(test));
    }
    let mut reaches = vec![Reach {
        tests: Vec::new(),
        ..whole.clone()
    }];
    for (pattern, matched) in whole.tests.iter().zip(matched) {
        if matched.is_empty() {
            reaches[0].tests.push(pattern.clone());
        }
        let mut by_remainder = BTreeMap::<_, Vec<_>>::new();
        for (name, remains) in &matched {
            remains.iter().for_each(|remainder| {
                by_remainder
                    .entry(remainder)
                    .or_default()
                    .push(Reach::pattern_for(name))
            });
        }
        for ((when, driver), names) in by_remainder {
            let tests = if names.len() == matched.len() {
                vec![pattern.clone()]
            } else {
                names
            };
            match reaches
                .iter_mut()
                .find(|reach| (&reach.when, &reach.versions) == (when, driver))
            {
                Some(reach) => reach.tests.extend(tests),
                None => reaches.push(Reach {
                    tests,
                    when: when.clone(),
                    versions: driver.clone(),
                    label: whole.label.clone(),
                }),
            }
        }
    }
    reaches.retain(|reach| !reach.tests.is_empty());
    reaches
}
