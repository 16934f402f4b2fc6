//! Devices that a suite's own `inventory` command lists.

use std::path::Path;

use harness_model::{Lister, Stack, assign_keys, text};
use harness_process::shell_command;

use crate::Selection;
use crate::probe::Prober;
use crate::readers::{self, Reading};

pub(crate) const SELECTOR: &str = "ONEAPI_DEVICE_SELECTOR";

/// The devices that the caller's own selector leaves.
fn allowed(lister: &Lister, stack: &Stack) -> Result<Selection, String> {
    let of_ours = stack.env.get(SELECTOR).or(lister.environment.get(SELECTOR));
    let selector = of_ours.cloned().or_else(|| stack.variable(SELECTOR));
    let selector = selector.filter(|selector| !selector.trim().is_empty());
    Selection::parse(selector.as_slice())
        .map_err(|error| format!("cannot follow {SELECTOR}: {}", error.message))
}

/// What it lists in `stack`, and how it failed if it got that far and then did.
pub(crate) fn list(
    lister: &Lister,
    stack: &Stack,
    prober: &Prober,
) -> Result<(Reading, Option<String>), String> {
    let mut command = shell_command(&lister.command, &lister.folder);
    command.envs(&lister.environment).envs(&stack.env);
    // Under a selector sycl-ls omits the indices that `%{run}` needs, so we apply it ourselves.
    command.env_remove(SELECTOR);
    let allowed = allowed(lister, stack)?;
    let failed = |cause: String| format!("`{}` failed: {cause}", lister.command);
    let finished = harness_process::run(command, Some(prober.time_limit), 16 << 20);
    let finished = finished.map_err(|error| failed(error.to_string()))?;
    let failure = (!finished.succeeded()).then(|| failed(finished.ending()));
    let read = readers::read(
        Path::new(&lister.command),
        &text::decode(finished.stdout.as_bytes()),
    );
    let mut reading = read.map_err(|error| failure.clone().unwrap_or(error.to_string()))?;
    reading
        .devices
        .retain(|device| allowed.is_empty() || allowed.selects(device));
    for device in reading.devices.iter_mut().filter(|_| stack.name.is_some()) {
        device.id.stack.clone_from(&stack.name);
    }
    assign_keys(&mut reading.devices);
    Ok((reading, failure))
}
