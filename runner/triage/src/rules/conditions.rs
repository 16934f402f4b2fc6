//! Wording conditions: one that names a device, and one that picks some cases of a matrix.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use harness_model::{DeviceType, case_settings, feature_word};
use harness_suite::{Expression, Scope, Vocabulary};

use crate::history::{Case, Setting};

/// Features, each perhaps with `!`, that must all hold. A back end comes first.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Terms(pub Vec<String>);

impl Terms {
    /// The back end, the driver where several serve it, and a card's architecture.
    pub fn naming(setting: &Setting) -> Self {
        // A name that only this device brings would be an error on other machines.
        static BUILT_IN: LazyLock<Vocabulary> = LazyLock::new(|| Vocabulary::new([], []));
        let Some(device) = setting.devices.first() else {
            return Self::default();
        };
        let driver = (device.id.backend == "opencl")
            .then(|| format!("driver-{}", feature_word(&device.driver_name)));
        let arch = (device.kind != DeviceType::Cpu)
            .then(|| format!("arch-{}", feature_word(&device.arch)));
        let known = driver
            .into_iter()
            .chain(arch)
            .filter(|name| BUILT_IN.knows(name));
        Self(
            [device.id.backend.clone()]
                .into_iter()
                .chain(known)
                .collect(),
        )
    }

    /// Whether they hold for any of its devices.
    pub fn hold(&self, setting: &Setting) -> bool {
        setting
            .scopes(None)
            .into_iter()
            .any(|scope| self.0.iter().all(|term| holds(term, scope)))
    }

    /// With one more term, so that they hold in all of `wanted` and not in `rival`.
    pub fn excluding(&self, rival: &Setting, wanted: &[&Setting]) -> Option<Self> {
        let features = |setting: &Setting| -> Vec<String> {
            let of_devices = setting.facts.iter().flat_map(|facts| &facts.features);
            of_devices
                .chain(&setting.features)
                .filter(|name| is_plain(name))
                .cloned()
                .collect()
        };
        let negated = features(rival).into_iter().map(|name| format!("!{name}"));
        let mut candidates: Vec<_> = features(wanted.first()?)
            .into_iter()
            .chain(negated)
            .collect();
        candidates.sort_by_key(|term| {
            ["aspect-", "sg-", "ext-"]
                .iter()
                .any(|it| term.contains(it))
        });
        let narrowed = candidates
            .into_iter()
            .map(|term| Self([&self.0[..], &[term]].concat()));
        narrowed
            .into_iter()
            .find(|terms| !terms.hold(rival) && wanted.iter().all(|setting| terms.hold(setting)))
    }

    /// Without the architecture: enough to say whose version numbers are meant.
    pub fn of_driver(&self) -> Self {
        Self(
            self.0
                .iter()
                .filter(|term| !term.starts_with("arch-"))
                .cloned()
                .collect(),
        )
    }

    /// How many numbers of a version name a release.
    pub fn version_parts(&self) -> usize {
        // Level Zero's drivers called themselves 1.3 for years.
        if self
            .0
            .first()
            .is_some_and(|backend| backend == "level_zero")
        {
            3
        } else {
            2
        }
    }

    /// One file per driver.
    pub fn file_name(&self) -> String {
        let driver = self.0.iter().find_map(|term| term.strip_prefix("driver-"));
        format!(
            "{}.toml",
            driver
                .or(self.0.first().map(String::as_str))
                .unwrap_or("general")
        )
    }

    pub fn text(&self) -> String {
        self.0.join(" && ")
    }

    /// A condition that holds where any of them does, with what they share written once.
    pub fn any(all: &[Terms]) -> String {
        let is_shared = |term: &&String| all.iter().all(|terms| terms.0.contains(term));
        let shared = Self(all[0].0.iter().filter(is_shared).cloned().collect());
        let own = |terms: &Terms| {
            Self(
                terms
                    .0
                    .iter()
                    .filter(|term| !is_shared(term))
                    .cloned()
                    .collect(),
            )
            .text()
        };
        all_of([shared.text(), any_of(all.iter().map(own))])
    }
}

