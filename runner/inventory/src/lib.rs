//! Which devices there are: probing, selectors, stacks, and readers of other tools' lists.
//!
//! No vendor's library is loaded in the caller's process: drivers are asked in children.

mod address;
pub mod doctor;
mod finder;
mod grant;
mod idle_probes;
mod masks;
pub mod probe;
pub mod readers;
mod selected;
mod selector;
mod stacks;
mod vocabulary;

pub use address::{Address, locate};
pub use finder::{DeviceFinder, DeviceOptions, Inventory, NamedDevice, read_inventory};
pub use idle_probes::IdleProbes;
pub use masks::run_environment;
pub use selected::{Lister, SelectedDevice};
pub use selector::Selection;
pub use stacks::Stack;
pub use vocabulary::vocabulary;
