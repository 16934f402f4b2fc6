//! Keeping our surroundings from reaching the tests: inherited signal settings, the terminal, and
//! a suspension of the runner.

#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Once};

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::SIGTSTP;
use signal_hook::iterator::Signals;

use crate::{family, stop, tree};

/// With SIGCHLD ignored, which a parent can pass on to us, the kernel discards exit statuses.
pub(crate) fn notice_children() {
    static DONE: Once = Once::new();
    DONE.call_once(|| {
        if stop::is_ignored(libc::SIGCHLD) {
            // SAFETY: the call takes no pointer, and replaces no handler.
            unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
        }
    });
}

/// Our controlling terminal, if we have one.
pub(crate) fn terminal() -> Option<RawFd> {
    static TERMINAL: LazyLock<Option<File>> = LazyLock::new(|| File::open("/dev/tty").ok());
    TERMINAL.as_ref().map(AsRawFd::as_raw_fd)
}

/// For a new child. It is in a background process group, where using the terminal would stop it for
/// ever. Without one, opening `/dev/tty` fails, as it does in CI. This is a single system call.
pub(crate) fn leave_terminal(terminal: RawFd) {
    // SAFETY: this request takes no argument, and a bad descriptor only makes it fail.
    unsafe { libc::ioctl(terminal, libc::TIOCNOTTY) };
}

static IS_LENT: AtomicBool = AtomicBool::new(false);

/// Whether a child may have the terminal, which it may if we are the foreground job.
pub(crate) fn lend_terminal() -> bool {
    // SAFETY: neither call takes a pointer.
    let is_ours = terminal().is_some_and(|fd| unsafe { libc::tcgetpgrp(fd) == libc::getpgrp() });
    IS_LENT.fetch_or(is_ours, Ordering::SeqCst);
    is_ours
}

/// Makes us the foreground job again, after a child that took the terminal.
pub fn take_terminal_back() {
    if IS_LENT.swap(false, Ordering::SeqCst)
        && let Some(terminal) = terminal()
    {
        enter_foreground(terminal);
    }
}

fn enter_foreground(terminal: RawFd) {
    // SAFETY: these are plain system calls, and we have no handler for SIGTTOU to replace. That
    // signal would stop a background job that asks for the terminal.
    unsafe {
        let before = libc::signal(libc::SIGTTOU, libc::SIG_IGN);
        libc::tcsetpgrp(terminal, libc::getpgrp());
        libc::signal(libc::SIGTTOU, before);
    }
}

pub(crate) fn start_in_foreground(command: &mut Command) {
    if let Some(terminal) = terminal().filter(|_| lend_terminal()) {
        let enter = move || {
            enter_foreground(terminal);
            Ok(())
        };
        // SAFETY: between fork and exec it makes system calls, and touches no memory.
        unsafe { command.pre_exec(enter) };
    }
}

pub(crate) fn start_without(terminal: RawFd, command: &mut Command) {
    let leave = move || {
        leave_terminal(terminal);
        Ok(())
    };
    // SAFETY: between fork and exec it makes one system call, and touches no memory.
    unsafe { command.pre_exec(leave) };
}

/// Makes Ctrl-Z suspend our descendants too. The terminal only signals our own process group.
pub(crate) fn suspend_children_with_us() -> io::Result<()> {
    if stop::is_ignored(SIGTSTP) {
        return Ok(());
    }
    let mut signals = Signals::new([SIGTSTP])?;
    let suspend = move || signals.forever().for_each(|_| suspend());
    std::thread::Builder::new().spawn(suspend).map(drop)
}

fn suspend() {
    let _no_starts = family::hold_starts();
    let us = std::process::id() as i32;
    let send = |pid: &i32, signal| Pid::from_raw(*pid).map(|pid| kill_process(pid, signal));
    let mut stopped = Vec::new();
    // A process may have started another before its signal arrived.
    loop {
        // The warden must stay awake, in case we are killed while suspended.
        let found = tree::below(&|process| process.parent == us && !crate::warden::is(process.pid));
        let new = found.iter().map(|process| process.pid);
        let new: Vec<_> = new.filter(|pid| !stopped.contains(pid)).collect();
        if new.is_empty() {
            break;
        }
        new.iter().for_each(|pid| _ = send(pid, Signal::STOP));
        stopped.extend(new);
    }
    let _ = signal_hook::low_level::raise(libc::SIGSTOP);
    stopped.iter().for_each(|pid| _ = send(pid, Signal::CONT));
}
