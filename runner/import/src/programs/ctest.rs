//! The file of `ctest --output-junit`, and the `Test.xml` of `ctest -T Test`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use harness_model::{Verdict, text};
use jiff::Timestamp;
use miniz_oxide::inflate::decompress_to_vec_zlib_with_limit;

use crate::entry::{End, Entry};
use crate::xml::Element;
use crate::{Night, seconds};

/// The most output that is unpacked for one test.
const LARGEST_OUTPUT: usize = 64 << 20;

pub(super) fn from_junit(root: &Element) -> Night {
    let read = |case: &Element| {
        let message = |name| case.child(name).map_or("", |child| child.get("message"));
        let (name, output) = (case.get("name"), case.text_of("system-out"));
        let entry = match case.get("status") {
            "run" => Entry::new(name, Verdict::Pass),
            "fail" => failed(name, message("failure"), output),
            "disabled" => not_run(name, "Disabled", output),
            _ => not_run(name, message("skipped"), output),
        };
        entry.taking(seconds(case.get("time")))
    };
    Night {
        seconds: seconds(root.get("time")),
        ..Night::of(root.all("testcase").into_iter().map(read).collect())
    }
}

pub(super) fn from_dashboard(root: &Element) -> Night {
    let read = |test: &Element| {
        let measurements = test.all("NamedMeasurement");
        let value = |name| {
            let found = measurements.iter().find(|m| m.get("name") == name);
            found.map_or("", |measurement| measurement.text_of("Value"))
        };
        let printed = test.all("Measurement").pop();
        let output = printed
            .and_then(|m| unpacked(m.child("Value")?))
            .unwrap_or_default();
        let name = test.text_of("Name");
        let mut entry = match test.get("Status") {
            "passed" => Entry::new(name, Verdict::Pass),
            "failed" => failed(name, value("Exit Code"), &output),
            _ => not_run(name, value("Completion Status"), &output),
        };
        entry.failure.again = test.text_of("FullCommandLine").to_owned();
        entry.taking(seconds(value("Execution Time")))
    };
    let testing = root.child("Testing");
    let tests = testing.iter().flat_map(|testing| &testing.children);
    let start = testing.and_then(|testing| testing.text_of("StartTestTime").parse().ok());
    Night {
        started: start.and_then(|start| Timestamp::from_second(start).ok()),
        ..Night::of(tests.filter(|test| test.name == "Test").map(read).collect())
    }
}

fn unpacked(value: &Element) -> Option<String> {
    if value.get("compression").is_empty() {
        return Some(value.text.clone());
    }
    let packed = STANDARD.decode(value.text.replace(char::is_whitespace, ""));
    let bytes = decompress_to_vec_zlib_with_limit(&packed.ok()?, LARGEST_OUTPUT);
    Some(text::decode(&bytes.ok()?))
}

/// `how` is CTest's word for the failure. The JUnit of CTest 3.25 has none.
fn failed(name: &str, how: &str, output: &str) -> Entry {
    let (verdict, end) = match how {
        "Timeout" => (Verdict::Timeout, End::TimedOut(None)),
        _ if how.is_empty() || how == "Failed" || how.contains("regular expression") => {
            (Verdict::Fail, End::Unknown)
        }
        _ => (Verdict::Fail, End::Crash(String::new())),
    };
    Entry::new(name, verdict).saying(output).ending(end)
}

/// CTest writes a missing program or a failed fixture as it does a skip, and counts it as a failure.
fn not_run(name: &str, why: &str, output: &str) -> Entry {
    let last_line = output.lines().rfind(|line| !line.trim().is_empty());
    let reason = last_line.unwrap_or(why);
    if why == "Disabled" || why.starts_with("SKIP_") {
        Entry::new(name, Verdict::Unsupported).saying(reason)
    } else {
        let entry = Entry::new(name, Verdict::Unresolved).saying(output);
        entry.ending(End::Said(reason.to_owned()))
    }
}
