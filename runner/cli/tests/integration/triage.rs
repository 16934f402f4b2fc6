//! Expectations, `triage`, `compare` and `bisect`, from real runs.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::{Project, opencl_driver, repository};

const HIP: [&str; 5] = [
    "HIP 50322.6",
    "HIP 50422.80",
    "HIP 50731.92",
    "HIP 60032.83",
    "HIP 60140.9",
];
const RULE: &str = "[[expect]]\ntests = ['a.test']\nreason = 'Known.'\n";

/// A suite of one test, which prints the file `error` and fails if that has anything to say.
fn project() -> Project {
    let project = Project::new();
    let test = "# RUN: %{run} sh -c '! grep . %S/../error$STACK >&2'\n";
    project
        .write("s/harness.toml", "name = 's'")
        .write("s/a.test", test)
        .write("error", "");
    fs::create_dir(project.path("e")).unwrap();
    project
}

/// The command for a run on one HIP version, with that error.
fn nightly(project: &Project, driver: &str, error: &str) -> &'static str {
    let device = json!({"id": "hip:0", "type": "gpu", "name": "RX 6700 XT", "driver": driver, "arch": "gfx1031"});
    project
        .write(
            "hip.json",
            json!({"format": 1, "devices": [device]}).to_string(),
        )
        .write("error", error);
    "run s --inventory hip.json --expectations e"
}

#[test]
fn five_hip_versions_yield_two_ranges() {
    let project = project();
    let errors = [
        "",
        "at 0x7f01: error -38",
        "",
        "at 0x7f02: error -38",
        "at 0x55: error -38",
    ];
    for (night, (driver, error)) in HIP.iter().zip(errors).enumerate() {
        let run = nightly(&project, driver, error);
        project
            .harness(&format!("{run} --out runs/{night}"))
            .exits(i32::from(!error.is_empty()));
    }
    let finding =
        "regressed between 5.3.2206x and 5.4.2280x, fixed in 5.7.3192x, broken again in 6.0.3283x";
    let ranges = r#"driver = [">=5.4, <5.7", ">=6.0"]"#;
    project
        .harness("triage runs --json t.json --html t.html --markdown t.md")
        .exits(0)
        .says(finding)
        .says(&format!("+{ranges}"));
    assert_eq!(
        project.json("t.json")["groups"][0]["rows"][0]["finding"],
        finding
    );
    assert!(project.read("t.html").contains(finding) && project.read("t.md").contains(finding));
    assert_eq!(project.path("e").read_dir().unwrap().count(), 0);

    project
        .harness("triage runs --expectations e --write")
        .exits(0);
    let written = project.read("e/hip.toml");
    assert!(written.contains(ranges), "{written}");
    project
        .harness("triage runs --expectations e --write")
        .exits(0)
        .says("need no change");
    assert_eq!(project.read("e/hip.toml"), written);

    for (driver, error) in HIP.iter().zip(errors) {
        project.harness(nightly(&project, driver, error)).exits(0);
    }
    project
        .harness(nightly(&project, HIP[4], "at 0x55: error -30"))
        .exits(1)
        .says("does not fit its signature");
    project
        .harness("explain s/a.test --inventory hip.json --expectations e")
        .exits(0)
        .says("e/hip.toml:1");
    project
        .harness("compare runs/0 runs/1")
        .exits(1)
        .says("driver 5.3.2206x -> 5.4.2280x")
        .says("PASS -> FAIL");
    project
        .harness("compare runs/1 runs/2")
        .exits(0)
        .says("1 fixed");
}

#[test]
fn a_rule_is_matched_against_the_output_in_the_log() {
    let project = project();
    project
        .harness(&format!(
            "{} --out r",
            nightly(&project, HIP[0], "error -38\nat byte 17")
        ))
        .exits(1);
    for (signature, unexpected) in [("^at byte 17$", 0), ("grep", 1)] {
        project.write("e/hip.toml", format!("{RULE}signature = '{signature}'"));
        project
            .harness("triage r")
            .exits(0)
            .says(&format!("{unexpected} unexpected"));
    }
}

