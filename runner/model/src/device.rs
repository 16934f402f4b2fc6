//! A device as an inventory describes it: its address in one run, and its identity across runs.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Versions;

/// `[stack/]backend:index`: an address within one run.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct DeviceId {
    pub stack: Option<String>,
    pub backend: String,
    pub index: usize,
}

impl DeviceId {
    /// A back end's name as we write it: lower case, without SYCL's old prefix.
    pub fn backend_name(written: &str) -> String {
        let name = written.trim().to_ascii_lowercase();
        name.strip_prefix("ext_oneapi_").unwrap_or(&name).to_owned()
    }
}

impl FromStr for DeviceId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let (stack, address) = match text.rsplit_once('/') {
            Some((stack, address)) => (Some(stack.to_owned()), address),
            None => (None, text),
        };
        let parsed = address.split_once(':').and_then(|(backend, index)| {
            let word = backend
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || c == '_');
            let index = index.parse().ok().filter(|_| word && !backend.is_empty())?;
            Some(Self {
                stack,
                backend: Self::backend_name(backend),
                index,
            })
        });
        parsed.ok_or_else(|| format!("`{text}` is not a device id such as cuda:0"))
    }
}

impl TryFrom<String> for DeviceId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<DeviceId> for String {
    fn from(id: DeviceId) -> Self {
        id.to_string()
    }
}

impl fmt::Display for DeviceId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self {
            stack,
            backend,
            index,
        } = self;
        match stack {
            Some(stack) => f.pad(&format!("{stack}/{backend}:{index}")),
            None => f.pad(&format!("{backend}:{index}")),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DeviceType {
    Cpu,
    Gpu,
    #[serde(alias = "acc", alias = "fpga")]
    Accelerator,
}

impl DeviceType {
    pub const ALL: [Self; 3] = [Self::Cpu, Self::Gpu, Self::Accelerator];

    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Gpu => "gpu",
            Self::Accelerator => "accelerator",
        }
    }

    /// Reads a type as SYCL's tools spell it.
    pub fn from_name(name: &str) -> Option<Self> {
        match name.to_ascii_lowercase().as_str() {
            "acc" | "fpga" => Some(Self::Accelerator),
            name => Self::ALL.into_iter().find(|kind| kind.name() == name),
        }
    }
}

impl fmt::Display for DeviceType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// One entry of an inventory. Only `id` and `type` are required; an empty text is not known.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Device {
    pub id: DeviceId,
    #[serde(rename = "type")]
    pub kind: DeviceType,
    /// The identity across runs, set by [`assign_keys`].
    #[serde(default)]
    pub key: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub vendor: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub platform: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub driver_name: String,
    /// The version as the driver reports it; see [`Device::versions`].
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub driver: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub runtime: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub arch: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub uuid: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub pci: String,
    /// `None` leaves every aspect unknown. The entry `*` in `unknown_aspects` does so for all that
    /// are not listed here, as when a list was cut short.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub aspects: Option<BTreeSet<String>>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub unknown_aspects: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sub_group_sizes: Vec<u32>,
    /// The scopes claimed for each kind of memory.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub atomic_scopes: BTreeMap<String, Vec<String>>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub limits: BTreeMap<String, u64>,
    /// The indices of the back end's other devices whose memory this one can use. `None` is not known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub peers: Option<BTreeSet<usize>>,
    /// Features besides those that follow from the other fields.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub features: BTreeSet<String>,
}

impl Device {
    pub fn new(id: DeviceId, kind: DeviceType) -> Self {
        Self {
            id,
            kind,
            key: String::new(),
            name: String::new(),
            vendor: String::new(),
            platform: String::new(),
            driver_name: String::new(),
            driver: String::new(),
            runtime: String::new(),
            arch: String::new(),
            uuid: String::new(),
            pci: String::new(),
            aspects: None,
            unknown_aspects: BTreeSet::new(),
            sub_group_sizes: Vec::new(),
            atomic_scopes: BTreeMap::new(),
            limits: BTreeMap::new(),
            peers: None,
            features: BTreeSet::new(),
        }
    }

    pub fn versions(&self) -> Versions {
        Versions::read(&self.driver, &self.runtime)
    }

    /// The name without the parts that drivers change from one version to the next.
    pub fn model(&self) -> &str {
        let mut model = self.name.trim();
        if self.driver_name == "pocl" {
            // `pthread-znver3-AMD EPYC` became `cpu-haswell-AMD EPYC`.
            while let Some((_, rest)) = model.split_once('-').filter(|(prefix, _)| {
                prefix
                    .chars()
                    .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_')
            }) {
                model = rest;
            }
        }
        // Mesa appends the versions of LLVM and the kernel.
        if let Some((name, details)) = model.rsplit_once(" (")
            && (details.contains("LLVM") || details.contains("DRM"))
        {
            model = name;
        }
        if model.is_empty() {
            self.kind.name()
        } else {
            model
        }
    }

