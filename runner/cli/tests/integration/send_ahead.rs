//! Small checks that a worker is sent before their turn.

use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Stdio;

use serde_json::json;

use crate::scenario::{Results, run, suite};
use crate::support::Project;

/// The cases from 10 to 99, of which those that end in 0 run `odd`, and the others a small copy.
fn among_copies(odd: &str, options: &str) -> Results {
    let text = format!(
        "MATRIX: tens = 1, 2, 3, 4, 5, 6, 7, 8, 9
         MATRIX: ones = 0, 1, 2, 3, 4, 5, 6, 7, 8, 9
         RUN: %{{check}} %if ones=0 %{{ {odd} %}} %else %{{ copy --src host --dst host --size %{{tens}}%{{ones}} %}}"
    );
    let project = suite(&[("a", &text)]);
    run(&project, &format!("--device host:0 {options}")).1
}

#[test]
fn a_failure_among_small_checks_costs_only_its_own_case() {
    let wrong = "copy2d --src host --dst host --width 3 --height 2 --dst-pitch 8";
    for (odd, options, verdict, reason) in [
        (
            wrong,
            "--plant copy2d-padding-byte -j1",
            "FAIL",
            "padding of row 0",
        ),
        (
            wrong,
            "--plant copy2d-padding-byte --retries 2",
            "FAIL",
            "padding of row 0",
        ),
        (
            "fill --dst host --pattern-size 1 --count 9",
            "--plant crash -j1",
            "FAIL",
            "SIGABRT",
        ),
        (
            "copy --size",
            "--repeat 2",
            "UNRESOLVED",
            "a value is required",
        ),
    ] {
        let results = among_copies(odd, options);
        assert_eq!(results.0.len(), 90);
        for name in results.0.keys() {
            match name.contains("ones=0") {
                true => results.has(name, verdict, reason),
                false => results.has(name, "PASS", ""),
            };
        }
    }
}

#[test]
fn what_a_check_prints_stays_with_its_own_case() {
    // The host has no fp16, which the eighth case of each ten says on its standard error.
    let text = "MATRIX: tens = 1, 2, 3, 4, 5, 6, 7, 8, 9
        MATRIX: ones = 1, 2, 3, 4, 5, 6, 7, 8, 9
        DEFINE: %{quiet} = %if ones=9 %{ copy --size %} %else %{ copy --src host --dst host --size %{tens} %}
        RUN: %{check} %if ones=8 %{ aspect-works --aspect fp16 %} %else %{ %{quiet} %}";
    let project = suite(&[("a", text)]);
    let (_, results) = run(&project, "--device host:0 -j1");
    for tens in 1..=9 {
        let name = |ones| format!("a[tens={tens},ones={ones}]@host:0");
        results.has(&name(8), "UNSUPPORTED", "fp16");
        let log = project.read(results.field(&name(9), "log"));
        assert!(
            log.contains("a value is required") && !log.contains("fp16"),
            "{log}"
        );
    }
}

#[test]
fn a_worker_begins_no_check_that_was_sent_ahead_of_a_failure() {
    let (mut ours, theirs) = UnixStream::pair().unwrap();
    // All of them are waiting when it starts, so it also reads several at once.
    for (size, is_ahead) in [(11, false), (12, true), (0, true), (13, true), (14, false)] {
        let line = format!("copy --src host --dst host --size {size}");
        let arguments = Vec::from_iter(line.split(' '));
        let call =
            json!({"verb": "check", "devices": [0], "arguments": arguments, "is_ahead": is_ahead});
        writeln!(ours, "{call}").unwrap();
    }
    ours.shutdown(Shutdown::Write).unwrap();
    let status = (Project::new().command(["__worker", "host"]))
        .stdin(OwnedFd::from(theirs))
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status();
    assert!(status.unwrap().success());
    let mut replies = Vec::new();
    ours.read_to_end(&mut replies).unwrap();
    let replies = String::from_utf8_lossy(&replies);
    let has_run = |size| replies.contains(&format!("{size} bytes right"));
    assert_eq!([11, 12, 13, 14].map(has_run), [true, true, false, true]);
}
