//! Stacks: drivers installed side by side, each chosen by its environment.

use std::collections::BTreeMap;
use std::path::Path;

use harness_model::{Diagnostic, Stack};
use harness_suite::TomlFile;
use serde::Deserialize;
use toml::Spanned;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StacksFile {
    #[serde(default)]
    stack: Vec<Written>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    name: Spanned<String>,
    #[serde(default)]
    env: BTreeMap<Spanned<String>, String>,
}

/// The stacks of a `--stacks` file, in its order; without one, the default stack.
pub fn load_stacks(path: Option<&Path>) -> Result<Vec<Stack>, Diagnostic> {
    let Some(path) = path else {
        return Ok(vec![Stack::default()]);
    };
    let file = TomlFile::read(path)?;
    let mut stacks: Vec<Stack> = Vec::new();
    for Written { name, env } in file.parse::<StacksFile>()?.stack {
        let plain = |c: char| c.is_ascii_alphanumeric() || "-_.+".contains(c);
        if !name
            .get_ref()
            .starts_with(|c: char| c.is_ascii_alphanumeric())
            || !name.get_ref().chars().all(plain)
        {
            return Err(file.error(
                name.span(),
                "a stack's name is a letter or digit, then those and - _ . +",
            ));
        }
        if stacks
            .iter()
            .any(|stack| stack.name.as_ref() == Some(name.get_ref()))
        {
            return Err(file.error(name.span(), "there is already a stack of this name"));
        }
        if let Some(key) = env
            .keys()
            .find(|key| key.get_ref().is_empty() || !key.get_ref().chars().all(plain))
        {
            return Err(file.error(key.span(), "this cannot be an environment variable"));
        }
        let env = env
            .into_iter()
            .map(|(key, value)| (key.into_inner(), value))
            .collect();
        stacks.push(Stack {
            name: Some(name.into_inner()),
            env,
            ..Stack::default()
        });
    }
    if stacks.is_empty() {
        return Err(file.error(
            0..0,
            "there is no [[stack]] table, with a `name` and an `env`",
        ));
    }
    Ok(stacks)
}
