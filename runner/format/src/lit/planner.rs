//! From lit's tests to slots and jobs.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use harness_lit::{Config, GoogleTest, LitSuite, LitTest, Loaded, Reader, ShTest, below};
use harness_model::SuiteStamp;
use harness_model::{Diagnostic, Judgement, Place, Slot, Test, Verdict, text};
use harness_plan::{
    Delegation, Dialect, Environment, Folder, Group, Job, JobConfig, LitDialect, LitShell, Marks,
    Options, Plan, Program, ProgramFormat, SelectedDevices, Step, Target, Work,
};
use harness_program::Variables;
use harness_rules::Expectations;
use harness_suite::Scope;
use rayon::prelude::*;

use super::devices::mask;
use crate::admission::admit_by_rules;
use crate::placement::Placement;
use crate::program::ProgramPlanner;

type Mask = Option<Arc<BTreeMap<String, String>>>;

pub(crate) struct Planner<'a> {
    pub(crate) loaded: &'a Loaded,
    pub(crate) options: &'a Options,
    expectations: &'a Expectations,
    placements: &'a [Placement],
    /// By config and placement.
    masks: Vec<Vec<Mask>>,
    /// By suite: its name in the record.
    names: Vec<String>,
    /// By suite: whether its exec root has a config, so that a path in there names a test.
    has_site_config: Vec<bool>,
    /// By config.
    shared: Vec<(Arc<Environment>, Arc<LitShell>)>,
}

/// A test that is being planned.
pub(crate) struct Subject<'a> {
    pub position: usize,
    pub test: &'a LitTest,
    pub config: &'a Config,
    pub source: PathBuf,
    /// `%t` without its `.tmp`.
    pub base: PathBuf,
    pub marks: Marks,
}

impl<'a> Planner<'a> {
    pub fn new(
        loaded: &'a Loaded,
        options: &'a Options,
        expectations: &'a Expectations,
        placements: &'a [Placement],
    ) -> Self {
        let (listing, suites) = (&loaded.listing, loaded.suites());
        let share = |config: &Config| {
            let environment = Environment {
                root: suites[config.suite].source_root.clone(),
                variables: config.environment.clone(),
                ..Environment::default()
            };
            let shell = LitShell {
                external: config.external_shell.clone(),
                pipefail: config.pipefail,

                builtin_filecheck: loaded.options.builtin_filecheck,
                requires_programs: config.sycl.is_some(),
                python: listing.python.clone(),
                package: listing.package.clone(),
            };
            (Arc::new(environment), Arc::new(shell))
        };
        let masks = |config: &Config| {
            let of_each = placements
                .iter()
                .map(|placement| mask(placement, &config.environment));
            of_each
                .map(|mask| (!mask.is_empty()).then(|| mask.into()))
                .collect()
        };
        // lit lets suites share a name, and a record does not.
        let name = |suite: &LitSuite| {
            let twins = suites.iter().filter(|other| other.name == suite.name);
            let roots = |suite: &LitSuite| (suite.source_root.clone(), suite.exec_root.clone());
            match twins.filter(|other| roots(other) < roots(suite)).count() {
                0 => suite.name.clone(),
                before => format!("{}-{}", suite.name, before + 1),
            }
        };
        Self {
            loaded,
            options,
            expectations,
            shared: listing.configs.iter().map(share).collect(),
            placements,
            masks: listing.configs.iter().map(masks).collect(),
            has_site_config: suites
                .iter()
                .map(|suite| harness_suite::has_lit_config(&suite.exec_root))
                .collect(),
            names: suites.iter().map(name).collect(),
        }
    }

    /// Each test of the suites at these positions once, by suite and name.
    pub fn tests_of(&self, suites: &[usize]) -> Vec<(usize, Marks)> {
        let tests = self.loaded.tests();
        let suite = |position: usize| self.loaded.suite_of(&tests[position]);
        let key = |position: usize| (&self.names[suite(position)], &tests[position].name);
        let mut positions: Vec<_> = (0..tests.len())
            .filter(|&position| suites.contains(&suite(position)))
            .collect();
        positions.par_sort_by_key(|&position| key(position));
        positions.dedup_by_key(|position| key(*position));
        positions
            .into_iter()
            .map(|position| (position, Marks::default()))
            .collect()
    }

    /// Plans the tests at these positions through `add`, in this order.
    pub fn plan(
        &self,
        tests: &[(usize, Marks)],
        add: impl Fn(&Self, &Subject, &mut Plan) + Sync,
    ) -> Plan {
        let add = |mut plan, &(position, marks): &(usize, Marks)| {
            add(self, &self.subject(position, marks), &mut plan);
            plan
        };
        Plan::join(tests.par_iter().fold(Plan::default, add).collect())
    }

