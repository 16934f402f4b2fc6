//! The devices of an ordinary lit suite, whose RUN lines name none.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use harness_inventory::{DeviceFinder, environment_for};
use harness_lit::Config;
use harness_model::{Diagnostic, SelectedDevice};

use crate::PlanRequest;
use crate::placement::Placement;

/// Where each test runs. The devices of one driver are one placement, since a test may use several
/// of them; under `--spread` each is its own. Unless the command line asks for devices, nothing is
/// probed, and the one placement has none.
pub(super) fn placements(
    request: &PlanRequest,
    finder: &mut DeviceFinder,
) -> Result<Vec<Placement>, Diagnostic> {
    let (options, spread) = (&request.devices, request.planning.spread);
    let is_chosen = !options.selectors.is_empty() || options.stacks.is_some();
    let mut groups: Vec<Vec<Arc<SelectedDevice>>> = Vec::new();
    if is_chosen || spread || options.inventory.is_some() {
        for selected in finder.devices(None) {
            let is_its_driver = |group: &&mut Vec<Arc<SelectedDevice>>| {
                group[0].is_partner_of(&selected)
                    && group[0].device.driver == selected.device.driver
            };
            match groups.iter_mut().find(is_its_driver) {
                Some(group) => group.push(selected),
                None => groups.push(vec![selected]),
            }
        }
    }
    // A mask hides other devices of its own API only, so a suite that is built for HIP would pass on the
    // GPU with a result that names some other driver.
    for (position, group) in groups.iter().enumerate() {
        let (one, mut earlier) = (
            &group[0].device.id,
            groups[..position].iter().map(|other| &other[0].device.id),
        );
        if let Some(first) =
            earlier.find(|first| first.stack == one.stack && first.backend != one.backend)
        {
            return Err(Diagnostic::new(format!(
                "a suite with lit's configs chooses its own API, and {first} and {one} have different ones"
            ))
            .hint(format!("name the device that the suite uses, as in `--device {first}`")));
        }
    }
    if spread {
        groups = groups
            .into_iter()
            .flatten()
            .map(|selected| vec![selected])
            .collect();
    }
    let mut placements: Vec<_> = groups
        .into_iter()
        .map(|group| Placement::new(group, &[]))
        .collect();
    placements.extend(placements.is_empty().then(Placement::default));
    Ok(placements)
}

/// Refuses unless each config's environment really leads to each placement's devices.
pub(super) fn confirm(
    placements: &[Placement],
    configs: &[Config],
    finder: &DeviceFinder,
) -> Result<(), Diagnostic> {
    for own in BTreeSet::from_iter(configs.iter().map(|config| &config.environment)) {
        for Placement { devices, .. } in placements {
            finder.confirm(devices, &environment_for(devices, own))?;
        }
    }
    Ok(())
}

/// What a config's environment, `own`, lacks to lead its programs to these devices and no others.
pub(super) fn mask(
    placement: &Placement,
    own: &BTreeMap<String, String>,
) -> BTreeMap<String, String> {
    let mut variables = environment_for(&placement.devices, own);
    variables.retain(|name, value| own.get(name) != Some(value));
    variables
}
