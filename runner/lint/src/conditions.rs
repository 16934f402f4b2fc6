//! Conditions that can never hold, found by trying every machine that they can tell apart.

use std::collections::BTreeSet;

use harness_model::{Device, DeviceFacts, DeviceType, Diagnostic, Version, VersionKind};
use harness_suite::{Condition, Expression, Scope, Script, Vocabulary};

/// Past this many machines, a test is given the benefit of the doubt.
const MOST_WORLDS: usize = 1 << 14;
const MOST_XFAILS: usize = 100;

/// Of each of these, a device or a case has one feature at most.
fn family(name: &str) -> Option<&str> {
    match name {
        _ if harness_model::Api::known_names().any(|backend| backend == name) => Some("back end"),
        "cpu" | "gpu" | "accelerator" => Some("type"),
        _ => ["arch-", "vendor-", "driver-"]
            .into_iter()
            .find(|prefix| name.starts_with(prefix)),
    }
}

/// One thing that may vary, and its alternatives.
enum Choice {
    Features(Vec<Option<String>>),
    Version(VersionKind, Vec<Version>),
}

pub(crate) struct Conditions<'a> {
    pub script: &'a Script,
    /// Whether features such as `cuda` and `hip` exclude each other, as they do for one device.
    pub per_device: bool,
}

impl Conditions<'_> {
    /// Each XFAIL that holds nowhere that the test runs.
    pub fn idle_xfails(&self) -> Vec<Diagnostic> {
        // Each XFAIL is tried against all the other conditions.
        if self.script.xfail.len() > MOST_XFAILS {
            return Vec::new();
        }
        let is_idle = |xfail: &&Condition| !self.may_run(Some(&xfail.expression), None);
        // A test that is switched off altogether keeps its XFAIL for the day when it is back.
        let idle = self
            .script
            .xfail
            .iter()
            .filter(is_idle)
            .filter(|_| self.may_run(None, None));
        let finding = |xfail: &Condition| {
            Diagnostic::new("this XFAIL can never apply: wherever it holds, the test does not run")
                .at(xfail.place.clone())
                .hint("see the test's REQUIRES and UNSUPPORTED lines, and the XFAIL's own terms")
        };
        idle.map(finding).collect()
    }

    /// Whether the test runs somewhere that `also` holds; on `device`, if one is given with the
    /// means to tell its features from the run's.
    pub fn may_run(
        &self,
        also: Option<&Expression>,
        device: Option<(&DeviceFacts, &Vocabulary)>,
    ) -> bool {
        let script = self.script;
        let stated = script
            .requires
            .iter()
            .chain(&script.unsupported)
            .map(|condition| &condition.expression);
        let leaves: Vec<_> = stated.chain(also).flat_map(Expression::leaves).collect();
        let choices = self.choices(&leaves, device.map(|(_, vocabulary)| vocabulary));
        let worlds = choices
            .iter()
            .fold(1usize, |worlds, choice| worlds.saturating_mul(choice.len()));
        if worlds > MOST_WORLDS
            || leaves
                .iter()
                .any(|leaf| matches!(leaf, Expression::Pattern(_)))
        {
            return true;
        }
        let mut blank = Device::new("none:0".parse().expect("a valid id"), DeviceType::Cpu);
        // It has reported everything, so that no feature is unknown.
        blank.aspects = Some(BTreeSet::new());
        (blank.arch, blank.vendor, blank.driver_name) = ["none"; 3].map(String::from).into();
        let mut facts = device.map_or_else(|| DeviceFacts::of(&blank), |(facts, _)| facts.clone());
        facts.features.retain(|_| device.is_some());
        (0..worlds).any(|mut world| {
            let mut features = BTreeSet::new();
            for choice in &choices {
                choice.apply(world % choice.len(), &mut features, &mut facts);
                world /= choice.len();
            }
            let scope = Scope {
                features: &features,
                device: Some(&facts),
                case: None,
            };
            script
                .requires
                .iter()
                .map(|condition| &condition.expression)
                .chain(also)
                .all(|wanted| !wanted.evaluate(scope).is_false())
                && !script
                    .unsupported
                    .iter()
                    .any(|condition| condition.expression.evaluate(scope).is_true())
        })
    }

    fn choices(&self, leaves: &[&Expression], fixed: Option<&Vocabulary>) -> Vec<Choice> {
        let names = leaves.iter().filter_map(|leaf| match leaf {
            Expression::Feature(name, _) => Some(name.as_str()),
            _ => None,
        });
        let mut names: BTreeSet<_> = names
            .filter(|name| !fixed.is_some_and(|vocabulary| vocabulary.is_about_a_device(name)))
            .collect();
        let mut choices = Vec::new();
        for (axis, values) in &self.script.matrix.0 {
            let settings: Vec<_> = values
                .iter()
                .map(|value| format!("{axis}={value}"))
                .collect();
            // All the values that no condition names are alike.
            let alternatives: BTreeSet<_> = settings
                .into_iter()
                .map(|setting| names.remove(&*setting).then_some(setting))
                .collect();
            choices.push(Choice::Features(alternatives.into_iter().collect()));
        }
        while let Some(name) = names.pop_first() {
            let kin = names.extract_if(.., |other| {
                self.per_device && family(name).is_some() && family(other) == family(name)
            });
            choices.push(Choice::Features(
                [None]
                    .into_iter()
                    .chain(kin.chain([name]).map(|name| Some(name.to_owned())))
                    .collect(),
            ));
        }
        let kinds = VersionKind::ALL.into_iter().filter(|_| fixed.is_none());
        choices.extend(kinds.map(|kind| Choice::Version(kind, versions_around(kind, leaves))));
        choices
    }
}

