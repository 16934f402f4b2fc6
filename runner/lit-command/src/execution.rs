//! Running the selected tests for `harness lit`, with lit's lines as they end.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use harness_lit::{Loaded, Marks, Skip};
use harness_model::{Diagnostic, Judgement, LitCode, LitResult, Problem, Slot, Verdict, text};
use harness_process::processors;
use harness_report::lit::Progress;
use harness_report::output;
use harness_run::spec::{PaceSpec, RunSpec};
use harness_run::{Event, Start, perform};

use crate::options::Options;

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
    let prepared = harness_format::prepare_selection(loaded, selected, &planning);
    let plan = &prepared.plan;
    assert_eq!(plan.slots.len(), selected.len(), "each test has one slot");
    let identity = |slot: &Slot| Arc::as_ptr(&slot.test).addr();
    let numbers: HashMap<_, _> = plan.slots.iter().map(identity).zip(0..).collect();
    let mut retries = vec![0; selected.len()];
    for job in &plan.jobs {
        job.numbers()
            .for_each(|number| retries[number] = job.config().retries);
    }
    let mut results = vec![LitResult::new(LitCode::excluded()); loaded.tests().len()];
    for &(position, _) in selected {
        results[position].code = Verdict::Skipped.into();
    }

    let (spec, shown) = (spec(options), &options.output);
    let workers = spec.pace.jobs.unwrap_or_else(processors);
    let mut progress = Progress::new(
        shown.print_result_after,
        shown.test_output,
        shown.progress_bar,
        selected.len(),
    );
    print(|out| progress.begin(results.len(), workers.min(selected.len()), out));
    let mut observer = |event: Event| {
        if let Event::Note(text) = event {
            output::remark(&format!("lit: note: {text}"));
        }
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
        let skip = loaded.skips().remove(&position);
        let mut result = (loaded.take_format_result(position))
            .unwrap_or_else(|| result(judgement, log, retries[number], skip));
        let name = loaded.full_name(&loaded.tests()[position]);
        print(|out| progress.result(&name, &result, out));
        if !result.code.is_failure && shown.json.is_none() {
            result.output = String::new();
        }
        results[position] = result;
    };
    let start = Start::Planned(Box::new(prepared));
    let record = perform(&spec, folder, start, &mut observer)?.record;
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

fn spec(options: &Options) -> RunSpec {
    let execution = &options.execution;
    let seconds = |limit: usize| Duration::from_secs(limit as u64);
    let valgrind = Vec::from_iter(execution.valgrind().iter().map(|word| text::quote(word)));
    let mut spec = RunSpec {
        wrap: (!valgrind.is_empty()).then(|| valgrind.join(" ")),
        allow_empty: true,
        pace: PaceSpec {
            jobs: execution.workers,
            max_time: execution.max_time.map(seconds),
            max_failures: execution.max_failures,
            ..PaceSpec::default()
        },
        ..RunSpec::default()
    };
    spec.plan.lit = options.suites.clone();
    spec
}

fn result(judgement: &Judgement, log: &str, retries: u32, skip: Option<Skip>) -> LitResult {
    let reason = &judgement.reason;
    let (code, missing_features) = match skip {
        Some(Skip::Excluded) => (LitCode::excluded(), String::new()),
        Some(Skip::MissingFeatures(missing)) => (judgement.verdict.into(), missing),
        None => (judgement.verdict.into(), String::new()),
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
        missing_features,
        ..LitResult::new(code)
    }
}
