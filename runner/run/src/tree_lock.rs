//! Keeping two runs from using one test's files in a build tree at the same time.
//!
//! Each run leaves a locked file in the tree's root that lists its tests, and waits while a living
//! run lists one of the same. So shards, and runs of other folders, go on side by side. A tree that
//! cannot be written or locked is used without this.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use harness_model::{Test, text};
use harness_process::{deadline_in, stop, wait_readable};
use tempfile::NamedTempFile;

use crate::{Event, Observer};

const PREFIX: &str = ".harness-running-";
const PAUSE: Duration = Duration::from_millis(200);

/// Returns once no other run has any of `tests`, or on a stop. Dropping the result frees them.
pub(crate) fn acquire<'a>(
    roots: &BTreeMap<String, PathBuf>,
    tests: impl Iterator<Item = &'a Test>,
    observer: &mut dyn Observer,
) -> Vec<NamedTempFile> {
    // Every run takes the trees in this order, so no two wait for each other.
    let mut wanted: BTreeMap<&Path, HashSet<String>> = BTreeMap::new();
    for test in tests {
        if let Some(root) = roots.get(&test.suite) {
            let name = text::digest(test.name.as_bytes());
            wanted.entry(root).or_default().insert(name);
        }
    }
    let mut held = Vec::new();
    for (root, names) in wanted {
        let mut attempt = try_acquire(root, &names);
        if let Ok(None) = attempt {
            let root = text::display_path(root);
            let note = format!("Waiting for another run of the same tests in {root}");
            observer.observe(Event::Note(&note));
        }
        while matches!(attempt, Ok(None)) && !stop::is_requested() {
            let _cut = wait_readable(&[], &mut [], deadline_in(Some(PAUSE)));
            attempt = try_acquire(root, &names);
        }
        held.extend(attempt.ok().flatten());
    }
    held
}

/// `None` if another run has one of the names.
fn try_acquire(root: &Path, names: &HashSet<String>) -> io::Result<Option<NamedTempFile>> {
    fs::create_dir_all(root)?;
    // One run at a time looks at the lists and adds its own.
    let turn = File::open(root)?;
    let _unless_it_has_no_locks = turn.lock();
    for entry in root.read_dir()?.flatten() {
        if !text::embed(entry.file_name()).starts_with(PREFIX) {
            continue;
        }
        let Ok(list) = File::open(entry.path()) else {
            continue;
        };
        match list.try_lock_shared() {
            Ok(()) => _ = fs::remove_file(entry.path()),
            Err(TryLockError::WouldBlock) => {
                if io::read_to_string(list)?
                    .lines()
                    .any(|name| names.contains(name))
                {
                    return Ok(None);
                }
            }
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
    let mut list = tempfile::Builder::new();
    let readable = std::os::unix::fs::PermissionsExt::from_mode(0o644);
    let mut list = list
        .prefix(PREFIX)
        .permissions(readable)
        .tempfile_in(root)?;
    list.as_file().lock()?;
    let lines = Vec::from_iter(names.iter().map(String::as_str)).join("\n");
    list.write_all(lines.as_bytes())?;
    Ok(Some(list))
}
