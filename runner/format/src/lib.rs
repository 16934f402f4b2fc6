//! A format turns test files and devices into a plan. Each has a folder here:
//!
//! | Folder | Tests |
//! |---|---|
//! | `native` | files with RUN lines, in a suite with a `harness.toml` |
//! | `program` | programs that list their own cases, such as GoogleTest's |
//! | `lit` | suites with lit's Python configs |
//! | `sycl` | lit suites in intel/llvm's end-to-end format, which get a verdict for each device |
//!
//! [`prepare`] asks each format for its suites, and joins their plans.

mod admission;
mod build_tree;
mod format;
mod lit;
mod native;
mod placement;
mod prepare;
mod program;
pub mod stage;
mod sycl;
#[cfg(test)]
mod tests;

pub use build_tree::BuildTrees;
pub use format::PlanRequest;
pub use format::Prepared;
pub use lit::prepare_selection;
pub use prepare::prepare;
