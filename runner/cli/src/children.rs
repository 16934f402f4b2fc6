//! What this program does when the runner starts it as a child. These subcommands are private.

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::{Command, ExitCode};

use harness_execute::worker::{Message, Request, Verb};
use harness_execute::{tools, worker};
use harness_inventory::{narrow, probe};
use harness_kernels::{Api, Error, Session, Status};
use harness_model::{Address, Stack, text};
use harness_process::channel::Server;
use harness_process::{this_program, warden};

/// Serves the one request in its argument.
const ONCE: &str = "__once";

/// A process that serves `request` with the driver at `address`, and no other.
pub fn once_command(
    address: &Address,
    stack: &Stack,
    plants: &[String],
    request: &Request,
) -> Command {
    let order = serde_json::json!((address.driver.api, plants, request));
    let mut command = this_program();
    command.args([ONCE, &order.to_string()]);
    narrow(&address.driver, stack, &mut command);
    command
}

/// Runs this process as such a child, if it is one. It comes before clap, to start quickly.
pub fn intercept() -> Option<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    let name = arguments.next()?.into_string().ok()?;
    let arguments: Vec<OsString> = arguments.collect();
    let words = || arguments.iter().map(text::embed);
    let first = words().next()?;
    let served = match &*name {
        tools::SUBCOMMAND => Ok(tools::main(&arguments)),
        warden::SUBCOMMAND => warden::serve(&first).map(|()| 0),
        probe::SUBCOMMAND => probe::serve(&first, harness_kernels::probe).map(|()| 0),
        worker::SUBCOMMAND => {
            work(Host::new(first.parse().ok()?, words().skip(1).collect())).map(|()| 0)
        }
        ONCE => once(&first),
        _ => return None,
    };
    Some(ExitCode::from(served.unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "harness {name}: {error}");
        Status::Usage.code()
    })))
}

fn once(json: &str) -> io::Result<u8> {
    let (api, plants, request) = serde_json::from_str(json)?;
    Ok(Host::new(api, plants).serve(&request))
}

fn work(mut host: Host) -> io::Result<()> {
    let mut server = Server::from_stdin()?;
    while let Some(message) = server.request()? {
        let (request, may_spin): Message = serde_json::from_slice(message)?;
        if let Some(directory) = &request.directory {
            std::env::set_current_dir(text::to_os(directory))?;
        }
        let status = host.serve(&request);
        if request.directory.is_some() {
            // That folder is about to be removed, and compilers fail in one that is gone.
            std::env::set_current_dir("/")?;
        }
        server.reply(status)?;
        if may_spin {
            server.spin();
        }
    }
    // The driver frees all of it faster at exit than we could piece by piece.
    std::mem::forget(host);
    Ok(())
}

/// One driver in this process, loaded at the first request.
pub struct Host {
    api: Api,
    plants: Vec<String>,
    session: Option<Session>,
}

impl Host {
    pub fn new(api: Api, plants: Vec<String>) -> Self {
        Self {
            api,
            plants,
            session: None,
        }
    }

    /// Returns the command's exit status.
    pub fn serve(&mut self, request: &Request) -> u8 {
        let (out, err) = (&mut io::stdout(), &mut io::stderr());
        let session = match &mut self.session {
            Some(session) => session,
            unopened => match Session::new(self.api, &self.plants) {
                Ok(session) => unopened.insert(session),
                Err(error) => {
                    let _ = writeln!(err, "{}: {error}", self.api);
                    return if matches!(error, Error::NoDevice(_)) {
                        Status::NoSuchDevice
                    } else {
                        Status::Wrong
                    }
                    .code();
                }
            },
        };
        let serve = match request.verb {
            Verb::Check => Session::check,
            Verb::Launch => Session::launch,
        };
        serve(session, &request.devices, &request.arguments, out, err).code()
    }
}
