//! The functions that the items of a work-group or of a sub-group call together.
//!
//! In a call, `me` is the item's place in its team and `size` is the team's size.

use harness_source::Number::{self, *};

use super::exact::range;
use super::{INTEGERS, NUMBERS};
use crate::answer::Answer::{self, Integer, Truth, Ulps, Undefined};
use crate::answer::Value;
use crate::function::{Call, Function, Overload, Team};
use crate::inputs::Random;
use crate::wide::Wide;

/// The types that need no further extension.
const USUAL: &[Number] = &[Int, Uint, Long, Ulong, Half, Float, Double];

fn collective(
    name: &str,
    types: &'static [Number],
    signature: &str,
    call: &str,
    of: impl Fn(&Call) -> Answer + Send + Sync + 'static,
) -> Function {
    let overload = Overload::new(signature, call.replace('@', name)).at(&[1]);
    let team = if name.starts_with("work_") {
        Team::WorkGroup
    } else {
        Team::SubGroup
    };
    let function = Function::new(name, types, move |it| vec![of(it)]);
    Function {
        team: Some(team),
        ..function.with([overload])
    }
}

/// Gives each item the argument of the item that `from` names, if there is one.
fn exchange(
    name: &str,
    types: &'static [Number],
    call: &str,
    from: fn(usize, usize) -> usize,
) -> Function {
    collective(name, types, "T <- T", call, move |it| {
        let source = it.args.get(from(it.item, it.args.len()));
        source.map_or(Undefined, |value| Answer::same_as(*value))
    })
}

/// Nearly all items vote alike, so that `all` and `any` each have both results.
fn vote(name: &str, needs_all: bool) -> Function {
    let reference =
        move |it: &Call| Truth(it.args.iter().any(|it| (it.bits != 0) != needs_all) != needs_all);
    let function = collective(name, &[Int], "I <- T", "@(a)", reference);
    match needs_all {
        true => function.adjust(|args, random| {
            args[0].bits = (args[0].bits | 2) * u64::from(random.integer(0, 40) != 0)
        }),
        false => {
            function.adjust(|args, random| args[0].bits *= u64::from(random.integer(0, 40) == 0))
        }
    }
}

/// Numbers whose sums are exact and in range in any order.
fn summands(args: &mut [Value], random: &mut Random) {
    args[0] = match args[0].number {
        number if number.is_floating() => Value::from_real(number, random.integer(-40, 40).into()),
        number => Value::from_integer(number, args[0].integer() >> 6),
    };
}

fn factors(args: &mut [Value], random: &mut Random) {
    let factor = if random.integer(0, 47) == 0 {
        2
    } else {
        1 - 2 * random.integer(0, 1)
    };
    args[0] = match args[0].number {
        number if number.is_floating() => Value::from_real(number, factor.into()),
        number => Value::from_integer(number, factor.into()),
    };
}

/// The result of an operation over these values.
fn combine(operation: &str, values: &[Value], number: Number) -> Answer {
    if number.is_floating() {
        let reals = values.iter().map(|it| it.real());
        let result: f64 = match operation {
            "add" => reals.sum(),
            "mul" => reals.product(),
            "min" => reals.fold(f64::INFINITY, f64::min),
            _ => reals.fold(f64::NEG_INFINITY, f64::max),
        };
        return Ulps(Wide::from(result), 0.0);
    }
    let (integers, (least, most)) = (values.iter().map(|it| it.integer()), range(number));
    Integer(match operation {
        "add" => integers.sum(),
        "mul" => integers.fold(1, i128::wrapping_mul),
        "min" => integers.fold(most, i128::min),
        "max" => integers.fold(least, i128::max),
        "and" => integers.fold(-1, |all, it| all & it),
        "or" => integers.fold(0, |all, it| all | it),
        _ => integers.fold(0, |all, it| all ^ it),
    })
}

