//! An entry of the table: a function, its overloads, its bounds and its reference.
//!
//! An overload is written as its results and its parameters, such as `T I* <- T`:
//!
//! ```text
//! SIGNATURE = OPERAND… "<-" OPERAND…
//! OPERAND   = TYPE [LANES] [MARK]
//! TYPE      = "T"            the type under test
//!           | "S" | "U"      the signed and the unsigned integer of its size
//!           | "W"            the integer of twice its size
//!           | "I"            int
//!           | "int" | …      a type by its name
//! MARK      = "*"            a result that comes through a pointer
//!           | "."            a scalar that stands beside vectors
//!           | "="            memory that the call itself reads or writes
//!           | "+"            the same, aligned to one element only
//! ```
//! With no `LANES` the function works on each lane by itself, and is tested at every vector width.

use harness_source::Number;

use crate::answer::{Answer, Value};
use crate::inputs::Random;
use crate::wide::{Rounding, Wide};

pub const ALL_WIDTHS: &[usize] = &[1, 2, 3, 4, 8, 16];
pub const VECTORS: &[usize] = &[2, 3, 4, 8, 16];

/// The arguments of one call, as a reference sees them.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    /// The lanes of each argument in turn. For a collective function: the argument of each item.
    pub args: &'a [Value],
    /// For a collective function, which of the items this is.
    pub item: usize,
    /// The type of the first result, and its lanes.
    pub result: Number,
    pub lanes: usize,
    pub rounding: Rounding,
    /// Whether the call is on vectors, of which the arguments are one lane.
    pub is_vector: bool,
    /// Whether the device may flush subnormal results to zero.
    pub flushes: bool,
    /// Whether this is the function of CUDA or HIP, which promise only what C does.
    pub is_c: bool,
}

impl Call<'_> {
    pub fn wide(&self, index: usize) -> Wide {
        self.args[index].wide()
    }

    pub fn real(&self, index: usize) -> f64 {
        self.args[index].real()
    }

    pub fn integer(&self, index: usize) -> i128 {
        self.args[index].integer()
    }
}

type Reference = Box<dyn Fn(&Call) -> Vec<Answer> + Send + Sync>;

/// The items that call a collective function together.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Team {
    WorkGroup,
    SubGroup,
}

pub struct Function {
    pub name: String,
    /// The functions of one family and type are built together.
    pub family: &'static str,
    pub types: &'static [Number],
    pub overloads: Vec<Overload>,
    /// Gives an answer for each lane of each result.
    pub reference: Reference,
    /// OpenCL's bounds for `half`, `float` and `double`. `None` if OpenCL C has no such function.
    pub opencl: Option<[f64; 3]>,
    /// CUDA's bounds for `float` and `double`, if it has the function, and how it is called there.
    pub cuda: Option<([u32; 2], String)>,
    /// The bounds that ROCm's device library gives for `float` and `double`, where HIP has a function
    /// that OpenCL C lacks. For the others it gives those of OpenCL.
    pub hip: Option<[f64; 2]>,
    /// The extension or feature that a device must claim.
    pub needs: Option<&'static str>,
    /// Bends arbitrary arguments into those for which the function is defined or interesting.
    pub adjust: fn(&mut [Value], &mut Random),
    /// Whether subnormal numbers of a type may be flushed, given whether the device flushes them.
    pub may_flush: fn(Number, bool) -> bool,
    pub team: Option<Team>,
    /// For a sweep: the same function of the `double` `a`, if that is another call, and the largest
    /// magnitude for which it is defined.
    pub screen: Option<(String, f64)>,
}

#[derive(Clone)]
pub struct Overload {
    pub signature: String,
    /// An expression of the arguments `a`, `b`, `c` and `d`, or statements that set the result `r`.
    /// `{n}` is the suffix of the vector width and `{w}` its number. `{T}` is the type under test,
    /// and `{R}` and `{S}` are the types of the results `r` and `s`.
    pub call: String,
    pub widths: &'static [usize],
    pub rounding: Rounding,
    /// What tells it from the overloads that have the same types, such as an address space.
    pub note: &'static str,
}

impl Overload {
    pub fn new(signature: impl Into<String>, call: impl Into<String>) -> Self {
        let signature = signature.into();
        let has_lanes = signature.contains(|char: char| char.is_ascii_digit());
        let widths = match has_lanes {
            true => &[1],
            false if signature.contains('.') => VECTORS,
            false => ALL_WIDTHS,
        };
        Self {
            signature,
            call: call.into(),
            widths,
            rounding: Rounding::Nearest,
            note: "",
        }
    }

    /// The usual call of `name`. A result with a pointer is `s`.
    pub fn of(name: &str, signature: &str) -> Self {
        let (results, parameters) = signature
            .split_once("<-")
            .expect("a signature has an arrow");
        let mut args = ["a", "b", "c", "d"][..parameters.split_whitespace().count()].to_vec();
        args.extend(results.contains('*').then_some("&s"));
        Self::new(signature, format!("{name}({})", args.join(", ")))
    }

