//! `harness lit`: lit's flags, variables, output, files and exit status.

use std::process::Command;

use regex::Regex;

use super::oracle::{Bench, SHTEST};
use crate::support::Ran;

fn bench() -> Option<Bench> {
    let features = "config.available_features.add(lit_config.params.get('with', 'nothing'))\n";
    let bench = Bench::new(&format!("{SHTEST}{features}"))?;
    bench
        .write("a.b/pass.test", "RUN: true\n")
        .write("a.b/xfail.test", "XFAIL: *\nRUN: false\n")
        .write(
            "flaky.test",
            "ALLOW_RETRIES: 2\nRUN: test -e %t || not touch %t\n",
        )
        .write("needs.test", "REQUIRES: gpu || {{x.*}}\nRUN: true\n")
        .write("z-fail.test", "RUN: false\n");
    Some(bench)
}

/// Its status, and its output and XML without times, traces and the order of results.
fn observe(
    bench: &Bench,
    mut command: Command,
    variable: (&str, &str),
) -> (Option<i32>, String, Vec<String>) {
    bench.clear_build();
    bench.project.write("out.xml", "");
    let ran = Ran::of(command.env(variable.0, variable.1));
    let varying = Regex::new(r#"(?s)Time: [\d.]+|time="[\d.]+"|\(\d+ of|Exit Code:.*?\n--\n.*?\n--\n|Testing:  ?[\d. ]*\n"#).unwrap();
    let text = varying
        .replace_all(&(ran.stdout + &bench.project.read("out.xml")), "")
        .into_owned();
    let (mut results, rest): (Vec<_>, Vec<_>) = text
        .lines()
        .map(String::from)
        .partition(|line| line.contains(": demo ::"));
    results.sort();
    (ran.status, rest.join("\n"), results)
}

#[test]
fn output_and_status_are_lits() {
    let Some(bench) = bench() else { return };
    let none = ("LIT_OPTS", "");
    for (line, variable) in [
        ("--xunit-xml-output out.xml", none),
        (
            "-v --show-xfail --show-unsup -r",
            ("LIT_FILTER_OUT", "FLAKY"),
        ),
        (
            "-vq --ignore-fail --xfail-not a.b/xfail.test",
            ("LIT_XFAIL", "demo :: a.b/pass.test;x"),
        ),
        (
            "--filter nothing-at-all",
            (
                "LIT_OPTS",
                "--filter='pass|needs' -Dwith=gpu --xunit-xml-output=out.xml",
            ),
        ),
        ("--filter nothing-at-all", none),
        (
            "--num-shards 2 --run-shard 2 --xunit-xml-output out.xml",
            none,
        ),
        (
            "--exclude-xfail --max-tests 4 --unsupported flaky.test --show-excluded",
            none,
        ),
        (
            "--no-execute --print-result-after=failed --terse-summary",
            none,
        ),
        ("--show-suites --show-tests", none),
        ("--show-used-features", none),
        ("--version", none),
    ] {
        let line = format!("-j1 suite {line}");
        let theirs = observe(&bench, bench.other("lit", &line), variable);
        let ours = observe(&bench, bench.command(&format!("lit {line}")), variable);
        assert_eq!(ours, theirs, "{line}");
    }
}

#[test]
fn a_flag_that_we_lack_is_refused_by_name() {
    let project = crate::support::Project::new();
    project
        .harness("lit --update-tests suite")
        .exits(2)
        .says("lacks lit's --update-tests");
    project
        .harness("lit --resultdb-output=x suite")
        .exits(2)
        .says("--resultdb-output");
    project
        .harness("lit --no-such-flag suite")
        .exits(2)
        .says("--no-such-flag");
    project
        .harness("lit --help")
        .exits(0)
        .says("--xunit-xml-output");
}

#[test]
fn times_are_shared_with_lit_and_shards_do_not_depend_on_them() {
    let Some(bench) = bench() else { return };
    bench
        .project
        .write("build/.lit_test_times.txt", "damaged\n");
    let shard = |number| {
        bench
            .harness(&format!("lit suite --num-shards 3 --run-shard {number}"))
            .stdout
    };
    let lines: String = (1..=3).map(shard).collect();
    for test in ["a.b/pass", "a.b/xfail", "flaky", "needs", "z-fail"] {
        assert_eq!(
            lines.matches(&format!("demo :: {test}.test (")).count(),
            1,
            "{lines}"
        );
    }
    Ran::of(&mut bench.other("lit", "suite --filter-failed"))
        .exits(1)
        .says("Testing: 1 of 5 tests");
    let timed = bench
        .harness("lit -s suite --filter-failed --time-tests=1")
        .exits(1);
    timed
        .says("Testing:  0.. 10..")
        .says("Slowest Tests (1 of 1):");
}

#[test]
fn a_run_that_is_cut_short_is_no_success_and_its_xml_is_well_formed() {
    let Some(bench) = bench() else { return };
    bench.write("zz.test", "RUN: sleep 600\n");
    let cut = bench.harness("lit suite --filter zz --max-time 1").exits(3);
    cut.says("reached timeout, skipping remaining tests")
        .says("Skipped : 1");
    bench
        .harness("lit suite --filter zz --timeout 1")
        .exits(1)
        .says("Timed Out Tests (1):\n  demo :: zz.test");
    bench.write(
        "zz.test",
        r"RUN: printf ']]\0>]]>\033\357\277\277' && false",
    );
    bench
        .harness("lit suite --filter zz --xunit-xml-output new/out.xml --record kept")
        .exits(1);
    assert!(
        bench
            .project
            .read("new/out.xml")
            .contains(r"]]\x00>]]]]><![CDATA[>\x1B\u{FFFF}")
    );
    bench.harness("report kept").exits(1).says("1 FAIL");
    assert!(!bench.project.path(".harness").exists());
}

#[test]
fn the_stand_in_survives_being_started_by_python() {
    let Some(bench) = bench() else { return };
    bench.harness("lit --write-stand-in bin/lit.py").exits(0);
    let mut started = bench.other("python3", "bin/lit.py -sv suite/a.b");
    Ran::of(started.env("PATH", "/usr/bin:/bin"))
        .exits(0)
        .says("Expectedly Failed: 1");
}
