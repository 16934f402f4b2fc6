//! A device that a run has selected, with all that is needed to start a program on it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use crate::{Api, Device, DeviceFacts};

#[derive(Debug)]
pub struct SelectedDevice {
    /// Its position among the run's devices.
    pub number: usize,
    /// The same for all entries that are one physical device: the first one's `number`.
    pub card: usize,
    pub device: Arc<Device>,
    pub facts: DeviceFacts,
    pub stack: Arc<Stack>,
    /// The command that listed it, if one did.
    pub lister: Option<Arc<Lister>>,
    /// Set if our own probe found it.
    pub probed: Option<Address>,
}

impl SelectedDevice {
    /// Whether one process can use both devices together.
    pub fn is_partner_of(&self, other: &Self) -> bool {
        let (first, second) = (&self.device, &other.device);
        let [ours, theirs] =
            [self, other].map(|selected| selected.probed.as_ref().map(|address| &address.driver));
        first.id.stack == second.id.stack
            && first.id.backend == second.id.backend
            && first.platform == second.platform
            && ours == theirs
    }
}

/// Drivers that are chosen by an environment. The default stack has no name, and is the caller's
/// environment as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stack {
    pub name: Option<String>,
    pub env: BTreeMap<String, String>,
    /// The `[environment]` of the suite for which it is probed. `env` wins over it.
    pub suite_env: BTreeMap<String, String>,
}

impl Stack {
    /// A variable as a child of this stack sees it.
    pub fn variable(&self, name: &str) -> Option<String> {
        self.env
            .get(name)
            .or(self.suite_env.get(name))
            .cloned()
            .or_else(|| std::env::var(name).ok())
    }
}

/// As much of an API as one process should load.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Driver {
    pub api: Api,
    /// Names the driver in messages.
    pub label: String,
    /// What a child needs in its environment to see this driver alone.
    pub env: BTreeMap<String, String>,
}

/// A device as the process that holds its driver knows it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    pub driver: Driver,
    pub index: usize,
    pub narrowing: Narrowing,
}

/// How a test's own program is kept from the driver's other devices.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Narrowing {
    /// Its API has a mask, or the driver has no other device.
    #[default]
    Mask,
    /// Our layer for the OpenCL loader, at this path.
    Layer(PathBuf),
    /// It is not. The program finds it at this index of this platform.
    None { platform: usize, index: usize },
}

/// A suite's `inventory` command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lister {
    pub command: String,
    pub folder: PathBuf,
    pub environment: BTreeMap<String, String>,
}
