//! From records to a [`History`].
//!
//! Records are read a few at a time and dropped, so memory follows the number of results and not
//! the size of their journals.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use harness_model::{
    Device, DeviceFacts, Diagnostic, Outcome, Place, Slot, Test, TestResult, Verdict, Version,
    VersionKind, text,
};
use harness_record::{Header, Part, Record, find_records};
use rayon::prelude::*;

use super::{Case, History, Measurement, Observation, Release, Run, Setting, TestHistory, Text};
use crate::families;
use crate::ranges::Number;

/// How many records are in memory at once.
const AT_ONCE: usize = 4;

/// A card's UUID, which stays when cards change places, or else its key.
fn unit(device: &Device, header: &Header) -> String {
    let is_twin = |other: &&Device| other.id.stack == device.id.stack && other.has_uuid_of(device);
    let is_unique = header.devices.iter().filter(is_twin).count() == 1;
    let uuid = device.known_uuid().filter(|_| is_unique);
    uuid.unwrap_or_else(|| device.key.clone())
}

/// Under `--spread`, a result's own slot names only the first of the devices that could have run it.
fn slot_that_ran(
    part: &Part,
    TestResult {
        slot, judgement, ..
    }: &TestResult,
) -> Slot {
    let id = judgement
        .detail
        .as_ref()
        .and_then(|detail| detail.ran_on.as_ref());
    let device = part
        .header
        .devices
        .iter()
        .find(|device| Some(&device.id) == id);
    Slot {
        devices: device.map_or(slot.devices.clone(), |device| {
            [Arc::new(device.clone())].into()
        }),
        ..slot.clone()
    }
}

/// Whether the run was a build stage: ours, or that of SYCL's end-to-end tests.
fn only_builds(header: &Header) -> bool {
    let arguments = &header.arguments;
    arguments
        .windows(2)
        .any(|pair| pair == ["--stage", "build"])
        || arguments.iter().any(|argument| {
            argument == "--stage=build" || argument.ends_with("test-mode=build-only")
        })
}

/// The records that `paths` name. One that is named twice counts once.
fn record_paths(paths: &[impl AsRef<Path>]) -> Result<Vec<PathBuf>, Diagnostic> {
    let mut all = Vec::new();
    for path in paths.iter().map(AsRef::as_ref) {
        let found = find_records(path);
        if found.is_empty() {
            return Err(
                Diagnostic::new("no shard of this run has left a record").at(Place::file(path))
            );
        }
        all.extend(found);
    }
    let mut seen = HashSet::new();
    all.retain(|path| seen.insert(path.canonicalize().unwrap_or(path.clone())));
    Ok(all)
}

impl History {
    pub fn read(paths: &[impl AsRef<Path>]) -> Result<Self, Diagnostic> {
        let mut history = Self::default();
        for paths in record_paths(paths)?.chunks(AT_ONCE) {
            let records: Vec<_> = paths.par_iter().map(|path| Record::open(path)).collect();
            for record in records {
                history.add(&record?);
            }
        }
        Ok(history.finish())
    }

