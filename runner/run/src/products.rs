//! What a job's build stage leaves for its run stage: a folder of files and a manifest beside it.
//!
//! The manifest is written last, so a build that was cut short has none. It lists modes, links and
//! empty folders, since the archives of CI services lose them.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};

use harness_execute::{Execution, Services};
use harness_model::{Judgement, Outcome, Verdict, text};
use harness_plan::{Job, Stage, StagedBuild};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Manifest {
    format: u32,
    fingerprint: String,
    outcome: Outcome,
    verdict: Verdict,
    reason: String,
    /// Each folder comes before what is in it.
    entries: Vec<(String, Entry)>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Entry {
    Folder,
    File { mode: u32 },
    Link { target: String },
}

fn manifest_path(staged: &StagedBuild) -> PathBuf {
    staged.folder.with_added_extension("json")
}

/// Before a job's first step: clears the way for a build, or takes over its files. The error is what
/// becomes of the test instead.
pub(crate) fn begin(
    job: &Job,
    execution: &mut Execution,
    services: &Services,
) -> Result<(), (Outcome, String)> {
    let broken = |error| {
        let cause = format!("cannot prepare the test's folder: {error}");
        (Outcome::CouldNotRun, cause)
    };
    match &job.config.staged {
        None => Ok(()),
        Some(staged) if staged.stage == Stage::Build => discard(staged).map_err(broken),
        Some(staged) => {
            execution.make_scratch(services).map_err(broken)?;
            restore(staged, &job.scratch.path())
        }
    }
}

/// Removes what an earlier build left, so that it cannot stand in for this one.
fn discard(staged: &StagedBuild) -> io::Result<()> {
    let unless_absent = |removed: io::Result<()>| match removed {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        other => other,
    };
    unless_absent(fs::remove_file(manifest_path(staged)))?;
    unless_absent(fs::remove_dir_all(&staged.folder))
}

/// In the build stage: keeps how the build ended and, if the run stage needs them, its files.
pub(crate) fn keep(job: &Job, judgement: &Judgement) -> io::Result<()> {
    let Some(staged) = (job.config.staged.as_ref()).filter(|it| it.stage == Stage::Build) else {
        return Ok(());
    };
    let scratch = &job.scratch.path();
    let is_needed = judgement.outcome == Outcome::Passed && staged.resumes_at.is_some();
    let entries = if is_needed && scratch.exists() {
        list(scratch)?
    } else {
        Vec::new()
    };
    fs::create_dir_all(&staged.folder)?;
    for (name, entry) in &entries {
        place(name, entry, scratch, &staged.folder)?;
    }
    let manifest = Manifest {
        format: FORMAT,
        fingerprint: staged.fingerprint.clone(),
        outcome: judgement.outcome,
        verdict: judgement.verdict,
        reason: judgement.reason.clone(),
        entries,
    };
    fs::write(manifest_path(staged), serde_json::to_vec(&manifest)?)
}

/// Copies the build's files into `scratch`.
fn restore(staged: &StagedBuild, scratch: &Path) -> Result<(), (Outcome, String)> {
    let broken = |cause: String| (Outcome::CouldNotRun, cause);
    let manifest = read_manifest(staged).map_err(broken)?;
    let Manifest {
        verdict, reason, ..
    } = &manifest;
    if manifest.fingerprint != staged.fingerprint {
        return Err(broken(
            "the test or its harness.toml has changed since the build stage".into(),
        ));
    } else if verdict.is_unexpected() {
        return Err(broken(format!("the build stage gave {verdict}: {reason}")));
    } else if staged.resumes_at.is_none() || manifest.outcome != Outcome::Passed {
        let ending = format!("it ended in the build stage, with {verdict}");
        return Err((Outcome::NotRun, ending));
    }
    let placed = manifest.entries.iter().try_for_each(|(name, entry)| {
        place(name, entry, &staged.folder, scratch)
            .map_err(|error| broken(format!("cannot take {name} from the build stage: {error}")))
    });
    harness_process::let_starts_finish();
    placed
}

fn read_manifest(staged: &StagedBuild) -> Result<Manifest, String> {
    let path = manifest_path(staged);
    let unreadable = |cause: String| format!("cannot read {}: {cause}", text::display_path(&path));
    let bytes = fs::read(&path).map_err(|error| match error.kind() {
        ErrorKind::NotFound => format!(
            "not built: `--stage build` left nothing for it in {}",
            text::display_path(path.parent().unwrap_or(&path))
        ),
        _ => unreadable(error.to_string()),
    })?;
    let manifest: Manifest =
        serde_json::from_slice(&bytes).map_err(|error| unreadable(error.to_string()))?;
    if manifest.format != FORMAT {
        return Err(unreadable("another version of harness wrote it".into()));
    }
    Ok(manifest)
}

/// Sockets and pipes cannot travel, and are left out.
fn list(folder: &Path) -> io::Result<Vec<(String, Entry)>> {
    let mut entries = Vec::new();
    for found in WalkDir::new(folder).min_depth(1).sort_by_file_name() {
        let found = found?;
        let (path, kind) = (found.path(), found.file_type());
        let entry = if kind.is_dir() {
            Entry::Folder
        } else if kind.is_symlink() {
            let target = text::embed(path.read_link()?);
            Entry::Link { target }
        } else if kind.is_file() {
            let mode = found.metadata()?.permissions().mode() & 0o777;
            Entry::File { mode }
        } else {
            continue;
        };
        let name = path.strip_prefix(folder).expect("it was found in there");
        entries.push((text::embed(name), entry));
    }
    Ok(entries)
}

/// Makes the entry `name` in `to`, over what an earlier attempt left there.
fn place(name: &str, entry: &Entry, from: &Path, to: &Path) -> io::Result<()> {
    let name = PathBuf::from(text::to_os(name));
    let stays_inside = |part| matches!(part, Component::Normal(_));
    if !name.components().all(stays_inside) {
        return Err(io::Error::other("it lies outside the test's folder"));
    }
    let destination = to.join(&name);
    let _unless_absent = fs::remove_file(&destination);
    match entry {
        Entry::Folder => fs::create_dir_all(destination),
        Entry::Link { target } => symlink(text::to_os(target), destination),
        Entry::File { mode } => {
            fs::copy(from.join(&name), &destination)?;
            fs::set_permissions(destination, Permissions::from_mode(mode & 0o777))
        }
    }
}