    /// The key without stack and ordinal: what triage groups by.
    pub fn family(&self) -> String {
        let backend = &self.id.backend;
        match self.driver_name.as_str() {
            "" => format!("{backend}:{}", self.model()),
            driver => format!("{backend}:{driver}:{}", self.model()),
        }
    }

    /// For people: `RX 6700 XT, driver 6.0.32831`.
    pub fn description(&self) -> String {
        let driver = match self.driver_name.as_str() {
            "pocl" | "rusticl" | "oclgrind" => &self.driver_name,
            _ => "driver",
        };
        match self.versions().driver {
            Some(version) => format!("{}, {driver} {version}", self.model()),
            None => self.model().to_owned(),
        }
    }

    /// Whether both entries are one physical card, perhaps seen through two APIs or stacks.
    pub fn same_card(&self, other: &Device) -> bool {
        let equal = |a: &str, b: &str| !a.is_empty() && a.eq_ignore_ascii_case(b);
        let both_cards = self.kind != DeviceType::Cpu && other.kind != DeviceType::Cpu;
        let unidentified = |device: &Device| device.uuid.is_empty() && device.pci.is_empty();
        // An API counts its CPUs too, so cards are paired by their order among those of their name.
        let ordinal = |device: &Device| {
            device
                .key
                .rsplit_once('#')
                .and_then(|(_, ordinal)| ordinal.parse().ok())
                .unwrap_or(device.id.index)
        };
        let twins = self.name == other.name && ordinal(self) == ordinal(other);
        let other_route = self.id.backend != other.id.backend || self.id.stack != other.id.stack;
        self.id == other.id
            || both_cards
                && (equal(&self.uuid, &other.uuid) || other_route && equal(&self.pci, &other.pci))
            || both_cards
                && twins
                && !self.name.is_empty()
                && (unidentified(self) || unidentified(other))
    }
}

/// A UUID as 8-4-4-4-12 digits. All zeros identify nothing.
pub fn uuid_text(bytes: [u8; 16]) -> Option<String> {
    let number = u128::from_be_bytes(bytes);
    let digits = format!("{number:032x}");
    let parts = [0..8, 8..12, 12..16, 16..20, 20..32].map(|part| &digits[part]);
    (number != 0).then(|| parts.join("-"))
}

/// Gives each device its key: `[stack/]backend:driver name:model#ordinal`, with no version.
pub fn assign_keys(devices: &mut [Device]) {
    let mut seen = HashMap::new();
    for device in devices {
        let stack = device
            .id
            .stack
            .as_ref()
            .map_or(String::new(), |stack| format!("{stack}/"));
        let stem = stack + &device.family();
        let ordinal = seen.entry(stem.clone()).or_insert(0);
        device.key = format!("{stem}#{ordinal}");
        *ordinal += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn device(id: &str, name: &str, driver_name: &str) -> Device {
        let device = Device::new(id.parse().unwrap(), DeviceType::Gpu);
        Device {
            name: name.into(),
            driver_name: driver_name.into(),
            ..device
        }
    }

    #[test]
    fn keys_survive_a_driver_update_and_tell_twins_apart() {
        let mut devices = [
            device("opencl:0", "pthread-znver3-AMD EPYC 7-series", "pocl"),
            device("opencl:1", "cpu-x86-64-v3-AMD EPYC 7-series", "pocl"),
            device(
                "new/opencl:0",
                "llvmpipe (LLVM 15.0.6, 256 bits)",
                "rusticl",
            ),
        ];
        assign_keys(&mut devices);
        assert_eq!(
            devices.map(|device| device.key),
            [
                "opencl:pocl:AMD EPYC 7-series#0",
                "opencl:pocl:AMD EPYC 7-series#1",
                "new/opencl:rusticl:llvmpipe#0"
            ]
        );
    }

    #[test]
    fn one_card_is_recognised_through_two_apis() {
        let with_uuid = |id, uuid: &str| Device {
            uuid: uuid.into(),
            ..device(id, "H100", "")
        };
        assert!(with_uuid("cuda:0", "ab").same_card(&with_uuid("opencl:1", "AB")));
        assert!(!with_uuid("cuda:0", "ab").same_card(&with_uuid("opencl:0", "cd")));
        assert!(with_uuid("level_zero:0", "").same_card(&with_uuid("opencl:0", "")));
        assert!(!with_uuid("cuda:0", "").same_card(&with_uuid("cuda:1", "")));
    }

    #[test]
    fn ids_are_read_in_any_case_and_with_old_names() {
        let id: DeviceId = "rocm-6/EXT_ONEAPI_HIP:2".parse().unwrap();
        assert_eq!(id.to_string(), "rocm-6/hip:2");
        assert!("hip:gpu".parse::<DeviceId>().is_err());
    }
}
