//! What a script in lit's dialect needs besides its commands.

use std::path::{Path, PathBuf};
use std::sync::Arc;

/// One test's share.
#[derive(Clone, Debug)]
pub struct LitDialect {
    pub shell: Arc<LitShell>,
    /// `suite :: folder/file`.
    pub full_name: String,
    /// `FOLDER/Output/FILE` in the exec root: `%t` without its `.tmp`.
    pub base: PathBuf,
}

impl LitDialect {
    /// Where its commands start.
    pub fn folder(&self) -> &Path {
        self.base.ancestors().nth(2).unwrap_or(&self.base)
    }
}

/// What the tests of one config share.
#[derive(Debug)]
pub struct LitShell {
    /// The shell that gets the whole script, if not lit's own.
    pub external: Option<PathBuf>,
    pub pipefail: bool,
    pub builtin_filecheck: bool,
    /// A program that is not found is UNRESOLVED, and not a failure that XFAIL would excuse.
    pub requires_programs: bool,
    /// The interpreter and the folder of the lit package, which has its `cat` and `diff`.
    pub python: PathBuf,
    pub package: PathBuf,
}

/// `FileCheck`, `FileCheck-22` or `filecheck`, in any folder.
pub fn is_filecheck(program: &str) -> bool {
    let name = program.rsplit('/').next().unwrap_or(program);
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || "-.".contains(c));
    unversioned.eq_ignore_ascii_case("FileCheck")
}
