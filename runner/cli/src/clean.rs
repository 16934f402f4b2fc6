//! `harness clean`.

use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::process::ExitCode;

use harness_model::{Diagnostic, Exit, text};
use harness_record::{StoredRun, holds_a_run};
use harness_run::slurm::{self, Claim};
use harness_run::spec::CacheSpec;

use crate::output;

/// Remove old records or prune a build cache, and nothing else
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  harness clean --keep 10\n  harness clean --keep 30 /srv/nights\n  harness clean --cache /srv/cache --cache-size 5"
)]
pub struct Args {
    /// How many of the newest runs to keep
    #[arg(long, value_name = "N", required_unless_present = "cache")]
    keep: Option<usize>,
    /// The folder that holds the runs [default: .harness/runs]
    #[arg(value_name = "DIR", requires = "keep")]
    folder: Option<PathBuf>,
    #[command(flatten)]
    cache: CacheSpec,
}

pub fn run(args: &Args) -> Result<ExitCode, Diagnostic> {
    if let (Some(folder), Some(store)) = (&args.cache.cache, args.cache.store()) {
        if !store.exists() {
            return Err(Diagnostic::io("prune", folder, "it holds no build cache"));
        }
        let pruned = args.cache.prune().unwrap_or_default();
        let [removed, kept] = [pruned.removed, pruned.kept].map(|bytes| bytes as f64 / 1e6);
        output::print(|out| writeln!(out, "Cache: {removed:.1} MB removed, {kept:.1} MB kept."))?;
    }
    args.keep
        .map_or(Ok(ExitCode::SUCCESS), |keep| remove_runs(args, keep))
}

fn remove_runs(args: &Args, keep: usize) -> Result<ExitCode, Diagnostic> {
    let folder = args.folder.clone().unwrap_or(harness_run::RUNS.into());
    if holds_a_run(&folder) {
        let error = Diagnostic::io("clean", &folder, "it is a run itself");
        return Err(error.hint("name the folder that holds the runs"));
    }
    let (runs, unreadable) = match StoredRun::list(&folder) {
        Err(error) if error.kind() == ErrorKind::NotFound && args.folder.is_none() => {
            Default::default()
        }
        listed => listed.map_err(|error| Diagnostic::io("read", &folder, error))?,
    };
    unreadable.iter().for_each(output::warning);

    let (mut lines, mut removed, mut exit) = (Vec::new(), 0, Exit::Success);
    for run in &runs[..runs.len().saturating_sub(keep)] {
        let name = text::display_path(&run.folder);
        match remove(run) {
            Ok(()) => {
                removed += 1;
                let rest = run
                    .folder
                    .exists()
                    .then_some(", but for the files that are not its own");
                lines.push(format!("Removed {name}{}", rest.unwrap_or_default()));
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                lines.push(format!("Kept {name}: {error}"));
            }
            Err(error) => {
                output::error(&Diagnostic::io("remove", &run.folder, error));
                exit = Exit::RunnerFault;
            }
        }
    }
    let kept = runs.len() - removed;
    lines.push(format!(
        "{} removed, {kept} kept.",
        text::count(removed, "run")
    ));
    output::print(|out| writeln!(out, "{}", lines.join("\n")))?;
    Ok(output::status(exit))
}

/// The error `WouldBlock` means that it is running, or may be.
fn remove(run: &StoredRun) -> io::Result<()> {
    if let Some(array) = &run.array {
        let mut claim = Claim::take(array)?;
        let busy = |cause: String| Err(io::Error::new(ErrorKind::WouldBlock, cause));
        if !slurm::unfinished_shards(array).is_empty() {
            match claim.live_job() {
                Ok(None) => {}
                Ok(Some(job)) => return busy(format!("{job} is running it")),
                Err(error) => return busy(format!("it may be running: {}", error.message)),
            }
        }
    }
    run.remove()
}