#[test]
fn a_skipped_test_is_enabled_once_it_has_passed_often_enough() {
    let project = project();
    project.write("e/hip.toml", format!("{RULE}outcome = 'skip'\n"));
    project.write("s/b.test", "# RUN: true\n");
    let retry = format!("{} --retry-skipped", nightly(&project, HIP[3], "error -38"));
    project.harness(&retry).exits(0).says("still failing");
    nightly(&project, HIP[3], "");
    project.harness(&format!("{retry} --out once")).exits(0);
    project
        .harness("triage once --expectations e --write")
        .exits(0)
        .says("stale")
        .says("need no change");
    project
        .harness(&format!("{retry} --repeat 3 --out thrice"))
        .exits(0);
    project
        .harness("triage thrice --expectations e --write")
        .exits(0);
    assert_eq!(project.read("e/hip.toml"), "");
}

#[test]
fn a_malformed_rule_is_status_2_with_its_place() {
    let project = project();
    let run = nightly(&project, HIP[0], "error -38");
    project.harness(&format!("{run} --out r")).exits(1);
    for mistake in [
        "driver = ['6.0']",
        "when = 'hip && level-zero'",
        "signatur = 'x'",
        "signature = '('",
        "issue = ",
    ] {
        let source = format!("{RULE}{mistake}\n");
        project.write("e/hip.toml", &source);
        for command in [run, "triage r --expectations e --write"] {
            project
                .harness(command)
                .exits(2)
                .says("e/hip.toml:4")
                .omits("FAIL");
        }
        assert_eq!(project.read("e/hip.toml"), source);
    }
}

#[test]
fn a_failed_write_leaves_the_files_as_they_were() {
    let project = project();
    project.write("s/b.test", "# RUN: true\n");
    project
        .harness(&format!(
            "{} --repeat 3 --out r",
            nightly(&project, HIP[0], "error -38")
        ))
        .exits(1);
    let stale = RULE.replace("a.test", "b.test");
    project
        .write("e/general.toml", &stale)
        .write("e/hip.toml", "# Ours.\n");
    let mode = |mode| {
        fs::set_permissions(project.path("e/hip.toml"), fs::Permissions::from_mode(mode)).unwrap()
    };
    mode(0o444);
    project
        .harness("triage r --expectations e --write")
        .exits(2)
        .says("cannot write e/hip.toml");
    assert_eq!(
        [project.read("e/general.toml"), project.read("e/hip.toml")],
        [&stale, "# Ours.\n"]
    );
    assert_eq!(project.path("e").read_dir().unwrap().count(), 2);
    mode(0o644);
    project
        .harness("triage r --expectations e --write")
        .exits(0)
        .says("Wrote e/general.toml, e/hip.toml.");
}

#[test]
fn bisect_finds_the_first_bad_stack_or_the_first_fixed_one() {
    let project = project();
    let stack = |number| format!("[[stack]]\nname = 'v{number}'\nenv = {{ STACK = '{number}' }}\n");
    project.write("stacks.toml", (0..6).map(stack).collect::<String>());
    project.write("e/host.toml", format!("{RULE}outcome = 'flaky'"));
    for (fails, status, conclusion) in [
        (
            4..6,
            0,
            "The first bad stack is v4; the last good one is v3.",
        ),
        (
            0..1,
            0,
            "The first fixed stack is v1; the last bad one is v0.",
        ),
        (0..0, 1, "No change: it passes"),
    ] {
        for number in 0..6 {
            project.write(
                format!("error{number}"),
                if fails.contains(&number) {
                    "error -38"
                } else {
                    ""
                },
            );
        }
        let line = "bisect s/a.test --stacks stacks.toml --device host:0 --expectations e";
        project
            .harness(line)
            .exits(status)
            .says(conclusion)
            .says("passes 3 times");
    }
}