    pub fn at(self, widths: &'static [usize]) -> Self {
        Self { widths, ..self }
    }

    pub fn noted(self, note: &'static str) -> Self {
        Self { note, ..self }
    }

    /// The results and the parameters, when `number` is under test.
    pub fn operands(&self, number: Number) -> [Vec<Operand>; 2] {
        let sides = self.signature.split_once("<-");
        let sides: [_; 2] = sides.expect("a signature has an arrow").into();
        let operand = |word| Operand::parse(word, number);
        sides.map(|side| side.split_whitespace().map(operand).collect())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passing {
    Value,
    Pointer,
    Scalar,
    /// The call gets the memory, which begins this many elements past an aligned address.
    Memory(usize),
}

/// A parameter or a result.
#[derive(Clone, Copy)]
pub struct Operand {
    pub number: Number,
    pub lanes: usize,
    pub passing: Passing,
}

impl Operand {
    fn parse(word: &str, tested: Number) -> Self {
        let bare = word.trim_end_matches(['*', '.', '=', '+']);
        let name = bare.trim_end_matches(|char: char| char.is_ascii_digit());
        let integer = |size, signed: bool| Number::of_size(size).nth(usize::from(!signed));
        let number = match name {
            "T" => Some(tested),
            "S" | "U" => integer(tested.size(), name == "S"),
            "W" => integer(2 * tested.size(), tested.is_signed()),
            "I" => Some(Number::Int),
            _ => Number::named(name),
        };
        Self {
            number: number.expect("the table's types exist"),
            lanes: bare[name.len()..].parse().unwrap_or(1),
            passing: match &word[bare.len()..] {
                "*" => Passing::Pointer,
                "." => Passing::Scalar,
                "=" => Passing::Memory(0),
                "+" => Passing::Memory(1),
                _ => Passing::Value,
            },
        }
    }

    /// The bytes before its first element.
    pub fn skew(self) -> usize {
        match self.passing {
            Passing::Memory(elements) => elements * self.number.size(),
            _ => 0,
        }
    }
}

impl Function {
    /// A function of OpenCL C with exact results, and no overloads yet.
    pub fn new(
        name: impl Into<String>,
        types: &'static [Number],
        reference: impl Fn(&Call) -> Vec<Answer> + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            family: "",
            types,
            overloads: Vec::new(),
            reference: Box::new(reference),
            opencl: Some([0.0; 3]),
            cuda: None,
            hip: None,
            needs: None,
            adjust: |_, _| {},
            may_flush: |_, device_flushes| device_flushes,
            team: None,
            screen: None,
        }
    }

    /// Adds the overload with this signature, called as usual.
    pub fn takes(self, signature: &str) -> Self {
        let overload = Overload::of(&self.name, signature);
        self.with([overload])
    }

    pub fn with(mut self, overloads: impl IntoIterator<Item = Overload>) -> Self {
        self.overloads.extend(overloads);
        self
    }

    pub fn ulps(self, half: f64, float: f64, double: f64) -> Self {
        let opencl = Some([half, float, double]);
        Self { opencl, ..self }
    }

    /// CUDA has it too, with an `f` after the name for `float`.
    pub fn cuda(self, float: u32, double: u32) -> Self {
        let call = self.overloads[0].call.replacen('(', "{f}(", 1);
        self.cuda_as(&call, float, double)
    }

    pub fn cuda_as(self, call: &str, float: u32, double: u32) -> Self {
        let cuda = Some(([float, double], call.into()));
        Self { cuda, ..self }
    }

    pub fn hip(self, float: f64, double: f64) -> Self {
        let hip = Some([float, double]);
        Self { hip, ..self }
    }

    pub fn not_in_opencl(self) -> Self {
        let opencl = None;
        Self { opencl, ..self }
    }

    pub fn needs(self, claim: &'static str) -> Self {
        let needs = Some(claim);
        Self { needs, ..self }
    }

    pub fn adjust(self, adjust: fn(&mut [Value], &mut Random)) -> Self {
        Self { adjust, ..self }
    }

    pub fn may_flush(self, may_flush: fn(Number, bool) -> bool) -> Self {
        Self { may_flush, ..self }
    }

    /// It only moves numbers, so no device may flush them.
    pub fn moves_bits(self) -> Self {
        self.may_flush(|_, _| false)
    }

    /// Whether it makes one `float` of another within a bound, and so can be swept.
    pub fn can_be_swept(&self) -> bool {
        self.overloads[0].signature == "T <- T"
            && self.types.contains(&Number::Float)
            && self.team.is_none()
            && !self.name.starts_with("native_")
    }
}
