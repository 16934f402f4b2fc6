//! Reaches selected devices while a run goes on. The plan only describes them.

use std::sync::OnceLock;

use harness_model::{Address, SelectedDevice};

use crate::lister::list;
use crate::probe::Prober;

#[derive(Debug, Default)]
pub struct Locator {
    prober: Prober,
    /// By device: where one from an inventory was found among ours.
    matched: Vec<OnceLock<Option<Address>>>,
}

impl Locator {
    pub(crate) fn new(prober: Prober, devices: usize) -> Self {
        let matched = vec![OnceLock::new(); devices];
        Self { prober, matched }
    }

    /// Ends the probes that stayed to keep a driver started.
    pub fn end_idle_probes(&self) {
        self.prober.idle_probes.close();
    }

    /// Where our own back ends reach the device. One from an inventory is looked for when it is first needed.
    pub fn address<'a>(&'a self, selected: &'a SelectedDevice) -> Option<&'a Address> {
        let matched = || {
            self.matched[selected.number]
                .get_or_init(|| self.find_among_ours(selected))
                .as_ref()
        };
        selected.probed.as_ref().or_else(matched)
    }

    /// As [`Locator::address`], for work that cannot do without one.
    pub fn required_address<'a>(
        &'a self,
        selected: &'a SelectedDevice,
    ) -> Result<&'a Address, String> {
        let id = &selected.device.id;
        self.address(selected)
            .ok_or_else(|| format!("there is no device here that fits the inventory's {id}"))
    }

    /// Another tool's numbering need not be ours, so all that the inventory says must agree.
    fn find_among_ours(&self, selected: &SelectedDevice) -> Option<Address> {
        let wanted = &selected.device;
        let mut ours = self
            .prober
            .probe(&[(&selected.stack, wanted.id.backend.parse().ok()?)])
            .devices;
        let agree =
            |theirs: &str, ours: &str| theirs.is_empty() || ours.is_empty() || theirs == ours;
        ours.retain(|(device, _)| {
            let versions = device
                .versions()
                .driver
                .zip(selected.facts.versions.driver.as_ref());
            device.kind == wanted.kind
                && agree(&wanted.name, &device.name)
                && agree(&wanted.uuid, &device.uuid)
                && versions.is_none_or(|(ours, theirs)| ours.may_equal(theirs))
        });
        let is_only_one = ours.len() == 1 && !wanted.name.is_empty();
        let found = ours
            .into_iter()
            .find(|(device, _)| is_only_one || device.id.index == wanted.id.index);
        found.map(|(_, address)| address)
    }

    /// An error if the command that listed it no longer does.
    pub fn check_still_listed(&self, selected: &SelectedDevice) -> Result<(), String> {
        let Some(lister) = &selected.lister else {
            return Ok(());
        };
        let (reading, _) = list(lister, &selected.stack, &self.prober)?;
        let listed = reading
            .devices
            .iter()
            .any(|device| device.key == selected.device.key);
        listed
            .then_some(())
            .ok_or_else(|| format!("`{}` no longer lists it", lister.command))
    }
}
