//! Hangs, signals, kills, floods and lost devices: the run ends, tells the truth and leaves nothing.

use std::fs;
use std::process::Command;

use crate::scenario::{Results, processes_of, run, signal, start, suite, wait_until};
use crate::support::{HARNESS, Project, Ran, assert_valid_junit, tool};

const HANGS: &str = "# RUN: sh -c 'setsid sleep 600 & echo > %S/started; exec sleep 600'";
const COPY: &str = "%{check} copy2d --src device --dst host --width 30 --height 21";

fn assert_no_process_is_left(project: &Project) {
    assert_eq!(processes_of(project), []);
}

fn wait_for_file(project: &Project, name: &str) {
    wait_until(&format!("{name} exists"), || project.path(name).exists());
}

#[test]
fn a_signal_keeps_the_failure_and_skips_the_rest() {
    for (name, first, status) in [("INT", "false", 1), ("TERM", "true", 3), ("HUP", "true", 3)] {
        // The runner keeps ignoring SIGHUP if these tests were started under nohup.
        let hang_up = Command::new("sh").args(["-c", "kill -HUP $$"]).status();
        if name == "HUP" && hang_up.unwrap().success() {
            continue;
        }
        let project = suite(&[
            ("a", &format!("# RUN: {first}")),
            ("b", HANGS),
            ("c", "# RUN: true"),
        ]);
        let mut runner = start(&project, "run s -j1 --json results.json --junit junit.xml");
        wait_for_file(&project, "s/started");
        signal(runner.id(), name);
        assert_eq!(runner.wait().unwrap().code(), Some(status));
        let results = Results::read(&project, "results.json");
        results
            .has("a", if status == 1 { "FAIL" } else { "PASS" }, "")
            .has("b", "SKIPPED", name)
            .has("c", "SKIPPED", name);
        assert_valid_junit(&project, "junit.xml");
        assert_no_process_is_left(&project);
    }
}

#[test]
fn a_test_that_gets_the_whole_jobs_signal_first_has_not_failed() {
    let project = suite(&[(
        "a",
        "# RUN: sh -c 'echo $$ > %S/p; mv %S/p %S/pid; exec sleep 600'",
    )]);
    let mut runner = start(&project, "run s --device host --json results.json");
    wait_for_file(&project, "s/pid");
    let (test, pid) = (project.read("s/pid"), runner.id());
    let both = format!(
        "kill {0}; while kill -0 {0}; do :; done; kill {pid}",
        test.trim()
    );
    Ran::of(Command::new("sh").args(["-c", &both]));
    assert_eq!(runner.wait().unwrap().code(), Some(3));
    let results = Results::read(&project, "results.json");
    results.has("a", "SKIPPED", "SIGTERM");
}

#[test]
fn limits_on_time_and_failures_end_the_run() {
    let project = suite(&[("a", "# RUN: not :"), ("b", HANGS)]);
    let (ran, results) = run(&project, "-j1 --max-time 1");
    ran.exits(1);
    results
        .has("a", "FAIL", "")
        .has("b", "SKIPPED", "--max-time");
    run(&project, "-j1 --max-failures 1")
        .1
        .has("b", "SKIPPED", "--max-failures");
    assert_no_process_is_left(&project);
}

#[test]
fn a_detection_that_hangs_or_crashes_makes_the_run_incomplete() {
    let project = suite(&[("a", "# RUN: :")]);
    project.write("s/harness.toml", "[detect]\nx = \"sleep 600\"");
    let (ran, results) = run(&project, "--max-time 0.5");
    ran.exits(3);
    results.has("a", "SKIPPED", "--max-time");
    project.write("s/harness.toml", "[detect]\nx = \"kill -SEGV $$\"");
    run(&project, "").0.exits(3).says("SIGSEGV");
}

