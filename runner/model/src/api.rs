//! The table of back ends: the programming interfaces through which we reach devices.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::DeviceType;

/// A programming interface for devices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Api {
    Host,
    #[serde(rename = "opencl")]
    OpenCl,
    Cuda,
    Hip,
    LevelZero,
}

impl Api {
    pub const ALL: [Self; 5] = [
        Self::Host,
        Self::OpenCl,
        Self::Cuda,
        Self::Hip,
        Self::LevelZero,
    ];

    /// The name in a device's id, and the variable that hides devices from a program.
    fn row(self) -> (&'static str, Option<&'static str>) {
        match self {
            Self::Host => ("host", None),
            Self::OpenCl => ("opencl", None),
            Self::Cuda => ("cuda", Some("CUDA_VISIBLE_DEVICES")),
            // HIP counts within ROCR_VISIBLE_DEVICES, which stays as it is.
            Self::Hip => ("hip", Some("HIP_VISIBLE_DEVICES")),
            Self::LevelZero => ("level_zero", Some("ZE_AFFINITY_MASK")),
        }
    }

    /// The name in a device's id.
    pub fn name(self) -> &'static str {
        self.row().0
    }

    /// The environment variable that narrows a program to some of the devices.
    pub fn mask(self) -> Option<&'static str> {
        self.row().1
    }

    /// Every back end that a device's id may name: ours, and those that only SYCL has.
    pub fn known_names() -> impl Iterator<Item = &'static str> {
        Self::ALL.map(Self::name).into_iter().chain(["native_cpu"])
    }
}

impl fmt::Display for Api {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Api {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|api| api.name() == name);
        found.ok_or_else(|| {
            let names = Self::ALL.map(Self::name).join(", ");
            format!("there is no back end `{name}`; there are {names}")
        })
    }
}

/// The short name of the driver behind a platform, such as `pocl` or `intel-gpu`.
pub fn opencl_driver_name(platform: &str, device_type: DeviceType) -> String {
    let platform = platform.to_lowercase();
    let first_word = platform
        .split(|char: char| !char.is_ascii_alphanumeric())
        .next();
    match first_word.unwrap_or_default() {
        "portable" => "pocl".into(),
        "intel" => format!("intel-{}", device_type.name()),
        "" => "opencl".into(),
        word => word.into(),
    }
}
