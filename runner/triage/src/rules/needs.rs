//! Deciding, from the way a case's results went, which kind of rule its failures need, if any.

use std::collections::{BTreeMap, BTreeSet};

use harness_model::Outcome;
use harness_rules::RuleOutcome;

use super::Coverage;
use super::refusals::Refusals;
use crate::axis::{Axis, Cell, RARE_CHANGES};
use crate::circumstances::{self, Circumstance, Difference};
use crate::history::{Case, History, Observation};
use crate::ranges::{LABEL_PARTS, Number, Ranges};
use crate::timeline::{self, Pattern, Stretch};

/// Failures of one case on one family that one rule can cover.
pub(super) struct Need<'a> {
    pub test: usize,
    pub case: &'a Case,
    pub outcome: RuleOutcome,
    pub failures: Vec<&'a Observation>,
    /// For a flaky rule, all results among which the failures are scattered.
    pub scatter: Vec<&'a Observation>,
    pub label: Option<(&'a str, Ranges)>,
    /// What was new when it began to fail on a version that had passed.
    pub first_with: String,
    /// Each such version, with the first run that failed.
    rebuilt: Vec<(Option<&'a Number>, usize)>,
}

impl Need<'_> {
    /// Whether the rule must keep off this pass. It need not where its label already does, or where
    /// the pass came from an older build of a version that now fails.
    pub fn must_spare(&self, history: &History, pass: &Observation) -> bool {
        let setting = history.setting(pass);
        let is_older_build = |&(version, run): &(Option<&Number>, usize)| {
            version == setting.number() && setting.run < run
        };
        let is_in_range = |(name, ranges): &(&str, Ranges)| {
            history
                .number(pass, Some(name))
                .is_some_and(|number| ranges.contains(number))
        };
        !self.rebuilt.iter().any(is_older_build) && self.label.as_ref().is_none_or(is_in_range)
    }
}

/// What the failures on one version call for.
enum Remedy<'a> {
    /// It has been mended since.
    Nothing,
    Withhold(String),
    Fails,
    FailsSince(&'a Observation, Vec<Difference<'a>>),
    FailsWith(&'a str, Ranges),
    Flaky,
}

