//! The integer functions, the relational ones and the conversions.

use harness_source::Number::{self, *};

use super::geometric::order;
use super::{FLOATS, INTEGERS, NUMBERS};
use crate::answer::Answer::{self, Exact, Integer, Undefined};
use crate::answer::Value;
use crate::function::{ALL_WIDTHS, Call, Function, Overload, VECTORS};
use crate::inputs::Random;
use crate::wide::{Format, Rounding};

pub const ROUNDINGS: [(&str, Rounding); 4] = [
    ("_rte", Rounding::Nearest),
    ("_rtz", Rounding::Zero),
    ("_rtp", Rounding::Up),
    ("_rtn", Rounding::Down),
];

/// `of` gets the arguments and the result's type. What it returns wraps around.
fn whole(
    name: &str,
    types: &'static [Number],
    signature: &str,
    of: fn([i128; 4], Number) -> i128,
) -> Function {
    let reference = move |it: &Call| {
        let arg = |index| it.args.get(index).map_or(0, |arg: &Value| arg.integer());
        vec![Integer(of(std::array::from_fn(arg), it.result))]
    };
    Function::new(name, types, reference).takes(signature)
}

fn bits(number: Number) -> u32 {
    8 * number.size() as u32
}

fn unsigned(x: i128, number: Number) -> u64 {
    x as u64 & number.mask()
}

pub fn range(number: Number) -> (i128, i128) {
    let most = i128::from(number.mask() >> u8::from(number.is_signed()));
    (if number.is_signed() { -most - 1 } else { 0 }, most)
}

fn saturate(x: i128, number: Number) -> i128 {
    x.clamp(range(number).0, range(number).1)
}

/// The product of two `ulong`s can wrap around, which leaves the bits that matter as they are.
fn mul_hi(x: i128, y: i128, number: Number) -> i128 {
    x.wrapping_mul(y) >> bits(number)
}

fn rotate([x, by, ..]: [i128; 4], number: Number) -> i128 {
    let shifted = u128::from(unsigned(x, number)) << by.rem_euclid(bits(number).into());
    (shifted | shifted >> bits(number)) as i128
}

fn leading_zeros(x: i128, number: Number) -> i128 {
    (unsigned(x, number).leading_zeros() + bits(number) - 64).into()
}

fn reverse(x: i128, number: Number) -> i128 {
    ((x as u64).reverse_bits() >> (64 - bits(number))).into()
}

/// `mul24` is defined only for factors of 24 bits. Halving one more keeps a signed product in range.
fn to_24_bits(args: &mut [Value], random: &mut Random) {
    let first = random.integer(8, 23);
    let is_signed = args[0].number.is_signed();
    let shifts = if is_signed {
        [first, 33 - first, 1]
    } else {
        [8, 8, 0]
    };
    for (arg, shift) in args.iter_mut().zip(shifts) {
        *arg = Value::from_integer(arg.number, arg.integer() >> shift);
    }
}

/// Makes the last two arguments the offset and the count of a field within the first.
fn to_field(args: &mut [Value], random: &mut Random) {
    let width = bits(args[0].number) as i32;
    let offset = random.integer(0, width);
    let field = [offset, random.integer(0, width - offset)];
    let last = args.last_chunk_mut().expect("a field has two arguments");
    *last = field.map(|it| Value::from_integer(Uint, it.into()));
}

fn field(x: i128, offset: i128, count: i128) -> i128 {
    x >> offset & ((1 << count) - 1)
}

