//! `explain --script`: a test as a script for `sh`, with its environment.
//!
//! Neither of our dialects is bash's: `$` is plain text in both, for one. So each line is parsed and
//! written anew, with every word quoted.

use std::collections::BTreeMap;
use std::path::Path;

use harness_model::text::{digest, embed, quote};
use harness_plan::{Command, Dialect, Job, LitDialect, Work};
use harness_process::own_program;

use super::invocation::assignment;
use super::{Join, Redirect, Simple, Word, lit, parse};
use crate::tools;

/// A program that only turns a failure round, and with `--crash` only a crash.
const NOT: &str = r#"if [ "$1" = --crash ]; then shift; "$@"; [ $? -gt 128 ]; else "$@"; s=$?; [ $s -ne 0 ] && [ $s -lt 126 ]; fi"#;

/// The opening of a script. It puts what our shell has built in into `$tools`, below `folder`.
pub fn script_opening(folder: &Path) -> String {
    let harness = quote(&embed(own_program()));
    let mut text = format!(
        "#!/bin/sh\nstatus=0\ntools={}\nmkdir -p \"$tools\" || exit\n\
         for name in harness FileCheck; do ln -sf {harness} \"$tools/$name\"; done\n\
         tool() {{ printf '#!/bin/sh\\n%s\\n' \"$2\" >\"$tools/$1\" && chmod +x \"$tools/$1\"; }}\n\
         tool not {}\n",
        quote(&embed(folder.join("tools"))),
        quote(NOT),
    );
    for name in ["count", "split-file"] {
        let body = format!("exec {harness} {} {name} \"$@\"", tools::SUBCOMMAND);
        text += &format!("tool {name} {}\n", quote(&body));
    }
    text
}

/// The lines that run one target of a job, and set `$status` if it fails. The error says why it has
/// none.
pub fn script_of(job: &Job, position: usize) -> Result<String, String> {
    let (config, mut body) = (&job.config, Vec::new());
    let (launcher, folder) = match &config.dialect {
        Dialect::Native => begin_own(job, &mut body),
        Dialect::Lit(test) => begin_lit(job, test, &mut body),
    };
    body.push(format!("cd {} || exit", quote(&embed(folder))));
    let mut stack = &BTreeMap::new();
    for step in (job.steps.iter()).filter(|step| step.targets.contains(&position)) {
        let mask = step.variables.iter().flat_map(|mask| assignments(mask));
        body.extend(mask.map(|word| format!("export {word}")));
        let commands = match &step.work {
            Work::Script(commands) => commands,
            Work::Case(case) => {
                let line = harness_program::command_line(&[case], []);
                body.push(line.ok_or("no command line selects it")?);
                continue;
            }
            Work::Delegate(_) => return Err("only the Python of its format can run it".into()),
        };
        if let (Dialect::Native, Some(selected)) = (&config.dialect, step.devices.first())
            && *stack != selected.stack.env
        {
            stack = &selected.stack.env;
            body.extend(assignments(stack).map(|word| format!("export {word}")));
        }
        for Command { line, text } in commands {
            let text = match &config.dialect {
                Dialect::Native => line_for_bash(&parse(text)?, own_command),
                Dialect::Lit(test) if test.shell.external.is_some() => text.clone(),
                Dialect::Lit(test) => lit::for_bash(text, test.shell.builtin_filecheck)?,
            };
            if !text.is_empty() {
                body.push(format!("# line {line}\n{{ {text}\n}} || exit"));
            }
        }
    }
    let body = body.join("\n");
    let end = format!("END_{}", digest(body.as_bytes()));
    Ok(format!(
        "{launcher} /dev/fd/3 3<<'{end}' </dev/null || status=$?\n{body}\n{end}\n"
    ))
}

/// Returns the command that starts bash, and the folder to work in.
fn begin_own(job: &Job, body: &mut Vec<String>) -> (String, std::path::PathBuf) {
    let folder = job.scratch.path();
    let word = quote(&embed(&folder));
    body.push(format!("set -o pipefail\nrm -rf {word} && mkdir -p {word}"));
    body.extend(
        assignments(&job.config.environment.variables).map(|word| format!("export {word}")),
    );
    body.push("export PATH=\"$tools:$PATH\"".into());
    ("tools=$tools bash".into(), folder)
}

fn begin_lit(job: &Job, test: &LitDialect, body: &mut Vec<String>) -> (String, std::path::PathBuf) {
    let mut variables = job.config.environment.variables.clone();
    variables.insert("LIT_CURRENT_TESTCASE".into(), test.full_name.clone());
    let variables = Vec::from_iter(assignments(&variables)).join(" \\\n  ");
    body.extend(test.shell.pipefail.then(|| "set -o pipefail".into()));
    let output = test.base.parent().unwrap_or(&test.base);
    body.push(format!("mkdir -p {}", quote(&embed(output))));
    // lit's own shell has `not` built in, and finds any other program as the config says.
    body.push("PATH=\"$PATH:$tools\"".into());
    let launcher =
        format!("env -i tools=\"$tools\" {variables} \\\n  \"$(command -v bash)\" --norc");
    (launcher, test.folder().to_owned())
}

fn assignments(variables: &BTreeMap<String, String>) -> impl Iterator<Item = String> {
    let each = variables.iter();
    each.map(|(name, value)| quote(&format!("{name}={value}")))
}

pub(super) fn line_for_bash<C>(line: &[(Join, Vec<C>)], command: impl Fn(&C) -> String) -> String {
    let mut text = String::new();
    for (position, (join, pipeline)) in line.iter().enumerate() {
        text += match join {
            _ if position == 0 => "",
            Join::Always => "; ",
            Join::And => " && ",
            Join::Or => " || ",
        };
        text += &Vec::from_iter(pipeline.iter().map(&command)).join(" | ");
    }
    text
}

fn own_command(command: &Simple) -> String {
    let mut words = Vec::from_iter(command.words.iter().map(word_for_bash));
    match &*command.words[0].text {
        "!" => words[0] = "not".into(),
        first if assignment(first).is_some() => words.insert(0, "env".into()),
        _ => {}
    }
    words.extend(command.redirects.iter().map(|redirect| match redirect {
        Redirect::Read(file) => format!("< {}", word_for_bash(file)),
        Redirect::Copy { stream, from } => format!("{stream}>&{from}"),
        Redirect::Write {
            stream,
            file,
            append,
        } => {
            let (stream, sign) = (["", "", "2"][*stream], [">", ">>"][usize::from(*append)]);
            format!("{stream}{sign} {}", word_for_bash(file))
        }
    }));
    words.join(" ")
}

/// Quoted, but for its wildcards.
pub(super) fn word_for_bash(word: &Word) -> String {
    if !word.is_glob() {
        return quote(&word.text);
    }
    let (mut text, mut from) = (String::new(), 0);
    for at in word.wildcards.iter().copied().chain([word.text.len()]) {
        text.extend((from < at).then(|| quote(&word.text[from..at])));
        text += word.text.get(at..=at).unwrap_or_default();
        from = at + 1;
    }
    text
}
