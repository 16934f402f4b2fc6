//! The bundled suites on real drivers that need no GPU: AMD's HIP runtime on the software HSA library,
//! rusticl and Oclgrind. Each run must be green, and must meet exactly the known failures.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::doubles::Double;
use crate::reproducer::Target;
use crate::support::{Project, Ran, certain_failures, repository};

/// The folders of `suites` whose tests are built-in checks.
pub const CHECKS: &[&str] = &[
    "aspects",
    "atomics",
    "multi_device",
    "profiling",
    "range",
    "usm",
];
/// Those whose tests each compile a kernel.
pub const KERNELS: &[&str] = &["compiler", "kernels"];
/// The checks of order, programs and errors, which HIP and Level Zero have too.
pub const SERIES: &[&str] = &["graphs", "programs", "refusals", "sequences"];
/// A kernel of the test doubles takes at most 24 arguments of 128 bytes.
pub const LARGE_ARGUMENTS: &str = "^programs/arguments-(large|many)";
/// Counting billions of items would take the CPU an hour.
pub const BILLIONS: &str = "^range/(large|sampled)";

/// The results of a run of some folders, which must be green.
pub fn run(project: &Project, driver: &Double, folders: &[&str], options: &str) -> Vec<Value> {
    let line = format!("run --json run.json --timeout 600 {options}");
    let mut command = driver.command(project, &line);
    command.args(folders.iter().map(|it| repository("suites").join(it)));
    Ran::of(&mut command).exits(0);
    project.results("run.json")
}

pub fn text<'a>(result: &'a Value, field: &str) -> &'a str {
    result[field].as_str().unwrap_or_default()
}

/// Something ran in every folder, and the tests with known failures are `known` and no others.
#[track_caller]
fn assert_finds(
    driver: &Double,
    folders: &[&str],
    options: &str,
    known: &[&str],
) -> (Project, Vec<Value>) {
    let project = Project::new();
    let results = run(&project, driver, folders, options);
    for folder in folders {
        let is_tested = |result: &Value| {
            text(result, "test").starts_with(folder) && result["verdict"] != "UNSUPPORTED"
        };
        assert!(results.iter().any(is_tested), "nothing ran in {folder}");
    }
    let found = certain_failures(&results).into_iter();
    assert_eq!(
        BTreeSet::from_iter(found.map(|result| text(result, "test"))),
        BTreeSet::from_iter(known.iter().copied())
    );
    (project, results)
}

/// The checks run on both devices, with peer access and without.
fn rocm(release: &str, left_out: &str, known: &[&str]) {
    let (Some(mut rocm), Some(target), Some(right)) = (
        Double::real(&format!("rocm-{release}")),
        Target::rocm(release),
        Target::rocm("6.1"),
    ) else {
        return;
    };
    let left_out = format!("{BILLIONS}|{LARGE_ARGUMENTS}{left_out}");
    let options = format!("--device hip:* --filter-out '{left_out}'");
    let (project, results) = assert_finds(
        &rocm,
        &[CHECKS, SERIES, &["threads"]].concat(),
        &options,
        known,
    );
    target.assert_reproduces(&project, &results, &[right]);
    assert_finds(&rocm, KERNELS, "--device hip:1", &[]);
    rocm.set("DOUBLE_NO_PEER_ACCESS", "1");
    let copy = ["multi_device/copy2d.test"];
    assert_finds(&rocm, &["multi_device"], "--device hip:*", &copy);
}

