//! The math functions. `ulps` gives OpenCL's bounds for `half`, `float` and `double`, and `cuda` gives
//! CUDA's for `float` and `double`.

use harness_source::Number;

use super::FLOATS;
use crate::answer::Answer::{self, Exact, Integer, Quotient, Real, Ulps, Undefined};
use crate::answer::{UNBOUNDED, Value};
use crate::function::{Call, Function, Overload};
use crate::inputs::Random;
use crate::wide::{Format, Wide};

fn nan() -> Wide {
    f64::NAN.into()
}

/// The answer for a true value. C99's annex F and OpenCL prescribe each result that is 0, infinite
/// or NaN, and each that can be represented where an argument is 0 or infinite.
fn answer(call: &Call, value: Wide) -> Answer {
    let is_edge = |real: Wide| real == 0.0 || !real.is_finite();
    let at_edge = || call.args.iter().any(|arg| is_edge(arg.wide()));
    match is_edge(value) || at_edge() && value == value.nearest(call.result) {
        true => Exact(value),
        false => Real(value),
    }
}

/// For a function that is 0 only in the limit. A 0 at finite arguments is an underflow of the
/// reference, and no prescribed result.
fn vanishing(value: Wide, args: &[Wide]) -> Wide {
    match value == 0.0 && args.iter().all(|arg| arg.is_finite() && *arg != 0.0) {
        true => Wide::from(1.0).scale(-16_000).copysign(value),
        false => value,
    }
}

fn general(name: &str, signature: &str, of: fn(&Call) -> Vec<Answer>) -> Function {
    let function = Function::new(name, FLOATS, of).takes(signature);
    if !signature.contains('*') {
        return function;
    }
    // The pointer may be to each address space.
    let call = |pointer| function.overloads[0].call.replace("&s", pointer);
    let global = format!(
        "r = {}; s = ((global {{S}} *)out1)[i];",
        call("(global {S} *)out1 + i")
    );
    let local = format!(
        "r = {}; s = *(local {{S}} *)scratch;",
        call("(local {S} *)scratch")
    );
    let others = [(global, "global"), (local, "local")];
    function
        .with(others.map(|(call, space)| Overload::new(signature, call).at(&[1, 4]).noted(space)))
}

pub fn one(name: &str, of: fn(Wide) -> Wide) -> Function {
    Function::new(name, FLOATS, move |it| vec![answer(it, of(it.wide(0)))]).takes("T <- T")
}

fn two_of(name: &str, signature: &str, of: fn(Wide, Wide) -> Wide) -> Function {
    let reference = move |it: &Call| vec![answer(it, of(it.wide(0), it.wide(1)))];
    Function::new(name, FLOATS, reference).takes(signature)
}

fn two(name: &str, of: fn(Wide, Wide) -> Wide) -> Function {
    two_of(name, "T <- T T", of)
}

/// A function whose result is always the correctly rounded one, with the sign of its zeros.
fn exact(name: &str, signature: &str, of: fn(&Call) -> Wide) -> Function {
    Function::new(name, FLOATS, move |it| vec![Exact(of(it))]).takes(signature)
}

/// Arithmetic is done in `double`, since rounding a `long double` again could break a tie wrongly.
fn operator(name: &str, symbol: char, of: fn(f64, f64) -> f64) -> Function {
    let reference = move |it: &Call| vec![answer(it, of(it.real(0), it.real(1)).into())];
    let call = format!("a {symbol} b");
    let function = Function::new(name, FLOATS, reference).with([Overload::new("T <- T T", &call)]);
    function.cuda_as(&call, 0, 0)
}

/// `fmin` and its kin, which may give either zero where both are given.
fn choice(name: &str, of: fn(Wide, Wide) -> Wide) -> Function {
    let reference = move |it: &Call| match (it.wide(0), it.wide(1)) {
        (x, y) if x == 0.0 && y == 0.0 => vec![Answer::either(Exact(x), Exact(y))],
        (x, y) => vec![Exact(of(x, y))],
    };
    Function::new(name, FLOATS, reference).takes("T <- T T")
}

