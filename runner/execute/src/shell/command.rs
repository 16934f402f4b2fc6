//! Our own dialect: starting one command in the shell, in a resident worker, or as a process, and
//! logging how its pipeline ended.

use std::ffi::OsString;
use std::ops::ControlFlow;
use std::path::PathBuf;

use harness_model::text::{embed, to_os};
use harness_model::{CheckLine, Verb};
use harness_process::{Cut, Status, find_program, own_program};

use super::builtins::Printed;
use super::ending::ending_of;
use super::invocation::Invocation;
use super::pipeline::{Program, Role, Started, Work};
use super::streams::{Stream, Streams, UNREDIRECTED};
use super::{Ended, Halt, Shell, Simple};
use crate::worker::Worker;
use crate::{Reserved, Wrapper, tools};

const SH_WORDS: [&str; 12] = [
    "if", "for", "while", "case", "{", "exit", "set", "unset", "source", "ulimit", "exec", ".",
];

impl Shell<'_> {
    pub(super) fn own_pipeline(&mut self, commands: &[Simple]) -> Ended {
        let ended = self.run_pipeline(commands, true, |shell, command, streams| {
            let started = shell.start(command, streams, commands.len() > 1);
            started.map(ControlFlow::Continue)
        });
        self.log_own(&ended);
        ended
    }

    fn log_own(&mut self, ended: &Ended) {
        let program = &ended.program;
        let ending = match &ended.result {
            Ok(Status::SUCCESS) | Err(Halt::Skipped(_)) => String::new(),
            Ok(status) => {
                let ending = ended.explanation.clone().unwrap_or(ending_of(*status));
                format!("# {program}: {ending}")
            }
            Err(Halt::Failed(ending)) => format!("# {program}: {ending}"),
            Err(Halt::Broken(cause) | Halt::Refused(cause) | Halt::Shortage(cause)) => {
                format!("# {cause}")
            }
            Err(Halt::Cut(Cut::TimedOut | Cut::Stopped)) => "# timed out".to_owned(),
        };
        let redirected = ended.redirected.iter();
        let redirected: Vec<_> = redirected
            .map(|file| format!("# written to {}:\n{}", file.name, file.text))
            .collect();
        let texts = [&ended.stdout, &ended.stderr].into_iter();
        for text in texts.chain(&redirected).chain([&ending, &ended.backtraces]) {
            self.log.push(text.as_bytes());
            if !text.is_empty() && !text.ends_with('\n') {
                self.log.push(b"\n");
            }
        }
    }

    fn start(
        &mut self,
        command: &Simple,
        mut streams: Streams,
        is_piped: bool,
    ) -> Result<Started, Halt> {
        let invocation = Invocation::read(command, &self.state.cwd)?;
        let (verb, name) = (invocation.verb(), invocation.words.first());
        let role = match (verb, name.map(String::as_str)) {
            (Some(verb), _) => Role::Check(verb),
            (_, Some(name)) if name == "FileCheck" || tools::NAMES.contains(&name) => Role::Tool,
            _ => Role::Program,
        };
        if verb != Some(Verb::Check) || !command.redirects.is_empty() {
            self.make_scratch()?;
        }
        let mut program = invocation.program();
        if let Err(complaint) = self.redirect(&mut streams, &command.redirects)? {
            if name.is_some_and(|name| name == "FileCheck" || name == "diff") {
                return Err(Halt::Broken(complaint));
            }
            // The command never ran, so there is nothing for `not` to turn round.
            let work = self.finish(Err(complaint), &UNREDIRECTED)?;
            return Ok(Started::new(work, program, Role::Program, &UNREDIRECTED));
        }
        let is_wrapped = self.wrapper_for(&invocation).is_some();
        let printed = match invocation.words.split_first() {
            Some(_) if is_wrapped => None,
            Some((name, arguments)) => self.built_in(name, arguments, is_piped)?,
            None => Some(Ok(self.environment_listing(&invocation))),
        };
        let work = match (printed, verb) {
            (Some(printed), _) => self.finish(printed, &streams)?,
            (None, Some(verb)) => {
                let line = CheckLine::parse(invocation.words[2..].iter().map(String::as_str))
                    .map_err(Halt::Broken)?;
                program = match (verb, line.rest.first()) {
                    (Verb::Check, Some(check)) => format!("harness check {check}"),
                    _ => format!("harness {}", invocation.words[1]),
                };
                match self.in_worker(verb, line, &invocation, &streams)? {
                    Some(worker) => Work::Worker(worker),
                    None => self.process(&invocation, &streams)?,
                }
            }
            (None, None) => self.process(&invocation, &streams)?,
        };
        let mut started = Started::new(work, program, role, &streams);
        (started.negations, started.is_wrapped) = (invocation.negations, is_wrapped);
        Ok(started)
    }

    fn finish(&mut self, printed: Printed, streams: &Streams) -> Result<Work, Halt> {
        let written = printed.and_then(|bytes| {
            let written = if bytes.is_empty() {
                Ok(())
            } else {
                self.emit(&streams[1], bytes)
            };
            written.map_err(|error| format!("cannot write: {error}"))
        });
        match written {
            Ok(()) => Ok(Work::Done(Status::SUCCESS)),
            Err(complaint) => {
                self.emit(&streams[2], format!("{complaint}\n").into_bytes())?;
                Ok(Work::Done(Status::Exit(1)))
            }
        }
    }

    /// `None` if only a process of its own can do what the command says.
    fn in_worker(
        &mut self,
        verb: Verb,
        line: CheckLine<&str>,
        invocation: &Invocation,
        streams: &Streams,
    ) -> Result<Option<Box<Worker>>, Halt> {
        let is_changed = invocation.starts_empty
            || !invocation.changes.is_empty()
            || !self.state.changes.is_empty();
        if is_changed {
            return Ok(None);
        }
        let call = self.services.call_for_worker(verb, line, self.devices);
        let Some((selected, mut call)) = call.map_err(Halt::Broken)? else {
            return Ok(None);
        };
        call.directory = (verb == Verb::Launch).then(|| embed(&self.state.cwd));
        let environment = &self.config.environment;
        let idle = || self.services.workers.take(selected, environment);
        let mut worker = match self.reserved.take() {
            Some(Reserved(worker)) => worker,
            None => Box::new(match (!self.isolate).then(idle).flatten() {
                Some(worker) => worker,
                None => Worker::start(self.services, selected, environment)?,
            }),
        };
        if matches!(
            streams,
            [Stream::Null, Stream::Captured(0), Stream::Captured(1)]
        ) {
            worker.send(call, None)?;
        } else {
            worker.send(call, Some(self.descriptors(streams)?.0))?;
        }
        Ok(Some(worker))
    }

    /// The run's wrapper, if this is a check, a launch, or a program after `%{run}`.
    fn wrapper_for(&self, invocation: &Invocation) -> Option<&Wrapper> {
        let names_device = || (invocation.changes.iter()).any(|(name, _)| name == "HARNESS_DEVICE");
        let wrapper = self.services.wrapper.as_ref();
        wrapper.filter(|_| invocation.verb().is_some() || names_device())
    }

    fn process(&mut self, invocation: &Invocation, streams: &Streams) -> Result<Work, Halt> {
        self.make_scratch()?;
        let variables = self.changes(invocation);
        let (name, arguments) = (&invocation.words[0], &invocation.words[1..]);
        let path = variables
            .iter()
            .rfind(|(name, _)| name == "PATH")
            .and_then(|(_, path)| path.clone());
        let (mut file, mut words) = self.program(name, arguments, path)?;
        words.extend(arguments.iter().map(|argument| to_os(argument)));
        let wrapper = self.wrapper_for(invocation).map(Wrapper::apply);
        if let Some(wrapper) = wrapper {
            words[0] = std::mem::replace(&mut file, to_os(&wrapper[0]).into()).into();
            words.splice(..0, wrapper.iter().map(|word| to_os(word)));
        }
        let program = Program {
            is_wrapper: wrapper.is_some(),
            file: &file,
            words,
            inherits: true,
            variables,
            umask: None,
        };
        self.spawn(program, streams)
            .map_err(|error| Halt::of(Halt::Broken, &format!("cannot start {name}: "), &error))
    }

    /// The file to start for `name`, and the words that go before its arguments.
    fn program(
        &self,
        name: &str,
        arguments: &[String],
        path: Option<OsString>,
    ) -> Result<(PathBuf, Vec<OsString>), Halt> {
        let ours = |words: &[&str]| {
            let words = words.iter().map(OsString::from);
            Ok((own_program().to_owned(), words.collect()))
        };
        match name {
            "harness" => ours(&["harness"]),
            "FileCheck" => ours(&["harness", "filecheck"]),
            _ if tools::NAMES.contains(&name) => {
                tools::check_usage(name, arguments).map_err(Halt::Broken)?;
                ours(&["harness", tools::SUBCOMMAND, name])
            }
            _ => {
                let path = path
                    .or_else(|| std::env::var_os("PATH"))
                    .unwrap_or_default();
                let Some(file) = find_program(&to_os(name), &path, &self.state.cwd) else {
                    let hint = if SH_WORDS.contains(&name) {
                        "; that is a word of sh, so use `sh -c '…'`"
                    } else {
                        ""
                    };
                    return Err(Halt::Broken(format!("program not found: {name}{hint}")));
                };
                Ok((file, vec![to_os(name)]))
            }
        }
    }
}
