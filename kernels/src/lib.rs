//! Ties the crates below `kernels/` together: [`probe`] asks a driver about its devices, and a
//! [`Session`] serves checks and launches on it.
//!
//! | Crate | Holds | Uses |
//! |---|---|---|
//! | [`source`] | The bundled kernels, the preludes and the portable language | |
//! | [`backend`] | One safe interface to every API | source |
//! | [`fault`] | A back end that wraps another and has bugs on request | backend |
//! | [`builtins`] | The table of built-in functions, with their references | backend |
//! | `series` | Series of commands, as plain data | |
//! | [`check`] | The built-in checks | backend |
//! | `launch` | `harness launch`, which runs a user's kernel | check |
//!
//! Only the descriptions of commands are fit for the runner's own process. [`probe`]
//! and [`Session`] load a vendor's library, so they belong in a child.

mod option;
mod probe;
mod reproducer;
mod session;

pub use harness_backend::{self as backend, Api, DeviceType, Error, Identity};
pub use harness_builtins as builtins;
pub use harness_check::{self as check, Status};
pub use harness_fault as fault;
pub use harness_source as source;
pub use probe::probe;
pub use session::Session;

/// `harness check` with a subcommand for each check, for help and manual pages.
pub fn check_command() -> clap::Command {
    harness_check::check_command().args(option::all())
}

/// `harness launch`, for the same.
pub fn launch_command() -> clap::Command {
    harness_launch::launch_command().args(option::all())
}
