//! The options that decide which tests run, and how.

use std::path::{Path, PathBuf};
use std::time::Duration;

use harness_model::text;
use harness_plan::{Filter, ProgramFormat, Stage};
use harness_record::Shard;
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::{CacheSpec, DeviceSpec, Words, stored, values};
use crate::PlanRequest;

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PlanSpec {
    /// Suites, or folders and tests in them
    #[arg(required_unless_present = "failed", value_name = "PATH")]
    #[serde(with = "stored")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub tests: TestSpec,
    #[command(flatten)]
    pub devices: DeviceSpec,
    #[command(flatten)]
    pub cache: CacheSpec,
    #[command(flatten)]
    pub lit: LitSpec,
}

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Tests")]
pub struct TestSpec {
    /// The paths are test programs: googletest, catch2, ctest, opencl-cts or piglit
    #[arg(long, value_name = "FORMAT")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<ProgramFormat>,
    /// Only the tests and cases whose name matches, as in `usm/alloc.test [memory=host]`
    #[arg(long, value_name = "REGEX")]
    #[serde(with = "stored")]
    pub filter: Option<Regex>,
    /// Leave out the tests and cases whose name matches
    #[arg(long, value_name = "REGEX", hide_short_help = true)]
    #[serde(with = "stored")]
    pub filter_out: Option<Regex>,
    /// Only the cases with these MATRIX values
    #[arg(long, value_name = "NAME=VALUE,…", value_delimiter = ',', value_parser = values::setting)]
    pub case: Vec<(String, String)>,
    /// Only what was unexpected in this folder's newest record, or in RECORD
    #[arg(long, value_name = "RECORD", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = crate::failed::NEWEST)]
    #[serde(with = "stored")]
    pub failed: Option<PathBuf>,
    /// Make a feature true
    #[arg(long, value_name = "NAME", hide_short_help = true)]
    pub feature: Vec<String>,
    /// Exit with status 3 if this feature is false
    #[arg(long, value_name = "NAME", hide_short_help = true)]
    pub require_feature: Vec<String>,
    /// Record another version with the run, for rules, compare and triage
    #[arg(long, value_name = "NAME=VALUE", value_parser = values::setting, hide_short_help = true)]
    pub label: Vec<(String, String)>,
    /// Take the known failures from this folder, in place of the suite's
    #[arg(long, value_name = "DIR", hide_short_help = true)]
    #[serde(with = "stored")]
    pub expectations: Option<PathBuf>,
    /// Try what `skip` rules have disabled, without failing the run
    #[arg(long, hide_short_help = true)]
    pub retry_skipped: bool,
    /// The limit for each test without a TIMEOUT line; 0 is none
    #[arg(long, value_name = "SECONDS", value_parser = values::seconds)]
    #[serde(with = "stored")]
    pub timeout: Option<Duration>,
    /// A limit of their own for the lines before a test's device lines
    #[arg(long, value_name = "SECONDS", value_parser = values::seconds, hide_short_help = true)]
    #[serde(with = "stored")]
    pub build_timeout: Option<Duration>,
    /// Only compile, where there may be no device; or only run what that left in --build-dir
    #[arg(long, value_name = "build|run", hide_short_help = true)]
    #[serde(with = "stored")]
    pub stage: Option<Stage>,
    /// The folder that travels from the build stage to the run stage [default: .harness/build]
    #[arg(long, value_name = "DIR", requires = "stage", hide_short_help = true)]
    #[serde(with = "stored")]
    pub build_dir: Option<PathBuf>,
    /// Run each test once, on any free one of several equal devices
    #[arg(long, hide_short_help = true)]
    pub spread: bool,
    /// Only part K of N
    #[arg(long, value_name = "K/N", hide_short_help = true)]
    pub shard: Option<Shard>,
    /// Balance the shards, and start slow tests first, by this record's times
    #[arg(long, value_name = "RECORD", hide_short_help = true)]
    #[serde(with = "stored")]
    pub timings: Option<PathBuf>,
}

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Suites with lit's configs")]
pub struct LitSpec {
    /// A parameter for the configs, as lit takes it; may be repeated
    #[arg(short = 'D', long, value_name = "NAME[=VALUE]")]
    pub param: Vec<String>,
    /// Find the site configs of tests in the source tree as this script does: BUILD/bin/llvm-lit
    #[arg(long, value_name = "FILE", hide_short_help = true)]
    #[serde(with = "stored")]
    pub llvm_lit: Option<PathBuf>,
    /// Use the built-in FileCheck in place of the suite's own
    #[arg(long, hide_short_help = true)]
    pub builtin_filecheck: bool,
    /// The time that one config gets; 0 is no limit [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = values::seconds, hide_short_help = true)]
    #[serde(with = "stored")]
    pub config_timeout: Option<Duration>,
}

