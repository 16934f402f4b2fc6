//! Whether results are as they should be, and how those that are not are shown.
//!
//! Without a tolerance the bits must be equal, so 0 is not -0. With one, the two zeros are equal.
//! Either way any NaN matches any NaN and nothing else, and an infinity matches only itself. No
//! tolerance covers an element that was never written.

use std::fmt::Write;

use harness_backend::trace;
use harness_source::Number;

use super::memory::BLANK;
use super::plan::Inspection;

/// How many wrong elements are shown.
const SHOWN: usize = 8;

/// How far off a floating result may be. Being within either is enough.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tolerance {
    pub ulp: Option<f64>,
    pub abs: Option<f64>,
}

impl Tolerance {
    fn accepts(self, number: Number, wanted: u64, found: u64) -> bool {
        // A blank `float` or `double` is a tiny number, which is within any `--abs` of 0.
        let is_blank = number.size() > 2 && [wanted, found].contains(&blank(number));
        if wanted == found || !number.is_floating() || is_blank {
            return wanted == found;
        }
        let Some(ulps) = distance(number, wanted, found) else {
            return number.real(wanted).is_nan() && number.real(found).is_nan();
        };
        let gap = (number.real(found) - number.real(wanted)).abs();
        self.ulp.is_some_and(|most| ulps <= most) || self.abs.is_some_and(|most| gap <= most)
    }

    /// The end of a sentence about a comparison of such numbers.
    fn phrase(self, number: Number) -> String {
        match (self.ulp, self.abs) {
            _ if !number.is_floating() => String::new(),
            (None, None) => String::new(),
            (Some(ulp), None) => format!(" within {ulp} ULP"),
            (None, Some(abs)) => format!(" within {abs}"),
            (Some(ulp), Some(abs)) => format!(" within {ulp} ULP or {abs}"),
        }
    }
}

/// How far apart two finite floating numbers are, in units in the last place of `wanted`.
fn distance(number: Number, wanted: u64, found: u64) -> Option<f64> {
    let (from, to) = (number.real(wanted), number.real(found));
    let finite = number.is_floating() && from.is_finite() && to.is_finite();
    finite.then(|| (to - from).abs() / number.ulp(wanted))
}

/// The right values, and where they are from.
pub struct Standard<'a> {
    pub bytes: &'a [u8],
    /// Stands before a right value: `expected`, `host has`.
    pub claim: &'a str,
    /// Follows "match": `the expected values`, `host`.
    pub origin: &'a str,
}

/// A line that says what matches, or else the first elements that do not.
pub fn compare(of: &Inspection, standard: &Standard, found: &[u8]) -> Result<String, String> {
    let (name, number, count) = (&of.name, of.number, of.elements.len());
    let (origin, within) = (standard.origin, of.tolerance.phrase(number));
    let pair = |index| {
        (
            number.load(standard.bytes, index),
            number.load(found, index),
        )
    };
    let suspects = if standard.bytes == found { 0 } else { count };
    let mut wrong = (0..suspects).filter(|&index| {
        let (wanted, found) = pair(index);
        !of.tolerance.accepts(number, wanted, found)
    });
    let shown: Vec<_> = wrong.by_ref().take(SHOWN).collect();
    if number.is_floating() {
        let (size, Tolerance { ulp, abs }) = (number.size(), of.tolerance);
        let within = trace::Closeness { size, ulp, abs };
        trace::expect_close(name, found, standard.bytes, within, shown.is_empty());
    } else {
        trace::expect(name, found, standard.bytes);
    }
    if shown.is_empty() {
        return Ok(format!("{name}: {count} of {count} match {origin}{within}"));
    }
    let mut text = String::new();
    for &index in &shown {
        let (wanted, found) = pair(index);
        let (at, claim) = (of.elements.start + index, standard.claim);
        let remark = remark(number, wanted, found);
        let (wanted, found) = (number.show(wanted), number.show(found));
        writeln!(
            text,
            "{name}[{at}]: {claim} {wanted}, found {found}{remark}"
        )
        .unwrap();
    }
    let wrong = shown.len() + wrong.count();
    Err(format!(
        "{text}{name}: {wrong} of {count} do not match {origin}{within}"
    ))
}

fn blank(number: Number) -> u64 {
    u64::from_le_bytes([BLANK; 8]) & number.mask()
}

/// The `half`s that look blank and are not as they should be. One in 65,536 results has those bits,
/// so a tolerance accepts them for now.
pub fn doubtful_elements(of: &Inspection, wanted: &[u8], found: &[u8]) -> Vec<usize> {
    let number = of.number;
    let count = if number == Number::Half {
        of.elements.len()
    } else {
        0
    };
    let is_blank = |bytes, index| number.load(bytes, index) == blank(number);
    let all = 0..count;
    all.filter(|&index| is_blank(found, index) && !is_blank(wanted, index))
        .collect()
}

fn remark(number: Number, wanted: u64, found: u64) -> String {
    // One byte is too likely to be the blank by chance.
    if number.size() > 1 && found == blank(number) {
        return ", as if never written".into();
    }
    match distance(number, wanted, found) {
        None => String::new(),
        Some(0.0) => ", the other zero".into(),
        Some(ulps @ ..1e9) => format!(", {} ULP off", (ulps * 100.0).ceil() / 100.0),
        Some(ulps) => format!(", {ulps:.1e} ULP off"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rules_for_floats_hold() {
        let exact = Tolerance::default();
        let ulp = |most| Tolerance {
            ulp: Some(most),
            abs: None,
        };
        let abs = |most| Tolerance {
            ulp: None,
            abs: Some(most),
        };
        for (tolerance, wanted, found, accepted) in [
            (exact, "nan", "0xffc00001", true),
            (exact, "0", "-0", false),
            (exact, "1", "0x3f800001", false),
            (ulp(0.0), "0", "-0", true),
            (ulp(0.0), "1", "0x3f7fffff", false),
            (ulp(0.5), "1", "0x3f7fffff", true),
            (ulp(2.5), "1", "0x3f800002", true),
            (ulp(2.5), "1", "0x3f800003", false),
            (ulp(2.0), "0x00000001", "0x80000001", true),
            (ulp(1.0), "0x7f7fffff", "0x7f7ffffd", false),
            (ulp(1e30), "0x7f7fffff", "inf", false),
            (ulp(1e30), "inf", "-inf", false),
            (abs(1e30), "1", "nan", false),
            (abs(1e30), "nan", "1", false),
            (abs(0.25), "1", "1.25", true),
            (abs(0.25), "1", "0.7", false),
        ] {
            let bits = |text| Number::Float.parse(text).unwrap();
            let verdict = tolerance.accepts(Number::Float, bits(wanted), bits(found));
            assert_eq!(verdict, accepted, "{wanted}, {found}, {tolerance:?}");
        }
        assert!(!abs(5.0).accepts(Number::Int, 1, 2));
    }
}
