//! One `[[expect]]` table: where it applies, and which failures it excuses.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use harness_model::{Comparison, Outcome, Place, Truth, Version, VersionKind};
use harness_suite::{Expression, Scope};
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::Deserialize;

use crate::Signature;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RuleOutcome {
    /// A failure or a crash.
    #[default]
    Fail,
    Crash,
    Timeout,
    /// It may pass or fail.
    Flaky,
    /// It is not run.
    Skip,
}

impl RuleOutcome {
    pub fn name(self) -> &'static str {
        match self {
            Self::Fail => "fail",
            Self::Crash => "crash",
            Self::Timeout => "timeout",
            Self::Flaky => "flaky",
            Self::Skip => "skip",
        }
    }
}

/// Comparisons that must all hold: `>=5.4, <5.7`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DriverRange(pub Vec<(Comparison, Version)>);

impl DriverRange {
    /// Whether a lower bound lies beyond an upper one.
    fn is_empty(&self) -> bool {
        use Comparison::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual};
        let with = |signs: [Comparison; 2]| self.0.iter().filter(move |(c, _)| signs.contains(c));
        let mut floors = with([Greater, GreaterOrEqual]).chain(with([Equal, Equal]));
        floors.any(|(_, floor)| {
            with([Less, LessOrEqual])
                .any(|(sign, ceiling)| floor.satisfies(*sign, ceiling) == Some(false))
        })
    }

    fn contains(&self, version: &Version) -> bool {
        let mut bounds = self.0.iter();
        bounds.all(|(sign, bound)| version.satisfies(*sign, bound) == Some(true))
    }

    pub(crate) fn condition(&self) -> Expression {
        let compare = |(sign, version): &(Comparison, Version)| {
            Expression::Compare(VersionKind::Driver, *sign, version.clone())
        };
        Expression::All(self.0.iter().map(compare).collect())
    }
}

impl FromStr for DriverRange {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let bound = |bound: &str| {
            let bound = bound.trim();
            let (sign, version) = Comparison::strip(bound).ok_or_else(|| {
                format!("expected a comparison such as `>=6.0` or `==6.0`, found `{bound}`")
            })?;
            Ok((sign, version.trim().parse()?))
        };
        let range = Self(text.split(',').map(bound).collect::<Result<_, String>>()?);
        if range.is_empty() {
            return Err(format!(
                "no version lies in `{range}`; for either of two ranges, write two strings"
            ));
        }
        Ok(range)
    }
}

impl fmt::Display for DriverRange {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let bounds: Vec<_> = self
            .0
            .iter()
            .map(|(sign, version)| format!("{sign}{version}"))
            .collect();
        f.write_str(&bounds.join(", "))
    }
}

#[derive(Clone, Debug)]
pub struct Rule {
    /// Its `[[expect]]` line.
    pub place: Place,
    pub file: PathBuf,
    /// Its position among the file's rules, from 0.
    pub position: usize,
    pub tests: Vec<String>,
    pub suite: Option<String>,
    /// As written.
    pub when: Option<String>,
    /// Whether `when` holds only on back ends or drivers that it names, as `driver` requires.
    pub names_a_driver: bool,
    /// Any of these; empty for every version.
    pub driver: Vec<DriverRange>,
    /// For each label that it names, the ranges of which any must hold the run's value.
    pub labels: BTreeMap<String, Vec<DriverRange>>,
    pub outcome: RuleOutcome,
    pub signature: Option<Signature>,
    pub reason: String,
    pub issue: Option<String>,
    pub expires: Option<Date>,
    pub(crate) condition: Expression,
    pub(crate) versions: Expression,
}

impl Rule {
    /// Whether `when` and `driver` hold for any of a slot's devices.
    pub fn applies(&self, scopes: &[Scope]) -> Truth {
        Truth::any(
            scopes
                .iter()
                .map(|&scope| match self.condition.evaluate(scope) {
                    Truth::False => Truth::False,
                    holds => holds.and(self.versions.evaluate(scope)),
                }),
        )
    }

    /// Whether a run with these labels lies in its ranges. A label that is missing, or whose value
    /// is not a version, lies in none.
    pub fn holds_for_labels(&self, labels: &BTreeMap<String, String>) -> bool {
        self.labels.iter().all(|(name, ranges)| {
            let version = labels.get(name).and_then(|value| Version::of_label(value));
            version.is_some_and(|version| ranges.iter().any(|range| range.contains(&version)))
        })
    }

    /// `when`, without `driver`.
    pub fn condition(&self) -> &Expression {
        &self.condition
    }

    pub fn is_skip(&self) -> bool {
        self.outcome == RuleOutcome::Skip
    }

    /// Whether `expires` lies before today, in UTC.
    pub fn has_expired(&self) -> bool {
        let today = || TimeZone::UTC.to_datetime(jiff::Timestamp::now()).date();
        self.expires.is_some_and(|date| date < today())
    }

    pub fn fits_outcome(&self, outcome: Outcome) -> bool {
        match (self.outcome, outcome) {
            (RuleOutcome::Fail | RuleOutcome::Flaky, Outcome::Failed | Outcome::Crashed)
            | (RuleOutcome::Crash, Outcome::Crashed)
            | (RuleOutcome::Timeout, Outcome::TimedOut) => true,
            // A hang is too grave to be excused by a rule that does not describe it.
            (RuleOutcome::Flaky, Outcome::TimedOut) => self.signature.is_some(),
            _ => false,
        }
    }

    /// Whether it has no signature, or finds it in one of `texts`.
    pub fn fits_signature(&self, texts: &[&str]) -> bool {
        let found = |pattern: &Signature| texts.iter().any(|text| pattern.is_match(text));
        self.signature.as_ref().is_none_or(found)
    }

    /// The reason and the issue, on one line.
    pub fn explanation(&self) -> String {
        let reason = self.reason.split_whitespace().collect::<Vec<_>>().join(" ");
        match &self.issue {
            Some(issue) => format!("{reason} ({issue})"),
            None => reason,
        }
    }
}
