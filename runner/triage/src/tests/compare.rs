use harness_model::Exit;

use super::*;
use crate::Comparison;

fn compare(lab: &Lab, table: &[&str]) -> Comparison {
    let records = lab.nightlies(table);
    Comparison::of(&records[0], &records[1], None)
}

#[test]
fn regressions_and_lost_coverage_fail_a_comparison() {
    for (letters, counts, exit) in [
        ("pp", [0, 0, 0, 0], Exit::Success),
        ("ff", [0, 0, 0, 0], Exit::Success),
        ("-p", [0, 0, 0, 0], Exit::Success),
        ("fp", [0, 1, 0, 0], Exit::Success),
        ("pf", [1, 0, 0, 0], Exit::Unexpected),
        ("-t", [1, 0, 0, 0], Exit::Unexpected),
        ("fg", [0, 0, 1, 0], Exit::Unexpected),
        ("p-", [0, 0, 0, 1], Exit::Unexpected),
    ] {
        let found = compare(&Lab::default(), &[&format!("a {letters}")]);
        let lists = [
            &found.new_failures,
            &found.fixes,
            &found.changed_signatures,
            &found.no_longer_run,
        ];
        assert_eq!(
            (lists.map(Vec::len), found.exit()),
            (counts, exit),
            "{letters}"
        );
    }
    let skipping = Lab::with(
        "[[expect]]\ntests = ['a']\nwhen = 'hip'\ndriver = ['>5.3']\noutcome = 'skip'\nreason = 'r'",
    );
    assert_eq!(compare(&skipping, &["a pp"]).no_longer_run.len(), 1);
}

#[test]
fn devices_are_paired_by_key_when_their_ids_move() {
    let lab = Lab::default();
    let old = lab.run(
        &["a p f"],
        0,
        vec![gpu("gfx1031", "5.7"), gpu("gfx90a", "5.7")],
    );
    let mut new = lab.run(&["a f"], 0, vec![gpu("gfx90a", "6.0")]);
    new.parts[0]
        .header
        .labels
        .insert("sycl".into(), "0e4".into());
    let found = Comparison::of(&old, &new, None);
    assert_eq!(
        (found.new_failures.len(), found.no_longer_run.len()),
        (0, 1)
    );
    assert_eq!(
        found.circumstances,
        [
            "hip:Radeon gfx1031#0 is gone",
            "hip:Radeon gfx90a#0: driver 5.7 -> 6.0",
            "hip:Radeon gfx90a#0: id hip:1 -> hip:0",
            "label sycl: none -> 0e4"
        ]
    );
}
