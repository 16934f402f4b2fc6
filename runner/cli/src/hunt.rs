//! `harness hunt` and `harness reduce`.

use harness_hunt::{HuntSpec, ReduceSpec};
use harness_model::{Diagnostic, Exit};
use harness_run::spec::ReportSpec;

use crate::output;
use crate::report::Reports;

/// Generate tests, and write those that a driver gets wrong, reduced, as a suite
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  harness hunt --device opencl:0 --max-time 300 --write findings\n  harness run findings\n\n\
        Exit status: 0 nothing new, 1 a new finding, 2 bad input, 3 incomplete."
)]
pub struct HuntArgs {
    #[command(flatten)]
    spec: HuntSpec,
    #[command(flatten)]
    reports: ReportSpec,
}

/// Shrink a failing kernel test while it fails in the same way
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  harness reduce bugs/scan.cl --device opencl:0 --write bugs/scan-small.cl\n\n\
        Exit status: 0 written, 1 the test does not fail, 2 bad input, 3 incomplete."
)]
pub struct ReduceArgs {
    #[command(flatten)]
    spec: ReduceSpec,
}

pub fn hunt(args: &HuntArgs) -> Result<Exit, Diagnostic> {
    let reports = Reports::open(&args.reports)?;
    Ok(reports.write(&harness_hunt::hunt(&args.spec, &output::remark)?))
}

pub fn reduce(args: &ReduceArgs) -> Result<Exit, Diagnostic> {
    harness_hunt::reduce_test(&args.spec, &output::remark).map(|()| Exit::Success)
}
