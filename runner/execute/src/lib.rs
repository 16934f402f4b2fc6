//! The scheduler and its device leases, the shell for RUN lines, and resident workers.

mod cases;
mod compile_ahead;
mod delegation;
mod direct;
mod execution;
mod health;
mod history;
pub mod metrics;
mod repeat;
mod scheduler;
mod scratch;
mod send_ahead;
mod services;
pub mod shell;
mod snapshot;
mod step;
pub mod tools;
mod trouble;
mod watch;
mod worker;
mod wrapper;

pub use cases::{CaseEvent, CaseProcess, SelectedCase, blame_order, run_alone};
pub use compile_ahead::launches_kernels;
pub use execution::{Execution, Ran};
pub use scheduler::{Need, Scheduler};
pub use send_ahead::Reserved;
pub use services::{Live, Services};
pub use shell::{script_of, script_opening};
pub use step::OpenStep;
pub use watch::Watch;
pub use wrapper::Wrapper;
