//! Steps in a metric, or in a test's time.
//!
//! The likeliest step is where two levels fit the values best. It counts if the levels lie further
//! apart than the series' own noise explains, and if the runs above their midpoint pass the same
//! test that tells failures from scatter.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;

use crate::axis::Axis;
use crate::calendar::Calendar;
use crate::circumstances;
use crate::history::{Case, Observation, TestHistory};
use crate::steps::{self, LASTING};
use crate::story::{ChangePoint, Direction};
use crate::timeline::by_run;

/// The name under which a test's own time stands among its metrics.
pub(crate) const TIME: &str = "test time";
/// A change in a test's time below this many seconds is the machine's noise.
const LEAST_SECONDS: f64 = 0.02;
/// The least step, as a ratio and as a multiple of the noise.
const LEAST_RATIO: f64 = 1.05;
const TIMES_THE_NOISE: f64 = 3.0;
/// As a multiple of the standard error between the levels, which matters where a side has few runs.
const TIMES_THE_ERROR: f64 = 4.5;

/// A metric of one case on one kind of device that has changed its level.
#[derive(Debug, Serialize)]
pub struct Slowdown {
    pub suite: String,
    pub test: String,
    pub case: Option<String>,
    pub device: String,
    pub metric: String,
    pub unit: String,
    /// `21% slower since 12 March, 9 nights, first with mesa=3f2a1c`.
    pub finding: String,
    /// The levels on both sides of the newest step.
    pub before: f64,
    pub after: f64,
    /// The standard deviation from run to run, as a share of the level.
    pub noise: f64,
    pub steps: Vec<ChangePoint>,
    /// For each run, its position in the triage's list of runs and its value.
    pub values: Vec<(usize, f64)>,
}

impl Slowdown {
    /// Whether its newest step is for the worse.
    pub fn is_slower(&self) -> bool {
        self.steps
            .last()
            .is_some_and(|step| step.kind == Direction::Slower)
    }
}

/// Those that are slower now come first, then the largest.
pub(crate) fn find(axis: &Axis) -> Vec<Slowdown> {
    let of_test = |test: &TestHistory| {
        Vec::from_iter(test.cases.iter().flat_map(|case| of_case(axis, test, case)))
    };
    let mut found: Vec<_> = axis
        .history
        .tests
        .par_iter()
        .flat_map_iter(of_test)
        .collect();
    let size = |found: &Slowdown| (found.after / found.before).ln().abs();
    found.sort_by(|a, b| {
        b.is_slower()
            .cmp(&a.is_slower())
            .then(size(b).total_cmp(&size(a)))
    });
    found
}

fn of_case(axis: &Axis, test: &TestHistory, case: &Case) -> Vec<Slowdown> {
    let history = axis.history;
    // Only a clean pass did all of the work, and did it once.
    let is_clean = |seen: &&Observation| seen.passed() && !seen.failed;
    let time = |seen: &Observation| f64::from(seen.seconds) / f64::from(seen.attempts.max(1));
    let times = || case.seen.iter().filter(is_clean).map(time);
    let spread = times().fold(0.0, f64::max) - times().fold(f64::INFINITY, f64::min);
    if case.seen.len() <= LASTING || case.measurements.is_empty() && spread < LEAST_SECONDS {
        return Vec::new();
    }
    let mut metrics = BTreeMap::<_, BTreeMap<_, _>>::new();
    for measurement in &case.measurements {
        let key = (
            history.text(measurement.name),
            history.text(measurement.unit),
        );
        metrics
            .entry(key)
            .or_default()
            .insert(measurement.setting, measurement.value);
    }
    let mut found = Vec::new();
    for cells in axis.cells(case).chunk_by(|a, b| a.family == b.family) {
        let mut examine = |(metric, unit): (&str, &str),
                           value: &dyn Fn(&Observation) -> Option<f64>| {
            // A ratio needs values above zero, and an imported log has zero for "not known".
            let value = |seen: &Observation| value(seen).filter(|&value| value > 0.0);
            let seen = cells
                .iter()
                .flat_map(|cell| &cell.seen)
                .copied()
                .filter(is_clean);
            let seen = Vec::from_iter(seen.filter(|seen| value(seen).is_some()));
            let runs = by_run(history, &seen);
            let values = Vec::from_iter(
                runs.iter()
                    .map(|run| median(run.iter().filter_map(|seen| value(seen)))),
            );
            let cuts = level_changes(
                &values,
                unit,
                if metric == TIME { LEAST_SECONDS } else { 0.0 },
            );
            if cuts.is_empty() {
                return;
            }
            let positions = runs.iter().map(|run| history.setting(run[0]).run);
            let mut slowdown = Slowdown {
                suite: test.test.suite.clone(),
                test: test.test.name.clone(),
                case: case.name.as_deref().map(str::to_owned),
                device: history.families[cells[0].family].name.clone(),
                metric: metric.to_owned(),
                unit: unit.to_owned(),
                finding: String::new(),
                before: 0.0,
                after: 0.0,
                noise: noise(&Vec::from_iter(values.iter().map(|value| value.ln()))),
                steps: Vec::new(),
                values: positions.zip(values).collect(),
            };
            slowdown.describe(axis, &runs, &cuts);
            found.push(slowdown);
        };
        examine((TIME, "s"), &|seen| Some(time(seen)));
        for (&metric, values) in &metrics {
            examine(metric, &|seen| values.get(&seen.setting()).copied());
        }
    }
    found
}

