//! The reports of GPU drivers and of test frameworks, which name their cause over several lines.
//!
//! Each function is given one line and those after it, all trimmed and none empty, and returns the
//! cause if a report of its shape begins there.

use std::sync::LazyLock;

use regex::Regex;

use crate::cause::{Cause, is_complaint, is_warning, pattern};
use crate::signature::ERROR_NAME;

pub(crate) type Shape = fn(&str, &[&str]) -> Option<Cause>;

/// What a driver, a runtime or a validator prints when it gives up.
pub(crate) const DRIVERS: &[Shape] = &[intel_abort, fatal_line, bad_access, bare_assertion];
pub(crate) const FRAMEWORKS: &[Shape] = &[googletest, catch2];

/// How many lines of one report are read.
const LONGEST_REPORT: usize = 24;

fn file_name(path: &str) -> &str {
    let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
    name.split([':', '(']).next().unwrap_or_default()
}

/// Intel's driver names one of its own files, mostly on the next line. The folder and the line's
/// number change with each build.
fn intel_abort(line: &str, rest: &[&str]) -> Option<Cause> {
    let start = line.find("Abort was called at ")?;
    let (message, path) = line[start..].split_once(" line in")?;
    let path = match path.trim_start_matches(" file:").trim() {
        "" => rest.first()?,
        path => path,
    };
    Some(Cause::new(
        "",
        &format!("{message} line in file: "),
        file_name(path),
    ))
}

/// One line that ends a program, after whatever a logger put before it.
fn fatal_line(line: &str, _: &[&str]) -> Option<Cause> {
    static FATAL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^((pi_|ur_)?die: |LLVM ERROR: )|Callback: Queue [^ ]+ [Aa]borting with error|Memory access fault by GPU|Segmentation fault from GPU|HW Exception by GPU",
        )
    });
    let (origin, message) = line.split_at(FATAL.find(line)?.start());
    Some(Cause::new(origin, message, ""))
}

/// NVIDIA's compute-sanitizer and Oclgrind name the kernel on the line after the access.
fn bad_access(line: &str, rest: &[&str]) -> Option<Cause> {
    static KERNEL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^(?:Kernel:\s+|=+\s+at (?:0x\S+ in )?(?:\S+:[0-9]+:)?(?:void )?)([A-Za-z_][A-Za-z0-9_:]*)",
        )
    });
    let message = line.trim_start_matches(['=', ' ']);
    let next = rest.first().filter(|_| message.starts_with("Invalid "))?;
    let kernel = &KERNEL.captures(next)?[1];
    Some(Cause::new("", message, &format!(" in {kernel}")))
}

/// `assert(false)` says nothing, so its file and function must.
fn bare_assertion(line: &str, _: &[&str]) -> Option<Cause> {
    static BARE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(\S+):[0-9]+: (.*?): (?:global id.*)?(Assertion [`'](?:false|0)[`'] failed\.)")
    });
    let (_, [file, function, assertion]) = BARE.captures(line)?.extract();
    Some(Cause::new(
        "",
        "",
        &format!("{}: {function}: {assertion}", file_name(file)),
    ))
}

/// `std::terminate` says the same whoever calls it, so the cause is what was printed last.
pub(crate) fn last_words(stderr: &[&str], stdout: &[&str]) -> Option<Cause> {
    let is_the_end = |line: &&str| {
        ["terminate called without", "terminate called recursively"]
            .iter()
            .any(|end| line.starts_with(end))
            || line.ends_with(": terminating")
    };
    let before = |lines: &[&str]| lines.iter().position(is_the_end);
    let ends = [before(stderr), before(stdout)];
    ends[0].or(ends[1])?;
    [stderr, stdout]
        .into_iter()
        .zip(ends)
        .find_map(|(lines, end)| {
            let said = lines[..end.unwrap_or(lines.len())]
                .iter()
                .filter(|line| !is_warning(line));
            // A runtime may follow its complaint with a line or two of farewell.
            let mut last = said.rev().take(3).peekable();
            let very_last = last.peek().copied();
            last.find(|line| is_complaint(line))
                .or(very_last)
                .map(|line| Cause::new("", line, ""))
        })
}

