//! Starting one command of a pipeline: in the shell, in a resident worker, or as a process.

use std::ffi::OsString;
use std::path::PathBuf;

use harness_model::text::{embed, to_os};
use harness_process::{Child, Start, Status, find_program, own_program};

use super::invocation::{Invocation, Negation};
use super::streams::{Stream, Streams};
use super::{Halt, Shell, Simple};
use crate::worker::{Request, Verb, Worker};
use crate::{CheckLine, tools};

const SH_WORDS: [&str; 12] = [
    "if", "for", "while", "case", "{", "exit", "set", "unset", "source", "ulimit", "exec", ".",
];

pub(super) struct Stage {
    pub work: Work,
    pub negations: Vec<Negation>,
    pub program: String,
    /// It is `harness check` or `harness launch`, whose statuses have meanings.
    pub is_check: bool,
}

pub(super) enum Work {
    Done(Status),
    Process(Child),
    Worker(Box<Worker>),
}

impl Shell<'_> {
    pub(super) fn start(
        &mut self,
        command: &Simple,
        mut streams: Streams,
        is_piped: bool,
    ) -> Result<Stage, Halt> {
        let mut invocation = Invocation::read(command, &self.state.cwd)?;
        let verb = match &invocation.words[..] {
            [program, verb, ..] if program == "harness" && verb == "check" => Some(Verb::Check),
            [program, verb, ..] if program == "harness" && verb == "launch" => Some(Verb::Launch),
            _ => None,
        };
        // Behind `sh -c` or `timeout`, its statuses still mean what they do.
        let wraps_check = || {
            let line = invocation.words.join(" ");
            ["harness check --device ", "harness launch --device "]
                .iter()
                .any(|check| line.contains(check))
        };
        let is_check = verb.is_some() || wraps_check();
        let stage = |work, negations, program| Stage {
            work,
            negations,
            program,
            is_check,
        };
        if verb != Some(Verb::Check) || !command.redirects.is_empty() {
            self.make_scratch()?;
        }
        let (negations, mut program) = (
            std::mem::take(&mut invocation.negations),
            invocation.program(),
        );
        // The command never ran, so there is nothing for `not` to turn round.
        if let Err(complaint) = self.redirect(&mut streams, &command.redirects)? {
            return Ok(stage(
                self.finish(Err(complaint), &super::streams::UNREDIRECTED)?,
                Vec::new(),
                program,
            ));
        }
        let printed = match invocation.words.split_first() {
            Some((name, arguments)) => self.built_in(name, arguments, is_piped)?,
            None => Some(Ok(self.environment_listing(&invocation))),
        };
        let work = match (printed, verb) {
            (Some(printed), _) => self.finish(printed, &streams)?,
            (None, Some(verb)) => {
                let line = CheckLine::parse(invocation.words[2..].iter().cloned())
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
        Ok(stage(work, negations, program))
    }

    fn finish(
        &mut self,
        printed: super::builtins::Printed,
        streams: &Streams,
    ) -> Result<Work, Halt> {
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
        line: CheckLine,
        invocation: &Invocation,
        streams: &Streams,
    ) -> Result<Option<Box<Worker>>, Halt> {
        let is_changed = invocation.starts_empty
            || !invocation.changes.is_empty()
            || !self.state.changes.is_empty();
        let leased = line.devices.iter().map(|id| {
            self.devices
                .iter()
                .find(|selected| selected.device.id == *id)
        });
        let devices = leased.collect::<Option<Vec<_>>>().unwrap_or_default();
        if is_changed || devices.is_empty() || line.plants != self.services.plants {
            return Ok(None);
        }
        let indices = devices.iter().map(|selected| {
            let address = self
                .services
                .locator()
                .required_address(selected)
                .map_err(Halt::Broken);
            address.map(|address| address.index)
        });
        let request = Request {
            verb,
            devices: indices.collect::<Result<_, _>>()?,
            arguments: line.rest.into(),
            directory: (verb == Verb::Launch).then(|| embed(&self.state.cwd)),
        };
        let environment = &self.config.environment;
        let mut worker = match (!self.isolate)
            .then(|| self.services.workers.take(devices[0], environment))
            .flatten()
        {
            Some(worker) => Box::new(worker),
            None => Box::new(Worker::start(self.services, devices[0], environment)?),
        };
        if matches!(
            streams,
            [Stream::Null, Stream::Captured(0), Stream::Captured(1)]
        ) {
            worker.send(request, None)?;
        } else {
            worker.send(request, Some(self.descriptors(streams)?.0))?;
        }
        Ok(Some(worker))
    }

    fn process(&mut self, invocation: &Invocation, streams: &Streams) -> Result<Work, Halt> {
        self.make_scratch()?;
        let variables = self.changes(invocation);
        let (name, arguments) = (&invocation.words[0], &invocation.words[1..]);
        let path = variables
            .iter()
            .rfind(|(name, _)| name == "PATH")
            .and_then(|(_, path)| path.clone());
        let (file, mut words) = self.program(name, arguments, path)?;
        words.extend(arguments.iter().map(|argument| to_os(argument)));
        let folder = self.state.cwd.clone();
        let (streams, family) = self.descriptors(streams)?;
        let child = family.start(Start {
            file: &file,
            words,
            inherits: true,
            variables,
            folder: &folder,
            streams,
            umask: None,
        });
        child
            .map(Work::Process)
            .map_err(|error| Halt::Broken(format!("cannot start {name}: {error}")))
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
