//! The output of `sycl-ls`: a line for each device and, with `--verbose`, a block for each.
//!
//! ```text
//! [ext_oneapi_cuda:gpu:0] PLATFORM, NAME VERSION [DRIVER]    until 2023
//! [hip:gpu][hip:0] PLATFORM, NAME VERSION [DRIVER]           since
//! [opencl:cpu] PLATFORM, NAME VERSION [DRIVER]               under a selector
//! Platforms: 1
//! Platform [#1]:
//!     Name : PLATFORM
//!     Devices : 1
//!         Type : gpu      starts a device; then Version, Name, Vendor, Driver, Aspects ...
//! ```
//! Indentation is not relied on, and lines of any other shape are noise.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use harness_model::{Device, DeviceId, DeviceType, Diagnostic};
use regex::{Captures, Regex};

use super::aspects::AspectList;
use super::pasted::pattern;
use super::{Reading, Source, field};

static LISTED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i-u)^\[(?<backend>\w+):(?<type>cpu|gpu|acc|fpga|accelerator)(?::(?<old>[0-9]+))?\](?:\[\w+:(?<new>[0-9]+)\])?",
    )
});
const SUB_GROUPS: &str = "info::device::sub_group_sizes:";

pub(super) fn recognises(source: &Source) -> bool {
    source.lines.iter().any(|line| {
        LISTED.is_match(line) || platform_count(line).is_some() || line.starts_with("Platform [#")
    })
}

pub(super) fn read(source: &Source) -> Result<Reading, Diagnostic> {
    let mut reader = Reader {
        source,
        reading: Reading::default(),
        described: BTreeSet::new(),
    };
    reader.read_listed()?;
    let starts = |line: &&str| line.starts_with("Platform [#");
    let mut platforms = 0;
    let mut promised = None;
    for (index, line) in source.lines.iter().enumerate() {
        if let Some(count) = platform_count(line) {
            // A log may hold the output twice.
            (platforms, promised) = (0, Some((index, count)));
            reader.described.clear();
        } else if starts(line) {
            platforms += 1;
            reader.read_platform(index);
        }
    }
    if let Some((index, count)) = promised.filter(|&(_, count)| platforms < count) {
        let message = format!("only {platforms} of {count} platforms are described");
        reader.warn(index, message + ", so devices or their aspects are missing");
    }
    Ok(reader.reading)
}

struct Reader<'a> {
    source: &'a Source<'a>,
    reading: Reading,
    /// The positions of the devices whose block has been read.
    described: BTreeSet<usize>,
}

impl<'a> Reader<'a> {
    fn warn(&mut self, index: usize, message: String) {
        let warning = self.source.remark(index, message);
        self.reading.warnings.push(warning);
    }

    fn read_listed(&mut self) -> Result<(), Diagnostic> {
        let mut counted = HashMap::new();
        for (index, line) in self.source.lines.iter().enumerate() {
            let Some(found) = LISTED.captures(line) else {
                if platform_count(line).is_some() || line.contains("ONEAPI_DEVICE_SELECTOR") {
                    counted.clear();
                } else if line.starts_with('[') && self.source.may_be_cut(index) {
                    self.warn(index, "the list ends in the middle of a device".into());
                }
                continue;
            };
            let mut device = addressed(&found, &mut counted);
            if !describe_from_line(&mut device, line[found[0].len()..].trim()) {
                let id = &device.id;
                self.warn(index, format!("the line for {id} is cut short"));
            }
            match self.reading.devices.iter().find(|d| d.id == device.id) {
                None => self.reading.devices.push(device),
                Some(same) if *same == device || device.name.is_empty() => {}
                Some(_) => {
                    let message = format!("two different devices are called {}", device.id);
                    let error = self.source.remark(index, message);
                    return Err(error.hint("keep the output of one `sycl-ls` only"));
                }
            }
        }
        Ok(())
    }

    /// Reads the platform whose heading is line `start`.
    fn read_platform(&mut self, start: usize) {
        let lines = &self.source.lines;
        let end = (start + 1..lines.len()).find(|&index| ends_platform(lines[index]));
        let end = end.unwrap_or(lines.len());
        let is_type = |&index: &usize| matches!(field(lines[index]), Some(("Type", _)));
        let mut bounds: Vec<_> = (start..end).filter(is_type).collect();
        bounds.push(end);
        let platform = self.block(start, bounds[0]);
        let promised = platform.get("Devices").parse().unwrap_or(1);
        let found = bounds.len() - 1;
        if found < promised {
            let message =
                format!("only {found} of this platform's {promised} devices are described");
            self.warn(start, message);
        }
        for bound in bounds.windows(2) {
            self.read_device(&platform, &self.block(bound[0], bound[1]));
        }
    }

