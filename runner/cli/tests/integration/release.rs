//! What a release promises: help with examples, manuals, and stored files that always open.

use std::process::Stdio;

use crate::scenario::{Results, suite};
use crate::support::{Project, Ran, repository};

/// The names under a heading of a help text.
fn listed<'a>(help: &'a str, heading: &str) -> Vec<&'a str> {
    let lines = help.lines().skip_while(|line| *line != heading).skip(1);
    lines
        .take_while(|line| !line.is_empty())
        .filter(|line| !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next())
        .filter(|name| *name != "help")
        .collect()
}

#[test]
fn every_check_has_an_example_that_passes() {
    let project = Project::new();
    let help = project.harness("check --help").exits(0).stdout;
    let names = listed(&help, "Checks:");
    assert!(names.contains(&"health"), "{help}");
    for name in names {
        let help = project.harness(&format!("check {name} --help")).stdout;
        let (_, example) = help.split_once("Example:\n  harness ").expect(name);
        project.harness(example).exits(0);
    }
}

#[test]
fn every_subcommand_has_an_example_and_a_man_page() {
    let project = Project::new();
    project.harness("manuals share").exits(0);
    let help = project.harness("--help").exits(0).says("Example").stdout;
    let names = listed(&help, "Commands:");
    assert!(names.contains(&"triage"), "{help}");
    for name in names {
        project
            .harness(&format!("{name} --help"))
            .exits(0)
            .says("Example");
        assert!(
            project
                .path(format!("share/man/man1/harness-{name}.1"))
                .exists(),
            "{name}"
        );
    }
    assert!(
        project
            .read("share/bash-completion/completions/harness")
            .contains("--device-jobs")
    );
}

#[test]
fn a_closed_pipe_changes_no_status() {
    let project = suite(&[("a", "# RUN: false")]);
    for (line, status) in [
        ("list s", 0),
        ("explain s", 0),
        ("devices -v", 0),
        ("run s -v", 1),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        Ran::of(project.command(line.split(' ')).stdout(Stdio::from(writer)))
            .exits(status)
            .omits("panicked");
    }
}

#[test]
fn a_full_disk_is_no_bad_input() {
    let project = suite(&[("a", "# RUN: true")]);
    project.harness("run s --out r").exits(0);
    for line in ["devices --json", "list s", "triage r --html /dev/full"] {
        let full = std::fs::File::create("/dev/full").unwrap();
        Ran::of(project.command(line.split(' ')).stdout(full))
            .exits(4)
            .says("No space left");
    }
}

#[test]
fn colour_is_for_those_who_want_it() {
    let project = suite(&[("a", "# RUN: false")]);
    let mut run = project.command(["run", "s"]);
    // A pipe gets no colour anyway, so NO_COLOR shows only where colour is forced.
    run.env("CLICOLOR_FORCE", "1");
    Ran::of(&mut run).exits(1).omits("\x1b[");
    Ran::of(run.env_remove("NO_COLOR")).exits(1).says("\x1b[");
}

/// The files there are what users have stored. They are never edited; a new format adds a folder.
fn format_1(name: &str) -> String {
    let path = repository("runner/cli/tests/fixtures/format-1").join(name);
    harness_model::text::quote(path.to_str().unwrap())
}

#[test]
fn files_of_format_1_still_load() {
    let project = Project::new();
    project
        .harness(&format!("report {} --json stored.json", format_1("record")))
        .exits(1);
    let stored = Results::read(&project, "stored.json");
    assert_eq!(
        stored.verdicts(),
        "copy[src=device]@old/hip:0=PASS copy[src=device]@old/hip:1=PASS copy[src=plain]@old/hip:0=XFAIL \
         copy[src=plain]@old/hip:1=XFAIL new=FAIL pair@old/hip:0+old/hip:1=UNSUPPORTED pair@old/hip:1+old/hip:0=UNSUPPORTED"
    );
    let [suite, inventory, stacks] = ["suite", "inventory.json", "stacks.toml"].map(format_1);
    let options = format!("--inventory {inventory} --expect-devices {inventory} --stacks {stacks}");
    project
        .harness(&format!(
            "run {suite} {options} --out today --json today.json"
        ))
        .exits(1)
        .omits("is missing");
    assert_eq!(
        Results::read(&project, "today.json").verdicts(),
        stored.verdicts()
    );
    project
        .harness(&format!("compare {} today", format_1("record")))
        .exits(0);
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let project = suite(&[("a", "# RUN: true")]);
    project.write("record/journal.jsonl", "{\"format\": 2, \"run\": {}}\n");
    project.harness("report record").exits(2).says("format 2");
    project.write("new.json", "{\"format\": 2, \"devices\": []}");
    project
        .harness("run s --inventory new.json")
        .exits(2)
        .says("format 2");
}

/// A project as version 0.1.0 left it: rules that its triage wrote, a finished run, and a killed one.
fn left_by_the_first_release() -> Project {
    let project = Project::new();
    let (stored, here) = (
        repository("runner/cli/tests/fixtures/release-0.1.0"),
        project.path(""),
    );
    let here = here.to_str().unwrap().trim_end_matches('/');
    for file in walkdir::WalkDir::new(&stored) {
        let path = file.unwrap().into_path();
        if path.is_file() {
            let text = std::fs::read_to_string(&path).unwrap();
            project.write(
                path.strip_prefix(&stored).unwrap(),
                text.replace("@PROJECT@", here),
            );
        }
    }
    project
}

#[test]
fn what_the_first_release_stored_opens_matches_and_resumes() {
    let project = left_by_the_first_release();
    let verdicts = |line: &str| {
        project.harness(&format!("{line} --json r.json")).exits(0);
        Results::read(&project, "r.json").verdicts()
    };
    let stored = verdicts("report finished");
    assert_eq!(stored.matches("=XFAIL").count(), 3, "{stored}");

    project.harness("report unfinished").exits(3);
    assert_eq!(verdicts("resume unfinished"), stored);
    assert_eq!(project.read("suite/ran"), "z-copy\nz-copy\n");
    assert!(project.read("night.xml").contains("z-quiet.test"));

    let today = "run suite --inventory gpus.json --label sycl=2025.1 --out today";
    assert_eq!(verdicts(today), stored);
    project.harness("compare finished today").exits(0);
    project
        .harness("triage finished unfinished today --expectations rules --write")
        .exits(0)
        .says("need no change");
}

#[test]
fn the_short_help_of_run_fits_on_a_screen_and_the_long_one_has_all() {
    let project = Project::new();
    let short = project
        .harness("run -h")
        .exits(0)
        .says("--failed")
        .omits("--sbatch");
    assert!(short.stdout.lines().count() <= 50, "{}", short.stdout);
    project.harness("run --help").exits(0).says("--sbatch");
}
