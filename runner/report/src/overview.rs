//! What every report says about a run as a whole, worded once.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use harness_model::{Counts, Device, Exit, Problem, ProblemKind, TestResult, Verdict, text};
use harness_record::{Header, Record};

use crate::groups::{gather, tally};

/// The circumstances of one run, or of several merged.
pub(crate) struct Overview<'a> {
    /// Where merged records disagree, a label has several values, joined by commas.
    pub labels: BTreeMap<&'a str, String>,
    pub plants: BTreeSet<&'a str>,
    pub warnings: Vec<&'a str>,
}

impl<'a> Overview<'a> {
    pub fn of(headers: impl IntoIterator<Item = &'a Header>) -> Self {
        let mut labels = BTreeMap::<_, BTreeSet<_>>::new();
        let mut plants = BTreeSet::new();
        let mut warnings = Vec::new();
        for header in headers {
            for (name, value) in &header.labels {
                let values = labels.entry(name.as_str()).or_default();
                values.insert(value.as_str());
            }
            plants.extend(header.plants.iter().map(String::as_str));
            warnings.extend(header.warnings.iter().map(String::as_str));
        }
        let joined = |(name, values)| (name, Vec::from_iter(values).join(","));
        Self {
            labels: labels.into_iter().map(joined).collect(),
            plants,
            warnings: tally(warnings).into_iter().map(|(text, _)| text).collect(),
        }
    }

    /// `sycl=0e49948, branch=main`.
    pub fn label_list(&self) -> Option<String> {
        let labels = self.labels.iter();
        let labels: Vec<_> = labels
            .map(|(name, value)| format!("{name}={value}"))
            .collect();
        (!labels.is_empty()).then(|| labels.join(", "))
    }

    pub fn plant_list(&self) -> Option<String> {
        let plants = Vec::from_iter(self.plants.iter().copied());
        (!plants.is_empty()).then(|| plants.join(", "))
    }
}

/// Why the record is incomplete: never empty if it is.
pub(crate) fn problems(record: &Record) -> Vec<Problem> {
    if record.problems.is_empty() && !record.is_complete() {
        let skipped = text::count(record.counts().get(Verdict::Skipped), "result");
        let message = format!("the run left {skipped} SKIPPED");
        return vec![Problem::new(ProblemKind::Unfinished, "run", message)];
    }
    record.problems.clone()
}

/// The run's exit status in a word.
pub(crate) fn conclusion(record: &Record) -> &'static str {
    match record.exit() {
        Exit::Success => "Passed",
        Exit::Unexpected => "Failed",
        Exit::Incomplete | Exit::BadInput => "Incomplete",
        Exit::RunnerFault => "Aborted",
    }
}

/// The names of the suites, for a title.
pub fn suite_list<'a>(headers: impl IntoIterator<Item = &'a Header>) -> String {
    let suites = headers.into_iter().flat_map(|header| &header.suites);
    let names: BTreeSet<_> = suites.map(|suite| suite.name.as_str()).collect();
    Vec::from_iter(names).join(", ")
}

/// The counts of one device with one driver. A pair's results count towards its first device.
pub(crate) struct DeviceCounts<'a> {
    /// `None` gathers the tests that use no device.
    pub device: Option<&'a Device>,
    pub counts: Counts,
}

impl DeviceCounts<'_> {
    pub fn id(&self) -> String {
        id_of(self.device)
    }

    pub fn description(&self) -> String {
        self.device.map(Device::description).unwrap_or_default()
    }
}

pub(crate) fn id_of(device: Option<&Device>) -> String {
    device.map_or("no device".into(), |device| device.id.to_string())
}

/// What tells one device and driver from another across merged records.
pub(crate) fn identity(device: &Device) -> [&str; 3] {
    [&device.key, &device.driver, &device.arch]
}

/// In the order of the devices; one that has no result is left out.
pub(crate) fn counts_by_device(record: &Record) -> Vec<DeviceCounts<'_>> {
    fn device(result: &TestResult) -> Option<&Device> {
        result.slot.device().map(Arc::as_ref)
    }
    let mut rows: Vec<_> = gather(&record.results, |result| device(result).map(identity))
        .into_iter()
        .map(|(_, results)| DeviceCounts {
            device: device(results[0]),
            counts: results.iter().map(|r| r.judgement.verdict).collect(),
        })
        .collect();
    let order: Vec<_> = record.devices().into_iter().map(identity).collect();
    rows.sort_by_cached_key(|row| {
        let wanted = row.device.map(identity);
        let position = order.iter().position(|&listed| Some(listed) == wanted);
        position.unwrap_or(usize::MAX)
    });
    rows
}

/// `None` if the record does not say, as after an import or a kill.
pub(crate) fn wall_time(record: &Record) -> Option<String> {
    (record.seconds() > 0.0).then(|| duration(record.seconds()))
}

/// `0.25 s`, `12.5 s`, `3 min 20 s`, `2 h 5 min`.
pub(crate) fn duration(seconds: f64) -> String {
    let whole = seconds.round() as u64;
    match whole {
        0..10 => format!("{seconds:.2} s"),
        10..60 => format!("{seconds:.1} s"),
        60..3600 => format!("{} min {} s", whole / 60, whole % 60),
        _ => format!("{} h {} min", whole / 3600, whole / 60 % 60),
    }
}

/// The lines that go with a result's reason, each under a name: what decided, notes, how to repeat.
pub(crate) fn particulars(result: &TestResult) -> Vec<(&'static str, String)> {
    let judgement = &result.judgement;
    let mut lines = Vec::new();
    if judgement.attempts > 1 {
        let (passes, attempts) = (judgement.passes, judgement.attempts);
        lines.push(("note", format!("{passes} of {attempts} attempts passed")));
    }
    let Some(detail) = &judgement.detail else {
        return lines;
    };
    lines.extend(detail.rule.iter().map(|rule| ("rule", rule.to_string())));
    lines.extend(detail.xfail.iter().map(|line| ("xfail", line.to_string())));
    lines.extend(detail.notes.iter().map(|note| ("note", note.clone())));
    if !detail.again.is_empty() {
        lines.push(("again", detail.again.clone()));
    }
    let on_a_driver = result
        .slot
        .device()
        .is_some_and(|device| device.id.backend != "host");
    if on_a_driver && detail.verb.is_some() && judgement.outcome.is_failure() {
        let hint = "add `--reproducer bug.c` to that command for a C program that a vendor can run";
        lines.push(("note", hint.into()));
    }
    lines
}
