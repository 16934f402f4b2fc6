//! The description of a run: everything that its command line says, as data.
//!
//! Each field is both an option of `harness run` and a field of the record's header, from which
//! `resume` plans the run again. So a new option needs a default that changes nothing, and a field
//! is never renamed. Paths and patterns are stored through [`stored`].

mod cache;
mod devices;
mod plan;
mod stored;
pub mod values;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Parser;
use harness_execute::Wrapper;
use harness_model::{Diagnostic, text};
use harness_record::Header;
use serde::{Deserialize, Serialize};

pub use cache::CacheSpec;
pub use devices::DeviceSpec;
pub use plan::{LitSpec, PlanSpec, TestSpec};

use crate::folders::absolute;

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RunSpec {
    /// The folder for the record [default: .harness/runs/<id>]
    #[arg(long, value_name = "DIR")]
    #[serde(with = "stored")]
    pub out: Option<PathBuf>,
    /// Run each test this often; any unexpected attempt decides
    #[arg(long, value_name = "N", value_parser = values::at_least_one)]
    pub repeat: Option<usize>,
    /// Try an unexpected failure again, up to N times; a late pass is FLAKYPASS
    #[arg(long, value_name = "N")]
    pub retries: Option<u32>,
    /// Show the tests' commands and output as they come, one test at a time
    #[arg(long, conflicts_with = "slurm")]
    pub live: bool,
    /// Start each test's program under this: a sanitizer, valgrind, a debugger
    #[arg(long, value_name = "COMMAND", value_parser = values::command)]
    pub wrap: Option<String>,
    /// Give every check, and every case of a test program, a process of its own
    #[arg(long, hide_short_help = true)]
    pub isolate: bool,
    /// Succeed even if no test ran
    #[arg(long, hide_short_help = true)]
    pub allow_empty: bool,
    /// Exit as `git bisect run` wants: 0 good, 1 bad, 125 cannot tell
    #[arg(long, hide_short_help = true)]
    pub bisect_exit: bool,
    #[command(flatten)]
    pub plan: PlanSpec,
    #[command(flatten)]
    pub pace: PaceSpec,
    #[command(flatten)]
    pub slurm: SlurmSpec,
    #[command(flatten)]
    pub reports: ReportSpec,
}

// How hard and how long to work. `resume` may change these.
#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Pace")]
pub struct PaceSpec {
    /// How many tests run at once [default: the number of processors]
    #[arg(short, long, value_name = "N", value_parser = values::at_least_one)]
    pub jobs: Option<usize>,
    /// How many of them may use one physical device [default: 1 for a GPU, -j for a CPU]
    #[arg(long, value_name = "N", value_parser = values::at_least_one, hide_short_help = true)]
    pub device_jobs: Option<usize>,
    /// Stop after this long; what is left is SKIPPED
    #[arg(long, value_name = "SECONDS", value_parser = values::seconds, hide_short_help = true)]
    #[serde(with = "stored")]
    pub max_time: Option<Duration>,
    /// Stop after this many unexpected verdicts
    #[arg(long, value_name = "N", value_parser = values::at_least_one)]
    pub max_failures: Option<usize>,
    /// Put each test's start on disk first, so that it is known after a reboot
    #[arg(long, hide_short_help = true)]
    pub sync: bool,
}

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Slurm")]
pub struct SlurmSpec {
    /// Run N shards as a Slurm job array; the nodes must share this folder and --out
    #[arg(long, value_name = "N", value_parser = values::shards, conflicts_with = "shard")]
    #[arg(hide_short_help = true)]
    pub slurm: Option<usize>,
    /// One word for sbatch, as in --sbatch=--gres=gpu:1; may be repeated
    #[arg(long, value_name = "ARG", requires = "slurm")]
    #[arg(allow_hyphen_values = true, hide_short_help = true)]
    #[serde(with = "stored")]
    pub sbatch: Vec<OsString>,
}

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Reports")]
pub struct ReportSpec {
    /// Write JUnit XML
    #[arg(long, value_name = "FILE")]
    #[serde(with = "stored")]
    pub junit: Option<PathBuf>,
    /// Give each JUnit case its file and line, which Jenkins's schema forbids
    #[arg(long, hide_short_help = true)]
    pub junit_locations: bool,
    /// Write every result as JSON
    #[arg(long, value_name = "FILE")]
    #[serde(with = "stored")]
    pub json: Option<PathBuf>,
    /// Write one self-contained page
    #[arg(long, value_name = "FILE")]
    #[serde(with = "stored")]
    pub html: Option<PathBuf>,
    /// Write a short summary for a CI job
    #[arg(long, value_name = "FILE")]
    #[serde(with = "stored")]
    pub markdown: Option<PathBuf>,
    /// Show every result, and the whole log of each failure
    #[arg(short, long)]
    pub verbose: bool,
}

/// Records of version 0.1.0 hold a command line and no description.
#[derive(Parser)]
#[command(no_binary_name = true)]
enum StoredCommand {
    Run(RunSpec),
}

impl RunSpec {
    /// The description of the run that wrote this header.
    pub fn of(header: &Header) -> Result<Self, Diagnostic> {
        let spec = match &header.spec {
            Some(stored) => Self::deserialize(stored).ok(),
            None => StoredCommand::try_parse_from(header.arguments.iter().map(|a| text::to_os(a)))
                .map(|StoredCommand::Run(spec)| spec)
                .ok(),
        };
        spec.ok_or_else(|| {
            Diagnostic::new(
                "cannot resume: this record was not made by a `harness run` that this version understands",
            )
        })
    }

