//! FileCheck, self-contained: the language, options, messages and exit statuses of LLVM's version 22.
//!
//! [`run`] is made to be called on a thread of a larger program. It keeps no state between calls,
//! takes its folder, environment and streams from the [`Invocation`], and stops when asked to.
//!
//! `options` reads the command line and `script` the check file, whose lines `directive` finds and
//! `pattern` parses. `verify` decides where each pattern must match, `search` looks for it, and
//! `report` and `dump` say what happened.

mod console;
mod cursor;
mod directive;
mod dump;
mod lint;
mod numeric;
mod options;
mod pattern;
mod regex;
mod report;
mod script;
mod search;
mod source;
mod variables;
mod verify;

use std::borrow::Cow;
use std::cell::Cell;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use console::Console;
use dump::InputDump;
pub use lint::{Finding, lint};
use options::{Dump, Options};
use regex::Haystack;
use report::Report;
use script::{CommandLine, Reader, Script};
use search::Searcher;
use source::{FILE_LIMIT, STREAM_LIMIT, Source};
use verify::Verifier;

/// One run of FileCheck, with all that a process would take from its surroundings.
pub struct Invocation<'a> {
    /// The arguments, without the program name.
    pub args: &'a [OsString],
    /// The folder that relative paths start from.
    pub cwd: &'a Path,
    /// The value of `FILECHECK_OPTS`.
    pub options_variable: Option<&'a OsStr>,
    pub stdin: &'a mut dyn Read,
    pub stdout: &'a mut dyn Write,
    pub stderr: &'a mut dyn Write,
    /// Polled during the work; once it is true, the run ends with status 2.
    pub cancelled: &'a (dyn Fn() -> bool + Sync),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Success = 0,
    /// A mismatch or, as in every LLVM tool, a command line that does not parse.
    Failure = 1,
    Trouble = 2,
}

/// Why a search gave no answer.
#[derive(Debug, Clone, Copy, thiserror::Error)]
enum Abort {
    #[error("cancelled")]
    Cancelled,
    #[error("the pattern or what it captures is too large or too complex to match")]
    TooComplex,
}

/// The caller's wish to stop.
struct Cancellation<'a> {
    cancelled: &'a (dyn Fn() -> bool + Sync),
    work: Cell<usize>,
}

impl<'a> Cancellation<'a> {
    fn new(cancelled: &'a (dyn Fn() -> bool + Sync)) -> Self {
        let work = Cell::new(0);
        Self { cancelled, work }
    }

    fn poll(&self) -> Result<(), Abort> {
        match (self.cancelled)() {
            true => Err(Abort::Cancelled),
            false => Ok(()),
        }
    }

    /// For inner loops: polls once enough small steps have added up.
    fn spend(&self, steps: usize) -> Result<(), Abort> {
        self.work.set(self.work.get() + steps);
        if self.work.get() < 1 << 14 {
            return Ok(());
        }
        self.work.set(0);
        self.poll()
    }
}

/// How a run of FileCheck ended.
pub struct Finished {
    /// 0 if the input matches, 1 if it does not or an option is unknown, 2 if the checks cannot be run.
    pub status: u8,
    /// The status is about the input, and not about the options, the checks or a limit.
    pub has_compared: bool,
}

/// Runs FileCheck and returns its exit status.
pub fn run(invocation: Invocation) -> u8 {
    check(invocation).status
}

pub fn check(invocation: Invocation) -> Finished {
    let (status, has_compared) = match compare(invocation) {
        Ok(status) => (status as u8, true),
        Err(status) => (status as u8, false),
    };
    Finished {
        status,
        has_compared,
    }
}

/// The error is the status of a run that could not compare.
fn compare(invocation: Invocation) -> Result<Status, Status> {
    let mut console = Console::new(invocation.stderr);
    let options = match read_options(invocation.args, invocation.options_variable, invocation.cwd) {
        Ok(options) => options,
        Err(problem) => {
            console.line(&format!("FileCheck: {problem}"));
            return Err(Status::Failure);
        }
    };
    if let Some(answer) = options.answer {
        let _ = invocation.stdout.write_all(answer.as_bytes());
        return Ok(Status::Success);
    }
    console.color = options.color;
    let mut session = Session {
        options: &options,
        args: invocation.args,
        cwd: invocation.cwd,
        stdin: invocation.stdin,
        console,
        cancellation: &Cancellation::new(invocation.cancelled),
    };
    session.run()
}

