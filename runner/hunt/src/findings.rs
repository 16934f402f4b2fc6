//! Findings as files: each is an ordinary test, with a comment by which a later hunt knows it.

use std::fs;
use std::path::{Path, PathBuf};

use harness_model::{Api, Diagnostic, Outcome, Verb, text};
use harness_run::spec::{DeviceSpec, RunSpec};
use harness_run::{Event, Start, perform};

use crate::Test;
use crate::reduce::Failure;
use crate::runner::Target;
use crate::tester::Symptom;

/// `// Finding: SYMPTOM [CONSTRUCT, CONSTRUCT]`.
const MARK: &str = "// Finding: ";
const LARGEST_FILE: u64 = 16 << 20;

const CONFIG: &str = "name = \"findings\"\nsuffixes = [\".cl\"]\nexpectations = \"expectations\"\n";

/// What tells one finding from another.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub path: PathBuf,
    symptom: String,
    /// Those that the reduced test still has.
    pub constructs: Vec<String>,
}

impl Finding {
    pub fn has_symptom(&self, symptom: &Symptom) -> bool {
        self.symptom == symptom.text()
    }

    /// Whether a reduced failure is another case of this finding.
    pub fn is_like(&self, failure: &Failure) -> bool {
        let has = failure.candidate.constructs();
        self.has_symptom(&failure.symptom)
            && (failure.symptom.names_its_cause
                || self
                    .constructs
                    .iter()
                    .all(|name| has.contains(name.as_str())))
    }

    pub fn description(&self) -> String {
        format!("{} [{}]", self.symptom, self.constructs.join(", "))
    }

    fn parse(path: &Path, text: &str) -> Option<Self> {
        let line = text
            .lines()
            .find_map(|line| line.trim().strip_prefix(MARK))?;
        let (symptom, constructs) = line.strip_suffix(']')?.rsplit_once(" [")?;
        let constructs = constructs
            .split(',')
            .map(str::trim)
            .filter(|name| !name.is_empty());
        Some(Self {
            path: path.into(),
            symptom: symptom.into(),
            constructs: constructs.map(String::from).collect(),
        })
    }

    /// Writes `test`, which shows the failure, into the suite in `folder`.
    pub fn write(
        folder: &Path,
        failure: &Failure,
        test: &Test,
        api: Api,
        origin: &str,
    ) -> Result<Self, Diagnostic> {
        let kind = match failure.symptom.outcome {
            Outcome::Crashed => "crash",
            Outcome::TimedOut => "hang",
            _ if failure.symptom.signature.is_none() => "wrong-result",
            _ => "failure",
        };
        let body = test_file(test, api);
        let finding = Self {
            path: folder.join(format!(
                "{kind}-{:08x}.cl",
                text::hash(body.as_bytes()) as u32
            )),
            symptom: failure.symptom.text().into(),
            constructs: failure
                .candidate
                .constructs()
                .into_iter()
                .map(String::from)
                .collect(),
        };
        write_file(
            &finding.path,
            &format!("{MARK}{}\n// {origin}\n{body}", finding.description()),
        )?;
        Ok(finding)
    }
}

/// The RUN line and the text of a test that was made for `api`.
pub fn test_file(test: &Test, api: Api) -> String {
    let word = |word: &String| match word.as_str() {
        "%s" => word.clone(),
        plain
            if plain
                .chars()
                .all(|char| char.is_ascii_alphanumeric() || "-_=,.:/[]".contains(char)) =>
        {
            word.clone()
        }
        other => text::quote(other).replace('%', "%%"),
    };
    let mut words = vec![match test.verb {
        Verb::Launch => "%{launch}".to_owned(),
        Verb::Check => "%{check}".to_owned(),
    }];
    let options = test.build_options.iter();
    words
        .extend(options.map(|option| format!("%if {api} %{{ --build-option={} %}}", word(option))));
    words.extend(test.arguments.iter().map(word));
    format!("// RUN: {}\n{}", words.join(" "), test.text)
}

pub fn write_file(path: &Path, text: &str) -> Result<(), Diagnostic> {
    let folder = path.parent().unwrap_or(Path::new(""));
    fs::create_dir_all(folder)
        .and_then(|()| fs::write(path, text))
        .map_err(|error| Diagnostic::unwritable("write", path, error))
}

/// Makes `folder` a suite, unless it is one.
pub fn make_suite(folder: &Path) -> Result<(), Diagnostic> {
    let (config, rules) = (folder.join("harness.toml"), folder.join("expectations"));
    if config.exists() {
        return Ok(());
    }
    // Git keeps no empty folder.
    write_file(
        &rules.join("known.toml"),
        "# Rules for the findings that are reported. `harness triage --write` writes them.\n",
    )?;
    write_file(&config, CONFIG)
}

/// The findings that lie directly in these folders.
pub fn read_all<'a>(
    folders: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<Vec<Finding>, Diagnostic> {
    let mut findings = Vec::new();
    for folder in folders {
        let entries =
            fs::read_dir(folder).map_err(|error| Diagnostic::io("read", folder, error))?;
        let paths = entries.flatten().map(|entry| entry.path());
        for path in paths.filter(|path| path.extension().is_some_and(|suffix| suffix == "cl")) {
            findings.extend(Finding::parse(&path, &text::read(&path, LARGEST_FILE)?));
        }
    }
    findings.sort_by(|one, other| one.path.cmp(&other.path));
    Ok(findings)
}

/// Those of the findings whose tests fail on the device. One that a driver has fixed, or never had,
/// must not hide a new bug.
pub fn still_failing(
    mut findings: Vec<Finding>,
    target: &Target,
    spec: &RunSpec,
    folder: &Path,
) -> Result<Vec<Finding>, Diagnostic> {
    if findings.is_empty() {
        return Ok(findings);
    }
    let mut spec = spec.clone();
    spec.plan.paths = findings
        .iter()
        .map(|finding| finding.path.clone())
        .collect();
    let device = vec![target.selected.device.id.to_string()];
    spec.plan.devices = DeviceSpec {
        device,
        expect_devices: None,
        ..spec.plan.devices
    };
    let results =
        perform(&spec, folder, Start::New, &mut |_: Event| {}).map(|run| run.record.results);
    let _ = fs::remove_dir_all(folder);
    let failed = results?
        .into_iter()
        .filter(|result| result.judgement.outcome.is_failure());
    let failed = Vec::from_iter(failed.map(|result| PathBuf::from(&result.slot.test.name)));
    findings.retain(|finding| {
        failed
            .iter()
            .any(|test| test.file_name() == finding.path.file_name())
    });
    Ok(findings)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_finding_is_read_back_from_its_comment() {
        for (symptom, constructs) in [
            ("a write at out[N]", vec!["barrier", "barrier in a loop"]),
            ("a wrong result", vec![]),
        ] {
            let constructs = constructs.into_iter().map(String::from).collect();
            let finding = Finding {
                path: "a.cl".into(),
                symptom: symptom.into(),
                constructs,
            };
            let text = format!("// A remark.\r\n{MARK}{} \r\n", finding.description());
            assert_eq!(Finding::parse(&finding.path, &text), Some(finding));
        }
    }
}
