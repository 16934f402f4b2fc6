//! GoogleTest. Its console says when each case begins and ends.
//!
//! We ask for colour, which sets GoogleTest's own lines apart from a test's. A program that has
//! replaced the console is read from its JSON report, which it writes only when it ends.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{fs, io};

use harness_model::text;
use harness_plan::{Case, Program};
use regex::Regex;
use serde::Deserialize;

use super::{Ask, Format, Listed, Reader, joined, output};
use crate::transcript::{Report, Transcript};

/// The caller's own settings must not leave cases out, or hide their lines.
const SETTINGS: [(&str, &str); 7] = [
    ("GTEST_BRIEF", "0"),
    ("GTEST_FAIL_FAST", "0"),
    ("GTEST_FILTER", "*"),
    ("GTEST_REPEAT", "1"),
    ("GTEST_SHARD_INDEX", "0"),
    ("GTEST_SHUFFLE", "0"),
    ("GTEST_TOTAL_SHARDS", "1"),
];

pub(super) struct GoogleTest;

#[derive(Default, Deserialize)]
#[serde(default)]
struct JsonReport {
    testsuites: Vec<JsonSuite>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct JsonSuite {
    name: String,
    testsuite: Vec<JsonCase>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct JsonCase {
    name: String,
    result: String,
    timestamp: String,
    failures: Vec<JsonFailure>,
}

#[derive(Deserialize)]
struct JsonFailure {
    failure: String,
}

/// The cases of a JSON report, each with its full name.
fn read_json(file: &Path) -> Option<Vec<(String, JsonCase)>> {
    let report: JsonReport = serde_json::from_str(&text::decode(&fs::read(file).ok()?)).ok()?;
    let cases = report.testsuites.into_iter().flat_map(|suite| {
        let cases = suite.testsuite.into_iter();
        cases.map(move |case| (format!("{}.{}", suite.name, case.name), case))
    });
    Some(cases.collect())
}

/// The names in a printed list, after any banner.
pub(super) fn printed_names(list: &str) -> Vec<String> {
    let (mut names, mut suite) = (Vec::new(), None);
    for line in list.lines() {
        let line = line.split("  # ").next().unwrap_or_default().trim_end();
        match (line.strip_prefix("  "), suite) {
            (Some(case), Some(suite)) => names.push(format!("{suite}{case}")),
            _ if line.is_empty() => {}
            _ => suite = Some(line).filter(|line| line.ends_with('.') && !line.contains(' ')),
        }
    }
    names
}

impl Format for GoogleTest {
    fn list(&self, program: &Program, ask: &Ask) -> Result<Vec<Listed>, String> {
        // Since 1.10 the list also goes to this file, where no banner can get into it.
        let folder = tempfile::tempdir().map_err(|error| error.to_string())?;
        let file = folder.path().join("list.json");
        let to_file = format!("--gtest_output=json:{}", file.display());
        let printed = output(ask(&["--gtest_list_tests", &to_file], &SETTINGS)?)?;
        let names = match read_json(&file) {
            Some(cases) => cases.into_iter().map(|(name, _)| name).collect(),
            None => printed_names(&printed),
        };
        let runs_all = program
            .command
            .iter()
            .any(|word| word == "--gtest_also_run_disabled_tests");
        let listed = |name: String| {
            let is_disabled = !runs_all
                && name
                    .split(['.', '/'])
                    .any(|part| part.starts_with("DISABLED_"));
            Listed {
                disabled: is_disabled.then(|| "the case is disabled".into()),
                // A filter has no way to quote its own signs.
                ..Listed::new(&name, name.replace([':', '-', '*'], "?"))
            }
        };
        Ok(names.into_iter().map(listed).collect())
    }

    fn selection(&self, cases: &[&Case]) -> Option<Vec<String>> {
        Some(vec![format!("--gtest_filter={}", joined(cases, ":"))])
    }

    fn select(
        &self,
        cases: &[&Case],
        folder: &Path,
        command: &mut Command,
    ) -> io::Result<Box<dyn Reader>> {
        let json = folder.join("report.json");
        command
            .args(self.selection(cases).into_iter().flatten())
            .envs(SETTINGS);
        command
            .env("GTEST_COLOR", "yes")
            .env("GTEST_OUTPUT", format!("json:{}", json.display()));
        Ok(Box::new(Console {
            json,
            ..Console::default()
        }))
    }
}

#[derive(Default)]
pub(super) struct Console {
    json: PathBuf,
    /// Whether its lines are in colour; known from its heading.
    is_coloured: Option<bool>,
    /// The set-up of the present suite failed, and printed this. GoogleTest then skips its cases.
    failed_setup: Option<String>,
    /// Something failed outside any case.
    has_stray_failure: bool,
}

impl Reader for Console {
    fn read(&mut self, line: &str, transcript: &mut Transcript) {
        static MARKER: LazyLock<Regex> = LazyLock::new(|| {
            let words = "={10}|-{10}| RUN {6}| {7}OK |  FAILED  |  SKIPPED ";
            Regex::new(&format!(r"(\x1b\[0;3.m)?\[({words})\] (?:\x1b\[m)?"))
                .expect("a valid pattern")
        });
        // A case's last line need not have ended.
        let marker = MARKER.captures_iter(line).last();
        let marker =
            marker.filter(|marker| self.is_coloured != Some(true) || marker.get(1).is_some());
        let is_own = marker.is_some_and(|marker| {
            let (before, rest) = (
                &line[..marker.get_match().start()],
                &line[marker.get_match().end()..],
            );
            if marker[2].starts_with('=') {
                self.is_coloured.get_or_insert(marker.get(1).is_some());
            }
            self.marker(marker[2].trim(), before, rest, transcript)
        });
        if !is_own && !transcript.is_finished {
            self.has_stray_failure |= line.ends_with(": Failure") && !transcript.is_inside_a_case();
        }
        if !is_own {
            transcript.print(line);
        }
    }

    fn end(&mut self, transcript: &mut Transcript) {
        if self.is_coloured.is_none() {
            self.read_json(transcript);
        } else if transcript.is_finished && transcript.begun == 0 {
            // The set-up of a global environment failed or skipped.
            let text = transcript.text();
            if self.has_stray_failure {
                transcript.report_the_rest(&Report::failed());
            } else if text.contains("Skipped") {
                transcript.report_the_rest(&skipped(&text));
            }
        } else if self.has_stray_failure {
            transcript.report(Report::failed());
        }
    }

    fn is_usual_status(&self, code: i32, transcript: &Transcript) -> bool {
        code == 1 && transcript.failures > 0
    }
}

impl Console {
    /// Returns whether the line is GoogleTest's own.
    fn marker(
        &mut self,
        word: &str,
        before: &str,
        rest: &str,
        transcript: &mut Transcript,
    ) -> bool {
        let after_name = transcript
            .open_name()
            .and_then(|name| rest.strip_prefix(name));
        let is_about_open_case = after_name.is_some_and(|rest| {
            rest.is_empty() || rest.starts_with(" (") || rest.starts_with(", where ")
        });
        match word {
            _ if transcript.is_finished => {}
            "OK" | "FAILED" | "SKIPPED" if is_about_open_case => {
                if !before.is_empty() {
                    transcript.print(before);
                }
                let report = match (word, &self.failed_setup) {
                    ("FAILED", _) => Report::failed(),
                    (_, Some(_)) => Report::failed(),
                    ("OK", None) => Report::passed(),
                    _ => skipped(&transcript.text()),
                };
                transcript.report(report);
            }
            _ if transcript.is_inside_a_case() => return false,
            "RUN" => {
                if std::mem::take(&mut self.has_stray_failure) {
                    self.failed_setup = Some(transcript.text());
                    transcript.begin(rest);
                } else {
                    transcript.begin(rest);
                    self.failed_setup
                        .iter()
                        .for_each(|text| transcript.print(text));
                }
            }
            "==========" => transcript.is_finished = rest.contains(" ran."),
            "----------" => self.between_suites(rest, transcript),
            _ => return false,
        }
        true
    }

    /// `2 tests from Queue` stands before a suite's set-up, and again with its time after its teardown.
    fn between_suites(&mut self, rest: &str, transcript: &mut Transcript) {
        let Some((_, suite)) = rest
            .split_once(" from ")
            .filter(|_| !rest.ends_with(" total)"))
        else {
            return;
        };
        if std::mem::take(&mut self.has_stray_failure) {
            transcript.report(Report::failed());
        }
        self.failed_setup = None;
        let prefix = format!("{}.", suite.split(", where ").next().unwrap_or(suite));
        transcript.expect(|name| name.starts_with(&prefix));
    }

    fn read_json(&self, transcript: &mut Transcript) {
        let Some(mut cases) = read_json(&self.json) else {
            return;
        };
        transcript.is_finished = true;
        cases.sort_by_key(|(name, _)| transcript.open_name() != Some(name));
        // A case that never began has a time from 1970, or just before.
        for (name, case) in cases
            .iter()
            .filter(|(_, case)| !case.timestamp.starts_with("19"))
        {
            if transcript.is_waiting(name) {
                transcript.begin(name);
            } else if transcript.open_name() != Some(name) {
                continue;
            }
            case.failures
                .iter()
                .for_each(|failure| transcript.print(&failure.failure));
            transcript.report(match &*case.result {
                _ if !case.failures.is_empty() => Report::failed(),
                "SKIPPED" | "SUPPRESSED" => Report::skipped(""),
                _ => Report::passed(),
            });
        }
    }
}

/// The reason follows a line `FILE:LINE: Skipped`.
fn skipped(text: &str) -> Report {
    let after = text.rsplit_once("Skipped\n").map_or("", |(_, after)| after);
    Report::skipped(after.lines().next().unwrap_or_default())
}
