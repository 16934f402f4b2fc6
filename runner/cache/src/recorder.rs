//! From the events of a trace to an entry, or to the reason why there can be none.
//!
//! An input is any path that the command named before it changed that file itself, as the path was
//! at that moment. A failed look-up is an input too, so a new file that would be found first is
//! noticed. An output is any file that the command changed and that differs at its end.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use harness_model::text::{display_path, embed};
use harness_process::real_path;
use harness_process::trace::{Access, Event};

use crate::entry::{Context, Entry, Input, Output};
use crate::files::{self, Kind, Stamp, State};
use crate::key::changing_variables;
use crate::programs::{head, interpreter, is_compiler, is_unsteady};

/// The most that a command's outputs may have together.
const OUTPUT_LIMIT: u64 = 1 << 30;

/// A process's own streams, and what runtimes ask about the machine to size their pools.
const HARMLESS: &str = "/dev/fd /dev/null /dev/stderr /dev/stdin /dev/stdout /dev/tty /dev/zero \
    /proc/cpuinfo /proc/filesystems /proc/meminfo /proc/mounts /proc/self /proc/stat /proc/sys/vm \
    /proc/thread-self /proc/sys/crypto /sys/devices/system/cpu /sys/devices/system/node \
    /sys/fs/cgroup /sys/fs/selinux /sys/kernel/mm";

const TIME_MACROS: [&str; 3] = ["__DATE__", "__TIME__", "__TIMESTAMP__"];

/// A path as it was when the command first named it.
struct Seen {
    /// With all links followed.
    real: PathBuf,
    state: State,
    stamp: Option<Stamp>,
    /// For a file, it is filled in before the command changes it, or else at the end.
    digest: Option<String>,
    /// The command depends on the contents, even if it later replaces them.
    is_read: bool,
}

pub(crate) struct Recorder<'a> {
    context: &'a Context,
    seen: BTreeMap<PathBuf, Seen>,
    /// By real path, each with its stamp from before.
    changed: BTreeMap<PathBuf, Option<Stamp>>,
    variables: BTreeSet<String>,
    /// The first reason not to keep it, as a predicate: `reads /dev/kfd`.
    objection: Option<String>,
    /// The same, for what only a compiler is trusted with.
    doubt: Option<String>,
    has_run: bool,
    has_compiled: bool,
    pub wants_to_trace: bool,
}

