//! Finding the runs in a folder, and removing what one wrote and nothing else.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use harness_model::Diagnostic;

use crate::{Array, Header, JOURNAL, Journal};

/// A record or a Slurm run.
pub struct StoredRun {
    pub folder: PathBuf,
    /// RFC 3339 in UTC, which sorts as text.
    pub started: String,
    pub array: Option<Array>,
}

/// Whether a run has been started in this folder.
pub fn holds_a_run(folder: &Path) -> bool {
    folder.join(JOURNAL).exists() || Array::is_at(folder)
}

/// Refuses a folder with a file that a new record would overwrite, or take for its own when it is
/// removed.
pub(crate) fn refuse_strangers(folder: &Path) -> io::Result<()> {
    let named_like_ours = |inner: &str, is_own: fn(&str) -> bool| {
        let mut entries = folder.join(inner).read_dir().ok()?.flatten();
        let found = entries.find(|entry| entry.file_name().to_str().is_some_and(is_own))?;
        Some(found.path())
    };
    // A run that was killed while it wrote its plan leaves this.
    let draft = folder.join(format!("{JOURNAL}.new"));
    let is_foreign = |bytes: Vec<u8>| !bytes.is_empty() && !bytes.starts_with(br#"{"format":"#);
    let stranger = named_like_ours("logs", is_log)
        .or_else(|| named_like_ours("scratch", is_scratch))
        .or_else(|| fs::read(&draft).is_ok_and(is_foreign).then_some(draft));
    stranger.map_or(Ok(()), |file| Err(in_the_way(&file)))
}

pub(crate) fn in_the_way(file: &Path) -> io::Error {
    let file = harness_model::text::display_path(file);
    let cause = format!("{file} is there already; choose another --out");
    io::Error::new(ErrorKind::AlreadyExists, cause)
}

impl StoredRun {
    /// The runs directly inside `folder`, oldest first, and why others there cannot be read.
    /// Symbolic links are no runs.
    pub fn list(folder: &Path) -> io::Result<(Vec<Self>, Vec<Diagnostic>)> {
        let (mut runs, mut unreadable) = (Vec::new(), Vec::new());
        for entry in folder.read_dir()? {
            let entry = entry?;
            if entry.file_type()?.is_dir() && holds_a_run(&entry.path()) {
                match Self::open(entry.path()) {
                    Ok(run) => runs.push(run),
                    Err(error) => unreadable.push(error),
                }
            }
        }
        runs.sort_by(|a, b| (&a.started, &a.folder).cmp(&(&b.started, &b.folder)));
        Ok((runs, unreadable))
    }

    pub fn open(folder: PathBuf) -> Result<Self, Diagnostic> {
        let array = Array::is_at(&folder).then(|| Array::open(&folder));
        let array = array.transpose()?;
        let started = match &array {
            Some(array) => array.header.started.clone(),
            None => Header::read(&folder)?.started,
        };
        Ok(Self {
            folder,
            started,
            array,
        })
    }

    /// Removes the run, and its folder if that leaves it empty. The error `WouldBlock` means that
    /// it is running, and is untouched.
    pub fn remove(&self) -> io::Result<()> {
        let Some(array) = &self.array else {
            return remove_record(&self.folder, Journal::lock(&self.folder)?);
        };
        let records: Vec<_> = (array.each_shard().map(|shard| array.record(shard)))
            .filter(|record| !record.is_symlink() && holds_a_run(record))
            .collect();
        for record in &records {
            Journal::lock(record)?;
        }
        for record in &records {
            remove_record(record, Journal::lock(record)?)?;
        }
        unless_absent(fs::remove_dir_all(self.folder.join(Array::FILES)))?;
        fs::remove_file(array.manifest())?;
        remove_if_empty(&self.folder)
    }
}

/// The journal goes last, so that a removal that was cut short can be repeated.
fn remove_record(folder: &Path, locked: Journal) -> io::Result<()> {
    remove_own(&folder.join("scratch"), is_scratch)?;
    remove_own(&folder.join("logs"), is_log)?;
    fs::remove_file(folder.join(JOURNAL))?;
    // On NFS a removed file stays in its folder for as long as it is open.
    drop(locked);
    remove_if_empty(folder)
}

/// The folder may have been the user's before `--out` pointed above it.
fn remove_own(folder: &Path, is_own: fn(&str) -> bool) -> io::Result<()> {
    if !folder.is_dir() || folder.is_symlink() {
        return Ok(());
    }
    for entry in folder.read_dir()? {
        let entry = entry?;
        if entry.file_name().to_str().is_some_and(is_own) {
            if entry.file_type()?.is_dir() {
                fs::remove_dir_all(entry.path())?;
            } else {
                fs::remove_file(entry.path())?;
            }
        }
    }
    remove_if_empty(folder)
}

/// The run's own folder, or a job's: `FILE-DIGEST`, perhaps with an extension.
fn is_scratch(name: &str) -> bool {
    let is_digest = |part: &str| part.len() == 16 && part.bytes().all(|b| b.is_ascii_hexdigit());
    name == ".run" || name.split(['-', '.']).skip(1).any(is_digest)
}

fn is_log(name: &str) -> bool {
    let slot = name.strip_suffix(".log").or(name.strip_suffix(".output"));
    slot.is_some_and(|slot| slot.parse::<usize>().is_ok())
}

fn unless_absent(removed: io::Result<()>) -> io::Result<()> {
    match removed {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        other => other,
    }
}

fn remove_if_empty(folder: &Path) -> io::Result<()> {
    match fs::remove_dir(folder) {
        Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => Ok(()),
        other => other,
    }
}
