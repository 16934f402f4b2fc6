//! The environment of `%{run}`: a child sees its own devices and no others.
//!
//! A mask renumbers devices. So devices are narrowed at one layer, inside what the caller's own
//! mask allows, and SYCL's selector is given in the child's numbering.

use std::collections::BTreeMap;
use std::sync::Arc;

use harness_model::{Api, Device, Narrowing, SelectedDevice};

use crate::lister::SELECTOR;
use crate::opencl_layer;
use crate::ze_mask;

/// The variables for a device and its peers, which share a stack and a back end.
pub fn run_environment(devices: &[Arc<SelectedDevice>]) -> BTreeMap<String, String> {
    let Some((first, peers)) = devices.split_first() else {
        return BTreeMap::new();
    };
    let mut variables = first.stack.env.clone();
    let backend = &first.device.id.backend;
    let described: Vec<_> = devices.iter().map(|selected| &*selected.device).collect();
    let mask = mask(backend, &described, |name| first.stack.variable(name));
    let index_in_child =
        |(position, selected): (usize, &Arc<SelectedDevice>)| match (&mask, &selected.probed) {
            (Some(_), _) => position.to_string(),
            (None, Some(address)) => match address.narrowing {
                Narrowing::Layer(_) => position.to_string(),
                _ => address.index.to_string(),
            },
            (None, None) => selected.device.id.index.to_string(),
        };
    if backend != "host" {
        let indices: Vec<_> = devices.iter().enumerate().map(index_in_child).collect();
        variables.insert(SELECTOR.into(), format!("{backend}:{}", indices.join(",")));
    }
    variables.extend(
        first
            .probed
            .iter()
            .flat_map(|address| address.driver.env.clone()),
    );
    variables.extend(mask.map(|(name, value)| (name.to_owned(), value)));
    if backend == Api::OpenCl.name() {
        let probed = devices
            .iter()
            .filter_map(|one| Some((&*one.device, one.probed.as_ref()?)));
        variables.extend(opencl_layer::variables(
            &Vec::from_iter(probed),
            &first.stack,
        ));
    }
    variables.insert("HARNESS_DEVICE".into(), first.device.id.to_string());
    if !peers.is_empty() {
        let ids: Vec<_> = peers
            .iter()
            .map(|peer| peer.device.id.to_string())
            .collect();
        variables.insert("HARNESS_PEER".into(), ids.join(","));
    }
    variables
}

fn mask(
    backend: &str,
    devices: &[&Device],
    outer: impl Fn(&str) -> Option<String>,
) -> Option<(&'static str, String)> {
    let entries = |name: &str| -> Vec<String> {
        let value = outer(name).unwrap_or_default();
        value
            .split(',')
            .map(str::trim)
            .filter(|entry| !entry.is_empty())
            .map(str::to_owned)
            .collect()
    };
    let name = backend.parse::<Api>().ok()?.mask()?;
    let mut allowed = entries(name);
    match backend {
        "hip" if allowed.is_empty() => allowed = entries("CUDA_VISIBLE_DEVICES"),
        // To CUDA, an empty mask allows nothing.
        "cuda" if allowed.is_empty() && outer(name).is_some() => allowed.push("-1".to_owned()),
        "level_zero" => match ze_mask::devices(&outer) {
            Some(shown) if shown.is_empty() => allowed = vec!["-1".to_owned()],
            shown => allowed = shown.unwrap_or_default(),
        },
        _ => {}
    }
    let entry = |device: &&Device| {
        let outer = allowed.get(device.id.index);
        let is_named = outer.is_some_and(|entry| entry.parse::<usize>().is_err());
        let uuid = &device.uuid;
        if outer.is_none() && !allowed.is_empty() {
            // An inventory from elsewhere can name a device that the caller has not been granted.
            "-1".to_owned()
        } else if backend != "cuda" || is_named || uuid.is_empty() {
            outer
                .cloned()
                .unwrap_or_else(|| device.id.index.to_string())
        } else if uuid.starts_with("GPU-") || uuid.starts_with("MIG-") {
            uuid.clone()
        } else {
            format!(
                "{}-{uuid}",
                if device.name.contains(" MIG ") {
                    "MIG"
                } else {
                    "GPU"
                }
            )
        }
    };
    Some((
        name,
        devices.iter().map(entry).collect::<Vec<_>>().join(","),
    ))
}

#[cfg(test)]
mod tests {
    use harness_model::DeviceType;

    use super::*;

    fn narrowed(id: &str, uuid: &str, outer: (&str, &str)) -> String {
        let device = Device {
            uuid: uuid.into(),
            ..Device::new(id.parse().unwrap(), DeviceType::Gpu)
        };
        let outer = |name: &str| (name == outer.0).then(|| outer.1.to_owned());
        let (name, value) = mask(&device.id.backend, &[&device], outer).unwrap();
        format!("{name}={value}")
    }

    #[test]
    fn a_mask_stays_inside_the_callers() {
        let cuda = "CUDA_VISIBLE_DEVICES";
        assert_eq!(
            narrowed("cuda:0", "ab", (cuda, "")),
            "CUDA_VISIBLE_DEVICES=-1"
        );
        assert_eq!(
            narrowed("cuda:1", "ab", (cuda, "3")),
            "CUDA_VISIBLE_DEVICES=-1"
        );
        assert_eq!(
            narrowed("cuda:1", "ab", (cuda, "3,2")),
            "CUDA_VISIBLE_DEVICES=GPU-ab"
        );
        assert_eq!(
            narrowed("cuda:1", "", (cuda, "3,2")),
            "CUDA_VISIBLE_DEVICES=2"
        );
        assert_eq!(
            narrowed("cuda:0", "ab", (cuda, "MIG-cd")),
            "CUDA_VISIBLE_DEVICES=MIG-cd"
        );
        assert_eq!(
            narrowed("hip:0", "ab", (cuda, "5,4")),
            "HIP_VISIBLE_DEVICES=5"
        );
        assert_eq!(
            narrowed("hip:1", "", ("ROCR_VISIBLE_DEVICES", "6,7")),
            "HIP_VISIBLE_DEVICES=1"
        );
        assert_eq!(
            narrowed("level_zero:0", "", ("ZE_AFFINITY_MASK", "10,2.1")),
            "ZE_AFFINITY_MASK=2.1"
        );
    }
}
