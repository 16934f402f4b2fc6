//! Trouble of the machine, and the runner's own surroundings, must not become a test's verdict.

use std::fs;
use std::time::Duration;

use crate::scenario::{Results, signal, start, suite, wait_until};
use crate::support::{HARNESS, Project, Ran};

/// Runs a line of `sh`, in which `$0` is the binary.
fn shell(project: &Project, line: &str) -> Ran {
    Ran::of(project.program("sh").args(["-c", line, HARNESS]))
}

#[test]
fn a_test_that_met_a_full_disk_runs_again() {
    let project = suite(&[("a", "XFAIL: *\nRUN: head -c 900000 /dev/zero > %t")]);
    project.write(
        "night.sh",
        "mkdir disk; mount -t tmpfs -o size=512k tmpfs disk || exit 99
         $1 run s --device host:0 --out disk/r; echo first: $?
         mount -o remount,size=9m disk; $1 resume disk/r",
    );
    if shell(&project, "unshare -rm true").status != Some(0) {
        return eprintln!("skipped: this machine allows no private mounts");
    }
    let ran = shell(&project, "unshare -rm sh night.sh \"$0\"");
    ran.says("is full").says("first: 4").says("1 XPASS");
}

#[test]
fn few_descriptors_mean_fewer_jobs_or_no_verdict() {
    let values = Vec::from_iter((0..24).map(|n| n.to_string())).join(",");
    let many = format!("MATRIX: n = {values}\nRUN: sleep 0.1 | cat | cat | count 0");
    let long = format!("XFAIL: *\nRUN: true {}", "| cat ".repeat(60));
    let project = suite(&[("many", &many), ("long", &long)]);
    let limited = |limit, test| {
        shell(
            &project,
            &format!("ulimit -n {limit}; exec \"$0\" run s/{test}.test --device host -j24"),
        )
    };
    limited(70, "many").exits(0).says("24 PASS");
    limited(70, "long")
        .exits(4)
        .says("Too many open files")
        .omits("1 XFAIL");
    for limit in 5..16 {
        let ran = limited(limit, "many").omits("panicked");
        assert_ne!(ran.status, Some(1), "{}", ran.text());
    }
}

#[test]
fn an_inherited_ignored_sigchld_changes_nothing() {
    let project = suite(&[("a", "RUN: not false\nRUN: env A=1 %{check} health")]);
    let lines = [
        "run s --device host:0 --timeout 60",
        "check --device host:0 health",
    ];
    for line in lines {
        shell(&project, &format!("env --ignore-signal=CHLD \"$0\" {line}")).exits(0);
    }
}

#[test]
fn a_test_has_no_terminal() {
    let project = suite(&[("a", "RUN: not sh -c ': < /dev/tty'")]);
    // The first command shows that the runner has one.
    project.write(
        "run.sh",
        format!(": < /dev/tty && {HARNESS} run s --device host:0"),
    );
    shell(&project, "script -qec 'sh run.sh' /dev/null").exits(0);
}

#[test]
fn a_suspended_runner_suspends_its_tests_and_their_clocks() {
    let script = "TIMEOUT: 4\nRUN: sh -c 'echo $$ > %S/pid; read line < %S/gate'";
    let project = suite(&[("a", script)]);
    shell(&project, "mkfifo s/gate").exits(0);
    let mut runner = start(&project, "run s --device host:0 --json r.json");
    let pid = || fs::read_to_string(project.path("s/pid")).unwrap_or_default();
    wait_until("the test runs", || pid().ends_with('\n'));
    signal(runner.id(), "TSTP");
    for pid in [pid(), runner.id().to_string()] {
        let state = || fs::read_to_string(format!("/proc/{}/status", pid.trim())).unwrap();
        wait_until("both are stopped", || state().contains("(stopped)"));
    }
    let gate = fs::File::options()
        .read(true)
        .write(true)
        .open(project.path("s/gate"));
    std::thread::sleep(Duration::from_secs(4));
    signal(runner.id(), "CONT");
    project.write("s/gate", "go\n");
    assert!(runner.wait().unwrap().success());
    drop(gate);
    let seconds = &Results::read(&project, "r.json").0["a"]["seconds"];
    assert!(seconds.as_f64().unwrap() < 4.0);
}

