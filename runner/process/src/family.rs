//! Starting children, and ending all that they started.
//!
//! A process is found again in three ways, since each can be shed: by its process group, by its
//! ancestry (the runner adopts orphans), and by a variable in its environment.

use std::collections::BTreeSet;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError, RwLock, RwLockWriteGuard};
use std::time::{Duration, Instant, SystemTime};

use rustix::process::{self as system, Pid, PidfdFlags, Resource, WaitOptions};

use crate::tree::{self, Process};
use crate::{Cut, Drain, Start, Status, backtrace, clock, signals, stop, wait_readable, warden};

/// The variable that marks our descendants. Its name is ours alone, so runs can nest.
pub(crate) static MARK: LazyLock<String> = LazyLock::new(|| {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    format!("HARNESS_OWNER_{}_{:x}", std::process::id(), now.as_nanos())
});
/// A file that is still being written after this is the test's own doing.
const LONGEST_BUSY_PAUSE: Duration = Duration::from_secs(2);
const SHORT_LIFE: Duration = Duration::from_millis(20);
static SUPERVISING: AtomicBool = AtomicBool::new(false);
/// Children that are no orphans: those we started, and those that the shell gave us.
static KNOWN: Mutex<BTreeSet<i32>> = Mutex::new(BTreeSet::new());
/// Shared from a start until the child is in `KNOWN`, so that it is not taken for an orphan.
static STARTING: RwLock<()> = RwLock::new(());

fn known() -> MutexGuard<'static, BTreeSet<i32>> {
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn hold_starts() -> RwLockWriteGuard<'static, ()> {
    STARTING.write().unwrap_or_else(PoisonError::into_inner)
}

/// Call it after writing a program. A child that another thread is starting shares all our open
/// files until its own program runs, and a file that is open for writing cannot be executed.
pub fn let_starts_finish() {
    drop(hold_starts());
}

/// While this lives, orphans come to us, and a warden ends our descendants should we be killed.
pub struct Supervisor(());

impl Supervisor {
    pub fn start() -> io::Result<Self> {
        // Each running test takes several descriptors, and `-j` may be in the hundreds.
        let mut files = system::getrlimit(Resource::Nofile);
        files.current = files.current.max(files.maximum.map(|most| most.min(8192)));
        let _ = system::setrlimit(Resource::Nofile, files);
        stop::prepare()?;
        signals::notice_children();
        system::set_child_subreaper(Some(system::getpid()))?;
        known().extend(tree::adopted());
        known().insert(warden::start()?);
        clock::start()?;
        signals::suspend_children_with_us()?;
        SUPERVISING.store(true, Ordering::SeqCst);
        Ok(Self(()))
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        if has_orphans() {
            let us = std::process::id() as i32;
            tree::kill_below(|process| process.parent == us && !known().contains(&process.pid));
            reap_orphans();
        }
        warden::dismiss();
    }
}

fn has_orphans() -> bool {
    SUPERVISING.load(Ordering::SeqCst) && {
        let children = tree::adopted();
        let known = known();
        children.iter().any(|pid| !known.contains(pid))
    }
}

fn reap_orphans() {
    if has_orphans() {
        let _no_starts = hold_starts();
        let orphans = tree::adopted()
            .into_iter()
            .filter(|pid| !known().contains(pid));
        for pid in orphans.filter_map(Pid::from_raw) {
            let _ = system::waitpid(Some(pid), WaitOptions::NOHANG);
        }
    }
}

/// A process group of ours, on the warden's list for as long as it has members.
struct Group {
    id: i32,
    _listed: warden::Listing,
}

type Groups = Arc<Mutex<Vec<Group>>>;

fn lock(groups: &Groups) -> MutexGuard<'_, Vec<Group>> {
    groups.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The processes of one test or helper. Dropping it ends them.
#[derive(Default)]
pub struct Family {
    /// The value of `MARK`; empty until a child starts.
    number: String,
    groups: Groups,
}

