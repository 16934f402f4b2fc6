//! Results that do not belong together never make a green run, and no file of the user's is lost.

use std::fs;

use crate::scenario::{Results, TWO_GPUS, signal, start, suite, wait_until};
use crate::support::{Project, Ran, tool};

/// A run that stopped after `a`, with `b` left to do.
fn stopped_run(files: &[(&str, &str)]) -> Project {
    let project = suite(&[("deep/a", "RUN: false"), ("deep/b", "RUN: true")]);
    project.write("rules/known.toml", "");
    for (name, text) in files {
        project.write(name, text);
    }
    project
        .harness("run s -j1 --max-failures 1 --expectations rules --out r")
        .exits(1);
    project
}

#[test]
fn resume_refuses_changed_inputs_and_rules() {
    for (file, change) in [
        ("s/deep/Inputs/more/data.bin", "the files in deep"),
        ("s/common.h", "the files in ."),
        ("s/include/api", "the files in ."),
        ("rules/known.toml", "expectations"),
    ] {
        let project = stopped_run(&[(file, "# one\n")]);
        project.write(file, "# two\n");
        project.harness("resume r").exits(2).says(change);
        project.write(file, "# one\n");
        project.write("s/deep/output.log", "new");
        project.write("s/other/Inputs/unused", "new");
        project.harness("resume r").exits(1).says("1 PASS");
    }
}

#[test]
fn shards_that_differ_are_no_run() {
    let project = suite(&[("a", "# MATRIX: n = 1, 2, 3, 4\n# RUN: %{run} true")]);
    project.write("newer.json", TWO_GPUS.replace("580.178.04", "590.1"));
    project.write("no-fp64.json", TWO_GPUS.replace("\"fp64\"", ""));
    project.write("rules/known.toml", "# none yet");
    let usual = "--inventory gpus.json";
    let merged = |name: &str, second: &str| {
        let first = format!("run s {usual} --shard 1/2 --out {name}/1");
        project.harness(&first).exits(0);
        if name == "inputs" {
            project.write("s/Inputs/new", "");
        }
        let second = format!("run s {second} --shard 2/2 --out {name}/2");
        project.harness(&second).exits(0);
        project.harness(&format!("report {name}"))
    };
    merged("same", usual).exits(0);
    for (what, second) in [
        ("drivers", "--inventory newer.json".to_owned()),
        ("aspects", "--inventory no-fp64.json".to_owned()),
        ("labels", format!("{usual} --label sycl=2")),
        ("features", format!("{usual} --feature long")),
        ("expectations", format!("{usual} --expectations rules")),
        ("inputs", usual.to_owned()),
    ] {
        merged(what, &second)
            .exits(3)
            .says(&format!("differ in their {what}"));
    }
}

#[test]
fn a_run_that_is_stopped_while_it_detects_can_be_resumed() {
    let project = suite(&[("a", "# REQUIRES: slow\n# RUN: %{run} true")]);
    let detect = "touch ../asked; test -e ../quick || sleep 600";
    project.write("s/harness.toml", format!("[detect]\nslow = '{detect}'"));
    let mut runner = start(
        &project,
        "run s --device host:0 --out r --json results.json",
    );
    wait_until("it detects", || project.path("asked").exists());
    signal(runner.id(), "TERM");
    assert_eq!(runner.wait().unwrap().code(), Some(3));
    assert_eq!(project.json("results.json")["complete"], false);
    project.harness("report r").exits(3).says("SIGTERM");

    project.harness("resume r --max-time 0.2").exits(3);
    project.write("quick", "");
    project.harness("resume r").exits(0);
    let results = Results::read(&project, "results.json");
    assert_eq!(results.verdicts(), "a@host:0=PASS");
}

#[test]
fn a_resumption_that_is_stopped_while_it_detects_is_no_refusal() {
    let detect = "[detect]\nslow = 'test ! -e ../slow || sleep 600'";
    let project = stopped_run(&[("s/harness.toml", detect)]);
    project.write("slow", "");
    let stopped = project.harness("resume r --max-time 0.2");
    stopped.exits(1).says("1 SKIPPED").omits("cannot resume");
}

