//! `harness import`.

use std::process::Command;

use crate::support::{Project, Ran, tool};

const INVENTORY: &str = "\
[hip:gpu][hip:0] AMD HIP BACKEND, AMD Radeon RX 6700 XT gfx1031 [HIP 60032.83]
[opencl:cpu][opencl:0] Intel(R) OpenCL, Xeon OpenCL 3.0 (Build 0) [2025.1.0.9]
";

/// `TEST VERDICT SIGNATURE` for each result of a record, and the exit status of its report.
fn results(project: &Project, record: &str) -> (Vec<String>, Option<i32>) {
    let ran = project.harness(&format!("report {record} --json {record}.json"));
    let results = project.results(format!("{record}.json"));
    let lines = results.iter().map(|result| {
        let fields = ["test", "verdict", "signature"].map(|key| result[key].as_str().unwrap());
        fields.join(" ").trim_end().to_owned()
    });
    (lines.collect(), ran.status)
}

#[test]
fn lits_three_formats_give_the_same_record() {
    let Some(lit) = tool("lit") else { return };
    let project = Project::new();
    let config = "import lit.formats\nconfig.name = 'S'\nconfig.suffixes = ['.t']\n\
        config.test_format = lit.formats.ShTest()\n";
    let throw = "// RUN: echo error: harmless\n// RUN: sh %S/../throw.sh %s | cat\n";
    project
        .write("s/lit.cfg.py", config)
        .write("s/throw.sh", "echo \"error: -38 in $1 <&>\" >&2; exit 1")
        .write("s/usm/a.t", throw)
        .write("s/usm/b.t", throw)
        .write("s/crash.t", "// RUN: sh -c 'kill -TERM $$'\n")
        .write("s/empty.t", "")
        .write("s/fixed.t", "// XFAIL: *\n// RUN: true\n")
        .write("s/pass.t", "// RUN: true\n")
        .write("s/skip.t", "// REQUIRES: nothing\n// RUN: true\n");
    for (log, flags) in [
        ("all.log", "-a -o lit.json --xunit-xml-output lit.xml"),
        ("short.log", "-sv"),
    ] {
        let mut command = Command::new(lit.join("bin/lit"));
        command.args(["-j1", "s"]).args(flags.split(' '));
        project.write(
            log,
            Ran::of(command.current_dir(project.path("")))
                .exits(1)
                .stdout,
        );
    }
    let mut expected = vec![
        "crash.t FAIL sh: killed by SIGTERM",
        "empty.t UNRESOLVED Test has no 'RUN:' line",
        "fixed.t XPASS",
        "pass.t PASS",
        "skip.t UNSUPPORTED",
        "usm/a.t FAIL error: -38 in PATH <&>",
        "usm/b.t FAIL error: -38 in PATH <&>",
    ];
    for input in ["all.log", "lit.json", "lit.xml", "short.log"] {
        let imported = project.harness(&format!("import {input} --out {input}.record"));
        if input == "short.log" {
            imported.says("names 5 of 7 results");
            expected.drain(3..5);
        }
        let (found, status) = results(&project, &format!("{input}.record"));
        assert_eq!(found, expected, "{input}");
        assert_eq!(status, Some(1));
    }
}

#[test]
fn results_go_to_one_device_and_never_to_a_guess() {
    let project = Project::new();
    project
        .write("devices", INVENTORY)
        .write("log", "PASS: S :: a.cpp (1 of 1)\n");
    project
        .harness("import log --inventory devices --out no")
        .exits(2)
        .says("--device");
    assert!(!project.path("no").exists());
    let import = "import log --inventory devices --device hip:gpu --label sycl=abc --out yes";
    project.harness(import).exits(0);
    project
        .harness(import)
        .exits(2)
        .says("already holds a record");
    project.harness("report yes --json yes.json").exits(0);
    let report = project.json("yes.json");
    assert_eq!(report["results"][0]["driver"], "6.0.3283x");
    assert_eq!(report["labels"]["sycl"], "abc");

    let run = "FAIL: S :: a.cpp (1 of 1)\nExit Code: 1\nenv ONEAPI_DEVICE_SELECTOR=opencl:cpu a\n";
    project.write("whole", format!("{INVENTORY}{run}"));
    project
        .harness("import whole --out whole.record")
        .exits(0)
        .says("opencl:0");
}

