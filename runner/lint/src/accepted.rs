//! A file of findings that a team has chosen to live with.
//!
//! ```text
//! # A comment.
//! PATH: MESSAGE      in one file, whose path starts from this file's folder
//! MESSAGE            anywhere
//! ```
//! It has no line numbers, so that editing a test does not revive its findings.

use std::collections::{BTreeSet, HashSet};
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use harness_model::{Diagnostic, text};
use harness_suite::FILE_LIMIT;

use crate::{Finding, Findings};

impl Findings {
    /// Removes the findings that `file` lists.
    pub fn remove_accepted(&mut self, file: &Path) -> Result<(), Diagnostic> {
        let source = text::read(file, FILE_LIMIT)?;
        let lines: HashSet<_> = source.lines().map(plain).collect();
        let before = self.list.len();
        self.list.retain(|finding| {
            let anywhere = plain(&finding.diagnostic.message);
            !lines.contains(&anywhere) && !lines.contains(&line_for(finding, file))
        });
        self.accepted += before - self.list.len();
        Ok(())
    }

    /// Adds the findings that `file` lacks to its end. It need not exist yet.
    pub fn accept(&mut self, file: &Path) -> Result<(), Diagnostic> {
        let unwritable = |error| Diagnostic::unwritable("write", file, error);
        let mut out = File::options()
            .create(true)
            .append(true)
            .open(file)
            .map_err(unwritable)?;
        self.remove_accepted(file)?;
        let lines: BTreeSet<_> = self.list.iter().map(|f| line_for(f, file) + "\n").collect();
        let source = text::read(file, FILE_LIMIT)?;
        let gap = if source.is_empty() || source.ends_with('\n') {
            ""
        } else {
            "\n"
        };
        write!(out, "{gap}{}", String::from_iter(lines)).map_err(unwritable)?;
        self.accepted += self.list.drain(..).len();
        Ok(())
    }
}

fn plain(line: &str) -> String {
    Vec::from_iter(line.split_whitespace()).join(" ")
}

fn line_for(finding: &Finding, list: &Path) -> String {
    let Diagnostic { message, place, .. } = &finding.diagnostic;
    plain(&match place.as_ref().filter(|_| finding.also.is_none()) {
        Some(place) => format!(
            "{}: {message}",
            seen_from(list, place.file.as_ref()).display()
        ),
        None => message.clone(),
    })
}

/// The path to `file` from the folder of `list`, so that lint may be started anywhere.
fn seen_from(list: &Path, file: &Path) -> PathBuf {
    let [list, file] = [list, file].map(|path| path.canonicalize().unwrap_or(path.to_owned()));
    let folders = list.ancestors().skip(1).enumerate();
    let mut ways = folders.filter_map(|(ups, folder)| Some((ups, file.strip_prefix(folder).ok()?)));
    match ways.next() {
        Some((ups, rest)) => Path::new(&"../".repeat(ups)).join(rest),
        None => file.clone(),
    }
}
