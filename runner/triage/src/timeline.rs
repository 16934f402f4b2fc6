//! One case's results on one kind of device, cut into stretches that passed, failed or scattered.
//!
//! The results stand in the order of the axis, and in the order of their runs within one version.
//! All results of one run count as one, since whatever spoils a night spoils it for every device.

use std::collections::{BTreeMap, BTreeSet};

use crate::axis::{Axis, Cell};
use crate::circumstances::{self, CHANCE_OF_SORTING, Circumstance};
use crate::history::{History, Observation, Text};
use crate::steps;

/// With fewer runs than this, each version is judged by its own runs alone.
const RUNS_TO_POOL: usize = 10;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Pattern<'a> {
    Passing,
    Failing,
    /// It fails, but with another signature.
    FailingDifferently,
    Scatter,
    /// It both passed and failed, and the runs are too few to tell a step from scatter.
    TooFew,
    /// Of equal devices in one run, those with these keys fail and the others pass.
    OneDevice(String),
    /// It fails with these values of a circumstance, and passes with the others.
    Sorted(Circumstance<'a>, Vec<&'a str>),
}

pub(crate) struct Stretch<'a> {
    pub pattern: Pattern<'a>,
    /// Never empty.
    pub seen: Vec<&'a Observation>,
}

type Seen<'s, 'a> = &'s [&'a Observation];

/// The signatures with which these cells failed.
pub(crate) fn signatures(cells: &[Cell]) -> BTreeSet<Text> {
    let seen = cells.iter().flat_map(|cell| &cell.seen);
    seen.filter(|seen| seen.failed)
        .map(|seen| seen.signature)
        .collect()
}

/// The stretches of one family's cells, as far as failures with `signature` go.
pub(crate) fn stretches<'a>(
    axis: &Axis<'a>,
    cells: &[Cell<'a>],
    signature: Text,
) -> Vec<Stretch<'a>> {
    let history = axis.history;
    let is_other = |seen: &&Observation| seen.failed && seen.signature != signature;
    let is_rare = axis.changes_rarely(cells[0].family);
    let mut found = Vec::new();
    // A version that mostly fails in another way parts the series, for it is no pass and no failure.
    let fails_differently = |cell: &Cell| {
        let others = cell.seen.iter().copied().filter(is_other).count();
        is_rare && !cell.failed_with(signature) && 2 * others >= cell.seen.len()
    };
    for cells in cells.chunk_by(|a, b| fails_differently(a) == fails_differently(b)) {
        let all = Vec::from_iter(cells.iter().flat_map(|cell| &cell.seen).copied());
        let last_own = all.iter().rposition(|seen| !is_other(seen));
        let (series, others) = match last_own.filter(|_| !fails_differently(&cells[0])) {
            Some(last) => all.split_at(last + 1),
            None => all.split_at(0),
        };
        // A test that never passed went from one failure straight to another.
        if !series.iter().any(|seen| seen.passed()) {
            let earlier = series.iter().take_while(|seen| is_other(seen)).count();
            push(&mut found, Pattern::FailingDifferently, &series[..earlier]);
        }
        let series = Vec::from_iter(series.iter().copied().filter(|seen| !is_other(seen)));
        let versions = Vec::from_iter(series.chunk_by(|a, b| axis.rank(a) == axis.rank(b)));
        if versions_explain(history, &versions, is_rare) {
            for seen in versions {
                push(&mut found, pattern(history, seen), seen);
            }
        } else {
            for successive in versions.chunk_by(|a, b| !overlap(history, a, b)) {
                cut(axis, &successive.concat(), is_rare, &mut found);
            }
        }
        push(&mut found, Pattern::FailingDifferently, others);
    }
    found
}

/// Whether two versions were tested over the same time, as stacks are. Each is then a series of its own.
fn overlap(history: &History, a: Seen, b: Seen) -> bool {
    let span = |seen: Seen| [seen[0], seen[seen.len() - 1]].map(|seen| history.setting(seen).run);
    let ([first_a, last_a], [first_b, last_b]) = (span(a), span(b));
    first_a <= last_b && first_b <= last_a
}

/// How the newest of these results go, whatever their versions and signatures. They are in the
/// order of their runs.
pub(crate) fn newest_pattern<'a>(history: &'a History, seen: Seen<'_, 'a>) -> Pattern<'a> {
    let runs = by_run(history, seen);
    let start = steps::find(&failing(&runs)).last().copied();
    pattern(history, &runs[start.unwrap_or(0)..].concat())
}

/// Results that follow each other and come from one run on one version.
pub(crate) fn by_run<'s, 'a>(history: &History, seen: Seen<'s, 'a>) -> Vec<Seen<'s, 'a>> {
    let place = |seen| {
        let setting = history.setting(seen);
        (setting.run, setting.number())
    };
    seen.chunk_by(|a, b| place(a) == place(b)).collect()
}

pub(crate) fn failing(runs: &[Seen]) -> Vec<bool> {
    let failed = |run: &Seen| run.iter().any(|seen| seen.failed);
    runs.iter().map(failed).collect()
}

