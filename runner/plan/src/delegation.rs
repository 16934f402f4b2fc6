//! Tests that a format of lit's runs by its own Python code.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use harness_model::{Attempt, Test, Verdict};
use serde::Serialize;

use crate::LitShell;

/// Names a test to the run's [`Delegate`].
#[derive(Clone, Debug)]
pub struct Delegation {
    /// Its position among the tests that lit found.
    pub position: usize,
    pub marks: Marks,
    /// The name of the Python class that runs it.
    pub format: String,
    /// The program whose cases its results are, if they are not its own.
    pub program: Option<String>,
    pub shell: Arc<LitShell>,
}

/// What lit's command line says about one test.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Marks {
    pub xfail: bool,
    pub xfail_not: bool,
    pub exclude_xfail: bool,
    pub unsupported: bool,
    pub unsupported_not: bool,
}

/// The live process that runs delegated tests.
pub trait Delegate: Send + Sync {
    /// One report for each of `tests`, or `None` if the run is stopping. `variables` go on top of
    /// the config's environment.
    fn execute(
        &self,
        delegation: &Delegation,
        tests: &[&Test],
        variables: &BTreeMap<String, String>,
        limit: Option<Duration>,
    ) -> Option<Vec<Delegated>>;
}

#[derive(Clone, Debug)]
pub struct Delegated {
    pub attempt: Attempt,
    pub log: String,
    /// The format reads the test's XFAIL lines and retries it, so only it can tell.
    pub verdict: Verdict,
    /// A shell command that repeats it.
    pub again: Option<String>,
}
