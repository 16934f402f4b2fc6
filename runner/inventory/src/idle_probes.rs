//! Probes that stay, idle, until the first script of a run has used a device.
//!
//! NVIDIA's driver shuts much of itself down when its last process ends, and the next process takes
//! 0.1 s to start it again. A probe that stays spares that to the first worker, and to each process
//! of a test program. None stays longer: it would be in the way of an exclusive test, and of a command
//! that resets the device.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use harness_process::Idler;

/// The default is closed, and keeps nothing. Clones share their probes.
#[derive(Clone, Default)]
pub struct IdleProbes(Arc<Mutex<Option<Vec<Idler>>>>);

impl IdleProbes {
    pub fn open() -> Self {
        Self(Arc::new(Mutex::new(Some(Vec::new()))))
    }

    fn probes(&self) -> MutexGuard<'_, Option<Vec<Idler>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn is_open(&self) -> bool {
        self.probes().is_some()
    }

    pub(crate) fn keep(&self, probe: Option<Idler>) {
        if let Some(probes) = &mut *self.probes() {
            probes.extend(probe);
        }
    }

    /// Returns once all its probes have ended, whichever thread ends them.
    pub fn close(&self) {
        *self.probes() = None;
    }
}

impl fmt::Debug for IdleProbes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("IdleProbes")
    }
}