/// Whether each version only passed or only failed, and that is more than chance. Where the version
/// is new every night, any flaky test would look like that.
fn versions_explain(history: &History, versions: &[Seen], is_rare: bool) -> bool {
    let (mut trials, mut failures, mut failing) = (0, 0, 0);
    for seen in versions {
        let Some(pattern) = steady(seen) else {
            return false;
        };
        let attempts = by_run(history, seen).into_iter();
        let attempts: usize = attempts
            .map(|run| usize::from(run[0].attempts.max(1)))
            .sum();
        trials += attempts;
        if pattern == Pattern::Failing {
            failures += attempts;
            failing += 1;
        }
    }
    is_rare
        || steps::chance_of_sorting((failures, trials), (failing, versions.len()))
            <= CHANCE_OF_SORTING
}

fn cut<'a>(axis: &Axis<'a>, series: Seen<'_, 'a>, is_rare: bool, found: &mut Vec<Stretch<'a>>) {
    let history = axis.history;
    let runs = by_run(history, series);
    let failed = failing(&runs);
    let is_new_version =
        |at: usize| at < runs.len() && axis.rank(runs[at][0]) != axis.rank(runs[at - 1][0]);
    let mut start = 0;
    for mut end in steps::find(&failed).into_iter().chain([runs.len()]) {
        // A flaky test may fail by chance on the night before a new version breaks it.
        let was_flaky = failed[start.min(end)..end].contains(&true);
        if is_rare && was_flaky && is_new_version(end + 1) && failed[end] && !is_new_version(end) {
            end += 1;
        }
        let part = runs[start.min(end)..end].concat();
        start = end;
        let whole = pattern(history, &part);
        let streaks = Vec::from_iter(part.chunk_by(|a, b| a.failed == b.failed));
        if matches!(whole, Pattern::Sorted(..)) && streaks.len() <= 3 {
            // Something that seldom changes did so just when the results did, which makes it a step.
            for seen in streaks {
                push(found, pattern(history, seen), seen);
            }
            continue;
        }
        if !is_rare {
            push(found, whole, &part);
            continue;
        }
        let versions = Vec::from_iter(part.chunk_by(|a, b| axis.rank(a) == axis.rank(b)));
        let is_pooled = whole == Pattern::Scatter
            && runs.len() >= RUNS_TO_POOL
            && !versions_explain(history, &versions, is_rare);
        for seen in versions {
            let pattern = match pattern(history, seen) {
                Pattern::Failing | Pattern::TooFew if is_pooled => Pattern::Scatter,
                own => own,
            };
            push(found, pattern, seen);
        }
    }
}

fn push<'a>(found: &mut Vec<Stretch<'a>>, pattern: Pattern<'a>, seen: Seen<'_, 'a>) {
    match found.last_mut() {
        _ if seen.is_empty() => {}
        Some(last) if last.pattern == pattern && !is_new_rate(last, seen) => last.seen.extend(seen),
        _ => found.push(Stretch {
            pattern,
            seen: seen.to_vec(),
        }),
    }
}

/// Scatter that is cut from scatter on the same version has changed its rate.
fn is_new_rate(last: &Stretch, next: Seen) -> bool {
    let rate =
        |seen: Seen| seen.iter().filter(|seen| seen.failed).count() as f64 / seen.len() as f64;
    last.pattern == Pattern::Scatter
        && last.seen.len().min(next.len()) >= RUNS_TO_POOL
        && (rate(&last.seen) - rate(next)).abs() >= 0.5
}

fn steady<'a>(seen: Seen) -> Option<Pattern<'a>> {
    if !seen.iter().any(|seen| seen.failed) {
        Some(Pattern::Passing)
    } else {
        (!seen.iter().any(|seen| seen.passed())).then_some(Pattern::Failing)
    }
}

/// What results with no step among them show.
fn pattern<'a>(history: &'a History, seen: Seen<'_, 'a>) -> Pattern<'a> {
    if let Some(pattern) = steady(seen) {
        return pattern;
    }
    let mut units = BTreeMap::<_, Vec<_>>::new();
    for &seen in seen {
        units
            .entry(&history.setting(seen).unit)
            .or_default()
            .push(seen);
    }
    let is_side_by_side = by_run(history, seen).iter().any(|run| run.len() > 1);
    if is_side_by_side && units.values().all(|seen| steady(seen).is_some()) {
        let failed = seen.iter().filter(|seen| seen.failed);
        let keys = BTreeSet::from_iter(failed.map(|seen| history.setting(seen).keys.as_str()));
        return Pattern::OneDevice(Vec::from_iter(keys).join(", "));
    }
    if let Some((what, values)) = circumstances::sorting(history, seen) {
        return Pattern::Sorted(what, values);
    }
    // One of two cards that has just broken passes and fails in turn, and is not flaky.
    let is_scatter = if is_side_by_side {
        units.values().any(|seen| scatters(history, seen))
    } else {
        scatters(history, seen)
    };
    if is_scatter {
        Pattern::Scatter
    } else {
        Pattern::TooFew
    }
}

fn scatters(history: &History, seen: Seen) -> bool {
    let failed = Vec::from_iter(seen.iter().map(|seen| seen.failed));
    let failures = Vec::from_iter((0..seen.len()).filter(|&at| failed[at]));
    // A single failure is chance if the runs around it were the same and passed.
    let is_lone = |at: usize| {
        (1..seen.len() - 1).contains(&at)
            && [at, at + 1].iter().all(|&at| {
                circumstances::differences(history, &seen[at - 1..at], &seen[at..=at]).is_empty()
            })
    };
    seen.iter().any(|seen| seen.failed && seen.passed())
        || steps::is_scatter(&failed)
        || matches!(failures[..], [at] if is_lone(at))
}
