//! What intel/llvm's end-to-end format says about its devices and tests.
//!
//! `python/harness_lit/sycl.py` asks the format for each device's script.

use std::collections::{BTreeMap, BTreeSet};

use harness_model::text;
use harness_plan::Stage;
use serde::Deserialize;

use crate::Loaded;

#[derive(Debug, Deserialize)]
pub struct SyclConfig {
    mode: String,
    pub devices: Vec<SyclDevice>,
    /// The command line of its `sycl-ls`.
    pub lister: String,
}

#[derive(Debug, Deserialize)]
pub struct SyclDevice {
    /// As in `sycl_devices`: `opencl:cpu`, `level_zero_v2:gpu`, `level_zero:1`.
    pub name: String,
    /// Those that it has besides the config's.
    pub features: BTreeSet<String>,
}

/// What the format says of a test on one device.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Answer {
    Unsupported(String),
    Unresolved(String),
    Script {
        /// Each with whether it uses a device.
        lines: Vec<(String, bool)>,
        is_xfail: bool,
        retries: u32,
    },
}

fn mode_of(stage: Stage) -> &'static str {
    match stage {
        Stage::Build => "build-only",
        Stage::Run => "run-only",
    }
}

/// The parameter that puts the format into its own mode for a stage.
pub fn stage_param(stage: Stage) -> String {
    format!("test-mode={}", mode_of(stage))
}

impl Loaded {
    fn sycl_configs(&self) -> impl Iterator<Item = Option<&SyclConfig>> {
        let configs = self.listing.configs.iter();
        configs.map(|config| config.sycl.as_ref())
    }

    /// Whether every test has this format, and so needs to be told of no device.
    pub fn is_all_sycl(&self) -> bool {
        self.sycl_configs().all(|config| config.is_some())
    }

    /// Whether every test has this format, in its mode for `stage`.
    pub fn is_in_stage(&self, stage: Stage) -> bool {
        let mut configs = self.sycl_configs();
        configs.all(|config| config.is_some_and(|config| config.mode == mode_of(stage)))
    }

    /// The positions of the suites that have a config in this format, or of those that have none.
    pub fn suites_by_format(&self, is_sycl: bool) -> Vec<usize> {
        let has_it = |suite| {
            self.listing
                .configs
                .iter()
                .any(|config| config.suite == suite && config.sycl.is_some())
        };
        (0..self.suites().len())
            .filter(|&suite| has_it(suite) == is_sycl)
            .collect()
    }

    /// One for each reason why tests of this format cannot be split by device.
    pub fn misfits(&self) -> Vec<String> {
        let mut counts = BTreeMap::<_, usize>::new();
        let specials = self.tests().iter().filter_map(|test| test.special.as_ref());
        for cause in specials.filter_map(|special| special.misfit.as_ref()) {
            *counts.entry(cause).or_default() += 1;
        }
        let warning = |(cause, count)| {
            let tests = text::count(count, "test");
            format!(
                "the SYCL format does not fit our hook for {tests}: {cause}; each runs whole, with one verdict for all devices"
            )
        };
        counts.into_iter().map(warning).collect()
    }
}
