//! Running a program while seeing every path that it and its descendants name.
//!
//! A seccomp filter stops a process before each system call that takes a path or reaches out of
//! the process in another way, and ptrace lets us read that call. All other calls run at full
//! speed. seccomp's own notifications would need no tracer, but a signal makes a call that waits
//! for one fail with EINTR, which programs do not expect of `stat`.

#![allow(unsafe_code)]

mod calls;

use std::io::{self, PipeWriter, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Command, ExitStatus};

use crate::Status;
use crate::fork::{end_as, fork, wait};

/// What a traced process is about to do. The call may still fail.
#[derive(Debug)]
pub enum Event {
    /// The path is absolute, and otherwise as the process wrote it.
    Path(Access, PathBuf),
    /// It wants to trace a process itself, as debuggers and LeakSanitizer do. That cannot work.
    Trace,
    /// Anything else that has inputs or effects, in words: `connects to the network`.
    Other(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Asks whether it exists, or what it is.
    Look,
    Read,
    List,
    Run,
    /// Writes the file from its start, through links.
    Overwrite,
    /// Changes or creates the file, through links, with a result that depends on what was there.
    Update,
    /// Removes the name, or puts another file in its place.
    Replace,
    /// Creates the name, or moves its file away, with a result that depends on what was there.
    Rename,
}

/// A program under trace. Its tracer is a fork of the caller, since processes that the program
/// leaves behind need one for as long as they live.
pub struct Traced {
    program: libc::pid_t,
    to_parent: PipeWriter,
    has_options: bool,
}

impl Traced {
    /// Returns in the fork only. The caller's own process waits, and ends as the fork tells it to.
    /// It must have no other threads. `command` is made in the fork, so that only it has the pipes.
    pub fn start<T>(command: impl FnOnce() -> io::Result<(Command, T)>) -> io::Result<(Self, T)> {
        let (mut from_tracer, to_parent) = io::pipe()?;
        if let Some(tracer) = fork()? {
            drop(to_parent);
            let mut raw = [0; 4];
            end_as(match from_tracer.read_exact(&mut raw) {
                Ok(()) => match i32::from_ne_bytes(raw) {
                    signal @ ..0 => Status::Signal(-signal),
                    code => Status::Exit(code),
                },
                Err(_) => wait(tracer)?,
            });
        }
        let (mut command, kept) = command()?;
        let Some(program) = fork()? else {
            // Where tracing is forbidden, the program runs all the same, and no event comes.
            if request(libc::PTRACE_TRACEME as _, 0, 0, 0) == 0 {
                let _ = signal_hook::low_level::raise(libc::SIGSTOP);
                calls::install_filter();
            }
            let error = command.exec();
            eprintln!("cannot start {}: {error}", command.get_program().display());
            end_as(Status::Exit(126));
        };
        let traced = Self {
            program: program.as_raw_pid(),
            to_parent,
            has_options: false,
        };
        Ok((traced, kept))
    }

    /// Reports events until the program ends. Each comes before its call is made.
    pub fn follow(&mut self, observe: &mut dyn FnMut(Event)) -> io::Result<Status> {
        loop {
            let (pid, status) = next_change()?;
            if libc::WIFSTOPPED(status) {
                self.resume(pid, status, observe);
            } else if pid == self.program {
                return Ok(ExitStatus::from_raw(status).into());
            }
        }
    }

    /// After the program's end: whether a process that it started still runs.
    pub fn has_leftovers(&self) -> bool {
        let flags = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT | libc::__WALL;
        // SAFETY: all zeros are a valid `siginfo_t`, and the call only fills it in.
        unsafe { libc::waitid(libc::P_ALL, 0, &mut std::mem::zeroed(), flags) == 0 }
    }

    /// Ends the caller's process with `status`. The fork stays for as long as leftovers need it.
    pub fn end(mut self, status: Status) -> ! {
        if self.has_leftovers() {
            let raw = match status {
                Status::Exit(code) => code,
                Status::Signal(signal) => -signal,
            };
            let _ = self.to_parent.write_all(&raw.to_ne_bytes());
            while self.follow(&mut drop).is_ok() {}
        }
        end_as(status)
    }

    fn resume(&mut self, pid: libc::pid_t, status: i32, observe: &mut dyn FnMut(Event)) {
        if !std::mem::replace(&mut self.has_options, true) {
            let options = libc::PTRACE_O_TRACESECCOMP
                | libc::PTRACE_O_TRACEFORK
                | libc::PTRACE_O_TRACEVFORK
                | libc::PTRACE_O_TRACECLONE
                | libc::PTRACE_O_TRACEEXEC
                | libc::PTRACE_O_EXITKILL;
            request(libc::PTRACE_SETOPTIONS as _, pid, 0, options as usize);
        }
        let mut signal = 0;
        match (status >> 16, libc::WSTOPSIG(status)) {
            (libc::PTRACE_EVENT_SECCOMP, _) => calls::describe(pid, observe),
            (libc::PTRACE_EVENT_EXEC, _) => calls::describe_loaded(pid, observe),
            // Each new process begins with SIGSTOP.
            (1.., _) | (_, libc::SIGSTOP) => {}
            (_, received) => signal = received,
        }
        request(libc::PTRACE_CONT as _, pid, 0, signal as usize);
    }
}

/// For the requests that take no pointer into our memory.
fn request(request: libc::c_long, pid: libc::pid_t, address: usize, data: usize) -> libc::c_long {
    // SAFETY: none of the requests that this is used for reads or writes our memory.
    unsafe { libc::syscall(libc::SYS_ptrace, request, pid, address, data) }
}

fn next_change() -> io::Result<(libc::pid_t, i32)> {
    let mut status = 0;
    loop {
        // SAFETY: `status` outlives the call.
        match unsafe { libc::waitpid(-1, &mut status, libc::__WALL) } {
            -1 if io::Error::last_os_error().kind() == io::ErrorKind::Interrupted => {}
            -1 => return Err(io::Error::last_os_error()),
            pid => return Ok((pid, status)),
        }
    }
}
