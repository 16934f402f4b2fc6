//! One execution of a test on a device, before it is judged.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGKILL, SIGTERM};

use crate::{Outcome, Place, Verb};

#[derive(Clone, Debug, PartialEq)]
pub struct Attempt {
    /// `NotRun` if the test found, while it ran, that it does not apply to the device.
    pub outcome: Outcome,
    pub seconds: f64,
    /// How the deciding command ended.
    pub ending: Ending,
    /// The deciding command's program, without its folder; `harness check NAME` for a check.
    pub program: String,
    /// Set if that program is `harness check` or `harness launch`.
    pub verb: Option<Verb>,
    /// Why it did not pass, if it replied with a cause.
    pub cause: String,
    /// The deciding command's output; of a long one, the head and the tail.
    pub stdout: String,
    pub stderr: String,
    /// Some of that output is from the files to which the command redirected it.
    pub is_redirected: bool,
    /// Its RUN line.
    pub place: Option<Place>,
    /// What is worth saying about a pass.
    pub remark: String,
    pub metrics: Metrics,
    pub build: Build,
    /// One of its programs handles SIGTERM, so its status would not show that this signal ended it.
    pub handles_sigterm: bool,
}

impl Attempt {
    pub fn new(outcome: Outcome, ending: impl Into<Ending>) -> Self {
        Self {
            outcome,
            seconds: 0.0,
            ending: ending.into(),
            program: String::new(),
            verb: None,
            cause: String::new(),
            stdout: String::new(),
            stderr: String::new(),
            is_redirected: false,
            place: None,
            remark: String::new(),
            metrics: Metrics::new(),
            build: Build::default(),
            handles_sigterm: false,
        }
    }

    pub fn passed(remark: impl Into<String>) -> Self {
        Self {
            remark: remark.into(),
            ..Self::new(Outcome::Passed, Ending::Exit(0))
        }
    }

    pub fn output(&self) -> Output {
        Output {
            stdout: self.stdout.clone(),
            stderr: self.stderr.clone(),
        }
    }
}

/// How a command ended. Our decisions match on this, and only a rule's `signature` sees its text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Exit(i32),
    Signal(i32),
    /// With the limit that it passed.
    TimedOut(Duration),
    /// It succeeded under `not`.
    NoFailure,
    /// It exited with this status under `not --crash`.
    NoCrash(i32),
    /// It succeeded, but printed this line, which the suite's `fail-output` matches.
    Complaint(String),
    /// Any other end, in words for the user: `program not found: icpx`.
    Stated(String),
}

impl Ending {
    /// Whether SIGTERM ended it, or ended a child of the shell that it is.
    pub fn is_terminated(&self) -> bool {
        match *self {
            Self::Signal(signal) => signal == SIGTERM,
            Self::Exit(code) | Self::NoCrash(code) => code == 128 + SIGTERM,
            _ => false,
        }
    }

    /// Whether SIGKILL ended it, which only ever comes from outside.
    pub fn is_killed(&self) -> bool {
        *self == Self::Signal(SIGKILL)
    }
}

impl From<String> for Ending {
    fn from(words: String) -> Self {
        Self::Stated(words)
    }
}

impl From<&str> for Ending {
    fn from(words: &str) -> Self {
        Self::Stated(words.to_owned())
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Exit(code) => write!(f, "exit status {code}"),
            Self::Signal(number) => match signal_hook::low_level::signal_name(*number) {
                Some(name) => write!(f, "killed by {name}"),
                None => write!(f, "killed by signal {number}"),
            },
            Self::TimedOut(limit) => write!(f, "timed out after {} s", limit.as_secs_f64()),
            Self::NoFailure => f.write_str("it succeeded, but `not` expects a failure"),
            Self::NoCrash(code) => {
                write!(f, "exit status {code}, but `not --crash` expects a crash")
            }
            Self::Complaint(words) | Self::Stated(words) => f.write_str(words),
        }
    }
}

/// What a command printed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Output {
    pub stdout: String,
    pub stderr: String,
}

/// The numbers that a test measured, by name.
pub type Metrics = BTreeMap<String, Metric>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Metric {
    /// Always finite.
    pub value: f64,
    /// Empty for a plain count.
    #[serde(default)]
    pub unit: String,
}

/// What became of one command under `--cache`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CacheUse {
    Reused,
    Kept,
    /// What it made holds the path of `%t`, which the next run will not have.
    KeptForThisRun,
    /// With the reason.
    NotKept(String),
}

impl fmt::Display for CacheUse {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Reused => f.write_str("reused"),
            Self::Kept => f.write_str("built and kept"),
            Self::KeptForThisRun => f.write_str(
                "built, and of no use to another run, since what it made holds the path of %t",
            ),
            Self::NotKept(reason) => write!(f, "not kept, since {reason}"),
        }
    }
}

/// The part of a result's time that went into building, in a run with `--cache`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Build {
    pub seconds: f64,
    /// How many commands were taken from the cache, and how many ran.
    pub reused: u32,
    pub ran: u32,
}

impl Build {
    pub fn is_empty(&self) -> bool {
        self.reused + self.ran == 0
    }
}

impl std::ops::Add for Build {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            seconds: ((self.seconds + other.seconds) * 1e6).round() / 1e6,
            reused: self.reused + other.reused,
            ran: self.ran + other.ran,
        }
    }
}
