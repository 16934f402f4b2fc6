//! How the runner calls a check, and what our own programs reply.
//!
//! An exit status cannot say enough: a driver may exit with any status, and FileCheck's status 1
//! stands for a mismatch and for a misspelt option alike. So a resident worker sends a [`Reply`]
//! on its channel, and a process of ours appends one to the file that [`REPLIES`] names, which also
//! works behind `sh -c`.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{CacheUse, Metrics};

/// The hidden subcommand of a resident worker. Its arguments are the API and the planted faults.
pub const WORKER: &str = "__worker";
/// The variable that names the file for replies, which holds one on each line.
pub const REPLIES: &str = "HARNESS_REPLIES";
/// The option of a check or a launch that runs another one first, in the same process.
pub const AFTER: &str = "--after";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verb {
    Check,
    Launch,
}

/// One `harness check` or `harness launch`, for the process that holds the driver.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckCall<S = String> {
    pub verb: Verb,
    /// In the numbering of that driver.
    pub devices: Vec<usize>,
    pub arguments: Vec<S>,
    /// The working directory, as [`crate::text::embed`] writes it.
    pub directory: Option<String>,
    /// It was sent before the last call's reply, and must not run unless that was [sound](Answer::is_sound).
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_ahead: bool,
}

impl<S> CheckCall<S> {
    pub fn new(verb: Verb, devices: Vec<usize>, arguments: Vec<S>) -> Self {
        Self {
            verb,
            devices,
            arguments,
            directory: None,
            is_ahead: false,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Answer {
    #[default]
    Right,
    Wrong,
    /// It could not do its job, so it found nothing either way.
    Unable,
    /// The device does not claim the feature.
    NotClaimed,
    /// The driver ended the process in the middle of a check.
    Unfinished,
}

impl Answer {
    /// Whether the process may serve again. One in which anything failed may be damaged.
    pub fn is_sound(self) -> bool {
        matches!(self, Self::Right | Self::NotClaimed)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub answer: Answer,
    /// The exit status that goes with it.
    pub status: u8,
    /// What is worth saying about a pass.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub remark: String,
    /// Why a check did not pass, in one line.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub cause: String,
    /// The end of a check's standard output. A worker sends it here, since a write to its pipe would
    /// wake the runner a second time.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub printed: String,
    #[serde(default, skip_serializing_if = "Metrics::is_empty")]
    pub metrics: Metrics,
    /// Further results, in a form that the check defines.
    #[serde(default, skip_serializing_if = "serde_json::Value::is_null")]
    pub details: serde_json::Value,
    /// From the build cache: what became of the command, and its seconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cache: Option<(CacheUse, f64)>,
}

impl Reply {
    pub fn new(answer: Answer, status: u8) -> Self {
        Self {
            answer,
            status,
            ..Self::default()
        }
    }

    /// What a check means by this exit status.
    pub fn of_check(status: u8) -> Self {
        let answer = match status {
            0 => Answer::Right,
            2 | 3 => Answer::Unable,
            77 => Answer::NotClaimed,
            _ => Answer::Wrong,
        };
        Self::new(answer, status)
    }

    /// For a check whose process exited with `status` before the check had replied.
    pub fn of_early_exit(status: i32) -> Self {
        match status {
            // This is how a kernel that crashes its reference is reported, and it blames the test.
            2 => Self::of_check(2),
            _ => Self::new(Answer::Unfinished, 1),
        }
    }

    pub fn early_exit_message(status: i32) -> String {
        format!("the process exited with status {status} in the middle of the check")
    }

    /// Leaves it for the runner, if one started this process, and returns its status.
    pub fn send(&self) -> u8 {
        if let (Some(path), Ok(mut line)) = (std::env::var_os(REPLIES), serde_json::to_vec(self)) {
            line.push(b'\n');
            let file = File::options().create(true).append(true).open(path);
            let _the_status_remains = file.and_then(|mut file| file.write_all(&line));
        }
        self.status
    }

    /// Those that were sent to `path` since the last call.
    pub fn take_all(path: &Path) -> Vec<Self> {
        let Ok(lines) = fs::read(path) else {
            return Vec::new();
        };
        let _ = fs::remove_file(path);
        let lines = lines.split(|&byte| byte == b'\n');
        lines.flat_map(serde_json::from_slice).collect()
    }
}
