//! A failure's signature: its cause without what varies between tests and runs.
//!
//! Paths become `PATH`, and numbers, addresses, times and ids become `N`. An error's code stays,
//! since two codes are two bugs. Users' rules match on signatures, so whatever gives a failure a new
//! signature must leave the old one in [`former_signatures`].

use std::sync::LazyLock;

use harness_model::Attempt;
use regex::{Captures, Regex};

use crate::cause::{Cause, pattern};

/// How the GPU APIs spell their errors.
pub(crate) const ERROR_NAME: &str = r"(?-u:\b(?:(?:[A-Z]+_)+ERROR_[A-Z0-9_]+|CL_[A-Z_]*(?:INVALID|OUT_OF|NOT_|FAIL|MISALIGNED|OVERLAP|MISMATCH|EXCEEDED)[A-Z_]*|[a-z]+Error[A-Z]\w+)\b)";

/// Failures with equal signatures are taken to have one cause.
pub fn signature(attempt: &Attempt) -> String {
    signature_of(&Cause::of(attempt))
}

/// The other signatures that version 0.1.0 may have given this failure, a line each. Rules that
/// were written with them still match.
pub(crate) fn former_signatures(attempt: &Attempt, signature: &str) -> String {
    let mut former = vec![signature_of(&Cause::former(attempt))];
    if attempt.is_redirected {
        // It did not see what went to a file, which may be either stream or both.
        let (out, err) = (&*attempt.stdout, &*attempt.stderr);
        former.extend([["", ""], [out, ""], ["", err]].map(|[stdout, stderr]| {
            signature_of(&Cause::former(&Attempt {
                stdout: stdout.into(),
                stderr: stderr.into(),
                ..attempt.clone()
            }))
        }));
    }
    former.retain(|former| former != signature);
    former.sort();
    former.dedup();
    former.join("\n")
}

