//! The loop at a desk: `--failed`, `--retries`, `--live`, `--wrap`, scripts and `again:` lines.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use crate::scenario::{Results, run, suite, wait_until};
use crate::support::{HARNESS, Project, Ran, tool};

const LIT_CONFIG: &str = "import lit.formats
config.name = 's'
config.suffixes = ['.test']
config.test_format = lit.formats.ShTest()
config.environment['FROM_SUITE'] = 'a b'
config.substitutions.append(('%{run}', 'env'))
";

/// The suite `s` in one format, with `harness`, lit and the folder `bin` on the PATH.
struct Desk {
    project: Project,
    path: String,
    /// What selects one device, where the format has devices.
    device: &'static str,
}

/// The same tests as a suite of our own and, if lit is installed, as one of lit's.
fn in_each_format(tests: &[(&str, &str)]) -> Vec<Desk> {
    let own = Desk::new(suite(tests), "", "--device host:0");
    (own.project).write(
        "s/harness.toml",
        "name = 's'\n[environment]\nFROM_SUITE = 'a b'",
    );
    let lit = tool("lit").map(|lit| {
        let desk = Desk::new(suite(tests), lit.join("bin").to_str().unwrap(), "");
        fs::remove_file(desk.project.path("s/harness.toml")).unwrap();
        desk.project.write("s/lit.cfg.py", LIT_CONFIG);
        desk
    });
    [own].into_iter().chain(lit).collect()
}

impl Desk {
    fn new(project: Project, lit: &str, device: &'static str) -> Self {
        let (bin, ours) = (project.path("bin"), Path::new(HARNESS).parent().unwrap());
        let path = format!("{}:{}:{lit}:/usr/bin:/bin", bin.display(), ours.display());
        Self {
            project,
            path,
            device,
        }
    }

    fn command(&self, line: &str) -> Command {
        let mut sh = self.project.program("sh");
        sh.args(["-c", line]).env("PATH", &self.path);
        sh
    }

    fn sh(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }

    fn run(&self, options: &str) -> Ran {
        self.sh(&format!("harness run s {} {options}", self.device))
    }

