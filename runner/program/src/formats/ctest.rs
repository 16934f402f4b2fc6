//! CTest. `ctest` itself runs the tests, so every property means what it means there. With `-V` it
//! puts a test's number before each line that the test prints.

use std::collections::HashSet;
use std::io;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use harness_model::{Outcome, text};
use harness_plan::{Case, Program};
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use super::{Ask, Format, Listed, Reader, joined, output};
use crate::transcript::{Report, Transcript};

pub(super) struct CTest;

#[derive(Deserialize)]
struct JsonList {
    #[serde(default)]
    tests: Vec<JsonTest>,
}

#[derive(Deserialize)]
struct JsonTest {
    name: String,
    #[serde(default)]
    properties: Vec<Property>,
}

#[derive(Deserialize)]
struct Property {
    name: String,
    value: Value,
}

impl JsonTest {
    fn get(&self, name: &str) -> &Value {
        let found = self
            .properties
            .iter()
            .find(|property| property.name == name);
        found.map_or(&Value::Null, |property| &property.value)
    }

    fn names(&self, property: &str) -> impl Iterator<Item = &str> {
        self.get(property)
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
    }
}

impl Format for CTest {
    fn list(&self, program: &Program, ask: &Ask) -> Result<Vec<Listed>, String> {
        let json = output(ask(&["--show-only=json-v1"], &[])?)?;
        let json = &json[json
            .find("\n{")
            .filter(|_| !json.starts_with('{'))
            .unwrap_or(0)..];
        let JsonList { tests } = serde_json::from_str(json).map_err(|error| error.to_string())?;
        let needed: HashSet<_> = tests
            .iter()
            .flat_map(|test| test.names("DEPENDS"))
            .collect();
        let lock = |kind: &str, name: &str| format!("{} {kind} {name}", text::embed(&program.path));
        let listed = |test: &JsonTest| {
            let fixtures = ["FIXTURES_SETUP", "FIXTURES_REQUIRED", "FIXTURES_CLEANUP"]
                .iter()
                .flat_map(|property| test.names(property));
            let mut locks: Vec<_> = fixtures.map(|name| lock("fixture", name)).collect();
            let is_linked = !locks.is_empty()
                || needed.contains(&*test.name)
                || test.names("DEPENDS").next().is_some();
            locks.extend(
                test.names("RESOURCE_LOCK")
                    .map(|name| lock("resource", name)),
            );
            // A test has one working directory for all devices.
            locks.push(lock("test", &test.name));
            Listed {
                disabled: (*test.get("DISABLED") == true).then(|| "the test is disabled".into()),
                own_limit: test
                    .get("TIMEOUT")
                    .as_f64()
                    .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
                runs_alone: *test.get("RUN_SERIAL") == true,
                locks,
                is_linked,
                ..Listed::new(&test.name, exactly(&test.name))
            }
        };
        Ok(tests.iter().map(listed).collect())
    }

    fn selection(&self, cases: &[&Case]) -> Option<Vec<String>> {
        Some(
            ["-V", "-j1", "-R", &joined(cases, "|")]
                .map(String::from)
                .into(),
        )
    }

    /// CMake compiles no regular expression to more than 64 KiB.
    fn selection_limit(&self) -> usize {
        8 << 10
    }

    /// A test that is killed may leave files in the build folder that make it fail the next time.
    fn stops_itself(&self) -> bool {
        true
    }

    fn select(
        &self,
        cases: &[&Case],
        _: &Path,
        command: &mut Command,
    ) -> io::Result<Box<dyn Reader>> {
        command.args(self.selection(cases).into_iter().flatten());
        // After a failure, the clean-up of a fixture must still run.
        command.args((!cases[0].program.is_indivisible).then_some("--stop-on-failure"));
        command
            .env("CLICOLOR_FORCE", "0")
            .env_remove("CTEST_PROGRESS_OUTPUT")
            .env_remove("CTEST_OUTPUT_ON_FAILURE");
        Ok(Box::new(Log::default()))
    }
}

/// A regular expression of CMake's that matches only this name.
fn exactly(name: &str) -> String {
    let escaped = name.chars().flat_map(|c| {
        r"^$.[]*+?|()\"
            .contains(c)
            .then_some('\\')
            .into_iter()
            .chain([c])
    });
    format!("^{}$", escaped.collect::<String>())
}

#[derive(Default)]
pub(super) struct Log {
    /// The open test's number, with a colon.
    prefix: String,
    /// ctest has finished describing the open test, and its own output follows.
    is_running: bool,
}

impl Reader for Log {
    fn read(&mut self, line: &str, transcript: &mut Transcript) {
        static START: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^ +Start +([0-9]+): (.*)").expect("a valid pattern"));
        static END: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"^[ 0-9/]+ Test +#[0-9]+: (.*?) *[0-9.]+ sec$").expect("a valid pattern")
        });
        let verdict = END.captures(line).and_then(|end| {
            Some(
                end[1]
                    .strip_prefix(transcript.open_name()?)?
                    .trim_start_matches([' ', '.'])
                    .to_owned(),
            )
        });
        if let Some(printed) = line
            .strip_prefix(&self.prefix)
            .filter(|_| !self.prefix.is_empty())
        {
            let printed = printed.strip_prefix(' ').unwrap_or(printed);
            if self.is_running {
                transcript.print(printed);
            }
            self.is_running |= printed.starts_with("Test timeout computed to be");
        } else if let Some(start) = START.captures(line) {
            (self.prefix, self.is_running) = (format!("{}:", &start[1]), false);
            transcript.begin(&start[2]);
        } else if let Some(verdict) = verdict {
            transcript.report(report(&verdict, &transcript.text()));
        } else if line.contains("% tests passed") || line.starts_with("No tests were found") {
            transcript.is_finished = true;
        } else if ["Unable to find ", "Failed test dependencies", "Failed to "]
            .iter()
            .any(|start| line.starts_with(start))
            || transcript.begun == 0
        {
            transcript.print(line);
        }
    }

    /// Some of ctest's failures are no failures of a test to us, such as a missing program.
    fn is_usual_status(&self, code: i32, _: &Transcript) -> bool {
        const TESTS_FAILED: i32 = 8;
        code == TESTS_FAILED
    }
}

fn report(verdict: &str, text: &str) -> Report {
    let words = verdict
        .replace("***", " ")
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    let last_line = text
        .lines()
        .rfind(|line| !line.trim().is_empty())
        .unwrap_or_default();
    match &*words {
        "Passed" => Report::passed(),
        "Failed" => Report::failed(),
        "Not Run" => Report(Outcome::CouldNotRun, last_line.into()),
        _ if words.starts_with("Skipped") || words.starts_with("Not Run") => {
            Report::skipped(last_line)
        }
        _ if words.starts_with("Timeout") => Report(
            Outcome::TimedOut,
            "it passed the time limit that ctest keeps".into(),
        ),
        _ if words.contains("Exception") => Report(Outcome::Crashed, words.into()),
        _ => Report(Outcome::Failed, words.into()),
    }
}
