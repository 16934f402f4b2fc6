//! `--reproducer` writes a C program that gives the check's own verdict, with no harness.

use std::collections::BTreeMap;
use std::ffi::OsString;

use serde_json::Value;

use crate::support::{Project, Ran, certain_failures, opencl_driver};
use crate::vendors::doubles::Double;
use crate::vendors::{cuda_headers, hip_headers, level_zero_headers};

/// A driver, and how a C program is built for it.
pub struct Target {
    device: &'static str,
    environment: Vec<(&'static str, OsString)>,
    flags: Vec<String>,
}

impl Target {
    pub fn opencl(name: &str) -> Option<Self> {
        let environment = vec![
            ("OCL_ICD_VENDORS", opencl_driver(name)?.into()),
            ("POCL_DEVICES", "pthread pthread".into()),
        ];
        Some(Self {
            device: "opencl:0",
            environment,
            flags: vec!["-lOpenCL".into()],
        })
    }

    pub fn rocm(release: &str) -> Option<Self> {
        let (rocm, headers) = (Double::real(&format!("rocm-{release}"))?, hip_headers(6)?);
        Some(Self::double("hip:0", rocm, headers, "libamdhip64.so.6"))
    }

    /// The library is in the first folder that the double's environment names.
    fn double(device: &'static str, double: Double, mut flags: Vec<String>, library: &str) -> Self {
        let folder = std::env::split_paths(&double.environment[0].1)
            .next()
            .unwrap();
        flags.extend([
            folder.join(library).display().to_string(),
            "-Wl,--allow-shlib-undefined".into(),
        ]);
        let mut environment = double.environment;
        let masks = [
            "CUDA_VISIBLE_DEVICES",
            "HIP_VISIBLE_DEVICES",
            "ROCR_VISIBLE_DEVICES",
            "ZE_AFFINITY_MASK",
        ];
        environment.extend(masks.map(|mask| (mask, "0,1".into())));
        Self {
            device,
            environment,
            flags,
        }
    }

    /// Runs `harness VERB` so that it writes `bug.c`.
    fn record(&self, project: &Project, line: &str) -> Ran {
        let (verb, rest) = line.split_once(' ').unwrap();
        let line = format!("{verb} --device {} {rest} --reproducer bug.c", self.device);
        Ran::of(
            project
                .command(shlex::split(&line).unwrap())
                .envs(self.environment.clone()),
        )
    }

    /// Builds and runs `bug.c`. A signal gives the status that a shell would.
    fn replay(&self, project: &Project) -> Ran {
        Ran::of(
            project
                .program("cc")
                .args(["-Werror", "bug.c", "-o", "bug"])
                .args(&self.flags),
        )
        .exits(0);
        Ran::of(
            project
                .program("sh")
                .args(["-c", "timeout 60 ./bug; exit $?"])
                .envs(self.environment.clone()),
        )
    }

    /// For one failure of each rule in the `results` of a run in `project`: the program fails here,
    /// and passes on one of the `others` if the check itself does.
    pub fn assert_reproduces(&self, project: &Project, results: &[Value], others: &[Self]) {
        let failures = certain_failures(results).into_iter().rev();
        let by_rule = BTreeMap::from_iter(failures.map(|it| (it["rule"].as_str(), it)));
        for failure in by_rule.into_values() {
            let log = project.read(failure["log"].as_str().unwrap());
            let line = log
                .lines()
                .rev()
                .find_map(|it| it.strip_prefix("$ harness "));
            let words = shlex::split(line.unwrap()).unwrap();
            let harness = |target: &Self, more: &[&str]| {
                let mut command = project.command(&words);
                Ran::of(command.args(more).envs(target.environment.clone()))
            };
            let recorded = harness(self, &["--reproducer", "bug.c"]);
            let ran = self.replay(project);
            assert_ne!(ran.status, Some(0), "{failure}");
            if recorded.stderr.contains("cannot judge") {
                continue;
            }
            assert!(!matches!(ran.status, Some(2 | 77)), "{failure}");
            let right = others
                .iter()
                .filter(|it| harness(it, &[]).status == Some(0));
            let replays = Vec::from_iter(right.map(|it| it.replay(project)));
            let passes = replays.iter().any(|ran| ran.status == Some(0));
            let said = Vec::from_iter(replays.iter().map(|ran| (ran.status, &ran.stdout)));
            assert!(replays.is_empty() || passes, "{failure}\n{said:?}");
        }
    }

