//! Laying observations out along driver versions or a label's values.

use std::collections::{BTreeMap, BTreeSet};

use harness_model::{Diagnostic, Version};

use crate::circumstances::Circumstance;
use crate::history::{Case, History, Observation, Setting, Text};
use crate::ranges::Number;

/// With more changes of version than this, a new version is routine and explains nothing by itself.
pub(crate) const RARE_CHANGES: usize = 8;

pub(crate) struct Axis<'a> {
    pub history: &'a History,
    /// `None` for the driver's version.
    pub label: Option<&'a str>,
    /// For each setting; `None` if its run lacks the label.
    ranks: Vec<Option<usize>>,
    /// For each family, the ranks at which it was seen, and their names.
    pub columns: Vec<BTreeMap<usize, String>>,
    /// For each family, in how many runs it had a version for the first time.
    changes: Vec<usize>,
}

/// What one case did on one family of devices at one point of the axis.
pub(crate) struct Cell<'a> {
    pub family: usize,
    pub rank: usize,
    /// Never empty; oldest first.
    pub seen: Vec<&'a Observation>,
}

impl Cell<'_> {
    pub fn passes(&self) -> usize {
        self.seen.iter().map(|seen| usize::from(seen.passes)).sum()
    }

    pub fn failed(&self) -> bool {
        self.seen.iter().any(|seen| seen.failed)
    }

    pub fn failed_with(&self, signature: Text) -> bool {
        self.seen
            .iter()
            .any(|seen| seen.failed && seen.signature == signature)
    }
}

impl<'a> Axis<'a> {
    pub fn of_drivers(history: &'a History) -> Self {
        Self::new(history, None, |setting| {
            Some((setting.number(), setting.version().to_owned()))
        })
    }

    /// Values that are all versions are ordered by number, others by when they first ran.
    pub fn of_label(history: &'a History, label: &'a str) -> Result<Self, Diagnostic> {
        let value = |setting: &Setting| history.runs[setting.run].labels.get(label);
        let mut first_seen = BTreeMap::new();
        for setting in &history.settings {
            if let Some(value) = value(setting) {
                let moment = setting.run;
                first_seen
                    .entry(value)
                    .and_modify(|first| *first = moment.min(*first))
                    .or_insert(moment);
            }
        }
        if first_seen.is_empty() {
            let labels = history.runs.iter().flat_map(|run| run.labels.keys());
            let error = Diagnostic::new(format!("no run has the label `{label}`"));
            return Err(error
                .hint(format!("record one with `run --label {label}=VALUE`"))
                .suggest(label, labels.map(String::as_str)));
        }
        let number = |value: &str| Some(Number::from(&Version::of_label(value)?));
        let numbered = first_seen.keys().all(|value| number(value).is_some());
        Ok(Self::new(history, Some(label), |setting| {
            let value = value(setting)?;
            Some((
                (number(value).filter(|_| numbered), first_seen[value], value),
                value.clone(),
            ))
        }))
    }

    fn new<K: Ord>(
        history: &'a History,
        label: Option<&'a str>,
        point: impl Fn(&'a Setting) -> Option<(K, String)>,
    ) -> Self {
        let points: Vec<_> = history.settings.iter().map(point).collect();
        let order = Vec::from_iter(
            points
                .iter()
                .flatten()
                .map(|(key, _)| key)
                .collect::<BTreeSet<_>>(),
        );
        let mut columns = vec![BTreeMap::new(); history.families.len()];
        let mut first_runs = vec![BTreeMap::new(); history.families.len()];
        let ranks = points
            .iter()
            .zip(&history.settings)
            .map(|(point, setting)| {
                let (key, name) = point.as_ref()?;
                let rank = order.binary_search(&key).ok()?;
                columns[setting.family].insert(rank, name.clone());
                let first = first_runs[setting.family]
                    .entry(rank)
                    .or_insert(setting.run);
                *first = setting.run.min(*first);
                Some(rank)
            });
        Self {
            history,
            label,
            ranks: ranks.collect(),
            columns,
            changes: first_runs
                .iter()
                .map(|runs| BTreeSet::from_iter(runs.values()).len())
                .collect(),
        }
    }

    /// Ordered by family, then along the axis.
    pub fn cells(&self, case: &'a Case) -> Vec<Cell<'a>> {
        let place = |seen: &'a Observation| {
            let setting = self.history.setting(seen);
            Some((
                setting.family,
                self.ranks[seen.setting()]?,
                setting.run,
                seen,
            ))
        };
        let mut placed: Vec<_> = case
            .seen
            .iter()
            .filter(|seen| seen.is_evidence())
            .filter_map(place)
            .collect();
        placed.sort_by_key(|&(family, rank, run, _)| (family, rank, run));
        let chunks = placed.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1));
        chunks
            .map(|chunk| Cell {
                family: chunk[0].0,
                rank: chunk[0].1,
                seen: chunk.iter().map(|placed| placed.3).collect(),
            })
            .collect()
    }

    pub fn rank(&self, seen: &Observation) -> Option<usize> {
        self.ranks[seen.setting()]
    }

    /// The version, or the label's value, of a result that is in some cell.
    pub fn name(&self, seen: &Observation) -> &str {
        let columns = &self.columns[self.history.setting(seen).family];
        self.rank(seen).map_or("", |rank| &columns[&rank])
    }

    pub fn circumstance(&self) -> Circumstance<'a> {
        self.label.map_or(Circumstance::Driver, Circumstance::Label)
    }

    pub fn changes_rarely(&self, family: usize) -> bool {
        self.changes[family] <= RARE_CHANGES
    }
}
