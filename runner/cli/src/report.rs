//! `harness report`, and the reports that `run` and `resume` write too.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use harness_model::{Diagnostic, Exit};
use harness_record::Record;
use harness_report::files::{ReportFile, is_stdout};
use harness_report::{
    write_html, write_json, write_junit, write_junit_with_locations, write_markdown, write_summary,
};
use harness_run::spec::ReportSpec;

use crate::output;

/// Merge records and render them; exits as the run would
#[derive(clap::Args)]
#[command(after_help = "Example:\n  harness report shard-1 shard-2 --junit results.xml")]
pub struct Args {
    /// Records, or folders that hold them
    #[arg(required = true, value_name = "DIR")]
    records: Vec<PathBuf>,
    #[command(flatten)]
    reports: ReportSpec,
}

pub fn run(args: &Args) -> Result<ExitCode, Diagnostic> {
    let record = Record::open_all(&args.records)?;
    Ok(output::status(Reports::open(&args.reports)?.write(&record)))
}

type Format = fn(&Record, &mut dyn Write) -> io::Result<()>;

fn paths(wanted: &ReportSpec) -> [Option<&Path>; 4] {
    [&wanted.junit, &wanted.json, &wanted.html, &wanted.markdown].map(Option::as_deref)
}

/// Whether one of the reports goes to standard output, where nothing else may then go.
pub fn takes_stdout(wanted: &ReportSpec) -> bool {
    paths(wanted).into_iter().flatten().any(is_stdout)
}

/// Report files, open and empty.
pub struct Reports {
    files: [Option<ReportFile>; 4],
    wanted: ReportSpec,
}

impl Reports {
    /// Done before a run: a bad path costs no run, and a killed run leaves no older, greener report.
    pub fn open(wanted: &ReportSpec) -> Result<Self, Diagnostic> {
        Ok(Self {
            files: ReportFile::create_all(paths(wanted))?,
            wanted: wanted.clone(),
        })
    }

    /// Writes them and the summary, and returns the run's exit status.
    pub fn write(self, record: &Record) -> Exit {
        let junit = if self.wanted.junit_locations {
            write_junit_with_locations
        } else {
            write_junit
        };
        let formats: [Format; 4] = [junit, write_json, write_html, write_markdown];
        let mut exit = record.exit();
        for (file, format) in self.files.into_iter().zip(formats) {
            if let Some(Err(error)) = file.map(|file| file.write(|out| format(record, out))) {
                output::error(&error);
                exit = Exit::RunnerFault;
            }
        }
        if !takes_stdout(&self.wanted) {
            let summary = |out: &mut dyn Write| {
                write_summary(record, self.wanted.verbose, out);
                Ok(())
            };
            output::print(summary).unwrap_or_else(|error| output::error(&error));
        }
        exit
    }
}

/// Writes one report to a file.
pub fn save(
    path: &Path,
    report: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Diagnostic> {
    ReportFile::create(path)?.write(report)
}
