//! What the records say about the circumstances of a result, and which of them changed with it.

use std::collections::{BTreeMap, BTreeSet};

use crate::history::{History, Observation};
use crate::steps;

/// The greatest chance at which results that a circumstance sorts are put down to it.
pub(crate) const CHANCE_OF_SORTING: f64 = 0.002;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Circumstance<'a> {
    Driver,
    /// The driver's own words for itself, in which a development build names its commit.
    DriverBuild,
    Runtime,
    Label(&'a str),
    TestText,
    Plants,
    Machine,
    /// Which of several equal devices ran it, as under `--spread`.
    Card,
}

/// A circumstance that had one value before a step, and a new one after it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Difference<'a> {
    pub what: Circumstance<'a>,
    pub from: &'a str,
    pub to: &'a str,
}

impl<'a> Circumstance<'a> {
    fn all(history: &'a History, seen: &[&Observation]) -> Vec<Self> {
        let labels = seen.iter().flat_map(|seen| history.run(seen).labels.keys());
        let labels = BTreeSet::from_iter(labels.map(|name| Self::Label(name)));
        [Self::Driver, Self::DriverBuild, Self::Runtime]
            .into_iter()
            .chain(labels)
            .chain([Self::TestText, Self::Plants, Self::Machine, Self::Card])
            .collect()
    }

    /// `None` where the record does not say.
    fn value(self, history: &'a History, seen: &Observation) -> Option<&'a str> {
        let (run, setting) = (history.run(seen), history.setting(seen));
        let value = match self {
            Self::Driver => setting.version(),
            Self::DriverBuild => &setting.devices.first()?.driver,
            Self::Runtime => &setting.devices.first()?.runtime,
            Self::Label(name) => run.labels.get(name).map_or("not set", String::as_str),
            Self::TestText => history.text(seen.digest),
            Self::Plants if run.plants.is_empty() => "none",
            Self::Plants => &run.plants,
            Self::Machine => &run.node,
            Self::Card => &setting.keys,
        };
        (!value.is_empty()).then_some(value)
    }

    /// Whether it belongs to the software under test, and not to the test or its surroundings.
    pub fn is_under_test(self) -> bool {
        !matches!(
            self,
            Self::TestText | Self::Plants | Self::Machine | Self::Card
        )
    }

    /// To follow "with": `mesa=3f2a1c`.
    pub fn with(self, value: &str) -> String {
        match self {
            Self::Driver | Self::DriverBuild => format!("driver {value}"),
            Self::Runtime => format!("runtime {value}"),
            Self::Label(name) => format!("{name}={value}"),
            Self::TestText => "another text of the test".into(),
            Self::Plants => format!("planted faults: {value}"),
            Self::Machine => format!("machine {value}"),
            Self::Card => format!("device {value}"),
        }
    }
}

impl Difference<'_> {
    /// `label mesa (0e4994 to 3f2a1c)`.
    pub fn describe(&self) -> String {
        let name = match self.what {
            Circumstance::Driver | Circumstance::DriverBuild => "the driver".into(),
            Circumstance::Runtime => "the runtime".into(),
            Circumstance::Label(name) => format!("label {name}"),
            Circumstance::Machine => "the machine".into(),
            Circumstance::Card => "the device".into(),
            Circumstance::TestText => return "the test itself".into(),
            Circumstance::Plants => return "the planted faults".into(),
        };
        format!("{name} ({} to {})", self.from, self.to)
    }
}

/// What the first of `after` had that none of `before` had.
pub(crate) fn differences<'a>(
    history: &'a History,
    before: &[&Observation],
    after: &[&Observation],
) -> Vec<Difference<'a>> {
    let (Some(&last), Some(&first)) = (before.last(), after.first()) else {
        return Vec::new();
    };
    let is_new_driver = history.setting(last).number() != history.setting(first).number();
    let difference = |what: Circumstance<'a>| {
        let (from, to) = (what.value(history, last)?, what.value(history, first)?);
        let has_it = |seen: &&Observation| what.value(history, seen) == Some(to);
        let counts = match what {
            // A new version brings new words with it, which are no second cause.
            Circumstance::DriverBuild | Circumstance::Runtime => !is_new_driver,
            // A container has a new name every night, which explains nothing.
            Circumstance::Machine => after.len() > 1 && after.iter().all(has_it),
            // A key changes with the card's name.
            Circumstance::Card => false,
            _ => true,
        };
        (counts && !before.iter().any(has_it)).then_some(Difference { what, from, to })
    };
    let all = Circumstance::all(history, &[last, first]);
    all.into_iter().filter_map(difference).collect()
}

/// `first with mesa=3f2a1c`, or that nothing changed.
pub(crate) fn first_with(differences: &[Difference]) -> String {
    let values = differences.iter().map(|new| new.what.with(new.to));
    match Vec::from_iter(values).join(" and ") {
        values if values.is_empty() => "and nothing recorded changed".into(),
        values => format!("first with {values}"),
    }
}

/// A circumstance that sorts the results into passes and failures better than chance would, and its
/// failing values. Runs that take turns between two builds look like a flaky test without it.
pub(crate) fn sorting<'a>(
    history: &'a History,
    seen: &[&Observation],
) -> Option<(Circumstance<'a>, Vec<&'a str>)> {
    let runs = BTreeMap::from_iter(
        seen.iter()
            .map(|seen| (history.setting(seen).run, seen.failed)),
    );
    let failures = runs.values().filter(|&&failed| failed).count();
    Circumstance::all(history, seen)
        .into_iter()
        .find_map(|what| {
            let mut values = BTreeMap::new();
            for seen in seen {
                let failed = *values
                    .entry(what.value(history, seen)?)
                    .or_insert(seen.failed);
                if failed != seen.failed || seen.failed && seen.passed() {
                    return None;
                }
            }
            let failing = values.iter().filter(|(_, failed)| **failed);
            let failing = Vec::from_iter(failing.map(|(value, _)| *value));
            let chance =
                steps::chance_of_sorting((failures, runs.len()), (failing.len(), values.len()));
            // Two values can sort the runs in only two ways, so few runs suffice to show it.
            let limit = if values.len() == 2 {
                0.03
            } else {
                CHANCE_OF_SORTING
            };
            (chance <= limit).then_some((what, failing))
        })
}
