//! Many records folded into one table of observations, a few bytes each.
//!
//! Records are read a few at a time and dropped, so memory follows the number of results and not
//! the size of their journals.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use harness_model::{
    Device, DeviceFacts, Diagnostic, Outcome, Place, Test, TestResult, Verdict, Version,
    VersionKind, text,
};
use harness_record::{Part, Record, SuiteStamp, find_records};
use harness_suite::{Scope, Suite, Vocabulary};
use rayon::prelude::*;

use crate::ranges::Number;

/// How many records are in memory at once.
const AT_ONCE: usize = 4;

#[derive(Default)]
pub struct History {
    /// In the order in which they were added.
    pub(crate) runs: Vec<Run>,
    pub(crate) settings: Vec<Setting>,
    pub(crate) families: Vec<Family>,
    pub(crate) tests: Vec<TestHistory>,
    pub(crate) warnings: Vec<String>,
    pub(crate) xfails: HashMap<Text, Place>,
    texts: Texts,
    test_positions: HashMap<(Text, Text), usize>,
    case_positions: HashMap<(usize, Text), usize>,
}

pub(crate) struct Run {
    pub folder: PathBuf,
    pub started: String,
    pub labels: BTreeMap<String, String>,
    pub plants: String,
    pub results: usize,
    pub suites: Vec<SuiteStamp>,
}

/// Where a result came about: a run, a suite's features, and a device with its peers.
pub(crate) struct Setting {
    pub run: usize,
    pub family: usize,
    pub devices: Arc<[Arc<Device>]>,
    pub keys: String,
    pub facts: Vec<DeviceFacts>,
    pub features: BTreeSet<String>,
    pub release: Option<Release>,
}

/// A device's key without stack and ordinal, and the kind of version that it reports.
#[derive(PartialEq)]
pub(crate) struct Family {
    pub name: String,
    pub kind: Option<VersionKind>,
}

#[derive(Clone)]
pub(crate) struct Release {
    pub shown: Version,
    /// What orders it. Two spellings of one driver have the same number.
    pub number: Number,
}

pub(crate) struct TestHistory {
    pub test: Test,
    pub cases: Vec<Case>,
}

pub(crate) struct Case {
    pub name: Option<Arc<str>>,
    pub seen: Vec<Observation>,
}

pub(crate) struct Observation {
    setting: u32,
    pub digest: Text,
    pub signature: Text,
    pub reason: Text,
    /// Relative to the run's folder.
    log: Text,
    /// The place of the inline XFAIL that decided.
    pub xfail: Text,
    pub passes: u16,
    pub outcome: Outcome,
    pub verdict: Verdict,
    /// Whether any attempt failed.
    pub failed: bool,
    pub decided_by_rule: bool,
}

/// A text of the history, stored once. The default is the empty one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Text(u32);

#[derive(Default)]
struct Texts {
    all: Vec<Arc<str>>,
    positions: HashMap<Arc<str>, Text>,
}

impl Texts {
    fn intern(&mut self, text: &str) -> Text {
        if text.is_empty() {
            return Text::default();
        }
        self.positions.get(text).copied().unwrap_or_else(|| {
            let text: Arc<str> = text.into();
            self.all.push(text.clone());
            let position = Text(self.all.len() as u32);
            self.positions.insert(text, position);
            position
        })
    }
}

impl Observation {
    pub fn setting(&self) -> usize {
        self.setting as usize
    }

    pub fn passed(&self) -> bool {
        self.passes > 0
    }

    /// Whether it says anything about the driver.
    pub fn is_evidence(&self) -> bool {
        self.passed() || self.failed
    }
}

impl Case {
    pub fn ever_failed(&self) -> bool {
        self.seen.iter().any(|seen| seen.failed)
    }
}

impl TestHistory {
    pub fn title(&self, case: &Case) -> String {
        match &case.name {
            Some(name) => format!("{} [{name}]", self.test.name),
            None => self.test.name.clone(),
        }
    }
}

impl Setting {
    pub fn scopes<'a>(&'a self, case: Option<&'a str>) -> Vec<Scope<'a>> {
        let scope = |device| Scope {
            features: &self.features,
            device,
            case,
        };
        if self.facts.is_empty() {
            return vec![scope(None)];
        }
        self.facts.iter().map(Some).map(scope).collect()
    }

    pub fn number(&self) -> Option<&Number> {
        self.release.as_ref().map(|release| &release.number)
    }

    pub fn version(&self) -> String {
        self.release
            .as_ref()
            .map_or("unknown".into(), |release| release.shown.to_string())
    }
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

    /// The folders of expectations that the runs used.
    pub fn expectation_folders(&self) -> BTreeSet<PathBuf> {
        let folders = self
            .suites()
            .filter_map(|suite| suite.expectations.as_ref());
        folders.map(PathBuf::from).collect()
    }

