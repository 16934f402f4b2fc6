//! Histories of many nights on one card.

use harness_model::{Metric, Verdict};

use super::*;
use crate::{Comparison, Direction};

/// What is new every night.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Nightly {
    Nothing,
    Commit,
    Version,
}

/// A run for each column of the table, a day apart from 1 March on.
pub(super) fn nights(lab: &Lab, table: &[&str], nightly: Nightly) -> Vec<Record> {
    let words = || table[0].split_whitespace().skip(1);
    let night = |night: usize| {
        let version = if nightly == Nightly::Version {
            night
        } else {
            0
        };
        let card = gpu("gfx90a", &format!("6.{version}"));
        let mut record = lab.run(table, night, vec![card; words().count()]);
        let header = &mut record.parts[0].header;
        header.started = format!("2026-03-{:02}T02:00:00Z", night + 1);
        if nightly == Nightly::Commit {
            header.labels.insert("mesa".into(), format!("f{night:02}c"));
        }
        record
    };
    (0..words().next().unwrap().len()).map(night).collect()
}

fn label(records: &mut [Record], name: &str, value: impl Fn(usize) -> &'static str) {
    for (night, record) in records.iter_mut().enumerate() {
        record.parts[0]
            .header
            .labels
            .insert(name.into(), value(night).into());
    }
}

fn first_row(triage: &Triage) -> (&str, &str) {
    let row = &triage.groups[0].rows[0];
    (&row.finding, &row.detail)
}

const SCATTER: &str = "a ppfpppfppfpppppfppppfppppfpppp";

#[test]
fn a_history_is_told_in_the_order_of_its_nights() {
    use Nightly::{Commit, Nothing, Version};
    for (line, nightly, finding, detail, rule) in [
        (
            "a pppppppppppfffffffff",
            Commit,
            "regressed",
            "failing since 12 March, 9 nights, first with mesa=f11c",
            Some("(first with mesa=f11c)"),
        ),
        (
            "a ppppppffffff",
            Nothing,
            "regressed",
            "failing since 7 March, 6 nights, and nothing recorded changed",
            None,
        ),
        (
            "a ffffffpppppp",
            Commit,
            "fixed",
            "passing since 7 March, 6 nights, first with mesa=f06c",
            None,
        ),
        (
            SCATTER,
            Commit,
            "flaky",
            "6 of 30 nights",
            Some("driver = [\">=6.0\"]\noutcome = \"flaky\""),
        ),
        (
            SCATTER,
            Version,
            "flaky",
            "6 of 30 nights",
            Some("driver = [\">=6.0\"]\noutcome = \"flaky\""),
        ),
        (
            "a pppfpppppp",
            Nothing,
            "flaky",
            "1 of 10 nights",
            Some("flaky"),
        ),
        (
            "a ppppppppff",
            Commit,
            "too few runs to tell",
            "2 of 10 nights; failing since 9 March, 2 nights, first with mesa=f08c",
            None,
        ),
        (
            "a pfpppfppppfpppppffffff",
            Commit,
            "flaky until 16 March, regressed",
            "3 of 16 nights; failing since 17 March, 6 nights, first with mesa=f16c",
            Some("mesa=f16c"),
        ),
        (
            "a ppppppppff pppppppppp",
            Commit,
            "too few runs to tell",
            "2 of 10 nights; failing since 9 March, 2 nights, first with mesa=f08c",
            None,
        ),
    ] {
        let mut lab = Lab::default();
        let mut records = nights(&lab, &[line], nightly);
        records.reverse();
        assert_eq!(
            first_row(&lab.triage(&records)),
            (finding, detail),
            "{line}"
        );
        let rules = lab.write(&records);
        assert!(
            rule.map_or(rules.is_empty(), |rule| rules.contains(rule)),
            "{line}: {rules}"
        );
        assert_eq!(
            rules.contains("flaky"),
            finding == "flaky",
            "{line}: {rules}"
        );
    }
}

#[test]
fn a_failure_that_turns_into_another_is_dated_from_both_sides() {
    let lab = Lab::default();
    let triage = lab.triage(&nights(&lab, &["a ffffgg"], Nightly::Commit));
    assert_eq!(
        [0, 1].map(|group| &*triage.groups[group].rows[0].finding),
        [
            "fails until 4 March, fails differently since 5 March",
            "fails differently until 4 March, fails since 5 March"
        ]
    );
}

#[test]
fn scatter_along_a_label_is_not_many_regressions() {
    let history = History::of(&nights(&Lab::default(), &[SCATTER], Nightly::Commit));
    let triage = Triage::of(&history, Some("mesa"), Path::new("e"), &[]).unwrap();
    assert_eq!(first_row(&triage), ("flaky", "6 of 30 nights"));
}

