//! How commands end: ends that must not count as a pass, skips, redirected output and metrics.

use serde_json::json;

use crate::scenario::{run, suite};
use crate::support::{Project, Ran};

const COPY: &str = "%{check} copy --src host --dst device --size 9";

fn configured(config: &str, tests: &[(&str, &str)]) -> Project {
    let project = suite(tests);
    project.write("s/harness.toml", config);
    project
}

#[test]
fn a_driver_that_exits_in_a_check_never_passes_it() {
    let project = suite(&[
        ("worker", &format!("RUN: {COPY}")),
        ("own", &format!("RUN: env A=1 {COPY}")),
        ("wrapped", &format!("RUN: sh -c '{COPY}'")),
        ("not", &format!("RUN: not {COPY}")),
        ("not-own", &format!("RUN: not env A=1 {COPY}")),
    ]);
    // The host's queues are threads, so this strikes in the middle of a check.
    let library = project.path("quit.so");
    let config = format!("[environment]\nLD_PRELOAD = {library:?}");
    project.write("s/harness.toml", config);
    for call in ["exit(0)", "_exit(0)", "_exit(77)"] {
        project.write("quit.c", format!("int pthread_create() {{ {call}; }}"));
        Ran::of(
            project
                .program("cc")
                .args(["-w", "-shared", "quit.c", "-o", "quit.so"]),
        )
        .exits(0);
        // Each has a run of its own, since the health check then finds the device lost.
        for name in ["worker", "own", "wrapped", "not", "not-own"] {
            let (_, results) = run(&project, &format!("--device host:0 --filter ^{name}.test"));
            results.has(
                &format!("{name}@host:0"),
                "FAIL",
                "in the middle of the check",
            );
        }
        let mut typed = project.command(["check", "--device", "host:0", "health"]);
        Ran::of(typed.env("LD_PRELOAD", &library)).exits(1);
    }
}

#[test]
fn a_checks_status_has_its_meaning_behind_a_script_unless_that_handles_it() {
    let project = suite(&[
        ("passed-on", "RUN: not sh %S/check.sh %{device}"),
        (
            "handled",
            "RUN: sh -c 'sh %S/check.sh %{device}; test $? = 2'",
        ),
        ("lookalike", "RUN: not sh -c 'exit 2 # %{check} '"),
    ]);
    project.write("s/check.sh", "harness check --device $1 no-such-check");
    assert_eq!(
        run(&project, "--device host:0").1.verdicts(),
        "handled@host:0=PASS lookalike@host:0=PASS passed-on@host:0=UNRESOLVED"
    );
}

#[test]
fn run_needs_a_program() {
    let project = suite(&[
        ("bare", "RUN: %{run}"),
        ("empty", "DEFINE: %{tool} =\nRUN: %{run} A=1 %{tool} | cat"),
        ("listing", "RUN: %{run} env | grep HARNESS_DEVICE"),
    ]);
    let (_, results) = run(&project, "--device host:0");
    results
        .has("bare@host:0", "UNRESOLVED", "needs a program")
        .has("empty@host:0", "UNRESOLVED", "needs a program")
        .has("listing@host:0", "PASS", "");
}

#[test]
fn a_comparison_that_could_not_be_made_is_no_expected_failure() {
    let broken = [
        "echo a | FileCheck --no-such-option %s\nCHECK: a",
        "echo a | FileCheck %s\nCHECK: {{(}}",
        "echo a | FileCheck %s\nCHECK-SAME: a",
        "echo a | FileCheck %s\nCHECK: [[UNDEFINED]]",
        "echo a | sh -c 'FileCheck %s'\nCHECK: {{(}}",
        "FileCheck %s --input-file missing\nCHECK: a",
        "FileCheck %s < missing\nCHECK: a",
        "yes | FileCheck --strict-whitespace %s\nCHECK: a",
        "diff %s missing",
        "yes | diff -w - %s",
        "split-file missing parts",
    ];
    let findings = [
        "echo b | FileCheck %s\nCHECK: a",
        "true | FileCheck %s\nCHECK: a",
        "echo b | diff - %s",
        "yes | diff - %s",
        "cat missing",
    ];
    let project = suite(&[]);
    for (number, line) in broken.iter().chain(&findings).enumerate() {
        project.write(
            format!("s/{number}.test"),
            format!("XFAIL: *\nRUN: {line}\n"),
        );
    }
    let (_, results) = run(&project, "--device host:0");
    for number in 0..broken.len() + findings.len() {
        let verdict = if number < broken.len() {
            "UNRESOLVED"
        } else {
            "XFAIL"
        };
        results.has(&number.to_string(), verdict, "");
    }
}