/// A version from each stretch into which the comparisons divide all versions.
fn versions_around(kind: VersionKind, leaves: &[&Expression]) -> Vec<Version> {
    let mut texts = BTreeSet::from(["0".to_owned()]);
    for leaf in leaves {
        if let Expression::Compare(compared, _, version) = leaf
            && *compared == kind
        {
            let text = version.highest().to_string();
            let (leading, last) = text.split_at(text.rfind('.').map_or(0, |dot| dot + 1));
            let next = format!(
                "{leading}{}",
                last.parse::<u64>().unwrap_or_default().saturating_add(1)
            );
            texts.extend([text, next]);
        }
    }
    texts.iter().filter_map(|text| text.parse().ok()).collect()
}

impl Choice {
    fn len(&self) -> usize {
        match self {
            Self::Features(alternatives) => alternatives.len(),
            Self::Version(_, alternatives) => alternatives.len(),
        }
    }

    fn apply(&self, index: usize, features: &mut BTreeSet<String>, facts: &mut DeviceFacts) {
        match self {
            Self::Features(alternatives) => features.extend(alternatives[index].clone()),
            Self::Version(kind, alternatives) => {
                let version = match kind {
                    VersionKind::Driver => &mut facts.versions.driver,
                    VersionKind::Runtime => &mut facts.versions.runtime,
                    VersionKind::Build => &mut facts.versions.build,
                };
                *version = Some(alternatives[index].clone());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    fn is_idle(directives: &str) -> bool {
        let script = Script::parse(
            Path::new("a"),
            &format!("{directives}\nRUN: true"),
            &Vocabulary::new([], []),
        )
        .unwrap();
        !Conditions {
            script: &script,
            per_device: true,
        }
        .idle_xfails()
        .is_empty()
    }

    #[test]
    fn an_xfail_is_idle_only_if_no_machine_fits() {
        assert!(is_idle("UNSUPPORTED: hip\nXFAIL: hip && gpu"));
        assert!(is_idle("REQUIRES: cuda\nXFAIL: hip"));
        assert!(is_idle("XFAIL: driver >= 6.1 && driver < 6.0"));
        assert!(is_idle("MATRIX: n = 1, 2\nXFAIL: !n=1 && !n=2"));
        assert!(!is_idle(
            "XFAIL: driver > 6.0 && driver < 7 && driver != 6.1"
        ));
        assert!(!is_idle(
            "REQUIRES: cuda || gpu, aspect-fp64\nUNSUPPORTED: hip && linux\nXFAIL: hip"
        ));
        assert!(!is_idle("UNSUPPORTED: true\nXFAIL: *"));
    }
}
