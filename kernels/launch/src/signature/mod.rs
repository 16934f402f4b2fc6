//! What a file's kernels take, read from the source itself.
//!
//! Drivers tell too little: CUDA knows only sizes, and takes a number for a pointer. So arguments
//! are held against these signatures before any device sees them, and what cannot be read is refused.

pub mod c;
#[cfg(test)]
mod properties;
pub mod ptx;
pub mod spirv;

use harness_source::Number;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    pub name: String,
    pub parameters: Vec<Parameter>,
    /// Whether it declares memory for a group, whose size then cannot be left to the driver.
    pub has_local_memory: bool,
    /// Why it cannot be launched.
    pub obstacle: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub name: String,
    /// The declaration, for messages.
    pub spelling: String,
    pub passing: Passing,
    /// What it, or what it points at, may be taken for, the likeliest first. None if unknown.
    pub types: Vec<Number>,
    /// The numbers in one value or element: 4 for a `float4`. `None` for a struct and the like.
    pub lanes: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    Value,
    Pointer {
        writable: bool,
    },
    /// A pointer to memory that a group shares, which is given by its size.
    Local,
    /// 64 bits in PTX, which may be a number or an address.
    Either,
    /// It cannot be given, for this reason.
    Impossible(&'static str),
}

const LOCAL_POINTER: Passing =
    Passing::Impossible("declare local memory inside the kernel, as an array");
const POINTER_TO_POINTER: Passing = Passing::Impossible("a buffer holds numbers, not pointers");
const UNKNOWN_VALUE: Passing =
    Passing::Impossible("only numbers, vectors and buffers can be arguments");

/// The types of one size that are floating, or that are not.
fn types_like(size: usize, floating: bool) -> Vec<Number> {
    let of_size = Number::of_size(size);
    of_size.filter(|it| it.is_floating() == floating).collect()
}

#[cfg(test)]
impl Signature {
    /// Each parameter in a few words.
    fn summary(&self) -> Vec<String> {
        let summary = |it: &Parameter| {
            let passing = match it.passing {
                Passing::Value => "value",
                Passing::Pointer { writable: true } => "out",
                Passing::Pointer { writable: false } => "in",
                Passing::Local => "local",
                Passing::Either => "either",
                Passing::Impossible(_) => return format!("{} impossible", it.name),
            };
            let (types, lanes) = (super::flags::listed(&it.types), it.lanes.unwrap_or(0));
            format!("{} {passing} {lanes}x({types})", it.name)
        };
        self.parameters.iter().map(summary).collect()
    }
}
