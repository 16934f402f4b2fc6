//! The built-ins that run inside lit's shell. All but `echo` ignore redirections.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use harness_model::text::to_os;
use harness_process::real_path;

use super::broken;
use super::echo::echo;
use super::redirect::{Route, routes};
use super::syntax::{Arrow, Word};
use crate::shell::streams::UNREDIRECTED;
use crate::shell::{Halt, Shell};

pub(super) const NAMES: [&str; 11] = [
    ":", "@echo", "cd", "echo", "export", "mkdir", "popd", "pushd", "rm", "ulimit", "umask",
];

fn refused<T>(cause: impl Into<String>) -> Result<T, Halt> {
    Err(Halt::Refused(cause.into()))
}

fn plain(word: &Word) -> Result<&str, Halt> {
    if word.is_glob {
        let cause = format!("lit's built-ins take no glob here: quote `{}`", word.text);
        return Err(broken(cause));
    }
    Ok(&word.text)
}

/// Applies the leading settings of `env` or `export`, and tells how many words they took.
pub(super) fn set_variables(
    variables: &mut BTreeMap<String, String>,
    words: &[Word],
) -> Result<usize, Halt> {
    let mut unsets = false;
    for (position, word) in words.iter().enumerate() {
        match plain(word)? {
            "-u" => unsets = true,
            "-i" => variables.clear(),
            name if std::mem::take(&mut unsets) => _ = variables.remove(name),
            setting => match setting.split_once('=') {
                Some((name, value)) => _ = variables.insert(name.into(), value.into()),
                None => return Ok(position),
            },
        }
    }
    Ok(words.len())
}

impl Shell<'_> {
    /// Returns its complaints; with none, it succeeded.
    pub(super) fn lit_built_in(
        &mut self,
        name: &str,
        arguments: &[Word],
        redirects: &[(Arrow, Word)],
    ) -> Result<String, Halt> {
        match (name, arguments) {
            (":", _) => {}
            ("echo" | "@echo", _) => self.lit_echo(arguments, redirects)?,
            ("mkdir", _) => return self.lit_mkdir(arguments),
            ("rm", _) => return self.lit_rm(arguments),
            ("cd" | "pushd", [folder]) => {
                // A missing folder shows only when a program is started in it.
                let folder = self.resolve(plain(folder)?);
                let before = std::mem::replace(&mut self.state.cwd, folder);
                let stack = &mut self.state.lit.folders;
                stack.extend((name == "pushd").then_some(before));
            }
            ("popd", []) => match self.state.lit.folders.pop() {
                Some(folder) => self.state.cwd = folder,
                None => return refused("popd: directory stack empty"),
            },
            ("export", [_]) => _ = set_variables(&mut self.state.lit.variables, arguments)?,
            ("umask", [mask]) => match u32::from_str_radix(plain(mask)?, 8) {
                Ok(mask) => self.state.lit.umask = Some(mask),
                Err(error) => return refused(format!("Error: 'umask': {error}")),
            },
            ("ulimit", [option, value]) => self.lit_ulimit(&option.text, plain(value)?)?,
            ("ulimit", _) => return refused("'ulimit' requires two arguments"),
            ("popd", _) => return refused("'popd' does not support arguments"),
            _ => return refused(format!("'{name}' supports only one argument")),
        }
        Ok(String::new())
    }

    /// Links are followed in a relative path, even at its end, and not in an absolute one.
    fn resolve(&self, path: &str) -> PathBuf {
        if path.starts_with('/') {
            to_os(path).into()
        } else {
            real_path(&self.state.cwd.join(to_os(path)))
        }
    }

    fn lit_echo(&mut self, arguments: &[Word], redirects: &[(Arrow, Word)]) -> Result<(), Halt> {
        let [_, stdout, _] = self.lit_streams(redirects, UNREDIRECTED)?;
        if !matches!(routes(redirects)?, [Route::Like(0), _, Route::Like(0 | 2)]) {
            return refused("stdin and stderr redirects not supported for echo");
        }
        let words: Vec<_> = arguments.iter().map(plain).collect::<Result<_, _>>()?;
        Ok(self.emit(&stdout, echo(&words).map_err(broken)?)?)
    }

    fn lit_ulimit(&mut self, option: &str, value: &str) -> Result<(), Halt> {
        let (resource, unit) = match option {
            "-v" => ("RLIMIT_AS", 1024),
            "-s" => ("RLIMIT_STACK", 1024),
            "-n" => ("RLIMIT_NOFILE", 1),
            "-f" => ("RLIMIT_FSIZE", 1),
            _ => return refused(format!("'ulimit' does not support option: {option}")),
        };
        let limit = match value.parse::<i64>() {
            _ if value == "unlimited" => -1,
            Ok(number) => number.saturating_mul(unit),
            Err(error) => return refused(format!("Error: 'ulimit': {error}")),
        };
        self.state.lit.limits.insert(resource, limit);
        Ok(())
    }

    /// The letters of the options, which may stand anywhere before `--`, and the paths.
    fn options_and_paths(
        &self,
        name: &str,
        arguments: &[Word],
        known: &str,
    ) -> Result<(String, Vec<PathBuf>), Halt> {
        let (mut letters, mut paths, mut has_options) = (String::new(), Vec::new(), true);
        for word in arguments
            .iter()
            .flat_map(|word| word.expand(&self.state.cwd))
        {
            match word.strip_prefix('-').filter(|_| has_options) {
                Some("-") => has_options = false,
                Some(more) if !more.is_empty() => letters += more,
                _ => paths.push(self.resolve(&word)),
            }
        }
        match letters.chars().find(|&letter| !known.contains(letter)) {
            Some(letter) => refused(format!(
                "Unsupported: '{name}':  option -{letter} not recognized"
            )),
            None if paths.is_empty() => refused(format!("Error: '{name}' is missing an operand")),
            None => Ok((letters, paths)),
        }
    }

    fn lit_mkdir(&self, arguments: &[Word]) -> Result<String, Halt> {
        let (letters, paths) = self.options_and_paths("mkdir", arguments, "p")?;
        let mut complaints = String::new();
        for path in paths.iter().filter(|path| !path.is_dir()) {
            if !letters.is_empty() {
                fs::create_dir_all(path).map_err(|error| broken(failure("mkdir", path, error)))?;
            } else if let Err(error) = fs::create_dir(path) {
                complaints += &(failure("mkdir", path, error) + "\n");
            }
        }
        Ok(complaints)
    }

    fn lit_rm(&self, arguments: &[Word]) -> Result<String, Halt> {
        let (letters, paths) = self.options_and_paths("rm", arguments, "frR")?;
        let mut complaints = String::new();
        for path in paths
            .iter()
            .filter(|path| !letters.contains('f') || path.exists())
        {
            let is_folder = path.symlink_metadata().is_ok_and(|found| found.is_dir());
            // lit complains, and removes it all the same.
            if is_folder && !letters.contains(['r', 'R']) {
                complaints += &format!("Error: {} is a directory\n", path.display());
            }
            let removed = if is_folder {
                fs::remove_dir_all(path)
            } else {
                fs::remove_file(path)
            };
            if let Err(error) = removed {
                complaints += &(failure("rm", path, error) + "\n");
            }
        }
        Ok(complaints)
    }
}

fn failure(name: &str, path: &Path, error: io::Error) -> String {
    format!(
        "Error: '{name}' command failed, {}: {error}",
        path.display()
    )
}
