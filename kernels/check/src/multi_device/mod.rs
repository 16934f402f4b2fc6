//! Checks of one process that uses several devices.

mod each;
mod peer;

pub use each::{EachDevice, Owner};
pub use peer::{PeerAccess, PeerCopy, PeerEvent, memory_for_copies};