    /// The run that wrote this header, with the options of `resume` in place of its own. Its limits
    /// on time and failures are dropped, since they have been reached once already.
    pub fn resumed(
        header: &Header,
        pace: PaceSpec,
        mut reports: ReportSpec,
    ) -> Result<Self, Diagnostic> {
        let mut spec = Self::of(header)?;
        let directory = PathBuf::from(text::to_os(&header.directory));
        let files = reports.files_mut().into_iter();
        for (new, old) in files.zip(spec.reports.files_mut()) {
            *old = match (new.take(), old.take()) {
                (Some(path), _) | (None, Some(path)) if path == Path::new("-") => Some(path),
                (Some(path), _) => Some(absolute(&path)?),
                (None, path) => path
                    .filter(|_| directory.is_dir())
                    .map(|path| directory.join(path)),
            };
        }
        spec.reports.verbose |= reports.verbose;
        spec.reports.junit_locations |= reports.junit_locations;
        spec.pace = PaceSpec {
            jobs: pace.jobs.or(spec.pace.jobs),
            device_jobs: pace.device_jobs.or(spec.pace.device_jobs),
            sync: pace.sync || spec.pace.sync,
            ..pace
        };
        Ok(spec)
    }

    /// The options, besides its path, case and device, that run one test again as it ran here.
    pub(crate) fn repeat_options(&self) -> Vec<String> {
        let mut words = Words(self.plan.repeat_options());
        words.add("--wrap", &self.wrap);
        words.0
    }

    pub fn wrapper(&self) -> Result<Option<Wrapper>, Diagnostic> {
        let words = self.wrap.as_deref().and_then(shlex::split);
        words.map(|words| Wrapper::new(&words)).transpose()
    }

    pub(crate) fn to_json(&self) -> serde_json::Value {
        serde_json::to_value(self).expect("every path is stored as text")
    }
}

impl PaceSpec {
    /// `--max-time`, where 0 is no limit.
    pub fn time_limit(&self) -> Option<Duration> {
        self.max_time.filter(|limit| !limit.is_zero())
    }

    /// These options as a command line.
    pub(crate) fn words(&self) -> Vec<String> {
        let mut words = Words::default();
        words.add("--jobs", self.jobs);
        words.add("--device-jobs", self.device_jobs);
        words.add("--max-time", self.max_time.map(|limit| limit.as_secs_f64()));
        words.add("--max-failures", self.max_failures);
        words.flag("--sync", self.sync);
        words.0
    }
}

impl ReportSpec {
    pub fn files_mut(&mut self) -> [&mut Option<PathBuf>; 4] {
        [
            &mut self.junit,
            &mut self.json,
            &mut self.html,
            &mut self.markdown,
        ]
    }
}

/// A command line in the making.
#[derive(Default)]
struct Words(Vec<String>);

impl Words {
    /// Adds the option once for each of `values`.
    fn add(&mut self, option: &str, values: impl IntoIterator<Item = impl ToString>) {
        for value in values.into_iter().map(|value| value.to_string()) {
            if value.starts_with('-') {
                self.0.push(format!("{option}={value}"));
            } else {
                self.0.extend([option.to_owned(), value]);
            }
        }
    }

    fn flag(&mut self, option: &str, is_set: bool) {
        self.0.extend(is_set.then(|| option.to_owned()));
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::ffi::OsStringExt;

    use super::*;

    fn with_arguments(line: &str) -> Header {
        Header {
            arguments: line.split(' ').map(str::to_owned).collect(),
            directory: "/".into(),
            ..Header::default()
        }
    }

    #[test]
    fn a_description_survives_its_record() {
        let line = "run s --filter a.* --timeout 1.5 --stage run --shard 2/3 -D x=1 --junit r.xml";
        let mut spec = RunSpec::of(&with_arguments(line)).unwrap();
        let latin_1 = PathBuf::from(OsString::from_vec(b"caf\xE9".to_vec()));
        spec.plan.paths.push(latin_1);
        let header = Header {
            spec: Some(spec.to_json()),
            ..Header::default()
        };
        let again = RunSpec::of(&header).unwrap();
        assert_eq!(format!("{again:?}"), format!("{spec:?}"));
        assert_eq!(again.plan.tests.timeout, Some(Duration::from_millis(1500)));
    }

    #[test]
    fn an_option_of_a_newer_version_is_not_ignored() {
        let header = Header {
            spec: Some(serde_json::json!({"teleport": true})),
            ..with_arguments("run s")
        };
        assert!(RunSpec::of(&header).is_err());
        assert!(RunSpec::of(&with_arguments("lit s")).is_err());
    }

    #[test]
    fn resuming_keeps_the_jobs_and_reports_and_drops_the_limits() {
        let header = with_arguments("run s -j3 --max-time 5 --max-failures 1 --json r.json");
        let spec = RunSpec::resumed(&header, PaceSpec::default(), ReportSpec::default()).unwrap();
        assert_eq!(spec.pace.words(), ["--jobs", "3"]);
        assert_eq!(spec.reports.json, Some("/r.json".into()));
    }
}
