//! Planning the tests of a `harness.toml` suite.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use harness_judge::Expectations;
use harness_model::{Diagnostic, Judgement, SelectedDevice, Slot, Test};
use harness_plan::{Dialect, Environment, Filter, Folder, JobConfig, Options, Plan};
use harness_suite::{Scope, Script, Suite, Vocabulary};
use rayon::prelude::*;

use super::case::TestPlanner;
use crate::admission::{misspelt_case, unresolved, unsupported};
use crate::placement::Placement;

/// Cases are planned in parallel in runs of this many.
const CASES_AT_ONCE: usize = 1024;

pub struct SuitePlanner<'a> {
    pub suite: &'a Suite,
    /// Those that hold for the whole run.
    pub features: &'a BTreeSet<String>,
    pub vocabulary: &'a Vocabulary,
    pub devices: &'a [Arc<SelectedDevice>],
    pub expectations: &'a Expectations,
    pub options: &'a Options,
    pub environment: Arc<Environment>,
    /// For single devices, pairs and groups; each made when a test first needs it.
    pub placements: [OnceLock<Vec<Placement>>; 3],
}

impl SuitePlanner<'_> {
    /// The results of one test file.
    pub fn plan(&self, test: Test, path: &Path, script: Result<Script, Diagnostic>) -> Plan {
        let test = Arc::new(test);
        let unmet = self.suite.requires.as_ref().filter(|requirement| {
            !requirement
                .expression
                .evaluate(Scope {
                    features: self.features,
                    device: None,
                    case: None,
                })
                .is_true()
        });
        let script = match (script, unmet) {
            (Err(error), _) => return self.settle_whole(test, unresolved(error)),
            (_, Some(unmet)) => {
                return self.settle_whole(
                    test,
                    unsupported(format!("the suite requires {}", unmet.text), &unmet.place),
                );
            }
            (Ok(script), None) => script,
        };
        let placements = self.placements[script.devices as usize].get_or_init(|| {
            Placement::all(self.devices, script.devices, &self.options.check_options)
        });
        let limit = script
            .timeout
            .or(self.options.timeout)
            .unwrap_or(self.suite.timeout);
        let config = Arc::new(JobConfig {
            source: path.to_owned(),
            environment: self.environment.clone(),
            timeout: Some(limit).filter(|limit| !limit.is_zero()),
            build_timeout: self.options.build_timeout.or(self.suite.build_timeout),
            retries: script.retries,
            exclusive: script.exclusive,
            staged: None,
            dialect: Dialect::Native,
            groups: Vec::new(),
            retries_expected_failures: false,
            selected_by: None,
        });
        let rules = self.expectations.for_test(&test);
        if let Some(error) = misspelt_case(&rules, &script) {
            return self.settle_whole(test, unresolved(error));
        }
        let planner = TestPlanner {
            suite: self,
            scratch: Folder::new(&self.options.scratch, &test),
            test,
            script: &script,
            rules,
            config,
            placements,
            nowhere: Placement::default(),
        };
        let cases = script.matrix.size();
        let some_cases = |first: usize| {
            let mut plan = Plan::default();
            let names =
                (first..cases.min(first + CASES_AT_ONCE)).map(|index| script.matrix.case(index));
            for case in
                names.filter(|case| self.options.filter.admits(&planner.test, case.as_deref()))
            {
                let case = case.map(Arc::from);
                match self.options.stage {
                    None => planner.plan_case(case, &mut plan),
                    Some(stage) => planner.plan_stage(stage, case, &mut plan),
                }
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
