//! piglit's OpenCL programs. A file is a kernel with a config in a comment, and each `[test]` section
//! of that config is a case. The runner takes no selection, so it is given a config with fewer sections.

use std::path::Path;
use std::process::Command;
use std::{fs, io};

use harness_model::{Outcome, text};
use harness_plan::{Case, Program};

use super::{Ask, Format, Listed, Reader};
use crate::transcript::{Report, Transcript};

/// The one case of a file that is only to be compiled.
const BUILD: &str = "build";

pub(super) struct Piglit;

/// The sections of a file's config, each with its heading.
fn sections(path: &Path) -> io::Result<Vec<String>> {
    let source = text::decode(&fs::read(path)?);
    let comment = source
        .split_once("/*!")
        .and_then(|(_, rest)| rest.rsplit_once("!*/"));
    let config = if is_all_config(path) {
        &source
    } else {
        comment.map_or("", |(config, _)| config)
    };
    let mut sections = vec![String::new()];
    for line in config.lines() {
        sections.extend(line.trim_start().starts_with('[').then(String::new));
        sections
            .last_mut()
            .expect("there is a first")
            .extend([line, "\n"]);
    }
    Ok(sections)
}

fn is_all_config(path: &Path) -> bool {
    path.extension()
        .is_some_and(|ending| ending == "program_test")
}

fn is_test(section: &str) -> bool {
    section.trim_start().starts_with("[test]")
}

fn name_of(section: &str) -> Option<&str> {
    let mut settings = section
        .lines()
        .filter_map(|line| line.split('#').next()?.split_once(':'));
    settings
        .rfind(|(key, _)| key.trim() == "name")
        .map(|(_, name)| name.trim())
}

impl Format for Piglit {
    fn list(&self, program: &Program, _: &Ask) -> Result<Vec<Listed>, String> {
        let sections = sections(&program.path).map_err(|error| error.to_string())?;
        let mut cases: Vec<Listed> = Vec::new();
        for (position, section) in sections
            .iter()
            .enumerate()
            .filter(|(_, section)| is_test(section))
        {
            let written = name_of(section).unwrap_or("test");
            let numbered = (2..).map(|number| format!("{written} #{number}"));
            let mut names = [written.to_owned()].into_iter().chain(numbered);
            let name = names.find(|name| cases.iter().all(|case| case.name != *name));
            cases.push(Listed::new(name.unwrap_or_default(), position.to_string()));
        }
        cases.extend(cases.is_empty().then(|| Listed::new(BUILD, "")));
        Ok(cases)
    }

    fn selection(&self, _: &[&Case]) -> Option<Vec<String>> {
        None
    }

    fn select(
        &self,
        cases: &[&Case],
        folder: &Path,
        command: &mut Command,
    ) -> io::Result<Box<dyn Reader>> {
        let path = &cases[0].program.path;
        let (mut config, mut order, mut is_whole) = (String::new(), Vec::new(), true);
        for (position, section) in sections(path)?.iter().enumerate() {
            let case = cases
                .iter()
                .find(|case| case.selector == position.to_string());
            order.extend(case.map(|case| {
                (
                    case.name.clone(),
                    name_of(section).unwrap_or_default().to_owned(),
                )
            }));
            if case.is_some() || !is_test(section) {
                config += section;
            } else {
                is_whole = false;
            }
        }
        if is_whole {
            command.arg(path);
        } else {
            let file = folder.join("selected.program_test");
            fs::write(&file, config)?;
            if is_all_config(path) {
                command.arg(file);
            } else {
                command.arg("-config").arg(file).arg(path);
            }
        }
        order.reverse();
        Ok(Box::new(Results { to_come: order }))
    }
}

pub(super) struct Results {
    /// From the last to the next: each case's name, and its name in the config.
    pub to_come: Vec<(String, String)>,
}

impl Reader for Results {
    fn read(&mut self, line: &str, transcript: &mut Transcript) {
        let said = line
            .split_once("PIGLIT: {\"")
            .map(|(_, said)| said.trim_end_matches(['}', ' ', '"']));
        let Some((about, word)) = said.and_then(|said| said.rsplit_once('"')) else {
            return transcript.print(line);
        };
        let text = transcript.text();
        let report = match word {
            "pass" => Report::passed(),
            "skip" => Report::skipped(
                text.lines()
                    .rfind(|line| !line.trim().is_empty())
                    .unwrap_or_default(),
            ),
            "warn" => Report(Outcome::Failed, "piglit says warn".into()),
            _ => Report::failed(),
        };
        let name = about
            .strip_prefix("subtest\": {\"")
            .map(|name| name.trim_end_matches([' ', ':']));
        if about.starts_with("result\"") {
            // The build failed, or the device lacks what the file needs. No section ran that passed.
            if self.to_come.is_empty() && transcript.begun == 0 || word != "pass" {
                transcript.report_the_rest(&report);
            }
            transcript.is_finished = true;
        } else if let Some((case, _)) = self
            .to_come
            .pop_if(|(_, written)| name.and_then(|name| name.strip_suffix('"')) == Some(written))
        {
            // The runner's own line about a beginning may be lost in a crash, so none is waited for.
            transcript.begin(&case);
            transcript.report(report);
            self.expect_next(transcript);
        }
    }

    fn start(&mut self, transcript: &mut Transcript) {
        self.expect_next(transcript);
    }
}

impl Results {
    fn expect_next(&self, transcript: &mut Transcript) {
        transcript.expect(|name| self.to_come.last().is_none_or(|(next, _)| name == next));
    }
}
