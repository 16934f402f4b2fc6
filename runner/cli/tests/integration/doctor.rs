//! `harness doctor` on made-up machines, with real libraries where there are any.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::support::{Project, Ran, opencl_driver, repository, tool};
use crate::vendors::doubles::Double;

/// A machine in `root/` with an AMD card, its module and its nodes.
fn amd_machine() -> Project {
    let card = "root/sys/bus/pci/devices/0000:31:00.0";
    let project = Project::new();
    project
        .write(format!("{card}/class"), "0x030000\n")
        .write(format!("{card}/vendor"), "0x1002\n")
        .write(format!("{card}/device"), "0x73bf\n")
        .write("root/sys/module/amdgpu/version", "6.3.6\n")
        .write("root/dev/kfd", "")
        .write("root/dev/dri/renderD128", "");
    symlink("../amdgpu", project.path(format!("{card}/driver"))).unwrap();
    project
}

fn doctor(project: &Project, flags: &str, libraries: &Path) -> Command {
    let mut command = project.command(format!("doctor --root root {flags}").split_whitespace());
    command.env("LD_LIBRARY_PATH", libraries);
    command.env_remove("CUDA_VISIBLE_DEVICES");
    command
}

fn stack(command: &mut Command, backend: &str) -> Value {
    let report: Value = serde_json::from_str(&Ran::of(command.arg("--json")).stdout).unwrap();
    let mut stacks = report["stacks"].as_array().unwrap().iter();
    stacks
        .find(|stack| stack["backend"] == backend)
        .unwrap()
        .clone()
}

#[test]
fn a_run_warns_of_a_card_that_it_cannot_reach() {
    let project = amd_machine();
    project
        .write("s/harness.toml", "name = 's'\nsuffixes = ['.test']\n")
        .write("s/a.test", "# RUN: %{check} health\n");
    let run = |args: &[&str]| {
        let mut command = project.command(args);
        command.env("HARNESS_SYSTEM_ROOT", project.path("root"));
        Ran::of(command.env("HIP_VISIBLE_DEVICES", "-1")).exits(0)
    };
    run(&["run", "s"]).says("an AMD GPU is on the PCI bus at 0000:31:00.0");
    run(&["run", "s", "--device", "host:0"]).omits("PCI bus");
}

#[test]
fn a_gpu_that_hsa_sees_and_hip_does_not_is_one_line() {
    let Some(headers) = tool("hip-headers") else {
        return;
    };
    let project = amd_machine();
    let rocm = project.write("rocm/version", "").path("rocm");
    for library in ["libhsa-runtime64.so.1", "libamdhip64.so.6"] {
        let mut cc = Command::new("cc");
        cc.args(["-shared", "-fPIC", "-I"]).arg(headers.join("6"));
        cc.arg(repository("runner/cli/tests/integration/doctor_rocm.c"));
        Ran::of(cc.arg("-o").arg(rocm.join(library))).exits(0);
    }
    project.write("root/opt/rocm-5.7/lib/libamdhip64.so.5", "");
    Ran::of(&mut doctor(&project, "", &rocm))
        .exits(1)
        .says("HSA sees gfx1030 and HIP does not")
        .says("it hides /opt/rocm-5.7/lib/libamdhip64.so.5");
    for (fault, flags, ending) in [
        ("HIP_ABORTS", "", "SIGABRT"),
        ("HIP_HANGS", "--timeout 3", "timed out"),
    ] {
        let hip = stack(doctor(&project, flags, &rocm).env(fault, "1"), "hip");
        assert_eq!(hip["failed_layer"], "devices");
        assert!(hip["summary"].as_str().unwrap().contains(ending), "{hip}");
    }
}

#[test]
fn an_opencl_driver_runs_a_kernel_or_says_why_not() {
    let Some(pocl) = opencl_driver("pocl-3.1") else {
        return;
    };
    let project = Project::new();
    project
        .write("root/etc/group", "")
        .write("gone/gone.icd", "libgone.so.1\n");
    let with = |vendors: &Path| {
        let mut command = project.command(["doctor", "--root", "root"]);
        command.env("OCL_ICD_VENDORS", vendors);
        command
    };
    let working = stack(&mut with(&pocl), "opencl");
    assert_eq!(working["state"], "works", "{working}");
    assert_eq!(working["layers"][3]["evidence"][0], "it runs on 1 device");
    Ran::of(&mut with(&project.path("gone")))
        .exits(1)
        .says("libgone does not load");
}

#[test]
fn a_driver_that_works_overrules_a_machine_that_shows_no_card() {
    let Some(double) = Double::cuda() else { return };
    let project = Project::new();
    project.write("root/sys/bus/pci/devices/0000:00:00.0/class", "0x060000\n");
    let masked = |mask| {
        let mut command = double.command(&project, "doctor --root root");
        stack(command.env("CUDA_VISIBLE_DEVICES", mask), "cuda")
    };
    let one = masked("1");
    assert_eq!(one["state"], "works", "{one}");
    assert_eq!(
        one["layers"][4]["evidence"][0],
        "CUDA_VISIBLE_DEVICES=1 hides 1 of 2 devices"
    );
    let none = masked("");
    assert_eq!(none["failed_layer"], "variables", "{none}");
    assert_eq!(none["summary"], "CUDA_VISIBLE_DEVICES='' hides 2 devices");
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn the_real_hsa_runtime_says_that_it_has_no_kernel_driver() {
    for release in ["hip-5.2", "hip-6.3"] {
        let Some(rocm) = tool(release) else { return };
        let hip = stack(&mut doctor(&amd_machine(), "", &rocm.join("lib")), "hip");
        assert!(
            hip["layers"][3]["evidence"]
                .to_string()
                .contains("libhsa-runtime64.so.1."),
            "{hip}"
        );
        if Path::new("/dev/kfd").exists() {
            continue;
        }
        assert_eq!(hip["failed_layer"], "hsa");
        let cause = "HSA does not start: hsa_init failed: HSA_STATUS_ERROR_OUT_OF_RESOURCES (4104)";
        assert_eq!(hip["summary"], cause);
    }
}
