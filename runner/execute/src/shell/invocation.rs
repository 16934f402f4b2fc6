//! A command's words, with the wrappers `env`, `not` and `NAME=value` taken off.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use harness_model::Verb;
use harness_model::text::to_os;

use super::ending::Negation;
use super::{Halt, Shell, Simple};

#[derive(Debug, Default)]
pub(super) struct Invocation {
    /// Empty for `env` alone, which prints the environment.
    pub words: Vec<String>,
    /// For this command alone; `None` unsets.
    pub changes: Vec<(OsString, Option<OsString>)>,
    /// `env -i`.
    pub starts_empty: bool,
    /// From the outermost.
    pub negations: Vec<Negation>,
}

pub(super) fn assignment(word: &str) -> Option<(OsString, Option<OsString>)> {
    let (name, value) = word.split_once('=')?;
    let is_name = !name.is_empty()
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_.".contains(c));
    is_name.then(|| (name.into(), Some(to_os(value))))
}

impl Invocation {
    pub fn read(command: &Simple, cwd: &Path) -> Result<Self, Halt> {
        let mut words = Vec::with_capacity(command.words.len());
        for word in &command.words {
            if word.is_glob() {
                words.extend(word.expand(cwd))
            } else {
                words.push(word.text.clone())
            }
        }
        let mut invocation = Self::default();
        let mut words = words.into_iter().peekable();
        let (mut in_env, mut is_for_device) = (false, false);
        while let Some(word) = words.next() {
            match word.as_str() {
                "env" => (in_env, is_for_device) = (true, false),
                "not" | "!" => {
                    let crash = words.next_if_eq("--crash").is_some();
                    invocation.negations.push(if crash {
                        Negation::Crash
                    } else {
                        Negation::Not
                    });
                    in_env = false;
                }
                "-i" if in_env => {
                    (invocation.starts_empty, invocation.changes) = (true, Vec::new())
                }
                "-u" if in_env => invocation
                    .changes
                    .extend(words.next().map(|name| (name.into(), None))),
                option if in_env && option.starts_with('-') => {
                    return Err(Halt::Broken(format!(
                        "the built-in `env` has -i and -u, and no `{option}`"
                    )));
                }
                _ => match assignment(&word) {
                    Some(change) => {
                        is_for_device |= in_env && change.0 == "HARNESS_DEVICE";
                        invocation.changes.push(change);
                    }
                    None => invocation.words = [word].into_iter().chain(words.by_ref()).collect(),
                },
            }
        }
        // `%{run}` is an `env` that sets this variable, and alone it would pass without a test.
        if invocation.words.is_empty() && (!in_env || is_for_device) {
            let cause = if is_for_device {
                "`%{run}` needs a program"
            } else if invocation.negations.is_empty() {
                "write `export NAME=value`"
            } else {
                "`not` needs a command"
            };
            return Err(Halt::Broken(format!("a command is missing: {cause}")));
        }
        Ok(invocation)
    }

    /// Whether it is `harness check` or `harness launch`.
    pub fn verb(&self) -> Option<Verb> {
        match &self.words[..] {
            [program, verb, ..] if program == "harness" && verb == "check" => Some(Verb::Check),
            [program, verb, ..] if program == "harness" && verb == "launch" => Some(Verb::Launch),
            _ => None,
        }
    }

    /// For reports: `gcc`, `harness check copy2d`.
    pub fn program(&self) -> String {
        let first = self.words.first().map_or("env", String::as_str);
        first.rsplit('/').next().unwrap_or(first).to_owned()
    }
}

impl Shell<'_> {
    /// All the differences between the caller's environment and a command's, in order.
    pub(super) fn changes(&self, invocation: &Invocation) -> Vec<(OsString, Option<OsString>)> {
        if invocation.starts_empty {
            let unset = std::env::vars_os().map(|(name, _)| (name, None));
            return unset.chain(invocation.changes.iter().cloned()).collect();
        }
        let of_stack = self
            .devices
            .iter()
            .take(1)
            .flat_map(|selected| &selected.stack.env);
        (self
            .services
            .variables(&self.config.environment)
            .into_iter())
        .chain(of_stack.map(|(name, value)| (name.into(), value.into())))
        .map(|(name, value)| (name, Some(value)))
        .chain(
            self.state
                .changes
                .iter()
                .chain(&invocation.changes)
                .cloned(),
        )
        .collect()
    }

    /// What `env` prints.
    pub(super) fn environment_listing(&self, invocation: &Invocation) -> Vec<u8> {
        let inherited = std::env::vars_os().map(|(name, value)| (name, Some(value)));
        let variables: BTreeMap<_, _> = inherited.chain(self.changes(invocation)).collect();
        let set = variables
            .iter()
            .filter_map(|(name, value)| Some((name, value.as_ref()?)));
        set.flat_map(|(name, value)| {
            [
                name.as_encoded_bytes(),
                b"=",
                value.as_encoded_bytes(),
                b"\n",
            ]
            .concat()
        })
        .collect()
    }
}
