//! Test programs that list their own cases. Each is asked for its list once for each device, and
//! every case is planned as a job of its own.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use harness_model::{Judgement, Place, Test, Verdict, text};
use harness_plan::{
    Case, Filter, Folder, Group, Job, JobConfig, Options, Plan, Program, ProgramFormat, Step, Work,
};
use harness_program::{Listed, Variables};
use harness_rules::Expectations;
use harness_suite::{Condition, FoundProgram, Scope};
use rayon::prelude::*;

use crate::admission::{Admission, admit_by_rules, require};
use crate::placement::{Placement, equal_groups};

/// What ctest gets beyond a test's own TIMEOUT, so that it is ctest that ends the test.
const GRACE: Duration = Duration::from_secs(5);

/// Plans the cases of one program.
pub(crate) struct ProgramPlanner<'a> {
    /// The program as a whole. Its cases are named below it.
    pub test: Test,
    /// As yet with no mask.
    pub program: Program,
    pub config: JobConfig,
    pub variables: Variables,
    pub requires: Option<&'a Condition>,
    pub features: &'a BTreeSet<String>,
    pub expectations: &'a Expectations,
    pub options: &'a Options,
    /// The variables that narrow it to some devices.
    pub mask: &'a (dyn Fn(&Placement) -> BTreeMap<String, String> + Sync),
    /// Turns a case's name in the program into the last part of its name in the run.
    pub spelling: fn(&str) -> String,
}

/// A program on one device.
struct Instance<'a> {
    placement: &'a Placement,
    /// For its cases that stand alone, and for those that rely on each other.
    programs: [Arc<Program>; 2],
    cases: Vec<Listed>,
}