    fn program(&self, name: &str, script: &str) {
        self.project.write(name, format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(self.project.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
}

#[test]
fn failed_repeats_the_failures_until_none_is_left() {
    let needs = |name| format!("RUN: %{{run}} test -e %S/{name}");
    for desk in in_each_format(&[("a", &needs("x")), ("b", &needs("y")), ("c", "RUN: true")]) {
        desk.sh("harness run --failed").exits(2).says("no record");
        desk.run("--out first").exits(1);
        desk.sh("harness run --failed -j1 --max-failures 1")
            .exits(1)
            .says("1 SKIPPED, 1 FAIL");
        desk.project.write("s/x", "");
        desk.sh("harness run --failed")
            .exits(1)
            .says(": 1 PASS, 1 FAIL\n");
        desk.sh("harness list --failed")
            .says("b.test")
            .omits("a.test");
        desk.project.write("s/y", "");
        desk.run("--failed").exits(0).says(": 1 PASS\n");
        desk.run("--failed").exits(3).says("nothing was unexpected");
        desk.run("--failed=first").exits(0).says(": 2 PASS\n");
    }
}

#[test]
fn failed_keeps_to_the_case_and_the_device_and_misses_a_device_that_is_gone() {
    let fails = "# MATRIX: n = 1, 2\n# RUN: %{run} test %{n}%{device} != 2hip:0 -o -e %S/x";
    let project = suite(&[("a", fails), ("b", "# RUN: test -e %S/x")]);
    project
        .harness("run s --inventory gpus.json --out r")
        .exits(1);
    project.write("s/x", "");
    let (_, results) = run(&project, "--inventory gpus.json --failed=r");
    assert_eq!(results.verdicts(), "a[n=2]@hip:0=PASS b=PASS");
    project
        .harness("run s --failed=r")
        .exits(3)
        .says("which is not here");
}

#[test]
fn retries_make_a_late_pass_flaky_and_leave_expected_failures_alone() {
    for desk in in_each_format(&[
        ("late", "RUN: test -e %S/once || not touch %S/once"),
        ("never", "RUN: false"),
        ("known", "XFAIL: *\nRUN: false"),
    ]) {
        desk.run("--retries 2 --json r.json").exits(1);
        let results = Results::read(&desk.project, "r.json");
        assert_eq!(results.verdicts(), "known=XFAIL late=FLAKYPASS never=FAIL");
        let attempts = ["known", "late", "never"].map(|name| results.0[name]["attempts"].clone());
        assert_eq!(attempts, [1, 2, 3]);
    }
}

#[test]
fn live_shows_output_before_its_test_ends() {
    let waits = "RUN: sh -c 'printf %%s-%%s early word; until test -e %S/go; do sleep 0.02; done'";
    for desk in in_each_format(&[("a", waits), ("b", "RUN: echo second")]) {
        let line = format!("harness run s {} --live -j4 > log", desk.device);
        desk.project.write("log", "");
        let mut runner = desk.command(&line).spawn().unwrap();
        wait_until("it shows", || {
            desk.project.read("log").contains("early-word")
        });
        assert!(!desk.project.read("log").contains("second"));
        desk.project.write("s/go", "");
        assert!(runner.wait().unwrap().success());
        let log = desk.project.read("log");
        assert!(
            log.contains("early-word\n") && log.contains("\nsecond\n"),
            "{log}"
        );
    }
}

#[test]
fn wrap_starts_the_program_and_not_its_build_and_can_fail_it() {
    let test = "RUN: cp /bin/echo %t\nRUN: %{run} %t hello | grep hello";
    for desk in in_each_format(&[("a", test)]) {
        let log = desk.project.path("wrapped");
        let spy = format!(
            "s=$1; shift; echo \"$2\" >> {}; \"$@\" && exit $s",
            log.display()
        );
        desk.program("spy", &spy);
        desk.run("--wrap './spy 0'").exits(0);
        assert_eq!(desk.project.read("wrapped"), "hello\n");
        let failed = desk.run("--wrap './spy 9'").exits(1);
        failed.says("exit status 9").says("--wrap './spy 9'");
        desk.run("--wrap no-such-tool")
            .exits(2)
            .says("no-such-tool");
    }
}

#[test]
fn wrap_takes_a_check_out_of_its_worker_and_must_wrap_something() {
    let desk = &in_each_format(&[("a", "RUN: %{check} health"), ("b", "RUN: true")])[0];
    desk.program("bin/spy", "\"$@\" && echo 'Invalid read' && exit 9");
    desk.run("--wrap spy").exits(1).says("Invalid read");
    desk.run("--wrap env").exits(0);
    desk.run("--wrap true")
        .exits(1)
        .says("did not say that it passed");
    desk.run("--wrap spy --filter b").exits(3).says("--wrap");
}

#[test]
fn a_debugger_gets_our_streams_and_no_time_limit() {
    for desk in in_each_format(&[("a", "RUN: %{run} /bin/true > %t")]) {
        desk.program("bin/gdb", "read order; sleep 0.5; echo \"$order with $*\"");
        let line = format!(
            "echo step | harness run s {} --wrap gdb --timeout 0.1",
            desk.device
        );
        (desk.sh(&line).exits(0)).says("step with --return-child-result --args /bin/true");
    }
}

#[test]
fn vg_runs_valgrind_with_lits_options_and_features() {
    let desks = in_each_format(&[("a", "REQUIRES: valgrind, vg_leak\nRUN: true")]);
    let Some(desk) = desks.get(1) else { return };
    desk.program("bin/valgrind", "echo \"$*\"; exit 123");
    let failed = desk.sh("harness lit -v s --vg --vg-leak --vg-arg=--track-fds=yes");
    failed
        .exits(1)
        .says("--error-exitcode=123 --leak-check=full --track-fds=yes /");
}

#[test]
fn a_script_repeats_a_test_with_its_environment_and_its_dialect() {
    let test = "RUN: mkdir -p %t.d && cd %t.d && echo '$HOME' > 'a b.txt'\n\
        RUN: not false\n\
        RUN: grep -F $HOME *.txt\n\
        RUN: %{run} sh -c 'echo \"[$FROM_SUITE]\"; test -e %S/x' 2>&1 | tr a-z A-Z\n\
        RUN: echo the end";
    for desk in in_each_format(&[("a", test)]) {
        desk.run("").exits(1);
        let explain = format!("harness explain s/a.test {} --script", desk.device);
        desk.project
            .write("repeat", desk.sh(&explain).exits(0).stdout);
        let failed = desk.sh("script=$PWD/repeat; cd /; sh $script").exits(1);
        failed.says("$HOME\n[A B]").omits("the end");
        desk.project.write("s/x", "");
        desk.run("").exits(0);
        desk.sh("sh < repeat").exits(0).says("the end");
        desk.sh(&format!("{explain} --filter none")).exits(3);
    }
}

/// Runs the `again:` line of a run with one failure, which must fail alone.
#[track_caller]
fn repeat_the_failure(desk: &Desk, failed: Ran) {
    let failed = failed.exits(1);
    let mut lines = failed.stdout.lines();
    let again = lines.find_map(|line| line.trim().strip_prefix("again: "));
    desk.sh(again.unwrap()).exits(1).says(": 1 FAIL\n");
}

#[test]
fn the_again_line_works_whatever_the_file_is_called() {
    let names: [&[u8]; 4] = [b"caf\xE9", b"two\nlines\t", b"it's  $a *", b"-x"];
    for desk in in_each_format(&[("other", "RUN: true")]) {
        for name in names {
            let file = desk
                .project
                .path("s")
                .join(OsStr::from_bytes(&[name, b".test"].concat()));
            desk.project.write(&file, "RUN: false");
            repeat_the_failure(&desk, desk.run(""));
            fs::remove_file(file).unwrap();
        }
        desk.project.write("s/bad.test", "RUN: false");
        let odd = desk.project.path(OsStr::from_bytes(b"-caf\xE9"));
        fs::rename(desk.project.path("s"), odd).unwrap();
        repeat_the_failure(&desk, desk.sh("harness run ./-caf*"));
    }
}

#[test]
fn the_again_line_of_a_generated_test_works() {
    let desks = in_each_format(&[]);
    let Some(desk) = desks.get(1) else { return };
    let format = "import lit.formats, lit.Test
class Generated(lit.formats.TestFormat):
    def getTestsInDirectory(self, suite, path, lit_config, local):
        return [lit.Test.Test(suite, (*path, 'made', n), local) for n in ('good', 'b.d', 'bad') if not path]
    def execute(self, test, lit_config):
        return lit.Test.Result(lit.Test.FAIL if test.path_in_suite[-1] == 'b.d' else lit.Test.PASS, '')
config.name = 's'
config.test_format = Generated()
";
    desk.project.write("s/lit.cfg.py", format);
    repeat_the_failure(desk, desk.run(""));
}

/// A site config that loads the one in `s`.
fn site_config(name: &str) -> String {
    format!(
        "import os
here = os.path.dirname(os.path.abspath(__file__))
config.test_source_root, config.test_exec_root = '@SOURCE@', here
lit_config.load_config(config, '@SOURCE@/lit.cfg.py')
config.name = '{name}'
config.substitutions.append(('%word', '{name}'))
"
    )
}

fn write_site_config(desk: &Desk, name: &str) {
    let source = desk.project.path("s");
    let text = site_config(name).replace("@SOURCE@", source.to_str().unwrap());
    desk.project
        .write(format!("build/{name}/lit.site.cfg.py"), text);
}

#[test]
fn suites_that_share_a_tree_are_named() {
    let desks = in_each_format(&[("a", "RUN: test %word = one")]);
    let Some(desk) = desks.get(1) else { return };
    ["one", "two"]
        .iter()
        .for_each(|name| write_site_config(desk, name));
    desk.sh("harness list build")
        .says("one :: a.test\ntwo :: a.test\n");
    desk.sh("harness explain build").says("two :: a.test");
    desk.sh("harness list build/one").omits("::");
    let failed = desk.sh("harness run build --markdown r.md");
    repeat_the_failure(desk, failed.says("FAIL  two :: a.test"));
    assert!(desk.project.read("r.md").contains("two :: a.test"));
}

#[test]
fn a_builds_llvm_lit_leads_from_the_source_tree_to_the_site_config() {
    let desks = in_each_format(&[("a", "RUN: test %word = one")]);
    let Some(desk) = desks.get(1) else { return };
    write_site_config(desk, "one");
    let script = "import os
root = os.path.realpath(os.path.dirname(__file__) + '/../..')
builtin_parameters = {'config_map': {root + '/s/lit.cfg.py': root + '/build/one/lit.site.cfg.py'}}
if __name__ == '__main__':
    raise SystemExit('lit itself ran')
";
    desk.project
        .write("build/bin/llvm-lit", script)
        .write("build/CMakeCache.txt", "");
    desk.sh("harness run s/a.test").exits(1);
    desk.sh("harness run s/a.test --llvm-lit build/bin/llvm-lit")
        .exits(0);
    desk.sh("cd build/one && harness lit ../../s/a.test")
        .exits(0);
    for _ in 0..2 {
        desk.sh("harness lit --write-stand-in build/bin/llvm-lit")
            .exits(0);
        desk.sh("build/bin/llvm-lit s/a.test")
            .exits(0)
            .says("PASS: one :: a.test");
    }
    assert_eq!(desk.project.read("build/bin/llvm-lit.original"), script);
    desk.sh("harness lit --write-stand-in s/a.test").exits(2);
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn llvms_cmake_targets_run_through_the_stand_in() {
    let tests = [("good/a", "RUN: test %word = one"), ("bad/b", "RUN: false")];
    let (desks, modules) = (in_each_format(&tests), tool("llvm-cmake"));
    let (Some(desk), Some(modules)) = (desks.get(1), modules) else {
        return;
    };
    let lists = format!(
        "cmake_minimum_required(VERSION 3.20)
project(demo NONE)
set(Python3_EXECUTABLE python3)
list(APPEND CMAKE_MODULE_PATH {}/modules)
include(AddLLVM)
set(SOURCE ${{CMAKE_CURRENT_SOURCE_DIR}})
configure_lit_site_cfg(${{SOURCE}}/site.in ${{CMAKE_CURRENT_BINARY_DIR}}/lit.site.cfg.py MAIN_CONFIG ${{SOURCE}}/lit.cfg.py)
add_lit_testsuite(check-demo Testing ${{CMAKE_CURRENT_BINARY_DIR}})
add_lit_testsuites(demo ${{SOURCE}})
",
        modules.display()
    );
    desk.project
        .write("s/CMakeLists.txt", lists)
        .write("s/site.in", site_config("one"));
    desk.sh("harness lit --write-stand-in bin/stand-in")
        .exits(0);
    desk.sh("cmake -S s -B build -DLLVM_EXTERNAL_LIT=$PWD/bin/stand-in")
        .exits(0);
    let make = |target: &str| desk.sh(&format!("cmake --build build --target {target}"));
    make("check-demo-good")
        .exits(0)
        .says("PASS: one :: good/a.test")
        .omits("b.test");
    make("check-demo").exits(2).says("FAIL: one :: bad/b.test");
}

#[test]
fn again_repeats_the_fewest_earlier_checks_that_a_failure_needs() {
    let project = Project::new();
    let copy = "RUN: %{check} copy2d --src device --dst device --width 3 --height";
    let alloc = "RUN: %{check} alloc --memory host --size 8";
    project.write("s/harness.toml", "name = 's'").write(
        "s/a.test",
        format!("{alloc}\n{copy} 1\n{alloc}\n{copy} 2\n{alloc}\n{copy} 3\n"),
    );
    project
        .harness("run s --device host:0 --plant late-error --json out.json")
        .exits(1)
        .says("it passes in a fresh process; it fails after 2 earlier checks");
    let again = project.results("out.json")[0]["again"].clone();
    let again = again.as_str().unwrap();
    assert!(!again.contains("alloc"), "{again}");
    let repeat = |line: &str| project.harness(line.strip_prefix("harness ").unwrap());
    repeat(again).exits(1).says("CL_OUT_OF_RESOURCES");
    repeat(again.rsplit_once(" --after").unwrap().0).exits(0);
}
