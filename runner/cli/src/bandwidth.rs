//! `harness bandwidth`.

use harness_bandwidth::{Copies, survey};
use harness_inventory::DeviceFinder;
use harness_model::{Diagnostic, Exit};
use harness_process::stop;
use harness_run::spec::DeviceSpec;

use crate::output;

/// Measure copy speeds between the host and all devices, and verify the data
///
/// Prints matrices of peer access and of one-way and two-way speed. Only one link is in use at a
/// time, and two devices are linked only if one driver serves both.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  harness bandwidth --device 'cuda:*' --size 268435456")]
pub struct Args {
    /// Bytes in a copy
    #[arg(long, value_name = "BYTES", default_value_t = 64 << 20)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1 << 30))]
    size: u32,
    /// Copies in a timed batch; the fastest of three batches counts
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    copies: u32,
    /// Print JSON, with speeds in bytes a second
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    devices: DeviceSpec,
}

pub fn run(args: &Args) -> Result<Exit, Diagnostic> {
    let _supervisor = harness_run::supervise()?;
    harness_run::catch_signals()?;
    let mut finder = DeviceFinder::new(&args.devices.request())?;
    finder.devices(None);
    let mut inventory = finder.finish()?;
    let copies = Copies {
        size: args.size,
        count: args.copies,
        plants: &args.devices.plant,
    };
    let survey = survey(&mut inventory, &copies)
        .map_err(|error| Diagnostic::new(format!("cannot start measuring: {error}")))?;
    let is_complete =
        output::inventory_status(&inventory) == Exit::Success && !stop::is_requested();
    if args.json {
        let document = survey.to_json(&copies, &inventory.devices, is_complete);
        output::print(|out| output::json(&document, out))?;
    } else if survey.has_a_device {
        output::print(|out| write!(out, "{}", survey.render(&copies, &inventory.devices)))?;
    }
    Ok(match survey.has_failure() {
        true => Exit::Unexpected,
        false if is_complete => Exit::Success,
        false => Exit::Incomplete,
    })
}
