//! `harness run`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use harness_execute::Services;
use harness_inventory::IdleProbes;
use harness_model::{Diagnostic, Exit, Problem, ProblemKind, Verdict, text};
use harness_plan::{Stage, Timings};
use harness_process::{processors, stop};
use harness_record::{Header, Record, holds_a_run};
use harness_report::Terminal;
use harness_run::{Event, Limits, PlanRequest, Prepared, Sitting, timestamp, timings};

use crate::options::{self, PaceOptions, PlanOptions};
use crate::output;
use crate::report::{ReportOptions, Reports};
use crate::slurm::{self, SlurmOptions};

/// Where records go unless `--out` says otherwise.
pub const RUNS: &str = ".harness/runs";
/// The slow tests of earlier runs from this folder.
const TIMINGS: &str = ".harness/timings.json";
/// What tells `git bisect run` to skip a commit.
const CANNOT_TELL: u8 = 125;

/// Run tests on every selected device
#[derive(Clone, clap::Args)]
#[command(
    after_help = "Examples:\n  harness run suites/usm\n  harness run suites --device '*:gpu' --junit results.xml"
)]
pub struct Args {
    /// The folder for the record [default: .harness/runs/<id>]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Record another version with the run, for compare and triage
    #[arg(long, value_name = "NAME=VALUE", value_parser = options::setting)]
    pub label: Vec<(String, String)>,
    /// Run each test this often; any unexpected attempt decides
    #[arg(long, value_name = "N", value_parser = options::at_least_one, default_value = "1")]
    pub repeat: usize,
    /// Give every check a process of its own
    #[arg(long)]
    pub isolate: bool,
    /// Succeed even if no test ran
    #[arg(long)]
    pub allow_empty: bool,
    /// Exit as `git bisect run` wants: 0 good, 1 bad, 125 cannot tell
    #[arg(long)]
    pub bisect_exit: bool,
    #[command(flatten)]
    pub plan: PlanOptions,
    #[command(flatten)]
    pub pace: PaceOptions,
    #[command(flatten)]
    pub slurm: SlurmOptions,
    #[command(flatten)]
    pub reports: ReportOptions,
}

pub fn run(args: &Args) -> Result<ExitCode, Diagnostic> {
    match start(args) {
        Err(error) if args.bisect_exit => {
            output::error(&error);
            Ok(ExitCode::from(CANNOT_TELL))
        }
        other => other,
    }
}

fn start(args: &Args) -> Result<ExitCode, Diagnostic> {
    let folder = unused_record(&args.out.clone().unwrap_or_else(new_folder))?;
    if let Some(shards) = args.slurm.slurm {
        return slurm::start(args, shards, &folder);
    }
    let _supervisor = options::supervise()?;
    // Detecting features and probing can take long too.
    catch_signals()?;
    args.limits()
        .max_time
        .into_iter()
        .for_each(stop::request_after);
    match args.prepare(&folder) {
        Err(error) if stop::is_requested() && !args.bisect_exit => {
            output::error(&error);
            Ok(output::status(Exit::Incomplete))
        }
        prepared => begin(args, &folder, prepared?),
    }
}

/// Starts a record on this machine, and runs it.
pub fn begin(
    args: &Args,
    folder: &Path,
    prepared: (Header, Prepared),
) -> Result<ExitCode, Diagnostic> {
    let (
        mut header,
        Prepared {
            mut plan,
            inventory,
            ..
        },
    ) = prepared;
    // A shard may come up empty, but not because all of them do.
    let tries_nothing = plan.jobs.is_empty()
        && !plan
            .settled
            .iter()
            .any(|(_, judgement)| judgement.verdict.ran());
    if tries_nothing && header.shard.is_some() && !header.allow_empty {
        let message = "nothing ran: no shard has a test to run (--allow-empty permits that)";
        header
            .problems
            .push(Problem::new(ProblemKind::NothingRan, "run", message));
    }
    let timings = args.plan.keep_shard(&mut plan);
    header.timings = timings.as_ref().map(Timings::digest).unwrap_or_default();
    plan.slowest_first(&timings.unwrap_or_else(recalled_timings));
    if args.plan.tests.stage == Some(Stage::Build) {
        harness_run::stage::keep_features(&args.plan.tests.build_dir, &header.suites)?;
    }
    let reports = args.reports.open()?;
    catch_signals()?;
    let sitting = Sitting::begin(folder, header, plan, inventory.devices)
        .map_err(|error| Diagnostic::unwritable("write the record in", folder, error))?;
    Ok(args.sit(sitting, folder, reports))
}

/// The whole path of `folder`, unless it holds a record already.
pub fn unused_record(folder: &Path) -> Result<PathBuf, Diagnostic> {
    if holds_a_run(folder) {
        let hint = "choose another --out, or go on with that run by `harness resume`";
        return Err(
            Diagnostic::io("start a run in", folder, "it already holds a record").hint(hint),
        );
    }
    std::path::absolute(folder).map_err(|error| Diagnostic::io("find", folder, error))
}

