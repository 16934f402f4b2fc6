//! The loop that all formats share, tried through the real GoogleTest.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::{compile, field, on_pocl, verdicts};
use crate::support::{Project, Ran, tool};

/// A suite `s` with the program, which it calls `g`, and these settings.
pub fn suite(settings: &str) -> Option<Project> {
    static PROGRAM: OnceLock<PathBuf> = OnceLock::new();
    tool("test-frameworks")?;
    let program = PROGRAM.get_or_init(|| {
        let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join("googletest-program");
        compile("googletest.cpp", &program, &["-lgtest", "-pthread"]);
        program
    });
    let project = Project::new();
    let (program, trace) = (program.display(), project.path("trace"));
    let table = format!("[[program]]\npath = '{program}'\nformat = 'googletest'\nname = 'g'\n");
    project.write(
        "s/harness.toml",
        format!("environment.TRACE = {trace:?}\n{settings}\n{table}"),
    );
    Some(project)
}

const ONE: &str = "run s --device host:0 -j1 --json out.json";

#[test]
fn a_crash_a_hang_or_an_exit_costs_only_its_own_case() {
    let Some(project) = suite("timeout = 5") else {
        return;
    };
    let Some(ran) = on_pocl(
        &project,
        "run s -j2 --filter 'Good|Bad|Setup' --json out.json",
    ) else {
        return;
    };
    ran.exits(1);
    let wanted = [
        ("Bad.Crashes", "FAIL"),
        ("Bad.Exits", "FAIL"),
        ("Bad.Fails", "FAIL"),
        ("Bad.Hangs", "TIMEOUT"),
        ("Bad.Last", "FAIL"),
        ("Good.Complains", "PASS"),
        ("Good.DISABLED_Off", "UNSUPPORTED"),
        ("Good.Passes", "PASS"),
        ("Good.PrintsAFailure", "PASS"),
        ("Good.Skips", "UNSUPPORTED"),
        ("Setup.First", "FAIL"),
        ("Setup.Second", "FAIL"),
    ];
    assert_eq!(
        verdicts(&project),
        wanted
            .map(|(name, verdict)| format!("g/{name}: {verdict} {verdict}\n"))
            .concat()
    );
    assert_eq!(field(&project, "g/Good.Skips", "reason"), "no second card");
    assert!(field(&project, "g/Bad.Fails", "notes").contains("it fails alone too"));
    assert!(
        project
            .read(field(&project, "g/Setup.Second", "log"))
            .contains("no context")
    );
    let again = field(&project, "g/Bad.Fails", "again");
    Ran::of(project.program("sh").args(["-c", &again]))
        .exits(1)
        .says("1 test from 1 test suite ran");
}

#[test]
fn many_cases_share_a_process_and_four_crashes_are_four_failures() {
    let Some(project) = suite("") else { return };
    project
        .harness(&format!("{ONE} --filter Many"))
        .exits(0)
        .says("200 PASS");
    let trace = project.read("trace");
    let processes: BTreeSet<_> = trace.lines().map(|line| line.split(' ').next()).collect();
    assert_eq!((trace.lines().count(), processes.len()), (200, 1));
    let project = suite("environment.CRASH = '1'").unwrap();
    project
        .harness("run s --device host:0 --filter Many")
        .exits(1)
        .says("196 PASS, 4 FAIL");
}

#[test]
fn a_case_that_passes_alone_names_those_before_it() {
    let Some(project) = suite("") else { return };
    project
        .harness(&format!("{ONE} --filter Order"))
        .exits(1)
        .says("it passes alone; before it, its process ran `Order.Spoils`");
    let results = project.results("out.json");
    project
        .harness(&format!("{ONE} --filter Order --isolate"))
        .exits(0);
    let mut notes = results[1]["notes"].as_array().unwrap().iter();
    let command = notes
        .find_map(|note| note.as_str()?.strip_prefix("to repeat that: "))
        .unwrap();
    Ran::of(project.program("sh").args(["-c", command])).exits(1);
}

#[test]
fn what_goes_wrong_outside_the_cases_is_reported() {
    for (variable, status, counts) in [
        ("DIE_LAST", 1, "199 PASS, 1 FAIL"),
        ("DIE_FIRST", 1, "3 FAIL, 197 UNRESOLVED"),
        ("SKIP_ALL", 3, "200 UNSUPPORTED"),
    ] {
        let Some(project) = suite(&format!("environment.{variable} = '1'")) else {
            return;
        };
        project
            .harness(&format!("{ONE} --filter Many"))
            .exits(status)
            .says(counts);
    }
}

#[test]
fn rules_repeats_shards_and_resuming_see_a_case_as_any_test() {
    let Some(project) = suite("expectations = 'known'") else {
        return;
    };
    let rules = "[[expect]]\ntests = ['g/Bad.Fails']\nsignature = 'Which is: 2'\nreason = 'known'\n\
        [[expect]]\ntests = ['g/All/Many.Copies/1?']\noutcome = 'skip'\nreason = 'hangs'\n";
    project.write("s/known/g.toml", rules);
    project
        .harness(&format!("{ONE} --filter 'Many|Bad.Fails' --repeat 2"))
        .exits(0)
        .says("190 PASS, 1 XFAIL, 10 UNSUPPORTED");
    assert_eq!(project.read("trace").lines().count(), 380);

    project.write("trace", "");
    for shard in 1..=3 {
        project
            .harness(&format!("{ONE} --filter Many --shard {shard}/3"))
            .exits(0);
    }
    assert_eq!(project.read("trace").lines().count(), 190);

    project
        .harness(&format!(
            "{ONE} --filter 'Crashes|Many' --max-failures 1 --out night"
        ))
        .exits(1)
        .says("190 SKIPPED");
    project.harness("resume night").exits(1).says("190 PASS");
    project
        .harness("list s --device host:0 --filter Good")
        .exits(0)
        .says("g/Good.Passes  host:0");
}

#[test]
fn a_validators_complaint_fails_only_the_case_that_caused_it() {
    let Some(project) = suite("fail-output = 'Invalid read'\nskip-output = 'no end of line'")
    else {
        return;
    };
    project
        .harness(&format!("{ONE} --filter 'Passes|Prints|Complains'"))
        .exits(1);
    assert_eq!(
        verdicts(&project),
        "g/Good.Complains: FAIL\ng/Good.Passes: UNSUPPORTED\ng/Good.PrintsAFailure: PASS\n"
    );
}
