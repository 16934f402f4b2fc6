//! The tests of a `harness.toml` suite.

use std::collections::BTreeSet;
use std::path::Path;

use harness_model::{Device, DeviceFacts, Diagnostic, Place, Test};
use harness_rules::Expectations;
use harness_suite::{
    Context, DeviceWords, Found, Scope, Script, TestFile, Vocabulary, doubtful_directive, expand,
};
use rayon::prelude::*;

use crate::check_lines;
use crate::conditions::Conditions;
use crate::findings::{Findings, TestFindings};
use crate::rules::Cases;

/// How many cases of a large MATRIX are expanded.
const MOST_CASES: usize = 64;

pub(crate) struct OwnSuite<'a> {
    found: &'a Found,
    vocabulary: Vocabulary,
    /// Those of the inventories that were given.
    devices: Vec<DeviceFacts>,
}

impl<'a> OwnSuite<'a> {
    pub fn new(found: &'a Found, features: &[String], devices: &[Device]) -> Self {
        let names = found.suite.feature_names().chain(features.iter().cloned());
        Self {
            found,
            vocabulary: Vocabulary::new(names, devices),
            devices: devices.iter().map(DeviceFacts::of).collect(),
        }
    }

    /// Returns the tests that have a MATRIX.
    pub fn check(&self, findings: &mut Findings) -> Vec<Cases> {
        let of_test = |file| {
            self.test(file)
                .unwrap_or_else(|error| (error.into(), Vec::new()))
        };
        let checked: Vec<_> = self.found.files.par_iter().map(of_test).collect();
        let mut matrices = Vec::new();
        for (file, (of_test, settings)) in self.found.files.iter().zip(checked) {
            findings.add_test(of_test);
            let test = Test {
                suite: self.found.suite.name.clone(),
                name: file.name.clone(),
                digest: String::new(),
            };
            matrices.extend((!settings.is_empty()).then_some((test, settings)));
        }
        matrices
    }

    /// The rules in `folder`, as a run would read them. `also` are other suites' features.
    pub fn expectations(
        &self,
        folder: &Path,
        also: impl Iterator<Item = String>,
    ) -> Result<Expectations, Diagnostic> {
        Expectations::load(folder, &self.vocabulary.clone().with_run_features(also))
    }

    /// Also returns the features of its MATRIX.
    fn test(&self, file: &TestFile) -> Result<(TestFindings, Vec<String>), Diagnostic> {
        let (path, source) = (&file.path, file.read()?);
        let (script, unknown_features) =
            Script::parse_with_unknown_features(path, &source, &self.vocabulary)?;
        let conditions = Conditions {
            script: &script,
            per_device: true,
        };
        let mut findings = conditions.idle_xfails();
        findings.extend(self.shell_error(path, &script)?);
        let lines = (1..).zip(source.lines());
        let read = lines.take_while(|(_, line)| line.trim_matches([' ', '#', '/', ';']) != "END.");
        findings.extend(read.filter_map(|(number, line)| {
            let miss = doubtful_directive(line)?;
            Some(
                miss.error
                    .at(Place::line(path, number).showing(line, miss.span)),
            )
        }));

        let mut commands: Vec<_> = script.lines.iter().map(|line| line.text.clone()).collect();
        let substitutions = &self.found.suite.substitutions;
        // One of the suite's may name another.
        for _ in 0..substitutions.len().min(3) {
            for (name, value) in substitutions.iter().rev() {
                commands
                    .iter_mut()
                    .filter(|command| command.len() < 1 << 16)
                    .for_each(|command| *command = command.replace(name, value));
            }
        }
        findings.extend(check_lines::findings(path, &source, &commands));
        findings.extend(check_lines::unread(path, &source, &commands));

        let runs_on = |device| conditions.may_run(None, Some((device, &self.vocabulary)));
        if !self.devices.is_empty() && !self.devices.iter().any(runs_on) {
            let first = script.requires.iter().chain(&script.unsupported).next();
            let place =
                first.map_or_else(|| Place::file(path), |condition| condition.place.clone());
            findings
                .push(Diagnostic::new("this test runs on no device of the inventories").at(place));
        }
        let findings = TestFindings {
            mistakes: findings,
            unknown_features,
        };
        Ok((findings, script.matrix.features()))
    }

    /// The first RUN line that the shell would refuse. An error if one cannot even be expanded.
    fn shell_error(&self, path: &Path, script: &Script) -> Result<Option<Diagnostic>, Diagnostic> {
        let word = || "word".to_owned();
        let words = DeviceWords {
            run: word(),
            options: word(),
            device: word(),
            peer: word(),
        };
        let features: BTreeSet<_> = self
            .found
            .suite
            .features
            .iter()
            .cloned()
            .chain(["linux".to_owned()])
            .collect();
        let cases = script.matrix.size();
        for case in (0..cases)
            .step_by(cases.div_ceil(MOST_CASES))
            .map(|index| script.matrix.case(index))
        {
            let context = Context {
                path,
                scratch: Path::new("scratch"),
                substitutions: &self.found.suite.substitutions,
                vocabulary: &self.vocabulary,
                scope: Scope {
                    features: &features,
                    device: self.devices.first(),
                    case: case.as_deref(),
                },
                words: &words,
            };
            for line in expand(script, &context)? {
                let at = script
                    .lines
                    .binary_search_by_key(&line.line, |l| l.number());
                let written = at.ok().map(|at| &script.lines[at]);
                // With another device's branches, it might read well.
                let written = written.filter(|written| !written.text.contains("%if "));
                if let (Some(written), Err(cause)) =
                    (written, harness_execute::shell::parse(&line.text))
                {
                    return Ok(Some(
                        Diagnostic::new(cause).at(written.place_of(path, &written.text)),
                    ));
                }
            }
        }
        Ok(None)
    }
}
