//! `--stage`: a run split between a machine that builds and one that has the devices.

use std::path::PathBuf;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Build,
    Run,
}

impl Stage {
    pub fn name(self) -> &'static str {
        match self {
            Self::Build => "build",
            Self::Run => "run",
        }
    }
}

impl FromStr for Stage {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut stages = [Self::Build, Self::Run].into_iter();
        let found = stages.find(|stage| stage.name() == text.trim());
        found.ok_or("expected `build` or `run`")
    }
}

/// What one job's build stage leaves for its run stage.
#[derive(Clone, Debug)]
pub struct StagedBuild {
    pub stage: Stage,
    /// Holds the files that the build made.
    pub folder: PathBuf,
    /// Of the test and its suite's config: both stages must have the same.
    pub fingerprint: String,
    /// The first line for the run stage; `None` if the build is all of the test.
    pub resumes_at: Option<usize>,
}

impl StagedBuild {
    /// Whether this RUN line belongs to the build stage.
    pub fn builds(&self, line: usize) -> bool {
        self.resumes_at.is_none_or(|first| line < first)
    }
}