#[test]
fn leftovers_are_killed_and_named_without_a_wait() {
    let project = suite(&[
        ("pipe", "# RUN: sh -c 'sleep 600 & echo hi' | count 1"),
        ("group", "# RUN: sh -c 'sleep 600 & echo hi'"),
        ("session", "# RUN: sh -c 'setsid sleep 600 & sleep 0.1'"),
        (
            "server",
            "# RUN: sh -c 'sleep 600 & echo $! > pid'\n# RUN: sh -c 'kill -0 $(cat pid)'",
        ),
    ]);
    let (ran, results) = run(&project, "");
    ran.exits(0);
    for name in ["pipe", "group", "session", "server"] {
        results.has(name, "PASS", "left running, and killed: s");
    }
    assert_no_process_is_left(&project);
}

#[test]
fn whatever_blocks_is_timed_out_with_its_output() {
    let project = suite(&[
        ("write", "# RUN: echo x > %S/one"),
        ("read", "# RUN: cat %S/two"),
        ("redirect", "# RUN: count 1 < %S/three"),
        (
            "xfail",
            "# XFAIL: *\n# RUN: sh -c 'trap \"\" TERM; echo so far; setsid sleep 600'",
        ),
        ("patient", "# TIMEOUT: 600\n# RUN: sleep 1.2"),
    ]);
    Ran::of(
        Command::new("mkfifo")
            .args(["one", "two", "three"])
            .current_dir(project.path("s")),
    )
    .exits(0);
    let (ran, results) = run(&project, "--timeout 1 -j5 -v");
    ran.exits(1).says("so far");
    assert_eq!(
        results.verdicts(),
        "patient=PASS read=TIMEOUT redirect=TIMEOUT write=TIMEOUT xfail=TIMEOUT"
    );
    assert_no_process_is_left(&project);
}

#[test]
fn a_time_out_keeps_a_backtrace() {
    let Some(_) = tool("eu-stack") else { return };
    let project = suite(&[("a", "# RUN: sleep 600")]);
    run(&project, "--timeout 0.5 -v")
        .0
        .exits(1)
        .says("backtrace of sleep")
        .says("nanosleep");
}

#[test]
fn compile_lines_can_have_their_own_limit() {
    let project = suite(&[(
        "a",
        "# RUN: sleep 1.2\n# RUN: %if hip %{ %{run} sleep 600 %} %else %{ : %}",
    )]);
    let (_, results) = run(
        &project,
        "--inventory gpus.json --timeout 1 --build-timeout 600",
    );
    assert_eq!(results.verdicts(), "a@cuda:0=PASS a@hip:0=TIMEOUT");
}

#[test]
fn a_worker_killed_from_outside_fails_one_test() {
    let project = suite(&[
        (
            "a",
            "# RUN: %{check} fill2d --dst device --width 3 --height 5",
        ),
        ("b", "# RUN: %{check} health"),
    ]);
    let mut runner = start(
        &project,
        "run s -j1 --device host:0 --plant hang --json results.json",
    );
    let worker = || {
        processes_of(&project)
            .into_iter()
            .find(|(_, command)| command.contains("__worker"))
    };
    wait_until("a worker runs", || worker().is_some());
    signal(worker().unwrap().0, "KILL");
    assert_eq!(runner.wait().unwrap().code(), Some(1));
    Results::read(&project, "results.json")
        .has("a@host:0", "FAIL", "SIGKILL")
        .has("b@host:0", "PASS", "");
}

#[test]
fn a_flood_of_output_keeps_head_and_tail_in_flat_memory() {
    let peak = "grep VmHWM /proc/$PPID/status > %S/peak";
    let project = suite(&[(
        "a",
        &format!(
            "# RUN: sh -c 'echo first words; head -c 1000000000 /dev/zero; echo last words; {peak}; exit 1'"
        ),
    )]);
    run(&project, "--junit junit.xml").0.exits(1);
    let junit = project.read("junit.xml");
    assert!(
        junit.contains("first words\n") && junit.contains("last words\n") && junit.len() < 1 << 20
    );
    // A tenth of what was printed; ci/bench has the figure.
    let kilobytes: usize = project
        .read("s/peak")
        .split_whitespace()
        .nth(1)
        .unwrap()
        .parse()
        .unwrap();
    assert!(kilobytes < 100_000, "{kilobytes} kB");
}

