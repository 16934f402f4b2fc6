//! Many records folded into one table of observations, a few bytes each.

mod reading;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use harness_model::SuiteStamp;
use harness_model::{
    Device, DeviceFacts, Outcome, Place, Test, Verdict, Version, VersionKind, text,
};
use harness_suite::{Scope, Suite, Vocabulary};
use jiff::Timestamp;

use crate::families::Family;
use crate::ranges::Number;

#[derive(Default)]
pub struct History {
    /// Oldest first.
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
    pub time: Option<Timestamp>,
    pub node: String,
    pub labels: BTreeMap<String, String>,
    /// The labels whose values are versions.
    pub label_numbers: BTreeMap<String, Number>,
    /// Whether it was imported from a log that names only some of its results.
    pub omits_passes: bool,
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
    /// Tells its devices from equal ones, in a way that lasts from run to run.
    pub unit: String,
    pub facts: Vec<DeviceFacts>,
    pub features: BTreeSet<String>,
    pub release: Option<Release>,
}

#[derive(Clone)]
pub(crate) struct Release {
    pub kind: VersionKind,
    version: Version,
    pub shown: String,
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
    pub measurements: Vec<Measurement>,
}

/// One metric of one result.
pub(crate) struct Measurement {
    pub setting: usize,
    pub name: Text,
    pub unit: Text,
    pub value: f64,
}

pub(crate) struct Observation {
    setting: u32,
    pub digest: Text,
    pub signature: Text,
    pub former_signatures: Text,
    pub reason: Text,
    /// Relative to the run's folder.
    log: Text,
    /// The place of the inline XFAIL that decided.
    pub xfail: Text,
    pub seconds: f32,
    pub attempts: u16,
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

impl Run {
    /// Its folder, as the user would type it.
    pub fn name(&self) -> String {
        text::display_path(&self.folder)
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

    pub fn version(&self) -> &str {
        self.release
            .as_ref()
            .map_or("unknown", |release| &release.shown)
    }
}

impl History {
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
        settings.sort_by_key(|setting| std::cmp::Reverse(setting.run));
        let mut drivers = BTreeSet::new();
        let (newest, older): (Vec<_>, Vec<_>) = settings
            .into_iter()
            .partition(|setting| drivers.insert((setting.family, setting.number())));
        let (mut chosen, mut results) = (BTreeSet::new(), 0);
        for setting in newest.into_iter().chain(older) {
            let size = self.runs[setting.run].results;
            if (chosen.is_empty() || results + size <= most) && chosen.insert(setting.run) {
                results += size;
            }
        }
        chosen
            .into_iter()
            .map(|run| &*self.runs[run].folder)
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

    /// Its place along a label whose values are versions, or else along the driver's versions.
    pub(crate) fn number(&self, seen: &Observation, label: Option<&str>) -> Option<&Number> {
        match label {
            Some(label) => self.run(seen).label_numbers.get(label),
            None => self.setting(seen).number(),
        }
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
}
