//! A job's folder. It is made only when needed, since most checks touch no file.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::{fs, io};

use harness_plan::Job;

use crate::snapshot::Snapshot;

/// Empty folders to lend as working directories. Making and removing one for each test takes as
/// long as starting its process, and all jobs would queue for the folder above.
pub(crate) struct Spares {
    above: PathBuf,
    made: AtomicUsize,
    free: Mutex<Vec<PathBuf>>,
}

impl Spares {
    pub fn new(above: PathBuf) -> Self {
        Self {
            above,
            made: AtomicUsize::new(0),
            free: Mutex::default(),
        }
    }

    fn lend(&self) -> io::Result<PathBuf> {
        if let Some(folder) = self.free.lock().ok().and_then(|mut free| free.pop()) {
            return Ok(folder);
        }
        let folder = self
            .above
            .join(self.made.fetch_add(1, Ordering::Relaxed).to_string());
        make_empty(&folder).map(|()| folder)
    }

    /// Returns the folder if something was left in it.
    fn take_back(&self, folder: PathBuf) -> Option<PathBuf> {
        if !folder
            .read_dir()
            .is_ok_and(|mut entries| entries.next().is_none())
        {
            return Some(folder);
        }
        self.free.lock().into_iter().next()?.push(folder);
        None
    }
}

/// Empty even if an interrupted run left it behind.
fn make_empty(folder: &Path) -> io::Result<()> {
    fs::create_dir(folder).or_else(|_| {
        let _ = fs::remove_dir_all(folder);
        fs::create_dir_all(folder)
    })
}

pub(crate) struct Scratch {
    path: PathBuf,
    exists: bool,
    may_borrow: bool,
    borrowed: Option<(PathBuf, Arc<Spares>)>,
    /// What the shared lines made, once a device's lines have begun.
    shared: Snapshot,
    asides: HashSet<PathBuf>,
}

impl Scratch {
    pub fn new(job: &Job) -> Self {
        Self {
            path: job.scratch.path(),
            exists: false,
            may_borrow: job.takes_any_folder,
            borrowed: None,
            shared: Snapshot::default(),
            asides: HashSet::new(),
        }
    }

    /// The folder in which the job starts.
    pub fn folder(&self) -> &Path {
        self.borrowed
            .as_ref()
            .map_or(&self.path, |(folder, _)| folder)
    }

    /// Makes it if need be, and returns whether [`Scratch::folder`] has changed by that.
    pub fn make(&mut self, spares: &Arc<Spares>) -> io::Result<bool> {
        if self.exists || self.borrowed.is_some() {
            return Ok(false);
        }
        if self.may_borrow {
            self.borrowed = Some((spares.lend()?, spares.clone()));
        } else {
            make_empty(&self.path)?;
            self.exists = true;
        }
        Ok(self.may_borrow)
    }

    pub fn remove(&mut self) {
        let own = std::mem::take(&mut self.exists).then(|| self.path.clone());
        for folder in own
            .into_iter()
            .chain(self.give_back())
            .chain(self.asides.drain())
        {
            let _ = fs::remove_dir(&folder).or_else(|_| fs::remove_dir_all(&folder));
        }
    }

    /// Returns the borrowed folder if it holds files.
    fn give_back(&mut self) -> Option<PathBuf> {
        let (folder, spares) = self.borrowed.take()?;
        spares.take_back(folder)
    }

    /// Before one device's lines: notes what is here, and on a retry brings back what they left.
    /// If another device follows, what is here is also copied, in case this one changes it.
    pub fn enter_branch(&mut self, device: &str, is_last: bool) -> io::Result<()> {
        let copies = (!is_last).then(|| self.path.with_added_extension("shared"));
        self.shared = Snapshot::take(&self.path, copies)?;
        let aside = self.aside(device);
        if self.asides.contains(&aside) {
            move_entries(&aside, &self.path, &|_, destination| !destination.exists())?;
        }
        Ok(())
    }

    /// After one device's lines: moves what they made or changed to a folder beside this one, and
    /// puts back what they changed or removed.
    pub fn leave_branch(&mut self, device: &str) -> io::Result<()> {
        let (aside, shared) = (self.aside(device), std::mem::take(&mut self.shared));
        let _left_by_an_earlier_attempt = fs::remove_dir_all(&aside);
        move_entries(&self.path, &aside, &|source, _| !shared.still_holds(source))?;
        self.asides.insert(aside);
        shared.restore()
    }

    fn aside(&self, device: &str) -> PathBuf {
        self.path
            .with_added_extension(device.replace(['/', ':'], "-"))
    }
}

/// Files that are to be kept get the job's own folder after all.
impl Drop for Scratch {
    fn drop(&mut self) {
        if let Some(folder) = self.give_back() {
            let _ = fs::remove_dir_all(&self.path);
            let _ = fs::rename(folder, &self.path);
        }
    }
}

/// Moves each entry below `from` that `wanted` picks, by source and destination, to its place below `to`.
fn move_entries(from: &Path, to: &Path, wanted: &dyn Fn(&Path, &Path) -> bool) -> io::Result<()> {
    let entries: Vec<_> = from
        .read_dir()
        .into_iter()
        .flatten()
        .collect::<io::Result<_>>()?;
    for entry in entries {
        let (source, destination) = (entry.path(), to.join(entry.file_name()));
        if wanted(&source, &destination) {
            fs::create_dir_all(to)?;
            fs::rename(source, destination)?;
        } else if entry.file_type()?.is_dir() {
            move_entries(&source, &destination, wanted)?;
        }
    }
    Ok(())
}
