//! Earlier runs' times, which order and divide the work. They are a convenience: a file that cannot
//! be read changes no verdict.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use harness_model::Diagnostic;
use harness_plan::Timings;
use harness_record::Record;

/// The slow tests of earlier runs from this folder.
const FILE: &str = ".harness/timings.json";
/// Quicker tests are not worth remembering.
const SLOW_MILLISECONDS: u64 = 250;

pub fn of_record(path: &Path) -> Result<Timings, Diagnostic> {
    Record::open_all(&[path]).map(|record| of(&record, 0.0))
}

fn of(record: &Record, at_least: f64) -> Timings {
    let mut timings = Timings::default();
    let ran = record
        .results
        .iter()
        .filter(|result| result.judgement.verdict.ran() && result.judgement.seconds >= at_least);
    ran.for_each(|result| timings.add(&result.slot, result.judgement.seconds));
    timings
}

/// The slow tests that [`remember`] has seen.
pub fn recall() -> Timings {
    let times: Option<BTreeMap<u64, u64>> = fs::read(FILE)
        .ok()
        .and_then(|bytes| serde_json::from_slice(&bytes).ok());
    Timings(times.unwrap_or_default())
}

pub fn remember(record: &Record) {
    let mut slow = of(record, SLOW_MILLISECONDS as f64 / 1000.0).0;
    if !slow.is_empty() {
        let mut all = recall().0;
        all.append(&mut slow);
        let _ = fs::write(FILE, serde_json::json!(all).to_string());
    }
}
