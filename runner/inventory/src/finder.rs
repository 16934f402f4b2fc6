//! The devices of a run: found, selected, and held against what was asked for.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use harness_model::{
    Address, Api, Device, DeviceFacts, DeviceType, Diagnostic, Lister, Problem, ProblemKind,
    SelectedDevice, Stack, assign_keys, pair_devices, text,
};
use harness_suite::FILE_LIMIT;

use crate::lister::{SELECTOR, list};
use crate::opencl_layer::LAYERS;
use crate::probe::Prober;
use crate::readers::{self, Reading};
use crate::{Locator, Selection, System, grant, load_stacks, opencl_layer, stamp};

const HOST_ONLY: &str = "no real device was found, so the built-in host devices stand in; \
    a pass on them says nothing about a GPU";

const NOT_PROBED: &str = "the OpenCL devices of an inventory cannot be isolated: under %{run} a \
    SYCL program gets its device, but a plain OpenCL program sees them all";

/// The options that choose devices.
#[derive(Clone, Debug, Default)]
pub struct DeviceOptions {
    pub selectors: Vec<String>,
    pub inventory: Option<PathBuf>,
    pub stacks: Option<PathBuf>,
    pub expected: Option<PathBuf>,
    pub prober: Prober,
    /// How many GPUs Slurm granted, where it manages them.
    pub granted_gpus: Option<usize>,
}

#[derive(Debug, Default)]
pub struct Inventory {
    /// The selected devices of all suites, by `SelectedDevice::number`.
    pub devices: Vec<Arc<SelectedDevice>>,
    pub locator: Arc<Locator>,
    pub problems: Vec<Problem>,
    pub warnings: Vec<String>,
    /// Why drivers have no device, and what they printed.
    pub remarks: Vec<String>,
}

/// Reads any inventory that we know, and gives its devices their keys.
pub fn read_inventory(path: &Path) -> Result<Reading, Diagnostic> {
    let mut reading = readers::read(path, &text::read(path, FILE_LIMIT)?)?;
    assign_keys(&mut reading.devices);
    Ok(reading)
}

/// A device that a suite asks for by a selector of SYCL's.
#[derive(Clone, Debug)]
pub struct NamedDevice {
    pub selector: String,
    /// Tells apart several ways to one device.
    pub stack: Option<String>,
    /// What the suite knows of it.
    pub features: BTreeSet<String>,
}

/// Where a list of devices came from: a command or none, and the environment of our probes.
type Source = (Option<Lister>, BTreeMap<String, String>);

type Found = Vec<(Device, Option<Address>)>;

/// Gathers an [`Inventory`]. Each source of devices is asked once, and only if a suite needs it.
pub struct DeviceFinder {
    selection: Selection,
    stacks: Vec<Arc<Stack>>,
    prober: Prober,
    from_file: Option<Vec<Device>>,
    expected: Vec<Device>,
    granted_gpus: Option<usize>,
    /// All that was found, selected or not.
    seen: Vec<Device>,
    sources: Vec<(Source, Vec<Arc<SelectedDevice>>)>,
    inventory: Inventory,
}

impl DeviceFinder {
    /// Reads the options's files, and probes nothing yet.
    pub fn new(options: &DeviceOptions) -> Result<Self, Diagnostic> {
        let mut inventory = Inventory::default();
        let mut read = |path: &PathBuf| {
            let reading = read_inventory(path)?;
            inventory
                .warnings
                .extend(reading.warnings.iter().map(Diagnostic::to_string));
            Ok::<_, Diagnostic>(reading.devices)
        };
        let from_file = options.inventory.as_ref().map(&mut read).transpose()?;
        let expected = options.expected.as_ref().map(&mut read).transpose()?;
        if let Some(path) = options
            .expected
            .as_ref()
            .filter(|_| expected.as_ref().is_some_and(Vec::is_empty))
        {
            return Err(Diagnostic::new(format!(
                "{} lists no device to expect",
                text::display_path(path)
            )));
        }
        Ok(Self {
            selection: Selection::parse(&options.selectors)?,
            stacks: load_stacks(options.stacks.as_deref())?
                .into_iter()
                .map(Arc::new)
                .collect(),
            prober: options.prober.clone(),
            from_file,
            expected: expected.unwrap_or_default(),
            granted_gpus: options.granted_gpus,
            seen: Vec::new(),
            sources: Vec::new(),
            inventory,
        })
    }

