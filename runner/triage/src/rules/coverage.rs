//! What today's rules say about recorded results, whichever rules those runs had.

use std::sync::Arc;

use harness_model::Verdict;
use harness_rules::{Expectations, Rule};
use harness_suite::Expression;

use crate::history::{Case, History, Observation};

pub(crate) struct Coverage<'a> {
    pub history: &'a History,
    pub rules: &'a [Arc<Rule>],
    /// For each test, the rules that name it.
    pub rules_of: Vec<Vec<usize>>,
    /// For each rule, the tests that it names.
    pub tests_of: Vec<Vec<usize>>,
    /// For each rule that asks nothing about cases, whether it applies in each setting.
    by_setting: Vec<Option<Vec<bool>>>,
}

impl<'a> Coverage<'a> {
    pub fn new(history: &'a History, expectations: &'a Expectations) -> Self {
        let rules = expectations.rules();
        let rules_of: Vec<_> = history
            .tests
            .iter()
            .map(|test| expectations.positions_for(&test.test))
            .collect();
        let mut tests_of = vec![Vec::new(); rules.len()];
        for (test, rules) in rules_of.iter().enumerate() {
            rules.iter().for_each(|&rule| tests_of[rule].push(test));
        }
        let by_setting = rules.iter().map(|rule| {
            let asks_about_cases = rule.condition().leaves().iter().any(|leaf| match leaf {
                Expression::Feature(name, _) => name.contains('='),
                leaf => matches!(leaf, Expression::Pattern(_)),
            });
            let settings = history.settings.iter();
            (!asks_about_cases).then(|| {
                settings
                    .map(|setting| rule.applies(&setting.scopes(None)).is_true())
                    .collect()
            })
        });
        Self {
            history,
            rules,
            rules_of,
            tests_of,
            by_setting: by_setting.collect(),
        }
    }

    pub fn applies(&self, rule: usize, case: &Case, seen: &Observation) -> bool {
        if !self.rules[rule].holds_for_labels(&self.history.run(seen).labels) {
            return false;
        }
        match &self.by_setting[rule] {
            Some(applies) => applies[seen.setting()],
            None => self.rules[rule]
                .applies(&self.history.setting(seen).scopes(case.name.as_deref()))
                .is_true(),
        }
    }

    /// Whether the rule would apply if it had no `driver`.
    pub fn applies_to_device(&self, rule: usize, case: &Case, seen: &Observation) -> bool {
        let scopes = self.history.setting(seen).scopes(case.name.as_deref());
        scopes
            .into_iter()
            .any(|scope| self.rules[rule].condition().evaluate(scope).is_true())
    }

    pub fn applying(
        &self,
        test: usize,
        case: &Case,
        seen: &Observation,
    ) -> impl Iterator<Item = &'a Rule> {
        let rules = self.rules_of[test]
            .iter()
            .filter(move |&&rule| self.applies(rule, case, seen));
        rules.map(|&rule| &*self.rules[rule])
    }

    /// The rule that a run with today's rules would excuse this failure with.
    pub fn covering(&self, test: usize, case: &Case, seen: &Observation) -> Option<&'a Rule> {
        let mut applying = self.applying(test, case, seen);
        applying.find(|rule| rule.is_skip() || self.fits(rule, seen))
    }

    /// Whether this failure is the one that the rule describes.
    pub fn fits(&self, rule: &Rule, seen: &Observation) -> bool {
        let [signature, reason] = [seen.signature, seen.reason].map(|text| self.history.text(text));
        let told = if seen.decided_by_rule {
            signature
        } else {
            reason
        };
        let in_log = || {
            let output = harness_record::deciding_output(&self.history.log(seen)?)?;
            Some(rule.fits_signature(&[&output.stderr, &output.stdout]))
        };
        rule.fits_outcome(seen.outcome)
            && (rule.fits_signature(&[signature, told, self.history.text(seen.former_signatures)])
                || in_log().unwrap_or_else(|| reason == rule.explanation()))
    }

    /// Whether a run with today's rules would take this failure as expected.
    pub fn excuses(&self, test: usize, case: &Case, seen: &Observation) -> bool {
        let mut applying = self.applying(test, case, seen).peekable();
        if !seen.outcome.is_failure() {
            true
        } else if applying.peek().is_none() {
            seen.verdict == Verdict::XFail && !seen.decided_by_rule
        } else {
            applying.any(|rule| rule.is_skip() || self.fits(rule, seen))
        }
    }
}
