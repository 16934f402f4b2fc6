//! `suites/builtins`: it holds the whole table, and it is green on real drivers but for their known bugs.

use std::collections::BTreeSet;

use harness_kernels::builtins::listings;
use serde_json::Value;

use crate::support::{Project, Ran, opencl_driver, repository};

/// The results of a run that must be green.
fn run(driver: Option<&str>, options: &str) -> Option<Vec<Value>> {
    let project = Project::new();
    let mut command = project.command(format!("run --json run.json {options}").split_whitespace());
    command.arg(repository("suites/builtins"));
    match driver {
        Some(driver) => command
            .args(["--device", "opencl:0"])
            .env("OCL_ICD_VENDORS", opencl_driver(driver)?),
        None => command.args(["--device", "host:0"]),
    };
    Ran::of(&mut command).exits(0);
    Some(project.results("run.json"))
}

/// The cases that have this verdict.
fn cases<'a>(results: &'a [Value], verdict: &str) -> Vec<&'a str> {
    let with_verdict = results.iter().filter(|it| it["verdict"] == verdict);
    with_verdict
        .map(|it| it["case"].as_str().unwrap_or_default())
        .collect()
}

#[test]
fn the_suite_has_every_function_and_type_of_the_table_once() {
    let project = Project::new();
    let mut in_suite = Vec::new();
    for folder in repository("suites/builtins").read_dir().unwrap() {
        for file in folder.unwrap().path().read_dir().unwrap() {
            let text = project
                .read(file.unwrap().path())
                .replace("\\\n# MATRIX:", "");
            let after = |start| {
                text.split(start)
                    .nth(1)
                    .map_or("", |rest| rest.lines().next().unwrap())
            };
            let types = match after("--type ") {
                _ if text.contains("long-tests") => "sweep",
                "%{type}" => after("MATRIX: type ="),
                one => one,
            };
            for function in after("MATRIX: function =").split(',') {
                let types = types.split(',').filter(|it| !it.is_empty());
                in_suite.extend(types.map(|it| format!("{} {}", function.trim(), it.trim())));
            }
        }
    }
    let mut in_table = BTreeSet::new();
    for function in listings() {
        let types = function.types.iter().map(ToString::to_string);
        let all = types.chain(function.can_be_swept.then(|| "sweep".into()));
        in_table.extend(all.map(|it| format!("{} {it}", function.name)));
    }
    assert_eq!(in_suite.len(), in_table.len());
    assert_eq!(BTreeSet::from_iter(in_suite), in_table);
}

#[test]
fn a_wrong_function_fails_alone_and_says_how() {
    let check = |line: &str| {
        Project::new().harness(&format!(
            "check --device host:0 --plant fmin-nan builtin {line}"
        ))
    };
    check("--function fmin --type float")
        .exits(1)
        .says("fmin of float has a wrong special value: fmin(float, float) of nan");
    check("--function fmax --type float").exits(0);
    check("--function fmin --type int")
        .exits(2)
        .says("only half, float, double");
    check("--function sinpi --type float").exits(77);
}

#[test]
fn a_sweep_is_not_fooled_by_a_screen_that_has_the_same_bug() {
    let sweep = "check --device host:0 sweep --function exp --step 65537";
    Project::new().harness(sweep).exits(0);
    Project::new()
        .harness(&format!("{sweep} --plant exp-inexact"))
        .exits(1)
        .says("an error over the bound");
}

#[test]
fn an_extension_that_the_device_does_not_list_is_unsupported() {
    let Some(pocl) = opencl_driver("pocl-3.1") else {
        return;
    };
    let project = Project::new();
    project.write("harness.toml", "");
    for (feature, status, outcome) in [
        ("ext-cl_khr_fp64", 0, "1 PASS"),
        ("ext-__opencl_c_int64", 0, "1 PASS"),
        (
            "ext-cl_khr_subgroup_ballot",
            0,
            "requires ext-cl_khr_subgroup_ballot",
        ),
        ("ext-cl_kr_fp64", 1, "did you mean `ext-cl_khr_fp64`"),
    ] {
        project.write(
            "a.test",
            format!("REQUIRES: {feature}\nRUN: echo %{{device}}\n"),
        );
        let mut command = project.command("run a.test --device opencl:0 --allow-empty".split(' '));
        Ran::of(command.env("OCL_ICD_VENDORS", &pocl))
            .exits(status)
            .says(outcome);
    }
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn the_portable_functions_are_right_on_the_host() {
    assert!(cases(&run(None, "").unwrap(), "PASS").len() > 400);
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn the_whole_suite_on_pocl_7_1() {
    let Some(results) = run(Some("pocl-7.1"), "") else {
        return;
    };
    assert!(cases(&results, "PASS").len() > 700);
    for bug in ["function=fract,type=float", "function=sinpi,type=float"] {
        assert!(cases(&results, "XFAIL").contains(&bug), "{bug}");
    }
    let logarithm = results
        .iter()
        .find(|it| it["case"] == "function=log,type=float");
    let worst = logarithm.unwrap()["metrics"]["worst-error"]["value"]
        .as_f64()
        .unwrap();
    assert!((0.5..=3.0).contains(&worst), "{worst}");
}

/// This driver has the extensions that PoCL lacks, and the bug in `printf`.
#[test]
#[ignore = "heavy: run by ci/full"]
fn printf_and_the_extensions_on_intel() {
    let filter = "--filter printf|dot-product|group/.*type=uint|ballot.test|vote";
    let Some(results) = run(Some("intel-opencl"), filter) else {
        return;
    };
    assert!(cases(&results, "PASS").len() > 80);
    assert!(cases(&results, "XFAIL").contains(&"part=THREE"));
}
