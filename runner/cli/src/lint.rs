//! `harness lint`.

use std::path::PathBuf;
use std::process::ExitCode;

use harness_inventory::read_inventory;
use harness_lint::{LintOptions, lint};
use harness_model::{Diagnostic, text};
use harness_report::files::{ReportFile, is_stdout};
use harness_report::{Level, draw};

use crate::output;

/// Find mistakes in tests without running them; exits 1 on a finding
#[derive(clap::Args)]
#[command(after_help = "Examples:
  harness lint suites --inventory node-a.json --inventory node-b.json
  harness lint build/test --accepted lint-accepted.txt --github")]
pub struct Args {
    /// Suites of either kind, or folders and tests in them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Also report tests that run on no device of these inventories; may be repeated
    #[arg(long, value_name = "FILE")]
    inventory: Vec<PathBuf>,
    /// A feature that runs get from their command line
    #[arg(long, value_name = "NAME")]
    feature: Vec<String>,
    /// Check the rules in this folder, in place of the suite's
    #[arg(long, value_name = "DIR")]
    expectations: Option<PathBuf>,
    /// A parameter for lit's configs; may be repeated
    #[arg(short = 'D', long, value_name = "NAME[=VALUE]")]
    param: Vec<String>,
    /// Leave out the findings that this file lists
    #[arg(long, value_name = "FILE")]
    accepted: Option<PathBuf>,
    /// Add today's findings to the file of --accepted
    #[arg(long, requires = "accepted")]
    accept: bool,
    /// Also write the findings as JSON; `-` is standard output
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Print the findings as GitHub's annotations
    #[arg(long)]
    github: bool,
}

pub fn run(args: &Args) -> Result<ExitCode, Diagnostic> {
    let mut devices = Vec::new();
    for path in &args.inventory {
        let reading = read_inventory(path)?;
        reading.warnings.iter().for_each(output::warning);
        devices.extend(reading.devices);
    }
    let supervisor = harness_run::supervise()?;
    let mut findings = lint(&LintOptions {
        paths: args.paths.clone(),
        devices,
        features: args.feature.clone(),
        expectations: args.expectations.clone(),
        params: args.param.clone(),
    })?;
    drop(supervisor);
    if findings.unread > 0 {
        output::warning(&Diagnostic::new(format!(
            "lint leaves out {} that only the Python of their format can read",
            text::count(findings.unread, "test")
        )));
    }
    match &args.accepted {
        Some(file) if args.accept => findings.accept(file)?,
        Some(file) => findings.remove_accepted(file)?,
        None => {}
    }
    if let Some(path) = &args.json {
        ReportFile::create(path)?.write(|out| findings.write_json(out))?;
    }
    if args.json.as_deref().is_some_and(is_stdout) {
        output::remark(&findings.summary());
    } else {
        output::print(|out| {
            if args.github {
                findings.write_github(out)?;
            }
            for finding in findings.list.iter().filter(|_| !args.github) {
                writeln!(
                    out,
                    "{}\n",
                    draw(&finding.shown(), Level::Warning).trim_end()
                )?;
            }
            writeln!(out, "{}", findings.summary())
        })?;
    }
    Ok(output::status(findings.exit()))
}