/// Each failure costs a new process, in which HIP compiles its own kernels again. So of the 432 cases
/// of the 2D copy's bug, a few for each test are enough.
#[test]
#[ignore = "heavy: run by ci/full"]
fn rocm_6_0() {
    let most_of_the_bug = r"|copy2d_\w+.test .*(shared|src=(host|plain),dst=host|src=host,dst=plain)|seeded|^sequences/waits.*queue=a";
    let tests = [
        "",
        "_after_event",
        "_large",
        "_offsets",
        "_pitches",
        "_sizes",
        "_typed",
    ];
    let tests = tests.map(|test| format!("usm/memops2d/copy2d{test}.test"));
    rocm(
        "6.0",
        most_of_the_bug,
        &tests.each_ref().map(String::as_str),
    );
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn rocm_6_1() {
    rocm("6.1", "", &[]);
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn rocm_6_3() {
    let known = [
        "graphs/update.test",
        "usm/memops2d/fill2d.test",
        "usm/memops2d/fill2d_after_event.test",
        "usm/memops2d/memset2d.test",
    ];
    rocm("6.3", "", &known);
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn rocm_takes_a_range_past_32_bits() {
    let Some(rocm) = Double::real("rocm-6.3") else {
        return;
    };
    assert_finds(&rocm, &["range/sampled.test"], "--device hip:1", &[]);
}

/// The example of docs/triage.md.
#[test]
#[ignore = "heavy: run by ci/full"]
fn bisecting_rocm_finds_the_release_that_mended_the_2d_copy() {
    let mut stacks = String::new();
    for name in ["rocm-6.0", "rocm-6.1", "rocm-6.3"] {
        let Some(rocm) = Double::real(name) else {
            return;
        };
        let libraries = json!(rocm.environment[0].1.to_str());
        stacks += &format!("[[stack]]\nname = '{name}'\nenv.LD_LIBRARY_PATH = {libraries}\n");
    }
    let project = Project::new();
    project.write("stacks.toml", stacks);
    let line = "bisect --stacks stacks.toml --device hip:0 --case src=host,dst=device";
    let mut command = project.command(line.split(' '));
    command.arg(repository("suites/usm/memops2d/copy2d.test"));
    Ran::of(command.env_remove("CUDA_VISIBLE_DEVICES"))
        .exits(0)
        .says("The first fixed stack is rocm-6.1; the last bad one is rocm-6.0.");
}

/// The HSA library ends the process on an atomic that PCIe would not carry.
#[test]
#[ignore = "heavy: run by ci/full"]
fn hip_uses_only_the_atomics_of_pcie_on_host_memory() {
    let Some(rocm) = Double::real("rocm-6.3") else {
        return;
    };
    let project = Project::new();
    for operation in ["xor", "and-or", "min", "max"] {
        let line = format!("check --device hip:0 atomics --memory host --operation {operation}");
        rocm.harness(&project, &line).exits(0);
    }
    let load = "kernel void load(global atomic_int *x, global int *y) {
      *y = atomic_load_explicit(x, memory_order_relaxed, memory_scope_device);
    }";
    let native = "__global__ void native(int *x, int *y) {
      *y = __hip_atomic_fetch_or(x, 0, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
    }";
    project.write("load.cl", load).write("native.hip", native);
    let launch = |file| {
        let flags = "--memory host --range 1 --arg x=7 --expect y=7";
        rocm.harness(&project, &format!("launch --device hip:0 {file} {flags}"))
    };
    launch("load.cl").exits(0);
    launch("native.hip").says("an atomic that PCIe does not carry");
}

/// This comgr ends every process that uses hiprtc.
#[test]
#[ignore = "heavy: run by ci/full"]
fn a_compiler_that_fails_is_not_a_lost_device() {
    let Some(rocm) = Double::real("rocm-6.1-as-packaged") else {
        return;
    };
    let project = Project::new();
    let copy = "RUN: %{check} copy --src host --dst device --size 64";
    project
        .write("s/harness.toml", "name = 's'")
        .write("s/a.test", "RUN: %{check} health")
        .write("s/b.test", copy)
        .write("s/c.test", copy);
    rocm.harness(&project, "run s -j1 --device hip:0")
        .exits(1)
        .says("2 PASS, 1 FAIL")
        .omits("was lost");
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn rusticl() {
    let Some(rusticl) = Double::real("rusticl") else {
        return;
    };
    let known = [
        "aspects/works.test",
        "kernels/conversion/saturated-nan.cl",
        "kernels/float/sign.cl",
        "profiling/duration.test",
        "profiling/off.test",
        "profiling/order.test",
        "profiling/two_contexts.test",
        "programs/arguments-large.test",
        "programs/arguments-odd.test",
        "range/refused.test",
        "refusals/allocations.test",
        "refusals/events.test",
        "refusals/images.test",
    ];
    let more = ["images", "programs", "refusals", "sequences", "threads"];
    let options = format!("--device opencl:0 --filter-out '{BILLIONS}'");
    assert_finds(
        &rusticl,
        &[CHECKS, KERNELS, &more].concat(),
        &options,
        &known,
    );
}

/// It interprets every instruction, so the tests with many items or a long kernel are left out.
#[test]
#[ignore = "heavy: run by ci/full"]
fn oclgrind() {
    let Some(oclgrind) = Double::real("oclgrind") else {
        return;
    };
    let part = [
        "aspects",
        "kernels",
        "profiling/off.test",
        "range/empty.test",
        "range/refused.test",
        "usm",
    ];
    let known = [
        "kernels/basic/control-flow.cl",
        "kernels/conversion/float-to-int.cl",
        "kernels/conversion/saturated-nan.cl",
        "kernels/float/sign.cl",
        "profiling/off.test",
        "range/empty.test",
    ];
    let options = "--device opencl:0 --filter-out '_large|_after_event|size=1048577'";
    assert_finds(&oclgrind, &part, options, &known);
}