    /// From records of one journal each.
    #[cfg(test)]
    pub fn of<'a>(records: impl IntoIterator<Item = &'a Record>) -> Self {
        let mut history = Self::default();
        records.into_iter().for_each(|record| history.add(record));
        history.finish()
    }

    fn add(&mut self, record: &Record) {
        let Some(part) = record.parts.first() else {
            return;
        };
        self.add_run(part, record);
        let only_built = only_builds(&part.header);
        let mut settings = HashMap::new();
        for results in record
            .results
            .chunk_by(|a, b| Arc::ptr_eq(&a.slot.test, &b.slot.test))
        {
            let test = &results[0].slot.test;
            let (suite, digest) = (
                self.texts.intern(&test.suite),
                self.texts.intern(&test.digest),
            );
            let position = self.test_position(suite, test);
            for result in results {
                let devices = Arc::as_ptr(&result.slot.devices).cast::<()>();
                let ran_on = result
                    .judgement
                    .detail
                    .as_ref()
                    .and_then(|detail| detail.ran_on.as_ref());
                let setting = *settings
                    .entry((suite, devices, ran_on))
                    .or_insert_with(|| self.add_setting(part, &slot_that_ran(part, result)));
                let seen = Observation {
                    setting,
                    digest,
                    ..self.observe(part, result)
                };
                let case = self.case_position(position, &result.slot.case);
                // That a test compiles is no evidence that it passes.
                if seen.verdict == Verdict::Skipped || only_built && seen.passed() {
                    continue;
                }
                let case = &mut self.tests[position].cases[case];
                let metrics = result
                    .judgement
                    .detail
                    .iter()
                    .flat_map(|detail| &detail.metrics);
                case.measurements
                    .extend(metrics.map(|(name, metric)| Measurement {
                        setting: seen.setting(),
                        name: self.texts.intern(name),
                        unit: self.texts.intern(&metric.unit),
                        value: metric.value,
                    }));
                case.seen.push(seen);
            }
        }
    }

    fn add_run(&mut self, Part { folder, header, .. }: &Part, record: &Record) {
        let shown = text::display_path(folder);
        if let Some(problem) = record.problems.first() {
            self.warnings
                .push(format!("{shown} is incomplete: {}", problem.message));
        }
        let plants = header.plants.join(", ");
        if !plants.is_empty() {
            self.warnings
                .push(format!("{shown} ran with planted faults: {plants}"));
        }
        if only_builds(header) {
            self.warnings.push(format!(
                "{shown} only built its tests, so only its failures count"
            ));
        }
        let number = |(name, value): (&String, &String)| {
            Some((name.clone(), Number::from(&Version::of_label(value)?)))
        };
        self.runs.push(Run {
            folder: folder.clone(),
            time: header.started.parse().ok(),
            node: header.node.clone(),
            label_numbers: header.labels.iter().filter_map(number).collect(),
            omits_passes: header.arguments.is_empty() && !header.warnings.is_empty(),
            labels: header.labels.clone(),
            plants,
            results: record.results.len(),
            suites: header.suites.clone(),
        });
    }

    fn test_position(&mut self, suite: Text, test: &Test) -> usize {
        let name = self.texts.intern(&test.name);
        *self.test_positions.entry((suite, name)).or_insert_with(|| {
            self.tests.push(TestHistory {
                test: test.clone(),
                cases: Vec::new(),
            });
            self.tests.len() - 1
        })
    }

    fn case_position(&mut self, test: usize, name: &Option<Arc<str>>) -> usize {
        let key = (test, self.texts.intern(name.as_deref().unwrap_or_default()));
        let cases = &mut self.tests[test].cases;
        *self.case_positions.entry(key).or_insert_with(|| {
            cases.reserve_exact(usize::from(cases.is_empty()));
            cases.push(Case {
                name: name.clone(),
                seen: Vec::new(),
                measurements: Vec::new(),
            });
            cases.len() - 1
        })
    }

    fn add_setting(&mut self, part: &Part, slot: &Slot) -> u32 {
        let facts = DeviceFacts::of_each(&slot.devices);
        let version = [VersionKind::Driver, VersionKind::Runtime]
            .into_iter()
            .find_map(|kind| Some((kind, facts.first()?.versions.get(kind)?.clone())));
        let suite = part
            .header
            .suites
            .iter()
            .find(|suite| suite.name == slot.test.suite);
        self.settings.push(Setting {
            run: self.runs.len() - 1,
            family: 0,
            devices: slot.devices.clone(),
            keys: slot.keys(),
            unit: slot
                .devices
                .iter()
                .map(|device| unit(device, &part.header))
                .collect(),
            facts,
            features: suite
                .map(|suite| suite.features.clone())
                .unwrap_or_default(),
            release: version.map(|(kind, version)| Release {
                kind,
                number: Number::from(&version),
                shown: version.to_string(),
                version,
            }),
        });
        self.settings.len() as u32 - 1
    }

    fn observe(&mut self, part: &Part, TestResult { judgement, .. }: &TestResult) -> Observation {
        let passed = judgement.outcome == Outcome::Passed;
        let retried = judgement.verdict == Verdict::FlakyPass
            || passed && (1..judgement.attempts).contains(&judgement.passes);
        let failed = judgement.outcome.is_failure() || retried;
        let detail = judgement.detail.as_deref();
        let log = detail.and_then(|detail| {
            detail
                .log
                .as_ref()?
                .strip_prefix(&part.folder)
                .ok()?
                .to_str()
        });
        let xfail = detail
            .and_then(|detail| detail.xfail.as_ref())
            .map(|place| {
                let key = self.texts.intern(&format!("{place}\n{}", place.text));
                self.xfails.entry(key).or_insert_with(|| place.clone());
                key
            });
        let mut of_failure = |text: &str| self.texts.intern(if failed { text } else { "" });
        Observation {
            setting: 0,
            digest: Text::default(),
            signature: of_failure(&judgement.signature),
            former_signatures: of_failure(detail.map_or("", |detail| &detail.former_signatures)),
            reason: of_failure(&judgement.reason),
            log: of_failure(log.unwrap_or_default()),
            xfail: xfail.unwrap_or_default(),
            seconds: judgement.seconds as f32,
            attempts: judgement.attempts.try_into().unwrap_or(u16::MAX),
            passes: judgement
                .passes
                .max(passed.into())
                .try_into()
                .unwrap_or(u16::MAX),
            outcome: judgement.outcome,
            verdict: judgement.verdict,
            failed,
            decided_by_rule: detail.is_some_and(|detail| detail.rule.is_some()),
        }
    }

    fn finish(mut self) -> Self {
        self.test_positions = HashMap::new();
        self.case_positions = HashMap::new();
        self.tests.sort_by(|a, b| a.test.cmp(&b.test));
        self.order_runs();
        self.join_spellings();
        self.families = families::assign(&mut self.settings);
        self
    }

    /// Runs that started together keep the order of their folders, with `9` before `10`.
    fn order_runs(&mut self) {
        let mut runs = Vec::from_iter(self.runs.drain(..).enumerate());
        runs.sort_by_key(|(_, run)| (run.time, run.folder.as_os_str().len()));
        let mut positions = vec![0; runs.len()];
        for (position, (added, run)) in runs.into_iter().enumerate() {
            positions[added] = position;
            self.runs.push(run);
        }
        for setting in &mut self.settings {
            setting.run = positions[setting.run];
        }
    }

    /// `sycl-ls` says 6.0.3283x of the driver that calls itself 6.0.32831.
    fn join_spellings(&mut self) {
        let releases = self
            .settings
            .iter()
            .filter_map(|setting| setting.release.as_ref());
        let versions: BTreeSet<_> = releases.map(|release| release.version.clone()).collect();
        let (exact, vague): (Vec<_>, Vec<_>) = versions
            .iter()
            .partition(|&version| version.lowest() == *version);
        for vague in vague {
            let same: Vec<_> = exact
                .iter()
                .copied()
                .filter(|exact| exact.may_equal(vague))
                .collect();
            let [exact] = same[..] else { continue };
            for release in self
                .settings
                .iter_mut()
                .filter_map(|setting| setting.release.as_mut())
            {
                if [exact, vague].contains(&&release.version) {
                    release.shown = exact.to_string();
                    release.number = Number::from(vague);
                }
            }
        }
    }
}
