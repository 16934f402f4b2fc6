//! The files of `--gtest_output=xml` and `--gtest_output=json`.

use std::sync::LazyLock;

use harness_model::Verdict;
use regex::Regex;
use serde_json::Value;

use super::{items, string};
use crate::entry::Entry;
use crate::xml::Element;
use crate::{Night, pattern, seconds};

/// The name for failures outside any case, as in `SetUpTestSuite`.
const OUTSIDE: &str = "(outside any case)";

/// A case in either format.
struct Case<'a> {
    suite: &'a str,
    name: &'a str,
    status: &'a str,
    result: &'a str,
    time: &'a str,
    timestamp: &'a str,
    failures: Vec<&'a str>,
    skip: Option<&'a str>,
}

pub(super) fn from_xml(root: &Element) -> Night {
    let mut entries = Vec::new();
    for suite in root.all("testsuite") {
        entries.extend(suite.all("testcase").into_iter().map(|case| {
            let failures = case.all("failure").into_iter().chain(case.all("error"));
            entry(Case {
                suite: suite.get("name"),
                name: case.get("name"),
                status: case.get("status"),
                result: case.get("result"),
                time: case.get("time"),
                timestamp: case.get("timestamp"),
                failures: failures.map(|failure| &*failure.text).collect(),
                skip: case.child("skipped").map(|skip| &*skip.text),
            })
        }));
    }
    Night {
        seconds: seconds(root.get("time")),
        ..Night::of(entries)
    }
}

pub(super) fn from_json(json: &Value) -> Night {
    let mut entries = Vec::new();
    for suite in items(&json["testsuites"]) {
        entries.extend(items(&suite["testsuite"]).iter().map(|case| {
            let failures = items(&case["failures"]).iter();
            entry(Case {
                suite: string(&suite["name"]),
                name: string(&case["name"]),
                status: string(&case["status"]),
                result: string(&case["result"]),
                time: string(&case["time"]),
                timestamp: string(&case["timestamp"]),
                failures: failures.map(|f| string(&f["failure"])).collect(),
                skip: case["skipped"][0]["message"].as_str(),
            })
        }));
    }
    Night {
        seconds: seconds(string(&json["time"])),
        started: string(&json["timestamp"]).parse().ok(),
        ..Night::of(entries)
    }
}

fn entry(case: Case) -> Entry {
    let name = if case.name.is_empty() {
        OUTSIDE
    } else {
        case.name
    };
    let new = |verdict| Entry::new(format!("{}.{name}", case.suite), verdict);
    let is_skipped = case.skip.is_some() || case.result.eq_ignore_ascii_case("skipped");
    let entry = if !case.failures.is_empty() {
        new(Verdict::Fail).saying(as_printed(&case.failures.join("\n")))
    } else if is_skipped && case.timestamp.starts_with("19") {
        // When SetUpTestSuite fails, the cases are reported as skipped, at the start of 1970.
        new(Verdict::Fail)
    } else if is_skipped {
        // The first line is the place of the GTEST_SKIP.
        let reason = case.skip.and_then(|skip| skip.lines().nth(1));
        new(Verdict::Unsupported).saying(reason.unwrap_or("skipped"))
    } else if case.status.eq_ignore_ascii_case("run") {
        new(Verdict::Pass)
    } else if case.status.is_empty() {
        new(Verdict::Unsupported).saying("only listed")
    } else {
        new(Verdict::Unsupported).saying("disabled")
    };
    entry.taking(seconds(case.time))
}

/// Failures as the program prints them. Its reports leave out the `: Failure` after each place.
pub(crate) fn as_printed(failures: &str) -> String {
    static PLACE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m)^(\S[^\n]*\.\w+:[0-9]+|unknown file)$"));
    PLACE.replace_all(failures, "$1: Failure").into_owned()
}