#[test]
fn diff_compares_large_files_piece_by_piece() {
    let script = "RUN: truncate -s 70M a b\nRUN: diff -w a b\nRUN: echo >> b\nRUN: not diff a b";
    run(&suite(&[("a", script)]), "--device host:0").0.exits(0);
}

#[test]
fn a_program_can_skip_and_a_validator_can_complain() {
    let config = "skip-status = 77\nskip-output = '^SKIP'\nfail-output = 'Invalid (read|write)'";
    let cases = [
        ("sh -c 'exit 77'\nRUN: false", "UNSUPPORTED"),
        ("not sh -c 'exit 77'", "UNSUPPORTED"),
        ("sh -c 'echo SKIP: no fp64'", "UNSUPPORTED"),
        ("sh -c 'echo SKIP' | grep done", "UNSUPPORTED"),
        ("sh -c 'echo SKIP' > out\nRUN: grep done out", "UNSUPPORTED"),
        ("sh -c 'echo SKIP; exit 1'", "FAIL"),
        ("false | sh -c 'exit 77'", "FAIL"),
        ("sh -c 'printf \"Invalid read\" >&2' || true", "FAIL"),
        ("sh -c 'seq 50000; echo Invalid write; seq 50000'", "FAIL"),
        (
            "sh -c 'echo Invalid read >&2; echo done' 2>&1 | grep done",
            "FAIL",
        ),
        ("sh -c 'echo Invalid read >&2' 2> log", "FAIL"),
        ("not sh -c 'echo Invalid read; exit 1' | count 1", "PASS"),
        (
            "echo Invalid read > expected\nRUN: cat expected | count 1",
            "PASS",
        ),
        ("seq 100000 | head -1", "PASS"),
    ];
    let project = configured(config, &[]);
    for (number, (line, _)) in cases.iter().enumerate() {
        project.write(format!("s/{number}.test"), format!("RUN: {line}\n"));
    }
    let (_, results) = run(&project, "--device host:0");
    for (number, (_, verdict)) in cases.iter().enumerate() {
        results.has(&number.to_string(), verdict, "");
    }
    results
        .has("2", "UNSUPPORTED", "SKIP: no fp64")
        .has("8", "FAIL", "Invalid write");
}

#[test]
fn output_rules_see_a_resident_worker_and_must_be_able_to_miss() {
    let tests = [("a", &*format!("RUN: {COPY}"))];
    let (_, results) = run(
        &configured("fail-output = '9 bytes'", &tests),
        "--device host:0",
    );
    results.has("a@host:0", "FAIL", "9 bytes");
    for config in ["skip-output = 'a|'", "fail-output = '('", "skip-status = 0"] {
        configured(config, &tests)
            .harness("run s")
            .exits(2)
            .says("harness.toml:1");
    }
}

#[test]
fn what_a_failing_command_redirected_is_in_its_log_and_its_reason() {
    let project = suite(&[
        ("both", "RUN: sh %S/fail.sh &> out"),
        (
            "appended",
            "RUN: echo error: stale > out\nRUN: sh %S/fail.sh 2>> out",
        ),
        ("long", "RUN: sh -c 'seq 100000; sh %S/fail.sh' &> out"),
    ]);
    project.write("s/fail.sh", "echo 'error: no queue' >&2; exit 1");
    let (ran, results) = run(&project, "--device host:0 -v");
    ran.says("# written to out:").says("bytes cut");
    for name in results.0.keys() {
        results.has(name, "FAIL", "error: no queue");
    }
}

#[test]
fn metrics_come_from_programs_and_from_checks() {
    let check = "%{check} bandwidth --size 1000 --copies 1";
    let project = suite(&[
        (
            "program",
            "RUN: sh %S/say.sh build 2\nRUN: %{run} sh %S/say.sh copy 1.5 ms",
        ),
        ("bad", "RUN: sh %S/say.sh copy fast"),
        ("worker", &format!("RUN: {check}")),
        ("own", &format!("RUN: env A=1 {check} > /dev/null")),
    ]);
    project.write("s/say.sh", "echo $@ >> \"$HARNESS_METRICS\"");
    let (_, results) = run(&project, "--device host:0");
    assert_eq!(
        results.0["program@host:0"]["metrics"],
        json!({"build": {"value": 2.0, "unit": ""}, "copy": {"value": 1.5, "unit": "ms"}})
    );
    results.has("bad", "PASS", "line 1 of HARNESS_METRICS");
    for name in ["worker@host:0", "own@host:0"] {
        assert_eq!(results.0[name]["metrics"]["outward"]["unit"], "GB/s");
    }
}
