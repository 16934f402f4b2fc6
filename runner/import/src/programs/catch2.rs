//! The files of Catch2's reporters `xml`, `junit` and `json`. A failure's output is put together as
//! the console would have shown it.

use std::collections::BTreeMap;

use harness_model::Verdict;
use harness_program::{HIP_SKIP, failed_assertions};
use serde_json::Value;

use super::{items, string};
use crate::entry::{End, Entry};
use crate::xml::Element;
use crate::{Night, seconds};

const CUT_SHORT: &str = "cut-short";
const SECTIONS: &str = "Catch2's JUnit does not tell a section from a case with a slash in its \
    name, and may leave out cases without assertions; its own XML (`-r xml`) is exact";

pub(super) fn from_xml(root: &Element) -> Night {
    let read = |case: &Element| {
        let new = |verdict| Entry::new(case.get("name"), verdict);
        let Some(overall) = case.child("OverallResult") else {
            return new(Verdict::Unresolved).ending(End::Said("the case has no result".into()));
        };
        let printed = ["StdOut", "StdErr"].map(|stream| overall.text_of(stream));
        let skip = case.all("Skip").first().map(|skip| &*skip.text);
        let entry = if overall.get("success") != "true" {
            let fatal = case.all("FatalErrorCondition");
            let end = fatal.first().and_then(|fatal| crash(&fatal.text));
            let output = failed_assertions(case) + &printed.join("\n");
            new(Verdict::Fail)
                .saying(output)
                .ending(end.unwrap_or_default())
        } else if skip.is_some() || printed[0].contains(HIP_SKIP) {
            new(Verdict::Unsupported).saying(skip.unwrap_or(printed[0]))
        } else {
            new(Verdict::Pass)
        };
        entry.taking(seconds(overall.get("durationInSeconds")))
    };
    night(root.all("TestCase").into_iter().map(read).collect())
}

/// `SIGSEGV - Segmentation violation signal`.
fn crash(message: &str) -> Option<End> {
    let signal = message.lines().find_map(|line| {
        let (name, _) = line.trim().split_once(" - ")?;
        name.starts_with("SIG").then_some(name)
    });
    signal.map(End::of_signal)
}

pub(super) fn from_junit(root: &Element) -> Night {
    let rows = root.all("testcase");
    // A row is `CASE` or `CASE/SECTION`. Rows that share their first part are taken as one case.
    let first = |row: &&Element| {
        row.get("name")
            .split('/')
            .next()
            .unwrap_or_default()
            .to_owned()
    };
    let mut cases = BTreeMap::<_, Vec<&Element>>::new();
    for row in &rows {
        cases.entry(first(row)).or_default().push(row);
    }
    let read = |(shared, rows): (String, Vec<&Element>)| {
        let name = if let [only] = rows[..] {
            only.get("name")
        } else {
            &shared
        };
        let skip = rows.iter().find_map(|row| row.child("skipped"));
        let may_fail = skip.is_some_and(|skip| skip.get("message").contains("!mayfail"));
        let failures = rows.iter().flat_map(|row| &row.children);
        let failures: Vec<_> = failures
            .filter(|child| child.name == "failure" || child.name == "error")
            .collect();
        let entry = if !failures.is_empty() && !may_fail {
            let output: String = failures.iter().map(|f| junit_failure(f)).collect();
            let end = crash(&output).unwrap_or_default();
            Entry::new(name, Verdict::Fail).saying(output).ending(end)
        } else if let Some(skip) = skip.filter(|_| !may_fail) {
            let reason = skip.text.lines().nth(1).unwrap_or("skipped");
            Entry::new(name, Verdict::Unsupported).saying(reason)
        } else {
            Entry::new(name, Verdict::Pass)
        };
        entry.taking(rows.iter().map(|row| seconds(row.get("time"))).sum())
    };
    Night {
        warnings: vec![SECTIONS.into()],
        ..night(cases.into_iter().map(read).collect())
    }
}

/// `FAILED:`, what failed, and `at FILE:LINE`.
fn junit_failure(failure: &Element) -> String {
    let (what, place) = failure
        .text
        .rsplit_once("at ")
        .unwrap_or((&failure.text, ""));
    let what = what.trim_start_matches("FAILED:\n");
    let heading = match &*failure.name {
        _ if what.starts_with(' ') => "",
        "error" if crash(what).is_some() => "due to a fatal error condition:\n  ",
        "error" => "due to unexpected exception with message:\n  ",
        _ => "explicitly with message:\n  ",
    };
    format!("{place}: FAILED:\n{heading}{what}\n")
}

/// Marks a report whose end was missing.
pub(crate) fn cut_short(mut json: Value) -> Value {
    json[CUT_SHORT] = true.into();
    json
}

/// This format says which cases failed, but not why.
pub(super) fn from_json(json: &Value) -> Night {
    let read = |case: &Value| {
        let has = |kind| case["totals"]["assertions"][kind].as_u64().unwrap_or(0) > 0;
        let mut runs = items(&case["runs"]).iter();
        let skipped = runs.any(|run| string(&run["captured-stdout"]).contains(HIP_SKIP));
        let new = |verdict| Entry::new(string(&case["test-info"]["name"]), verdict);
        if has("failed") || !case["totals"].is_object() {
            new(Verdict::Fail)
        } else if has("skipped") || skipped {
            new(Verdict::Unsupported).saying("skipped")
        } else {
            new(Verdict::Pass)
        }
    };
    let cases = items(&json["test-run"]["test-cases"]);
    let mut entries: Vec<_> = cases.iter().map(read).collect();
    if let Some(last) = entries.last_mut().filter(|_| json[CUT_SHORT] == true) {
        (last.verdict, last.failure.end) = (Verdict::Fail, End::Crash(String::new()));
    }
    night(entries)
}

/// A crash ends the program, and its report does not name the cases that were left.
fn night(entries: Vec<Entry>) -> Night {
    let crashed = entries
        .iter()
        .filter(|e| matches!(e.failure.end, End::Signal(_) | End::Crash(_)));
    let gap = |entry: &Entry| {
        format!(
            "the program crashed in `{}`, and ran no later case",
            entry.name
        )
    };
    Night {
        gaps: crashed.map(gap).collect(),
        ..Night::of(entries)
    }
}
