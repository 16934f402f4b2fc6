//! The journal of a run: append, read, merge.
//!
//! A record is a folder with `journal.jsonl`, `logs/` and `scratch/`. The journal only grows, one
//! whole line at a time, so whatever ends a run leaves a record that opens. `docs/records.md`
//! describes the format.

mod array;
mod clean;
mod entry;
mod journal;
mod merge;
mod output;
mod read;
#[cfg(test)]
mod tests;

pub use array::Array;
pub use clean::{StoredRun, holds_a_run};
pub use entry::{Header, Inputs, Shard};
pub use journal::{Journal, lock_for_run};
pub use merge::find_records;
pub use output::deciding_output;
pub use read::{Part, Record};

/// The journal's name inside a record's folder.
pub const JOURNAL: &str = "journal.jsonl";
