use std::path::Path;

use harness_model::{Diagnostic, Outcome, Verdict};

use super::trace;
use crate::entry::Entry;
use crate::{Naming, Night, read_results};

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

fn read(text: &str) -> Result<Night, Diagnostic> {
    let mut night = read_results(Path::new("log"), text, &Naming::default())?;
    night.entries.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(night)
}

fn signatures(run: &Night) -> Vec<String> {
    let judgements = run.entries.iter().map(Entry::judgement);
    judgements.map(|judgement| judgement.signature).collect()
}

/// `NAME VERDICT` for each result.
fn verdicts(run: &Night) -> Vec<String> {
    let line = |entry: &Entry| format!("{} {}", entry.name, entry.verdict);
    run.entries.iter().map(line).collect()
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
    assert_eq!(run.entries[0].judgement().outcome, Outcome::Crashed);
    assert!(run.warnings[0].contains("15 of 40") && run.gaps.is_empty());
}

#[test]
fn timestamps_colour_and_crlf_change_nothing() {
    let decorate = |line| format!("2024-03-01T10:00:01.1234567Z \x1B[31m{line}\x1B[0m\r\n");
    let run = read(&nightly().lines().map(decorate).collect::<String>()).unwrap();
    assert_eq!(signatures(&run), signatures(&read(&nightly()).unwrap()));
    assert_eq!(run.started.unwrap().to_string(), "2024-03-01T10:00:01Z");
}

#[test]
fn a_log_cut_anywhere_names_no_other_test_and_is_whole_only_with_every_failure() {
    let log = nightly();
    let whole = read(&log).unwrap();
    let list = &log[log.find("Failed Tests").unwrap()..];
    let cuts = (0..log.len()).step_by(251).map(|end| &log[..end]);
    for cut in cuts.chain((0..list.len()).map(|end| &list[..end])) {
        let Ok(run) = read(cut) else { continue };
        assert!(run.entries.len() == 15 || !run.gaps.is_empty(), "{cut}");
        for result in run.entries {
            assert!(whole.entries.iter().any(|known| known.name == result.name));
        }
    }
}

#[test]
fn one_runs_summary_does_not_vouch_for_the_next() {
    let cut = "PASS: S :: a (1 of 1)\nTesting Time: 1s\n  Passed: 1\nPASS: T :: a (1 of 2)\n";
    assert_eq!(read(cut).unwrap().gaps.len(), 1);
    let whole = format!("{cut}PASS: T :: b (2 of 2)\n");
    assert_eq!(read(&whole).unwrap().gaps, [""; 0]);
}

#[test]
fn the_traces_of_old_lit_and_of_an_external_shell_are_read() {
    for trace in [
        "(stdout):\n--\n$ \":\" \"RUN: at line 1\"\n$ \"prog\"\n# command stderr:\nwrong sum\n\n\
         error: command failed with exit status: 2\n$ \"FileCheck\"\n# command stderr:\n\
         error: command failed with exit status: 1\n--\n",
        "(stderr):\n--\nRUN: at line 1: prog -Werror\n+ prog -Werror\nwrong sum\n\n--\n",
    ] {
        let output = format!("Script:\n--\nprog\n--\nExit Code: 1\n\nCommand Output {trace}");
        let mut entry = Entry::new("a", Verdict::Fail);
        entry.failure = trace::failure(&output, Verdict::Fail);
        assert_eq!(entry.judgement().signature, "wrong sum");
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
            "log:2: this JSON is damaged or cut short",
        ),
        (
            "<testsuites>\n<testsuite name='S'><testcase name='a'/>",
            "log:2: this XML cannot be read: it is cut short",
        ),
    ] {
        let error = read(text).unwrap_err().to_string();
        assert!(error.starts_with(message), "{error}");
    }
}

#[test]
fn a_margin_of_any_kind_changes_nothing() {
    let log = format!(
        "[hip:gpu][hip:0] AMD HIP BACKEND, RX gfx1031 [HIP 60032.83]\n{}",
        nightly()
    );
    let judgements = |run: &Night| Vec::from_iter(run.entries.iter().map(Entry::judgement));
    let clean = judgements(&read(&log).unwrap());
    let margins: [fn(usize) -> String; 7] = [
        |_| "    ".into(),
        |_| "> > ".into(),
        |_| "12: ".into(),
        |line| format!("#8 {:.1} ", line as f64 * 0.7),
        |_| "tests-1  | ".into(),
        |line| format!("\x1b_bk;t={}\x07", 1_700_000_000_000 + line),
        |line| format!("[{line:4}s] "),
    ];
    for margin in margins {
        let line =
            |(number, line)| format!("{}{line}", margin(number)).trim_end().to_owned() + "\n";
        let run = read(&log.lines().enumerate().map(line).collect::<String>()).unwrap();
        assert_eq!(judgements(&run), clean, "{}", margin(1));
        assert_eq!(run.gaps, [""; 0]);
        assert_eq!(run.inventory.unwrap().devices.len(), 1);
    }
}

