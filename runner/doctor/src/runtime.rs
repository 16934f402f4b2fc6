//! The layers that belong to a process: libraries, variables, HSA, the API's list and one kernel.

use std::path::{Path, PathBuf};

use harness_kernels::Api;
use harness_kernels::backend::hip::library::installed_in;
use harness_model::text;

use super::child::{Answer, Ask, Env, NO_DEVICE, Question};
use super::vendor::{Needed, Software};
use super::{Health, Layer, LayerName};
use harness_inventory::System;

const HSA: &str = "libhsa-runtime64";
/// How the APIs say that they will not load a kernel's code.
const REFUSALS: [&str; 10] = [
    "hipErrorNoBinaryForGpu",
    "hipErrorInvalidImage",
    "hipErrorInvalidKernelFile",
    "hipErrorSharedObjectInitFailed",
    "CUDA_ERROR_NO_BINARY_FOR_GPU",
    "CUDA_ERROR_INVALID_IMAGE",
    "CUDA_ERROR_INVALID_PTX",
    "CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
    "ZE_RESULT_ERROR_INVALID_NATIVE_BINARY",
    "ZE_RESULT_ERROR_MODULE_BUILD_FAILURE",
];

pub(super) struct Runtime {
    pub layers: Vec<Layer>,
    /// Whether HSA or the API got through to a device, which proves the layers below.
    pub reaches_a_gpu: bool,
}

struct Walk<'a> {
    software: &'a Software,
    system: &'a System,
    ask: &'a Ask<'a>,
    env: Env,
}

impl Runtime {
    pub fn examine(software: &Software, system: &System, ask: &Ask) -> Self {
        let env = software.env.iter();
        let env = env.map(|(name, value)| (name.clone(), Some(value.clone())));
        let walk = Walk {
            software,
            system,
            ask,
            env: env.collect(),
        };
        let listed = ask(&Question::Devices(software.api), &walk.env);
        let (library, loaded) = walk.libraries(listed.is_ok());
        let can_ask = library.health != Health::Failed;
        let variables = walk.variables(&listed);
        let mut reaches_a_gpu = listed.is_ok() || variables.health == Health::Failed;
        let mut layers = vec![library, variables];
        let mut agents = Vec::new();
        if software.api == Api::Hip {
            let seen = walk.agents(&loaded);
            layers.push(hsa_layer(&seen, listed.is_ok()));
            agents = seen.unwrap_or_default();
            reaches_a_gpu |= !agents.is_empty();
        }
        if can_ask {
            layers.push(walk.device_list(&listed, &agents));
        }
        layers.extend(listed.ok().map(|devices| walk.kernels(&devices)));
        Self {
            layers,
            reaches_a_gpu,
        }
    }
}

