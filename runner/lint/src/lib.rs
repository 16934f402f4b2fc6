//! What is wrong in a suite, found without running it or probing a device.
//!
//! A finding must be a mistake on every machine, since a linter that cries wolf is switched off.

mod accepted;
mod check_lines;
mod conditions;
mod findings;
mod lit_test;
mod own_test;
mod rules;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use harness_lit::LoadOptions;
use harness_model::{Device, Diagnostic, text};
use harness_rules::Expectations;
use harness_suite::discover;

pub use findings::{Finding, Findings};
use own_test::OwnSuite;

#[derive(Default)]
pub struct LintOptions {
    pub paths: Vec<PathBuf>,
    /// If there are any, a test that runs on none of them is a finding.
    pub devices: Vec<Device>,
    /// Those that runs get from their command line.
    pub features: Vec<String>,
    /// Replaces each suite's own folder of rules.
    pub expectations: Option<PathBuf>,
    /// For lit's configs.
    pub params: Vec<String>,
}

/// Reading lit's configs starts Python, so call it while a supervisor of processes lives.
pub fn lint(options: &LintOptions) -> Result<Findings, Diagnostic> {
    let discovery = discover(&options.paths)?;
    let mut findings = Findings::default();
    // By folder: its rules, and the tests with a MATRIX that they are for.
    let mut folders = BTreeMap::new();
    let of_all = discovery.suites.iter();
    let of_all: BTreeSet<_> = of_all
        .flat_map(|found| found.suite.feature_names())
        .collect();
    for found in &discovery.suites {
        let suite = OwnSuite::new(found, &options.features, &options.devices);
        let matrices = suite.check(&mut findings);
        if let Some(folder) = options
            .expectations
            .as_ref()
            .or(found.suite.expectations.as_ref())
        {
            let key = folder.canonicalize().ok();
            if !folders.contains_key(&key) {
                let rules = suite.expectations(folder, of_all.iter().cloned())?;
                folders.insert(key.clone(), (rules, Vec::new()));
            }
            folders.entry(key).or_default().1.extend(matrices);
        }
    }
    if !discovery.lit_paths.is_empty() {
        let loaded = harness_lit::load(LoadOptions {
            paths: discovery.lit_paths.iter().map(text::embed).collect(),
            params: options.params.clone(),
            features: options.features.clone(),
            ..LoadOptions::default()
        })?;
        loaded.check_paths()?;
        lit_test::check(&loaded, &mut findings);
        if let Some(folder) = options.expectations.as_ref().filter(|_| folders.is_empty()) {
            // lit's configs declare no features that are false here, so any name is accepted.
            let rules = Expectations::parse(&Expectations::read_files(folder)?, None)?;
            folders.insert(None, (rules, Vec::new()));
        }
    }
    let of_runs: BTreeSet<_> = of_all.iter().chain(&options.features).collect();
    for (expectations, matrices) in folders.values() {
        findings.extend(rules::expired(expectations));
        findings.extend(rules::misspelt_cases(expectations, matrices, &of_runs));
    }
    Ok(findings)
}
