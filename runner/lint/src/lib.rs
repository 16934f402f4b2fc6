//! What is wrong in a suite, found without running it or probing a device.
//!
//! A finding must be a mistake on every machine, since a linter that cries wolf is switched off.

mod check_lines;
mod conditions;
mod lit_test;
mod own_test;
mod rules;

pub use lit_test::lit_findings;
pub use own_test::OwnSuite;
pub use rules::expired_rules;
