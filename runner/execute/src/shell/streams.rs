//! Where a command's three streams lead.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;

use harness_model::text::to_os;
use harness_process::{Family, open_within};

use super::{Halt, Redirect, Shell, Word};

/// What any pipe takes without a reader.
const PIPE_ROOM: usize = 4096;

#[derive(Clone, Debug)]
pub(super) enum Stream {
    Null,
    /// The shell's capture of standard output (0) or standard error (1).
    Captured(usize),
    /// A file or a pipe.
    Open(Arc<File>),
}

impl Stream {
    pub fn of(fd: impl Into<OwnedFd>) -> Self {
        Self::Open(Arc::new(fd.into().into()))
    }
}

pub(super) type Streams = [Stream; 3];

pub(super) const UNREDIRECTED: Streams = [Stream::Null, Stream::Captured(0), Stream::Captured(1)];

impl Shell<'_> {
    /// Applies redirections from left to right. The inner error is a file that cannot be opened.
    pub(super) fn redirect(
        &mut self,
        streams: &mut Streams,
        redirects: &[Redirect],
    ) -> Result<Result<(), String>, Halt> {
        for redirect in redirects {
            let (stream, file, mut options) = match redirect {
                Redirect::Copy { stream, from } => {
                    streams[*stream] = streams[*from].clone();
                    continue;
                }
                Redirect::Read(file) => (0, file, File::options()),
                Redirect::Write { stream, file, .. } => (*stream, file, File::options()),
            };
            match redirect {
                Redirect::Write { append, .. } => options
                    .create(true)
                    .write(true)
                    .append(*append)
                    .truncate(!append),
                _ => options.read(true),
            };
            let name = self.one_path(file)?;
            // By these names, the runner would open its own streams.
            streams[stream] = match ["/dev/stdin", "/dev/stdout", "/dev/stderr"]
                .iter()
                .position(|own| *own == name)
            {
                Some(own) => streams[own].clone(),
                None => {
                    match open_within(&self.state.cwd.join(to_os(&name)), &options, self.deadline)?
                    {
                        Ok(file) => Stream::of(file),
                        Err(error) => return Ok(Err(format!("cannot open {name}: {error}"))),
                    }
                }
            };
        }
        Ok(Ok(()))
    }

    fn one_path(&self, file: &Word) -> Result<String, Halt> {
        let paths: Result<[String; 1], _> = file.expand(&self.state.cwd).try_into();
        paths.map(|[path]| path).map_err(|_| {
            Halt::Broken(format!(
                "`{}` matches several files to redirect to",
                file.text
            ))
        })
    }

    /// The streams as descriptors for another process, and the family that it may join.
    pub(super) fn descriptors<'s>(
        &'s mut self,
        streams: &'s Streams,
    ) -> io::Result<([BorrowedFd<'s>; 3], &'s mut Family)> {
        if streams
            .iter()
            .any(|stream| matches!(stream, Stream::Captured(_)))
        {
            self.capture()?;
        }
        let descriptors = streams
            .each_ref()
            .map(|stream| match (stream, &self.capture) {
                (Stream::Open(file), _) => file.as_fd(),
                (Stream::Captured(index), Some(capture)) => capture.writers[*index].as_fd(),
                _ => self.services.null.as_fd(),
            });
        Ok((descriptors, self.family))
    }

    /// Writes a built-in's output, without ever waiting for a reader.
    pub(super) fn emit(&mut self, stream: &Stream, bytes: Vec<u8>) -> io::Result<()> {
        match stream {
            Stream::Null => Ok(()),
            Stream::Captured(index) => self
                .capture()
                .map(|capture| capture.drains[*index].kept.push(&bytes)),
            Stream::Open(file) if bytes.len() <= PIPE_ROOM || file.metadata()?.is_file() => {
                (&**file).write_all(&bytes)
            }
            Stream::Open(pipe) => {
                let pipe = pipe.clone();
                std::thread::Builder::new()
                    .spawn(move || (&*pipe).write_all(&bytes))
                    .map(drop)
            }
        }
    }
}
