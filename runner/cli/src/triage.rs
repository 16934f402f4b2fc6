//! `harness triage`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use harness_model::{Diagnostic, text};
use harness_report::files::{ReportFile, is_stdout};
use harness_rules::Expectations;
use harness_suite::TomlFile;
use harness_triage::{History, Triage, write_all};

use crate::output;

/// Explain failures across runs and driver versions, and propose expectations
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  harness triage nightly/*\n  harness triage nightly/* --expectations expectations --write"
)]
pub struct Args {
    /// Records, or folders that hold them
    #[arg(required = true, value_name = "DIR")]
    records: Vec<PathBuf>,
    /// The folder of expectations [default: the one that the runs used]
    #[arg(long, value_name = "DIR")]
    expectations: Option<PathBuf>,
    /// Make the changes that the diff shows, in the folder of --expectations
    #[arg(long, requires = "expectations")]
    write: bool,
    /// Follow this label of the runs, in place of the driver's version
    #[arg(long, value_name = "NAME")]
    label: Option<String>,
    /// Write all findings as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write a short summary for a CI job
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// Cut no list short
    #[arg(short, long)]
    verbose: bool,
}

pub fn run(args: &Args) -> Result<ExitCode, Diagnostic> {
    let history = History::read(&args.records)?;
    let (folder, files) = args.read_expectations(&history)?;
    Expectations::parse(&files, history.vocabulary().as_ref())?;
    let triage = Triage::of(&history, args.label.as_deref(), &folder, &files)?;

    // The reports come first, so that an error in one leaves the expectations as they were.
    let paths = [&args.json, &args.markdown, &args.html].map(Option::as_deref);
    let [json, markdown, html] = ReportFile::create_all(paths)?;
    if let Some(file) = json {
        file.write(|out| output::json(&triage, out))?;
    }
    if let Some(file) = markdown {
        file.write(|out| triage.write_markdown(out))?;
    }
    if let Some(file) = html {
        file.write(|out| triage.write_html(&history, out))?;
    }
    if !paths.into_iter().flatten().any(is_stdout) {
        output::print(|out| triage.write_text(args.verbose, out))?;
    }
    let changed =
        Vec::from_iter(triage.changes.iter().map(|change| change.file.as_str())).join(", ");
    if args.write && changed.is_empty() {
        output::remark("The expectations need no change.");
    } else if args.write {
        write_all(&triage.changes)?;
        output::remark(&format!("Wrote {changed}."));
    } else if !changed.is_empty() {
        let folder = text::quote(&text::display_path(&folder));
        output::remark(&format!(
            "To make these changes: --expectations {folder} --write"
        ));
    }
    // Freeing millions of observations one by one only delays the exit.
    std::mem::forget(history);
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn read_expectations(&self, history: &History) -> Result<(PathBuf, Vec<TomlFile>), Diagnostic> {
        let used = Vec::from_iter(history.expectation_folders());
        let present = Vec::from_iter(used.iter().filter(|folder| folder.is_dir()));
        let folder = match (&self.expectations, &present[..]) {
            (Some(folder), _) | (None, &[folder]) => folder,
            (None, []) => Path::new("expectations"),
            (None, _) => {
                let folders =
                    Vec::from_iter(present.iter().map(|folder| text::display_path(folder)))
                        .join(", ");
                let error = Diagnostic::new(format!(
                    "the runs used several folders of expectations: {folders}"
                ));
                return Err(error.hint("choose one with --expectations DIR"));
            }
        };
        if folder.exists() {
            return Ok((folder.to_owned(), Expectations::read_files(folder)?));
        }
        if !self.write && (self.expectations.is_some() || !used.is_empty()) {
            let missing = self
                .expectations
                .iter()
                .chain(&used)
                .next()
                .map(|folder| text::display_path(folder));
            let message = format!(
                "there is no folder {}, so no rule is known",
                missing.unwrap_or_default()
            );
            output::warning(
                &Diagnostic::new(message).hint("name the folder with --expectations DIR"),
            );
        }
        Ok((folder.to_owned(), Vec::new()))
    }
}
