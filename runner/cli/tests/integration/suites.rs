//! The bundled suites are green on the host and on real drivers, and find the bugs that those are
//! known to have.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use crate::reproducer::Target;
use crate::support::{Project, Ran, certain_failures, opencl_driver, repository, suite_folders};

/// It takes minutes on each driver, so `builtins.rs` chooses where it runs.
const NO_BUILTINS: &str = "--filter-out ^builtins/";
const SUB_BUFFERS: &str = "usm/memops2d: crashed";
const WRONG_OWNER: &str = "multi_device: failed";
const COMPILER_CRASH: &str = "compiler: crashed";
const WRONG_CODE: &str = "compiler: failed";
const EMPTY_SUB_GROUP: &str = "aspects: failed";
const GRAPHS: &str = "graphs: failed";
const IMAGES: &str = "images: failed";
const REFUSALS: &str = "refusals: failed";
const CONSTANTS: &str = "programs: failed";
const SVM_MAP: &str = "sequences: crashed";

/// The results of a run that must be green. PoCL has two devices.
fn run(path: &str, options: &str, driver: Option<&Path>) -> Vec<Value> {
    run_in(&Project::new(), path, options, driver)
}

fn run_in(project: &Project, path: &str, options: &str, driver: Option<&Path>) -> Vec<Value> {
    let mut command = project.command(format!("run --json run.json {options}").split_whitespace());
    command.arg(repository(path));
    command.envs(driver.map(|driver| ("OCL_ICD_VENDORS", driver)));
    Ran::of(command.env("POCL_DEVICES", "pthread pthread")).exits(0);
    project.results("run.json")
}

fn text<'a>(result: &'a Value, field: &str) -> &'a str {
    result[field].as_str().unwrap_or_default()
}

/// The SYCL suite has folders of the same names, and is left out.
fn in_folder<'a>(results: &'a [Value], folder: &str) -> Vec<&'a Value> {
    let ours = results.iter().filter(|it| it["suite"] == "conformance");
    ours.filter(|it| Path::new(text(it, "test")).starts_with(folder))
        .collect()
}

/// The number of passes in a folder on one device.
fn passes(results: &[Value], folder: &str, device: &str) -> usize {
    let inside = in_folder(results, folder).into_iter();
    inside
        .filter(|result| result["verdict"] == "PASS" && result["device"] == device)
        .count()
}

/// Holds a CPU driver to passing all of `usm` but what OpenCL does not promise, and PoCL's known crash.
fn assert_usm_conforms(results: &[Value], crashes_on_sub_buffers: bool) {
    let usm = in_folder(results, "usm");
    for result in &usm {
        let (test, case) = (text(result, "test"), text(result, "case"));
        let rect_with_sub_buffer = test.contains("/copy2d")
            && case.matches("buffer").count() == 2
            && case.contains("sub-buffer");
        let fills_plain = !test.contains("/copy") && case.contains("dst=plain");
        let lacks_usm = test.contains("pointer_query") && text(result, "driver").starts_with("3.");
        if rect_with_sub_buffer && crashes_on_sub_buffers {
            assert_eq!(result["verdict"], "XFAIL", "{result}");
            assert_eq!(result["outcome"], "crashed", "{result}");
        } else if fills_plain || lacks_usm {
            assert_eq!(result["verdict"], "UNSUPPORTED", "{result}");
        } else {
            assert_eq!(result["verdict"], "PASS", "{result}");
        }
    }
    assert!(usm.len() > 1000);
}

/// Every folder has passes, and the expected failures are `bugs` and no others.
fn assert_finds(results: &[Value], device: &str, bugs: &[&str]) {
    for folder in suite_folders().into_iter().filter(|it| it != "builtins") {
        let least = match &*folder {
            "kernels" => 60,
            // Intel's driver has no command buffers.
            "graphs" if text(&results[0], "key").contains("intel") => 0,
            _ => 1,
        };
        let passes = passes(results, &folder, device);
        assert!(passes >= least, "{passes} passed in {folder}");
    }
    let found = certain_failures(results).into_iter().map(|result| {
        let (folder, _) = text(result, "test").rsplit_once('/').unwrap();
        format!("{folder}: {}", text(result, "outcome"))
    });
    let bugs = bugs.iter().map(|bug| bug.to_string());
    assert_eq!(BTreeSet::from_iter(found), BTreeSet::from_iter(bugs));
}

