//! The features that follow from a device's description.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::{Device, DeviceType, Doubt, Truth, Versions};

/// Holds for a device that can use the memory of its partners in a test or, if it has none, of any
/// other device.
pub const PEER_ACCESS: &str = "peer-access";

/// A device's features and versions, worked out once for the many conditions that ask.
#[derive(Clone, Debug)]
pub struct DeviceFacts {
    pub features: BTreeSet<String>,
    pub versions: Versions,
    unknown_aspects: BTreeSet<String>,
    aspects_are_listed: bool,
    /// Other spellings of its features, and a vendor that follows from its back end.
    implied: BTreeSet<String>,
    /// The beginnings of the features that nobody reported, such as `arch-gfx`.
    unreported: Vec<&'static str>,
    peer_access: Option<bool>,
}

/// How architectures are named, with the type and the vendor of the devices that have them.
const ARCHITECTURES: [(&str, DeviceType, &str); 8] = [
    ("arch-gfx", DeviceType::Gpu, "amd"),
    ("arch-amd_gpu_", DeviceType::Gpu, "amd"),
    ("arch-sm_", DeviceType::Gpu, "nvidia"),
    ("arch-nvidia_gpu_", DeviceType::Gpu, "nvidia"),
    ("arch-intel_gpu_", DeviceType::Gpu, "intel"),
    ("arch-intel_cpu_", DeviceType::Cpu, "intel"),
    ("arch-x86_64", DeviceType::Cpu, ""),
    ("arch-aarch64", DeviceType::Cpu, ""),
];

impl DeviceFacts {
    pub fn of(device: &Device) -> Self {
        let mut features = device.features.clone();
        features.extend([device.id.backend.clone(), device.kind.name().to_owned()]);
        let aspects = device.aspects.iter().flatten();
        features.extend(aspects.map(|aspect| format!("aspect-{aspect}")));
        features.extend(
            device
                .sub_group_sizes
                .iter()
                .map(|size| format!("sg-{size}")),
        );
        let named = [
            ("arch", feature_word(&device.arch)),
            ("vendor", vendor_word(&device.vendor)),
            ("driver", feature_word(&device.driver_name)),
        ];
        let known = named.iter().filter(|(_, word)| !word.is_empty());
        features.extend(known.map(|(prefix, word)| format!("{prefix}-{word}")));
        let vendor = match (&named[1].1, &*device.id.backend) {
            (known, _) if !known.is_empty() => known,
            (_, "cuda") => "nvidia",
            (_, "hip") => "amd",
            (_, "level_zero") => "intel",
            _ => "",
        };
        let long_names = features.iter().filter_map(|feature| {
            let arch = feature.strip_prefix("arch-")?;
            let amd = arch.starts_with("gfx").then_some("amd");
            let vendor = amd.or(arch.starts_with("sm_").then_some("nvidia"))?;
            Some(format!("arch-{vendor}_gpu_{arch}"))
        });
        let of_vendor = (!vendor.is_empty()).then(|| format!("vendor-{vendor}"));
        Self {
            implied: long_names.chain(of_vendor).collect(),
            unreported: unreported(&features, device.kind, vendor),
            features,
            versions: device.versions(),
            unknown_aspects: device.unknown_aspects.clone(),
            aspects_are_listed: device.aspects.is_some() && !device.unknown_aspects.contains("*"),
            peer_access: device.peers.as_ref().map(|peers| !peers.is_empty()),
        }
    }

    /// The facts of each of the devices that a test uses together.
    pub fn of_each(devices: &[Arc<Device>]) -> Vec<Self> {
        let of = |device: &Arc<Device>| {
            let mut facts = Self::of(device);
            if let (Some(peers), [_, _, ..]) = (&device.peers, devices) {
                let mut others = devices.iter().filter(|other| other.id != device.id);
                facts.peer_access = Some(others.all(|other| peers.contains(&other.id.index)));
            }
            facts
        };
        devices.iter().map(of).collect()
    }

    pub fn has(&self, feature: &str) -> Truth {
        if self.features.contains(feature) || self.implied.contains(feature) {
            return Truth::True;
        }
        if feature == PEER_ACCESS {
            return self
                .peer_access
                .map_or(Truth::Unknown(Doubt::Peers), Truth::from);
        }
        let unknown = match feature.strip_prefix("aspect-") {
            Some(kind @ ("cpu" | "gpu" | "accelerator")) => return self.has(kind),
            Some(aspect) => !self.aspects_are_listed || self.unknown_aspects.contains(aspect),
            // Every OpenCL device has extensions, so with none they were not asked for or not told.
            None if feature.starts_with("ext-") => {
                let mut known = self.features.iter();
                self.features.contains("opencl") && !known.any(|name| name.starts_with("ext-"))
            }
            None if feature.starts_with("sg-") => self.unknown_aspects.contains("sub_group_sizes"),
            None => {
                let mut unreported = self.unreported.iter();
                self.unknown_aspects.contains(feature) || unreported.any(|s| feature.starts_with(s))
            }
        };
        if unknown {
            Truth::Unknown(Doubt::Aspect(feature.to_owned()))
        } else {
            Truth::False
        }
    }

