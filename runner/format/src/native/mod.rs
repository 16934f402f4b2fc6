//! Our own format: files with RUN lines, in a suite with a `harness.toml`.

mod case;
mod features;
mod planner;
mod stage;

use std::collections::BTreeSet;
use std::sync::Arc;

use harness_inventory::DeviceFinder;
use harness_model::SuiteStamp;
use harness_model::{Diagnostic, Lister, Problem, SelectedDevice, Test, text};
use harness_plan::{Environment, Plan, Stage};
use harness_rules::Expectations;
use harness_suite::{Found, FoundProgram, Scope, Script, Suite, TestFile, Vocabulary};
use rayon::prelude::*;

use crate::format::{FeatureAnswer, Format};
use crate::program::file_digest;
use crate::{PlanRequest, Prepared};
use planner::SuitePlanner;

pub(crate) struct NativeSuites(Vec<NativeSuite>);

/// A suite with all that its tests are planned against.
struct NativeSuite {
    found: Found,
    features: BTreeSet<String>,
    devices: Vec<Arc<SelectedDevice>>,
    vocabulary: Vocabulary,
}

impl NativeSuites {
    pub fn load(
        found: Vec<Found>,
        request: &PlanRequest,
        finder: &mut DeviceFinder,
        problems: &mut Vec<Problem>,
    ) -> Result<Self, Diagnostic> {
        let suites: Vec<_> = found.iter().map(|found| &*found.suite).collect();
        features::check_added(&request.features, &suites)?;
        let load = |found| NativeSuite::new(found, request, finder, problems);
        Ok(Self(found.into_iter().map(load).collect()))
    }
}

impl Format for NativeSuites {
    fn ask_for(&self, feature: &str) -> Vec<FeatureAnswer<'_>> {
        let on_any_device = format!("any-device-is-{feature}");
        let knowing = self
            .0
            .iter()
            .filter(|suite| suite.vocabulary.knows(feature));
        knowing
            .map(|suite| FeatureAnswer {
                suite: &suite.found.suite.name,
                holds: suite.features.contains(feature) || suite.features.contains(&on_any_device),
                is_declared: true,
            })
            .collect()
    }

    fn plan(&self, request: &PlanRequest, run: &mut Prepared) -> Result<(), Diagnostic> {
        self.0
            .iter()
            .try_for_each(|suite| suite.plan(request, &self.0, run))
    }
}

impl NativeSuite {
    fn new(
        found: Found,
        request: &PlanRequest,
        finder: &mut DeviceFinder,
        problems: &mut Vec<Problem>,
    ) -> Self {
        let suite = &found.suite;
        let mut given = request.features.clone();
        if request.planning.stage == Some(Stage::Run) {
            given.extend(crate::stage::detected(
                &request.planning.build_folder,
                suite,
            ));
        }
        if request.is_rehearsal {
            given.extend(suite.detect.keys().cloned());
        }
        let mut features = features::detect(suite, &given, problems);
        let scope = Scope {
            features: &features,
            device: None,
            case: None,
        };
        let applies = suite
            .requires
            .as_ref()
            .is_none_or(|requirement| requirement.expression.evaluate(scope).is_true());
        let is_blind = (request.is_rehearsal || request.planning.stage == Some(Stage::Build))
            && request.devices.inventory.is_none();
        let devices = if applies && !is_blind {
            finder.devices_in(lister(suite), &suite.environment)
        } else {
            Vec::new()
        };
        features.extend(features::of_any_device(&devices));
        Self {
            vocabulary: features::vocabulary(suite, &request.features, &devices),
            found,
            features,
            devices,
        }
    }

    fn plan(
        &self,
        request: &PlanRequest,
        all: &[NativeSuite],
        run: &mut Prepared,
    ) -> Result<(), Diagnostic> {
        let suite = &self.found.suite;
        let folder = request
            .expectations
            .as_ref()
            .or(suite.expectations.as_ref());
        // One folder may hold the rules of several suites, each with features of its own.
        let names = all
            .iter()
            .flat_map(|other| other.found.suite.feature_names());
        let of_rules = self.vocabulary.clone().with_run_features(names);
        let expectations = folder
            .map(|folder| Expectations::load(folder, &of_rules))
            .transpose()?
            .unwrap_or_default()
            .with_labels(request.labels.clone());
        let environment = Environment {
            root: suite.root.clone(),
            variables: suite.environment.clone(),
            recover: suite.recover.clone(),
            output_rules: suite.output_rules.clone(),
        };
        let planner = Arc::new(SuitePlanner {
            suite: suite.clone(),
            features: self.features.clone(),
            vocabulary: self.vocabulary.clone(),
            devices: self.devices.clone(),
            expectations,
            options: request.planning.clone(),
            environment: Arc::new(environment),
            kept_bytes: Default::default(),
            placements: Default::default(),
        });
        let plan_file = |file: &TestFile| {
            let source = file.read();
            let digest = source
                .as_ref()
                .map(|source| text::digest(source.as_bytes()))
                .unwrap_or_default();
            let stamp = format!("{} {digest}\n", file.name);
            let script =
                source.and_then(|source| Script::parse(&file.path, &source, &self.vocabulary));
            (
                planner.plan(
                    Test {
                        suite: suite.name.clone(),
                        name: file.name.clone(),
                        digest,
                    },
                    &file.path,
                    script,
                ),
                stamp,
            )
        };
        let plan_program = |program: &FoundProgram| {
            let digest = file_digest(&program.path);
            let stamp = format!("{} {digest}\n", program.name);
            (planner.plan_program(program, digest), stamp)
        };
        let programs = self.found.programs.par_iter().map(plan_program);
        let (plans, files): (Vec<_>, String) = self
            .found
            .files
            .par_iter()
            .map(plan_file)
            .chain(programs)
            .unzip();
        let stamp = SuiteStamp {
            name: suite.name.clone(),
            root: text::display_name(suite.root.as_os_str()),
            digest: text::digest((files + &suite.digest).as_bytes()),
            features: self.features.clone(),
            expectations: None,
        };
        run.plan.append(Plan::join(plans));
        run.add_suite(stamp, folder.map(|folder| &**folder))
    }
}

fn lister(suite: &Suite) -> Option<Lister> {
    let command = suite.inventory.clone()?;
    Some(Lister {
        command,
        folder: suite.root.clone(),
        environment: suite.environment.clone(),
    })
}