#[test]
fn a_test_that_caught_our_sigterm_first_runs_again() {
    for status in [0, 1] {
        let project = suite(&[
            ("a", "RUN: sh %S/catch.sh %S"),
            ("b", "RUN: sh %S/wait.sh %S"),
        ]);
        let catch =
            format!("trap 'exit {status}' TERM; sleep 0.1; echo $$ > $1/pid; sleep 600 & wait");
        project
            .write("s/catch.sh", catch)
            .write("s/wait.sh", "echo $$ > $1/next; exec sleep 600");
        let mut runner = start(&project, "run s --device host:0 -j1 --json r.json");
        let pid = |name| fs::read_to_string(project.path(name)).unwrap_or_default();
        wait_until("the first test runs", || pid("s/pid").ends_with('\n'));
        signal(pid("s/pid"), "TERM");
        wait_until("the next test runs", || pid("s/next").ends_with('\n'));
        signal(runner.id(), "TERM");
        assert_eq!(runner.wait().unwrap().code(), Some(3));
        Results::read(&project, "r.json").has("a", "SKIPPED", "SIGTERM");
    }
}

#[test]
fn a_program_that_is_still_open_for_writing_starts_once_it_is_closed() {
    let hold = "sh -c 'exec 3>> %t; sleep 0.3 > /dev/null 2>&1 &'";
    let project = suite(&[("a", &format!("RUN: cp /bin/true %t\nRUN: {hold}\nRUN: %t"))]);
    project.harness("run s --device host:0").exits(0);
}

#[test]
fn a_test_that_only_speaks_of_a_quota_does_not_stop_the_run() {
    let project = suite(&[("a", "RUN: echo Disk quota exceeded && false")]);
    project.harness("run s").exits(1).says("1 FAIL");
}

/// Each would hold a context on the device.
#[test]
fn health_checks_do_not_gather_workers() {
    let crash = "MATRIX: n = 1, 2, 3, 4, 5, 6\nRUN: %{run} sh -c 'kill -SEGV $$'";
    let count = r"RUN: %{run} sh -c 'grep -slx PPid:.$PPID /proc/[0-9]*/status | wc -l > %S/count'";
    let project = suite(&[("a", crash), ("b", count)]);
    let ran = project.harness("run s -j1 --device host:0");
    ran.exits(1).says("1 PASS, 6 FAIL");
    // The warden, that test, a worker, and perhaps the worker before it.
    let children: usize = project.read("s/count").trim().parse().unwrap();
    assert!((3..=4).contains(&children), "{children}");
}

/// Only such a machine passes a worker's messages through shared memory.
#[test]
fn with_processors_to_spare_checks_keep_their_verdicts_and_output() {
    let many = "#define _GNU_SOURCE\n#include <sched.h>\n#include <string.h>\n\
        int sched_getaffinity(pid_t pid, size_t size, cpu_set_t *set) {\n\
          memset(set, 0, size), memset(set, 0xff, 2);\n  return 0;\n}\n";
    let sizes = Vec::from_iter((1..=200).map(|size| size.to_string())).join(", ");
    let copy = "%{check} copy --src host --dst device --size %{size}";
    let lines =
        format!("MATRIX: size = {sizes}\nRUN: {copy}\nRUN: {copy} | grep right\nRUN: {copy}");
    let quick = "RUN: %{check} aspect-query --aspect fp64\n".repeat(50);
    let project = suite(&[
        ("a", &lines),
        ("b", &format!("{quick}RUN: %{{check}} copy --size")),
    ]);
    project.write("many.c", many);
    let flags = ["-shared", "-fPIC", "many.c", "-o", "many.so"];
    Ran::of(project.program("cc").args(flags)).exits(0);
    let mut run = project.command("run s -j1 --device host:0".split(' '));
    Ran::of(run.env("LD_PRELOAD", project.path("many.so")))
        .exits(1)
        .says("200 PASS, 1 UNRESOLVED")
        .says("a value is required for '--size");
}

/// The line is slow only the second time.
#[test]
fn a_failure_is_timed_without_its_repeat_in_a_fresh_process() {
    let slow = "sh -c 'cat; if [ -e once ]; then sleep 3; fi; touch once'";
    let line = format!(
        "RUN: %{{check}} copy2d --src device --dst device --width 3 --height 3 --src-pitch 5 | {slow}"
    );
    let project = suite(&[("a", &line)]);
    project
        .harness("run s --device host:0 --plant copy2d-last-row --json out.json")
        .exits(1)
        .says("it fails in a fresh process too");
    assert!(project.results("out.json")[0]["seconds"].as_f64() < Some(3.0));
}