/// An assertion's source text, and any error of an API that `values` name. Other values vary.
fn asserted(origin: &str, assertion: &str, values: &[&str]) -> Cause {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| pattern(ERROR_NAME));
    let names = values.iter().flat_map(|line| NAMED.find_iter(line));
    let error = names
        .map(|name| name.as_str())
        .find(|name| !assertion.contains(name));
    let error = error.map_or(String::new(), |name| format!(" ({name})"));
    Cause::new(&format!("{origin}: "), "", &format!("{assertion}{error}"))
}

/// A failure that has only a message, or else only a file, to tell it from others.
fn stated(origin: &str, message: &[&str]) -> Cause {
    let message = message.join(" ");
    // hip-tests end each message with its place.
    match message.split("In File:").next().unwrap_or_default().trim() {
        "" => Cause::new("", "", &format!("failure in {}", file_name(origin))),
        message => Cause::new(&format!("{origin}: "), message, ""),
    }
}

fn report<'s, 'a>(rest: &'s [&'a str], is_over: impl Fn(&str) -> bool) -> &'s [&'a str] {
    let lines = rest.iter().take(LONGEST_REPORT);
    &rest[..lines.take_while(|line| !is_over(line)).count()]
}

/// `FILE:LINE: Failure`, then what was asserted.
fn googletest(line: &str, rest: &[&str]) -> Option<Cause> {
    let origin = line.strip_suffix(": Failure")?;
    if origin != "unknown file" && !origin.ends_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let report = report(rest, |line| {
        line.starts_with("[ ")
            || line.starts_with("[--")
            || line.ends_with(": Failure")
            || line == "Google Test trace:"
    });
    let is_value = |line: &&&str| line.starts_with("Which is:");
    Some(match report {
        [heading @ "Expected equality of these values:", rest @ ..] => {
            let sides = Vec::from_iter(rest.iter().filter(|line| !is_value(line)).take(2).copied());
            asserted(origin, &format!("{heading} {}", sides.join(" and ")), rest)
        }
        ["Value of: false" | "Value of: true", _, _, message @ ..] | ["Failed", message @ ..] => {
            stated(origin, &message[..message.len().min(1)])
        }
        [first, rest @ ..] if first.starts_with("Value of: ") => asserted(origin, first, rest),
        [first, ..] if let Some((assertion, _)) = first.split_once(", actual: ") => {
            asserted(origin, assertion, report)
        }
        _ => stated(origin, &report[..report.len().min(1)]),
    })
}

/// `FILE:LINE: FAILED:`, then the macro, then paragraphs under headings such as `with expansion:`.
fn catch2(line: &str, rest: &[&str]) -> Option<Cause> {
    let origin = line.strip_suffix(": FAILED:")?;
    let report = report(rest, |line| {
        line.starts_with("=====")
            || line.starts_with("-----")
            || [": FAILED:", ": PASSED:", ": warning:"]
                .iter()
                .any(|end| line.ends_with(end))
    });
    let is_heading = |line: &&str| {
        line.ends_with(':')
            && ["with ", "due to ", "explicitly ", "because "]
                .iter()
                .any(|start| line.starts_with(start))
    };
    let (assertion, paragraphs) =
        report.split_at(report.iter().position(is_heading).unwrap_or(report.len()));
    let assertion = assertion.join(" ");
    let was_thrown = paragraphs
        .first()
        .is_some_and(|heading| heading.starts_with("due to "));
    let says_nothing = assertion.is_empty() || assertion.ends_with("( false )");
    if !was_thrown && !says_nothing {
        return Some(asserted(origin, &assertion, paragraphs));
    }
    let message = paragraphs.rsplit(is_heading).next();
    let has_message = paragraphs
        .iter()
        .any(|line| is_heading(line) && *line != "with expansion:");
    Some(stated(
        origin,
        message.filter(|_| has_message).unwrap_or_default(),
    ))
}

