//! What lit wrote: its text log, its JSON or its JUnit.

mod json;
mod junit;
mod log;
mod margin;
mod shards;
#[cfg(test)]
mod tests;
mod trace;

use harness_model::Verdict;

use crate::entry::Entry;
pub(crate) use json::from_json;
pub(crate) use junit::from_junit;
pub(crate) use log::from_log;

/// The entry for `SUITE :: PATH`. A suite's name may itself hold ` :: `.
fn entry(full_name: &str, verdict: Verdict) -> Option<Entry> {
    let (suite, path) = full_name.rsplit_once(" :: ")?;
    // The GoogleTest format joins in its subfolder even when that is empty.
    let parts: Vec<_> = path.trim().split('/').filter(|p| !p.is_empty()).collect();
    Some(Entry {
        suite: suite.trim().to_owned(),
        ..Entry::new(parts.join("/"), verdict)
    })
}

/// The verdict for one of lit's result codes.
fn verdict_of(code: &str) -> Option<Verdict> {
    match code {
        // It failed, and passed once lit had updated its expected output.
        "FIXED" => Some(Verdict::FlakyPass),
        code => Verdict::ALL.into_iter().find(|known| known.name() == code),
    }
}

/// Tells from its output what kind of failure an entry is, where lit only says that it is one.
fn kind_of_failure(output: &str) -> Verdict {
    let heading = output.split("Command Output").next().unwrap_or_default();
    let says = |start| heading.lines().any(|line| line.starts_with(start));
    if says("Timeout: ") {
        Verdict::Timeout
    } else if says("Exit Code: 0") {
        Verdict::XPass
    } else if says("Test has ") || says("Exception during script execution") {
        Verdict::Unresolved
    } else {
        Verdict::Fail
    }
}

/// Works out from each entry's output which command failed, and how.
fn explained(mut entries: Vec<Entry>) -> Vec<Entry> {
    for entry in &mut entries {
        if entry.verdict == Verdict::Skipped && shards::is_case(&entry.name) {
            // lit has one code for an interruption and for GTEST_SKIP.
            (entry.verdict, entry.output) = (Verdict::Unsupported, "skipped".into());
        } else if entry.has_failed() && entry.failure.stdout.is_empty() {
            entry.failure = shards::failure(&entry.output)
                .unwrap_or_else(|| trace::failure(&entry.output, entry.verdict));
        }
    }
    entries
}

/// The tests that `lit --show-tests` lists.
pub(crate) fn from_listing(text: &str) -> Option<Vec<Entry>> {
    let (_, list) = text.split_once("-- Available Tests --")?;
    let entries = list.lines().filter_map(|line| entry(line, Verdict::Pass));
    let is_test = |entry: &Entry| shards::program_of(&entry.name).is_none();
    Some(entries.filter(is_test).collect())
}
