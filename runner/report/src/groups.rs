//! Results that share a cause, so that five hundred failures with one signature read as one.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::hash::Hash;

use harness_model::{Judgement, Test, TestResult, Verdict, text};
use harness_record::Record;

use crate::SuiteNames;

/// Results with one verdict and one cause, in the order of the plan. Never empty.
pub(crate) struct Group<'a> {
    pub results: Vec<&'a TestResult>,
}

impl<'a> Group<'a> {
    pub fn first(&self) -> &'a TestResult {
        self.results[0]
    }

    pub fn verdict(&self) -> Verdict {
        self.first().judgement.verdict
    }

    /// Each test file, with its number of results here.
    pub fn tests(&self) -> Vec<(&'a str, usize)> {
        tally(self.results.iter().map(|r| r.slot.test.name.as_str()))
    }

    /// As [`Group::tests`], with the suite's name where that is needed.
    pub fn tests_of(&self, suites: &SuiteNames) -> Vec<(String, usize)> {
        let tests = tally(self.results.iter().map(|result| &*result.slot.test));
        let named = |(test, count): (&Test, usize)| (suites.qualify(test, &test.name), count);
        tests.into_iter().map(named).collect()
    }

    /// The ids of the devices, each with its number of results here.
    pub fn devices(&self) -> Vec<(String, usize)> {
        let ids = self.results.iter().map(|result| result.slot.ids());
        tally(ids.filter(|ids| !ids.is_empty()))
    }

    /// `14 results in 3 tests on hip:0, hip:1`.
    pub fn extent(&self) -> String {
        let results = text::count(self.results.len(), "result");
        let tests = text::count(self.tests_of(&SuiteNames::default()).len(), "test");
        let ids: Vec<_> = self.devices().into_iter().map(|(ids, _)| ids).collect();
        match ids.len() {
            0 => format!("{results} in {tests}"),
            1..=6 => format!("{results} in {tests} on {}", ids.join(", ")),
            many => format!("{results} in {tests} on {many} devices or pairs"),
        }
    }
}

/// What makes two results with one verdict alike.
pub(crate) fn cause(judgement: &Judgement) -> &str {
    match judgement.signature.as_str() {
        "" => &judgement.reason,
        signature => signature,
    }
}

/// The results that are `wanted`, in groups, the largest first.
pub(crate) fn group(record: &Record, wanted: impl Fn(&Judgement) -> bool) -> Vec<Group<'_>> {
    let results = record.results.iter().filter(|r| wanted(&r.judgement));
    let alike = gather(results, |r| (r.judgement.verdict, cause(&r.judgement)));
    let mut groups: Vec<_> = alike
        .into_iter()
        .map(|(_, results)| Group { results })
        .collect();
    groups.sort_by_key(|group| Reverse(group.results.len()));
    groups
}

pub(crate) fn unexpected(record: &Record) -> Vec<Group<'_>> {
    group(record, |judgement| judgement.verdict.is_unexpected())
}

/// The items under their keys, both in the order in which they first appear.
pub(crate) fn gather<T, K: Hash + Eq + Clone>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<(K, Vec<T>)> {
    let mut positions = HashMap::new();
    let mut gathered: Vec<(K, Vec<T>)> = Vec::new();
    for item in items {
        let position = *positions.entry(key(&item)).or_insert_with_key(|key| {
            gathered.push((key.clone(), Vec::new()));
            gathered.len() - 1
        });
        gathered[position].1.push(item);
    }
    gathered
}

/// Each item once, with how often it occurs.
pub(crate) fn tally<K: Hash + Eq + Clone>(items: impl IntoIterator<Item = K>) -> Vec<(K, usize)> {
    let gathered = gather(items, K::clone).into_iter();
    gathered.map(|(key, all)| (key, all.len())).collect()
}
