//! One fault's trial: which cases run under it, and whether their results are what they should be.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use harness_kernels::fault::Fault;
use harness_model::{Slot, TestResult, Verdict, text};
use regex::Regex;
use serde::{Deserialize, Deserializer};

/// How many cases run of those where a fault belongs, unless all are wanted.
const OWN_CASES: usize = 6;
/// Too slow to run as a bystander under every fault.
const SLOW_TESTS: [&str; 2] = ["range/sampled.test", "atomics/sustained.test"];

/// An entry of `trials.toml`, which explains the fields.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Trial {
    tests: Pattern,
    signature: Pattern,
    related: Option<Pattern>,
    pub device: Option<usize>,
    pub folder: Option<String>,
    #[serde(default)]
    pub hangs: bool,
}

struct Pattern(Regex);

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let regex = Regex::new(&String::deserialize(deserializer)?);
        regex.map(Self).map_err(serde::de::Error::custom)
    }
}

/// The trial of each fault.
pub fn trials() -> Vec<(Fault, Trial)> {
    let mut trials: BTreeMap<String, Trial> =
        toml::from_str(include_str!("trials.toml")).expect("the trials are valid");
    let trial = |fault: Fault| {
        (
            fault,
            trials
                .remove(&fault.name())
                .expect("each fault has a trial"),
        )
    };
    Fault::all().map(trial).collect()
}

/// The results of the run without faults, by case.
pub struct Baseline<'a>(BTreeMap<String, Vec<&'a TestResult>>);

impl<'a> Baseline<'a> {
    pub fn of(results: &'a [TestResult]) -> Self {
        let mut cases: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for result in results {
            cases.entry(result.slot.title()).or_default().push(result);
        }
        Self(cases)
    }

    fn verdict(&self, slot: &Slot) -> Option<Verdict> {
        let same = self
            .0
            .get(&slot.title())?
            .iter()
            .find(|result| result.slot.ids() == slot.ids());
        same.map(|result| result.judgement.verdict)
    }
}

/// What came of a trial.
#[derive(Default)]
pub struct Finding {
    /// The tests that caught it where it belongs, with how many results each.
    pub caught_by: BTreeMap<String, usize>,
    pub signature: String,
    /// Results of unrelated tests that passed as before.
    pub unharmed: usize,
    /// Why the trial failed; empty if it did not.
    pub objections: Vec<String>,
}

impl Trial {
    fn is_related(&self, title: &str) -> bool {
        self.tests.0.is_match(title)
            || self
                .related
                .as_ref()
                .is_some_and(|related| related.0.is_match(title))
    }

    fn is_planted_on(&self, slot: &Slot) -> bool {
        self.device
            .is_none_or(|index| slot.devices.iter().any(|device| device.id.index == index))
    }

    /// The cases to run: some where the fault belongs, and an unrelated one of each test, chosen by
    /// `turn`. With `all`, every one of both kinds, though never more than one that hangs.
    pub fn cases<'a>(&self, baseline: &'a Baseline, turn: usize, all: bool) -> BTreeSet<&'a str> {
        let own: Vec<_> = baseline
            .0
            .keys()
            .filter(|title| self.tests.0.is_match(title))
            .collect();
        let wanted = if self.hangs {
            1
        } else if all {
            own.len()
        } else {
            OWN_CASES.min(own.len())
        };
        let spread = (0..wanted).filter_map(|n| own.get(n * own.len() / wanted));
        let mut chosen: BTreeSet<_> = spread.map(|title| title.as_str()).collect();

        let mut unrelated: HashMap<&str, Vec<&str>> = HashMap::new();
        for (title, results) in &baseline.0 {
            let (test, passed) = (
                &results[0].slot.test.name,
                results[0].judgement.verdict == Verdict::Pass,
            );
            let has_bystander = !self.is_related(title) || self.device.is_some() && !self.hangs;
            if passed && has_bystander && (all || !SLOW_TESTS.contains(&test.as_str())) {
                unrelated.entry(test).or_default().push(title);
            }
        }
        for cases in unrelated.into_values() {
            chosen.extend(if all {
                &cases[..]
            } else {
                &cases[turn % cases.len()..][..1]
            });
        }
        chosen
    }

    pub fn judge(&self, baseline: &Baseline, results: &[TestResult]) -> Finding {
        let wanted = if self.hangs {
            Verdict::Timeout
        } else {
            Verdict::Fail
        };
        let (mut finding, mut other_signature) = (Finding::default(), None);
        for TestResult {
            slot, judgement, ..
        } in results
        {
            let title = slot.title();
            if self.is_related(&title) && self.is_planted_on(slot) {
                if judgement.verdict != wanted || !self.tests.0.is_match(&title) {
                    continue;
                } else if self.signature.0.is_match(&judgement.signature) {
                    *finding.caught_by.entry(slot.test.name.clone()).or_default() += 1;
                    finding.signature.clone_from(&judgement.signature);
                } else {
                    other_signature = Some(&judgement.signature);
                }
            } else if baseline.verdict(slot) == Some(judgement.verdict) {
                finding.unharmed += usize::from(judgement.verdict == Verdict::Pass);
            } else {
                let (verdict, reason) = (judgement.verdict, &judgement.reason);
                finding.objections.push(format!(
                    "an unrelated test became {verdict}: {slot}: {reason}"
                ));
            }
        }
        if finding.objections.len() > 3 {
            let more = text::count(finding.objections.len() - 3, "more unrelated result");
            finding.objections.splice(3.., [format!("{more} changed")]);
        }
        if finding.unharmed == 0 {
            finding.objections.push("no unrelated test passed".into());
        }
        if finding.caught_by.is_empty() {
            let (tests, signature) = (&self.tests.0, &self.signature.0);
            finding.objections.push(match other_signature {
                Some(found) => {
                    format!("the signature should match `{signature}`, and is `{found}`")
                }
                None => format!("no test that matches `{tests}` ended in {wanted}"),
            });
        }
        finding
    }
}