impl<'a> Recorder<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self {
            context,
            seen: BTreeMap::new(),
            changed: BTreeMap::new(),
            variables: BTreeSet::new(),
            objection: None,
            doubt: None,
            has_run: false,
            has_compiled: false,
            wants_to_trace: false,
        }
    }

    pub fn object(&mut self, predicate: impl Into<String>) {
        self.objection.get_or_insert_with(|| predicate.into());
    }

    pub fn observe(&mut self, event: Event) {
        match event {
            Event::Trace => {
                self.wants_to_trace = true;
                self.object("traces a process");
            }
            Event::Other(what) => self.object(what),
            Event::Path(..) if self.objection.is_some() => {}
            Event::Path(access, path) if self.is_of_the_system(access, &path) => {}
            Event::Path(access, path) => {
                self.look(
                    &path,
                    !matches!(access, Access::Look | Access::Overwrite | Access::Replace),
                );
                match access {
                    Access::Look | Access::Read => {}
                    Access::List => self.list(&path),
                    Access::Run => self.run(&path),
                    Access::Overwrite | Access::Update => self.change(real_path(&path)),
                    Access::Replace | Access::Rename => self.change(real_name(&path)),
                }
            }
        }
    }

    /// Deals with `/dev`, `/proc` and `/sys`, whose files have no contents that could be compared.
    fn is_of_the_system(&mut self, access: Access, path: &Path) -> bool {
        let roots = ["/dev", "/proc", "/sys"];
        if !roots.iter().any(|root| path.starts_with(root)) || path.starts_with("/dev/shm") {
            return false;
        }
        let parts: Vec<_> = path.iter().map(|part| part.as_bytes()).collect();
        match parts[1..] {
            // These lead back to ordinary files, by a way that only that process has.
            [b"proc", _, b"cwd" | b"root", _, ..]
            | [b"proc", _, b"fd", _, _, ..]
            | [b"dev", b"fd", _, _, ..] => {
                self.object(format!("reaches a file through {}", path.display()));
            }
            [b"dev", b"random" | b"urandom"] => self.suspect("reads random numbers"),
            [b"proc", process, ..] if process.iter().all(u8::is_ascii_digit) => {}
            [_] if access == Access::Look => {}
            _ if HARMLESS
                .split_whitespace()
                .any(|known| path.starts_with(known)) => {}
            _ if !path.exists() => return false,
            _ => self.object(format!("uses {}", path.display())),
        }
        true
    }

    fn suspect(&mut self, predicate: &str) {
        self.doubt.get_or_insert_with(|| predicate.to_owned());
    }

    fn look(&mut self, path: &Path, is_read: bool) {
        let real = real_path(path);
        let is_own_link = || path.is_symlink() && self.changed.contains_key(&real_name(path));
        if self.changed.contains_key(&real) {
            return;
        } else if real != path && is_own_link() {
            return self.look(&real, is_read);
        } else if let Some(seen) = self.seen.get_mut(path) {
            seen.is_read |= is_read;
            // A link on the way has changed since, and leads to another input.
            if seen.real != real && real != path {
                self.look(&real, is_read);
            }
            return;
        }
        let (state, stamp) = State::of(path, &self.context.placeholders);
        if state.kind == Kind::Special {
            self.object(format!(
                "uses {}, which is no plain file",
                display_path(path)
            ));
        } else if path.extension().is_some_and(|ending| ending == "icd") {
            self.suspect("loads a driver");
        }
        let seen = Seen {
            real,
            state,
            stamp,
            digest: None,
            is_read,
        };
        self.seen.insert(path.to_owned(), seen);
    }

    fn list(&mut self, folder: &Path) {
        if let Some(seen) = self.seen.get_mut(folder)
            && seen.state.kind == Kind::Folder
            && seen.digest.is_none()
        {
            match files::listing(folder) {
                Ok(digest) => seen.digest = Some(digest),
                Err(error) => self.object(format!("lists {}: {error}", display_path(folder))),
            }
        }
    }

    fn run(&mut self, program: &Path) {
        if !program.is_file() {
            return;
        }
        let real = real_path(program);
        self.has_run = true;
        self.has_compiled |= is_compiler(program);
        if self.changed.contains_key(&real)
            || real.starts_with(real_path(&self.context.folders.made))
        {
            self.object("runs a program that the test made");
        } else if is_unsteady(program) {
            self.object(format!("runs {}", program.display()));
        }
        // The kernel opens a script's interpreter without a system call.
        if let Some(interpreter) = interpreter(&head(program)) {
            self.look(interpreter, true);
        }
    }

    /// `target` is about to change, so this is the last chance to read it.
    fn change(&mut self, target: PathBuf) {
        let before = target.symlink_metadata().ok();
        if !self.changed.contains_key(&target) {
            let names = self.seen.iter().filter(|(_, seen)| seen.real == target);
            for path in Vec::from_iter(names.map(|(path, _)| path.clone())) {
                self.read(&path);
            }
            self.changed.insert(target, before.as_ref().map(Stamp::of));
        }
    }

    /// Fills in the digest of an input, and looks for what else its text depends on.
    fn read(&mut self, path: &Path) {
        let seen = self.seen.get_mut(path).expect("it was seen");
        let Some(stamp) = seen.stamp.filter(|_| seen.digest.is_none()) else {
            return;
        };
        let contents = match files::read(path, stamp, &self.context.store) {
            Ok((digest, contents)) => (seen.digest = Some(digest), contents).1,
            Err(error) => return self.object(format!("reads {}: {error}", display_path(path))),
        };
        seen.stamp.take_if(|stamp| !stamp.is_settled());
        if !seen.is_read {
            return;
        }
        if !is_c_source(path) {
            self.variables.extend(changing_variables(&contents));
        }
        if memchr::memchr(0, &contents).is_none() {
            self.refuse_time_macros(&contents, &display_path(path));
        }
    }

    pub fn refuse_time_macros(&mut self, text: &[u8], place: &str) {
        let is_used = |name: &&str| memchr::memmem::find(text, name.as_bytes()).is_some();
        if let Some(name) = TIME_MACROS.into_iter().find(is_used) {
            self.object(format!("has {name} in {place}"));
        }
    }

    /// After a successful command: its entry, and the contents of its output files.
    pub fn finish(mut self) -> Result<(Entry, Vec<u8>), String> {
        if let Some(objection) = self.objection {
            return Err(objection);
        } else if !self.has_run {
            return Err("cannot be traced here: ptrace or seccomp is forbidden, or in use".into());
        }
        let (mut entry, mut contents) = (Entry::default(), Vec::new());
        let written = self.collect_outputs(&mut entry, &mut contents)?;
        if !self.has_compiled {
            let is_idle = entry
                .outputs
                .is_empty()
                .then(|| "starts no compiler and makes no file".into());
            self.doubt.take().or(is_idle).map_or(Ok(()), Err)?;
        }
        let (context, own) = (self.context, real_path(&self.context.folders.own));
        self.seen.retain(|_, seen| match seen.state.kind {
            // A compiler's temporary files have other names each time.
            Kind::Absent
                if self.changed.contains_key(&seen.real) && !seen.real.starts_with(&own) =>
            {
                false
            }
            // Resolving a path looks at each folder above it, and these belong to one run.
            Kind::Folder if seen.digest.is_none() => !context.placeholders.is_above_one(&seen.real),
            // A linker asks whether its output exists, only to remove it.
            _ => seen.is_read || seen.state.link.is_some() || !written.contains(&seen.real),
        });
        for path in Vec::from_iter(self.seen.keys().cloned()) {
            self.read(&path);
        }
        self.objection.map_or(Ok(()), Err)?;
        let inputs = self.seen.into_iter().map(|(path, seen)| Input {
            path: context.placeholders.hide(path),
            state: seen.state,
            digest: seen.digest,
            stamp: seen.stamp,
        });
        entry.inputs = inputs.collect();
        let value = |name: String| (std::env::var_os(&name).map(embed), name);
        entry.variables = (self.variables.into_iter().map(value))
            .map(|(value, name)| (name, value))
            .collect();
        Ok((entry, contents))
    }

    /// Returns the plain files among them.
    fn collect_outputs(
        &self,
        entry: &mut Entry,
        contents: &mut Vec<u8>,
    ) -> Result<BTreeSet<PathBuf>, String> {
        let Context {
            folders,
            placeholders,
            ..
        } = self.context;
        let (own, temporary) = (real_path(&folders.own), real_path(&std::env::temp_dir()));
        let mut written = BTreeSet::new();
        for (path, before) in &self.changed {
            let now = path.symlink_metadata().ok();
            let is_folder = now.as_ref().is_some_and(fs::Metadata::is_dir);
            let shown = || display_path(path);
            if now.as_ref().map(Stamp::of) == *before || is_folder && before.is_some() {
                continue;
            } else if is_folder && self.has_strangers(path) {
                return Err(format!("moves the folder {}", shown()));
            } else if !path.starts_with(&own) {
                // Some compilers leave an empty temporary folder behind.
                if is_folder && path.starts_with(&temporary) {
                    continue;
                }
                return Err(format!("changes {}, outside the test's folder", shown()));
            }
            let unreadable = |error| format!("makes {}: {error}", shown());
            let output = match now {
                None => Output::Removed,
                Some(_) if is_folder => Output::Folder,
                Some(file) if file.is_symlink() => {
                    Output::Link(placeholders.hide(path.read_link().map_err(unreadable)?))
                }
                Some(file) if !file.is_file() || file.nlink() > 1 => {
                    return Err(format!("makes {}, which is no file of its own", shown()));
                }
                Some(file) if contents.len() as u64 + file.len() > OUTPUT_LIMIT => {
                    return Err(format!("makes more than {} GiB", OUTPUT_LIMIT >> 30));
                }
                Some(file) => {
                    let start = contents.len();
                    let read = fs::File::open(path).and_then(|mut file| file.read_to_end(contents));
                    let (length, mode) = (read.map_err(unreadable)?, file.mode() & 0o777);
                    self.bind_if_named(entry, &contents[start..]);
                    written.insert(path.clone());
                    Output::File { mode, length }
                }
            };
            entry.outputs.push((placeholders.hide(path), output));
        }
        Ok(written)
    }

    /// Whether a new folder holds what the command did not put there by name.
    fn has_strangers(&self, folder: &Path) -> bool {
        let mut entries = folder.read_dir().into_iter().flatten().flatten();
        entries.any(|entry| !self.changed.contains_key(&entry.path()))
    }

    /// An output that holds the path of `%t` would, in another run, lead to this run's files.
    fn bind_if_named(&self, entry: &mut Entry, contents: &[u8]) {
        let made = &self.context.folders.made;
        let is_named = |folder: &Path| files::holds(contents, folder.as_os_str().as_bytes());
        if self.context.folders.moving.contains(&embed(made))
            && (is_named(made) || is_named(&real_path(made)))
        {
            entry.only_in = Some(embed(made));
        }
    }
}

/// With the links followed that lead to its folder.
fn real_name(path: &Path) -> PathBuf {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => real_path(folder).join(name),
        _ => real_path(path),
    }
}

/// A build never runs such a file, so the variables that it names do not matter.
fn is_c_source(path: &Path) -> bool {
    let endings = ["c", "cc", "cl", "cpp", "cu", "h", "hip", "hpp", "a", "o"];
    path.iter().any(|part| part == "include")
        || path
            .extension()
            .is_some_and(|ending| endings.iter().any(|known| ending == *known))
}
