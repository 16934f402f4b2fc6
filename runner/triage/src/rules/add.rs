//! Rules for the failures that nothing covers yet: few, tight, and never over a pass.

use std::collections::{BTreeMap, BTreeSet};

use harness_model::VersionKind;
use harness_rules::RuleOutcome;
use serde::Serialize;

use super::Coverage;
use super::conditions::{CasePicker, Terms, all_of};
use super::edit::{Edit, NewRule, Reach};
use super::needs::{self, Need};
use super::refusals::Refusals;
use crate::axis::{Axis, Cell};
use crate::history::{Case, History, Setting};
use crate::ranges::{Number, Ranges};

/// From how many tests on a whole folder is written as `folder/*`.
const TESTS_FOR_A_STAR: usize = 5;

/// Failures for which no rule can be written.
#[derive(Debug, Serialize)]
pub struct Withheld {
    pub why: String,
    pub tests: BTreeSet<String>,
}

/// A kind of failure, and the versions that have it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Bug<'a> {
    suite: &'a str,
    signature: &'a str,
    outcome: RuleOutcome,
    driver: Ranges,
    /// For devices that tell only their runtime's version.
    runtime: Ranges,
    label: Option<(&'a str, Ranges)>,
    /// What was new when it began to fail on a version that had passed.
    first_with: String,
}

struct Adder<'a> {
    coverage: &'a Coverage<'a>,
    history: &'a History,
    axis: Axis<'a>,
    /// For each family, the versions seen.
    numbers: Vec<BTreeSet<&'a Number>>,
    needs: BTreeMap<(Bug<'a>, Terms), Vec<Need<'a>>>,
    withheld: BTreeMap<String, BTreeSet<String>>,
}

pub(super) fn edits(coverage: &Coverage, refusals: &Refusals) -> (Vec<Edit>, Vec<Withheld>) {
    let history = coverage.history;
    let mut numbers = vec![BTreeSet::new(); history.families.len()];
    for setting in &history.settings {
        numbers[setting.family].extend(setting.number());
    }
    let axis = Axis::of_drivers(history);
    let mut adder = Adder {
        coverage,
        history,
        axis,
        numbers,
        needs: BTreeMap::new(),
        withheld: BTreeMap::new(),
    };
    for (position, test) in history.tests.iter().enumerate() {
        for case in test.cases.iter().filter(|case| case.ever_failed()) {
            adder.survey(refusals, position, case);
        }
    }
    let edits = adder.edits();
    (
        edits,
        adder
            .withheld
            .into_iter()
            .map(|(why, tests)| Withheld { why, tests })
            .collect(),
    )
}

/// Whether a rule with this outcome must keep off the cell.
fn forbids(cell: &Cell, outcome: RuleOutcome) -> bool {
    cell.passes() > 0 && !(outcome == RuleOutcome::Flaky && cell.failed())
}

impl<'a> Adder<'a> {
    fn withhold(&mut self, test: usize, case: &Case, why: impl Into<String>) {
        self.withheld
            .entry(why.into())
            .or_default()
            .insert(self.history.tests[test].title(case));
    }

    fn survey(&mut self, refusals: &Refusals, test: usize, case: &'a Case) {
        let cells = self.axis.cells(case);
        let (needs, withheld) =
            needs::of_case(self.coverage, &self.axis, refusals, (test, case), &cells);
        for why in withheld {
            self.withhold(test, case, why);
        }
        for need in needs {
            self.place(need, &cells);
        }
    }

