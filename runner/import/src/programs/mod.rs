//! The reports of test programs. A case is named `PROGRAM/CASE`, as in a run.

pub(crate) mod catch2;
mod ctest;
pub(crate) mod deqp;
pub(crate) mod googletest;
mod opencl_cts;
#[cfg(test)]
mod tests;

use std::path::Path;

use harness_model::{Diagnostic, text};
use serde_json::Value;

use crate::xml::Element;
use crate::{Naming, Night};

/// `None` if no test program wrote this JSON.
pub(crate) fn from_json(
    path: &Path,
    json: &Value,
    naming: &Naming,
) -> Option<Result<Night, Diagnostic>> {
    let (night, program) = if json["testsuites"].is_array() {
        (googletest::from_json(json), "")
    } else if json["test-run"].is_object() {
        (catch2::from_json(json), string(&json["metadata"]["name"]))
    } else {
        return opencl_cts::from_json(path, json, naming);
    };
    Some(Ok(named(night, program, path, naming)))
}

/// `None` if no test program wrote this XML.
pub(crate) fn from_xml(path: &Path, root: &Element, naming: &Naming) -> Option<Night> {
    let first = |name| root.all(name).first().copied();
    let (suite, case) = (first("testsuite"), first("testcase"));
    let (night, program) = match (&*root.name, suite, case) {
        ("Catch" | "Catch2TestRun", ..) => (catch2::from_xml(root), root.get("name")),
        ("Site", ..) => (ctest::from_dashboard(root), ""),
        (_, Some(suite), Some(case)) if suite.get("hostname") == "tbd" => {
            let class = case.get("classname");
            let program = class.rsplit_once('.').map_or("", |(program, _)| program);
            (catch2::from_junit(root), program)
        }
        // lit gives a case no `status`.
        (_, _, Some(case)) if case.get("status").is_empty() => return None,
        ("testsuite", _, Some(_)) => (ctest::from_junit(root), ""),
        ("testsuites", _, Some(_)) => (googletest::from_xml(root), ""),
        _ => return None,
    };
    Some(named(night, program, path, naming))
}

/// Puts the program's name before each case. `reported` is what the report calls the program.
fn named(mut night: Night, reported: &str, path: &Path, naming: &Naming) -> Night {
    let reported = reported.rsplit(['/', '\\']).next().unwrap_or_default();
    let program = match (&naming.program, reported.trim_end_matches(".exe")) {
        (Some(given), _) => given.clone(),
        (None, "") => text::display_name(path.file_stem().unwrap_or_default()),
        (None, reported) => reported.to_owned(),
    };
    for entry in &mut night.entries {
        entry.name = format!("{program}/{}", entry.name);
        entry.suite = naming.suite.as_ref().unwrap_or(&program).clone();
        entry.failure.program.clone_from(&program);
    }
    night
}

/// The text of a JSON string; empty for anything else.
fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The items of a JSON array; none for anything else.
fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
