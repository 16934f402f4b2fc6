//! A night that is imported from a framework's own report compares as unchanged with a run.

use std::process::Command;

use super::googletest::suite;
use super::{compile, fixture};
use crate::support::{Project, Ran, tool};

/// Compares the record `ran` with the one that these options of `import` give, in both directions.
fn assert_unchanged(project: &Project, import: &str) {
    project.write(
        "devices.json",
        project.harness("devices --json --device host:0").stdout,
    );
    let night = format!(
        "{}.night",
        import.split(' ').next().unwrap().replace('/', "-")
    );
    project
        .harness(&format!(
            "import {import} --inventory devices.json --device host:0 --out {night}"
        ))
        .exits(0);
    for pair in [format!("{night} ran"), format!("ran {night}")] {
        let compared = project.harness(&format!("compare {pair} --json -")).stdout;
        let found: serde_json::Value = serde_json::from_str(&compared).unwrap();
        for kind in [
            "new_failures",
            "fixes",
            "changed_signatures",
            "no_longer_run",
        ] {
            assert_eq!(found[kind], serde_json::json!([]), "{kind} of {pair}");
        }
    }
}

#[test]
fn googletest() {
    let Some(project) = suite("") else { return };
    project
        .harness("run s --device host:0 --filter Good|Bad.Fails|Bad.Last|Setup --out ran")
        .exits(1);
    for format in ["xml", "json"] {
        let mut program =
            project.program(concat!(env!("CARGO_TARGET_TMPDIR"), "/googletest-program"));
        program.arg("--gtest_filter=Good.*:Bad.Fails:Bad.Last:Setup.*");
        Ran::of(program.arg(format!("--gtest_output={format}:g.{format}"))).exits(1);
        assert_unchanged(&project, &format!("g.{format} --suite s"));
    }
}

#[test]
fn catch2() {
    let Some(_) = tool("test-frameworks") else {
        return;
    };
    let project = Project::new();
    compile(
        "catch2.cpp",
        &project.path("c"),
        &["-DVERSION_2", "-lCatch2WithMain"],
    );
    project
        .harness("run --format catch2 c --device host:0 --filter copies|fill|crashes --out ran")
        .exits(1);
    Ran::of(
        project
            .program(project.path("c"))
            .args(["-r", "xml", "-o", "c.xml"]),
    );
    assert_unchanged(&project, "c.xml");
}

#[test]
fn ctest() {
    let Some(_) = tool("test-frameworks") else {
        return;
    };
    let project = Project::new();
    Ran::of(
        project
            .program("cmake")
            .args(["-B", "b", "-S"])
            .arg(fixture("")),
    )
    .exits(0);
    project
        .harness("run --format ctest b --device host:0 --out ran")
        .exits(1);
    let mut ctest = Command::new("ctest");
    ctest
        .args(["--output-junit", "../b.xml"])
        .env("HARNESS_DEVICE", "host:0");
    Ran::of(ctest.current_dir(project.path("b")));
    assert_unchanged(&project, "b.xml");
}
