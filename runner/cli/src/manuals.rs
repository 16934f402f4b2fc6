//! `harness manuals`: man pages and shell completions, for `ci/package` and other packagers.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{fs, io};

use clap::CommandFactory;
use clap_complete::Shell;
use harness_model::Diagnostic;
use harness_model::Verb;

use crate::Cli;

/// Write the man pages and shell completions, laid out as in /usr/share
#[derive(clap::Args)]
#[command(after_help = "Example:\n  harness manuals ~/.local/share")]
pub struct Args {
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn run(args: &Args) -> Result<ExitCode, Diagnostic> {
    write(&args.folder)
        .map_err(|error| Diagnostic::unwritable("write into", &args.folder, error))?;
    Ok(ExitCode::SUCCESS)
}

fn write(share: &Path) -> io::Result<()> {
    let made = |name: &str| fs::create_dir_all(share.join(name)).map(|()| share.join(name));
    // Those two take their arguments raw, and have their whole description elsewhere.
    let mut command = [("check", Verb::Check), ("launch", Verb::Launch)]
        .into_iter()
        .fold(Cli::command(), |command, (name, verb)| {
            command.mut_subcommand(name, |_| {
                harness_worker::command(verb)
                    .name(name)
                    .no_binary_name(false)
            })
        });
    clap_mangen::generate_to(command.clone(), made("man/man1")?)?;
    for (shell, folder, file) in [
        (Shell::Bash, "bash-completion/completions", "harness"),
        (Shell::Zsh, "zsh/site-functions", "_harness"),
        (Shell::Fish, "fish/vendor_completions.d", "harness.fish"),
    ] {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut command, "harness", &mut script);
        fs::write(made(folder)?.join(file), script)?;
    }
    Ok(())
}