    /// The selected devices under the caller's own environment.
    pub fn devices(&mut self, lister: Option<Lister>) -> Vec<Arc<SelectedDevice>> {
        self.devices_in(lister, &BTreeMap::new())
    }

    /// The selected devices for a suite: from `--inventory`, else its own command, else our probes.
    /// Those get the suite's `environment`, as its tests do, since it may choose another driver.
    pub fn devices_in(
        &mut self,
        lister: Option<Lister>,
        environment: &BTreeMap<String, String>,
    ) -> Vec<Arc<SelectedDevice>> {
        let lister = lister.filter(|_| self.from_file.is_none());
        let is_probed = lister.is_none() && self.from_file.is_none();
        let environment = if is_probed {
            environment.clone()
        } else {
            BTreeMap::new()
        };
        let source = (lister.clone(), environment);
        if let Some((_, devices)) = self.sources.iter().find(|(known, _)| *known == source) {
            return devices.clone();
        }
        self.set_suite_env(&source.1);
        let found = match (&self.from_file, &lister) {
            (Some(devices), _) => self.keep_granted(self.in_each_stack(devices)),
            (None, Some(lister)) => {
                let listed = self.list(lister);
                self.keep_granted(listed)
            }
            (None, None) => self.probe(),
        };
        let devices = self.admit(found, lister.map(Arc::new));
        self.set_suite_env(&BTreeMap::new());
        self.sources.push((source, devices.clone()));
        devices
    }

    fn set_suite_env(&mut self, environment: &BTreeMap<String, String>) {
        for stack in &mut self.stacks {
            Arc::make_mut(stack).suite_env.clone_from(environment);
        }
    }

    /// Refuses unless a program that has only `variables` finds these devices and no others.
    pub fn confirm(
        &self,
        devices: &[Arc<SelectedDevice>],
        variables: &BTreeMap<String, String>,
    ) -> Result<(), Diagnostic> {
        stamp::confirm(devices, variables, &self.prober)
    }

    /// For a suite that runs its programs in an environment of its own, each time on the first
    /// device that a selector matches. Gives each selector's device in every stack where
    /// it is there and selected.
    pub fn named(
        &mut self,
        mut lister: Lister,
        wanted: &[NamedDevice],
    ) -> Result<Vec<Vec<Arc<SelectedDevice>>>, Diagnostic> {
        lister.environment.insert(SELECTOR.into(), String::new());
        let listed = match &self.from_file {
            Some(devices) => self.in_each_stack(devices),
            None => self.list(&lister),
        };
        let (mut found, mut ids, stacks) = (Found::new(), Vec::new(), self.stacks.clone());
        for (position, named) in wanted.iter().enumerate() {
            let selection = Selection::parse(std::slice::from_ref(&named.selector))?;
            for stack in &stacks {
                let mut devices = listed.iter().map(|(device, _)| device);
                let fits = |device: &&Device| {
                    (stack.name.is_none() || device.id.stack == stack.name)
                        && selection.selects(device)
                };
                let Some(mut device) = devices.find(fits).cloned() else {
                    let place = stack
                        .name
                        .as_ref()
                        .map_or(String::new(), |name| format!(" in the stack {name}"));
                    let message = format!(
                        "`{}` lists no device for {}{place}",
                        lister.command, named.selector
                    );
                    self.inventory
                        .problems
                        .push(missing(&named.selector, message));
                    continue;
                };
                if let Some(adapter) = &named.stack {
                    let name = stack
                        .name
                        .as_ref()
                        .map_or(adapter.clone(), |name| format!("{name}+{adapter}"));
                    device.id.stack = Some(name);
                    // Listing a device again, to see that it is still there, must give it the same stack.
                    self.stacks.push(Arc::new(Stack {
                        name: device.id.stack.clone(),
                        env: stack.env.clone(),
                        ..Stack::default()
                    }));
                }
                let known = DeviceFacts::of(&device).features;
                device.features.extend(&named.features - &known);
                if ids.iter().all(|(_, id)| *id != device.id) {
                    ids.push((position, device.id.clone()));
                    found.push((device, None));
                }
            }
        }
        let devices = self.admit(
            found,
            self.from_file.is_none().then(|| Arc::new(lister.clone())),
        );
        self.stacks = stacks;
        let mut by_name = vec![Vec::new(); wanted.len()];
        for (position, id) in ids {
            by_name[position].extend(
                devices
                    .iter()
                    .find(|selected| selected.device.id == id)
                    .cloned(),
            );
        }
        self.sources
            .push(((Some(lister), BTreeMap::new()), devices));
        Ok(by_name)
    }