impl Family {
    /// Starts a child in a process group of its own.
    pub fn spawn(&mut self, mut command: Command) -> io::Result<Child> {
        command.process_group(0).env(&*MARK, self.number());
        if let Some(terminal) = signals::terminal() {
            signals::start_without(terminal, &mut command);
        }
        self.admit(|| command.spawn().map(|child| Pid::from_child(&child)))
    }

    /// As [`Family::spawn`], for a debugger. It reads our input, and is the terminal's foreground
    /// job until [`crate::take_terminal_back`].
    pub fn spawn_in_foreground(&mut self, mut command: Command) -> io::Result<Child> {
        command.process_group(0).env(&*MARK, self.number());
        command.stdin(std::process::Stdio::inherit());
        signals::start_in_foreground(&mut command);
        self.admit(|| command.spawn().map(|child| Pid::from_child(&child)))
    }

    /// As [`Family::spawn`], for a test's program.
    pub fn start(&mut self, mut start: Start) -> io::Result<Child> {
        let mark = (MARK.as_str().into(), Some(self.number().into()));
        start.variables.push(mark);
        // See `let_starts_finish`. The shell's redirections write programs too.
        let mut pause = Duration::from_millis(1);
        loop {
            match self.admit(|| start.spawn()) {
                Err(error)
                    if error.kind() == io::ErrorKind::ExecutableFileBusy
                        && pause < LONGEST_BUSY_PAUSE =>
                {
                    std::thread::sleep(pause)
                }
                started => return started,
            }
            pause *= 2;
        }
    }

    fn number(&mut self) -> &str {
        static FAMILIES: AtomicU64 = AtomicU64::new(0);
        if self.number.is_empty() {
            self.number = FAMILIES.fetch_add(1, Ordering::Relaxed).to_string();
        }
        &self.number
    }

    fn admit(&mut self, spawn: impl FnOnce() -> io::Result<Pid>) -> io::Result<Child> {
        signals::notice_children();
        let starting = STARTING.read();
        let pid = spawn()?;
        let id = pid.as_raw_pid();
        known().insert(id);
        drop(starting);
        lock(&self.groups).push(Group {
            id,
            _listed: warden::Listing::new(id),
        });
        Ok(Child {
            pid,
            ended: system::pidfd_open(pid, PidfdFlags::empty()).ok(),
            status: None,
            started: Instant::now(),
            handled_sigterm: false,
            groups: self.groups.clone(),
        })
    }

    fn membership(&self) -> impl Fn(&Process) -> bool + use<> {
        let groups: Vec<_> = lock(&self.groups).iter().map(|group| group.id).collect();
        let mark = format!("{}={}", *MARK, self.number);
        let us = std::process::id() as i32;
        move |process| {
            groups.contains(&process.group)
                || groups.contains(&process.pid)
                || process.parent == us
                    && process.has_variable(|variable| variable == mark.as_bytes())
        }
    }

    /// Where its processes stand now, if a debugger is installed.
    pub fn backtraces(&self) -> String {
        backtrace::of(&tree::below(&self.membership()))
    }

    /// Kills those of its processes that keep `pipe` from ending, and names them.
    pub fn end_writers(&self, pipe: impl AsFd) -> Vec<String> {
        let Ok(pipe) = rustix::fs::fstat(pipe) else {
            return Vec::new();
        };
        let mut writers = tree::below(&self.membership());
        writers.retain(|process| process.writes_to(pipe.st_ino));
        tree::kill_below(|process| writers.iter().any(|writer| writer.pid == process.pid))
    }

    /// Kills whatever still runs, and names it. The wait for it to go is bounded.
    pub fn end(&mut self) -> Vec<String> {
        let mut killed = Vec::new();
        if !self.number.is_empty() && (!lock(&self.groups).is_empty() || has_orphans()) {
            killed = tree::kill_below(self.membership());
            lock(&self.groups).clear();
            reap_orphans();
        }
        self.number.clear();
        killed
    }
}

impl Drop for Family {
    fn drop(&mut self) {
        self.end();
    }
}

