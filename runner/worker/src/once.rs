//! A process for a single call.

use std::io::{self, Write};
use std::process::Command;
use std::time::Duration;

use harness_inventory::narrow;
use harness_model::{Address, Answer, Api, CheckCall, REPLIES, Reply, Stack};
use harness_process::{Finished, fork, this_program};

use crate::serve::LazySession;

/// The hidden subcommand that must call [`serve_once`] with its one argument.
pub const ONCE: &str = "__once";

/// Runs `call` in a child that sees the driver at `address`, and no other. There is no reply if
/// the child crashed or was cut short.
pub fn call_once(
    address: &Address,
    stack: &Stack,
    plants: &[String],
    call: &CheckCall,
    limit: Duration,
) -> io::Result<(Finished, Option<Reply>)> {
    let replies = tempfile::NamedTempFile::new()?;
    let mut command = once_command(address, stack, plants, call);
    command.env(REPLIES, replies.path());
    let finished = harness_process::run(command, Some(limit), 1 << 16)?;
    Ok((finished, Reply::take_all(replies.path()).pop()))
}

pub(crate) fn once_command(
    address: &Address,
    stack: &Stack,
    plants: &[String],
    call: &CheckCall,
) -> Command {
    let order = serde_json::json!((address.driver.api, plants, call));
    let mut command = this_program();
    command.args([ONCE, &order.to_string()]);
    narrow(&address.driver, stack, &mut command);
    command
}

/// Returns the exit status.
pub fn serve_once(order: &str) -> io::Result<u8> {
    let (api, plants, call) = serde_json::from_str(order)?;
    serve_guarded(api, plants, &call)
}

/// The driver is loaded in a fork, so that it cannot choose our exit status by calling `exit`.
pub(crate) fn serve_guarded(api: Api, plants: Vec<String>, call: &CheckCall) -> io::Result<u8> {
    let serve = || LazySession::new(api, plants).serve(call, &mut io::stdout());
    let served = fork::guard(|| serve().send())?;
    Ok(served.unwrap_or_else(|status| {
        let reply = Reply::of_early_exit(status);
        if reply.answer == Answer::Unfinished {
            let _ = writeln!(io::stderr(), "{}", Reply::early_exit_message(status));
        }
        reply.send()
    }))
}
