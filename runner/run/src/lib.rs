//! The loop over execute, judge and record: retries, health checks and resuming.

mod changes;
mod engine;
mod features;
mod health;
mod kernel_log;
pub mod lit_suites;
mod prepare;
mod progress;
mod recorder;
mod sitting;
pub mod slurm;
pub mod stage;
mod stopped;
pub mod timings;

pub use changes::unchanged_suite;
pub use prepare::{PlanRequest, Prepared, prepare};
pub use recorder::{Event, Observer};
pub use sitting::{Limits, Sitting, timestamp};
