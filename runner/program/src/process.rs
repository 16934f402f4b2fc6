//! One process of a test program, whose output is read while it runs.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, ErrorKind, PipeReader, Read};
use std::os::fd::AsFd;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use harness_model::{Attempt, text};
use harness_plan::{Case, Program};
use harness_process::{Child, Cut, Family, Status, clock};
use harness_suite::OutputRules;
use tempfile::TempDir;

use crate::formats::{Reader, format};
use crate::transcript::{Event, Transcript};

/// A longer line is read as several.
const LINE_LIMIT: usize = 256 << 10;
const CHUNK: usize = 64 << 10;
/// Linux lets a pipe hold at most this many chunks, unless root says otherwise.
const CHUNKS_IN_A_PIPE: usize = 16;

/// The environment of a suite's programs, without any device's mask.
#[derive(Clone, Debug, Default)]
pub struct Variables {
    /// They replace the caller's environment, and are not added to it.
    pub are_all: bool,
    pub values: BTreeMap<OsString, OsString>,
    /// The words of `--wrap`, which go before the program.
    pub wrapper: Vec<String>,
    /// That is a debugger, which gets the terminal.
    pub is_interactive: bool,
}

impl Variables {
    pub fn new<'a>(
        are_all: bool,
        values: impl IntoIterator<Item = (&'a String, &'a String)>,
    ) -> Self {
        let values = values
            .into_iter()
            .map(|(name, value)| (text::to_os(name), text::to_os(value)));
        Self {
            are_all,
            values: values.collect(),
            ..Self::default()
        }
    }
}

/// The program with the user's own arguments, in its environment.
pub(crate) fn command(program: &Program, variables: &Variables) -> Command {
    let words = [&variables.wrapper[..], &program.command].concat();
    let mut command = Command::new(text::to_os(&words[0]));
    if variables.are_all {
        command.env_clear();
    }
    command
        .args(words[1..].iter().map(|word| text::to_os(word)))
        .current_dir(&program.folder)
        .envs(&variables.values)
        .envs(&program.mask)
        .stdin(Stdio::null());
    command
}

/// Dropping it ends the process, and all that this started.
pub struct Process {
    child: Child,
    family: Family,
    /// Both its streams, so that their lines keep their order. `None` once they are closed.
    output: Option<PipeReader>,
    unread: Vec<u8>,
    reader: Box<dyn Reader>,
    transcript: Transcript,
    has_ended: bool,
    /// How the program went wrong, if no case was open then.
    pub stray_failure: Option<Attempt>,
    /// Where it stood when it passed a time limit.
    pub backtraces: String,
    _files: TempDir,
}

impl Process {
    /// Starts `cases`, which are all of one program. Its files go to a new folder in `scratch`.
    pub fn start(
        cases: &[&Case],
        variables: &Variables,
        rules: Arc<OutputRules>,
        scratch: &Path,
    ) -> io::Result<Self> {
        let (program, files) = (&cases[0].program, TempDir::new_in(scratch)?);
        let mut command = command(program, variables);
        let mut reader = format(program).select(cases, files.path(), &mut command)?;
        let mut transcript =
            Transcript::new(cases.iter().map(|case| case.name.clone()).collect(), rules);
        reader.start(&mut transcript);
        let (output, writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&output, true)?;
        command.stdout(writer.try_clone()?).stderr(writer);
        let mut family = Family::default();
        let child = match variables.is_interactive {
            true => family.spawn_in_foreground(command)?,
            false => family.spawn(command)?,
        };
        Ok(Self {
            child,
            family,
            output: Some(output),
            unread: Vec::new(),
            reader,
            transcript,
            has_ended: false,
            stray_failure: None,
            backtraces: String::new(),
            _files: files,
        })
    }

    /// An event that has been read already.
    pub fn ready_event(&mut self) -> Option<Event> {
        self.transcript.next_event()
    }

    /// Waits for more of its output, or for its end. `limit` gives a case's time limit. Returns
    /// false if there is no more to come, or if the run is stopping.
    pub fn wait(&mut self, limit: impl Fn(usize) -> Option<Duration>) -> bool {
        if self.has_ended {
            return false;
        }
        let limit = limit(self.transcript.current());
        let deadline = limit.and_then(|limit| self.transcript.last_step.checked_add(limit));
        let waited = self
            .child
            .wait_or(self.output.as_ref().map(AsFd::as_fd), &mut [], deadline);
        let step = self.transcript.last_step;
        self.read();
        // A program that never stops printing must reach its limit too.
        let is_late = limit
            .is_some_and(|limit| step == self.transcript.last_step && clock::now() - step >= limit);
        match waited {
            Ok(Some(status)) => self.end(Ok(status)),
            Err(Cut::Stopped) => return false,
            _ if harness_process::stop::is_requested() => return false,
            _ if is_late => {
                self.backtraces = self.family.backtraces();
                self.end(Err(limit.unwrap_or_default()));
            }
            _ => {}
        }
        true
    }

    /// Reads what is in the pipe now, however fast its writer is.
    fn read(&mut self) {
        let mut chunk = vec![0; CHUNK];
        for _ in 0..CHUNKS_IN_A_PIPE {
            match self.output.as_mut().map(|pipe| pipe.read(&mut chunk)) {
                Some(Ok(length @ 1..)) => {
                    harness_process::echo::write(&chunk[..length]);
                    self.unread.extend(&chunk[..length]);
                }
                Some(Err(error))
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
                {
                    break;
                }
                _ => {
                    self.output = None;
                    break;
                }
            }
        }
        let whole = self
            .unread
            .iter()
            .rposition(|&byte| byte == b'\n')
            .map_or(0, |end| end + 1);
        let rest = &self.unread[whole..];
        let is_a_line = rest.len() > LINE_LIMIT || self.reader.is_whole_line(rest);
        self.feed(if is_a_line { self.unread.len() } else { whole });
    }

    fn feed(&mut self, length: usize) {
        for line in String::from_utf8_lossy(&self.unread[..length]).lines() {
            self.reader.read(line, &mut self.transcript);
        }
        self.unread.drain(..length);
    }

    fn end(&mut self, ended: Result<Status, Duration>) {
        self.has_ended = true;
        harness_process::take_terminal_back();
        self.family.end();
        self.feed(self.unread.len());
        self.reader.end(&mut self.transcript);
        let is_usual =
            |code, transcript: &Transcript| self.reader.is_usual_status(code, transcript);
        self.stray_failure = self.transcript.end(ended, is_usual);
    }
}
