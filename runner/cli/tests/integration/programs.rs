//! Test programs, built with the real frameworks.

pub mod googletest;
mod imported;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{Project, Ran, opencl_driver, repository, tool};

fn fixture(name: &str) -> PathBuf {
    repository("runner/cli/tests/fixtures/programs").join(name)
}

fn compile(source: &str, program: &Path, options: &[&str]) {
    let mut command = Command::new("g++");
    command.arg("-std=c++17").arg(fixture(source)).args(options);
    // Where each test has a process of its own, another may be running the program.
    let new = program.with_extension(std::process::id().to_string());
    Ran::of(command.arg("-o").arg(&new)).exits(0);
    std::fs::rename(new, program).unwrap();
}

/// Runs `harness` with PoCL's two devices in sight.
fn on_pocl(project: &Project, line: &str) -> Option<Ran> {
    let mut command = project.command(shlex::split(line).unwrap());
    command.env("OCL_ICD_VENDORS", opencl_driver("pocl-3.1")?);
    Some(Ran::of(command.env("POCL_DEVICES", "pthread pthread")))
}

/// A line for each case in `out.json`, with its verdict on each device.
fn verdicts(project: &Project) -> String {
    let mut found = BTreeMap::<_, String>::new();
    for result in project.results("out.json") {
        let all = found
            .entry(result["test"].as_str().unwrap().to_owned())
            .or_default();
        all.extend([" ", result["verdict"].as_str().unwrap()]);
    }
    found
        .iter()
        .map(|(test, all)| format!("{test}:{all}\n"))
        .collect()
}

fn field(project: &Project, test: &str, name: &str) -> String {
    let results = project.results("out.json");
    let result = results
        .iter()
        .find(|result| result["test"] == test)
        .unwrap();
    result[name]
        .as_str()
        .map_or_else(|| result[name].to_string(), str::to_owned)
}

fn script(project: &Project, path: &str, body: &str) {
    project.write(path, format!("#!/bin/sh\n{body}\n"));
    fs::set_permissions(project.path(path), fs::Permissions::from_mode(0o755)).unwrap();
}

fn assert_catch2(options: &[&str], of_version_3: &str) {
    let project = Project::new();
    compile("catch2.cpp", &project.path("c"), options);
    let Some(ran) = on_pocl(&project, "run --format catch2 c --json out.json") else {
        return;
    };
    ran.exits(1);
    assert_eq!(
        verdicts(&project),
        format!(
            "c/#last: PASS PASS\nc/copies a, b [and/or] \"c\\d\": PASS PASS\nc/crashes: FAIL FAIL\nc/exits: FAIL FAIL\n\
             c/fill fails: FAIL FAIL\nc/fill*: PASS PASS\n{of_version_3}c/~skips: UNSUPPORTED UNSUPPORTED\n"
        )
    );
    assert_eq!(field(&project, "c/crashes", "outcome"), "crashed");
    assert!(
        project
            .read(field(&project, "c/fill fails", "log"))
            .contains("REQUIRE( filled == 3 )")
    );
    let again = field(&project, "c/fill fails", "again");
    Ran::of(project.program("sh").args(["-c", &again]))
        .says("2 == 3")
        .omits("SIGSEGV");
    // A star in a name brings in no other case.
    let explained = project
        .harness(r"explain --format catch2 c --device host:0 --filter 'fill\*'")
        .stdout;
    let alone = explained
        .lines()
        .find_map(|line| line.trim().strip_prefix("alone: "))
        .unwrap();
    Ran::of(project.program("sh").args(["-c", alone])).exits(0);
    project
        .harness("run --format catch2 c --filter 'skips|last'")
        .exits(0);
}

#[test]
fn catch2_2_gives_a_verdict_for_each_case_and_device() {
    if tool("test-frameworks").is_some() {
        assert_catch2(&["-DVERSION_2", "-lCatch2WithMain"], "");
    }
}

#[test]
#[ignore = "needs Catch2 3 from conda-forge"]
fn catch2_3_gives_a_verdict_for_each_case_and_device() {
    let Some(prefix) = tool("catch2-3") else {
        return;
    };
    let prefix = prefix.display();
    let options =
        format!("-I{prefix}/include -L{prefix}/lib -Wl,-rpath,{prefix}/lib -lCatch2Main -lCatch2");
    assert_catch2(
        &Vec::from_iter(options.split(' ')),
        "c/skips in 3: UNSUPPORTED UNSUPPORTED\n",
    );
}

