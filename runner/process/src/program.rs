//! Finding programs, and saying how they ended.

use std::ffi::OsStr;
use std::fmt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::LazyLock;

use rustix::fs::{Access, access};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Exit(i32),
    Signal(i32),
}

impl Status {
    pub const SUCCESS: Self = Self::Exit(0);
    pub const BROKEN_PIPE: Self = Self::Signal(libc::SIGPIPE);
}

impl From<ExitStatus> for Status {
    fn from(status: ExitStatus) -> Self {
        status
            .code()
            .map_or_else(|| Self::Signal(status.signal().unwrap_or(0)), Self::Exit)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Exit(code) => write!(f, "exit status {code}"),
            Self::Signal(number) => match signal_hook::low_level::signal_name(number) {
                Some(name) => write!(f, "killed by {name}"),
                None => write!(f, "killed by signal {number}"),
            },
        }
    }
}

/// The file that `name` starts from `cwd`, given a value of `PATH`.
pub fn find_program(name: &OsStr, path: &OsStr, cwd: &Path) -> Option<PathBuf> {
    if name.as_encoded_bytes().contains(&b'/') {
        return Some(cwd.join(name)).filter(|file| file.exists());
    }
    let mut candidates = std::env::split_paths(path).map(|folder| cwd.join(folder).join(name));
    candidates.find(|file| access(file, Access::EXEC_OK).is_ok() && file.is_file())
}

/// An absolute `path` with its links followed, as far as it exists.
pub fn real_path(path: &Path) -> PathBuf {
    match (path.canonicalize(), path.parent(), path.file_name()) {
        (Ok(real), ..) => real,
        (_, Some(parent), Some(name)) => {
            let parent = real_path(parent);
            let whole = parent.join(name);
            whole.canonicalize().unwrap_or(whole)
        }
        // It ends in `..`.
        (_, Some(parent), None) => {
            let mut above = real_path(parent);
            above.pop();
            above
        }
        _ => path.to_owned(),
    }
}

/// The path of this executable.
pub fn own_program() -> &'static Path {
    static PATH: LazyLock<PathBuf> =
        LazyLock::new(|| std::env::current_exe().unwrap_or_else(|_| "harness".into()));
    &PATH
}

/// A command that starts this executable.
pub fn this_program() -> Command {
    let mut command = Command::new(own_program());
    command.arg0("harness");
    command
}

/// How many processors this process may use.
pub fn processors() -> usize {
    static COUNT: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *COUNT
}

pub fn node_name() -> String {
    rustix::system::uname()
        .nodename()
        .to_string_lossy()
        .into_owned()
}

/// Becomes `command`. Returns only if that fails.
pub fn replace_this_process(mut command: Command) -> std::io::Error {
    command.exec()
}

/// Makes standard error the same stream as standard output, so that their order is kept.
pub fn join_output_streams() -> std::io::Result<()> {
    Ok(rustix::stdio::dup2_stderr(std::io::stdout())?)
}

/// A user's command line for `sh`, run in `folder`.
pub fn shell_command(line: &str, folder: &Path) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]).current_dir(folder);
    command
}
