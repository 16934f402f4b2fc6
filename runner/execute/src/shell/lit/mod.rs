//! lit's dialect: the shell for suites with lit's configs.
//!
//! It shares our shell's pipelines, and none of its language, since a suite that
//! passes under lit may depend on any of lit's quirks. The log has the shape of lit's.

mod builtins;
mod echo;
mod external;
mod pipeline;
mod program;
mod redirect;
mod syntax;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use harness_model::text::to_os;
use harness_plan::{Command, LitDialect, is_filecheck};
use harness_process::{Cut, Status};

use super::transcript::{line_for_bash, word_for_bash};
use super::{Ended, Halt, Join, Shell};
use syntax::{Line, Operator, Simple};

/// The exit status that lit gives a command that its shell refuses.
const REFUSED: i32 = 127;
const NO_BACKGROUND: &str = "lit's shell has no background jobs (`&`)";

/// What lit's built-ins change, besides the working directory.
#[derive(Clone, Debug, Default)]
pub(super) struct State {
    has_begun: bool,
    /// The test starts a program that it has built, so no other is its subject.
    runs_own_program: bool,
    /// The whole environment.
    variables: BTreeMap<String, String>,
    /// The values that the last step's mask replaced.
    masked: Vec<(String, Option<String>)>,
    folders: Vec<PathBuf>,
    umask: Option<u32>,
    /// By the name of the resource, as lit's launcher wants them.
    limits: BTreeMap<&'static str, i64>,
}

/// For what raises an exception in lit, which leaves the test UNRESOLVED.
fn broken(cause: impl Into<String>) -> Halt {
    Halt::Broken(cause.into())
}

impl Shell<'_> {
    /// Runs a step's commands. Tells how they ended, and on which line if they failed.
    pub(crate) fn run_lit(&mut self, test: &LitDialect, commands: &[Command]) -> (usize, Ended) {
        let (line, ended) = match (self.begin(test), &test.shell.external) {
            (Err(halt), _) => (0, Ended::new(Err(halt))),
            (Ok(()), Some(shell)) => self.run_external(test, shell, commands),
            (Ok(()), None) => self.run_internal(test, commands),
        };
        let trace = self.log.take();
        let head = match &ended.result {
            Ok(status) => format!("Exit Code: {}\n", code(*status)),
            Err(Halt::Refused(_)) => format!("Exit Code: {REFUSED}\n"),
            Err(Halt::Broken(cause)) => format!("{cause}\n"),
            Err(_) => {
                let limit = self.config.timeout.unwrap_or_default().as_secs_f64();
                format!("Exit Code: -9\nTimeout: Reached timeout of {limit} seconds\n")
            }
        };
        let stream = ["stdout", "stderr"][usize::from(test.shell.external.is_some())];
        self.log
            .push(format!("{head}\nCommand Output ({stream}):\n--\n{trace}\n--\n").as_bytes());
        (line, ended)
    }

    fn begin(&mut self, test: &LitDialect) -> Result<(), Halt> {
        if !std::mem::replace(&mut self.state.lit.has_begun, true) {
            self.begin_test(test)?;
        }
        let State {
            variables, masked, ..
        } = &mut self.state.lit;
        for (name, value) in masked.drain(..) {
            match value {
                Some(value) => variables.insert(name, value),
                None => variables.remove(&name),
            };
        }
        for (name, value) in self.mask.into_iter().flatten() {
            masked.push((name.clone(), variables.insert(name.clone(), value.clone())));
        }
        Ok(())
    }

    fn begin_test(&mut self, test: &LitDialect) -> Result<(), Halt> {
        let output = test.base.parent().unwrap_or(&test.base);
        if !output.is_dir() {
            fs::create_dir_all(output)
                .map_err(|error| broken(format!("cannot make {}: {error}", output.display())))?;
        }
        let environment = &self.config.environment;
        let mut variables = environment.variables.clone();
        variables.extend(self.services.lit_variables(&test.shell, environment)?);
        variables.insert("LIT_CURRENT_TESTCASE".into(), test.full_name.clone());
        self.state.lit.variables = variables;
        self.state.cwd = test.folder().to_owned();
        Ok(())
    }

    fn run_internal(&mut self, test: &LitDialect, commands: &[Command]) -> (usize, Ended) {
        let mut lines = Vec::with_capacity(commands.len());
        for command in commands {
            match syntax::parse(&command.text) {
                Ok(line) => lines.push(line),
                Err(cause) => {
                    let halt = broken(format!("shell parser error: {cause}"));
                    return (command.line, Ended::new(Err(halt)));
                }
            }
        }
        if self.services.wrapper.is_some() {
            let mut all = lines.iter().flatten().flat_map(|(_, pipeline)| pipeline);
            let is_own =
                |command: &Simple| program_of(command).is_some_and(|name| is_built_by(test, name));
            self.state.lit.runs_own_program |= test.shell.requires_programs || all.any(is_own);
        }
        for (command, line) in commands.iter().zip(&lines) {
            harness_process::echo::command(&command.text);
            self.log
                .push(format!("# {}\n{}\n", title(command), command.text).as_bytes());
            let ended = self.run_lit_line(test, line);
            self.note_cache_uses(command.line);
            if ended.result != Ok(Status::SUCCESS) {
                return (command.line, ended);
            }
        }
        (0, Ended::new(Ok(Status::SUCCESS)))
    }

    fn run_lit_line(&mut self, test: &LitDialect, line: &Line) -> Ended {
        let joined: Option<Vec<_>> = line
            .iter()
            .map(|(before, pipeline)| Some((join(*before)?, pipeline)))
            .collect();
        match joined {
            Some(line) => {
                self.run_line(&line, |shell, commands| shell.lit_pipeline(test, commands))
            }
            None => Ended::new(Err(broken(NO_BACKGROUND))),
        }
    }

    fn log_ending(&mut self, ended: &Ended) {
        self.log.push(ended.backtraces.as_bytes());
        let redirected = ended.redirected.iter();
        let files = redirected.map(|file| {
            (
                format!("redirected output from '{}'", file.name),
                &file.text,
            )
        });
        let streams = [
            ("command stdout", &ended.stdout),
            ("command stderr", &ended.stderr),
        ];
        for (title, text) in files.chain(streams.map(|(title, text)| (title.to_owned(), text))) {
            if !text.trim().is_empty() {
                let lines: String = text.lines().flat_map(|line| ["# | ", line, "\n"]).collect();
                let rule = "-".repeat(29);
                let framed = format!("# .---{title}------------\n{lines}# `{rule}\n");
                self.log.push(framed.as_bytes());
            }
        }
        let error = match ended.result {
            Ok(Status::SUCCESS) => return,
            Ok(status) => format!("failed with exit status: {}", code(status)),
            Err(Halt::Refused(_)) => format!("failed with exit status: {REFUSED}"),
            Err(Halt::Cut(Cut::TimedOut)) => "reached timeout: True".to_owned(),
            Err(_) => return,
        };
        self.log
            .push(format!("# error: command {error}\n").as_bytes());
    }
}

