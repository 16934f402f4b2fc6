//! intel/llvm's end-to-end format, on a fixture of the same shape with mock devices.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::scenario::Results;
use crate::support::{Project, Ran, repository, tool};

const THREE: &str = "--param 'sycl_devices=opencl:cpu;opencl:gpu;level_zero:gpu'";

/// A copy of the fixture in `e2e`.
struct Tree {
    project: Project,
    lit: PathBuf,
}

impl Tree {
    fn new() -> Option<Self> {
        let (project, lit) = (Project::new(), tool("lit")?);
        let mut copy = Command::new("cp");
        copy.arg("-r")
            .arg(repository("runner/cli/tests/fixtures/sycl-e2e"));
        Ran::of(copy.arg(project.path("e2e"))).exits(0);
        Some(Self { project, lit })
    }

    fn command(&self, line: &str) -> Command {
        let mut command = self.project.command(shlex::split(line).unwrap());
        command.env("HARNESS_PYTHON", self.lit.join("bin/python"));
        command
    }

    fn run(&self, arguments: &str) -> (Ran, Results) {
        let ran = Ran::of(&mut self.command(&format!("run {arguments} --json results.json")));
        assert_ne!(ran.status, Some(2), "{}", ran.text());
        (ran, Results::read(&self.project, "results.json"))
    }

    fn real_lit(&self, arguments: &str) -> Ran {
        let mut lit = self.project.program(self.lit.join("bin/lit"));
        Ran::of(lit.args(shlex::split(arguments).unwrap()))
    }

    /// What the mock compiler and its programs have logged since the last call.
    fn commands(&self) -> Vec<String> {
        let log = self.project.read("commands.log");
        fs::remove_file(self.project.path("commands.log")).unwrap();
        log.lines().map(|line| line.trim().to_owned()).collect()
    }

    fn edit_format(&self, old: &str, new: &str) {
        let text = self.project.read("e2e/e2e_format.py");
        assert!(text.contains(old));
        self.project
            .write("e2e/e2e_format.py", text.replace(old, new));
    }
}

#[test]
fn each_device_gets_a_verdict_from_one_compilation() {
    let Some(tree) = Tree::new() else { return };
    let (ran, results) = tree.run(&format!(
        "e2e/first_fails.cpp e2e/known.cpp e2e/regression.cpp {THREE}"
    ));
    ran.exits(1).says("known.cpp:2");
    assert_eq!(
        results.verdicts(),
        "first_fails.cpp@level_zero:0=PASS first_fails.cpp@opencl:0=FAIL first_fails.cpp@opencl:1=PASS \
         known.cpp@level_zero:0=XPASS known.cpp@opencl:0=XFAIL known.cpp@opencl:1=PASS \
         regression.cpp@level_zero:0=PASS regression.cpp@opencl:0=UNSUPPORTED regression.cpp@opencl:1=PASS"
    );
    results
        .has("first_fails.cpp@opencl:0", "FAIL", "wrong sum")
        .has("regression.cpp@opencl:0", "UNSUPPORTED", "requires gpu");
    assert_eq!(
        results.field("known.cpp@level_zero:0", "driver"),
        "1.3.26516"
    );
    let commands = tree.commands();
    let compilations = commands.iter().filter(|line| line.starts_with("compile"));
    assert_eq!(compilations.count(), 3, "{commands:?}");
}

#[test]
fn the_commands_are_those_that_lit_runs_in_the_same_order() {
    let Some(tree) = Tree::new() else { return };
    tree.real_lit(&format!("e2e/plain.cpp {THREE}")).exits(0);
    let of_lit = tree.commands();
    assert_eq!(of_lit.len(), 10, "{of_lit:?}");
    tree.run(&format!("e2e/plain.cpp {THREE}")).0.exits(0);
    assert_eq!(tree.commands(), of_lit);
}

#[test]
fn output_that_goes_through_a_file_is_checked_for_each_device() {
    let Some(tree) = Tree::new() else { return };
    tree.real_lit(&format!("e2e/through_file.cpp {THREE}"))
        .exits(0);
    assert_eq!(
        tree.run(&format!("e2e/through_file.cpp {THREE}"))
            .1
            .verdicts(),
        "through_file.cpp@level_zero:0=PASS through_file.cpp@opencl:0=FAIL through_file.cpp@opencl:1=PASS"
    );
}

#[test]
fn devices_with_different_builds_take_turns() {
    let Some(tree) = Tree::new() else { return };
    let devices = "-D 'sycl_devices=level_zero:gpu;hip:gpu;level_zero_v2:gpu'";
    let (ran, results) = tree.run(&format!("e2e/own_triple.cpp {devices}"));
    ran.exits(0);
    assert_eq!(
        results.verdicts(),
        "own_triple.cpp@hip:0=PASS own_triple.cpp@level_zero:0=PASS own_triple.cpp@v2/level_zero:0=PASS"
    );
    let wanted = [
        "compile spir64 own_triple.cpp",
        "run own_triple.cpp level_zero:gpu spir64",
        "run own_triple.cpp v2level_zero:gpu spir64",
        "compile amdgcn own_triple.cpp",
        "run own_triple.cpp hip:gpu amdgcn",
    ];
    assert_eq!(tree.commands(), wanted);
}

