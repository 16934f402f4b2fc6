//! What the command line says about planning, to every format.

use std::path::PathBuf;
use std::time::Duration;

use crate::{Filter, Stage};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The folder for all jobs' files.
    pub scratch: PathBuf,
    pub filter: Filter,
    pub timeout: Option<Duration>,
    pub build_timeout: Option<Duration>,
    pub retry_skipped: bool,
    /// Each test runs once on any one of several equal devices.
    pub spread: bool,
    /// What `harness check` needs besides `--device`.
    pub check_options: Vec<String>,
    pub stage: Option<Stage>,
    /// Where the build stage leaves its files for the run stage.
    pub build_folder: PathBuf,
}
