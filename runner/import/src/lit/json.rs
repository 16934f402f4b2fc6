//! The file that `lit -o` writes.

use std::path::Path;

use harness_model::{Diagnostic, Place};
use serde::Deserialize;
use serde_json::Value;

use super::{entry, explained, shards, verdict_of};
use crate::Night;

#[derive(Deserialize)]
struct Report {
    elapsed: Option<f64>,
    tests: Vec<Test>,
}

#[derive(Deserialize)]
struct Test {
    name: String,
    code: String,
    output: Option<String>,
    elapsed: Option<f64>,
}

pub(crate) fn from_json(path: &Path, json: Value) -> Result<Night, Diagnostic> {
    let refuse = |message| Diagnostic::new(message).at(Place::file(path));
    let report: Report = serde_json::from_value(json).map_err(|error| {
        refuse(format!(
            "this is not the JSON of lit, GoogleTest, Catch2 or OpenCL-CTS: {error}"
        ))
    })?;
    let mut entries = Vec::new();
    for test in report.tests.into_iter().filter(|t| t.code != "EXCLUDED") {
        let Test { name, code, .. } = &test;
        let verdict = verdict_of(code)
            .ok_or_else(|| refuse(format!("`{name}` has the unknown result code `{code}`")))?;
        let mut entry = entry(name, verdict)
            .ok_or_else(|| refuse(format!("`{name}` is not of the form `SUITE :: TEST`")))?;
        entry.output = test.output.unwrap_or_default().replace("\r\n", "\n");
        entries.push(entry.taking(test.elapsed.unwrap_or_default()));
    }
    Ok(Night {
        seconds: report.elapsed.unwrap_or_default(),
        ..Night::of(explained(shards::into_cases(entries)))
    })
}
