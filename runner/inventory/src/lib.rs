//! Which devices there are: probing, selectors, stacks, and readers of other tools' lists.
//!
//! No vendor's library is loaded in the caller's process: drivers are asked in children.

mod address;
mod drivers;
mod finder;
mod grant;
mod idle_probes;
mod lister;
mod locator;
mod masks;
mod opencl_layer;
pub mod probe;
pub mod readers;
mod selector;
mod stacks;
mod stamp;
mod system;
mod ze_mask;

pub use address::{locate, narrow};
pub use drivers::drivers;
pub use finder::{DeviceFinder, DeviceOptions, Inventory, NamedDevice, read_inventory};
pub use idle_probes::IdleProbes;
pub use locator::Locator;
pub use masks::run_environment;
pub use selector::Selection;
pub use stacks::load_stacks;
pub use stamp::environment_for;
pub use system::{Card, GpuVendor, System};
