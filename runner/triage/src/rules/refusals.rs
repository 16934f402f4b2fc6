//! Failures that no rule may excuse, because it would excuse far more than one bug.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use regex::Regex;

use crate::history::{History, Observation, Setting, Text};

/// From how many tests on one failure in all of them points at the set-up.
const TESTS_FOR_A_SET_UP: usize = 3;

/// How the APIs and their runtimes say that there is no device or driver.
const NO_DEVICE: &str = r"(?ix-u)
    \bno\s ([\w-]+\s){0,3} (device|platform|gpu)s? (\sof\srequested | (\s(is|are|was|were))?\s(available|found|detected) | [.!]*$)
    | (not|n't|failed\sto|unable\sto)\s(find|detect)\s ([\w-]+\s){0,3} (device|platform|gpu)s? [.!]*$
    | (device|platform)_not_found | error_?no_?device | insufficient_?driver | driver\sversion\sis\sinsufficient
    | ZE_RESULT_ERROR_UNINITIALIZED";

/// Words with which any failure may be announced. `n` and `path` stand for what a signature masks.
const EMPTY_WORDS: &str = "a abort aborted active an assertion assertions at called case cases check \
    core dumped error errors exception exit fail failed failure failures fails fatal file \
    found in line n of out path result status terminate test tests the unknown was with without";

pub(super) struct Refusals<'a> {
    /// For each run and device, the one signature with which all its tests failed.
    blankets: HashMap<(usize, &'a str), Text>,
}

fn place(setting: &Setting) -> (usize, &str) {
    let key = setting.devices.first().map_or("", |device| &device.key);
    (setting.run, key)
}

impl<'a> Refusals<'a> {
    pub fn of(history: &'a History) -> Self {
        // For each setting: its one signature if nothing else happened, and its first few tests.
        let mut settings = vec![(None, Vec::new()); history.settings.len()];
        for (position, test) in history.tests.iter().enumerate() {
            for seen in test
                .cases
                .iter()
                .flat_map(|case| &case.seen)
                .filter(|seen| seen.is_evidence())
            {
                let (only, tests) = &mut settings[seen.setting()];
                let own = (!seen.passed()).then_some(seen.signature);
                *only = own.filter(|_| tests.is_empty() || *only == own);
                if tests.len() < TESTS_FOR_A_SET_UP && tests.last() != Some(&position) {
                    tests.push(position);
                }
            }
        }
        let mut places = HashMap::new();
        let tried = history
            .settings
            .iter()
            .zip(settings)
            .filter(|(_, (_, tests))| !tests.is_empty());
        for (setting, (own, tests)) in tried {
            let (only, all) = places
                .entry(place(setting))
                .or_insert((own, BTreeSet::new()));
            *only = only.filter(|_| *only == own && !history.runs[setting.run].omits_passes);
            all.extend(tests);
        }
        let blankets = places
            .into_iter()
            .filter(|(_, (_, tests))| tests.len() >= TESTS_FOR_A_SET_UP);
        Self {
            blankets: blankets
                .filter_map(|(place, (only, _))| Some((place, only?)))
                .collect(),
        }
    }

    pub fn why(&self, history: &History, failure: &Observation) -> Option<String> {
        static NO_DEVICE_FOUND: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(NO_DEVICE).expect("the pattern is fixed"));
        let (signature, setting) = (history.text(failure.signature), history.setting(failure));
        if signature.is_empty() {
            Some("the record has no output to take a signature from".into())
        } else if self.blankets.contains_key(&place(setting)) {
            let device = &history.families[setting.family].name;
            Some(format!(
                "every test on {device} failed in one way, which points at the set-up: {signature}"
            ))
        } else if NO_DEVICE_FOUND.is_match(signature) {
            Some(format!(
                "the test found no device, which is a fault of the set-up: {signature}"
            ))
        } else if says_nothing(signature) {
            Some(format!(
                "the signature `{signature}` says nothing about the cause, so a rule would excuse any failure"
            ))
        } else {
            None
        }
    }
}

/// Whether it has neither a word of its own nor an error's code.
fn says_nothing(signature: &str) -> bool {
    let signature = signature.to_lowercase();
    let mut words = signature
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty());
    words
        .all(|word| word == "0" || word == "1" || EMPTY_WORDS.split(' ').any(|empty| empty == word))
}