    fn block(&self, start: usize, end: usize) -> Block<'a> {
        let source = self.source;
        Block { source, start, end }
    }

    fn read_device(&mut self, platform: &Block, block: &Block) {
        let Some(position) = self.position_of(platform, block) else {
            if block.get("Type") != "host" {
                let message = "this device is left out: its type or back end cannot be told";
                self.warn(block.start, message.into());
            }
            return;
        };
        self.described.insert(position);
        let device = &mut self.reading.devices[position];
        describe_from_block(device, platform, block);
        let id = device.id.clone();
        let Some((index, list)) = block.aspects() else {
            return self.warn(
                block.start,
                format!("{id} has no aspect list, so all are unknown"),
            );
        };
        let damaged = list.damaged;
        device.aspects = Some(list.into_aspects());
        if damaged {
            device.unknown_aspects.insert("*".into());
            let message = format!("the aspect list of {id} is garbled or cut short");
            self.warn(
                index,
                message + ", so those that it does not name whole are unknown",
            );
        }
    }

    /// The device that a block describes: the next that is listed for its platform, or a new one.
    fn position_of(&mut self, platform: &Block, block: &Block) -> Option<usize> {
        let kind = DeviceType::from_name(block.get("Type"))?;
        let devices = &mut self.reading.devices;
        let waiting = |fits: &dyn Fn(&Device) -> bool| {
            let mut open = (0..devices.len()).filter(|at| !self.described.contains(at));
            open.find(|&at| devices[at].kind == kind && fits(&devices[at]))
        };
        let backend = backend_of(platform);
        let listed = waiting(&|device| device.platform == platform.get("Name"))
            .or_else(|| waiting(&|device| Some(device.id.backend.as_str()) == backend));
        if listed.is_some() {
            return listed;
        }
        let backend = backend?;
        let taken = |&index: &usize| {
            let mut ids = devices.iter().map(|device| &device.id);
            ids.any(|id| id.backend == backend && id.index == index)
        };
        let index = (0..).find(|index| !taken(index))?;
        devices.push(new_device(backend.to_owned(), index, kind));
        Some(devices.len() - 1)
    }
}

/// The lines about one platform or device.
struct Block<'a> {
    source: &'a Source<'a>,
    start: usize,
    end: usize,
}

impl<'a> Block<'a> {
    fn whole_lines(&self) -> impl Iterator<Item = &'a str> {
        let whole = (self.start..self.end).filter(|&index| !self.source.may_be_cut(index));
        whole.map(|index| self.source.lines[index])
    }

    /// A field's value; empty if it is missing or may be cut.
    fn get(&self, wanted: &str) -> &'a str {
        let mut fields = self.whole_lines().filter_map(field);
        let found = fields.find(|(name, _)| *name == wanted);
        found.map_or("", |(_, value)| value)
    }

    /// The aspect list and its line. It is whole only if nothing but known lines follow it.
    fn aspects(&self) -> Option<(usize, AspectList)> {
        let lines = &self.source.lines;
        let (first, words) =
            (self.start..self.end).find_map(|index| match field(lines[index])? {
                ("Aspects", words) => Some((index, words)),
                _ => None,
            })?;
        let mut list = AspectList::default();
        list.add(words, self.source.may_be_cut(first));
        for (index, &line) in lines.iter().enumerate().take(self.end).skip(first + 1) {
            let follows = [SUB_GROUPS, "Architecture", "Device [#", "SYCL_PI_TRACE"];
            if follows.iter().any(|start| line.starts_with(start)) {
                break;
            } else if AspectList::is_continued_by(line) {
                list.add(line, self.source.may_be_cut(index));
            } else if !line.is_empty() {
                list.damaged = true;
            }
        }
        Some((first, list))
    }
}

fn platform_count(line: &str) -> Option<usize> {
    line.strip_prefix("Platforms:")?.trim().parse().ok()
}

fn ends_platform(line: &str) -> bool {
    line.starts_with("Platform") || line.contains("_selector(") || LISTED.is_match(line)
}

fn new_device(backend: String, index: usize, kind: DeviceType) -> Device {
    let id = DeviceId {
        stack: None,
        backend,
        index,
    };
    Device {
        unknown_aspects: ["sub_group_sizes".into()].into(),
        ..Device::new(id, kind)
    }
}

