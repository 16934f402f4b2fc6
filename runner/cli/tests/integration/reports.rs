//! Reports as their readers get them: through a pipe, and as JUnit.

use std::process::Stdio;

use crate::support::{Project, Ran, assert_valid_junit};

fn failing_suite() -> Project {
    let project = Project::new();
    project
        .write("s/harness.toml", "name = 's'\nsuffixes = ['.test']\n")
        .write(
            "s/noise",
            b"\x1B]0;title\x07 ]]\0> \xEF\xBF\xBF \xE9 error: it broke\n",
        )
        .write(
            "s/a.test",
            "# MATRIX: n = 1, 2, 3, 4, 5\n# RUN: not cat %S/noise\n",
        )
        .write("s/typo.test", "# REQUIRES: level-zero\n# RUN: true\n");
    project
}

#[test]
fn a_piped_run_is_plain_text_with_one_entry_for_each_cause() {
    let project = failing_suite();
    let mut command = project.command(["run", "s", "--junit", "junit.xml"]);
    let ran = Ran::of(command.env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE")).exits(1);
    let ran = ran
        .says("alike: 5 results in 1 test")
        .says("^^^^^^^^^^")
        .says("Failed in ");
    assert!(
        !ran.text()
            .contains(|c: char| c.is_control() && c != '\n' && c != '\t')
    );
    assert_valid_junit(&project, "junit.xml");
}

#[test]
fn a_reader_that_goes_away_costs_no_report() {
    let project = failing_suite();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = project.command(["run", "s", "-v", "--json", "run.json"]);
    let status = command.stdout(writer).stderr(Stdio::null()).status();
    assert_eq!(status.unwrap().code(), Some(1));
    assert_eq!(project.json("run.json")["counts"]["FAIL"], 5);
}

#[test]
fn junit_has_locations_only_on_request() {
    let project = failing_suite();
    project.write("s/sub/fine.test", "# RUN: true\n");
    project.harness("run s --out r --junit plain.xml").exits(1);
    project
        .harness("report r --junit placed.xml --junit-locations")
        .exits(1);
    assert!(!project.read("plain.xml").contains(" file="));
    for place in [
        r#"file="s/a.test" line="2""#,
        r#"file="s/sub/fine.test" line="1""#,
    ] {
        assert!(project.read("placed.xml").contains(place), "{place}");
    }
}