/// What a record says of this process, which starts a run now.
pub fn bare_header() -> Header {
    Header {
        harness: env!("CARGO_PKG_VERSION").into(),
        started: timestamp(),
        node: harness_process::node_name(),
        arguments: std::env::args_os().skip(1).map(text::embed).collect(),
        directory: std::env::current_dir().map(text::embed).unwrap_or_default(),
        ..Header::default()
    }
}

/// A name that sorts by time.
pub fn new_folder() -> PathBuf {
    let digits: String = timestamp().chars().filter(char::is_ascii_digit).collect();
    Path::new(RUNS).join(format!(
        "{}-{}-{}",
        &digits[..8],
        &digits[8..],
        std::process::id()
    ))
}

/// Goes to where that run was started, since its paths are relative to there.
pub fn enter_directory(header: &Header) -> Result<(), Diagnostic> {
    let directory = PathBuf::from(text::to_os(&header.directory));
    std::env::set_current_dir(&directory)
        .map_err(|error| Diagnostic::io("enter the run's folder", &directory, error))
}

pub fn recalled_timings() -> Timings {
    timings::recall(Path::new(TIMINGS))
}

pub fn catch_signals() -> Result<(), Diagnostic> {
    harness_process::stop::on_signals()
        .map_err(|error| Diagnostic::new(format!("cannot handle signals: {error}")))
}

impl Args {
    /// Plans the whole run, before any sharding.
    pub fn prepare(&self, folder: &Path) -> Result<(Header, Prepared), Diagnostic> {
        let mut request = self.plan.request(folder);
        request.devices.prober.idle_probes = IdleProbes::open();
        self.prepare_request(&request)
    }

    /// Refuses bad input as a run would, but asks nothing of this machine.
    pub fn rehearse(&self, folder: &Path) -> Result<Header, Diagnostic> {
        let request = PlanRequest {
            is_rehearsal: true,
            ..self.plan.request(folder)
        };
        let (header, _) = self.prepare_request(&request)?;
        Ok(Header {
            devices: Vec::new(),
            problems: Vec::new(),
            warnings: Vec::new(),
            ..header
        })
    }

    fn prepare_request(&self, request: &PlanRequest) -> Result<(Header, Prepared), Diagnostic> {
        let bare = bare_header();
        let prepared = harness_run::prepare(request)?;
        let inventory = &prepared.inventory;
        let header = Header {
            labels: self.label.iter().cloned().collect(),
            plants: self.plan.devices.plant.clone(),
            suites: prepared.suites.clone(),
            devices: inventory
                .devices
                .iter()
                .map(|member| (*member.device).clone())
                .collect(),
            shard: self.plan.tests.shard,
            filter: request.planning.filter.describe(),
            allow_empty: self.allow_empty,
            problems: inventory.problems.clone(),
            warnings: inventory.warnings.clone(),
            ..bare
        };
        Ok((header, prepared))
    }

    fn limits(&self) -> Limits {
        let pace = &self.pace;
        Limits {
            jobs: pace.jobs.unwrap_or_else(processors),
            device_jobs: pace.device_jobs,
            repeat: self.repeat,
            max_time: pace.max_time.filter(|limit| !limit.is_zero()),
            max_failures: pace.max_failures,
            health_timeout: self.plan.devices.prober().time_limit,
            sync: pace.sync,
            repeat_options: self.plan.repeat_options(),
        }
    }

    /// Runs what the record lacks, and reports.
    pub fn sit(&self, sitting: Sitting, folder: &Path, reports: Reports) -> ExitCode {
        let services = match Services::new(
            &folder.join("scratch"),
            self.isolate,
            self.plan.devices.plant.clone(),
        ) {
            Ok(services) => services,
            Err(error) => {
                output::error(&Diagnostic::io("write in", folder, error));
                return output::status(Exit::RunnerFault);
            }
        };
        let mut terminal = Terminal::new(self.reports.verbose);
        terminal.begin(sitting.header(), sitting.header().planned, sitting.done());
        let record = sitting.run(&self.limits(), &services, &mut |event| match event {
            Event::Result {
                slot,
                judgement,
                replaces,
                ..
            } => terminal.result(slot, judgement, replaces),
            Event::Note(text) => terminal.note(text),
        });
        terminal.finish();
        timings::remember(Path::new(TIMINGS), &record);
        let status = self.status(reports.write(&record), &record);
        // Freeing a million results one by one only delays the exit.
        std::mem::forget(record);
        status
    }

    pub fn status(&self, exit: Exit, record: &Record) -> ExitCode {
        let counts = record.counts();
        let failures = counts.unexpected() - counts.get(Verdict::Unresolved);
        match exit {
            Exit::Unexpected if failures > 0 => output::status(exit),
            _ if self.bisect_exit && exit != Exit::Success => ExitCode::from(CANNOT_TELL),
            _ => output::status(exit),
        }
    }
}
