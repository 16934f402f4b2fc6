//! `harness.toml`, discovery, directives, expressions and substitutions.

mod config;
mod directives;
mod discovery;
mod expression;
mod near_miss;
mod output_rules;
mod program;
mod script;
mod substitution;
mod toml_file;
mod vocabulary;

pub use config::{CONFIG, Requirement, Suite, time_limit};
pub use discovery::{Discovery, Found, TestFile, discover, discover_programs, has_lit_config};
pub use expression::{Expression, Scope, SyntaxError};
pub use near_miss::{Miss, doubtful_directive, dropped_by_lit};
pub use output_rules::{Matches, OutputRules};
pub use program::{FoundProgram, ProgramFormat, ProgramTable};
pub use script::{Condition, Devices, Line, LineKind, Matrix, Script};
pub use substitution::{Context, DeviceWords, Expanded, expand};
pub use toml_file::{FILE_LIMIT, TomlFile};
pub use vocabulary::{Vocabulary, slip_for};
