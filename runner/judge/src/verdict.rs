//! Weighs attempts against what is expected of them.

use std::ops::Add;
use std::sync::Arc;

use harness_model::{Attempt, Judgement, Outcome, Place, Verdict};
use harness_rules::{Expected, Rule, RuleOutcome};

use crate::cause::Cause;
use crate::signature::{former_signatures, signature_of};

/// Why there may be several attempts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tries {
    /// ALLOW_RETRIES: the last attempt decides.
    Retry,
    /// `--repeat`: any unexpected attempt decides, but XPASS needs all to pass.
    Repeat,
}

pub(crate) fn weigh(attempts: &[Attempt], tries: Tries, expected: &Expected) -> Judgement {
    let Some(last) = attempts.last() else {
        return Judgement::not_run(Verdict::Unresolved, "nothing was attempted");
    };
    let mut judgement = match tries {
        Tries::Retry => judge_retries(attempts, last, expected),
        Tries::Repeat => judge_repeats(attempts, last, expected),
    };
    let passed = attempts
        .iter()
        .filter(|attempt| attempt.outcome == Outcome::Passed);
    judgement.attempts = attempts.len() as u32;
    judgement.passes = passed.count() as u32;
    judgement.seconds = attempts.iter().map(|attempt| attempt.seconds).sum();
    let builds = attempts.iter().map(|attempt| attempt.build);
    if let Some(build) = builds.reduce(Add::add).filter(|build| !build.is_empty()) {
        judgement.detail_mut().build = build;
    }
    if !last.metrics.is_empty() {
        judgement.detail_mut().metrics.clone_from(&last.metrics);
    }
    if let Some(skip) = expected.rules.iter().find(|rule| rule.is_skip()) {
        keep_skipped(&mut judgement, skip);
    }
    judgement
}

fn judge_retries(attempts: &[Attempt], last: &Attempt, expected: &Expected) -> Judgement {
    let failure = attempts
        .iter()
        .rfind(|attempt| attempt.outcome.is_failure());
    match failure.filter(|_| last.outcome == Outcome::Passed) {
        Some(failure) => Judgement {
            outcome: Outcome::Passed,
            verdict: Verdict::FlakyPass,
            ..judge_one(failure, &Expected::default())
        },
        None => judge_one(last, expected),
    }
}

fn judge_repeats(attempts: &[Attempt], last: &Attempt, expected: &Expected) -> Judgement {
    let others = attempts
        .iter()
        .filter(|attempt| attempt.outcome != Outcome::Passed);
    others
        .map(|attempt| judge_one(attempt, expected))
        .min_by_key(|judgement| (!judgement.verdict.is_unexpected(), !judgement.verdict.ran()))
        .unwrap_or_else(|| judge_one(last, expected))
}

fn judge_one(attempt: &Attempt, expected: &Expected) -> Judgement {
    let mut judgement = Judgement::not_run(Verdict::Pass, "");
    judgement.outcome = attempt.outcome;
    judgement.verdict = match attempt.outcome {
        Outcome::Passed => {
            judgement.reason.clone_from(&attempt.remark);
            weigh_pass(&mut judgement, expected);
            return judgement;
        }
        Outcome::Failed | Outcome::Crashed => Verdict::Fail,
        Outcome::TimedOut => Verdict::Timeout,
        Outcome::CouldNotRun => Verdict::Unresolved,
        Outcome::NotRun => Verdict::Unsupported,
    };
    let cause = Cause::of(attempt);
    judgement.reason = cause.line();
    if attempt.outcome != Outcome::NotRun {
        judgement.signature = signature_of(&cause);
        if attempt.place.is_some() {
            judgement.detail_mut().place.clone_from(&attempt.place);
        }
    }
    if attempt.outcome.is_failure() {
        judgement.detail_mut().output = Some(attempt.output().into());
        weigh_failure(&mut judgement, attempt, expected);
    }
    judgement
}

fn weigh_pass(judgement: &mut Judgement, expected: &Expected) {
    let flaky = expected
        .rules
        .iter()
        .find(|rule| rule.outcome == RuleOutcome::Flaky);
    if let Some(rule) = flaky {
        judgement.detail_mut().rule = Some(rule.place.clone());
    } else if let Some(rule) = expected.rules.first() {
        judgement.verdict = Verdict::XPass;
        judgement.reason = format!("passed, but was expected to fail: {}", rule.explanation());
        judgement.detail_mut().rule = Some(rule.place.clone());
    } else if let Some(xfail) = &expected.xfail {
        judgement.verdict = Verdict::XPass;
        judgement.reason = "passed, but its XFAIL line expects it to fail".into();
        judgement.detail_mut().xfail = Some(Place::clone(xfail));
    }
}

