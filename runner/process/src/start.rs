//! Starting a test's program.
//!
//! `std::process::Command` copies and sorts the whole environment for each child, and glibc maps a
//! new stack for it, which stalls all our threads. Together that costs half as much again as a
//! trivial test does, so the shell starts its programs here. All other children take the usual way.

#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::{CString, OsStr, OsString, c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::LazyLock;
use std::{io, ptr};

use rustix::io::retry_on_intr;
use rustix::process::{Pid, WaitOptions, waitpid};

use crate::{signals, stop};

/// The stack of a child until its program runs.
const STACK_BYTES: usize = 32 << 10;

/// Our own environment, which never changes: each name, with its `NAME=value`.
static INHERITED: LazyLock<BTreeMap<OsString, CString>> = LazyLock::new(|| {
    let entry = |(name, value): (OsString, OsString)| {
        let assignment = assignment(&name, &value).ok()?;
        Some((name, assignment))
    };
    std::env::vars_os().filter_map(entry).collect()
});

/// A program, and all that it starts with.
pub struct Start<'a> {
    pub file: &'a Path,
    /// They begin with the name that it is to see as its own.
    pub words: Vec<OsString>,
    /// Whether `variables` change our environment, or are all of it.
    pub inherits: bool,
    /// In order; `None` unsets.
    pub variables: Vec<(OsString, Option<OsString>)>,
    pub folder: &'a Path,
    pub streams: [BorrowedFd<'a>; 3],
    pub umask: Option<u32>,
    /// It becomes the terminal's foreground job, until [`crate::take_terminal_back`].
    pub takes_terminal: bool,
}

/// What the child reads from our memory, and where it leaves the error if it cannot go on.
struct Orders {
    file: CString,
    words: Vec<*const c_char>,
    variables: Vec<*const c_char>,
    folder: CString,
    streams: [c_int; 3],
    umask: Option<u32>,
    terminal: Option<c_int>,
    takes_terminal: bool,
    signal_mask: MaybeUninit<libc::sigset_t>,
    error: Option<io::Error>,
}

fn assignment(name: &OsStr, value: &OsStr) -> io::Result<CString> {
    let mut bytes = Vec::with_capacity(name.len() + value.len() + 2);
    for part in [name.as_bytes(), b"=", value.as_bytes()] {
        bytes.extend(part);
    }
    Ok(CString::new(bytes)?)
}

fn c_string(text: impl AsRef<OsStr>) -> io::Result<CString> {
    Ok(CString::new(text.as_ref().as_bytes())?)
}

fn pointers<'a>(strings: impl Iterator<Item = &'a CString>) -> Vec<*const c_char> {
    let each = strings.map(|string| string.as_ptr());
    each.chain([ptr::null()]).collect()
}

impl Start<'_> {
    /// Starts it as the leader of a new process group.
    pub(crate) fn spawn(&self) -> io::Result<Pid> {
        let changes = self.variables.iter();
        let changes: BTreeMap<_, _> = changes.map(|(name, value)| (name, value)).collect();
        let set = (changes.iter())
            .filter_map(|(name, value)| Some(assignment(name, value.as_ref()?)))
            .collect::<io::Result<Vec<_>>>()?;
        let kept = (self
            .inherits
            .then(|| INHERITED.iter())
            .into_iter()
            .flatten())
        .filter(|(name, _)| changes.keys().all(|changed| changed != name))
        .map(|(_, assignment)| assignment);
        let words = self.words.iter().map(c_string);
        let words = words.collect::<io::Result<Vec<_>>>()?;
        let mut orders = Orders {
            file: c_string(self.file)?,
            words: pointers(words.iter()),
            variables: pointers(kept.chain(&set)),
            folder: c_string(self.folder)?,
            streams: self.streams.map(|stream| stream.as_raw_fd()),
            umask: self.umask,
            terminal: signals::terminal(),
            takes_terminal: self.takes_terminal && signals::lend_terminal(),
            signal_mask: MaybeUninit::uninit(),
            error: None,
        };
        let pid = clone(&mut orders)?;
        match orders.error {
            None => Ok(pid),
            Some(error) => {
                let _ = retry_on_intr(|| waitpid(Some(pid), WaitOptions::empty()));
                Err(error)
            }
        }
    }
}

/// Returns once the child runs its program or has given up.
fn clone(orders: &mut Orders) -> io::Result<Pid> {
    let mut stack = [const { MaybeUninit::<u128>::uninit() }; STACK_BYTES / 16];
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
    let mut all = MaybeUninit::uninit();
    // SAFETY: with CLONE_VFORK this thread sleeps for as long as the child shares our memory, so
    // `stack`, `orders` and this thread's errno are the child's alone. Signals are blocked, so that
    // none of our handlers runs in it. Each signal set is filled in before it is read.
    let (pid, error) = unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(
            libc::SIG_SETMASK,
            all.as_ptr(),
            orders.signal_mask.as_mut_ptr(),
        );
        let top = stack.as_mut_ptr_range().end;
        let pid = libc::clone(child, top.cast(), flags, ptr::from_mut(orders).cast());
        let error = io::Error::last_os_error();
        libc::pthread_sigmask(
            libc::SIG_SETMASK,
            orders.signal_mask.as_ptr(),
            ptr::null_mut(),
        );
        (pid, error)
    };
    Pid::from_raw(pid.max(0)).ok_or(error)
}

