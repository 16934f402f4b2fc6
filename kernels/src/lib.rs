//! Everything about devices: back ends, checks, planted faults and kernels.
//!
//! The runner uses what is exported here. Only [`drivers`] and [`check_command`] are fit for its own
//! process: [`probe`] and [`Session`] load a vendor's library, so they belong in a child.

mod api;
pub mod backend;
pub mod check;
pub mod fault;
mod launch;
mod probe;
mod session;
pub mod source;

pub use api::{Api, Driver, drivers};
pub use backend::{DeviceType, Error, Identity};
pub use check::check_command;
pub use launch::launch_command;
pub use probe::{Finding, Value, features, probe};
pub use session::{Session, Status};
