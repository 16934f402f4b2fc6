//! Catch2 2 and 3, read through their XML reporter.
//!
//! The reporter escapes what a case writes to `std::cout` and `std::cerr`. What it prints by other
//! means lies raw between the tags, so the output is read line by line and not as one document.

use std::io;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use harness_plan::{Case, Program};
use harness_process::{Clipped, Status};
use regex::Regex;

use super::{Ask, Format, Listed, Reader, failure, joined};
use crate::transcript::{Report, Transcript};
use crate::xml::{self, Element};

/// The most that is kept of one element, such as all that a case wrote to `std::cout`.
const ELEMENT_LIMIT: usize = 64 << 10;
/// hip-tests skip a case by printing this.
pub const HIP_SKIP: &str = "HIP_SKIP_THIS_TEST";
/// The status of Catch2 3 when every case was skipped.
const ALL_SKIPPED: i32 = 4;

pub(super) struct Catch2;

impl Format for Catch2 {
    fn list(&self, program: &Program, ask: &Ask) -> Result<Vec<Listed>, String> {
        let finished = ask(&["--list-tests", "--reporter", "xml"], &[])?;
        let names: Vec<String> = match finished.stdout.find("<MatchingTests") {
            Some(start) if finished.succeeded() => {
                let end = finished
                    .stdout
                    .rfind("</MatchingTests>")
                    .map_or(finished.stdout.len(), |end| end + 16);
                let list = xml::parse(&program.path, &finished.stdout[start..end])
                    .map_err(|error| error.message)?;
                list.all("TestCase")
                    .iter()
                    .map(|case| case.text_of("Name").to_owned())
                    .collect()
            }
            None if matches!(finished.status, Ok(Status::Exit(_))) => names_in_version_2(ask)?,
            _ => return Err(failure(finished)),
        };
        Ok(names
            .iter()
            .map(|name| Listed::new(name, selector(name, &names)))
            .collect())
    }

    fn selection(&self, cases: &[&Case]) -> Option<Vec<String>> {
        Some(vec![joined(cases, ",")])
    }

    fn select(
        &self,
        cases: &[&Case],
        _: &Path,
        command: &mut Command,
    ) -> io::Result<Box<dyn Reader>> {
        command.args(["--reporter", "xml", "--order", "decl"]);
        command.args(self.selection(cases).into_iter().flatten());
        Ok(Box::new(XmlReporter::default()))
    }
}

/// Each name is followed by its place, which sets it apart from a banner. The program exits with the
/// number of cases, up to 255.
fn names_in_version_2(ask: &Ask) -> Result<Vec<String>, String> {
    let finished = ask(&["--list-test-names-only", "--verbosity", "high"], &[])?;
    let name = |line: &str| {
        let (name, _) = line.rsplit_once("\t@")?;
        let quoted = name.strip_prefix('"').filter(|name| name.starts_with('#'));
        Some(
            quoted
                .and_then(|name| name.strip_suffix('"'))
                .unwrap_or(name)
                .trim()
                .to_owned(),
        )
    };
    let names: Vec<_> = finished.stdout.lines().filter_map(name).collect();
    let counts = [names.len().min(255), names.len() % 256, 0];
    match finished.status {
        Ok(Status::Exit(code)) if counts.contains(&(code as usize)) => Ok(names),
        _ => Err(failure(finished)),
    }
}

/// A star at either end of a name is a wildcard however it is written, so the other cases that it
/// would bring in are left out by name.
pub(super) fn selector(name: &str, all: &[String]) -> String {
    let quoted = |name: &str| {
        let escaped = name
            .replace('\\', "\\\\")
            .replace(',', "\\,")
            .replace('"', "\\\"");
        format!("\"{escaped}\"")
    };
    let matches = |pattern: &str, name: &str| {
        let (core, name) = (
            pattern.trim_matches('*').to_lowercase(),
            name.to_lowercase(),
        );
        match (pattern.starts_with('*'), pattern.ends_with('*')) {
            (true, true) => name.contains(&core),
            (true, false) => name.ends_with(&core),
            (false, true) => name.starts_with(&core),
            (false, false) => name == core,
        }
    };
    let candidates = if name.starts_with('*') || name.ends_with('*') {
        all
    } else {
        &[]
    };
    let others = candidates
        .iter()
        .filter(|other| matches(name, other) && !matches(other, name));
    others.fold(quoted(name), |selector, other| {
        format!("{selector}~{}", quoted(other))
    })
}

#[derive(Default)]
pub(super) struct XmlReporter {
    /// The element whose lines are coming: its opening tag, its name, and what is inside so far.
    element: Option<(String, String, Clipped)>,
    /// Why the open case was skipped.
    skip: Option<String>,
    has_passed: Option<bool>,
}

