//! Which devices there are: probing, selectors, stacks, and readers of other tools' lists.
//!
//! No vendor's library is loaded in the caller's process: drivers are asked in children.

mod address;
mod census;
pub mod doctor;
mod grant;
mod masks;
mod member;
pub mod probe;
pub mod readers;
mod selector;
mod stacks;
mod standby;
mod vocabulary;

pub use address::{Address, locate};
pub use census::{Census, Inventory, NamedDevice, Request, read_inventory};
pub use masks::run_environment;
pub use member::{Lister, Member};
pub use selector::Selection;
pub use stacks::Stack;
pub use standby::Standby;
pub use vocabulary::vocabulary;
