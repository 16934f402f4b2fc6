//! The run loop, on plans whose lines need only `sh`.

use std::fs;

use harness_execute::Services;
use harness_model::Verdict;
use harness_record::{Header, Record};

use crate::active::{ActiveRun, Limits};
use crate::{Event, PlanRequest, prepare};

/// Fails at the attempts whose numbers, from 1, are among the words that follow.
const FAILS_AT: &str =
    "RUN: sh -c 'echo >> %S/count; for n; do test $n != $(wc -l < %S/count) || exit 1; done' sh";

struct Finished {
    record: Record,
    /// The record as it reads from disk.
    stored: Record,
    observed: Vec<Verdict>,
}

fn run(test: &str, repeat: usize) -> Finished {
    let folder = tempfile::tempdir().unwrap();
    let (suite, out) = (folder.path().join("s"), folder.path().join("out"));
    fs::create_dir(&suite).unwrap();
    let devices = r#"{"format": 1, "devices": [{"id": "hip:0", "type": "gpu"}, {"id": "hip:1", "type": "gpu"}]}"#;
    for (name, text) in [
        ("harness.toml", ""),
        ("a.test", test),
        ("devices.json", devices),
    ] {
        fs::write(suite.join(name), text).unwrap();
    }
    let mut request = PlanRequest {
        paths: vec![suite.clone()],
        ..PlanRequest::default()
    };
    request.devices.inventory = Some(suite.join("devices.json"));
    request.planning.scratch = out.join("scratch");
    let prepared = prepare(&request).unwrap();
    let devices = prepared
        .inventory
        .devices
        .iter()
        .map(|selected| (*selected.device).clone());
    let header = Header {
        devices: devices.collect(),
        suites: prepared.suites.clone(),
        ..Header::default()
    };
    let run = ActiveRun::begin(&out, header, prepared).unwrap();
    let services = Services::new(
        &request.planning.scratch,
        false,
        Vec::new(),
        run.live.clone(),
    )
    .unwrap();
    let limits = Limits {
        jobs: 4,
        repeat,
        ..Limits::default()
    };
    let mut observed = Vec::new();
    let record = run.run(&limits, &services, &mut |event: Event| {
        if let Event::Result { judgement, .. } = event {
            observed.push(judgement.verdict);
        }
    });
    Finished {
        record,
        stored: Record::open(&out).unwrap(),
        observed,
    }
}

#[test]
fn retries_and_repeats_end_in_one_result() {
    for (directives, failures, repeat, verdict, attempts) in [
        ("", "", 1, Verdict::Pass, 1),
        ("ALLOW_RETRIES: 2", "1 2", 1, Verdict::FlakyPass, 3),
        ("ALLOW_RETRIES: 1", "1 2", 1, Verdict::Fail, 2),
        ("ALLOW_RETRIES: 2\nXFAIL: *", "1", 1, Verdict::XFail, 1),
        ("", "2", 3, Verdict::Fail, 3),
        ("ALLOW_RETRIES: 1", "2", 3, Verdict::FlakyPass, 4),
    ] {
        let Finished {
            record,
            stored,
            observed,
        } = run(&format!("{directives}\n{FAILS_AT} {failures}\n"), repeat);
        assert_eq!(observed, [verdict], "{directives} {failures}");
        for judgement in [&record.results[0].judgement, &stored.results[0].judgement] {
            assert_eq!(
                (judgement.verdict, judgement.attempts),
                (verdict, attempts),
                "{directives} {failures}"
            );
        }
    }
}

#[test]
fn a_shared_line_runs_once_and_its_failure_is_every_devices() {
    let built = run(&format!("{FAILS_AT} 2\nRUN: %{{run}} true\n"), 1);
    assert_eq!(built.observed, [Verdict::Pass; 2]);
    let broken = run(&format!("{FAILS_AT} 1\nRUN: %{{run}} true\n"), 1);
    assert_eq!(broken.observed, [Verdict::Fail; 2]);
}

#[test]
fn a_gpu_runs_one_step_at_a_time() {
    let hold = "sh -c 'mkdir %S/$HARNESS_DEVICE && sleep 0.02 && rmdir %S/$HARNESS_DEVICE'";
    let finished = run(
        &format!("MATRIX: n = 1, 2, 3, 4\nRUN: %{{run}} {hold}\n"),
        1,
    );
    assert_eq!(finished.observed, [Verdict::Pass; 8]);
    assert!(finished.stored.is_complete());
}
