//! Where a command's three streams lead.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::PathBuf;
use std::sync::Arc;

use harness_model::text::to_os;
use harness_process::resources::is_shortage;
use harness_process::{Clipped, Family, open_within};

use super::{Halt, OUTPUT_LIMIT, Redirect, Shell, Word};
use crate::Watch;

/// What any pipe takes without a reader.
const PIPE_ROOM: usize = 4096;

#[derive(Clone, Debug)]
pub(super) enum Stream {
    Null,
    /// The shell's capture of standard output (0) or standard error (1).
    Captured(usize),
    /// A pipe or a device.
    Open(Arc<File>),
    File(Arc<OpenedFile>),
}

/// A plain file that a redirection opened.
#[derive(Debug)]
pub(super) struct OpenedFile {
    pub file: File,
    /// As the command has it.
    name: String,
    path: PathBuf,
    /// Its length when it was opened, which is where `>>` begins.
    start: u64,
}

/// The files that a command's standard output and standard error go to.
pub(super) struct OutputFiles([Option<Arc<OpenedFile>>; 2]);

/// What a command wrote to a file; of much, the head and the tail.
#[derive(Debug)]
pub(crate) struct Redirected {
    pub name: String,
    /// The file took standard error, and perhaps standard output too.
    pub has_errors: bool,
    pub text: String,
}

impl OutputFiles {
    pub fn of(streams: &Streams) -> Self {
        let [stdout, stderr] = [1, 2].map(|stream| match &streams[stream] {
            Stream::File(opened) => Some(opened.clone()),
            _ => None,
        });
        let is_shared = |file: &Arc<_>| stderr.as_ref().is_some_and(|it| Arc::ptr_eq(it, file));
        Self([stdout.filter(|file| !is_shared(file)), stderr])
    }

    /// Gives all that the command wrote to `watch`.
    pub fn scan(&self, watch: &Watch) -> io::Result<()> {
        for opened in self.0.iter().flatten() {
            let mut file = File::open(&opened.path)?;
            file.seek(SeekFrom::Start(opened.start))?;
            let length = file.metadata()?.len();
            io::copy(&mut file.take(length), &mut watch.scanner())?;
        }
        Ok(())
    }

    /// Leaves out files that are not text.
    pub fn read(&self) -> Vec<Redirected> {
        let files = self.0.iter().zip([false, true]);
        let read = files.filter_map(|(opened, has_errors)| {
            let opened = opened.as_ref()?;
            let text = Clipped::of_file(&opened.path, opened.start, OUTPUT_LIMIT).ok()?;
            Some(Redirected {
                name: opened.name.clone(),
                has_errors,
                text: text.into_text(),
            })
        });
        read.filter(|file| !file.text.is_empty() && !file.text.contains('\0'))
            .collect()
    }
}

impl Stream {
    pub fn of(fd: impl Into<OwnedFd>) -> Self {
        Self::Open(Arc::new(fd.into().into()))
    }

    /// For the `file` that a redirection to `name` opened at `path`.
    pub fn opened(file: File, name: String, path: PathBuf) -> Self {
        match file.metadata() {
            Ok(found) if found.is_file() => Self::File(Arc::new(OpenedFile {
                file,
                name,
                path,
                start: found.len(),
            })),
            _ => Self::of(file),
        }
    }
}

pub(super) type Streams = [Stream; 3];

pub(super) const UNREDIRECTED: Streams = [Stream::Null, Stream::Captured(0), Stream::Captured(1)];

/// The runner's streams, for a debugger.
pub(super) fn our_own_streams() -> io::Result<Streams> {
    let copy = |fd: BorrowedFd| fd.try_clone_to_owned().map(Stream::of);
    let (stdin, stdout, stderr) = (io::stdin(), io::stdout(), io::stderr());
    Ok([
        copy(stdin.as_fd())?,
        copy(stdout.as_fd())?,
        copy(stderr.as_fd())?,
    ])
}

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
                    let path = self.state.cwd.join(to_os(&name));
                    match open_within(&path, &options, self.deadline)? {
                        Ok(file) => Stream::opened(file, name, path),
                        Err(error) if is_shortage(&error) => return Err(error.into()),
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
                (Stream::File(opened), _) => opened.file.as_fd(),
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
                .map(|capture| capture.drains[*index].push(&bytes)),
            Stream::File(opened) => (&opened.file).write_all(&bytes),
            Stream::Open(file) if bytes.len() <= PIPE_ROOM => (&**file).write_all(&bytes),
            Stream::Open(pipe) => {
                let pipe = pipe.clone();
                std::thread::Builder::new()
                    .spawn(move || (&*pipe).write_all(&bytes))
                    .map(drop)
            }
        }
    }
}