#[cfg(test)]
mod tests {
    use harness_model::{Attempt, Outcome};

    use crate::signature::{former_signatures, signature};

    /// Output in the shapes of public bug reports, each with its signature.
    const ABORTS: &[(&str, &str)] = &[
        (
            "Passed\nAbort was called at 260 line in file:\n../../neo/core/source/builtin/builtins_impl.cpp\n",
            "Abort was called at N line in file: builtins_impl.cpp",
        ),
        (
            "Abort was called at 288 line in ./shared/linux/drm.cpp\n",
            "Abort was called at N line in file: drm.cpp",
        ),
        (
            "Segmentation fault from GPU at 0xff02e1500, ctx_id: 5 (CCS) type: 0 (NotPresent), access: 1 (Write), aborting.\n\
             Abort was called at 274 line in file:\n/b/drm.cpp\n",
            "Segmentation fault from GPU at N, ctx_id: N (CCS) type: N (NotPresent), access: N (Write), aborting.",
        ),
        (
            "Memory access fault by GPU node-2 (Agent handle: 0x56a8b) on address (nil). Reason: Page not present.\n",
            "Memory access fault by GPU node-N (Agent handle: N) on address N. Reason: Page not present.",
        ),
        (
            ":0:rocdevice.cpp   :2986: 29094 us: [pid:110 tid:0x1517] Callback: Queue 0x15e00 aborting with error : \
             HSA_STATUS_ERROR_EXCEPTION: A hardware exception. code: 0x1016\n",
            "Callback: Queue N aborting with error : HSA_STATUS_ERROR_EXCEPTION: A hardware exception. code: 0x1016",
        ),
        (
            "pi_die: this image format is not implemented\nterminate called without an active exception\n",
            "pi_die: this image format is not implemented",
        ),
        (
            "step 3\npure virtual method called\nterminate called without an active exception\n",
            "pure virtual method called",
        ),
        (
            "0. from /r/ocl.cpp:51 @ query(): no device info (error code = CL:-30)\nThe application will now be terminated.\n\
             terminate called without an active exception\n",
            "N. from PATH @ query(): no device info (error code = CL:N)",
        ),
        (
            "the queue was destroyed twice\nlibc++abi: terminating\n",
            "the queue was destroyed twice",
        ),
        (
            "LLVM ERROR: Cannot select: t12\nPLEASE submit a bug report\n",
            "LLVM ERROR: Cannot select: t12",
        ),
        (
            "a.out: /s/pool.cpp:12: void grow(): Assertion `false' failed.\n",
            "pool.cpp: void grow(): Assertion `false' failed.",
        ),
    ];

