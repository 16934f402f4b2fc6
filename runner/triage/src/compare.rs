//! Two runs side by side. Results are paired by test, case and device, wherever the device
//! has moved and whatever it is now called.

use std::collections::{BTreeMap, BTreeSet};

use harness_model::{
    Device, Exit, FORMAT, Judgement, Outcome, TestResult, Verdict, pair_devices, text,
};
use harness_record::{Header, Record};
use serde::Serialize;

use crate::Direction;
use crate::slowdowns::{self, TIME};

/// By how many percent a metric must change to be listed, unless the limit for failing is lower.
const NOTABLE_PERCENT: f64 = 10.0;
/// Two runs say nothing about noise, so a test's time must also change by this many seconds.
const NOTABLE_SECONDS: f64 = 0.1;

#[derive(Debug, Default, Serialize)]
pub struct Comparison {
    format: u32,
    /// What changed in the drivers, devices, labels and tests, a line each.
    pub circumstances: Vec<String>,
    pub new_failures: Vec<Change>,
    pub fixes: Vec<Change>,
    pub changed_signatures: Vec<Change>,
    pub no_longer_run: Vec<Change>,
    pub newly_run: usize,
    /// The metrics and times that got worse, and those that got better. The largest come first.
    pub slower: Vec<MetricChange>,
    pub faster: Vec<MetricChange>,
    /// The slowdown, in percent, beyond which the comparison fails.
    pub slowdown_limit: Option<f64>,
    /// Why the new run is incomplete.
    pub problems: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Change {
    pub suite: String,
    pub test: String,
    pub case: Option<String>,
    pub device: Option<String>,
    pub key: Option<String>,
    /// `None` where the run does not have it.
    pub old: Option<Verdict>,
    pub new: Option<Verdict>,
    /// The signature, or why it does not run.
    pub cause: String,
}

#[derive(Debug, Serialize)]
pub struct MetricChange {
    pub suite: String,
    pub test: String,
    pub case: Option<String>,
    pub device: Option<String>,
    pub metric: String,
    pub unit: String,
    pub old: f64,
    pub new: f64,
    /// By how much the value rose or fell.
    pub percent: f64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    NotRun,
    Passed,
    Failed,
}

fn standing(judgement: &Judgement) -> Standing {
    match judgement.outcome {
        _ if !judgement.verdict.ran() => Standing::NotRun,
        Outcome::Passed => Standing::Passed,
        _ => Standing::Failed,
    }
}

/// Whether both have one signature, or would have if one release had recorded both.
fn is_same_failure(old: &Judgement, new: &Judgement) -> bool {
    let mut former = new
        .detail
        .iter()
        .flat_map(|detail| detail.former_signatures.lines());
    old.signature == new.signature || former.any(|former| former == old.signature)
}

/// Suite, test, case, and the number that [`Pairing`] gives each device.
type SlotKey<'a> = (&'a str, &'a str, Option<&'a str>, Vec<Option<usize>>);

/// Positions in [`Pairing::devices`].
const OLD: usize = 0;
const NEW: usize = 1;

/// Which device of the old run is which of the new.
struct Pairing<'a> {
    devices: [Vec<&'a Device>; 2],
    /// For each old device, its position among the new.
    pairs: Vec<Option<usize>>,
    /// With one stack on each side, those two are what is compared, whatever their names.
    ignores_stacks: bool,
}

impl<'a> Pairing<'a> {
    fn of(old: &'a Record, new: &'a Record) -> Self {
        let devices = [old, new].map(|record| {
            let (mut devices, mut keys) = (record.devices(), BTreeSet::new());
            devices.retain(|device| keys.insert(&device.key));
            devices
        });
        let has_one_stack = |devices: &Vec<&Device>| {
            devices
                .iter()
                .all(|device| device.id.stack == devices[0].id.stack)
        };
        let ignores_stacks = devices.iter().all(has_one_stack);
        Self {
            pairs: pair_devices(&devices[OLD], &devices[NEW], ignores_stacks),
            devices,
            ignores_stacks,
        }
    }

