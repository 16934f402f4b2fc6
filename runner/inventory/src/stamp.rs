//! Proving a result's stamp where tests do not get the caller's environment, as in a lit suite.

use std::collections::BTreeMap;
use std::sync::Arc;

use harness_model::{Api, Device, Diagnostic, Narrowing, SelectedDevice};

use crate::lister::SELECTOR;
use crate::opencl_layer::{LAYERS, layers_over};
use crate::probe::{Prober, is_same_device};
use crate::run_environment;

type Variables = BTreeMap<String, String>;

/// With these, drivers decide which devices there are. lit passes on none of them.
const DEVICE_VARIABLES: [&str; 7] = [
    "POCL_DEVICES",
    "RUSTICL_ENABLE",
    "LP_CL",
    "CUDA_DEVICE_ORDER",
    "ROCR_VISIBLE_DEVICES",
    "ZE_ENABLE_ALT_DRIVERS",
    "ZE_FLAT_DEVICE_HIERARCHY",
];

/// A suite's whole environment, `own`, with what its programs need to find `devices` and no others.
/// What the suite has set on purpose stays, unless a stack sets it.
pub fn environment_for(devices: &[Arc<SelectedDevice>], own: &Variables) -> Variables {
    let Some(first) = devices.first() else {
        return own.clone();
    };
    let of_caller = |name: &str| std::env::var(name).ok();
    let mut variables = run_environment(devices);
    for name in DEVICE_VARIABLES {
        variables.extend(first.stack.variable(name).map(|value| (name.into(), value)));
    }
    for (name, value) in own {
        let is_deliberate =
            of_caller(name).as_ref() != Some(value) && !first.stack.env.contains_key(name);
        let value = match variables.get(name) {
            Some(ours) if name == LAYERS => layers_over(value, ours),
            Some(_) if !is_deliberate || name == SELECTOR => continue,
            _ => value.clone(),
        };
        variables.insert(name.clone(), value);
    }
    variables
}

/// Probes with exactly these variables, and refuses unless that finds `devices`. Those of an
/// inventory are taken at the user's word.
pub(crate) fn confirm(
    devices: &[Arc<SelectedDevice>],
    variables: &Variables,
    prober: &Prober,
) -> Result<(), Diagnostic> {
    let address = devices.first().and_then(|first| first.probed.as_ref());
    let Some(address) = address.filter(|address| address.driver.api != Api::Host) else {
        return Ok(());
    };
    let seen = prober.devices_under(address.driver.api, variables, true);
    let is_seen = |wanted: &Arc<SelectedDevice>| {
        let mut seen = seen.iter().flatten();
        seen.any(|device| is_same_device(device, &wanted.device))
    };
    let may_see_others = matches!(address.narrowing, Narrowing::None { .. });
    let is_alone = seen.as_ref().is_ok_and(|seen| seen.len() == devices.len());
    if devices.iter().all(is_seen) && (is_alone || may_see_others) {
        return Ok(());
    }
    let found = match &seen {
        Ok(seen) if seen.is_empty() => "no device".to_owned(),
        Ok(seen) => Vec::from_iter(seen.iter().map(Device::description)).join(" and "),
        Err(failure) => format!("a driver that fails ({failure})"),
    };
    let Device { id, .. } = &*devices[0].device;
    let message = format!(
        "{id} is {}, but the environment that the suite's config gives its tests has {found}",
        devices[0].device.description()
    );
    Err(Diagnostic::new(message).hint(
        "a variable that chooses the driver differs there; set it in a stack (--stacks), which reaches both",
    ))
}

/// A warning for each driver that two stacks share. Their results would say nothing about two versions.
pub(crate) fn twin_stacks(devices: &[Arc<SelectedDevice>]) -> Vec<String> {
    let real = devices.iter().map(|selected| &*selected.device);
    let real: Vec<_> = real
        .filter(|d| d.id.backend != Api::Host.name() && !d.driver.is_empty())
        .collect();
    let warning = |(at, device): (usize, &&Device)| {
        let stack = device.id.stack.as_ref()?;
        let twin = real[..at].iter().find(|other| {
            other.id.stack.as_ref().is_some_and(|other| other != stack)
                && other.id.backend == device.id.backend
                && other.runtime == device.runtime
                && is_same_device(other, device)
        })?;
        Some(format!(
            "the stacks {} and {stack} have the same {} driver ({}); check their `env`",
            twin.id.stack.as_ref()?,
            device.id.backend,
            device.description()
        ))
    };
    real.iter().enumerate().filter_map(warning).collect()
}

/// A warning for each id that the suites' environments give to different devices.
pub(crate) fn ambiguous_ids(devices: &[Arc<SelectedDevice>]) -> Vec<String> {
    let probed = devices.iter().filter(|selected| selected.probed.is_some());
    let probed: Vec<_> = probed.map(|selected| &*selected.device).collect();
    let is_ambiguous = |device: &&&Device| {
        let mut others = probed.iter();
        others.any(|other| other.id == device.id && !is_same_device(other, device))
    };
    let warning = |device: &&Device| {
        let id = &device.id;
        format!("{id} is another device or driver in some suites, because of their [environment]")
    };
    probed.iter().filter(is_ambiguous).map(warning).collect()
}