    /// The program of each check passes, and fails where a fault spoilt the calls.
    fn assert_faithful(&self, lines: &[&str]) {
        let project = Project::new();
        for line in lines {
            self.record(&project, line)
                .exits(0)
                .says("wrote bug.c")
                .omits("cannot judge");
            self.replay(&project).exits(0).says("right");
        }
        self.record(&project, &format!("{COPY} --plant copy2d-last-row"))
            .exits(1);
        self.replay(&project)
            .exits(1)
            .says("the rows with their guards, byte");
    }
}

const COPY: &str = "check copy2d --src host --dst device --width 30 --height 21 --dst-pitch 40";
const RANGE: &str = "check range --size 1001";

#[test]
fn a_program_for_pocl_passes_and_fails_as_its_check_does() {
    let Some(pocl) = Target::opencl("pocl-3.1") else {
        return;
    };
    pocl.assert_faithful(&[
        RANGE,
        "check copy --src plain --dst buffer --size 77 --after-event",
    ]);
}

#[test]
fn a_launch_keeps_its_source_and_its_tolerance() {
    let Some(pocl) = Target::opencl("pocl-3.1") else {
        return;
    };
    let project = Project::new();
    project.write(
        "third.cl",
        "kernel void third(global float *out) { *out = 1.0f / 3; } // ??/ \"\\\n\n",
    );
    for (ulp, status) in [(0, 1), (2, 0)] {
        let line = format!("launch third.cl --range 1 --expect out=0x3eaaaaad --ulp {ulp}");
        pocl.record(&project, &line).exits(status);
        pocl.replay(&project).exits(status);
    }
}

#[test]
fn a_crash_leaves_a_program_that_crashes() {
    let Some(pocl) = Target::opencl("pocl-3.1") else {
        return;
    };
    let project = Project::new();
    pocl.record(
        &project,
        "check copy2d --src sub-buffer --dst sub-buffer --width 30 --height 21",
    );
    let program = project.read("bug.c");
    for said in [
        "cc bug.c -o reproducer -lOpenCL",
        "Driver:   pocl 3.1",
        "crashed, hung or was stopped",
    ] {
        assert!(program.contains(said), "{said}");
    }
    pocl.replay(&project).exits(128 + 11);
}

#[test]
fn a_program_that_cannot_judge_never_passes() {
    let Some(pocl) = Target::opencl("pocl-3.1") else {
        return;
    };
    let project = Project::new();
    let line = "check timestamps --command copy --plant timestamps-reversed";
    pocl.record(&project, line)
        .exits(1)
        .says("which cannot judge");
    pocl.replay(&project).exits(2).says("leaves out");
}

#[test]
fn a_request_that_cannot_be_met_says_why() {
    let project = Project::new();
    for (file, why) in [
        ("bug.c", "no calls to reproduce"),
        ("kernel.cl", "ends in .c"),
    ] {
        let line = format!("check --device host:0 health --reproducer {file}");
        project.harness(&line).exits(2).says(why);
        assert!(!project.path(file).exists());
    }
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn a_program_passes_whether_a_stream_is_idle_or_busy() {
    let Some(rocm) = Target::rocm("6.3") else {
        return;
    };
    let project = Project::new();
    rocm.record(&project, "check graph 'a kernel x y' --form captured")
        .exits(0);
    // Whatever the recording found, each query is now demanded, and gets this answer.
    let program = project.read("bug.c").replace("(void)(", "OK(");
    for (answer, status) in [("hipSuccess", 0), ("hipErrorNotReady", 0), ("999", 1)] {
        let query = format!("#define hipStreamQuery(stream) {answer}\nint main(");
        project.write("bug.c", program.replace("int main(", &query));
        rocm.replay(&project).exits(status);
    }
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn programs_for_cuda_hip_and_level_zero_run_on_the_doubles() {
    let targets = || {
        let level_zero = Double::level_zero("level-zero-1.33")?.running_kernels()?;
        Some([
            Target::double("cuda:1", Double::cuda()?, cuda_headers()?, "libcuda.so.1"),
            Target::double(
                "hip:1",
                Double::hip(6)?,
                hip_headers(6)?,
                "libamdhip64.so.6",
            ),
            Target::double(
                "level_zero:1",
                level_zero,
                level_zero_headers()?,
                "libze_loader.so.1",
            ),
        ])
    };
    for target in targets().into_iter().flatten() {
        target.assert_faithful(&[
            COPY,
            RANGE,
            "check fill --dst shared --pattern-size 4 --count 9 --after-event",
            "check series 'a kernel x y; b copy y z after 1'",
        ]);
        if target.device.starts_with("level_zero") {
            target.assert_faithful(&["check graph --seed 1"]);
        }
    }
}
