//! `harness filecheck`: the built-in FileCheck as a command of its own.

use std::env;
use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::ExitCode;

use harness_filecheck::Invocation;
use harness_model::{Answer, Reply};

/// Runs FileCheck if this process was started as `harness filecheck` or under the name `FileCheck`.
///
/// This comes before clap, which would take `--` and `--help` for itself.
pub fn intercept() -> Option<ExitCode> {
    let mut args = env::args_os();
    let named_so = harness_plan::is_filecheck(&args.next()?.to_string_lossy());
    (named_so || args.next()? == "filecheck").then(|| {
        run(&Args {
            args: args.collect(),
        })
    })
}

/// Check a text against the CHECK lines of a file, as LLVM's FileCheck does.
#[derive(clap::Args)]
#[command(
    disable_help_flag = true,
    after_help = "Example:\n  ./saxpy | harness filecheck saxpy.test"
)]
pub struct Args {
    /// FileCheck's own arguments; `harness filecheck --help` lists them.
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    args: Vec<OsString>,
}

pub fn run(Args { args }: &Args) -> ExitCode {
    let finished = harness_filecheck::check(Invocation {
        args,
        cwd: Path::new(""),
        options_variable: env::var_os("FILECHECK_OPTS").as_deref(),
        stdin: &mut io::stdin().lock(),
        stdout: &mut io::stdout(),
        stderr: &mut io::stderr(),
        cancelled: &|| false,
    });
    if !finished.has_compared {
        Reply::new(Answer::Unable, finished.status).send();
    }
    ExitCode::from(finished.status)
}
