//! `ci/nightly` over several nights, its recipes, and `harness clean`.

use std::fs;
use std::process::{Command, Stdio};

use crate::scenario::{Results, TWO_GPUS, processes_of, signal, start, suite, wait_until};
use crate::support::{HARNESS, Project, Ran, assert_valid_junit, repository, tool};

/// Waits for as long as the file `s/hold` exists.
const HELD: &str = "# RUN: sh -c 'echo > %S/started; while test -e %S/hold; do sleep 0.02; done'";

fn night(project: &Project, options: &str) -> Command {
    let mut command = project.program(repository("ci/nightly"));
    command.env("HARNESS", HARNESS);
    let line = format!(
        "--expect-devices expected.json --records 'the nights' --publish out {options} \
         -- s -j1 --inventory gpus.json"
    );
    command.args(shlex::split(&line).unwrap());
    command
}

fn nightly_suite(tests: &[(&str, &str)]) -> Project {
    let project = suite(tests);
    project.write("expected.json", TWO_GPUS);
    project
}

/// The names in a folder, but for hidden ones.
fn names(project: &Project, folder: &str) -> Vec<String> {
    let entries = project.path(folder).read_dir().unwrap();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = names.filter(|name| !name.starts_with('.')).collect();
    names.sort();
    names
}

#[test]
fn each_night_is_compared_with_the_last_and_exits_as_it_went() {
    let project = nightly_suite(&[
        ("a", "# RUN: %{run} test ! -e %S/broken"),
        ("b", "# RUN: %{run} true"),
    ]);
    let summary = |status: i32, wanted: &str| {
        Ran::of(&mut night(&project, "--keep 3")).exits(status);
        let summary = project.read("out/summary.md");
        assert!(summary.contains(wanted), "no {wanted:?} in:\n{summary}");
    };
    summary(0, "the first night");
    project
        .write("s/broken", "")
        .write("gpus.json", TWO_GPUS.replace("580.178.04", "590.1"));
    summary(1, "## Since the night of 2");
    let comparison = project.read("out/compare.txt");
    assert!(comparison.contains("a.test") && comparison.contains("590.1"));
    assert!(project.read("out/triage.md").contains("590.1"));
    assert_valid_junit(&project, "out/junit.xml");
    assert_eq!(
        names(&project, "out").join(" "),
        "compare.txt junit.xml report.html results.json summary.md triage.html triage.md"
    );
    fs::remove_file(project.path("s/broken")).unwrap();
    summary(0, "a.test");
    project.write("s/b.test", "# REQUIRES: cpu\n# RUN: %{run} true");
    summary(1, "no longer run");
    project.write("gpus.json", TWO_GPUS.replace("H100", "A100"));
    summary(3, "is missing");
    project.write("s/harness.toml", "nmae = 1");
    summary(2, "No test ran");
    assert_eq!(names(&project, "out"), ["summary.md"]);
    assert_eq!(names(&project, "the nights").len(), 3);
}

#[test]
fn an_interrupted_night_is_resumed_unless_the_suite_has_changed() {
    let project = nightly_suite(&[("a", "# RUN: echo a >> %S/ran"), ("b", HELD)]);
    let interrupt = || {
        let _ = fs::remove_file(project.path("s/started"));
        let _ = fs::remove_file(project.path(".harness/timings.json"));
        project.write("s/hold", "");
        let mut script = night(&project, "").stdout(Stdio::null()).spawn().unwrap();
        wait_until("b runs", || project.path("s/started").exists());
        Ran::of(&mut night(&project, ""))
            .exits(2)
            .says("another night");
        signal(script.id(), "TERM");
        assert_eq!(script.wait().unwrap().code(), Some(3));
        Results::read(&project, "out/results.json").has("b", "SKIPPED", "SIGTERM");
        assert_eq!(processes_of(&project), []);
        fs::remove_file(project.path("s/hold")).unwrap();
    };
    interrupt();
    Ran::of(&mut night(&project, "")).exits(0).says("resuming");
    assert_eq!(project.read("s/ran"), "a\n");
    assert_eq!(names(&project, "the nights").len(), 1);

    interrupt();
    project.write("s/c.test", "# RUN: true");
    Ran::of(&mut night(&project, ""))
        .exits(0)
        .says("has changed");
    assert_eq!(names(&project, "the nights").len(), 3);
}

