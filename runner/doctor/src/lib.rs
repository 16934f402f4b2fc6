//! Why a device is not there: each vendor's stack, walked from the PCI bus up to one kernel.
//!
//! Every layer is examined, and the lowest that fails is named. A container may hide the layers at
//! the bottom, so what a higher layer proves overrules them.

mod child;
mod machine;
mod runtime;
#[cfg(test)]
mod tests;
mod vendor;

use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use child::Ask;
pub use child::serve;
use harness_inventory::System;
use runtime::Runtime;
use vendor::{VENDORS, Vendor};

/// One vendor's stack, or one OpenCL driver.
#[derive(Debug, Serialize)]
pub struct Diagnosis {
    pub name: String,
    pub backend: &'static str,
    pub state: State,
    /// One line: the devices that work, or what is wrong with the lowest layer that fails.
    pub summary: String,
    pub failed_layer: Option<LayerName>,
    /// From the bottom up.
    pub layers: Vec<Layer>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Works,
    Fails,
    /// Nothing suggests that the machine has such a device.
    Absent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LayerName {
    Pci,
    Module,
    Nodes,
    Library,
    Variables,
    Hsa,
    Devices,
    Kernel,
}

impl LayerName {
    pub fn title(self) -> &'static str {
        match self {
            Self::Pci => "PCI device",
            Self::Module => "kernel module",
            Self::Nodes => "device nodes",
            Self::Library => "library",
            Self::Variables => "variables",
            Self::Hsa => "HSA agents",
            Self::Devices => "device list",
            Self::Kernel => "one kernel",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Ok,
    /// It cannot be seen from here.
    Unknown,
    Warning,
    Failed,
}

#[derive(Debug, Serialize)]
pub struct Layer {
    pub layer: LayerName,
    pub health: Health,
    /// What was seen, a line each. The first says what is wrong, if anything is.
    pub evidence: Vec<String>,
    /// What to try.
    pub advice: Option<String>,
}

impl Layer {
    fn new(layer: LayerName, health: Health, evidence: Vec<String>) -> Self {
        Self {
            layer,
            health,
            evidence,
            advice: None,
        }
    }

    fn failed(layer: LayerName, cause: String, advice: impl Into<String>) -> Self {
        Self {
            advice: Some(advice.into()),
            ..Self::new(layer, Health::Failed, vec![cause])
        }
    }

    fn with(mut self, evidence: impl IntoIterator<Item = String>) -> Self {
        self.evidence.extend(evidence);
        self
    }

    fn is(&self, name: LayerName, health: Health) -> bool {
        self.layer == name && self.health == health
    }
}

/// Examines every vendor and OpenCL driver. `time_limit` holds for each call into a driver.
pub fn examine(root: Option<PathBuf>, time_limit: Option<Duration>) -> Vec<Diagnosis> {
    let system = System::at(root);
    let ask: &Ask = &|question, env| child::ask(question, env, time_limit);
    let vendors = VENDORS.iter().map(|v| examine_vendor(v, &system, ask));
    let opencl = vendor::opencl_drivers().into_iter().map(|software| {
        let layers = Runtime::examine(&software, &system, ask).layers;
        // A driver for a card that is not here is no fault of this machine; a broken one is.
        let is_idle = |layer: &Layer| layer.is(LayerName::Devices, Health::Warning);
        let present = !layers.iter().any(is_idle);
        conclude(&software.title, software.api.name(), layers, present)
    });
    vendors.chain(opencl).collect()
}

fn examine_vendor(vendor: &Vendor, system: &System, ask: &Ask) -> Diagnosis {
    let software = vendor.software();
    // NVIDIA's library makes its device nodes when it is first used, so it goes first.
    let runtime = Runtime::examine(&software, system, ask);
    let cards = system.cards(vendor.maker.pci_id);
    let mut layers = vec![
        machine::pci(vendor, cards.as_deref()),
        machine::module(vendor, cards.as_deref().unwrap_or_default(), system),
        machine::nodes(vendor, cards.as_deref().unwrap_or_default(), system, ask),
    ];
    let has_card = cards.is_some_and(|cards| !cards.is_empty());
    let present = has_card || runtime.reaches_a_gpu || system.has_any(vendor.own_node);
    if runtime.reaches_a_gpu {
        for layer in layers.iter_mut().filter(|l| l.health == Health::Failed) {
            (layer.health, layer.advice) = (Health::Warning, None);
        }
    }
    layers.extend(runtime.layers);
    let title = format!("{} ({})", vendor.maker.name, software.title);
    let mut diagnosis = conclude(&title, software.api.name(), layers, present);
    if !present {
        diagnosis.summary = format!("there is no {} GPU here", vendor.maker.name);
    }
    diagnosis
}

fn conclude(name: &str, backend: &'static str, layers: Vec<Layer>, present: bool) -> Diagnosis {
    let failed = layers.iter().find(|layer| layer.health == Health::Failed);
    let state = match failed {
        _ if !present => State::Absent,
        Some(_) => State::Fails,
        None => State::Works,
    };
    let list = layers
        .iter()
        .find(|layer| layer.layer == LayerName::Devices);
    let summary = match (failed, list) {
        (Some(layer), _) => layer.evidence[0].clone(),
        (None, Some(list)) => list.evidence.join("; "),
        (None, None) => String::new(),
    };
    Diagnosis {
        name: name.to_owned(),
        backend,
        state,
        summary,
        failed_layer: failed.map(|layer| layer.layer),
        layers,
    }
}
