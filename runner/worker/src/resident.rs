//! The loop of a resident worker.

use std::io;

use harness_model::{CheckCall, Reply, text};
use harness_process::channel::Server;

use crate::serve::LazySession;

/// Serves calls from the channel on standard input, until the runner closes it.
pub fn serve_resident(api: &str, plants: Vec<String>) -> io::Result<()> {
    let mut session = LazySession::new(api.parse().map_err(io::Error::other)?, plants);
    let mut server = Server::from_stdin()?;
    while let Some(message) = server.request()? {
        let call: CheckCall = serde_json::from_slice(message)?;
        if let Some(directory) = &call.directory {
            std::env::set_current_dir(text::to_os(directory))?;
        }
        let reply = session.serve(&call);
        if call.directory.is_some() {
            // That folder is about to be removed, and compilers fail in one that is gone.
            std::env::set_current_dir("/")?;
        }
        if reply == Reply::of_check(reply.status) {
            server.reply(reply.status)?;
        } else {
            server.reply_with(reply.status, &serde_json::to_vec(&reply)?)?;
        }
    }
    // The driver frees all of it faster at exit than we could piece by piece.
    std::mem::forget(session);
    Ok(())
}
