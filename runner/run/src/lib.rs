//! Carrying out a run: its description ([`spec`]), and the one function that does it ([`perform`]).
//!
//! Below that lies the loop over execute, judge and record, with retries and health checks.

mod active;
mod again;
mod batch;
mod cases;
mod changes;
mod engine;
pub mod failed;
mod folders;
mod followers;
mod health;
mod inputs;
mod kernel_log;
mod observer;
mod perform;
mod products;
mod progress;
mod recorder;
mod repeats;
mod resources;
pub mod slurm;
pub mod spec;
mod stopped;
mod supervision;
#[cfg(test)]
mod tests;
mod timings;
mod tree_lock;

pub use active::timestamp;
pub use folders::{RUNS, new_folder, unused_record};
pub use harness_format::{PlanRequest, Prepared, prepare};
pub use observer::{Event, Observer};
pub use perform::{Finished, Start, perform, preview};
pub use supervision::{catch_signals, supervise};