pub struct Child {
    pid: Pid,
    /// Readable once it has ended; `None` before Linux 5.3.
    ended: Option<OwnedFd>,
    status: Option<Status>,
    started: Instant,
    handled_sigterm: bool,
    groups: Groups,
}

impl Child {
    /// How it ended, if it has.
    pub fn status(&mut self) -> Option<Status> {
        if self.status.is_none() {
            // This is the last chance to ask, but too dear for the shortest tests.
            if self.started.elapsed() > SHORT_LIFE {
                self.handled_sigterm |= tree::handles(self.pid.as_raw_pid(), libc::SIGTERM);
            }
            let (pid, status) = system::waitpid(Some(self.pid), WaitOptions::NOHANG).ok()??;
            self.status = Some(ExitStatus::from_raw(status.as_raw()).into());
            known().remove(&pid.as_raw_pid());
            // The number of an empty group may be given to a stranger.
            if system::test_kill_process_group(pid).is_err() {
                lock(&self.groups).retain(|group| group.id != pid.as_raw_pid());
            }
        }
        self.status
    }

    /// Whether it had a handler for SIGTERM when it ended.
    pub fn handled_sigterm(&self) -> bool {
        self.handled_sigterm
    }

    /// Waits for its end. After a [`Cut`] it still runs, until its family ends.
    pub fn wait(
        &mut self,
        drains: &mut [&mut Drain],
        deadline: Option<Instant>,
    ) -> Result<Status, Cut> {
        loop {
            if let Some(status) = self.wait_or(None, drains, deadline)? {
                return Ok(status);
            }
        }
    }

    /// Waits for its end, or until `other` is readable, which gives `None`.
    pub fn wait_or(
        &mut self,
        other: Option<BorrowedFd>,
        drains: &mut [&mut Drain],
        deadline: Option<Instant>,
    ) -> Result<Option<Status>, Cut> {
        let mut pause = Duration::from_micros(200);
        while self.status.is_none() {
            let fds: Vec<_> = other
                .into_iter()
                .chain(self.ended.as_ref().map(AsFd::as_fd))
                .collect();
            let next_look = self.ended.is_none().then(|| clock::now() + pause);
            let until = deadline.into_iter().chain(next_look).min();
            match wait_readable(&fds, drains, until) {
                Ok(0) if other.is_some() => return Ok(None),
                Err(cut) if cut == Cut::Stopped || until == deadline => return Err(cut),
                _ => pause = (pause * 2).min(Duration::from_millis(10)),
            }
            if self.status().is_some() && self.ended.is_none() {
                drains.iter_mut().for_each(|drain| drain.read());
            }
        }
        Ok(self.status)
    }

    /// Gives it a moment to end by itself, even after a stop.
    pub fn wait_briefly(&mut self, limit: Duration) -> Option<Status> {
        let give_up = Instant::now() + limit;
        while self.status().is_none() && Instant::now() < give_up {
            std::thread::sleep(Duration::from_micros(300));
        }
        self.status
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if self.status().is_none() {
            known().remove(&self.pid.as_raw_pid());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::deadline_in;

    fn shell(script: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        command
    }

    #[test]
    fn a_leftover_is_killed_and_named() {
        let mut family = Family::default();
        let mut child = family.spawn(shell("sleep 600 & exit 3")).unwrap();
        assert_eq!(child.wait(&mut [], None), Ok(Status::Exit(3)));
        let membership = family.membership();
        assert_eq!(family.end().len(), 1);
        assert!(tree::below(&membership).is_empty());
    }

    #[test]
    fn waiting_works_without_a_pidfd() {
        let mut family = Family::default();
        let mut child = family.spawn(shell("exec sleep 600")).unwrap();
        child.ended = None;
        assert_eq!(
            child.wait(&mut [], deadline_in(Some(Duration::from_millis(20)))),
            Err(Cut::TimedOut)
        );
        family.end();
        assert_eq!(child.wait(&mut [], None), Ok(Status::Signal(9)));
    }
}
