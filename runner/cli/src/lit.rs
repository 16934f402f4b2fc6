//! `harness lit`.

use std::ffi::OsString;

/// Run suites with lit's own command line, output and exit status
#[derive(clap::Args)]
#[command(
    disable_help_flag = true,
    after_help = "Example:\n  harness lit -sv build/test --xunit-xml-output results.xml"
)]
pub struct Args {
    /// lit's own arguments; `harness lit --help` lists them
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    pub arguments: Vec<OsString>,
}
