//! Expectations, verdicts and failure signatures. Apart from reading the rules and today's date,
//! all of it is pure.

mod expectations;
mod rule;
mod signature;
mod telling;
mod verdict;

pub use expectations::{Expectations, test_pattern};
pub use rule::{DriverRange, Rule, RuleOutcome};
pub use signature::signature;
pub use telling::telling_line;
pub use verdict::{Expected, Tries, judge};
