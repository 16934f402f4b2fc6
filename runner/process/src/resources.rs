//! What the machine can run out of. A shortage says nothing about a test.

use std::io;
use std::path::Path;

use rustix::fs::{FallocateFlags, Mode, OFlags, StatVfsMountFlags, fallocate, open, statvfs};
use rustix::process::{Resource, geteuid, getrlimit};

/// The descriptors that the runner itself holds, and those of one running test with its worker.
const OWN_DESCRIPTORS: u64 = 24;
const DESCRIPTORS_PER_JOB: u64 = 20;

/// How many tests can run at once within the limit on open files.
pub fn most_jobs() -> usize {
    let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    let jobs = limit.saturating_sub(OWN_DESCRIPTORS) / DESCRIPTORS_PER_JOB;
    usize::try_from(jobs).unwrap_or(usize::MAX).max(1)
}

/// Whether we ran out of descriptors, processes or memory.
pub fn is_shortage(error: &io::Error) -> bool {
    matches!(
        error.raw_os_error(),
        Some(libc::EMFILE | libc::ENFILE | libc::EAGAIN | libc::ENOMEM)
    )
}

/// Whether a new file in `folder`, or above it if it is not there, can reserve so many bytes.
pub fn takes(folder: &Path, bytes: u64) -> bool {
    let unnamed = |path| {
        open(
            path,
            OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC,
            Mode::RUSR,
        )
    };
    let file = folder.ancestors().find(|path| path.exists()).map(unnamed);
    matches!(file, Some(Ok(file)) if fallocate(&file, FallocateFlags::empty(), 0, bytes).is_ok())
}

/// The bytes that we may still write to the file system of `folder`; 0 if it has no inode left.
/// `None` if that is unknown, or if nothing is ever written there.
pub fn free_space(folder: &Path) -> Option<u64> {
    let disk = folder.ancestors().find_map(|path| statvfs(path).ok())?;
    if disk.f_blocks == 0 || disk.f_flag.contains(StatVfsMountFlags::RDONLY) {
        return None;
    }
    let blocks = match geteuid().is_root() {
        _ if disk.f_files > 0 && disk.f_ffree == 0 => 0,
        true => disk.f_bfree,
        false => disk.f_bavail,
    };
    Some(blocks.saturating_mul(disk.f_frsize))
}
