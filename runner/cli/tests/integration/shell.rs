//! The shell for RUN lines.

use crate::scenario::{run, suite};

/// Runs each script as a test of its own, and requires its verdict and a part of its reason.
fn expect(scripts: &[(&str, &str, &str)]) {
    let project = suite(&[]);
    for (index, (script, ..)) in scripts.iter().enumerate() {
        project.write(
            format!("s/{index}.test"),
            format!("# RUN: {}\n", script.replace('\n', "\n# RUN: ")),
        );
    }
    let (_, results) = run(&project, "--device host:0");
    for (index, (_, verdict, reason)) in scripts.iter().enumerate() {
        results.has(&index.to_string(), verdict, reason);
    }
}

fn all_pass(scripts: &[&str]) {
    expect(
        &scripts
            .iter()
            .map(|&script| (script, "PASS", ""))
            .collect::<Vec<_>>(),
    );
}

#[test]
fn operators_go_from_the_left_with_pipefail() {
    expect(&[
        ("false || true && true", "PASS", ""),
        ("true || false && false", "FAIL", ""),
        ("false; true", "PASS", ""),
        ("false | true", "FAIL", "false"),
        ("true\nfalse\ntrue", "FAIL", ""),
        ("seq 200000 | head -1 | grep -x 1", "PASS", ""),
        ("sh -c 'seq 200000; exit 3' | head -1", "FAIL", ""),
        ("yes | head -1", "PASS", "yes was cut off"),
    ]);
}

#[test]
fn redirections_globs_and_quotes() {
    all_pass(&[
        "echo a > %t\necho b >> %t\ncount 2 < %t",
        "sh -c 'echo e >&2' 2>&1 | grep -x e",
        "sh -c 'echo o; echo e >&2' &> %t\ncount 2 < %t",
        "sh -c 'echo e >&2' 2>&1 > /dev/null | grep -x e",
        "echo 1 > b.x\necho 2 > a.x\necho 3 > .c.x\necho *.x '*.x' *.y | grep -Fx 'a.x b.x *.x *.y'",
        "mkdir -p d/e\necho > d/e/f\necho d/*/? | grep -x d/e/f",
        r#"echo "a  \"b\"" c\ d | grep -Fx 'a  "b" c d'"#,
        "echo hidden > /dev/stderr | count 0",
    ]);
}

#[test]
fn built_ins() {
    all_pass(&[
        ": anything",
        "mkdir d\ncd d\npwd | grep '/d$'\nnot mkdir ../d\ncd ..\nnot rm d\nrm -rf d missing\nnot cd d",
        "mkdir -p d/e\nnot rm -rf d/e/..\nnot rm -rf d/./\ncd d/e",
        "export A=1\nenv B=2 sh -c 'test $A$B = 12'\nenv -u A sh -c 'test -z $A'\nB=3 sh -c 'test $B = 3'",
        "env -i A=1 > %t\necho A=1 | diff %t -",
        r"echo -ne 'a\tb\x41\101' | cat -v - | grep -P '^a\tbAA$'",
        "echo 'a  b' > x\necho 'a b' > y\ndiff -b x y\nnot diff -u x y | grep -x '+a b'",
        r"echo -e 'a\r' > x; echo a > y; diff --strip-trailing-cr x y; not diff x y",
        "echo at 1 > x\necho at 2 > y\ndiff -I '^at .$' x y\nnot diff -I '1$' x y",
        "mkdir a b\necho > a/f\nnot diff -r a b | grep 'Only in a: f'",
        r"echo -e 'x\n#--- d/a\n1\n//--- b\n2' > f; split-file f out; cat out/d/a out/b | count 2",
        "not --crash sh -c 'kill -SEGV $$'\nnot not true\n! false",
        "echo 'CHECK: b' > c\necho abc | FileCheck c\necho abc | sh -c 'FileCheck c'",
    ]);
    expect(&[
        ("echo a | count 2", "FAIL", "expected 2 lines, got 1"),
        ("not true", "FAIL", "`not` expects a failure"),
        ("not sh -c 'kill -SEGV $$'", "FAIL", "SIGSEGV"),
        ("not --crash false", "FAIL", "expects a crash"),
        (
            "echo a | not FileCheck %s.missing",
            "UNRESOLVED",
            "check file",
        ),
        ("not cat < missing", "FAIL", "cannot open missing"),
        (
            "not diff --no-such-option a b",
            "UNRESOLVED",
            "--no-such-option",
        ),
    ]);
}

#[test]
fn what_the_shell_lacks_says_to_use_sh() {
    let lines = [
        "echo $(date)",
        "( true )",
        "sleep 1 &",
        "for a in b; do true; done",
    ];
    expect(&lines.map(|line| (line, "UNRESOLVED", "sh -c")));
}

#[test]
fn a_missing_program_is_never_an_expected_failure() {
    let project = suite(&[
        ("xfail", "# XFAIL: *\n# RUN: no-such-compiler %s"),
        ("not", "# RUN: not no-such-compiler"),
        (
            "wrapped",
            "# RUN: not sh -c '%{check} copy2d --no-such-option'",
        ),
        ("or", "# RUN: no-such-compiler || true"),
        ("sh", "# RUN: not sh -c no-such-compiler"),
        (
            "usage",
            "# XFAIL: *\n# RUN: not %{check} copy2d --no-such-option",
        ),
    ]);
    let (ran, results) = run(&project, "--device host:0");
    ran.exits(1).says("program not found: no-such-compiler");
    assert_eq!(
        results.verdicts(),
        "not=UNRESOLVED or=UNRESOLVED sh=UNRESOLVED usage@host:0=UNRESOLVED wrapped@host:0=UNRESOLVED xfail=UNRESOLVED"
    );
}

#[test]
fn checks_keep_their_pipes_in_a_resident_worker() {
    let check = "%{check} copy --src host --dst device --size 9";
    let script = format!(
        "# RUN: {check} | grep '9 bytes'\n# RUN: {check} > out\n# RUN: grep '9 bytes' out\n# RUN: env A=1 {check} | diff out -"
    );
    for options in ["", "--isolate"] {
        run(
            &suite(&[("a", &script)]),
            &format!("--device host:0 {options}"),
        )
        .0
        .exits(0);
    }
}
