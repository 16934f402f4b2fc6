//! The built-ins that read streams: `cat`, `diff`, `count` and `split-file`.
//!
//! Each runs in a child of this program, behind [`SUBCOMMAND`].

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, BufRead, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use clap::{Args, Parser};
use harness_model::{Answer, Reply, text};
use similar::{Algorithm, DiffOp, DiffTag};

pub const SUBCOMMAND: &str = "__tool";
pub(crate) const NAMES: [&str; 4] = ["cat", "diff", "count", "split-file"];

/// The most of a file that `diff` compares by lines.
const DIFF_BYTES: u64 = 64 << 20;
const DIFF_LINES: usize = 1_000_000;

#[derive(Parser)]
#[command(multicall = true)]
enum Tool {
    Cat {
        #[arg(short = 'v', long)]
        show_nonprinting: bool,
        files: Vec<PathBuf>,
    },
    Diff(Diff),
    Count {
        lines: usize,
    },
    SplitFile {
        #[arg(long, overrides_with = "no_leading_lines")]
        leading_lines: bool,
        #[arg(long)]
        no_leading_lines: bool,
        file: PathBuf,
        folder: PathBuf,
    },
}

#[derive(Args)]
struct Diff {
    #[arg(short = 'u')]
    _unified: bool,
    #[arg(short = 'a')]
    _text: bool,
    #[arg(short = 'q', long)]
    brief: bool,
    #[arg(short = 'U', default_value_t = 3)]
    context: usize,
    #[arg(short, long)]
    recursive: bool,
    #[arg(short = 'w', long)]
    ignore_all_space: bool,
    #[arg(short = 'b', long)]
    ignore_space_change: bool,
    #[arg(short = 'B', long)]
    ignore_blank_lines: bool,
    #[arg(short = 'I', long)]
    ignore_matching_lines: Option<regex::bytes::Regex>,
    #[arg(long)]
    strip_trailing_cr: bool,
    old: PathBuf,
    new: PathBuf,
}

/// Asked before the child starts, so that `not` cannot make a pass of a wrong option.
pub(crate) fn check_usage(name: &str, arguments: &[String]) -> Result<(), String> {
    let parsed = Tool::try_parse_from(
        [name]
            .into_iter()
            .chain(arguments.iter().map(String::as_str)),
    );
    parsed.map(drop).map_err(|error| {
        let error = error.to_string();
        let cause = error
            .split("\n\n")
            .next()
            .unwrap_or_default()
            .trim_start_matches("error: ");
        format!(
            "the built-in `{name}`: {}",
            cause.split_whitespace().collect::<Vec<_>>().join(" ")
        )
    })
}

/// Runs the tool that `arguments` begin with, and returns its exit status.
pub fn main(arguments: &[OsString]) -> u8 {
    let mut out = io::BufWriter::new(io::stdout().lock());
    let tool = Tool::parse_from(arguments);
    // A test may well expect an error of the others, such as that `cat` finds no file.
    let must_finish = matches!(tool, Tool::Diff(_) | Tool::SplitFile { .. });
    let result = match tool {
        Tool::Cat {
            show_nonprinting,
            files,
        } => cat(&files, show_nonprinting, &mut io::stdout().lock()),
        Tool::Diff(diff) => diff.paths(&diff.old, &diff.new, &mut out),
        Tool::Count { lines } => count(lines),
        Tool::SplitFile {
            leading_lines,
            file,
            folder,
            ..
        } => split_file(&file, &folder, leading_lines),
    };
    match result.and_then(|same| out.flush().map(|()| same)) {
        Ok(same) => u8::from(!same),
        Err(error) => {
            let _ = writeln!(io::stderr(), "{}: {error}", arguments[0].display());
            if must_finish && error.kind() != io::ErrorKind::BrokenPipe {
                Reply::new(Answer::Unable, 1).send();
            }
            1
        }
    }
}

fn naming(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::other(format!("{}: {error}", path.display()))
}

fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    Ok(if path == "-" {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path).map_err(naming(path))?)
    })
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open(path)?.read_to_end(&mut bytes).map_err(naming(path))?;
    Ok(bytes)
}

fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.split_inclusive(|&byte| byte == b'\n').collect()
}