#[test]
fn a_report_replaces_only_a_report() {
    let project = suite(&[("a", "# RUN: false"), ("b", "# RUN: true")]);
    project
        .write("notes.md", "## Notes\n")
        .write("empty.toml", "");
    let reports = "--junit r.xml --json r.json --html r.html --markdown r.md";
    let triage = "triage r --json t.json --html t.html --markdown t.md";
    project.harness("run s --out r").exits(1);
    for _ in 0..2 {
        project.harness(&format!("run s {reports}")).exits(1);
        project.harness(triage).exits(0);
        project.harness("compare r r --json c.json").exits(0);
    }
    for file in [
        "s/a.test",
        "gpus.json",
        "notes.md",
        "empty.toml",
        "r/journal.jsonl",
    ] {
        let before = project.read(file);
        for line in ["run s --junit r.xml", "report r", "triage r", "compare r r"] {
            project
                .harness(&format!("{line} --json {file}"))
                .exits(2)
                .says(file);
            assert_eq!(project.read(file), before);
        }
    }
    project
        .harness("run s --junit r.xml --json ./r.xml")
        .exits(2);
    assert!(project.read("r.xml").contains("a.test"));
}

#[test]
fn a_run_takes_no_folder_whose_files_it_would_replace() {
    let project = suite(&[("a", "# RUN: false")]);
    let files = ["logs/0.log", "scratch/.run/mine", "journal.jsonl.new"];
    for (number, file) in files.iter().enumerate() {
        let file = format!("all/{number}/{file}");
        project.write(&file, "mine");
        let line = format!("run s --out all/{number}");
        project.harness(&line).exits(2).says("there already");
        project.harness("clean all --keep 0").exits(0);
        assert_eq!(project.read(&file), "mine");
    }
    project.write("all/r/logs/build.log", "mine");
    project.harness("run s --out all/r").exits(1);
    project.harness("clean all --keep 0").exits(0);
    assert_eq!(fs::read_dir(project.path("all/r/logs")).unwrap().count(), 1);
}

#[test]
fn a_report_on_standard_output_is_alone_there() {
    let project = suite(&[("a", "# RUN: false")]);
    let ran = project.harness("run s -v --json -").exits(1);
    let report: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(report["results"][0]["verdict"], "FAIL");
    assert!(ran.stderr.contains("1 FAIL"), "{}", ran.stderr);
    let junit = project.harness("run s --junit /dev/stdout").stdout;
    assert!(junit.starts_with("<?xml") && junit.ends_with("</testsuites>\n"));
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn a_progress_line_comes_while_nothing_finishes() {
    let project = suite(&[("a", "# RUN: sleep 600")]);
    let log = fs::File::create(project.path("log")).unwrap();
    let mut runner = project.command(["run", "s"]).stdout(log).spawn().unwrap();
    wait_until("it says so", || project.read("log").contains("[0/1] after"));
    signal(runner.id(), "TERM");
    runner.wait().unwrap();
}

#[test]
fn a_second_run_of_a_lit_test_waits_and_a_run_of_another_does_not() {
    let Some(lit) = tool("lit") else { return };
    let project = Project::new();
    let config = "import lit.formats\nconfig.name = 'tree'\nconfig.suffixes = ['.test']\n\
        config.test_format = lit.formats.ShTest()\n";
    let slow = "RUN: sh -c 'echo $$ > %t; touch began; until test -e go; do sleep 0.02; done; grep -x $$ %t'";
    project
        .write("t/lit.cfg.py", config)
        .write("t/slow.test", slow)
        .write("t/other.test", "RUN: true");
    let command = |line: &str| {
        let mut command = project.command(line.split(' '));
        command.env("HARNESS_PYTHON", lit.join("bin/python"));
        command
    };
    let log = |name| fs::File::create(project.path(name)).unwrap();
    let first = command("lit t/slow.test").stdout(log("1")).spawn();
    wait_until("it began", || project.path("t/began").exists());
    Ran::of(&mut command("run t/other.test")).exits(0);
    let second = command("run t").stdout(log("2")).spawn();
    wait_until("it waits", || project.read("2").contains("Waiting for"));
    project.write("t/go", "");
    for runner in [first, second] {
        assert!(runner.unwrap().wait().unwrap().success());
    }
}
