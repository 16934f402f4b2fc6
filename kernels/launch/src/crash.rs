//! Says whose crash it is when a kernel takes down the process on the reference.
//!
//! The host runs in the process of the device under test, whose driver would otherwise get the blame.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::mem::zeroed;
use std::ptr::null_mut;

use harness_check::Status;

const SIGNALS: [c_int; 4] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL];

/// While it lives, a crash is a usage error. It holds the handlers that it replaced.
pub struct BlameReference([libc::sigaction; 4]);

extern "C" fn report(signal: c_int) {
    let text = match signal {
        libc::SIGFPE => "error: on the reference, host: the kernel divided by zero\n",
        _ => "error: on the reference, host: the kernel crashed\n",
    };
    // SAFETY: the text is that long, and a signal handler may call both functions.
    unsafe {
        libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len());
        libc::_exit(Status::Usage.code().into());
    }
}

impl BlameReference {
    pub fn begin() -> Self {
        // SAFETY: all zeros is a valid `sigaction`, and the handler has the type that its flags ask.
        Self(SIGNALS.map(|signal| unsafe {
            let (mut ours, mut before): (libc::sigaction, _) = (zeroed(), zeroed());
            ours.sa_sigaction = report as extern "C" fn(c_int) as usize;
            ours.sa_flags = libc::SA_ONSTACK;
            libc::sigaction(signal, &ours, &mut before);
            before
        }))
    }
}

impl Drop for BlameReference {
    fn drop(&mut self) {
        for (signal, before) in SIGNALS.into_iter().zip(&self.0) {
            // SAFETY: this is what the system gave for that signal.
            unsafe { libc::sigaction(signal, before, null_mut()) };
        }
    }
}