#[test]
fn ctest_keeps_the_meaning_of_its_properties_on_two_devices() {
    let Some(_) = tool("test-frameworks") else {
        return;
    };
    let project = Project::new();
    Ran::of(
        project
            .program("cmake")
            .args(["-B", "b", "-S"])
            .arg(fixture("")),
    )
    .exits(0);
    let Some(ran) = on_pocl(&project, "run --format ctest b -j4 --json out.json") else {
        return;
    };
    ran.exits(1);
    let wanted = [
        ("a (b)* c", "PASS"),
        ("complains", "FAIL"),
        ("crashes", "FAIL"),
        ("disabled", "UNSUPPORTED"),
        ("down", "PASS"),
        ("fails", "FAIL"),
        ("hangs", "TIMEOUT"),
        ("inverted", "PASS"),
        ("locks", "PASS"),
        ("missing", "UNRESOLVED"),
        ("serial", "PASS"),
        ("skips", "UNSUPPORTED"),
        ("up", "PASS"),
        ("uses", "PASS"),
    ];
    assert_eq!(
        verdicts(&project),
        wanted
            .map(|(name, verdict)| format!("b/{name}: {verdict} {verdict}\n"))
            .concat()
    );
    let log = project.read(field(&project, "b/fails", "log"));
    assert!(log.contains("\nerror: wrong sum\n"), "{log}");
    // A fixture is set up for a test that is selected without it.
    project
        .harness("run --format ctest b --filter uses")
        .exits(0)
        .says("2 PASS");
}

#[test]
#[ignore = "needs Debian's piglit"]
fn piglit_gives_a_verdict_for_each_subtest_and_device() {
    let Some(piglit) = tool("piglit") else { return };
    let (project, piglit) = (Project::new(), piglit.join("lib/piglit"));
    let piglit = piglit.display();
    let table = |path: &str| {
        format!(
            "[[program]]\npath = '{path}'\nformat = 'piglit'\nrunner = '{piglit}/bin/cl-program-tester'\n"
        )
    };
    let theirs = [
        "execute/for-loop.cl",
        "execute/scalar-logical-i*.cl",
        "build/fail/increment-float.cl",
    ];
    let tables = theirs
        .map(|path| table(&format!("{piglit}/tests/cl/program/{path}")))
        .concat()
        + &table("*.cl");
    project.write(
        "s/harness.toml",
        format!("environment.LD_LIBRARY_PATH = '{piglit}/lib'\n{tables}"),
    );
    let section = |name, value| format!("[test]\nname: {name}\narg_out: 0 buffer int[1] {value}\n");
    let sections = [
        section("right", 1),
        section("wrong", 2),
        section("right", 1),
    ]
    .concat();
    let kernel = "kernel void one(global int *out) { *out = 1; }";
    project.write(
        "s/ours.cl",
        format!("/*!\n[config]\nkernel_name: one\n{sections}!*/\n{kernel}\n"),
    );
    project.write(
        "s/broken.cl",
        format!(
            "/*!\n[config]\nkernel_name: one\n{}!*/\nnonsense\n",
            section("right", 1)
        ),
    );
    project.write(
        "s/absent.cl",
        format!("/*!\n[config]\nrequire_device_extensions: cl_none\n!*/\n{kernel}\n"),
    );
    let Some(ran) = on_pocl(&project, "run s --json out.json") else {
        return;
    };
    ran.exits(1).says("4 FAIL");
    let found = verdicts(&project);
    for line in [
        "absent.cl/build: UNSUPPORTED UNSUPPORTED",
        "broken.cl/right: FAIL FAIL",
        "increment-float.cl/build: PASS PASS",
        "ours.cl/right #2: PASS PASS",
        "ours.cl/wrong: FAIL FAIL",
    ] {
        assert!(found.contains(line), "no {line} in {found}");
    }
    assert_eq!(found.matches("scalar-logical").count(), 9, "{found}");
    on_pocl(&project, "run s/ours.cl --filter right")
        .unwrap()
        .exits(0)
        .says("4 PASS");
}

/// Prints what a program of OpenCL-CTS prints. The real ones are in no package.
const CTS: &str = r#"[ "$1" = --list ] && exec printf 'Use this seed\n\tcopy\n\tcopy_rect\n\tfill\n\tnew\n\tsvm\n'
for name in svm copy copy_rect fill new; do
  case " $* " in *" $name "*) echo "$name..." ;; *) continue ;; esac
  case $name in
    svm) echo 'svm test not supported' ;;
    copy) echo 'copy passed'; echo 'copy_rect passed'; echo 'ERROR: wrong byte'; echo 'copy FAILED'; status=1 ;;
    copy_rect) kill -SEGV $$ ;;
    fill) echo 'fill passed' ;;
    new) echo 'new skipped (requires at least OpenCL version 3.1, but the device reports OpenCL version 3.0)' ;;
  esac
