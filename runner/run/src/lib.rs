//! The loop over execute, judge and record: retries, health checks and resuming.

mod books;
mod changes;
mod engine;
mod features;
mod health;
mod kernel_log;
pub mod lit_suites;
mod prepare;
mod progress;
mod sitting;
pub mod slurm;
pub mod stage;
mod stopped;
pub mod timings;

pub use books::{Event, Observer};
pub use changes::unchanged_suite;
pub use prepare::{Prepared, Request, prepare};
pub use sitting::{Limits, Sitting, timestamp};