fn holds(term: &str, scope: Scope) -> bool {
    let truth = Expression::Feature(term.trim_start_matches('!').to_owned(), 0..0).evaluate(scope);
    if term.starts_with('!') {
        truth.is_false()
    } else {
        truth.is_true()
    }
}

fn is_plain(name: &str) -> bool {
    matches!(Expression::parse(name), Ok(Expression::Feature(parsed, _)) if parsed == name)
}

/// Joins conditions with `&&`. An empty one always holds.
pub(super) fn all_of(conditions: impl IntoIterator<Item = String>) -> String {
    let mut conditions: Vec<_> = conditions
        .into_iter()
        .filter(|text| !text.is_empty())
        .collect();
    if conditions.len() > 1 {
        let loose = conditions
            .iter_mut()
            .filter(|text| matches!(Expression::parse(text), Ok(Expression::Any(_))));
        loose.for_each(|text| *text = format!("({text})"));
    }
    conditions.join(" && ")
}

/// Joins conditions with `||`. An empty one always holds.
pub(super) fn any_of(conditions: impl IntoIterator<Item = String>) -> String {
    let conditions: Vec<_> = conditions.into_iter().collect();
    if conditions.iter().any(String::is_empty) {
        String::new()
    } else {
        conditions.join(" || ")
    }
}

pub(super) fn not(condition: &str) -> String {
    if is_plain(condition) {
        format!("!{condition}")
    } else {
        format!("!({condition})")
    }
}

/// Alternatives, each a set of `name=value` that must all hold.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct CasePicker<'a>(BTreeSet<Vec<&'a str>>);

fn settings<'a>(cases: &[&'a Case]) -> Vec<Vec<&'a str>> {
    cases
        .iter()
        .map(|case| case_settings(case.name.as_deref()).collect())
        .collect()
}

fn picks(alternative: &[&str], case: &[&str]) -> bool {
    alternative.iter().all(|setting| case.contains(setting))
}

impl<'a> CasePicker<'a> {
    /// A short condition for all of `wanted` and none of `others`. There is none if a wanted case
    /// is part of another, as when the matrix has grown since.
    pub fn new(wanted: &[&'a Case], others: &[&'a Case]) -> Option<Self> {
        let others = settings(others);
        let is_safe = |alternative: &[&str]| !others.iter().any(|other| picks(alternative, other));
        let mut alternatives = BTreeSet::<Vec<&str>>::new();
        for mut alternative in settings(wanted) {
            if alternatives
                .iter()
                .any(|earlier| picks(earlier, &alternative))
            {
                continue;
            }
            if !is_safe(&alternative) {
                return None;
            }
            for position in (0..alternative.len()).rev() {
                let setting = alternative.remove(position);
                if !is_safe(&alternative) {
                    alternative.insert(position, setting);
                }
            }
            alternatives.insert(alternative);
        }
        Some(Self(alternatives))
    }

    /// Whether it also serves for another test's cases.
    pub fn separates(&self, wanted: &[&Case], others: &[&Case]) -> bool {
        let picked = |case: &Vec<&str>| self.0.iter().any(|alternative| picks(alternative, case));
        settings(wanted).iter().all(picked) && !settings(others).iter().any(picked)
    }

    pub fn text(&self) -> String {
        let feature = |setting: &&str| {
            if is_plain(setting) {
                return (*setting).to_owned();
            }
            format!("{{{{{}}}}}", regex::escape(setting).replace(r"\}", r"\x7D"))
        };
        // Alternatives that differ only in their last setting share the others.
        let mut by_start = BTreeMap::<&[&str], Vec<String>>::new();
        for alternative in &self.0 {
            let (start, last) = alternative.split_at(alternative.len().saturating_sub(1));
            by_start
                .entry(start)
                .or_default()
                .extend(last.iter().map(feature));
        }
        any_of(
            by_start
                .into_iter()
                .map(|(start, lasts)| all_of(start.iter().map(feature).chain([any_of(lasts)]))),
        )
    }
}
