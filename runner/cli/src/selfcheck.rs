//! `harness selfcheck`.

use std::path::PathBuf;

use harness_kernels::fault::Fault;
use harness_model::{Diagnostic, Exit};
use harness_selfcheck::Selfcheck;

use crate::{bundled, output};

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
    let temporary = tempfile::tempdir()
        .map_err(|error| Diagnostic::new(format!("cannot start the self-check: {error}")))?;
    let scratch = temporary.path();
    if args.suites.is_none() {
        bundled::write(&bundled::files(), scratch)?;
    }
    let selfcheck = Selfcheck {
        faults: &args.faults,
        all_cases: args.all_cases,
        suites: args.suites.clone().unwrap_or(scratch.join("suites")),
        out: args.out.clone().unwrap_or(scratch.join("records")),
    };
    harness_selfcheck::run(&selfcheck, &output::line)
}
