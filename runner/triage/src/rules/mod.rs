//! Bringing a folder of expectations in line with a history.
//!
//! Lifting and adding take turns on a copy in memory until neither has anything left to do. That is
//! why a second `triage --write` changes nothing.

mod add;
mod audit;
mod conditions;
mod coverage;
mod edit;
mod inline;
mod lift;
mod needs;
mod refusals;
mod store;

use std::path::Path;

use harness_model::Diagnostic;
use harness_rules::Expectations;
use harness_suite::TomlFile;

pub use add::Withheld;
pub(crate) use audit::audit;
pub use audit::{RuleNote, RuleState};
pub(crate) use coverage::Coverage;
pub use inline::XfailEdit;
pub(crate) use inline::xfail_edits;
pub use lift::PASSES_TO_LIFT;
pub use store::{FileChange, write_all};

use crate::History;

/// One turn settles nearly every history; the next finds what a new rule displaced.
const MOST_TURNS: usize = 6;

/// The changed files, and the failures for which no rule can be written.
pub(crate) fn revise(
    history: &History,
    folder: &Path,
    original: &[TomlFile],
) -> Result<(Vec<FileChange>, Vec<Withheld>), Diagnostic> {
    let copy = |file: &TomlFile| TomlFile {
        path: file.path.clone(),
        source: file.source.clone(),
    };
    let mut files: Vec<_> = original.iter().map(copy).collect();
    let mut withheld = Vec::new();
    let refusals = refusals::Refusals::of(history);
    for _ in 0..MOST_TURNS {
        let expectations = Expectations::parse(&files, None)?;
        let coverage = Coverage::new(history, &expectations);
        let mut edits = lift::edits(&coverage);
        if edits.is_empty() {
            (edits, withheld) = add::edits(&coverage, &refusals);
        }
        if edits.is_empty() {
            break;
        }
        edit::apply(&mut files, folder, edits)?;
    }
    let change = |file: TomlFile| {
        let before = original
            .iter()
            .find(|old| old.path == file.path)
            .map(|old| old.source.clone());
        (before.as_ref() != Some(&file.source))
            .then(|| FileChange::new(file.path, before, file.source))
    };
    Ok((files.into_iter().filter_map(change).collect(), withheld))
}
