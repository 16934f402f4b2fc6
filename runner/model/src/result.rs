//! One result: which test on which device, what happened, and what that means.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Build, Device, DeviceId, Metrics, Output, Place};

/// What happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Passed,
    Failed,
    Crashed,
    TimedOut,
    /// The test is broken, or a program or device that it needs is missing.
    CouldNotRun,
    /// It does not apply here, or the run ended first.
    NotRun,
}

impl Outcome {
    /// Whether the test ran and did not pass.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Crashed | Self::TimedOut)
    }
}

/// What an outcome means, in lit's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Verdict {
    Pass,
    FlakyPass,
    XFail,
    Unsupported,
    Skipped,
    Fail,
    XPass,
    Timeout,
    Unresolved,
}

impl Verdict {
    pub const ALL: [Self; 9] = [
        Self::Pass,
        Self::FlakyPass,
        Self::XFail,
        Self::Unsupported,
        Self::Skipped,
        Self::Fail,
        Self::XPass,
        Self::Timeout,
        Self::Unresolved,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "PASS",
            Self::FlakyPass => "FLAKYPASS",
            Self::XFail => "XFAIL",
            Self::Unsupported => "UNSUPPORTED",
            Self::Skipped => "SKIPPED",
            Self::Fail => "FAIL",
            Self::XPass => "XPASS",
            Self::Timeout => "TIMEOUT",
            Self::Unresolved => "UNRESOLVED",
        }
    }

    pub fn is_unexpected(self) -> bool {
        matches!(
            self,
            Self::Fail | Self::XPass | Self::Timeout | Self::Unresolved
        )
    }

    /// Whether the test was tried.
    pub fn ran(self) -> bool {
        !matches!(self, Self::Unsupported | Self::Skipped)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A test file.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Test {
    pub suite: String,
    /// Its path from the suite's root.
    pub name: String,
    /// A fingerprint of its text; empty where that is not known.
    pub digest: String,
}

/// The place for exactly one verdict: a test, a case of its matrix, and a device.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slot {
    pub test: Arc<Test>,
    /// `src=device,dst=host`.
    pub case: Option<Arc<str>>,
    /// None, one, or a device and then its peers.
    pub devices: Arc<[Arc<Device>]>,
}

impl Slot {
    pub fn device(&self) -> Option<&Arc<Device>> {
        self.devices.first()
    }

    pub fn peers(&self) -> &[Arc<Device>] {
        self.devices.get(1..).unwrap_or_default()
    }

    /// `usm/copy2d.test [src=device,dst=host]`.
    pub fn title(&self) -> String {
        match &self.case {
            Some(case) => format!("{} [{case}]", self.test.name),
            None => self.test.name.clone(),
        }
    }

    /// The ids of its devices: `cuda:0+cuda:1`.
    pub fn ids(&self) -> String {
        let ids: Vec<_> = self
            .devices
            .iter()
            .map(|device| device.id.to_string())
            .collect();
        ids.join("+")
    }

    /// The keys of its devices, joined like [`Slot::ids`].
    pub fn keys(&self) -> String {
        let keys: Vec<_> = self
            .devices
            .iter()
            .map(|device| device.key.as_str())
            .collect();
        keys.join("+")
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.device() {
            Some(_) => write!(f, "{}  {}", self.title(), self.ids()),
            None => f.write_str(&self.title()),
        }
    }
}

/// The `name=value` features of a case.
pub fn case_settings(case: Option<&str>) -> impl Iterator<Item = &str> {
    case.into_iter().flat_map(|case| case.split(','))
}

/// What became of a slot. This is what the journal stores.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Judgement {
    pub outcome: Outcome,
    pub verdict: Verdict,
    /// How often it ran, with retries and `--repeat`.
    pub attempts: u32,
    /// How many of the attempts passed.
    pub passes: u32,
    pub seconds: f64,
    /// One line: the cause of a failure, why it did not run or was expected to fail, or a
    /// remark on a pass.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reason: String,
    /// The cause of a failure without what varies from run to run.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub signature: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<Box<Detail>>,
}

impl Judgement {
    /// For a slot in which nothing was executed.
    pub fn not_run(verdict: Verdict, reason: impl Into<String>) -> Self {
        let broken = verdict == Verdict::Unresolved;
        let reason = reason.into();
        Self {
            outcome: if broken {
                Outcome::CouldNotRun
            } else {
                Outcome::NotRun
            },
            verdict,
            attempts: 0,
            passes: 0,
            seconds: 0.0,
            signature: if broken {
                reason.clone()
            } else {
                String::new()
            },
            reason,
            detail: None,
        }
    }

    pub fn detail_mut(&mut self) -> &mut Detail {
        self.detail.get_or_insert_default()
    }
}

/// What most passes do without.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Detail {
    /// The RUN line that failed, or the directive that is wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<Place>,
    /// A shell command that repeats it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub again: String,
    /// Set if that command is a check or a launch, and so takes `--reproducer`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verb: Option<crate::Verb>,
    /// The commands and their output: relative to the record in the journal, whole once read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log: Option<PathBuf>,
    /// The expectation rule that decided.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<Place>,
    /// The inline XFAIL that decided, with its text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub xfail: Option<Place>,
    /// Under `--spread`: the device that ran it. Its slot names the first of those that could have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ran_on: Option<DeviceId>,
    /// The other signatures that earlier releases gave this failure, a line each.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub former_signatures: String,
    /// Hints and observations, a line each.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(skip_serializing_if = "Metrics::is_empty")]
    pub metrics: Metrics,
    #[serde(skip_serializing_if = "Build::is_empty")]
    pub build: Build,
    /// What the deciding command of a failure printed. The journal moves it to a file beside the log.
    #[serde(skip)]
    pub output: Option<Box<Output>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TestResult {
    pub slot: Slot,
    /// The machine that ran it.
    pub node: Arc<str>,
    pub judgement: Judgement,
}
