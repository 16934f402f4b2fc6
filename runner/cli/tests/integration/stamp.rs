//! A result names the device and driver that its test really had.

use std::path::Path;
use std::process::Command;

use crate::support::{HARNESS, Project, Ran, opencl_driver, tool};

/// Prints the first letter of each device's name, for each way in which a program finds devices.
const PROGRAM: &str = r#"
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
static void print(const char *way, cl_device_id *devices, size_t count) {
  printf("%s=", way);
  for (size_t at = 0; at < count; at++) {
    char name[256];
    clGetDeviceInfo(devices[at], CL_DEVICE_NAME, sizeof name, name, NULL);
    putchar(name[0]);
  }
  putchar(' ');
}
int main(void) {
  cl_platform_id platform; cl_device_id devices[8]; cl_uint count; size_t size;
  if (clGetPlatformIDs(1, &platform, NULL)) return 1;
  if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, devices, NULL) != CL_INVALID_VALUE) return 2;
  if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 8, devices, &count) != CL_DEVICE_NOT_FOUND) return 3;
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 8, devices, &count);
  print("all", devices, count);
  print("cts", devices + atoi(getenv("CL_DEVICE_INDEX")), 1);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 8, devices, &count);
  print("default", devices, count);
  cl_context context = clCreateContextFromType(NULL, CL_DEVICE_TYPE_CPU, NULL, NULL, NULL);
  if (clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof devices, devices, &size)) return 4;
  print("context", devices, size / sizeof *devices);
  printf("piglit=%c\n", *getenv("PIGLIT_CL_DEVICE"));
  return 0;
}
"#;

/// A project with that program as `s/p`, whose driver has the devices `basic` and `pthread`.
struct TwoDevices {
    project: Project,
    driver: std::path::PathBuf,
}

impl TwoDevices {
    fn new() -> Option<Self> {
        let (project, driver) = (Project::new(), opencl_driver("pocl-3.1")?);
        project.write("s/p.c", PROGRAM);
        let mut cc = project.program("cc");
        Ran::of(cc.args(["s/p.c", "-o", "s/p", "-lOpenCL"])).exits(0);
        Some(Self { project, driver })
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = self.project.command(arguments.split(' '));
        command
            .env("OCL_ICD_VENDORS", &self.driver)
            .env("POCL_DEVICES", "basic pthread")
            .env("XDG_CACHE_HOME", self.project.path("cache"));
        command
    }

    fn harness(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.command(arguments))
    }
}

#[test]
fn an_opencl_program_sees_only_its_device_or_pair() {
    let Some(two) = TwoDevices::new() else { return };
    let nested = format!("{HARNESS} run %S/one.test --device opencl:0 --out %t");
    two.project
        .write("s/harness.toml", "")
        .write("s/one.test", "RUN: %{run} %S/p > %S/%{device}")
        .write(
            "s/pair.test",
            "DEVICES: 2\nRUN: %{run} %S/p > %S/%{device}+%{peer}",
        )
        .write(
            "s/own.test",
            "RUN: %{run} harness check --device %{device} fill2d --dst buffer --pattern-size 1 --width 8 --height 2",
        )
        .write("s/nested.test", format!("RUN: %{{run}} {nested}"));
    let ran = two
        .harness("run s/one.test s/pair.test s/own.test")
        .exits(0);
    assert!(!ran.stderr.contains("isolated"), "{}", ran.stderr);
    let seen = |ids: &str| two.project.read(format!("s/{ids}"));
    assert_eq!(
        seen("opencl:0"),
        "all=b cts=b default=b context=b piglit=b\n"
    );
    assert_eq!(
        seen("opencl:1"),
        "all=p cts=p default=p context=p piglit=p\n"
    );
    assert_eq!(
        seen("opencl:1+opencl:0"),
        "all=pb cts=p default=p context=pb piglit=p\n"
    );
    // A run inside a test stays on that test's device.
    two.harness("run s/nested.test --device opencl:1").exits(0);
    assert_eq!(seen("opencl:0"), seen("opencl:1"));
}

#[test]
fn a_device_that_cannot_be_isolated_is_named_with_its_real_index() {
    let Some(two) = TwoDevices::new() else { return };
    two.project
        .write("s/harness.toml", "")
        .write("s/one.test", "RUN: %{run} %S/p > %S/seen");
    // The loader splits its list of layers at colons, and so cannot load ours from here.
    let mut run = two.command("run s --device opencl:1");
    Ran::of(run.env("XDG_CACHE_HOME", two.project.path("a:b")))
        .exits(0)
        .says("opencl:1 cannot be isolated");
    assert!(two.project.read("s/seen").starts_with("all=bp cts=p "));
}

#[test]
fn devices_are_probed_under_each_suites_environment() {
    let Some(two) = TwoDevices::new() else { return };
    let test = "RUN: %{run} %S/../p > %S/seen";
    two.project
        .write(
            "s/own/harness.toml",
            "[environment]\nPOCL_DEVICES = 'pthread'",
        )
        .write("s/same/harness.toml", "[environment]\nOTHER = '1'")
        .write("s/plain/harness.toml", "");
    for suite in ["own", "same", "plain"] {
        two.project.write(format!("s/{suite}/a.test"), test);
    }
    let ran = two.harness("run s --device opencl:0").exits(0);
    ran.says("opencl:0 is another device or driver in some suites");
    assert!(two.project.read("s/own/seen").starts_with("all=p "));
    assert!(two.project.read("s/same/seen").starts_with("all=b "));
}

#[test]
fn a_lit_suite_gets_the_stamped_device_or_is_refused() {
    let (Some(two), Some(lit)) = (TwoDevices::new(), tool("lit")) else {
        return;
    };
    let config = "import lit.formats\nconfig.name = 's'\nconfig.suffixes = ['.t']\n\
        config.test_format = lit.formats.ShTest()\n";
    let run = |setting: &str| {
        two.project
            .write("s/lit.cfg.py", format!("{config}{setting}"));
        let mut run = two.command("run s --device opencl:1");
        Ran::of(run.env(harness_lit::PYTHON_VARIABLE, lit.join("bin/python3")))
    };
    two.project.write("s/a.t", "RUN: %S/p > %S/seen");
    run("").exits(0);
    assert!(two.project.read("s/seen").starts_with("all=p "));
    run("config.environment['POCL_DEVICES'] = 'basic basic'")
        .exits(2)
        .says("the environment that the suite's config gives its tests");
}

#[test]
fn two_stacks_with_one_driver_get_a_warning() {
    let Some(driver) = opencl_driver("pocl-3.1") else {
        return;
    };
    let stack = |name: &str, driver: &Path| {
        format!(
            "[[stack]]\nname = '{name}'\nenv.OCL_ICD_VENDORS = '{}'\n",
            driver.display()
        )
    };
    let project = Project::new();
    project.write(
        "stacks.toml",
        stack("old", &driver) + &stack("new", &driver),
    );
    project
        .harness("devices --stacks stacks.toml --device opencl")
        .exits(0)
        .says("the stacks old and new have the same opencl driver");
}