#[rustfmt::skip]
pub fn trigonometric() -> Vec<Function> {
    vec![
        one("acos", Wide::acos).ulps(2., 4., 4.).cuda(2, 2),
        one("acospi", |x| x.acos() / Wide::pi()).ulps(2., 5., 5.),
        one("asin", Wide::asin).ulps(2., 4., 4.).cuda(2, 2),
        one("asinpi", |x| x.asin() / Wide::pi()).ulps(2., 5., 5.),
        one("atan", Wide::atan).ulps(2., 5., 5.).cuda(2, 2),
        one("atanpi", |x| atan2pi(x, 1.0.into())).ulps(2., 5., 5.),
        two("atan2", |y, x| y.atan2(x)).ulps(2., 6., 6.).cuda(3, 2),
        two("atan2pi", atan2pi).ulps(2., 6., 6.),
        one("cos", Wide::cos).ulps(2., 4., 4.).cuda(2, 2),
        one("cospi", cospi).ulps(2., 4., 4.).cuda(1, 2),
        one("sin", Wide::sin).ulps(2., 4., 4.).cuda(2, 2),
        one("sinpi", sinpi).ulps(2., 4., 4.).cuda(1, 2),
        general("sincos", "T T* <- T", |it| vec![answer(it, it.wide(0).sin()), answer(it, it.wide(0).cos())])
            .ulps(2., 4., 4.).cuda_as("sincos{f}(a, &r, &s);", 2, 2),
        one("tan", Wide::tan).ulps(2.5, 5., 5.).cuda(4, 2),
        one("tanpi", |x| sinpi(x) / cospi(x)).ulps(2., 6., 6.),
        one("acosh", Wide::acosh).ulps(2., 4., 4.).cuda(4, 3),
        one("asinh", Wide::asinh).ulps(2., 4., 4.).cuda(3, 3),
        one("atanh", Wide::atanh).ulps(2., 5., 5.).cuda(3, 2),
        one("cosh", Wide::cosh).ulps(2., 4., 4.).cuda(2, 1),
        one("sinh", Wide::sinh).ulps(2., 4., 4.).cuda(3, 2),
        one("tanh", Wide::tanh).ulps(2., 5., 5.).cuda(2, 1),
    ]
}

#[rustfmt::skip]
pub fn exponential() -> Vec<Function> {
    vec![
        one("cbrt", Wide::cbrt).ulps(2., 2., 2.).cuda(1, 1),
        one("erf", Wide::erf).ulps(4., 16., 16.).cuda(2, 2),
        one("erfc", |x| vanishing(x.erfc(), &[x])).ulps(4., 16., 16.).cuda(4, 5),
        one("exp", exp).ulps(2., 3., 3.).cuda(2, 1),
        one("exp2", exp2).ulps(2., 3., 3.).cuda(2, 1),
        one("exp10", exp10).ulps(2., 3., 3.).cuda(2, 1),
        one("expm1", Wide::expm1).ulps(2., 3., 3.).cuda(1, 1),
        two("hypot", |x, y| x.hypot(y)).ulps(2., 4., 4.).cuda(3, 2),
        general("lgamma", "T <- T", |it| vec![lgamma(it)]).ulps(UNBOUNDED, UNBOUNDED, UNBOUNDED).cuda(6, 4),
        general("lgamma_r", "T I* <- T", |it| vec![lgamma(it), sign_of_gamma(it.wide(0))])
            .ulps(UNBOUNDED, UNBOUNDED, UNBOUNDED),
        one("log", Wide::log).ulps(2., 3., 3.).cuda(1, 1),
        one("log2", Wide::log2).ulps(2., 3., 3.).cuda(1, 1),
        one("log10", Wide::log10).ulps(2., 3., 3.).cuda(2, 1),
        one("log1p", Wide::log1p).ulps(2., 2., 2.).cuda(1, 1),
        general("pow", "T <- T T", |it| power(it, pow)).ulps(4., 16., 16.).cuda(4, 2),
        two_of("pown", "T <- T I", pow).ulps(4., 16., 16.),
        general("powr", "T <- T T", |it| power(it, powr)).ulps(4., 16., 16.),
        two_of("rootn", "T <- T I", rootn).ulps(4., 16., 16.),
        one("rsqrt", |x| x.sqrt().recip()).ulps(1., 2., 2.).cuda(2, 1),
        one("sqrt", |x| x.to_f64().sqrt().into()).ulps(1.5, 3., 0.).cuda(0, 0),
        one("tgamma", |x| vanishing(x.tgamma(), &[x])).ulps(4., 16., 16.).cuda(5, 10),
    ]
}

