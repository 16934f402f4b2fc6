//! From a device's id to the process that can reach it.

use std::collections::BTreeMap;
use std::process::Command;

use harness_model::{Address, Api, DeviceId, Driver, Narrowing, Stack};

use crate::drivers;
use crate::opencl_layer::index_here;
use crate::probe::Prober;

/// Holds, as JSON, the values that narrowing to one driver replaced.
const OUTER_ENV: &str = "HARNESS_OUTER_ENV";

/// Makes `command` see this driver of `stack`, and no other.
pub fn narrow(driver: &Driver, stack: &Stack, command: &mut Command) {
    command.envs(&stack.env).envs(&driver.env);
    if !driver.env.is_empty() {
        let mut outer = overrides(stack);
        outer.retain(|name, _| driver.env.contains_key(name));
        // A stack that names its drivers means those alone.
        if outer.is_empty() {
            outer = driver
                .env
                .keys()
                .map(|name| (name.clone(), stack.variable(name).unwrap_or_default()))
                .collect();
        }
        command.env(OUTER_ENV, serde_json::json!(outer).to_string());
    }
}

/// The variables that count instead of ours: the stack's and its suite's, or those from before we were narrowed.
pub(crate) fn overrides(stack: &Stack) -> BTreeMap<String, String> {
    let outer = std::env::var(OUTER_ENV)
        .ok()
        .filter(|_| stack.name.is_none());
    outer
        .and_then(|json| serde_json::from_str(&json).ok())
        .unwrap_or_else(|| {
            stack
                .suite_env
                .clone()
                .into_iter()
                .chain(stack.env.clone())
                .collect()
        })
}

/// The addresses of devices that one process is to use together. Probes only where it must.
pub fn locate(ids: &[DeviceId], stack: &Stack, prober: &Prober) -> Result<Vec<Address>, String> {
    let Some(first) = ids.first() else {
        return Ok(Vec::new());
    };
    let api: Api = first.backend.parse()?;
    let addresses: Vec<_> = match &drivers(api, &overrides(stack))[..] {
        [only] => ids
            .iter()
            .map(|id| Address {
                driver: only.clone(),
                index: index_here(id),
                narrowing: Narrowing::default(),
            })
            .collect(),
        _ => {
            let found = prober.probe(&[(stack, api)]).devices;
            let address = |id: &DeviceId| {
                let entry = found.iter().find(|(device, _)| device.id == *id);
                entry
                    .map(|(_, address)| address.clone())
                    .ok_or(format!("there is no device {id}"))
            };
            ids.iter().map(address).collect::<Result<_, _>>()?
        }
    };
    let apart = ids.iter().zip(&addresses).find(|(id, address)| {
        id.stack != first.stack
            || id.backend != first.backend
            || address.driver != addresses[0].driver
    });
    match apart {
        Some((id, _)) => Err(format!("{first} and {id} belong to different drivers")),
        None => Ok(addresses),
    }
}
