//! The plan: every result that a run owes, and the jobs that give them, as plain data.
//!
//! The formats make it. Nothing that reads it needs to know which format that was.

mod delegation;
mod filter;
mod folder;
mod job;
mod lit;
mod options;
mod plan;
mod planned;
mod program;
mod shard;
mod spread;
mod stage;

pub use delegation::{Delegate, Delegated, Delegation, Marks};
pub use filter::Filter;
pub use folder::Folder;
pub use job::{
    Command, Dialect, Environment, Group, Job, JobConfig, SelectedDevices, Step, Target, Work,
};
pub use lit::{LitDialect, LitShell, is_filecheck};
pub use options::Options;
pub use plan::Plan;
pub use planned::{Deferrer, PlannedJob, Recipe};
pub use program::{Case, Program, ProgramFormat};
pub use shard::Timings;
pub use spread::are_equal;
pub use stage::{Stage, StagedBuild};
