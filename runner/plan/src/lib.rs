//! Tests and devices in; jobs out, or the reason why there is none. Nothing here runs anything.

mod case;
mod conditions;
mod filter;
mod folder;
mod job;
mod lit;
mod placement;
mod plan;
mod planner;
mod shard;
mod stage;

pub use conditions::{Admission, admit_by_rules};
pub use filter::Filter;
pub use folder::Folder;
pub use job::{Command, Environment, Job, JobConfig, SelectedDevices, Step, Target};
pub use lit::{Delegate, Delegated, Group, LitDialect, LitShell, is_filecheck};
pub use placement::Placement;
pub use plan::Plan;
pub use planner::{Options, SuitePlanner};
pub use shard::Timings;
pub use stage::{Stage, StagedBuild};