fn weigh_failure(judgement: &mut Judgement, attempt: &Attempt, expected: &Expected) {
    let former = former_signatures(attempt, &judgement.signature);
    judgement.detail_mut().former_signatures.clone_from(&former);
    let texts = [
        &former,
        &judgement.signature,
        &judgement.reason,
        &attempt.stderr,
        &attempt.stdout,
    ]
    .map(String::as_str);
    let fits =
        |rule: &&Arc<Rule>| rule.fits_outcome(attempt.outcome) && rule.fits_signature(&texts);
    if let Some(rule) = expected.rules.iter().find(fits) {
        judgement.verdict = Verdict::XFail;
        judgement.reason = rule.explanation();
        judgement.detail_mut().rule = Some(rule.place.clone());
    } else if !expected.rules.is_empty() {
        let rules = expected.rules.iter().filter(|rule| !rule.is_skip());
        judgement
            .detail_mut()
            .notes
            .extend(rules.map(|rule| mismatch(rule, attempt.outcome)));
    } else if let Some(xfail) = &expected.xfail {
        if attempt.outcome == Outcome::TimedOut {
            let note = format!("the XFAIL at {xfail} does not cover a time-out");
            judgement.detail_mut().notes.push(note);
        } else {
            judgement.verdict = Verdict::XFail;
            judgement.detail_mut().xfail = Some(Place::clone(xfail));
        }
    }
}

fn mismatch(rule: &Rule, outcome: Outcome) -> String {
    let wanted = match &rule.signature {
        Some(signature) if rule.fits_outcome(outcome) => format!("signature `{signature}`"),
        _ => format!("outcome `{}`", rule.outcome.name()),
    };
    format!(
        "the rule at {} applies, but this failure does not fit its {wanted}",
        rule.place
    )
}

/// `--retry-skipped` tries a disabled test, which must not fail the run whatever it does.
fn keep_skipped(judgement: &mut Judgement, skip: &Rule) {
    let happened = match judgement.outcome {
        Outcome::Passed if judgement.passes == judgement.attempts => "passes now".to_owned(),
        Outcome::Passed => "passes only sometimes".to_owned(),
        Outcome::NotRun => format!("does not apply here: {}", judgement.reason),
        Outcome::CouldNotRun => format!("could not run: {}", judgement.reason),
        _ => format!("still fails: {}", judgement.signature),
    };
    judgement.verdict = Verdict::Unsupported;
    judgement.reason = format!("skipped by {}, and {happened}", skip.place);
    judgement.detail_mut().rule = Some(skip.place.clone());
}

#[cfg(test)]
mod tests {
    use Outcome::{CouldNotRun, Crashed, Failed, NotRun, Passed, TimedOut};
    use harness_rules::Expectations;
    use harness_suite::TomlFile;

    use super::{weigh as judge, *};

    /// `inline`, or the keys of a rule; several are joined by ` + `.
    fn expecting(description: &str) -> Expected {
        let mut expected = Expected::default();
        for part in description.split(" + ").filter(|part| !part.is_empty()) {
            if part == "inline" {
                expected.xfail = Some(Place::line("a.test".as_ref(), 3).into());
            } else {
                let source = format!("[[expect]]\ntests = ['*']\nreason = 'known'\n{part}");
                let path = "hip.toml".into();
                let parsed = Expectations::parse(&[TomlFile { path, source }], None).unwrap();
                expected.rules.extend_from_slice(parsed.rules());
            }
        }
        expected
    }

    fn attempt(outcome: Outcome) -> Attempt {
        let stderr = "at 0x7f00: error -38 from query\n".into();
        Attempt {
            stderr,
            seconds: 0.5,
            ..Attempt::new(outcome, "it ended")
        }
    }

