//! `harness selfcheck`: plants each fault in the host devices, and shows that the suites catch it.

mod trial;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use harness_kernels::fault::Fault;
use harness_model::{Diagnostic, Exit, TestResult, Verdict, text};
use harness_process::{Status, stop, this_program};
use harness_record::Record;
use rayon::prelude::*;
use trial::{Baseline, Finding, Trial};

use crate::{bundled, options, output};

/// The folders whose tests need nothing but this program.
const FOLDERS: [&str; 6] = [
    "usm",
    "range",
    "profiling",
    "multi_device",
    "atomics",
    "aspects",
];
/// Seconds after which a test counts as hung, under a fault that hangs.
const HANG_TIMEOUT: &str = "5";
const RUN_LIMIT: Duration = Duration::from_secs(3600);

/// Show that the suites catch every planted fault
///
/// Runs the bundled suites on the host devices, first without faults and then with each in turn. It
/// exits 0 only if the first run is clean, and each fault is caught where it belongs, with the
/// signature that it should give, while unrelated tests stay green.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  harness selfcheck range-wraps peer-access")]
pub struct Args {
    /// Only these faults [default: all]
    #[arg(value_name = "FAULT")]
    faults: Vec<Fault>,
    /// Run every unrelated case under each fault, instead of one from each test
    #[arg(long)]
    all_cases: bool,
    /// Use this copy of the bundled suites
    #[arg(long, value_name = "DIR")]
    suites: Option<PathBuf>,
    /// Keep the record of each run in this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<Exit, Diagnostic> {
    let failed = |error| Diagnostic::new(format!("cannot start the self-check: {error}"));
    let scratch = tempfile::tempdir().map_err(failed)?;
    let _supervisor = options::supervise()?;
    stop::on_signals().map_err(failed)?;
    let exit = try_faults(args, &Runs::prepare(args, scratch.path())?);
    if stop::is_requested() {
        say("\nInterrupted.")?;
        return Ok(Exit::Incomplete);
    }
    exit
}

fn try_faults(args: &Args, runs: &Runs) -> Result<Exit, Diagnostic> {
    let clean = runs.run("no-fault", &[])?;
    say(&describe_baseline(&clean))?;
    if clean.exit() != Exit::Success {
        return Ok(clean.exit());
    }
    let baseline = Baseline::of(&clean.results);
    let mut trials = trial::trials();
    trials.retain(|(fault, _)| args.faults.is_empty() || args.faults.contains(fault));
    let attempt = |(fault, trial): &(Fault, Trial)| {
        let cases = trial.cases(&baseline, *fault as usize, args.all_cases);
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

/// Starts `harness run` on the suites, and reads its record.
struct Runs {
    suites: PathBuf,
    out: PathBuf,
}

impl Runs {
    fn prepare(args: &Args, scratch: &Path) -> Result<Self, Diagnostic> {
        let out = args.out.clone().unwrap_or_else(|| scratch.join("records"));
        fs::create_dir_all(&out).map_err(|error| Diagnostic::unwritable("create", &out, error))?;
        let suites = args
            .suites
            .clone()
            .unwrap_or_else(|| scratch.join("suites"));
        if args.suites.is_none() {
            bundled::write(&bundled::files(), scratch)?;
        }
        Ok(Self { suites, out })
    }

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
        let filter = format!(
            "^({})$",
            cases
                .iter()
                .map(|title| regex::escape(title))
                .collect::<Vec<_>>()
                .join("|")
        );
        // One test at a time, so that a fault with a memory meets them in the same order each time.
        let mut options = vec!["--plant", &plant, "--filter", &filter, "-j", "1"];
        if trial.hangs {
            options.extend(["--timeout", HANG_TIMEOUT]);
        }
        self.run(&name, &options)
    }

    fn run(&self, name: &str, options: &[&str]) -> Result<Record, Diagnostic> {
        let (mut command, out) = (this_program(), self.out.join(name));
        command
            .args(["run", "--device", "host:*"])
            .args(options)
            .arg("--out")
            .arg(&out);
        command
            .arg("--")
            .args(FOLDERS.map(|folder| self.suites.join(folder)));
        let finished = harness_process::run(command, Some(RUN_LIMIT), 1 << 16);
        let finished = finished
            .map_err(|error| Diagnostic::new(format!("cannot start `harness run`: {error}")))?;
        match finished.status {
            Ok(Status::Exit(0 | 1 | 3)) => Record::open(&out),
            _ => Err(Diagnostic::new(format!(
                "the run `{name}` failed: {}\n{}",
                finished.ending(),
                finished.stderr.trim_end()
            ))),
        }
    }
}

fn say(text: &str) -> Result<(), Diagnostic> {
    output::print(|out| writeln!(out, "{text}"))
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
