//! The host's `long double`, in which the references are worked out.
//!
//! It has at least 11 bits more than a `double`, and holds every 64-bit integer exactly. The
//! functions are those of the C library, so they owe nothing to the device under test.
#![allow(unsafe_code)]

use std::cmp::Ordering;
use std::ops;

use harness_source::Number;

#[repr(C, align(16))]
#[derive(Clone, Copy)]
pub struct Wide([u8; 16]);

// Any 16 bytes are a `long double`, and these functions touch nothing but their arguments.
unsafe extern "C" {
    safe fn harness_wide_from_double(x: f64, out: &mut Wide);
    safe fn harness_wide_to_double(x: &Wide) -> f64;
    safe fn harness_wide_less(x: &Wide, y: &Wide) -> i32;
    safe fn harness_wide_equal(x: &Wide, y: &Wide) -> i32;
    safe fn harness_wide_exponent(x: &Wide) -> i32;
    safe fn harness_wide_scale(x: &Wide, by: i32, out: &mut Wide);
}

/// Calls the function of `wide.c` that has this name.
macro_rules! call {
    ($name:ident, $x:expr, $y:expr) => {{
        unsafe extern "C" {
            #[link_name = concat!("harness_wide_", stringify!($name))]
            safe fn function(x: &Wide, y: &Wide, out: &mut Wide);
        }
        let mut out = Wide::ZERO;
        function(&$x, &$y, &mut out);
        out
    }};
}

macro_rules! functions {
    ($($one:ident)*; $($two:ident)*; $($operator:ident $method:ident)*) => {
        impl Wide {
            $(pub fn $one(self) -> Self { call!($one, self, self) })*
            $(pub fn $two(self, y: impl Into<Self>) -> Self { call!($two, self, y.into()) })*
        }
        $(impl<Y: Into<Wide>> ops::$operator<Y> for Wide {
            type Output = Self;
            fn $method(self, y: Y) -> Self { call!($method, self, y.into()) }
        })*
    };
}

functions! {
    abs acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp10 exp2 expm1 floor lgamma
    log log10 log1p log2 logb rint round sin sinh sqrt tan tanh tgamma trunc;
    atan2 copysign fmax fmin fmod hypot pow remainder;
    Add add Sub sub Mul mul Div div
}

impl ops::Neg for Wide {
    type Output = Self;
    fn neg(self) -> Self {
        call!(neg, self, self)
    }
}

impl From<f64> for Wide {
    fn from(x: f64) -> Self {
        let mut out = Self::ZERO;
        harness_wide_from_double(x, &mut out);
        out
    }
}

impl<Y: Into<Wide> + Copy> PartialEq<Y> for Wide {
    fn eq(&self, y: &Y) -> bool {
        harness_wide_equal(self, &(*y).into()) != 0
    }
}

