//! intel/llvm's end-to-end format: one verdict for each test and device, from one compilation.
//!
//! `python/harness_lit/sycl.py` asks the format for each device's script. Here the devices are
//! found, and the scripts become one job.

mod steps;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::sync::Arc;

use harness_inventory::{DeviceFinder, Lister, NamedDevice, SelectedDevice};
use harness_model::{Diagnostic, Judgement, Place, Slot, Test, Verdict, text};
use harness_plan::{Folder, Job, Plan, SelectedDevices, Stage};
use serde::Deserialize;

use crate::condition::evaluate;
use crate::directives::Directives;
use crate::planner::Subject;
use crate::shtest::command_of;
use crate::{Loaded, Planner};
use steps::{Line, steps};

#[derive(Debug, Deserialize)]
pub(crate) struct SyclConfig {
    mode: String,
    devices: Vec<SyclDevice>,
    /// The command line of its `sycl-ls`.
    lister: String,
}

#[derive(Debug, Deserialize)]
struct SyclDevice {
    /// As in `sycl_devices`: `opencl:cpu`, `level_zero_v2:gpu`, `level_zero:1`.
    name: String,
    /// Those that it has besides the config's.
    features: BTreeSet<String>,
}

/// What the format says of a test on one device.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Answer {
    Unsupported(String),
    Unresolved(String),
    Script {
        /// Each with whether it uses a device.
        lines: Vec<(String, bool)>,
        is_xfail: bool,
        retries: u32,
    },
}

/// The selected devices, by their names in `sycl_devices`.
pub type SyclDevices = BTreeMap<String, Arc<SelectedDevice>>;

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

    /// Finds the devices of `sycl_devices` with the suite's own `sycl-ls`.
    pub fn sycl_devices(&self, finder: &mut DeviceFinder) -> Result<SyclDevices, Diagnostic> {
        let mut wanted = BTreeMap::new();
        let mut lister = None;
        for config in &self.listing.configs {
            let Some(sycl) = &config.sycl else { continue };
            for device in &sycl.devices {
                wanted.entry(&device.name).or_insert_with(|| device.named());
                lister.get_or_insert_with(|| Lister {
                    command: sycl.lister.clone(),
                    folder: self.suites()[config.suite].source_root.clone(),
                    environment: config.environment.clone(),
                });
            }
        }
        let Some(lister) = lister else {
            return Ok(SyclDevices::new());
        };
        let (names, wanted): (Vec<_>, Vec<_>) = wanted.into_iter().unzip();
        let found = names.into_iter().zip(finder.named(lister, &wanted)?);
        Ok(found
            .filter_map(|(name, selected)| Some((name.clone(), selected?)))
            .collect())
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

impl SyclDevice {
    /// `level_zero_v2:gpu` is the device `level_zero:gpu` through the adapter `v2`.
    fn named(&self) -> NamedDevice {
        let (backend, which) = self.name.split_once(':').unwrap_or((&self.name, "*"));
        let is_number = |(_, number): &(&str, &str)| number.parse::<u32>().is_ok();
        let adapter = backend.rsplit_once("_v").filter(is_number);
        NamedDevice {
            selector: format!("{}:{which}", adapter.map_or(backend, |(plain, _)| plain)),
            stack: adapter.map(|(_, number)| format!("v{number}")),
            features: self.features.clone(),
        }
    }
}

impl Planner<'_> {
    pub(crate) fn add_sycl(
        &self,
        subject: &Subject,
        sycl: &SyclConfig,
        answers: &[Answer],
        plan: &mut Plan,
    ) {
        let Some(test) = self.select(subject, &subject.test.name) else {
            return;
        };
        let source = fs::read(&subject.source).unwrap_or_default();
        let test = Arc::new(Test {
            digest: text::digest(&source),
            ..test
        });
        let (mut targets, mut scripts, mut most_retries) = (Vec::new(), Vec::new(), 0);
        for (device, answer) in sycl.devices.iter().zip(answers) {
            let Some(selected) = self.sycl_devices.get(&device.name) else {
                continue;
            };
            let slot = Slot {
                test: test.clone(),
                case: None,
                devices: [selected.device.clone()].into(),
            };
            let not_run =
                |verdict, reason: &str| Judgement::not_run(verdict, reason.replace('\n', " "));
            match answer {
                Answer::Unsupported(reason) => {
                    plan.settle(slot, not_run(Verdict::Unsupported, reason))
                }
                Answer::Unresolved(reason) => {
                    plan.settle(slot, not_run(Verdict::Unresolved, reason))
                }
                Answer::Script { lines, .. }
                    if lines
                        .iter()
                        .all(|(line, _)| command_of(line).text.is_empty()) =>
                {
                    plan.settle(
                        slot,
                        not_run(
                            Verdict::Unsupported,
                            "nothing ran: every RUN line is empty here",
                        ),
                    );
                }
                Answer::Script {
                    lines,
                    is_xfail,
                    retries,
                } => {
                    let xfail = is_xfail.then(|| xfail_line(subject, &source, device));
                    let devices: SelectedDevices = [selected.clone()].into();
                    if let Some(target) = self.enter(subject, slot, devices, xfail, plan) {
                        let line = |(text, uses_device): &(String, bool)| Line {
                            command: command_of(text),
                            uses_device: *uses_device,
                        };
                        scripts.push(lines.iter().map(line).collect());
                        targets.push(target);
                        most_retries = most_retries.max(*retries);
                    }
                }
            }
        }
        if !targets.is_empty() {
            let device_of = |&target: &usize| targets[target].devices[0].clone();
            let steps = steps(&scripts)
                .into_iter()
                .map(|step| step.on(device_of))
                .collect();
            plan.jobs.push(Job {
                config: self.job_config(subject, most_retries, None),
                scratch: Folder::new(&self.options.scratch, &test),
                targets,
                steps,
            });
        }
    }
}

/// The XFAIL line that holds on `device`; just the file if a config expects the failure.
fn xfail_line(subject: &Subject, source: &[u8], device: &SyclDevice) -> Place {
    let features = &subject.config.features | &device.features;
    let items = Directives::parse(source).map(|directives| directives.xfail);
    let mut items = items.into_iter().flatten();
    match items.find(|item| item.text == "*" || evaluate(&item.text, &features) == Ok(true)) {
        Some(item) => item.xfail_place(&subject.source),
        None => Place::file(&subject.source),
    }
}