fn read_options(
    args: &[OsString],
    variable: Option<&OsStr>,
    cwd: &Path,
) -> Result<Options, String> {
    let mut words =
        options::split_words(variable.unwrap_or_default().as_bytes(), "FILECHECK_OPTS")?;
    words.extend(args.iter().map(|arg| arg.as_bytes().to_vec()));
    let words = options::expand_response_files(words, cwd)?;
    Options::parse(words.iter().map(Vec::as_slice))
}

struct Session<'a, 'b> {
    options: &'a Options,
    args: &'a [OsString],
    cwd: &'a Path,
    stdin: &'a mut dyn Read,
    console: Console<'b>,
    cancellation: &'a Cancellation<'a>,
}

impl Session<'_, '_> {
    fn run(&mut self) -> Result<Status, Status> {
        let options = self.options;
        let Some(check_path) = &options.check_file else {
            return Err(self.refuse("<check-file> not specified"));
        };
        options
            .validate()
            .map_err(|problem| self.refuse(&problem))?;
        let checks = self.read("check", check_path)?;
        let command_line = CommandLine::new(options);
        let reader = Reader::new(options, &mut self.console);
        let script = reader.read(&checks, &command_line, self.cancellation)?;
        let input = self.read(
            "input",
            options.input_file.as_deref().unwrap_or("-".as_ref()),
        )?;
        if input.text.is_empty() && !options.allow_empty {
            let args = self.args.join(" ".as_ref());
            // That a program printed nothing is a finding.
            return Ok(self.refuse(&format!(
                "FileCheck error: '{}' is empty.\nFileCheck command line:  FileCheck {}",
                input.name,
                args.display()
            )));
        }
        self.verify(script, &checks, &input)
    }

    fn refuse(&mut self, message: &str) -> Status {
        self.console.line(message);
        Status::Trouble
    }

    fn read(&mut self, role: &str, path: &Path) -> Result<Source, Status> {
        let (strict, cancellation) = (self.options.strict_whitespace, self.cancellation);
        let name = path.to_string_lossy();
        let source = match &*name {
            // A shell that calls us in its own process has a standard input that is not the process's.
            "-" | "/dev/stdin" => {
                Source::read("<stdin>", self.stdin, STREAM_LIMIT, strict, cancellation)
            }
            _ => File::open(self.cwd.join(path)).and_then(|mut file| {
                let limit = if file.metadata()?.is_file() {
                    FILE_LIMIT
                } else {
                    STREAM_LIMIT
                };
                Source::read(&*name, &mut file, limit, strict, cancellation)
            }),
        };
        source
            .map_err(|error| self.refuse(&format!("Could not open {role} file '{name}': {error}")))
    }

    fn verify(
        &mut self,
        script: Script,
        checks: &Source,
        input: &Source,
    ) -> Result<Status, Status> {
        let options = self.options;
        let exact = input.text.as_slice();
        let folded: Cow<[u8]> = match options.ignore_case {
            true => exact.to_ascii_lowercase().into(),
            false => exact.into(),
        };
        let searcher = Searcher {
            input: Haystack {
                exact,
                folded: &folded,
            },
            ignore_case: options.ignore_case,
            values: script.values,
            cancellation: self.cancellation,
        };
        let mut report = Report {
            options,
            input,
            console: &mut self.console,
            annotations: Vec::new(),
            has_mismatch: false,
        };
        let mut verifier = Verifier {
            options,
            searcher,
            report: &mut report,
        };
        let passed = verifier
            .verify(&script.steps)
            .map_err(|_| Status::Trouble)?;
        let has_mismatch = report.has_mismatch;
        if options.dump() == Dump::Always || (options.dump() == Dump::Fail && !passed) {
            let dump = InputDump::new(input, report.annotations);
            self.console.line(&format!(
                "\nInput file: {}\nCheck file: {}\n\n\
                 -dump-input=help explains the following input dump.\n",
                input.name, checks.name
            ));
            dump.print(options, &mut self.console, self.cancellation);
        }
        match (passed, has_mismatch) {
            (true, _) => Ok(Status::Success),
            (false, true) => Ok(Status::Failure),
            // A pattern could not be searched for, as when its variable is undefined.
            (false, false) => Err(Status::Failure),
        }
    }
}