#[rustfmt::skip]
pub fn arithmetic() -> Vec<Function> {
    vec![
        operator("add", '+', |x, y| x + y),
        operator("subtract", '-', |x, y| x - y),
        operator("multiply", '*', |x, y| x * y),
        operator("divide", '/', |x, y| x / y).ulps(1., 2.5, 0.),
        one("ceil", Wide::ceil).cuda(0, 0),
        two("copysign", |x, y| x.copysign(y)).cuda(0, 0),
        one("fabs", Wide::abs).cuda(0, 0),
        exact("fdim", "T <- T T", |it| if it.real(0) <= it.real(1) { 0.0 } else { it.real(0) - it.real(1) }.into()).cuda(0, 0),
        one("floor", Wide::floor).cuda(0, 0),
        exact("fma", "T <- T T T", fma).adjust(cancel).cuda(0, 0),
        choice("fmax", |x, y| x.fmax(y)).takes("T <- T T.").cuda(0, 0),
        choice("fmin", |x, y| x.fmin(y)).takes("T <- T T.").cuda(0, 0),
        two("fmod", |x, y| x.fmod(y)).cuda(0, 0),
        general("fract", "T T* <- T", fract),
        general("frexp", "T I* <- T", frexp).cuda(0, 0),
        general("ilogb", "I <- T", ilogb).cuda(0, 0),
        exact("ldexp", "T <- T I", ldexp).takes("T <- T I.").cuda(0, 0),
        one("logb", Wide::logb).cuda(0, 0),
        general("mad", "T <- T T T", mad).adjust(cancel),
        choice("maxmag", |x, y| if x.abs() > y.abs() { x } else if y.abs() > x.abs() { y } else { x.fmax(y) }),
        choice("minmag", |x, y| if x.abs() < y.abs() { x } else if y.abs() < x.abs() { y } else { x.fmin(y) }),
        general("modf", "T T* <- T", modf).cuda(0, 0),
        exact("nan", "T <- U", |_| nan()),
        general("nextafter", "T <- T T", nextafter).cuda(0, 0),
        two("remainder", remainder).cuda(0, 0),
        general("remquo", "T I* <- T T", remquo).cuda(0, 0),
        one("rint", Wide::rint).cuda(0, 0),
        one("round", Wide::round).cuda(0, 0),
        one("trunc", Wide::trunc).cuda(0, 0),
    ]
}

/// The `half_` functions, which have 10 bits, and the `native_` ones, which promise nothing.
pub fn reduced() -> Vec<Function> {
    type Of = fn(Wide, Wide) -> Wide;
    const ANGLES: f64 = 65536.0;
    let all: [(&str, Of, f64); 14] = [
        ("cos", |x, _| x.cos(), ANGLES),
        ("divide", |x, y| x / y, UNBOUNDED),
        ("exp", |x, _| exp(x), UNBOUNDED),
        ("exp2", |x, _| exp2(x), UNBOUNDED),
        ("exp10", |x, _| exp10(x), UNBOUNDED),
        ("log", |x, _| x.log(), UNBOUNDED),
        ("log2", |x, _| x.log2(), UNBOUNDED),
        ("log10", |x, _| x.log10(), UNBOUNDED),
        ("powr", powr, UNBOUNDED),
        ("recip", |x, _| x.recip(), UNBOUNDED),
        ("rsqrt", |x, _| x.sqrt().recip(), UNBOUNDED),
        ("sin", |x, _| x.sin(), ANGLES),
        ("sqrt", |x, _| x.sqrt(), UNBOUNDED),
        ("tan", |x, _| x.tan(), ANGLES),
    ];
    let pair = |(name, of, most): (&str, Of, f64)| {
        let signature = match name {
            "divide" | "powr" => "T <- T T",
            _ => "T <- T",
        };
        let reference = move |it: &Call| match (it.wide(0), it.wide(it.args.len() - 1)) {
            (x, _) if x.abs() > most => vec![Undefined],
            (x, y) => vec![answer(it, of(x, y))],
        };
        let mut half = Function::new(format!("half_{name}"), &[Number::Float], reference);
        half.screen = Some((format!("{name}(a)").replace("recip", "1 / "), most));
        if most == ANGLES {
            // An angle out of range may spoil the other lanes of its vector too.
            half.adjust =
                |args, _| args[0] = Value::from_real(Number::Float, args[0].real() % ANGLES);
        }
        let half = half.ulps(0., 8192., 0.).may_flush(|_, _| true);
        let native = Function::new(format!("native_{name}"), &[Number::Float], |_| {
            vec![Undefined]
        });
        [half.takes(signature), native.takes(signature)]
    };
    all.into_iter().flat_map(pair).collect()
}

