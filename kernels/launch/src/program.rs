//! The file with the kernels: its language, its signatures, and what it is built into.

use std::collections::HashMap;
use std::path::Path;
use std::time::SystemTime;

use harness_backend::{Backend, Error, Program, Queue};
use harness_check::Failure;
use harness_source::{Language, Source, is_self_contained};

use super::flags::Settings;
use super::macros::with_heads_expanded;
use super::signature::{Signature, c, ptx, spirv};
use super::values::{decode, read_file};

const MAX_SOURCE: u64 = 16 << 20;
/// How many built programs a device keeps.
const KEPT: usize = 256;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct KernelFile {
    pub path: String,
    pub language: Language,
    content: Content,
    options: Vec<String>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Content {
    Text(String),
    Binary(Vec<u8>),
}

impl KernelFile {
    pub fn read(settings: &Settings) -> Result<Self, String> {
        let path = settings.source.as_ref().or(settings.file.as_ref());
        let path = path.ok_or("name the file with the kernels")?.clone();
        let language = settings.language.unwrap_or_else(|| by_suffix(&path));
        let bytes = read_file(&path, MAX_SOURCE)?;
        let (defines, options) = (&settings.defines, settings.build_options.clone());
        let text = || {
            let text = with_heads_expanded(&with_defines(defines, decode(&bytes)), &options);
            match is_self_contained(&text, &options) {
                true => text,
                // A driver's own cache may go by the text alone, and miss a header that changed.
                false => format!("{text}\n\n// {:?}\n", SystemTime::now()),
            }
        };
        let content = match language {
            Language::Ptx | Language::SpirV if !defines.is_empty() || !options.is_empty() => {
                return Err(format!("{language} takes no -D or --build-option"));
            }
            Language::SpirV => Content::Binary(bytes),
            Language::Cuda | Language::Hip => Content::Text(c::with_plain_names(&text())),
            _ => Content::Text(text()),
        };
        Ok(Self {
            path,
            language,
            content,
            options,
        })
    }

    /// The file as a reference builds it: without the other compiler's options, and silent.
    pub fn for_reference(&self) -> Self {
        let mut options = Vec::new();
        if matches!(&self.content, Content::Text(text) if text.contains("printf")) {
            options.push("-DHARNESS_SILENT".into());
        }
        Self {
            options,
            ..self.clone()
        }
    }

    pub fn signatures(&self) -> Result<Vec<Signature>, String> {
        match &self.content {
            Content::Binary(bytes) => {
                spirv::signatures(bytes).map_err(|why| format!("{}: {why}", self.path))
            }
            Content::Text(text) if self.language == Language::Ptx => Ok(ptx::signatures(text)),
            Content::Text(text) => Ok(c::signatures(text, self.language, &self.options)),
        }
    }

    /// Leaves its code where a later build finds it. That build reports any error.
    pub fn compile_ahead(&self, backend: &dyn Backend, device: usize) {
        if let Some(compiler) = backend.abilities().compiler.filter(|_| self.can_be_kept()) {
            let _ = compiler.compile(device, &self.source());
        }
    }

    fn can_be_kept(&self) -> bool {
        !matches!(&self.content, Content::Text(text) if !is_self_contained(text, &self.options))
    }

    fn source(&self) -> Source<'_> {
        match &self.content {
            Content::Binary(bytes) => Source::SpirV(bytes),
            Content::Text(text) => Source::Text {
                language: self.language,
                name: &self.path,
                text,
                options: &self.options,
            },
        }
    }
}

/// As options, macros would reach the preludes too, and could hold no spaces in OpenCL.
fn with_defines(defines: &[String], text: String) -> String {
    if defines.is_empty() {
        return text;
    }
    let lines = defines.iter().map(|define| {
        let (name, value) = define.split_once('=').unwrap_or((define, "1"));
        format!("#define {name} {value}\n")
    });
    lines.chain(["#line 1\n".into(), text]).collect()
}

fn by_suffix(path: &str) -> Language {
    match Path::new(path).extension().and_then(|it| it.to_str()) {
        Some("cu") => Language::Cuda,
        Some("hip") => Language::Hip,
        Some("ptx") => Language::Ptx,
        Some("spv") => Language::SpirV,
        _ => Language::Portable,
    }
}

/// The programs that one back end has built, by device.
#[derive(Default)]
pub struct Programs(HashMap<usize, HashMap<KernelFile, Program>>);

impl Programs {
    pub fn build(
        &mut self,
        backend: &dyn Backend,
        queue: &Queue,
        file: &KernelFile,
    ) -> Result<Program, Failure> {
        let kept = self.0.entry(queue.device()).or_default();
        if let Some(program) = kept.get(file) {
            return Ok(program.clone());
        }
        backend.can_build(queue.device(), file.language)?;
        let program = match backend.build(queue.context(), queue.device(), &file.source()) {
            Err(Error::Build { log }) => {
                let mut text = diagnosis(&file.path, &log);
                if file.language == Language::Portable {
                    text += "\nhint: what the portable subset lacks, such as vectors, needs --language opencl";
                }
                return Err(Failure::Wrong(text));
            }
            built => built?,
        };
        if kept.len() == KEPT {
            kept.clear();
        }
        if file.can_be_kept() {
            kept.insert(file.clone(), program.clone());
        }
        Ok(program)
    }
}

/// A compiler's log, under a first line in the form `PATH:LINE: error: …` where it has one.
fn diagnosis(path: &str, log: &str) -> String {
    let mut from_error = log
        .lines()
        .skip_while(|line| !line.replace(path, "").contains("error"));
    let Some(error) = from_error.clone().next() else {
        return format!("{path} does not build\n{log}");
    };
    // An error inside a built-in's macro is followed by a note on where that was used.
    let place = from_error.find_map(|line| line_number(path, line));
    let place = place.map_or(path.into(), |line| format!("{path}:{line}"));
    let first = format!("{place}: error: {}", message(path, error));
    match log.trim() {
        same if same == first => first,
        log => format!("{first}\n{log}"),
    }
}

/// The number in `PATH:12:`, NVRTC's `PATH(12)` or ptxas's `input, line 12;`.
fn line_number(path: &str, line: &str) -> Option<usize> {
    let (_, rest) = line.split_once(path).or(line.split_once("input, line"))?;
    let rest = rest.strip_prefix([':', '(', ' '])?;
    let mut numbers = rest.split(|char: char| !char.is_ascii_digit());
    numbers.next()?.parse().ok()
}

/// What is left of an error's line without its place, which PoCL puts after the word `error`.
fn message<'a>(path: &str, line: &'a str) -> &'a str {
    let line = line.rsplit(path).next().unwrap_or(line);
    let line = match line.split_once("error:").or(line.split_once("error   :")) {
        Some((_, message)) => message,
        None => line.trim_start_matches(|char: char| char.is_ascii_digit() || char == ':'),
    };
    line.trim()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_compilers_error_gets_the_same_first_line() {
        for log in [
            "error.cl: In function 'k':\nerror.cl:7:3: error: no x\n    7 | x;",
            "error: error.cl:7:3: no x\nDevice cpu failed to build the program",
            "Compilation started\nerror.cl:7:3: error: no x",
            "error.cl(7): error: no x\n\n1 error detected",
            "ptxas application ptx input, line 7; error   : no x",
            "kernel.c:90:1: error: no x\nerror.cl:7:3: note: in expansion of macro 'min'",
        ] {
            let text = diagnosis("error.cl", log);
            assert_eq!(
                text.lines().next(),
                Some("error.cl:7: error: no x"),
                "{log}"
            );
            assert!(text.ends_with(log));
        }
    }
}