/// The first word after any `env` and `not`, and their arguments.
fn program_of(command: &Simple) -> Option<&str> {
    let is_prefix = |word: &&str| {
        ["env", "not", "!"].contains(word) || word.starts_with('-') || word.contains('=')
    };
    let mut words = command.words.iter().map(|word| word.text.as_str());
    words.find(|word| !is_prefix(word))
}

/// Whether a program lies in the folder of the test's `%t`.
fn is_built_by(test: &LitDialect, program: &str) -> bool {
    let output = test.base.parent().unwrap_or(&test.base);
    std::path::Path::new(&to_os(program)).starts_with(output)
}

/// A line in this dialect, written for bash.
pub(super) fn for_bash(text: &str, builtin_filecheck: bool) -> Result<String, String> {
    let word = |word: &syntax::Word| {
        let wildcards = word
            .text
            .match_indices(['*', '?', '[', ']'])
            .map(|(at, _)| at);
        word_for_bash(&super::Word {
            wildcards: wildcards.filter(|_| word.is_glob).collect(),
            text: word.text.clone(),
        })
    };
    let command = |command: &Simple| {
        let mut words = Vec::from_iter(command.words.iter().map(word));
        match &*command.words[0].text {
            "!" => words[0] = "not".into(),
            name if builtin_filecheck && is_filecheck(name) => {
                words[0] = "\"$tools/FileCheck\"".into()
            }
            _ => {}
        }
        for ((number, sign), target) in &command.redirects {
            let number = number.map(|number| number.to_string()).unwrap_or_default();
            words.push(format!("{number}{sign}{}", word(target)));
        }
        words.join(" ")
    };
    let line = syntax::parse(text)?.into_iter();
    let line = line.map(|(before, pipeline)| Some((join(before)?, pipeline)));
    let line: Option<Vec<_>> = line.collect();
    Ok(line_for_bash(&line.ok_or(NO_BACKGROUND)?, command))
}

fn join(before: Operator) -> Option<Join> {
    match before {
        Operator::Then => Some(Join::Always),
        Operator::And => Some(Join::And),
        Operator::Or => Some(Join::Or),
        Operator::Background => None,
    }
}

fn title(command: &Command) -> String {
    match command.line {
        0 => "preamble command line".to_owned(),
        line => format!("RUN: at line {line}"),
    }
}

/// As Python gives it.
fn code(status: Status) -> i32 {
    match status {
        Status::Exit(code) => code,
        Status::Signal(number) => -number,
    }
}

/// `text` with each `%{readfile:PATH}` replaced by what `replacement` makes of the path.
fn replace_readfiles(
    mut text: &str,
    mut replacement: impl FnMut(&str) -> Result<String, Halt>,
) -> Result<String, Halt> {
    let mut replaced = String::new();
    while let Some((before, rest)) = text.split_once("%{readfile:")
        && let Some((path, after)) = rest.split_once('}')
    {
        replaced.extend([before, &replacement(path)?]);
        text = after;
    }
    Ok(replaced + text)
}
