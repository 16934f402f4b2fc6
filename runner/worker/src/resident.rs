//! The loop of a resident worker.

use std::io::{self, Write};

use harness_model::{CheckCall, Reply, Verb, text};
use harness_process::channel::Server;

use crate::serve::LazySession;

/// The most bytes of output that travel in a reply.
const PRINTED_LIMIT: usize = 1000;

/// Serves calls from the channel on standard input, until the runner closes it.
pub fn serve_resident(api: &str, plants: Vec<String>) -> io::Result<()> {
    let mut session = LazySession::new(api.parse().map_err(io::Error::other)?, plants);
    let mut server = Server::from_stdin()?;
    let mut is_sound = true;
    while let Some(message) = server.request()? {
        let call: CheckCall = serde_json::from_slice(message)?;
        if call.is_ahead && !is_sound {
            continue;
        }
        if let Some(directory) = &call.directory {
            std::env::set_current_dir(text::to_os(directory))?;
        }
        let reply = match call.verb == Verb::Check && !server.is_redirected() {
            true => serve_quietly(&mut session, &call),
            false => session.serve(&call, &mut io::stdout()),
        };
        if call.directory.is_some() {
            // That folder is about to be removed, and compilers fail in one that is gone.
            std::env::set_current_dir("/")?;
        }
        if call.is_ahead {
            server.wait_until_output_is_read();
        }
        is_sound = reply.answer.is_sound();
        server.reply(&serde_json::to_vec(&reply)?)?;
    }
    // The driver frees all of it faster at exit than we could piece by piece.
    std::mem::forget(session);
    Ok(())
}

/// Puts what a check prints into its reply, if that is short.
fn serve_quietly(session: &mut LazySession, call: &CheckCall) -> Reply {
    let mut printed = Vec::new();
    let mut reply = session.serve(call, &mut printed);
    match printed.len() {
        ..=PRINTED_LIMIT => reply.printed = String::from_utf8_lossy(&printed).into(),
        _ => _ = io::stdout().write_all(&printed),
    }
    reply
}
