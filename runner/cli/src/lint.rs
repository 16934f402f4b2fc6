//! `harness lint`.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;

use harness_inventory::read_inventory;
use harness_judge::Expectations;
use harness_lint::{OwnSuite, expired_rules, lit_findings};
use harness_model::{Diagnostic, Exit, text};
use harness_report::{Level, draw};
use harness_suite::discover;

use crate::output;

/// Find mistakes in tests without running them; exits 1 on a finding
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  harness lint suites --inventory node-a.json --inventory node-b.json"
)]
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
}

pub fn run(args: &Args) -> Result<ExitCode, Diagnostic> {
    let mut devices = Vec::new();
    for path in &args.inventory {
        let reading = read_inventory(path)?;
        reading.warnings.iter().for_each(output::warning);
        devices.extend(reading.devices);
    }
    let discovery = discover(&args.paths)?;
    let (mut findings, mut tests, mut checked_folders) = (Vec::new(), 0, BTreeSet::new());
    for found in &discovery.suites {
        let suite = OwnSuite::new(found, &args.feature, &devices);
        findings.extend(suite.findings());
        tests += found.files.len();
        let folder = args
            .expectations
            .as_ref()
            .or(found.suite.expectations.as_ref());
        if let Some(folder) =
            folder.filter(|folder| checked_folders.insert(folder.canonicalize().ok()))
        {
            let of_all = discovery
                .suites
                .iter()
                .flat_map(|found| found.suite.feature_names());
            findings.extend(expired_rules(&suite.expectations(folder, of_all)?));
        }
    }
    if !discovery.lit_paths.is_empty() {
        let of_tests = args.lit_tests(&discovery.lit_paths)?;
        tests += of_tests.len();
        findings.extend(of_tests.into_iter().flatten());
        if let Some(folder) = args
            .expectations
            .as_ref()
            .filter(|_| checked_folders.is_empty())
        {
            // lit's configs declare no features that are false here, so any name is accepted.
            let files = Expectations::read_files(folder)?;
            findings.extend(expired_rules(&Expectations::parse(&files, None)?));
        }
    }
    output::print(|out| {
        findings.iter().try_for_each(|finding| {
            writeln!(out, "{}\n", draw(finding, Level::Warning).trim_end())
        })?;
        writeln!(
            out,
            "{} in {}",
            text::count(findings.len(), "finding"),
            text::count(tests, "test")
        )
    })?;
    Ok(output::status(match (findings.len(), tests) {
        (0, 0) => Exit::Incomplete,
        (0, _) => Exit::Success,
        _ => Exit::Unexpected,
    }))
}

impl Args {
    /// The findings of each test that can be read, in suites with lit's configs.
    fn lit_tests(&self, paths: &[PathBuf]) -> Result<Vec<Vec<Diagnostic>>, Diagnostic> {
        let _supervisor = harness_run::supervise()?;
        let loaded = harness_lit::load(harness_lit::LoadOptions {
            paths: paths.iter().map(text::embed).collect(),
            params: self.param.clone(),
            features: self.feature.clone(),
            ..harness_lit::LoadOptions::default()
        })?;
        loaded.check_paths()?;
        let findings = lit_findings(&loaded);
        if let unread @ 1.. = loaded.tests().len() - findings.len() {
            output::warning(&Diagnostic::new(format!(
                "lint leaves out {} that only the Python of their format can read",
                text::count(unread, "test")
            )));
        }
        Ok(findings)
    }
}