    /// Whether it has a feature that `fits`. Every such name begins with one of `starts`.
    pub fn has_any(&self, fits: impl Fn(&str) -> bool, starts: &[String]) -> Truth {
        if self.features.iter().chain(&self.implied).any(|f| fits(f)) {
            return Truth::True;
        }
        let aspects = self.unknown_aspects.iter();
        let named = aspects.map(|aspect| format!("aspect-{aspect}"));
        // A whole kind of feature is unknown, and the names reach into that kind.
        let is_open = |start: &&String| {
            let is_wider = |kind: &&str| start.contains('-') && kind.starts_with(*start);
            matches!(self.has(start), Truth::Unknown(_)) || self.unreported.iter().any(is_wider)
        };
        let open = starts
            .iter()
            .filter(is_open)
            .map(|start| format!("{start}…"));
        let unknown = named.filter(|name| fits(name)).chain(open).next();
        unknown.map_or(Truth::False, |name| Truth::Unknown(Doubt::Aspect(name)))
    }
}

/// The kinds of feature of which a device has one, and none was reported.
fn unreported(features: &BTreeSet<String>, kind: DeviceType, vendor: &str) -> Vec<&'static str> {
    let lacks = |start| !features.iter().any(|feature| feature.starts_with(start));
    // Mesa and PoCL drive the hardware of others.
    let is_open = ["", "mesa", "pocl"].contains(&vendor);
    let possible = ARCHITECTURES
        .into_iter()
        .filter(|&(_, of_kind, of_vendor)| {
            of_kind == kind && (is_open || of_vendor.is_empty() || of_vendor == vendor)
        });
    let architectures = possible.map(|(start, ..)| start).filter(|_| lacks("arch-"));
    let mut unreported: Vec<_> = architectures.collect();
    unreported.extend((vendor.is_empty() && lacks("vendor-")).then_some("vendor-"));
    unreported.extend(lacks("driver-").then_some("driver-"));
    unreported
}

/// Any text as one word that a condition can name. HIP's `gfx90a:xnack-` is `gfx90a`.
pub fn feature_word(text: &str) -> String {
    let text = text
        .split(':')
        .next()
        .unwrap_or_default()
        .to_ascii_lowercase();
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"_.".contains(c));
    words
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("-")
}

fn vendor_word(vendor: &str) -> String {
    let word = feature_word(vendor);
    let spellings = [
        ("nvidia", "nvidia"),
        ("intel", "intel"),
        ("amd", "amd"),
        ("advanced-micro", "amd"),
    ];
    let known = spellings
        .iter()
        .find(|(spelling, _)| word.contains(spelling));
    known
        .map_or_else(
            || word.split('-').next().unwrap_or_default(),
            |(_, name)| name,
        )
        .to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::DeviceType;

    #[test]
    fn peer_access_is_that_of_the_pair_and_unknown_without_a_probe() {
        let card = |index, peers: Option<&[usize]>| {
            let id = format!("hip:{index}").parse().unwrap();
            let peers = peers.map(|peers| peers.iter().copied().collect());
            Arc::new(Device {
                peers,
                ..Device::new(id, DeviceType::Gpu)
            })
        };
        let access = |devices: &[Arc<Device>]| {
            let facts = DeviceFacts::of_each(devices);
            Vec::from_iter(facts.iter().map(|facts| facts.has(PEER_ACCESS)))
        };
        let first = || card(0, Some(&[1]));
        assert_eq!(access(&[first()]), [Truth::True]);
        assert_eq!(
            access(&[first(), card(1, Some(&[]))]),
            [Truth::True, Truth::False]
        );
        assert_eq!(
            access(&[first(), card(2, None)]),
            [Truth::False, Truth::Unknown(Doubt::Peers)]
        );
    }

    #[test]
    fn an_aspect_is_unknown_until_the_device_answers() {
        let mut device = Device::new("hip:0".parse().unwrap(), DeviceType::Gpu);
        device.vendor = "Advanced Micro Devices, Inc.".into();
        device.arch = "gfx90a:sramecc+:xnack-".into();
        let facts = DeviceFacts::of(&device);
        assert_eq!(
            Vec::from_iter(&facts.features),
            ["arch-gfx90a", "gpu", "hip", "vendor-amd"]
        );
        assert!(matches!(facts.has("aspect-fp64"), Truth::Unknown(_)));

        device.aspects = Some(["fp16".into()].into());
        device.unknown_aspects = ["atomic64".into()].into();
        let facts = DeviceFacts::of(&device);
        assert_eq!(facts.has("aspect-fp16"), Truth::True);
        assert_eq!(facts.has("aspect-fp64"), Truth::False);
        assert!(matches!(facts.has("aspect-atomic64"), Truth::Unknown(_)));
    }

    #[test]
    fn an_unreported_architecture_is_unknown_if_the_device_could_have_it() {
        let has = |id: &str, kind, arch: &str, feature| {
            let mut device = Device::new(id.parse().unwrap(), kind);
            device.arch = arch.into();
            match DeviceFacts::of(&device).has(feature) {
                Truth::Unknown(_) => None,
                known => Some(known.is_true()),
            }
        };
        use DeviceType::{Cpu, Gpu};
        assert_eq!(has("level_zero:0", Gpu, "", "arch-intel_gpu_pvc"), None);
        assert_eq!(has("level_zero:0", Gpu, "", "arch-gfx90a"), Some(false));
        assert_eq!(has("opencl:0", Gpu, "", "arch-gfx90a"), None);
        assert_eq!(has("opencl:0", Cpu, "", "arch-gfx90a"), Some(false));
        assert_eq!(has("hip:0", Gpu, "gfx908", "arch-gfx90a"), Some(false));
        assert_eq!(
            has("hip:0", Gpu, "gfx908", "arch-amd_gpu_gfx908"),
            Some(true)
        );
        assert_eq!(has("hip:0", Gpu, "", "vendor-amd"), Some(true));
        assert_eq!(has("opencl:0", Gpu, "", "vendor-amd"), None);
        assert_eq!(has("opencl:0", Gpu, "", "driver-pocl"), None);
    }
}