/// The child's whole life. Other threads use its memory, so it must not allocate, lock or panic.
extern "C" fn child(orders: *mut c_void) -> c_int {
    // SAFETY: `clone` passes its `Orders`, whose pointers lead to strings that outlive that call, in
    // lists that end in a null pointer. Every function here is one system call. The streams are
    // above 2, since Rust starts with those three open, so no `dup2` overwrites a later one's source.
    unsafe {
        let orders = &mut *orders.cast::<Orders>();
        for signal in stop::HANDLED {
            if libc::signal(signal, libc::SIG_DFL) == libc::SIG_IGN {
                libc::signal(signal, libc::SIG_IGN);
            }
        }
        // Rust ignores it in us, and a program expects to die of it.
        libc::signal(libc::SIGPIPE, libc::SIG_DFL);
        if let Some(mask) = orders.umask {
            libc::umask(mask);
        }
        let is_leader = libc::setpgid(0, 0) == 0;
        match orders.terminal {
            Some(terminal) if orders.takes_terminal => {
                _ = libc::tcsetpgrp(terminal, libc::getpid())
            }
            Some(terminal) => signals::leave_terminal(terminal),
            None => {}
        }
        if is_leader
            && (0..)
                .zip(orders.streams)
                .all(|(to, from)| libc::dup2(from, to) == to)
            && libc::chdir(orders.folder.as_ptr()) == 0
        {
            libc::sigprocmask(
                libc::SIG_SETMASK,
                orders.signal_mask.as_ptr(),
                ptr::null_mut(),
            );
            libc::execve(
                orders.file.as_ptr(),
                orders.words.as_ptr(),
                orders.variables.as_ptr(),
            );
        }
        orders.error = Some(io::Error::last_os_error());
        libc::_exit(127)
    }
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::os::fd::AsFd;

    use super::*;
    use crate::{Capture, Family, Status};

    fn run(words: &[&str], change: impl FnOnce(&mut Start)) -> io::Result<(Status, String)> {
        let (null, mut capture) = (File::open("/dev/null")?, Capture::new(1 << 20)?);
        let [stdout, stderr] = capture.writers.each_ref().map(AsFd::as_fd);
        let mut start = Start {
            file: Path::new(words[0]),
            words: words.iter().map(OsString::from).collect(),
            inherits: true,
            variables: Vec::new(),
            folder: Path::new("/"),
            streams: [null.as_fd(), stdout, stderr],
            umask: None,
            takes_terminal: false,
        };
        change(&mut start);
        let mut family = Family::default();
        let mut child = family.start(start)?;
        let status = child.wait(&mut capture.drains.each_mut(), None).unwrap();
        let [stdout, _] = capture.take();
        Ok((status, stdout))
    }

    #[test]
    fn a_program_gets_its_name_folder_mask_and_process_group() {
        let script = "echo $0; pwd; umask; kill -0 -$$ && exit 7";
        let ended = run(&["/bin/sh", "-c", script], |start| {
            start.words[0] = "other".into();
            (start.folder, start.umask) = (Path::new("/dev"), Some(0o61));
        });
        assert_eq!(
            ended.unwrap(),
            (Status::Exit(7), "other\n/dev\n0061\n".into())
        );
    }

    #[test]
    fn the_last_change_of_a_variable_counts() {
        let changes = [("A", Some("1")), ("PATH", None), ("A", Some("2"))];
        for inherits in [true, false] {
            let (_, listing) = run(&["/usr/bin/env"], |start| {
                let own =
                    |(name, value): (&str, Option<&str>)| (name.into(), value.map(Into::into));
                (start.inherits, start.variables) = (inherits, changes.map(own).into());
            })
            .unwrap();
            let named = |name| Vec::from_iter(listing.lines().filter(|l| l.starts_with(name)));
            assert_eq!((named("A="), named("PATH=")), (vec!["A=2"], vec![]));
            assert_eq!(named("CARGO_PKG_NAME=").len(), usize::from(inherits));
        }
    }

    #[test]
    fn signals_reach_it_as_in_a_shell() {
        for signal in [libc::SIGPIPE, libc::SIGTERM] {
            let ended = run(&["/bin/sh", "-c", &format!("kill -{signal} $$")], |_| ());
            assert_eq!(ended.unwrap().0, Status::Signal(signal));
        }
    }

    #[test]
    fn what_cannot_start_is_an_error_and_no_status() {
        let kind = |ended: io::Result<_>| ended.unwrap_err().kind();
        assert_eq!(
            kind(run(&["/dev/null"], |_| ())),
            io::ErrorKind::PermissionDenied
        );
        assert_eq!(
            kind(run(&["/bin/sh", "a\0b"], |_| ())),
            io::ErrorKind::InvalidInput
        );
        let elsewhere = run(&["/bin/sh"], |start| start.folder = Path::new("/no/such"));
        assert_eq!(kind(elsewhere), io::ErrorKind::NotFound);
    }
}