    fn in_each_stack(&self, devices: &[Device]) -> Found {
        let placed = |stack: &Arc<Stack>| -> Found {
            let own = |device: &&Device| {
                device.id.stack.is_none() || stack.name.is_none() || device.id.stack == stack.name
            };
            let mut devices: Vec<_> = devices.iter().filter(own).cloned().collect();
            devices
                .iter_mut()
                .for_each(|device| device.id.stack = stack.name.clone().or(device.id.stack.take()));
            devices.into_iter().map(|device| (device, None)).collect()
        };
        self.stacks.iter().flat_map(placed).collect()
    }

    fn list(&mut self, lister: &Lister) -> Found {
        let mut found = Found::new();
        for stack in &self.stacks {
            let failure = match list(lister, stack, &self.prober) {
                Ok((reading, failure)) => {
                    let empty = reading
                        .devices
                        .is_empty()
                        .then(|| format!("`{}` lists no device", lister.command));
                    self.inventory
                        .warnings
                        .extend(reading.warnings.iter().map(Diagnostic::to_string));
                    found.extend(reading.devices.into_iter().map(|device| (device, None)));
                    failure.or(empty)
                }
                Err(failure) => Some(failure),
            };
            self.inventory
                .problems
                .extend(failure.map(|failure| missing(&lister.command, failure)));
        }
        found
    }

    fn probe(&mut self) -> Found {
        let pairs = self
            .stacks
            .iter()
            .flat_map(|stack| Api::ALL.map(|api| (&**stack, api)));
        // Host is the stand-in when nothing else is found, and costs nothing to ask meanwhile.
        let wanted = |&(stack, api): &(&Stack, Api)| {
            self.selection.is_empty() || self.selection.wants(stack.name.as_deref(), api.name())
        };
        let mut probed = self.prober.probe(&pairs.filter(wanted).collect::<Vec<_>>());
        probed.devices = self.keep_granted(probed.devices);
        let is_real = |device: &Device| device.id.backend != Api::Host.name();
        let expects_host = !self.expected.iter().all(is_real);
        if self.selection.is_empty()
            && !expects_host
            && probed.devices.iter().any(|(device, _)| is_real(device))
        {
            for (host, _) in probed
                .devices
                .extract_if(.., |(device, _)| !is_real(device))
            {
                let about_it = format!("{}: ", host.id);
                probed
                    .warnings
                    .retain(|warning| !warning.starts_with(&about_it));
            }
        }
        if self.selection.is_empty() {
            let reached = probed.devices.iter().map(|(device, _)| device.clone());
            let reached: Vec<_> = reached.collect();
            if !reached.iter().any(is_real) {
                probed.warnings.push(HOST_ONLY.to_owned());
            }
            probed
                .warnings
                .extend(System::at(None).unreached_gpus(&reached));
        }
        let is_selected =
            |device: &Device| self.selection.is_empty() || self.selection.selects(device);
        let warnings =
            opencl_layer::try_layer(&mut probed.devices, is_selected, &self.stacks, &self.prober);
        probed.warnings.extend(warnings);
        self.inventory.problems.append(&mut probed.problems);
        self.inventory.warnings.append(&mut probed.warnings);
        self.inventory.remarks.append(&mut probed.remarks);
        probed
            .devices
            .into_iter()
            .map(|(device, address)| (device, Some(address)))
            .collect()
    }

