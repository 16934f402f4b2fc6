//! The process that stands in for a build command. It ends as the command would.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, PipeReader, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use harness_model::text::{embed, to_os};
use harness_model::{Answer, CacheUse, Exit, Reply};
use harness_process::trace::Traced;
use harness_process::{Status, replace_this_process};
use serde::{Deserialize, Serialize};

use crate::entry::{Context, Entry};
use crate::key::{Placeholders, as_text, key};
use crate::recorder::Recorder;
use crate::{Folders, Store};

/// The hidden subcommand that must call [`serve`] with its arguments.
pub const SUBCOMMAND: &str = "__cached";

/// The most of one stream that an entry keeps.
const PRINTED_LIMIT: usize = 16 << 20;

/// What the wrapper is told besides the command.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Order {
    #[serde(with = "as_text")]
    pub cache: PathBuf,
    pub folders: Folders,
}

impl Order {
    /// The arguments of this program that run `file` through the cache. The command's own words
    /// follow them, from the name that it is to see as its own.
    pub fn arguments(&self, file: &OsStr) -> [OsString; 3] {
        let order = serde_json::json!(self).to_string();
        [SUBCOMMAND.into(), to_os(&order), file.into()]
    }
}

/// Returns only after a hit, or if the command cannot be started.
pub fn serve(arguments: &[OsString]) -> io::Result<()> {
    // Our own trouble is no failure of the build, which XFAIL could excuse.
    reuse_or_build(arguments)
        .inspect_err(|_| _ = Reply::new(Answer::Unable, Exit::BadInput as u8).send())
}

fn reuse_or_build(arguments: &[OsString]) -> io::Result<()> {
    let [order, command @ ..] = arguments else {
        return Err(io::ErrorKind::InvalidInput.into());
    };
    let order: Order = serde_json::from_str(&embed(order))?;
    let wrapper = Wrapper {
        started: Instant::now(),
        context: Context {
            store: Store::at(&order.cache),
            placeholders: Placeholders::new(&order.folders),
            folders: order.folders,
        },
        streams: [own(io::stdout())?, own(io::stderr())?],
        words: command,
    };
    let key = key(
        command,
        &wrapper.context.placeholders,
        wrapper.joins_output(),
    );
    match wrapper.reuse(&key) {
        Some(entry) => wrapper.print(&entry),
        None => wrapper.build(&key),
    }
}

fn own(stream: impl AsFd) -> io::Result<File> {
    stream.as_fd().try_clone_to_owned().map(File::from)
}

struct Wrapper<'a> {
    started: Instant,
    context: Context,
    streams: [File; 2],
    /// The program's file, its name, and its arguments.
    words: &'a [OsString],
}

