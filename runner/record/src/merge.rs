//! Several records as one: shards of a run, or runs side by side.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use harness_model::{Device, Diagnostic, Problem, ProblemKind, text};

use crate::{Array, Header, Inputs, Record, holds_a_run};

/// The records that a path names: itself, those in its subfolders, and the shards of Slurm runs.
pub fn find_records(path: &Path) -> Vec<PathBuf> {
    let records = |run: PathBuf| {
        if Array::is_at(&run) {
            runs_inside(&run)
        } else {
            vec![run]
        }
    };
    find_runs(path).into_iter().flat_map(records).collect()
}

/// The runs in the subfolders of a path, or else the path itself.
fn find_runs(path: &Path) -> Vec<PathBuf> {
    let inside = runs_inside(path);
    if holds_a_run(path) || inside.is_empty() {
        vec![path.to_owned()]
    } else {
        inside
    }
}

fn runs_inside(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut runs: Vec<_> = entries.map(|entry| entry.path()).collect();
    runs.retain(|run| holds_a_run(run));
    runs.sort();
    runs
}

impl Record {
    /// Opens and merges all that `paths` name. A record that is named twice counts once.
    pub fn open_all(paths: &[impl AsRef<Path>]) -> Result<Self, Diagnostic> {
        let mut seen = HashSet::new();
        let mut found: Vec<_> = paths
            .iter()
            .flat_map(|path| find_records(path.as_ref()))
            .collect();
        found.retain(|path| seen.insert(path.canonicalize().unwrap_or(path.clone())));
        let records: Result<Vec<_>, _> = found.iter().map(|path| Self::open(path)).collect();
        let (records, mut absences) = (records?, Vec::new());
        let runs = paths.iter().flat_map(|path| find_runs(path.as_ref()));
        for run in runs.filter(|run| Array::is_at(run)) {
            absences.extend(Array::open(&run)?.explain(&records));
        }
        let mut merged = Self::merge(records);
        merged.problems.append(&mut absences);
        Ok(merged)
    }

    /// Joins records. The result is incomplete unless shards among them make up exactly one run.
    pub fn merge(mut records: Vec<Record>) -> Self {
        records.sort_by_key(|record| {
            record
                .headers()
                .find_map(|header| Some(header.shard?.index))
        });
        let mut merged = Self::default();
        for mut record in records {
            merged.parts.append(&mut record.parts);
            if merged.results.is_empty() {
                merged.results = record.results;
            } else {
                merged.results.append(&mut record.results);
            }
            record
                .problems
                .retain(|problem| !merged.problems.contains(problem));
            merged.problems.append(&mut record.problems);
        }
        let shards: Vec<_> = merged
            .headers()
            .filter(|header| header.shard.is_some())
            .collect();
        let problems = shard_problems(&shards);
        merged.problems.extend(problems);
        merged.require_that_something_ran();
        merged
    }
}

fn shard_problems(headers: &[&Header]) -> Vec<Problem> {
    let shards: Vec<_> = headers.iter().filter_map(|header| header.shard).collect();
    let Some(first) = shards.first() else {
        return Vec::new();
    };
    let mut messages = Vec::new();
    let present: BTreeSet<_> = shards.iter().map(|shard| shard.index).collect();
    let count = first.count.min(crate::Shard::MOST);
    let missing: Vec<_> = (1..=count)
        .filter(|index| !present.contains(index))
        .collect();
    if !missing.is_empty() {
        let listed: Vec<_> = missing
            .iter()
            .take(20)
            .map(|index| format!("{index}/{count}"))
            .collect();
        messages.push(format!(
            "{} missing: {}",
            text::count(missing.len(), "shard"),
            listed.join(", ")
        ));
    }
    if present.len() < shards.len() {
        messages.push("a shard is given twice, by two records".to_owned());
    }
    for (header, shard) in headers.iter().zip(&shards) {
        let differences = differences(headers[0], header);
        messages
            .extend(differences.map(|what| format!("shards {first} and {shard} differ in {what}")));
    }
    messages
        .into_iter()
        .map(|message| Problem::new(ProblemKind::Shards, "shards", message))
        .collect()
}

/// Devices are compared by key, since their ids and addresses differ from node to node.
fn differences(a: &Header, b: &Header) -> impl Iterator<Item = &'static str> {
    let pairs = || a.suites.iter().zip(&b.suites);
    let same_suites = a.suites.len() == b.suites.len()
        && pairs().all(|(a, b)| a.name == b.name && a.digest == b.digest);
    let other_features = pairs().any(|(a, b)| a.changed_feature(b).is_some());
    let keys = |header: &Header| BTreeSet::from_iter(header.devices.iter().map(|d| d.key.clone()));
    let twins = |differ: fn(&Device, &Device) -> bool| {
        let twin = |ours: &Device| b.devices.iter().find(|theirs| theirs.key == ours.key);
        let mut devices = a.devices.iter();
        devices.any(|ours| twin(ours).is_some_and(|theirs| differ(ours, theirs)))
    };
    let other_drivers = twins(|a, b| (&a.driver, &a.runtime) != (&b.driver, &b.runtime));
    let inputs = |differ: fn(&Inputs, &Inputs) -> bool| {
        let mut suites = a.inputs.iter();
        suites.any(|(suite, ours)| {
            b.inputs
                .get(suite)
                .is_some_and(|theirs| differ(ours, theirs))
        })
    };
    let count = |header: &Header| header.shard.map(|shard| shard.count);
    [
        ("the number of shards", count(a) != count(b)),
        ("their suite", !same_suites),
        ("their features", same_suites && other_features),
        (
            "their inputs",
            same_suites && inputs(|a, b| a.folders != b.folders),
        ),
        ("their expectations", inputs(|a, b| a.rules != b.rules)),
        ("their filter", a.filter != b.filter),
        ("their timings", a.timings != b.timings),
        ("their labels", a.labels != b.labels),
        ("their devices", keys(a) != keys(b)),
        ("their drivers", other_drivers),
        (
            "their aspects",
            !other_drivers && twins(|a, b| a.aspects != b.aspects),
        ),
        ("their planted faults", a.plants != b.plants),
    ]
    .into_iter()
    .filter_map(|(what, differs)| differs.then_some(what))
}
