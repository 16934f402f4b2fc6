//! The JSON report, written a result at a time. `docs/reports.md` lists its fields.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, BufWriter, Write};

use harness_model::{Device, DeviceId, FORMAT, Metrics, Outcome, Place, TestResult, Verdict, text};
use harness_record::Record;
use serde::Serialize;

use crate::overview::{self, Overview};

pub fn write_json(record: &Record, out: &mut dyn Write) -> io::Result<()> {
    let out = &mut BufWriter::with_capacity(1 << 16, out);
    let overview = Overview::of(record.headers());
    let counts = record.counts();
    let counts = BTreeMap::from(Verdict::ALL.map(|verdict| (verdict, counts.get(verdict))));
    let started = record.headers().map(|header| &header.started).min();
    out.write_all(b"{")?;
    field(out, "format", FORMAT)?;
    field(out, "complete", record.is_complete())?;
    field(out, "exit_status", record.exit() as u8)?;
    field(out, "started", started)?;
    field(out, "seconds", record.seconds())?;
    field(out, "counts", counts)?;
    field(out, "problems", overview::problems(record))?;
    field(out, "warnings", overview.warnings)?;
    field(out, "labels", overview.labels)?;
    field(out, "plants", overview.plants)?;
    field(out, "devices", record.devices())?;
    out.write_all(b"\n\"results\": [")?;
    let mut versions = HashMap::new();
    for (index, result) in record.results.iter().enumerate() {
        let driver = result.slot.device().and_then(|device| {
            let version = || Some(device.versions().driver?.to_string());
            let known = versions.entry(&device.driver).or_insert_with(version);
            known.as_deref()
        });
        out.write_all(if index == 0 { b"\n" } else { b",\n" })?;
        serde_json::to_writer(&mut *out, &Row::new(result, driver))?;
    }
    out.write_all(b"\n]}\n")?;
    out.flush()
}

fn field(out: &mut impl Write, name: &str, value: impl Serialize) -> io::Result<()> {
    write!(out, "\n\"{name}\": ")?;
    serde_json::to_writer(&mut *out, &value)?;
    out.write_all(b",")
}

#[derive(Serialize)]
struct Row<'a> {
    suite: &'a str,
    test: &'a str,
    case: Option<&'a str>,
    device: Option<&'a DeviceId>,
    peer: Option<&'a DeviceId>,
    /// All but the first of a group of more than two.
    #[serde(skip_serializing_if = "Option::is_none")]
    peers: Option<Vec<&'a DeviceId>>,
    key: Option<&'a str>,
    peer_key: Option<&'a str>,
    driver: Option<&'a str>,
    node: &'a str,
    outcome: Outcome,
    verdict: Verdict,
    attempts: u32,
    passes: u32,
    seconds: f64,
    reason: &'a str,
    signature: &'a str,
    #[serde(flatten)]
    detail: Option<DetailRow<'a>>,
}

#[derive(Serialize)]
struct DetailRow<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    place: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ran_on: Option<&'a DeviceId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rule: Option<String>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    notes: &'a [String],
    #[serde(skip_serializing_if = "str::is_empty")]
    again: &'a str,
    #[serde(skip_serializing_if = "harness_model::Build::is_empty")]
    build: harness_model::Build,
    #[serde(skip_serializing_if = "Option::is_none")]
    log: Option<String>,
    #[serde(skip_serializing_if = "Metrics::is_empty")]
    metrics: &'a Metrics,
}

impl<'a> Row<'a> {
    fn new(result: &'a TestResult, driver: Option<&'a str>) -> Self {
        let TestResult {
            slot, judgement, ..
        } = result;
        let device = |position| slot.devices.get(position).map(AsRef::<Device>::as_ref);
        let peers = slot.peers();
        Self {
            suite: &slot.test.suite,
            test: &slot.test.name,
            case: slot.case.as_deref(),
            device: device(0).map(|device| &device.id),
            peer: device(1).map(|peer| &peer.id),
            peers: (peers.len() > 1).then(|| peers.iter().map(|peer| &peer.id).collect()),
            key: device(0).map(|device| device.key.as_str()),
            peer_key: device(1).map(|peer| peer.key.as_str()),
            driver,
            node: &result.node,
            outcome: judgement.outcome,
            verdict: judgement.verdict,
            attempts: judgement.attempts,
            passes: judgement.passes,
            seconds: (judgement.seconds * 1e6).round() / 1e6,
            reason: &judgement.reason,
            signature: &judgement.signature,
            detail: judgement.detail.as_ref().map(|detail| DetailRow {
                place: detail.place.as_ref().map(Place::to_string),
                rule: detail
                    .rule
                    .as_ref()
                    .or(detail.xfail.as_ref())
                    .map(Place::to_string),
                ran_on: detail.ran_on.as_ref(),
                notes: &detail.notes,
                again: &detail.again,
                build: detail.build,
                log: detail.log.as_deref().map(text::display_path),
                metrics: &detail.metrics,
            }),
        }
    }
}
