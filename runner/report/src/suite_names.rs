//! Telling apart the tests of suites that share a source tree, and so have the same names.

use std::collections::HashSet;

use harness_model::SuiteStamp;
use harness_model::Test;
use harness_record::Record;

/// The suites whose tests need their suite's name.
#[derive(Default)]
pub struct SuiteNames(HashSet<String>);

impl SuiteNames {
    pub fn of(suites: &[SuiteStamp]) -> Self {
        let shares_its_tree = |suite: &&SuiteStamp| {
            let mut others = suites.iter().filter(|other| other.name != suite.name);
            !suite.root.is_empty() && others.any(|other| other.root == suite.root)
        };
        let sharing = suites.iter().filter(shares_its_tree);
        Self(sharing.map(|suite| suite.name.clone()).collect())
    }

    pub fn of_record(record: &Record) -> Self {
        let each = record.headers().map(|header| Self::of(&header.suites).0);
        Self(each.flatten().collect())
    }

    /// `suite :: text` where that is needed. `text` begins with the test's name.
    pub fn qualify(&self, test: &Test, text: impl ToString) -> String {
        match self.0.contains(&test.suite) {
            true => format!("{} :: {}", test.suite, text.to_string()),
            false => text.to_string(),
        }
    }
}
