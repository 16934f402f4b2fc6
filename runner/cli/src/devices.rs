//! `harness devices`.

use std::io::{self, Write};
use std::process::ExitCode;

use harness_inventory::{DeviceFinder, Inventory};
use harness_model::{Device, Diagnostic, FORMAT, SelectedDevice};
use harness_report::{clean, style};
use harness_run::spec::DeviceSpec;
use serde::Serialize;

use crate::output;

/// Show the devices that a run would use
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  harness devices --verbose\n  harness devices --json > expected.json"
)]
pub struct Args {
    /// Show every aspect, sub-group size, atomic scope, limit and version
    #[arg(short, long)]
    verbose: bool,
    /// Print an inventory, for --inventory and --expect-devices
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    devices: DeviceSpec,
}

#[derive(Serialize)]
struct Listing<'a> {
    format: u32,
    devices: Vec<&'a Device>,
}

pub fn run(args: &Args) -> Result<ExitCode, Diagnostic> {
    let mut finder = DeviceFinder::new(&args.devices.request())?;
    let _supervisor = harness_run::supervise()?;
    finder.devices(None);
    let inventory = finder.finish()?;
    output::print(|out| {
        if !args.json {
            return table(&inventory, args.verbose, out);
        }
        let devices = inventory
            .devices
            .iter()
            .map(|selected| &*selected.device)
            .collect();
        output::json(
            &Listing {
                format: FORMAT,
                devices,
            },
            out,
        )
    })?;
    Ok(output::status(output::inventory_status(&inventory)))
}

fn table(inventory: &Inventory, verbose: bool, out: &mut dyn Write) -> io::Result<()> {
    let devices = &inventory.devices;
    let width = devices
        .iter()
        .map(|selected| selected.device.id.to_string().len())
        .max()
        .unwrap_or_default();
    for selected in devices {
        let device = &selected.device;
        let twins = devices
            .iter()
            .filter(|other| other.card == selected.card && other.number != selected.number);
        let twins: Vec<_> = twins.map(|twin| twin.device.id.to_string()).collect();
        let arch = if device.arch.is_empty() {
            String::new()
        } else {
            format!(", {}", device.arch)
        };
        let same = if twins.is_empty() {
            String::new()
        } else {
            format!("  (same card as {})", twins.join(", "))
        };
        let id = style::paint(style::STRONG, format!("{:width$}", device.id));
        writeln!(
            out,
            "{id}  {}  {}",
            device.kind.name(),
            clean::line(&format!("{}{arch}{same}", device.description()))
        )?;
        if verbose {
            let known = details(selected)
                .into_iter()
                .filter(|(_, value)| !value.is_empty());
            known.into_iter().try_for_each(|(name, value)| {
                writeln!(out, "    {name:<28} {}", clean::line(&value))
            })?;
        }
    }
    let remarks = inventory.remarks.iter().filter(|_| verbose);
    remarks
        .into_iter()
        .try_for_each(|remark| writeln!(out, "{}", style::paint(style::FAINT, clean::line(remark))))
}

fn details(selected: &SelectedDevice) -> Vec<(String, String)> {
    let (device, versions) = (&selected.device, &selected.facts.versions);
    let join = |words: &mut dyn Iterator<Item = &String>| {
        words.map(String::as_str).collect::<Vec<_>>().join(" ")
    };
    let shown = |version: &Option<harness_model::Version>| {
        version
            .as_ref()
            .map(ToString::to_string)
            .unwrap_or_default()
    };
    let sizes: Vec<_> = device.sub_group_sizes.iter().map(u32::to_string).collect();
    let fixed = [
        ("key", device.key.clone()),
        ("name", device.name.clone()),
        ("vendor", device.vendor.clone()),
        ("platform", device.platform.clone()),
        ("driver, as reported", device.driver.clone()),
        ("driver", shown(&versions.driver)),
        ("build", shown(&versions.build)),
        ("runtime", shown(&versions.runtime)),
        ("uuid", device.uuid.clone()),
        ("pci", device.pci.clone()),
        (
            "aspects",
            device
                .aspects
                .as_ref()
                .map_or("unknown".into(), |aspects| join(&mut aspects.iter())),
        ),
        ("unknown aspects", join(&mut device.unknown_aspects.iter())),
        (
            "other features",
            join(
                &mut selected
                    .facts
                    .features
                    .iter()
                    .filter(|name| !name.starts_with("aspect-")),
            ),
        ),
        ("sub-group sizes", sizes.join(" ")),
    ];
    let scopes = device
        .atomic_scopes
        .iter()
        .map(|(kind, scopes)| (format!("atomic scopes, {kind} memory"), scopes.join(" ")));
    let limits = device
        .limits
        .iter()
        .map(|(name, value)| (name.clone(), value.to_string()));
    fixed
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value))
        .chain(scopes)
        .chain(limits)
        .collect()
}
