//! From lit's tests to slots and jobs.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use harness_inventory::SelectedDevice;
use harness_judge::{Expectations, Expected};
use harness_model::{Diagnostic, Judgement, Place, Slot, Test, Verdict, text};
use harness_plan::{
    Admission, Command, Delegate, Environment, Folder, Group, Job, JobConfig, LitDialect, LitShell,
    Options, Placement, Plan, SelectedDevices, Step, Target, admit_by_rules,
};
use harness_suite::Scope;
use rayon::prelude::*;
use serde::Serialize;

use crate::delegate::PythonTest;
use crate::listing::{Config, ShTest, below};
use crate::shtest::Reader;
use crate::{LitTest, Loaded, SyclDevices};

/// What lit's command line says about one test.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Marks {
    pub xfail: bool,
    pub xfail_not: bool,
    pub exclude_xfail: bool,
    pub unsupported: bool,
    pub unsupported_not: bool,
}

pub struct Planner<'a> {
    pub(crate) loaded: &'a Loaded,
    pub(crate) options: &'a Options,
    expectations: &'a Expectations,
    /// The devices that results are stamped with. Nothing leases them.
    stamp: Placement,
    pub(crate) sycl_devices: SyclDevices,
    /// The scheduler's first resource that is no device.
    first_group: usize,
    /// By suite: its name in the record.
    names: Vec<String>,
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
    /// `devices` is the number of all the run's devices.
    pub fn new(
        loaded: &'a Loaded,
        options: &'a Options,
        expectations: &'a Expectations,
        stamp: Vec<Arc<SelectedDevice>>,
        devices: usize,
    ) -> Self {
        let (listing, suites) = (&loaded.listing, loaded.suites());
        let share = |config: &Config| {
            let of_stack = stamp
                .iter()
                .take(1)
                .flat_map(|selected| selected.stack.env.clone());
            let environment = Environment {
                root: suites[config.suite].source_root.clone(),
                variables: config
                    .environment
                    .clone()
                    .into_iter()
                    .chain(of_stack)
                    .collect(),
                recover: None,
            };
            let shell = LitShell {
                external: config.external_shell.clone(),
                pipefail: config.pipefail,
                has_site_config: harness_suite::has_lit_config(&suites[config.suite].exec_root),
                builtin_filecheck: loaded.request.builtin_filecheck,
                requires_programs: config.sycl.is_some(),
                python: listing.python.clone(),
                package: listing.package.clone(),
                origin: loaded.python.clone(),
            };
            (Arc::new(environment), Arc::new(shell))
        };
        // lit lets suites share a name, and a record does not.
        let name = |suite: &crate::LitSuite| {
            let twins = suites.iter().filter(|other| other.name == suite.name);
            let roots =
                |suite: &crate::LitSuite| (suite.source_root.clone(), suite.exec_root.clone());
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
            stamp: if stamp.is_empty() {
                Placement::default()
            } else {
                Placement::new(stamp, &[])
            },
            sycl_devices: SyclDevices::new(),
            first_group: devices,
            names: suites.iter().map(name).collect(),
        }
    }

    /// The devices on which the tests of intel/llvm's format run.
    pub fn on(self, sycl_devices: SyclDevices) -> Self {
        Self {
            sycl_devices,
            ..self
        }
    }

    /// The name in the record of the suite at this position.
    pub fn suite_name(&self, suite: usize) -> &str {
        &self.names[suite]
    }

    /// Each test once, by suite and name.
    pub fn plan_all(&self) -> Plan {
        let tests = self.loaded.tests();
        let key = |position: usize| {
            let test = &tests[position];
            (&self.names[self.loaded.suite_of(test)], &test.name)
        };
        let mut positions: Vec<_> = (0..tests.len()).collect();
        positions.par_sort_by_key(|&position| key(position));
        positions.dedup_by_key(|position| key(*position));
        let unmarked = positions
            .into_iter()
            .map(|position| (position, Marks::default()));
        self.plan(&unmarked.collect::<Vec<_>>())
    }

    /// The tests at these positions, in this order.
    pub fn plan(&self, tests: &[(usize, Marks)]) -> Plan {
        let add = |mut plan, &(position, marks): &(usize, Marks)| {
            self.add(&self.subject(position, marks), &mut plan);
            plan
        };
        Plan::join(tests.par_iter().fold(Plan::default, add).collect())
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

    fn add(&self, subject: &Subject, plan: &mut Plan) {
        let special = subject.test.special.as_deref();
        let answers = special.map_or(&[][..], |special| &special.answers);
        if let Some(sycl) = subject.config.sycl.as_ref().filter(|_| !answers.is_empty()) {
            return self.add_sycl(subject, sycl, answers, plan);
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
        if subject.config.unsupported {
            let judgement = Judgement::not_run(Verdict::Unsupported, "Test is unsupported");
            return plan.settle(self.slot(test), judgement);
        }
        let reader = Reader {
            loaded: self.loaded,
            config: subject.config,
            shtest,
            name: &subject.test.name,
            source: &subject.source,
            base: &subject.base,
            marks: subject.marks,
        };
        let read = fs::read(&subject.source).map_err(|error| unreadable(&subject.source, error));
        let script = read.and_then(|text| {
            test.digest = text::digest(&text);
            reader.read(&text)
        });
        match script {
            Err(judgement) => plan.settle(self.slot(test), judgement),
            Ok(script) => {
                let target = self.enter(
                    subject,
                    self.slot(test),
                    self.stamp.devices.clone(),
                    script.xfail,
                    plan,
                );
                let job_config = self.job_config(subject, script.retries, None);
                self.add_job(
                    job_config,
                    target.into_iter().collect(),
                    script.commands,
                    plan,
                );
            }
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
        let targets = names.iter().filter_map(|name| {
            let test = Test {
                digest: digest.clone(),
                ..self.select(subject, name)?
            };
            self.enter(
                subject,
                self.slot(test),
                self.stamp.devices.clone(),
                None,
                plan,
            )
        });
        let targets = targets.collect();
        let delegate = PythonTest {
            python: self.loaded.python.clone(),
            position: subject.position,
            marks: subject.marks,
            format: subject.config.format.clone(),
            program: cases.and(subject.test.program().cloned()),
            results: (!self.loaded.request.list_cases).then(|| self.loaded.format_results.clone()),
        };
        let command = Command {
            line: 0,
            text: format!("(the Python code of the format {})", delegate.format),
        };
        let job_config = self.job_config(subject, 0, Some(Arc::new(delegate)));
        self.add_job(job_config, targets, vec![command], plan);
    }

    /// The test of this name in the subject's suite, as yet with no digest, unless it is filtered out.
    pub(crate) fn select(&self, subject: &Subject, name: &str) -> Option<Test> {
        let test = Test {
            suite: self.names[subject.config.suite].clone(),
            name: text::display_name(&text::to_os(name)),
            digest: String::new(),
        };
        self.options.filter.admits(&test, None).then_some(test)
    }

    fn slot(&self, test: Test) -> Slot {
        Slot {
            test: Arc::new(test),
            case: None,
            devices: self.stamp.stamp.clone(),
        }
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
            Ok(Admission { expected, notes }) => Some(Target {
                number: plan.add(slot.clone()),
                slot,
                devices: devices.clone(),
                expected: Expected {
                    xfail: xfail.filter(|_| expected.rules.is_empty()).map(Box::new),
                    ..expected
                },
                notes,
            }),
            Err(judgement) => {
                plan.settle(slot, judgement);
                None
            }
        }
    }

    pub(crate) fn job_config(
        &self,
        subject: &Subject,
        retries: u32,
        delegate: Option<Arc<dyn Delegate>>,
    ) -> Arc<JobConfig> {
        let (environment, shell) = self.shared[subject.test.config].clone();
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
            staged: None,
            lit: Some(Box::new(LitDialect {
                shell,
                full_name: self.loaded.full_name(subject.test),
                base: subject.base.clone(),
                group: self.group(subject),
                delegate,
            })),
        })
    }

    fn group(&self, subject: &Subject) -> Option<Group> {
        let own = subject
            .test
            .special
            .as_ref()
            .and_then(|special| special.group.as_ref());
        let name = own.or(subject.config.group.as_ref())?;
        let mut groups = self.loaded.listing.groups.iter().zip(self.first_group..);
        let ((_, &size), resource) = groups.find(|((other, _), _)| *other == name)?;
        let size = size.max(1);
        Some(Group { resource, size })
    }

    /// A job of one step, which counts towards all its targets.
    fn add_job(
        &self,
        job_config: Arc<JobConfig>,
        targets: Vec<Target>,
        commands: Vec<Command>,
        plan: &mut Plan,
    ) {
        let Some(first) = targets.first() else { return };
        let step = Step {
            commands,
            targets: (0..targets.len()).collect(),
            devices: SelectedDevices::default(),
            is_branch: false,
        };
        plan.jobs.push(Job {
            // lit's shell never makes it.
            scratch: Folder::new(&self.options.scratch, &first.slot.test),
            config: job_config,
            targets,
            steps: vec![step],
        });
    }
}

fn unreadable(file: &Path, error: std::io::Error) -> Judgement {
    Judgement::not_run(
        Verdict::Unresolved,
        Diagnostic::io("read", file, error).message,
    )
}