fn cat(files: &[PathBuf], show_nonprinting: bool, out: &mut impl Write) -> io::Result<bool> {
    for file in files
        .iter()
        .map(PathBuf::as_path)
        .chain(files.is_empty().then_some(Path::new("-")))
    {
        if !show_nonprinting {
            io::copy(&mut open(file)?, out).map_err(naming(file))?;
            continue;
        }
        for byte in io::BufReader::new(open(file)?).bytes() {
            let byte = byte?;
            out.write_all(if byte >= 128 { b"M-" } else { b"" })?;
            match byte & 127 {
                low @ (0..32 | 127) if byte != b'\n' && byte != b'\t' => {
                    out.write_all(&[b'^', low ^ 64])?
                }
                low => out.write_all(&[low])?,
            }
        }
    }
    out.flush().map(|()| true)
}

fn count(expected: usize) -> io::Result<bool> {
    let (mut input, mut found) = (io::stdin().lock(), 0);
    while let chunk @ [_, ..] = input.fill_buf()? {
        found += chunk.iter().filter(|&&byte| byte == b'\n').count();
        let length = chunk.len();
        input.consume(length);
    }
    if found != expected {
        return Err(io::Error::other(format!(
            "expected {}, got {found}",
            text::count(expected, "line")
        )));
    }
    Ok(true)
}

/// A line `#--- name` or `//--- name` begins a part.
fn split_file(file: &Path, folder: &Path, leading_lines: bool) -> io::Result<bool> {
    let source = read(file)?;
    let mut parts: Vec<(PathBuf, Vec<u8>)> = Vec::new();
    for (number, line) in (1..).zip(lines(&source)) {
        let name = line
            .strip_prefix(b"//")
            .or(line.get(1..))
            .and_then(|rest| rest.strip_prefix(b"--- "));
        let Some(name) = name.map(|name| PathBuf::from(OsStr::from_bytes(name.trim_ascii())))
        else {
            parts
                .last_mut()
                .into_iter()
                .for_each(|(_, content)| content.extend(line));
            continue;
        };
        let is_inside = name
            .components()
            .all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        if name == Path::new("") || !is_inside || parts.iter().any(|(other, _)| *other == name) {
            let cause = "a part needs a name of its own, inside the folder";
            return Err(io::Error::other(format!(
                "{}:{number}: {cause}",
                file.display()
            )));
        }
        parts.push((name, vec![b'\n'; if leading_lines { number } else { 0 }]));
    }
    if parts.is_empty() {
        return Err(io::Error::other(format!(
            "{}: no line such as `#--- name` begins a part",
            file.display()
        )));
    }
    if folder.is_file() {
        fs::remove_file(folder)?;
    }
    for (name, content) in parts {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| fs::write(&path, content))
            .map_err(naming(&path))?;
    }
    Ok(true)
}

fn say_that_they_differ(paths: [&Path; 2], out: &mut impl Write) -> io::Result<bool> {
    let [old, new] = paths.map(Path::display);
    writeln!(out, "Files {old} and {new} differ").map(|()| false)
}

impl Diff {
    /// Whether they are the same.
    fn paths(&self, old: &Path, new: &Path, out: &mut impl Write) -> io::Result<bool> {
        if !self.recursive || !old.is_dir() || !new.is_dir() {
            return self.files([old, new], out);
        }
        let entries = old
            .read_dir()?
            .chain(new.read_dir()?)
            .map(|entry| Ok(entry?.file_name()));
        let mut same = true;
        for name in entries.collect::<io::Result<std::collections::BTreeSet<_>>>()? {
            match [(old, new), (new, old)]
                .iter()
                .find(|(_, other)| !other.join(&name).exists())
            {
                Some((only, _)) => {
                    same &= writeln!(out, "Only in {}: {}", only.display(), name.display())
                        .map(|()| false)?
                }
                None => same &= self.paths(&old.join(&name), &new.join(&name), out)?,
            }
        }
        Ok(same)
    }

