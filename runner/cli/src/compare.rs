//! `harness compare`.

use std::path::PathBuf;
use std::process::ExitCode;

use harness_model::Diagnostic;
use harness_record::Record;
use harness_report::files::is_stdout;
use harness_triage::Comparison;

use crate::{output, report};

/// Show what changed between two runs; exits 1 on a regression or lost coverage
#[derive(clap::Args)]
#[command(after_help = "Example:\n  harness compare nightly/monday nightly/tuesday")]
pub struct Args {
    /// The earlier record, or a folder of its shards
    old: PathBuf,
    /// The later one
    new: PathBuf,
    /// Write every change as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Also fail if a metric or a test's time is worse by more than this [default: 10]
    #[arg(long, value_name = "PERCENT", num_args = 0..=1, default_missing_value = "10", value_parser = percent)]
    fail_on_slowdown: Option<f64>,
    /// Cut no list short
    #[arg(short, long)]
    verbose: bool,
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_end_matches('%').parse().ok();
    number
        .filter(|number: &f64| number.is_finite() && *number >= 0.0)
        .ok_or("expected a percentage such as 20")
}

pub fn run(args: &Args) -> Result<ExitCode, Diagnostic> {
    let (old, new) = rayon::join(
        || Record::open_all(&[&args.old]),
        || Record::open_all(&[&args.new]),
    );
    let comparison = Comparison::of(&old?, &new?, args.fail_on_slowdown);
    if let Some(path) = &args.json {
        report::save(path, |out| output::json(&comparison, out))?;
    }
    if args.json.as_ref().is_none_or(|path| !is_stdout(path)) {
        output::print(|out| comparison.write_text(args.verbose, out))?;
    }
    Ok(output::status(comparison.exit()))
}
