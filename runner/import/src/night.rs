//! The results of one run of another runner, from one file or several.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use harness_inventory::readers::Reading;
use harness_model::SuiteStamp;
use harness_model::{Diagnostic, Place, Problem, ProblemKind, Slot, Test, Verdict, text};
use harness_record::{Header, Journal, Record};
use jiff::Timestamp;

use crate::devices::{DeviceChoice, Placer};
use crate::entry::Entry;
use crate::{LARGEST_INPUT, Naming, lit, read_results};

/// A suite, and a test in it.
type TestName = (String, String);

#[derive(Debug, Default)]
pub struct Night {
    pub(crate) entries: Vec<Entry>,
    pub(crate) seconds: f64,
    /// When it started, if an input says.
    pub(crate) started: Option<Timestamp>,
    /// What the inputs do not tell.
    pub(crate) warnings: Vec<String>,
    /// Why failures may be missing.
    pub(crate) gaps: Vec<String>,
    /// How many passes lit counted and did not name.
    pub(crate) unnamed_passes: usize,
    /// The output of `sycl-ls` or `rocminfo` in a log.
    pub(crate) inventory: Option<Reading>,
    /// The file that each suite and name came from.
    pub(crate) sources: BTreeMap<TestName, Arc<Path>>,
}

impl Night {
    pub(crate) fn of(entries: Vec<Entry>) -> Self {
        Self {
            entries,
            ..Self::default()
        }
    }

    /// Adds the results of one more file.
    pub(crate) fn add(&mut self, path: &Path, more: Self) -> Result<(), Diagnostic> {
        let source = Arc::<Path>::from(path);
        for entry in &more.entries {
            let key = (entry.suite.clone(), entry.name.clone());
            if let Some(first) = self.sources.insert(key, source.clone()) {
                let (name, first) = (&entry.name, text::display_path(&first));
                let error = Diagnostic::new(format!("`{name}` already has a result in {first}"));
                let hint = "a record is one run: import each night and each device by itself";
                return Err(error.at(Place::file(path)).hint(hint));
            }
        }
        let changed = || path.metadata().ok()?.modified().ok()?.try_into().ok();
        let times = [self.started, more.started.or_else(changed)];
        self.started = times.into_iter().flatten().min();
        self.entries.extend(more.entries);
        self.seconds += more.seconds;
        self.unnamed_passes += more.unnamed_passes;
        self.inventory = self.inventory.take().or(more.inventory);
        let file = text::display_path(path);
        let placed = |text: String| format!("{file}: {text}");
        self.warnings.extend(more.warnings.into_iter().map(placed));
        self.gaps.extend(more.gaps.into_iter().map(placed));
        Ok(())
    }

    pub fn started(&self) -> Option<Timestamp> {
        self.started
    }

    /// Adds a pass for each test that `sources` name and this night does not. A source is a record,
    /// anything that can be imported, or the output of `lit --show-tests`.
    pub fn pass_the_others(&mut self, sources: &[PathBuf]) -> Result<(), Diagnostic> {
        if let Some(gap) = self.gaps.first() {
            let message = format!("the tests that are not named may have failed: {gap}");
            return Err(Diagnostic::new(message).hint("leave out --others-passed"));
        }
        let suites: BTreeSet<_> = self.entries.iter().map(|e| e.suite.clone()).collect();
        let mut others = BTreeMap::new();
        for source in sources {
            for (key, verdict) in tests_in(source)? {
                // `lit -s` names no UNSUPPORTED or XFAIL test either, and those are no passes.
                let is_silent = matches!(verdict, Verdict::Unsupported | Verdict::XFail);
                let verdict = if is_silent { verdict } else { Verdict::Pass };
                let known = others.entry(key).or_insert(verdict);
                *known = verdict.min(*known);
            }
        }
        others.retain(|key, _| !self.sources.contains_key(key));
        others.retain(|(suite, _), _| suites.is_empty() || suites.contains(suite));
        let passes = others.values().filter(|v| **v == Verdict::Pass).count();
        self.warnings.push(format!(
            "--others-passed added {}, and lit counted {} that it did not name",
            text::count(passes, "PASS result"),
            self.unnamed_passes
        ));
        let entry = |((suite, name), verdict)| Entry {
            suite,
            ..Entry::new(name, verdict)
        };
        self.entries.extend(others.into_iter().map(entry));
        Ok(())
    }

    /// Writes the record, with the night's suites, devices and warnings added to `header`.
    pub fn write(
        mut self,
        folder: &Path,
        mut header: Header,
        choice: &DeviceChoice,
    ) -> Result<(), Diagnostic> {
        self.entries
            .sort_by(|a, b| (&a.suite, &a.name).cmp(&(&b.suite, &b.name)));
        let mut placer = Placer::new(choice, self.inventory.take(), &self.entries)?;
        let (mut slots, mut entries) = (Vec::new(), Vec::new());
        for entry in &self.entries {
            let test = Arc::new(Test {
                suite: entry.suite.clone(),
                name: entry.name.clone(),
                digest: String::new(),
            });
            for devices in placer.place(entry) {
                let (test, case) = (test.clone(), None);
                slots.push(Slot {
                    test,
                    case,
                    devices,
                });
                entries.push(entry);
            }
        }
        let suites: BTreeSet<_> = self.entries.iter().map(|entry| &entry.suite).collect();
        let stamp = |name: &String| SuiteStamp {
            name: name.clone(),
            ..SuiteStamp::default()
        };
        header.suites = suites.into_iter().map(stamp).collect();
        (header.devices, header.warnings) = placer.finish();
        header.warnings.append(&mut self.warnings);
        header.allow_empty = self.unnamed_passes > 0;
        let problem = |gap| Problem::new(ProblemKind::Unfinished, "log", gap);
        let problems: Vec<_> = self.gaps.iter().map(problem).collect();
        let write = || {
            let mut journal = Journal::create(folder, &header, &slots)?;
            for (slot, entry) in entries.iter().enumerate() {
                let keeps_log = entry.has_failed() || entry.verdict.is_unexpected();
                let log = if keeps_log { &entry.output } else { "" };
                journal.result(slot, &mut entry.judgement(), log)?;
            }
            journal.end(self.seconds, &problems)
        };
        write().map_err(|error| Diagnostic::unwritable("write the record in", folder, error))
    }
}

/// The suite, name and verdict of each test that a record or a file names.
fn tests_in(source: &Path) -> Result<Vec<(TestName, Verdict)>, Diagnostic> {
    if source.is_dir() {
        let results = Record::open(source)?.results.into_iter();
        let tests = results.map(|result| {
            let Test { suite, name, .. } = (*result.slot.test).clone();
            ((suite, name), result.judgement.verdict)
        });
        return Ok(tests.collect());
    }
    let text = text::read(source, LARGEST_INPUT)?;
    let entries = match lit::from_listing(&text) {
        Some(entries) => entries,
        None => read_results(source, &text, &Naming::default())?.entries,
    };
    let test = |entry: Entry| ((entry.suite, entry.name), entry.verdict);
    Ok(entries.into_iter().map(test).collect())
}