/// What CUDA and HIP have and OpenCL C lacks.
#[rustfmt::skip]
pub fn of_cuda() -> Vec<Function> {
    let all = [
        one("erfcinv", erfcinv).cuda(4, 6).hip(7., 8.),
        one("erfcx", erfcx).cuda(4, 4).hip(6., 6.),
        one("erfinv", erfinv).cuda(2, 5).hip(3., 8.),
        one("nearbyint", Wide::rint).cuda(0, 0).hip(0., 0.),
        general("norm3d", "T <- T T T", |it| vec![Real(norm(it))]).cuda(3, 2).hip(2., 2.),
        general("norm4d", "T <- T T T T", |it| vec![Real(norm(it))]).cuda(3, 2).hip(2., 2.),
        one("normcdf", normcdf).cuda(5, 5).hip(16., 16.),
        one("normcdfinv", |x| Wide::ZERO - erfcinv(x * 2.0) * Wide::from(2.0).sqrt()).cuda(5, 8).hip(16., 16.),
        one("rcbrt", |x| x.cbrt().recip()).cuda(1, 1).hip(2., 2.),
        general("rhypot", "T <- T T", |it| vec![Real(norm(it).recip())]).cuda(2, 1).hip(2., 2.),
        general("rnorm3d", "T <- T T T", |it| vec![Real(norm(it).recip())]).cuda(2, 1).hip(2., 2.),
        general("rnorm4d", "T <- T T T T", |it| vec![Real(norm(it).recip())]).cuda(2, 1).hip(2., 2.),
        exact("scalbn", "T <- T I", ldexp).cuda(0, 0).hip(0., 0.),
        general("sincospi", "T T* <- T", |it| vec![answer(it, sinpi(it.wide(0))), answer(it, cospi(it.wide(0)))])
            .cuda_as("sincospi{f}(a, &r, &s);", 1, 2).hip(4., 4.),
    ];
    all.map(|it| Function { types: &FLOATS[1..], ..it.not_in_opencl() }).into()
}

fn exp(x: Wide) -> Wide {
    vanishing(x.exp(), &[x])
}

fn exp2(x: Wide) -> Wide {
    vanishing(x.exp2(), &[x])
}

fn exp10(x: Wide) -> Wide {
    vanishing(x.exp10(), &[x])
}

fn atan2pi(y: Wide, x: Wide) -> Wide {
    let turns = y.atan2(x) / Wide::pi();
    let is_edge = |real: Wide| real == 0.0 || !real.is_finite();
    // There it is a multiple of a quarter, which the division may have missed by a bit.
    match is_edge(x) || is_edge(y) {
        true => (turns * 4.0).rint() / 4.0,
        false => turns,
    }
}

/// The argument is reduced exactly, to within a quarter turn of 0.
fn sinpi(x: Wide) -> Wide {
    let whole = x.rint();
    match ((x - whole) * Wide::pi()).sin() {
        zero if zero == 0.0 => zero.copysign(x),
        sine if whole.is_odd() => -sine,
        sine => sine,
    }
}

fn cospi(x: Wide) -> Wide {
    let whole = x.rint();
    match ((Wide::from(0.5) - (x - whole).abs()) * Wide::pi()).sin() {
        cosine if whole.is_odd() && cosine != 0.0 => -cosine,
        cosine => cosine,
    }
}

/// CUDA gives no bound between the zeros on the negative side.
fn lgamma(call: &Call) -> Answer {
    let lowest = if call.result == Number::Float {
        -10.001
    } else {
        -23.0001
    };
    match answer(call, call.wide(0).lgamma()) {
        Real(value) if (lowest..-2.2637).contains(&call.real(0)) => Ulps(value, UNBOUNDED),
        answer => answer,
    }
}