#[test]
fn a_rule_comes_and_goes_with_the_commits_of_one_version() {
    let mut lab = Lab::default();
    lab.write(&nights(&lab, &["a ppppppffff"], Nightly::Commit));
    let next = nights(&lab, &["a ppppppfffffpp"], Nightly::Commit);
    let verdicts = [10, 11].map(|night| next[night].results[0].judgement.verdict);
    assert_eq!(verdicts, [Verdict::XFail, Verdict::XPass]);
    assert_ne!(lab.write(&next), "");
    assert_eq!(
        lab.write(&nights(&lab, &["a ppppppfffffppp"], Nightly::Commit)),
        ""
    );
}

#[test]
fn a_label_with_versions_gets_a_range_that_a_fix_closes() {
    let mut lab = Lab::default();
    let sycl = |night| ["2025.0.4", "2025.1.0", "2025.3.1"][night / 4];
    let mut records = nights(&lab, &["a ppppffffpppp"], Nightly::Nothing);
    label(&mut records, "sycl", sycl);
    let open = lab.write(&records[..8]);
    assert!(open.contains("label.sycl = [\">=2025.1\"]\n"), "{open}");
    assert_eq!(
        lab.write(&records),
        open.replace(">=2025.1", ">=2025.1, <2025.3")
    );
}

#[test]
fn runs_that_take_turns_between_two_builds_are_not_flaky() {
    let mut lab = Lab::default();
    let mut records = nights(&lab, &["a pfpfpfpfpf"], Nightly::Nothing);
    label(&mut records, "opt", |night| ["O0", "O2"][night % 2]);
    assert_eq!(first_row(&lab.triage(&records)).0, "fails only with opt=O2");
    assert_eq!(lab.write(&records), "");
}

#[test]
fn stacks_that_break_on_one_night_have_one_regression_and_no_flake() {
    let lab = Lab::default();
    for (letters, finding) in [
        ("ppppppffffff", "regressed"),
        ("ppppppppppff", "too few runs to tell"),
    ] {
        let line = format!("a {letters} {letters}");
        let stacks = || Vec::from(["5.7", "6.0"].map(|driver| gpu("gfx90a", driver)));
        let records =
            Vec::from_iter((0..letters.len()).map(|night| lab.run(&[&line], night, stacks())));
        assert_eq!(first_row(&lab.triage(&records)).0, finding);
    }
}

#[test]
fn a_label_that_seldom_changes_makes_a_short_streak_a_regression() {
    let mut records = nights(&Lab::default(), &["a ppppppppppppppff"], Nightly::Nothing);
    label(&mut records, "mesa", |night| ["0e4", "3f2"][night / 14]);
    let detail = "failing since 15 March, 2 nights, first with mesa=3f2";
    assert_eq!(
        first_row(&Lab::default().triage(&records)),
        ("regressed", detail)
    );
}

#[test]
fn one_bad_card_among_those_that_share_the_tests_is_not_a_flaky_test() {
    let lab = Lab::default();
    let mut records = nights(&lab, &["a pfppfpfppf ----------"], Nightly::Nothing);
    for judgement in records
        .iter_mut()
        .map(|record| &mut record.results[0].judgement)
    {
        let card = u8::from(judgement.outcome.is_failure());
        judgement.detail_mut().ran_on = format!("hip:{card}").parse().ok();
    }
    let triage = lab.triage(&records);
    assert_eq!(
        first_row(&triage).0,
        "fails only with device hip:Radeon gfx90a#1"
    );
    assert!(triage.changes.is_empty());
}

#[test]
fn a_step_with_a_new_text_of_the_test_names_it_and_gets_no_rule() {
    let mut lab = Lab::default();
    let mut records = nights(&lab, &["a ppppppffffff"], Nightly::Commit);
    for record in &mut records[6..] {
        Arc::make_mut(&mut record.results[0].slot.test).digest = "2".into();
    }
    assert!(
        first_row(&lab.triage(&records))
            .1
            .ends_with("mesa=f06c and another text of the test")
    );
    assert_eq!(lab.write(&records), "");
}

#[test]
fn a_flaky_rule_that_hides_a_step_is_pointed_out() {
    let lab = Lab::with("[[expect]]\ntests = ['a']\noutcome = 'flaky'\nreason = 'r'");
    let triage = lab.triage(&nights(&lab, &["a ppfpppppfpppffffff"], Nightly::Commit));
    let row = &triage.groups[0].rows[0];
    assert_eq!(Vec::from_iter(&row.rules), ["e/hip.toml:1: r"]);
    assert!(row.notes.iter().any(|note| note.contains("hides that")));
}

#[test]
fn a_renamed_card_keeps_its_history_and_a_namesake_does_not_share_it() {
    let lab = Lab::default();
    let run = |column: usize, name: &str, arch, uuid: &str| {
        let card = Device {
            name: name.into(),
            uuid: uuid.into(),
            ..gpu(arch, VERSIONS[column])
        };
        lab.run(&["a pf"], column, vec![card])
    };
    let renamed = [run(0, "Old", "gfx90a", "ab"), run(1, "New", "gfx90a", "ab")];
    let row = &lab.triage(&renamed).groups[0].rows[0];
    assert!(row.finding.starts_with("regressed") && row.device == "hip:New");
    let comparison = Comparison::of(&renamed[0], &renamed[1], None);
    assert_eq!(
        (
            comparison.new_failures[0].old,
            comparison.no_longer_run.len()
        ),
        (Some(Verdict::Pass), 0)
    );

    let namesakes = [
        run(0, "Radeon", "gfx908", ""),
        run(1, "Radeon", "gfx90a", ""),
    ];
    let row = &lab.triage(&namesakes).groups[0].rows[0];
    assert_eq!(
        (&*row.finding, &*row.device),
        ("always failed, one device only", "hip:Radeon (gfx90a)")
    );
    assert_eq!(
        Comparison::of(&namesakes[0], &namesakes[1], None)
            .no_longer_run
            .len(),
        1
    );
}

