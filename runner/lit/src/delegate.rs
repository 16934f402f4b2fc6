//! Tests that their own format runs, in a fork of the Python that read the configs.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use harness_model::{Attempt, LitCode, LitResult, Outcome, Test, Verdict, text};
use harness_plan::{Delegate, Delegated, Delegation};
use harness_process::{Cut, Drain, deadline_in};

use crate::Loaded;
use crate::child::{Lines, Python};

/// How much is kept of what a format prints outside its result.
const PRINTED_LIMIT: usize = 64 << 10;

struct PythonFormats {
    python: Arc<Python>,
    /// Where to keep all that the formats said.
    results: Option<Arc<Mutex<HashMap<usize, LitResult>>>>,
}

impl Loaded {
    /// Runs the tests that only their own format can, and keeps the Python alive.
    pub fn delegate(&self) -> Arc<dyn Delegate> {
        Arc::new(PythonFormats {
            python: self.python.clone(),
            results: (!self.options.list_cases).then(|| self.format_results.clone()),
        })
    }
}

impl Delegate for PythonFormats {
    fn execute(
        &self,
        delegation: &Delegation,
        tests: &[&Test],
        variables: &BTreeMap<String, String>,
        limit: Option<Duration>,
    ) -> Option<Vec<Delegated>> {
        let alike = |outcome, verdict, ending: String, printed: String| {
            let log = format!("{printed}{ending}\n");
            let all = Delegated {
                attempt: Attempt::new(outcome, ending),
                log,
                verdict,
                again: None,
            };
            Some(vec![all; tests.len()])
        };
        let broken =
            |cause, printed| alike(Outcome::CouldNotRun, Verdict::Unresolved, cause, printed);
        let (reply, printed) = match self.ask(delegation, variables, limit) {
            Ok(answer) => answer,
            Err(error) => {
                return broken(format!("cannot reach lit's Python: {error}"), String::new());
            }
        };
        let result: LitResult = match reply.map(|line| serde_json::from_slice(&line?).ok()) {
            Ok(Some(result)) => result,
            Ok(None) => {
                return broken(
                    format!("the format {} gave no result", delegation.format),
                    printed,
                );
            }
            Err(Cut::Stopped) => return None,
            Err(Cut::TimedOut) => {
                let ending = format!(
                    "timed out after {} s",
                    limit.unwrap_or_default().as_secs_f64()
                );
                return alike(Outcome::TimedOut, Verdict::Timeout, ending, printed);
            }
        };
        let reports = match &delegation.program {
            Some(program) => of_cases(delegation, tests, &result, program),
            None => vec![report_of(delegation, &result, &printed); tests.len()],
        };
        if let Some(results) = &self.results {
            let mut results = results.lock().unwrap_or_else(PoisonError::into_inner);
            results.insert(delegation.position, result);
        }
        Some(reports)
    }
}

type Reply = Result<Option<Vec<u8>>, Cut>;

impl PythonFormats {
    /// Also returns what it printed. The fork is killed when this returns.
    fn ask(
        &self,
        delegation: &Delegation,
        variables: &BTreeMap<String, String>,
        limit: Option<Duration>,
    ) -> io::Result<(Reply, String)> {
        let request = serde_json::json!({"test": delegation.position, "variables": variables, "marks": delegation.marks});
        let ((life, _alive), (result, result_end), (printed, printed_end)) =
            (io::pipe()?, io::pipe()?, io::pipe()?);
        let pipes = [life.as_fd(), result_end.as_fd(), printed_end.as_fd()];
        self.python.send(format!("{request}\n").as_bytes(), pipes)?;
        drop((life, result_end, printed_end));
        let mut printed = Drain::keeping(printed, PRINTED_LIMIT)?;
        let reply =
            Lines::new(OwnedFd::from(result).into()).next(&mut [&mut printed], deadline_in(limit));
        Ok((reply, printed.kept.take()))
    }
}

/// A shard's failure that no case explains, such as a crash or a leak, is that of every case.
fn of_cases(
    delegation: &Delegation,
    tests: &[&Test],
    shard: &LitResult,
    program: &str,
) -> Vec<Delegated> {
    let parts: HashMap<_, _> = shard
        .parts
        .iter()
        .flatten()
        .map(|(name, part)| (name.trim_start_matches('/').replace("//", "/"), part))
        .collect();
    let has_failed = |test: &&Test| {
        parts
            .get(&test.name)
            .is_some_and(|part| part.code.is_failure)
    };
    let is_unexplained = shard.code.is_failure
        && !tests.iter().any(has_failed)
        && parts
            .values()
            .all(|part| !part.code.is_failure || part.output == shard.output);
    let report = |test: &&Test| {
        let mut report = match parts.get(&test.name) {
            Some(part) if !is_unexplained => report_of(delegation, part, ""),
            _ if shard.code.is_failure => report_of(delegation, shard, ""),
            _ => Delegated {
                attempt: Attempt::new(Outcome::NotRun, "the program did not run this case"),
                verdict: Verdict::Unsupported,
                ..report_of(delegation, shard, "")
            },
        };
        report.again = parts.get(&test.name).and_then(|part| {
            let filter = part
                .output
                .split_once(" --gtest_filter=")?
                .1
                .lines()
                .next()?;
            Some(format!(
                "{} --gtest_filter={}",
                text::quote(program),
                text::quote(filter)
            ))
        });
        report
    };
    tests.iter().map(report).collect()
}

fn report_of(delegation: &Delegation, result: &LitResult, printed: &str) -> Delegated {
    let code = &result.code;
    let known = code.verdict();
    let verdict = match known {
        _ if result.errors > 0 => Verdict::Unresolved,
        Some(Verdict::Skipped) => Verdict::Unsupported,
        Some(verdict) => verdict,
        None if code.is_failure => Verdict::Fail,
        None if code.name == LitCode::EXCLUDED => Verdict::Unsupported,
        None => Verdict::Pass,
    };
    let summary = result.output.lines().rfind(|line| !line.trim().is_empty());
    let said = || format!("{} says {}", delegation.format, code.name);
    let (outcome, ending) = match verdict {
        Verdict::Pass | Verdict::FlakyPass | Verdict::XPass if known.is_some() => {
            (Outcome::Passed, String::new())
        }
        Verdict::Pass | Verdict::FlakyPass | Verdict::XPass => (Outcome::Passed, said()),
        Verdict::Fail | Verdict::XFail => (Outcome::Failed, said()),
        Verdict::Timeout => (Outcome::TimedOut, said()),
        Verdict::Unresolved if result.errors > 0 => {
            (Outcome::CouldNotRun, "the format reported an error".into())
        }
        Verdict::Unresolved => (
            Outcome::CouldNotRun,
            summary.map_or_else(said, str::to_owned),
        ),
        Verdict::Unsupported | Verdict::Skipped => {
            (Outcome::NotRun, summary.map_or_else(said, str::to_owned))
        }
    };
    // Without the frame that lit's shell puts round a command's output.
    let lines = result
        .output
        .lines()
        .map(|line| line.strip_prefix("# | ").unwrap_or(line));
    Delegated {
        attempt: Attempt {
            seconds: result.seconds.unwrap_or_default(),
            stdout: lines.flat_map(|line| [line, "\n"]).collect(),
            metrics: result.numbers(),
            ..match outcome {
                Outcome::Passed => Attempt::passed(ending),
                _ => Attempt::new(outcome, ending),
            }
        },
        log: format!("{printed}{}", result.output),
        verdict,
        again: None,
    }
}
