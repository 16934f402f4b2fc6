//! Test programs that list their own cases: GoogleTest, Catch2, CTest, OpenCL-CTS and piglit.
//!
//! A format says only how to list, select and read (`formats/`). What is the same for all of them
//! is here once: [`Process`] runs some cases and reads their output as it comes, and `transcript`
//! decides which case a result, a crash or a hang belongs to.

mod formats;
mod process;
mod transcript;
pub mod xml;

pub use formats::catch2::{HIP_SKIP, failed_assertions};
pub use formats::{Listed, command_line, list, may_be_ended, most_at_once};
pub use process::{Process, Variables};
pub use transcript::Event;