#[test]
fn no_rule_excuses_a_set_up_or_a_signature_that_says_nothing() {
    let why = |table: &[&str], signature: &str| {
        let lab = Lab::default();
        let mut records = nights(&lab, table, Nightly::Nothing);
        records[0]
            .results
            .iter_mut()
            .for_each(|result| result.judgement.signature = signature.into());
        let triage = lab.triage(&records);
        assert_eq!(triage.changes.is_empty(), !triage.withheld.is_empty());
        triage
            .withheld
            .into_iter()
            .map(|withheld| withheld.why)
            .collect::<String>()
    };
    assert!(why(&["a f", "b f", "c f"], "bad sum").starts_with("every test on hip:Radeon gfx90a"));
    assert_eq!(why(&["a f", "b f", "c f", "d p"], "bad sum"), "");
    for signature in [
        "sycl::_V1::exception: No device of requested type available.",
        "clGetPlatformIDs: CL_PLATFORM_NOT_FOUND_KHR (-1001)",
        "no ROCm-capable device is detected",
        "error: cudaErrorNoDevice",
        "No OpenCL devices found",
        "could not find a GPU device",
    ] {
        assert!(
            why(&["a f"], signature).contains("found no device"),
            "{signature}"
        );
    }
    for signature in [
        "PATH: Failure",
        "Test FAILED!",
        "exit status 1",
        "terminate called without an active exception",
        "Abort was called at N line in file:",
    ] {
        assert!(
            why(&["a f"], signature).contains("says nothing"),
            "{signature}"
        );
    }
    for signature in ["error -38", "killed by SIGSEGV", "no device memory is left"] {
        assert_eq!(why(&["a f"], signature), "");
    }
}

#[test]
fn a_test_that_was_only_built_has_not_passed() {
    let rule = "[[expect]]\ntests = ['a']\nreason = 'r'\n";
    let mut lab = Lab::with(rule);
    let mut records = nights(&lab, &["a ppp"], Nightly::Nothing);
    for record in &mut records {
        record.parts[0].header.arguments = ["run", "--stage", "build"].map(String::from).into();
    }
    assert_eq!(lab.write(&records), rule);
}

#[test]
fn a_slow_spell_in_a_tests_time_has_two_steps_and_a_wild_night_has_none() {
    let lab = Lab::default();
    for (tenths, steps) in [
        ("11111111122222211111111111", &[9, 15][..]),
        ("91111119111111111191111119", &[]),
    ] {
        let mut records = nights(
            &lab,
            &[&format!("a {}", "p".repeat(tenths.len()))],
            Nightly::Nothing,
        );
        for (record, digit) in records.iter_mut().zip(tenths.bytes()) {
            record.results[0].judgement.seconds = f64::from(digit - b'0') / 10.0;
        }
        let found = lab.triage(&records).slowdowns;
        assert_eq!(
            Vec::from_iter(
                found
                    .iter()
                    .flat_map(|found| &found.steps)
                    .map(|step| step.run)
            ),
            steps
        );
    }
}

#[test]
fn a_rate_that_falls_is_slower_and_fails_a_comparison_only_on_request() {
    let lab = Lab::default();
    let mut records = nights(&lab, &["a pppppppppppp"], Nightly::Commit);
    for (night, record) in records.iter_mut().enumerate() {
        let value = if night < 7 { 100.0 } else { 80.0 } + (night % 3) as f64 - 1.0;
        let metrics = &mut record.results[0].judgement.detail_mut().metrics;
        for (name, unit) in [("copy", "GB/s"), ("launch", "us")] {
            metrics.insert(
                name.into(),
                Metric {
                    value,
                    unit: unit.into(),
                },
            );
        }
    }
    let found = lab.triage(&records).slowdowns;
    assert_eq!(
        found[0].finding,
        "20% slower since 8 March, 5 nights, first with mesa=f07c"
    );
    assert_eq!(
        (&*found[1].metric, found[1].steps[0].kind),
        ("launch", Direction::Faster)
    );
    for (limit, exit) in [(None, 0), (Some(25.0), 0), (Some(15.0), 1)] {
        let comparison = Comparison::of(&records[6], &records[7], limit);
        assert_eq!(
            (
                comparison.slower.len(),
                comparison.faster.len(),
                comparison.exit() as u8
            ),
            (1, 1, exit)
        );
    }
}
