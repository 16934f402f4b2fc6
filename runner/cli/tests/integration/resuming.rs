//! `harness resume`, after the runner was killed.

use std::time::{Duration, Instant};

use crate::scenario::{Results, processes_of, run, signal, start, suite, wait_until};
use crate::support::{Project, assert_valid_junit};

/// Kills the runner, which is its parent, for as long as the file `deadly` exists.
const KILLER: &str = "# RUN: sh -c 'echo b >> %S/ran; test ! -e %S/deadly || { setsid sleep 600 & kill -KILL $PPID; exec env -i sleep 600; }'";

fn killed_run() -> Project {
    let project = suite(&[
        ("a", "# RUN: %{check} health && echo a >> %S/ran"),
        ("b", KILLER),
        ("c", "# RUN: echo c >> %S/ran"),
    ]);
    project.write("s/deadly", "");
    assert_eq!(
        project
            .harness("run s -j1 --device host:0 --out r --sync --json results.json")
            .status,
        None
    );
    project
}

fn wait_until_all_have_gone(project: &Project) {
    wait_until("no process is left", || processes_of(project).is_empty());
}

#[test]
fn it_repeats_no_finished_test_and_copes_with_a_torn_line() {
    let project = killed_run();
    wait_until_all_have_gone(&project);
    project.write(
        "r/journal.jsonl",
        project.read("r/journal.jsonl") + "{\"result\":[1,{\"outc",
    );
    project
        .harness("report r")
        .exits(3)
        .says("harness resume r");
    std::fs::remove_file(project.path("s/deadly")).unwrap();
    project
        .harness("resume r")
        .exits(0)
        .says("in flight when the run died: b.test");
    assert_eq!(
        Results::read(&project, "results.json").verdicts(),
        "a@host:0=PASS b=PASS c=PASS"
    );
    project.harness("resume r").exits(0);
    assert_eq!(project.read("s/ran"), "a\nb\nb\nc\n");
}

#[test]
fn a_test_that_keeps_killing_the_run_is_given_up() {
    let project = killed_run();
    for _ in 0..2 {
        assert_eq!(project.harness("resume r").status, None);
    }
    project.harness("resume r").exits(1);
    Results::read(&project, "results.json")
        .has("b", "UNRESOLVED", "died three times")
        .has("c", "PASS", "");
    wait_until_all_have_gone(&project);
}

#[test]
fn a_changed_suite_or_driver_is_refused() {
    let project = suite(&[("a", "# RUN: %{run} false")]);
    project
        .harness("run s -j1 --inventory gpus.json --max-failures 1 --out r")
        .exits(1);
    let inventory = project.read("gpus.json");
    project.write("gpus.json", inventory.replace("580.178.04", "590.1"));
    project
        .harness("resume r")
        .exits(2)
        .says("changed from `580.178.04` to `590.1`");
    project
        .write("gpus.json", inventory)
        .write("s/a.test", "# RUN: %{run} true");
    project
        .harness("resume r")
        .exits(2)
        .says("the suite s has changed");
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn fifty_runs_killed_at_random_end_as_an_undisturbed_one() {
    let copy = "%{check} copy2d --src device --dst host --width %{n} --height 3";
    let project = suite(&[
        ("check", &format!("# MATRIX: n = 1, 2, 3, 4\n# RUN: {copy}")),
        (
            "built",
            "# MATRIX: n = 1, 2\n# RUN: mkdir %t && sleep 0.02\n# RUN: %{run} test %{n}%{device} != 2host:1",
        ),
        ("daemon", "# RUN: sh -c 'setsid sleep 600 & sleep 0.02'"),
        ("xfail", "# XFAIL: *\n# RUN: cat %s | count 0"),
        ("gpu", "# REQUIRES: gpu\n# RUN: true"),
    ]);
    let started = Instant::now();
    let undisturbed = run(&project, "--device host -j2").1.verdicts();
    let mut length = started.elapsed();
    let (mut seed, mut cut_short) = (0x2545_F491_4F6C_DD1Du64, 0);
    for round in 0..50 {
        let mut runner = start(&project, &format!("run s --device host -j2 --out r{round}"));
        wait_until("the journal exists", || {
            project.path(format!("r{round}/journal.jsonl")).exists()
        });
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        std::thread::sleep(length.mul_f64((seed >> 40) as f64 / f64::from(1 << 24)));
        runner.kill().unwrap();
        runner.wait().unwrap();
        wait_until_all_have_gone(&project);

        let report = project.harness(&format!(
            "report r{round} --json killed.json --junit killed.xml"
        ));
        assert!(matches!(report.status, Some(1 | 3)), "{}", report.text());
        if project.json("killed.json")["complete"] == false {
            cut_short += 1;
        } else {
            length = (length / 2).max(Duration::from_millis(10));
        }
        project
            .harness(&format!(
                "resume r{round} --json results.json --junit junit.xml"
            ))
            .exits(1);
        assert_eq!(
            Results::read(&project, "results.json").verdicts(),
            undisturbed,
            "round {round}"
        );
        assert_eq!(project.json("results.json")["complete"], true);
        ["killed.xml", "junit.xml"]
            .iter()
            .for_each(|file| assert_valid_junit(&project, file));
        assert_eq!(processes_of(&project), []);
    }
    assert!(cut_short >= 25, "only {cut_short} runs were killed in time");
}

#[test]
fn a_quick_pass_is_on_disk_while_another_test_goes_on() {
    let project = suite(&[("a", "RUN: sleep 600"), ("b", "RUN: true")]);
    let mut runner = start(&project, "run s -j2 --out r");
    wait_until("the pass is in the journal", || {
        std::fs::read_to_string(project.path("r/journal.jsonl"))
            .is_ok_and(|journal| journal.contains(r#"{"result":[1,"#))
    });
    signal(runner.id(), "TERM");
    runner.wait().unwrap();
}
