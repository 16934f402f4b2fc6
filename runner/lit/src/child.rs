//! The Python process that reads the configs. It lives until the run ends, since formats run in forks
//! of it, and since what a config made, such as a temporary folder, may go when it does.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use harness_model::{Diagnostic, Place, text};
use harness_process::channel::Client;
use harness_process::{Child, Cut, Drain, Family, Status, deadline_in, wait_readable};
use serde::{Deserialize, Serialize};

use crate::interpreter::{PYTHON_VARIABLE, missing_package, python};
use crate::listing::Listing;

/// How long one config may take, unless the request says otherwise.
const CONFIG_LIMIT: Duration = Duration::from_secs(60);

macro_rules! modules {
    ($($name:literal),* $(,)?) => {
        &[
            ("harness_lit", include_str!("../python/harness_lit/__init__.py")),
            $((concat!("harness_lit.", $name), include_str!(concat!("../python/harness_lit/", $name, ".py")))),*
        ]
    };
}

const MODULES: &[(&str, &str)] = modules! {
    "adapt",
    "cmake",
    "describe",
    "googletest",
    "main",
    "patterns",
    "serve",
    "sycl",
    "wire",
};

/// What to read, and what lit's command line would tell the configs.
#[derive(Clone, Debug, Default, Serialize)]
pub struct LoadOptions {
    /// As [`text::embed`] gives them.
    pub paths: Vec<String>,
    /// Each `NAME` or `NAME=VALUE`.
    pub params: Vec<String>,
    /// Added to every config's.
    pub features: Vec<String>,
    pub builtin_filecheck: bool,
    /// A result for each case of a GoogleTest program, and not for each of lit's shards.
    pub list_cases: bool,
    /// For each config, and for the search between two; zero is none.
    #[serde(skip)]
    pub config_limit: Option<Duration>,
    /// Otherwise what configs print goes to standard error.
    #[serde(skip)]
    pub shares_stdout: bool,
    pub search_path: Vec<String>,
    pub config_prefix: Option<String>,
    pub diagnostic_level: Option<String>,
    pub order: Option<String>,
    /// In seconds, for each test.
    pub timeout: Option<u64>,
    pub max_retries: Option<u32>,
    pub no_execute: bool,
    pub no_gtest_sharding: bool,
    pub per_test_coverage: bool,
    /// A build's `llvm-lit`, whose built-in parameters the configs get.
    pub llvm_lit: Option<String>,
    /// lit's `--vg` and `--vg-leak`, which give the configs features.
    pub valgrind: bool,
    pub valgrind_leaks: bool,
    /// The command under which formats start their programs.
    pub wrapper: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Message {
    NoPackage,
    Loading(String),
    Loaded,
    /// Long work is going on, so the time limit begins again.
    Progress,
    Listing(Box<Listing>),
}

pub(crate) struct Python {
    /// Closing it tells the process to end.
    line: Mutex<Option<Client>>,
    child: Child,
    family: Family,
}

impl std::fmt::Debug for Python {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("Python")
    }
}

