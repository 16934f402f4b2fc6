//! Who may act on a Slurm run, and which jobs were submitted for it.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};

use harness_model::Diagnostic;
use harness_record::{Array, Record, Shard, lock_for_run};

use super::commands::Job;

/// The batch script. It takes its command as arguments, so that no user's text is ever in it.
const SCRIPT: &str = include_str!("job.sh");

/// The right to submit, follow or remove a Slurm run, which one process has at a time.
pub struct Claim<'a> {
    array: &'a Array,
    /// The jobs that were submitted for it, a line each.
    jobs: File,
}

impl<'a> Claim<'a> {
    /// The error `WouldBlock` means that another process has it.
    pub fn take(array: &'a Array) -> io::Result<Self> {
        let folder = array.folder.join(Array::FILES);
        fs::create_dir_all(&folder)?;
        let mut options = File::options();
        let jobs = (options.read(true).append(true).create(true)).open(folder.join("jobs"))?;
        lock_for_run(&jobs)?;
        Ok(Self { array, jobs })
    }

    /// The last job that was submitted, if Slurm still has tasks of it.
    pub fn live_job(&mut self) -> Result<Option<Job>, Diagnostic> {
        let mut lines = String::new();
        (self.jobs.rewind())
            .and_then(|()| self.jobs.read_to_string(&mut lines))
            .map_err(|error| Diagnostic::io("read the jobs of", &self.array.folder, error))?;
        let Some(job) = lines.lines().next_back().and_then(Job::parse) else {
            return Ok(None);
        };
        let is_live = job.works_in(&self.array.folder)? && !job.tasks()?.is_empty();
        Ok(is_live.then_some(job))
    }

    /// Submits one task for each of `shards`. Each runs `command`, followed by `--as-shard K`.
    pub fn submit(
        &mut self,
        shards: &[Shard],
        options: &[OsString],
        command: &[OsString],
    ) -> Result<Job, Diagnostic> {
        let folder = &self.array.folder;
        let unwritable = |error| Diagnostic::unwritable("write in", folder, error);
        let script = folder.join(Array::FILES).join("job.sh");
        fs::write(&script, SCRIPT).map_err(unwritable)?;
        let job = Job::submit(folder, shards, options, &script, command)?;
        if let Err(error) = writeln!(self.jobs, "{}", job.line()) {
            job.cancel()?;
            return Err(unwritable(error));
        }
        Ok(job)
    }
}

/// The shards that have no record, or one that `resume` would go on with.
pub fn unfinished_shards(array: &Array) -> Vec<Shard> {
    let is_finished = |&shard: &Shard| {
        Record::open(&array.record(shard)).is_ok_and(|record| record.is_finished())
    };
    let shards = array.each_shard();
    shards.filter(|shard| !is_finished(shard)).collect()
}