done
echo 'PASSED test.'; exit ${status:-0}"#;

#[test]
fn opencl_cts_runs_only_on_opencl_and_a_skip_is_no_pass() {
    let project = Project::new();
    script(&project, "t", CTS);
    project
        .harness("run --format opencl-cts t")
        .exits(3)
        .says("2 UNSUPPORTED");
    let Some(ran) = on_pocl(
        &project,
        "run --format opencl-cts t --device opencl:1 --json out.json",
    ) else {
        return;
    };
    ran.exits(1);
    assert_eq!(
        verdicts(&project),
        "t/copy: FAIL\nt/copy_rect: FAIL\nt/fill: PASS\nt/new: UNSUPPORTED\nt/svm: UNSUPPORTED\n"
    );
    assert_eq!(field(&project, "t/copy", "signature"), "ERROR: wrong byte");
}

#[test]
fn a_list_that_fails_hangs_or_is_empty_is_never_green() {
    let project = Project::new();
    project.write("s/a.test", "RUN: true\n");
    for (path, body, cause) in [
        (
            "t",
            "echo 'Math.\n  Adds'; echo 'no driver' >&2; exit 1",
            "exit status 1: no driver",
        ),
        ("t", "exec sleep 600", "timed out"),
        ("t", "echo 'Usage: t.'", "it lists none"),
        ("other*", "", "No such file"),
    ] {
        script(&project, "s/t", body);
        project.write(
            "s/harness.toml",
            format!("[[program]]\npath = '{path}'\nformat = 'googletest'\n"),
        );
        let limit = if cause == "timed out" { 1 } else { 60 };
        let ran = project.harness(&format!(
            "run s --device host:0 --timeout {limit} --filter a.test"
        ));
        ran.exits(1).says("1 UNRESOLVED").says(cause);
    }
}

#[test]
fn a_wrong_table_is_refused_with_its_place() {
    let project = Project::new();
    let table = "[[program]]\npath = 't'\n";
    for (rest, status, cause) in [
        ("format = 'gtest'", 2, "there are googletest, catch2"),
        ("format = 'catch2'\nrunner = 'x'", 2, "only piglit's"),
        (
            "format = 'catch2'\n[[program]]\npath = 'sub/t'\nformat = 'catch2'",
            2,
            "two programs are named `t`",
        ),
        (
            "format = 'catch2'\nrequires = 'opencl, level-zero'",
            1,
            "did you mean `level_zero`",
        ),
    ] {
        project.write("s/harness.toml", format!("{table}{rest}\n"));
        project
            .harness("run s")
            .exits(status)
            .says(cause)
            .says("harness.toml:");
    }
}

#[test]
fn the_loop_at_a_desk_works_for_cases() {
    let Some(_) = tool("test-frameworks") else {
        return;
    };
    let project = Project::new();
    compile(
        "desk.cpp",
        &project.path("t"),
        &["-lgtest", "-lgtest_main", "-pthread"],
    );
    let line = "--format googletest t --device host:0";
    let run = |options: &str| project.harness(&format!("run {line} {options}"));
    run("").exits(1).says(": 1 PASS, 2 FAIL\n");
    let again = project.harness("run --failed --live").exits(1);
    again
        .says(": 1 PASS, 1 FAIL\n")
        .says("the late one speaks\n");
    fs::remove_file(project.path("tried")).unwrap();
    run("--retries 1 --filter Late")
        .exits(0)
        .says("1 FLAKYPASS");

    script(&project, "spy", "WRAPPED=1 exec \"$@\"");
    run("--wrap ./spy").exits(0).says(": 3 PASS\n");
    let failed = run("--wrap env").exits(1).stdout;
    let (_, again) = failed.split_once("again: harness ").unwrap();
    let again = project.harness(again.lines().next().unwrap());
    again.exits(1).says(": 1 FAIL\n").says("--wrap env");

    let explained = project.harness(&format!("explain {line} --filter Wrapped --script"));
    project.write("repeat", explained.exits(0).stdout);
    let repeated = Ran::of(project.program("sh").arg("repeat"));
    repeated
        .exits(1)
        .says("FAILED  ] Desk.Wrapped")
        .omits("Desk.Late");
}
