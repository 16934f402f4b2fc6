//! The line between the runner and a resident child: a request, perhaps with the three standard
//! streams to use for it, and then a reply. One more request may be sent before that reply has come.

#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, BufReader, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Stdio;
use std::time::Duration;

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};

use crate::mailbox::{Mailbox, Slots};

/// The longest request. Two fit a socket's buffer, so sending never waits for the child.
pub const REQUEST_LIMIT: usize = 64 << 10;

/// The runner's end.
pub struct Client {
    /// Buffered, so that a short reply takes one read.
    socket: BufReader<UnixStream>,
    mailbox: Option<Mailbox>,
    requests: usize,
    replies: usize,
}

impl Client {
    /// Also returns what the child needs as its standard input.
    pub fn new() -> io::Result<(Self, Stdio)> {
        let (socket, theirs) = UnixStream::pair()?;
        let client = Self {
            socket: BufReader::new(socket),
            mailbox: None,
            requests: 0,
            replies: 0,
        };
        Ok((client, OwnedFd::from(theirs).into()))
    }

    /// Sends a request, which ends in its only newline. One with `streams` must be the only one under way.
    pub fn send(&mut self, request: &[u8], streams: Option<[BorrowedFd; 3]>) -> io::Result<()> {
        self.requests += 1;
        if let Some(mailbox) = &self.mailbox {
            mailbox.slots(self.requests).request.close();
        }
        self.write(request, streams.as_ref().map_or(&[], |streams| streams))
    }

    /// As [`Self::send`], where processors are to spare for both sides to wait without sleeping.
    pub fn send_quickly(&mut self, request: &[u8]) -> io::Result<()> {
        self.requests += 1;
        let Some(mailbox) = &self.mailbox else {
            let Ok((mailbox, file)) = Mailbox::new() else {
                return self.write(request, &[]);
            };
            self.mailbox = Some(mailbox);
            return self.write(request, &[file.as_fd()]);
        };
        let slots = mailbox.slots(self.requests);
        slots.reply.open();
        match slots.request.put(request) {
            true => Ok(()),
            false => self.write(request, &[]),
        }
    }

    fn write(&mut self, request: &[u8], files: &[BorrowedFd]) -> io::Result<()> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        if !files.is_empty() {
            control.push(SendAncillaryMessage::ScmRights(files));
        }
        let socket = self.socket.get_mut();
        let sent = sendmsg(
            &socket,
            &[IoSlice::new(request)],
            &mut control,
            SendFlags::NOSIGNAL,
        )?;
        socket.write_all(&request[sent..])
    }

    /// Begins each wait: looks for the next reply for a moment. After `None`, it comes through
    /// [`Self::reply`].
    pub fn quick_reply(&mut self) -> Option<Vec<u8>> {
        self.replies += 1;
        if !self.socket.buffer().is_empty() {
            return self.reply();
        }
        let slots = self.mailbox.as_ref()?.slots(self.replies);
        Some(slots.reply.take()?.collect())
    }

    /// Call it once [`Client::fd`] is readable. `None` if the child has gone.
    pub fn reply(&mut self) -> Option<Vec<u8>> {
        let mut length = [0; 2];
        self.socket.read_exact(&mut length).ok()?;
        let mut reply = vec![0; u16::from_ne_bytes(length).into()];
        self.socket.read_exact(&mut reply).ok()?;
        Some(reply)
    }

    pub fn fd(&self) -> BorrowedFd<'_> {
        self.socket.get_ref().as_fd()
    }
}

/// The child's end.
pub struct Server {
    socket: UnixStream,
    mailbox: Option<Mailbox>,
    /// The runner was looking for the reply when the current request arrived.
    may_spin: bool,
    own_streams: [OwnedFd; 3],
    redirected: bool,
    buffer: Vec<u8>,
    /// The part of the buffer that came after the current request.
    unread: Range<usize>,
    requests: usize,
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
            mailbox: None,
            may_spin: false,
            own_streams,
            redirected: false,
            buffer: vec![0; REQUEST_LIMIT],
            unread: 0..0,
            requests: 0,
        })
    }

    /// The next request, with its streams in place. `None` once the runner has gone.
    pub fn request(&mut self) -> io::Result<Option<&[u8]>> {
        self.requests += 1;
        self.buffer.copy_within(self.unread.clone(), 0);
        let slots = self.mailbox.as_ref().map(|it| it.slots(self.requests));
        let quick = slots.and_then(|it| it.request.take());
        let places = quick.into_iter().flatten().zip(&mut self.buffer);
        let mut length = self.unread.len() + places.map(|(byte, place)| *place = byte).count();
        let end = loop {
            if let Some(newline) = memchr::memchr(b'\n', &self.buffer[..length]) {
                break newline + 1;
            }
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
                let RecvAncillaryMessage::ScmRights(files) = message else {
                    continue;
                };
                match Vec::from_iter(files).try_into() {
                    Ok(streams) => {
                        use_streams(&streams)?;
                        self.redirected = true;
                    }
                    Err(files) => self.mailbox = files.first().map(Mailbox::map).transpose()?,
                }
            }
        };
        self.unread = end..length;
        self.may_spin = self.slots().is_some_and(|it| it.reply.is_open());
        Ok(Some(&self.buffer[..end]))
    }

    fn slots(&self) -> Option<&Slots> {
        Some(self.mailbox.as_ref()?.slots(self.requests))
    }

    /// Whether the current request came with streams of its own.
    pub fn is_redirected(&self) -> bool {
        self.redirected
    }

    /// Returns once the runner has read all output so far, so that it cannot mix with the next request's.
    pub fn wait_until_output_is_read(&self) {
        flush_output();
        let is_unread = |pipe| rustix::io::ioctl_fionread(pipe).is_ok_and(|bytes| bytes > 0);
        while self.own_streams[1..].iter().any(is_unread) {
            // The runner reads no pipe while it looks into the mailbox.
            self.slots().iter().for_each(|it| it.reply.close());
            std::thread::sleep(Duration::from_micros(20));
        }
    }

    /// Finishes the request's output, as the end of a process would, and replies.
    pub fn reply(&mut self, reply: &[u8]) -> io::Result<()> {
        let length = u16::try_from(reply.len()).map_err(io::Error::other)?;
        flush_output();
        if std::mem::take(&mut self.redirected) {
            use_streams(&self.own_streams)?;
        }
        if let Some(slots) = self.slots().filter(|_| self.may_spin) {
            slots.request.open();
            if slots.reply.put(reply) {
                return Ok(());
            }
        }
        self.socket
            .write_all(&[&length.to_ne_bytes(), reply].concat())
    }
}

fn flush_output() {
    let _reader_may_be_gone = io::stdout().flush();
    // SAFETY: a null pointer asks for all of C's streams, where a driver's output may wait.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}

fn use_streams([stdin, stdout, stderr]: &[OwnedFd; 3]) -> io::Result<()> {
    dup2_stdin(stdin)?;
    dup2_stdout(stdout)?;
    Ok(dup2_stderr(stderr)?)
}
