//! Shuffles, and the loads and stores of vectors and of `half`s.

use harness_source::Number::{self, Double, Float};

use super::NUMBERS;
use super::exact::{ROUNDINGS, round};
use crate::answer::Answer::{self, Undefined};
use crate::function::{ALL_WIDTHS, Call, Function, Overload, VECTORS};
use crate::wide::Rounding;

pub fn shuffles() -> Vec<Function> {
    let reference = |call: &Call| {
        let (sources, mask) = call.args.split_at(call.args.len() - call.lanes);
        let chosen = mask
            .iter()
            .map(|it| sources[it.bits as usize % sources.len()]);
        chosen.map(Answer::same_as).collect()
    };
    let shuffle = |(name, sources): (&str, usize)| {
        let mut function = Function::new(name, NUMBERS, reference).moves_bits();
        for (from, to) in [2, 4, 8, 16]
            .into_iter()
            .flat_map(|m| [2, 4, 8, 16].map(|n| (m, n)))
        {
            let sources = format!("T{from} ").repeat(sources);
            function = function.takes(&format!("T{to} <- {sources}U{to}"));
        }
        function
    };
    [("shuffle", 1), ("shuffle2", 2)].map(shuffle).into()
}

/// Memory of the item's own, as `own`. It begins one element past an aligned address.
fn own_memory(space: &str, element: &str) -> String {
    match space {
        "local" => format!("local {element} *own = (local {element} *)scratch + 1;"),
        _ => format!("{element} array[{{w}} + 1], *own = array + 1;"),
    }
}

/// The overloads of a load for each address space. `element` is the type that holds the same bits.
fn loads(name: &str, signature: &str, pointee: &str, element: &str) -> Vec<Overload> {
    let from_own = |space| {
        let own = own_memory(space, element);
        let copy = format!("own[k] = ((global const {element} *)in0)[i * {{w}} + k];");
        let call = format!("r = {name}(0, ({space} {pointee} *)own);");
        let all = format!("{own} for (int k = 0; k < {{w}}; k++) {copy} {call}");
        Overload::new(signature, all).noted(space)
    };
    let from_table = format!("{name}(i, (constant {pointee} *)table + 1)");
    vec![
        Overload::new(signature, format!("{name}(i, in0)")).noted("global"),
        Overload::new(signature, from_table).noted("constant"),
        from_own("local"),
        from_own("private"),
    ]
}

fn stores(name: &str, signature: &str, pointee: &str, element: &str) -> Vec<Overload> {
    let to_own = |space| {
        let own = own_memory(space, element);
        let call = format!("{name}(a, 0, ({space} {pointee} *)own);");
        let copy = format!("((global {element} *)out0)[i * {{w}} + k] = own[k];");
        let all = format!("{own} {call} for (int k = 0; k < {{w}}; k++) {copy}");
        Overload::new(signature, all).noted(space)
    };
    vec![
        Overload::new(signature, format!("{name}(a, i, out0);")).noted("global"),
        to_own("local"),
        to_own("private"),
    ]
}

pub fn loads_and_stores() -> Vec<Function> {
    let function = |name, overloads: Vec<Overload>| {
        let same = Function::new(name, NUMBERS, |it| vec![Answer::same_as(it.args[0])]);
        same.moves_bits()
            .with(overloads.into_iter().map(|it| it.at(VECTORS)))
    };
    vec![
        function("vload", loads("vload{n}", "T <- T+", "{T}", "{T}")),
        function("vstore", stores("vstore{n}", "T+ <- T", "{T}", "{T}")),
    ]
}

/// These need no `cl_khr_fp16`, and may not flush a subnormal `half`.
pub fn half_storage() -> Vec<Function> {
    // An aligned vector of three takes the room of four, and the fourth is no part of it.
    let reference = |call: &Call| {
        let lane = |lane| match call.args.get(lane..) {
            Some(args @ [_, ..]) => round(&Call { args, ..*call }).remove(0),
            _ => Undefined,
        };
        (0..call.lanes).map(lane).collect()
    };
    let function = |name: String, types: &'static [Number], overloads: Vec<Overload>| {
        let function = Function::new(name, types, reference).with(overloads);
        function.may_flush(|number, flushes| number == Float && flushes)
    };
    let aligned = |signatures: [&str; 2], call: String| {
        let three = Overload::new(signatures[1], call.replace("{n}", "3"));
        vec![Overload::new(signatures[0], call).at(&[2, 4, 8, 16]), three]
    };
    let load = aligned(
        ["T <- half=", "T3 <- half4="],
        "vloada_half{n}(i, in0)".into(),
    );
    let mut all = vec![
        function(
            "vload_half".into(),
            &[Float],
            loads("vload_half{n}", "T <- half+", "half", "ushort"),
        ),
        function("vloada_half".into(), &[Float], load),
    ];
    for (mode, rounding) in [("", Rounding::Nearest)].into_iter().chain(ROUNDINGS) {
        let mut plain = stores(
            &format!("vstore_half{{n}}{mode}"),
            "half+ <- T",
            "half",
            "ushort",
        );
        // Rounding is the same in every address space, so two widths are enough for the others.
        for (index, overload) in plain.iter_mut().enumerate() {
            overload.widths = if index == 0 { ALL_WIDTHS } else { &[1, 4] };
        }
        let call = format!("vstorea_half{{n}}{mode}(a, i, out0);");
        let aligned = aligned(["half= <- T", "half4= <- T3"], call);
        for (name, overloads) in [("vstore_half", plain), ("vstorea_half", aligned)] {
            let rounded = overloads.into_iter().map(|it| Overload { rounding, ..it });
            all.push(function(
                format!("{name}{mode}"),
                &[Float, Double],
                rounded.collect(),
            ));
        }
    }
    all
}
