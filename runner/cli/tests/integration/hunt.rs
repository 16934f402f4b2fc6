//! `harness hunt` and `harness reduce`, against planted faults and real drivers.

use std::fs;

use crate::support::{Project, Ran, opencl_driver};

/// The paths and texts of the findings in a folder.
fn findings(project: &Project, folder: &str) -> Vec<(String, String)> {
    let names = fs::read_dir(project.path(folder))
        .unwrap()
        .map(|entry| entry.unwrap().file_name());
    let paths = names.map(|name| format!("{folder}/{}", name.display()));
    let tests = paths.filter(|path| path.ends_with(".cl"));
    tests
        .map(|path| (path.clone(), project.read(path)))
        .collect()
}

const HUNT: &str = "hunt --only kernels --device host:0 --seed 1 --timeout 0 --write found";

#[test]
fn a_finding_is_written_once_as_a_test_and_is_then_known() {
    let project = Project::new();
    let hunt = format!("{HUNT} --count 2 --plant result-bit");
    project
        .harness(&format!("{hunt} --out first"))
        .exits(1)
        .says("2 tested, 1 new finding, 1 more like them");
    project
        .harness("report first")
        .exits(1)
        .says("a wrong result");
    let [(path, text)] = &findings(&project, "found")[..] else {
        panic!("one finding is expected")
    };
    assert!(
        text.contains("--expect out=1\n") && text.lines().count() <= 7,
        "{text}"
    );
    project.harness("run found --device host:0").exits(0);
    project
        .harness("run found --device host:0 --plant result-bit")
        .exits(1)
        .says("expected 1");

    project
        .harness(&hunt)
        .exits(0)
        .says("0 new findings, 2 known");
    // A finding that the device does not have hides nothing.
    project.write(path, text.replace("--expect out=1", "--print out"));
    project.harness(&hunt).exits(1).says("1 new finding");
}

#[test]
fn a_hunt_that_tests_nothing_is_not_green() {
    let project = Project::new();
    project
        .harness("hunt --device cuda:0 --count 1 --write found")
        .exits(3);
    let mut command = project.command(format!("{HUNT} --count 1").split(' '));
    Ran::of(command.env("CC", "false"))
        .exits(1)
        .says("the host cannot be the reference");
    project
        .harness(&format!("{HUNT} --known nowhere"))
        .exits(2)
        .says("nowhere");
}

/// A suite with one test, whose kernel has this body.
fn with_kernel(flags: &str, body: &str) -> Project {
    let project = Project::new();
    project.write("harness.toml", "name = 'mine'\nsuffixes = ['.cl']\n");
    let head = "kernel void k(int unused, global int *out) {\n  int me = get_local_id(0);";
    project.write(
        "big.cl",
        format!(
            "// RUN: %{{launch}} --range 2 --group 2 --arg unused=1 {flags}\n{head}\n  {body}\n}}\n"
        ),
    );
    project
}

const REDUCE: &str = "reduce big.cl --device host:0 --timeout 0 --write small.cl";

#[test]
fn reduce_keeps_what_the_failure_needs() {
    let project = with_kernel(
        "--expect out=300",
        "int other = 7;\n  out[me] = (short)300;",
    );
    project.harness(REDUCE).exits(1).says("does not fail");
    project
        .harness(&format!("{REDUCE} --plant short-cast-narrows"))
        .exits(0);
    let text = project.read("small.cl");
    assert!(
        text.contains("(short)300") && text.contains("--expect out=300"),
        "{text}"
    );
    assert!(
        !text.contains("other") && !text.contains("unused"),
        "{text}"
    );
    project.harness("run small.cl --device host:0").exits(0);
    project
        .harness("run small.cl --device host:0 --plant short-cast-narrows")
        .exits(1);
    project
        .harness("reduce small.cl --write big.cl")
        .exits(2)
        .says("it exists");
}

#[test]
fn reduce_refuses_a_kernel_that_is_not_well_defined() {
    let barrier = "barrier(CLK_LOCAL_MEM_FENCE);";
    for body in [
        "local int t[2]; t[me] = me + 1; out[me] = t[1 - me];",
        "out[0] = me; out[1] = 0;",
        &format!("local int t[2]; {barrier} out[me] = t[0];"),
        &format!("if (me) {barrier} out[me] = 1;"),
        &format!("if (me) {barrier} else {barrier} out[me] = 1;"),
        "out[me] = INT_MAX + unused;",
        "int p[1] = {0}; out[me] = p[me];",
    ] {
        let project = with_kernel("--agree out", body);
        let ran = project.harness(&format!("{REDUCE} --plant result-bit"));
        ran.exits(2).says("not well defined");
    }
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn planted_wrong_code_is_found_and_reduced() {
    for (fault, count, culprit) in [
        ("continue-breaks", 32, "continue;"),
        ("short-cast-narrows", 32, "(short)"),
    ] {
        let project = Project::new();
        project
            .harness(&format!("{HUNT} --count {count} --plant {fault}"))
            .exits(1);
        for (_, text) in findings(&project, "found") {
            assert!(
                text.contains(culprit) && text.lines().count() <= 25,
                "{text}"
            );
        }
    }
}

fn on_driver(project: &Project, driver: &str, line: &str) -> Option<Ran> {
    let mut command = project.command(line.split(' '));
    command.args(["--device", "opencl:0"]);
    Some(Ran::of(
        command.env("OCL_ICD_VENDORS", opencl_driver(driver)?),
    ))
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn wrong_code_is_found_in_pocl_7_1() {
    let project = Project::new();
    let hunt = "hunt --only kernels --seed 1 --count 12 --write found";
    let Some(ran) = on_driver(&project, "pocl-7.1", hunt) else {
        return;
    };
    ran.exits(1);
    assert!(
        findings(&project, "found")
            .iter()
            .all(|(_, text)| text.lines().count() <= 25)
    );
    project.harness("run found --device host:0").exits(0);
    on_driver(&project, "pocl-7.1", "run found")
        .unwrap()
        .exits(1)
        .omits("PASS");
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn a_sound_driver_gives_no_finding() {
    let hunt = "hunt --only kernels --seed 2 --count 64 --write found";
    if let Some(ran) = on_driver(&Project::new(), "intel-opencl", hunt) {
        ran.exits(0).says("64 tested, 0 new findings, in");
    }
}

#[test]
fn a_series_is_reduced_to_the_few_steps_that_show_its_fault() {
    let project = Project::new();
    let hunt = "hunt --only series --seed 1 --count 16 -j1 --device host:0 --write found";
    project.harness(hunt).exits(0);
    // A missing wait would be a race, which load can hide.
    let plant = "--plant copy3d-slice-pitch";
    project.harness(&format!("{hunt} {plant}")).exits(1);
    for (_, text) in findings(&project, "found") {
        assert!(
            text.contains("copy3d") && text.matches(';').count() < 6,
            "{text}"
        );
    }
    let run = "run found --device host:0";
    project.harness(run).exits(0);
    project.harness(&format!("{run} {plant}")).exits(1);
}
