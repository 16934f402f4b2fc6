//! Waiting with a deadline, while output is drained.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::{Drain, clock, stop};

/// Why a wait ended early.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cut {
    TimedOut,
    Stopped,
}

/// `None` is no limit.
pub fn deadline_in(limit: Option<Duration>) -> Option<Instant> {
    limit.and_then(|limit| clock::now().checked_add(limit))
}

/// Waits until one of `fds` is readable or closed, and returns its position. Whatever had been
/// written to `drains` by then has been read, unless they [stop at the end](Drain::stops_at_end).
pub fn wait_readable(
    fds: &[BorrowedFd],
    drains: &mut [&mut Drain],
    deadline: Option<Instant>,
) -> Result<usize, Cut> {
    loop {
        let left = deadline.map(|deadline| deadline.saturating_duration_since(clock::now()));
        // The kernel looks at them in order, so output is seen no later than the end that follows it.
        let mut watched: Vec<_> = (fds.iter().copied())
            .chain([stop::bell()])
            .chain(drains.iter().filter_map(|drain| drain.fd()))
            .map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN))
            .collect();
        let _interrupted = poll(
            &mut watched,
            left.and_then(|left| Timespec::try_from(left).ok()).as_ref(),
        );
        let ready: Vec<_> = watched.iter().map(|fd| !fd.revents().is_empty()).collect();
        let end = ready[..fds.len()].iter().position(|&ready| ready);
        let open = drains.iter_mut().filter(|drain| drain.fd().is_some());
        open.zip(&ready[fds.len() + 1..])
            .filter(|(drain, ready)| **ready && !(drain.stops_at_end && end.is_some()))
            .for_each(|(drain, _)| drain.read());
        if let Some(position) = end {
            return Ok(position);
        } else if stop::is_requested() {
            return Err(Cut::Stopped);
        } else if left == Some(Duration::ZERO) {
            return Err(Cut::TimedOut);
        }
    }
}

/// Opens a file for a redirection. Opening a FIFO blocks until its other end is opened.
pub fn open_within(
    path: &Path,
    options: &OpenOptions,
    deadline: Option<Instant>,
) -> Result<io::Result<File>, Cut> {
    if !path
        .metadata()
        .is_ok_and(|metadata| metadata.file_type().is_fifo())
    {
        return Ok(options.open(path));
    }
    let (done, signal) = match io::pipe() {
        Ok(pipe) => pipe,
        Err(error) => return Ok(Err(error)),
    };
    let (fifo, options) = (path.to_owned(), options.clone());
    let open = move || (options.open(fifo), drop(signal)).0;
    let opener = match std::thread::Builder::new().spawn(open) {
        Ok(opener) => opener,
        Err(error) => return Ok(Err(error)),
    };
    wait_readable(&[done.as_fd()], &mut [], deadline).inspect_err(|_| {
        // Being both ends for a moment lets the thread go.
        let _ = File::options()
            .read(true)
            .write(true)
            .custom_flags(libc::O_NONBLOCK)
            .open(path);
    })?;
    Ok(opener
        .join()
        .unwrap_or_else(|_| Err(io::Error::other("the opening thread panicked"))))
}
