//! What `ZE_AFFINITY_MASK` means to Intel's driver.
//!
//! The driver lists devices in its own order, whatever the order of the mask, and takes a repeated
//! entry once. The rest depends on `ZE_FLAT_DEVICE_HIERARCHY`:
//!
//! - In `COMPOSITE` mode a device is a card. `1` is the second card, and `1.0` its first tile, so
//!   `1.0,1.1` is one device.
//! - In `FLAT` and `COMBINED` mode a device is a tile. `1` is the second tile of the machine, and an
//!   entry with a dot is ignored.
//!
//! Without the variable, the mode depends on the card and on the driver's age. It matters only for
//! entries with a dot, and a mask that has them was written for composite mode.

use std::collections::{BTreeMap, BTreeSet};

const MASK: &str = "ZE_AFFINITY_MASK";
const HIERARCHY: &str = "ZE_FLAT_DEVICE_HIERARCHY";

/// For each device that the mask shows, in the driver's order, the mask that shows it alone.
/// `None` if there is no mask.
pub(crate) fn devices(variable: impl Fn(&str) -> Option<String>) -> Option<Vec<String>> {
    let mask = variable(MASK).filter(|mask| !mask.is_empty() && mask != "default")?;
    let is_flat = variable(HIERARCHY).is_some_and(|mode| mode == "FLAT" || mode == "COMBINED");
    let mut devices = BTreeMap::<u32, BTreeSet<&str>>::new();
    for entry in mask.split(',').map(str::trim) {
        let (number, tile) = entry.split_once('.').unwrap_or((entry, ""));
        if let Ok(number) = number.parse()
            && (tile.is_empty() || !is_flat)
        {
            devices.entry(number).or_default().insert(entry);
        }
    }
    let alone = |entries: BTreeSet<_>| Vec::from_iter(entries).join(",");
    Some(devices.into_values().map(alone).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(mode: Option<&str>, mask: &str) -> Option<String> {
        let variable = |name: &str| if name == MASK { Some(mask) } else { mode }.map(String::from);
        devices(variable).map(|devices| devices.join(" "))
    }

    #[test]
    fn a_device_is_a_card_or_a_tile() {
        for (mode, mask, devices) in [
            (Some("COMPOSITE"), "0.0,0.1,1.0,1.1", "0.0,0.1 1.0,1.1"),
            (Some("COMPOSITE"), "10,2.1,2.1", "2.1 10"),
            (None, "1.1,0,1.0", "0 1.0,1.1"),
            (Some("FLAT"), "0.0,3,1.1,2,3", "2 3"),
            (Some("COMBINED"), "0.1", ""),
            (None, "-1", ""),
        ] {
            assert_eq!(shown(mode, mask).unwrap(), devices, "{mode:?} {mask}");
        }
        assert_eq!(shown(None, ""), None);
        assert_eq!(shown(None, "default"), None);
    }
}
