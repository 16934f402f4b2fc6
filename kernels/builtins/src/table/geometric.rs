//! The common functions of floating numbers, and the geometric ones.

use harness_source::Number;

use super::FLOATS;
use crate::answer::Answer::{self, Exact, Real, Ulps, Undefined, Within};
use crate::answer::{UNBOUNDED, Value};
use crate::function::{Call, Function};
use crate::inputs::Random;
use crate::wide::{Format, Wide};

fn lanewise(name: &str, signatures: &[&str], of: fn(&Call) -> Answer) -> Function {
    let function = Function::new(name, FLOATS, move |it| vec![of(it)]);
    signatures.iter().fold(function, |all, it| all.takes(it))
}

#[rustfmt::skip]
pub fn common() -> Vec<Function> {
    vec![
        lanewise("clamp", &["T <- T T T", "T <- T T. T."], clamp).adjust(|args, _| order(&mut args[1..])),
        lanewise("degrees", &["T <- T"], |it| Real(it.wide(0) * 180.0 / Wide::pi())).ulps(2., 2., 2.),
        lanewise("max", &["T <- T T", "T <- T T."], |it| of_finite(it, it.wide(0).fmax(it.wide(1)))),
        lanewise("min", &["T <- T T", "T <- T T."], |it| of_finite(it, it.wide(0).fmin(it.wide(1)))),
        lanewise("mix", &["T <- T T T", "T <- T T T."], mix).adjust(to_unit_interval),
        lanewise("radians", &["T <- T"], |it| Real(it.wide(0) * Wide::pi() / 180.0)).ulps(2., 2., 2.),
        lanewise("sign", &["T <- T"], sign),
        lanewise("smoothstep", &["T <- T T T", "T <- T. T. T"], smoothstep)
            .adjust(|args, random| { to_unit_interval(args, random); order(&mut args[..2]) }),
        lanewise("step", &["T <- T T", "T <- T. T"], |it| Exact(if it.real(1) < it.real(0) { 0.0 } else { 1.0 }.into())),
    ]
}

/// Puts the lower of two numbers first.
pub fn order(pair: &mut [Value]) {
    if pair[0].wide() > pair[1].wide() {
        pair.swap(0, 1);
    }
}

/// A bound that is an absolute error can hold only for numbers of this size.
fn to_unit_interval(args: &mut [Value], random: &mut Random) {
    for arg in args
        .iter_mut()
        .filter(|arg| !(0.0..=1.0).contains(&arg.real()))
    {
        *arg = Value::from_real(arg.number, random.real(1.0).abs());
    }
}

fn of_finite(call: &Call, value: Wide) -> Answer {
    match call.args.iter().all(|arg| arg.real().is_finite()) {
        true => Ulps(value, 0.0),
        false => Undefined,
    }
}

fn clamp(call: &Call) -> Answer {
    match call.wide(1) <= call.wide(2) {
        true => Ulps(call.wide(0).fmax(call.wide(1)).fmin(call.wide(2)), 0.0),
        false => Undefined,
    }
}

fn sign(call: &Call) -> Answer {
    match call.real(0) {
        x if x.is_nan() => Ulps(Wide::ZERO, 0.0),
        x if x == 0.0 => Exact(x.into()),
        x => Exact(x.signum().into()),
    }
}

/// `mix` and `smoothstep` have a bound for `float` only.
fn within_for_float(call: &Call, value: Wide, most: f64) -> Answer {
    match call.result {
        Number::Float => Within(value, most.into()),
        _ => Ulps(value, UNBOUNDED),
    }
}

fn mix(call: &Call) -> Answer {
    let [x, y, share] = [0, 1, 2].map(|index| call.wide(index));
    within_for_float(call, x + (y - x) * share, 1e-3)
}

fn smoothstep(call: &Call) -> Answer {
    let [low, high, x] = [0, 1, 2].map(|index| call.wide(index));
    // The specification's own formula fails where the width is too small to divide by.
    if high - low < Format::of(call.result).least_normal() {
        return Undefined;
    }
    let t = ((x - low) / (high - low)).fmax(0.0).fmin(1.0);
    within_for_float(call, t * t * (-t * 2.0 + 3.0), 1e-5)
}

/// A function of vectors of one to four lanes, which stand for `N` in the signature.
fn of_vectors(name: &str, signature: &str, of: fn(&Call) -> Vec<Answer>) -> Function {
    let types = if name.starts_with("fast_") {
        &[Number::Float]
    } else {
        FLOATS
    };
    let widths = if name == "cross" { 3..=4 } else { 1..=4 };
    widths.fold(Function::new(name, types, of), |function, lanes| {
        function.takes(&signature.replace('N', &lanes.to_string()))
    })
}

