//! What the deciding command of a failure printed, which rules' signatures are matched against.
//! It lies beside the result's log, as JSON.

use std::path::{Path, PathBuf};
use std::{fs, io};

use harness_model::{Output, text};

const LIMIT: u64 = 64 << 20;

fn beside(log: &Path) -> PathBuf {
    log.with_extension("output")
}

/// With no `output`, it removes that of an earlier result of the same slot.
pub(crate) fn store(log: &Path, output: Option<&Output>) -> io::Result<()> {
    let Some(output) = output else {
        let _usually_absent = fs::remove_file(beside(log));
        return Ok(());
    };
    fs::write(beside(log), serde_json::to_vec(output)?)
}

/// The output that belongs to the result with this log.
pub fn deciding_output(log: &Path) -> Option<Output> {
    let read = |path: &Path| {
        let is_plain = path.symlink_metadata().ok()?.is_file();
        is_plain.then(|| text::read(path, LIMIT).ok())?
    };
    let stored = read(&beside(log)).and_then(|json| serde_json::from_str(&json).ok());
    stored.or_else(|| Some(last_in_log(&read(log)?)))
}

/// Records of release 0.1 and imported ones have only the log, which is ours or one of lit's.
fn last_in_log(log: &str) -> Output {
    let first_try = log.split("\n# once more, in a fresh process:").next();
    let is_command =
        |line: &&str| line.starts_with("$ ") || line.starts_with("# executed command: ");
    let lines = Vec::from_iter(first_try.unwrap_or_default().lines());
    let printed = lines.rsplit(is_command).next().unwrap_or_default().iter();
    let printed = printed.map(|line| line.strip_prefix("# | ").unwrap_or(line));
    Output {
        stdout: Vec::from_iter(printed).join("\n"),
        stderr: String::new(),
    }
}
