//! The built-ins that run inside the shell: `:`, `cd`, `export`, `echo`, `mkdir` and `rm`.

use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::{fs, io};

use harness_model::text::to_os;

use super::invocation::assignment;
use super::{Halt, Shell};

/// What it prints on success, or its complaint.
pub(super) type Printed = Result<Vec<u8>, String>;

impl Shell<'_> {
    /// `None` if `name` is none of these.
    pub(super) fn built_in(
        &mut self,
        name: &str,
        arguments: &[String],
        is_piped: bool,
    ) -> Result<Option<Printed>, Halt> {
        let usage = |text: &str| Err(Halt::Broken(format!("the built-in `{name}` {text}")));
        let done = |result: Result<(), String>| {
            result
                .map(|()| Vec::new())
                .map_err(|error| format!("{name}: {error}"))
        };
        Ok(Some(match (name, arguments) {
            (":", _) => Ok(Vec::new()),
            ("echo", _) => Ok(echo(arguments)),
            ("cd" | "export", _) if is_piped => return usage("cannot be part of a pipeline"),
            ("cd", [folder]) => {
                let path = self.state.cwd.join(to_os(folder));
                let entered = path
                    .join(".")
                    .metadata()
                    .map_err(|error| format!("{folder}: {error}"));
                done(entered.map(|_| self.state.cwd = path))
            }
            ("cd", _) => return usage("takes one folder"),
            ("export", _) => {
                let changes: Option<Vec<_>> =
                    arguments.iter().map(|word| assignment(word)).collect();
                let Some(changes) = changes.filter(|changes| !changes.is_empty()) else {
                    return usage("takes NAME=value");
                };
                self.state.changes.extend(changes);
                Ok(Vec::new())
            }
            ("mkdir", _) => {
                let Some((flags, paths)) = split_flags(arguments, "p") else {
                    return usage("takes -p and folders");
                };
                let make = if flags.is_empty() {
                    |path: &Path| fs::create_dir(path)
                } else {
                    |path: &Path| fs::create_dir_all(path)
                };
                done(self.for_each_path(paths, make))
            }
            ("rm", _) => {
                let Some((flags, paths)) = split_flags(arguments, "frR") else {
                    return usage("takes -f, -r and files");
                };
                done(self.for_each_path(paths, |path| remove(path, &flags)))
            }
            _ => return Ok(None),
        }))
    }

    /// Tries all, and reports the first that failed.
    fn for_each_path(
        &self,
        paths: &[String],
        act: impl Fn(&Path) -> io::Result<()>,
    ) -> Result<(), String> {
        let act_on = |path: &String| match path.as_str() {
            // Joined to the working directory, it would mean that folder.
            "" => Err("a path is empty".to_owned()),
            _ => act(&self.state.cwd.join(to_os(path))).map_err(|error| format!("{path}: {error}")),
        };
        paths.iter().map(act_on).fold(Ok(()), Result::and)
    }
}

/// The letters of the leading options and the operands; `None` for an unknown letter or no operand.
fn split_flags<'a>(arguments: &'a [String], known: &str) -> Option<(String, &'a [String])> {
    let count = arguments
        .iter()
        .take_while(|word| word.len() > 1 && word.starts_with('-') && *word != "--")
        .count();
    let flags: String = arguments[..count].iter().map(|word| &word[1..]).collect();
    let operands = arguments[count..]
        .strip_prefix(&["--".to_owned()])
        .unwrap_or(&arguments[count..]);
    (flags.chars().all(|flag| known.contains(flag)) && !operands.is_empty())
        .then_some((flags, operands))
}

/// Whether it is `/`, or ends in `.` or `..`, as a path with an empty substitution in it may.
fn is_protected(path: &Path) -> bool {
    let mut parts = path
        .as_os_str()
        .as_encoded_bytes()
        .split(|&byte| byte == b'/');
    matches!(
        parts.rfind(|part| !part.is_empty()),
        None | Some(b"." | b"..")
    )
}

fn remove(path: &Path, flags: &str) -> io::Result<()> {
    if is_protected(path) {
        return Err(io::Error::other("`/`, `.` and `..` are never removed"));
    }
    let removed = path.symlink_metadata().and_then(|found| {
        if found.is_dir() && flags.contains(['r', 'R']) {
            fs::remove_dir_all(path)
        } else {
            fs::remove_file(path)
        }
    });
    removed.or_else(|error| {
        if flags.contains('f') && error.kind() == io::ErrorKind::NotFound {
            Ok(())
        } else {
            Err(error)
        }
    })
}

fn echo(arguments: &[String]) -> Vec<u8> {
    let is_option = |word: &&String| {
        word.strip_prefix('-')
            .is_some_and(|flags| !flags.is_empty() && flags.chars().all(|c| "ne".contains(c)))
    };
    let (options, words) = arguments.split_at(arguments.iter().take_while(is_option).count());
    let has = |flag| options.iter().any(|option| option.contains(flag));
    let text = to_os(&words.join(" ")).into_vec();
    let mut bytes = if has('e') { unescape(&text) } else { text };
    bytes.extend((!has('n')).then_some(b'\n'));
    bytes
}

fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    while let Some((&byte, rest)) = text.split_first() {
        let number = |digits: &[u8], most: usize, radix: u32| {
            let values = digits
                .iter()
                .take(most)
                .map_while(|&digit| char::from(digit).to_digit(radix));
            values.fold((0u8, 0), |(value, count), digit| {
                (value.wrapping_mul(radix as u8) + digit as u8, count + 1)
            })
        };
        let letter = rest
            .first()
            .and_then(|letter| br#"\abfnrtv'""#.iter().position(|known| known == letter));
        let (value, length) = match (byte, letter, rest) {
            (b'\\', Some(position), _) => (b"\\\x07\x08\x0c\n\r\t\x0b'\""[position], 1),
            (b'\\', _, [b'0'..=b'7', ..]) => number(rest, 3, 8),
            (b'\\', _, [b'x', digit, ..]) if digit.is_ascii_hexdigit() => {
                let (value, count) = number(&rest[1..], 2, 16);
                (value, count + 1)
            }
            _ => (byte, 0),
        };
        bytes.push(value);
        text = &rest[length..];
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_root_is_protected_in_any_spelling() {
        for path in ["/", "//", "/.", "/a/../"] {
            assert!(is_protected(Path::new(path)), "{path}");
        }
        assert!(!is_protected(Path::new("/a/../.b/")));
    }
}
