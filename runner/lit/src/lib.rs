//! Suites with lit's configs.
//!
//! The user's Python and lit package evaluate the configs ([`load`]). A [`Planner`] then reads and
//! expands each ShTest here, by lit's rules, and leaves any other format's tests to that Python.

mod child;
mod condition;
mod conditional;
mod delegate;
mod directives;
mod interpreter;
mod listing;
mod planner;
mod shtest;
mod substitution;
mod sycl;
mod times;

pub use child::LoadOptions;
pub use directives::Directives;
pub use interpreter::{PYTHON_VARIABLE, stand_in};
pub use listing::{LitSuite, LitTest, Loaded, Source, load};
pub use planner::{Marks, Planner};
pub use shtest::{EXCLUDED_AS_XFAIL, MISSING_FEATURES};
pub use sycl::{SyclDevices, stage_param};
pub use times::Times;