#[test]
fn a_clipped_output_keeps_its_cause_and_the_summary_after_it() {
    let whole = failure("a.cpp", 1, 1, "error: wrong sum");
    let own = &whole[whole.find("# RUN: at line 2").unwrap()..whole.find("\n--\n\n*").unwrap()];
    let log = format!(
        "FAIL: S :: a.cpp (1 of 2)\n{own}...\nFailed Tests (2):\n S :: a.cpp\n S :: b.cpp\n"
    );
    let run = read(&log).unwrap();
    assert_eq!(signatures(&run), ["error: wrong sum", ""]);
    assert_eq!(run.gaps, [""; 0]);
}

#[test]
fn crashes_are_told_on_windows_and_under_an_external_shell() {
    for (status, trace, signature) in [
        (
            "3221225477",
            "(stdout):\n--\n# RUN: at line 1\nx\n# executed command: 'D:\\my tools\\ls.exe'\n\
             # error: command failed with exit status: 0xc0000005\n",
            "ls: crashed with status 0xc0000005 (access violation)",
        ),
        (
            "-1073740791",
            "(stdout):\n--\n$ \"D:\\b\\a.cpp.tmp.out\"\n",
            "crashed with status 0xc0000409 (abort or stack buffer overrun)",
        ),
        (
            "134",
            "(stdout):\n--\nmismatch\n--\nCommand Output (stderr):\n--\n\
             a.out # RUN: at line 1\n+ a.out\nAssertion `n' failed.\n--\n",
            "Assertion `n' failed.",
        ),
    ] {
        let log = format!("FAIL: S :: a (1 of 1)\nExit Code: {status}\n\nCommand Output {trace}");
        let judgement = read(&log).unwrap().entries[0].judgement();
        assert_eq!(
            (judgement.outcome, &*judgement.signature),
            (Outcome::Crashed, signature)
        );
    }
}

#[test]
fn googletest_shards_become_their_cases() {
    let stars = "*".repeat(20);
    let shard = |index: usize, output: &str| {
        let name = format!("U :: dev//q-test/{index}/3");
        format!(
            "FAIL: {name} ({} of 3)\n{stars} TEST '{name}' FAILED {stars}\n\
             Script(shard):\n--\nGTEST_SHARD_INDEX={index} /b/q-test\n--\n\n{output}\n{stars}\n",
            index + 1
        )
    };
    let log = shard(
        0,
        "Script:\n--\n/b/q-test --gtest_filter=Big/Q.Fills/1\n--\nerror: short\n",
    ) + &shard(
        1,
        "[ RUN      ] Q.A\n[       OK ] Q.A (0 ms)\n[ RUN      ] Q.Dies\n\n--\nexit: -11\n--",
    ) + "PASS: U :: dev//q-test/2/3 (3 of 3)\nFailed Tests (2):\n  U :: dev//q-test/1/3\n  \
           U :: dev//q-test/Big/Q/Fills/1\n\nTesting Time: 1s\n  Skipped: 1\n  Passed: 4\n  Failed: 2\n";
    let run = read(&log).unwrap();
    assert_eq!(
        verdicts(&run),
        [
            "dev/q-test/Big/Q/Fills/1 FAIL",
            "dev/q-test/Q/A PASS",
            "dev/q-test/Q/Dies FAIL"
        ]
    );
    assert_eq!(signatures(&run), ["error: short", "", "killed by SIGSEGV"]);
    assert_eq!(run.gaps, [""; 0]);
    // The same count of skipped tests after an interruption leaves the run incomplete.
    let stopped = log.replace(
        "PASS: U :: dev//q-test/2/3 (3 of 3)",
        "interrupted by user, skipping remaining tests",
    );
    assert_eq!(read(&stopped).unwrap().gaps.len(), 1);
}
