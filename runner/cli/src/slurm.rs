//! `harness run --slurm` and `harness resume` of such a run, on the machine that submits them.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use harness_model::{Diagnostic, ProblemKind, text};
use harness_record::{Array, Header, Record, Shard, StoredRun};
use harness_report::Terminal;
use harness_run::slurm::{self, Claim, Job, Patience, Sighting};

use crate::report::Reports;
use crate::{options, output, run};

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Slurm")]
pub struct SlurmOptions {
    /// Run N shards as a Slurm job array; the nodes must share this folder and --out
    #[arg(long, value_name = "N", value_parser = shards, conflicts_with = "shard")]
    pub slurm: Option<usize>,
    /// One word for sbatch, as in --sbatch=--gres=gpu:1; may be repeated
    #[arg(
        long,
        value_name = "ARG",
        requires = "slurm",
        allow_hyphen_values = true
    )]
    pub sbatch: Vec<OsString>,
}

fn shards(text: &str) -> Result<usize, String> {
    let count = options::at_least_one(text)
        .ok()
        .filter(|&count| count <= Shard::MOST);
    count.ok_or(format!("expected a whole number from 1 to {}", Shard::MOST))
}

pub fn start(args: &run::Args, shards: usize, folder: &Path) -> Result<ExitCode, Diagnostic> {
    slurm::check_options(&args.slurm.sbatch)?;
    let header = args.rehearse(folder)?;
    let reports = args.reports.open()?;
    run::catch_signals()?;
    let array = Array::create(folder, shards, header)
        .map_err(|error| Diagnostic::unwritable("write the record in", folder, error))?;
    let mut claim = claim(&array)?;
    match submit(
        args,
        &array,
        &mut claim,
        &Vec::from_iter(array.each_shard()),
    ) {
        Ok(job) => follow(args, &array, &job, reports),
        Err(error) => {
            // Nothing ran, so the corrected command may use the same --out.
            drop(claim);
            let _ = StoredRun::open(folder.to_owned()).map(|run| run.remove());
            Err(error)
        }
    }
}

/// Follows the run's job if Slurm still has it, and otherwise submits the unfinished shards again.
pub fn resume(args: &run::Args, array: &Array) -> Result<ExitCode, Diagnostic> {
    let mut claim = claim(array)?;
    if slurm::unfinished_shards(array).is_empty() {
        let record = Record::open_all(&[&array.folder])?;
        return Ok(args.status(args.reports.open()?.write(&record), &record));
    }
    if let Some(job) = claim.live_job()? {
        run::catch_signals()?;
        return follow(args, array, &job, args.reports.open()?);
    }
    run::enter_directory(&array.header)?;
    refuse_changed_suites(&array.header, &args.rehearse(&array.folder)?)?;
    let reports = args.reports.open()?;
    run::catch_signals()?;
    // Looked at again, since the job may have ended just now.
    let shards = slurm::unfinished_shards(array);
    if shards.is_empty() {
        let record = Record::open_all(&[&array.folder])?;
        return Ok(args.status(reports.write(&record), &record));
    }
    let job = submit(args, array, &mut claim, &shards)?;
    follow(args, array, &job, reports)
}

fn claim(array: &Array) -> Result<Claim<'_>, Diagnostic> {
    Claim::take(array).map_err(|error| Diagnostic::io("run", &array.folder, error))
}

fn refuse_changed_suites(then: &Header, now: &Header) -> Result<(), Diagnostic> {
    (then.suites.iter()).try_for_each(|suite| harness_run::unchanged_suite(suite, now).map(drop))
}

fn submit(
    args: &run::Args,
    array: &Array,
    claim: &mut Claim,
    shards: &[Shard],
) -> Result<Job, Diagnostic> {
    let program = harness_process::own_program();
    let mut command: Vec<OsString> = vec![program.into(), "resume".into(), (&array.folder).into()];
    command.extend(args.pace.words().into_iter().map(OsString::from));
    let job = claim.submit(shards, &args.slurm.sbatch, &command)?;
    let (count, folder) = (
        text::count(shards.len(), "shard"),
        text::display_path(&array.folder),
    );
    output::remark(&format!(
        "Submitted {count} as {job}; the record is {folder}"
    ));
    Ok(job)
}

fn follow(
    args: &run::Args,
    array: &Array,
    job: &Job,
    reports: Reports,
) -> Result<ExitCode, Diagnostic> {
    let patience = Patience {
        max_time: args.pace.max_time.filter(|limit| !limit.is_zero()),
        max_failures: args.pace.max_failures,
    };
    let mut terminal = Terminal::new(args.reports.verbose);
    let ending = slurm::follow(array, job, patience, &mut |sighting| match sighting {
        Sighting::Totals { planned, done } => terminal.set_totals(planned, done),
        Sighting::Result(result, replaces) => {
            terminal.result(&result.slot, &result.judgement, replaces)
        }
        Sighting::Note(text) => terminal.note(text),
    });
    let mut record = Record::open_all(&[&array.folder])?;
    if let Some(problem) = ending.filter(|_| !record.is_complete()) {
        // The shards only know that Slurm ended them.
        record
            .problems
            .retain(|theirs| theirs.kind != ProblemKind::Stopped);
        record.problems.insert(0, problem);
    }
    Ok(args.status(reports.write(&record), &record))
}
