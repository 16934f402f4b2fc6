//! The names of what a kernel may use. Written findings hold them, so they do not change.

pub const ATOMIC: &str = "atomic";
pub const BARRIER: &str = "barrier";
pub const BARRIER_IN_BRANCH: &str = "barrier in a branch";
pub const BARRIER_IN_LOOP: &str = "barrier in a loop";
pub const BRANCH: &str = "branch";
pub const BUILT_IN: &str = "built-in function";
pub const DIVISION: &str = "division";
pub const FLOAT: &str = "float";
pub const HELPER: &str = "helper function";
pub const JUMP: &str = "jump";
pub const LARGE_OFFSET: &str = "large offset";
pub const LOOP: &str = "loop";
pub const NARROW: &str = "narrow integer";
pub const PRIVATE_ARRAY: &str = "private array";
pub const SHARED_MEMORY: &str = "shared memory";
pub const SHIFT: &str = "shift";
pub const STRUCT: &str = "struct";
pub const UNOPTIMISED: &str = "no optimisation";
pub const VECTOR: &str = "vector";
pub const WIDE: &str = "64-bit integer";
