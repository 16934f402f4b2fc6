//! The one function that gives the verdict of a test that ran, from all that is known about it.

use harness_model::{Attempt, Judgement, Verdict};
use harness_rules::Expected;

use crate::verdict::{Tries, weigh};

/// All that happened to one test on one device.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    /// Each round of `--repeat`, with its first attempt and its retries.
    pub rounds: Vec<Vec<Attempt>>,
    /// What a format that reads the test's XFAIL lines itself made of the last attempt.
    pub format_says: Option<Verdict>,
    /// Set if it runs for a second time, because it first failed during an incident.
    pub incident: Option<Incident>,
    /// Only its build lines ran, and the rest is left to the run stage.
    pub is_only_built: bool,
    /// Observations for the reader, which decide nothing.
    pub notes: Vec<String>,
}

/// Another test crashed or hung on the same card.
#[derive(Clone, Debug)]
pub struct Incident {
    /// That test.
    pub suspect: String,
    /// The card failed its health check afterwards, which explains any other failure.
    pub was_unwell: bool,
}

impl Evidence {
    /// A first attempt and its retries.
    pub fn retried(attempts: Vec<Attempt>) -> Self {
        Self {
            rounds: vec![attempts],
            ..Self::default()
        }
    }

    /// One attempt for each round of `--repeat`.
    pub fn repeated(attempts: Vec<Attempt>) -> Self {
        Self {
            rounds: attempts.into_iter().map(|attempt| vec![attempt]).collect(),
            ..Self::default()
        }
    }
}

/// Nothing edits the verdict after this.
pub fn judge(evidence: &Evidence, expected: &Expected) -> Judgement {
    let mut judgement = weigh_rounds(&evidence.rounds, expected);
    // Rules replace a test's XFAIL lines, whoever reads those.
    match (
        judgement.verdict,
        evidence.format_says.filter(|_| expected.rules.is_empty()),
    ) {
        (Verdict::Fail, Some(said @ Verdict::XFail))
        | (Verdict::Pass, Some(said @ Verdict::FlakyPass)) => judgement.verdict = said,
        (Verdict::Pass, Some(Verdict::XPass)) => {
            judgement.verdict = Verdict::XPass;
            judgement.reason = "passed, but its format expects it to fail".into();
        }
        _ => {}
    }
    let mut notes = evidence.notes.clone();
    if let Some(Incident {
        suspect,
        was_unwell,
    }) = &evidence.incident
    {
        let note = format!("it failed beside {suspect}, and was run again alone");
        if judgement.verdict == Verdict::Pass {
            judgement.verdict = if *was_unwell {
                Verdict::Pass
            } else {
                Verdict::FlakyPass
            };
            judgement.reason.clone_from(&note);
        }
        notes.push(note);
    }
    if !notes.is_empty() {
        judgement.detail_mut().notes.append(&mut notes);
    }
    // What is expected to fail may be the rest of the test.
    if evidence.is_only_built && matches!(judgement.verdict, Verdict::Pass | Verdict::XPass) {
        (judgement.verdict, judgement.detail) = (Verdict::Pass, None);
        judgement.reason = "built, and not run".into();
    }
    judgement
}

/// The last attempt of each round stands for it.
fn weigh_rounds(rounds: &[Vec<Attempt>], expected: &Expected) -> Judgement {
    if let [only] = rounds {
        return weigh(only, Tries::Retry, expected);
    }
    let lasts: Vec<_> = rounds
        .iter()
        .filter_map(|round| round.last().cloned())
        .collect();
    let mut judgement = weigh(&lasts, Tries::Repeat, expected);
    let retries = rounds.iter().map(Vec::len).sum::<usize>() - lasts.len();
    judgement.attempts += retries as u32;
    if retries > 0 && judgement.verdict == Verdict::Pass {
        judgement.verdict = Verdict::FlakyPass;
    }
    judgement
}

#[cfg(test)]
mod tests {
    use harness_model::{Outcome, Place};

    use super::*;

    /// Rounds are separated by spaces, and each letter is an attempt that passed or failed.
    fn evidence(rounds: &str) -> Evidence {
        let attempt = |letter| {
            Attempt::new(
                if letter == 'p' {
                    Outcome::Passed
                } else {
                    Outcome::Failed
                },
                "it ended",
            )
        };
        Evidence {
            rounds: rounds
                .split(' ')
                .map(|round| round.chars().map(attempt).collect())
                .collect(),
            ..Evidence::default()
        }
    }

    #[test]
    fn every_circumstance_meets_a_pass_and_a_failure() {
        let incident = |was_unwell| {
            Some(Incident {
                suspect: "a.test".into(),
                was_unwell,
            })
        };
        let plain = Evidence::default;
        for (circumstances, has_xfail, verdicts) in [
            (plain(), false, "PASS FAIL FLAKYPASS PASS FAIL FLAKYPASS"),
            (plain(), true, "XPASS XFAIL FLAKYPASS XPASS XFAIL XPASS"),
            (
                Evidence {
                    format_says: Some(Verdict::XFail),
                    ..plain()
                },
                false,
                "PASS XFAIL FLAKYPASS PASS XFAIL FLAKYPASS",
            ),
            (
                Evidence {
                    format_says: Some(Verdict::XPass),
                    ..plain()
                },
                false,
                "XPASS FAIL FLAKYPASS XPASS FAIL FLAKYPASS",
            ),
            (
                Evidence {
                    incident: incident(true),
                    ..plain()
                },
                false,
                "PASS FAIL FLAKYPASS PASS FAIL FLAKYPASS",
            ),
            (
                Evidence {
                    incident: incident(false),
                    ..plain()
                },
                false,
                "FLAKYPASS FAIL FLAKYPASS FLAKYPASS FAIL FLAKYPASS",
            ),
            (
                Evidence {
                    is_only_built: true,
                    ..plain()
                },
                true,
                "PASS XFAIL FLAKYPASS PASS XFAIL PASS",
            ),
        ] {
            let expected = Expected {
                xfail: has_xfail.then(|| Place::default().into()),
                ..Expected::default()
            };
            let found = ["p", "f", "fp", "p p", "p f", "fp p"].map(|rounds| {
                let all = Evidence {
                    rounds: evidence(rounds).rounds,
                    ..circumstances.clone()
                };
                judge(&all, &expected).verdict.name()
            });
            assert_eq!(found.join(" "), verdicts, "{circumstances:?}");
        }
    }

    #[test]
    fn retries_count_as_attempts_in_every_round() {
        let judgement = judge(&evidence("ffp p fp"), &Expected::default());
        assert_eq!((judgement.attempts, judgement.passes), (6, 3));
        assert_eq!(
            judge(&Evidence::default(), &Expected::default()).verdict,
            Verdict::Unresolved
        );
    }
}
