//! Options that several subcommands share.

use std::path::{Path, PathBuf};
use std::time::Duration;

use harness_inventory::probe::Prober;
use harness_kernels::fault::Plant;
use harness_model::{Diagnostic, text};
use harness_plan::{Filter, Plan, Stage, Timings};
use harness_process::Supervisor;
use harness_record::Shard;
use regex::Regex;

use crate::output;

pub fn seconds(text: &str) -> Result<Duration, String> {
    harness_suite::time_limit(text.trim().parse().unwrap_or(-1.0))
}

pub fn at_least_one(text: &str) -> Result<usize, String> {
    text.trim()
        .parse()
        .ok()
        .filter(|&number| number > 0)
        .ok_or("expected a whole number from 1".into())
}

/// `NAME=VALUE`.
pub fn setting(text: &str) -> Result<(String, String), String> {
    let parts = text
        .split_once('=')
        .filter(|(name, _)| !name.trim().is_empty());
    parts
        .map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned()))
        .ok_or("expected NAME=VALUE".into())
}

pub fn plant(text: &str) -> Result<String, String> {
    text.parse::<Plant>().map(|_| text.trim().to_owned())
}

/// Call it before any child starts, and keep it until the last has ended.
pub fn supervise() -> Result<Supervisor, Diagnostic> {
    Supervisor::start()
        .map_err(|error| Diagnostic::new(format!("cannot start a child process: {error}")))
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Devices")]
pub struct DeviceOptions {
    /// An id (cuda:0) or a selector (opencl:cpu, '*:gpu', hip:0,2, 'a;!b'); may be repeated
    #[arg(long, value_name = "SELECTOR")]
    pub device: Vec<String>,
    /// Take the devices from the output of `harness devices --json`, sycl-ls or rocminfo
    #[arg(long, value_name = "FILE")]
    pub inventory: Option<PathBuf>,
    /// Require every device of this inventory, by key
    #[arg(long, value_name = "FILE")]
    pub expect_devices: Option<PathBuf>,
    /// Cover several installed drivers: [[stack]] tables, each with a name and an env
    #[arg(long, value_name = "FILE")]
    pub stacks: Option<PathBuf>,
    /// Plant a fault in our own process, to see it caught; `harness selfcheck --help` lists them
    #[arg(long, value_name = "FAULT", value_parser = plant)]
    pub plant: Vec<String>,
    /// The time that a driver gets to list its devices, or to pass a health check
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "30")]
    pub probe_timeout: Duration,
    /// Set in a shard of a Slurm run.
    #[arg(skip)]
    pub granted_gpus: Option<usize>,
}

impl DeviceOptions {
    pub fn prober(&self) -> Prober {
        let time_limit = Some(self.probe_timeout)
            .filter(|limit| !limit.is_zero())
            .unwrap_or(Duration::MAX);
        Prober {
            plants: self.plant.clone(),
            time_limit,
            ..Prober::default()
        }
    }

    pub fn request(&self) -> harness_inventory::DeviceOptions {
        harness_inventory::DeviceOptions {
            selectors: self.device.clone(),
            inventory: self.inventory.clone(),
            stacks: self.stacks.clone(),
            expected: self.expect_devices.clone(),
            prober: self.prober(),
            granted_gpus: self.granted_gpus,
        }
    }

    /// What `harness check` needs, from any folder, to meet a device as this run does.
    pub fn check_options(&self) -> Vec<String> {
        let stacks = self.stacks.iter().map(|file| {
            (
                "--stacks",
                text::embed(std::path::absolute(file).unwrap_or(file.clone())),
            )
        });
        words(stacks.chain(self.plant.iter().map(|plant| ("--plant", plant.clone()))))
    }
}

