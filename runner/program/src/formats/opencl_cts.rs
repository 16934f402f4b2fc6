//! Khronos's OpenCL conformance tests. A case begins with `NAME...`, and ends with a line that
//! begins with its name.

use std::io;
use std::path::Path;
use std::process::Command;

use harness_plan::{Case, Program};

use super::{Ask, Format, Listed, Reader, output};
use crate::transcript::{Report, Transcript};

pub(super) struct OpenClCts;

impl Format for OpenClCts {
    fn list(&self, _: &Program, ask: &Ask) -> Result<Vec<Listed>, String> {
        let list = output(ask(&["--list"], &[])?)?;
        let names = list
            .lines()
            .filter_map(|line| Some(line.strip_prefix('\t')?.trim()));
        Ok(names.map(|name| Listed::new(name, name)).collect())
    }

    fn selection(&self, cases: &[&Case]) -> Option<Vec<String>> {
        Some(cases.iter().map(|case| case.selector.clone()).collect())
    }

    fn select(
        &self,
        cases: &[&Case],
        _: &Path,
        command: &mut Command,
    ) -> io::Result<Box<dyn Reader>> {
        command.args(self.selection(cases).into_iter().flatten());
        Ok(Box::new(Self))
    }
}

impl Reader for OpenClCts {
    fn read(&mut self, line: &str, transcript: &mut Transcript) {
        let is_between_cases = !transcript.is_inside_a_case();
        if let Some(name) = line
            .strip_suffix("...")
            .filter(|name| is_between_cases && transcript.is_waiting(name))
        {
            return transcript.begin(name);
        }
        // A case's last line need not have ended.
        let about_open_case = transcript
            .open_name()
            .and_then(|name| line.rsplit_once(&format!("{name} ")));
        let report = match about_open_case.map(|(_, rest)| rest) {
            Some("passed") => Report::passed(),
            Some("FAILED") => Report::failed(),
            Some(rest @ ("test not supported" | "test currently not implemented")) => {
                Report::skipped(rest)
            }
            Some(rest)
                if rest.starts_with("skipped (requires ")
                    || rest.starts_with("tests is not supported in offline") =>
            {
                Report::skipped(rest)
            }
            _ => return read_other(line, is_between_cases, transcript),
        };
        about_open_case
            .iter()
            .filter(|(before, _)| !before.is_empty())
            .for_each(|(before, _)| transcript.print(before));
        transcript.report(report);
    }
}

fn read_other(line: &str, is_between_cases: bool, transcript: &mut Transcript) {
    let is_total = ["PASSED ", "FAILED ", "SKIPPED "]
        .iter()
        .any(|word| line.starts_with(word))
        && (line.ends_with("test.") || line.ends_with("tests."));
    if is_total && is_between_cases {
        transcript.is_finished = true;
    } else if line == "Test skipped while initialization" && transcript.begun == 0 {
        let text = transcript.text();
        transcript.report_the_rest(&Report::skipped(text.lines().last().unwrap_or(line)));
    } else if line == "Test failed while initialization" && transcript.begun == 0 {
        transcript.report_the_rest(&Report::failed());
    } else {
        transcript.print(line);
        // These two fail a case with no line that names it.
        if line.starts_with("ERROR: Unable to create testing ")
            || is_between_cases && line.starts_with("clFinish failed: ")
        {
            transcript.report(Report::failed());
        }
    }
}