    #[test]
    fn every_outcome_meets_every_expectation() {
        for (expectation, verdicts) in [
            ("", "PASS FAIL FAIL TIMEOUT"),
            ("inline", "XPASS XFAIL XFAIL TIMEOUT"),
            ("outcome = 'fail'", "XPASS XFAIL XFAIL TIMEOUT"),
            ("outcome = 'crash'", "XPASS FAIL XFAIL TIMEOUT"),
            ("outcome = 'timeout'", "XPASS FAIL FAIL XFAIL"),
            ("outcome = 'flaky'", "PASS XFAIL XFAIL TIMEOUT"),
            (
                "outcome = 'flaky'\nsignature = 'ended'",
                "PASS FAIL FAIL XFAIL",
            ),
            ("signature = '0x7f00.*-38'", "XPASS XFAIL XFAIL TIMEOUT"),
            (
                "signature = '^at N: error -38 from query$'",
                "XPASS XFAIL XFAIL TIMEOUT",
            ),
            ("signature = '-30'", "XPASS FAIL FAIL TIMEOUT"),
            ("signature = '-30' + inline", "XPASS FAIL FAIL TIMEOUT"),
            (
                "signature = '-30' + outcome = 'crash'",
                "XPASS FAIL XFAIL TIMEOUT",
            ),
            (
                "outcome = 'timeout' + outcome = 'flaky'",
                "PASS XFAIL XFAIL XFAIL",
            ),
        ] {
            for tries in [Tries::Retry, Tries::Repeat] {
                let found =
                    [Passed, Failed, Crashed, TimedOut, CouldNotRun, NotRun].map(|outcome| {
                        judge(&[attempt(outcome)], tries, &expecting(expectation))
                            .verdict
                            .name()
                    });
                assert_eq!(
                    found.join(" "),
                    format!("{verdicts} UNRESOLVED UNSUPPORTED"),
                    "{expectation}"
                );
            }
        }
    }

    #[test]
    fn a_retried_skip_keeps_its_outcome_and_never_fails_the_run() {
        for outcome in [Passed, Failed, Crashed, TimedOut, CouldNotRun, NotRun] {
            let expected = expecting("outcome = 'fail' + outcome = 'skip'");
            let judgement = judge(&[attempt(outcome)], Tries::Retry, &expected);
            assert_eq!(
                (judgement.verdict, judgement.outcome),
                (Verdict::Unsupported, outcome)
            );
            assert_eq!(judgement.reason.contains("passes now"), outcome == Passed);
        }
    }

    #[test]
    fn several_attempts_give_one_verdict() {
        use Tries::{Repeat, Retry};
        for (outcomes, tries, expectation, verdict, outcome) in [
            (
                [Failed, Failed, Passed],
                Retry,
                "",
                Verdict::FlakyPass,
                Passed,
            ),
            (
                [Failed, Failed, Passed],
                Retry,
                "inline",
                Verdict::FlakyPass,
                Passed,
            ),
            (
                [TimedOut, Failed, Crashed],
                Retry,
                "",
                Verdict::Fail,
                Crashed,
            ),
            ([Passed, Failed, Passed], Repeat, "", Verdict::Fail, Failed),
            (
                [Passed, Failed, Passed],
                Repeat,
                "inline",
                Verdict::XFail,
                Failed,
            ),
            (
                [Passed, Passed, Passed],
                Repeat,
                "inline",
                Verdict::XPass,
                Passed,
            ),
            (
                [Failed, TimedOut, Passed],
                Repeat,
                "inline",
                Verdict::Timeout,
                TimedOut,
            ),
            (
                [NotRun, Passed, CouldNotRun],
                Repeat,
                "",
                Verdict::Unresolved,
                CouldNotRun,
            ),
        ] {
            let judgement = judge(&outcomes.map(attempt), tries, &expecting(expectation));
            let passes = outcomes
                .iter()
                .filter(|&&outcome| outcome == Passed)
                .count() as u32;
            assert_eq!(
                (judgement.verdict, judgement.outcome),
                (verdict, outcome),
                "{outcomes:?}"
            );
            assert_eq!(
                (judgement.attempts, judgement.passes, judgement.seconds),
                (3, passes, 1.5)
            );
        }
    }

    #[test]
    fn a_result_names_the_rule_that_decided_or_did_not_fit() {
        let failed = [attempt(Failed)];
        let known = judge(&failed, Tries::Retry, &expecting("signature = '-38'"));
        assert_eq!(
            (&*known.reason, &*known.signature),
            ("known", "at N: error -38 from query")
        );
        assert_eq!(
            known.detail.unwrap().rule.unwrap().to_string(),
            "hip.toml:1"
        );
        let other = judge(&failed, Tries::Retry, &expecting("signature = '-30'"));
        assert_eq!(other.reason, "at 0x7f00: error -38 from query");
        assert!(other.detail.unwrap().notes[0].ends_with("does not fit its signature `-30`"));
        assert_eq!(
            judge(&[attempt(Passed)], Tries::Retry, &expecting("")).detail,
            None
        );
    }
}
