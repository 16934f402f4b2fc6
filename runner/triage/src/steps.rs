//! Telling a step from scatter, in a series of runs that each failed or passed.
//!
//! Every test here is an exact permutation test. It asks how likely so orderly a pattern would be
//! if the same failures had fallen on the runs at random, as a flaky test's do. `docs/triage.md`
//! states the tests and what they achieve on simulated histories.

use std::ops::Range;

/// From how many runs on a streak counts as having lasted.
pub(crate) const LASTING: usize = 4;
/// A test that has failed in this many of its newest runs is broken, however few came before.
const SETTLED: usize = 10;
/// The greatest chance at which a pattern is a step: for streaks that have lasted, and for others.
const CHANCE_IF_LASTING: f64 = 0.05;
const CHANCE_OTHERWISE: f64 = 0.002;
/// Failures that keep together more than this are not called scatter, even if they are no step.
const CHANCE_OF_SCATTER: f64 = 0.02;

/// The positions at which the series changes for good, in order. Each is the first run of a part.
pub(crate) fn find(failed: &[bool]) -> Vec<usize> {
    let (mut cuts, mut parts) = (Vec::new(), Vec::new());
    parts.push(0..failed.len());
    while let Some(part) = parts.pop() {
        let inner = cut_once(&failed[part.clone()]);
        let mut start = part.start;
        for cut in inner.iter().map(|cut| part.start + cut) {
            cuts.push(cut);
            parts.push(start..cut);
            start = cut;
        }
        parts.extend((!inner.is_empty()).then_some(start..part.end));
    }
    cuts.sort_unstable();
    cuts
}

/// Whether the failures are spread as chance would spread them, and have not just set in.
pub(crate) fn is_scatter(failed: &[bool]) -> bool {
    let streaks = streaks(failed);
    let has_set_in = streaks
        .last()
        .is_some_and(|last| last.end == failed.len() && last.len() >= LASTING);
    streaks.len() > 1 && !has_set_in && chance_of_so_few(failed, &streaks) > CHANCE_OF_SCATTER
}

/// The chance that `failures` of `trials` would fill exactly `failing` of `groups` groups, such as
/// driver versions, and leave the others alone. The groups are taken to be of one size.
pub(crate) fn chance_of_sorting(
    (failures, trials): (usize, usize),
    (failing, groups): (usize, usize),
) -> f64 {
    (ln_choose(groups, failing) - ln_choose(trials, failures)).exp()
}

/// Whether the runs from `cut` on fail more often, or less often, than chance would have it.
pub(crate) fn differ_at(failed: &[bool], cut: usize) -> bool {
    let is_lasting = failed.len() - cut >= LASTING;
    let limit = if is_lasting {
        CHANCE_IF_LASTING
    } else {
        CHANCE_OTHERWISE
    };
    fisher(failed.len(), count(failed), cut, count(&failed[..cut])) <= limit
}

fn cut_once(failed: &[bool]) -> Vec<usize> {
    let (runs, failures) = (failed.len(), count(failed));
    if failures == 0 || failures == runs {
        return Vec::new();
    }
    let streaks = streaks(failed);
    let ends = |streak: &Range<usize>| {
        let ends = [streak.start, streak.end].into_iter();
        ends.filter(|&end| end != 0 && end != runs)
    };
    if streaks.iter().all(|streak| streak.len() >= LASTING)
        && chance_of_so_few(failed, &streaks) <= CHANCE_IF_LASTING
    {
        return streaks.iter().flat_map(ends).collect();
    }
    let is_step = |streak: &&Range<usize>| {
        let length = streak.len();
        let here = (ln_choose(runs - length, failures - length) - ln_choose(runs, failures)).exp();
        if streak.start > 0 && streak.end < runs {
            // Any of the places in the middle would have caught the eye as well.
            return length >= LASTING && here * (runs - length + 1) as f64 <= CHANCE_OTHERWISE;
        }
        if streak.end == runs && length >= SETTLED {
            return true;
        }
        let was_fixed_for_good =
            streak.start == 0 && length == failures && runs - length >= LASTING;
        here <= if length >= LASTING || was_fixed_for_good {
            CHANCE_IF_LASTING
        } else {
            CHANCE_OTHERWISE
        }
    };
    let steps = streaks.iter().filter(is_step);
    match steps.max_by_key(|streak| streak.len()) {
        Some(streak) => ends(streak).collect(),
        None => Vec::from_iter(change_of_rate(failed)),
    }
}

