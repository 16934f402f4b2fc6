//! Starting and resuming a Slurm run, on the machine that submits it.

use std::ffi::OsString;
use std::path::Path;

use harness_model::{Diagnostic, ProblemKind, text};
use harness_record::{Array, Record, Shard, StoredRun};

use super::claim::{Claim, unfinished_shards};
use super::commands::Job;
use super::follow::follow;
use super::options::check_options;
use crate::changes::unchanged_suite;
use crate::folders::enter_directory;
use crate::perform::rehearse;
use crate::spec::RunSpec;
use crate::{Event, Observer, catch_signals};

pub(crate) fn start(
    spec: &RunSpec,
    shards: usize,
    folder: &Path,
    observer: &mut dyn Observer,
) -> Result<Record, Diagnostic> {
    check_options(&spec.slurm.sbatch)?;
    let header = rehearse(spec, folder)?;
    observer.accept()?;
    catch_signals()?;
    let array = Array::create(folder, shards, header)
        .map_err(|error| Diagnostic::unwritable("write the record in", folder, error))?;
    let mut claim = claim(&array)?;
    let shards = Vec::from_iter(array.each_shard());
    match submit(spec, &array, &mut claim, &shards, observer) {
        Ok(job) => wait_for(spec, &array, &job, observer),
        Err(error) => {
            // Nothing ran, so the corrected command may use the same --out.
            drop(claim);
            let _ = StoredRun::open(folder.to_owned()).map(|run| run.remove());
            Err(error)
        }
    }
}

/// Follows the run's job if Slurm still has it, and otherwise submits the unfinished shards again.
pub(crate) fn resume(
    spec: &RunSpec,
    folder: &Path,
    observer: &mut dyn Observer,
) -> Result<Record, Diagnostic> {
    if !Array::is_at(folder) {
        let error = Diagnostic::io("resume", folder, "it is one shard of a Slurm run");
        return Err(error.hint("resume the folder above it"));
    }
    let array = &Array::open(folder)?;
    let mut claim = claim(array)?;
    let is_finished = unfinished_shards(array).is_empty();
    let live = if is_finished { None } else { claim.live_job()? };
    if !is_finished && live.is_none() {
        enter_directory(&array.header)?;
        let now = rehearse(spec, folder)?;
        for suite in &array.header.suites {
            unchanged_suite(suite, &now)?;
        }
    }
    observer.accept()?;
    catch_signals()?;
    let job = match live {
        Some(job) => job,
        // The shards are looked at again, since the job may have ended just now.
        None => match &unfinished_shards(array)[..] {
            [] => return Record::open_all(&[folder]),
            shards => submit(spec, array, &mut claim, shards, observer)?,
        },
    };
    wait_for(spec, array, &job, observer)
}

fn claim(array: &Array) -> Result<Claim<'_>, Diagnostic> {
    Claim::take(array).map_err(|error| Diagnostic::io("run", &array.folder, error))
}

fn submit(
    spec: &RunSpec,
    array: &Array,
    claim: &mut Claim,
    shards: &[Shard],
    observer: &mut dyn Observer,
) -> Result<Job, Diagnostic> {
    let program = harness_process::own_program();
    let mut command: Vec<OsString> = vec![program.into(), "resume".into(), (&array.folder).into()];
    command.extend(spec.pace.words().into_iter().map(OsString::from));
    let job = claim.submit(shards, &spec.slurm.sbatch, &command)?;
    let count = text::count(shards.len(), "shard");
    let folder = text::display_path(&array.folder);
    let news = format!("Submitted {count} as {job}; the record is {folder}");
    observer.observe(Event::Submitted(&news));
    Ok(job)
}

fn wait_for(
    spec: &RunSpec,
    array: &Array,
    job: &Job,
    observer: &mut dyn Observer,
) -> Result<Record, Diagnostic> {
    let ending = follow(array, job, &spec.pace, observer);
    let mut record = Record::open_all(&[&array.folder])?;
    if let Some(problem) = ending.filter(|_| !record.is_complete()) {
        // The shards only know that Slurm ended them.
        let problems = &mut record.problems;
        problems.retain(|theirs| theirs.kind != ProblemKind::Stopped);
        problems.insert(0, problem);
    }
    Ok(record)
}
