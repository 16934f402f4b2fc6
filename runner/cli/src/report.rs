//! `harness report`, and the reports that `run` and `resume` write too.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use harness_model::{Diagnostic, Exit};
use harness_record::Record;
use harness_report::{write_html, write_json, write_junit, write_markdown, write_summary};

use crate::output;

/// Merge records and render them; exits as the run would
#[derive(clap::Args)]
#[command(after_help = "Example:\n  harness report shard-1 shard-2 --junit results.xml")]
pub struct Args {
    /// Records, or folders that hold them
    #[arg(required = true, value_name = "DIR")]
    records: Vec<PathBuf>,
    #[command(flatten)]
    reports: ReportOptions,
}

pub fn run(args: &Args) -> Result<ExitCode, Diagnostic> {
    let record = Record::open_all(&args.records)?;
    Ok(output::status(args.reports.open()?.write(&record)))
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Reports")]
pub struct ReportOptions {
    /// Write JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Write every result as JSON
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,
    /// Write one self-contained page
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Write a short summary for a CI job
    #[arg(long, value_name = "FILE")]
    pub markdown: Option<PathBuf>,
    /// Show every result, and the whole log of each failure
    #[arg(short, long)]
    pub verbose: bool,
}

type Format = fn(&Record, &mut dyn Write) -> io::Result<()>;

/// Report files, open and empty.
pub struct Reports {
    files: Vec<(PathBuf, File, Format)>,
    verbose: bool,
}

impl ReportOptions {
    pub fn files_mut(&mut self) -> [&mut Option<PathBuf>; 4] {
        [
            &mut self.junit,
            &mut self.json,
            &mut self.html,
            &mut self.markdown,
        ]
    }

    /// Done before a run: a bad path costs no run, and a killed run leaves no older, greener report.
    pub fn open(&self) -> Result<Reports, Diagnostic> {
        let formats: [(_, Format); 4] = [
            (&self.junit, write_junit),
            (&self.json, write_json),
            (&self.html, write_html),
            (&self.markdown, write_markdown),
        ];
        let mut files: Vec<(PathBuf, File, Format)> = Vec::new();
        for (path, format) in formats
            .into_iter()
            .filter_map(|(path, format)| Some((path.as_ref()?, format)))
        {
            if files.iter().any(|(other, ..)| other == path) {
                return Err(Diagnostic::io(
                    "write two reports to",
                    path,
                    "each needs a file of its own",
                ));
            }
            files.push((path.clone(), create(path)?, format));
        }
        Ok(Reports {
            files,
            verbose: self.verbose,
        })
    }
}

/// Creates a report's file, and the folders above it. `-` is standard output.
pub fn create(path: &Path) -> Result<File, Diagnostic> {
    let created = if path == "-" {
        std::os::fd::AsFd::as_fd(&io::stdout())
            .try_clone_to_owned()
            .map(File::from)
    } else {
        path.parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| File::create(path))
    };
    created.map_err(|error| Diagnostic::unwritable("write", path, error))
}

/// Writes one report to a file, as [`create`] makes it.
pub fn save(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Diagnostic> {
    fill(path, create(path)?, write)
}

fn fill(
    path: &Path,
    file: File,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Diagnostic> {
    let mut out = BufWriter::with_capacity(1 << 16, file);
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Diagnostic::unwritable("write", path, error))
        }
        _ => Ok(()),
    }
}

impl Reports {
    /// Writes them and the summary, and returns the run's exit status.
    pub fn write(self, record: &Record) -> Exit {
        let takes_stdout = self.files.iter().any(|(path, ..)| path == "-");
        let mut exit = record.exit();
        for (path, file, format) in self.files {
            if let Err(error) = fill(&path, file, |out| format(record, out)) {
                output::error(&error);
                exit = Exit::RunnerFault;
            }
        }
        if !takes_stdout {
            let summary = |out: &mut dyn Write| {
                write_summary(record, self.verbose, out);
                Ok(())
            };
            output::print(summary).unwrap_or_else(|error| output::error(&error));
        }
        exit
    }
}
