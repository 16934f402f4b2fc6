//! What is known of a device: who it is, what it claims, and what its API promises.

use harness_model::DeviceType;
use serde::{Deserialize, Serialize};

use super::{Error, Result};

/// Declares an enum whose variants have names in text.
macro_rules! named {
    ($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize, clap::ValueEnum)]
        pub enum $name {
            $($(#[$about])* #[serde(rename = $text)] #[value(name = $text)] $variant,)*
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];
            pub const NAMES: &[&str] = &[$($text,)*];

            pub fn name(self) -> &'static str {
                Self::NAMES[self as usize]
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str(self.name())
            }
        }
    };
}
pub(super) use named;

named! {
    /// Something that a device may claim, under SYCL's name for it.
    Aspect {
        Cpu = "cpu",
        Gpu = "gpu",
        Accelerator = "accelerator",
        Fp16 = "fp16",
        Fp64 = "fp64",
        Atomic64 = "atomic64",
        Image = "image",
        OnlineCompiler = "online_compiler",
        OnlineLinker = "online_linker",
        QueueProfiling = "queue_profiling",
        UsmDeviceAllocations = "usm_device_allocations",
        UsmHostAllocations = "usm_host_allocations",
        UsmSharedAllocations = "usm_shared_allocations",
        UsmSystemAllocations = "usm_system_allocations",
        UsmAtomicHostAllocations = "usm_atomic_host_allocations",
        UsmAtomicSharedAllocations = "usm_atomic_shared_allocations",
    }
}

named! {
    /// A number that a device reports. Sizes of memory are in bytes.
    Limit {
        ComputeUnits = "compute_units",
        GlobalMemory = "global_memory",
        LocalMemory = "local_memory",
        MaxAllocation = "max_allocation",
        MaxPitch = "max_pitch",
        SubBufferAlignment = "sub_buffer_alignment",
        /// Items in one group, over all dimensions.
        MaxGroupSize = "max_group_size",
        MaxGroupSizeX = "max_group_size_x",
        MaxGroupSizeY = "max_group_size_y",
        MaxGroupSizeZ = "max_group_size_z",
        /// Groups in one call of the driver.
        MaxGroupsX = "max_groups_x",
        MaxGroupsY = "max_groups_y",
        MaxGroupsZ = "max_groups_z",
        /// Items in each dimension of one call of the driver.
        MaxItems = "max_items",
        TimerResolutionNs = "timer_resolution_ns",
    }
}

impl Limit {
    pub const GROUP_SIZE: [Self; 3] = [
        Self::MaxGroupSizeX,
        Self::MaxGroupSizeY,
        Self::MaxGroupSizeZ,
    ];
    pub const GROUPS: [Self; 3] = [Self::MaxGroupsX, Self::MaxGroupsY, Self::MaxGroupsZ];
}

named! {
    /// Among whom an atomic operation is atomic, from narrow to wide.
    Scope {
        WorkItem = "work_item",
        SubGroup = "sub_group",
        WorkGroup = "work_group",
        Device = "device",
        System = "system",
    }
}

/// Who a device is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    /// The device's number in the process that found it.
    pub index: usize,
    #[serde(rename = "type")]
    pub device_type: DeviceType,
    pub name: String,
    /// As the driver spells it.
    pub vendor: String,
    pub platform: String,
    /// Short and in lower case: `pocl`, `nvidia`, `intel-cpu`, `host`.
    pub driver_name: String,
    /// The driver's version, as it spells it.
    pub driver: String,
    /// The version of the API that it implements.
    pub runtime: Option<String>,
    pub arch: Option<String>,
    /// From [`crate::uuid_text`], so equal for one card under every API.
    pub uuid: Option<String>,
    /// From [`pci_address`].
    pub pci: Option<String>,
}

/// A PCI address as Linux writes it.
pub fn pci_address(domain: u32, bus: u32, device: u32, function: u32) -> String {
    format!("{domain:04x}:{bus:02x}:{device:02x}.{function:x}")
}

/// What an API's specification lets a check demand. Promises about single copies and fills are
/// in [`super::Backend::native_call`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Promises {
    /// There are buffers and sub-buffers.
    pub buffers: bool,
    /// The driver can be asked about a pointer, a plain one too.
    pub pointer_query: bool,
    /// A context can span the devices of a platform.
    pub shared_contexts: bool,
    /// A command can wait for an event of another context.
    pub events_across_contexts: bool,
    /// A copy can use the device memory of another context.
    pub copies_across_contexts: bool,
    pub empty_range: EmptyRange,
    /// A group past the reported limits is an error.
    pub refuses_large_group: bool,
    /// More groups or items than the reported limits, in one call, are an error.
    pub refuses_large_grid: bool,
    pub timeline: Timeline,
    /// The name of the error for asking the time of an event on a queue that does not profile.
    pub profiling_off_error: Option<&'static str>,
}

/// What a launch of no items does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EmptyRange {
    Succeeds,
    Fails,
    Unspecified,
}

/// Which [`Timestamps`] share a clock, and so can be compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Timeline {
    /// Those of one event: only a duration means anything.
    Event,
    Queue,
    /// Those of one device, and its [`Clocks::device`].
    Device,
}

/// When a command ran, in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timestamps {
    pub queued: Option<u64>,
    pub submitted: Option<u64>,
    pub start: u64,
    pub end: u64,
    /// How far each may be off through the timer's step and rounding.
    pub resolution: u64,
}

impl Timestamps {
    /// From an API whose `call` gives the milliseconds between two events: those from the queue's
    /// origin to the command's start, and from there to its end. `step` is the timer's.
    pub(super) fn from_elapsed(
        call: &'static str,
        start: f32,
        duration: f32,
        step: u64,
    ) -> Result<Self> {
        let nanoseconds = |milliseconds: f32| {
            if milliseconds < 0.0 || !milliseconds.is_finite() {
                return Err(Error::Driver {
                    call,
                    name: "time ran backwards",
                    code: 0,
                });
            }
            Ok((f64::from(milliseconds) * 1e6).round() as u64)
        };
        let start = nanoseconds(start)?;
        let end = start + nanoseconds(duration)?;
        // A float of milliseconds has 24 bits, so it coarsens as the queue ages.
        let resolution = step + (end >> 22);
        Ok(Self {
            queued: None,
            submitted: None,
            start,
            end,
            resolution,
        })
    }
}

/// Two clocks at one moment, in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Clocks {
    pub device: u64,
    pub host: u64,
}

/// What one device claims that it can do with another's memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Peering {
    pub access: bool,
    pub atomics: bool,
}
