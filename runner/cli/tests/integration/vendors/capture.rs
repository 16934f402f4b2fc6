//! Intel's real Level Zero driver and compiler in capture mode. They build and encode everything, and
//! nothing executes, so results are wrong. What counts is that no call fails and nothing crashes.

use std::collections::BTreeSet;
use std::fs;

use super::doubles::Double;
use super::real_drivers::{BILLIONS, CHECKS, KERNELS, SERIES, run, text};
use crate::support::{Project, Ran};

/// A failure costs a new process, which builds its kernel again. These cases only repeat the calls of
/// others with different numbers.
const REPEATS: &str = r"^atomics/.*(work_item|sub_group|work_group|=sub|=xor|=m[ia]|=and|exchange)|^range/small.*dim=[12]|^usm/\w+/\w+_(offsets|pitches|sizes|typed)|seed=([2-9]|1\d)|^sequences/.*memory=(host|shared)";

/// These ask about an event until it is complete, which it never is.
const POLLS: &str = "^sequences/(host-waits|marker-alone|.*seeded)";

/// The compiler refuses this kernel for an Arc, which `expectations/intel-gpu.toml` records.
const TOO_LARGE: &str = "^programs/arguments-large";

/// With no GPU, no event is ever stamped and there is no clock to read.
const NEEDS_A_GPU: [&str; 2] = [
    "zeEventQueryKernelTimestamp failed: ZE_RESULT_NOT_READY",
    "zeDeviceGetGlobalTimestamps failed: ZE_RESULT_ERROR_DEVICE_LOST",
];

fn everything_goes_through(card: &str) {
    let Some(driver) = Double::real(card) else {
        return;
    };
    let rules = Project::new();
    let any_failure = "[[expect]]\ntests = ['**']\noutcome = 'flaky'\nreason = 'Nothing executes.'";
    rules.write("any.toml", any_failure);
    let options = format!(
        "--device level_zero:0 --expectations '{}' --filter-out '{BILLIONS}|{REPEATS}|{POLLS}|{TOO_LARGE}'",
        rules.path("").display()
    );
    let folders = [CHECKS, KERNELS, SERIES].concat();
    let results = run(&Project::new(), &driver, &folders, &options);
    let mut reached = BTreeSet::new();
    for result in results.iter().filter(|it| it["verdict"] != "UNSUPPORTED") {
        let signature = text(result, "signature");
        let is_refused = signature.contains("ZE_RESULT") || signature.contains("not build");
        let needs_a_gpu = NEEDS_A_GPU.iter().any(|known| signature.starts_with(known));
        assert!(!is_refused || needs_a_gpu, "{result}");
        assert_ne!(result["outcome"], "crashed", "{result}");
        reached.extend(text(result, "test").split('/').next());
    }
    assert_eq!(reached, BTreeSet::from_iter(folders));
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn arc() {
    everything_goes_through("arc");
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn ponte_vecchio() {
    everything_goes_through("ponte-vecchio");
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn a_device_that_executes_nothing_is_not_healthy() {
    let Some(arc) = Double::real("arc") else {
        return;
    };
    let project = Project::new();
    let health = |flags| {
        arc.harness(
            &project,
            &format!("check --device level_zero:0 health {flags}"),
        )
    };
    health("").exits(1).says("does not come back");
    health("--only build").exits(0);
}

/// The front end makes the same SPIR-V either way, so the option must reach the driver.
#[test]
#[ignore = "heavy: run by ci/full"]
fn a_build_option_reaches_code_generation() {
    let Some(driver) = Double::real("ponte-vecchio") else {
        return;
    };
    let instructions = |flags: &str| {
        let project = Project::new();
        project.write(
            "k.cl",
            "kernel void k(global float *x) { x[0] = x[1] / x[2]; }",
        );
        let line = format!("launch --device level_zero:0 k.cl --range 1 --arg x[]=1,2,3 {flags}");
        let mut command = driver.command(&project, &line);
        command.env("IGC_ShaderDumpEnable", "1");
        Ran::of(command.env("IGC_DumpToCurrentDir", "1"));
        let files = fs::read_dir(project.path(""))
            .unwrap()
            .map(|entry| entry.unwrap().path());
        let listings = files.filter(|file| file.extension().is_some_and(|it| it == "asm"));
        let text: String = listings
            .map(|file| fs::read_to_string(file).unwrap())
            .collect();
        text.lines().filter(|line| !line.starts_with("//")).count()
    };
    let (usual, exact) = (
        instructions(""),
        instructions("--build-option=-cl-fp32-correctly-rounded-divide-sqrt"),
    );
    assert!(0 < usual && usual < exact, "{usual} and {exact} lines");
}
