//! Sets of versions, as half-open intervals that can be joined and cut.

use std::cmp::Ordering;
use std::fmt;

use harness_model::{Comparison, Version, VersionKind};
use harness_rules::DriverRange;

/// How many numbers of a label's version a bound has at least.
pub(crate) const LABEL_PARTS: usize = 2;

/// A version as a point on a line, so that 6 and 6.0 are equal.
#[derive(Clone, Debug, Default)]
pub(crate) struct Number(Vec<u64>);

impl Number {
    fn significant(&self) -> &[u64] {
        let last = self.0.iter().rposition(|&part| part != 0);
        &self.0[..last.map_or(0, |last| last + 1)]
    }

    /// The first version past all that begin with this one.
    fn successor(&self) -> Self {
        let mut parts = self.0.clone();
        if let Some(last) = parts.last_mut() {
            *last = last.saturating_add(1);
        }
        Self(parts)
    }

    /// Its shortest beginning of at least `parts` numbers that still lies above `previous`.
    pub fn bound(&self, previous: Option<&Number>, parts: usize) -> Self {
        let mut beginnings = (parts..self.0.len()).map(|length| Self(self.0[..length].to_vec()));
        beginnings
            .find(|bound| previous.is_none_or(|previous| previous < bound))
            .unwrap_or_else(|| self.clone())
    }
}

impl From<&Version> for Number {
    fn from(version: &Version) -> Self {
        let text = version.lowest().to_string();
        Self(
            text.split('.')
                .filter_map(|part| part.parse().ok())
                .collect(),
        )
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        self.significant().cmp(other.significant())
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Number {}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let parts: Vec<_> = self.0.iter().map(u64::to_string).collect();
        f.write_str(&parts.join("."))
    }
}

/// The versions at which membership flips, in order: in from the first, out from the second, and
/// so on. No version lies below the default [`Number`].
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ranges(Vec<Number>);

impl Ranges {
    pub fn everything() -> Self {
        Self::starting(Number::default())
    }

    pub fn starting(first: Number) -> Self {
        Self(vec![first])
    }

    /// From a verdict on each of some versions, in order. Each holds up to the next.
    pub fn of_steps<'a>(steps: impl IntoIterator<Item = (&'a Number, bool)>, parts: usize) -> Self {
        let (mut flips, mut previous) = (Vec::new(), None);
        for (number, inside) in steps {
            if inside != (flips.len() % 2 == 1) {
                flips.push(number.bound(previous, parts));
            }
            previous = Some(number);
        }
        Self(flips)
    }

    /// Of a rule's `driver`.
    pub fn of_rule(ranges: &[DriverRange]) -> Self {
        let of_bound = |(sign, version): &(Comparison, Version)| {
            let from = Self::starting(version.into());
            let past = Self::starting(Number::from(&version.highest()).successor());
            match sign {
                Comparison::GreaterOrEqual => from,
                Comparison::Greater => past,
                Comparison::Less => Self::everything().without(&from),
                Comparison::LessOrEqual => Self::everything().without(&past),
                Comparison::Equal => from.without(&past),
                Comparison::NotEqual => Self::everything().without(&from.without(&past)),
            }
        };
        let of_range = |range: &DriverRange| {
            range
                .0
                .iter()
                .map(of_bound)
                .fold(Self::everything(), |a, b| a.combine(&b, |a, b| a && b))
        };
        ranges
            .iter()
            .map(of_range)
            .reduce(|a, b| a.with(&b))
            .unwrap_or_else(Self::everything)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, number: &Number) -> bool {
        self.0.partition_point(|flip| flip <= number) % 2 == 1
    }

    pub fn with(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a || b)
    }

    pub fn without(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a && !b)
    }

    fn combine(&self, other: &Self, inside: fn(bool, bool) -> bool) -> Self {
        let mut flips = [&self.0[..], &other.0[..]].concat();
        flips.sort();
        let mut was_inside = false;
        flips.retain(|flip| {
            let is_inside = inside(self.contains(flip), other.contains(flip));
            std::mem::replace(&mut was_inside, is_inside) != is_inside
        });
        Self(flips)
    }

    fn bounds(&self) -> impl Iterator<Item = Vec<(&'static str, &Number)>> {
        let interval = |flips| {
            let bounds = [">=", "<"].into_iter().zip(flips);
            bounds
                .filter(|&(_, number): &(_, &Number)| *number != Number::default())
                .collect::<Vec<_>>()
        };
        self.0
            .chunks(2)
            .map(interval)
            .filter(|bounds| !bounds.is_empty())
    }

    /// For a rule's `driver`; empty for every version.
    pub fn written(&self) -> Vec<String> {
        let write = |bounds: Vec<_>| {
            Vec::from_iter(
                bounds
                    .iter()
                    .map(|(sign, number)| format!("{sign}{number}")),
            )
            .join(", ")
        };
        self.bounds().map(write).collect()
    }

    /// In the language of conditions; empty for every version.
    pub fn condition(&self, kind: VersionKind) -> String {
        let name = kind.name();
        let write = |bounds: Vec<_>| {
            Vec::from_iter(
                bounds
                    .iter()
                    .map(|(sign, number)| format!("{name} {sign} {number}")),
            )
            .join(" && ")
        };
        Vec::from_iter(self.bounds().map(write)).join(" || ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ranges(written: &[&str]) -> Ranges {
        Ranges::of_rule(&Vec::from_iter(
            written.iter().map(|range| range.parse().unwrap()),
        ))
    }

    #[test]
    fn ranges_are_joined_and_cut() {
        assert_eq!(ranges(&["==6.0", ">6.0, <=7"]).written(), [">=6.0, <8"]);
        assert_eq!(ranges(&["!=6.1"]).written(), ["<6.1", ">=6.2"]);
        assert_eq!(
            ranges(&[]).without(&ranges(&[">=6, <6.2"])).written(),
            ["<6", ">=6.2"]
        );
        assert!(ranges(&[">=6.0"]).without(&ranges(&[">=6"])).is_empty());
        assert_eq!(
            ranges(&["<5", ">=6, <7"]).condition(VersionKind::Runtime),
            "runtime < 5 || runtime >= 6 && runtime < 7"
        );
    }

    #[test]
    fn a_bound_is_as_short_as_its_neighbour_allows() {
        let numbers = ["5.7.31921", "6.0.3283x", "6.0.32900"]
            .map(|text| Number::from(&text.parse::<Version>().unwrap()));
        assert_eq!(
            Ranges::of_steps(numbers.iter().zip([false, true, false]), 2).written(),
            [">=6.0, <6.0.32900"]
        );
    }
}
