//! From a command line's paths and options to a plan: all that comes before anything runs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use harness_inventory::{DeviceFinder, Inventory, Lister, SelectedDevice};
use harness_judge::Expectations;
use harness_model::{Diagnostic, Problem, ProblemKind, Test, text};
use harness_plan::{Environment, Plan, Stage, SuitePlanner};
use harness_record::SuiteStamp;
use harness_suite::{Found, Scope, Script, Suite, TestFile, Vocabulary, discover};
use rayon::prelude::*;

use crate::lit_suites::LitSuites;
use crate::{features, stage};

#[derive(Clone, Debug, Default)]
pub struct PlanRequest {
    pub paths: Vec<PathBuf>,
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

#[derive(Default)]
pub struct Prepared {
    pub plan: Plan,
    /// With the problems and warnings of all of the preparation.
    pub inventory: Inventory,
    pub suites: Vec<SuiteStamp>,
}

/// A suite with all that its tests are planned against.
struct Setup {
    found: Found,
    features: BTreeSet<String>,
    devices: Vec<Arc<SelectedDevice>>,
    vocabulary: Vocabulary,
}

pub fn prepare(request: &PlanRequest) -> Result<Prepared, Diagnostic> {
    let mut finder = DeviceFinder::new(&request.devices)?;
    let discovery = discover(&request.paths)?;
    let suites: Vec<_> = discovery.suites.iter().map(|found| &*found.suite).collect();
    features::check_added(&request.features, &suites)?;

    let mut problems = Vec::new();
    let set_up = |found| Setup::new(found, request, &mut finder, &mut problems);
    let setups: Vec<_> = discovery.suites.into_iter().map(set_up).collect();
    let lit = if request.is_rehearsal {
        finder.expect_nothing();
        // lit's configs are programs, and many of them probe the machine.
        None
    } else {
        LitSuites::load(&discovery.lit_paths, request, &mut finder)?
    };
    let mut inventory = finder.finish()?;
    inventory.problems.append(&mut problems);
    inventory.warnings.extend(discovery.warnings);
    inventory
        .warnings
        .extend(lit.iter().flat_map(|lit| lit.warnings(request)));
    if request.planning.stage == Some(Stage::Build) {
        inventory.devices.clear();
        inventory.warnings.push(stage::WARNING.into());
    }
    inventory.problems.extend(
        request
            .required_features
            .iter()
            .filter_map(|name| lacking(name, &setups, lit.as_ref())),
    );

    let planned: Result<Vec<_>, _> = setups
        .iter()
        .map(|setup| setup.plan(request, &setups))
        .collect();
    let (mut plans, mut suites): (Vec<_>, Vec<_>) = planned?.into_iter().unzip();
    if let Some(lit) = lit {
        plans.push(lit.plan(request, &inventory, &mut suites)?);
    }
    Ok(Prepared {
        plan: Plan::join(plans),
        inventory,
        suites,
    })
}

/// A required feature must hold in every suite that knows it, and some suite must.
fn lacking(name: &str, setups: &[Setup], lit: Option<&LitSuites>) -> Option<Problem> {
    let holds = |setup: &Setup| {
        setup.features.contains(name) || setup.features.contains(&format!("any-device-is-{name}"))
    };
    let mut knowing = setups
        .iter()
        .filter(|setup| setup.vocabulary.knows(name))
        .peekable();
    let message = match (knowing.peek(), lit) {
        (None, None) => format!("the required feature `{name}` is known to no suite"),
        (None, Some(lit)) => format!(
            "the required feature `{name}` is false in {}",
            lit.lacking(name)?
        ),
        (Some(_), _) => format!(
            "the required feature `{name}` is false in {}",
            knowing.find(|setup| !holds(setup))?.found.suite.name
        ),
    };
    Some(Problem::new(ProblemKind::MissingFeature, name, message))
}

impl Setup {
    fn new(
        found: Found,
        request: &PlanRequest,
        finder: &mut DeviceFinder,
        problems: &mut Vec<Problem>,
    ) -> Self {
        let suite = &found.suite;
        let mut given = request.features.clone();
        if request.planning.stage == Some(Stage::Run) {
            given.extend(stage::detected(&request.planning.build_folder, suite));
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
            finder.devices(lister(suite))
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

    fn plan(&self, request: &PlanRequest, all: &[Setup]) -> Result<(Plan, SuiteStamp), Diagnostic> {
        let suite = &self.found.suite;
        let folder = request
            .expectations
            .as_ref()
            .or(suite.expectations.as_ref());
        // One folder may hold the rules of several suites, each with features of its own.
        let names = all
            .iter()
            .flat_map(|setup| setup.found.suite.feature_names());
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
        };
        let planner = SuitePlanner {
            suite,
            features: &self.features,
            vocabulary: &self.vocabulary,
            devices: &self.devices,
            expectations: &expectations,
            options: &request.planning,
            environment: Arc::new(environment),
            placements: Default::default(),
        };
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
        let (plans, files): (Vec<_>, String) = self.found.files.par_iter().map(plan_file).unzip();
        let stamp = SuiteStamp {
            name: suite.name.clone(),
            root: text::display_name(suite.root.as_os_str()),
            digest: text::digest((files + &suite.digest).as_bytes()),
            features: self.features.clone(),
            expectations: folder
                .and_then(|folder| folder.canonicalize().ok())
                .map(|folder| text::display_name(folder.as_os_str())),
        };
        Ok((Plan::join(plans), stamp))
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
