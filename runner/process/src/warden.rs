//! A small process that outlives a killed runner just long enough to end its descendants.
//!
//! It sleeps on a pipe that closes when the runner dies. The runner's live process groups are in a
//! memory file that both hold, so keeping the list current never wakes it.

use std::fs::File;
use std::io::{self, PipeWriter, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rustix::fs::{MemfdFlags, memfd_create};
use wait_timeout::ChildExt;

use crate::family::MARK;
use crate::{this_program, tree};

/// The hidden subcommand that must call [`serve`] with its one argument.
pub const SUBCOMMAND: &str = "__warden";

struct Warden {
    process: Child,
    _lifeline: PipeWriter,
    /// A process group in every four bytes, or 0.
    list: File,
    free: Vec<u64>,
    length: u64,
}

static WARDEN: Mutex<Option<Warden>> = Mutex::new(None);

fn warden() -> MutexGuard<'static, Option<Warden>> {
    WARDEN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Starts it, and returns its pid.
pub(crate) fn start() -> io::Result<i32> {
    let list = File::from(memfd_create("process groups", MemfdFlags::CLOEXEC)?);
    let (watched, lifeline) = io::pipe()?;
    let mut command = this_program();
    command.args([SUBCOMMAND, &MARK]).process_group(0);
    let process = command
        .stdin(watched)
        .stdout(list.try_clone()?)
        .stderr(Stdio::null())
        .spawn()?;
    let pid = process.id() as i32;
    *warden() = Some(Warden {
        process,
        _lifeline: lifeline,
        list,
        free: Vec::new(),
        length: 0,
    });
    Ok(pid)
}

pub(crate) fn is(pid: i32) -> bool {
    (warden().as_ref()).is_some_and(|warden| warden.process.id() as i32 == pid)
}

pub(crate) fn dismiss() {
    if let Some(mut warden) = warden().take() {
        let _ = warden.process.kill();
        // The wait takes four descriptors, and panics if it cannot have them.
        if io::pipe().and_then(|_held| io::pipe()).is_ok() {
            let _ = warden.process.wait_timeout(Duration::from_secs(1));
        }
    }
}

/// A process group's entry on the list.
pub(crate) struct Listing(Option<u64>);

impl Listing {
    pub fn new(group: i32) -> Self {
        Self(warden().as_mut().map(|warden| {
            let offset = warden.free.pop().unwrap_or(warden.length);
            warden.length = warden.length.max(offset + 4);
            let _ = warden.list.write_at(&group.to_ne_bytes(), offset);
            offset
        }))
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        if let (Some(offset), Some(warden)) = (self.0, warden().as_mut()) {
            let _ = warden.list.write_at(&[0; 4], offset);
            warden.free.push(offset);
        }
    }
}

/// The warden's whole life. `mark` names the variable that the runner's descendants carry.
pub fn serve(mark: &str) -> io::Result<()> {
    io::copy(&mut io::stdin(), &mut io::sink())?;
    let mut list = Vec::new();
    File::from(io::stdout().as_fd().try_clone_to_owned()?).read_to_end(&mut list)?;
    let listed = list
        .as_chunks()
        .0
        .iter()
        .map(|&bytes| i32::from_ne_bytes(bytes));
    let groups: Vec<_> = listed.filter(|&group| group != 0).collect();
    let mark = format!("{mark}=");
    tree::kill_below(|process| {
        groups.contains(&process.group)
            || process.has_variable(|variable| variable.starts_with(mark.as_bytes()))
    });
    Ok(())
}
