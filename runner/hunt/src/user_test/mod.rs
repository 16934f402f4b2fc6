//! `harness reduce`: takes the failing launch out of a user's kernel test, and shrinks it as text.

mod edits;
mod launch;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use harness_model::{Diagnostic, Exit, Outcome, text};
use harness_run::spec::{DeviceSpec, PlanSpec, values};
use harness_run::{Event, catch_signals, preview, supervise};
use launch::Launch;

use crate::Progress;
use crate::findings::{test_file, write_file};
use crate::hunt::WorkerSpec;
use crate::reduce::{Failure, Reduced, reduce};
use crate::runner::{Target, incomplete};
use crate::tester::{Reference, Tester, cause};

/// How a file that `reduce` wrote begins.
const MARK: &str = "// Reduced from ";
/// A variant may take this much longer on the reference than ten times the original. Any longer, and
/// it is taken for an endless loop.
const SLACK: Duration = Duration::from_secs(3);

#[derive(Clone, Debug, clap::Args)]
pub struct ReduceSpec {
    /// A kernel test that fails
    #[arg(value_name = "TEST")]
    pub test: PathBuf,
    /// The file for the reduced test
    #[arg(long, value_name = "FILE")]
    pub write: PathBuf,
    /// Only the cases with these MATRIX values
    #[arg(long, value_name = "NAME=VALUE,…", value_delimiter = ',', value_parser = values::setting)]
    pub case: Vec<(String, String)>,
    /// The device that says what is right, for source that the host cannot run [default: host]
    #[arg(long, value_name = "ID")]
    pub reference: Option<String>,
    /// Write the smallest test so far after this long
    #[arg(long, value_name = "SECONDS", value_parser = values::seconds)]
    pub max_time: Option<Duration>,
    #[command(flatten)]
    pub workers: WorkerSpec,
    #[command(flatten)]
    pub devices: DeviceSpec,
}

/// Reduces the first launch of the test that fails on a selected device.
pub fn reduce_test(spec: &ReduceSpec, progress: Progress) -> Result<(), Diagnostic> {
    let time = spec.max_time.filter(|time| !time.is_zero());
    let deadline = time.and_then(|time| Instant::now().checked_add(time));
    refuse_to_replace(spec)?;
    let _supervisor = supervise()?;
    catch_signals()?;
    let mut plan = PlanSpec {
        paths: vec![spec.test.clone()],
        devices: spec.devices.clone(),
        ..PlanSpec::default()
    };
    plan.tests.case.clone_from(&spec.case);
    let scratch = tempfile::tempdir()
        .map_err(|error| Diagnostic::io("write in", &std::env::temp_dir(), error))?;
    let prepared = preview(&plan, scratch.path(), &mut |_: Event| {})?;
    if let Some(problem) = prepared.inventory.problems.first() {
        return Err(incomplete(&problem.message));
    }
    let jobs = Vec::from_iter(prepared.plan.jobs.iter().map(|planned| planned.job()));
    let mut has_launch = false;
    for step in jobs.iter().flat_map(|job| &job.steps) {
        let Some(selected) = step.devices.first() else {
            continue;
        };
        for command in step.commands() {
            let Some(launch) = Launch::read(&command.text, spec.reference.as_deref())? else {
                continue;
            };
            has_launch = true;
            let target = Target::new(selected, &prepared.inventory, &spec.devices.plant)?;
            let reference = Reference::find(launch.reference(), scratch.path())?;
            let mut testers = spec.workers.testers(&target, &reference, scratch.path());
            if let Some(failure) = failure_of(launch, &mut testers)? {
                progress(&format!(
                    "Reducing line {} on {}: {}",
                    command.line,
                    selected.device.id,
                    failure.symptom.text()
                ));
                let reduced = reduce(failure, &mut testers, deadline, progress);
                return write(spec, &reduced, &mut testers[0], progress);
            }
        }
    }
    let name = text::display_path(&spec.test);
    Err(match (has_launch, prepared.plan.settled.first()) {
        (true, _) => Diagnostic {
            exit: Exit::Unexpected,
            ..Diagnostic::new(format!(
                "{name} does not fail: each selected device agrees with the reference"
            ))
            .hint("if `harness run` says that it fails, the values that it expects may be wrong")
        },
        (false, Some((_, judgement))) => {
            Diagnostic::new(format!("{name} does not run: {}", judgement.reason))
        }
        (false, None) => {
            Diagnostic::new(format!("{name} is no kernel test: it has no `%{{launch}}`"))
        }
    })
}

/// Only a file that `reduce` wrote is replaced, and never the test itself.
fn refuse_to_replace(ReduceSpec { test, write, .. }: &ReduceSpec) -> Result<(), Diagnostic> {
    if test.is_dir() {
        return Err(Diagnostic::io(
            "reduce",
            test,
            "it is a folder; name one test",
        ));
    }
    let is_ours = |path: &Path| {
        std::fs::read(path)
            .is_ok_and(|bytes| bytes.is_empty() || bytes.starts_with(MARK.as_bytes()))
    };
    if write.exists() && (!is_ours(write) || write.canonicalize().ok() == test.canonicalize().ok())
    {
        return Err(Diagnostic::io("write", write, "it exists").hint("choose another --write"));
    }
    Ok(())
}

/// How the launch fails when it is compared with the reference, if it does.
fn failure_of(mut launch: Launch, testers: &mut [Tester]) -> Result<Option<Failure>, Diagnostic> {
    let tester = &mut testers[0];
    launch.name_agreements(|test| tester.written_buffers(test))?;
    let started = Instant::now();
    if let Some(doubt) = tester.doubt(&launch.test)? {
        let error = Diagnostic::new(format!(
            "the kernel is not well defined, or the reference cannot run it: {doubt}"
        ));
        return Err(error.hint(
            "look for a race, a barrier that some items miss, an overflow, or an unset variable",
        ));
    }
    let limit = started.elapsed() * 10 + SLACK;
    let (attempt, symptom) = tester.confirm(&launch.test)?;
    if attempt.outcome == Outcome::CouldNotRun {
        return Err(Diagnostic::new(cause(&attempt)));
    }
    testers
        .iter_mut()
        .for_each(|tester| tester.limit_reference(limit));
    Ok(symptom.map(|symptom| Failure {
        candidate: Box::new(launch),
        symptom,
    }))
}

fn write(
    spec: &ReduceSpec,
    reduced: &Reduced,
    tester: &mut Tester,
    progress: Progress,
) -> Result<(), Diagnostic> {
    let (Failure { candidate, symptom }, api) = (&reduced.failure, tester.api());
    let test = tester.with_literal_results(&candidate.test(api));
    let source = text::display_name(spec.test.file_name().unwrap_or_default());
    let file = format!(
        "{MARK}{source}, which fails with: {}\n{}",
        symptom.text(),
        test_file(&test, api)
    );
    write_file(&spec.write, &file)?;
    let (path, lines) = (
        text::display_path(&spec.write),
        text::count(file.lines().count(), "line"),
    );
    let remark = if reduced.is_minimal {
        ""
    } else {
        ", not fully reduced"
    };
    progress(&format!("Wrote {path}: {lines}{remark}"));
    match harness_process::stop::signal() {
        Some(signal) => Err(incomplete(format!("stopped by {signal}"))),
        None => Ok(()),
    }
}
