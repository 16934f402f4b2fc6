//! Seeded property tests of the readers of signatures, and of the translator that shares their tokens.

use harness_source::{Dialect, Language, Number, translate};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::{Passing, c, ptx, spirv};
use crate::macros::with_heads_expanded;

const DIALECTS: [Dialect; 5] = [
    Dialect::OpenCl,
    Dialect::C,
    Dialect::Cuda,
    Dialect::Hip,
    Dialect::SpirV,
];
const TYPES: [&str; 10] = [
    "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "float", "double",
];
/// What may stand between two tokens. The comments look like code, to mislead.
const GAPS: [&str; 6] = [
    " ",
    "\t ",
    "\n",
    "/* ) kernel void x(int y) { */",
    "// , local \"\n",
    " /**/\n ",
];
/// The words that the readers look for, and those that open or close something.
const WORDS: &str = "kernel __global__ void k x int float4 global local const * ( ) { } [ ] , ; # ## define \
    undef ifndef if else endif typedef __attribute__ barrier ... \" ' /* */ // \\ \n \n é . entry param u64 b8 % 1";

#[derive(Clone, Debug)]
struct Parameter {
    type_name: &'static str,
    passing: Passing,
}

fn kernels() -> impl Strategy<Value = Vec<Vec<Parameter>>> {
    let pointer = |writable| Passing::Pointer { writable };
    let passing = select(vec![Passing::Value, pointer(true), pointer(false)]);
    let parameter = (select(&TYPES[..]), passing)
        .prop_map(|(type_name, passing)| Parameter { type_name, passing });
    vec(vec(parameter, 0..5), 1..4)
}

fn gaps() -> impl Strategy<Value = Vec<&'static str>> {
    vec(select(&GAPS[..]), 1..9)
}

/// Words in any order, some of them with no space between.
fn jumble() -> impl Strategy<Value = String> {
    let word = select(
        WORDS
            .split(' ')
            .filter(|word| !word.is_empty())
            .collect::<Vec<_>>(),
    );
    let phrase = select(
        &[
            "kernel void k(",
            ") {",
            "\n#define k(x) ",
            "\n#define x ",
            ".entry k(",
        ][..],
    );
    let piece = (
        prop_oneof![4 => word, 1 => phrase],
        select(&[" ", " ", ""][..]),
    );
    vec(piece, 0..40).prop_map(|pieces| pieces.into_iter().flat_map(<[_; 2]>::from).collect())
}

/// Kernel `n` is `k{n}`, and its parameters are `p0` and so on.
fn source(kernels: &[Vec<Parameter>], gaps: &[&str], head: &str) -> String {
    let mut words = String::from("int helper ( local int * at ) { return '}' ; }");
    for (index, parameters) in kernels.iter().enumerate() {
        let declarations = parameters
            .iter()
            .enumerate()
            .map(|(index, it)| match it.passing {
                Passing::Pointer { writable: true } => {
                    format!("global {} * p{index}", it.type_name)
                }
                Passing::Pointer { .. } => {
                    format!("__global const {} * restrict p{index}", it.type_name)
                }
                _ => format!("const {} p{index}", it.type_name),
            });
        let list = declarations.collect::<Vec<_>>().join(" , ");
        words += &format!(
            " {} ( {list} ) {{ if ( 1 ) {{ printf ( \"}}\" ) ; }} }}",
            head.replace('N', &index.to_string())
        );
    }
    words
        .split(' ')
        .zip(gaps.iter().cycle())
        .flat_map(|(word, gap)| [word, gap])
        .collect()
}