#[test]
fn a_night_whose_runner_is_killed_is_published_as_incomplete() {
    let project = nightly_suite(&[
        ("a", "# RUN: true"),
        ("b", "# RUN: sh -c 'kill -KILL $PPID'"),
    ]);
    Ran::of(&mut night(&project, "")).exits(3);
    let results = Results::read(&project, "out/results.json");
    assert_eq!(results.verdicts(), "a=PASS b=SKIPPED");
}

#[test]
fn the_command_of_each_recipe_runs_a_night() {
    for recipe in ["github", "gitlab"] {
        let project = suite(&[("a", "# RUN: %{check} health")]);
        fs::rename(project.path("s"), project.path("suites")).unwrap();
        project.write("ci/devices.json", project.harness("devices --json").stdout);
        std::os::unix::fs::symlink(repository("ci/nightly"), project.path("ci/nightly")).unwrap();
        let text = fs::read_to_string(repository(&format!("ci/recipes/{recipe}.yml"))).unwrap();
        let (_, folded) = text.split_once(">-\n").unwrap();
        let line = Vec::from_iter(folded.lines().take(2)).join(" ");
        let mut shell = project.program("bash");
        shell.env("HARNESS", HARNESS);
        Ran::of(shell.args(["-c", &line]).env("HOME", project.path("home"))).exits(0);
        assert_eq!(names(&project, "home/harness-nights").len(), 1);
        assert_valid_junit(&project, "nightly-reports/junit.xml");
    }
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn the_workflow_and_the_scripts_pass_their_linters() {
    let Some(tools) = tool("actionlint") else {
        return;
    };
    let shellcheck = tools.join("bin/shellcheck");
    let mut actionlint = Command::new(tools.join("bin/actionlint"));
    actionlint.arg("-shellcheck").arg(&shellcheck);
    Ran::of(actionlint.arg(repository("ci/recipes/github.yml"))).exits(0);
    let scripts = ["ci/nightly", "runner/run/src/slurm/job.sh"].map(repository);
    Ran::of(Command::new(shellcheck).args(scripts)).exits(0);
}

#[test]
fn clean_removes_the_oldest_records_and_nothing_else() {
    let project = suite(&[("a", "# RUN: echo x > %t && false"), ("held", HELD)]);
    project.harness("clean --keep 0").exits(0).says("0 runs");
    project.write("s/hold", "");
    let mut running = start(&project, "run s/held.test --device host --out runs/running");
    wait_until("it runs", || project.path("s/started").exists());
    for out in ["elsewhere", "runs/z", "runs/y", "runs/x"] {
        let line = format!("run s/a.test --device host --out {out}");
        project.harness(&line).exits(1);
    }
    project
        .write("runs/y/logs/notes.txt", "")
        .write("runs/y/scratch/my-data/notes.txt", "")
        .write("runs/file", "")
        .write("runs/other/journal.jsonl", "{\"dear\": \"diary\"}\n");
    std::os::unix::fs::symlink("../elsewhere", project.path("runs/link")).unwrap();

    project
        .harness("clean --keep 1 runs")
        .exits(0)
        .says("Kept runs/running: another harness is running it")
        .says("2 runs removed, 2 kept.");
    assert_eq!(
        names(&project, "runs").join(" "),
        "file link other running x y"
    );
    assert_eq!(names(&project, "runs/y"), ["logs", "scratch"]);
    assert_eq!(names(&project, "runs/y/scratch"), ["my-data"]);
    assert_eq!(names(&project, "runs/y/logs"), ["notes.txt"]);
    project.harness("report elsewhere runs/x").exits(1);
    project.harness("clean --keep 0 runs/x").exits(2);
    project.harness("clean --keep 0 rnus").exits(2);
    project.harness("clean runs").exits(2).says("--keep");
    fs::remove_file(project.path("s/hold")).unwrap();
    assert!(running.wait().unwrap().success());

    project.harness("run s/held.test --device host").exits(0);
    project
        .harness("clean --keep 0")
        .exits(0)
        .says("1 run removed");
    assert_eq!(names(&project, ".harness/runs"), [""; 0]);
}
