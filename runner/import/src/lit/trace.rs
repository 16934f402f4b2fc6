//! From lit's account of a test to the command that failed.
//!
//! Since version 18, lit's own shell frames each command's streams in `# .---` and `# |`. Before,
//! they followed `$ "prog"` and `# command stderr:`. An external shell gives all of the script's
//! standard output, and then its standard error with bash's trace in it.

use harness_model::{Ending, Verdict};

use crate::entry::{End, Failure};

/// What a run calls the program of an external shell.
const SCRIPT: &str = "the script";

pub(super) fn failure(output: &str, verdict: Verdict) -> Failure {
    let field = |name| output.lines().find_map(|line| line.strip_prefix(name));
    let status = field("Exit Code: ").and_then(End::of_status);
    let is_internal = output.lines().any(|line| {
        ["# executed command: ", "# RUN: at line ", "$ \""]
            .iter()
            .any(|start| line.starts_with(start))
    });
    let mut failure = match output.split_once("Command Output (") {
        _ if is_internal => of_internal_shell(output),
        Some(_) => of_external_shell(output, status.as_ref()),
        // Other test formats give the bare output.
        None if status.is_none() => Failure {
            stderr: output.to_owned(),
            ..Failure::default()
        },
        None => Failure::default(),
    };
    if failure.run_line.is_empty() {
        failure.run_line = output.trim().to_owned();
    }
    let last_line = || {
        let last = output.lines().rfind(|l| l.contains(char::is_alphanumeric));
        let last = last.map(|line| line.trim_start_matches(['#', ' ']).to_owned());
        last.map_or(End::Unknown, End::Said)
    };
    failure.end = match (verdict, failure.end) {
        (Verdict::Timeout, _) => End::TimedOut(
            field("Timeout: Reached timeout of ")
                .and_then(|limit| limit.split(' ').next()?.parse().ok()),
        ),
        // An exception's last line is its cause.
        (Verdict::Unresolved, _) => last_line(),
        (_, End::Unknown) => status.unwrap_or_else(last_line),
        (_, end) => end,
    };
    failure
}

#[derive(Default)]
struct Command {
    line: String,
    stdout: String,
    stderr: String,
    /// Known only if it failed.
    end: Option<End>,
}

/// In the last RUN line, the first command that failed decides: in `prog | FileCheck`, that is the
/// cause. As in a run, the output is that of its whole pipeline.
fn of_internal_shell(output: &str) -> Failure {
    let is_framed = !output.lines().any(|line| line.starts_with("$ \""));
    let (mut commands, mut written) = (Vec::<Command>::new(), String::new());
    let mut to_stderr = false;
    for line in output.lines() {
        let started = match is_framed {
            true => line.strip_prefix("# executed command: "),
            false => line.strip_prefix("$ ").filter(|rest| rest.starts_with('"')),
        };
        let status = line
            .trim_start_matches("# ")
            .strip_prefix("error: command failed with exit status: ");
        if line.contains("RUN: at line ") && !line.starts_with("# |") {
            commands.clear();
            written.clear();
        } else if let Some(line) = started {
            commands.push(Command {
                line: line.to_owned(),
                ..Command::default()
            });
        } else if line.starts_with("# .---") || line.starts_with("# command ") {
            to_stderr = line.contains("stderr");
        } else if let Some(command) = commands.last_mut() {
            if let Some(status) = status {
                command.end = End::of_status(status);
            } else if let Some(text) = printed(line, is_framed) {
                let stream = match to_stderr {
                    true => &mut command.stderr,
                    false => &mut command.stdout,
                };
                stream.extend([text, "\n"]);
            }
        } else {
            written += line;
        }
    }
    // A writer that a failing reader left behind is not the cause.
    let has_failed =
        |command: &Command| command.end.as_ref().is_some_and(|e| *e != End::Signal(13));
    let at = commands.iter().position(has_failed);
    let at = at.unwrap_or(commands.len().saturating_sub(1));
    let Some(deciding) = commands.get(at) else {
        return Failure::default();
    };
    let first = commands.len().saturating_sub(written_stages(&written));
    let pipeline = &commands[first.min(at)..];
    let lines: Vec<_> = commands.iter().map(|command| &*command.line).collect();
    let (program, is_negated) = program(&deciding.line);
    Failure {
        end: match deciding.end.clone().unwrap_or_default() {
            End::Exit(1) if is_negated => End::Said(Ending::NoFailure.to_string()),
            end => end,
        },
        program: program.to_owned(),
        stdout: pipeline.last().map_or("", |last| &last.stdout).to_owned(),
        stderr: pipeline.iter().map(|command| &*command.stderr).collect(),
        again: deciding.line.clone(),
        run_line: lines.join("\n"),
    }
}

/// How many commands the last pipeline of a RUN line has.
fn written_stages(line: &str) -> usize {
    let separators = ["&&", "||", ";"].iter();
    let start = separators
        .filter_map(|s| Some(line.rfind(s)? + s.len()))
        .max();
    line[start.unwrap_or(0)..].split('|').count()
}

/// The part of a line that a command printed.
fn printed(line: &str, is_framed: bool) -> Option<&str> {
    if is_framed {
        line.strip_prefix("# |")
            .map(|text| text.strip_prefix(' ').unwrap_or(text))
    } else {
        Some(line).filter(|line| *line != "--" && !line.starts_with("note: command had no output"))
    }
}

fn of_external_shell(output: &str, status: Option<&End>) -> Failure {
    let mut failure = Failure {
        program: SCRIPT.into(),
        ..Failure::default()
    };
    let mut stream = "";
    for line in output.lines().filter(|line| *line != "--") {
        if let Some(name) = line.strip_prefix("Command Output (") {
            stream = name;
        } else if stream.starts_with("stdout") {
            failure.stdout.extend([line, "\n"]);
        } else if stream.is_empty() {
        } else if line.contains("RUN: at line ") {
            failure.stderr.clear();
            failure.run_line.clear();
        } else if let Some(traced) = line.strip_prefix('+') {
            failure.again = traced.trim_start_matches(['+', ' ']).to_owned();
            failure.run_line.extend([&failure.again, "\n"]);
        } else {
            failure.stderr.extend([line, "\n"]);
        }
    }
    // A shell reports a command's death by a signal as 128 plus its number.
    if let Some(&End::Exit(status @ 129..=159)) = status {
        failure.end = End::Signal(status - 128);
    }
    failure
}

/// A command's program without its folder, past any `env A=b` or `not`, and whether it is negated.
fn program(command: &str) -> (&str, bool) {
    let (mut rest, mut is_negated) = (command.trim_start(), false);
    while !rest.is_empty() {
        let (word, after) = match rest.strip_prefix(['"', '\'']) {
            Some(inside) => inside.split_once(&rest[..1]).unwrap_or((inside, "")),
            None => rest.split_once(' ').unwrap_or((rest, "")),
        };
        if !["env", "not", "--crash", "!"].contains(&word) && !word.contains('=') {
            let name = word.rsplit(['/', '\\']).next().unwrap_or(word);
            return (name.trim_end_matches(".exe"), is_negated);
        }
        is_negated ^= word == "not" || word == "!";
        rest = after.trim_start();
    }
    ("", false)
}