/// The user's part of a translation.
fn translated(dialect: Dialect, text: &str) -> String {
    let whole = translate(dialect, "a.cl", text);
    whole.split_once("#line 1 \"a.cl\"\n").unwrap().1.into()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn c_signatures_are_read_whatever_the_layout(kernels in kernels(), gaps in gaps(), by_macro: bool) {
        let head = if by_macro { "HEAD ( N )" } else { "kernel void kN" };
        let text = format!("#define HEAD(n) __kernel void k##n\n{}", source(&kernels, &gaps, head));
        let expanded = with_heads_expanded(&text, &[]);
        prop_assert_eq!(expanded.lines().count(), text.lines().count());
        let found = c::signatures(&expanded, Language::Portable, &[]);
        let for_translation = harness_source::signatures(&expanded);
        prop_assert_eq!((found.len(), for_translation.len()), (kernels.len(), kernels.len()));
        for (index, wanted) in kernels.iter().enumerate() {
            let (read, other) = (&found[index], &for_translation[index]);
            let name = format!("k{index}");
            prop_assert_eq!([&read.name, &other.name], [&name; 2]);
            prop_assert!(read.obstacle.is_none() && !read.has_local_memory);
            prop_assert_eq!((read.parameters.len(), other.parameters.len()), (wanted.len(), wanted.len()));
            for ((wanted, read), other) in wanted.iter().zip(&read.parameters).zip(&other.parameters) {
                prop_assert_eq!((read.passing, &read.types), (wanted.passing, &vec![Number::named(wanted.type_name).unwrap()]));
                prop_assert_eq!((&*other.type_name, &other.name), (wanted.type_name, &read.name));
                prop_assert_eq!(other.pointer, Some(wanted.passing != Passing::Value));
            }
        }
    }

    #[test]
    fn translation_gives_each_kernel_one_hidden_parameter(kernels in kernels(), gaps in gaps()) {
        let text = source(&kernels, &gaps, "kernel void kN");
        prop_assert_eq!(&translated(Dialect::OpenCl, &text), &text);
        for dialect in &DIALECTS[1..] {
            let output = translated(*dialect, &text);
            prop_assert_eq!(output.matches("HARNESS_ITEM_PARAMETER").count(), kernels.len());
            prop_assert_eq!(output.matches('\n').count(), text.matches('\n').count());
            prop_assert!(!output.contains("HARNESS_LOCAL"), "a pointer is no storage");
        }
    }

    #[test]
    fn ptx_signatures_are_read_whatever_the_layout(types in vec(select(&["u8", "s16", "u32", "f32", "f64"][..]), 0..6), gaps in gaps()) {
        let list: Vec<_> = types.iter().enumerate().map(|(index, it)| format!(".param .{it} p{index}")).collect();
        let words = format!(".visible .entry k ( {} ) {{ {{ ret ; }} }}", list.join(" , "));
        let text: String = words.split(' ').zip(gaps.iter().cycle()).flat_map(|(word, gap)| [word, gap]).collect();
        let found = ptx::signatures(&text);
        prop_assert_eq!(found.len(), 1);
        let spelled = found[0].parameters.iter().map(|it| (it.types[0].is_floating(), 8 * it.types[0].size()));
        let wanted = types.iter().map(|it| (it.starts_with('f'), it[1..].parse().unwrap()));
        prop_assert!(spelled.eq(wanted));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_is_read_without_a_panic_and_keeps_its_lines(text in jumble()) {
        ptx::signatures(&text);
        for language in [Language::Portable, Language::OpenClC, Language::Cuda] {
            c::signatures(&text, language, &[]);
        }
        let changed = DIALECTS.map(|dialect| translated(dialect, &text));
        for output in changed.into_iter().chain([c::with_plain_names(&text), with_heads_expanded(&text, &[])]) {
            prop_assert_eq!(output.matches('\n').count(), text.matches('\n').count());
        }
    }

    #[test]
    fn a_spirv_module_is_read_if_whole_and_refused_if_cut(
        code in vec((select(&[5u32, 15, 21, 22, 23, 32, 54, 55, 59][..]), vec(select(&[0u32, 1, 2, 3, 4, 5, 6, 32, u32::MAX][..]), 1..5)), 1..20),
        cut in 1..5usize,
    ) {
        let mut words = vec![0x0723_0203, 0x10000, 0, 99, 0];
        for (opcode, operands) in &code {
            words.push((operands.len() as u32 + 1) << 16 | opcode);
            words.extend(operands);
        }
        let bytes: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let entry_points = code.iter().filter(|(opcode, it)| *opcode == 15 && it[0] == 6 && it.len() > 1);
        prop_assert_eq!(spirv::signatures(&bytes).map(|all| all.len()), Ok(entry_points.count()));
        prop_assert!(spirv::signatures(&bytes[..bytes.len() - cut]).is_err());
    }
}
