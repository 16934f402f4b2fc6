//! Every report, on records that are built here.

mod formats;
mod terminal;

use std::path::Path;
use std::sync::Arc;

use harness_model::SuiteStamp;
use harness_model::{
    Device, DeviceType, Judgement, Outcome, Place, Problem, ProblemKind, Slot, Test, TestResult,
    Verdict, assign_keys,
};
use harness_record::{Header, Part, Record};

/// What has broken other runners' reports.
const HOSTILE: &str = "<b>&\"'`|]]>]]\0>\x1B]0;title\x07\u{FFFF}</script>\r\n@all";

fn devices() -> Vec<Device> {
    let gpu = |id: &str| Device {
        name: "RX 6700 XT".into(),
        driver_name: "amd".into(),
        driver: "60032831".into(),
        ..Device::new(id.parse().unwrap(), DeviceType::Gpu)
    };
    let mut devices = vec![gpu("hip:0"), gpu("hip:1")];
    assign_keys(&mut devices);
    devices
}

fn result(name: &str, case: &str, on: &[usize], verdict: Verdict, reason: &str) -> TestResult {
    let outcome = match verdict {
        Verdict::Pass | Verdict::FlakyPass | Verdict::XPass => Outcome::Passed,
        Verdict::Fail | Verdict::XFail => Outcome::Failed,
        Verdict::Timeout => Outcome::TimedOut,
        Verdict::Unresolved => Outcome::CouldNotRun,
        Verdict::Unsupported | Verdict::Skipped => Outcome::NotRun,
    };
    let test = Test {
        suite: "conformance".into(),
        name: name.into(),
        digest: String::new(),
    };
    let devices = devices();
    TestResult {
        slot: Slot {
            test: Arc::new(test),
            case: (!case.is_empty()).then(|| case.into()),
            devices: on.iter().map(|&at| Arc::new(devices[at].clone())).collect(),
        },
        node: "node1".into(),
        judgement: Judgement {
            outcome,
            attempts: u32::from(verdict.ran()),
            seconds: 0.012_345,
            ..Judgement::not_run(verdict, reason)
        },
    }
}

fn record(results: Vec<TestResult>, problems: Vec<Problem>) -> Record {
    let header = Header {
        devices: devices(),
        labels: [("sycl".into(), "0e49948".into())].into(),
        plants: vec!["range-limit".into()],
        suites: vec![SuiteStamp {
            name: "conformance".into(),
            ..SuiteStamp::default()
        }],
        ..Header::default()
    };
    let part = Part {
        folder: "runs/1".into(),
        header,
        seconds: 12.34,
        ..Part::default()
    };
    Record::of(part, results, problems)
}

/// A bad night, with every verdict.
pub(crate) fn night() -> Record {
    let mut results = Vec::new();
    for case in 0..500 {
        let name = format!("usm/memops2d/copy{}.test", case % 10);
        let reason = format!("row {case}, byte 0: expected 0x5b, found 0xaa");
        let mut failure = result(
            &name,
            &format!("n={case}"),
            &[case % 2],
            Verdict::Fail,
            &reason,
        );
        failure.judgement.signature = "row N, byte N: expected X, found X".into();
        let detail = failure.judgement.detail_mut();
        detail.place = Some(Place::line(Path::new(&name), 6));
        detail.again = "harness check --device hip:0 copy2d --src device --dst plain".into();
        detail.verb = Some(harness_model::Verb::Check);
        results.push(failure);
    }
    let mut typo = result("a.test", "", &[], Verdict::Unresolved, "no such feature");
    let place = Place::line(Path::new("a.test"), 2).showing("# REQUIRES: level-zero", 12..22);
    typo.judgement.detail_mut().place = Some(place);
    typo.judgement.detail_mut().notes = vec!["did you mean `level_zero`?".into()];
    let mut flaky = result("flaky.test", "", &[0], Verdict::FlakyPass, "");
    (flaky.judgement.attempts, flaky.judgement.passes) = (2, 1);
    let mut retried = result("off.test", "", &[0], Verdict::Unsupported, "it hung");
    retried.judgement.outcome = Outcome::Passed;
    retried.judgement.detail_mut().rule = Some(Place::line(Path::new("hip.toml"), 9));
    results.extend([
        typo,
        flaky,
        retried,
        result("peer/copy.test", "", &[0, 1], Verdict::Pass, ""),
        result("known.test", "", &[0], Verdict::XFail, "a known bug"),
        result("fixed.test", "", &[0], Verdict::XPass, "it was to fail"),
        result("hang.test", "", &[1], Verdict::Timeout, "after 60 s"),
        result("half.test", "", &[0], Verdict::Unsupported, "needs fp16"),
        result("late.test", "", &[1], Verdict::Skipped, "hip:1 was lost"),
    ]);
    let lost = Problem::new(ProblemKind::LostDevice, "hip:1", "hip:1 was lost");
    record(results, vec![lost])
}

/// Every verdict, with [`HOSTILE`] wherever a text goes.
fn hostile(folder: &Path) -> Record {
    let log = folder.join("log");
    std::fs::write(&log, [b"\xE9", HOSTILE.as_bytes()].concat()).unwrap();
    let results = Verdict::ALL.map(|verdict| {
        let mut result = result(HOSTILE, HOSTILE, &[0], verdict, HOSTILE);
        let detail = result.judgement.detail_mut();
        detail.place = Some(Place::line(Path::new(HOSTILE), 1).showing(HOSTILE, 12..20));
        detail.again = HOSTILE.into();
        detail.notes = vec![HOSTILE.into()];
        detail.log = Some(log.clone());
        result
    });
    let problem = Problem::new(ProblemKind::MissingDevice, HOSTILE, HOSTILE);
    let mut record = record(results.into(), vec![problem]);
    let header = &mut record.parts[0].header;
    header.labels.insert(HOSTILE.into(), HOSTILE.into());
    header.warnings.push(HOSTILE.into());
    header.node = HOSTILE.into();
    record
}

fn written(write: impl FnOnce(&mut dyn std::io::Write) -> std::io::Result<()>) -> String {
    let mut bytes = Vec::new();
    write(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}