impl Reader for XmlReporter {
    fn read(&mut self, line: &str, transcript: &mut Transcript) {
        static TAG: LazyLock<Regex> = LazyLock::new(|| {
            let names = "TestCase|OverallResult|OverallResults|OverallResultsCases|Section|Group|Catch|Catch2TestRun|Randomness|\
                Expression|Exception|Failure|FatalErrorCondition|Skip|Info|Warning|StdOut|StdErr";
            Regex::new(&format!(r#"<(/?)({names})(?: [\w-]+="[^"]*")*(/?)>$"#))
                .expect("a valid pattern")
        });
        let tag = TAG.captures(line);
        if let Some((opening, name, inside)) = &mut self.element {
            if tag.is_some_and(|tag| &tag[1] == "/" && tag[2] == *name) {
                let whole = format!("{opening}{}</{name}>", inside.take());
                self.element = None;
                self.element(&whole, transcript);
            } else {
                inside.push(line.as_bytes());
                inside.push(b"\n");
            }
            return;
        }
        let before = tag
            .as_ref()
            .map_or(line, |tag| &line[..tag.get_match().start()]);
        if !before.trim().is_empty() {
            self.print(before.trim_end(), transcript);
        }
        let Some(tag) = tag else { return };
        let attribute = |name| {
            let closed = format!("{}/>", tag[0].trim_end_matches(['/', '>']));
            xml::parse(Path::new(""), &closed)
                .unwrap_or_default()
                .get(name)
                .to_owned()
        };
        match (&tag[1], &tag[2]) {
            ("", "TestCase") if !transcript.is_inside_a_case() => {
                *self = Self::default();
                transcript.begin(attribute("name").trim());
            }
            ("", "OverallResult") => self.has_passed = Some(attribute("success") == "true"),
            ("/", "TestCase") => match (self.has_passed, &self.skip) {
                (None, _) => {}
                (Some(false), _) => transcript.report(Report::failed()),
                (Some(true), Some(reason)) => transcript.report(Report::skipped(reason)),
                (Some(true), None) => transcript.report(Report::passed()),
            },
            ("/", "Catch" | "Catch2TestRun") => {
                transcript.is_finished = !transcript.is_inside_a_case()
            }
            (
                "",
                name @ ("Expression"
                | "Exception"
                | "Failure"
                | "FatalErrorCondition"
                | "Skip"
                | "Info"
                | "Warning"
                | "StdOut"
                | "StdErr"),
            ) => {
                if &tag[3] == "/" {
                    self.element(&tag[0], transcript);
                } else {
                    self.element = Some((
                        tag[0].to_owned(),
                        name.to_owned(),
                        Clipped::new(ELEMENT_LIMIT),
                    ));
                }
            }
            _ => {}
        }
    }

    fn is_usual_status(&self, code: i32, transcript: &Transcript) -> bool {
        transcript.failures > 0 || code == ALL_SKIPPED && transcript.skips == transcript.begun
    }

    /// Catch2 3 ends the line of a case's tag only with its next output.
    fn is_whole_line(&self, start: &[u8]) -> bool {
        start.trim_ascii_start().starts_with(b"<TestCase ") && start.ends_with(b"\">")
    }
}

impl XmlReporter {
    fn element(&mut self, text: &str, transcript: &mut Transcript) {
        let Ok(element) = xml::parse(Path::new(""), text) else {
            return transcript.print(text);
        };
        match &*element.name {
            "Skip" => self.skip = Some(element.text),
            "Info" | "Warning" | "StdOut" | "StdErr" => self.print(&element.text, transcript),
            _ => transcript.print(failed_assertions(&element).trim_end()),
        }
    }

    fn print(&mut self, text: &str, transcript: &mut Transcript) {
        transcript.print(text);
        if text.contains(HIP_SKIP) {
            self.skip = Some(text.to_owned());
        }
    }
}

/// The failed assertions in an element of Catch2's XML, as its console would have shown them.
pub fn failed_assertions(element: &Element) -> String {
    let cause = |element: &Element| {
        let heading = match &*element.name {
            "Exception" => "due to unexpected exception with message:",
            "FatalErrorCondition" => "due to a fatal error condition:",
            "Failure" => "explicitly with message:",
            _ => return None,
        };
        Some(format!("{heading}\n  {}\n", element.text))
    };
    let place = format!(
        "{}:{}: FAILED:\n",
        element.get("filename"),
        element.get("line")
    );
    if let Some(cause) = cause(element) {
        format!("{place}{cause}\n")
    } else if element.name != "Expression" {
        element.children.iter().map(failed_assertions).collect()
    } else if element.get("success") == "false" {
        let [original, expanded] = ["Original", "Expanded"].map(|part| element.text_of(part));
        let expansion = || format!("with expansion:\n  {expanded}\n");
        let (kind, detail) = (
            element.get("type"),
            element
                .children
                .iter()
                .find_map(cause)
                .unwrap_or_else(expansion),
        );
        // Catch2 shows the argument of REQUIRE_FALSE without the `!(…)` that it reports.
        let negated = original
            .strip_prefix("!(")
            .filter(|_| kind.ends_with("_FALSE"));
        let original = negated
            .and_then(|inside| inside.strip_suffix(')'))
            .unwrap_or(original);
        format!("{place}  {kind}( {original} )\n{detail}\n")
    } else {
        String::new()
    }
}