    /// What a record says about the suites at these positions, whose tests are in `plan`.
    pub fn suite_stamps(&self, suites: &[usize], plan: &Plan) -> Vec<SuiteStamp> {
        let configs = self.loaded.digest();
        let stamp = |&position: &usize| {
            let (suite, name) = (&self.loaded.suites()[position], &self.names[position]);
            let tests = plan
                .slots
                .iter()
                .map(|slot| &slot.test)
                .filter(|test| test.suite == *name);
            let parts = tests.flat_map(|test| [&test.name, " ", &test.digest, "\n"]);
            SuiteStamp {
                name: name.clone(),
                root: text::display_name(suite.source_root.as_os_str()),
                digest: text::digest(parts.chain([&*configs]).collect::<String>().as_bytes()),
                features: suite.features.clone(),
                expectations: None,
            }
        };
        let mut stamps: Vec<_> = suites.iter().map(stamp).collect();
        stamps.sort_by(|a, b| a.name.cmp(&b.name));
        stamps.dedup_by(|a, b| a.name == b.name);
        stamps
    }

    /// The name and the exec root of each of the suites at these positions.
    pub fn exec_roots(&self, suites: &[usize]) -> impl Iterator<Item = (String, PathBuf)> {
        let root = |&at: &usize| {
            (
                self.names[at].clone(),
                self.loaded.suites()[at].exec_root.clone(),
            )
        };
        suites.iter().map(root)
    }

