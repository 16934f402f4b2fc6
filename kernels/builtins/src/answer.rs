//! What a specification allows as a result, and how a device's result is held against that.

use harness_source::Number;

use crate::wide::{Format, Wide};

/// A number of any type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Value {
    pub number: Number,
    pub bits: u64,
}

impl Value {
    pub fn from_real(number: Number, real: f64) -> Self {
        let bits = number.nearest(real);
        Self { number, bits }
    }

    /// An integer that is out of the type's range wraps around.
    pub fn from_integer(number: Number, integer: i128) -> Self {
        let bits = integer as u64 & number.mask();
        Self { number, bits }
    }

    pub fn integer(self) -> i128 {
        self.number.integer(self.bits)
    }

    pub fn real(self) -> f64 {
        self.number.real(self.bits)
    }

    /// Its exact value, whether it is an integer or a floating number.
    pub fn wide(self) -> Wide {
        match self.number.is_floating() {
            true => self.real().into(),
            false => Wide::from_integer(self.integer()),
        }
    }

    pub fn top_bit(self) -> bool {
        self.bits > self.number.mask() >> 1
    }

    pub fn is_subnormal(self) -> bool {
        let below = Format::of(self.number).least_normal();
        self.number.is_floating() && self.real() != 0.0 && self.real().abs() < below
    }

    /// The place of a floating number among all those of its type. Both zeros are at 0.
    pub fn rank(self) -> i128 {
        let magnitude = i128::from(self.bits & self.number.mask() >> 1);
        if self.top_bit() {
            -magnitude
        } else {
            magnitude
        }
    }

    pub fn show(self) -> String {
        self.number.show(self.bits)
    }
}

/// How far off a function's result may be.
#[derive(Clone, Copy, PartialEq)]
pub enum Bound {
    /// Units in the last place from the true value, as OpenCL counts. 0 means correctly rounded.
    Ulps(f64),
    /// Numbers of the type from the correctly rounded value, as CUDA counts.
    Steps(u32),
}

/// The bound of a function whose accuracy the specification leaves open.
pub const UNBOUNDED: f64 = f64::INFINITY;
/// More than the error of a reference, in units in the last place of a `double`.
const REFERENCE_ERROR: f64 = 0.01;

#[derive(Clone)]
pub enum Answer {
    /// The specification allows anything.
    Undefined,
    /// This, wrapped around into the result's type.
    Integer(i128),
    /// Any integer but 0, or else 0.
    Truth(bool),
    /// An integer with the sign of this one, and with this many of its low bits.
    Quotient(i128, u32),
    /// This, correctly rounded. A zero must have its sign.
    Exact(Wide),
    /// This, within the function's bound.
    Real(Wide),
    /// This, within so many units in the last place. The two zeros are equal.
    Ulps(Wide, f64),
    /// The first, within the second.
    Within(Wide, Wide),
    Either(Box<[Answer; 2]>),
}

/// The ways in which a result can be wrong. Rules for known failures match their descriptions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flaw {
    Unwritten,
    Overrun,
    Ids,
    Screen,
    Value,
    Accuracy,
    SpecialValue,
    ZeroSign,
}

impl Flaw {
    pub fn description(self) -> &'static str {
        match self {
            Self::Unwritten => "a result never written",
            Self::Overrun => "a write out of bounds",
            Self::Ids => "ids that make no team",
            Self::Screen => "a counterpart in double that is too far off to screen it",
            Self::Value => "a wrong value",
            Self::Accuracy => "an error over the bound",
            Self::SpecialValue => "a wrong special value",
            Self::ZeroSign => "a zero of the wrong sign",
        }
    }
}

/// How far `found` is from `wanted`, in units in the last place as OpenCL defines them. A correctly
/// rounded result counts as 0.
pub fn ulp_error(wanted: Wide, found: Value) -> f64 {
    let (format, real) = (Format::of(found.number), found.real());
    let nearest = wanted.nearest(found.number);
    if nearest == real || nearest.is_nan() && real.is_nan() {
        return 0.0;
    }
    if real.is_nan() || !wanted.is_finite() {
        return f64::INFINITY;
    }
    // An infinity stands for the number that would follow the largest one.
    let real = match real.is_infinite() {
        true => Wide::from(real.signum()).scale(format.top + 1),
        false => real.into(),
    };
    // The nearest other number to a power of two is the one below it.
    let exponent = wanted.exponent();
    let is_power = wanted.abs().scale(-exponent) == 1.0;
    let place = format.last_place((exponent - i32::from(is_power)).min(format.top));
    (real - wanted).abs().scale(-place).to_f64()
}

