//! A pipeline in lit's shell: its commands' `env` and `not`, and the built-ins that end it early.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::Path;
use std::{fs, io};

use harness_model::text::{quote, to_os};
use harness_plan::LitDialect;
use harness_process::Status;

use super::broken;
use super::builtins::{self, set_variables};
use super::redirect::confuse_lit;
use super::syntax::{Simple, Word};
use crate::shell::ending::{Negation, negate};
use crate::shell::pipeline::{Role, Started, Starting};
use crate::shell::streams::Streams;
use crate::shell::{Ended, Halt, Shell};

/// A command with its wrappers taken off.
#[derive(Default)]
pub(super) struct Unwrapped {
    /// Empty for `env` alone.
    pub words: Vec<Word>,
    /// The whole environment, if `env` changed it.
    pub variables: Option<BTreeMap<String, String>>,
    /// Each `not`, `--crash` and `!`, in order.
    pub negations: Vec<String>,
}

impl Unwrapped {
    /// Then the suite's own program `not` does all the negating.
    pub fn expects_crash(&self) -> bool {
        self.negations.iter().any(|word| word == "--crash")
    }

    /// Those that are left to the shell.
    fn negations(&self) -> Vec<Negation> {
        match &self.negations[..] {
            _ if self.expects_crash() => Vec::new(),
            [only] if only == "not" => vec![Negation::Not],
            all => vec![Negation::Any; all.len()],
        }
    }
}

impl Shell<'_> {
    pub(super) fn lit_pipeline(&mut self, test: &LitDialect, pipeline: &[Simple]) -> Ended {
        let ended = self.run_pipeline(pipeline, test.shell.pipefail, |shell, simple, streams| {
            shell.start_lit(test, simple, streams, pipeline.len() > 1)
        });
        self.log_ending(&ended);
        if ended.result.is_ok() && ended.has_failure && confuse_lit(pipeline) {
            return Ended::new(Err(broken(
                "a command failed in a pipeline that redirects to a glob, or twice to one file; lit gives no verdict for that",
            )));
        }
        ended
    }

    fn start_lit(
        &mut self,
        test: &LitDialect,
        simple: &Simple,
        streams: Streams,
        is_piped: bool,
    ) -> Starting {
        let words: Vec<_> = simple.words.iter().map(|word| quote(&word.text)).collect();
        self.log
            .push(format!("# executed command: {}\n", words.join(" ")).as_bytes());
        let command = self.unwrap(simple)?;
        let Some(name) = command.words.first().map(|word| &*word.text) else {
            let variables = command.variables.unwrap_or_default();
            return Ok(ControlFlow::Break(listing(variables)));
        };
        if builtins::NAMES.contains(&name) && (name != "echo" || !is_piped) {
            return Ok(ControlFlow::Break(
                self.in_shell(&command, simple, is_piped)?,
            ));
        }
        let streams = self.lit_streams(&simple.redirects, streams)?;
        let work = self.start_program(&test.shell, &command, &streams, is_piped)?;
        let program = name.rsplit('/').next().unwrap_or(name).to_owned();
        let mut started = Started::new(work, program, Role::Opaque, &streams);
        started.negations = command.negations();
        Ok(ControlFlow::Continue(started))
    }

    fn unwrap(&self, simple: &Simple) -> Result<Unwrapped, Halt> {
        let mut command = Unwrapped::default();
        let mut words = simple.words.clone();
        for word in words.iter_mut().filter(|word| !word.is_glob) {
            read_files(&mut word.text, &self.state.cwd)?;
        }
        let mut rest = &words[..];
        while let [first, after @ ..] = rest {
            match &*first.text {
                "env" => {
                    let own = || self.state.lit.variables.clone();
                    let taken = set_variables(command.variables.get_or_insert_with(own), after)?;
                    rest = &after[taken..];
                }
                name @ ("not" | "!") => {
                    let crash = name == "not" && after.first().is_some_and(|w| w.text == "--crash");
                    let (negation, after) = rest.split_at(1 + usize::from(crash));
                    command
                        .negations
                        .extend(negation.iter().map(|word| word.text.clone()));
                    if after.is_empty() {
                        return Err(Halt::Refused(format!(
                            "Error: '{name}' requires a subcommand"
                        )));
                    }
                    rest = after;
                }
                _ => break,
            }
        }
        words.drain(..words.len() - rest.len());
        if let Some(first) = words.first_mut().filter(|first| first.is_glob) {
            (first.text, first.is_glob) = (first.expand(&self.state.cwd).remove(0), false);
        }
        Ok(Unwrapped { words, ..command })
    }

    fn in_shell(
        &mut self,
        command: &Unwrapped,
        simple: &Simple,
        is_piped: bool,
    ) -> Result<Ended, Halt> {
        let name = &command.words[0].text;
        let refusal = if command.variables.is_some() {
            format!("Error: 'env' cannot call '{name}'")
        } else if command.expects_crash() {
            format!("Error: 'not --crash' cannot call '{name}'")
        } else if is_piped {
            format!("Unsupported: '{name}' cannot be part of a pipeline")
        } else {
            let stderr = self.lit_built_in(name, &command.words[1..], &simple.redirects)?;
            let [stdout, _] = self.take_output(&mut []);
            let own = Status::Exit(i32::from(!stderr.is_empty()));
            self.has_seen_failure |= own != Status::SUCCESS;
            let (status, _) = negate(&command.negations(), own);
            return Ok(Ended {
                program: name.clone(),
                stdout,
                stderr,
                ..Ended::new(Ok(status))
            });
        };
        Err(Halt::Refused(refusal))
    }
}

/// `env` alone prints to the log and ends its pipeline well, whatever follows it.
fn listing(variables: BTreeMap<String, String>) -> Ended {
    let lines = variables
        .iter()
        .flat_map(|(name, value)| [name, "=", value, "\n"]);
    Ended {
        stdout: lines.collect(),
        ..Ended::new(Ok(Status::SUCCESS))
    }
}

/// Replaces each `%{readfile:PATH}`.
fn read_files(text: &mut String, cwd: &Path) -> Result<(), Halt> {
    *text = super::replace_readfiles(text, |name| {
        let path = cwd.join(to_os(name));
        match fs::read_to_string(&path) {
            Ok(content) => Ok(content.replace("\r\n", "\n").replace('\r', "\n")),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Err(Halt::Refused(format!(
                "File specified in readfile substitution does not exist: {}",
                path.display()
            ))),
            Err(error) => Err(broken(format!("cannot read {name}: {error}"))),
        }
    })?;
    Ok(())
}
