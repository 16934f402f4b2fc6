//! A selected device, with all that a run needs to use it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use harness_model::{Device, DeviceFacts, assign_keys, text};
use harness_process::shell_command;

use crate::probe::Prober;
use crate::readers::{self, Reading};
use crate::{Address, IdleProbes, Selection, Stack};

pub(crate) const SELECTOR: &str = "ONEAPI_DEVICE_SELECTOR";

#[derive(Debug)]
pub struct SelectedDevice {
    /// Its position among the run's devices.
    pub number: usize,
    /// The same for all entries that are one physical device: the first one's `number`.
    pub card: usize,
    pub device: Arc<Device>,
    pub facts: DeviceFacts,
    pub stack: Arc<Stack>,
    /// The command that listed it, if one did.
    pub lister: Option<Arc<Lister>>,
    /// Set if our own probe found it.
    pub probed: Option<Address>,
    pub(crate) matched: OnceLock<Option<Address>>,
    pub(crate) prober: Arc<Prober>,
}

impl SelectedDevice {
    /// The probes of its run that have stayed.
    pub fn idle_probes(&self) -> &IdleProbes {
        &self.prober.idle_probes
    }

    /// Whether one process can use both devices together.
    pub fn is_partner_of(&self, other: &Self) -> bool {
        let (first, second) = (&self.device, &other.device);
        let [ours, theirs] =
            [self, other].map(|selected| selected.probed.as_ref().map(|address| &address.driver));
        first.id.stack == second.id.stack
            && first.id.backend == second.id.backend
            && first.platform == second.platform
            && ours == theirs
    }

    /// Where our own back ends reach it. One from an inventory is looked for when first needed.
    pub fn address(&self) -> Option<&Address> {
        self.probed
            .as_ref()
            .or_else(|| self.matched.get_or_init(|| self.find_among_ours()).as_ref())
    }

    /// As [`SelectedDevice::address`], for work that cannot do without one.
    pub fn required_address(&self) -> Result<&Address, String> {
        let id = &self.device.id;
        self.address()
            .ok_or_else(|| format!("there is no device here that fits the inventory's {id}"))
    }

    /// Another tool's numbering need not be ours, so all that the inventory says must agree.
    fn find_among_ours(&self) -> Option<Address> {
        let wanted = &self.device;
        let mut ours = self
            .prober
            .probe(&[(&self.stack, wanted.id.backend.parse().ok()?)])
            .devices;
        let agree =
            |theirs: &str, ours: &str| theirs.is_empty() || ours.is_empty() || theirs == ours;
        ours.retain(|(device, _)| {
            let versions = device
                .versions()
                .driver
                .zip(self.facts.versions.driver.as_ref());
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
    pub fn check_still_listed(&self) -> Result<(), String> {
        let Some(lister) = &self.lister else {
            return Ok(());
        };
        let (reading, _) = lister.list(&self.stack, &self.prober)?;
        let listed = reading
            .devices
            .iter()
            .any(|device| device.key == self.device.key);
        listed
            .then_some(())
            .ok_or_else(|| format!("`{}` no longer lists it", lister.command))
    }
}

/// A suite's `inventory` command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lister {
    pub command: String,
    pub folder: PathBuf,
    pub environment: BTreeMap<String, String>,
}

impl Lister {
    /// The devices that the caller's own selector leaves.
    fn allowed(&self, stack: &Stack) -> Result<Selection, String> {
        let of_ours = stack.env.get(SELECTOR).or(self.environment.get(SELECTOR));
        let selector = of_ours.cloned().or_else(|| stack.variable(SELECTOR));
        let selector = selector.filter(|selector| !selector.trim().is_empty());
        Selection::parse(selector.as_slice())
            .map_err(|error| format!("cannot follow {SELECTOR}: {}", error.message))
    }

    /// What it lists in `stack`, and how it failed if it got that far and then did.
    pub(crate) fn list(
        &self,
        stack: &Stack,
        prober: &Prober,
    ) -> Result<(Reading, Option<String>), String> {
        let mut command = shell_command(&self.command, &self.folder);
        command.envs(&self.environment).envs(&stack.env);
        // Under a selector sycl-ls omits the indices that `%{run}` needs, so we apply it ourselves.
        command.env_remove(SELECTOR);
        let allowed = self.allowed(stack)?;
        let failed = |cause: String| format!("`{}` failed: {cause}", self.command);
        let finished = harness_process::run(command, Some(prober.time_limit), 16 << 20);
        let finished = finished.map_err(|error| failed(error.to_string()))?;
        let failure = (!finished.succeeded()).then(|| failed(finished.ending()));
        let read = readers::read(
            Path::new(&self.command),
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
}