fn sign_of_gamma(x: Wide) -> Answer {
    match x {
        _ if !x.is_finite() => Undefined,
        _ if x <= 0.0 && x == x.floor() => Integer(0),
        _ if x < 0.0 && x.floor().is_odd() => Integer(-1),
        _ => Integer(1),
    }
}

/// Every power of 1 is prescribed too.
fn power(call: &Call, of: fn(Wide, Wide) -> Wide) -> Vec<Answer> {
    match (call.wide(0), call.wide(1)) {
        (x, y) if x == 1.0 => vec![Exact(of(x, y))],
        (x, y) => vec![answer(call, of(x, y))],
    }
}

fn pow(x: Wide, y: Wide) -> Wide {
    vanishing(x.pow(y), &[x, y])
}

fn powr(x: Wide, y: Wide) -> Wide {
    let has_no_limit = y == 0.0 && (x == 0.0 || !x.is_finite()) || x == 1.0 && !y.is_finite();
    match x < 0.0 || x.is_nan() || y.is_nan() || has_no_limit {
        true => nan(),
        false => pow(x.abs(), y),
    }
}

fn rootn(x: Wide, n: Wide) -> Wide {
    if n == 0.0 || x < 0.0 && !n.is_odd() {
        return nan();
    }
    let mut root = x.abs().pow(n.recip());
    if x != 0.0 && x.is_finite() {
        // One step of Newton's method makes up for the rounding of 1/n.
        root = root + root * (x.abs() / root.pow(n) - 1.0) / n;
    }
    if n.is_odd() { root.copysign(x) } else { root }
}

fn fma(call: &Call) -> Wide {
    let [x, y, z] = [0, 1, 2].map(|index| call.real(index));
    match call.result {
        // The sum has at most 64 bits.
        Number::Half => Wide::from(x) * y + z,
        Number::Float => f64::from((x as f32).mul_add(y as f32, z as f32)).into(),
        _ => x.mul_add(y, z).into(),
    }
}

/// Makes some sums cancel, so that the low half of the product shows.
fn cancel(args: &mut [Value], random: &mut Random) {
    let is_ordinary = |arg: &Value| arg.real().is_normal() && arg.real().abs() != 1.0;
    if args.iter().all(is_ordinary) && random.integer(0, 2) == 0 {
        args[2] = Value::from_real(args[2].number, -args[0].real() * args[1].real());
    }
}

fn mad(call: &Call) -> Vec<Answer> {
    let product = Value::from_real(call.result, call.real(0) * call.real(1));
    if call.result != Number::Float || call.flushes && product.is_subnormal() {
        return vec![Undefined];
    }
    let in_two_steps = Exact((product.real() + call.real(2)).into());
    vec![Answer::either(Exact(fma(call)), in_two_steps)]
}

fn fract(call: &Call) -> Vec<Answer> {
    let x = call.real(0);
    let below_one = call.result.real(call.result.nearest(1.0) - 1);
    let fraction = match x {
        _ if x.is_nan() => x,
        _ if x == 0.0 || x.is_infinite() => 0f64.copysign(x),
        _ => (x - x.floor()).min(below_one),
    };
    vec![Exact(fraction.into()), Exact(x.floor().into())]
}

fn frexp(call: &Call) -> Vec<Answer> {
    match call.wide(0) {
        x if !x.is_finite() && call.is_c => vec![Exact(x), Undefined],
        x if !x.is_finite() || x == 0.0 => vec![Exact(x), Integer(0)],
        x => {
            let exponent = x.exponent() + 1;
            vec![Exact(x.scale(-exponent)), Integer(exponent.into())]
        }
    }
}

fn ilogb(call: &Call) -> Vec<Answer> {
    let (least, most) = (i32::MIN.into(), i32::MAX.into());
    vec![match call.wide(0) {
        x if x == 0.0 => Answer::either(Integer(least), Integer(least + 1)),
        x if x.is_nan() => Answer::either(Integer(most), Integer(least)),
        x if x.is_finite() => Integer(x.exponent().into()),
        _ => Integer(most),
    }]
}

fn ldexp(call: &Call) -> Wide {
    call.wide(0)
        .scale(call.integer(1).clamp(-5000, 5000) as i32)
}