    const FAILURES: &[(&str, &str)] = &[
        (
            "========= COMPUTE-SANITIZER\n========= Invalid __global__ read of size 4 bytes\n=========     at 0x3f0 in void ops::rope<float>(int)\n",
            "Invalid __global__ read of size N bytes in ops::rope",
        ),
        (
            "Invalid write of size 4 at global memory address 0x1000040\n\tKernel: add2\n",
            "Invalid write of size N at global memory address N in add2",
        ),
        (
            "[ RUN      ] Q.Copies\n/s/q.cpp:16: Failure\nExpected equality of these values:\n  copied\n    Which is: 2\n  3\n\n[  FAILED  ] Q.Copies\n",
            "Expected equality of these values: copied and 3",
        ),
        (
            "/s/q.cpp:9: Failure\nExpected equality of these values:\n  UR_RESULT_SUCCESS\n  urQueueFlush(q)\n    Which is: UR_RESULT_ERROR_DEVICE_LOST\n",
            "Expected equality of these values: UR_RESULT_SUCCESS and urQueueFlush(q) (UR_RESULT_ERROR_DEVICE_LOST)",
        ),
        (
            "q.cpp:44: Failure\nValue of: is_empty(q)\n  Actual: false\nExpected: true\n",
            "Value of: is_empty(q)",
        ),
        (
            "q.cpp:44: Failure\nValue of: false\n  Actual: false\nExpected: true\nrow 7 is torn\n",
            "row N is torn",
        ),
        (
            "q.cpp:5: Failure\nExpected: (end) > (start), actual: 17 vs 20\n",
            "Expected: (end) > (start)",
        ),
        (
            "q.cpp:5: Failure\nThe difference between x and y is 0.5, which exceeds eps, where\nx evaluates to 1,\n",
            "The difference between x and y is N, which exceeds eps, where",
        ),
        ("q.cpp:5: Failure\nFailed\nno event came\n", "no event came"),
        (
            "/s/q.cpp:5: Failure\nFailed\n[  FAILED  ] Q.A\n",
            "failure in q.cpp",
        ),
        (
            "unknown file: Failure\nC++ exception with description \"out of events\" thrown in the test body.\n",
            "C++ exception with description \"out of events\" thrown in the test body.",
        ),
        (
            "-----\nUnit_copy\n-----\n/s/c.cc:8\n.....\n\n/s/c.cc:12: FAILED:\n  REQUIRE( sum == 42 )\nwith expansion:\n  41 == 42\n\n=====\n",
            "REQUIRE( sum == 42 )",
        ),
        (
            "/s/c.cc:12: FAILED:\n  REQUIRE( false )\nwith message:\n  Error: invalid argument\n      Code: 1\n      Str: hipFree(p)\n      In File: /s/\n  c.cc\n      At line: 12\n",
            "Error: invalid argument Code: 1 Str: hipFree(p)",
        ),
        (
            "c.cc:3: FAILED:\n  {Unknown expression after the reported line}\ndue to unexpected exception with message:\n  kernel 7 was not found\n\n======\n",
            "kernel N was not found",
        ),
        (
            "c.cc:3: FAILED:\nexplicitly with message:\n  the copy is short\n",
            "the copy is short",
        ),
    ];

    #[test]
    fn each_shape_gives_its_cause_on_either_stream() {
        for (outcome, shapes) in [(Outcome::Crashed, ABORTS), (Outcome::Failed, FAILURES)] {
            for (output, expected) in shapes {
                for [stdout, stderr] in [[*output, ""], ["", *output]] {
                    let attempt = Attempt {
                        stdout: stdout.into(),
                        stderr: stderr.replace('\n', "\r\n"),
                        ..Attempt::new(outcome, "it ended")
                    };
                    assert_eq!(signature(&attempt), *expected);
                }
            }
        }
    }

    #[test]
    fn the_two_streams_are_read_together() {
        let terminated =
            "pure virtual method called\nterminate called without an active exception\n";
        for (outcome, stdout, stderr, now, formerly) in [
            (
                Outcome::Crashed,
                ABORTS[0].0,
                terminated,
                ABORTS[0].1,
                "terminate called without an active exception",
            ),
            (
                Outcome::Crashed,
                "the pool is gone\n",
                "terminate called without an active exception\n",
                "the pool is gone",
                "terminate called without an active exception",
            ),
            (
                Outcome::Failed,
                FAILURES[4].0,
                "",
                FAILURES[4].1,
                "PATH: Failure",
            ),
            (
                Outcome::Failed,
                FAILURES[4].0,
                "x.c:1: error: as wanted\n",
                FAILURES[4].1,
                "error: as wanted",
            ),
        ] {
            let attempt = Attempt {
                stdout: stdout.into(),
                stderr: stderr.into(),
                ..Attempt::new(outcome, "it ended")
            };
            assert_eq!(signature(&attempt), now);
            assert_eq!(former_signatures(&attempt, now), formerly);
        }
    }
}
