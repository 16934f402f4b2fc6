//! What a process needs once, however many runs it carries out.

use std::sync::{Arc, Mutex, OnceLock, Weak};

use harness_model::Diagnostic;
use harness_process::{Supervisor, stop};

use crate::engine::lock;

/// Call it before any child starts, and keep the result until the last child has ended.
pub fn supervise() -> Result<Arc<Supervisor>, Diagnostic> {
    static CURRENT: Mutex<Weak<Supervisor>> = Mutex::new(Weak::new());
    let mut current = lock(&CURRENT);
    if let Some(supervisor) = current.upgrade() {
        return Ok(supervisor);
    }
    let supervisor = Supervisor::start()
        .map(Arc::new)
        .map_err(|error| Diagnostic::new(format!("cannot start a child process: {error}")))?;
    *current = Arc::downgrade(&supervisor);
    Ok(supervisor)
}

/// From now on SIGINT, SIGTERM and SIGHUP ask for an orderly stop.
pub fn catch_signals() -> Result<(), Diagnostic> {
    static CAUGHT: OnceLock<Result<(), Diagnostic>> = OnceLock::new();
    let catch = || {
        stop::on_signals()
            .map_err(|error| Diagnostic::new(format!("cannot handle signals: {error}")))
    };
    CAUGHT.get_or_init(catch).clone()
}
