//! Expectations, verdicts and failure signatures. Apart from reading the rules and today's date,
//! all of it is pure.

mod cause;
mod evidence;
mod expectations;
mod patterns;
mod rule;
mod shapes;
mod signature;
mod verdict;

pub use cause::cause_line;
pub use evidence::{Evidence, Incident, judge};
pub use expectations::Expectations;
pub use patterns::{REGEX_PREFIX, Signature, TestPattern, TestPatterns};
pub use rule::{DriverRange, Rule, RuleOutcome};
pub use signature::signature;
pub use verdict::Expected;
