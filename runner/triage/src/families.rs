//! Sorting the devices of all runs into families: the devices of one model behind one API.

use std::collections::{BTreeMap, BTreeSet};

use harness_model::{Device, VersionKind};

use crate::history::Setting;

/// One model of device, or a pair of them, and the kind of version that it reports.
#[derive(PartialEq)]
pub(crate) struct Family {
    /// Its newest key, without stack and ordinal. Models that share one have their architecture added.
    pub name: String,
    pub kind: Option<VersionKind>,
}

/// Gives each setting its family.
pub(crate) fn assign(settings: &mut [Setting]) -> Vec<Family> {
    let mut oldest_first = Vec::from_iter(settings.iter());
    oldest_first.sort_by_key(|setting| setting.run);
    let devices = oldest_first
        .into_iter()
        .flat_map(|setting| setting.devices.iter());
    let names = model_names(devices.map(|device| &**device));
    let mut families = Vec::new();
    for setting in settings {
        let mut names = Vec::from_iter(
            setting
                .devices
                .iter()
                .map(|device| &*names[&traits(device)]),
        );
        names.dedup();
        let family = Family {
            name: if names.is_empty() {
                "no device".into()
            } else {
                names.join("+")
            },
            kind: setting.release.as_ref().map(|release| release.kind),
        };
        setting.family = families
            .iter()
            .position(|known| *known == family)
            .unwrap_or_else(|| {
                families.push(family);
                families.len() - 1
            });
    }
    families
}

/// Name, architecture, UUID and PCI address.
type Traits = [String; 4];

fn traits(device: &Device) -> Traits {
    [
        device.family(),
        device.architecture(),
        device.uuid.clone(),
        device.pci.clone(),
    ]
}

/// Joins devices that are one card, or have one name and architecture, and names each such model.
fn model_names<'a>(oldest_first: impl Iterator<Item = &'a Device>) -> BTreeMap<Traits, String> {
    let newest = oldest_first
        .enumerate()
        .map(|(age, device)| (traits(device), (age, device)));
    let mut devices = Vec::from_iter(BTreeMap::from_iter(newest));
    // A model is named after the last of its devices here.
    devices.sort_by_key(|(_, (age, device))| (!device.name.trim().is_empty(), *age));
    let mut architectures = BTreeMap::<_, BTreeSet<_>>::new();
    for ([name, architecture, ..], _) in devices.iter().filter(|(traits, _)| !traits[1].is_empty())
    {
        architectures.entry(name).or_default().insert(architecture);
    }
    let mut models = Vec::from_iter(0..devices.len());
    for (later, (ours, (_, device))) in devices.iter().enumerate() {
        let is_unambiguous = architectures
            .get(&ours[0])
            .is_none_or(|known| known.len() == 1);
        for (earlier, (theirs, (_, other))) in devices[..later].iter().enumerate() {
            let (from, to) = (models[earlier], models[later]);
            let has_same_name = ours[0] == theirs[0] && (ours[1] == theirs[1] || is_unambiguous);
            if from != to
                && (has_same_name || device.has_uuid_of(other) || device.has_slot_of(other))
            {
                models
                    .iter_mut()
                    .filter(|model| **model == from)
                    .for_each(|model| *model = to);
            }
        }
    }
    let distinct = BTreeSet::from_iter(models.iter().copied());
    let name = |model: usize| {
        let [name, architecture, ..] = &devices[model].0;
        let is_shared = distinct
            .iter()
            .any(|&other| other != model && devices[other].0[0] == *name);
        if is_shared && !architecture.is_empty() {
            format!("{name} ({architecture})")
        } else {
            name.clone()
        }
    };
    let named = devices.iter().zip(&models);
    named
        .map(|((traits, _), &model)| (traits.clone(), name(model)))
        .collect()
}
