//! The file that `lit --xunit-xml-output` writes.

use std::path::Path;

use harness_model::{Diagnostic, Place, Verdict};

use super::{entry, explained, kind_of_failure, shards};
use crate::entry::Entry;
use crate::xml::Element;
use crate::{Night, seconds};

const WARNING: &str = "lit's JUnit writes XFAIL and FLAKYPASS as passes, and so does this record; \
    its JSON (`lit -o`) tells them apart";

pub(crate) fn from_junit(path: &Path, root: &Element) -> Result<Night, Diagnostic> {
    if root.name == "testsuites" && root.get("name") == "harness" {
        let message = "harness wrote this JUnit, and its run has a record already";
        return Err(Diagnostic::new(message).at(Place::file(path)));
    }
    let mut entries = Vec::new();
    for suite in root.all("testsuite") {
        let cases = suite.all("testcase").into_iter();
        entries.extend(cases.filter_map(|case| read_case(suite.get("name"), case)));
    }
    Ok(Night {
        seconds: seconds(root.get("time")),
        warnings: vec![WARNING.into()],
        ..Night::of(explained(shards::into_cases(entries)))
    })
}

/// `None` for a test that was not selected.
fn read_case(suite: &str, case: &Element) -> Option<Entry> {
    let (verdict, output) = if let Some(failure) = case.child("failure") {
        (kind_of_failure(&failure.text), &*failure.text)
    } else if let Some(error) = case.child("error") {
        (Verdict::Unresolved, &*error.text)
    } else {
        match case.child("skipped").map(|skipped| skipped.get("message")) {
            None => (Verdict::Pass, ""),
            Some("User interrupt") => (Verdict::Skipped, ""),
            Some(reason) if reason.starts_with("Test not selected") => return None,
            Some(reason) => (Verdict::Unsupported, reason),
        }
    };
    // The class is `suite.folder`, or `suite.suite` at the root.
    let class = case.get("classname");
    let folder = class.strip_prefix(&format!("{suite}.")).unwrap_or(class);
    let folder = if folder == suite { "" } else { folder };
    let name = format!("{suite} :: {folder}/{}", case.get("name"));
    let mut entry = entry(&name, verdict)?.taking(seconds(case.get("time")));
    entry.output = output.to_owned();
    Some(entry)
}