impl Slowdown {
    fn describe(&mut self, axis: &Axis, runs: &[&[&Observation]], cuts: &[usize]) {
        let history = axis.history;
        let calendar = Calendar::of(history, runs.iter().map(|run| run[0]));
        let mut phrases = Vec::new();
        for ends in [&[0], cuts, &[runs.len()]].concat().windows(3) {
            let sides = [ends[0]..ends[1], ends[1]..ends[2]];
            [self.before, self.after] = sides
                .clone()
                .map(|side| median(self.values[side].iter().map(|(_, value)| *value)));
            let [before, after] = sides.map(|side| runs[side].concat());
            let new = circumstances::differences(history, &before, &after);
            let kind = direction(self.before, self.after, &self.unit);
            let percent = (self.after / self.before - 1.0).abs() * 100.0;
            self.steps
                .push(ChangePoint::new(kind, history, after[0], &new));
            phrases.push(format!(
                "{percent:.0}% {} {} {}, {}, {}",
                if kind == Direction::Slower {
                    "slower"
                } else {
                    "faster"
                },
                if ends[2] == runs.len() {
                    "since"
                } else {
                    "from"
                },
                calendar.date(after[0]),
                calendar.count(ends[2] - ends[1]),
                circumstances::first_with(&new)
            ));
        }
        self.finding = phrases.join("; ");
    }
}

/// Whether a value got slower or faster. A rate is better high, and all else low.
pub(crate) fn direction(before: f64, after: f64, unit: &str) -> Direction {
    if (after > before) == is_rate(unit) {
        Direction::Faster
    } else {
        Direction::Slower
    }
}

/// Whether the unit counts something in a span of time, as `GB/s`, `GFLOPS` and `Hz` do.
fn is_rate(unit: &str) -> bool {
    let unit = unit.to_ascii_lowercase();
    match unit.rsplit_once('/') {
        Some((_, per)) => {
            ["s", "sec", "second", "ms", "us", "ns", "min", "h", "cycle"].contains(&per)
        }
        None => ["flops", "tops", "iops", "fps", "bps", "hz"]
            .iter()
            .any(|rate| unit.ends_with(rate)),
    }
}

/// The positions at which values above zero move to another level, at least `least` away.
fn level_changes(values: &[f64], unit: &str, least: f64) -> Vec<usize> {
    let logs = Vec::from_iter(values.iter().map(|value| value.ln()));
    let mut cuts = Vec::new();
    if logs.len() > LASTING {
        let noise = noise(&logs);
        split(
            &logs,
            0,
            &|before, after| is_step(before, after, noise, least),
            &mut cuts,
        );
    }
    // A first run is often slow because its caches are cold.
    cuts.retain(|&cut| cut > 1 || direction(values[0], values[1], unit) == Direction::Slower);
    cuts
}

fn is_step(before: &[f64], after: &[f64], noise: f64, least: f64) -> bool {
    let [from, to] = [before, after].map(|side| median(side.iter().copied()));
    let error = (1.0 / before.len() as f64 + 1.0 / after.len() as f64).sqrt();
    let least_step = LEAST_RATIO
        .ln()
        .max(noise * TIMES_THE_NOISE.max(TIMES_THE_ERROR * error));
    let is_beyond = |log: &f64| (*log > (from + to) / 2.0) == (to > from);
    after.len() > 1
        && (to - from).abs() >= least_step
        && (to.exp() - from.exp()).abs() >= least
        && steps::differ_at(
            &Vec::from_iter(before.iter().chain(after).map(is_beyond)),
            before.len(),
        )
}

fn split(
    logs: &[f64],
    offset: usize,
    is_step: &dyn Fn(&[f64], &[f64]) -> bool,
    cuts: &mut Vec<usize>,
) {
    let Some(cut) = best_cut(logs) else { return };
    let (before, after) = logs.split_at(cut);
    // A slow spell that has ended again would hide in the median of all that lies on its side.
    let spell_after = best_cut(after)
        .filter(|&end| end >= LASTING)
        .map(|end| &after[..end]);
    let spell_before = best_cut(before)
        .map(|start| &before[start..])
        .filter(|spell| spell.len() >= LASTING);
    if is_step(before, after)
        || spell_after.is_some_and(|spell| is_step(before, spell))
        || spell_before.is_some_and(|spell| is_step(spell, after))
    {
        split(before, offset, is_step, cuts);
        cuts.push(offset + cut);
        split(after, offset + cut, is_step, cuts);
    }
}

/// Where two levels leave the least squared error, once single wild values are smoothed away.
fn best_cut(logs: &[f64]) -> Option<usize> {
    let runs = logs.len();
    if runs <= LASTING {
        return None;
    }
    let smooth = |at: usize| {
        let [a, b, c] = [0, 1, 2].map(|next| logs[(at.min(runs - 2) + next).saturating_sub(1)]);
        a.min(b).max(a.max(b).min(c))
    };
    let (total, mut sum): (f64, f64) = ((0..runs).map(smooth).sum(), 0.0);
    let gains = (1..runs).map(|cut| {
        sum += smooth(cut - 1);
        (
            sum.powi(2) / cut as f64 + (total - sum).powi(2) / (runs - cut) as f64,
            cut,
        )
    });
    gains.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, cut)| cut)
}

/// The standard deviation, from the distances between neighbours. The largest fifth of them is left
/// out, since it holds the steps and the wild values.
fn noise(logs: &[f64]) -> f64 {
    /// What the same mean is for a standard normal distribution.
    const NORMAL: f64 = 0.79;
    let mut distances = Vec::from_iter(logs.windows(2).map(|pair| (pair[1] - pair[0]).abs()));
    distances.sort_by(f64::total_cmp);
    distances.truncate(distances.len() * 4 / 5);
    distances.iter().sum::<f64>() / distances.len() as f64 / NORMAL
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}
