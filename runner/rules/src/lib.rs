//! Known failures: the rules of an expectations folder, and which of them apply to a test.

mod expectations;
mod patterns;
mod rule;

use std::sync::Arc;

pub use expectations::Expectations;
use harness_model::Place;
pub use patterns::{REGEX_PREFIX, Signature, TestPattern, TestPatterns};
pub use rule::{DriverRange, Rule, RuleOutcome};

/// What is expected of one slot.
#[derive(Clone, Debug, Default)]
pub struct Expected {
    /// The rules that apply. If there are any, they replace `xfail`.
    pub rules: Vec<Arc<Rule>>,
    /// The inline XFAIL that holds.
    pub xfail: Option<Box<Place>>,
}
