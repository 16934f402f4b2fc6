//! The layers that belong to the machine: the card, its kernel module and its device nodes.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::child::{Ask, Question};
use super::vendor::{RENDER_NODES, Vendor};
use super::{Health, Layer, LayerName};
use harness_inventory::{Card, System};

pub(super) fn pci(vendor: &Vendor, cards: Option<&[Card]>) -> Layer {
    let Some(cards) = cards else {
        let evidence = vec!["the PCI bus cannot be seen from here".into()];
        return Layer::new(LayerName::Pci, Health::Unknown, evidence);
    };
    if cards.is_empty() {
        return Layer::failed(
            LayerName::Pci,
            format!("no {} GPU is on the PCI bus", vendor.maker.name),
            "if there should be one, look for it in `dmesg`; a virtual machine needs it passed through",
        );
    }
    let describe =
        |card: &Card| format!("{} [{:04x}:{:04x}]", card.address, card.vendor, card.model);
    Layer::new(
        LayerName::Pci,
        Health::Ok,
        cards.iter().map(describe).collect(),
    )
}

pub(super) fn module(vendor: &Vendor, cards: &[Card], system: &System) -> Layer {
    let name = LayerName::Module;
    let wanted = vendor.modules.join(" or ");
    let (driven, others): (Vec<_>, Vec<_>) = cards
        .iter()
        .partition(|card| vendor.modules.contains(&&*card.driver));
    let is_loaded = |module: &&&str| system.path(&format!("/sys/module/{module}")).exists();
    let loaded = vendor.modules.iter().find(is_loaded).copied();
    let stray = |card: &&Card| match card.driver.as_str() {
        "" => format!("no driver has taken {}", card.address),
        driver => format!("{} is bound to {driver}, not to {wanted}", card.address),
    };
    if let Some(module) = driven
        .first()
        .map(|card| &*card.driver)
        .or(loaded.filter(|_| cards.is_empty()))
    {
        let version = system.read(&format!("/sys/module/{module}/version"));
        let evidence = format!("{} is loaded", format!("{module} {version}").trim_end());
        let health = if others.is_empty() {
            Health::Ok
        } else {
            Health::Warning
        };
        return Layer::new(name, health, vec![evidence]).with(others.iter().map(stray));
    }
    if let Some(card) = others.iter().find(|card| !card.driver.is_empty()) {
        let advice = format!("unbind or blacklist {}, and load {wanted}", card.driver);
        return Layer::failed(name, stray(card), advice);
    }
    match (loaded, others.first()) {
        (Some(module), Some(card)) => Layer::failed(
            name,
            format!("{module} is loaded, and has not taken {}", card.address),
            format!(
                "`sudo dmesg | grep -i {module}` says why; firmware may be missing, or the module older than the card"
            ),
        ),
        _ if !system.path("/sys/module").exists() && cards.is_empty() => {
            let evidence = vec!["the kernel's modules cannot be seen from here".into()];
            Layer::new(name, Health::Unknown, evidence)
        }
        _ => Layer::failed(
            name,
            format!("the kernel module {wanted} is not loaded"),
            format!(
                "`sudo modprobe {}`; after a kernel update it may need building or, under Secure Boot, signing",
                vendor.modules[0]
            ),
        ),
    }
}

pub(super) fn nodes(vendor: &Vendor, cards: &[Card], system: &System, ask: &Ask) -> Layer {
    let mut evidence = Vec::new();
    for &pattern in vendor.nodes {
        let nodes = find_nodes(pattern, cards, system);
        if nodes.is_empty() {
            let advice = format!(
                "a container needs `{}`; elsewhere the kernel module makes it, and `sudo dmesg` says why it did not",
                vendor.for_containers
            );
            let cause = format!("there is no {pattern}");
            return Layer::failed(LayerName::Nodes, cause, advice).with(evidence);
        }
        // A job may be granted only some of the cards, so one that opens is enough.
        let tried = nodes
            .iter()
            .map(|node| (node, ask(&Question::Open(node.clone()), &BTreeMap::new())));
        let tried: Vec<_> = tried.collect();
        let describe = |(node, opened): &(&PathBuf, Result<_, String>)| match opened {
            Ok(_) => format!("{} opens", describe_node(node, system)),
            Err(error) => format!("{} does not open: {error}", describe_node(node, system)),
        };
        if tried.iter().all(|(_, opened)| opened.is_err()) {
            let advice = access_advice(&nodes[0], vendor, system);
            return Layer::failed(LayerName::Nodes, describe(&tried[0]), advice).with(evidence);
        }
        evidence.extend(tried.iter().map(describe));
    }
    Layer::new(LayerName::Nodes, Health::Ok, evidence)
}

/// Render nodes are shared by all vendors, so only those of `cards` count, where they are known.
fn find_nodes(pattern: &str, cards: &[Card], system: &System) -> Vec<PathBuf> {
    let mut nodes = system.glob(&pattern.replace('*', "[0-9]*"));
    if pattern == RENDER_NODES {
        let of_card = |card: &Card| {
            system.glob(&format!(
                "/sys/bus/pci/devices/{}/drm/renderD*",
                card.address
            ))
        };
        let own: Vec<_> = cards.iter().flat_map(of_card).collect();
        nodes.retain(|node| {
            own.is_empty() || own.iter().any(|own| own.file_name() == node.file_name())
        });
    }
    nodes
}

fn describe_node(node: &Path, system: &System) -> String {
    let access = node.metadata().map(|found| {
        format!(
            " (mode {:03o}, group {})",
            found.mode() & 0o777,
            system.group(found.gid())
        )
    });
    system.show(node) + &access.unwrap_or_default()
}

fn access_advice(node: &Path, vendor: &Vendor, system: &System) -> String {
    let (mode, id) = node
        .metadata()
        .map_or((0, 0), |found| (found.mode(), found.gid()));
    let group = system.group(id);
    let (group_may, all_may) = (mode & 0o060 == 0o060, mode & 0o006 == 0o006);
    if all_may || group_may && system.is_in_group(id) {
        format!(
            "its mode lets you in, so the driver or a device cgroup refuses: a container needs `{}`, a Slurm job `--gres`",
            vendor.for_containers
        )
    } else if group_may {
        format!(
            "this process is not in the group {group}: `sudo usermod -aG {group} $USER` and log in again, or give a container `--group-add {id}`"
        )
    } else {
        "its mode lets no group in: give it mode 660 and the group render with a udev rule".into()
    }
}
