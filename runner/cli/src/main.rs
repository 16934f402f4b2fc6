//! The `harness` command: one thin module per subcommand.
//!
//! Each has `Args` and `run`. An error from `run` is drawn, and gives the exit status.

mod bandwidth;
mod bisect;
mod bundled;
mod check;
mod children;
mod clean;
mod compare;
mod devices;
mod doctor;
mod explain;
mod filecheck;
mod hunt;
mod import;
mod init;
mod lint;
mod list;
mod lit;
mod manuals;
mod output;
mod report;
mod resume;
mod run;
mod selfcheck;
mod triage;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use harness_model::Verb;
use harness_model::{Diagnostic, Exit};

/// Jobs are planned on some threads and freed on others, which makes glibc's allocator queue.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A conformance and regression runner for GPU compute stacks.
#[derive(Parser)]
#[command(
    name = "harness",
    version,
    after_help = "Example:\n  harness init\n  harness run suites/usm --junit results.xml\n\n\
        Exit status: 0 all as expected, 1 an unexpected verdict, 2 bad input, 3 incomplete, 4 our own fault."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(Box<run::Args>),
    List(list::Args),
    Explain(explain::Args),
    Lint(lint::Args),
    Devices(devices::Args),
    Doctor(doctor::Args),
    Bandwidth(bandwidth::Args),
    Resume(resume::Args),
    Report(report::Args),
    Clean(clean::Args),
    Triage(triage::Args),
    Compare(compare::Args),
    Bisect(Box<bisect::Args>),
    Hunt(Box<hunt::HuntArgs>),
    Reduce(Box<hunt::ReduceArgs>),
    Import(import::Args),
    Selfcheck(selfcheck::Args),
    Init(init::Args),
    Check(check::CheckArgs),
    Launch(check::LaunchArgs),
    Filecheck(filecheck::Args),
    Manuals(manuals::Args),
    Lit(lit::Args),
}

fn main() -> ExitCode {
    let outcome =
        std::panic::catch_unwind(
            || match children::intercept().or_else(filecheck::intercept) {
                Some(status) => Ok(status),
                None => dispatch(Cli::parse().command),
            },
        );
    match outcome {
        Ok(Ok(status)) => status,
        Ok(Err(error)) => {
            output::error(&error);
            output::status(error.exit)
        }
        Err(_panic) => output::status(Exit::RunnerFault),
    }
}

fn dispatch(command: Command) -> Result<ExitCode, Diagnostic> {
    match command {
        Command::Run(args) => run::run(&args),
        Command::Lint(args) => lint::run(&args),
        Command::Manuals(args) => manuals::run(&args),
        Command::List(args) => list::run(&args),
        Command::Explain(args) => explain::run(&args),
        Command::Devices(args) => devices::run(&args),
        Command::Doctor(args) => doctor::run(&args),
        Command::Bandwidth(args) => bandwidth::run(&args).map(output::status),
        Command::Resume(args) => resume::run(args),
        Command::Report(args) => report::run(&args),
        Command::Clean(args) => clean::run(&args),
        Command::Triage(args) => triage::run(&args),
        Command::Compare(args) => compare::run(&args),
        Command::Bisect(args) => bisect::run(&args).map(output::status),
        Command::Hunt(args) => hunt::hunt(&args).map(output::status),
        Command::Reduce(args) => hunt::reduce(&args).map(output::status),
        Command::Import(args) => import::run(&args),
        Command::Selfcheck(args) => selfcheck::run(&args).map(output::status),
        Command::Init(args) => init::run(&args),
        Command::Check(args) => check::run(Verb::Check, args.arguments),
        Command::Launch(args) => check::run(Verb::Launch, args.arguments),
        Command::Lit(args) => harness_lit_command::run(&args.arguments).map(output::status),
        Command::Filecheck(args) => Ok(filecheck::run(&args)),
    }
}
