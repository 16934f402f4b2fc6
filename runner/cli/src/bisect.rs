//! `harness bisect`.

use std::path::PathBuf;

use harness_model::{Diagnostic, Exit, Problem, ProblemKind, text};
use harness_run::spec::{PlanSpec, RunSpec, values};
use harness_triage::PASSES_TO_LIFT;

use crate::{output, run};

/// Find the first of --stacks on which a test fails, or the first on which it passes
#[derive(clap::Args)]
#[command(
    mut_arg("stacks", |stacks| stacks.required(true).hide_short_help(false).help("The drivers to search, oldest first: [[stack]] tables, each with a name and an env")),
    after_help = "Example:\n  harness bisect suites/usm/memops2d/copy2d.test --stacks stacks.toml\n\n\
        Exit status: 0 found, 1 the oldest and newest stack agree, 2 bad input, 3 cannot tell."
)]
pub struct Args {
    /// How often to run it on each stack; one failure makes a stack bad
    #[arg(long, value_name = "N", value_parser = values::at_least_one, default_value_t = PASSES_TO_LIFT)]
    repeat: usize,
    /// The folder for the records, one for each stack tried [default: .harness/runs/<id>]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    plan: PlanSpec,
}

pub fn run(args: &Args) -> Result<Exit, Diagnostic> {
    let inventory = run::preview(&args.plan)?.inventory;
    // A stack with no device is passed over, but a feature is missing on all alike.
    let is_feature = |problem: &Problem| problem.kind == ProblemKind::MissingFeature;
    if inventory.problems.iter().any(is_feature) {
        return Ok(output::inventory_status(&inventory));
    }
    let problems = inventory.problems.iter().map(|problem| &problem.message);
    for text in inventory.warnings.iter().chain(problems) {
        output::warning(&Diagnostic::new(text));
    }
    let spec = RunSpec {
        plan: args.plan.clone(),
        repeat: Some(args.repeat),
        ..RunSpec::default()
    };
    let out = args.out.clone().unwrap_or_else(harness_run::new_folder);
    let (conclusion, exit) = harness_bisect::search(&spec, &inventory, &out, output::line)?;
    let out = text::display_path(&out);
    output::line(&format!("\n{conclusion}\nRecords: {out}")).map(|()| exit)
}