impl ProgramPlanner<'_> {
    pub fn plan(&self, placements: &[Placement]) -> Plan {
        let mut plan = Plan::default();
        let lists: Vec<_> = placements
            .par_iter()
            .map(|placement| self.list(placement))
            .collect();
        let mut instances = Vec::new();
        for (placement, listed) in placements.iter().zip(lists) {
            match listed {
                Ok(instance) => instances.push(instance),
                Err(judgement) => self.settle_whole(placement, judgement, &mut plan),
            }
        }
        // The results of one case lie together, in the order of the first list that has it.
        let (mut names, mut on_devices) = (Vec::new(), HashMap::<&str, Vec<_>>::new());
        for instance in &instances {
            for case in &instance.cases {
                let found = on_devices.entry(&case.name).or_default();
                names.extend(found.is_empty().then_some(&*case.name));
                found.push((instance, case));
            }
        }
        let config = Arc::new(self.config.clone());
        for name in names {
            let own = text::display_name((self.spelling)(name).as_ref());
            let test = Arc::new(Test {
                name: format!("{}/{own}", self.test.name),
                ..self.test.clone()
            });
            if self.options.filter.admits(&test, None) {
                let found = on_devices.remove(name).unwrap_or_default();
                for group in equal_groups(
                    found,
                    |(instance, _)| instance.placement,
                    self.options.spread,
                ) {
                    self.plan_case(&test, &group, &config, &mut plan);
                }
            }
        }
        plan
    }

    /// One result for the whole program, whose cases are not known. A list that failed may have held
    /// what `--filter` asks for, so only `--filter-out` hides it.
    pub fn settle_whole(&self, placement: &Placement, judgement: Judgement, plan: &mut Plan) {
        let only = self
            .options
            .filter
            .only
            .clone()
            .filter(|_| !judgement.verdict.is_unexpected());
        if (Filter {
            only,
            settings: Vec::new(),
            ..self.options.filter.clone()
        })
        .admits(&self.test, None)
        {
            plan.settle(placement.slot(&Arc::new(self.test.clone())), judgement);
        }
    }

    fn list<'p>(&self, placement: &'p Placement) -> Result<Instance<'p>, Judgement> {
        let scopes = placement.scopes(self.features);
        let needs_opencl = matches!(
            self.program.format,
            ProgramFormat::OpenClCts | ProgramFormat::Piglit
        );
        if needs_opencl
            && placement
                .devices
                .iter()
                .any(|selected| selected.device.id.backend != "opencl")
        {
            return Err(Judgement::not_run(Verdict::Unsupported, "requires opencl"));
        }
        self.requires
            .map(|condition| require(condition, &scopes))
            .transpose()?;
        self.admit(&self.test, &scopes)?;
        let program = Program {
            mask: (self.mask)(placement),
            ..self.program.clone()
        };
        let cases = harness_program::list(&program, &self.variables, self.config.timeout).map_err(
            |reason| {
                let mut judgement = Judgement::not_run(Verdict::Unresolved, reason);
                judgement.detail_mut().place = Some(Place::file(&self.config.source));
                judgement
            },
        )?;
        let linked = Program {
            is_indivisible: true,
            ..program.clone()
        };
        Ok(Instance {
            placement,
            programs: [program.into(), linked.into()],
            cases,
        })
    }

    fn admit(&self, test: &Test, scopes: &[Scope]) -> Result<Admission, Judgement> {
        admit_by_rules(
            &self.expectations.for_test(test),
            scopes,
            self.options.retry_skipped,
        )
    }

    /// One job for a case on a device, or on any of some equal ones.
    fn plan_case(
        &self,
        test: &Arc<Test>,
        found: &[(&Instance, &Listed)],
        config: &Arc<JobConfig>,
        plan: &mut Plan,
    ) {
        let (mut targets, mut steps) = (Vec::new(), Vec::new());
        for &(
            Instance {
                placement,
                programs,
                ..
            },
            listed,
        ) in found
        {
            let slot = placement.slot(test);
            let admitted = match &listed.disabled {
                Some(reason) => Err(Judgement::not_run(Verdict::Unsupported, reason)),
                None => self.admit(test, &placement.scopes(self.features)),
            };
            let admission = match admitted {
                Ok(admission) => admission,
                Err(judgement) => {
                    plan.settle(slot, judgement);
                    continue;
                }
            };
            let case = Case {
                program: programs[usize::from(listed.is_linked)].clone(),
                name: listed.name.clone(),
                selector: listed.selector.clone(),
            };
            steps.push(Step {
                work: Work::Case(case.into()),
                targets: vec![targets.len()],
                devices: placement.devices.clone(),
                variables: None,
                is_branch: false,
            });
            targets.push(admission.enter(slot, placement.devices.clone(), plan));
        }
        if !targets.is_empty() {
            let (config, scratch) = (
                self.config_of(found[0].1, config),
                Folder::new(&self.options.scratch, test),
            );
            plan.add_job(Job {
                config,
                targets,
                steps,
                scratch,
                takes_any_folder: true,
            });
        }
    }

    fn config_of(&self, case: &Listed, usual: &Arc<JobConfig>) -> Arc<JobConfig> {
        if case.locks.is_empty() && case.own_limit.is_none() && !case.runs_alone {
            return usual.clone();
        }
        let mut config = self.config.clone();
        config.groups.extend(case.locks.iter().map(|name| Group {
            name: name.as_str().into(),
            size: 1,
        }));
        config.runs_alone = case.runs_alone;
        if let Some(limit) = case.own_limit.filter(|_| self.options.timeout.is_none()) {
            config.timeout = (!limit.is_zero()).then(|| limit.saturating_add(GRACE));
        }
        Arc::new(config)
    }
}

/// How to start a program that a `[[program]]` table of the suite in `root` names.
pub(crate) fn program_of(found: &FoundProgram, root: &Path) -> Program {
    let (table, path) = (&found.table, &found.path);
    let beside = path.parent().unwrap_or(root);
    let (first, folder) = match (table.format, table.runner.as_deref()) {
        (ProgramFormat::CTest, _) => ("ctest".into(), &**path),
        (ProgramFormat::Piglit, Some(runner)) if runner.contains('/') => {
            (text::embed(root.join(runner)), beside)
        }
        (ProgramFormat::Piglit, runner) => (runner.unwrap_or("cl-program-tester").into(), beside),
        _ => (text::embed(path), beside),
    };
    Program {
        format: table.format,
        path: path.clone(),
        command: [first]
            .into_iter()
            .chain(table.arguments.iter().cloned())
            .collect(),
        folder: folder.to_owned(),
        mask: Default::default(),
        is_indivisible: false,
    }
}

/// A fingerprint of a file of any size; empty for a folder, or if it cannot be read.
pub(crate) fn file_digest(path: &Path) -> String {
    let Some(file) = File::open(path).ok().filter(|_| path.is_file()) else {
        return String::new();
    };
    let (mut digests, mut chunk) = (String::new(), Vec::new());
    while (&file)
        .take(1 << 20)
        .read_to_end(&mut chunk)
        .is_ok_and(|length| length > 0)
    {
        digests += &text::digest(&chunk);
        chunk.clear();
    }
    text::digest(digests.as_bytes())
}
