//! Expectations, verdicts and failure signatures. Apart from reading the rules and today's date,
//! all of it is pure.

mod cause;
mod expectations;
mod rule;
mod signature;
mod verdict;

pub use cause::cause_line;
pub use expectations::{Expectations, test_pattern};
pub use rule::{DriverRange, Rule, RuleOutcome};
pub use signature::signature;
pub use verdict::{Expected, Tries, judge};
