//! Planning the tests of a `harness.toml` suite.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use harness_model::{Diagnostic, Judgement, SelectedDevice, Slot, Test, Verdict};
use harness_plan::{
    Deferrer, Dialect, Environment, Filter, Folder, JobConfig, Options, Plan, PlannedJob,
    ProgramFormat, Recipe, Stage,
};
use harness_program::Variables;
use harness_rules::Expectations;
use harness_suite::{Devices, FoundProgram, Scope, Script, Suite, Vocabulary};
use rayon::prelude::*;

use super::case::TestPlanner;
use super::stage::nothing_to_build;
use crate::admission::{misspelt_case, unresolved, unsupported};
use crate::placement::Placement;
use crate::program::{ProgramPlanner, program_of};

/// Cases are planned in parallel in runs of this many.
const CASES_AT_ONCE: usize = 1024;
/// Once a suite's jobs take about this many bytes, the rest are made again when they start, which
/// costs a few microseconds each.
const KEPT_JOBS_LIMIT: usize = 16 << 20;
/// What a job takes besides its lines.
const JOB_BYTES: usize = 500;

pub struct SuitePlanner {
    pub suite: Arc<Suite>,
    /// Those that hold for the whole run.
    pub features: BTreeSet<String>,
    pub vocabulary: Vocabulary,
    pub devices: Vec<Arc<SelectedDevice>>,
    pub expectations: Expectations,
    pub options: Options,
    pub environment: Arc<Environment>,
    pub kept_bytes: AtomicUsize,
    /// For single devices, pairs and groups; each made when a test first needs it.
    pub placements: [OnceLock<Vec<Placement>>; 3],
}

impl SuitePlanner {
    /// The results of one test file.
    pub fn plan(
        self: &Arc<Self>,
        test: Test,
        path: &Path,
        script: Result<Script, Diagnostic>,
    ) -> Plan {
        let test = Arc::new(test);
        let script = match (script, self.unmet()) {
            (Err(error), _) => return self.settle_whole(test, unresolved(error)),
            (_, Some(unmet)) => return self.settle_whole(test, unmet),
            (Ok(script), None) => script,
        };
        let config = Arc::new(JobConfig {
            retries: script.retries,
            exclusive: script.exclusive,
            ..self.config(path, script.timeout)
        });
        let rules = self.expectations.for_test(&test);
        if let Some(error) = misspelt_case(&rules, &script) {
            return self.settle_whole(test, unresolved(error));
        }
        let cases = script.matrix.size();
        let recipe: Arc<dyn Recipe> = Arc::new(TestPlanner {
            suite: self.clone(),
            scratch: Folder::new(&self.options.scratch, &test),
            test,
            script,
            rules,
            config,
            nowhere: Placement::default(),
        });
        let some_cases = |first: usize| {
            let (mut plan, mut deferrer) = (Plan::default(), Deferrer::new(&recipe));
            for case in first..cases.min(first + CASES_AT_ONCE) {
                let mut of_case = recipe.plan_case(case);
                if cases > 1 && !self.options.spread && !self.has_room_for(&of_case) {
                    deferrer.defer(&mut of_case, case);
                }
                plan.append(of_case);
            }
            plan.jobs.shrink_to_fit();
            plan
        };
        if cases <= CASES_AT_ONCE {
            return some_cases(0);
        }
        Plan::join(
            (0..cases)
                .into_par_iter()
                .step_by(CASES_AT_ONCE)
                .map(some_cases)
                .collect(),
        )
    }

    /// The results of one test program.
    pub fn plan_program(&self, found: &FoundProgram, digest: String) -> Plan {
        let requires = found.table.requires.as_ref();
        // A program is built anew each night, which is no change to its cases.
        let digest = if found.table.format == ProgramFormat::Piglit {
            digest
        } else {
            String::new()
        };
        let planner = ProgramPlanner {
            test: Test {
                suite: self.suite.name.clone(),
                name: found.name.clone(),
                digest,
            },
            program: program_of(found, &self.suite.root),
            config: self.config(&found.path, None),
            variables: Variables::new(false, &self.suite.environment),
            requires,
            features: &self.features,
            expectations: &self.expectations,
            options: &self.options,
            mask: &|placement| harness_inventory::run_environment(&placement.devices),
            spelling: str::to_owned,
        };
        let misspelt = requires.and_then(|condition| {
            let mut names = condition.expression.features();
            names.find_map(|(name, _)| {
                Some(
                    self.vocabulary
                        .check(name, &[])
                        .err()?
                        .at(condition.place.clone()),
                )
            })
        });
        let obstacle = misspelt
            .map(unresolved)
            .or_else(|| self.unmet())
            .or_else(|| match self.options.stage {
                Some(Stage::Build) => Some(nothing_to_build()),
                _ => self
                    .devices
                    .is_empty()
                    .then(|| Judgement::not_run(Verdict::Unsupported, "no device is selected")),
            });
        let Some(judgement) = obstacle else {
            return planner.plan(self.placements(Devices::One));
        };
        let mut plan = Plan::default();
        planner.settle_whole(&Placement::default(), judgement, &mut plan);
        plan
    }

    /// The verdict of every test, if the suite's own `requires` does not hold.
    fn unmet(&self) -> Option<Judgement> {
        let scope = Scope {
            features: &self.features,
            device: None,
            case: None,
        };
        let unmet = self
            .suite
            .requires
            .as_ref()
            .filter(|requirement| !requirement.expression.evaluate(scope).is_true())?;
        Some(unsupported(
            format!("the suite requires {}", unmet.text),
            &unmet.place,
        ))
    }

    /// Counts the jobs of `plan` towards those that are kept whole.
    fn has_room_for(&self, plan: &Plan) -> bool {
        let steps = plan
            .jobs
            .iter()
            .filter_map(PlannedJob::whole)
            .flat_map(|job| &job.steps);
        let lines = steps
            .flat_map(|step| step.commands())
            .map(|command| command.text.len());
        let bytes = plan.jobs.len() * JOB_BYTES + lines.sum::<usize>();
        self.kept_bytes.fetch_add(bytes, Ordering::Relaxed) < KEPT_JOBS_LIMIT
    }

    pub(super) fn placements(&self, wanted: Devices) -> &[Placement] {
        self.placements[wanted as usize]
            .get_or_init(|| Placement::all(&self.devices, wanted, &self.options.check_options))
    }

    /// For a test with no directive but perhaps its own time limit.
    fn config(&self, path: &Path, own_limit: Option<Duration>) -> JobConfig {
        let limit = own_limit
            .or(self.options.timeout)
            .unwrap_or(self.suite.timeout);
        JobConfig {
            source: path.to_owned(),
            environment: self.environment.clone(),
            timeout: Some(limit).filter(|limit| !limit.is_zero()),
            build_timeout: self.options.build_timeout.or(self.suite.build_timeout),
            retries: 0,
            exclusive: false,
            runs_alone: false,
            staged: None,
            dialect: Dialect::Native,
            groups: Vec::new(),
            retries_expected_failures: false,
            selected_by: None,
        }
    }

    /// Its cases are not known, so only the patterns can leave it out.
    fn settle_whole(&self, test: Arc<Test>, judgement: Judgement) -> Plan {
        let mut plan = Plan::default();
        if (Filter {
            settings: Vec::new(),
            ..self.options.filter.clone()
        })
        .admits(&test, None)
        {
            plan.settle(
                Slot {
                    test,
                    case: None,
                    devices: Arc::default(),
                },
                judgement,
            );
        }
        plan
    }
}