impl Answer {
    pub fn either(first: Self, second: Self) -> Self {
        Self::Either(Box::new([first, second]))
    }

    /// That very value.
    pub fn same_as(value: Value) -> Self {
        match value.number.is_floating() {
            true => Self::Exact(value.wide()),
            false => Self::Integer(value.integer()),
        }
    }

    /// The error in units in the last place if `found` is allowed. `flushes` says that a result
    /// below the normal numbers may become either zero.
    pub fn judge(&self, found: Value, bound: Bound, flushes: bool) -> Result<f64, Flaw> {
        let holds = |right: bool, flaw| if right { Ok(0.0) } else { Err(flaw) };
        let within = |wanted: Wide, is_allowed: &dyn Fn(f64) -> bool| {
            let error = ulp_error(wanted, found);
            match is_allowed(error) {
                true => Ok(error),
                false if found.real().is_nan() || !wanted.is_finite() => Err(Flaw::SpecialValue),
                false => Err(Flaw::Accuracy),
            }
        };
        let ulps = |wanted, most: f64| {
            let is_double = found.number == Number::Double;
            let slack = if is_double { REFERENCE_ERROR } else { 0.0 };
            within(wanted, &|error| error <= most + slack)
        };
        if flushes && found.real() == 0.0 && self.is_subnormal(found.number) {
            return Ok(0.0);
        }
        match (self, bound) {
            (Self::Undefined, _) => Ok(0.0),
            (&Self::Integer(wanted), _) => holds(
                Value::from_integer(found.number, wanted) == found,
                Flaw::Value,
            ),
            (&Self::Truth(wanted), _) => holds((found.bits != 0) == wanted, Flaw::Value),
            (&Self::Quotient(wanted, bits), _) => {
                let low = |integer: i128| integer % (1 << bits);
                holds(low(found.integer()) == low(wanted), Flaw::Value)
            }
            (&Self::Exact(wanted), _) => judge_exactly(wanted, found),
            (&Self::Real(wanted), Bound::Ulps(0.0) | Bound::Steps(0))
            | (&Self::Ulps(wanted, 0.0), _) => match judge_exactly(wanted, found) {
                Err(Flaw::ZeroSign) => Ok(0.0),
                verdict => verdict,
            },
            (&Self::Real(wanted), Bound::Ulps(most)) | (&Self::Ulps(wanted, most), _) => {
                ulps(wanted, most)
            }
            (&Self::Real(wanted), Bound::Steps(most)) => {
                let nearest = Value::from_real(found.number, wanted.nearest(found.number));
                let steps = (nearest.rank() - found.rank()).abs();
                within(wanted, &|error| {
                    error == 0.0 || error.is_finite() && steps <= most.into()
                })
            }
            (&Self::Within(wanted, most), _) => {
                holds((wanted - found.real()).abs() <= most, Flaw::Accuracy)
            }
            (Self::Either(both), _) => {
                let [first, second] = &**both;
                let judge = |answer: &Self| answer.judge(found, bound, flushes);
                judge(first).or_else(|flaw| judge(second).map_err(|_| flaw))
            }
        }
    }

    fn real(&self) -> Option<Wide> {
        match *self {
            Self::Exact(real) | Self::Real(real) | Self::Ulps(real, _) | Self::Within(real, _) => {
                Some(real)
            }
            _ => None,
        }
    }

    fn is_subnormal(&self, number: Number) -> bool {
        let below = Format::of(number).least_normal();
        self.real().is_some_and(|it| it != 0.0 && it.abs() < below)
    }

    /// The error of `found` in units in the last place, if this gives a floating value.
    pub fn error(&self, found: Value) -> Option<f64> {
        self.real().map(|real| ulp_error(real, found))
    }

    /// Whether `blank` lies within this only because the bound is absolute or missing.
    pub fn would_accept_a_blank(&self, blank: Value) -> bool {
        self.error(blank).is_some_and(|error| error > 1e5)
    }

    /// Whether any result could be wrong.
    pub fn demands_something(&self, bound: Bound) -> bool {
        !matches!(
            (self, bound),
            (Self::Undefined | Self::Ulps(_, UNBOUNDED), _)
                | (Self::Real(_), Bound::Ulps(UNBOUNDED))
        )
    }

