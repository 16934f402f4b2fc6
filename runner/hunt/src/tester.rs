//! The questions that are asked about a test: how does it fail, is it well defined, and what are
//! its right results?

use std::path::Path;
use std::time::Duration;

use harness_inventory::DeviceFinder;
use harness_judge::signature;
use harness_model::{Api, Attempt, Diagnostic, Outcome, Verb};
use harness_run::spec::DeviceSpec;

use crate::Test;
use crate::runner::{Runner, Target, incomplete};

const AGREE: &str = "--agree";
/// A longer buffer is compared with the reference, and not with a list.
const MOST_LITERALS: usize = 1024;

/// Makes the host's compiler trap on undefined behaviour. `prelude/strict.h` does the rest.
const STRICT: [&str; 7] = [
    "-O0",
    "-DHARNESS_STRICT",
    "-fno-wrapv",
    "-fsanitize=undefined,float-cast-overflow",
    "-fsanitize-undefined-trap-on-error",
    "-Werror=uninitialized",
    "-Werror=return-type",
];
/// Makes a result that depends on an unset variable differ. It needs gcc 12 or clang 8.
const FILL_VARIABLES: &str = "-ftrivial-auto-var-init=pattern";

/// How a test fails.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symptom {
    pub outcome: Outcome,
    /// `None` if nothing but its results is wrong.
    pub signature: Option<String>,
    /// It is a crash with a message, such as a failed assertion, which tells one bug from another.
    pub names_its_cause: bool,
}

impl Symptom {
    pub fn text(&self) -> &str {
        self.signature.as_deref().unwrap_or("a wrong result")
    }
}

/// The device that says what is right: the host, unless the user names another.
#[derive(Clone)]
pub struct Reference {
    target: Target,
    strict: Vec<String>,
}

impl Reference {
    /// Finds the device, and makes sure that it can check a kernel.
    pub fn find(id: &str, folder: &Path) -> Result<Self, Diagnostic> {
        let spec = DeviceSpec {
            device: vec![id.into()],
            ..DeviceSpec::default()
        };
        let mut finder = DeviceFinder::new(&spec.request())?;
        let found = finder.devices(None);
        let selected = found
            .first()
            .ok_or_else(|| incomplete(format!("there is no reference device {id}")))?;
        let target = Target::new(selected, &finder.finish()?, &[])?;
        if target.api != Api::Host {
            return Ok(Self {
                target,
                strict: Vec::new(),
            });
        }
        let mut trial = Test {
            verb: Verb::Launch,
            text: "kernel void k(global int *out) { out[0] = 1; }".into(),
            arguments: ["--range", "1", "--expect", "out=1"]
                .map(String::from)
                .into(),
            build_options: STRICT
                .into_iter()
                .chain([FILL_VARIABLES])
                .map(String::from)
                .collect(),
        };
        let mut runner = Runner::new(&target, &folder.join("trial"), None);
        if runner.run(&trial)?.outcome != Outcome::Passed {
            trial.build_options.pop();
            let attempt = runner.run(&trial)?;
            if attempt.outcome != Outcome::Passed {
                return Err(incomplete(format!(
                    "the host cannot be the reference: {}",
                    cause(&attempt)
                )));
            }
        }
        Ok(Self {
            target,
            strict: trial.build_options,
        })
    }
}

/// The first line of what a command said against itself, or else how it ended.
pub fn cause(attempt: &Attempt) -> String {
    attempt
        .stderr
        .lines()
        .next()
        .map_or(attempt.ending.to_string(), String::from)
}

/// One thread's means of running tests.
pub struct Tester {
    pub device: Runner,
    reference: Runner,
    strict: Vec<String>,
}

impl Tester {
    /// As many as there are `jobs`, each with a folder below `folder`.
    pub fn several(
        jobs: usize,
        target: &Target,
        reference: &Reference,
        folder: &Path,
        limit: Option<Duration>,
    ) -> Vec<Self> {
        let one = |job| Self {
            device: Runner::new(target, &folder.join(format!("device-{job}")), limit),
            reference: Runner::new(
                &reference.target,
                &folder.join(format!("reference-{job}")),
                limit,
            ),
            strict: reference.strict.clone(),
        };
        (0..jobs).map(one).collect()
    }

    pub fn api(&self) -> Api {
        self.device.target.api
    }

    pub fn limit_reference(&mut self, limit: Duration) {
        self.reference.limit = Some(limit);
    }