fn modf(call: &Call) -> Vec<Answer> {
    let x = call.wide(0);
    let fraction = if x.abs() == f64::INFINITY {
        Wide::ZERO
    } else {
        x - x.trunc()
    };
    vec![Exact(fraction.copysign(x)), Exact(x.trunc())]
}

fn nextafter(call: &Call) -> Vec<Answer> {
    let (from, x, y) = (call.args[0], call.real(0), call.real(1));
    let least_normal = Format::of(call.result).least_normal();
    vec![match x {
        _ if x.is_nan() || y.is_nan() => Exact(nan()),
        _ if x == y => Exact(y.into()),
        0.0 => {
            let next = |size: f64| Exact(size.copysign(y).into());
            let other = if call.flushes {
                least_normal
            } else {
                call.result.real(1)
            };
            Answer::either(next(call.result.real(1)), next(other))
        }
        _ if (y > x) == (x > 0.0) => Exact(call.result.real(from.bits + 1).into()),
        _ => Exact(call.result.real(from.bits - 1).into()),
    }]
}

/// A result of 0 has the sign of `x`.
fn remainder(x: Wide, y: Wide) -> Wide {
    match x.remainder(y) {
        zero if zero == 0.0 => zero.copysign(x),
        rest => rest,
    }
}

fn remquo(call: &Call) -> Vec<Answer> {
    let (x, y) = (call.wide(0), call.wide(1));
    let rest = remainder(x, y);
    // Taking out 128 times `y` is exact, and leaves the low seven bits of the quotient.
    let low = x.fmod(y * 128.0);
    let quotient = ((low - low.remainder(y)) / y).rint().to_integer();
    let quotient = match (rest.is_nan(), call.is_c) {
        (true, true) => Undefined,
        (true, false) => Integer(0),
        (false, true) => Quotient(quotient, 3),
        (false, false) => Quotient(quotient, 7),
    };
    vec![Exact(rest), quotient]
}

fn norm(call: &Call) -> Wide {
    call.args
        .iter()
        .fold(Wide::ZERO, |sum, arg| sum.hypot(arg.wide()))
}

/// The slope of `erf`.
fn bell(x: Wide) -> Wide {
    (-x * x).exp() * 2.0 / Wide::pi().sqrt()
}

fn erfinv(y: Wide) -> Wide {
    if y.abs() > 0.5 {
        return erfcinv(Wide::from(1.0) - y.abs()).copysign(y);
    }
    let newton = |x: Wide, _| x - (x.erf() - y) / bell(x);
    (0..8).fold(y, newton).copysign(y)
}

fn erfcinv(y: Wide) -> Wide {
    match y {
        _ if y > 1.5 => -erfcinv(Wide::from(2.0) - y),
        _ if y >= 0.5 => erfinv(Wide::from(1.0) - y),
        _ if y == 0.0 => f64::INFINITY.into(),
        // Newton's method on the logarithm, which is nearly a parabola.
        _ => (0..12).fold((-y.log()).sqrt(), |x, _| {
            x + (x.erfc() / y).log() * x.erfc() / bell(x)
        }),
    }
}

fn erfcx(x: Wide) -> Wide {
    if x > 50.0 {
        let term = |sum: Wide, k: i32| Wide::from(1.0) - sum * f64::from(2 * k - 1) / (x * x * 2.0);
        return (1..=9).rev().fold(1.0.into(), term) / (x * Wide::pi().sqrt());
    }
    if x < -50.0 {
        return f64::INFINITY.into();
    }
    // The square is taken in two parts, since its rounding would be magnified.
    let high = Wide::from(x.nearest(Number::Float));
    (high * high).exp() * ((x - high) * (x + high)).exp() * x.erfc()
}

/// The tail is written with `erfcx`, which does not magnify the rounding of its argument.
fn normcdf(x: Wide) -> Wide {
    let scaled = -x / Wide::from(2.0).sqrt();
    if !(Wide::from(-100.0)..=Wide::from(-1.0)).contains(&x) {
        return vanishing(scaled.erfc() / 2.0, &[x]);
    }
    let high = Wide::from(x.nearest(Number::Float));
    (-high * high / 2.0).exp() * (-(x - high) * (x + high) / 2.0).exp() * erfcx(scaled) / 2.0
}