    /// `expected …, found …`.
    pub fn contrast(&self, found: Value, bound: Bound) -> String {
        let off = match self
            .error(found)
            .filter(|off| *off > 0.0 && off.is_finite())
        {
            Some(off @ ..1e9) => format!(", {:.2} ULP off", (off * 100.0).ceil() / 100.0),
            Some(off) => format!(", {off:.1e} ULP off"),
            None => String::new(),
        };
        let wanted = self.show(found.number, bound);
        format!("expected {wanted}, found {}{off}", found.show())
    }

    fn show(&self, number: Number, bound: Bound) -> String {
        let real = |real: &Wide| Value::from_real(number, real.nearest(number)).show();
        match (self, bound) {
            (Self::Undefined, _) => "anything".into(),
            (&Self::Integer(it), _) => Value::from_integer(number, it).show(),
            (Self::Truth(it), _) => it.to_string(),
            (Self::Quotient(it, bits), _) => format!("the sign and the low {bits} bits of {it}"),
            (Self::Exact(it), _) => real(it),
            (&Self::Real(it), Bound::Ulps(most)) | (&Self::Ulps(it, most), _) => {
                format!("{} within {most} ULP", real(&it))
            }
            (Self::Real(it), Bound::Steps(most)) => format!("{} within {most} ULP", real(it)),
            (Self::Within(it, most), _) => format!("{} within {:.2e}", real(it), most.to_f64()),
            (Self::Either(both), _) => both
                .each_ref()
                .map(|it| it.show(number, bound))
                .join(" or "),
        }
    }
}

fn judge_exactly(wanted: Wide, found: Value) -> Result<f64, Flaw> {
    let (wanted, found) = (wanted.nearest(found.number), found.real());
    if wanted.to_bits() == found.to_bits() || wanted.is_nan() && found.is_nan() {
        Ok(0.0)
    } else if wanted == found {
        Err(Flaw::ZeroSign)
    } else if wanted.is_finite() && found.is_finite() {
        Err(Flaw::Value)
    } else {
        Err(Flaw::SpecialValue)
    }
}

#[cfg(test)]
mod tests {
    use super::Answer::*;
    use super::*;

    #[test]
    fn each_kind_of_answer_accepts_what_it_should_and_no_more() {
        let (one, step) = (Wide::from(1.0), f64::from(f32::EPSILON));
        let (tiny, most) = (Wide::from(1e-40), f64::from(f32::MAX));
        let (two, steps) = (Bound::Ulps(2.0), Bound::Steps(2));
        for (index, (answer, bound, found, flushes, flaw)) in [
            (Real(one * 1.5), two, 1.5 + 2.0 * step, false, None),
            (
                Real(one * 1.5),
                two,
                1.5 + 3.0 * step,
                false,
                Some(Flaw::Accuracy),
            ),
            // Below a power of two the numbers lie twice as close.
            (Real(one), two, 1.0 + step, false, None),
            (
                Real(one),
                two,
                1.0 + 2.0 * step,
                false,
                Some(Flaw::Accuracy),
            ),
            (Real(one), steps, 1.0 + 2.0 * step, false, None),
            (
                Real(one),
                steps,
                1.0 - 1.5 * step,
                false,
                Some(Flaw::Accuracy),
            ),
            (Real(one), two, f64::NAN, false, Some(Flaw::SpecialValue)),
            (Real(most.into()), two, f64::INFINITY, false, None),
            (
                Real(one * 3e38),
                two,
                f64::INFINITY,
                false,
                Some(Flaw::Accuracy),
            ),
            (Real(one * 1e60), two, most, false, Some(Flaw::Accuracy)),
            (Real(tiny), two, 0.0, false, Some(Flaw::Accuracy)),
            (Real(tiny), two, -0.0, true, None),
            (Exact(Wide::ZERO), two, -0.0, true, Some(Flaw::ZeroSign)),
            (Exact(one), two, 1.0 + step, false, Some(Flaw::Value)),
            (Ulps(Wide::ZERO, 0.0), two, -0.0, false, None),
            (
                Within(one, one / 4.0),
                two,
                1.5,
                false,
                Some(Flaw::Accuracy),
            ),
            (Within(one, one), two, f64::NAN, false, Some(Flaw::Accuracy)),
        ]
        .into_iter()
        .enumerate()
        {
            let found = Value::from_real(Number::Float, found);
            assert_eq!(answer.judge(found, bound, flushes).err(), flaw, "{index}");
        }
    }
}
