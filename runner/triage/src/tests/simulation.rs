//! Seeded histories of 30 nights, whose truth is known. `docs/triage.md` quotes the figures, which
//! `cargo test -p harness-triage simulat -- --nocapture` prints.

use harness_model::{Metric, text};

use super::nights::{Nightly, nights};
use super::*;
use crate::Direction;

const NIGHTS: usize = 30;
/// Of each kind.
const HISTORIES: usize = 1000;

struct Dice(u64);

impl Dice {
    /// From 0 up to 1.
    fn roll(&mut self) -> f64 {
        self.0 += 1;
        (text::hash(&self.0.to_le_bytes()) >> 11) as f64 / (1u64 << 53) as f64
    }

    /// The first night of a step, which is never the first of all.
    fn night(&mut self) -> usize {
        1 + (self.roll() * (NIGHTS - 1) as f64) as usize
    }

    fn normal(&mut self) -> f64 {
        (-2.0 * (1.0 - self.roll()).ln()).sqrt() * (std::f64::consts::TAU * self.roll()).cos()
    }
}

/// How many percent of the steps that lasted four nights were found alone and within one night.
fn placed(steps: &[usize], found: &[Vec<usize>]) -> f64 {
    let lasting = steps
        .iter()
        .zip(found)
        .filter(|(step, _)| NIGHTS - **step >= 4);
    percent(lasting.map(|(step, found)| matches!(found[..], [night] if night.abs_diff(*step) <= 1)))
}

fn percent(hits: impl Iterator<Item = bool>) -> f64 {
    let hits = Vec::from_iter(hits);
    100.0 * hits.iter().filter(|&&hit| hit).count() as f64 / hits.len() as f64
}

/// A night for each column of `failed`, with a test for each row. The judge is slow in a debug
/// build, so its one pass and one failure are copied.
fn records(failed: &[Vec<bool>]) -> Vec<Record> {
    let table = ["pass", "fail"].map(|name| format!("{name} {}", name[..1].repeat(NIGHTS)));
    let mut records = nights(&Lab::default(), &[&table[0], &table[1]], Nightly::Commit);
    for (night, record) in records.iter_mut().enumerate() {
        let result = |(test, failed): (usize, &Vec<bool>)| {
            let mut result = record.results[usize::from(failed[night])].clone();
            Arc::make_mut(&mut result.slot.test).name = test.to_string();
            result
        };
        // The test that always passes stays, or the last night would look like a broken set-up.
        let results = Vec::from_iter(failed.iter().enumerate().map(result));
        record.results.splice(1.., results);
    }
    records
}

/// The nights of each history's regressions, and the rules that triage proposes.
fn regressions(steps: &[usize], is_flaky: bool, dice: &mut Dice) -> (Vec<Vec<usize>>, String) {
    let history = |step: &usize| {
        let rate = if is_flaky {
            0.02 + 0.28 * dice.roll()
        } else {
            0.0
        };
        Vec::from_iter((0..NIGHTS).map(|night| night >= *step || dice.roll() < rate))
    };
    let triage = Lab::default().triage(&records(&Vec::from_iter(steps.iter().map(history))));
    let mut found = vec![Vec::new(); steps.len()];
    for row in triage.groups.iter().flat_map(|group| &group.rows) {
        let steps = row
            .steps
            .iter()
            .filter(|step| step.kind == Direction::Regressed);
        for test in &row.tests {
            found[test.test.parse::<usize>().unwrap()].extend(steps.clone().map(|step| step.run));
        }
    }
    (
        found,
        triage
            .changes
            .into_iter()
            .map(|change| change.after)
            .collect(),
    )
}

#[test]
fn simulated_steps_are_placed_and_get_no_flaky_rule() {
    let dice = &mut Dice(1 << 32);
    let steps = Vec::from_iter((0..HISTORIES).map(|_| dice.night()));
    let (found, rules) = regressions(&steps, false, dice);
    let placed = placed(&steps, &found);
    println!("steps in a steady test: {placed:.1}% placed");
    assert!(placed >= 95.0 && rules.contains("[[expect]]") && !rules.contains("flaky"));
}

#[test]
fn simulated_steps_are_placed_in_a_flaky_test() {
    let dice = &mut Dice(2 << 32);
    let steps = Vec::from_iter((0..HISTORIES).map(|_| dice.night()));
    let placed = placed(&steps, &regressions(&steps, true, dice).0);
    println!("steps in a flaky test: {placed:.1}% placed");
    assert!(placed >= 95.0);
}

#[test]
fn simulated_flakes_are_not_called_regressions() {
    let (found, rules) = regressions(&[NIGHTS; HISTORIES], true, &mut Dice(3 << 32));
    let accused = percent(found.iter().map(|steps| !steps.is_empty()));
    println!("flakes: {accused:.1}% called regressions");
    assert!(accused <= 1.0 && rules.contains("flaky"));
}

#[test]
fn simulated_slowdowns_are_placed_and_noise_is_not_one() {
    let dice = &mut Dice(4 << 32);
    let steps = Vec::from_iter(
        (0..HISTORIES)
            .map(|_| dice.night())
            .chain([NIGHTS; HISTORIES]),
    );
    let mut records = records(&vec![vec![false; NIGHTS]; steps.len()]);
    for (night, record) in records.iter_mut().enumerate() {
        for (result, &step) in record.results[1..].iter_mut().zip(&steps) {
            let value = if night >= step { 1.2 } else { 1.0 } * (1.0 + 0.03 * dice.normal());
            let metric = Metric {
                value,
                unit: "ms".into(),
            };
            result
                .judgement
                .detail_mut()
                .metrics
                .insert("launch".into(), metric);
        }
    }
    let mut found = vec![Vec::new(); steps.len()];
    for slowdown in Lab::default().triage(&records).slowdowns {
        found[slowdown.test.parse::<usize>().unwrap()]
            .extend(slowdown.steps.iter().map(|step| step.run));
    }
    let placed = placed(&steps, &found);
    let accused = percent(found[HISTORIES..].iter().map(|steps| !steps.is_empty()));
    println!("slowdowns: {placed:.1}% placed; noise: {accused:.1}% called a step");
    assert!(placed >= 95.0 && accused <= 1.0);
}
