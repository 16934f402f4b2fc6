//! What `triage` and `compare` make of real runs on one driver, and of the files that they rewrite.

use std::fs;

use serde_json::json;

use crate::support::{Project, Ran, tool};

/// A suite whose test prints the file `error` and fails if that has anything to say.
fn project(driver: &str) -> Project {
    let project = Project::new();
    project
        .write("s/harness.toml", "")
        .write("s/a.test", "RUN: %{run} sh -c '! grep . %S/../error'\n")
        .write("error", "");
    fs::create_dir(project.path("e")).unwrap();
    card(&project, "X100", driver);
    project
}

fn card(project: &Project, name: &str, driver: &str) {
    let card = json!({"id": "level_zero:0", "type": "gpu", "name": name, "driver": driver, "uuid": "11-22"});
    project.write(
        "card.json",
        json!({"format": 1, "devices": [card]}).to_string(),
    );
}

const RUN: &str = "run s --inventory card.json --expectations e";

#[test]
fn a_drivers_own_team_gets_a_rule_that_follows_its_label() {
    let project = project("25.1");
    for night in 0..8 {
        project.write("error", if night < 4 { "" } else { "error: bad sum" });
        let labels = format!("--label mesa=c{night} --label llvm=19.{}", night / 4);
        project.harness(&format!("{RUN} {labels} --out runs/{night}"));
    }
    project
        .harness("triage runs --expectations e --write")
        .exits(0)
        .says("in runs/4, 4 runs, first with llvm=19.1 and mesa=c4")
        .says(r#"+label.llvm = [">=19.1"]"#)
        .omits("flaky");
    for (labels, status) in [("--label llvm=19.2", 0), ("--label llvm=19.0", 1), ("", 1)] {
        project.harness(&format!("{RUN} {labels}")).exits(status);
    }
}

#[test]
fn a_hotfix_that_renames_the_card_is_another_driver_on_the_same_card() {
    let project = project("1.6.30001+16");
    project.harness(&format!("{RUN} --out runs/old")).exits(0);
    card(&project, "Arc X100", "1.6.30001+22");
    project.harness(&format!("{RUN} --out same")).exits(0);
    project
        .harness("compare runs/old same")
        .exits(0)
        .says("renamed from X100 to Arc X100");
    project.write("error", "error: bad sum");
    project.harness(&format!("{RUN} --out runs/new")).exits(1);
    project
        .harness("triage runs")
        .says("regressed between 1.6.30001.16 and 1.6.30001.22")
        .says(r#"+driver = [">=1.6.30001.22"]"#);
}

#[test]
fn a_rule_with_a_signature_of_the_first_release_still_matches() {
    let project = project("1.6");
    project
        .write("error", "/s/q.cpp:44: Failure\nValue of: is_empty(q)\n")
        .write(
            "e/old.toml",
            "[[expect]]\ntests = ['a.test']\nsignature = '^PATH: Failure$'\nreason = 'r'\n",
        );
    project.harness(&format!("{RUN} --out r")).exits(0);
    project
        .harness("triage r")
        .says("XFAIL Value of: is_empty(q)")
        .says("0 unexpected");
}

#[test]
fn a_metric_reaches_the_json_and_fails_a_comparison_only_on_request() {
    let project = project("1.6");
    for (night, rate) in [("old", 100), ("new", 70)] {
        project.write(
            "s/a.test",
            format!("RUN: %{{run}} sh -c 'echo copy {rate} GB/s >> $HARNESS_METRICS'\n"),
        );
        project
            .harness(&format!("{RUN} --out {night} --json run.json"))
            .exits(0);
    }
    assert_eq!(
        project.results("run.json")[0]["metrics"],
        json!({"copy": {"value": 70.0, "unit": "GB/s"}})
    );
    project
        .harness("compare old new")
        .exits(0)
        .says("copy: 100 GB/s -> 70.0 GB/s (30%)");
    project
        .harness("compare old new --fail-on-slowdown")
        .exits(1)
        .says("Slowed down");
}

#[test]
fn a_file_in_utf_16_stays_in_it() {
    let project = project("1.6");
    let utf_16 = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    project
        .write("error", "error: bad sum")
        .write("e/level_zero.toml", utf_16("\u{FEFF}# Café\r\n"));
    project.harness(&format!("{RUN} --out r")).exits(1);
    project
        .harness("triage r --expectations e --write")
        .exits(0);
    let written = fs::read(project.path("e/level_zero.toml")).unwrap();
    assert!(written.starts_with(&utf_16("\u{FEFF}# Café\r\n\r\n[[expect]]\r\n")));
    project.harness(RUN).exits(0);
}

#[test]
fn a_signal_between_two_files_does_not_split_a_write() {
    let Some(_) = tool("strace") else { return };
    let project = project("1.6");
    let devices = ["hip:0", "cuda:0"].map(|id| json!({"id": id, "type": "gpu"}));
    project.write("error", "error: bad sum").write(
        "card.json",
        json!({"format": 1, "devices": devices}).to_string(),
    );
    project.harness(&format!("{RUN} --out r")).exits(1);
    let mut strace = project.program("strace");
    strace.args([
        "-o",
        "trace",
        "-e",
        "inject=/^rename:signal=TERM:when=1",
        crate::support::HARNESS,
    ]);
    Ran::of(strace.args(["triage", "r", "--expectations", "e", "--write"]))
        .says("Wrote e/cuda.toml, e/hip.toml.");
    assert!(project.read("trace").contains("SIGTERM"));
    assert_eq!(project.path("e").read_dir().unwrap().count(), 2);
}