#[rustfmt::skip]
pub fn integer() -> Vec<Function> {
    const BIT_OPS: &str = "cl_khr_extended_bit_ops";
    let any = |name, signature, of| whole(name, INTEGERS, signature, of);
    let in_field = |name, signature, of| {
        let mut function: Function = any(name, signature, of);
        function.overloads[0].widths = ALL_WIDTHS;
        function.adjust(to_field).needs(BIT_OPS)
    };
    let mut all = vec![
        any("abs", "U <- T", |[x, ..], _| x.abs()),
        any("abs_diff", "U <- T T", |[x, y, ..], _| (x - y).abs()),
        any("add_sat", "T <- T T", |[x, y, ..], t| saturate(x + y, t)),
        any("clamp", "T <- T T T", |[x, low, high, _], _| x.clamp(low, high))
            .takes("T <- T T. T.").adjust(|args, _| order(&mut args[1..])),
        any("clz", "T <- T", |[x, ..], t| leading_zeros(x, t)),
        any("ctz", "T <- T", |[x, ..], t| x.trailing_zeros().min(bits(t)).into()).needs("OpenCL C 2.0"),
        any("hadd", "T <- T T", |[x, y, ..], _| (x + y) >> 1),
        any("mad_hi", "T <- T T T", |[x, y, z, _], t| mul_hi(x, y, t) + z),
        any("mad_sat", "T <- T T T", |[x, y, z, _], t| saturate(x.saturating_mul(y).saturating_add(z), t)),
        any("max", "T <- T T", |[x, y, ..], _| x.max(y)).takes("T <- T T."),
        any("min", "T <- T T", |[x, y, ..], _| x.min(y)).takes("T <- T T."),
        any("mul_hi", "T <- T T", |[x, y, ..], t| mul_hi(x, y, t)),
        any("popcount", "T <- T", |[x, ..], t| unsigned(x, t).count_ones().into()),
        any("rhadd", "T <- T T", |[x, y, ..], _| (x + y + 1) >> 1),
        any("rotate", "T <- T T", rotate),
        any("sub_sat", "T <- T T", |[x, y, ..], t| saturate(x - y, t)),
        whole("upsample", &INTEGERS[..6], "W <- T U", |[high, low, ..], w| high << (bits(w) / 2) | low),
        whole("mad24", &[Int, Uint], "T <- T T T", |[x, y, z, _], _| x * y + z).adjust(to_24_bits),
        whole("mul24", &[Int, Uint], "T <- T T", |[x, y, ..], _| x * y).adjust(to_24_bits),
        any("bit_reverse", "T <- T", |[x, ..], t| reverse(x, t)).needs(BIT_OPS),
        in_field("bitfield_extract_signed", "S <- T uint. uint.",
            |[x, offset, count, _], _| (field(x, offset, count) << (127 - count) << 1) >> (127 - count) >> 1),
        in_field("bitfield_extract_unsigned", "U <- T uint. uint.", |[x, offset, count, _], _| field(x, offset, count)),
        in_field("bitfield_insert", "T <- T T uint. uint.",
            |[x, y, offset, count], _| x ^ field(x >> offset ^ y, 0, count) << offset),
    ];
    all.extend(dot_products());
    all
}

/// The products of four bytes, as vectors and packed into a word, with each mix of signs.
fn dot_products() -> Vec<Function> {
    let mut all = Vec::new();
    for (name, accumulates) in [("dot", false), ("dot_acc_sat", true)] {
        let total = move |it: &Call, products: i128| match accumulates {
            true => vec![Integer(saturate(
                products + it.integer(it.args.len() - 1),
                it.result,
            ))],
            false => vec![Integer(products)],
        };
        let signature = |result, parameters| match accumulates {
            true => format!("{result}1 <- {parameters} {result}1"),
            false => format!("{result}1 <- {parameters}"),
        };
        for (types, unsigned_result) in [(&[Char], "int"), (&[Uchar], "uint")] {
            let products = |it: &Call| (0..4).map(|k| it.integer(k) * it.integer(k + 4)).sum();
            let function = Function::new(name, types, move |it| total(it, products(it)))
                .takes(&signature("int", "T4 char4"))
                .takes(&signature(unsigned_result, "T4 uchar4"));
            all.push(function.needs("__opencl_c_integer_dot_product_input_4x8bit"));
        }
        for (signs, x, y) in [
            ("uu", Uchar, Uchar),
            ("ss", Char, Char),
            ("us", Uchar, Char),
            ("su", Char, Uchar),
        ] {
            let byte = |word: Value, of: Number, k: u32| of.integer(word.bits >> (8 * k) & 0xff);
            let product = move |it: &Call, k| byte(it.args[0], x, k) * byte(it.args[1], y, k);
            let reference = move |it: &Call| total(it, (0..4).map(|k| product(it, k)).sum());
            let result = if signs == "uu" { "uint" } else { "int" };
            let function = Function::new(
                format!("{name}_4x8packed_{signs}_{result}"),
                &[Uint],
                reference,
            );
            let function = function.takes(&signature(result, "T1 T1"));
            all.push(function.needs("__opencl_c_integer_dot_product_input_4x8bit_packed"));
        }
    }
    all
}

