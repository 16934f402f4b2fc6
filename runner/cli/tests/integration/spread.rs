//! Leases, masks and `--spread`, for every format.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{Project, Ran, tool};

/// Fails if another test holds the card that its mask names, and notes where it ran.
const HOLD: &str = "sh -c 'mkdir %S/busy$HIP_VISIBLE_DEVICES && echo $HIP_VISIBLE_DEVICES >> %S/ran && sleep 0.1 && rmdir %S/busy$HIP_VISIBLE_DEVICES'";
const LIT: &str = "import lit.formats\nconfig.name = 's'\nconfig.suffixes = ['.test']\nconfig.test_format = lit.formats.ShTest()\n";

/// Six tests with this script, and an inventory of three equal cards.
fn suite(config: (&str, &str), script: &str) -> Project {
    let project = Project::new();
    let card =
        |n| format!(r#"{{"id": "hip:{n}", "type": "gpu", "name": "MI210", "uuid": "u{n}"}}"#);
    project.write(
        "cards.json",
        format!(
            r#"{{"format": 1, "devices": [{}]}}"#,
            [0, 1, 2].map(card).join(",")
        ),
    );
    project.write(format!("s/{}", config.0), config.1);
    (0..6).for_each(|n| _ = project.write(format!("s/{n}.test"), script));
    project
}

fn run(project: &Project, options: &str) -> Ran {
    let line = format!("run s -j4 --json out.json {options}");
    let mut command = project.command(line.split_whitespace());
    command.envs(tool("lit").map(|lit| ("HARNESS_PYTHON", lit.join("bin/python"))));
    Ran::of(command.env_remove("CUDA_VISIBLE_DEVICES"))
}

fn values(project: &Project, field: &str) -> BTreeSet<String> {
    let text = |result: &Value| result[field].as_str().unwrap_or_default().to_owned();
    project.results("out.json").iter().map(text).collect()
}

fn assert_spread(project: &Project) {
    run(project, "--inventory cards.json --spread")
        .exits(0)
        .says("6 PASS");
    let ran = project.read("s/ran");
    assert_eq!(ran.lines().count(), 6);
    let cards: BTreeSet<_> = ran.lines().map(|index| format!("hip:{index}")).collect();
    assert!(cards.len() > 1);
    assert_eq!(values(project, "ran_on"), cards);
    assert_eq!(values(project, "key"), ["hip:amd:MI210#0".into()].into());
}

#[test]
fn each_test_runs_once_and_keeps_its_name_whichever_card_was_free() {
    for build in ["", "RUN: touch %t\n"] {
        assert_spread(&suite(
            ("harness.toml", ""),
            &format!("{build}RUN: %{{run}} {HOLD}\n"),
        ));
    }
    if tool("lit").is_some() {
        assert_spread(&suite(("lit.cfg.py", LIT), &format!("RUN: {HOLD}\n")));
    }
}

#[test]
fn a_lost_cards_work_goes_to_the_others() {
    let project = Project::new();
    let test = "MATRIX: n = 1, 2, 3, 4, 5, 6\nRUN: %{check} copy2d --src device --dst host --width 4 --height %{n}\n";
    project.write("s/harness.toml", "").write("s/a.test", test);
    run(&project, "--spread --device-jobs 1 --plant lost-device@0")
        .exits(1)
        .says("host:0 was lost")
        .says("5 PASS, 1 FAIL");
}

#[test]
fn a_lit_suite_holds_the_lease_and_sees_the_mask_of_its_device_in_each_stack() {
    let Some(_) = tool("lit") else { return };
    let project = suite(
        ("lit.cfg.py", LIT),
        &format!("RUN: {HOLD}\nRUN: sh -c 'test \"$STACK\" != new'\n"),
    );
    run(&project, "--inventory cards.json --device hip:2")
        .exits(0)
        .says("6 PASS");
    assert_eq!(project.read("s/ran"), "2\n".repeat(6));
    let stack = |name| format!("[[stack]]\nname = '{name}'\nenv.STACK = '{name}'\n");
    project.write("stacks.toml", stack("old") + &stack("new"));
    run(
        &project,
        "--inventory cards.json --device hip:2 --stacks stacks.toml",
    )
    .exits(1)
    .says("6 PASS, 6 FAIL");
    run(&project, "--device-jobs 1 --filter 0")
        .exits(0)
        .says("--device-jobs has no effect");
}

#[test]
fn one_card_under_two_apis_is_one_lease_whatever_its_indices() {
    let project = suite(
        ("harness.toml", ""),
        "RUN: %{run} sh -c 'mkdir %S/busy && sleep 0.05 && rmdir %S/busy'\n",
    );
    let device =
        |id, kind, name| format!(r#"{{"id": "{id}", "type": "{kind}", "name": "{name}"}}"#);
    let devices = [
        device("level_zero:0", "gpu", "Arc"),
        device("opencl:0", "cpu", "Xeon"),
        device("opencl:1", "gpu", "Arc"),
    ];
    project.write(
        "cards.json",
        format!(r#"{{"format": 1, "devices": [{}]}}"#, devices.join(",")),
    );
    run(&project, "--inventory cards.json --device *:gpu")
        .exits(0)
        .says("12 PASS");
}