    /// A number that a device shares with its counterpart alone.
    fn number(&self, side: usize, device: &Device) -> Option<usize> {
        let position = self.devices[side]
            .iter()
            .position(|listed| listed.key == device.key)?;
        Some(match side {
            OLD => self.pairs[position].unwrap_or(self.devices[NEW].len() + position),
            _ => position,
        })
    }

    fn name(&self, device: &'a Device) -> &'a str {
        if self.ignores_stacks {
            device.key_without_stack()
        } else {
            &device.key
        }
    }

    /// What became of each device, a line for each change.
    fn changes(&self) -> Vec<String> {
        let [old, new] = &self.devices;
        // Where another model has taken over a key, only the architecture tells them apart.
        let full_name = |device: &'a Device, others: &[&'a Device]| {
            let name = self.name(device);
            if others.iter().any(|other| self.name(other) == name) {
                format!("{name} ({})", device.architecture())
            } else {
                name.to_owned()
            }
        };
        let mut lines = Vec::new();
        for (device, pair) in old.iter().zip(&self.pairs) {
            let changes = pair.iter().flat_map(|&at| device_changes(device, new[at]));
            lines.extend(changes.map(|change| format!("{}: {change}", self.name(device))));
            lines.extend(
                pair.is_none()
                    .then(|| format!("{} is gone", full_name(device, new))),
            );
        }
        let added = (0..new.len()).filter(|&at| !self.pairs.contains(&Some(at)));
        lines.extend(added.map(|at| {
            format!(
                "{} is new ({})",
                full_name(new[at], old),
                new[at].description()
            )
        }));
        lines
    }

    /// Of several results for one slot, as in merged records, the worst stands.
    fn results<'r>(
        &self,
        side: usize,
        record: &'r Record,
    ) -> BTreeMap<SlotKey<'r>, &'r TestResult> {
        let mut results = Vec::from_iter(&record.results);
        results.sort_by_key(|result| {
            (
                standing(&result.judgement),
                result.judgement.verdict.is_unexpected(),
            )
        });
        let mut found = BTreeMap::new();
        for result @ TestResult { slot, .. } in results {
            let keys = slot
                .devices
                .iter()
                .map(|device| self.number(side, device))
                .collect();
            found.insert(
                (
                    &*slot.test.suite,
                    &*slot.test.name,
                    slot.case.as_deref(),
                    keys,
                ),
                result,
            );
        }
        found
    }
}

impl Comparison {
    /// With `slowdown_limit`, a metric or time that is worse by more than that many percent fails it.
    pub fn of(old: &Record, new: &Record, slowdown_limit: Option<f64>) -> Self {
        let pairing = Pairing::of(old, new);
        let mut comparison = Self {
            format: FORMAT,
            circumstances: circumstances(old, new, &pairing),
            slowdown_limit,
            problems: new
                .problems
                .iter()
                .map(|problem| problem.message.clone())
                .collect(),
            ..Self::default()
        };
        let (mut before, mut edited) = (pairing.results(OLD, old), BTreeSet::new());
        for (key, result) in pairing.results(NEW, new) {
            let earlier = before.remove(&key);
            let digests =
                earlier.map(|earlier| [&earlier.slot.test.digest, &result.slot.test.digest]);
            if digests.is_some_and(|[a, b]| a != b && !a.is_empty() && !b.is_empty()) {
                edited.insert((key.0, key.1));
            }
            comparison.add(earlier, result);
            if let Some(earlier) = earlier {
                comparison.add_metrics(&earlier.judgement, result);
            }
        }
        let gone = before
            .into_values()
            .filter(|result| standing(&result.judgement) != Standing::NotRun);
        let change = |result: &TestResult| {
            Change::new(
                result,
                Some(result.judgement.verdict),
                None,
                "not in the new run".into(),
            )
        };
        comparison.no_longer_run.extend(gone.map(change));
        for changes in [&mut comparison.slower, &mut comparison.faster] {
            changes.sort_by(|a, b| b.percent.total_cmp(&a.percent));
        }
        if let Some((_, first)) = edited.first() {
            comparison.circumstances.push(format!(
                "the text of {}, first {first}",
                text::count(edited.len(), "test")
            ));
        }
        comparison
    }

