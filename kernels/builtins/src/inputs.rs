//! The arguments that a function is tried with: special values in every combination, then seeded
//! random ones.

use std::f64::consts::{FRAC_PI_2, LN_2, PI};

use harness_source::{Number, random_word};

use crate::answer::Value;
use crate::function::{Function, Operand, Passing};
use crate::wide::{Format, Wide};

/// The rows come in blocks of this many, which every vector width divides.
pub const BLOCK: usize = 48;

pub struct Random {
    seed: u64,
    drawn: u64,
}

impl Random {
    pub fn new(seed: u64) -> Self {
        Self { seed, drawn: 0 }
    }

    pub fn word(&mut self) -> u64 {
        self.drawn += 1;
        random_word(self.seed, self.drawn)
    }

    /// An integer from `low` to `high`, both included.
    pub fn integer(&mut self, low: i32, high: i32) -> i32 {
        low + (self.word() % (high - low + 1) as u64) as i32
    }

    /// A number between `-most` and `most`.
    pub fn real(&mut self, most: f64) -> f64 {
        self.word() as i64 as f64 / 2f64.powi(63) * most
    }

    /// A number of either sign, with an exponent from `low` to `high`.
    pub fn with_exponent(&mut self, low: i32, high: i32) -> f64 {
        let fraction = self.real(1.0);
        let significand = Wide::from(fraction + fraction.signum());
        significand.scale(self.integer(low, high)).to_f64()
    }

    /// Uniform bits would nearly all be huge or tiny, so this mixes several spreads.
    fn value(&mut self, number: Number) -> Value {
        let (word, kind) = (self.word(), self.integer(0, 7));
        if !number.is_floating() {
            let integer = match kind {
                0..=3 => word.into(),
                4 | 5 => (word as i64 >> self.integer(0, 63)).into(),
                6 => self.integer(-40, 40).into(),
                // These lie at or beside a tie when they become floating numbers.
                _ => {
                    let low = self.integer(0, 8 * number.size() as i32 - 1);
                    let tie = 1 << (low + [11, 24, 53][word as usize % 3]) | 1 << low;
                    tie + i128::from(self.integer(-1, 1))
                }
            };
            return Value::from_integer(number, integer);
        }
        let real = match kind {
            // A device need not have signalling NaNs.
            0 | 1 if number.real(word & number.mask()).is_nan() => f64::NAN,
            0 | 1 => number.real(word & number.mask()),
            2 => self.real(1.0),
            3 => self.real(12.0),
            4 => self.real(f64::from(Format::of(number).top) * 1.2),
            5 => (self.real(600.0).round()) / 4.0,
            6 => self.with_exponent(-30, 66.min(Format::of(number).top)),
            _ => 1.0 + self.with_exponent(-Format::of(number).precision, -1),
        };
        Value::from_real(number, real)
    }
}

/// The special values of a type. With more arguments there are fewer, since all are combined.
fn special_values(number: Number, arguments: usize) -> Vec<Value> {
    if !number.is_floating() {
        let half = 1 << (8 * number.size() - 1);
        let mut all = vec![0, 1, -1, 2, half - 1, half, half + 1];
        if arguments <= 2 {
            all.extend([-2, 3, -3, 4, 7, 8, 31, 32, 33, 127, -128, -149, 1023, -1074]);
        }
        if arguments == 1 {
            let powers = (0..8 * number.size()).map(|shift| 1 << shift);
            all.extend(powers.flat_map(|it| [it - 1, it, it + 1, -it, -it - 1]));
        }
        let value = |integer| Value::from_integer(number, integer);
        return all.into_iter().map(value).collect();
    }
    let format = Format::of(number);
    let (least, whole) = (number.real(1), 2f64.powi(format.precision));
    let beside = |real: f64| {
        let bits = number.nearest(real.min(format.largest()));
        [bits - 1, bits, bits + 1].map(|bits| number.real(bits))
    };
    let mut sizes = vec![0.0, least, 1.0, format.largest(), f64::INFINITY];
    if arguments <= 2 {
        sizes.extend([
            format.least_normal(),
            0.5,
            1.5,
            2.0,
            3.0,
            whole - 1.0,
            whole,
        ]);
        sizes.extend([beside(1.0)[0], beside(1.0)[2]]);
    }
    if arguments == 1 {
        sizes.extend([0.25, 0.75, 2.5, 3.5, 4.0, 10.0, whole / 2.0 - 0.5]);
        // Where results overflow or vanish, where integer types end, and where a `half` does.
        let ends = [
            format.top + 1,
            format.top - 1,
            format.top + format.precision - 1,
        ];
        let ends = ends.into_iter().map(f64::from);
        let edges = ends.flat_map(|end| [end, end * LN_2, end * 2f64.log10()]);
        let powers = [7, 8, 15, 16, 31, 32, 63, 64].map(|power| 2f64.powi(power));
        let edges = edges.chain(powers).chain(powers.map(|power| power - 0.5));
        let edges = edges.chain([format.least_normal(), 0.5, FRAC_PI_2, PI, whole / 2.0]);
        let of_half = [65504.0, 65520.0, 2049.0, 2051.0, 2f64.powi(-25).max(least)];
        sizes.extend(edges.chain(of_half).flat_map(beside));
    }
    let signed = sizes.into_iter().flat_map(|size| [size, -size]);
    let all = signed.chain([f64::NAN]);
    all.map(|real| Value::from_real(number, real)).collect()
}

/// The arguments of each call, as the lanes of each parameter in turn.
pub fn rows(function: &Function, of: &[Operand], random_rows: usize, seed: u64) -> Vec<Vec<Value>> {
    let lanes = of.iter().flat_map(|it| vec![*it; it.lanes]);
    let lanes: Vec<_> = lanes.collect();
    let special = |lane: &Operand| special_values(lane.number, lanes.len());
    let special: Vec<_> = lanes.iter().map(special).collect();
    let mut random = Random::new(seed);
    let mut rows = Vec::new();
    if lanes.len() <= 3 && function.team.is_none() {
        rows = special.iter().fold(vec![Vec::new()], |rows, values| {
            let longer = |row: &Vec<Value>, value: &Value| [&row[..], &[*value]].concat();
            let each = |row| values.iter().map(move |value| longer(row, value));
            rows.iter().flat_map(each).collect()
        });
    }
    // A row of wide vectors tries many numbers at once.
    let random_rows = random_rows.div_ceil(lanes.len().div_ceil(4));
    for _ in rows.len()..(rows.len() + random_rows.max(1)).next_multiple_of(BLOCK) {
        let value = |(lane, special): (&Operand, &Vec<Value>)| match random.integer(0, 15) {
            0 => special[random.word() as usize % special.len()],
            _ => random.value(lane.number),
        };
        rows.push(lanes.iter().zip(&special).map(value).collect());
    }
    for row in &mut rows {
        (function.adjust)(row, &mut random);
    }
    // A scalar beside vectors is the same for all their lanes.
    for block in rows.chunks_mut(BLOCK) {
        for lane in (0..lanes.len()).filter(|&lane| lanes[lane].passing == Passing::Scalar) {
            let scalar = block[0][lane];
            block.iter_mut().for_each(|row| row[lane] = scalar);
        }
    }
    rows
}
