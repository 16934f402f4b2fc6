//! `harness bisect`. Each try is a `harness run` of its own, and leaves a record.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use harness_inventory::{Inventory, Stack};
use harness_model::{Device, Diagnostic, Exit, ProblemKind, text};
use harness_record::Record;
use harness_report::clean;
use harness_triage::{Bisection, PASSES_TO_LIFT, Trial, bisect};

use crate::options::{self, PlanOptions};
use crate::{output, run};

/// How much of a run's output is kept, to say why it left no record.
const OUTPUT_LIMIT: usize = 1 << 16;
const MOST_CASES: usize = 5;

/// Find the first of --stacks on which a test fails, or the first on which it passes
#[derive(clap::Args)]
#[command(
    mut_arg("stacks", |stacks| stacks.required(true).help("The drivers to search, oldest first: [[stack]] tables, each with a name and an env")),
    after_help = "Example:\n  harness bisect suites/usm/memops2d/copy2d.test --stacks stacks.toml\n\n\
        Exit status: 0 found, 1 the oldest and newest stack agree, 2 bad input, 3 cannot tell."
)]
pub struct Args {
    /// How often to run it on each stack; one failure makes a stack bad
    #[arg(long, value_name = "N", value_parser = options::at_least_one, default_value_t = PASSES_TO_LIFT)]
    repeat: usize,
    /// The folder for the records, one for each stack tried [default: .harness/runs/<id>]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    plan: PlanOptions,
}

pub fn run(args: &Args) -> Result<ExitCode, Diagnostic> {
    let stacks = Stack::load(args.plan.devices.stacks.as_deref())?;
    let names: Vec<_> = stacks.into_iter().filter_map(|stack| stack.name).collect();
    let inventory = args.plan.preview()?.inventory;
    // A stack with no device is passed over, but a feature is missing on all alike.
    if inventory
        .problems
        .iter()
        .any(|problem| problem.kind == ProblemKind::MissingFeature)
    {
        return Ok(output::status(output::inventory_status(&inventory)));
    }
    let problems = inventory.problems.iter().map(|problem| &problem.message);
    for text in inventory.warnings.iter().chain(problems) {
        output::warning(&Diagnostic::new(text));
    }
    let out = args.out.clone().unwrap_or_else(run::new_folder);
    let _supervisor = options::supervise()?;
    run::catch_signals()?;
    let found = bisect(names.len(), |stack| {
        args.attempt(&names[stack], &inventory, &out)
    });
    let (conclusion, exit) = match found {
        Ok(found) => conclude(found, &names),
        Err(_) if harness_process::stop::is_requested() => {
            ("Cannot tell: interrupted.".into(), Exit::Incomplete)
        }
        Err(error) => return Err(error),
    };
    output::print(|text| {
        writeln!(
            text,
            "\n{conclusion}\nRecords: {}",
            text::display_path(&out)
        )
    })?;
    Ok(output::status(exit))
}

impl Args {
    fn attempt(&self, stack: &str, inventory: &Inventory, out: &Path) -> Result<Trial, Diagnostic> {
        let say =
            |line: String| output::print(|text| writeln!(text, "{stack}: {}", clean::line(&line)));
        let devices = inventory.devices.iter().map(|member| &*member.device);
        let devices: Vec<_> = devices
            .filter(|device| device.id.stack.as_deref() == Some(stack))
            .collect();
        let Some(first) = devices.first() else {
            return say("cannot tell: it has no device".into()).map(|()| Trial::default());
        };
        let record = self.run_on(&devices, &out.join(stack))?;
        let trial = Trial::of(&record);
        let results = trial.passed.len() + trial.failed.len();
        let summary = match trial.failed.first_key_value() {
            Some((_, signature)) => {
                let verb = if trial.is_flaky { "flaky" } else { "fails" };
                format!(
                    "{verb} in {} of {}: {signature}",
                    trial.failed.len(),
                    text::count(results, "case")
                )
            }
            None if trial.ran() => format!("passes {}", text::count(self.repeat, "time")),
            None => format!(
                "cannot tell: {}",
                record
                    .results
                    .first()
                    .map_or("no test was selected", |result| &result.judgement.reason)
            ),
        };
        say(format!("{summary} ({})", first.description())).map(|()| trial)
    }

    fn run_on(&self, devices: &[&Device], folder: &Path) -> Result<Record, Diagnostic> {
        let tests = &self.plan.tests;
        let filters = [("filter", &tests.filter), ("filter-out", &tests.filter_out)];
        let mut command = harness_process::this_program();
        command
            .args(["run", "--repeat", &self.repeat.to_string(), "--out"])
            .arg(folder)
            .args(
                self.plan
                    .repeat_options()
                    .iter()
                    .map(|word| text::to_os(word)),
            )
            .arg(format!(
                "--probe-timeout={}",
                self.plan.devices.probe_timeout.as_secs_f64()
            ))
            .args(
                devices
                    .iter()
                    .map(|device| format!("--device={}", device.id)),
            )
            .args(
                filters.iter().filter_map(|(option, pattern)| {
                    Some(format!("--{option}={}", pattern.as_ref()?))
                }),
            )
            .args(
                tests
                    .case
                    .iter()
                    .map(|(name, value)| format!("--case={name}={value}")),
            )
            .args(tests.shard.map(|shard| format!("--shard={shard}")))
            .args(tests.retry_skipped.then_some("--retry-skipped"))
            .arg("--")
            .args(&self.plan.paths);
        let ran = harness_process::run(command, None, OUTPUT_LIMIT)
            .map_err(|error| Diagnostic::new(format!("cannot start a run: {error}")))?;
        let left_a_record = [Exit::Success, Exit::Unexpected, Exit::Incomplete]
            .map(|exit| Ok(harness_process::Status::Exit(exit as _)));
        if !left_a_record.contains(&ran.status) {
            let cause = ran
                .stderr
                .lines()
                .find_map(|line| line.strip_prefix("error: "));
            return Err(Diagnostic::new(cause.map_or_else(
                || format!("a run failed: {}", ran.ending()),
                str::to_owned,
            )));
        }
        Record::open(folder)
    }
}

fn conclude(found: Bisection, names: &[String]) -> (String, Exit) {
    match found {
        Bisection::TooFew => (
            "Cannot tell: fewer than two stacks could run it.".into(),
            Exit::Incomplete,
        ),
        Bisection::NoChange { fails } => {
            let verb = if fails { "fails" } else { "passes" };
            (
                format!("No change: it {verb} on the oldest and on the newest stack that ran it."),
                Exit::Unexpected,
            )
        }
        Bisection::Changed {
            fixed,
            before,
            after,
            cases,
        } => {
            let (now, then) = if fixed {
                ("fixed", "bad")
            } else {
                ("bad", "good")
            };
            let candidates = &names[before + 1..=after];
            let (mut text, exit) = match candidates {
                [name] => (format!("The first {now} stack is {name}"), Exit::Success),
                _ => (
                    format!("The first {now} stack is one of {}", candidates.join(", ")),
                    Exit::Incomplete,
                ),
            };
            text += &format!("; the last {then} one is {}.", names[before]);
            text.extend(
                cases
                    .iter()
                    .take(MOST_CASES)
                    .map(|case| format!("\n  {}", clean::line(case))),
            );
            text.extend(
                (cases.len() > MOST_CASES)
                    .then(|| format!("\n  and {} more", cases.len() - MOST_CASES)),
            );
            (text, exit)
        }
    }
}
