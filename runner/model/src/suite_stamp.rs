//! What a record says of a suite.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// A suite as the run saw it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SuiteStamp {
    pub name: String,
    pub root: String,
    /// A fingerprint of its config and of the selected tests, before sharding.
    pub digest: String,
    /// The features that held for the whole run.
    pub features: BTreeSet<String>,
    /// The folder of its expectations.
    pub expectations: Option<String>,
}

impl SuiteStamp {
    /// A feature that holds in only one of the two. Those that follow from the devices are left out.
    pub fn changed_feature<'a>(&'a self, other: &'a Self) -> Option<&'a String> {
        let mut changed = self.features.symmetric_difference(&other.features);
        changed.find(|feature| !feature.starts_with("any-device-is-"))
    }
}
