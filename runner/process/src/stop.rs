//! The request to stop: from a signal, or from the run itself. It ends every wait at once.

#![allow(unsafe_code)]

use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Duration;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGTSTP, SIGXFSZ};

/// The signals for which we may have a handler.
pub(crate) const HANDLED: [i32; 5] = [SIGINT, SIGTERM, SIGHUP, SIGXFSZ, SIGTSTP];

const BY_REQUEST: usize = usize::MAX;
const BY_DEADLINE: usize = usize::MAX - 1;

/// 0, a signal's number, or one of the above.
static CAUSE: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
/// The first end becomes readable at a stop, and stays so.
static BELL: OnceLock<(UnixStream, UnixStream)> = OnceLock::new();
static TROUBLE: OnceLock<String> = OnceLock::new();

/// Takes the descriptors that a stop needs, while some are left.
pub(crate) fn prepare() -> io::Result<&'static (UnixStream, UnixStream)> {
    match BELL.get() {
        Some(bell) => Ok(bell),
        None => UnixStream::pair().map(|pair| BELL.get_or_init(|| pair)),
    }
}

/// Turns SIGINT, SIGTERM and SIGHUP into a stop.
pub fn on_signals() -> io::Result<()> {
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        // Under nohup a hang-up must stay harmless.
        if signal != SIGHUP || !is_ignored(signal) {
            signal_hook::flag::register_usize(signal, CAUSE.clone(), signal as usize)?;
            signal_hook::low_level::pipe::register(signal, prepare()?.1.try_clone()?)?;
        }
    }
    // With a handler, passing `ulimit -f` is an error that can be reported, as a full disk is.
    signal_hook::flag::register(SIGXFSZ, Arc::default()).map(drop)
}

pub fn request() {
    request_for(BY_REQUEST);
}

/// Asks for a stop because the machine cannot go on, as with a full disk.
pub fn for_trouble(cause: String) {
    TROUBLE.get_or_init(|| cause);
    request();
}

/// The first cause that was given to [`for_trouble`].
pub fn trouble() -> Option<&'static str> {
    TROUBLE.get().map(String::as_str)
}

/// Asks for a stop once `limit` has passed.
pub fn request_after(limit: Duration) {
    std::thread::spawn(move || {
        std::thread::sleep(limit);
        request_for(BY_DEADLINE);
    });
}

/// Whether [`request_after`] asked for the stop.
pub fn is_deadline() -> bool {
    CAUSE.load(Ordering::SeqCst) == BY_DEADLINE
}

fn request_for(cause: usize) {
    if CAUSE
        .compare_exchange(0, cause, Ordering::SeqCst, Ordering::SeqCst)
        .is_ok()
    {
        let _ = prepare().and_then(|(_, bell)| { bell }.write(b"x"));
    }
}

pub fn is_requested() -> bool {
    CAUSE.load(Ordering::SeqCst) != 0
}

/// Whether SIGTERM asked for the stop.
pub fn is_terminated() -> bool {
    CAUSE.load(Ordering::SeqCst) == SIGTERM as usize
}

/// The name of the signal that asked for the stop, if one did.
pub fn signal() -> Option<&'static str> {
    let number = i32::try_from(CAUSE.load(Ordering::SeqCst)).ok()?;
    signal_hook::low_level::signal_name(number)
}

pub(crate) fn bell() -> BorrowedFd<'static> {
    prepare().expect("no file descriptors are left").0.as_fd()
}

pub(crate) fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}