impl<Y: Into<Wide> + Copy> PartialOrd<Y> for Wide {
    fn partial_cmp(&self, y: &Y) -> Option<Ordering> {
        let y: Self = (*y).into();
        if harness_wide_less(self, &y) != 0 {
            Some(Ordering::Less)
        } else if harness_wide_less(&y, self) != 0 {
            Some(Ordering::Greater)
        } else {
            (*self == y).then_some(Ordering::Equal)
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    Zero,
    Up,
    Down,
}

/// The shape of a floating type.
#[derive(Clone, Copy)]
pub struct Format {
    /// The bits of the significand, with the hidden one.
    pub precision: i32,
    /// The exponent of the largest number.
    pub top: i32,
}

impl Format {
    pub fn of(number: Number) -> Self {
        let (precision, top) = match number {
            Number::Half => (11, 15),
            Number::Float => (24, 127),
            _ => (53, 1023),
        };
        Self { precision, top }
    }

    pub fn least_normal(self) -> f64 {
        2f64.powi(1 - self.top)
    }

    pub fn largest(self) -> f64 {
        (2.0 - 2f64.powi(1 - self.precision)) * 2f64.powi(self.top)
    }

    /// The exponent of the last place of numbers with this exponent.
    pub fn last_place(self, exponent: i32) -> i32 {
        exponent.max(1 - self.top) + 1 - self.precision
    }
}

impl Wide {
    pub const ZERO: Self = Self([0; 16]);

    pub fn pi() -> Self {
        Self::from(-1.0).acos()
    }

    /// Exact for any integer of 64 bits.
    pub fn from_integer(x: i128) -> Self {
        Self::from((x >> 32) as f64).scale(32) + f64::from(x as u32)
    }

    /// The integer part. A number past 2^80 gives one that is at least that far from 0.
    pub fn to_integer(self) -> i128 {
        let whole = self.trunc().fmin(1e25).fmax(-1e25);
        let high = whole.to_f64();
        high as i128 + (whole - high).to_f64() as i128
    }

    pub fn to_f64(self) -> f64 {
        harness_wide_to_double(&self)
    }

    /// This times two to the power of `by`.
    pub fn scale(self, by: i32) -> Self {
        let mut out = Self::ZERO;
        harness_wide_scale(&self, by, &mut out);
        out
    }

    /// The exponent of a finite number. That of 0 is below all others.
    pub fn exponent(self) -> i32 {
        harness_wide_exponent(&self).max(-20_000)
    }

    pub fn is_nan(self) -> bool {
        self.to_f64().is_nan()
    }

    pub fn is_finite(self) -> bool {
        self.abs() < f64::INFINITY
    }

    pub fn recip(self) -> Self {
        Self::from(1.0) / self
    }

    pub fn is_odd(self) -> bool {
        self.abs().fmod(2.0) == 1.0
    }

    pub fn round_to_integer(self, rounding: Rounding) -> Self {
        match rounding {
            Rounding::Nearest => self.rint(),
            Rounding::Zero => self.trunc(),
            Rounding::Up => self.ceil(),
            Rounding::Down => self.floor(),
        }
    }

    /// The value that IEEE 754 rounds this to in a floating type.
    pub fn round_to(self, number: Number, rounding: Rounding) -> f64 {
        if !self.is_finite() {
            return self.to_f64();
        }
        let format = Format::of(number);
        let place = format.last_place(self.exponent());
        let whole = self.scale(-place).round_to_integer(rounding);
        let rounded = whole.scale(place).to_f64();
        if rounded.abs() <= format.largest() {
            return rounded;
        }
        match (rounding, rounded < 0.0) {
            (Rounding::Zero, _) | (Rounding::Up, true) | (Rounding::Down, false) => {
                format.largest().copysign(rounded)
            }
            _ => f64::INFINITY.copysign(rounded),
        }
    }

    pub fn nearest(self, number: Number) -> f64 {
        match number {
            Number::Double => self.to_f64(),
            _ => self.round_to(number, Rounding::Nearest),
        }
    }
}

#[cfg(test)]
mod tests {
    use harness_source::random_word;

    use super::*;

    #[test]
    fn rounding_agrees_with_the_processors_own() {
        for index in 0..20_000 {
            let word = random_word(1, index);
            let real = f64::from_bits(word >> 12 | (870 + index % 300) << 52 | word << 63);
            let rounded = Wide::from(real).round_to(Number::Float, Rounding::Nearest);
            assert_eq!(rounded.to_bits(), f64::from(real as f32).to_bits());
            let integer = Wide::from_integer((word as i64).into());
            assert_eq!(integer.to_integer(), (word as i64).into());
            assert_eq!(
                integer.nearest(Number::Float),
                f64::from(word as i64 as f32)
            );
        }
    }

    #[test]
    fn directed_rounding_stops_at_the_largest_number_and_keeps_a_zeros_sign() {
        let half = |x: f64, rounding| Wide::from(x).round_to(Number::Half, rounding);
        assert_eq!(half(1e9, Rounding::Zero), 65504.0);
        assert_eq!(half(-1e9, Rounding::Up), -65504.0);
        assert_eq!(half(65504.5, Rounding::Up), f64::INFINITY);
        assert_eq!(half(1e-30, Rounding::Up), 2f64.powi(-24));
        assert_eq!(half(-1e-30, Rounding::Up).to_bits(), (-0.0f64).to_bits());
    }
}
