//! The lines of a journal. Fields may be added, each with a default; none may change its meaning.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use harness_model::{Device, Judgement, Problem, SuiteStamp};
use serde::{Deserialize, Serialize};

/// The first line: `{"format": 1, "run": HEADER}`.
#[derive(Serialize, Deserialize)]
pub(crate) struct Opening<H> {
    pub format: u32,
    pub run: H,
}

/// What is known before any test starts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Header {
    /// The version of `harness` that wrote it.
    pub harness: String,
    /// RFC 3339, in UTC.
    pub started: String,
    pub node: String,
    /// The command line after the program's name. Empty if imported.
    pub arguments: Vec<String>,
    /// The description of the run, from which `resume` plans. Without it, `arguments` are parsed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spec: Option<serde_json::Value>,
    pub directory: String,
    pub labels: BTreeMap<String, String>,
    /// The planted faults.
    pub plants: Vec<String>,
    pub suites: Vec<SuiteStamp>,
    /// The selected devices. The plan refers to them by position.
    pub devices: Vec<Device>,
    pub shard: Option<Shard>,
    pub filter: String,
    /// A fingerprint of the times that balanced the shards.
    pub timings: String,
    /// How many results the plan has.
    pub planned: usize,
    pub allow_empty: bool,
    /// The run was stopped while it probed or planned, so the plan may lack anything.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub stopped_while_planning: bool,
    /// What the selected tests depend on, by suite. Records of version 0.1.0 lack it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub inputs: BTreeMap<String, Inputs>,
    /// Why the run is incomplete from the start.
    pub problems: Vec<Problem>,
    /// What a reader should know, though the run is complete.
    pub warnings: Vec<String>,
}

/// Fingerprints of the files around a suite's tests, before sharding.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Inputs {
    /// Of the headers, scripts and `Inputs` in each folder, by its path from the suite's root.
    pub folders: BTreeMap<String, String>,
    /// Of the suite's expectations.
    pub rules: String,
}

/// `K/N`, with K from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

impl Shard {
    pub const MOST: usize = 100_000;
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.split_once('/');
        numbers
            .and_then(|(index, count)| {
                Some((index.trim().parse().ok()?, count.trim().parse().ok()?))
            })
            .filter(|&(index, count)| (1..=count).contains(&index) && count <= Self::MOST)
            .map(|(index, count)| Self { index, count })
            .ok_or_else(|| {
                format!(
                    "expected K/N with 1 <= K <= N <= {}, such as 2/4",
                    Self::MOST
                )
            })
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

/// Every later line. Slots are numbered from 0 in the order of the plan.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry<'a> {
    /// The slots of one test: each a case, and positions in the header's devices.
    Plan {
        suite: Cow<'a, str>,
        test: Cow<'a, str>,
        digest: Cow<'a, str>,
        slots: Vec<PlannedSlot<'a>>,
    },
    Start(usize),
    /// It has started, and now waits for a device.
    Wait(usize),
    /// A later result for a slot replaces an earlier one.
    Result(usize, Cow<'a, Judgement>),
    End {
        seconds: f64,
        problems: Cow<'a, [Problem]>,
    },
    Resume {
        started: Cow<'a, str>,
        node: Cow<'a, str>,
    },
}

pub(crate) type PlannedSlot<'a> = (Option<Cow<'a, str>>, Vec<usize>);
