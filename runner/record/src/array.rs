//! The folder of a Slurm run: what was submitted, a record for each shard, and Slurm's own output.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use harness_model::{Diagnostic, FORMAT, Problem, ProblemKind, text};
use serde::{Deserialize, Serialize};

use crate::read::read_opening;
use crate::{Header, JOURNAL, Record, Shard};

/// How much of a shard's output is searched for the cause of its end.
const OUTPUT_TAIL: u64 = 16 << 10;
/// How many shards are explained; the rest are only counted.
const MOST_EXPLAINED: usize = 10;

#[derive(Serialize, Deserialize)]
struct Manifest {
    format: u32,
    shards: usize,
    run: Header,
}

/// A run whose shards are the tasks of a Slurm job array.
#[derive(Clone, Debug)]
pub struct Array {
    pub folder: PathBuf,
    pub shards: usize,
    /// What the submitting machine knew: no devices, and no plan.
    pub header: Header,
}

impl Array {
    /// Marks a folder as a Slurm run.
    pub const MANIFEST: &str = "slurm.json";
    /// Where Slurm's files go, inside the run's folder.
    pub const FILES: &str = "slurm";

    pub fn is_at(folder: &Path) -> bool {
        folder.join(Self::MANIFEST).is_file()
    }

    pub fn create(folder: &Path, shards: usize, header: Header) -> io::Result<Self> {
        let mut records = (1..=shards).map(|index| folder.join(format!("shard-{index}")));
        if let Some(record) = records.find(|record| record.exists()) {
            return Err(crate::clean::in_the_way(&record));
        }
        // Removing the run removes this folder, so all that is in it must be the run's.
        let files = folder.join(Self::FILES);
        fs::create_dir_all(&files)?;
        if files.read_dir()?.next().is_some() {
            let cause = format!(
                "it has a folder `{}` already; choose another --out",
                Self::FILES
            );
            return Err(io::Error::new(io::ErrorKind::AlreadyExists, cause));
        }
        let manifest = Manifest {
            format: FORMAT,
            shards,
            run: header,
        };
        let mut file = File::create_new(folder.join(Self::MANIFEST))?;
        serde_json::to_writer(&mut file, &manifest)?;
        file.sync_all()?;
        Ok(Self {
            folder: folder.to_owned(),
            shards,
            header: manifest.run,
        })
    }

    pub fn open(folder: &Path) -> Result<Self, Diagnostic> {
        let path = folder.join(Self::MANIFEST);
        let unreadable = |cause: String| Diagnostic::io("read", &path, cause);
        let bytes = fs::read(&path).map_err(|error| unreadable(error.to_string()))?;
        let manifest: Manifest = read_opening(&bytes).map_err(|error| unreadable(error.message))?;
        if !(1..=Shard::MOST).contains(&manifest.shards) {
            return Err(unreadable(format!("it has {} shards", manifest.shards)));
        }
        Ok(Self {
            folder: folder.to_owned(),
            shards: manifest.shards,
            header: manifest.run,
        })
    }

    pub fn manifest(&self) -> PathBuf {
        self.folder.join(Self::MANIFEST)
    }

    pub fn each_shard(&self) -> impl Iterator<Item = Shard> + use<> {
        let count = self.shards;
        (1..=count).map(move |index| Shard { index, count })
    }

    /// The folder of a shard's record.
    pub fn record(&self, shard: Shard) -> PathBuf {
        self.folder.join(format!("shard-{}", shard.index))
    }

    /// What a task prints, relative to the run's folder. `task` is a number, or Slurm's `%a`.
    pub fn output(task: impl std::fmt::Display) -> PathBuf {
        Path::new(Self::FILES).join(format!("shard-{task}.out"))
    }

    /// Moves a shard's record to where no merge finds it, and returns that place.
    pub fn set_aside(&self, shard: Shard) -> io::Result<PathBuf> {
        let place = |attempt: usize| {
            let name = format!("abandoned-{}-{attempt}", shard.index);
            self.folder.join(Self::FILES).join(name)
        };
        let attempts = (1..).take_while(|&attempt| place(attempt).exists()).count();
        fs::rename(self.record(shard), place(attempts + 1))?;
        Ok(place(attempts + 1))
    }

    /// Why shards among `records` are absent or broke off, in Slurm's words or their own.
    pub(crate) fn explain(&self, records: &[Record]) -> Vec<Problem> {
        let explain = |shard: Shard| {
            let folder = self.record(shard);
            let is_its = |record: &&Record| record.parts.iter().any(|part| part.folder == folder);
            let is_cut = |problem: &Problem| {
                problem.kind == ProblemKind::Unfinished || problem.subject == "signal"
            };
            let (state, is_recorded) = match records.iter().find(is_its) {
                Some(record) if record.problems.iter().any(is_cut) => ("did not finish", true),
                None if !folder.join(JOURNAL).exists() => ("left no record", false),
                _ => return None,
            };
            let output = self.folder.join(Self::output(shard.index));
            let name = text::display_path(&output);
            let cause = match tail(&output) {
                Ok(tail) => match telling_line(&tail, is_recorded) {
                    Some(line) => format!("{name} says: {line}"),
                    None => format!("see {name}"),
                },
                Err(_) => "it never started, or its node cannot write to this folder".to_owned(),
            };
            let message = format!("shard {shard} {state}; {cause}");
            let subject = format!("shard {shard}");
            Some(Problem::new(ProblemKind::Shards, subject, message))
        };
        let problems = self.each_shard().filter_map(explain);
        problems.take(MOST_EXPLAINED).collect()
    }
}

fn tail(path: &Path) -> io::Result<String> {
    let mut file = File::open(path)?;
    let start = file.metadata()?.len().saturating_sub(OUTPUT_TAIL);
    file.seek(SeekFrom::Start(start))?;
    let mut bytes = Vec::new();
    file.take(OUTPUT_TAIL).read_to_end(&mut bytes)?;
    Ok(text::decode(&bytes))
}

/// The last error, ours or Slurm's. A shard that never got to its tests printed little else.
fn telling_line(output: &str, ran_tests: bool) -> Option<&str> {
    let mut lines = output.lines().filter(|line| !line.trim().is_empty());
    let is_error = |line: &&str| line.starts_with("error: ") || line.starts_with("slurmstepd");
    let error = lines.clone().rfind(is_error);
    error.or_else(|| lines.next_back().filter(|_| !ran_tests))
}
