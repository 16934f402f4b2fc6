//! The expectations of a suite of either kind.

use harness_judge::Expectations;
use harness_model::Diagnostic;

pub fn expired_rules(expectations: &Expectations) -> Vec<Diagnostic> {
    let expired = expectations
        .rules()
        .iter()
        .filter(|rule| rule.has_expired());
    let findings = expired.filter_map(|rule| {
        let error = Diagnostic::new(format!("this rule expired on {}", rule.expires?));
        Some(
            error
                .at(rule.place.clone())
                .hint("remove it, or move `expires`"),
        )
    });
    findings.collect()
}
