//! Tests the built-in functions of a device's kernel language against references on the host.
//!
//! The `table` has an entry for each `function`. For a `target` device, `kernel` writes a kernel
//! that holds every overload of a function, and builds a whole family of them at once, since a build
//! costs far more than a launch. `sample` tries one function on the `inputs`, and holds each result against its
//! `answer`, which is worked out in the `wide` type. `sweep` tries every `float`.

mod answer;
mod function;
mod inputs;
mod kernel;
mod report;
mod sample;
mod sweep;
mod table;
mod target;
mod wide;

use harness_backend::{Error, Result};
use harness_source::Number;
pub use kernel::Programs;
pub use report::Report;
pub use sample::sample;
pub use sweep::sweep;
pub use target::Target;

use crate::function::Function;
use crate::table::FUNCTIONS;

/// A function of the table, as a suite sees it.
pub struct Listing {
    pub name: &'static str,
    pub types: &'static [Number],
    pub can_be_swept: bool,
}

pub fn listings() -> impl Iterator<Item = Listing> {
    FUNCTIONS.iter().map(|function| Listing {
        name: &function.name,
        types: function.types,
        can_be_swept: function.can_be_swept(),
    })
}

fn find(name: &str, number: Number) -> Result<&'static Function> {
    let mut named = FUNCTIONS.iter().filter(|function| function.name == name);
    let types = named.clone().flat_map(|function| function.types);
    let types: Vec<_> = types.map(Number::to_string).collect();
    let found = named.find(|function| function.types.contains(&number));
    found.ok_or_else(|| {
        Error::Invalid(match types.join(", ") {
            none if none.is_empty() => format!("there is no function `{name}` in the table"),
            types => format!("`{name}` takes no {number}, only {types}"),
        })
    })
}