impl Walk<'_> {
    /// Also returns every file that loaded. A library that is missing does not matter if the API
    /// `works` without it.
    fn libraries(&self, works: bool) -> (Layer, Vec<PathBuf>) {
        let mut layer = Layer::new(LayerName::Library, Health::Ok, Vec::new());
        let mut loaded = Vec::new();
        for needed in &self.software.libraries {
            let stem = stem(&needed.candidates[0]);
            match (self.ask)(&Question::Load(needed.candidates.clone()), &self.env) {
                Ok(files) => loaded.extend(files.into_iter().map(PathBuf::from)),
                Err(_) if works => continue,
                Err(error) => return (self.missing(needed, &error).with(layer.evidence), loaded),
            }
            layer.evidence.extend(self.origin(&stem, &loaded));
        }
        if self.software.api == Api::Hip && file_of(HSA, &loaded).is_some() {
            layer.evidence.extend(self.origin(HSA, &loaded));
            let folder = |stem| file_of(stem, &loaded).and_then(Path::parent);
            if folder(HSA) != folder("libamdhip64") {
                layer.health = Health::Warning;
                layer.advice = Some("HIP and HSA come from different folders: put one ROCm first on LD_LIBRARY_PATH".into());
            }
        }
        (layer, loaded)
    }

    /// Where a library loaded from, and the copies that it hides.
    fn origin(&self, stem: &str, loaded: &[PathBuf]) -> Vec<String> {
        let Some(file) = file_of(stem, loaded) else {
            return vec![format!("{stem} loads")];
        };
        let others = self
            .system
            .copies(stem)
            .into_iter()
            .filter(|copy| copy != file);
        let hidden = others.map(|copy| format!("it hides {}", self.system.show(&copy)));
        [format!("{} loads", self.system.show(file))]
            .into_iter()
            .chain(hidden)
            .collect()
    }

    fn missing(&self, needed: &Needed, error: &str) -> Layer {
        let stem = stem(&needed.candidates[0]);
        let copies = self.system.copies(&stem);
        let is_absent = error.starts_with(&stem) && error.contains("No such file");
        let usable = copies
            .iter()
            .find(|copy| !copy.to_string_lossy().contains("/stubs/"));
        let advice = match usable.and_then(|copy| copy.parent()) {
            Some(folder) if is_absent => {
                format!("add {} to LD_LIBRARY_PATH", self.system.show(folder))
            }
            Some(_) => "`ldd` on it names what it lacks".to_owned(),
            None => format!("install {}", needed.package),
        };
        let found = copies
            .iter()
            .map(|copy| format!("there is {}", self.system.show(copy)));
        Layer::failed(
            LayerName::Library,
            format!("{stem} does not load: {error}"),
            advice,
        )
        .with(found)
    }

    /// A mask is blamed only if devices appear once it is gone. They are listed, and not used.
    fn variables(&self, listed: &Answer) -> Layer {
        let setting = |name: &&str| {
            Some(format!(
                "{name}={}",
                text::quote(self.system.env.get(*name)?)
            ))
        };
        let masks: Vec<_> = self.software.masks.iter().filter_map(setting).collect();
        let settings = self.software.settings.iter().filter_map(setting);
        if masks.is_empty() {
            let evidence = vec!["none hides a device".into()];
            return Layer::new(LayerName::Variables, Health::Ok, evidence).with(settings);
        }
        let mut unmasked = self.env.clone();
        unmasked.extend(
            self.software
                .masks
                .iter()
                .map(|&name| (name.to_owned(), None)),
        );
        let count = |answer: &Answer| answer.as_ref().map_or(0, Vec::len);
        let all = count(&(self.ask)(
            &Question::Devices(self.software.api),
            &unmasked,
        ));
        let (visible, masks) = (count(listed), masks.join(" "));
        let layer = |health, evidence| Layer::new(LayerName::Variables, health, vec![evidence]);
        match (visible, all) {
            (0, 0) => layer(
                Health::Unknown,
                format!("{masks} is set, and there is no device without it either"),
            ),
            (0, _) => Layer::failed(
                LayerName::Variables,
                format!("{masks} hides {}", text::count(all, "device")),
                "unset it or, in a Slurm job, ask for a GPU",
            ),
            _ if visible < all => layer(
                Health::Warning,
                format!("{masks} hides {} of {all} devices", all - visible),
            ),
            _ => layer(Health::Ok, format!("{masks} hides no device")),
        }
        .with(settings)
    }

    /// Asks the HSA runtime that HIP uses or, without HIP, the system's.
    fn agents(&self, loaded: &[PathBuf]) -> Answer {
        let mut candidates = Vec::from_iter(file_of(HSA, loaded).map(Path::to_owned));
        candidates.push(format!("{HSA}.so.1").into());
        let folders = installed_in(&self.system.path("/opt")).into_iter();
        candidates.extend(folders.map(|folder| folder.join(format!("{HSA}.so.1"))));
        (self.ask)(&Question::Agents(candidates), &self.env)
    }

    fn device_list(&self, listed: &Answer, agents: &[String]) -> Layer {
        let (name, api) = (LayerName::Devices, self.software.api);
        let error = match listed {
            Ok(devices) => return Layer::new(name, Health::Ok, devices.clone()),
            Err(error) => error,
        };
        let reason = error.strip_prefix(NO_DEVICE);
        if !agents.is_empty() {
            let cause = format!(
                "HSA sees {} and HIP does not: {}",
                agents.join(", "),
                reason.unwrap_or(error)
            );
            let advice = "this HIP may not support that architecture, or belong to another ROCm than HSA; `AMD_LOG_LEVEL=4` makes it say";
            return Layer::failed(name, cause, advice);
        }
        let title = &self.software.title;
        match reason {
            Some(reason) if api == Api::OpenCl => Layer::new(
                name,
                Health::Warning,
                vec![format!("it lists no device: {reason}")],
            ),
            Some(reason) => Layer::failed(
                name,
                format!("{title} lists no device: {reason}"),
                advice_for(reason),
            ),
            None => Layer::failed(
                name,
                format!("{title} cannot list its devices: {error}"),
                advice_for(error),
            ),
        }
    }

    fn kernels(&self, devices: &[String]) -> Layer {
        let mut layer = Layer::new(LayerName::Kernel, Health::Ok, Vec::new());
        let mut ran = 0;
        for (index, device) in devices.iter().enumerate() {
            let Err(error) = (self.ask)(&Question::Kernel(self.software.api, index), &self.env)
            else {
                ran += 1;
                continue;
            };
            let mut lines = error.lines();
            let first = lines.next().unwrap_or_default();
            let (cause, advice) = if REFUSALS.iter().any(|name| error.contains(name)) {
                (
                    format!(
                        "{} refuses the code object for {device}: {first}",
                        self.software.title
                    ),
                    "the runtime and the compiler disagree on the code's version or the architecture; take both from one release",
                )
            } else {
                (
                    format!("no kernel runs on {device}: {first}"),
                    advice_for(&error),
                )
            };
            layer.evidence.push(cause);
            layer.evidence.extend(lines.take(5).map(str::to_owned));
            layer.health = Health::Failed;
            layer.advice.get_or_insert(advice.into());
        }
        layer.with((ran > 0).then(|| format!("it runs on {}", text::count(ran, "device"))))
    }
}

