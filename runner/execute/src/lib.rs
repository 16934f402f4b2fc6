//! The scheduler and its device leases, the shell for RUN lines, and resident workers.

mod cases;
mod compile_ahead;
mod delegation;
mod direct;
mod execution;
mod history;
pub mod metrics;
mod products;
mod scheduler;
mod scratch;
mod services;
pub mod shell;
mod snapshot;
pub mod tools;
mod trouble;
mod watch;
mod worker;
mod wrapper;

pub use cases::{CaseObserver, run_cases};
pub use compile_ahead::launches_kernels;
pub use execution::{Execution, Ran};
pub use scheduler::{Need, Scheduler};
pub use services::{Live, Services};
pub use shell::{script_of, script_opening};
pub use watch::Watch;
pub use wrapper::Wrapper;
