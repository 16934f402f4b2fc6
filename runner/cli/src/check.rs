//! `harness check` and `harness launch`, as commands of their own.

use std::process::ExitCode;

use harness_model::{Diagnostic, Verb};
use harness_worker::CHECK_EXAMPLE;

/// Run one bundled check on a device; this is what %{check} runs
#[derive(clap::Args)]
#[command(disable_help_flag = true, after_help = CHECK_EXAMPLE)]
pub struct CheckArgs {
    /// --device ID, the check's name and its options; `harness check --help` lists them
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    pub arguments: Vec<String>,
}

/// Run the kernel in a file on a device and check its results; this is what %{launch} runs
#[derive(clap::Args)]
#[command(
    disable_help_flag = true,
    after_help = "Example:\n  harness launch --help"
)]
pub struct LaunchArgs {
    /// --device ID, the file and the launch; `harness launch --help` describes them
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    pub arguments: Vec<String>,
}

pub fn run(verb: Verb, arguments: Vec<String>) -> Result<ExitCode, Diagnostic> {
    harness_worker::run(verb, arguments).map(ExitCode::from)
}
