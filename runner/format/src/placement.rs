//! Where a test can run: a device, a pair or a group, with the words that stand for it.

use std::collections::BTreeSet;
use std::sync::Arc;

use harness_inventory::run_environment;
use harness_model::{Device, DeviceFacts, SelectedDevice, Slot, Test, text};
use harness_plan::{SelectedDevices, are_equal};
use harness_suite::{DeviceWords, Devices, Scope};

#[derive(Debug, Default)]
pub struct Placement {
    pub devices: SelectedDevices,
    /// The same devices as a result names them.
    pub stamp: Arc<[Arc<Device>]>,
    /// What conditions see of each.
    pub facts: Vec<DeviceFacts>,
    pub words: DeviceWords,
}

impl Placement {
    /// `options` are those that `harness check` needs besides `--device`.
    pub fn new(devices: Vec<Arc<SelectedDevice>>, options: &[String]) -> Self {
        let ids: Vec<_> = devices
            .iter()
            .map(|selected| selected.device.id.to_string())
            .collect();
        let variables = run_environment(&devices)
            .into_iter()
            .map(|(name, value)| format!("{name}={value}"));
        let words = DeviceWords {
            run: command_line(["env".to_owned()].into_iter().chain(variables)),
            options: command_line(
                ["--device".to_owned(), ids[0].clone()]
                    .into_iter()
                    .chain(options.iter().cloned()),
            ),
            device: ids[0].clone(),
            peer: ids[1..].join(","),
        };
        let stamp: Arc<[_]> = devices
            .iter()
            .map(|selected| selected.device.clone())
            .collect();
        Self {
            devices: devices.into(),
            facts: DeviceFacts::of_each(&stamp),
            stamp,
            words,
        }
    }

    /// The place of a result of a test with no MATRIX.
    pub(crate) fn slot(&self, test: &Arc<Test>) -> Slot {
        Slot {
            test: test.clone(),
            case: None,
            devices: self.stamp.clone(),
        }
    }

    /// One for each of its devices, or one with no device.
    pub(crate) fn scopes<'a>(&'a self, features: &'a BTreeSet<String>) -> Vec<Scope<'a>> {
        let devices = self.facts.iter().map(Some);
        let devices = devices.chain(self.devices.is_empty().then_some(None));
        devices
            .map(|device| Scope {
                features,
                device,
                case: None,
            })
            .collect()
    }

    /// One for each result of a test. A device with no partner stands alone.
    pub(crate) fn all(
        devices: &[Arc<SelectedDevice>],
        wanted: Devices,
        options: &[String],
    ) -> Vec<Self> {
        let mut placements = Vec::new();
        for selected in devices {
            let is_partner = |other: &&Arc<SelectedDevice>| {
                other.number != selected.number && selected.is_partner_of(other)
            };
            let partners: Vec<_> = devices.iter().filter(is_partner).cloned().collect();
            let with = |others: &[Arc<SelectedDevice>]| {
                Self::new([std::slice::from_ref(selected), others].concat(), options)
            };
            match wanted {
                Devices::Pairs if !partners.is_empty() => {
                    placements.extend(partners.chunks(1).map(with))
                }
                Devices::All
                    if partners
                        .first()
                        .is_some_and(|first| first.number < selected.number) => {}
                Devices::All => placements.push(with(&partners)),
                _ => placements.push(with(&[])),
            }
        }
        placements
    }
}

/// Gathers those of `items` whose tests any one of them may run. Without `--spread`, each stands alone.
pub(crate) fn equal_groups<'a, T>(
    items: Vec<T>,
    placement: impl Fn(&T) -> &'a Placement,
    spread: bool,
) -> Vec<Vec<T>> {
    let mut groups: Vec<Vec<T>> = Vec::new();
    for item in items {
        let is_equal = |group: &&mut Vec<T>| {
            spread && are_equal(&placement(&group[0]).stamp, &placement(&item).stamp)
        };
        match groups.iter_mut().find(is_equal) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}

fn command_line(words: impl Iterator<Item = String>) -> String {
    words
        .map(|word| text::quote(&word))
        .collect::<Vec<_>>()
        .join(" ")
}
