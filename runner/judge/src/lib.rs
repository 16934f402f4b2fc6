//! Verdicts and failure signatures. All of it is pure.

mod cause;
mod evidence;
mod shapes;
mod signature;
mod verdict;

pub use cause::cause_line;
pub use evidence::{Evidence, Incident, judge};
pub use signature::signature;
