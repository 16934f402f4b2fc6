//! `harness hunt` and `harness reduce`: generates tests, and reduces those that a driver gets wrong.
//!
//! A [`Generator`] makes [`Candidate`]s. The search runs them on a device, a pack to each worker. A
//! failure is confirmed in a fresh process, held against the known findings and the reference,
//! reduced, and written as a test. To add a kind of test, implement both traits and list the
//! generator in [`GENERATORS`].

mod candidate;
mod findings;
mod hunt;
mod kernel;
mod reduce;
mod runner;
mod search;
mod series;
mod tester;
mod user_test;

pub use candidate::{Candidate, Constructs, Generator, PACK, Test};
pub use hunt::{HuntSpec, hunt};
pub use user_test::{ReduceSpec, reduce_test};

pub const GENERATORS: &[&dyn Generator] = &[&series::ManySeries, &kernel::Kernels];

/// Takes a line for the person who watches.
pub type Progress<'a> = &'a (dyn Fn(&str) + Sync);
