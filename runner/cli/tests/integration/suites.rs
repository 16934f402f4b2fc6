//! The bundled suites are green on real drivers, and find the bugs that those are known to have.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use crate::support::{Project, Ran, repository, tool};

const FOLDERS: [&str; 6] = [
    "usm",
    "range",
    "profiling",
    "multi_device",
    "atomics",
    "aspects",
];
const SUB_BUFFERS: &str = "usm/memops2d: crashed";
const WRONG_OWNER: &str = "multi_device: failed";
const EMPTY_SUB_GROUP: &str = "aspects: failed";

/// Runs the suites, which must be green with passes in every folder.
/// Returns the expected failures outside `kernels/`, whose own tests account for those.
fn run_suites(device: &str, vendors: Option<&Path>) -> BTreeSet<String> {
    let project = Project::new();
    let mut command = project.command(["run", "--device", device, "--json", "run.json"]);
    command.arg(repository("suites"));
    command.envs(vendors.map(|vendors| ("OCL_ICD_VENDORS", vendors)));
    Ran::of(command.env("POCL_DEVICES", "pthread pthread")).exits(0);

    let report = project.json("run.json");
    let with = |verdict: &'static str| {
        let results = report["results"].as_array().unwrap().iter();
        results.filter(move |result| result["verdict"] == verdict)
    };
    let text = |result: &Value, field| result[field].as_str().unwrap().to_owned();
    for folder in FOLDERS {
        let passed = with("PASS").any(|result| text(result, "test").starts_with(folder));
        assert!(passed, "nothing passed in {folder}");
    }
    let kind = |result| {
        let test = text(result, "test");
        format!(
            "{}: {}",
            test.rsplit_once('/').unwrap().0,
            text(result, "outcome")
        )
    };
    let known = with("XFAIL").map(kind);
    known.filter(|bug| !bug.starts_with("kernels")).collect()
}

fn expect_of(driver: &str, vendors: &str, bugs: &[&str]) {
    let Some(prefix) = tool(driver) else { return };
    let found = run_suites("opencl:*", Some(&prefix.join(vendors)));
    assert_eq!(found, bugs.iter().map(|bug| bug.to_string()).collect());
}

#[test]
fn a_query_that_the_driver_lacks_is_no_pass() {
    let Some(pocl) = tool("pocl-3.1") else { return };
    let project = Project::new();
    let mut command =
        project.command("check --device opencl:0 device-query --about sub-groups".split(' '));
    Ran::of(command.env("OCL_ICD_VENDORS", pocl.join("etc/OpenCL/vendors")))
        .exits(77)
        .says("no sub-group size");
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn pocl_3_1() {
    expect_of("pocl-3.1", "etc/OpenCL/vendors", &[SUB_BUFFERS]);
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn pocl_5_0() {
    expect_of(
        "pocl-5.0",
        "etc/OpenCL/vendors",
        &[SUB_BUFFERS, WRONG_OWNER],
    );
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn pocl_6_0() {
    expect_of("pocl-6.0", "etc/OpenCL/vendors", &[SUB_BUFFERS]);
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn pocl_7_1() {
    expect_of("pocl-7.1", "etc/OpenCL/vendors", &[EMPTY_SUB_GROUP]);
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn intel_cpu() {
    expect_of("intel-opencl", "etc/OpenCL/vendors/intel-ocl-cpu.icd", &[]);
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn host() {
    assert_eq!(run_suites("host:*", None), BTreeSet::new());
}
