//! intel/llvm's end-to-end format: one verdict for each test and device, from one compilation.

mod steps;

use std::collections::BTreeMap;
use std::fs;
use std::sync::Arc;

use harness_inventory::{DeviceFinder, NamedDevice};
use harness_lit::{Answer, Directives, SyclConfig, SyclDevice, command_of, evaluate};
use harness_model::{
    Diagnostic, Judgement, Lister, Place, SelectedDevice, Slot, Test, Verdict, text,
};
use harness_plan::{Folder, Job, Plan, SelectedDevices, Stage};

use crate::build_tree::{Builds, stale};
use crate::format::{FeatureAnswer, Format};
use crate::lit::planner::{Planner, Subject};
use crate::lit::{LitTree, ask_suites};
use crate::{PlanRequest, Prepared};
use steps::{Line, steps};

/// The suites of a tree that are in this format.
pub(crate) struct SyclSuites<'a> {
    tree: &'a LitTree,
    suites: Vec<usize>,
    is_run_stage: bool,
    /// By their names in `sycl_devices`: the selected devices, one for each stack.
    devices: BTreeMap<String, Vec<Arc<SelectedDevice>>>,
}

impl<'a> SyclSuites<'a> {
    /// Finds the devices of `sycl_devices` with the suite's own `sycl-ls`.
    pub fn load(tree: &'a LitTree, finder: &mut DeviceFinder) -> Result<Self, Diagnostic> {
        let (loaded, mut wanted, mut lister) = (&tree.loaded, BTreeMap::new(), None);
        for config in &loaded.listing.configs {
            let Some(sycl) = &config.sycl else { continue };
            for device in &sycl.devices {
                wanted.entry(&device.name).or_insert_with(|| named(device));
                lister.get_or_insert_with(|| Lister {
                    command: sycl.lister.clone(),
                    folder: loaded.suites()[config.suite].source_root.clone(),
                    environment: config.environment.clone(),
                });
            }
        }
        let (names, wanted): (Vec<_>, Vec<_>) = wanted.into_iter().unzip();
        let found = lister
            .map(|lister| finder.named(lister, &wanted))
            .transpose()?;
        let found = names.into_iter().zip(found.unwrap_or_default());
        Ok(Self {
            tree,
            suites: loaded.suites_by_format(true),
            is_run_stage: loaded.is_in_stage(Stage::Run),
            devices: found
                .map(|(name, selected)| (name.clone(), selected))
                .collect(),
        })
    }
}

impl Format for SyclSuites<'_> {
    fn ask_for(&self, feature: &str) -> Vec<FeatureAnswer<'_>> {
        ask_suites(&self.tree.loaded, &self.suites, feature)
    }

    fn plan(&self, request: &PlanRequest, run: &mut Prepared) -> Result<(), Diagnostic> {
        let loaded = &self.tree.loaded;
        run.inventory.warnings.extend(loaded.misfits());
        let builds_by_param = request.planning.stage.is_none()
            && !loaded.tests().is_empty()
            && loaded.is_in_stage(Stage::Build);
        run.inventory
            .warnings
            .extend(builds_by_param.then(|| crate::stage::WARNING.to_owned()));
        let known = run.suites.len();
        self.tree
            .plan(&self.suites, request, run, |planner, subject, plan| {
                let answers = subject
                    .test
                    .special
                    .as_ref()
                    .map_or(&[][..], |special| &special.answers);
                match &subject.config.sycl {
                    Some(sycl) if !answers.is_empty() => {
                        self.add(planner, subject, sycl, answers, plan)
                    }
                    _ => planner.add(subject, plan),
                }
            })?;
        let builds = match [Stage::Build, Stage::Run].map(|stage| loaded.is_in_stage(stage)) {
            [true, _] => Builds::Only,
            [_, true] => return Ok(()),
            _ => Builds::AndRuns,
        };
        let suites = run.suites[known..].iter();
        let noted = suites.map(|suite| (suite.name.clone(), builds));
        run.trees.noted.extend(noted);
        Ok(())
    }
}

/// `level_zero_v2:gpu` is the device `level_zero:gpu` through the adapter `v2`.
fn named(device: &SyclDevice) -> NamedDevice {
    let (backend, which) = device.name.split_once(':').unwrap_or((&device.name, "*"));
    let is_number = |(_, number): &(&str, &str)| number.parse::<u32>().is_ok();
    let adapter = backend.rsplit_once("_v").filter(is_number);
    NamedDevice {
        selector: format!("{}:{which}", adapter.map_or(backend, |(plain, _)| plain)),
        stack: adapter.map(|(_, number)| format!("v{number}")),
        features: device.features.clone(),
    }
}

impl SyclSuites<'_> {
    /// One job for all the devices, which share the lines that are equal.
    fn add(
        &self,
        planner: &Planner,
        subject: &Subject,
        sycl: &SyclConfig,
        answers: &[Answer],
        plan: &mut Plan,
    ) {
        let Some(test) = planner.select(subject, &subject.test.name) else {
            return;
        };
        let source = fs::read(&subject.source).unwrap_or_default();
        let test = Arc::new(Test {
            digest: text::digest(&source),
            ..test
        });
        let root = &planner.loaded.suites()[subject.config.suite].exec_root;
        let stale = self.is_run_stage.then(|| stale(root, &test)).flatten();
        let (mut targets, mut scripts, mut most_retries) = (Vec::new(), Vec::new(), 0);
        let on_devices = sycl
            .devices
            .iter()
            .zip(answers)
            .flat_map(|(device, answer)| {
                self.devices[&device.name]
                    .iter()
                    .map(move |selected| (device, answer, selected))
            });
        for (device, answer, selected) in on_devices {
            let slot = Slot {
                test: test.clone(),
                case: None,
                devices: [selected.device.clone()].into(),
            };
            let not_run =
                |verdict, reason: &str| Judgement::not_run(verdict, reason.replace('\n', " "));
            if let (Some(stale), Answer::Script { .. }) = (&stale, answer) {
                plan.settle(slot, stale.clone());
                continue;
            }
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
                    if let Some(target) = planner.enter(subject, slot, devices, xfail, plan) {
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
                .flat_map(|step| step.on(device_of))
                .collect();
            plan.add_job(Job {
                config: planner.job_config(subject, most_retries),
                scratch: Folder::new(&planner.options.scratch, &test),
                takes_any_folder: false,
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
