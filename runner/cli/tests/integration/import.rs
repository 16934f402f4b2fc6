//! `harness import`, on what the real lit writes.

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