fn words(options: impl Iterator<Item = (&'static str, String)>) -> Vec<String> {
    options
        .flat_map(|(option, value)| [option.to_owned(), value])
        .collect()
}

/// All that decides the plan.
#[derive(Clone, clap::Args)]
pub struct PlanOptions {
    /// Suites, or folders and tests in them
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub tests: TestOptions,
    #[command(flatten)]
    pub devices: DeviceOptions,
    #[command(flatten)]
    pub lit: LitOptions,
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Suites with lit's configs")]
pub struct LitOptions {
    /// A parameter for the configs, as lit takes it; may be repeated
    #[arg(short = 'D', long, value_name = "NAME[=VALUE]")]
    pub param: Vec<String>,
    /// Use the built-in FileCheck in place of the suite's own
    #[arg(long)]
    pub builtin_filecheck: bool,
    /// The time that one config gets; 0 is no limit [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub config_timeout: Option<Duration>,
}

impl LitOptions {
    pub fn request(&self) -> harness_lit::LoadOptions {
        harness_lit::LoadOptions {
            params: self.param.clone(),
            builtin_filecheck: self.builtin_filecheck,
            config_limit: self.config_timeout,
            ..harness_lit::LoadOptions::default()
        }
    }

    pub fn repeat_options(&self) -> Vec<String> {
        let mut options = words(self.param.iter().map(|param| ("--param", param.clone())));
        let limit = self
            .config_timeout
            .map(|limit| limit.as_secs_f64().to_string());
        options.extend(words(
            limit.into_iter().map(|limit| ("--config-timeout", limit)),
        ));
        options.extend(
            self.builtin_filecheck
                .then(|| "--builtin-filecheck".to_owned()),
        );
        options
    }
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Tests")]
pub struct TestOptions {
    /// Only the tests and cases whose name matches, as in `usm/alloc.test [memory=host]`
    #[arg(long, value_name = "REGEX")]
    pub filter: Option<Regex>,
    /// Leave out the tests and cases whose name matches
    #[arg(long, value_name = "REGEX")]
    pub filter_out: Option<Regex>,
    /// Only the cases with these MATRIX values
    #[arg(long, value_name = "NAME=VALUE,…", value_delimiter = ',', value_parser = setting)]
    pub case: Vec<(String, String)>,
    /// Make a feature true
    #[arg(long, value_name = "NAME")]
    pub feature: Vec<String>,
    /// Exit with status 3 if this feature is false
    #[arg(long, value_name = "NAME")]
    pub require_feature: Vec<String>,
    /// Take the known failures from this folder, in place of the suite's
    #[arg(long, value_name = "DIR")]
    pub expectations: Option<PathBuf>,
    /// Try what `skip` rules have disabled, without failing the run
    #[arg(long)]
    pub retry_skipped: bool,
    /// The limit for each test without a TIMEOUT line; 0 is none
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
    /// A limit of their own for the lines before a test's device lines
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub build_timeout: Option<Duration>,
    /// Only compile, where there may be no device; or only run what that left in --build-dir
    #[arg(long, value_name = "build|run")]
    pub stage: Option<Stage>,
    /// The folder that travels from the build stage to the run stage
    #[arg(
        long,
        value_name = "DIR",
        requires = "stage",
        default_value = ".harness/build"
    )]
    pub build_dir: PathBuf,
    /// Only part K of N
    #[arg(long, value_name = "K/N")]
    pub shard: Option<Shard>,
    /// Balance the shards, and start slow tests first, by this record's times
    #[arg(long, value_name = "RECORD")]
    pub timings: Option<PathBuf>,
}

impl PlanOptions {
    /// For a run whose record is `folder`.
    pub fn request(&self, folder: &Path) -> harness_run::PlanRequest {
        let tests = &self.tests;
        let settings = tests
            .case
            .iter()
            .map(|(name, value)| format!("{name}={value}"))
            .collect();
        harness_run::PlanRequest {
            paths: self.paths.clone(),
            devices: self.devices.request(),
            planning: harness_plan::Options {
                scratch: folder.join("scratch"),
                filter: Filter {
                    only: tests.filter.clone(),
                    without: tests.filter_out.clone(),
                    settings,
                },
                timeout: tests.timeout,
                build_timeout: tests.build_timeout,
                retry_skipped: tests.retry_skipped,
                check_options: self.devices.check_options(),
                stage: tests.stage,
                build_folder: tests.build_dir.clone(),
            },
            features: tests.feature.clone(),
            required_features: tests.require_feature.clone(),
            expectations: tests.expectations.clone(),
            lit: self.lit.request(),
            is_rehearsal: false,
        }
    }

    /// The plan that `list` and `explain` describe.
    pub fn preview(&self) -> Result<harness_run::Prepared, Diagnostic> {
        let _supervisor = supervise()?;
        let mut prepared = harness_run::prepare(&self.request(Path::new(".harness/runs/RUN")))?;
        self.keep_shard(&mut prepared.plan);
        Ok(prepared)
    }

    /// Applies `--shard`, and returns the times of `--timings`.
    pub fn keep_shard(&self, plan: &mut Plan) -> Option<Timings> {
        let timings = self.tests.timings.as_ref().and_then(|record| {
            let ignored = |error: &Diagnostic| {
                output::warning(&Diagnostic::new(format!("--timings is ignored: {error}")))
            };
            harness_run::timings::of_record(record)
                .inspect_err(ignored)
                .ok()
        });
        if let Some(Shard { index, count }) = self.tests.shard {
            plan.keep_shard(index, count, timings.as_ref());
        }
        timings
    }

    /// The options, besides its path, case and device, that run one test again as it ran here.
    pub fn repeat_options(&self) -> Vec<String> {
        let (tests, devices) = (&self.tests, &self.devices);
        let files = [
            ("--inventory", &devices.inventory),
            ("--stacks", &devices.stacks),
            ("--expectations", &tests.expectations),
        ];
        let limits = [
            ("--timeout", tests.timeout),
            ("--build-timeout", tests.build_timeout),
        ];
        let stage = tests.stage.into_iter().flat_map(|stage| {
            [
                ("--stage", stage.name().to_owned()),
                ("--build-dir", text::display_path(&tests.build_dir)),
            ]
        });
        let own = words(
            (files
                .into_iter()
                .filter_map(|(option, file)| Some((option, text::display_path(file.as_ref()?)))))
            .chain(
                limits
                    .into_iter()
                    .filter_map(|(option, limit)| Some((option, limit?.as_secs_f64().to_string()))),
            )
            .chain(
                tests
                    .feature
                    .iter()
                    .map(|feature| ("--feature", feature.clone())),
            )
            .chain(stage)
            .chain(devices.plant.iter().map(|plant| ("--plant", plant.clone()))),
        );
        [own, self.lit.repeat_options()].concat()
    }
}

/// How hard and how long to work, which may differ from one sitting of a run to the next.
#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Pace")]
pub struct PaceOptions {
    /// How many tests run at once [default: the number of processors]
    #[arg(short, long, value_name = "N", value_parser = at_least_one)]
    pub jobs: Option<usize>,
    /// How many of them may use one physical device [default: 1 for a GPU, -j for a CPU]
    #[arg(long, value_name = "N", value_parser = at_least_one)]
    pub device_jobs: Option<usize>,
    /// Stop after this long; what is left is SKIPPED
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub max_time: Option<Duration>,
    /// Stop after this many unexpected verdicts
    #[arg(long, value_name = "N", value_parser = at_least_one)]
    pub max_failures: Option<usize>,
    /// Put each test's start on disk first, so that it is known after a reboot
    #[arg(long)]
    pub sync: bool,
}

impl PaceOptions {
    /// These options as a command line.
    pub fn words(&self) -> Vec<String> {
        let number = |number: Option<usize>| number.map(|number| number.to_string());
        let given = [
            ("--jobs", number(self.jobs)),
            ("--device-jobs", number(self.device_jobs)),
            (
                "--max-time",
                self.max_time.map(|limit| limit.as_secs_f64().to_string()),
            ),
            ("--max-failures", number(self.max_failures)),
        ];
        let mut words = words(
            given
                .into_iter()
                .filter_map(|(option, value)| Some((option, value?))),
        );
        words.extend(self.sync.then(|| "--sync".to_owned()));
        words
    }
}
