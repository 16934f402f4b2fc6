//! What other runners wrote, turned into records and rules.
//!
//! A record holds the results that its inputs name. Failures get the signatures that a run would
//! give them, so that an imported night can be compared with a run.

mod devices;
mod entry;
mod lists;
mod lit;
mod night;
mod programs;

use std::path::{Path, PathBuf};

use harness_model::{Diagnostic, Place, text};
use harness_program::xml;
use regex::Regex;
use serde_json::Value;

pub use devices::DeviceChoice;
pub use lists::{KnownFailures, RuleOptions};
pub use night::Night;

const LARGEST_INPUT: u64 = 1 << 30;

/// What several files hold together.
#[derive(Default)]
pub struct Inputs {
    /// `None` if no file has results.
    pub night: Option<Night>,
    pub lists: Vec<KnownFailures>,
}

/// The names that a test program's report does not give.
#[derive(Clone, Debug, Default)]
pub struct Naming {
    /// The default is the program's name.
    pub suite: Option<String>,
    /// The default is what the report says, or else its file's name.
    pub program: Option<String>,
}

impl Inputs {
    /// Reads files of any known formats.
    pub fn read(paths: &[PathBuf], naming: &Naming) -> Result<Self, Diagnostic> {
        let mut inputs = Self::default();
        for path in paths {
            let text = text::read(path, LARGEST_INPUT)?;
            if let Some(list) = KnownFailures::read(path, &text)? {
                inputs.lists.push(list);
            } else {
                let more = read_results(path, &text, naming)?;
                inputs.night.get_or_insert_default().add(path, more)?;
            }
        }
        Ok(inputs)
    }
}

/// Tells the format from the content. `path` names the input in messages, and may name a program.
fn read_results(path: &Path, text: &str, naming: &Naming) -> Result<Night, Diagnostic> {
    let start = text.trim_start();
    let is_xml = ["<?xml", "<testsuite", "<Catch", "<Site"].map(|tag| start.starts_with(tag));
    let night = if start.starts_with('{') {
        let json = parse_json(path, text)?;
        match programs::from_json(path, &json, naming) {
            Some(night) => night?,
            None => lit::from_json(path, json)?,
        }
    } else if is_xml.contains(&true) {
        let root = xml::parse(path, text)?;
        match programs::from_xml(path, &root, naming) {
            Some(night) => night,
            None => lit::from_junit(path, &root)?,
        }
    } else if programs::deqp::recognises(text) {
        programs::deqp::read(path, text, naming)?
    } else {
        lit::from_log(path, text)?
    };
    if night.entries.is_empty() && night.unnamed_passes == 0 {
        let error = Diagnostic::new("no result of lit or of a test program is named here");
        return Err(error.at(Place::file(path)).hint(
            "import reads lit's log, JSON and JUnit, the XML or JSON of GoogleTest, Catch2, CTest \
             and OpenCL-CTS, and deqp-runner's results.csv, none of them compressed",
        ));
    }
    Ok(night)
}

fn parse_json(path: &Path, text: &str) -> Result<Value, Diagnostic> {
    let whole = serde_json::from_str(text);
    // Catch2 leaves out the last brackets when a case crashes.
    let mended = |error| match serde_json::from_str::<Value>(&format!("{text}]}}}}")) {
        Ok(json) if json.get("test-run").is_some() => Ok(programs::catch2::cut_short(json)),
        _ => Err(error),
    };
    whole.or_else(mended).map_err(|error: serde_json::Error| {
        let message = format!("this JSON is damaged or cut short: {error}");
        Diagnostic::new(message).at(Place::line(path, error.line()))
    })
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is fixed")
}

/// A duration as reports write it: `0.25` or `0.25s`. Anything else is no time.
fn seconds(text: &str) -> f64 {
    let number = text.trim().trim_end_matches('s').parse().ok();
    number
        .filter(|number: &f64| number.is_finite() && *number >= 0.0)
        .unwrap_or_default()
}
