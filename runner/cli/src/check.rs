//! `harness check` and `harness launch`, as commands of their own.

use std::path::Path;
use std::process::ExitCode;

use clap::{Arg, ArgAction};
use harness_execute::CheckLine;
use harness_execute::worker::{Request, Verb};
use harness_inventory::probe::Prober;
use harness_inventory::{load_stacks, locate};
use harness_kernels::Status;
use harness_model::{DeviceId, Diagnostic, Stack};
use harness_process::replace_this_process;
use harness_run::spec::values;

use crate::children::{self, Host};
use crate::output;

/// Run one bundled check on a device; this is what %{check} runs
#[derive(clap::Args)]
#[command(disable_help_flag = true, after_help = CHECK_EXAMPLE)]
pub struct CheckArgs {
    /// --device ID, the check's name and its options; `harness check --help` lists them
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    pub arguments: Vec<String>,
}

/// Run the kernel in a file on a device and check its results; this is what %{launch} runs
#[derive(clap::Args)]
#[command(
    disable_help_flag = true,
    after_help = "Example:\n  harness launch --help"
)]
pub struct LaunchArgs {
    /// --device ID, the file and the launch; `harness launch --help` describes them
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    pub arguments: Vec<String>,
}

const CHECK_EXAMPLE: &str = "Example:\n  harness check --device host:0 copy2d --src device --dst host --width 30 --height 21\n\n\
    Exit status: 0 right, 1 wrong, 2 bad usage, 3 no such device, 77 the device does not claim the feature.";

/// The whole command line, for help and for errors in it.
pub fn command(verb: Verb) -> clap::Command {
    let option = |name: &'static str, value, help| {
        Arg::new(name)
            .long(name)
            .value_name(value)
            .help(help)
            .global(true)
    };
    let command = match verb {
        Verb::Check => harness_kernels::check_command()
            .bin_name("harness check")
            .after_help(CHECK_EXAMPLE),
        Verb::Launch => harness_kernels::launch_command().bin_name("harness launch"),
    };
    command
        .no_binary_name(true)
        .next_help_heading("Device")
        .args([
            option(
                "device",
                "ID",
                "The device, as `harness devices` names it; required",
            ),
            option(
                "peer",
                "ID,…",
                "The other devices, for a check that uses several",
            ),
            option(
                "stacks",
                "FILE",
                "The file that defines the stack in an id such as pocl-6.0/opencl:0",
            ),
            option("plant", "FAULT", "Plant a fault in this process").action(ArgAction::Append),
        ])
}

pub fn run(verb: Verb, arguments: Vec<String>) -> Result<ExitCode, Diagnostic> {
    let line = CheckLine::parse(arguments).map_err(Diagnostic::new)?;
    let wants_help = line.rest.is_empty()
        || line
            .rest
            .iter()
            .any(|word| word == "--help" || word == "-h");
    if let Some(Err(error)) = (wants_help || line.devices.is_empty())
        .then(|| command(verb).try_get_matches_from(&line.rest))
    {
        error.exit();
    }
    let Some(device) = line.devices.first() else {
        return Err(Diagnostic::new("--device is required").hint("`harness devices` lists the ids"));
    };
    line.plants
        .iter()
        .try_for_each(|plant| values::plant(plant).map(drop))
        .map_err(Diagnostic::new)?;
    let stack = stack_of(device, line.stacks.as_deref())?;
    let addresses = match locate(&line.devices, &stack, &Prober::default()) {
        Ok(addresses) => addresses,
        Err(cause) => {
            output::error(&Diagnostic::new(cause));
            return Ok(ExitCode::from(Status::NoSuchDevice.code()));
        }
    };
    let (driver, devices) = (
        &addresses[0].driver,
        addresses.iter().map(|address| address.index).collect(),
    );
    let request = Request {
        verb,
        devices,
        arguments: line.rest.into(),
        directory: None,
    };
    if driver.env.is_empty() && stack.env.is_empty() {
        return Ok(ExitCode::from(
            Host::new(driver.api, line.plants).serve(&request),
        ));
    }
    // The loader reads some of a driver's environment when the process starts.
    let command = children::once_command(&addresses[0], &stack, &line.plants, &request);
    Err(Diagnostic::new(format!(
        "cannot start again: {}",
        replace_this_process(command)
    )))
}

fn stack_of(device: &DeviceId, file: Option<&str>) -> Result<Stack, Diagnostic> {
    let Some(name) = &device.stack else {
        return Ok(Stack::default());
    };
    let found = load_stacks(file.map(Path::new))?
        .into_iter()
        .find(|stack| stack.name == device.stack);
    found.ok_or_else(|| {
        Diagnostic::new(format!("unknown stack `{name}`")).hint("--stacks FILE defines them")
    })
}