#[test]
fn a_log_that_breaks_off_is_never_green() {
    let project = Project::new();
    project.write(
        "log",
        "-- Testing: 9 tests, 2 workers --\nPASS: S :: a.cpp (1 of 9)\n",
    );
    project.harness("import log --out record").exits(0);
    project
        .harness("report record")
        .exits(3)
        .says("ends before lit's summary");
}

/// One failure as `lit -v` prints it, whose last RUN line is `command`.
fn failure(test: &str, number: usize, command: &str) -> String {
    format!(
        "FAIL: S :: {test} ({number} of 4)\nExit Code: 1\n\nCommand Output (stdout):\n--\n\
         # RUN: at line 2\n{command}\n# executed command: {command}\n\
         # error: command failed with exit status: 1\n\n--\n\n{}\n",
        "*".repeat(20)
    )
}

#[test]
fn a_failure_goes_to_the_device_and_adapter_of_its_command() {
    let project = Project::new();
    let v2 = "env UR_LOADER_USE_LEVEL_ZERO_V2=1 ONEAPI_DEVICE_SELECTOR=level_zero:gpu a.out";
    let log = [
        INVENTORY,
        "[level_zero:gpu][level_zero:0] Intel(R) Level-Zero, Intel(R) Arc 12.55.8 [1.6.31294]\n",
        &failure("cpu.cpp", 1, "env ONEAPI_DEVICE_SELECTOR=opencl:cpu a.out"),
        &failure("v2.cpp", 2, v2),
        &failure("build.cpp", 3, "clang++ build.cpp"),
        &failure("other.cpp", 4, "env ONEAPI_DEVICE_SELECTOR=cuda:gpu a.out"),
    ];
    project.write("log", log.concat());
    project
        .harness("import log --out r")
        .exits(0)
        .says("1 failure got no device");
    project.harness("report r --json r.json").exits(1);
    let results = project.results("r.json");
    let place = |result: &serde_json::Value| format!("{} {}", result["test"], result["device"]);
    assert_eq!(
        Vec::from_iter(results.iter().map(place))
            .join(", ")
            .replace('"', ""),
        "build.cpp opencl:0, build.cpp v2/level_zero:0, cpu.cpp opencl:0, other.cpp null, \
         v2.cpp v2/level_zero:0"
    );
}

#[test]
fn an_imported_night_of_lit_compares_as_unchanged_with_a_run() {
    let Some(lit) = tool("lit") else { return };
    for external in ["False", "True"] {
        let project = Project::new();
        let config = format!(
            "import lit.formats\nconfig.name = 'offload :: gpu'\nconfig.suffixes = ['.t']\n\
             config.test_format = lit.formats.ShTest({external}, force_execute_external={external})\n"
        );
        project
            .write("s/lit.cfg.py", config)
            .write("s/pass.t", "RUN: true\n")
            .write("s/skip.t", "REQUIRES: nothing\nRUN: true\n")
            .write("s/silent.t", "RUN: true\nRUN: false\n")
            .write("s/stdout.t", "RUN: sh -c 'echo mismatch at 3; exit 1'\n")
            .write(
                "s/pipe.t",
                "RUN: sh -c 'echo error: early >&2' | sh -c 'exit 2'\n",
            )
            .write(
                "s/list.t",
                "RUN: sh -c 'echo error: early >&2' && sh -c 'exit 2'\n",
            )
            .write("s/not.t", "RUN: ! true\n")
            .write("s/crash.t", "RUN: sh -c 'kill -SEGV $$'\n");
        let mut command = Command::new(lit.join("bin/lit"));
        command.args(["-sv", "s"]).current_dir(project.path(""));
        project.write("log", Ran::of(&mut command).exits(1).stdout);
        let mut run = project.command(["run", "s", "--out", "ran"]);
        Ran::of(run.env(harness_lit::PYTHON_VARIABLE, lit.join("bin/python3"))).exits(1);

        project
            .harness("import log --others-passed ran --out night")
            .exits(0);
        assert_eq!(
            results(&project, "night"),
            results(&project, "ran"),
            "{external}"
        );
        project.harness("compare night ran").exits(0);
    }
}

