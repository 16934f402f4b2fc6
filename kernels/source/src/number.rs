//! The number types of kernels: how one is read from text, stored, and shown.
//!
//! A value of any type travels as its bits, in the low end of a `u64`.

use std::fmt;

use clap::ValueEnum;
use half::f16;

/// Named as in OpenCL C.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, ValueEnum)]
pub enum Number {
    Char,
    Uchar,
    Short,
    Ushort,
    Int,
    Uint,
    Long,
    Ulong,
    Half,
    Float,
    Double,
}

impl Number {
    pub fn named(name: &str) -> Option<Self> {
        Self::from_str(name, false).ok()
    }

    /// The types of `size` bytes: the signed integer, the unsigned one, then any floating one.
    pub fn of_size(size: usize) -> impl Iterator<Item = Self> {
        let all = Self::value_variants().iter().copied();
        all.filter(move |number| number.size() == size)
    }

    pub fn size(self) -> usize {
        match self {
            Self::Char | Self::Uchar => 1,
            Self::Short | Self::Ushort | Self::Half => 2,
            Self::Int | Self::Uint | Self::Float => 4,
            Self::Long | Self::Ulong | Self::Double => 8,
        }
    }

    pub fn is_floating(self) -> bool {
        matches!(self, Self::Half | Self::Float | Self::Double)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::Char | Self::Short | Self::Int | Self::Long)
    }

    /// All of its bits set.
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - 8 * self.size())
    }

    /// Element `index` of an array.
    pub fn load(self, bytes: &[u8], index: usize) -> u64 {
        let (mut word, size) = ([0; 8], self.size());
        word[..size].copy_from_slice(&bytes[index * size..][..size]);
        u64::from_le_bytes(word)
    }

    /// Appends an element to an array. Bits that the type has no room for are dropped.
    pub fn push(self, bytes: &mut Vec<u8>, bits: u64) {
        bytes.extend_from_slice(&bits.to_le_bytes()[..self.size()]);
    }

    /// The value of an integer.
    pub fn integer(self, bits: u64) -> i128 {
        let negative = self.is_signed() && bits > self.mask() / 2;
        i128::from(bits) - i128::from(negative) * (i128::from(self.mask()) + 1)
    }

    /// The value of a floating number.
    pub fn real(self, bits: u64) -> f64 {
        match self {
            Self::Half => f16::from_bits(bits as u16).to_f64_const(),
            Self::Float => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// The floating number that is nearest to `value`.
    pub fn nearest(self, value: f64) -> u64 {
        match self {
            Self::Half => f16::from_f64_const(value).to_bits().into(),
            Self::Float => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    /// The gap from a finite floating number to the next one away from zero.
    pub fn ulp(self, bits: u64) -> f64 {
        let magnitude = bits & (self.mask() >> 1);
        match self.real(magnitude + 1) {
            next if next.is_finite() => next - self.real(magnitude),
            _ => self.real(magnitude) - self.real(magnitude - 1),
        }
    }

    /// Reads a literal. Hexadecimal digits without an exponent are the number's bits.
    pub fn parse(self, text: &str) -> Result<u64, String> {
        let text = text.trim();
        let lower = text.to_ascii_lowercase();
        let parsed = match lower.strip_prefix("0x") {
            Some(digits) if !digits.contains('p') => self.parse_bits(digits),
            _ if self.is_floating() => self.parse_floating(&lower),
            _ => self.parse_integer(&lower),
        };
        parsed.map_err(|why| format!("`{text}` is no {self}{why}"))
    }

    fn parse_bits(self, digits: &str) -> Result<u64, String> {
        let width = 2 * self.size();
        if self.is_floating() && digits.len() != width {
            return Err(format!(
                ": write its bits in {width} digits, or its value like 0x1.8p3"
            ));
        }
        let bits = u64::from_str_radix(digits, 16).ok();
        bits.filter(|bits| *bits <= self.mask())
            .ok_or(format!(", which has {width} hexadecimal digits"))
    }

    fn parse_integer(self, text: &str) -> Result<u64, String> {
        let most = i128::from(self.mask() >> u8::from(self.is_signed()));
        let least = if self.is_signed() { -most - 1 } else { 0 };
        match text.trim_end_matches(['u', 'l']).parse::<i128>() {
            Ok(value) if (least..=most).contains(&value) => Ok(value as u64 & self.mask()),
            _ => Err(format!(": a whole number from {least} to {most}")),
        }
    }

    fn parse_floating(self, text: &str) -> Result<u64, String> {
        if text.contains("inf") {
            let value = text.parse().map_err(|_| String::new())?;
            return Ok(self.nearest(value));
        }
        let text = text.strip_suffix('f').unwrap_or(text);
        let value = match self {
            _ if text.contains("0x") => hexf_parse::parse_hexf64(text, false).ok(),
            // Through a double it would be rounded twice.
            Self::Float => text.parse::<f32>().ok().map(f64::from),
            _ => text.parse().ok(),
        };
        let bits = self.nearest(value.ok_or("")?);
        if self.real(bits).is_infinite() {
            return Err(": it is too large".into());
        }
        Ok(bits)
    }

    /// In decimal and in hexadecimal. [`Self::parse`] reads either back.
    pub fn show(self, bits: u64) -> String {
        let decimal = match self {
            _ if !self.is_floating() => self.integer(bits).to_string(),
            _ if self.real(bits).is_nan() => "nan".into(),
            Self::Double => format!("{:?}", self.real(bits)),
            _ => format!("{:?}", self.real(bits) as f32),
        };
        let decimal = decimal.strip_suffix(".0").unwrap_or(&decimal);
        format!("{decimal} (0x{bits:0width$x})", width = 2 * self.size())
    }
}

/// Word `index` of SplitMix64 from `seed`. Tests rely on these numbers: they must never change.
pub fn random_word(seed: u64, index: u64) -> u64 {
    let state = seed.wrapping_add((index + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let state = (state ^ (state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let state = (state ^ (state >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    state ^ (state >> 31)
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[cfg(test)]
mod tests {
    use super::Number::*;

    #[test]
    fn literals_are_read_and_shown() {
        for (number, text, shown) in [
            (Char, "-128", "-128 (0x80)"),
            (Int, "0xFFFFFFFF", "-1 (0xffffffff)"),
            (Uint, " 7u", "7 (0x00000007)"),
            (Float, "0.1f", "0.1 (0x3dcccccd)"),
            (Float, "-0", "-0 (0x80000000)"),
            (Float, "-0x1.8p1", "-3 (0xc0400000)"),
            (Float, "0x7fc00001", "nan (0x7fc00001)"),
            (Float, "-INF", "-inf (0xff800000)"),
            // Just over a tie, by less than a double can tell.
            (Float, "16777217.000000000001", "16777218 (0x4b800001)"),
            (Half, "65504", "65504 (0x7bff)"),
            (Double, "0x1p-1074", "5e-324 (0x0000000000000001)"),
        ] {
            assert_eq!(number.show(number.parse(text).unwrap()), shown);
        }
    }

    #[test]
    fn a_literal_that_does_not_fit_is_refused() {
        for (number, text) in [
            (Char, "128"),
            (Uint, "-1"),
            (Int, "1.5"),
            (Uchar, "0x100"),
            (Float, "0x10"),
            (Float, "1e39"),
            (Half, "65520"),
            (Double, ""),
        ] {
            assert!(number.parse(text).is_err(), "{text} as {number}");
        }
    }
}