impl Python {
    /// Also returns the config files, in the order in which they were read.
    pub fn read_configs(
        request: &LoadOptions,
    ) -> Result<(Self, Listing, Vec<PathBuf>), Diagnostic> {
        let interpreter = python();
        let (mut python, mut messages) = Self::start(&interpreter, request).map_err(|error| {
            Diagnostic::io("start", &interpreter, error).hint(format!(
                "lit's configs need Python with the lit package (`pip install lit`); {PYTHON_VARIABLE} names one"
            ))
        })?;
        let limit = Some(request.config_limit.unwrap_or(CONFIG_LIMIT)).filter(|l| !l.is_zero());
        let (mut files, mut open) = (Vec::new(), Vec::new());
        let failure = loop {
            let line = match messages.next(&mut [], deadline_in(limit)) {
                Ok(Some(line)) => line,
                Ok(None) => break python.death(),
                Err(Cut::Stopped) => break Diagnostic::new("interrupted"),
                Err(Cut::TimedOut) => {
                    let seconds = limit.unwrap_or_default().as_secs_f64();
                    break Diagnostic::new(format!("timed out after {seconds} s"))
                        .hint("--config-timeout SECONDS allows more");
                }
            };
            match serde_json::from_slice(&line) {
                Ok(Message::NoPackage) => return Err(missing_package(&interpreter)),
                Ok(Message::Loading(file)) => {
                    open.push(files.len());
                    files.push(PathBuf::from(text::to_os(&file)));
                }
                Ok(Message::Loaded) => _ = open.pop(),
                Ok(Message::Progress) => {}
                Ok(Message::Listing(listing)) => return Ok((python, *listing, files)),
                Err(error) => {
                    break Diagnostic::new(format!("a value is not as lit has it: {error}"));
                }
            }
        };
        python.family.end();
        let (doing, place) = match open.last() {
            Some(&file) => (
                "cannot evaluate this config",
                Some(Place::file(&files[file])),
            ),
            None => ("cannot find the tests of lit's configs", None),
        };
        Err(Diagnostic {
            message: format!("{doing}: {}", failure.message),
            place: place.map(Box::new),
            ..failure
        })
    }

    fn start(interpreter: &PathBuf, request: &LoadOptions) -> io::Result<(Self, Lines)> {
        let (mut line, stdin) = Client::new()?;
        let mut command = Command::new(interpreter);
        command
            .args(["-B", "-c", include_str!("../python/boot.py")])
            .stdin(stdin);
        if !request.shares_stdout {
            command.stdout(io::stderr());
        }
        let mut family = Family::default();
        let child = family.spawn(command)?;
        let mut first = serde_json::to_value(request)?;
        first["modules"] = serde_json::to_value(BTreeMap::from_iter(MODULES.iter().copied()))?;
        // If it has died already, the wait for its answer says how.
        let _ = line.send(format!("{first}\n").as_bytes(), None);
        let messages = Lines::new(line.fd().try_clone_to_owned()?.into());
        let python = Self {
            line: Mutex::new(Some(line)),
            child,
            family,
        };
        Ok((python, messages))
    }

    fn death(&mut self) -> Diagnostic {
        Diagnostic::new(match self.child.wait_briefly(Duration::from_secs(5)) {
            Some(status @ (Status::SUCCESS | Status::Signal(_))) => {
                format!("Python ended early, {status}")
            }
            _ => "see the message above".to_owned(),
        })
    }

    pub fn send(&self, request: &[u8], pipes: [BorrowedFd; 3]) -> io::Result<()> {
        let mut line = self.line.lock().unwrap_or_else(PoisonError::into_inner);
        let line = line.as_mut().expect("it is open until the drop");
        line.send(request, Some(pipes))
    }
}

impl Drop for Python {
    fn drop(&mut self) {
        self.line = Mutex::new(None);
        self.child.wait_briefly(Duration::from_secs(10));
    }
}

/// Lines from a pipe or a socket, each within a deadline.
pub(crate) struct Lines {
    stream: File,
    unread: Vec<u8>,
}

impl Lines {
    pub fn new(stream: File) -> Self {
        let unread = Vec::new();
        Self { stream, unread }
    }

    /// `None` at the end.
    pub fn next(
        &mut self,
        drains: &mut [&mut Drain],
        deadline: Option<Instant>,
    ) -> Result<Option<Vec<u8>>, Cut> {
        let (mut chunk, mut searched) = (vec![0; 1 << 16], 0);
        loop {
            if let Some(end) = self.unread[searched..]
                .iter()
                .position(|&byte| byte == b'\n')
            {
                let rest = self.unread.split_off(searched + end + 1);
                return Ok(Some(std::mem::replace(&mut self.unread, rest)));
            }
            searched = self.unread.len();
            wait_readable(&[self.stream.as_fd()], drains, deadline)?;
            match self.stream.read(&mut chunk) {
                Ok(0) | Err(_) => return Ok(None),
                Ok(length) => self.unread.extend(&chunk[..length]),
            }
        }
    }
}
