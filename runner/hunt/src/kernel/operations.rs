//! The integer types, and the operations that expressions are made of.
//!
//! Every operation is defined for all values of its operands, which are converted to the types that
//! it names. So any expression may stand in the place of any other.

use super::construct::{BUILT_IN, DIVISION, FLOAT, NARROW, SHIFT};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Char,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
}

use Type::*;

impl Type {
    pub const ALL: [Self; 8] = [Char, UChar, Short, UShort, Int, UInt, Long, ULong];

    pub fn name(self) -> &'static str {
        [
            "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong",
        ][self as usize]
    }

    pub fn bits(self) -> u32 {
        8 << (self as u32 / 2)
    }

    pub fn unsigned(self) -> Self {
        Self::ALL[self as usize | 1]
    }

    /// The type in which C calculates with this one.
    pub fn promoted(self) -> Self {
        if self.bits() < 32 { Int } else { self }
    }
}

/// The type of an operand or of a result, given the type that an operation is used at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Same,
    Promoted,
    /// Unsigned and not promoted to `int`, so that it wraps around and cannot overflow.
    Wrapping,
    Is(Type),
    /// An operand that is not converted, or a result whose type differs between C and C++.
    Open,
}

use Role::*;

impl Role {
    pub fn at(self, used_at: Type) -> Option<Type> {
        match self {
            Same => Some(used_at),
            Promoted => Some(used_at.promoted()),
            Wrapping => Some(used_at.promoted().unsigned()),
            Is(fixed) => Some(fixed),
            Open => None,
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Operation {
    /// `{0}` is an operand, `{type}` the type's name, and `{top}` the number of its highest bit.
    pub text: &'static str,
    pub operands: &'static [Role],
    pub result: Role,
    pub construct: Option<&'static str>,
}

const fn plain(text: &'static str, operands: &'static [Role], result: Role) -> Operation {
    Operation {
        text,
        operands,
        result,
        construct: None,
    }
}

const fn of(
    construct: &'static str,
    text: &'static str,
    operands: &'static [Role],
    result: Role,
) -> Operation {
    Operation {
        text,
        operands,
        result,
        construct: Some(construct),
    }
}

const fn built_in(text: &'static str) -> Operation {
    of(BUILT_IN, text, &[Same, Same], Same)
}

pub const ADD: &Operation = &plain("{0} + {1}", &[Wrapping, Wrapping], Wrapping);
pub const MULTIPLY: &Operation = &plain("{0} * {1}", &[Wrapping, Wrapping], Wrapping);
pub const CONVERT: &Operation = &plain("{0}", &[Same], Same);
pub const SHIFT_RIGHT: &Operation = &of(SHIFT, "{0} >> ({1} & {top})", &[Same, Is(UInt)], Promoted);
pub const HIGH_HALF: &Operation = &plain("{0} >> 32", &[Is(ULong)], Is(ULong));
pub const LESS: &Operation = &plain("{0} < {1}", &[Same, Same], Open);
pub const IS_ZERO: &Operation = &plain("{0} == 0", &[Same], Open);

/// Conditions that hold for a good share of all values.
pub const CONDITIONS: &[&Operation] = &[
    &plain("{0} & 1", &[Same], Promoted),
    &plain("{0} % 2 == 0", &[Is(UInt)], Open),
    &plain("{0} % 3 == 0", &[Is(UInt)], Open),
    &plain("{0} % 3 != 1", &[Is(UInt)], Open),
    LESS,
];

/// Those that mean for each lane of a vector what they mean for a scalar.
pub const LANEWISE: &[&Operation] = &[
    ADD,
    MULTIPLY,
    &plain("{0} - {1}", &[Wrapping, Wrapping], Wrapping),
    &plain("{0} ^ {1}", &[Same, Same], Promoted),
    &plain("{0} | {1}", &[Same, Same], Promoted),
    &plain("{0} & ~{1}", &[Same, Same], Promoted),
    &built_in("min({0}, {1})"),
    &built_in("max({0}, {1})"),
    &built_in("add_sat({0}, {1})"),
    &built_in("sub_sat({0}, {1})"),
    &built_in("hadd({0}, {1})"),
    &built_in("rhadd({0}, {1})"),
    &built_in("mul_hi({0}, {1})"),
    &built_in("rotate({0}, {1})"),
];

pub const SCALAR: &[&Operation] = &[
    ADD,
    CONVERT,
    LESS,
    &plain("{0} ? {1} : {2}", &[Open, Same, Same], Open),
    SHIFT_RIGHT,
    &of(
        SHIFT,
        "{0} << ({1} & {top})",
        &[Wrapping, Is(UInt)],
        Wrapping,
    ),
    &of(
        DIVISION,
        "{0} / (int)({1} % 13 + 1)",
        &[Same, Is(UInt)],
        Promoted,
    ),
    &of(
        DIVISION,
        "{0} % (int)({1} % 13 + 1)",
        &[Same, Is(UInt)],
        Promoted,
    ),
    &of(DIVISION, "{0} / ({1} | 1)", &[Wrapping, Wrapping], Wrapping),
    &of(DIVISION, "{0} / 7", &[Same], Promoted),
    &of(DIVISION, "{0} % 16", &[Same], Promoted),
    &of(NARROW, "{0} * {1}", &[Is(Short), Is(Short)], Is(Int)),
    &of(NARROW, "{0} - {1}", &[Is(UChar), Is(Char)], Is(Int)),
    &of(NARROW, "{0} > {1}", &[Is(Char), Is(UInt)], Open),
    &of(NARROW, "{0} << 16 | {1}", &[Is(UInt), Is(UShort)], Is(UInt)),
    &of(BUILT_IN, "clz({0})", &[Same], Same),
    &of(BUILT_IN, "popcount({0})", &[Same], Same),
    &of(BUILT_IN, "abs({0})", &[Same], Open),
    &of(BUILT_IN, "abs_diff({0}, {1})", &[Same, Same], Open),
    &of(BUILT_IN, "convert_{type}_sat({0})", &[Is(Int)], Same),
    // This has at most 24 bits, so it is exact whether it is fused or not.
    &of(
        FLOAT,
        "(int)((float){0} * {1} + {2})",
        &[Is(Short), Is(Char), Is(Short)],
        Is(Int),
    ),
    &of(FLOAT, "(int)floor({0} * 0.25f)", &[Is(Short)], Is(Int)),
    &of(FLOAT, "(int)rint({0} * 0.5f)", &[Is(Short)], Is(Int)),
    &of(
        FLOAT,
        "(int)fmin((float){0}, {1} * 0.5f)",
        &[Is(Short), Is(Short)],
        Is(Int),
    ),
    // These are correctly rounded, and the integer result keeps them from being fused.
    &of(FLOAT, "as_uint((float){0})", &[Same], Is(UInt)),
    &of(
        FLOAT,
        "as_uint((float){0} + (float){1})",
        &[Is(Int), Is(Int)],
        Is(UInt),
    ),
    &of(
        FLOAT,
        "as_uint((float){0} * (float){1})",
        &[Is(Int), Is(Int)],
        Is(UInt),
    ),
];

/// The atomic operations. Each has a cell of its own, so their order does not matter.
pub const ATOMICS: [&str; 5] = ["add", "xor", "or", "min", "max"];
