//! lit's configs and its language.
//!
//! The user's Python and lit package evaluate the configs ([`load`]). A [`Reader`] then reads and
//! expands each ShTest here, by lit's rules. That Python runs the tests of any other format.

mod child;
mod condition;
mod conditional;
mod delegate;
mod directives;
mod interpreter;
mod listing;
mod shtest;
mod substitution;
mod sycl;
mod times;

pub use child::LoadOptions;
pub use condition::evaluate;
pub use directives::Directives;
pub use harness_plan::Marks;
pub use interpreter::{PYTHON_VARIABLE, stand_in};
pub use listing::{Config, GoogleTest, LitSuite, LitTest, Loaded, ShTest, Source, below, load};
pub use shtest::{Reader, Skip, command_of};
pub use sycl::{Answer, SyclConfig, SyclDevice, stage_param};
pub use times::Times;
