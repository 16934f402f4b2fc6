//! The table of built-in functions. Bounds and edge cases are those of the OpenCL C specification,
//! and of the appendix on mathematical functions in the CUDA programming guide.

mod collective;
mod exact;
mod geometric;
mod math;
mod memory;

use std::sync::LazyLock;

use harness_source::Number::{self, *};

use crate::function::Function;

const FLOATS: &[Number] = &[Half, Float, Double];
const INTEGERS: &[Number] = &[Char, Uchar, Short, Ushort, Int, Uint, Long, Ulong];
const NUMBERS: &[Number] = &[
    Char, Uchar, Short, Ushort, Int, Uint, Long, Ulong, Half, Float, Double,
];

/// One name may have two entries, for different types.
pub static FUNCTIONS: LazyLock<Vec<Function>> = LazyLock::new(|| {
    let families = [
        ("trigonometric", math::trigonometric()),
        ("exponential", math::exponential()),
        ("arithmetic", math::arithmetic()),
        ("reduced", math::reduced()),
        ("cuda-math", math::of_cuda()),
        ("common", geometric::common()),
        ("geometric", geometric::geometric()),
        ("integer", exact::integer()),
        ("cuda-integer", exact::of_cuda()),
        ("relational", exact::relational()),
        ("conversion", exact::conversions()),
        ("shuffle", memory::shuffles()),
        ("load-store", memory::loads_and_stores()),
        ("half-storage", memory::half_storage()),
        ("work-group", collective::work_group()),
        ("sub-group", collective::sub_group()),
    ];
    let named = |(family, functions): (_, Vec<Function>)| {
        functions
            .into_iter()
            .map(move |it| Function { family, ..it })
    };
    families.into_iter().flat_map(named).collect()
});
