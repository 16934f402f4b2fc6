//! The files that reports go to. A path that holds anything but a report is never overwritten, so
//! a slip such as `run --json suite/*.test` costs no file.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use harness_model::{Diagnostic, Verdict};
use harness_record::JOURNAL;

/// How much of a file is read to tell whether it is a report.
const HEAD: u64 = 1024;

/// A report's file, open and empty.
pub struct ReportFile {
    path: PathBuf,
    file: File,
}

/// Whether this path stands for standard output.
pub fn is_stdout(path: &Path) -> bool {
    path == "-" || path == "/dev/stdout"
}

impl ReportFile {
    /// Opens a file for each path that is given, and makes the folders above it. None is emptied
    /// unless all can be used.
    pub fn create_all<const N: usize>(
        paths: [Option<&Path>; N],
    ) -> Result<[Option<Self>; N], Diagnostic> {
        paths.into_iter().flatten().try_for_each(check)?;
        let (mut files, mut identities) = ([const { None }; N], Vec::new());
        for (file, path) in files.iter_mut().zip(paths) {
            let Some(path) = path else { continue };
            let (opened, identity) =
                Self::open(path).map_err(|error| Diagnostic::unwritable("write", path, error))?;
            if identities.contains(&identity) && path != "/dev/null" {
                let cause = "each needs a file of its own";
                return Err(Diagnostic::io("write two reports to", path, cause));
            }
            identities.push(identity);
            *file = Some(opened);
        }
        for Self { path, file } in files.iter().flatten() {
            if !is_stdout(path) && path.is_file() {
                file.set_len(0)
                    .map_err(|error| Diagnostic::unwritable("write", path, error))?;
            }
        }
        Ok(files)
    }

    pub fn create(path: &Path) -> Result<Self, Diagnostic> {
        let [file] = Self::create_all([Some(path)])?;
        Ok(file.expect("a path was given"))
    }

    fn open(path: &Path) -> io::Result<(Self, (u64, u64))> {
        let file = if is_stdout(path) {
            File::from(io::stdout().as_fd().try_clone_to_owned()?)
        } else {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            let mut options = File::options();
            options.write(true).create(true).truncate(false);
            options.open(path)?
        };
        let (path, about) = (path.to_owned(), file.metadata()?);
        Ok((Self { path, file }, (about.dev(), about.ino())))
    }

    /// A reader that has gone away, as `head` does, is no error.
    pub fn write(
        self,
        report: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Diagnostic> {
        let mut out = BufWriter::with_capacity(1 << 16, self.file);
        match report(&mut out).and_then(|()| out.flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(Diagnostic::unwritable("write", &self.path, error))
            }
            _ => Ok(()),
        }
    }
}

/// Refuses a path whose file would be lost.
fn check(path: &Path) -> Result<(), Diagnostic> {
    let name = path.file_name().unwrap_or_default();
    let is_input = name == JOURNAL || path.extension().is_some_and(|ending| ending == "toml");
    let cause = if is_input {
        "harness reads files of that name"
    } else if !is_stdout(path) && path.is_file() && !holds_a_report(path) {
        "it holds something that is not a report"
    } else {
        return Ok(());
    };
    let error = Diagnostic::io("write a report to", path, cause);
    Err(error.hint("give the option a file name of its own, or remove that file first"))
}

fn holds_a_report(path: &Path) -> bool {
    let mut head = Vec::new();
    let read = File::open(path).and_then(|file| file.take(HEAD).read_to_end(&mut head));
    read.is_ok() && is_report(&String::from_utf8_lossy(&head))
}

/// Whether a file that begins so is empty, a JUnit file, lit's JSON, or another report of ours.
fn is_report(head: &str) -> bool {
    let dense: String = head.split_whitespace().collect();
    if let Some(json) = dense.strip_prefix(r#"{"format":"#) {
        // Journals and inventories begin with their format too.
        let second_key = json.split('"').nth(1).unwrap_or_default();
        !["run", "shards", "devices"].contains(&second_key)
    } else if let Some(markdown) = head.strip_prefix("## ") {
        let title = markdown.lines().next().unwrap_or_default();
        let is_count = |verdict: &Verdict| title.contains(&format!(" {verdict}"));
        title.starts_with("Triage of ")
            || title.ends_with(": no results")
            || title.contains(": ") && Verdict::ALL.iter().any(is_count)
    } else {
        let root = dense.split_once("?>").map_or(&*dense, |(_, root)| root);
        dense.is_empty()
            || root.starts_with("<testsuite")
            || dense.starts_with(r#"{"__version__":"#)
            || head.starts_with("<!DOCTYPE html>") && head.contains("default-src 'none'; style-src")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inputs_and_strangers_are_no_reports() {
        for head in [
            "# RUN: true",
            "## A heading: of a README",
            "{\"format\": 1, \"devices\": []}",
            "{\"format\":1,\"run\":{}}",
            "{\"name\": \"a package\"}",
            "<?xml version=\"1.0\"?>\n<project>",
            "<!DOCTYPE html><title>Home</title>",
        ] {
            assert!(!is_report(head), "{head}");
        }
    }
}