/// Each of these operations in each of these ways.
fn arithmetic(
    prefix: &str,
    ways: &[&'static str],
    operations: &[&'static str],
    types: &'static [Number],
) -> Vec<Function> {
    let function = |way: &'static str, operation: &'static str| {
        let reference = move |it: &Call| {
            let items = match way {
                "reduce" => 0..it.args.len(),
                "scan_inclusive" => 0..it.item + 1,
                "scan_exclusive" => 0..it.item,
                _ => it.item & !1..(it.item | 1) + 1,
            };
            it.args
                .get(items)
                .map_or(Undefined, |values| combine(operation, values, it.result))
        };
        let call = if way == "clustered_reduce" {
            "@(a, 2)"
        } else {
            "@(a)"
        };
        let function = collective(
            &format!("{prefix}_{way}_{operation}"),
            types,
            "T <- T",
            call,
            reference,
        );
        match operation {
            "mul" => function.adjust(factors),
            "add" | "min" | "max" => function.adjust(summands),
            _ => function,
        }
    };
    let each = |way| {
        operations
            .iter()
            .map(move |operation| function(way, operation))
    };
    ways.iter().copied().flat_map(each).collect()
}

const WAYS: &[&str] = &["reduce", "scan_inclusive", "scan_exclusive"];

/// What work-groups and sub-groups both have.
fn core(prefix: &str) -> Vec<Function> {
    let mut all = arithmetic(prefix, WAYS, &["add", "min", "max"], USUAL);
    all.extend([
        vote(&format!("{prefix}_all"), true),
        vote(&format!("{prefix}_any"), false),
        exchange(
            &format!("{prefix}_broadcast"),
            USUAL,
            "@(a, size * 2 / 3)",
            |_, size| size * 2 / 3,
        ),
    ]);
    all
}

fn needing(claim: &'static str, functions: Vec<Function>) -> impl Iterator<Item = Function> {
    functions.into_iter().map(move |it| it.needs(claim))
}

pub fn work_group() -> Vec<Function> {
    needing(
        "__opencl_c_work_group_collective_functions",
        core("work_group"),
    )
    .collect()
}

/// A function of the ballot on whether each item's argument is odd.
fn of_ballot(name: &str, call: &str, of: fn(u64, usize) -> Option<u64>) -> Function {
    let call = call.replace("BALLOT", "sub_group_ballot(a & 1)");
    collective(name, &[Uint], "T <- T", &call, move |it| {
        let ballot = it
            .args
            .iter()
            .rev()
            .fold(0, |all, arg| all << 1 | arg.bits & 1);
        of(ballot, it.item).map_or(Undefined, |result| Integer(result.into()))
    })
}

/// The low word of a mask, without the bits past the sub-group's end.
fn mask(relation: &str, of: fn(&usize, &usize) -> bool) -> Function {
    let call = "@().x & (size < 32 ? (1u << size) - 1 : ~0u)";
    collective(
        &format!("get_sub_group_{relation}_mask"),
        &[Uint],
        "T <- T",
        call,
        move |it| {
            let set = (0..it.args.len().min(32)).filter(|item| of(item, &it.item));
            Integer(set.map(|item| 1 << item).sum())
        },
    )
}

#[rustfmt::skip]
pub fn sub_group() -> Vec<Function> {
    let all_operations = |prefix, ways| {
        let mut all = arithmetic(prefix, ways, &["add", "mul", "min", "max"], NUMBERS);
        all.extend(arithmetic(prefix, ways, &["and", "or", "xor"], INTEGERS));
        all
    };
    let extensions = [
        ("__opencl_c_subgroups", core("sub_group")),
        ("cl_khr_subgroup_shuffle", vec![
            exchange("sub_group_shuffle", NUMBERS, "@(a, (me * 5 + 3) % size)", |me, size| (me * 5 + 3) % size),
            exchange("sub_group_shuffle_xor", NUMBERS, "@(a, 1)", |me, _| me ^ 1),
        ]),
        ("cl_khr_subgroup_shuffle_relative", vec![
            exchange("sub_group_shuffle_down", NUMBERS, "@(a, 1)", |me, _| me + 1),
            exchange("sub_group_shuffle_up", NUMBERS, "@(a, 1)", |me, _| me.wrapping_sub(1)),
        ]),
        ("cl_khr_subgroup_non_uniform_vote", vec![
            collective("sub_group_elect", &[Int], "I <- T", "@()", |it| Truth(it.item == 0)),
            vote("sub_group_non_uniform_all", true),
            vote("sub_group_non_uniform_any", false),
            collective("sub_group_non_uniform_all_equal", NUMBERS, "I <- T", "@(a)", |it| Truth(it.args.iter().all(|arg| *arg == it.args[0])))
                .adjust(|args, random| args[0].bits = args[0].number.mask() >> if random.integer(0, 40) == 0 { 3 } else { 2 }),
        ]),
        ("cl_khr_subgroup_ballot", vec![
            exchange("sub_group_broadcast_first", NUMBERS, "@(a)", |_, _| 0),
            exchange("sub_group_non_uniform_broadcast", NUMBERS, "@(a, size - 1)", |_, size| size - 1),
            of_ballot("sub_group_ballot", "uint4 all = BALLOT; r = me & 1 ? all.y : all.x;", |all, me| Some(all >> (me % 2 * 32))),
            of_ballot("sub_group_inverse_ballot", "@(BALLOT) != 0", |all, me| Some(all >> me & 1)),
            of_ballot("sub_group_ballot_bit_extract", "@(BALLOT, me / 2) != 0", |all, me| Some(all >> (me / 2) & 1)),
            of_ballot("sub_group_ballot_bit_count", "@(BALLOT)", |all, _| Some(all.count_ones().into())),
            of_ballot("sub_group_ballot_inclusive_scan", "@(BALLOT)", |all, me| Some((all << (63 - me)).count_ones().into())),
            of_ballot("sub_group_ballot_exclusive_scan", "@(BALLOT)", |all, me| Some((all << (63 - me) << 1).count_ones().into())),
            of_ballot("sub_group_ballot_find_lsb", "@(BALLOT)", |all, _| (all != 0).then(|| all.trailing_zeros().into())),
            of_ballot("sub_group_ballot_find_msb", "@(BALLOT)", |all, _| all.checked_ilog2().map(u64::from)),
            mask("eq", usize::eq), mask("ge", usize::ge), mask("gt", usize::gt), mask("le", usize::le), mask("lt", usize::lt),
        ]),
        ("cl_khr_subgroup_non_uniform_arithmetic", all_operations("sub_group_non_uniform", WAYS)),
        ("cl_khr_subgroup_clustered_reduce", all_operations("sub_group", &["clustered_reduce"])),
    ];
    extensions.into_iter().flat_map(|(claim, functions)| needing(claim, functions)).collect()
}