#[test]
fn the_others_pass_only_in_a_whole_log() {
    let project = Project::new();
    let cut = failure("a.cpp", 1, "false");
    project
        .write(
            "tests",
            "-- Available Tests --\n  S :: a.cpp\n  S :: b.cpp\n",
        )
        .write(
            "whole",
            format!("{cut}Testing Time: 1s\n  Passed: 1\n  Failed: 1\n"),
        )
        .write("cut", cut);
    let import = |log| project.harness(&format!("import {log} --others-passed tests --out r"));
    import("cut").exits(2).says("may have failed");
    import("whole").exits(0).says("1 PASS, 1 FAIL");
}

#[test]
fn many_reports_make_one_record() {
    let project = Project::new();
    project
        .write(
            "basic.json",
            r#"{"cmd": "./test_basic", "results": {"a": "pass", "b": "fail"}}"#,
        )
        .write("results.csv", "Queue.Adds,Pass,0.5\n");
    project
        .harness("import basic.json results.csv --out r")
        .exits(0);
    let expected = [
        "results/Queue.Adds PASS",
        "test_basic/a PASS",
        "test_basic/b FAIL",
    ];
    assert_eq!(results(&project, "r").0, expected);
    project
        .harness("import basic.json basic.json --out twice")
        .exits(2)
        .says("already has a result in basic.json");
}

#[test]
fn lists_of_known_failures_become_rules_that_a_run_obeys() {
    let project = Project::new();
    let disabled = "#define COMMON\n{\n\"Info\": [__DATE__],\n\"DisabledTests\": [\n\
        #if defined COMMON\n\"=== Hangs ===\",\n\"Unit_a*.test\",\n#endif\n\
        #if defined gfx908 || defined gfx90a\n\"Unit_b.test\",\n#endif\n\"End of json\"]}\n";
    project
        .write("s/harness.toml", "")
        .write(
            "gpu-fails.txt",
            "# Wrong sum.\nfails[1].test,Fail\r\nfine.test,Warn\n",
        )
        .write("gpu-flakes.txt", "^fl(a|u)kes\n")
        .write("gpu-skips.txt", "ips.test\n")
        .write("config_amd_linux", disabled);
    for test in "fails[1] flakes no-flakes skips Unit_a1 Unit_b".split(' ') {
        project.write(format!("s/p/{test}.test"), "RUN: %{run} false\n");
    }
    let import =
        "import gpu-fails.txt gpu-flakes.txt gpu-skips.txt config_amd_linux --rules e/a.toml";
    project
        .harness(import)
        .exits(0)
        .says("Wrote 5 rules")
        .says("gpu-fails.txt:3");
    project.harness(import).exits(2).says("exists");
    project
        .harness("run s --device host:0 --expectations e --json r.json")
        .exits(1);
    let results = project.results("r.json");
    let line = |result: &serde_json::Value| format!("{} {}", result["test"], result["verdict"]);
    assert_eq!(
        Vec::from_iter(results.iter().map(line))
            .join(", ")
            .replace('"', ""),
        "p/Unit_a1.test UNSUPPORTED, p/Unit_b.test FAIL, p/fails[1].test XFAIL, \
         p/flakes.test XFAIL, p/no-flakes.test FAIL, p/skips.test UNSUPPORTED"
    );
    let rules = project.harness("import gpu-fails.txt config_amd_linux --when hip");
    rules
        .says("reason = \"Wrong sum.\"")
        .says("(hip) && (arch-gfx908 || arch-gfx90a)");
}
