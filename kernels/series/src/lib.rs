//! Series of commands over several queues, as plain data. The checks run them, and a hunt makes them.
//!
//! `step` reads and writes a series, `order` refuses one that races, and `generate` makes series from
//! seeds and reduces them.

mod generate;
mod order;
mod random;
mod step;

pub use generate::Vocabulary;
pub use order::contains;
pub use random::Random;
pub use step::{MEMORIES, QUEUES, Series, Step, Verb, is_out_of_order};
