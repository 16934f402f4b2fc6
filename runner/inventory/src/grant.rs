//! The GPUs that a batch system granted to this job.
//!
//! Slurm tells of its grant through masks such as `CUDA_VISIBLE_DEVICES`, which OpenCL and other
//! vendors' APIs do not read. So a GPU behind an API with no mask is used only if it is the same
//! card as a masked one, or if its driver shows no more GPUs than were granted.

use std::cell::LazyCell;

use harness_model::{Api, Device, DeviceType, Stack};

use crate::probe::Prober;
use crate::ze_mask;

/// How many GPUs the masks of this back end allow, if it has any.
fn masked(backend: &str, stack: &Stack) -> Option<usize> {
    let names: &[&str] = match backend {
        "cuda" => &["CUDA_VISIBLE_DEVICES"],
        "hip" => &["ROCR_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"],
        "level_zero" => return ze_mask::devices(|name| stack.variable(name)).map(|all| all.len()),
        _ => &[],
    };
    let mut values = names.iter().filter_map(|name| stack.variable(name));
    let mask = values.find(|mask| !mask.is_empty())?;
    Some(mask.split(',').count())
}

/// For each of one stack's `devices`, whether a job with this many GPUs may use it.
pub(crate) fn allowed(
    gpus: usize,
    devices: &[&Device],
    stack: &Stack,
    prober: &Prober,
) -> Vec<bool> {
    let granted = LazyCell::new(|| {
        let apis = Api::ALL.into_iter();
        let apis = apis.filter(|api| masked(api.name(), stack).is_some());
        let probed = prober.probe(&apis.map(|api| (stack, api)).collect::<Vec<_>>());
        Vec::from_iter(probed.devices.into_iter().map(|(device, _)| device))
    });
    let is_allowed = |device: &&Device| match masked(&device.id.backend, stack) {
        _ if device.kind != DeviceType::Gpu => true,
        _ if gpus == 0 => false,
        Some(count) => device.id.index < count,
        None => is_among(device, &granted).unwrap_or_else(|| siblings(device, devices) <= gpus),
    };
    devices.iter().map(is_allowed).collect()
}

/// `None` if the drivers do not say enough to tell.
fn is_among(device: &Device, granted: &[Device]) -> Option<bool> {
    let equal =
        |a: &str, b: &str| (!a.is_empty() && !b.is_empty()).then(|| a.eq_ignore_ascii_case(b));
    let is_same =
        |other: &Device| equal(&device.pci, &other.pci).or(equal(&device.uuid, &other.uuid));
    let answers: Vec<_> = granted.iter().map(is_same).collect();
    if answers.contains(&Some(true)) {
        Some(true)
    } else {
        (!answers.is_empty() && !answers.contains(&None)).then_some(false)
    }
}

/// How many GPUs its driver shows.
fn siblings(device: &Device, devices: &[&Device]) -> usize {
    let is_sibling = |other: &&&Device| {
        other.kind == DeviceType::Gpu
            && other.id.backend == device.id.backend
            && other.platform == device.platform
    };
    devices.iter().filter(is_sibling).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gpu(id: &str, pci: &str, uuid: &str) -> Device {
        Device {
            pci: pci.into(),
            uuid: uuid.into(),
            ..Device::new(id.parse().unwrap(), DeviceType::Gpu)
        }
    }

    #[test]
    fn a_card_is_known_by_its_address_or_uuid_and_never_by_its_index() {
        let granted = [gpu("cuda:0", "0000:3C:00.0", "b")];
        let among = |pci, uuid| is_among(&gpu("opencl:0", pci, uuid), &granted);
        assert_eq!(among("0000:3c:00.0", ""), Some(true));
        assert_eq!(among("", "b"), Some(true));
        assert_eq!(among("0000:3b:00.0", ""), Some(false));
        assert_eq!(among("", ""), None);
        assert_eq!(is_among(&granted[0], &[]), None);
    }
}
