//! Finding and starting a program as lit's shell does.
//!
//! lit's `cat` and `diff` are Python scripts. Where the result is plain we spare their start, and
//! otherwise we run them, so that their options and output are those of the user's lit.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use harness_model::text::{embed, to_os};
use harness_plan::{Dialect, LitShell, is_filecheck};
use harness_process::{Status, own_program};

use super::pipeline::Unwrapped;
use super::{broken, is_built_by};
use crate::shell::pipeline::{Program, Work};
use crate::shell::streams::{Stream, Streams};
use crate::shell::{Halt, Shell};
use crate::{Wrapper, tools};

/// Larger files are not compared inside the runner.
const COMPARE_LIMIT: u64 = 16 << 20;

impl<'a> Shell<'a> {
    /// The run's wrapper, if this program is what the test is about: one that it has built, or, if
    /// it starts none of those, the first of a pipeline.
    fn lit_wrapper_for(&self, name: &str, streams: &Streams) -> Option<&'a Wrapper> {
        let (Some(wrapper), Dialect::Lit(test)) = (&self.services.wrapper, &self.config.dialect)
        else {
            return None;
        };
        let is_tool = is_filecheck(name) || ["cat", "diff", "count"].contains(&name);
        let is_first = !matches!(streams[0], Stream::Open(_));
        let is_subject = match self.state.lit.runs_own_program {
            true => is_built_by(test, name),
            false => is_first && !is_tool,
        };
        is_subject.then_some(wrapper)
    }

    pub(super) fn start_program(
        &mut self,
        shell: &LitShell,
        command: &Unwrapped,
        streams: &Streams,
        is_piped: bool,
    ) -> Result<Work, Halt> {
        let wrapper = self.lit_wrapper_for(&command.words[0].text, streams);
        let (name, cwd) = (&*command.words[0].text, &self.state.cwd);
        let arguments = command.words[1..].iter().flat_map(|word| word.expand(cwd));
        let arguments: Vec<_> = arguments.collect();
        let state = &mut self.state.lit;
        let mut own = command.variables.clone();
        if matches!(name, "cat" | "diff") {
            // lit sets it for its scripts, and never takes it back.
            let variables = own.as_mut().unwrap_or(&mut state.variables);
            variables.insert("PYTHONPATH".into(), embed(&shell.package));
        }
        let script = |name: &str| {
            let file = shell.package.join(format!("builtin_commands/{name}.py"));
            vec![embed(&shell.python), embed(file)]
        };
        let ours = |words: &[&str]| {
            let words = words.iter().map(|&word| word.to_owned());
            [embed(own_program())].into_iter().chain(words).collect()
        };
        let is_file = |word: &String| is_other_file(word, cwd, &streams[1]);
        let mut words = match name {
            "diff" if !is_piped && !command.expects_crash() && are_identical(&arguments, cwd) => {
                return Ok(Work::Done(Status::SUCCESS));
            }
            "cat" if arguments.iter().all(is_file) => ours(&[tools::SUBCOMMAND, "cat"]),
            "cat" | "diff" => script(name),
            _ if shell.builtin_filecheck && is_filecheck(name) => ours(&["filecheck"]),
            _ => vec![name.to_owned()],
        };
        words.extend(arguments);
        let path = own.as_ref().unwrap_or(&state.variables).get("PATH");
        if let Some(wrapper) = wrapper
            && let Some(file) = which(&words[0], path.map_or("", String::as_str), cwd)
        {
            words[0] = embed(file);
            words.splice(..0, wrapper.apply().iter().cloned());
        }
        if command.expects_crash() {
            words.splice(0..0, command.negations.iter().cloned());
        }
        let path = own
            .iter()
            .chain([&state.variables])
            .find_map(|all| all.get("PATH"));
        let mut file = which(
            &words[0],
            path.ok_or_else(|| broken("PATH is not set"))?,
            cwd,
        )
        .ok_or_else(|| {
            if shell.requires_programs {
                broken(format!("program not found: {}", words[0]))
            } else {
                Halt::Refused(format!("'{}': command not found", words[0]))
            }
        })?;
        if command.variables.is_none() && !state.limits.is_empty() {
            file.clone_from(&shell.python);
            words.splice(0..0, script("_launch_with_limit"));
            for (resource, limit) in &state.limits {
                let name = format!("LIT_INTERNAL_ULIMIT_{resource}");
                state.variables.insert(name, limit.to_string());
            }
        }
        self.spawn_lit(&file, &words, own.as_ref(), streams)
    }

    /// `words` begin with the name that it is to see as its own.
    pub(super) fn spawn_lit(
        &mut self,
        file: &Path,
        words: &[String],
        variables: Option<&BTreeMap<String, String>>,
        streams: &Streams,
    ) -> Result<Work, Halt> {
        let variables = variables.unwrap_or(&self.state.lit.variables).iter();
        let variables = variables.map(|(name, value)| (to_os(name), Some(to_os(value))));
        let wrapper = self.services.wrapper.as_ref();
        let program = Program {
            is_wrapper: wrapper.is_some_and(|wrapper| words.starts_with(wrapper.words())),
            file,
            words: words.iter().map(|word| to_os(word)).collect(),
            inherits: false,
            variables: variables.collect(),
            umask: self.state.lit.umask,
        };
        self.spawn(program, streams).map_err(|error| {
            let (file, folder) = (file.display(), self.state.cwd.display());
            let doing = format!("Could not create process ({file}) in {folder} due to ");
            Halt::of(Halt::Refused, &doing, &error)
        })
    }
}

/// The first file of that name, even if it cannot be executed. Only a name that begins with a dot
/// is looked for in the working directory: `bin/tool` is looked for on the path.
fn which(name: &str, path: &str, cwd: &Path) -> Option<PathBuf> {
    let file = to_os(name);
    let here = name.starts_with(['.', '/']).then(|| cwd.join(&file));
    let path = if path.is_empty() {
        "/bin:/usr/bin"
    } else {
        path
    };
    let on_path = path
        .split(':')
        .map(|folder| Path::new(&to_os(folder)).join(&file));
    let found = here
        .into_iter()
        .chain(on_path)
        .find(|file| file.is_file())?;
    std::path::absolute(found).ok()
}

/// Whether `word` names a file, and not the one that `output` leads to, which would grow for ever.
fn is_other_file(word: &str, cwd: &Path, output: &Stream) -> bool {
    let identity = |file: &fs::Metadata| (file.dev(), file.ino());
    let written = match output {
        Stream::File(opened) => opened.file.metadata().ok().as_ref().map(identity),
        _ => None,
    };
    let found = cwd.join(to_os(word)).metadata();
    !word.starts_with('-')
        && found.is_ok_and(|file| file.is_file() && Some(identity(&file)) != written)
}

/// Whether the arguments of `diff` name two files with the same bytes.
fn are_identical(arguments: &[String], cwd: &Path) -> bool {
    let is_harmless =
        |word: &&String| ["-u", "-b", "-w", "--strip-trailing-cr"].contains(&&***word);
    let read = |name: &String| {
        let path = cwd.join(to_os(name));
        let found = path.metadata().ok()?;
        let is_plain = !name.starts_with('-') && found.is_file() && found.len() <= COMPARE_LIMIT;
        // Names such as /dev/stdin would mean the runner's own streams.
        (is_plain && !path.starts_with("/dev")).then(|| fs::read(path).ok())?
    };
    let files: Vec<_> = arguments.iter().filter(|word| !is_harmless(word)).collect();
    matches!(files[..], [old, new] if read(old).is_some_and(|old| Some(old) == read(new)))
}
