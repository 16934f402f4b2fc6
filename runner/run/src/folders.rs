//! Where records go, and where a run works.

use std::path::{Path, PathBuf};

use harness_model::{Diagnostic, text};
use harness_record::{Header, holds_a_run};

use crate::timestamp;

/// Where records go unless `--out` says otherwise.
pub const RUNS: &str = ".harness/runs";

/// A new folder below [`RUNS`], whose name sorts by time.
pub fn new_folder() -> PathBuf {
    let digits: String = timestamp().chars().filter(char::is_ascii_digit).collect();
    let (day, time) = digits.split_at(8);
    Path::new(RUNS).join(format!("{day}-{time}-{}", std::process::id()))
}

/// The whole path of `folder`, unless it holds a record already.
pub fn unused_record(folder: &Path) -> Result<PathBuf, Diagnostic> {
    if holds_a_run(folder) {
        let error = Diagnostic::io("start a run in", folder, "it already holds a record");
        return Err(error.hint("choose another --out, or go on with that run by `harness resume`"));
    }
    absolute(folder)
}

pub(crate) fn absolute(path: &Path) -> Result<PathBuf, Diagnostic> {
    std::path::absolute(path).map_err(|error| Diagnostic::io("find", path, error))
}

/// Goes to where that run was started, since its paths are relative to there.
pub(crate) fn enter_directory(header: &Header) -> Result<(), Diagnostic> {
    let directory = PathBuf::from(text::to_os(&header.directory));
    std::env::set_current_dir(&directory)
        .map_err(|error| Diagnostic::io("enter the run's folder", &directory, error))
}