    fn add(&mut self, earlier: Option<&TestResult>, result: &TestResult) {
        let (old, new) = (earlier.map(|earlier| &earlier.judgement), &result.judgement);
        let change = |cause: &str| {
            Change::new(
                result,
                old.map(|old| old.verdict),
                Some(new.verdict),
                cause.to_owned(),
            )
        };
        let old = old.filter(|old| standing(old) != Standing::NotRun);
        self.newly_run += usize::from(old.is_none() && standing(new) != Standing::NotRun);
        let failure = old.filter(|old| standing(old) == Standing::Failed);
        match (standing(new), failure) {
            (Standing::NotRun, _) if old.is_some() => self.no_longer_run.push(change(&new.reason)),
            (Standing::Passed, Some(old)) => self.fixes.push(change(&old.signature)),
            (Standing::Failed, Some(old))
                if !is_same_failure(old, new)
                    && !old.signature.is_empty()
                    && !new.signature.is_empty() =>
            {
                self.changed_signatures
                    .push(change(&format!("{}  ->  {}", old.signature, new.signature)));
            }
            (Standing::Failed, Some(old))
                if !old.verdict.is_unexpected() && new.verdict.is_unexpected() =>
            {
                self.new_failures.push(change(&new.signature))
            }
            // A test that passed has regressed even if a rule expects that; a new one has not.
            (Standing::Failed, None) if old.is_some() || new.verdict.is_unexpected() => {
                self.new_failures.push(change(&new.signature))
            }
            _ => {}
        }
    }

    fn add_metrics(
        &mut self,
        old: &Judgement,
        TestResult {
            slot,
            judgement: new,
            ..
        }: &TestResult,
    ) {
        let is_clean = |judgement: &Judgement| {
            judgement.outcome == Outcome::Passed && judgement.passes >= judgement.attempts
        };
        if !is_clean(old) || !is_clean(new) {
            return;
        }
        let [from, to] =
            [old, new].map(|judgement| judgement.seconds / f64::from(judgement.attempts.max(1)));
        let time = ((to - from).abs() >= NOTABLE_SECONDS).then_some((TIME, "s", from, to));
        let metrics = new
            .detail
            .iter()
            .flat_map(|detail| &detail.metrics)
            .filter_map(|(name, new)| {
                let old = old.detail.as_ref()?.metrics.get(name)?;
                (old.unit == new.unit).then_some((&**name, &*new.unit, old.value, new.value))
            });
        let least = NOTABLE_PERCENT.min(self.slowdown_limit.unwrap_or(f64::MAX));
        for (metric, unit, old, new) in metrics.chain(time) {
            let percent = (new / old - 1.0).abs() * 100.0;
            // An imported log has a time of zero for "not known".
            if old <= 0.0 || metric == TIME && new <= 0.0 || percent <= least {
                continue;
            }
            let list = match slowdowns::direction(old, new, unit) {
                Direction::Slower => &mut self.slower,
                _ => &mut self.faster,
            };
            list.push(MetricChange {
                suite: slot.test.suite.clone(),
                test: slot.test.name.clone(),
                case: slot.case.as_deref().map(str::to_owned),
                device: slot.device().map(|_| slot.ids()),
                metric: metric.to_owned(),
                unit: unit.to_owned(),
                old,
                new,
                percent,
            });
        }
    }