#[test]
fn a_compilation_goes_on_while_another_test_holds_the_device() {
    let Some(tree) = Tree::new() else { return };
    // Each program waits for both compilations, and fails if the other program is running too.
    let test = "// RUN: %{build} -o %t.out\n// RUN: %{run} %t.out\n\
        mkdir \"$LOG.busy\" || exit\n\
        until [ $(grep -c compile \"$LOG\") = 2 ]; do sleep 0.01; done\n\
        sleep 0.2; rmdir \"$LOG.busy\"\n";
    let late = format!("// RUN: sh -c 'until [ -d \"$LOG.busy\" ]; do sleep 0.01; done'\n{test}");
    tree.project
        .write("e2e/lease/a.cpp", test)
        .write("e2e/lease/b.cpp", late);
    tree.run("e2e/lease -D sycl_devices=hip:gpu -j2 --timeout 120")
        .0
        .exits(0);
}

#[test]
fn a_device_that_sycl_ls_does_not_list_leaves_the_run_incomplete() {
    let Some(tree) = Tree::new() else { return };
    let (ran, results) = tree.run("e2e/plain.cpp -D 'sycl_devices=opencl:cpu;cuda:gpu'");
    ran.exits(3).says("lists no device for cuda:gpu");
    assert_eq!(results.verdicts(), "plain.cpp@opencl:0=PASS");
    let (ran, results) = tree.run(&format!("e2e/plain.cpp {THREE} --device opencl:1"));
    ran.exits(0);
    assert_eq!(results.verdicts(), "plain.cpp@opencl:1=PASS");
}

#[test]
fn build_only_and_run_only_split_the_work() {
    let Some(tree) = Tree::new() else { return };
    let run_only = format!("e2e/known.cpp {THREE} --device opencl --param test-mode=run-only");
    assert_eq!(
        tree.run(&run_only).1.verdicts(),
        "known.cpp@opencl:0=UNRESOLVED known.cpp@opencl:1=UNRESOLVED"
    );
    for option in ["--param test-mode=build-only", "--stage build"] {
        let (ran, results) = tree.run(&format!("e2e/known.cpp {option}"));
        ran.exits(0).says("nothing runs on a device");
        assert_eq!(results.verdicts(), "known.cpp=PASS");
        assert_eq!(tree.commands(), ["compile spir64 known.cpp"]);
    }
    assert_eq!(
        tree.run(&run_only).1.verdicts(),
        "known.cpp@opencl:0=XFAIL known.cpp@opencl:1=PASS"
    );
    assert_eq!(
        tree.commands(),
        ["run known.cpp opencl:cpu", "run known.cpp opencl:gpu"]
    );
}

#[test]
fn a_format_that_no_longer_fits_runs_whole_and_only_once() {
    for (old, new, cause) in [
        (
            "import lit.formats\n",
            "import lit.formats\nfrom lit.TestRunner import _runShTest\n",
            "it runs commands without",
        ),
        (
            "in config.sycl_devices\n",
            "in features\n",
            "repeats lines as if for several",
        ),
    ] {
        let Some(tree) = Tree::new() else { return };
        tree.edit_format(old, new);
        if new.contains("_runShTest") {
            tree.edit_format("TestRunner._runShTest(", "_runShTest(");
        }
        let (ran, results) = tree.run(&format!("e2e/plain.cpp {THREE}"));
        ran.exits(0).says("does not fit our hook").says(cause);
        assert_eq!(results.verdicts(), "plain.cpp=PASS");
        assert_eq!(tree.commands().len(), 10);
    }
}

#[test]
fn triage_finds_the_driver_and_its_rule_makes_the_run_green() {
    let Some(tree) = Tree::new() else { return };
    let night = |driver: &str, options: &str| {
        let mut command = tree.command(&format!("run e2e/regression.cpp {THREE} {options}"));
        Ran::of(command.env("MOCK_DRIVER", driver))
    };
    night("1.3.26516", "--out old").exits(0);
    night("1.3.30049", "--out new").exits(1);
    tree.project
        .harness("compare old new")
        .exits(1)
        .says("regression.cpp")
        .says("1.3.30049");
    tree.project
        .harness("triage old new --expectations known --write")
        .exits(0)
        .says("device lost");
    night("1.3.30049", "--expectations known")
        .exits(0)
        .says("1 XFAIL");
    night("1.3.26516", "--expectations known")
        .exits(0)
        .omits("XFAIL");
}

#[test]
fn the_run_stage_refuses_the_program_of_an_edited_test() {
    let Some(tree) = Tree::new() else { return };
    let stage = |stage: &str| {
        let device = "--param sycl_devices=opencl:gpu";
        tree.run(&format!("e2e/regression.cpp {device} --stage {stage}"))
    };
    stage("build").0.exits(0);
    stage("run").0.exits(0);
    let edited = tree.project.read("e2e/regression.cpp") + "// One more line.\n";
    tree.project.write("e2e/regression.cpp", edited);
    stage("run")
        .0
        .exits(1)
        .says("changed since the build stage");
    stage("build").0.exits(0);
    stage("run").0.exits(0);
}

#[test]
fn one_build_serves_every_stack_and_bisect_finds_the_bad_one() {
    let Some(tree) = Tree::new() else { return };
    let stack = |(name, driver)| format!("[[stack]]\nname = '{name}'\nenv.DRIVER = '{driver}'\n");
    let stacks = [("old", "1.3.26516"), ("new", "1.3.30049")].map(stack);
    tree.project.write("stacks.toml", stacks.concat());
    let options = "e2e/regression.cpp --param sycl_devices=level_zero:gpu --stacks stacks.toml";
    let (ran, results) = tree.run(options);
    ran.exits(1).says("1.3.30049");
    assert_eq!(
        results.verdicts(),
        "regression.cpp@new/level_zero:0=FAIL regression.cpp@old/level_zero:0=PASS"
    );
    let commands = tree.commands();
    assert_eq!(
        commands
            .iter()
            .filter(|line| line.starts_with("compile"))
            .count(),
        1
    );
    Ran::of(&mut tree.command(&format!("bisect {options}"))).says("The first bad stack is new");
}