#[rustfmt::skip]
pub fn geometric() -> Vec<Function> {
    // Each bound is a number of ULPs and a number more for each lane, for `half`, `float` and `double`.
    const FAST_DISTANCE: Growing = [(8191.5, 2.); 3];
    vec![
        of_vectors("cross", "TN <- TN TN", cross).adjust(moderate),
        of_vectors("dot", "T1 <- TN TN", dot).adjust(moderate),
        of_vectors("distance", "T1 <- TN TN", |it| length(it, &difference(it), [(0., 2.), (2.5, 2.), (5.5, 2.)])).adjust(alike),
        of_vectors("length", "T1 <- TN", |it| length(it, &lanes(it.args), [(0.25, 0.5), (2.75, 0.5), (5.5, 1.)])).adjust(alike),
        of_vectors("normalize", "TN <- TN", |it| normalize(it, [(1., 1.), (2., 1.), (4.5, 1.)])).adjust(alike),
        of_vectors("fast_distance", "T1 <- TN TN", |it| length(it, &difference(it), FAST_DISTANCE)).adjust(moderate),
        of_vectors("fast_length", "T1 <- TN", |it| length(it, &lanes(it.args), [(8191.5, 1.); 3])).adjust(moderate),
        of_vectors("fast_normalize", "TN <- TN", |it| normalize(it, [(8192., 1.); 3])).adjust(moderate),
    ]
}

type Growing = [(f64, f64); 3];

fn bound(call: &Call, bounds: Growing, lanes: usize) -> f64 {
    let (fixed, each) = bounds[call.result.size().ilog2() as usize - 1];
    fixed + each * lanes as f64
}

/// Numbers whose products neither overflow nor vanish.
fn moderate(args: &mut [Value], random: &mut Random) {
    for arg in args.iter_mut().filter(|arg| arg.real() != 0.0) {
        let most = Format::of(arg.number).top / 4;
        *arg = Value::from_real(arg.number, random.with_exponent(-most.min(8), most.min(8)));
    }
}

/// Gives most vectors lanes of about one size, which may be any, so that every lane counts.
fn alike(args: &mut [Value], random: &mut Random) {
    let top = Format::of(args[0].number).top;
    let exponent = random.integer(4 - top, top - 2);
    for arg in args.iter_mut().filter(|arg| arg.real().is_normal()) {
        *arg = Value::from_real(arg.number, random.with_exponent(exponent - 3, exponent));
    }
}

fn lanes(args: &[Value]) -> Vec<Wide> {
    args.iter().map(|arg| arg.wide()).collect()
}

fn both(call: &Call) -> [Vec<Wide>; 2] {
    <[_; 2]>::from(call.args.split_at(call.args.len() / 2)).map(lanes)
}

fn difference(call: &Call) -> Vec<Wide> {
    let [from, to] = both(call);
    from.into_iter().zip(to).map(|(x, y)| x - y).collect()
}

/// The square of the largest argument, in units of the type's epsilon. The specification gives that
/// of `float` for `double` too.
fn product_error(call: &Call) -> Wide {
    let most = call
        .args
        .iter()
        .fold(0.0, |most, arg| arg.real().abs().max(most));
    Wide::from(most * most).scale(1 - Format::of(call.result).precision.min(24))
}

fn cross(call: &Call) -> Vec<Answer> {
    let [p, q] = both(call);
    let lane = |i: usize, j: usize| Within(p[i] * q[j] - p[j] * q[i], product_error(call) * 3.0);
    [lane(1, 2), lane(2, 0), lane(0, 1), Ulps(Wide::ZERO, 0.0)][..call.lanes].into()
}

fn dot(call: &Call) -> Vec<Answer> {
    let [p, q] = both(call);
    let sum = p
        .iter()
        .zip(&q)
        .fold(Wide::ZERO, |sum, (x, y)| sum + *x * *y);
    vec![Within(sum, product_error(call) * (2 * p.len() - 1) as f64)]
}

fn magnitude(vector: &[Wide]) -> Wide {
    vector
        .iter()
        .fold(Wide::ZERO, |sum, x| sum + *x * *x)
        .sqrt()
}

fn length(call: &Call, vector: &[Wide], bounds: Growing) -> Vec<Answer> {
    vec![match vector.iter().all(|x| x.is_finite()) {
        true => Ulps(magnitude(vector), bound(call, bounds, vector.len())),
        false => Undefined,
    }]
}

fn normalize(call: &Call, bounds: Growing) -> Vec<Answer> {
    let mut vector = lanes(call.args);
    let is_infinite = |x: &Wide| x.abs() == f64::INFINITY;
    if vector.iter().any(is_infinite) {
        for x in &mut vector {
            *x = if is_infinite(x) {
                Wide::from(1.0).copysign(*x)
            } else {
                *x * 0.0
            };
        }
    }
    let (length, most) = (magnitude(&vector), bound(call, bounds, vector.len()));
    let lane = |x: Wide| Ulps(if length == 0.0 { x } else { x / length }, most);
    vector.into_iter().map(lane).collect()
}