/// The rules that a case needs, and the reasons why some of its failures get none.
pub(super) fn of_case<'a>(
    coverage: &Coverage,
    axis: &Axis<'a>,
    refusals: &Refusals,
    (test, case): (usize, &'a Case),
    cells: &[Cell<'a>],
) -> (Vec<Need<'a>>, BTreeSet<String>) {
    let history = axis.history;
    let (mut needs, mut withheld) = (BTreeMap::new(), BTreeSet::new());
    let families = cells.chunk_by(|a, b| a.family == b.family);
    let with_signatures = |cells| {
        timeline::signatures(cells)
            .into_iter()
            .map(move |signature| (cells, signature))
    };
    for (cells, signature) in families.flat_map(with_signatures) {
        let stretches = timeline::stretches(axis, cells, signature);
        for cell in cells.iter().filter(|cell| cell.failed_with(signature)) {
            let is_own = |seen: &&Observation| !seen.failed || seen.signature == signature;
            let own = Vec::from_iter(cell.seen.iter().copied().filter(is_own));
            let is_newest = |seen: &&Observation| std::ptr::eq(*seen, own[own.len() - 1]);
            let newest = stretches
                .iter()
                .position(|stretch| stretch.seen.iter().any(is_newest));
            let so_far = &stretches[..=newest.expect("every result is in a stretch")];
            let remedy = remedy(history, &own, so_far);
            let is_flaky = matches!(remedy, Remedy::Flaky);
            for &seen in own.iter().filter(|seen| seen.outcome.is_failure()) {
                let may_pass = || {
                    let mut rules = coverage.applying(test, case, seen);
                    rules.any(|rule| rule.is_skip() || rule.outcome == RuleOutcome::Flaky)
                };
                if coverage.excuses(test, case, seen) && (!is_flaky || may_pass()) {
                    continue;
                }
                let label = match (refusals.why(history, seen), &remedy) {
                    (_, Remedy::Nothing) => continue,
                    (Some(why), _) => {
                        withheld.insert(why);
                        continue;
                    }
                    (_, Remedy::Withhold(why)) => {
                        withheld.insert(why.clone());
                        continue;
                    }
                    (_, Remedy::FailsWith(name, ranges)) => Some((*name, ranges.clone())),
                    _ => None,
                };
                let key = (cell.family, signature, is_flaky, label.clone());
                let need = needs.entry(key).or_insert_with(|| Need {
                    test,
                    case,
                    outcome: outcome_for(seen, is_flaky),
                    failures: Vec::new(),
                    scatter: Vec::new(),
                    label,
                    first_with: String::new(),
                    rebuilt: Vec::new(),
                });
                need.failures.push(seen);
                if need.outcome != outcome_for(seen, is_flaky) {
                    need.outcome = RuleOutcome::Fail;
                }
                if let Remedy::FailsSince(first, new) = &remedy {
                    let setting = history.setting(first);
                    need.rebuilt.push((setting.number(), setting.run));
                    need.first_with = circumstances::first_with(new);
                } else if is_flaky && !need.scatter.iter().any(is_newest) {
                    need.scatter.extend(&so_far[so_far.len() - 1].seen);
                }
            }
        }
    }
    (needs.into_values().collect(), withheld)
}

fn outcome_for(failure: &Observation, is_flaky: bool) -> RuleOutcome {
    match failure.outcome {
        _ if is_flaky => RuleOutcome::Flaky,
        Outcome::TimedOut => RuleOutcome::Timeout,
        Outcome::Crashed => RuleOutcome::Crash,
        _ => RuleOutcome::Fail,
    }
}

/// For the results `own` on one version, of which the newest lies in the last of `stretches`.
fn remedy<'a>(
    history: &'a History,
    own: &[&'a Observation],
    stretches: &[Stretch<'a>],
) -> Remedy<'a> {
    let (Stretch { pattern, seen }, earlier) = stretches.split_last().expect("there is one");
    let with_label = |most_values| label_ranges(history, own, most_values);
    let withhold = |why: &str| Remedy::Withhold(why.to_owned());
    match pattern {
        Pattern::Scatter => Remedy::Flaky,
        _ if !own.iter().any(|seen| seen.passed()) => Remedy::Fails,
        Pattern::OneDevice(keys) => withhold(&format!("no condition tells {keys} from an equal device that passes")),
        Pattern::Passing | Pattern::FailingDifferently => with_label(RARE_CHANGES).unwrap_or(Remedy::Nothing),
        Pattern::TooFew => with_label(RARE_CHANGES).unwrap_or_else(|| {
            withhold("one driver version both passed and failed, in too few runs to tell a regression from a flaky test")
        }),
        Pattern::Sorted(what, values) => {
            let label = matches!(what, Circumstance::Label(_)).then(|| with_label(usize::MAX));
            label.flatten().unwrap_or_else(|| {
                withhold(&format!("it fails only with {}, which no rule can name", what.with(values[0])))
            })
        }
        Pattern::Failing => {
            let before = earlier.last().map_or(&[][..], |stretch| &stretch.seen);
            let new = circumstances::differences(history, before, seen);
            let is_ours = |new: &&Difference| matches!(new.what, Circumstance::TestText | Circumstance::Plants);
            if new.iter().any(|new| is_ours(&new)) {
                let changes = Vec::from_iter(new.iter().map(Difference::describe)).join(" and ");
                withhold(&format!("the result changed on one driver version, along with {changes}"))
            } else if new.iter().any(|new| new.what.is_under_test()) {
                with_label(RARE_CHANGES).unwrap_or(Remedy::FailsSince(seen[0], new))
            } else {
                withhold(
                    "it began to fail while no recorded version or label changed, so the machine may be at fault; \
                     record what else changes with `run --label`",
                )
            }
        }
    }
}

/// A label whose versions tell these failures from these passes, with the ranges that fail. It has
/// at most `most_values`, since a number that is new in every run tells any two runs apart.
fn label_ranges<'a>(
    history: &'a History,
    own: &[&'a Observation],
    most_values: usize,
) -> Option<Remedy<'a>> {
    history.run(own[0]).label_numbers.keys().find_map(|name| {
        let mut failed = BTreeMap::new();
        for seen in own {
            let so_far = *failed
                .entry(history.number(seen, Some(name))?)
                .or_insert(seen.failed);
            if so_far != seen.failed {
                return None;
            }
        }
        let texts = BTreeSet::from_iter(
            own.iter()
                .map(|seen| (seen.digest, &history.run(seen).plants)),
        );
        (failed.len() <= most_values && texts.len() == 1)
            .then(|| Remedy::FailsWith(name, Ranges::of_steps(failed, LABEL_PARTS)))
    })
}
