//! `harness selfcheck`: plants each fault in the host devices, and shows that the suites catch it.

mod trial;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use harness_kernels::fault::Fault;
use harness_model::{Diagnostic, Exit, TestResult, Verdict, text};
use harness_process::stop;
use harness_record::Record;
use harness_run::spec::RunSpec;
use harness_run::{Event, Start, catch_signals, perform, supervise};
use rayon::prelude::*;
use regex::RegexBuilder;
use trial::{Baseline, Finding, Trial};

/// The folders whose tests need nothing but this program.
const FOLDERS: [&str; 6] = [
    "usm",
    "range",
    "profiling",
    "multi_device",
    "atomics",
    "aspects",
];
/// The time after which a test counts as hung, under a fault that hangs.
const HANG_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Selfcheck<'a> {
    /// Empty for all.
    pub faults: &'a [Fault],
    /// Run every unrelated case under each fault, instead of one from each test.
    pub all_cases: bool,
    /// A copy of the bundled suites.
    pub suites: PathBuf,
    /// The folder for the record of each run.
    pub out: PathBuf,
}

/// Takes each finding as it is made.
pub type Say<'a> = &'a (dyn Fn(&str) -> Result<(), Diagnostic> + Sync);

pub fn run(selfcheck: &Selfcheck, say: Say) -> Result<Exit, Diagnostic> {
    let _supervisor = supervise()?;
    catch_signals()?;
    let exit = try_faults(selfcheck, say);
    if stop::is_requested() {
        say("\nInterrupted.")?;
        return Ok(Exit::Incomplete);
    }
    exit
}

fn try_faults(runs: &Selfcheck, say: Say) -> Result<Exit, Diagnostic> {
    let mut trials = trial::trials();
    trials.retain(|(fault, _)| runs.faults.is_empty() || runs.faults.contains(fault));
    let folders = trials.iter().flat_map(|(_, trial)| &trial.folder);
    let clean = runs.run("no-fault", RunSpec::default(), folders)?;
    say(&describe_baseline(&clean))?;
    if clean.exit() != Exit::Success {
        return Ok(clean.exit());
    }
    let baseline = Baseline::of(&clean.results);
    let attempt = |(fault, trial): &(Fault, Trial)| {
        let cases = trial.cases(&baseline, *fault as usize, runs.all_cases);
        let finding = trial.judge(&baseline, &runs.with_fault(*fault, trial, &cases)?.results);
        say(&describe(*fault, &finding))?;
        Ok(usize::from(finding.objections.is_empty()))
    };
    // A trial that hangs only waits, so it needs no core.
    let (hanging, busy): (Vec<_>, Vec<_>) = trials.iter().partition(|(_, trial)| trial.hangs);
    let caught = std::thread::scope(|scope| {
        let waiting: Vec<_> = hanging
            .into_iter()
            .map(|trial| scope.spawn(|| attempt(trial)))
            .collect();
        let done: Vec<_> = busy.into_iter().par_bridge().map(attempt).collect();
        let waited = waiting
            .into_iter()
            .map(|thread| thread.join().expect("a trial does not panic"));
        waited.chain(done).sum::<Result<usize, Diagnostic>>()
    })?;
    say(&format!(
        "\n{caught} of {} caught as intended.",
        text::count(trials.len(), "fault")
    ))?;
    Ok(if caught == trials.len() {
        Exit::Success
    } else {
        Exit::Unexpected
    })
}

impl Selfcheck<'_> {
    fn with_fault(
        &self,
        fault: Fault,
        trial: &Trial,
        cases: &BTreeSet<&str>,
    ) -> Result<Record, Diagnostic> {
        let name = fault.name();
        let plant = trial
            .device
            .map_or(name.clone(), |index| format!("{name}@{index}"));
        let titles = Vec::from_iter(cases.iter().map(|title| regex::escape(title)));
        let filter = RegexBuilder::new(&format!("^({})$", titles.join("|")))
            .size_limit(usize::MAX)
            .build();
        let mut spec = RunSpec::default();
        spec.plan.devices.plant = vec![plant];
        spec.plan.tests.filter = Some(filter.expect("the titles are escaped"));
        spec.plan.tests.timeout = trial.hangs.then_some(HANG_TIMEOUT);
        // One test at a time, so that a fault with a memory meets them in the same order each time.
        spec.pace.jobs = Some(1);
        self.run(&name, spec, &trial.folder)
    }

    /// Runs the usual folders and `more` on the host devices.
    fn run<'a>(
        &self,
        name: &str,
        mut spec: RunSpec,
        more: impl IntoIterator<Item = &'a String>,
    ) -> Result<Record, Diagnostic> {
        let more = BTreeSet::from_iter(more.into_iter().map(String::as_str));
        let folders = FOLDERS.into_iter().chain(more);
        spec.plan.paths = folders.map(|folder| self.suites.join(folder)).collect();
        spec.plan.devices.device = vec!["host:*".into()];
        let record = perform(&spec, &self.out.join(name), Start::New, &mut |_: Event| {})?.record;
        if stop::is_requested() {
            return Err(Diagnostic::new("interrupted"));
        }
        Ok(record)
    }
}

fn describe_baseline(clean: &Record) -> String {
    if clean.exit() == Exit::Success {
        let counts = clean.counts();
        let (passed, unsupported) = (counts.get(Verdict::Pass), counts.get(Verdict::Unsupported));
        return format!(
            "Without faults, the host devices are clean: {passed} PASS, {unsupported} UNSUPPORTED.\n"
        );
    }
    let mut lines = vec!["The run without faults is not clean, so no fault was tried.".to_owned()];
    let unexpected = clean
        .results
        .iter()
        .filter(|result| result.judgement.verdict.is_unexpected());
    for TestResult {
        slot, judgement, ..
    } in unexpected.take(10)
    {
        lines.push(format!(
            "{}  {slot}: {}",
            judgement.verdict, judgement.reason
        ));
    }
    lines.extend(clean.problems.iter().map(|problem| problem.message.clone()));
    lines.join("\n  ")
}

fn describe(fault: Fault, finding: &Finding) -> String {
    let word = match (finding.objections.is_empty(), finding.caught_by.is_empty()) {
        (true, _) => "CAUGHT",
        (false, true) => "MISSED",
        (false, false) => "SPILLS",
    };
    let mut lines = vec![format!("{word}  {}: {}", fault.name(), fault.about())];
    if !finding.caught_by.is_empty() {
        let tests: Vec<_> = finding
            .caught_by
            .iter()
            .map(|(test, results)| format!("{test} ({results})"))
            .collect();
        lines.push(format!(
            "by {}; {} unrelated results green",
            tests.join(", "),
            finding.unharmed
        ));
        lines.push(format!("as {}", finding.signature));
    }
    lines.extend(finding.objections.iter().cloned());
    lines.join("\n        ")
}
