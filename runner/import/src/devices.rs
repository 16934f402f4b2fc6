//! Which devices an imported result belongs to.
//!
//! lit gives one result for all the devices of a run, but a SYCL test's commands name their device
//! and adapter. A failure goes to the device of the RUN line that failed.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use harness_inventory::readers::Reading;
use harness_inventory::{Selection, read_inventory};
use harness_model::{Device, Diagnostic, assign_keys, text};
use regex::Regex;

use crate::entry::Entry;
use crate::pattern;

/// What the user says about the devices of a night.
#[derive(Clone, Debug, Default)]
pub struct DeviceChoice {
    pub inventory: Option<PathBuf>,
    /// Each selects one device that the tests ran on.
    pub selectors: Vec<String>,
}

/// A device as a command names it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Named {
    selector: String,
    /// Level Zero's adapter, which a run records as the stack `v1` or `v2`.
    adapter: Option<&'static str>,
}

impl Named {
    /// Of several settings of one variable, the last holds.
    fn by(command: &str) -> Option<Self> {
        static SELECTOR: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r#"(?:ONEAPI_DEVICE_SELECTOR|SYCL_DEVICE_FILTER)=['"]?([^\s'"]+)"#)
        });
        static ADAPTER: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#"_USE_LEVEL_ZERO_V2=['"]?([01])"#));
        let last = |pattern: &Regex| Some(pattern.captures_iter(command).last()?.get(1)?.as_str());
        let selector = last(&SELECTOR)?.trim_end_matches(",host");
        let adapter = last(&ADAPTER).filter(|_| selector.contains("level_zero"));
        Some(Self {
            selector: selector.to_owned(),
            adapter: adapter.map(|is_v2| if is_v2 == "1" { "v2" } else { "v1" }),
        })
    }

    fn all_in(entry: &Entry) -> BTreeSet<Self> {
        entry.output.lines().filter_map(Self::by).collect()
    }
}

pub(crate) struct Placer {
    inventory: Vec<Device>,
    /// The devices that the whole run was on.
    of_run: Vec<Arc<Device>>,
    resolved: HashMap<Named, Option<Arc<Device>>>,
    /// How many failures have no device although the run has some.
    unplaced: usize,
    /// How many passes were put on several devices.
    shared_passes: usize,
    warnings: Vec<String>,
}

impl Placer {
    pub fn new(
        choice: &DeviceChoice,
        in_log: Option<Reading>,
        entries: &[Entry],
    ) -> Result<Self, Diagnostic> {
        let mut reading = match &choice.inventory {
            Some(path) => read_inventory(path)?,
            None => in_log.unwrap_or_default(),
        };
        assign_keys(&mut reading.devices);
        let mut placer = Self {
            inventory: reading.devices,
            of_run: Vec::new(),
            resolved: HashMap::new(),
            unplaced: 0,
            shared_passes: 0,
            warnings: reading.warnings.iter().map(ToString::to_string).collect(),
        };
        if !placer.inventory.is_empty() {
            placer.choose(&choice.selectors, entries)?;
        } else if choice.inventory.is_none() && choice.selectors.is_empty() {
            let warning = "the results have no device or driver; --inventory gives them one";
            placer.warnings.push(warning.into());
        } else {
            return Err(Diagnostic::new("no inventory lists a device")
                .hint("--inventory takes the output of `harness devices --json` or `sycl-ls`"));
        }
        Ok(placer)
    }

    /// The run's devices are those of `--device`, or else those that its commands name, or else the
    /// inventory's only one.
    fn choose(&mut self, selectors: &[String], entries: &[Entry]) -> Result<(), Diagnostic> {
        let ids: Vec<_> = self.inventory.iter().map(|d| d.id.to_string()).collect();
        let hint = format!("choose one of {} with --device", ids.join(", "));
        let refuse = |message: &str| Err(Diagnostic::new(message).hint(&hint));
        let several = "the tests may have run on more than one device of the inventory";
        // Exclusions apply to every selector, and alone they select all the rest.
        let (excluded, mut chosen): (Vec<_>, Vec<_>) =
            (selectors.iter().cloned()).partition(|selector| selector.starts_with('!'));
        if chosen.is_empty() {
            chosen.extend(excluded.first().cloned());
        }
        for selector in chosen {
            let adapter = ["v1", "v2"].into_iter().find(|adapter| {
                let has_stack = |device: &Device| device.id.stack.as_deref() == Some(*adapter);
                selector.starts_with(&format!("{adapter}/"))
                    && !self.inventory.iter().any(has_stack)
            });
            let selection = Selection::parse(&[&[selector], &excluded[..]].concat())?;
            let all = self.inventory.iter().map(|device| through(device, adapter));
            match &all.filter(|d| selection.selects(d)).collect::<Vec<_>>()[..] {
                [only] => self.of_run.push(Arc::new(only.clone())),
                [] => return refuse("no device of the inventory is the one that --device names"),
                _ => return refuse(several),
            }
        }
        if self.of_run.is_empty() {
            let named: BTreeSet<_> = entries.iter().flat_map(Named::all_in).collect();
            self.of_run = named.iter().filter_map(|n| self.resolve(n)).collect();
        }
        match &self.inventory[..] {
            _ if !self.of_run.is_empty() => {}
            [only] => self.of_run.push(Arc::new(only.clone())),
            _ => return refuse(several),
        }
        self.of_run = distinct(self.of_run.drain(..));
        Ok(())
    }

