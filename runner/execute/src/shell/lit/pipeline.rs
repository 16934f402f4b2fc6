//! A pipeline in lit's shell: its commands' `env` and `not`, and the status that it ends with.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use harness_model::Ending;
use harness_model::text::{quote, to_os};
use harness_plan::LitDialect;
use harness_process::{Cut, Status};

use super::builtins::{self, set_variables};
use super::redirect::confuse_lit;
use super::syntax::{Simple, Word};
use super::{Stop, broken};
use crate::shell::pipeline::Started;
use crate::shell::stage::Stage;
use crate::shell::streams::{Stream, UNREDIRECTED};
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

    fn negate(&self, status: Status) -> Status {
        let failed = status != Status::SUCCESS;
        match (&self.negations[..], status) {
            _ if self.negations.is_empty() || self.expects_crash() => status,
            ([only], Status::Signal(_)) if only == "not" => status,
            (all, _) => Status::Exit(i32::from(failed == (all.len() % 2 == 0))),
        }
    }
}

impl Shell<'_> {
    pub(super) fn lit_pipeline(
        &mut self,
        test: &LitDialect,
        pipeline: &[Simple],
    ) -> Result<Ended, Stop> {
        let (mut started, mut commands) = (Vec::new(), Vec::new());
        let mut input = Stream::Null;
        for (position, simple) in pipeline.iter().enumerate() {
            let words: Vec<_> = simple.words.iter().map(|word| quote(&word.text)).collect();
            self.log
                .push(format!("# executed command: {}\n", words.join(" ")).as_bytes());
            let command = self.unwrap(simple)?;
            let Some(name) = command.words.first().map(|word| &*word.text) else {
                return Ok(listing(command.variables.unwrap_or_default()));
            };
            if builtins::NAMES.contains(&name) && (name != "echo" || pipeline.len() == 1) {
                return self.in_shell(&command, simple, pipeline.len() > 1);
            }
            let mut streams = UNREDIRECTED;
            streams[0] = std::mem::replace(&mut input, Stream::Null);
            let mut unread = None;
            if position + 1 < pipeline.len() {
                let (reader, writer) = io::pipe()?;
                (streams[1], input) = (Stream::of(writer), Stream::of(reader.try_clone()?));
                unread = Some(reader);
            }
            let streams = self.lit_streams(&simple.redirects, streams)?;
            let stage = Stage {
                program: name.rsplit('/').next().unwrap_or(name).to_owned(),
                work: self.start_program(&test.shell, &command, &streams, pipeline.len() > 1)?,
                negations: Vec::new(),
                is_check: false,
            };
            started.push((stage, unread));
            commands.push(command);
        }
        let mut has_failure = false;
        let ended = self.conclude(started, |statuses| {
            let negated = commands
                .iter()
                .zip(statuses)
                .map(|(command, &status)| command.negate(status));
            let mut failures = negated
                .enumerate()
                .filter(|(_, status)| *status != Status::SUCCESS);
            has_failure = failures.clone().next().is_some();
            // lit reports the last failure's status, but the first one tells the cause.
            failures.find(|(position, _)| test.shell.pipefail || position + 1 == commands.len())
        });
        if has_failure && confuse_lit(pipeline) {
            self.log_ending(&ended);
            return Err(broken(
                "a command failed in a pipeline that redirects to a glob, or twice to one file; lit gives no verdict for that",
            ));
        }
        Ok(ended)
    }

    /// Waits for all. `decide` picks the command that failed, and gives its status.
    pub(super) fn conclude(
        &mut self,
        mut started: Vec<Started>,
        decide: impl FnOnce(&[Status]) -> Option<(usize, Status)>,
    ) -> Ended {
        let statuses = self.wait_all(&mut started);
        let mut stages: Vec<_> = started.into_iter().map(|(stage, _)| stage).collect();
        let mut ended = Ended::new(Ok(Status::SUCCESS));
        match statuses {
            Ok(statuses) => {
                if let Some((position, status)) = decide(&statuses) {
                    ended.result = Ok(status);
                    ended.program.clone_from(&stages[position].program);
                    ended.explanation =
                        (statuses[position] == Status::SUCCESS).then_some(Ending::NoFailure);
                }
            }
            Err(cut) => {
                if cut == Cut::TimedOut {
                    let traces = self.backtraces(&stages);
                    self.log.push(traces.as_bytes());
                }
                self.family.end();
                self.capture.iter_mut().for_each(|all| all.catch_up());
                ended.result = Err(Halt::Cut(cut));
                ended.program.clone_from(&stages[0].program);
            }
        }
        [ended.stdout, ended.stderr] = self.output(&mut stages);
        ended
    }

    fn unwrap(&self, simple: &Simple) -> Result<Unwrapped, Stop> {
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
                        return Err(Stop::Refused(format!(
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
    ) -> Result<Ended, Stop> {
        let name = &command.words[0].text;
        let refusal = if command.variables.is_some() {
            format!("Error: 'env' cannot call '{name}'")
        } else if command.expects_crash() {
            format!("Error: 'not --crash' cannot call '{name}'")
        } else if is_piped {
            format!("Unsupported: '{name}' cannot be part of a pipeline")
        } else {
            let stderr = self.lit_built_in(name, &command.words[1..], &simple.redirects)?;
            let [stdout, _] = self.output(&mut []);
            let status = command.negate(Status::Exit(i32::from(!stderr.is_empty())));
            return Ok(Ended {
                program: name.clone(),
                stdout,
                stderr,
                ..Ended::new(Ok(status))
            });
        };
        Err(Stop::Refused(refusal))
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
fn read_files(text: &mut String, cwd: &Path) -> Result<(), Stop> {
    *text = super::replace_readfiles(text, |name| {
        let path = cwd.join(to_os(name));
        match fs::read_to_string(&path) {
            Ok(content) => Ok(content.replace("\r\n", "\n").replace('\r', "\n")),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Err(Stop::Refused(format!(
                "File specified in readfile substitution does not exist: {}",
                path.display()
            ))),
            Err(error) => Err(broken(format!("cannot read {name}: {error}"))),
        }
    })?;
    Ok(())
}
