//! `harness resume`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use harness_model::{Diagnostic, text};
use harness_record::{Array, Header, Journal, Record, holds_a_run};
use harness_run::{Prepared, Sitting};

use crate::options::{self, PaceOptions};
use crate::report::ReportOptions;
use crate::{Cli, Command, output, run, slurm};

/// Finish a run that was interrupted or killed, repeating no finished test
#[derive(clap::Args)]
#[command(after_help = "Example:\n  harness resume .harness/runs/20261201-020000123-4711")]
pub struct Args {
    /// The run's record
    #[arg(value_name = "DIR")]
    record: PathBuf,
    #[command(flatten)]
    pace: PaceOptions,
    #[command(flatten)]
    reports: ReportOptions,
    #[command(flatten)]
    task: Task,
}

/// What the batch script of a Slurm run adds. These options are private.
#[derive(Clone, Copy, clap::Args)]
struct Task {
    #[arg(long, hide = true)]
    as_shard: Option<usize>,
    #[arg(long, hide = true)]
    granted_gpus: Option<usize>,
}

pub fn run(args: Args) -> Result<ExitCode, Diagnostic> {
    let folder = absolute(&args.record)?;
    if Array::is_at(&folder) {
        let (array, task) = (Array::open(&folder)?, args.task);
        let original = args.over(&array.header)?;
        return match task.as_shard {
            Some(index) => run_shard(original, &array, index, task.granted_gpus),
            None => slurm::resume(&original, &array),
        };
    }
    let (journal, record) = lock(&folder)?;
    let header = &record.parts[0].header;
    let original = args.over(header)?;
    if original.slurm.slurm.is_some() {
        let error = Diagnostic::io("resume", &folder, "it is one shard of a Slurm run");
        return Err(error.hint("resume the folder above it"));
    }
    if record.is_finished() {
        return Ok(original.status(original.reports.open()?.write(&record), &record));
    }
    run::enter_directory(header)?;
    let _supervisor = options::supervise()?;
    let prepared = original.prepare(&folder)?;
    let sitting = go_on(journal, record, prepared)?;
    Ok(original.sit(sitting, &folder, original.reports.open()?))
}

/// One task of a Slurm run. If it was requeued, it goes on with its record, or starts a new one
/// where the old results would not belong to this node.
fn run_shard(
    mut args: run::Args,
    array: &Array,
    index: usize,
    granted_gpus: Option<usize>,
) -> Result<ExitCode, Diagnostic> {
    let shard = array.each_shard().find(|shard| shard.index == index);
    let shard = shard.ok_or_else(|| Diagnostic::new(format!("this run has no shard {index}")))?;
    args.plan.tests.shard = Some(shard);
    args.plan.devices.granted_gpus = granted_gpus;
    for file in args.reports.files_mut() {
        *file = None;
    }
    let folder = array.record(shard);
    run::enter_directory(&array.header)?;
    let _supervisor = options::supervise()?;
    if holds_a_run(&folder) {
        let (journal, record) = lock(&folder)?;
        if record.is_finished() {
            return Ok(output::status(record.exit()));
        }
        match go_on(journal, record, args.prepare(&folder)?) {
            Ok(sitting) => return Ok(args.sit(sitting, &folder, args.reports.open()?)),
            Err(refusal) => {
                let place = (array.set_aside(shard))
                    .map_err(|error| Diagnostic::io("move", &folder, error))?;
                let (cause, place) = (refusal.message, text::display_path(&place));
                let message = format!("{cause}; starting again, with the old record in {place}");
                output::warning(&Diagnostic::new(message));
            }
        }
    }
    let (mut header, prepared) = args.prepare(&folder)?;
    header.arguments.clone_from(&array.header.arguments);
    run::begin(&args, &folder, (header, prepared))
}

fn lock(folder: &Path) -> Result<(Journal, Record), Diagnostic> {
    let journal = Journal::lock(folder).map_err(|error| Diagnostic::io("resume", folder, error))?;
    Ok((journal, Record::open(folder)?))
}

fn go_on(
    journal: Journal,
    record: Record,
    (now, prepared): (Header, Prepared),
) -> Result<Sitting, Diagnostic> {
    let in_flight: Vec<_> = record.parts[0]
        .in_flight
        .iter()
        .map(|&number| record.results[number].slot.to_string())
        .collect();
    run::catch_signals()?;
    let mut sitting = Sitting::resume(
        journal,
        record,
        &now,
        prepared.plan,
        prepared.inventory.devices,
    )?;
    sitting.start_slow_tests_first(&run::recalled_timings());
    for slot in in_flight {
        output::warning(&Diagnostic::new(format!(
            "in flight when the run died: {slot}"
        )));
    }
    Ok(sitting)
}

fn absolute(path: &Path) -> Result<PathBuf, Diagnostic> {
    std::path::absolute(path).map_err(|error| Diagnostic::io("find", path, error))
}

fn original_command(arguments: &[String]) -> Result<run::Args, Diagnostic> {
    let words = ["harness".into()]
        .into_iter()
        .chain(arguments.iter().map(|word| text::to_os(word)));
    match Cli::try_parse_from(words).map(|cli| cli.command) {
        Ok(Command::Run(args)) => Ok(*args),
        _ => Err(Diagnostic::new(
            "cannot resume: this record was not made by a `harness run` that this version understands",
        )),
    }
}

impl Args {
    /// The run's own options, with ours where we have any. Its limits on time and failures were for
    /// that sitting.
    fn over(mut self, header: &Header) -> Result<run::Args, Diagnostic> {
        let mut original = original_command(&header.arguments)?;
        let directory = PathBuf::from(text::to_os(&header.directory));
        for (ours, theirs) in self
            .reports
            .files_mut()
            .into_iter()
            .zip(original.reports.files_mut())
        {
            *theirs = match (ours.take(), theirs.take()) {
                (Some(path), _) | (None, Some(path)) if path == Path::new("-") => Some(path),
                (Some(path), _) => Some(absolute(&path)?),
                (None, path) => path
                    .filter(|_| directory.is_dir())
                    .map(|path| directory.join(path)),
            };
        }
        original.reports.verbose |= self.reports.verbose;
        original.pace = PaceOptions {
            jobs: self.pace.jobs.or(original.pace.jobs),
            device_jobs: self.pace.device_jobs.or(original.pace.device_jobs),
            sync: self.pace.sync || original.pace.sync,
            ..self.pace
        };
        Ok(original)
    }
}
