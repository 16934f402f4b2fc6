//! Which feature names exist, true or false, so that a misspelt one is an error and not a skip.

use std::collections::BTreeSet;

use harness_model::{Api, Device, DeviceFacts, DeviceType, Diagnostic, probe};

const VENDORS: &str = "nvidia amd intel arm qualcomm apple imagination mesa pocl harness";
const DRIVERS: &str = "host pocl nvidia amd intel intel-cpu intel-gpu rusticl clover oclgrind";
/// SYCL 2020's aspects. Those of extensions begin with `ext_`, and there is no end to them.
const ASPECTS: &str = "cpu gpu accelerator custom emulated host_debuggable fp16 fp64 atomic64 image \
    online_compiler online_linker queue_profiling usm_device_allocations usm_host_allocations \
    usm_atomic_host_allocations usm_shared_allocations usm_atomic_shared_allocations \
    usm_system_allocations";
/// How the names of SYCL's and OpenCL's extensions and of OpenCL C's optional features begin.
const OPEN_ENDED: [&str; 4] = ["aspect-ext_", "ext-cl_", "ext-cles_", "ext-__opencl_c_"];
const ARCHITECTURES: [&str; 7] = [
    "gfx",
    "sm_",
    "intel_",
    "amd_gpu_",
    "nvidia_gpu_",
    "x86_64",
    "aarch64",
];

/// The one of `known` that `name` misses by a single letter. Numbers that differ are no slip.
pub fn slip_for<'a>(
    name: &str,
    known: impl IntoIterator<Item = &'a String> + Clone,
) -> Option<&'a String> {
    let letters = |name: &str| name.replace(|c: char| c.is_ascii_digit(), "");
    let is_close =
        |other: &&String| strsim::osa_distance(name, other) == 1 && letters(name) != letters(other);
    let is_known = known.clone().into_iter().any(|other| other == name);
    known.into_iter().find(is_close).filter(|_| !is_known)
}

#[derive(Clone, Debug)]
pub struct Vocabulary {
    of_run: BTreeSet<String>,
    of_devices: BTreeSet<String>,
}

impl Vocabulary {
    /// The built-in names, with the suite's own and those that `devices` bring.
    pub fn new<'a>(
        of_run: impl IntoIterator<Item = String>,
        devices: impl IntoIterator<Item = &'a Device>,
    ) -> Self {
        let mut of_run: BTreeSet<_> = of_run.into_iter().chain(["linux".to_owned()]).collect();
        let mut of_devices: BTreeSet<_> = DeviceType::ALL.map(|kind| kind.name().to_owned()).into();
        of_devices.extend(Api::known_names().chain(probe::FEATURES).map(str::to_owned));
        for (prefix, names) in [
            ("vendor-", VENDORS),
            ("driver-", DRIVERS),
            ("aspect-", ASPECTS),
        ] {
            of_devices.extend(
                names
                    .split_whitespace()
                    .map(|name| format!("{prefix}{name}")),
            );
        }
        of_devices.insert(harness_model::PEER_ACCESS.to_owned());
        for device in devices {
            of_devices.extend(DeviceFacts::of(device).features);
        }
        of_run.retain(|name| !of_devices.contains(name));
        Self { of_run, of_devices }
    }

    /// Adds names that may hold for a run.
    pub fn with_run_features(mut self, names: impl IntoIterator<Item = String>) -> Self {
        self.of_run.extend(names);
        self
    }

    /// Whether the name says something about one device.
    pub fn is_about_a_device(&self, name: &str) -> bool {
        self.of_devices.contains(name)
            || OPEN_ENDED.iter().any(|start| name.starts_with(start))
                && slip_for(name, &self.of_devices).is_none()
            || name
                .strip_prefix("sg-")
                .is_some_and(|size| size.parse::<u32>().is_ok())
            || name
                .strip_prefix("arch-")
                .is_some_and(|arch| ARCHITECTURES.iter().any(|a| arch.starts_with(a)))
    }

    pub fn knows(&self, name: &str) -> bool {
        self.of_run.contains(name)
            || self.is_about_a_device(name.strip_prefix("any-device-is-").unwrap_or(name))
    }

    /// The error for a name that is neither known nor one of `also`.
    pub fn check(&self, name: &str, also: &[String]) -> Result<(), Diagnostic> {
        if self.knows(name) || also.iter().any(|known| known == name) {
            return Ok(());
        }
        let of_any: Vec<_> = self
            .of_devices
            .iter()
            .map(|name| format!("any-device-is-{name}"))
            .collect();
        let names = self
            .of_run
            .iter()
            .chain(&self.of_devices)
            .chain(also)
            .chain(&of_any);
        let error = Diagnostic::new(format!("unknown feature `{name}`"))
            .hint("if it is meant, add it to `known-features` in harness.toml");
        let as_aspect = format!("aspect-{name}");
        Err(error.suggest(
            if self.knows(&as_aspect) {
                &as_aspect
            } else {
                name
            },
            names.map(String::as_str),
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_misspelt_feature_gets_its_right_spelling() {
        let vocabulary = Vocabulary::new(["long-tests".to_owned()], []);
        for name in [
            "long-tests",
            "arch-gfx1031",
            "sg-32",
            "ext-cl_khr_fp16",
            "any-device-is-hip",
            "aspect-ext_oneapi_graph",
        ] {
            assert_eq!(vocabulary.check(name, &[]), Ok(()));
        }
        for (wrong, right) in [
            ("level-zero", "level_zero"),
            ("fp64", "aspect-fp64"),
            ("vendor-nvidai", "vendor-nvidia"),
            ("src=palin", "src=plain"),
        ] {
            let hint = vocabulary
                .check(wrong, &["src=plain".into()])
                .unwrap_err()
                .hint;
            assert_eq!(hint.unwrap(), format!("did you mean `{right}`?"));
        }
    }
}
