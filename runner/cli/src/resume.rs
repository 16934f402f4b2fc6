//! `harness resume`.

use std::path::PathBuf;
use std::process::ExitCode;

use harness_model::Diagnostic;
use harness_record::{Array, Header};
use harness_run::Start;
use harness_run::spec::{PaceSpec, ReportSpec, RunSpec};

use crate::run;

/// Finish a run that was interrupted or killed, repeating no finished test
#[derive(clap::Args)]
#[command(after_help = "Example:\n  harness resume .harness/runs/20261201-020000123-4711")]
pub struct Args {
    /// The run's record
    #[arg(value_name = "DIR")]
    record: PathBuf,
    #[command(flatten)]
    pace: PaceSpec,
    #[command(flatten)]
    reports: ReportSpec,
    /// The batch script of a Slurm run adds these two, which are private.
    #[arg(long, hide = true)]
    as_shard: Option<usize>,
    #[arg(long, hide = true)]
    granted_gpus: Option<usize>,
}

pub fn run(args: Args) -> Result<ExitCode, Diagnostic> {
    let header = match Array::is_at(&args.record) {
        true => Array::open(&args.record)?.header,
        false => Header::read(&args.record)?,
    };
    let mut spec = RunSpec::resumed(&header, args.pace, args.reports)?;
    let Some(index) = args.as_shard else {
        return run::show(&spec, &args.record, Start::Resume);
    };
    spec.plan.devices.granted_gpus = args.granted_gpus;
    // The submitter writes the reports, from all shards.
    for file in spec.reports.files_mut() {
        *file = None;
    }
    run::show(&spec, &args.record, Start::Shard(index))
}
