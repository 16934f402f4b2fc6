use std::fs;
use std::path::Path;
use std::sync::Arc;

use harness_model::{Device, DeviceType, Exit, Judgement, Outcome, Slot, Test, Verb, Verdict};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{Array, Header, JOURNAL, Journal, Record};

/// Starts a record with three cases of one test, and passes the first `passed` of them.
fn record(folder: &Path, shard: Option<&str>, passed: usize) -> Journal {
    let device = Device::new("cuda:0".parse().unwrap(), DeviceType::Gpu);
    let test = Arc::new(Test {
        suite: "s".into(),
        name: "a.test".into(),
        digest: "1".into(),
    });
    let slots = ["n=1", "n=2", "n=3"].map(|case| Slot {
        test: test.clone(),
        case: Some(case.into()),
        devices: [Arc::new(device.clone())].into(),
    });
    let shard = shard.map(|shard| shard.parse().unwrap());
    let header = Header {
        devices: vec![device],
        shard,
        ..Header::default()
    };
    let mut journal = Journal::create(folder, &header, &slots).unwrap();
    for slot in 0..passed {
        let mut pass = Judgement {
            outcome: Outcome::Passed,
            ..Judgement::not_run(Verdict::Pass, "")
        };
        journal.start([slot]).unwrap();
        journal.result(slot, &mut pass, "output").unwrap();
    }
    journal.flush().unwrap();
    journal
}

#[test]
fn deaths_are_counted_for_the_slot_in_flight() {
    let folder = tempfile::tempdir().unwrap();
    record(folder.path(), None, 1).start([1]).unwrap();
    let first = Record::open(folder.path()).unwrap();
    assert_eq!(first.exit(), Exit::Incomplete);

    let mut journal = Journal::lock(folder.path()).unwrap();
    assert!(Journal::lock(folder.path()).is_err());
    journal.resume(&first.parts[0], "now", "node").unwrap();
    journal.start([1]).unwrap();
    let second = Record::open(folder.path()).unwrap();
    assert_eq!(second.parts[0].deaths, [(1, 2)].into());
    assert_eq!(second.counts().to_string(), "1 PASS, 2 SKIPPED");
    let log = second.results[0]
        .judgement
        .detail
        .as_ref()
        .unwrap()
        .log
        .as_ref();
    assert_eq!(fs::read_to_string(log.unwrap()).unwrap(), "output");
}

#[test]
fn a_record_without_verbs_gets_them_from_its_commands() {
    let folder = tempfile::tempdir().unwrap();
    let mut journal = record(folder.path(), None, 0);
    let commands = [
        "harness check --device cuda:0 health",
        "env A=1 harness launch --device cuda:0 a.cl",
        "harness run a.test",
    ];
    for (slot, again) in commands.into_iter().enumerate() {
        let mut failure = Judgement::not_run(Verdict::Fail, "");
        failure.detail_mut().again = again.into();
        journal.result(slot, &mut failure, "").unwrap();
    }
    journal.flush().unwrap();
    let results = Record::open(folder.path()).unwrap().results.into_iter();
    let verbs = Vec::from_iter(results.map(|result| result.judgement.detail.unwrap().verb));
    assert_eq!(verbs, [Some(Verb::Check), Some(Verb::Launch), None]);
}

#[test]
fn shards_merge_only_when_all_are_there() {
    let folder = tempfile::tempdir().unwrap();
    record(&folder.path().join("1"), Some("1/2"), 3)
        .end(1.0, &[])
        .unwrap();
    let half = Record::open_all(&[folder.path()]).unwrap();
    assert_eq!(half.problems[0].message, "1 shard missing: 2/2");
    record(&folder.path().join("2"), Some("2/2"), 3)
        .end(1.0, &[])
        .unwrap();
    assert_eq!(
        Record::open_all(&[folder.path()]).unwrap().exit(),
        Exit::Success
    );
}

#[test]
fn a_slurm_run_among_records_is_not_passed_over() {
    let folder = tempfile::tempdir().unwrap();
    let finish = |mut journal: Journal| journal.end(1.0, &[]).unwrap();
    let merged = || Record::open_all(&[folder.path()]).unwrap();
    finish(record(&folder.path().join("local"), None, 3));
    let array = Array::create(&folder.path().join("cluster"), 1, Header::default()).unwrap();
    assert_eq!(merged().exit(), Exit::Incomplete);
    finish(record(
        &array.record("1/1".parse().unwrap()),
        Some("1/1"),
        3,
    ));
    assert_eq!(
        (merged().exit(), merged().results.len()),
        (Exit::Success, 6)
    );
}

#[test]
fn damage_before_the_end_and_newer_formats_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    record(folder.path(), None, 3).end(1.0, &[]).unwrap();
    let path = folder.path().join(JOURNAL);
    let whole = fs::read_to_string(&path).unwrap();
    let error = |text: String| {
        fs::write(&path, text).unwrap();
        Record::open(folder.path()).unwrap_err().to_string()
    };
    assert!(error(whole.replace("{\"start\":1}", "{\"sta")).contains(":5: the journal is damaged"));
    assert!(error(whole.replace("\"format\":1", "\"format\":2")).contains("has format 2"));
}

#[test]
fn a_journal_of_format_1_still_reads() {
    let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/samples/format-1.jsonl");
    let record = Record::open(&sample).unwrap();
    assert!(record.is_complete());
    assert_eq!(record.counts().to_string(), "2 PASS, 1 FAIL");
    assert_eq!(record.parts[0].header.labels["sycl"], "0e49948");
    let failure = &record.results[1];
    assert_eq!(failure.slot.title(), "a.test [n=2]");
    assert_eq!(failure.slot.keys(), "hip:amd:RX 6700 XT#0");
    assert_eq!(failure.judgement.signature, "test: exit status 1");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_journal_cut_anywhere_opens_and_is_never_green(cut: prop::sample::Index, zeros in 0..9usize) {
        let folder = tempfile::tempdir().unwrap();
        record(folder.path(), None, 3).end(1.0, &[]).unwrap();
        let path = folder.path().join(JOURNAL);
        let mut bytes = fs::read(&path).unwrap();
        let header = bytes.iter().position(|&byte| byte == b'\n').unwrap() + 1;
        bytes.truncate(header + cut.index(bytes.len() - header));
        let whole_lines = bytes.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"));
        let results = whole_lines.filter(|line| line.starts_with(b"{\"result\"")).count();
        bytes.resize(bytes.len() + zeros, 0);
        fs::write(&path, bytes).unwrap();
        let record = Record::open(folder.path()).unwrap();
        prop_assert_eq!(record.exit(), Exit::Incomplete);
        prop_assert_eq!(record.counts().get(Verdict::Pass), results);
    }
}

#[test]
fn a_lock_that_is_about_to_go_is_waited_for() {
    let folder = tempfile::tempdir().unwrap();
    let held = Journal::create(folder.path(), &Header::default(), []).unwrap();
    assert!(Journal::lock(folder.path()).is_err());
    std::thread::scope(|scope| {
        scope.spawn(|| {
            std::thread::sleep(std::time::Duration::from_millis(20));
            drop(held);
        });
        Journal::lock(folder.path()).unwrap();
    });
}
