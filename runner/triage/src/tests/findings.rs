use super::*;
use crate::RuleState;

fn findings(triage: &Triage) -> Vec<&str> {
    triage
        .groups
        .iter()
        .flat_map(|group| &group.rows)
        .map(|row| &*row.finding)
        .collect()
}

fn notes(triage: &Triage) -> String {
    Vec::from_iter(triage.groups[0].rows[0].notes.clone()).join("\n")
}

#[test]
fn each_row_of_results_has_its_finding() {
    for (letters, finding) in [
        ("ff-f", "always failed"),
        ("ppff", "regressed between 5.4.22803 and 5.7.31921"),
        ("f-pp", "fixed in 5.7.31921"),
        (
            "pfpff",
            "regressed between 5.3.22061 and 5.4.22803, fixed in 5.7.31921, broken again in 6.0.32831",
        ),
        ("mm", "flaky"),
        ("fm", "fails in 5.3.22061, flaky in 5.4.22803"),
        ("pmp", "flaky in 5.4.22803"),
        ("ff pp", "always failed, one device only"),
    ] {
        let lab = Lab::default();
        assert_eq!(
            findings(&lab.triage(&lab.nightlies(&[&format!("a {letters}")]))),
            [finding]
        );
    }
}

#[test]
fn one_signature_is_one_group_and_another_failure_is_no_fix() {
    let lab = Lab::default();
    let triage = lab.triage(&lab.nightlies(&["a:n=1 pf", "a:n=2 pf", "b pf", "c gc"]));
    assert_eq!(
        Vec::from_iter(triage.groups.iter().map(|group| group.failures)),
        [3, 1, 1]
    );
    assert_eq!(triage.groups[0].rows.len(), 1);
    assert!(findings(&triage).contains(&"fails in 5.3.22061, fails differently in 5.4.22803"));
}

#[test]
fn a_version_without_a_result_is_not_taken_for_a_failure() {
    let lab = Lab::default();
    let triage = lab.triage(&lab.nightlies(&["a f-f", "b ppp"]));
    assert_eq!(
        notes(&triage),
        "it has no result for 5.4.22803, and may pass there"
    );
}

#[test]
fn two_spellings_of_a_driver_are_one_version() {
    let lab = Lab::default();
    let run = |column, driver| lab.run(&["a fp"], column, vec![gpu("gfx1031", driver)]);
    assert_eq!(
        findings(&lab.triage(&[run(0, "HIP 60032.83"), run(1, "60032831")])),
        ["too few runs to tell"]
    );
}

#[test]
fn one_of_two_equal_devices_gets_a_finding_and_no_rule() {
    let lab = Lab::default();
    let triage = lab.triage(&[lab.run(&["a p f"], 0, vec![gpu("gfx90a", "6.0"); 2])]);
    assert_eq!(findings(&triage), ["one device only"]);
    assert!(notes(&triage).contains("gfx90a#1"));
    assert_eq!((triage.changes.len(), triage.withheld.len()), (0, 1));
}

#[test]
fn what_changed_along_with_the_driver_leaves_the_cause_open() {
    let lab = Lab::default();
    let mut records = lab.nightlies(&["a pf"]);
    assert_eq!(notes(&lab.triage(&records)), "");
    for (record, commit) in records.iter_mut().zip(["f00", "0e4"]) {
        record.parts[0]
            .header
            .labels
            .insert("sycl".into(), commit.into());
    }
    Arc::make_mut(&mut records[1].results[0].slot.test).digest = "2".into();
    assert_eq!(
        notes(&lab.triage(&records)),
        "cannot tell which is the cause: the driver (5.3.22061 to 5.4.22803) or label sycl (f00 to 0e4) or the test itself"
    );
    let along = |label| Triage::of(&History::of(&records), Some(label), Path::new("e"), &[]);
    assert_eq!(
        findings(&along("sycl").unwrap()),
        ["regressed between f00 and 0e4"]
    );
    assert!(notes(&along("sycl").unwrap()).contains("or the driver"));
    assert_eq!(
        along("scyl").unwrap_err().hint.unwrap(),
        "did you mean `sycl`?"
    );
}

#[test]
fn stale_expired_and_unmatched_rules_are_listed() {
    let lab = Lab::with(
        "[[expect]]\ntests = ['a']\nreason = 'r'\n\
         [[expect]]\ntests = ['b']\nreason = 'r'\nexpires = 2001-01-01\n\
         [[expect]]\ntests = ['b']\nreason = 'r'\nwhen = 'cuda'\n\
         [[expect]]\ntests = ['b']\nreason = 's'\nsignature = 'other'\nexpires = 2999-01-01\n",
    );
    let triage = lab.triage(&lab.nightlies(&["a p", "b f"]));
    let states = Vec::from_iter(
        triage
            .rules
            .iter()
            .map(|note| (&note.place[11..], note.state)),
    );
    assert_eq!(
        states,
        [
            ("1", RuleState::Stale),
            ("4", RuleState::Expired),
            ("8", RuleState::NeverMatched),
            ("12", RuleState::Stale)
        ]
    );
}

#[test]
fn an_inline_xfail_gets_its_edit_printed() {
    for (line, letters, new) in [
        (
            "// XFAIL: hip",
            "ffP",
            Some("// XFAIL: hip && driver < 5.7"),
        ),
        ("# XFAIL: *", "fP", Some("# XFAIL: !(hip && driver >= 5.4)")),
        (
            "# XFAIL: hip, cuda",
            "P",
            Some("# XFAIL: (hip || cuda) && !(hip && arch-gfx1031)"),
        ),
        ("# XFAIL: hip", "P", None),
    ] {
        let lab = Lab {
            xfail: Some(line),
            ..Lab::default()
        };
        let triage = lab.triage(&lab.nightlies(&[&format!("a {letters}")]));
        assert_eq!(triage.xfails[0].new.as_deref(), new);
        assert!(triage.changes.is_empty() && triage.xfails[0].confirmed);
    }
}

#[test]
fn a_slurm_run_without_a_record_is_not_one_without_failures() {
    let folder = tempfile::tempdir().unwrap();
    harness_record::Array::create(folder.path(), 2, Header::default()).unwrap();
    let error = History::read(&[folder.path()]).err().unwrap();
    assert!(error.message.contains("no shard"), "{error}");
}
