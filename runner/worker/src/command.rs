//! `harness check` and `harness launch`, as commands of their own.

use std::path::Path;

use clap::{Arg, ArgAction};
use harness_inventory::probe::Prober;
use harness_inventory::{load_stacks, locate};
use harness_kernels::fault::Plant;
use harness_model::{CheckCall, CheckLine, DeviceId, Diagnostic, Exit, Reply, Stack, Verb};
use harness_process::replace_this_process;

use crate::once::{once_command, serve_guarded};

pub const CHECK_EXAMPLE: &str = "Example:\n  harness check --device host:0 copy2d --src device --dst host --width 30 --height 21\n\n\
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

/// Runs the command with the `arguments` that follow its name, and returns its exit status.
pub fn run(verb: Verb, arguments: Vec<String>) -> Result<u8, Diagnostic> {
    locate_and_serve(verb, arguments).inspect_err(|error| {
        Reply::of_check(error.exit as u8).send();
    })
}

fn locate_and_serve(verb: Verb, arguments: Vec<String>) -> Result<u8, Diagnostic> {
    let line = CheckLine::parse(arguments).map_err(Diagnostic::new)?;
    let is_help = |word: &String| word == "--help" || word == "-h";
    if (line.rest.is_empty() || line.rest.iter().any(is_help) || line.devices.is_empty())
        && let Err(error) = command(verb).try_get_matches_from(&line.rest)
    {
        let _reader_may_be_gone = error.print();
        return Ok(Reply::of_check(error.exit_code() as u8).send());
    }
    let Some(device) = line.devices.first() else {
        return Err(Diagnostic::new("--device is required").hint("`harness devices` lists the ids"));
    };
    for plant in &line.plants {
        plant.parse::<Plant>().map_err(Diagnostic::new)?;
    }
    let stack = stack_of(device, line.stacks.as_deref())?;
    let addresses = locate(&line.devices, &stack, &Prober::default()).map_err(|cause| {
        let mut error = Diagnostic::new(cause);
        error.exit = Exit::Incomplete;
        error
    })?;
    let indices = addresses.iter().map(|address| address.index);
    let call = CheckCall::new(verb, indices.collect(), line.rest);
    let driver = &addresses[0].driver;
    let served = if driver.env.is_empty() && stack.env.is_empty() {
        serve_guarded(driver.api, line.plants, &call)
    } else {
        // The loader reads some of a driver's environment when the process starts.
        let again = once_command(&addresses[0], &stack, &line.plants, &call);
        Err(replace_this_process(again))
    };
    served.map_err(|error| Diagnostic::new(format!("cannot start again: {error}")))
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
