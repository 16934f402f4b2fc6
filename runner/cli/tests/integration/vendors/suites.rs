//! The bundled suites on the doubles. A double aborts on a broken rule, so a pass means that the
//! back end kept them all.

use std::collections::BTreeMap;

use super::doubles::Double;
use super::real_drivers::LARGE_ARGUMENTS;
use crate::support::{Project, Ran, repository};

/// Counting each of billions of items would take the CPU an hour.
const BILLIONS: &str = "^range/large";
/// It takes many seconds, so it runs once for each API that has met no real GPU.
const SAMPLED: &str = "^range/sampled";
/// A double never frees a handle or a command, so that it can recognise a stale one.
const GROWTH: &str = "^threads/growth";
const USERS_KERNELS: &str = "^(kernels|builtins|compiler)/";

/// Runs the suites with more `arguments`, and counts the passes in each folder.
fn passes(double: &Double, arguments: &str) -> BTreeMap<String, usize> {
    let project = Project::new();
    let mut command = double.command(
        &project,
        &format!("run --json results.json --timeout 600 {arguments}"),
    );
    Ran::of(command.arg(repository("suites"))).exits(0);
    let mut passes = BTreeMap::new();
    for result in project.results("results.json") {
        if result["verdict"] == "PASS" {
            let folder = result["test"].as_str().unwrap().split('/').next().unwrap();
            *passes.entry(folder.to_owned()).or_default() += 1;
        }
    }
    passes
}

/// Every built-in check, on both devices.
fn checks_pass(double: &Double, backend: &str) {
    let left_out = [BILLIONS, SAMPLED, USERS_KERNELS, GROWTH, LARGE_ARGUMENTS].join("|");
    let passes = passes(
        double,
        &format!("--device {backend}:* --filter-out {left_out}"),
    );
    let least = [
        ("aspects", 40),
        ("atomics", 100),
        ("multi_device", 20),
        ("profiling", 20),
        ("range", 100),
        ("sequences", 100),
        ("usm", 1000),
    ];
    let more = [("graphs", 20), ("programs", 24), ("refusals", 2)];
    let more = more.into_iter().filter(|_| backend == "level_zero");
    for (folder, least) in least.into_iter().chain(more) {
        assert!(
            passes.get(folder) >= Some(&least),
            "too few passes in {folder}: {passes:?}"
        );
    }
}

fn a_range_past_32_bits_passes(double: &Double, backend: &str) {
    let passes = passes(double, &format!("--device {backend}:1 --filter {SAMPLED}"));
    assert_eq!(passes["range"], 1);
}

fn users_kernels_pass(double: &Double, backend: &str) {
    let passes = passes(double, &format!("--device {backend}:1 --filter ^kernels/"));
    assert!(passes["kernels"] >= 50, "{passes:?}");
}

/// The double has no NVRTC and cannot compile PTX, so users' kernels are left out.
#[test]
#[ignore = "heavy: run by ci/full"]
fn the_suites_pass_on_the_cuda_double() {
    let Some(cuda) = Double::cuda() else { return };
    checks_pass(&cuda, "cuda");
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn the_checks_pass_on_the_hip_double_as_rocm_5_and_7() {
    for hip in [5, 7].into_iter().filter_map(Double::hip) {
        checks_pass(&hip, "hip");
    }
}

/// This is also what runs the bundled SPIR-V on a real OpenCL driver.
#[test]
#[ignore = "heavy: run by ci/full"]
fn the_suites_pass_on_the_level_zero_double_behind_both_loaders() {
    let behind = |loader| Double::level_zero(loader)?.running_kernels();
    let (Some(old), Some(new)) = (behind("level-zero-1.8"), behind("level-zero-1.33")) else {
        return;
    };
    for driver in [&old, &new] {
        checks_pass(driver, "level_zero");
    }
    a_range_past_32_bits_passes(&new, "level_zero");
    users_kernels_pass(&new, "level_zero");
}

/// With `DOUBLE_KEEPS_CURRENT_DEVICE` it is as if the back end had left the call out.
#[test]
fn work_on_two_devices_fails_unless_each_is_made_current() {
    let (Some(hip), Some(cuda)) = (Double::hip(7), Double::cuda()) else {
        return;
    };
    let project = Project::new();
    for (double, backend) in [(hip, "hip"), (cuda, "cuda")] {
        let line = format!("check --device {backend}:0 owner --peer {backend}:1");
        double.harness(&project, &line).exits(0);
        let ran = Ran::of(
            double
                .command(&project, &line)
                .env("DOUBLE_KEEPS_CURRENT_DEVICE", "1"),
        );
        ran.exits(1);
    }
}