    /// Comes before keys are given, so that the one granted GPU has the same key on every node.
    fn keep_granted<T>(&mut self, mut found: Vec<(Device, T)>) -> Vec<(Device, T)> {
        let Some(gpus) = self.granted_gpus else {
            return found;
        };
        let mut withheld = Vec::new();
        for stack in &self.stacks {
            let devices = found.iter().map(|(device, _)| device);
            let own = |device: &&Device| stack.name.is_none() || device.id.stack == stack.name;
            let devices: Vec<_> = devices.filter(own).collect();
            let allowed = grant::allowed(gpus, &devices, stack, &self.prober);
            let others = devices.iter().zip(allowed).filter(|(_, allowed)| !allowed);
            withheld.extend(others.map(|(device, _)| device.id.clone()));
        }
        found.retain(|(device, _)| !withheld.contains(&device.id));
        let has_gpu = found
            .iter()
            .any(|(device, _)| device.kind == DeviceType::Gpu);
        if gpus == 0 {
            let warning = "Slurm granted no GPU, so none is used; ask with --sbatch=--gres=gpu:1";
            self.inventory.warnings.push(warning.into());
        } else if !has_gpu && !withheld.is_empty() {
            let ids = Vec::from_iter(withheld.iter().map(ToString::to_string)).join(", ");
            let message = format!("cannot tell which of {ids} Slurm granted, so none is used");
            self.inventory.problems.push(missing("slurm", message));
        } else if !has_gpu && self.selection.is_empty() {
            let message =
                "Slurm granted a GPU, and no driver shows one; `harness doctor` may say why";
            self.inventory
                .problems
                .push(missing("slurm", message.into()));
        }
        found
    }

    fn admit(&mut self, found: Found, lister: Option<Arc<Lister>>) -> Vec<Arc<SelectedDevice>> {
        let (mut found, addresses): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        assign_keys(&mut found);
        self.seen.extend(found.iter().cloned());
        let devices = &mut self.inventory.devices;
        let mut admitted = Vec::new();
        for (device, probed) in found.into_iter().zip(addresses) {
            // Most environments change nothing about the devices.
            let stack = self
                .stacks
                .iter()
                .find(|stack| stack.name == device.id.stack);
            let stack = stack.cloned().unwrap_or_default();
            let is_same = |known: &&Arc<SelectedDevice>| {
                let has_same_layers = known.stack.variable(LAYERS) == stack.variable(LAYERS);
                probed.is_some()
                    && known.probed == probed
                    && *known.device == device
                    && has_same_layers
            };
            if let Some(known) = devices.iter().find(is_same) {
                admitted.push(known.clone());
            } else if self.selection.is_empty() || self.selection.selects(&device) {
                let twin = devices
                    .iter()
                    .find(|selected| selected.device.same_card(&device));
                devices.push(Arc::new(SelectedDevice {
                    number: devices.len(),
                    card: twin.map_or(devices.len(), |twin| twin.card),
                    facts: DeviceFacts::of(&device),
                    stack,
                    device: Arc::new(device),
                    lister: lister.clone(),
                    probed,
                }));
                admitted.extend(devices.last().cloned());
            }
        }
        admitted
    }