#[test]
fn a_lost_device_costs_only_its_own_results() {
    let project = suite(&[(
        "a",
        &format!("# MATRIX: n = 1, 2, 3, 4, 5, 6\n# RUN: {COPY}"),
    )]);
    let (ran, results) = run(&project, "--plant lost-device@1 --device-jobs 1");
    ran.exits(1)
        .says("host:1 was lost, and the first suspect is a.test [n=1]");
    for n in 1..=6 {
        results.has(&format!("a[n={n}]@host:0"), "PASS", "");
        results.has(
            &format!("a[n={n}]@host:1"),
            if n == 1 { "FAIL" } else { "SKIPPED" },
            "",
        );
    }
}

/// A GPU that `sycl-ls` would drop while the file `wedged` exists, and a test that wedges it.
fn fragile_gpu(recover: &str) -> Project {
    let project = suite(&[
        (
            "a",
            "# RUN: %{run} sh -c 'echo NVRM: Xid 79 >> $HARNESS_KERNEL_LOG; echo > %S/wedged; until test -e %S/seen; do sleep 0.01; done; kill -SEGV $$'",
        ),
        (
            "b",
            "# RUN: %{run} sh -c 'test -e %S/seen && exit; until test -e %S/wedged; do sleep 0.01; done; echo > %S/seen; exit 1'",
        ),
        ("c", "# RUN: %{run} true"),
    ]);
    project
        .write(
            "s/gpu.json",
            r#"{"devices": [{"id": "hip:0", "type": "gpu"}]}"#,
        )
        .write("kernel.log", "old Xid 13\n");
    project.write(
        "s/harness.toml",
        format!("inventory = \"test ! -e wedged && cat gpu.json\"\nrecover = \"{recover}\""),
    );
    project
}

fn run_fragile(project: &Project) -> (Ran, Results) {
    let mut command = project.command("run s -j2 --device-jobs 2 --json results.json".split(' '));
    (
        Ran::of(command.env("HARNESS_KERNEL_LOG", project.path("kernel.log"))),
        Results::read(project, "results.json"),
    )
}

#[test]
fn after_recovery_the_bystanders_run_again_alone() {
    let (ran, results) = run_fragile(&fragile_gpu("test $HARNESS_DEVICE = hip:0 && rm wedged"));
    ran.exits(1)
        .says("hip:0 has recovered")
        .says("kernel log: NVRM: Xid 79")
        .omits("Xid 13");
    results
        .has("a@hip:0", "FAIL", "SIGSEGV")
        .has("b@hip:0", "PASS", "beside a.test")
        .has("c@hip:0", "PASS", "");
}

#[test]
fn without_recovery_only_the_suspect_fails() {
    let (ran, results) = run_fragile(&fragile_gpu("false"));
    ran.exits(1).says("did not help");
    results
        .has("a@hip:0", "FAIL", "")
        .has("b@hip:0", "SKIPPED", "suspect is a.test")
        .has("c@hip:0", "SKIPPED", "");
}

#[test]
fn a_full_disk_is_our_fault_and_the_record_still_opens() {
    let values: Vec<_> = (0..200).map(|n| n.to_string()).collect();
    let project = suite(&[(
        "a",
        &format!("# MATRIX: n = {}\n# RUN: :", values.join(",")),
    )]);
    let mut limited = project.program("sh");
    limited.args([
        "-c",
        "ulimit -f 24 && exec \"$0\" run s --device host:0 --out r",
        HARNESS,
    ]);
    Ran::of(&mut limited)
        .exits(4)
        .says("cannot write the record");
    project.harness("report r").exits(3).says("PASS");
    project.harness("resume r").exits(0).says("200 PASS");
    assert!(
        fs::read(project.path("r/journal.jsonl"))
            .unwrap()
            .ends_with(b"}\n")
    );
}