    /// Finds the devices and versions for one case's failures on one family.
    fn place(&mut self, mut need: Need<'a>, cells: &[Cell<'a>]) {
        let history = self.history;
        let passing = cells
            .iter()
            .filter(|cell| forbids(cell, need.outcome))
            .flat_map(|cell| &cell.seen);
        let rivals: Vec<_> = passing
            .filter(|seen| seen.passed() && need.must_spare(history, seen))
            .map(|seen| history.setting(seen))
            .collect();
        let mut terms = Terms::naming(history.setting(need.failures[0]));
        for &rival in &rivals {
            // Without a version of its own, a failure's rule covers them all.
            let clashes = |setting: &Setting| {
                setting.number().is_none() || setting.number() == rival.number()
            };
            let wanted: Vec<_> = need
                .failures
                .iter()
                .map(|seen| history.setting(seen))
                .collect();
            if !wanted.iter().any(|setting| clashes(setting)) || !terms.hold(rival) {
                continue;
            }
            if let Some(narrower) = terms.excluding(rival, &wanted) {
                terms = narrower;
            } else {
                let passing = &history.families[rival.family].name;
                self.withhold(
                    need.test,
                    need.case,
                    format!("no condition tells the failing device from {passing}, which passes"),
                );
                need.failures.retain(|seen| !clashes(history.setting(seen)));
            }
        }
        need.failures
            .retain(|seen| terms.hold(history.setting(seen)));
        let Some(&first) = need.failures.first() else {
            return;
        };
        let family = history.setting(first).family;
        let others = rivals.into_iter().filter(|rival| terms.hold(rival));
        let ranges = self.ranges(family, &need, others.filter_map(Setting::number), &terms);
        let of_kind = |kind| {
            if history.families[family].kind == Some(kind) {
                ranges.clone()
            } else {
                Ranges::everything()
            }
        };
        let bug = Bug {
            suite: &history.tests[need.test].test.suite,
            signature: history.text(first.signature),
            outcome: need.outcome,
            label: need.label.clone(),
            first_with: need.first_with.clone(),
            driver: of_kind(VersionKind::Driver),
            runtime: of_kind(VersionKind::Runtime),
        };
        self.needs.entry((bug, terms)).or_default().push(need);
    }

    /// From each failing version up to the next that was seen, even if the case has no result
    /// there: lit's logs do not name what passed.
    fn ranges(
        &self,
        family: usize,
        need: &Need<'a>,
        others: impl Iterator<Item = &'a Number>,
        terms: &Terms,
    ) -> Ranges {
        let seen = self.numbers[family].iter().copied().chain(others);
        let mut steps: BTreeMap<_, _> = seen.map(|number| (number, false)).collect();
        steps.extend(
            (need.failures.iter().chain(&need.scatter))
                .filter_map(|seen| Some((self.history.setting(seen).number()?, true))),
        );
        Ranges::of_steps(steps, terms.version_parts())
    }

    fn edits(&mut self) -> Vec<Edit> {
        let mut widened = BTreeMap::<usize, Ranges>::new();
        let mut new = BTreeMap::<_, Vec<Terms>>::new();
        for ((bug, terms), needs) in std::mem::take(&mut self.needs) {
            if let Some(rule) = self.rule_to_widen(&bug, &needs) {
                let ranges = widened
                    .entry(rule)
                    .or_insert_with(|| Ranges::of_rule(&self.coverage.rules[rule].driver));
                *ranges = ranges.with(&bug.driver);
                continue;
            }
            for (cases, tests) in self.by_cases(&terms, &needs) {
                let key = (
                    terms.file_name(),
                    self.patterns(&tests),
                    cases.text(),
                    bug.clone(),
                );
                new.entry(key).or_default().push(terms.clone());
            }
        }
        let widened = widened.into_iter().map(|(rule, ranges)| {
            let rule = self.coverage.rules[rule].clone();
            let reach = Reach {
                versions: ranges,
                ..Reach::of(&rule)
            };
            Edit::Replace(rule, vec![reach])
        });
        let new = new.into_iter().map(|((file, tests, cases, bug), terms)| {
            let when = all_of([
                Terms::any(&terms),
                bug.runtime.condition(VersionKind::Runtime),
                cases,
            ]);
            Edit::Add(Box::new(NewRule {
                file,
                suite: bug.suite.to_owned(),
                reach: Reach {
                    tests,
                    when,
                    versions: bug.driver,
                    label: None,
                },
                label: bug.label.map(|(name, ranges)| (name.to_owned(), ranges)),
                first_with: bug.first_with,
                outcome: bug.outcome,
                signature: bug.signature.to_owned(),
            }))
        });
        widened.chain(new).collect()
    }

    /// A rule that describes these failures but for its versions, and can take theirs safely.
    fn rule_to_widen(&self, bug: &Bug, needs: &[Need]) -> Option<usize> {
        let coverage = self.coverage;
        coverage.rules_of[needs[0].test]
            .iter()
            .copied()
            .find(|&position| {
                let rule = &coverage.rules[position];
                let describes = |need: &Need| {
                    coverage.rules_of[need.test].contains(&position)
                        && need.failures.iter().all(|seen| {
                            coverage.applies_to_device(position, need.case, seen)
                                && coverage.fits(rule, seen)
                        })
                };
                let would_cover_a_pass = |case: &'a Case| {
                    self.axis
                        .cells(case)
                        .iter()
                        .filter(|cell| forbids(cell, rule.outcome))
                        .flat_map(|cell| &cell.seen)
                        .any(|seen| {
                            self.history
                                .setting(seen)
                                .number()
                                .is_some_and(|number| bug.driver.contains(number))
                                && coverage.applies_to_device(position, case, seen)
                        })
                };
                let mut cases = coverage.tests_of[position]
                    .iter()
                    .flat_map(|&test| &self.history.tests[test].cases);
                let known = Ranges::of_rule(&rule.driver);
                bug.driver != Ranges::everything()
                    && bug.label.is_none()
                    && rule.labels.is_empty()
                    && known.with(&bug.driver) != known
                    && rule.signature.is_some()
                    && (rule.outcome == RuleOutcome::Flaky) == (bug.outcome == RuleOutcome::Flaky)
                    && needs.iter().all(describes)
                    && !cases.any(would_cover_a_pass)
            })
    }

    /// Sorts the tests under as few conditions on their cases as it finds.
    fn by_cases(
        &mut self,
        terms: &Terms,
        needs: &[Need<'a>],
    ) -> Vec<(CasePicker<'a>, BTreeSet<usize>)> {
        let history = self.history;
        let in_reach: Vec<_> = history
            .settings
            .iter()
            .map(|setting| terms.hold(setting))
            .collect();
        let mut tests: Vec<_> = needs.chunk_by(|a, b| a.test == b.test).collect();
        tests.sort_by_key(|needs| std::cmp::Reverse(needs.len()));
        let mut pickers = Vec::<(CasePicker, BTreeSet<usize>)>::new();
        for needs in tests {
            let (test, wanted) = (
                needs[0].test,
                Vec::from_iter(needs.iter().map(|need| need.case)),
            );
            let names: BTreeSet<_> = wanted.iter().map(|case| &case.name).collect();
            let is_other = |case: &&Case| {
                !names.contains(&case.name)
                    && case
                        .seen
                        .iter()
                        .any(|seen| seen.is_evidence() && in_reach[seen.setting()])
            };
            let others: Vec<_> = history.tests[test].cases.iter().filter(is_other).collect();
            if let Some((_, tests)) = pickers
                .iter_mut()
                .find(|(picker, _)| picker.separates(&wanted, &others))
            {
                tests.insert(test);
            } else if let Some(picker) = CasePicker::new(&wanted, &others) {
                pickers.push((picker, [test].into()));
            } else {
                wanted.iter().for_each(|case| {
                    self.withhold(test, case, "the test's matrix has changed since")
                });
            }
        }
        pickers
    }

    /// The tests by name, or by folder where a folder has no other.
    fn patterns(&self, chosen: &BTreeSet<usize>) -> Vec<String> {
        let tests = &self.history.tests;
        let folder = |test: usize| {
            tests[test]
                .test
                .name
                .rfind('/')
                .map_or("", |slash| &tests[test].test.name[..=slash])
        };
        let mut by_folder = BTreeMap::<_, Vec<_>>::new();
        chosen
            .iter()
            .for_each(|&test| by_folder.entry(folder(test)).or_default().push(test));
        let mut patterns = Vec::new();
        for (name, inside) in by_folder {
            let suite = &tests[inside[0]].test.suite;
            let start = tests.partition_point(|other| {
                (&other.test.suite, other.test.name.as_str()) < (suite, name)
            });
            let below = (start..tests.len()).take_while(|&other| {
                tests[other].test.suite == *suite && tests[other].test.name.starts_with(name)
            });
            if inside.len() >= TESTS_FOR_A_STAR
                && below
                    .filter(|&other| folder(other) == name)
                    .all(|other| chosen.contains(&other))
            {
                patterns.push(Reach::pattern_for(name) + "*");
            } else {
                patterns.extend(
                    inside
                        .iter()
                        .map(|&test| Reach::pattern_for(&tests[test].test.name)),
                );
            }
        }
        patterns
    }
}
