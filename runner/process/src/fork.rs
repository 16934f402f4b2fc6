//! Doing a job in a fork of this process, which stays behind to report how the job ended.
//!
//! The caller must have no other threads.

#![allow(unsafe_code)]

use std::io::{self, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use rustix::io::retry_on_intr;
use rustix::process::{self as system, Pid, Resource, Rlimit, Signal, WaitOptions};

use crate::Status;

/// Runs `work`, which gives an exit status, in a fork. Both processes return that status, and
/// should exit with it. If the fork exits before `work` has returned, the error is its exit status.
/// If a signal kills it, the same signal kills this process.
///
/// Under a debugger, which would not follow the fork, `work` runs here.
pub fn guard(work: impl FnOnce() -> u8) -> io::Result<Result<u8, i32>> {
    if is_traced() {
        return Ok(Ok(work()));
    }
    let ((mut reader, mut writer), parent) = (io::pipe()?, system::getpid());
    let Some(child) = fork()? else {
        system::set_parent_process_death_signal(Some(Signal::KILL))?;
        if system::getppid() != Some(parent) {
            end_as(Status::Exit(1));
        }
        let status = work();
        return writer.write_all(&[status]).map(|()| Ok(status));
    };
    let code = match wait(child)? {
        Status::Exit(code) => code,
        killed => end_as(killed),
    };
    rustix::io::ioctl_fionbio(&reader, true)?;
    let mut said = [0];
    Ok(match (reader.read(&mut said), said) {
        // A tool such as valgrind may still object when the process exits.
        (Ok(1), [0]) => Ok(code as u8),
        (Ok(1), [status]) => Ok(status),
        _ => Err(code),
    })
}

/// Returns the child's id in the parent, and `None` in the child.
pub(crate) fn fork() -> io::Result<Option<Pid>> {
    crate::signals::notice_children();
    // SAFETY: this process has one thread, so the child finds no lock held.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        pid => Ok(Pid::from_raw(pid)),
    }
}

pub(crate) fn wait(child: Pid) -> io::Result<Status> {
    let ended = retry_on_intr(|| system::waitpid(Some(child), WaitOptions::empty()))?;
    let (_, status) = ended.ok_or(io::ErrorKind::NotFound)?;
    Ok(ExitStatus::from_raw(status.as_raw()).into())
}

/// Ends this process in the way that another ended.
pub fn end_as(status: Status) -> ! {
    let signal = match status {
        Status::Exit(code) => std::process::exit(code),
        Status::Signal(signal) => signal,
    };
    // Our core file would replace the one that matters.
    let none = Rlimit {
        current: Some(0),
        maximum: Some(0),
    };
    let _ = system::setrlimit(Resource::Core, none);
    // SAFETY: neither call takes a pointer, and the default action replaces no handler in use.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
    std::process::exit(128 + signal)
}

fn is_traced() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let tracer = status
        .lines()
        .find_map(|line| line.strip_prefix("TracerPid:"));
    tracer.is_some_and(|pid| pid.trim() != "0")
}