#[test]
fn bisect_heeds_a_required_feature_and_says_when_host_stands_in() {
    let project = project();
    let stack = |number| format!("[[stack]]\nname = 'v{number}'\nenv = {{ STACK = '{number}' }}\n");
    project
        .write("stacks.toml", (0..2).map(stack).collect::<String>())
        .write("s/harness.toml", "name = 's'\nknown-features = ['sycl']")
        .write("error0", "")
        .write("error1", "error -38");
    let line = "bisect s --stacks stacks.toml --repeat 1";
    project.harness(line).exits(0).says("host devices stand in");
    project
        .harness(&format!("{line} --require-feature sycl"))
        .exits(3)
        .omits("first bad");
}

#[test]
fn bisect_exit_tells_git_good_bad_or_cannot_tell() {
    let project = project();
    for (error, more, status) in [
        ("", "", 0),
        ("error -38", "", 1),
        ("", "--device cuda:0", 125),
    ] {
        project
            .harness(&format!(
                "{} --bisect-exit {more}",
                nightly(&project, HIP[0], error)
            ))
            .exits(status);
    }
    project.write("s/a.test", "# RUN: no-such-compiler\n");
    project.harness("run s --bisect-exit").exits(125);
}

/// The worked example of docs/triage.md.
#[test]
#[ignore = "heavy: run by ci/full"]
fn one_run_over_four_versions_of_pocl_finds_both_fixes() {
    let mut stacks = String::new();
    for name in ["pocl-3.1", "pocl-5.0", "pocl-6.0", "pocl-7.1"] {
        let Some(vendors) = opencl_driver(name) else {
            return;
        };
        let vendors = json!(vendors);
        stacks += &format!(
            "[[stack]]\nname = '{name}'\nenv = {{ OCL_ICD_VENDORS = {vendors}, POCL_DEVICES = 'pthread pthread' }}\n"
        );
    }
    let project = project();
    project.write("stacks.toml", stacks);
    let tests = [
        "suites/usm/memops2d/copy2d.test",
        "suites/multi_device/owner.test",
    ]
    .map(repository);
    let tests = shlex::try_join(tests.iter().map(|test| test.to_str().unwrap())).unwrap();
    let run = format!("run {tests} --stacks stacks.toml --expectations e");
    project.harness(&format!("{run} --out first")).exits(1);
    project
        .harness("triage first --expectations e --write")
        .exits(0)
        .says("usm/memops2d/copy2d.test (3 cases): fixed in 7.1")
        .says("multi_device/owner.test (2 cases): fixed in 6.0")
        .says("2 groups of failures");
    project.harness(&run).exits(0).says("22 XFAIL");

    // Other failures, only where the rules apply, so that nothing else can turn the run red.
    let copy =
        "--device pocl-6.0/opencl:0 --filter src=sub-buffer,dst=sub-buffer --plant lost-device";
    project
        .harness(&format!("{run} {copy}"))
        .exits(1)
        .says("does not fit");
    let owner = "# DEVICES: 2\n# MATRIX: context = shared\n# RUN: %{run} false\n";
    project
        .write("other/harness.toml", "name = 'conformance'")
        .write("other/multi_device/owner.test", owner);
    project
        .harness("run other --stacks stacks.toml --device pocl-5.0/opencl --expectations e")
        .exits(1)
        .says("does not fit");

    let bisect = format!("bisect {tests} --stacks stacks.toml --filter src=sub-buffer,dst=buffer");
    project
        .harness(&bisect)
        .exits(0)
        .says("The first fixed stack is pocl-7.1");
}

#[test]
fn the_rules_for_other_drivers_take_one_line() {
    let project = Project::new();
    project.harness("init").exits(0);
    project
        .harness("run suites/usm --filter usm/alloc")
        .exits(0);
    let triage = project
        .harness("triage .harness/runs --json t.json")
        .exits(0);
    let rules = project.json("t.json")["rules"].as_array().unwrap().len();
    triage
        .says(&format!("{rules} rules never matched"))
        .omits("pocl.toml");
}