/// A device with the id and type of a listed line. One without an index is `counted`.
fn addressed(found: &Captures, counted: &mut HashMap<String, usize>) -> Device {
    let backend = DeviceId::backend_name(&found["backend"]);
    let next = counted.entry(backend.clone()).or_default();
    let written = found.name("old").or(found.name("new"));
    let index = written.and_then(|index| index.as_str().parse().ok());
    let index = index.unwrap_or(*next);
    *next += 1;
    let kind = DeviceType::from_name(&found["type"]).expect("the pattern lists the types");
    new_device(backend, index, kind)
}

/// Reads `PLATFORM, NAME VERSION [DRIVER]`, and says whether it was whole.
fn describe_from_line(device: &mut Device, text: &str) -> bool {
    static REST: LazyLock<Regex> = LazyLock::new(|| {
        let version = r"OpenCL [0-9].*|[0-9]+(?:\.[0-9]+)+|gfx[^ ]+";
        pattern(&format!(
            r"^(?<name>.+?)(?: +(?<version>{version}))? +\[(?<driver>[^\[\]]*)\]$"
        ))
    });
    let Some((platform, rest)) = text.split_once(", ") else {
        return false;
    };
    device.platform = platform.to_owned();
    // Intel's names end in `[0x9bca]`, which is no driver.
    let found = REST.captures(rest);
    let Some(found) = found.filter(|found| !found["driver"].starts_with("0x")) else {
        return false;
    };
    device.name = found["name"].to_owned();
    device.driver = found["driver"].to_owned();
    device.vendor = vendor_of(platform).to_owned();
    set_arch_from_version(device, found.name("version").map_or("", |v| v.as_str()));
    true
}

fn describe_from_block(device: &mut Device, platform: &Block, block: &Block) {
    let uuid = block.get("UUID");
    let is_uuid = uuid.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && !uuid.starts_with("00000000-0000-0000-0000-0");
    for (known, value) in [
        (&mut device.platform, platform.get("Name")),
        (&mut device.name, block.get("Name")),
        (&mut device.vendor, block.get("Vendor")),
        (&mut device.driver, block.get("Driver")),
        (&mut device.uuid, if is_uuid { uuid } else { "" }),
    ] {
        if !value.is_empty() {
            *known = value.to_owned();
        }
    }
    set_arch_from_version(device, block.get("Version"));
    let arch = block.get("Architecture");
    if !["", "unknown"].contains(&arch) {
        device.features.insert(format!("arch-{arch}"));
        let short = arch
            .strip_prefix("amd_gpu_")
            .or(arch.strip_prefix("nvidia_gpu_"));
        device.arch = short.unwrap_or(arch).to_owned();
    }
    let sizes = block.whole_lines().find_map(|l| l.strip_prefix(SUB_GROUPS));
    let sizes = sizes.map(|sizes| sizes.split_whitespace().map(str::parse).collect());
    if let Some(Ok(sizes)) = sizes {
        device.sub_group_sizes = sizes;
        device.unknown_aspects.remove("sub_group_sizes");
    }
}

/// HIP gives the architecture as a device's version or, before 2023, as its name. CUDA gives the compute capability.
fn set_arch_from_version(device: &mut Device, version: &str) {
    static AMD: LazyLock<Regex> =
        LazyLock::new(|| pattern("^gfx(?:[6-9]|1[0-9])[0-9][0-9a-f](?::|$)"));
    static NVIDIA: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[1-9][0-9]?\.[0-9]$"));
    if AMD.is_match(version) {
        device.arch = version.to_owned();
    } else if AMD.is_match(&device.name) {
        device.arch.clone_from(&device.name);
    } else if device.id.backend == "cuda" && NVIDIA.is_match(version) {
        device.arch = format!("sm_{}", version.replace('.', ""));
    }
}

fn vendor_of(platform: &str) -> &str {
    let mut vendors = ["NVIDIA", "AMD", "Intel"].into_iter();
    let vendor = vendors.find(|vendor| platform.starts_with(vendor));
    vendor.unwrap_or_default()
}

fn backend_of(platform: &Block) -> Option<&'static str> {
    let name = platform.get("Name");
    let backends = [
        ("opencl", platform.get("Version").starts_with("OpenCL")),
        ("level_zero", name.contains("Level-Zero")),
        ("cuda", name.contains("CUDA")),
        ("hip", name.contains("HIP")),
        ("native_cpu", name.contains("NATIVE_CPU")),
    ];
    let found = backends.into_iter().find(|&(_, fits)| fits);
    found.map(|(backend, _)| backend)
}
