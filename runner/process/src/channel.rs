//! The line between the runner and a resident child: a request, perhaps with the three standard
//! streams to use for it, and then a status in reply, perhaps with details.

#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Stdio;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};

/// The longest request. It fits a socket's buffer, so sending never waits for the child.
pub const REQUEST_LIMIT: usize = 64 << 10;

/// How long a side that expects the other soon keeps looking, before it sleeps.
const SPIN: Duration = Duration::from_micros(200);

/// Returns once `socket` is readable, or after a moment. Waking a sleeping processor takes longer
/// than a small check does, so this pays wherever processors are to spare.
fn spin(socket: &UnixStream) {
    let give_up = Instant::now() + SPIN;
    let mut watched = [PollFd::new(socket, PollFlags::IN)];
    while poll(&mut watched, Some(&Timespec::default())) == Ok(0) && Instant::now() < give_up {
        std::hint::spin_loop();
    }
}

/// The runner's end.
pub struct Client(UnixStream);

impl Client {
    /// Also returns what the child needs as its standard input.
    pub fn new() -> io::Result<(Self, Stdio)> {
        let (ours, theirs) = UnixStream::pair()?;
        Ok((Self(ours), OwnedFd::from(theirs).into()))
    }

    /// Sends a request, which ends in its only newline.
    pub fn send(&mut self, request: &[u8], streams: Option<[BorrowedFd; 3]>) -> io::Result<()> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        if let Some(streams) = &streams {
            control.push(SendAncillaryMessage::ScmRights(streams));
        }
        let sent = sendmsg(
            &self.0,
            &[IoSlice::new(request)],
            &mut control,
            SendFlags::NOSIGNAL,
        )?;
        self.0.write_all(&request[sent..])
    }

    /// Looks for the reply for a moment, without sleeping.
    pub fn spin(&self) {
        spin(&self.0);
    }

    /// Call it once [`Client::fd`] is readable. `None` if the child has gone.
    pub fn reply(&mut self) -> Option<(u8, Vec<u8>)> {
        let mut head = [0; 3];
        self.0.read_exact(&mut head).ok()?;
        let mut details = vec![0; u16::from_ne_bytes([head[1], head[2]]).into()];
        self.0.read_exact(&mut details).ok()?;
        Some((head[0], details))
    }

    pub fn fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// The child's end.
pub struct Server {
    socket: UnixStream,
    own_streams: [OwnedFd; 3],
    redirected: bool,
    buffer: Vec<u8>,
}

impl Server {
    /// Takes the line from standard input, which then reads as empty.
    pub fn from_stdin() -> io::Result<Self> {
        let socket = io::stdin().as_fd().try_clone_to_owned()?.into();
        let own_streams = [
            File::open("/dev/null")?.into(),
            io::stdout().as_fd().try_clone_to_owned()?,
            io::stderr().as_fd().try_clone_to_owned()?,
        ];
        use_streams(&own_streams)?;
        Ok(Self {
            socket,
            own_streams,
            redirected: false,
            buffer: vec![0; REQUEST_LIMIT],
        })
    }

    /// The next request, with its streams in place. `None` once the runner has gone.
    pub fn request(&mut self) -> io::Result<Option<&[u8]>> {
        let mut length = 0;
        while !self.buffer[..length].ends_with(b"\n") {
            let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
            let mut control = RecvAncillaryBuffer::new(&mut space);
            let mut free = [IoSliceMut::new(&mut self.buffer[length..])];
            let receive = || {
                recvmsg(
                    &self.socket,
                    &mut free,
                    &mut control,
                    RecvFlags::CMSG_CLOEXEC,
                )
            };
            match rustix::io::retry_on_intr(receive)?.bytes {
                0 => return Ok(None),
                received => length += received,
            }
            for message in control.drain() {
                if let RecvAncillaryMessage::ScmRights(fds) = message
                    && let Ok(streams) = Vec::from_iter(fds).try_into()
                {
                    use_streams(&streams)?;
                    self.redirected = true;
                }
            }
        }
        Ok(Some(&self.buffer[..length]))
    }

    /// Looks for the next request for a moment, without sleeping.
    pub fn spin(&self) {
        spin(&self.socket);
    }

    pub fn reply(&mut self, status: u8) -> io::Result<()> {
        self.reply_with(status, &[])
    }

    /// Finishes the request's output, as the end of a process would, and replies.
    pub fn reply_with(&mut self, status: u8, details: &[u8]) -> io::Result<()> {
        let length = u16::try_from(details.len()).map_err(io::Error::other)?;
        let _reader_may_be_gone = io::stdout().flush();
        // SAFETY: a null pointer asks for all of C's streams, where a driver's output may wait.
        unsafe { libc::fflush(std::ptr::null_mut()) };
        if std::mem::take(&mut self.redirected) {
            use_streams(&self.own_streams)?;
        }
        self.socket
            .write_all(&[&[status][..], &length.to_ne_bytes(), details].concat())
    }
}

fn use_streams([stdin, stdout, stderr]: &[OwnedFd; 3]) -> io::Result<()> {
    dup2_stdin(stdin)?;
    dup2_stdout(stdout)?;
    Ok(dup2_stderr(stderr)?)
}
