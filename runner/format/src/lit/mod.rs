//! Suites with lit's Python configs.

mod devices;
pub(crate) mod planner;

use std::path::PathBuf;

use harness_inventory::DeviceFinder;
use harness_lit::{Loaded, stage_param};
use harness_model::{Diagnostic, text};
use harness_plan::{Marks, Options, Plan};
use harness_rules::Expectations;

use crate::format::{FeatureAnswer, Format};
use crate::placement::Placement;
use crate::{BuildTrees, PlanRequest, Prepared};
use planner::{Planner, Subject};

/// All the lit suites of a run, whose configs one Python process has read.
pub(crate) struct LitTree {
    pub loaded: Loaded,
    /// Where the tests run whose format does not choose devices. Never empty.
    placements: Vec<Placement>,
}

impl LitTree {
    pub fn load(
        paths: &[PathBuf],
        request: &PlanRequest,
        finder: &mut DeviceFinder,
    ) -> Result<Self, Diagnostic> {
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
            let path = text::display_path(&paths[0]);
            return Err(Diagnostic::new(format!(
                "--stage cannot split {path}, whose lit format has no such mode"
            )));
        }
        let placements = if loaded.is_all_sycl() {
            vec![Placement::default()]
        } else {
            devices::placements(request, finder)?
        };
        devices::confirm(&placements, &loaded.listing.configs, finder)?;
        Ok(Self { loaded, placements })
    }

    /// Plans the suites at these positions: each test once, by suite and name, through `add`.
    pub fn plan(
        &self,
        suites: &[usize],
        request: &PlanRequest,
        run: &mut Prepared,
        add: impl Fn(&Planner, &Subject, &mut Plan) + Sync,
    ) -> Result<(), Diagnostic> {
        if suites.is_empty() {
            return Ok(());
        }
        // lit's configs declare no features that are false here, so any name is accepted.
        let read = |folder| Expectations::parse(&Expectations::read_files(folder)?, None);
        let folder = request.expectations.as_deref();
        let expectations = folder
            .map(read)
            .transpose()?
            .unwrap_or_default()
            .with_labels(request.labels.clone());
        let planner = Planner::new(
            &self.loaded,
            &request.planning,
            &expectations,
            &self.placements,
        );
        let plan = planner.plan(&planner.tests_of(suites), add);
        for stamp in planner.suite_stamps(suites, &plan) {
            run.add_suite(stamp, folder)?;
        }
        run.trees.roots.extend(planner.exec_roots(suites));
        run.plan.append(plan);
        run.delegate = Some(self.loaded.delegate());
        Ok(())
    }
}

/// The suites of a tree that no other format takes.
pub(crate) struct LitSuites<'a>(pub &'a LitTree);

impl Format for LitSuites<'_> {
    fn ask_for(&self, feature: &str) -> Vec<FeatureAnswer<'_>> {
        ask_suites(
            &self.0.loaded,
            &self.0.loaded.suites_by_format(false),
            feature,
        )
    }

    fn plan(&self, request: &PlanRequest, run: &mut Prepared) -> Result<(), Diagnostic> {
        let suites = self.0.loaded.suites_by_format(false);
        self.0.plan(&suites, request, run, |planner, test, plan| {
            planner.add(test, plan)
        })
    }
}

pub(crate) fn ask_suites<'a>(
    loaded: &'a Loaded,
    suites: &[usize],
    feature: &str,
) -> Vec<FeatureAnswer<'a>> {
    let suites = suites.iter().map(|&position| &loaded.suites()[position]);
    suites
        .map(|suite| FeatureAnswer {
            suite: &suite.name,
            holds: suite.features.contains(feature),
            is_declared: false,
        })
        .collect()
}

/// For `harness lit`: one result for each of `tests`, in their order, with no device and no rule.
pub fn prepare_selection(loaded: &Loaded, tests: &[(usize, Marks)], options: &Options) -> Prepared {
    let no_rules = Expectations::default();
    let nowhere = [Placement::default()];
    let planner = Planner::new(loaded, options, &no_rules, &nowhere);
    let plan = planner.plan(tests, |planner, test, plan| planner.add(test, plan));
    let all: Vec<_> = (0..loaded.suites().len()).collect();
    Prepared {
        suites: planner.suite_stamps(&all, &plan),
        trees: BuildTrees {
            roots: planner.exec_roots(&all).collect(),
            ..BuildTrees::default()
        },
        plan,
        delegate: Some(loaded.delegate()),
        ..Prepared::default()
    }
}
