//! Checks of memory: allocation, pointer queries, and copies and fills in one and two dimensions.

mod alloc;
mod copy;
mod fill;
mod transfer;

pub use alloc::{Alloc, PointerQuery};
pub use copy::{Copy, Copy2d};
pub use fill::{Fill, Fill2d};

/// Parses a size or a count, which is never 0.
fn positive() -> clap::builder::RangedU64ValueParser<usize> {
    clap::builder::RangedU64ValueParser::new().range(1..)
}
