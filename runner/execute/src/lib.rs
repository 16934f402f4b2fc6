//! The scheduler and its device leases, the shell for RUN lines, and resident workers.

mod cases;
mod check_line;
mod delegation;
mod execution;
mod products;
mod scheduler;
mod scratch;
mod services;
pub mod shell;
mod snapshot;
pub mod tools;
pub mod worker;

pub use cases::{CaseObserver, run_cases};
pub use check_line::CheckLine;
pub use execution::{Execution, Ran};
pub use scheduler::{Need, Scheduler};
pub use services::{Live, Services};