impl Wrapper<'_> {
    /// Whether both streams lead to one place, so that their order matters.
    fn joins_output(&self) -> bool {
        let place = |stream: &File| stream.metadata().map(|it| (it.dev(), it.ino())).ok();
        place(&self.streams[0]) == place(&self.streams[1])
    }

    fn reply(&self, used: CacheUse) {
        let reply = Reply {
            cache: Some((used, self.started.elapsed().as_secs_f64())),
            ..Reply::default()
        };
        reply.send();
    }

    fn reuse(&self, key: &str) -> Option<Entry> {
        let mut entries = self.context.store.entries(key);
        let (path, entry, contents) = entries.find(|(_, entry, _)| entry.applies(&self.context))?;
        entry.restore(&contents, &self.context).ok()?;
        Store::mark_used(&path);
        self.reply(CacheUse::Reused);
        Some(entry)
    }

    fn print(&self, entry: &Entry) -> io::Result<()> {
        for (mut stream, text) in self.streams.iter().zip(&entry.printed) {
            stream.write_all(self.context.placeholders.fill(text).as_bytes())?;
        }
        Ok(())
    }

    fn command(&self) -> io::Result<Command> {
        let [file, name, arguments @ ..] = self.words else {
            return Err(io::ErrorKind::InvalidInput.into());
        };
        let mut command = Command::new(file);
        command.arg0(name).args(arguments);
        Ok(command)
    }

    /// With the pipes that it prints to.
    fn piped_command(&self) -> io::Result<(Command, Vec<PipeReader>)> {
        let (mut command, (reader, stdout)) = (self.command()?, io::pipe()?);
        let mut readers = vec![reader];
        let stderr = match self.joins_output() {
            true => stdout.try_clone()?,
            false => io::pipe().map(|(reader, writer)| (readers.push(reader), writer).1)?,
        };
        command.stdout(stdout).stderr(stderr);
        Ok((command, readers))
    }

    fn build(&self, key: &str) -> io::Result<()> {
        let (mut traced, readers) = Traced::start(|| self.piped_command())?;
        let copiers = readers.into_iter().zip(&self.streams).map(|(from, to)| {
            let to = to.try_clone()?;
            std::thread::Builder::new().spawn(|| pass_on(from, to))
        });
        let copiers = copiers.collect::<io::Result<Vec<_>>>()?;
        let mut recorder = Recorder::new(&self.context);
        recorder.refuse_time_macros(
            self.words.join(OsStr::new(" ")).as_bytes(),
            "its command line",
        );
        let status = traced.follow(&mut |event| recorder.observe(event))?;
        let must_run_untraced = recorder.wants_to_trace && status != Status::SUCCESS;
        let kept = if traced.has_leftovers() {
            // The pipes stay open, so there is no end of the output to wait for.
            std::thread::sleep(Duration::from_millis(100));
            Err("leaves a process running".into())
        } else {
            self.keep(key, status, recorder, copiers)
        };
        self.reply(kept.unwrap_or_else(|predicate| CacheUse::NotKept(format!("it {predicate}"))));
        if must_run_untraced && !traced.has_leftovers() {
            return Err(replace_this_process(self.command()?));
        }
        traced.end(status)
    }

    /// The error says what the command does that forbids it.
    fn keep(
        &self,
        key: &str,
        status: Status,
        recorder: Recorder,
        copiers: Vec<JoinHandle<Option<Vec<u8>>>>,
    ) -> Result<CacheUse, String> {
        let printed = Vec::from_iter(
            copiers
                .into_iter()
                .map(|copier| copier.join().ok().flatten()),
        );
        if status != Status::SUCCESS {
            return Err("failed".into());
        }
        let (mut entry, contents) = recorder.finish()?;
        for (kept, bytes) in entry.printed.iter_mut().zip(printed) {
            let bytes = bytes.ok_or("prints more than can be kept or passed on")?;
            let text = OsStr::from_bytes(&bytes);
            *kept = self.context.placeholders.hide(text);
            // A path of another length would break a binary format.
            let is_changed = bytes.contains(&0) && *kept != embed(text);
            if is_changed || self.context.placeholders.fill(kept) != text {
                return Err("prints binary data that cannot be kept".into());
            }
        }
        let added = self.context.store.add(key, &entry, &contents);
        added.map_err(|error| format!("could not be stored: {error}"))?;
        Ok(match entry.only_in {
            Some(_) => CacheUse::KeptForThisRun,
            None => CacheUse::Kept,
        })
    }
}

/// Copies a stream. Returns all of it, unless it is too long or could not be written.
fn pass_on(mut from: PipeReader, mut to: File) -> Option<Vec<u8>> {
    let (mut all, mut buffer) = (Some(Vec::new()), [0; 16 << 10]);
    loop {
        let length = from.read(&mut buffer).ok()?;
        let bytes = &buffer[..length];
        if bytes.is_empty() {
            return all;
        }
        to.write_all(bytes).ok()?;
        all.take_if(|all| all.len() + bytes.len() > PRINTED_LIMIT);
        all.iter_mut().for_each(|all| all.extend(bytes));
    }
}
