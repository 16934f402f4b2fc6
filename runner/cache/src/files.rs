//! What is at a path, in as much detail as a build can depend on.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use crate::Store;
use crate::key::Placeholders;

/// The digest of a larger file, such as a compiler, is remembered in the cache.
pub(crate) const SMALL: u64 = 1 << 20;

pub(crate) fn digest(bytes: &[u8]) -> String {
    format!("{:032x}", xxh3_128(bytes))
}

/// Changes whenever the file does. No program can set the time of the last change back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    device: u64,
    inode: u64,
    size: u64,
    changed: (i64, i64),
}

impl Stamp {
    pub fn of(file: &Metadata) -> Self {
        Self {
            device: file.dev(),
            inode: file.ino(),
            size: file.len(),
            changed: (file.ctime(), file.ctime_nsec()),
        }
    }

    /// Whether it may stand for the contents from now on. A file that has just changed can change
    /// again within one tick of the clock, and the files of a read-only image have made-up times.
    pub fn is_settled(&self) -> bool {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        self.changed.1 != 0 && self.changed.0 + 2 < now.as_secs() as i64
    }
}

/// What a path leads to. The texts have placeholders.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct State {
    pub kind: Kind,
    /// The target, if the path itself is a link.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
    /// Where a folder or a program really is. Other paths are built on that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub real: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Kind {
    Absent,
    Folder,
    File,
    Program,
    /// A device, a pipe or a socket.
    Special,
}

impl State {
    /// With the stamp of a file.
    pub fn of(path: &Path, placeholders: &Placeholders) -> (Self, Option<Stamp>) {
        let mut found = path.symlink_metadata().ok();
        let mut link = None;
        if found.as_ref().is_some_and(Metadata::is_symlink) {
            (link, found) = (path.read_link().ok(), path.metadata().ok());
        }
        let kind = match &found {
            None => Kind::Absent,
            Some(found) if found.is_dir() => Kind::Folder,
            Some(found) if !found.is_file() => Kind::Special,
            Some(found) if found.mode() & 0o111 != 0 => Kind::Program,
            Some(_) => Kind::File,
        };
        let real = matches!(kind, Kind::Folder | Kind::Program).then(|| path.canonicalize().ok());
        let state = Self {
            kind,
            link: link.map(|target| placeholders.hide(target)),
            real: real.flatten().map(|real| placeholders.hide(real)),
        };
        (
            state,
            found.filter(Metadata::is_file).as_ref().map(Stamp::of),
        )
    }
}

/// The digest of a file, and the contents of a small one. It is an error if its stamp is another.
pub(crate) fn read(path: &Path, stamp: Stamp, store: &Store) -> io::Result<(String, Vec<u8>)> {
    let mut file = File::open(path)?;
    let mut contents = Vec::new();
    let remembered = (stamp.size > SMALL)
        .then(|| store.digest_of(stamp))
        .flatten();
    let is_new = stamp.size > SMALL && remembered.is_none() && stamp.is_settled();
    let digest = match remembered {
        Some(digest) => digest,
        None if stamp.size > SMALL => digest_of_large(&mut file)?,
        None => file.read_to_end(&mut contents).map(|_| digest(&contents))?,
    };
    if Stamp::of(&file.metadata()?) != stamp {
        return Err(io::Error::other("it changed meanwhile"));
    } else if is_new {
        store.remember_digest(stamp, &digest);
    }
    Ok((digest, contents))
}

fn digest_of_large(file: &mut File) -> io::Result<String> {
    let (mut hasher, mut buffer) = (Xxh3::new(), vec![0; 256 << 10]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(format!("{:032x}", hasher.digest128())),
            length => hasher.update(&buffer[..length]),
        }
    }
}

/// A digest of the names in a folder.
pub(crate) fn listing(folder: &Path) -> io::Result<String> {
    let describe = |entry: io::Result<fs::DirEntry>| {
        let entry = entry?;
        let kind = entry.file_type()?;
        Ok((entry.file_name(), kind.is_dir(), kind.is_symlink()))
    };
    let mut entries = folder
        .read_dir()?
        .map(describe)
        .collect::<io::Result<Vec<_>>>()?;
    entries.sort();
    Ok(digest(format!("{entries:?}").as_bytes()))
}

/// Whether `contents` hold `text` where a running program could use it. Debug information names
/// the folder of the build, but only a debugger reads it.
pub(crate) fn holds(contents: &[u8], text: &[u8]) -> bool {
    let mut found = memchr::memmem::find_iter(contents, text).peekable();
    found.peek().is_some() && {
        let debugging = debug_sections(contents).unwrap_or_default();
        found.any(|at| !debugging.iter().any(|section| section.contains(&at)))
    }
}

/// Of a 64-bit little-endian ELF file.
fn debug_sections(elf: &[u8]) -> Option<Vec<std::ops::Range<usize>>> {
    let number = |at: usize, size: usize| {
        let bytes = elf.get(at..at.checked_add(size)?)?.iter().rev();
        Some(bytes.fold(0, |sum, &byte| sum << 8 | usize::from(byte)))
    };
    elf.starts_with(b"\x7fELF\x02\x01").then_some(())?;
    let table = number(0x28, 8).filter(|&table| table < elf.len())?;
    let field = |section: usize, at: usize, size| number(table + section * 64 + at, size);
    let names = elf.get(field(number(0x3e, 2)?, 0x18, 8)?..)?;
    let mut sections = Vec::new();
    for section in 0..number(0x3c, 2)? {
        if names.get(field(section, 0, 4)?..)?.starts_with(b".debug_") {
            let start = field(section, 0x18, 8)?;
            sections.push(start..start.checked_add(field(section, 0x20, 8)?)?);
        }
    }
    Some(sections)
}
