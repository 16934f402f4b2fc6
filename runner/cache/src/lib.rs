//! The build cache: what a command made and printed, under a digest of all that went in.
//!
//! The shell starts a build command behind [`SUBCOMMAND`]. That process (`wrapper`) computes a key
//! from the command line and the environment (`key`), and looks for an entry under it whose inputs
//! are all as they were (`entry`, `store`). If there is none, it runs the command under trace, and
//! learns its inputs and outputs from the system calls (`recorder`).
//!
//! A stale hit would be a false pass, so whatever is in doubt is not kept.

mod entry;
mod files;
mod key;
mod programs;
mod recorder;
mod store;
mod wrapper;

pub use key::Folders;
pub use programs::{can_start, may_build};
pub use store::{Pruned, Store};
pub use wrapper::{Order, SUBCOMMAND, serve};
