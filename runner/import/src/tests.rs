use harness_model::Outcome;

use super::*;

fn failure(name: &str, number: usize, status: i32, stderr: &str) -> String {
    let stars = "*".repeat(20);
    let stderr: String = stderr.lines().map(|line| format!("# | {line}\n")).collect();
    format!(
        "FAIL: S :: {name} ({number} of 40)\n{stars} TEST 'S :: {name}' FAILED {stars}\n\
         Exit Code: {status}\n\nCommand Output (stdout):\n--\n# RUN: at line 1\ncc {name}\n\
         # executed command: cc {name}\n# .---command stderr----\n# | error: harmless\n# `-----\n\
         # RUN: at line 2\nrun\n\
         # executed command: env ONEAPI_DEVICE_SELECTOR=hip:gpu /b/{name}.tmp.out\n\
         # .---command stderr----\n{stderr}# `-----\n\n--\n\n{stars}\n"
    )
}

/// Fourteen failures with one cause, and one with another, as `lit -sv` prints them.
fn nightly() -> String {
    let range = "UR HIP ERROR:\n\tValue: 1\n\tName: hipErrorInvalidValue\n\tFunction: launch";
    let mut log = failure("range.cpp", 1, -8, range);
    let mut list = "Failed Tests (15):\n  S :: range.cpp\n".to_owned();
    for number in 2..16 {
        let name = format!("usm/copy{number}.cpp");
        let thrown = "terminate called after throwing an instance of 'sycl::_V1::runtime_error'\n  \
            what():  get_pointer_type() API failed with error: -38 (PI_ERROR_INVALID_MEM_OBJECT)";
        log += &failure(&name, number, -6, thrown);
        list += &format!("  S :: {name}\n");
    }
    log + &list
        + "\nTesting Time: 9.50s\n\nTotal Discovered Tests: 40\n  Passed: 25 (62.50%)\n  Failed: 15 (37.50%)\n"
}

fn read(text: &str) -> Result<LitRun, Diagnostic> {
    LitRun::read(Path::new("log"), text)
}

fn signatures(run: &LitRun) -> Vec<String> {
    let judgements = run.results.iter().map(output::judgement);
    judgements.map(|judgement| judgement.signature).collect()
}

#[test]
fn failures_get_signatures_and_no_pass_is_invented() {
    let run = read(&nightly()).unwrap();
    let signatures = signatures(&run);
    assert_eq!(signatures.len(), 15);
    assert_eq!(
        signatures[0],
        "UR HIP ERROR: hipErrorInvalidValue (1) in launch"
    );
    assert!(signatures[1].contains("-38") && signatures[1..].iter().all(|s| *s == signatures[1]));
    assert_eq!(output::judgement(&run.results[0]).outcome, Outcome::Crashed);
    assert_eq!(run.selectors(), ["hip:gpu"].into());
    assert!(run.warnings[0].contains("15 of 40") && run.problems.is_empty());
}

#[test]
fn timestamps_colour_and_crlf_change_nothing() {
    let decorate = |line| format!("2024-03-01T10:00:01.1234567Z \x1B[31m{line}\x1B[0m\r\n");
    let run = read(&nightly().lines().map(decorate).collect::<String>()).unwrap();
    assert_eq!(signatures(&run), signatures(&read(&nightly()).unwrap()));
    assert_eq!(run.started.unwrap(), "2024-03-01T10:00:01Z");
}

#[test]
fn a_log_cut_anywhere_names_no_other_test_and_is_whole_only_with_every_failure() {
    let log = nightly();
    let whole = read(&log).unwrap();
    let list = &log[log.find("Failed Tests").unwrap()..];
    let cuts = (0..log.len()).step_by(251).map(|end| &log[..end]);
    for cut in cuts.chain((0..list.len()).map(|end| &list[..end])) {
        let Ok(run) = read(cut) else { continue };
        assert!(run.results.len() == 15 || !run.problems.is_empty(), "{cut}");
        for result in run.results {
            assert!(whole.results.iter().any(|known| known.name == result.name));
        }
    }
}

#[test]
fn one_runs_summary_does_not_vouch_for_the_next() {
    let cut = "PASS: S :: a (1 of 1)\nTesting Time: 1s\n  Passed: 1\nPASS: T :: a (1 of 2)\n";
    assert_eq!(read(cut).unwrap().problems.len(), 1);
    let whole = format!("{cut}PASS: T :: b (2 of 2)\n");
    assert_eq!(read(&whole).unwrap().problems, []);
}

#[test]
fn the_traces_of_old_lit_and_of_an_external_shell_are_read() {
    for trace in [
        "(stdout):\n--\n$ \":\" \"RUN: at line 1\"\n$ \"prog\"\n# command stderr:\nwrong sum\n\n\
         error: command failed with exit status: 2\n$ \"FileCheck\"\n# command stderr:\n\
         error: no input\nerror: command failed with exit status: 1\n--\n",
        "(stderr):\n--\nRUN: at line 1: prog -Werror\n+ prog -Werror\nwrong sum\n\n--\n",
    ] {
        let mut result = LitResult::new("S :: a", Verdict::Fail).unwrap();
        result.output = format!("Script:\n--\nprog\n--\nExit Code: 1\n\nCommand Output {trace}");
        assert_eq!(output::judgement(&result).signature, "wrong sum");
    }
}

#[test]
fn what_is_not_one_run_of_lit_is_refused() {
    for (text, message) in [
        ("make: nothing to do\n", "log: no result of lit"),
        (
            "PASS: S :: a (1 of 1)\nFAIL: S :: a (1 of 1)\n",
            "log:2: `S :: a` has a second result",
        ),
        (
            "{\"tests\": [\n{\"name\": ",
            "log:2: this is not the whole of lit's JSON",
        ),
        (
            "<testsuites>\n<testsuite name='S'><testcase name='a'/>",
            "log:2: this is not lit's JUnit",
        ),
    ] {
        let error = read(text).unwrap_err().to_string();
        assert!(error.starts_with(message), "{error}");
    }
}