fn expect_of(name: &str, bugs: &[&str]) {
    let (Some(driver), Some(target)) = (opencl_driver(name), Target::opencl(name)) else {
        return;
    };
    let (project, options) = (Project::new(), format!("--device opencl:* {NO_BUILTINS}"));
    let results = run_in(&project, "suites", &options, Some(&driver));
    let others = ["pocl-7.1", "intel-opencl", "pocl-6.0", "pocl-3.1"].into_iter();
    let others = Vec::from_iter(others.filter(|it| *it != name).filter_map(Target::opencl));
    target.assert_reproduces(&project, &results, &others);
    assert_finds(&results, "opencl:0", bugs);
    assert_usm_conforms(&results, bugs.contains(&SUB_BUFFERS));
}

#[test]
fn every_case_of_usm_passes_on_both_host_devices() {
    let results = run("suites/usm", "", None);
    assert_eq!(
        results.iter().find(|result| result["verdict"] != "PASS"),
        None
    );
    for device in ["host:0", "host:1"] {
        assert!(passes(&results, "usm", device) > 1000, "{device}");
    }
}

#[test]
fn the_kernel_tests_pass_on_the_host() {
    let results = run("suites/kernels", "--device host:0", None);
    assert!(passes(&results, "kernels", "host:0") >= 60);
}

#[test]
fn on_two_pocl_devices_a_crash_costs_only_its_case() {
    let Some(pocl) = opencl_driver("pocl-3.1") else {
        return;
    };
    let results = run("suites/usm", "", Some(&pocl));
    assert_usm_conforms(&results, true);
    let devices: BTreeSet<_> = results
        .iter()
        .map(|result| text(result, "device"))
        .collect();
    assert_eq!(devices, ["opencl:0", "opencl:1"].into());
}

#[test]
fn a_query_that_the_driver_lacks_is_no_pass() {
    let Some(pocl) = opencl_driver("pocl-3.1") else {
        return;
    };
    let project = Project::new();
    let mut command =
        project.command("check --device opencl:0 device-query --about sub-groups".split(' '));
    Ran::of(command.env("OCL_ICD_VENDORS", pocl))
        .exits(77)
        .says("no sub-group size");
}

#[test]
fn what_a_driver_prints_is_not_the_cause_of_a_failed_check() {
    let Some(pocl) = opencl_driver("pocl-3.1") else {
        return;
    };
    let project = Project::new();
    let copy = "%{check} copy2d --src host --dst device --width 30 --height 21";
    project
        .write("s/harness.toml", "")
        .write("s/in-a-worker.test", format!("RUN: {copy}"))
        .write("s/in-a-process.test", format!("RUN: env A=1 {copy}"));
    let line = "run s --device opencl:0 --plant copy2d-last-row --json run.json";
    let mut command = project.command(line.split(' '));
    Ran::of(
        command
            .env("OCL_ICD_VENDORS", pocl)
            .env("POCL_DEBUG", "all"),
    )
    .exits(1);
    let results = project.results("run.json");
    assert_eq!(results.len(), 2);
    for result in results {
        assert!(project.read(text(&result, "log")).contains("POCL: in fn"));
        assert!(text(&result, "reason").starts_with("row 20,"), "{result}");
    }
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn pocl_3_1() {
    expect_of("pocl-3.1", &[SUB_BUFFERS, GRAPHS, IMAGES, REFUSALS]);
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn pocl_5_0() {
    let bugs = [
        SUB_BUFFERS,
        WRONG_OWNER,
        COMPILER_CRASH,
        IMAGES,
        REFUSALS,
        CONSTANTS,
    ];
    expect_of("pocl-5.0", &bugs);
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn pocl_6_0() {
    let bugs = [
        SUB_BUFFERS,
        COMPILER_CRASH,
        IMAGES,
        REFUSALS,
        CONSTANTS,
        SVM_MAP,
    ];
    expect_of("pocl-6.0", &bugs);
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn pocl_7_1() {
    expect_of("pocl-7.1", &[EMPTY_SUB_GROUP, WRONG_CODE, IMAGES, REFUSALS]);
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn intel_cpu() {
    expect_of("intel-opencl", &[REFUSALS]);
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn host() {
    assert_finds(
        &run("suites", &format!("--device host:* {NO_BUILTINS}"), None),
        "host:0",
        &[],
    );
}
