//! Running the selected tests for `harness lit`, with lit's lines as they end.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use harness_execute::Services;
use harness_judge::Expectations;
use harness_lit::{EXCLUDED_AS_XFAIL, Loaded, MISSING_FEATURES, Marks, Planner};
use harness_model::{Diagnostic, Judgement, LitCode, LitResult, Problem, Slot, Verdict};
use harness_process::processors;
use harness_record::Header;
use harness_report::lit::Progress;
use harness_run::lit_suites::suite_stamps;
use harness_run::{Event, Limits, Sitting};

use super::options::Options;
use crate::run::{bare_header, catch_signals};

/// The result of each test that was found, and why the run is incomplete, if it is.
pub fn execute(
    loaded: &Loaded,
    selected: &[(usize, Marks)],
    options: &Options,
    folder: &Path,
) -> Result<(Vec<LitResult>, Vec<Problem>), Diagnostic> {
    let planning = harness_plan::Options {
        scratch: folder.join("scratch"),
        timeout: options.timeout(),
        ..Default::default()
    };
    let no_rules = Expectations::default();
    let planner = Planner::new(loaded, &planning, &no_rules, Vec::new(), 0);
    let plan = planner.plan(selected);
    assert_eq!(plan.slots.len(), selected.len(), "each test has one slot");
    let identity = |slot: &Slot| Arc::as_ptr(&slot.test).addr();
    let numbers: HashMap<_, _> = plan.slots.iter().map(identity).zip(0..).collect();
    let mut retries = vec![0; selected.len()];
    for job in &plan.jobs {
        retries[job.targets[0].number] = job.config.retries;
    }
    let mut results = vec![LitResult::new(LitCode::excluded()); loaded.tests().len()];
    for &(position, _) in selected {
        results[position].code = Verdict::Skipped.into();
    }

    let header = Header {
        suites: suite_stamps(loaded, &planner, &plan),
        allow_empty: true,
        ..bare_header()
    };
    let unwritable = |error| Diagnostic::unwritable("write the record in", folder, error);
    catch_signals()?;
    let sitting = Sitting::begin(folder, header, plan, Vec::new()).map_err(unwritable)?;
    let services = Services::new(&planning.scratch, false, Vec::new()).map_err(unwritable)?;
    let (limits, shown) = (limits(options), &options.output);
    let mut progress = Progress::new(
        shown.print_result_after,
        shown.test_output,
        shown.progress_bar,
        selected.len(),
    );
    print(|out| progress.begin(results.len(), limits.jobs.min(selected.len()), out));
    let record = sitting.run(&limits, &services, &mut |event| {
        let Event::Result {
            slot,
            judgement,
            log,
            ..
        } = event
        else {
            return;
        };
        let number: usize = numbers[&identity(slot)];
        let position = selected[number].0;
        let mut result = (loaded.take_format_result(position))
            .unwrap_or_else(|| result(judgement, log, retries[number]));
        let name = loaded.full_name(&loaded.tests()[position]);
        print(|out| progress.result(&name, &result, out));
        if !result.code.is_failure && shown.json.is_none() {
            result.output = String::new();
        }
        results[position] = result;
    });
    print(|out| progress.end_bar(out));
    Ok((results, record.problems))
}

/// In one piece, and at once. The run goes on if nobody reads.
fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
    let (mut text, mut out) = (Vec::new(), io::stdout().lock());
    let _ = write(&mut text)
        .and_then(|()| out.write_all(&text))
        .and_then(|()| out.flush());
}

fn limits(options: &Options) -> Limits {
    let execution = &options.execution;
    Limits {
        jobs: execution.workers.unwrap_or_else(processors),
        device_jobs: None,
        repeat: 1,
        max_time: execution
            .max_time
            .map(|seconds| Duration::from_secs(seconds as u64)),
        max_failures: execution.max_failures,
        health_timeout: Duration::ZERO,
        sync: false,
        repeat_options: options.suites.repeat_options(),
    }
}

fn result(judgement: &Judgement, log: &str, retries: u32) -> LitResult {
    let reason = &judgement.reason;
    let code = match judgement.verdict {
        Verdict::Unsupported if reason == EXCLUDED_AS_XFAIL => LitCode::excluded(),
        verdict => verdict.into(),
    };
    let place = judgement
        .detail
        .as_ref()
        .and_then(|detail| detail.place.as_ref());
    let output = match place.filter(|place| place.line > 0 && code.is_failure) {
        _ if !log.is_empty() => log.to_owned(),
        Some(place) => format!("{reason}\non test line {}", place.line),
        None => reason.clone(),
    };
    LitResult {
        output,
        seconds: Some(judgement.seconds),
        attempts: judgement.attempts,
        allowed_attempts: retries.saturating_add(1),
        missing_features: reason
            .strip_prefix(MISSING_FEATURES)
            .unwrap_or_default()
            .to_owned(),
        ..LitResult::new(code)
    }
}
