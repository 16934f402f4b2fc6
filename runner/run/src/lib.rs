//! Carrying out a run: its description ([`spec`]), and the one function that does it ([`perform`]).
//!
//! Below that lies the loop over execute, judge and record, with retries and health checks.

mod active;
mod changes;
mod engine;
mod features;
mod folders;
mod health;
mod kernel_log;
pub mod lit_suites;
mod observer;
mod perform;
mod prepare;
mod progress;
mod recorder;
pub mod slurm;
pub mod spec;
mod stage;
mod stopped;
mod supervision;
mod timings;

pub use active::timestamp;
pub use folders::{RUNS, new_folder, unused_record};
pub use observer::{Event, Observer};
pub use perform::{Finished, Start, perform, preview};
pub use prepare::{PlanRequest, Prepared, prepare};
pub use supervision::{catch_signals, supervise};
