//! Many records in; groups, version ranges and proposed expectations out.
//!
//! A [`History`] holds what the runs saw. A [`Triage`] weighs it against a folder of expectations.
//! [`Comparison`] sets two runs side by side, and [`bisect`] searches a list of stacks.

mod axis;
mod bisect;
mod calendar;
mod circumstances;
mod compare;
mod families;
mod groups;
mod history;
mod ranges;
mod render;
mod rules;
mod slowdowns;
mod steps;
mod story;
#[cfg(test)]
mod tests;
mod timeline;
mod triage;

pub use bisect::{Bisection, Trial, bisect};
pub use compare::{Change, Comparison, MetricChange};
pub use groups::{FailingTest, Group, Point, Row};
pub use history::History;
pub use rules::{FileChange, PASSES_TO_LIFT, RuleNote, RuleState, Withheld, XfailEdit, write_all};
pub use slowdowns::Slowdown;
pub use story::{ChangePoint, Direction};
pub use triage::{RunSummary, Triage};
