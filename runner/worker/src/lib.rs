//! The process that holds a driver and runs checks on it: a resident worker, or `harness check`
//! and `harness launch` as commands of their own. The runner's side is in `harness-execute`.

mod command;
mod once;
mod resident;
mod serve;

pub use command::{CHECK_EXAMPLE, command, run};
pub use once::{ONCE, call_once, serve_once};
pub use resident::serve_resident;