/// Where a flaky test became much more or less so. Every place is tried, which the chance pays for.
fn change_of_rate(failed: &[bool]) -> Option<usize> {
    let (runs, failures) = (failed.len(), count(failed));
    let mut before = 0;
    let chances = (1..runs).map(|cut| {
        before += usize::from(failed[cut - 1]);
        (fisher(runs, failures, cut, before), cut)
    });
    let (chance, cut) = chances.min_by(|a, b| a.0.total_cmp(&b.0))?;
    (chance * (runs - 1) as f64 <= CHANCE_OTHERWISE).then_some(cut)
}

/// Fisher's exact test, one-sided: the chance of so few or so many failures in the first `cut` runs.
fn fisher(runs: usize, failures: usize, cut: usize, before: usize) -> f64 {
    let as_extreme = if before * runs <= failures * cut {
        failures.saturating_sub(runs - cut)..=before
    } else {
        before..=failures.min(cut)
    };
    let all = ln_choose(runs, failures);
    as_extreme
        .map(|some| (ln_choose(cut, some) + ln_choose(runs - cut, failures - some) - all).exp())
        .sum()
}

/// The runs test: the chance that the failures would form no more streaks than they do.
fn chance_of_so_few(failed: &[bool], streaks: &[Range<usize>]) -> f64 {
    let (runs, failures) = (failed.len(), count(failed));
    let ways =
        |streaks| ln_choose(failures - 1, streaks - 1) + ln_choose(runs - failures + 1, streaks);
    (1..=streaks.len())
        .map(|streaks| (ways(streaks) - ln_choose(runs, failures)).exp())
        .sum()
}

/// The unbroken sequences of failures.
fn streaks(failed: &[bool]) -> Vec<Range<usize>> {
    let mut start = 0;
    let alike = failed.chunk_by(|a, b| a == b).filter_map(|alike| {
        start += alike.len();
        alike[0].then_some(start - alike.len()..start)
    });
    alike.collect()
}

fn count(failed: &[bool]) -> usize {
    failed.iter().filter(|&&failed| failed).count()
}

fn ln_choose(all: usize, some: usize) -> f64 {
    ln_factorial(all) - ln_factorial(some) - ln_factorial(all - some)
}

/// Stirling's series, whose error is below a part in a thousand from 1 on.
fn ln_factorial(number: usize) -> f64 {
    if number < 2 {
        return 0.0;
    }
    let n = number as f64;
    n * n.ln() - n + (std::f64::consts::TAU * n).ln() / 2.0 + 1.0 / (12.0 * n)
        - 1.0 / (360.0 * n.powi(3))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn series(letters: &str) -> Vec<bool> {
        letters.chars().map(|letter| letter == 'x').collect()
    }

    #[test]
    fn streaks_are_steps_and_scatter_is_none() {
        for (letters, cuts, scatter) in [
            ("......xxxxxx", &[6][..], false),
            ("..x...x....x.x.....x..xxxxx", &[22], false),
            ("xxxxx.......", &[5], false),
            ("......xxxx..........xxxx......", &[6, 10, 20, 24], false),
            ("....................xx.xx.xxx.xx.xxx.xx.", &[20], false),
            ("..x....x..x.....xx.......x....", &[], true),
            ("..........xx", &[], false),
            ("..........xxx..............xx.", &[], false),
            ("..xx", &[], false),
        ] {
            let failed = series(letters);
            assert_eq!(find(&failed), cuts, "{letters}");
            assert_eq!(cuts.is_empty() && is_scatter(&failed), scatter, "{letters}");
        }
    }

    #[test]
    fn the_chances_are_those_of_counting() {
        let failed = series("..xx.x...x");
        let orders = (0..1u32 << 10).filter(|bits| bits.count_ones() == 4);
        let orders = Vec::from_iter(
            orders.map(|bits| Vec::from_iter((0..10).map(|at| bits >> at & 1 == 1))),
        );
        let share = |holds: &dyn Fn(&[bool]) -> bool| {
            orders.iter().filter(|order| holds(order)).count() as f64 / orders.len() as f64
        };
        let few = share(&|order| streaks(order).len() <= 3);
        assert!((chance_of_so_few(&failed, &streaks(&failed)) - few).abs() < 1e-3);
        let many = share(&|order| count(&order[..6]) >= 3);
        assert!((fisher(10, 4, 6, 3) - many).abs() < 1e-3);
    }
}