/// The integer intrinsics of CUDA and HIP. Each has one type.
#[rustfmt::skip]
pub fn of_cuda() -> Vec<Function> {
    let first_set = |[x, ..]: [i128; 4], _| if x == 0 { 0 } else { i128::from(x.trailing_zeros()) + 1 };
    let byte_perm = |[x, y, by, _]: [i128; 4], _| (0..4).map(|k| field(y << 32 | x, 8 * field(by, 4 * k, 3), 8) << (8 * k)).sum();
    let low_24 = |[x, y, ..]: [i128; 4], t: Number| [x, y].map(|it| t.integer(unsigned(it << 8, t)) >> 8).iter().product();
    let all = [
        whole("__brev", &[Uint], "T <- T", |[x, ..], t| reverse(x, t)),
        whole("__brevll", &[Ulong], "T <- T", |[x, ..], t| reverse(x, t)),
        // The top bit of each selector is left out, since the instruction gives it a meaning of its own.
        whole("__byte_perm", &[Uint], "T <- T T T", byte_perm).adjust(|args, _| args[2].bits &= 0x7777),
        whole("__clz", &[Int], "I <- T", |[x, ..], _| leading_zeros(x, Int)),
        whole("__clzll", &[Long], "I <- T", |[x, ..], _| leading_zeros(x, Long)),
        whole("__ffs", &[Int], "I <- T", first_set),
        whole("__ffsll", &[Long], "I <- T", first_set),
        whole("__funnelshift_l", &[Uint], "T <- T T T", |[low, high, by, _], _| (high << 32 | low) << (by & 31) >> 32),
        whole("__funnelshift_r", &[Uint], "T <- T T T", |[low, high, by, _], _| (high << 32 | low) >> (by & 31)),
        whole("__hadd", &[Int], "T <- T T", |[x, y, ..], _| (x + y) >> 1),
        whole("__mul24", &[Int], "T <- T T", low_24),
        whole("__mul64hi", &[Long], "T <- T T", |[x, y, ..], t| mul_hi(x, y, t)),
        whole("__mulhi", &[Int], "T <- T T", |[x, y, ..], t| mul_hi(x, y, t)),
        whole("__popc", &[Uint], "I <- T", |[x, ..], _| x.count_ones().into()),
        whole("__popcll", &[Ulong], "I <- T", |[x, ..], _| x.count_ones().into()),
        whole("__rhadd", &[Int], "T <- T T", |[x, y, ..], _| (x + y + 1) >> 1),
        whole("__sad", &[Int], "U <- T T U", |[x, y, z, _], _| (x - y).abs() + z),
        whole("__uhadd", &[Uint], "T <- T T", |[x, y, ..], _| (x + y) >> 1),
        whole("__umul24", &[Uint], "T <- T T", low_24),
        whole("__umul64hi", &[Ulong], "T <- T T", |[x, y, ..], t| mul_hi(x, y, t)),
        whole("__umulhi", &[Uint], "T <- T T", |[x, y, ..], t| mul_hi(x, y, t)),
        whole("__urhadd", &[Uint], "T <- T T", |[x, y, ..], _| (x + y + 1) >> 1),
        whole("__usad", &[Uint], "T <- T T T", |[x, y, z, _], _| (x - y).abs() + z),
    ];
    all.map(|it| {
        let call = it.overloads[0].call.clone();
        it.cuda_as(&call, 0, 0).hip(0., 0.).not_in_opencl()
    }).into()
}

/// A relation is 1 for a scalar and -1 in each lane of a vector. `of` gets the first and last argument.
fn relation(name: &str, parameters: &str, of: fn(f64, f64, Format) -> bool) -> Function {
    let reference = move |it: &Call| {
        let holds = of(
            it.real(0),
            it.real(it.args.len() - 1),
            Format::of(it.args[0].number),
        );
        vec![Integer(
            i128::from(holds) * if it.is_vector { -1 } else { 1 },
        )]
    };
    Function::new(name, FLOATS, reference).with([
        Overload::of(name, &format!("I <- {parameters}")).at(&[1]),
        Overload::of(name, &format!("S <- {parameters}")).at(VECTORS),
    ])
}

fn of_top_bits(name: &str, of: fn(&[Value]) -> bool) -> Function {
    let reference = move |it: &Call| vec![Integer(of(it.args).into())];
    let function = Function::new(name, &[Char, Short, Int, Long], reference);
    let overload = |lanes: &usize| Overload::of(name, &format!("I1 <- T{lanes}"));
    // Most vectors get the same top bit in all lanes or in all but one.
    function
        .with(ALL_WIDTHS.iter().map(overload))
        .adjust(|args, random| {
            let (odd, set) = (
                random.integer(0, 2 * args.len() as i32) as usize,
                random.word() & 1 == 1,
            );
            for (lane, arg) in args.iter_mut().enumerate() {
                if arg.top_bit() != (set != (lane == odd)) {
                    arg.bits ^= arg.number.mask();
                }
            }
        })
}

