//! Reading the process tree from `/proc`, and ending a part of it.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{Read, Seek};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

/// How long the killed get to disappear. A process stuck in a driver never does.
const KILL_WAIT: Duration = Duration::from_secs(5);

#[derive(Clone, Debug)]
pub(crate) struct Process {
    pub pid: i32,
    pub parent: i32,
    pub group: i32,
    pub name: String,
    pub is_zombie: bool,
}

impl Process {
    fn read(pid: i32) -> Option<Self> {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let (name, rest) = stat.split_once('(')?.1.rsplit_once(')')?;
        let fields: Vec<_> = rest.split_whitespace().collect();
        Some(Self {
            pid,
            parent: fields.get(1)?.parse().ok()?,
            group: fields.get(2)?.parse().ok()?,
            name: name.to_owned(),
            // A process whose first thread has ended reads as a zombie while its others run.
            is_zombie: matches!(fields[0], "Z" | "X")
                && fields.get(17).is_none_or(|&n| n == "1" || n == "0"),
        })
    }

    /// Whether it holds the writing end of the pipe with this inode.
    pub fn writes_to(&self, pipe: u64) -> bool {
        let name = format!("pipe:[{pipe}]");
        let descriptors = fs::read_dir(format!("/proc/{}/fd", self.pid))
            .into_iter()
            .flatten()
            .flatten();
        descriptors.into_iter().any(|descriptor| {
            let is_writable = descriptor
                .metadata()
                .is_ok_and(|link| !link.permissions().readonly());
            is_writable
                && descriptor
                    .path()
                    .read_link()
                    .is_ok_and(|target| target == *name)
        })
    }

    /// Whether it was started with a variable whose `NAME=value` passes `test`.
    pub fn has_variable(&self, test: impl Fn(&[u8]) -> bool) -> bool {
        let environment = fs::read(format!("/proc/{}/environ", self.pid)).unwrap_or_default();
        environment.split(|&byte| byte == 0).any(test)
    }
}

/// Whether a process, which may be a zombie, has a handler for `signal`.
pub(crate) fn handles(pid: i32, signal: i32) -> bool {
    let status = fs::read(format!("/proc/{pid}/status")).unwrap_or_default();
    let status = String::from_utf8_lossy(&status);
    let mask = status.lines().find_map(|line| line.strip_prefix("SigCgt:"));
    let mask = mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
}

pub(crate) fn all() -> Vec<Process> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries
        .filter_map(|entry| Process::read(entry.file_name().to_str()?.parse().ok()?))
        .collect()
}

/// The living processes that `is_root` picks, and then their descendants.
pub(crate) fn below(is_root: &impl Fn(&Process) -> bool) -> Vec<Process> {
    let (mut found, mut others): (Vec<_>, Vec<_>) = all().into_iter().partition(is_root);
    loop {
        let pids: HashSet<_> = found.iter().map(|process| process.pid).collect();
        found.extend(others.extract_if(.., |process| pids.contains(&process.parent)));
        if found.len() == pids.len() {
            found.retain(|process| !process.is_zombie);
            return found;
        }
    }
}

/// Kills what [`below`] finds until nothing is left or the time is up, and names what it killed.
pub(crate) fn kill_below(is_root: impl Fn(&Process) -> bool) -> Vec<String> {
    let give_up = Instant::now() + KILL_WAIT;
    let mut killed = HashSet::new();
    let mut names = Vec::new();
    let mut pause = Duration::from_micros(500);
    loop {
        let living = below(&is_root);
        if living.is_empty() {
            return names;
        }
        if Instant::now() > give_up {
            names.extend(
                living
                    .iter()
                    .map(|left| format!("{} outlived SIGKILL", left.name)),
            );
            return names;
        }
        for process in living {
            if let Some(pid) = Pid::from_raw(process.pid) {
                let _gone_already = kill_process(pid, Signal::KILL);
            }
            if killed.insert(process.pid) {
                names.push(format!("{} (pid {})", process.name, process.pid));
            }
        }
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(100));
    }
}

/// The children of our first thread, to which the kernel hands orphans. Far cheaper than [`all`].
pub(crate) fn adopted() -> Vec<i32> {
    static US: LazyLock<u32> = LazyLock::new(std::process::id);
    // It is read after every test, and each read from its start lists them afresh.
    static LIST: LazyLock<Option<Mutex<File>>> = LazyLock::new(|| {
        let file = File::open(format!("/proc/{0}/task/{0}/children", *US));
        file.ok().map(Mutex::new)
    });
    let listed = LIST.as_ref().and_then(|file| {
        let (mut file, mut list) = (file.lock().ok()?, String::with_capacity(256));
        file.rewind().ok()?;
        // A `File` itself would first ask for its size and position.
        (&*file).take(u64::MAX).read_to_string(&mut list).ok()?;
        Some(list)
    });
    match listed {
        Some(list) => list
            .split_whitespace()
            .filter_map(|pid| pid.parse().ok())
            .collect(),
        // The file depends on a kernel option.
        None => all()
            .iter()
            .filter(|child| child.parent == *US as i32)
            .map(|child| child.pid)
            .collect(),
    }
}