impl LitSpec {
    pub fn request(&self) -> harness_lit::LoadOptions {
        harness_lit::LoadOptions {
            params: self.param.clone(),
            llvm_lit: self.llvm_lit.as_ref().map(text::embed),
            builtin_filecheck: self.builtin_filecheck,
            config_limit: self.config_timeout,
            ..Default::default()
        }
    }
}

impl TestSpec {
    pub fn build_folder(&self) -> &Path {
        (self.build_dir.as_deref()).unwrap_or(Path::new(".harness/build"))
    }
}

impl PlanSpec {
    /// What planning needs, for a run whose record is `folder`.
    pub fn request(&self, folder: &Path) -> PlanRequest {
        let tests = &self.tests;
        PlanRequest {
            paths: self.paths.clone(),
            format: tests.format,
            devices: self.devices.request(),
            planning: harness_plan::Options {
                scratch: folder.join("scratch"),
                filter: Filter {
                    only: tests.filter.clone(),
                    without: tests.filter_out.clone(),
                    settings: tests.case.iter().map(setting).collect(),
                },
                timeout: tests.timeout,
                build_timeout: tests.build_timeout,
                retry_skipped: tests.retry_skipped,
                spread: tests.spread,
                check_options: self.devices.check_options(),
                stage: tests.stage,
                build_folder: tests.build_folder().to_owned(),
            },
            features: tests.feature.clone(),
            required_features: tests.require_feature.clone(),
            expectations: tests.expectations.clone(),
            labels: tests.label.iter().cloned().collect(),
            lit: self.lit.request(),
            is_rehearsal: false,
        }
    }

    pub(super) fn repeat_options(&self) -> Vec<String> {
        let (tests, devices, lit) = (&self.tests, &self.devices, &self.lit);
        let file = |path: &Option<PathBuf>| path.as_deref().map(crate::again::path_word);
        let seconds = |limit: Option<Duration>| limit.map(|limit| limit.as_secs_f64());
        let build_folder = tests.stage.map(|_| tests.build_folder().to_owned());
        let mut words = Words::default();
        words.add("--format", tests.format.map(ProgramFormat::name));
        words.add("--inventory", file(&devices.inventory));
        words.add("--stacks", file(&devices.stacks));
        words.add("--expectations", file(&tests.expectations));
        words.add("--timeout", seconds(tests.timeout));
        words.add("--build-timeout", seconds(tests.build_timeout));
        words.add("--feature", &tests.feature);
        words.add("--label", tests.label.iter().map(setting));
        words.add("--stage", tests.stage.map(Stage::name));
        words.add("--build-dir", file(&build_folder));
        words.flag("--retry-skipped", tests.retry_skipped);
        words.add("--plant", &devices.plant);
        words.add("--param", &lit.param);
        words.add("--llvm-lit", file(&lit.llvm_lit));
        words.add("--config-timeout", seconds(lit.config_timeout));
        words.flag("--builtin-filecheck", lit.builtin_filecheck);
        words.0
    }
}

fn setting((name, value): &(String, String)) -> String {
    format!("{name}={value}")
}