    fn subject(&self, position: usize, marks: Marks) -> Subject<'a> {
        let test = &self.loaded.tests()[position];
        let config = self.loaded.config(test);
        let mut base = below(&self.loaded.suites()[config.suite].exec_root, &test.name);
        let file = base.file_name().unwrap_or_default().to_owned();
        base.set_file_name("Output");
        base.push(file);
        Subject {
            position,
            test,
            config,
            source: self.loaded.file(test),
            base,
            marks,
        }
    }

    /// Plans a test as lit would run it.
    pub fn add(&self, subject: &Subject, plan: &mut Plan) {
        let special = subject.test.special.as_deref();
        if let Some(program) = special.and_then(|special| special.googletest.as_ref()) {
            if program.is_first_shard {
                self.add_googletest(subject, program, plan);
            }
            return;
        }
        match &subject.config.shtest {
            Some(shtest) if !special.is_some_and(|special| special.needs_python) => {
                self.add_shtest(subject, shtest, plan)
            }
            _ => self.add_delegated(subject, plan),
        }
    }

    fn add_shtest(&self, subject: &Subject, shtest: &ShTest, plan: &mut Plan) {
        let Some(mut test) = self.select(subject, &subject.test.name) else {
            return;
        };
        let reader = Reader {
            loaded: self.loaded,
            config: subject.config,
            shtest,
            position: subject.position,
            name: &subject.test.name,
            source: &subject.source,
            base: &subject.base,
            marks: subject.marks,
        };
        let read = match subject.config.unsupported {
            true => Err(Judgement::not_run(
                Verdict::Unsupported,
                "Test is unsupported",
            )),
            false => fs::read(&subject.source).map_err(|error| unreadable(&subject.source, error)),
        };
        let script = read.and_then(|text| {
            test.digest = text::digest(&text);
            reader.read(&text)
        });
        let test = Arc::new(test);
        match script {
            Ok(script) => {
                let config = self.job_config(subject, script.retries);
                self.add_job(
                    subject,
                    config,
                    &[test],
                    script.xfail,
                    Work::Script(script.commands),
                    plan,
                );
            }
            Err(judgement) => self
                .placements
                .iter()
                .for_each(|placement| plan.settle(placement.slot(&test), judgement.clone())),
        }
    }

    fn add_delegated(&self, subject: &Subject, plan: &mut Plan) {
        let special = subject.test.special.as_deref();
        let cases = special
            .map(|special| &special.cases[..])
            .filter(|cases| !cases.is_empty());
        let names = cases.unwrap_or(std::slice::from_ref(&subject.test.name));
        let is_text = subject.test.program().is_none() && subject.source.is_file();
        let digest = is_text.then(|| fs::read(&subject.source).ok()).flatten();
        let digest = digest.map(|text| text::digest(&text)).unwrap_or_default();
        let selected = names.iter().filter_map(|name| self.select(subject, name));
        let tests: Vec<_> = selected
            .map(|test| {
                Arc::new(Test {
                    digest: digest.clone(),
                    ..test
                })
            })
            .collect();
        let delegation = Delegation {
            position: subject.position,
            marks: subject.marks,
            format: subject.config.format.clone(),
            program: cases.and(subject.test.program().cloned()),
            shell: self.shared[subject.test.config].1.clone(),
        };
        self.add_job(
            subject,
            self.job_config(subject, 0),
            &tests,
            None,
            Work::Delegate(delegation.into()),
            plan,
        );
    }

    /// A program of lit's GoogleTest format runs as any test program does, under lit's names.
    fn add_googletest(&self, subject: &Subject, program: &GoogleTest, plan: &mut Plan) {
        let own = &subject.config.environment;
        let planner = ProgramPlanner {
            test: self.test(subject, &program.name),
            program: Program {
                format: ProgramFormat::GoogleTest,
                path: subject.source.clone(),
                command: program.command.clone(),
                folder: std::env::current_dir().unwrap_or_else(|_| "/".into()),
                mask: BTreeMap::new(),
                is_indivisible: false,
            },
            config: JobConfig::clone(&self.job_config(subject, 0)),
            variables: Variables::new(true, own),
            requires: None,
            features: &subject.config.features,
            expectations: self.expectations,
            options: self.options,
            mask: &|placement| mask(placement, own),
            spelling: |name| name.replacen('.', "/", 1),
        };
        plan.append(planner.plan(self.placements));
    }

    /// The test of this name in the subject's suite, as yet with no digest.
    fn test(&self, subject: &Subject, name: &str) -> Test {
        Test {
            suite: self.names[subject.config.suite].clone(),
            name: text::display_name(&text::to_os(name)),
            digest: String::new(),
        }
    }

    /// As [`Planner::test`], unless it is filtered out.
    pub(crate) fn select(&self, subject: &Subject, name: &str) -> Option<Test> {
        Some(self.test(subject, name)).filter(|test| self.options.filter.admits(test, None))
    }

    /// Adds the slot to the plan, and returns its target unless a rule skips it.
    pub(crate) fn enter(
        &self,
        subject: &Subject,
        slot: Slot,
        devices: SelectedDevices,
        xfail: Option<Place>,
        plan: &mut Plan,
    ) -> Option<Target> {
        let scope = |device| Scope {
            features: &subject.config.features,
            device,
            case: None,
        };
        let mut scopes: Vec<_> = devices
            .iter()
            .map(|selected| scope(Some(&selected.facts)))
            .collect();
        scopes.extend(devices.is_empty().then(|| scope(None)));
        let rules = self.expectations.for_test(&slot.test);
        match admit_by_rules(&rules, &scopes, self.options.retry_skipped) {
            Ok(mut admission) => {
                let expected = &mut admission.expected;
                expected.xfail = xfail.filter(|_| expected.rules.is_empty()).map(Box::new);
                Some(admission.enter(slot, devices.clone(), plan))
            }
            Err(judgement) => {
                plan.settle(slot, judgement);
                None
            }
        }
    }

    pub(crate) fn job_config(&self, subject: &Subject, retries: u32) -> Arc<JobConfig> {
        let (environment, shell) = self.shared[subject.test.config].clone();
        let suite = subject.config.suite;
        let own_limit = Duration::try_from_secs_f64(subject.config.timeout).ok();
        Arc::new(JobConfig {
            source: subject.source.clone(),
            environment,
            timeout: self
                .options
                .timeout
                .or(own_limit)
                .filter(|limit| !limit.is_zero()),
            build_timeout: self.options.build_timeout,
            retries,
            exclusive: false,
            runs_alone: false,
            staged: None,
            dialect: Dialect::Lit(Box::new(LitDialect {
                shell,
                full_name: self.loaded.full_name(subject.test),
                base: subject.base.clone(),
            })),
            groups: self.group(subject).into_iter().collect(),
            retries_expected_failures: true,
            // A path in the exec root leads to the site config.
            selected_by: self.has_site_config[suite]
                .then(|| below(&self.loaded.suites()[suite].exec_root, &subject.test.name)),
        })
    }

    fn group(&self, subject: &Subject) -> Option<Group> {
        let own = subject
            .test
            .special
            .as_ref()
            .and_then(|special| special.group.as_ref());
        let name = own.or(subject.config.group.as_ref())?;
        let size = *self.loaded.listing.groups.get(name)?;
        Some(Group {
            name: name.as_str().into(),
            size: size.max(1),
        })
    }

    /// One job, in which the placements take turns at `work`, since they share the test's files.
    fn add_job(
        &self,
        subject: &Subject,
        config: Arc<JobConfig>,
        tests: &[Arc<Test>],
        xfail: Option<Place>,
        work: Work,
        plan: &mut Plan,
    ) {
        let on_each = self
            .placements
            .iter()
            .zip(&self.masks[subject.test.config])
            .zip(std::iter::repeat_n(work, self.placements.len()));
        let step = |((placement, mask), work): ((&Placement, &Mask), Work)| Step {
            variables: mask.clone(),
            ..Step::new(work, Vec::new(), placement.devices.clone())
        };
        let (mut steps, mut targets) = (Vec::from_iter(on_each.map(step)), Vec::new());
        for test in tests {
            for (placement, step) in self.placements.iter().zip(&mut steps) {
                let target = self.enter(
                    subject,
                    placement.slot(test),
                    placement.devices.clone(),
                    xfail.clone(),
                    plan,
                );
                step.targets
                    .extend(target.is_some().then_some(targets.len()));
                targets.extend(target);
            }
        }
        steps.retain(|step| !step.targets.is_empty());
        if let Some(first) = targets.first() {
            // lit's shell never makes it.
            let scratch = Folder::new(&self.options.scratch, &first.slot.test);
            plan.add_job(Job {
                config,
                targets,
                steps,
                scratch,
                takes_any_folder: false,
            });
        }
    }
}

fn unreadable(file: &Path, error: std::io::Error) -> Judgement {
    Judgement::not_run(
        Verdict::Unresolved,
        Diagnostic::io("read", file, error).message,
    )
}