    /// The features that rules may name. Only the suites' configs know those that were false, so
    /// this is `None` for records from another machine.
    pub fn vocabulary(&self) -> Option<Vocabulary> {
        let mut names: Vec<_> = self
            .suites()
            .flat_map(|suite| suite.features.clone())
            .collect();
        for root in BTreeSet::from_iter(self.suites().map(|suite| Path::new(&suite.root))) {
            let suite = Some(root)
                .filter(|root| root.is_absolute())
                .and_then(|root| Suite::load(root).ok())?;
            names.extend(suite.feature_names());
        }
        let devices = self
            .settings
            .iter()
            .flat_map(|setting| setting.devices.iter());
        self.suites()
            .next()
            .map(|_| Vocabulary::new(names, devices.map(|device| &**device)))
    }

    fn suites(&self) -> impl Iterator<Item = &SuiteStamp> {
        self.runs.iter().flat_map(|run| &run.suites)
    }

    /// The folders of as many runs as hold `most` results, oldest first. The newest run of each
    /// device and driver version is taken before any other.
    pub(crate) fn sample(&self, most: usize) -> Vec<&Path> {
        let mut settings = Vec::from_iter(&self.settings);
        settings.sort_by_key(|setting| std::cmp::Reverse(self.moment(setting)));
        let mut drivers = BTreeSet::new();
        let (newest, older): (Vec<_>, Vec<_>) = settings
            .into_iter()
            .partition(|setting| drivers.insert((setting.family, setting.number())));
        let (mut chosen, mut results) = (BTreeSet::new(), 0);
        for setting in newest.into_iter().chain(older) {
            let size = self.runs[setting.run].results;
            if (chosen.is_empty() || results + size <= most) && chosen.insert(self.moment(setting))
            {
                results += size;
            }
        }
        chosen
            .into_iter()
            .map(|(_, run)| &*self.runs[run].folder)
            .collect()
    }

    pub(crate) fn text(&self, text: Text) -> &str {
        text.0
            .checked_sub(1)
            .map_or("", |position| &self.texts.all[position as usize])
    }

    pub(crate) fn setting(&self, seen: &Observation) -> &Setting {
        &self.settings[seen.setting()]
    }

    pub(crate) fn run(&self, seen: &Observation) -> &Run {
        &self.runs[self.setting(seen).run]
    }

    /// Orders runs in time.
    pub(crate) fn moment(&self, setting: &Setting) -> (&str, usize) {
        (&self.runs[setting.run].started, setting.run)
    }

    /// Its log, if that is still there as a plain file.
    pub(crate) fn log(&self, seen: &Observation) -> Option<PathBuf> {
        let log =
            (seen.log != Text::default()).then(|| self.run(seen).folder.join(self.text(seen.log)));
        log.filter(|log| {
            log.symlink_metadata()
                .is_ok_and(|metadata| metadata.is_file())
        })
    }

    fn add(&mut self, record: &Record) {
        let Some(part) = record.parts.first() else {
            return;
        };
        self.add_run(part, record);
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
                let setting = *settings
                    .entry((suite, devices))
                    .or_insert_with(|| self.add_setting(part, result));
                let seen = Observation {
                    setting,
                    digest,
                    ..self.observe(part, result)
                };
                let case = self.case_position(position, &result.slot.case);
                if seen.verdict != Verdict::Skipped {
                    self.tests[position].cases[case].seen.push(seen);
                }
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
        self.runs.push(Run {
            folder: folder.clone(),
            started: header.started.clone(),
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
            });
            cases.len() - 1
        })
    }

    fn add_setting(&mut self, part: &Part, TestResult { slot, .. }: &TestResult) -> u32 {
        let facts: Vec<_> = slot
            .devices
            .iter()
            .map(|device| DeviceFacts::of(device))
            .collect();
        let version = [VersionKind::Driver, VersionKind::Runtime]
            .into_iter()
            .find_map(|kind| Some((kind, facts.first()?.versions.get(kind)?.clone())));
        let mut names: Vec<_> = slot.devices.iter().map(|device| device.family()).collect();
        names.dedup();
        let family = Family {
            name: if names.is_empty() {
                "no device".into()
            } else {
                names.join("+")
            },
            kind: version.as_ref().map(|(kind, _)| *kind),
        };
        let family = self
            .families
            .iter()
            .position(|known| *known == family)
            .unwrap_or_else(|| {
                self.families.push(family);
                self.families.len() - 1
            });
        let suite = part
            .header
            .suites
            .iter()
            .find(|suite| suite.name == slot.test.suite);
        self.settings.push(Setting {
            run: self.runs.len() - 1,
            family,
            devices: slot.devices.clone(),
            keys: slot.keys(),
            facts,
            features: suite
                .map(|suite| suite.features.clone())
                .unwrap_or_default(),
            release: version.map(|(_, shown)| Release {
                number: Number::from(&shown),
                shown,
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
            reason: of_failure(&judgement.reason),
            log: of_failure(log.unwrap_or_default()),
            xfail: xfail.unwrap_or_default(),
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
        self.join_spellings();
        self
    }

    /// `sycl-ls` says 6.0.3283x of the driver that calls itself 6.0.32831.
    fn join_spellings(&mut self) {
        let releases = self
            .settings
            .iter()
            .filter_map(|setting| setting.release.as_ref());
        let versions: BTreeSet<_> = releases.map(|release| release.shown.clone()).collect();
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
                if [exact, vague].contains(&&release.shown) {
                    *release = Release {
                        shown: exact.clone(),
                        number: Number::from(vague),
                    };
                }
            }
        }
    }
}
