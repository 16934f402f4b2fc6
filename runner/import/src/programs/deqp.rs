//! deqp-runner's `results.csv` and `failures.csv`: `name,status[,seconds]` on each line.

use std::collections::HashSet;
use std::path::Path;
use std::sync::LazyLock;

use harness_model::{Diagnostic, Place, Verdict};
use regex::Regex;

use super::named;
use crate::entry::{End, Entry};
use crate::{Naming, Night, pattern, seconds};

/// A line's name, status and time. A spreadsheet may have added quotes, or changed the commas.
pub(crate) fn row(line: &str) -> Option<(&str, &str, &str)> {
    static ROW: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"^"?(.+?)"? *[,;\t] *"?([A-Za-z()]+)"? *(?:[,;\t] *"?([0-9.,e-]*)"?)?$"#)
    });
    let found = ROW.captures(line.trim())?;
    let part = |number| found.get(number).map_or("", |part| part.as_str());
    Some((part(1), part(2), part(3)))
}

/// What a status means, and how the test ended.
pub(crate) fn meaning(status: &str) -> Option<(Verdict, End)> {
    let verdict = match status {
        "Crash" => return Some((Verdict::Fail, End::Crash(String::new()))),
        "Missing" => return Some((Verdict::Unresolved, End::Unknown)),
        "Pass" | "Warn" => Verdict::Pass,
        "Fail" | "UnexpectedImprovement(Fail)" => Verdict::Fail,
        "Skip" | "UnexpectedImprovement(Skip)" => Verdict::Unsupported,
        "Timeout" => Verdict::Timeout,
        "Flake" | "KnownFlake" => Verdict::FlakyPass,
        "ExpectedFail" => Verdict::XFail,
        "UnexpectedPass"
        | "UnexpectedImprovement"
        | "UnexpectedImprovement(Pass)"
        | "UnexpectedImprovement(Warn)" => Verdict::XPass,
        _ => return None,
    };
    Some((verdict, End::Unknown))
}

/// The file and the subtest in a name such as `program@execute@store@FILE@SUBTEST`, which piglit
/// gives to what a run calls `FILE.cl/SUBTEST`.
pub(crate) fn piglit_parts(name: &str) -> Option<(&str, Option<&str>)> {
    static GROUP: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^\^?program@(?:build@(?:fail@)?|execute@(?:(?:builtin|store|vload|vstore)@)?)")
    });
    let rest = &name[GROUP.find(name)?.end()..];
    Some(
        rest.split_once('@')
            .map_or((rest, None), |(file, sub)| (file, Some(sub))),
    )
}

/// The piglit files of which `text` names a subtest. Their own lines only sum those up.
pub(crate) fn files_with_subtests(text: &str) -> HashSet<&str> {
    let parts = lines(text).filter_map(|(_, line)| piglit_parts(row(line)?.0));
    parts
        .filter_map(|(file, sub)| sub.and(Some(file)))
        .collect()
}

/// The lines that are neither empty nor comments, with their numbers.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let is_content = |(_, line): &(usize, &str)| !line.is_empty() && !line.starts_with('#');
    (1..).zip(text.lines().map(str::trim)).filter(is_content)
}

/// The first line may be a heading.
pub(crate) fn recognises(text: &str) -> bool {
    let mut rows = lines(text).take(2).filter_map(|(_, line)| row(line));
    rows.any(|(_, status, _)| meaning(status).is_some())
}

pub(crate) fn read(path: &Path, text: &str, naming: &Naming) -> Result<Night, Diagnostic> {
    let (mut night, mut of_piglit) = (Night::default(), Vec::new());
    let summed_up = files_with_subtests(text);
    for (position, (number, line)) in lines(text).enumerate() {
        let known = row(line).and_then(|(name, status, time)| Some((name, meaning(status)?, time)));
        match known {
            Some((name, (verdict, end), time)) => {
                let time = seconds(&time.replace(',', "."));
                let entry = Entry::new(name, verdict).ending(end).taking(time);
                match piglit_parts(name) {
                    None => night.entries.push(entry),
                    Some((file, None)) if summed_up.contains(file) => {}
                    Some((file, subtest)) => of_piglit.push(Entry {
                        suite: naming.suite.clone().unwrap_or("piglit".into()),
                        name: format!("{file}.cl/{}", subtest.unwrap_or("build")),
                        ..entry
                    }),
                }
            }
            None if position == 0 && line.to_lowercase().contains("status") => {}
            None => {
                let place = Place::line(path, number).showing(line, 0..line.len());
                let message = "expected `name,status,seconds`, with one of deqp-runner's statuses";
                return Err(Diagnostic::new(message).at(place));
            }
        }
    }
    if naming.program.is_none() && !night.entries.is_empty() {
        let warning = "this file does not name its program, so the file's name stands in; \
            give --program to compare the record with a run";
        night.warnings.push(warning.into());
    }
    let mut night = named(night, "", path, naming);
    night.entries.append(&mut of_piglit);
    Ok(night)
}