    /// Holds at most [`DIFF_BYTES`] of each. Larger ones are compared piece by piece, byte for byte.
    fn files(&self, paths @ [old, new]: [&Path; 2], out: &mut impl Write) -> io::Result<bool> {
        let mut files = [open(old)?, open(new)?];
        let mut is_first = true;
        loop {
            let mut pieces = [Vec::new(), Vec::new()];
            for ((file, piece), path) in files.iter_mut().zip(&mut pieces).zip(paths) {
                file.take(DIFF_BYTES)
                    .read_to_end(piece)
                    .map_err(naming(path))?;
            }
            let is_last = pieces.iter().all(|piece| (piece.len() as u64) < DIFF_BYTES);
            let is_same = old == new || pieces[0] == pieces[1];
            let has_few_lines =
                |piece: &Vec<u8>| piece.iter().filter(|&&byte| byte == b'\n').count() <= DIFF_LINES;
            match (is_same, is_last) {
                (true, true) => return Ok(true),
                (true, false) => is_first = false,
                (false, true) if is_first && pieces.iter().all(has_few_lines) => {
                    return self.contents(paths, [&pieces[0], &pieces[1]], out);
                }
                (false, _) if self.ignores_something() => {
                    return Err(io::Error::other(format!(
                        "over {} MiB or {DIFF_LINES} lines, files can only be compared exactly",
                        DIFF_BYTES >> 20
                    )));
                }
                (false, _) => return say_that_they_differ(paths, out),
            }
        }
    }

    fn ignores_something(&self) -> bool {
        self.ignore_all_space
            || self.ignore_space_change
            || self.ignore_blank_lines
            || self.strip_trailing_cr
            || self.ignore_matching_lines.is_some()
    }

    /// A line as it is compared.
    fn key(&self, line: &[u8]) -> Vec<u8> {
        let words = line
            .split(u8::is_ascii_whitespace)
            .filter(|word| !word.is_empty());
        match line.strip_suffix(b"\r\n") {
            _ if self.ignore_all_space => words.collect::<Vec<_>>().concat(),
            _ if self.ignore_space_change => {
                let indent = line
                    .trim_ascii_end()
                    .first()
                    .filter(|byte| byte.is_ascii_whitespace())
                    .map(|_| &b""[..]);
                indent
                    .into_iter()
                    .chain(words)
                    .collect::<Vec<_>>()
                    .join(&b' ')
            }
            Some(text) if self.strip_trailing_cr => [text, b"\n"].concat(),
            _ => line.to_vec(),
        }
    }

    fn is_ignored(&self, line: &[u8]) -> bool {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        self.ignore_blank_lines && line.trim_ascii().is_empty()
            || self
                .ignore_matching_lines
                .as_ref()
                .is_some_and(|pattern| pattern.is_match(line))
    }

    fn contents(
        &self,
        paths: [&Path; 2],
        contents: [&[u8]; 2],
        out: &mut impl Write,
    ) -> io::Result<bool> {
        let [old, new] = contents.map(lines);
        let [old_keys, new_keys] =
            [&old, &new].map(|lines| lines.iter().map(|line| self.key(line)).collect::<Vec<_>>());
        // Past the deadline the differences are still right, only not the fewest.
        let deadline = std::time::Instant::now() + std::time::Duration::from_secs(2);
        let changes = similar::capture_diff_slices_deadline(
            Algorithm::Myers,
            &old_keys,
            &new_keys,
            Some(deadline),
        );
        let matters = |change: &DiffOp| {
            let mut lines = old[change.old_range()]
                .iter()
                .chain(&new[change.new_range()]);
            change.tag() != DiffTag::Equal && !lines.all(|line| self.is_ignored(line))
        };
        let mut hunks = similar::group_diff_ops(changes, self.context);
        hunks.retain(|hunk| hunk.iter().any(matters));
        let [old_name, new_name] = paths.map(Path::display);
        match (hunks.is_empty(), self.brief) {
            (true, _) => return Ok(true),
            (_, true) => return say_that_they_differ(paths, out),
            _ => writeln!(out, "--- {old_name}\n+++ {new_name}")?,
        }
        for hunk in hunks {
            writeln!(out, "{}", similar::udiff::UnifiedHunkHeader::new(&hunk))?;
            for change in hunk
                .iter()
                .flat_map(|change| change.iter_changes(&old, &new))
            {
                let line: &[u8] = change.value();
                write!(out, "{}", change.tag())?;
                out.write_all(line)?;
                out.write_all(if line.ends_with(b"\n") {
                    b""
                } else {
                    b"\n\\ No newline at end of file\n"
                })?;
            }
        }
        Ok(false)
    }
}
