//! What the build stage detected, handed to the run stage, whose machine may have no compiler.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use harness_model::SuiteStamp;
use harness_model::{Diagnostic, text};
use harness_suite::Suite;

pub(crate) const WARNING: &str = "this is the build stage: nothing runs on a device";

fn file(folder: &Path, suite: &str) -> PathBuf {
    folder.join(format!("features-{}.json", text::digest(suite.as_bytes())))
}

/// Notes the features that hold for each suite in the build stage.
pub fn keep_features(folder: &Path, suites: &[SuiteStamp]) -> Result<(), Diagnostic> {
    let keep = |suite: &SuiteStamp| {
        let features = serde_json::to_vec(&suite.features)?;
        fs::write(file(folder, &suite.name), features)
    };
    fs::create_dir_all(folder)
        .and_then(|()| suites.iter().try_for_each(keep))
        .map_err(|error| Diagnostic::unwritable("write in", folder, error))
}

/// The `[detect]` features that held in the build stage. If it left no word of them, all are taken
/// to hold, so that a test that was never built is UNRESOLVED and not skipped.
pub(crate) fn detected(folder: &Path, suite: &Suite) -> Vec<String> {
    let bytes = fs::read(file(folder, &suite.name)).unwrap_or_default();
    let held: Option<BTreeSet<String>> = serde_json::from_slice(&bytes).ok();
    let holds = |name: &&String| held.as_ref().is_none_or(|held| held.contains(*name));
    suite.detect.keys().filter(holds).cloned().collect()
}
