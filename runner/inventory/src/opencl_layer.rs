//! Hiding OpenCL devices. OpenCL has no mask, so a layer of ours in its loader does that job.
//!
//! The layer is `layer/layer.c`. It is used only for a driver that shows several devices, and only
//! after a probe has seen it work.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use harness_model::{Address, Api, Device, DeviceId, Narrowing, Stack, text};

use crate::probe::{Prober, is_same_device};

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/layer.so"));
/// The loader's list of layers.
pub(crate) const LAYERS: &str = "OPENCL_LAYERS";
/// Our layer's list of the devices that stay visible.
const SHOWN: &str = "HARNESS_OPENCL_DEVICES";
const FILE_STEM: &str = "harness-opencl-layer-";

/// Where the layer lies. The path outlasts the run, since `again:` lines name it.
fn installed() -> Result<&'static Path, &'static str> {
    static FILE: LazyLock<Result<PathBuf, String>> = LazyLock::new(|| {
        let cache = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
        let cache = cache.filter(|folder| folder.is_absolute());
        let cache = cache.or_else(|| Some(std::env::home_dir()?.join(".cache")));
        let user = rustix::process::geteuid().as_raw();
        let temporary = std::env::temp_dir().join(format!("harness-{user}"));
        let in_cache = cache.and_then(|cache| install(&cache.join("harness"), user).ok());
        in_cache
            .map_or_else(|| install(&temporary, user), Ok)
            .map_err(|error| format!("cannot write our layer to {}: {error}", temporary.display()))
    });
    FILE.as_deref().map_err(String::as_str)
}

fn install(folder: &Path, user: u32) -> io::Result<PathBuf> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)?;
    // Tests load this file, so nobody else may be able to replace it.
    let about = folder.metadata()?;
    if about.uid() != user || about.mode() & 0o002 != 0 {
        return Err(io::Error::other("others may write there"));
    }
    let file =
        std::path::absolute(folder.join(format!("{FILE_STEM}{}.so", text::digest(LIBRARY))))?;
    if !fs::read(&file).is_ok_and(|found| found == LIBRARY) {
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(LIBRARY)?;
        draft.persist(&file)?;
    }
    Ok(file)
}

/// The variables that show only the devices at these indices, inside what the caller can see.
fn showing(layer: &Path, indices: &[usize], stack: &Stack) -> [(String, String); 2] {
    let outer_layers = stack.variable(LAYERS).unwrap_or_default();
    let outer = stack
        .variable(SHOWN)
        .filter(|_| outer_layers.contains(FILE_STEM));
    let entry = |&index: &usize| match &outer {
        Some(outer) => outer.split(',').nth(index).unwrap_or_default().to_owned(),
        None => index.to_string(),
    };
    let layers = layers_over(&outer_layers, &text::embed(layer));
    let shown = Vec::from_iter(indices.iter().map(entry)).join(",");
    [(LAYERS.into(), layers), (SHOWN.into(), shown)]
}

/// A list of layers with ours last, where the loader calls it first.
pub(crate) fn layers_over(theirs: &str, ours: &str) -> String {
    let theirs = theirs
        .split(':')
        .filter(|layer| !layer.is_empty() && !layer.contains(FILE_STEM));
    let ours = ours.split(':').filter(|layer| layer.contains(FILE_STEM));
    Vec::from_iter(theirs.chain(ours)).join(":")
}

/// Tries the layer on each driver that shows several devices, one of which is `wanted`, and notes in
/// their addresses that it works. Returns a warning for each driver with which it does not.
pub(crate) fn try_layer(
    devices: &mut [(Device, Address)],
    wanted: impl Fn(&Device) -> bool,
    stacks: &[Arc<Stack>],
    prober: &Prober,
) -> Vec<String> {
    let is_sibling = |(a, at_a): &(Device, Address), (b, at_b): &(Device, Address)| {
        a.id.stack == b.id.stack && at_a.driver == at_b.driver
    };
    let mut warnings = Vec::new();
    for siblings in devices.chunk_by_mut(is_sibling) {
        let is_shared = |address: &Address| matches!(address.narrowing, Narrowing::None { .. });
        let tried = siblings
            .iter()
            .rfind(|(d, address)| wanted(d) && is_shared(address));
        let Some((device, address)) = tried else {
            continue;
        };
        let stack = stacks.iter().find(|stack| stack.name == device.id.stack);
        let stack = stack.cloned().unwrap_or_default();
        let outcome = installed().map_err(str::to_owned).and_then(|layer| {
            let mut variables = stack.suite_env.clone();
            variables.extend(
                stack
                    .env
                    .clone()
                    .into_iter()
                    .chain(address.driver.env.clone()),
            );
            variables.extend(showing(layer, &[address.index], &stack));
            match &prober.devices_under(Api::OpenCl, &variables, false)?[..] {
                [only] if is_same_device(only, device) => Ok(layer),
                _ => Err("this OpenCL loader does not use our layer".to_owned()),
            }
        });
        match outcome {
            Ok(layer) => {
                for (_, address) in siblings {
                    address.narrowing = Narrowing::Layer(layer.to_owned());
                }
            }
            Err(cause) => {
                let ids = siblings.iter().filter(|(device, _)| wanted(device));
                let ids = Vec::from_iter(ids.map(|(device, _)| device.id.to_string())).join(", ");
                warnings.push(format!(
                    "{ids} cannot be isolated: {cause}. A test's own program sees the driver's other \
                     devices too, and must choose by CL_PLATFORM_INDEX and CL_DEVICE_INDEX"
                ));
            }
        }
    }
    warnings
}

/// What leads an OpenCL program to these devices of one driver: our layer, and the variables of
/// OpenCL-CTS and piglit.
pub(crate) fn variables(
    devices: &[(&Device, &Address)],
    stack: &Stack,
) -> BTreeMap<String, String> {
    let Some(&(first, address)) = devices.first() else {
        return BTreeMap::new();
    };
    // OpenCL-CTS counts within a type, and its older versions do not know `all`.
    let (kind, platform, index) = match address.narrowing {
        Narrowing::None { platform, index } => ("all", platform, index),
        _ => (first.kind.name(), 0, 0),
    };
    let named = [
        ("CL_DEVICE_TYPE", kind.to_owned()),
        ("CL_PLATFORM_INDEX", platform.to_string()),
        ("CL_DEVICE_INDEX", index.to_string()),
        ("PIGLIT_CL_PLATFORM", first.platform.clone()),
        ("PIGLIT_CL_DEVICE", first.name.clone()),
    ];
    let mut variables = BTreeMap::from(named.map(|(name, value)| (name.to_owned(), value)));
    if let Narrowing::Layer(layer) = &address.narrowing {
        let indices = Vec::from_iter(devices.iter().map(|(_, address)| address.index));
        variables.extend(showing(layer, &indices, stack));
    }
    variables
}

/// Under `%{run}`, the test's own devices keep their ids, although the layer has renumbered them.
pub(crate) fn index_here(id: &DeviceId) -> usize {
    let variable = |name| std::env::var(name).unwrap_or_default();
    let own = format!(
        "{},{}",
        variable("HARNESS_DEVICE"),
        variable("HARNESS_PEER")
    );
    let position = own.split(',').position(|own| own == id.to_string());
    let is_narrowed = id.backend == Api::OpenCl.name() && !variable(SHOWN).is_empty();
    position.filter(|_| is_narrowed).unwrap_or(id.index)
}
