//! A run as a Slurm job array: submitting it, following it, and cancelling it.
//!
//! Each task is a `harness` that writes one shard's record on the shared file system. Slurm is only
//! asked whether tasks are left: every verdict comes from the records, never from an exit status.

mod claim;
mod commands;
mod follow;
mod options;
mod submitter;

pub use claim::{Claim, unfinished_shards};
pub use commands::Job;
pub(crate) use submitter::{resume, start};
