//! What this program does when the runner starts it as a child. These subcommands are private.

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use harness_execute::tools;
use harness_inventory::probe;
use harness_model::{Exit, WORKER, text};
use harness_process::warden;

/// Runs this process as such a child, if it is one. It comes before clap, to start quickly.
pub fn intercept() -> Option<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    let name = arguments.next()?.into_string().ok()?;
    let arguments: Vec<OsString> = arguments.collect();
    let words = || arguments.iter().map(text::embed);
    let first = words().next()?;
    let served = match &*name {
        tools::SUBCOMMAND => Ok(tools::main(&arguments)),
        harness_cache::SUBCOMMAND => harness_cache::serve(&arguments).map(|()| 0),
        warden::SUBCOMMAND => warden::serve(&first).map(|()| 0),
        probe::SUBCOMMAND => probe::serve(&first, harness_kernels::probe).map(|()| 0),
        WORKER => harness_worker::serve_resident(&first, words().skip(1).collect()).map(|()| 0),
        harness_worker::ONCE => harness_worker::serve_once(&first),
        _ => return None,
    };
    Some(ExitCode::from(served.unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "harness {name}: {error}");
        Exit::BadInput as u8
    })))
}
