//! What a job needs besides its commands, if its test belongs to a suite with lit's configs.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use harness_model::{Attempt, Test, Verdict};

/// One test's share.
#[derive(Clone, Debug)]
pub struct LitDialect {
    pub shell: Arc<LitShell>,
    /// `suite :: folder/file`.
    pub full_name: String,
    /// `FOLDER/Output/FILE` in the exec root: `%t` without its `.tmp`.
    pub base: PathBuf,
    pub group: Option<Group>,
    /// Runs the test in place of any shell.
    pub delegate: Option<Arc<dyn Delegate>>,
}

impl LitDialect {
    /// Where its commands start.
    pub fn folder(&self) -> &Path {
        self.base.ancestors().nth(2).unwrap_or(&self.base)
    }

    /// The test's path in the exec root, which leads to the site config if there is one.
    pub fn exec_path(&self) -> PathBuf {
        self.folder()
            .join(self.base.file_name().unwrap_or_default())
    }
}

/// What the tests of one config share.
#[derive(Debug)]
pub struct LitShell {
    /// The shell that gets the whole script, if not lit's own.
    pub external: Option<PathBuf>,
    pub pipefail: bool,
    /// The exec root has a config, so a path in it names a test.
    pub has_site_config: bool,
    pub builtin_filecheck: bool,
    /// A program that is not found is UNRESOLVED, and not a failure that XFAIL would excuse.
    pub requires_programs: bool,
    /// The interpreter and the folder of the lit package, which has its `cat` and `diff`.
    pub python: PathBuf,
    pub package: PathBuf,
    /// The process that read the configs. What they made lasts as long as it does.
    pub origin: Arc<dyn Debug + Send + Sync>,
}

/// A parallelism group.
#[derive(Clone, Copy, Debug)]
pub struct Group {
    /// Its position among the scheduler's resources, which is after all devices.
    pub resource: usize,
    /// How many of its tests may run at once.
    pub size: usize,
}

/// A test format whose own code runs a test.
pub trait Delegate: Debug + Send + Sync {
    /// One report for each of `tests`, or `None` if the run is stopping. `variables` go on top of
    /// the config's environment.
    fn execute(
        &self,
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

/// `FileCheck`, `FileCheck-22` or `filecheck`, in any folder.
pub fn is_filecheck(program: &str) -> bool {
    let name = program.rsplit('/').next().unwrap_or(program);
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || "-.".contains(c));
    unversioned.eq_ignore_ascii_case("FileCheck")
}
