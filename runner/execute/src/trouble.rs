//! A full disk, which is no fact about a test. The run stops, and `resume` runs the test again.

use std::path::Path;

use harness_model::text::display_path;
use harness_process::resources::{free_space, takes};
use harness_process::stop;

/// With less than this free, a write has probably just failed.
const FULL: u64 = 16 << 10;
/// A compiler removes its half-written file, so the disk may have this much free again.
const NEARLY_FULL: u64 = 256 << 20;

/// For a test in which a command failed. If a full disk may be the reason, this stops the run and
/// returns true. `folders` are those in which the test works, and `log` is what it printed.
pub(crate) fn stop_if_disk_is_full(folders: &[&Path], log: &str) -> bool {
    // These are the C library's words for ENOSPC and EDQUOT. A quota does not show as free space.
    let least = if log.contains("No space left on device") {
        NEARLY_FULL
    } else {
        FULL
    };
    let names_quota = log.contains("Disk quota exceeded");
    let temporary = std::env::temp_dir();
    let mut folders = folders.iter().copied().chain([&*temporary]);
    let full = folders.find(|folder| {
        let is_full = |free| free < least || names_quota && !takes(folder, NEARLY_FULL);
        free_space(folder).is_some_and(is_full)
    });
    full.inspect(|folder| {
        stop::for_trouble(format!("the disk of {} is full", display_path(folder)))
    })
    .is_some()
}
