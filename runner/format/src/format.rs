//! What every format is given, and what it gives back.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use harness_inventory::Inventory;
use harness_model::SuiteStamp;
use harness_model::{Diagnostic, text};
use harness_plan::{Delegate, Plan};

use crate::BuildTrees;

/// The suites of one format in a run, with their configs read and their devices found.
pub(crate) trait Format {
    /// What each of its suites says about a feature that the run requires.
    fn ask_for(&self, feature: &str) -> Vec<FeatureAnswer<'_>>;

    /// Adds the results of its tests to the run, and a stamp for each of its suites.
    fn plan(&self, request: &PlanRequest, run: &mut Prepared) -> Result<(), Diagnostic>;
}

pub(crate) struct FeatureAnswer<'a> {
    pub suite: &'a str,
    pub holds: bool,
    /// The suite lists the feature among those that it knows. lit's configs have no such list.
    pub is_declared: bool,
}

/// Which tests to plan, on which devices.
#[derive(Clone, Debug, Default)]
pub struct PlanRequest {
    pub paths: Vec<PathBuf>,
    /// The paths are test programs of this format, with no config.
    pub format: Option<harness_plan::ProgramFormat>,
    pub devices: harness_inventory::DeviceOptions,
    pub planning: harness_plan::Options,
    pub features: Vec<String>,
    pub required_features: Vec<String>,
    /// Replaces each suite's own folder.
    pub expectations: Option<PathBuf>,
    /// The run's labels, over which rules may range.
    pub labels: BTreeMap<String, String>,
    /// For suites with lit's configs; its paths and features are taken from above.
    pub lit: harness_lit::LoadOptions,
    /// Only find what is wrong with the input: the tests are to run on other machines, so no
    /// device is probed and no feature is detected.
    pub is_rehearsal: bool,
}

/// A run that is ready to start.
#[derive(Default)]
pub struct Prepared {
    pub plan: Plan,
    /// With the problems and warnings of all of the preparation.
    pub inventory: Inventory,
    pub suites: Vec<SuiteStamp>,
    pub trees: BuildTrees,
    /// The Python that read lit's configs. It must live until the run ends, since what a config made,
    /// such as a temporary folder, may go when it does.
    pub delegate: Option<Arc<dyn Delegate>>,
}

impl Prepared {
    /// Adds a suite's stamp, with the folder that its rules came from.
    pub(crate) fn add_suite(
        &mut self,
        stamp: SuiteStamp,
        rules: Option<&Path>,
    ) -> Result<(), Diagnostic> {
        if self.suites.iter().any(|other| other.name == stamp.name) {
            let message = format!("two suites are named `{}`", stamp.name);
            return Err(Diagnostic::new(message).hint("give each its own name"));
        }
        let folder = rules.and_then(|folder| folder.canonicalize().ok());
        self.suites.push(SuiteStamp {
            expectations: folder.map(|folder| text::display_name(folder.as_os_str())),
            ..stamp
        });
        Ok(())
    }
}
