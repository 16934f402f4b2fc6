//! The cache's folder, which any number of runs may use at once.
//!
//! ```text
//! harness-1/entries/KEY/NAME   a checksum, the entry as one line of JSON, and its files' contents
//! harness-1/digests/STAMP      the digest of a large input
//! harness-1/notes/PLACE        what last became of a RUN line, for `explain`
//! ```
//! Every file is written under another name and then renamed, so there are no locks. Every file
//! starts with a checksum of the rest, so a damaged one is the same as none.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use harness_model::CacheUse;
use harness_model::text::embed;

use crate::entry::Entry;
use crate::files::{Stamp, digest};

/// How many entries one key keeps. Each may have to be checked before a command can run.
const ENTRIES_PER_KEY: usize = 8;
const DIGEST_LENGTH: usize = 32;
const DRAFT: &str = "draft-";
/// A draft of this age was left by a process that was killed.
const ABANDONED: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug)]
pub struct Store {
    root: PathBuf,
}

/// What [`Store::prune`] did, in bytes.
#[derive(Debug, Default)]
pub struct Pruned {
    pub removed: u64,
    pub kept: u64,
}

impl Store {
    /// All our files are in one folder below `folder`, whose name has the version of their format.
    pub fn at(folder: &Path) -> Self {
        Self {
            root: folder.join("harness-1"),
        }
    }

    pub fn exists(&self) -> bool {
        self.root.is_dir()
    }

    pub fn create(&self) -> io::Result<()> {
        fs::create_dir_all(&self.root)
    }

    /// The entries of `key` with their files' contents, the most recently used first.
    pub(crate) fn entries(&self, key: &str) -> impl Iterator<Item = (PathBuf, Entry, Vec<u8>)> {
        let files = newest_first(own_files(&self.root.join("entries").join(key)));
        files.into_iter().filter_map(|(path, _)| {
            let mut bytes = read(&path)?;
            let contents = bytes.split_off(memchr::memchr(b'\n', &bytes)? + 1);
            Some((path, serde_json::from_slice(&bytes).ok()?, contents))
        })
    }

    /// Puts it last in the order of removal.
    pub(crate) fn mark_used(entry: &Path) {
        let _another_users =
            File::open(entry).and_then(|file| file.set_modified(SystemTime::now()));
    }

    pub(crate) fn add(&self, key: &str, entry: &Entry, contents: &[u8]) -> io::Result<()> {
        let folder = self.root.join("entries").join(key);
        let bytes = [&serde_json::to_vec(entry)?[..], b"\n", contents].concat();
        write(&folder, &entry.name(), &bytes)?;
        for (old, _) in newest_first(own_files(&folder))
            .iter()
            .skip(ENTRIES_PER_KEY)
        {
            let _ = fs::remove_file(old);
        }
        Ok(())
    }

    pub(crate) fn digest_of(&self, stamp: Stamp) -> Option<String> {
        let path = self.root.join("digests").join(name_of(stamp));
        String::from_utf8(read(&path)?).ok()
    }

    pub(crate) fn remember_digest(&self, stamp: Stamp, digest: &str) {
        let _costs_only_time = write(
            &self.root.join("digests"),
            &name_of(stamp),
            digest.as_bytes(),
        );
    }

    /// Remembers what became of the commands on a line of a test.
    pub fn note(&self, test: &Path, line: usize, uses: &[CacheUse]) {
        if self.noted(test, line) != uses
            && let Ok(json) = serde_json::to_vec(uses)
        {
            let _ = write(
                &self.root.join("notes"),
                &name_of((embed(test), line)),
                &json,
            );
        }
    }

    pub fn noted(&self, test: &Path, line: usize) -> Vec<CacheUse> {
        let json = read(&self.root.join("notes").join(name_of((embed(test), line))));
        serde_json::from_slice(&json.unwrap_or_default()).unwrap_or_default()
    }

    /// Removes the files that were used longest ago, until the rest has at most `limit` bytes.
    pub fn prune(&self, limit: u64) -> Pruned {
        let keys = self
            .root
            .join("entries")
            .read_dir()
            .into_iter()
            .flatten()
            .flatten();
        let keys = keys.filter(|key| key.file_type().is_ok_and(|kind| kind.is_dir()));
        let keys: Vec<_> = keys.map(|key| key.path()).collect();
        let others = ["digests", "notes"].map(|name| self.root.join(name));
        let files = keys
            .iter()
            .chain(&others)
            .flat_map(|folder| own_files(folder));
        let mut pruned = Pruned::default();
        for (path, file) in newest_first(files) {
            let size = file.len().max(file.blocks() * 512);
            let age = file.modified().ok().and_then(|time| time.elapsed().ok());
            let goes = match is_draft(&path) {
                true => age.is_some_and(|age| age > ABANDONED),
                false => pruned.kept + size > limit,
            };
            if goes && fs::remove_file(path).is_ok() {
                pruned.removed += size;
            } else {
                pruned.kept += size;
            }
        }
        if pruned.removed > 0 {
            keys.iter().for_each(|key| _ = fs::remove_dir(key));
        }
        pruned
    }
}

fn name_of(value: impl serde::Serialize) -> String {
    digest(&serde_json::to_vec(&value).unwrap_or_default())
}

fn is_draft(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    name.as_encoded_bytes().starts_with(DRAFT.as_bytes())
}

/// Those whose names show that we made them.
fn own_files(folder: &Path) -> impl Iterator<Item = (PathBuf, fs::Metadata)> + use<> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.filter_map(|entry| {
        let name = entry.file_name().into_encoded_bytes();
        let is_digest = name.len() == DIGEST_LENGTH && name.iter().all(u8::is_ascii_hexdigit);
        let file = entry.metadata().ok().filter(fs::Metadata::is_file)?;
        (is_digest || is_draft(&entry.path())).then(|| (entry.path(), file))
    })
}

fn newest_first(
    files: impl Iterator<Item = (PathBuf, fs::Metadata)>,
) -> Vec<(PathBuf, fs::Metadata)> {
    let mut files = Vec::from_iter(files);
    files.sort_by_key(|(_, file)| std::cmp::Reverse((file.mtime(), file.mtime_nsec())));
    files
}

fn read(path: &Path) -> Option<Vec<u8>> {
    let mut bytes = fs::read(path).ok()?;
    let (checksum, rest) = bytes.split_at_checked(DIGEST_LENGTH)?;
    (checksum == digest(rest).as_bytes()).then(|| bytes.split_off(DIGEST_LENGTH))
}

fn write(folder: &Path, name: &str, bytes: &[u8]) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    // The umask decides who else may use the cache.
    let mut draft = (tempfile::Builder::new().prefix(DRAFT))
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder)?;
    draft.write_all(digest(bytes).as_bytes())?;
    draft.write_all(bytes)?;
    Ok(draft.into_temp_path().persist(folder.join(name))?)
}
