//! How each kind of test program lists, selects and reports its cases.

pub(crate) mod catch2;
mod ctest;
mod googletest;
mod opencl_cts;
mod piglit;

use std::collections::HashSet;
use std::io;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use harness_model::text;
use harness_plan::{Case, Program, ProgramFormat};
use harness_process::Finished;

use crate::Variables;
use crate::process::command;
use crate::transcript::Transcript;

const LIST_LIMIT: usize = 256 << 20;

pub(crate) trait Format {
    fn list(&self, program: &Program, ask: &Ask) -> Result<Vec<Listed>, String>;

    /// The arguments that pick these cases, as a user would type them. `None` if it takes a file.
    fn selection(&self, cases: &[&Case]) -> Option<Vec<String>>;

    /// The most bytes of one selection. Linux takes no argument of more than 128 KiB.
    fn selection_limit(&self) -> usize {
        120 << 10
    }

    /// Whether it ends by itself after a failure, and must not be ended in the middle of a case.
    fn stops_itself(&self) -> bool {
        false
    }

    /// Makes `command` run these cases, and returns the reader of its output. It may keep files in
    /// `folder`.
    fn select(
        &self,
        cases: &[&Case],
        folder: &Path,
        command: &mut Command,
    ) -> io::Result<Box<dyn Reader>>;
}

/// Tells a transcript what the output of one process means.
pub(crate) trait Reader: Send {
    fn read(&mut self, line: &str, transcript: &mut Transcript);

    /// Called before the first line.
    fn start(&mut self, _transcript: &mut Transcript) {}

    /// Called after the last line.
    fn end(&mut self, _transcript: &mut Transcript) {}

    /// Whether the program exits with this status, which is not 0, when nothing went wrong but what
    /// it has reported.
    fn is_usual_status(&self, _code: i32, transcript: &Transcript) -> bool {
        transcript.failures > 0
    }

    /// Whether to read this without waiting for the end of its line.
    fn is_whole_line(&self, _start: &[u8]) -> bool {
        false
    }
}

/// Runs the program to its end, with these arguments and variables added.
pub(crate) type Ask<'a> = dyn Fn(&[&str], &[(&str, &str)]) -> Result<Finished, String> + 'a;

/// A case in a program's list.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Listed {
    pub name: String,
    pub selector: String,
    /// Why the program would not run it.
    pub disabled: Option<String>,
    /// A time limit that the program keeps itself.
    pub own_limit: Option<Duration>,
    /// The names of what it shares with no other test that runs at the same time.
    pub locks: Vec<String>,
    pub runs_alone: bool,
    /// It relies on other cases, or they on it.
    pub is_linked: bool,
}

impl Listed {
    fn new(name: impl Into<String>, selector: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            selector: selector.into(),
            ..Self::default()
        }
    }
}

pub(crate) fn format(program: &Program) -> &'static dyn Format {
    match program.format {
        ProgramFormat::GoogleTest => &googletest::GoogleTest,
        ProgramFormat::Catch2 => &catch2::Catch2,
        ProgramFormat::OpenClCts => &opencl_cts::OpenClCts,
        ProgramFormat::Piglit => &piglit::Piglit,
        ProgramFormat::CTest => &ctest::CTest,
    }
}

/// The program's cases, of which there is at least one. The error is a whole reason.
pub fn list(
    program: &Program,
    variables: &Variables,
    limit: Option<Duration>,
) -> Result<Vec<Listed>, String> {
    let ask = |arguments: &[&str], added: &[(&str, &str)]| {
        let mut command = command(program, variables);
        command.args(arguments).envs(added.iter().copied());
        harness_process::run(command, limit, LIST_LIMIT)
            .map_err(|error| format!("cannot start {}: {error}", program.command[0]))
    };
    let listed = program
        .path
        .metadata()
        .map_err(|error| error.to_string())
        .and_then(|_| format(program).list(program, &ask));
    let mut names = HashSet::new();
    let checked =
        listed.and_then(
            |cases| match cases.iter().find(|case| !names.insert(case.name.clone())) {
                _ if cases.is_empty() => Err(format!(
                    "it lists none as a program of the format {}",
                    program.format.name()
                )),
                Some(twin) => Err(format!("two are named `{}`", twin.name)),
                None => Ok(cases),
            },
        );
    checked.map_err(|cause| {
        format!(
            "cannot list the cases of {}: {cause}",
            text::display_path(&program.path)
        )
    })
}

/// The output of a program that must have succeeded.
fn output(finished: Finished) -> Result<String, String> {
    if finished.succeeded() {
        Ok(finished.stdout)
    } else {
        Err(failure(finished))
    }
}

/// How it ended, with its last words on either stream.
fn failure(mut finished: Finished) -> String {
    if finished.stderr.trim().is_empty() {
        finished.stderr = std::mem::take(&mut finished.stdout);
    }
    finished.ending()
}

/// Whether a process of this program may be ended early, and the rest of its cases run in another.
pub fn may_be_ended(program: &Program) -> bool {
    !format(program).stops_itself()
}

/// How many of these cases, from the first, fit on one command line.
pub fn most_at_once(cases: &[Case]) -> usize {
    let mut length = 0;
    let fitting = cases.iter().take_while(|case| {
        length += case.selector.len() + 1;
        length <= format(&case.program).selection_limit()
    });
    fitting.count().max(1)
}

/// A shell command that runs these cases in one process, with `variables` set.
pub fn command_line<'a>(
    cases: &[&'a Case],
    variables: impl IntoIterator<Item = (&'a String, &'a String)>,
) -> Option<String> {
    let program = &cases[0].program;
    let settings = variables
        .into_iter()
        .chain(&program.mask)
        .map(|(name, value)| format!("{name}={value}"));
    let start = [
        "env".to_owned(),
        "-C".to_owned(),
        text::embed(&program.folder),
    ];
    let words = start
        .into_iter()
        .chain(settings)
        .chain(program.command.iter().cloned());
    let words = words.chain(format(program).selection(cases)?);
    Some(
        words
            .map(|word| text::quote(&word))
            .collect::<Vec<_>>()
            .join(" "),
    )
}

fn joined(cases: &[&Case], separator: &str) -> String {
    let selectors: Vec<_> = cases.iter().map(|case| &*case.selector).collect();
    selectors.join(separator)
}