pub(crate) fn signature_of(cause: &Cause) -> String {
    let text = mask(&cause.message) + &cause.quoted;
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn mask(message: &str) -> String {
    static PATH: LazyLock<Regex> = LazyLock::new(|| {
        let rest = r#"[^\s'"`:,;()\[\]]"#;
        pattern(&format!(
            r#"(?<before>^|[\s'"`=(\[:])(?:(?:[A-Z]:\\|\.{{0,2}}/){rest}+|[\w.+-]+/{rest}*\.[A-Za-z]{rest}*|[\w.+-]+\.(?:cpp|cc|cu|cl|hip|py|test|tmp|out)\b{rest}*)(?::[0-9]+)*"#
        ))
    });
    static VARYING: LazyLock<Regex> = LazyLock::new(|| {
        let code = r"-?(?:0x[0-9a-fA-F]+|[0-9]+)\b";
        let alternatives = [
            // Times of day, dates, UUIDs and PCI addresses.
            r"\b[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9:.]+Z?)?|\b[0-9]+:[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?".to_owned(),
            r"\b[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b|\b[0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-9]".to_owned(),
            // Error codes: beside the error's name, or after a word that announces one.
            format!(
                r"(?<code>{ERROR_NAME}(?: ?\(| ?= ?|, code ){code}|{code} ?\({ERROR_NAME}|(?i:\b(?:error|err|errno|code|status|signal|returns|returned|failed with|failed:)[ :=(]+){code}(?<fraction>\.[0-9]+(?:e[-+]?[0-9]+)?)?|\(-[0-9]{{1,4}}\)|\bfailed ?\({code}\)|\b(?:cu|cl|hip|ze|ur|pi|cuda)[A-Z]\w+(?:\(\))?: {code}$)"
            ),
            r"\(nil\)|\b0x[0-9a-fA-F]+\b|\b(?<id>[0-9a-f]{7,})\b".to_owned(),
            r"(?:\B-)?\b[0-9]+(?:\.[0-9]+)*(?:e[-+]?[0-9]+)?(?: ?(?:[nmu]?s|[KMG]i?B)\b|\b)".to_owned(),
        ];
        pattern(&format!("(?-u){}", alternatives.join("|")))
    });
    static LIST: LazyLock<Regex> = LazyLock::new(|| pattern(r"\bN(?:,? N\b)+"));
    let message = PATH.replace_all(message, "${before}PATH");
    let message = VARYING.replace_all(&message, |found: &Captures| {
        let is_word = found
            .name("id")
            .is_some_and(|id| id.as_str().bytes().all(|byte| byte.is_ascii_alphabetic()));
        if found.name("fraction").is_some() {
            // `error: 0.25` is a measurement, not a code.
            format!(
                "{}N",
                found[0]
                    .split(|c: char| c == '-' || c.is_ascii_digit())
                    .next()
                    .unwrap_or_default()
            )
        } else if found.name("code").is_some() || is_word {
            found[0].to_owned()
        } else {
            "N".to_owned()
        }
    });
    LIST.replace_all(&message, "N").into_owned()
}

#[cfg(test)]
mod tests {
    use harness_model::Outcome;

    use super::*;
    use crate::cause_line;

    fn failure(program: &str, stderr: &str) -> Attempt {
        Attempt {
            program: program.into(),
            verb: (program == "harness check copy2d").then_some(harness_model::Verb::Check),
            stderr: stderr.into(),
            ..Attempt::new(Outcome::Failed, "exit status 1")
        }
    }

    #[test]
    fn what_varies_goes_and_error_codes_stay() {
        for (line, masked) in [
            (
                "row 20, byte 0: expected 0x5b, found 0xaa (30 of 630 bytes wrong, padding intact)",
                "row N, byte N: expected N, found N (N of N bytes wrong, padding intact)",
            ),
            (
                "copy2d on hip:1: expected -3, found 1.5e-7",
                "copy2d on hip:N: expected N, found N",
            ),
            (
                "clFinish: CL_INVALID_MEM_OBJECT (-38) after 12 ms",
                "clFinish: CL_INVALID_MEM_OBJECT (-38) after N",
            ),
            (
                "zeInit: ZE_RESULT_ERROR_DEVICE_LOST (0x70000001) at 0x7ffe10",
                "zeInit: ZE_RESULT_ERROR_DEVICE_LOST (0x70000001) at N",
            ),
            (
                "cuInit gave 700 (CUDA_ERROR_ILLEGAL_ADDRESS), pid 4411",
                "cuInit gave 700 (CUDA_ERROR_ILLEGAL_ADDRESS), pid N",
            ),
            (
                "error: launch 3 failed (700)",
                "error: launch N failed (700)",
            ),
            ("error: cuLaunchKernel: 719", "error: cuLaunchKernel: 719"),
            ("max error: 0.25 at {1, 2, 3}", "max error: N at {N}"),
            (
                "2024-03-01T10:00:01Z cannot open '/tmp/x1/a.bin': errno 2",
                "N cannot open 'PATH': errno 2",
            ),
            (
                "read/write of src/a.cpp:12:3 in 0e49948 took 3.1s",
                "read/write of PATH in N took N",
            ),
            (
                "GPU-8a1b2c3d-0000-1111-2222-333344445555 gfx1031 fp64",
                "GPU-N gfx1031 fp64",
            ),
        ] {
            let attempt = failure(
                "harness check copy2d",
                &format!("1 warning generated.\n{line}\nerror: more"),
            );
            assert_eq!(cause_line(&attempt), line);
            assert_eq!(signature(&attempt), masked);
        }
    }

    #[test]
    fn known_shapes_of_output_give_their_cause() {
        for (output, expected) in [
            (
                "\nUR HIP ERROR:\n\tValue:    1\n\tName:     hipErrorInvalidValue\n\tDescription: invalid argument\n\
                 \tFunction:  urEnqueueKernelLaunch\n\tSource Location: /w/enqueue.cpp:9\n",
                "UR HIP ERROR: hipErrorInvalidValue (1) in urEnqueueKernelLaunch",
            ),
            (
                "terminate called after throwing an instance of 'sycl::_V1::runtime_error'\n  \
                 what():  get_pointer_type() API failed with error: -38 (PI_ERROR_INVALID_MEM_OBJECT)\n",
                "sycl::_V1::runtime_error: get_pointer_type() API failed with error: -38 (PI_ERROR_INVALID_MEM_OBJECT)",
            ),
            (
                "a.tmp.out: /s/a.cpp:12: int main(): Assertion `v[0] == 42' failed.\n",
                "Assertion `v[0] == 42' failed.",
            ),
            (
                "a.cpp:1:1: warning: error-prone\n\x1b[1m/my dir/a.cpp:3:9: \x1b[31merror:\x1b[0m no member named 'x'\r\n1 error generated.",
                "error: no member named 'x'",
            ),
            (
                "/s/a.test:4:10: error: CHECK-NEXT: expected string not found in input\n# CHECK-NEXT: sum = 42\n   ^\n",
                "error: CHECK-NEXT: expected string not found in input: sum = 42",
            ),
            (
                "Traceback (most recent call last):\n  File \"/s/a.py\", line 3, in <module>\n    f()\nValueError: bad size 12\n",
                "ValueError: bad size N",
            ),
            (
                "Traceback (most recent call last):\n  File \"a.py\", line 3\n    assert n == 2\n    ^^^^^\nAssertionError\n",
                "AssertionError: assert n == 2",
            ),
            (
                "==77==ERROR: AddressSanitizer: SEGV on unknown address 0x0010\n",
                "AddressSanitizer: SEGV on unknown address N",
            ),
            (
                "thread 'main' panicked at src/a.rs:2:5:\nindex 7 is out of range\n",
                "index N is out of range",
            ),
            (
                "a.o: in `main':\na.cpp:(.text+0x9): undefined reference to `f2()'\nld: error: 1",
                "undefined reference to `f2()'",
            ),
            ("0 errors so far\nMismatch at 17\ndone\n", "Mismatch at N"),
            ("starting\nthe sum is 12\n", "the sum is N"),
        ] {
            assert_eq!(signature(&failure("a.tmp.out", output)), expected);
        }
    }

    #[test]
    fn without_a_cause_line_the_ending_speaks() {
        let ended = |outcome, program: &str, ending: &str| Attempt {
            program: program.into(),
            stderr: "step 1 done\n".into(),
            ..Attempt::new(outcome, ending)
        };
        let crash = |program| signature(&ended(Outcome::Crashed, program, "killed by SIGSEGV"));
        assert_eq!(
            crash("harness check copy2d"),
            "harness check copy2d: killed by SIGSEGV"
        );
        assert_eq!(crash("a.cpp.tmp.out"), "killed by SIGSEGV");
        assert_eq!(
            signature(&ended(Outcome::TimedOut, "a", "timed out after 60 s")),
            "timed out after N"
        );
        assert_eq!(signature(&failure("false", "")), "false: exit status 1");
        let missing = ended(Outcome::CouldNotRun, "icpx", "program not found: icpx");
        assert_eq!(cause_line(&missing), "program not found: icpx");
    }
}
