//! Tests and devices in; jobs out, or the reason why there is none. Nothing here runs anything.

mod case;
mod conditions;
mod filter;
mod folder;
mod job;
mod lit;
mod plan;
mod planner;
mod shard;
mod site;
mod stage;

pub use conditions::{Admission, admit_by_rules};
pub use filter::Filter;
pub use folder::Folder;
pub use job::{Command, Environment, Job, Members, Setting, Step, Target};
pub use lit::{Delegate, Delegated, Group, LitSetting, LitShell, is_filecheck};
pub use plan::Plan;
pub use planner::{Options, SuitePlanner};
pub use shard::Timings;
pub use site::Site;
pub use stage::{Handover, Stage};
