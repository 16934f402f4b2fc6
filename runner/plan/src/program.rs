//! Test programs, which list their own cases and run many of them in one process.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

pub use harness_suite::ProgramFormat;

/// A test program as one device sees it.
#[derive(Clone, Debug)]
pub struct Program {
    pub format: ProgramFormat,
    /// The program itself; for CTest the build folder, and for piglit the test file.
    pub path: PathBuf,
    /// What to start, with the user's own arguments, as [`harness_model::text::embed`] gives them.
    pub command: Vec<String>,
    /// The working directory.
    pub folder: PathBuf,
    /// The variables that narrow it to its device.
    pub mask: BTreeMap<String, String>,
    /// Its cases rely on each other, so they are not divided among processes.
    pub is_indivisible: bool,
}

/// One case of a test program. Each is a job of its own, and the run gathers them into batches.
#[derive(Clone, Debug)]
pub struct Case {
    pub program: Arc<Program>,
    /// As the program lists it.
    pub name: String,
    /// What picks it in the program's own means of selecting.
    pub selector: String,
}