    /// Whether something slowed down by more than the limit, if there is one.
    pub fn is_too_slow(&self) -> bool {
        let worst = self.slower.first().zip(self.slowdown_limit);
        worst.is_some_and(|(worst, limit)| worst.percent > limit)
    }

    pub fn has_regressed(&self) -> bool {
        let unexpected = |change: &Change| change.new.is_some_and(Verdict::is_unexpected);
        !self.new_failures.is_empty() || self.changed_signatures.iter().any(unexpected)
    }

    pub fn exit(&self) -> Exit {
        if self.has_regressed() || self.is_too_slow() || !self.no_longer_run.is_empty() {
            Exit::Unexpected
        } else if self.problems.is_empty() {
            Exit::Success
        } else {
            Exit::Incomplete
        }
    }
}

impl Change {
    fn new(
        TestResult { slot, .. }: &TestResult,
        old: Option<Verdict>,
        new: Option<Verdict>,
        cause: String,
    ) -> Self {
        Self {
            suite: slot.test.suite.clone(),
            test: slot.test.name.clone(),
            case: slot.case.as_deref().map(str::to_owned),
            device: slot.device().map(|_| slot.ids()),
            key: slot.device().map(|_| slot.keys()),
            old,
            new,
            cause,
        }
    }
}

/// Named values around a run; a value has several entries where merged records disagree.
type Facts = BTreeMap<String, BTreeSet<String>>;

fn circumstances(old: &Record, new: &Record, pairing: &Pairing) -> Vec<String> {
    let mut lines = pairing.changes();
    let [before, after] = [old, new].map(|record| facts(record.headers()));
    for name in BTreeSet::from_iter(before.keys().chain(after.keys())) {
        let [from, to] = [&before, &after].map(|facts| {
            facts.get(name).map_or("none".into(), |values| {
                Vec::from_iter(values.clone()).join(", ")
            })
        });
        lines.extend((from != to).then(|| format!("{name}: {from} -> {to}")));
    }
    lines
}

fn facts<'a>(headers: impl Iterator<Item = &'a Header>) -> Facts {
    let mut facts = Facts::new();
    for header in headers {
        let labels = header
            .labels
            .iter()
            .map(|(name, value)| (format!("label {name}"), value));
        let plants = header
            .plants
            .iter()
            .map(|plant| ("planted faults".to_owned(), plant));
        let filter = [
            ("filter".to_owned(), &header.filter),
            ("harness".to_owned(), &header.harness),
        ];
        for (name, value) in labels
            .chain(plants)
            .chain(filter)
            .filter(|(_, value)| !value.is_empty())
        {
            facts.entry(name).or_default().insert(value.clone());
        }
    }
    facts
}

fn device_changes(old: &Device, new: &Device) -> Vec<String> {
    let mut changes = Vec::new();
    let [before, after] = [old, new].map(Device::versions);
    for (name, from, to) in [
        ("driver", before.driver, after.driver),
        ("runtime", before.runtime, after.runtime),
    ] {
        let same = from == to
            || from
                .as_ref()
                .zip(to.as_ref())
                .is_some_and(|(from, to)| from.may_equal(to));
        let [from, to] = [from, to]
            .map(|version| version.map_or("unknown".into(), |version| version.to_string()));
        changes.extend((!same).then(|| format!("{name} {from} -> {to}")));
    }
    if old.model() != new.model() {
        changes.push(format!("renamed from {} to {}", old.model(), new.model()));
    }
    if old.id != new.id {
        changes.push(format!("id {} -> {}", old.id, new.id));
    }
    if let (Some(before), Some(after)) = (&old.aspects, &new.aspects) {
        for (verb, aspects) in [("lost", before - after), ("gained", after - before)] {
            changes.extend(
                (!aspects.is_empty())
                    .then(|| format!("{verb} aspects {}", Vec::from_iter(aspects).join(", "))),
            );
        }
    }
    changes
}
