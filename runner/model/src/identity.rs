//! Recognising a device from one run in another.
//!
//! A key holds the device's marketing name, which drivers change, leave blank or share among
//! models. So the UUID and the PCI address are asked first, and a name counts only where the
//! architectures agree.

use crate::{Device, feature_word};

impl Device {
    /// Its architecture without the modes that a driver may append; empty if it is not known.
    pub fn architecture(&self) -> String {
        feature_word(&self.arch)
    }

    /// Its UUID, unless the driver gave none or only zeros.
    pub fn known_uuid(&self) -> Option<String> {
        let uuid = self.uuid.to_ascii_lowercase();
        let digits = uuid.trim_start_matches("gpu-").replace('-', "");
        digits.contains(|digit| digit != '0').then_some(digits)
    }

    /// Whether both have one UUID and are reached through the same API and driver.
    pub fn has_uuid_of(&self, other: &Device) -> bool {
        let uuid = self.known_uuid();
        uuid.is_some() && uuid == other.known_uuid() && self.has_route_of(other)
    }

    /// Whether both have one PCI address, and nothing shows that the card there was replaced.
    pub fn has_slot_of(&self, other: &Device) -> bool {
        let uuids = self.known_uuid().zip(other.known_uuid());
        let was_replaced = uuids.is_some_and(|(a, b)| a != b) && self.model() != other.model();
        !self.pci.is_empty()
            && self.pci.eq_ignore_ascii_case(&other.pci)
            && self.has_route_of(other)
            && self.may_share_architecture(other)
            && !was_replaced
    }

    fn has_route_of(&self, other: &Device) -> bool {
        let [ours, theirs] = [&self.driver_name, &other.driver_name];
        self.id.backend == other.id.backend
            && (ours == theirs || ours.is_empty() || theirs.is_empty())
    }

    fn may_share_architecture(&self, other: &Device) -> bool {
        let [ours, theirs] = [self, other].map(Device::architecture);
        ours == theirs || ours.is_empty() || theirs.is_empty()
    }

    /// Its key, less the name of the stack.
    pub fn key_without_stack(&self) -> &str {
        let stack = self.id.stack.as_ref();
        stack
            .and_then(|stack| self.key.strip_prefix(stack)?.strip_prefix('/'))
            .unwrap_or(&self.key)
    }
}

/// For each of the `earlier` devices, its position among the `later` ones. No position is given
/// twice. Devices pair only within a stack, unless `across_stacks` is set.
pub fn pair_devices(
    earlier: &[&Device],
    later: &[&Device],
    across_stacks: bool,
) -> Vec<Option<usize>> {
    fn same_key(a: &Device, b: &Device) -> bool {
        a.key_without_stack() == b.key_without_stack() && a.may_share_architecture(b)
    }
    // The parts of one card may share a UUID or an address, and then their keys tell them apart.
    let tests: [fn(&Device, &Device) -> bool; 6] = [
        |a, b| a.has_uuid_of(b) && same_key(a, b),
        Device::has_uuid_of,
        |a, b| a.has_slot_of(b) && same_key(a, b),
        Device::has_slot_of,
        same_key,
        // Models that share a name are numbered together, so their ordinals move.
        |a, b| a.family() == b.family() && a.may_share_architecture(b),
    ];
    let mut pairs = vec![None; earlier.len()];
    let mut taken = vec![false; later.len()];
    for is_same in tests {
        for (device, pair) in earlier.iter().zip(&mut pairs) {
            let fits = |&at: &usize| {
                !taken[at]
                    && (across_stacks || device.id.stack == later[at].id.stack)
                    && is_same(device, later[at])
            };
            *pair = pair.or_else(|| (0..later.len()).find(fits));
            pair.inspect(|&at| taken[at] = true);
        }
    }
    pairs
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{DeviceType, assign_keys};

    /// Cards written as `name/arch/uuid/pci`.
    fn machine(cards: &str) -> Vec<Device> {
        let card = |(index, card): (usize, &str)| {
            let mut fields = card.split('/').map(str::to_owned);
            let mut next = || fields.next().unwrap_or_default();
            Device {
                name: next(),
                arch: next(),
                uuid: next(),
                pci: next(),
                ..Device::new(format!("hip:{index}").parse().unwrap(), DeviceType::Gpu)
            }
        };
        let mut devices = Vec::from_iter(cards.split(' ').enumerate().map(card));
        assign_keys(&mut devices);
        devices
    }

    #[test]
    fn a_card_is_known_by_uuid_then_by_address_then_by_name_and_architecture() {
        for (earlier, later, expected) in [
            ("Old/g/ab", "New/g/AB", &[Some(0)][..]),
            ("Old/g//03:00.0", "/g//03:00.0", &[Some(0)]),
            ("X/g/ab X/g/cd", "X/g/cd X/g/ab", &[Some(1), Some(0)]),
            ("X/g/ab X/g/cd", "X/g/cd", &[None, Some(0)]),
            ("X/g/ab", "X/g/ef", &[Some(0)]),
            ("X/gfx90a:xnack-", "X/gfx90a:xnack+", &[Some(0)]),
            ("X/gfx90a", "X", &[Some(0)]),
            (
                "X/gfx90a X/gfx908",
                "X/gfx908 X/gfx90a",
                &[Some(1), Some(0)],
            ),
            ("X/gfx90a", "X/gfx908", &[None]),
            ("X/gfx90a//03:00.0", "X/gfx908//03:00.0", &[None]),
            ("X/g/ab/03:00.0", "Y/g/cd/03:00.0", &[None]),
            ("X/g/00-00", "Y/g/00-00", &[None]),
        ] {
            let [a, b] = [earlier, later].map(machine);
            let pairs = pair_devices(&Vec::from_iter(&a), &Vec::from_iter(&b), false);
            assert_eq!(pairs, expected, "{earlier} -> {later}");
        }
    }
}
