//! Children's output, in bounded memory.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Seek, SeekFrom, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;

/// The head and the tail of a stream of any length.
#[derive(Clone, Debug)]
pub struct Clipped {
    half: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total: u64,
}

impl Clipped {
    pub fn new(limit: usize) -> Self {
        Self {
            half: limit / 2,
            head: Vec::new(),
            tail: VecDeque::new(),
            total: 0,
        }
    }

    /// Of a file from `start` on, without reading its middle.
    pub fn of_file(path: &Path, start: u64, limit: usize) -> io::Result<Self> {
        let (mut file, mut clipped) = (File::open(path)?, Self::new(limit));
        let (half, end) = (clipped.half as u64, file.metadata()?.len());
        let middle = end.saturating_sub(start).saturating_sub(2 * half);
        for offset in [start, start + half + middle] {
            let mut part = Vec::new();
            file.seek(SeekFrom::Start(offset))?;
            (&file).take(half).read_to_end(&mut part)?;
            clipped.push(&part);
        }
        clipped.total += middle;
        Ok(clipped)
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;
        let (head, rest) = bytes.split_at(bytes.len().min(self.half - self.head.len()));
        self.head.extend(head);
        let rest = &rest[rest.len().saturating_sub(self.half)..];
        self.tail
            .drain(..(self.tail.len() + rest.len()).saturating_sub(self.half));
        self.tail.extend(rest);
    }

    /// What was kept, with a line in place of what was not.
    pub fn into_text(self) -> String {
        let mut bytes = self.head;
        let cut = self.total - (bytes.len() + self.tail.len()) as u64;
        if cut > 0 {
            bytes.extend(format!("\n[... {cut} bytes cut ...]\n").bytes());
        }
        bytes.extend(self.tail);
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// As [`Clipped::into_text`], and starts afresh.
    pub fn take(&mut self) -> String {
        std::mem::replace(self, Self::new(self.half * 2)).into_text()
    }
}

/// A pipe that is read while we wait, so that its writer never blocks.
pub struct Drain {
    pipe: Option<PipeReader>,
    pub kept: Clipped,
    /// Gets all that comes, and not only what is kept.
    pub copy_to: Option<Box<dyn Write + Send>>,
    /// What the pipe holds when a wait ends is left for the next wait.
    pub stops_at_end: bool,
    close_after: u64,
}

impl Drain {
    /// Keeps `limit` bytes of what comes.
    pub fn keeping(pipe: PipeReader, limit: usize) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&pipe, true)?;
        Ok(Self {
            pipe: Some(pipe),
            kept: Clipped::new(limit),
            copy_to: None,
            stops_at_end: false,
            close_after: u64::MAX,
        })
    }

    /// Throws away `bytes` bytes, and then closes the pipe.
    pub fn discarding(pipe: PipeReader, bytes: u64) -> io::Result<Self> {
        Ok(Self {
            close_after: bytes,
            ..Self::keeping(pipe, 0)?
        })
    }

    /// Takes bytes as if they had come through the pipe.
    pub fn push(&mut self, bytes: &[u8]) {
        self.kept.push(bytes);
        if self.kept.half > 0 {
            crate::echo::write(bytes);
        }
        let _ = self.copy_to.as_mut().map(|copy| copy.write_all(bytes));
    }

    /// Whether it closed the pipe on a writer that would not end.
    pub fn overflowed(&self) -> bool {
        self.kept.total > self.close_after
    }

    pub(crate) fn fd(&self) -> Option<BorrowedFd<'_>> {
        self.pipe.as_ref().map(AsFd::as_fd)
    }

    /// Reads what is there now: at most what a pipe can hold, however fast its writer is.
    pub(crate) fn read(&mut self) {
        let mut buffer = [MaybeUninit::uninit(); 16 << 10];
        for _ in 0..64 {
            let Some(pipe) = &self.pipe else { return };
            match rustix::io::read(pipe, &mut buffer) {
                Ok(([], _)) => self.pipe = None,
                Ok((bytes, unused)) => {
                    self.push(bytes);
                    if self.overflowed() {
                        self.pipe = None;
                    } else if !unused.is_empty() {
                        return;
                    }
                }
                Err(_) => return,
            }
        }
    }
}

/// Pipes for standard output and standard error that outlive any one child. Nothing waits for
/// their end, so a leftover process that holds them delays nothing.
pub struct Capture {
    pub drains: [Drain; 2],
    pub writers: [PipeWriter; 2],
}

impl Capture {
    /// Keeps `limit` bytes of each stream.
    pub fn new(limit: usize) -> io::Result<Self> {
        let (stdout, stderr) = (io::pipe()?, io::pipe()?);
        Ok(Self {
            drains: [
                Drain::keeping(stdout.0, limit)?,
                Drain::keeping(stderr.0, limit)?,
            ],
            writers: [stdout.1, stderr.1],
        })
    }

    /// Reads what has been written since the last wait.
    pub fn catch_up(&mut self) {
        self.drains.iter_mut().for_each(Drain::read);
    }

    /// Standard output and standard error since the last call.
    pub fn take(&mut self) -> [String; 2] {
        self.drains.each_mut().map(|drain| {
            drain.copy_to = None;
            drain.kept.take()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_the_head_and_the_tail() {
        let mut clipped = Clipped::new(8);
        clipped.push(b"abcdef");
        assert_eq!(clipped.clone().into_text(), "abcdef");
        clipped.push(b"ghijklmnop");
        clipped.push(b"q");
        assert_eq!(clipped.take(), "abcd\n[... 9 bytes cut ...]\nnopq");
        assert_eq!(clipped.take(), "");
    }
}
