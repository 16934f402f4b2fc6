//! Preparing the suites of a run that have lit's configs.

use std::path::PathBuf;
use std::sync::Arc;

use harness_inventory::{DeviceFinder, Inventory, SelectedDevice};
use harness_judge::Expectations;
use harness_lit::{LitSuite, Loaded, Planner, SyclDevices, stage_param};
use harness_model::{Diagnostic, text};
use harness_plan::{Plan, Stage};
use harness_record::SuiteStamp;

use crate::PlanRequest;

pub(crate) struct LitSuites {
    loaded: Loaded,
    /// The devices that the results are stamped with.
    stamp: Vec<Arc<SelectedDevice>>,
    sycl_devices: SyclDevices,
}

impl LitSuites {
    /// `None` if there is no such path.
    pub fn load(
        paths: &[PathBuf],
        request: &PlanRequest,
        finder: &mut DeviceFinder,
    ) -> Result<Option<Self>, Diagnostic> {
        let Some(first) = paths.first() else {
            return Ok(None);
        };
        let stage = request.planning.stage;
        let params = request.lit.params.iter().cloned();
        let loaded = harness_lit::load(harness_lit::LoadOptions {
            paths: paths.iter().map(text::embed).collect(),
            features: request.features.clone(),
            params: params.chain(stage.map(stage_param)).collect(),
            list_cases: true,
            ..request.lit.clone()
        })?;
        loaded.check_paths()?;
        if stage.is_some_and(|stage| !loaded.is_in_stage(stage)) {
            let path = text::display_path(first);
            return Err(Diagnostic::new(format!(
                "--stage cannot split {path}, whose lit format has no such mode"
            )));
        }
        let stamp = if loaded.is_all_sycl() {
            Vec::new()
        } else {
            stamp(&request.devices, finder)?
        };
        let sycl_devices = loaded.sycl_devices(finder)?;
        Ok(Some(Self {
            loaded,
            stamp,
            sycl_devices,
        }))
    }

    /// What a reader of the results should know.
    pub fn warnings(&self, request: &PlanRequest) -> Vec<String> {
        let builds_by_param = request.planning.stage.is_none()
            && !self.loaded.tests().is_empty()
            && self.loaded.is_in_stage(Stage::Build);
        let mut warnings = self.loaded.misfits();
        warnings.extend(builds_by_param.then(|| crate::stage::WARNING.to_owned()));
        warnings
    }

    /// The name of a suite in which this feature is false.
    pub fn lacking(&self, feature: &str) -> Option<&str> {
        let mut suites = self.loaded.suites().iter();
        Some(&suites.find(|suite| !suite.features.contains(feature))?.name)
    }

    /// Adds its suites to `stamps`.
    pub fn plan(
        self,
        request: &PlanRequest,
        inventory: &Inventory,
        stamps: &mut Vec<SuiteStamp>,
    ) -> Result<Plan, Diagnostic> {
        // lit's configs declare no features that are false here, so any name is accepted.
        let read = |folder: &PathBuf| Expectations::parse(&Expectations::read_files(folder)?, None);
        let expectations = request
            .expectations
            .as_ref()
            .map(read)
            .transpose()?
            .unwrap_or_default()
            .with_labels(request.labels.clone());
        let devices = inventory.devices.len();
        let planner = Planner::new(
            &self.loaded,
            &request.planning,
            &expectations,
            self.stamp,
            devices,
        )
        .on(self.sycl_devices);
        let plan = planner.plan_all();
        let folder = request
            .expectations
            .as_ref()
            .and_then(|folder| folder.canonicalize().ok());
        for stamp in suite_stamps(&self.loaded, &planner, &plan) {
            if stamps.iter().any(|other| other.name == stamp.name) {
                return Err(
                    Diagnostic::new(format!("two suites are named `{}`", stamp.name))
                        .hint("give each its own name"),
                );
            }
            stamps.push(SuiteStamp {
                expectations: folder
                    .as_ref()
                    .map(|folder| text::display_name(folder.as_os_str())),
                ..stamp
            });
        }
        Ok(plan)
    }
}

/// Such a suite picks its devices itself and runs each test once, so all that the command line can
/// do is say which driver that is. Unless it does, nothing is probed.
fn stamp(
    request: &harness_inventory::DeviceOptions,
    finder: &mut DeviceFinder,
) -> Result<Vec<Arc<SelectedDevice>>, Diagnostic> {
    if request.selectors.is_empty() && request.inventory.is_none() && request.stacks.is_none() {
        return Ok(Vec::new());
    }
    let devices = finder.devices(None);
    let differs = |other: &&Arc<SelectedDevice>| {
        !other.is_partner_of(&devices[0]) || other.device.driver != devices[0].device.driver
    };
    match devices.iter().skip(1).find(differs) {
        None => Ok(devices),
        Some(other) => {
            let [one, other] = [&devices[0], other].map(|selected| &selected.device.id);
            Err(Diagnostic::new(format!(
                "the results of a suite with lit's configs are stamped with one driver, and {one} and {other} have different ones"
            ))
            .hint(format!("name the device that the suite uses, as in `--device {one}`")))
        }
    }
}

/// What a record says about the suites of `plan`.
pub fn suite_stamps(loaded: &Loaded, planner: &Planner, plan: &Plan) -> Vec<SuiteStamp> {
    let configs = loaded.digest();
    let stamp = |(position, suite): (usize, &LitSuite)| {
        let name = planner.suite_name(position);
        let tests = plan
            .slots
            .iter()
            .map(|slot| &slot.test)
            .filter(|test| test.suite == name);
        let parts = tests.flat_map(|test| [&test.name, " ", &test.digest, "\n"]);
        SuiteStamp {
            name: name.to_owned(),
            root: text::display_name(suite.source_root.as_os_str()),
            digest: text::digest(parts.chain([&*configs]).collect::<String>().as_bytes()),
            features: suite.features.clone(),
            expectations: None,
        }
    };
    let mut stamps: Vec<_> = loaded.suites().iter().enumerate().map(stamp).collect();
    stamps.sort_by(|a, b| a.name.cmp(&b.name));
    stamps.dedup_by(|a, b| a.name == b.name);
    stamps
}
