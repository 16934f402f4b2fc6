//! Suites whose tests write into a build tree, as lit's do, and not into the run's own folder.
//!
//! What a test left there outlasts the run, and the run stage of intel/llvm's format starts the
//! programs that it finds. So a note beside each program says which text it was built from.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::{fs, io};

use harness_model::{Diagnostic, Judgement, Outcome, Test, TestResult, Verdict, text};

#[derive(Debug, Default)]
pub struct BuildTrees {
    /// By the suite's name. Two runs of one test in one tree would share its files.
    pub roots: BTreeMap<String, PathBuf>,
    /// The suites whose builds a run stage may use.
    pub(crate) noted: HashMap<String, Builds>,
}

/// What a run does about a suite's programs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Builds {
    Only,
    AndRuns,
}

impl BuildTrees {
    /// Notes what these results have built.
    pub fn note_builds(&self, results: &[TestResult]) -> Result<(), Diagnostic> {
        for TestResult {
            slot, judgement, ..
        } in results
        {
            let test = &slot.test;
            let digest = match (self.noted.get(&test.suite), judgement.outcome) {
                (Some(_), Outcome::Passed) => &test.digest,
                // The program of an earlier build may still be there.
                (Some(Builds::Only), _) if judgement.verdict.is_unexpected() => "",
                _ => continue,
            };
            let note = note(&self.roots[&test.suite], test);
            match fs::write(&note, digest) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => {
                    return Err(Diagnostic::unwritable("write", &note, error));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// `FOLDER/Output/FILE.built`, beside the test's `%t`.
fn note(root: &Path, test: &Test) -> PathBuf {
    let (folder, file) = test.name.rsplit_once('/').unwrap_or(("", &test.name));
    root.join(folder).join(format!("Output/{file}.built"))
}

/// The verdict of a test whose program is known not to be built from its present text. One with no
/// note was built by lit, and is taken on trust.
pub(crate) fn stale(root: &Path, test: &Test) -> Option<Judgement> {
    let reason = match text::read(&note(root, test), 1 << 20).ok()?.trim() {
        digest if digest == test.digest => return None,
        "" => "its build failed in the build stage",
        _ => "the test has changed since the build stage",
    };
    Some(Judgement::not_run(Verdict::Unresolved, reason))
}
