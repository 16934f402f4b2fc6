//! The machine as its files describe it, under a root that tests can replace.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use harness_model::{Device, DeviceFacts, DeviceType};

/// Names a folder that stands for `/` where `sys`, `proc`, `dev` and the libraries are looked up.
const ROOT_VARIABLE: &str = "HARNESS_SYSTEM_ROOT";

/// Where GPU libraries get installed, whether or not the dynamic linker looks there.
const LIBRARY_FOLDERS: [&str; 12] = [
    "/usr/lib/*-linux-gnu",
    "/usr/lib/*-linux-gnu/nvidia/current",
    "/usr/lib64",
    "/usr/lib",
    "/usr/lib/wsl/lib",
    "/usr/local/lib",
    "/usr/local/nvidia/lib*",
    "/usr/local/cuda*/compat",
    "/usr/local/cuda*/lib64/stubs",
    "/opt/rocm*/lib*",
    "/opt/rocm*/hip/lib",
    "/opt/intel/oneapi/*/*/lib",
];

pub struct System {
    pub root: PathBuf,
    pub env: BTreeMap<String, String>,
}

/// A maker of GPUs.
pub struct GpuVendor {
    pub name: &'static str,
    pub pci_id: u32,
}

impl GpuVendor {
    pub const NVIDIA: Self = Self {
        name: "NVIDIA",
        pci_id: 0x10de,
    };
    pub const AMD: Self = Self {
        name: "AMD",
        pci_id: 0x1002,
    };
    pub const INTEL: Self = Self {
        name: "Intel",
        pci_id: 0x8086,
    };
}

/// A GPU on the PCI bus.
pub struct Card {
    pub address: String,
    pub vendor: u32,
    pub model: u32,
    /// The kernel driver that took it; empty if none did.
    pub driver: String,
}

impl System {
    pub fn at(root: Option<PathBuf>) -> Self {
        let named = std::env::var_os(ROOT_VARIABLE).filter(|root| !root.is_empty());
        let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        let env = std::env::vars_os().map(|(name, value)| (text(name), text(value)));
        Self {
            root: root.or(named.map(PathBuf::from)).unwrap_or("/".into()),
            env: env.collect(),
        }
    }

    /// A warning for each vendor that has a GPU on the PCI bus and none among `devices`.
    pub fn unreached_gpus(&self, devices: &[Device]) -> Vec<String> {
        let gpus = devices.iter().filter(|gpu| gpu.kind != DeviceType::Cpu);
        let reached: Vec<_> = gpus.map(DeviceFacts::of).collect();
        let cards = self.all_cards().unwrap_or_default();
        let warning = |vendor: &GpuVendor| {
            let feature = format!("vendor-{}", vendor.name.to_lowercase());
            let is_reached = reached.iter().any(|gpu| gpu.features.contains(&feature));
            // A card that was handed to a virtual machine is gone on purpose.
            let mut ours = cards.iter().filter(|card| card.vendor == vendor.pci_id);
            let card = ours.find(|card| !is_reached && card.driver != "vfio-pci")?;
            Some(format!(
                "an {} GPU is on the PCI bus at {}, and no back end reaches it; `harness doctor` says why",
                vendor.name, card.address
            ))
        };
        [GpuVendor::NVIDIA, GpuVendor::AMD, GpuVendor::INTEL]
            .iter()
            .filter_map(warning)
            .collect()
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root.join(path.trim_start_matches('/'))
    }

    /// A path as that machine would call it.
    pub fn show(&self, path: &Path) -> String {
        let inside = path.strip_prefix(&self.root).unwrap_or(path);
        Path::new("/").join(inside).display().to_string()
    }

    /// A file's text without the spaces around it; empty if it cannot be read.
    pub fn read(&self, path: &str) -> String {
        let bytes = fs::read(self.path(path)).unwrap_or_default();
        String::from_utf8_lossy(&bytes).trim().to_owned()
    }

    pub fn has_any(&self, path: Option<&str>) -> bool {
        path.is_some_and(|path| self.path(path).exists())
    }

    /// The paths that match a pattern, in order.
    pub fn glob(&self, pattern: &str) -> Vec<PathBuf> {
        let root = glob::Pattern::escape(&self.root.to_string_lossy());
        let found = glob::glob(&format!("{}{pattern}", root.trim_end_matches('/')));
        found.into_iter().flatten().flatten().collect()
    }

    /// `None` if the bus cannot be seen, as in some containers.
    pub fn all_cards(&self) -> Option<Vec<Card>> {
        let entries = self.path("/sys/bus/pci/devices").read_dir().ok()?;
        let mut folders: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
        folders.sort();
        let cards = folders.iter().filter_map(|folder| card(folder)).collect();
        (!folders.is_empty()).then_some(cards)
    }

    pub fn cards(&self, vendor: u32) -> Option<Vec<Card>> {
        let mut cards = self.all_cards()?;
        cards.retain(|card| card.vendor == vendor);
        Some(cards)
    }

    /// Every file of a library such as `libcuda`, once each, with its links followed.
    pub fn copies(&self, stem: &str) -> Vec<PathBuf> {
        let searched = self.env.get("LD_LIBRARY_PATH").map_or("", String::as_str);
        let searched = searched.split(':').map(PathBuf::from);
        let usual = LIBRARY_FOLDERS.iter().flat_map(|folder| self.glob(folder));
        let start = format!("{stem}.so");
        let mut copies = Vec::new();
        for folder in searched.chain(usual) {
            let mut files: Vec<_> = folder.read_dir().into_iter().flatten().flatten().collect();
            files.retain(|file| file.file_name().to_string_lossy().starts_with(&start));
            for file in files
                .iter()
                .filter_map(|file| file.path().canonicalize().ok())
            {
                if !copies.contains(&file) {
                    copies.push(file);
                }
            }
        }
        copies
    }

    /// The name of a group, or its number.
    pub fn group(&self, id: u32) -> String {
        let id = id.to_string();
        let groups = self.read("/etc/group");
        let named = groups
            .lines()
            .find(|line| line.split(':').nth(2) == Some(&id));
        named
            .and_then(|line| line.split(':').next())
            .map_or(id.clone(), str::to_owned)
    }

    /// Whether this process has the group.
    pub fn is_in_group(&self, id: u32) -> bool {
        let status = self.read("/proc/self/status");
        let lists = status
            .lines()
            .filter_map(|l| l.strip_prefix("Groups:").or(l.strip_prefix("Gid:")));
        lists
            .flat_map(str::split_whitespace)
            .any(|held| held.parse() == Ok(id))
    }
}

fn card(folder: &Path) -> Option<Card> {
    const DISPLAY: u32 = 0x03;
    const ACCELERATOR: u32 = 0x12;
    const AMD: u32 = 0x1002;
    let number = |file| {
        let text = fs::read_to_string(folder.join(file)).ok()?;
        u32::from_str_radix(text.trim().trim_start_matches("0x"), 16).ok()
    };
    let class = Some(number("class")? >> 16).filter(|&c| c == DISPLAY || c == ACCELERATOR)?;
    let vendor = number("vendor")?;
    let name = |path: &Path| {
        path.file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    };
    // AMD's newer Instinct cards call themselves accelerators. Intel's of that class are no GPUs.
    (class == DISPLAY || vendor == AMD).then(|| Card {
        address: name(folder),
        vendor,
        model: number("device").unwrap_or_default(),
        driver: name(&folder.join("driver").read_link().unwrap_or_default()),
    })
}