fn hsa_layer(seen: &Answer, hip_works: bool) -> Layer {
    let cause = match seen {
        Ok(agents) if !agents.is_empty() => {
            return Layer::new(LayerName::Hsa, Health::Ok, vec![agents.join(", ")]);
        }
        Ok(_) => "HSA starts, and sees no GPU".to_owned(),
        Err(error) => format!("HSA does not start: {error}"),
    };
    if hip_works {
        return Layer::new(LayerName::Hsa, Health::Warning, vec![cause]);
    }
    let advice = "`sudo dmesg | grep -i kfd` says whether the kernel offers the card for compute; this ROCm may not support it";
    Layer::failed(LayerName::Hsa, cause, advice)
}

fn advice_for(error: &str) -> &'static str {
    let known = [
        (
            "STUB_LIBRARY",
            "the toolkit's stub has loaded in place of the driver: take its folder off LD_LIBRARY_PATH",
        ),
        (
            "DRIVER_MISMATCH",
            "the library and the kernel module are of different versions: reboot after an update, or drop the other copy",
        ),
        (
            "COMPAT_NOT_SUPPORTED",
            "this card cannot use CUDA's compat library: take its folder off LD_LIBRARY_PATH",
        ),
        ("SYSTEM_NOT_READY", "start nvidia-fabricmanager"),
        (
            "DEVICE_UNAVAILABLE",
            "another process may hold the card in exclusive mode: see `nvidia-smi`",
        ),
        (
            "timed out",
            "the card may be hung: look in `sudo dmesg`, and reset it or reboot",
        ),
    ];
    let found = known.into_iter().find(|(sign, _)| error.contains(sign));
    found.map_or(
        "look in `sudo dmesg`, and check that this driver supports the card",
        |(_, advice)| advice,
    )
}

/// `libcuda` of `/lib/libcuda.so.1`.
fn stem(library: &Path) -> String {
    let name = library.file_name().unwrap_or_default().to_string_lossy();
    name.split(".so").next().unwrap_or_default().to_owned()
}

fn file_of<'a>(wanted: &str, loaded: &'a [PathBuf]) -> Option<&'a Path> {
    loaded
        .iter()
        .find(|file| stem(file) == wanted)
        .map(PathBuf::as_path)
}