    /// The one device that fits, with those of the run tried first.
    fn resolve(&mut self, named: &Named) -> Option<Arc<Device>> {
        let find = || {
            let selection = Selection::parse(std::slice::from_ref(&named.selector)).ok()?;
            let only = |devices: Vec<&Device>| {
                let mut fitting = devices.into_iter().filter(|d| selection.selects(d));
                let first = through(fitting.next()?, named.adapter);
                let is_same = |other| through(other, named.adapter).id == first.id;
                fitting.all(is_same).then(|| Arc::new(first.clone()))
            };
            only(self.of_run.iter().map(|device| &**device).collect())
                .or_else(|| only(self.inventory.iter().collect()))
        };
        let found = self.resolved.get(named).cloned().unwrap_or_else(find);
        self.resolved.insert(named.clone(), found.clone());
        found
    }

    /// The devices of each slot that the entry gets: one device, or none.
    pub fn place(&mut self, entry: &Entry) -> Vec<Arc<[Arc<Device>]>> {
        let devices = if entry.has_failed() {
            self.of_failure(entry)
        } else {
            let named = Named::all_in(entry);
            let own = distinct(named.iter().filter_map(|named| self.resolve(named)));
            let is_shared = own.is_empty() && self.of_run.len() > 1 && entry.verdict.ran();
            self.shared_passes += usize::from(is_shared);
            if own.is_empty() {
                self.of_run.clone()
            } else {
                own
            }
        };
        if devices.is_empty() {
            self.unplaced += usize::from(!self.of_run.is_empty());
            return vec![Arc::default()];
        }
        devices.into_iter().map(|device| [device].into()).collect()
    }

    fn of_failure(&mut self, entry: &Entry) -> Vec<Arc<Device>> {
        let line = &entry.failure.run_line;
        let Some(named) = line.lines().rev().find_map(Named::by) else {
            // A build that fails does so for every device. Without output, it could be any one.
            let is_unknown = line.is_empty() && self.of_run.len() > 1;
            let is_lost = is_unknown && entry.verdict.is_unexpected();
            return if is_lost { vec![] } else { self.of_run.clone() };
        };
        self.resolve(&named).into_iter().collect()
    }

    /// Every device that a result may name, and the warnings.
    pub fn finish(mut self) -> (Vec<Device>, Vec<String>) {
        if self.unplaced > 0 {
            self.warnings.push(format!(
                "{} got no device: the input shows no command that names one of the inventory",
                text::count(self.unplaced, "failure")
            ));
        }
        if self.shared_passes > 0 {
            self.warnings.push(format!(
                "{} went to all {} devices, though lit may have skipped some of them there; \
                 `lit -a` shows where each test ran",
                text::count(self.shared_passes, "result"),
                self.of_run.len()
            ));
        }
        let named = self.resolved.into_values().flatten();
        let devices = distinct(self.of_run.into_iter().chain(named));
        let devices = devices.into_iter().map(Arc::unwrap_or_clone);
        (devices.collect(), self.warnings)
    }
}

/// The device as a run through this adapter names it.
fn through(device: &Device, adapter: Option<&str>) -> Device {
    let mut device = device.clone();
    if let Some(adapter) = adapter {
        let old = device.id.stack.replace(adapter.to_owned());
        let prefix = old.map(|stack| stack + "/").unwrap_or_default();
        device.key = format!("{adapter}/{}", device.key.trim_start_matches(&prefix));
    }
    device
}

fn distinct(devices: impl Iterator<Item = Arc<Device>>) -> Vec<Arc<Device>> {
    let mut devices: Vec<_> = devices.collect();
    devices.sort_by(|a, b| a.id.cmp(&b.id));
    devices.dedup_by(|a, b| a.id == b.id);
    devices
}