    /// Drops `--expect-devices`, which would have this machine probed.
    pub fn expect_nothing(&mut self) {
        self.expected.clear();
    }

    /// Holds what was found against the selectors, the stacks and `--expect-devices`.
    pub fn finish(mut self) -> Result<Inventory, Diagnostic> {
        if !self.expected.is_empty() && self.sources.is_empty() {
            self.devices(None);
        }
        let seen = self.seen.iter().map(|device| &device.id);
        let mut backends: Vec<_> = seen.clone().map(|id| &*id.backend).collect();
        backends.extend(Api::known_names().map(|name| -> &str { name }));
        backends.sort_unstable();
        backends.dedup();
        let names = self
            .stacks
            .iter()
            .map(|stack| &stack.name)
            .chain(seen.map(|id| &id.stack));
        self.selection.check_names(
            &backends,
            &names.flatten().map(String::as_str).collect::<Vec<_>>(),
        )?;
        if !self.sources.is_empty() {
            let absences = self.absences();
            self.inventory.problems.extend(absences);
        }
        let Inventory {
            devices,
            warnings,
            problems,
            ..
        } = &mut self.inventory;
        warnings.extend(stamp::ambiguous_ids(devices));
        if self.stacks.len() > 1 {
            warnings.extend(stamp::twin_stacks(devices));
        }
        let is_opencl = |device: &&Device| device.id.backend == Api::OpenCl.name();
        let has_several = self.from_file.iter().flatten().filter(is_opencl).count() > 1;
        if has_several && devices.iter().any(|selected| is_opencl(&&*selected.device)) {
            warnings.push(NOT_PROBED.into());
        }
        // Each environment's probes say the same things again.
        let (mut warned, mut reported) = (BTreeSet::new(), BTreeSet::new());
        warnings.retain(|warning| warned.insert(warning.clone()));
        problems.retain(|problem| reported.insert(problem.message.clone()));
        self.inventory.locator = Locator::new(self.prober, self.inventory.devices.len()).into();
        Ok(self.inventory)
    }

    fn absences(&self) -> Vec<Problem> {
        let selected = || {
            self.inventory
                .devices
                .iter()
                .map(|selected| &*selected.device)
        };
        let unmatched = self
            .selection
            .positive()
            .filter(|term| !self.seen.iter().any(|device| term.matches(device)));
        let mut problems: Vec<_> = unmatched
            .map(|term| {
                missing(
                    &term.to_string(),
                    format!("no device matches `{term}`; `harness doctor` may say why"),
                )
            })
            .collect();
        let expected = Vec::from_iter(&self.expected);
        let among_selected = pair_devices(&expected, &Vec::from_iter(selected()), false);
        let among_seen = pair_devices(&expected, &Vec::from_iter(&self.seen), false);
        for at in (0..expected.len()).filter(|&at| among_selected[at].is_none()) {
            let wanted = expected[at];
            let is_here = among_seen[at].is_some();
            let state = if is_here {
                "is not selected"
            } else {
                "is missing"
            };
            problems.push(missing(
                &wanted.key,
                format!("the expected device {} ({}) {state}", wanted.key, wanted.id),
            ));
        }
        for name in self.stacks.iter().filter_map(|stack| stack.name.as_deref()) {
            let in_stack = |device: &Device| device.id.stack.as_deref() == Some(name);
            let is_wanted = Api::ALL
                .iter()
                .any(|api| self.selection.wants(Some(name), api.name()));
            if is_wanted && !self.seen.iter().any(in_stack) {
                problems.push(missing(name, format!("the stack {name} has no device")));
            }
        }
        if selected().next().is_none() && problems.is_empty() && self.inventory.problems.is_empty()
        {
            problems.push(missing("devices", "no device is selected".into()));
        }
        problems
    }
}

fn missing(subject: &str, message: String) -> Problem {
    Problem::new(ProblemKind::MissingDevice, subject, message)
}