    /// Runs the test on the device, and says how it failed if it did.
    pub fn run(&mut self, test: &Test) -> Result<(Attempt, Option<Symptom>), Diagnostic> {
        let attempt = self.device.run(test)?;
        if !matches!(
            attempt.outcome,
            Outcome::Failed | Outcome::Crashed | Outcome::TimedOut
        ) {
            return Ok((attempt, None));
        }
        // Only the results are wrong if it passes once they are not compared.
        let blind = with_agreements(test, |part| {
            vec!["--print".into(), format!("{}[0]", buffer_of(part))]
        });
        let is_wrong_result = attempt.outcome == Outcome::Failed
            && blind != *test
            && self.device.run(&blind)?.outcome == Outcome::Passed;
        // After an error of the driver, all that the process does may fail.
        if !is_wrong_result && attempt.outcome == Outcome::Failed && self.why_unwell()?.is_some() {
            self.device.end_worker();
        }
        let symptom = Symptom {
            outcome: attempt.outcome,
            signature: (!is_wrong_result).then(|| signature(&attempt)),
            names_its_cause: attempt.outcome == Outcome::Crashed
                && !attempt.stderr.trim().is_empty(),
        };
        Ok((attempt, Some(symptom)))
    }

    /// As [`Self::run`], in a fresh process.
    pub fn confirm(&mut self, test: &Test) -> Result<(Attempt, Option<Symptom>), Diagnostic> {
        self.device.end_worker();
        self.run(test)
    }

    /// Why a fresh process cannot use the device, if it cannot.
    pub fn why_lost(&mut self) -> Result<Option<String>, Diagnostic> {
        self.device.end_worker();
        self.why_unwell()
    }

    fn why_unwell(&mut self) -> Result<Option<String>, Diagnostic> {
        let health = Test {
            verb: Verb::Check,
            text: String::new(),
            arguments: vec!["health".into()],
            build_options: Vec::new(),
        };
        let attempt = self.device.run(&health)?;
        Ok((attempt.outcome != Outcome::Passed).then(|| cause(&attempt)))
    }

    /// Why the reference cannot vouch for a kernel, if it cannot. The host must give the same results
    /// optimised as it does unoptimised, under sanitizers, and with its items in reverse order.
    pub fn doubt(&mut self, test: &Test) -> Result<Option<String>, Diagnostic> {
        if test.verb != Verb::Launch {
            return Ok(None);
        }
        let attempt = self.reference.run(&Test {
            build_options: self.strict.clone(),
            ..test.clone()
        })?;
        Ok(match attempt.outcome {
            Outcome::Passed => None,
            Outcome::Crashed => Some(format!(
                "a sanitizer or a barrier's check stopped it ({})",
                attempt.ending
            )),
            _ => Some(cause(&attempt)),
        })
    }

    /// The test with the reference's results written out in place of `--agree`, where that can be done.
    pub fn with_literal_results(&mut self, test: &Test) -> Test {
        let mut position = 0;
        let mut literal = |part: &str| {
            let mut others = 0..;
            let printing = with_agreements(test, |part| match others.next() == Some(position) {
                true => vec!["--print".into(), part.into()],
                false => vec![AGREE.into(), part.into()],
            });
            position += 1;
            let attempt = self
                .reference
                .run(&Test {
                    build_options: Vec::new(),
                    ..printing
                })
                .ok()?;
            let values = printed_values(part, &attempt.stdout)
                .filter(|_| attempt.outcome == Outcome::Passed)?;
            Some(vec!["--expect".into(), format!("{part}={values}")])
        };
        with_agreements(test, |part| {
            literal(part).unwrap_or_else(|| vec![AGREE.into(), part.into()])
        })
    }

    /// The buffers that `--agree` compares when it is given no name.
    pub fn written_buffers(&mut self, test: &Test) -> Result<Vec<String>, Diagnostic> {
        let attempt = self.reference.run(&Test {
            build_options: Vec::new(),
            ..test.clone()
        })?;
        let compared = attempt
            .stdout
            .lines()
            .filter(|line| line.contains(" match "));
        Ok(compared
            .filter_map(|line| Some(line.split_once(": ")?.0.to_owned()))
            .collect())
    }
}

/// The test with each `--agree PART` replaced by what `replace` makes of the part.
fn with_agreements(test: &Test, mut replace: impl FnMut(&str) -> Vec<String>) -> Test {
    let (mut arguments, mut words) = (Vec::new(), test.arguments.iter());
    while let Some(word) = words.next() {
        match (word == AGREE).then(|| words.next()).flatten() {
            Some(part) => arguments.extend(replace(part)),
            None => arguments.push(word.clone()),
        }
    }
    Test {
        arguments,
        ..test.clone()
    }
}

/// The name in `NAME[FIRST..LAST]`.
fn buffer_of(part: &str) -> &str {
    part.split('[').next().unwrap_or(part)
}

/// The list for `--expect`, from the lines of `--print`, which are like `out[0] = 7 (0x00000007)`.
fn printed_values(part: &str, printed: &str) -> Option<String> {
    let start = format!("{}[", buffer_of(part));
    let lines = printed.lines().filter(|line| line.starts_with(&start));
    let mut values: Vec<_> = lines
        .map(|line| line.split(' ').nth(2))
        .collect::<Option<_>>()?;
    if !(1..=MOST_LITERALS).contains(&values.len()) {
        return None;
    }
    if values.iter().all(|value| *value == values[0]) {
        values.truncate(1);
    }
    Some(values.join(","))
}
