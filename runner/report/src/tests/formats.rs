use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use super::*;
use crate::junit::write_within;
use crate::{write_json, write_junit, write_markdown};

/// Validates against our schema, and against the one that `HARNESS_JUNIT_SCHEMA` names.
fn assert_valid(xml: &str) {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, xml).unwrap();
    let ours = concat!(env!("CARGO_MANIFEST_DIR"), "/src/tests/junit.xsd").into();
    for schema in std::env::var_os("HARNESS_JUNIT_SCHEMA")
        .into_iter()
        .chain([ours])
    {
        let mut xmllint = Command::new("xmllint");
        xmllint.args(["--noout", "--schema"]).arg(schema);
        match xmllint.arg(file.path()).output() {
            Ok(ran) => assert!(
                ran.status.success(),
                "{}",
                String::from_utf8_lossy(&ran.stderr)
            ),
            Err(_) => assert!(
                std::env::var_os("HARNESS_REQUIRE_TOOLS").is_none(),
                "no xmllint"
            ),
        }
    }
}

#[test]
fn junit_tells_every_verdict_and_problem_apart() {
    let mut record = night();
    record.results.drain(1..500);
    let xml = written(|out| write_junit(&record, out));
    assert_valid(&xml);
    insta::assert_snapshot!(xml);
}

#[test]
fn junit_is_valid_with_hostile_text_merged_runs_and_no_results() {
    let folder = tempfile::tempdir().unwrap();
    let twice = Record::merge(vec![hostile(folder.path()), hostile(folder.path())]);
    assert_valid(&written(|out| write_junit(&twice, out)));
    let names = ["a", "a (2)", "a", "a\t", "a ", "conformance/a"];
    let alike = names.map(|name| result(name, "", &[], Verdict::Pass, ""));
    assert_valid(&written(|out| {
        write_junit(&record(alike.into(), vec![]), out)
    }));
    assert_valid(&written(|out| write_junit(&Record::default(), out)));
}

#[test]
fn junit_keeps_to_its_limit_and_serves_each_signature_first() {
    let log = tempfile::NamedTempFile::new().unwrap();
    fs::write(&log, format!("HEAD{}TAIL", "<&\0".repeat(30_000))).unwrap();
    let mut results = Vec::new();
    for number in 0..300 {
        let reason = if number < 299 { "&" } else { "rare" }.repeat(500);
        let mut failure = result(
            "a.test",
            &format!("n={number}"),
            &[0],
            Verdict::Fail,
            &reason,
        );
        failure.judgement.detail_mut().log = Some(log.path().into());
        results.push(failure);
    }
    let record = record(results, vec![]);
    for limit in [1_000_000, 400_000, 150_000, 60_000] {
        let xml = written(|out| write_within(&record, limit, false, out));
        assert!(xml.len() <= limit, "{} > {limit}", xml.len());
        assert_eq!(xml.matches("<failure").count(), 300);
        let rare = xml.split("[n=299]").nth(1).unwrap();
        assert!(limit < 400_000 || rare.contains("HEAD") && rare.contains("TAIL"));
        assert_valid(&xml);
    }
}

#[test]
fn a_log_that_is_a_link_is_not_followed() {
    let folder = tempfile::tempdir().unwrap();
    let record = hostile(folder.path());
    let (log, other) = (folder.path().join("log"), folder.path().join("other"));
    fs::write(&other, "private").unwrap();
    fs::remove_file(&log).unwrap();
    std::os::unix::fs::symlink(other, log).unwrap();
    let xml = written(|out| write_junit(&record, out));
    assert!(xml.contains("not a plain file") && !xml.contains("private"));
}

#[test]
fn json_has_the_documented_fields() {
    let report: Value = serde_json::from_str(&written(|out| write_json(&night(), out))).unwrap();
    assert_eq!(report["complete"], false);
    assert_eq!(report["exit_status"], 1);
    assert_eq!(report["counts"]["FAIL"], 500);
    assert_eq!(report["problems"][0]["kind"], "lost_device");
    assert_eq!(report["plants"], json!(["range-limit"]));
    assert_eq!(report["labels"], json!({"sycl": "0e49948"}));
    assert_eq!(report["results"][500]["device"], Value::Null);
    assert_eq!(
        report["results"][503],
        json!({"suite": "conformance", "test": "peer/copy.test", "case": null, "device": "hip:0",
            "peer": "hip:1", "key": "hip:amd:RX 6700 XT#0", "peer_key": "hip:amd:RX 6700 XT#1",
            "driver": "6.0.32831", "node": "node1", "outcome": "passed", "verdict": "PASS",
            "attempts": 1, "passes": 0, "seconds": 0.012345, "reason": "", "signature": ""})
    );
    let empty = written(|out| write_json(&Record::default(), out));
    assert_eq!(
        serde_json::from_str::<Value>(&empty).unwrap()["results"],
        json!([])
    );
}

#[test]
fn markdown_is_short_and_keeps_text_in_code_spans() {
    insta::assert_snapshot!(written(|out| write_markdown(&night(), out)));
    let folder = tempfile::tempdir().unwrap();
    let text = written(|out| write_markdown(&hostile(folder.path()), out));
    assert!(text.contains("<b>"));
    for line in text.lines() {
        let outside: String = line.split("``").step_by(2).collect();
        assert!(!outside.contains(['<', '@']), "{line}");
    }
}
