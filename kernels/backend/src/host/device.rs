//! What the host devices claim.

use std::sync::LazyLock;
use std::thread;

use crate::grid::GridLimits;
use crate::{Aspect, DeviceType, EmptyRange, Error, Identity, Limit, Promises, Result, Timeline};

pub const COUNT: usize = 2;
pub const SUB_BUFFER_ALIGNMENT: usize = 128;
pub const MAX_ALLOCATION: usize = 16 << 30;

/// As small as a GPU's, so that long ranges are folded here too.
pub const GRID: GridLimits = GridLimits {
    group_total: 1024,
    group: [1024, 1024, 256],
    groups: [(1 << 31) - 1, 65535, 65535],
    items: u64::MAX,
};

/// The threads of a large launch: at least two, so that atomics are contended.
pub static THREADS: LazyLock<u64> = LazyLock::new(|| {
    thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, 8) as u64)
});

pub const PROMISES: Promises = Promises {
    buffers: true,
    pointer_query: true,
    shared_contexts: true,
    events_across_contexts: true,
    copies_across_contexts: true,
    empty_range: EmptyRange::Succeeds,
    refuses_large_group: true,
    refuses_large_grid: true,
    timeline: Timeline::Device,
    profiling_off_error: Some(Refusal::NotProfiling.name()),
};

/// The errors of the host's "driver".
#[derive(Clone, Copy, Debug)]
pub enum Refusal {
    InvalidDevice = 1,
    InvalidSize,
    InvalidMemory,
    InvalidKernel,
    InvalidGroup,
    InvalidGrid,
    NotProfiling,
    NotReady,
    OutOfResources,
    InvalidEvent,
    InvalidProgram,
}

impl Refusal {
    const fn name(self) -> &'static str {
        match self {
            Self::InvalidDevice => "HOST_INVALID_DEVICE",
            Self::InvalidSize => "HOST_INVALID_SIZE",
            Self::InvalidMemory => "HOST_INVALID_MEMORY",
            Self::InvalidKernel => "HOST_INVALID_KERNEL",
            Self::InvalidGroup => "HOST_INVALID_GROUP",
            Self::InvalidGrid => "HOST_INVALID_GRID",
            Self::NotProfiling => "HOST_NOT_PROFILING",
            Self::InvalidEvent => "HOST_INVALID_EVENT",
            Self::InvalidProgram => "HOST_INVALID_PROGRAM",
            Self::NotReady => "HOST_NOT_READY",
            Self::OutOfResources => "HOST_OUT_OF_RESOURCES",
        }
    }

    pub fn of(self, call: &'static str) -> Error {
        Error::Driver {
            call,
            name: self.name(),
            code: self as i64,
        }
    }

    /// Refuses `call` unless its rule holds.
    pub fn unless(self, holds: bool, call: &'static str) -> Result<()> {
        if holds { Ok(()) } else { Err(self.of(call)) }
    }
}

pub fn identity(index: usize) -> Identity {
    Identity {
        index,
        device_type: DeviceType::Cpu,
        name: "Reference device".into(),
        vendor: "harness".into(),
        platform: "host".into(),
        driver_name: "host".into(),
        driver: env!("CARGO_PKG_VERSION").into(),
        runtime: None,
        arch: Some(std::env::consts::ARCH.into()),
        uuid: None,
        pci: None,
    }
}

pub fn aspect(aspect: Aspect) -> bool {
    use Aspect::*;
    // Not every C compiler has `_Float16`, and kernels are refused plain memory.
    !matches!(
        aspect,
        Gpu | Accelerator | Fp16 | OnlineCompiler | OnlineLinker | UsmSystemAllocations
    )
}

pub fn limit(limit: Limit) -> Option<u64> {
    Some(match limit {
        Limit::ComputeUnits => *THREADS,
        Limit::LocalMemory => 64 << 10,
        Limit::MaxAllocation => MAX_ALLOCATION as u64,
        Limit::SubBufferAlignment => SUB_BUFFER_ALIGNMENT as u64,
        Limit::MaxGroupSize => GRID.group_total,
        Limit::MaxGroupSizeX => GRID.group[0],
        Limit::MaxGroupSizeY => GRID.group[1],
        Limit::MaxGroupSizeZ => GRID.group[2],
        Limit::MaxGroupsX => GRID.groups[0],
        Limit::MaxGroupsY => GRID.groups[1],
        Limit::MaxGroupsZ => GRID.groups[2],
        Limit::TimerResolutionNs => 1,
        Limit::GlobalMemory | Limit::MaxPitch | Limit::MaxItems => return None,
    })
}
