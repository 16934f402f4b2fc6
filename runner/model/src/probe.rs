//! What a probe, which is a child process, tells the runner about a driver's devices.

use serde::{Deserialize, Serialize};

use crate::Device;

/// The features that a probe reports besides a device's aspects.
pub const FEATURES: [&str; 8] = [
    "buffers",
    "pointer-query",
    "compiles-portable",
    "compiles-opencl",
    "compiles-cuda",
    "compiles-hip",
    "compiles-ptx",
    "compiles-spirv",
];

/// One step of a probe.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    /// The library is absent, or says that there is no device.
    NoDevice {
        reason: String,
    },
    /// The driver failed, so devices may be missing.
    Failed {
        error: String,
    },
    /// All of these come before the first question.
    Device(Box<Device>),
    Asking {
        device: usize,
        query: String,
    },
    Answer {
        device: usize,
        query: String,
        value: Value,
    },
}

/// The answer to a query.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Value {
    /// The query names an aspect.
    Aspect(bool),
    /// The query is one of [`FEATURES`].
    Feature(bool),
    /// The query is `extensions`. They include the optional features of OpenCL C.
    Extensions(Vec<String>),
    /// The query is `sub_group_sizes`.
    SubGroupSizes(Vec<u64>),
    /// The query is `atomic_scopes_KIND`, for device, host and shared memory.
    AtomicScopes(Vec<String>),
    /// The query is `peers`: the devices whose memory this one can use.
    Peers(Vec<usize>),
    /// The query names the limit. `None` if the API has no such limit.
    Limit(Option<u64>),
    Error(String),
}
