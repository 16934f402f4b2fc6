//! The APIs that there are back ends for, the drivers behind each, and how one is opened.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Backend, Result};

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

    /// The name in a device's id.
    pub fn name(self) -> &'static str {
        match self {
            Self::Host => "host",
            Self::OpenCl => "opencl",
            Self::Cuda => "cuda",
            Self::Hip => "hip",
            Self::LevelZero => "level_zero",
        }
    }
}

/// Loads the API's library.
pub fn open(api: Api) -> Result<Box<dyn Backend>> {
    Ok(match api {
        Api::Host => Box::new(crate::host::Host),
        Api::OpenCl => Box::new(crate::opencl::OpenCl::open()?),
        Api::Cuda => Box::new(crate::cuda::Cuda::open()?),
        Api::Hip => Box::new(crate::hip::Hip::open()?),
        Api::LevelZero => Box::new(crate::level_zero::LevelZero::open()?),
    })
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

/// As much of an API as one process should load.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Driver {
    pub api: Api,
    /// Names the driver in messages.
    pub label: String,
    /// What a child needs in its environment to see this driver alone.
    pub env: BTreeMap<String, String>,
}

/// The drivers that may serve `api`, in a stable order. Loads no library.
///
/// `overrides` are variables that count instead of this process's own.
pub fn drivers(api: Api, overrides: &BTreeMap<String, String>) -> Vec<Driver> {
    match api {
        Api::OpenCl => crate::opencl::installed_drivers(overrides),
        _ => vec![Driver {
            api,
            label: api.name().into(),
            env: BTreeMap::new(),
        }],
    }
}
