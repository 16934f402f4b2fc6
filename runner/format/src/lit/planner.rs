//! From lit's tests to slots and jobs.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use harness_judge::Expectations;
use harness_lit::{Config, LitSuite, LitTest, Loaded, Reader, ShTest, below};
use harness_model::{Diagnostic, Judgement, Place, SelectedDevice, Slot, Test, Verdict, text};
use harness_plan::{
    Delegation, Dialect, Environment, Folder, Group, Job, JobConfig, LitDialect, LitShell, Marks,
    Options, Plan, SelectedDevices, Step, Target, Work,
};
use harness_record::SuiteStamp;
use harness_suite::Scope;
use rayon::prelude::*;

use crate::admission::admit_by_rules;
use crate::placement::Placement;

pub(crate) struct Planner<'a> {
    pub(crate) loaded: &'a Loaded,
    pub(crate) options: &'a Options,
    expectations: &'a Expectations,
    /// The devices that results are stamped with. Nothing leases them.
    stamp: Placement,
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
        stamp: Vec<Arc<SelectedDevice>>,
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
            stamp: if stamp.is_empty() {
                Placement::default()
            } else {
                Placement::new(stamp, &[])
            },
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
            position: subject.position,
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
                let job_config = self.job_config(subject, script.retries);
                self.add_job(
                    job_config,
                    target.into_iter().collect(),
                    Work::Script(script.commands),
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
        let delegation = Delegation {
            position: subject.position,
            marks: subject.marks,
            format: subject.config.format.clone(),
            program: cases.and(subject.test.program().cloned()),
            shell: self.shared[subject.test.config].1.clone(),
        };
        self.add_job(
            self.job_config(subject, 0),
            targets,
            Work::Delegate(delegation.into()),
            plan,
        );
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

    /// A job of one step, which counts towards all its targets.
    fn add_job(
        &self,
        job_config: Arc<JobConfig>,
        targets: Vec<Target>,
        work: Work,
        plan: &mut Plan,
    ) {
        let Some(first) = targets.first() else { return };
        let step = Step {
            work,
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