fn select(call: &Call) -> Vec<Answer> {
    let by = call.args[2];
    let second = if call.is_vector {
        by.top_bit()
    } else {
        by.bits != 0
    };
    vec![Answer::same_as(call.args[usize::from(second)])]
}

fn bitselect(call: &Call) -> Vec<Answer> {
    let [x, y, by] = [0, 1, 2].map(|index| call.args[index].bits);
    let (number, bits) = (call.result, x & !by | y & by);
    vec![Answer::same_as(Value { number, bits })]
}

#[rustfmt::skip]
pub fn relational() -> Vec<Function> {
    let selects = ["T <- T T S", "T <- T T U"].map(|it| Overload::of("select", it));
    vec![
        relation("isequal", "T T", |x, y, _| x == y),
        relation("isnotequal", "T T", |x, y, _| x != y),
        relation("isgreater", "T T", |x, y, _| x > y),
        relation("isgreaterequal", "T T", |x, y, _| x >= y),
        relation("isless", "T T", |x, y, _| x < y),
        relation("islessequal", "T T", |x, y, _| x <= y),
        relation("islessgreater", "T T", |x, y, _| x.partial_cmp(&y).is_some_and(|order| order.is_ne())),
        relation("isfinite", "T", |x, _, _| x.is_finite()),
        relation("isinf", "T", |x, _, _| x.is_infinite()),
        relation("isnan", "T", |x, _, _| x.is_nan()),
        relation("isnormal", "T", |x, _, format| x.is_finite() && x.abs() >= format.least_normal()),
        relation("isordered", "T T", |x, y, _| !x.is_nan() && !y.is_nan()),
        relation("isunordered", "T T", |x, y, _| x.is_nan() || y.is_nan()),
        relation("signbit", "T", |x, _, _| x.is_sign_negative()).moves_bits(),
        of_top_bits("all", |lanes| lanes.iter().all(|it| it.top_bit())),
        of_top_bits("any", |lanes| lanes.iter().any(|it| it.top_bit())),
        Function::new("bitselect", NUMBERS, bitselect).takes("T <- T T T").moves_bits(),
        Function::new("select", NUMBERS, select).moves_bits()
            .with(selects.clone().map(|it| it.at(&[1]))).with(selects.map(|it| it.at(VECTORS))),
    ]
}

/// A conversion to a floating type, in the call's rounding mode.
pub fn round(call: &Call) -> Vec<Answer> {
    vec![Exact(
        call.wide(0).round_to(call.result, call.rounding).into(),
    )]
}

fn convert_to_integer(call: &Call, saturates: bool) -> Vec<Answer> {
    let from = call.args[0];
    let is_floating = from.number.is_floating();
    let integer = match is_floating {
        true if from.real().is_nan() => {
            return vec![if saturates { Integer(0) } else { Undefined }];
        }
        true => from.wide().round_to_integer(call.rounding).to_integer(),
        false => from.integer(),
    };
    let saturated = saturate(integer, call.result);
    vec![match integer {
        _ if saturates || saturated == integer => Integer(saturated),
        // As in C, only an unsigned type takes an integer that is out of its range.
        _ if is_floating || call.result.is_signed() => Undefined,
        _ => Integer(integer),
    }]
}

/// `convert_TYPE` and `convert_TYPE_sat`, each with all its rounding modes, and `as_TYPE`.
pub fn conversions() -> Vec<Function> {
    let mut all = Vec::new();
    for &to in NUMBERS {
        let overloads = |sat: &'static str, usual| {
            ROUNDINGS
                .into_iter()
                .chain([("", usual)])
                .map(move |(mode, rounding)| Overload {
                    rounding,
                    ..Overload::of(
                        &format!("convert_{to}{{n}}{sat}{mode}"),
                        &format!("{to} <- T"),
                    )
                })
        };
        if to.is_floating() {
            let function = Function::new(format!("convert_{to}"), NUMBERS, round);
            all.push(function.with(overloads("", Rounding::Nearest)));
            continue;
        }
        for sat in ["", "_sat"] {
            let reference = move |it: &Call| convert_to_integer(it, !sat.is_empty());
            let function = Function::new(format!("convert_{to}{sat}"), NUMBERS, reference);
            all.push(function.with(overloads(sat, Rounding::Zero)));
        }
    }
    let reinterpret = |it: &Call| {
        vec![Answer::same_as(Value {
            number: it.result,
            ..it.args[0]
        })]
    };
    all.push(
        Function::new("as_type", NUMBERS, reinterpret)
            .moves_bits()
            .with([
                Overload::new("U <- T", "as_{R}(a)"),
                Overload::new("T <- S", "as_{R}(a)"),
            ]),
    );
    all
}
