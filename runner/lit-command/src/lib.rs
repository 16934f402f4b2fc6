//! `harness lit`: our runner behind lit's command line, output and exit status.

mod execution;
mod options;
mod selection;

use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use harness_lit::{LitTest, Loaded, Times};
use harness_model::{Diagnostic, Exit, LitCode, LitResult, Problem, ProblemKind, text};
use harness_report::files::ReportFile;
use harness_report::lit::{self as formats, Entry};
use harness_report::output;

use options::{Options, Output};

/// Does what lit would do with these arguments.
pub fn run(arguments: &[OsString]) -> Result<Exit, Diagnostic> {
    let options = Options::read(arguments)?;
    if let Some(file) = &options.write_stand_in {
        return write_stand_in(file).map(|()| Exit::Success);
    }
    if options.selection.incremental {
        output::print(|out| {
            writeln!(
                out,
                "WARNING: --incremental is deprecated. Failing tests now always run first."
            )
        })?;
    }
    let _supervisor = harness_run::supervise()?;
    let loaded = harness_lit::load(options.request())?;
    let shown = &options.output;
    if options.version {
        let version: Vec<_> = loaded.version().iter().map(u32::to_string).collect();
        output::print(|out| writeln!(out, "lit {}", version.join(".")))?;
    } else if loaded.tests().is_empty() {
        return Err(Diagnostic::new(
            "did not discover any tests for provided path(s)",
        ));
    } else if shown.show_suites || shown.show_tests {
        output::print(|out| selection::show(&loaded, shown, out))?;
    } else if shown.show_used_features {
        output::print(|out| writeln!(out, "{}", Vec::from_iter(loaded.used_features()).join(" ")))?;
    } else {
        return test(&loaded, &options);
    }
    Ok(Exit::Success)
}

/// A build's `llvm-lit` is kept beside the stand-in, which takes its parameters from there.
fn write_stand_in(file: &Path) -> Result<(), Diagnostic> {
    let (script, present) = (harness_lit::stand_in(), fs::read(file).unwrap_or_default());
    let present = text::decode(&present);
    let is_llvm_lit = present.contains("builtin_parameters");
    if !present.is_empty() && !is_llvm_lit && present.lines().nth(1) != script.lines().nth(1) {
        let cause = "it is neither a stand-in nor the llvm-lit of a build";
        return Err(Diagnostic::io("replace", file, cause).hint("remove it first"));
    }
    let keep = || match is_llvm_lit {
        true => fs::rename(file, file.with_added_extension("original")),
        false => make_folder_of(file),
    };
    keep()
        .and_then(|()| fs::write(file, script))
        .and_then(|()| fs::set_permissions(file, Permissions::from_mode(0o755)))
        .map_err(|error| Diagnostic::unwritable("write", file, error))
}

fn make_folder_of(file: &Path) -> io::Result<()> {
    file.parent().map_or(Ok(()), fs::create_dir_all)
}

fn test(loaded: &Loaded, options: &Options) -> Result<Exit, Diagnostic> {
    let selected = match selection::select(loaded, options) {
        Ok(selected) => selected,
        Err(exit) => return Ok(exit),
    };
    let shown = &options.output;
    let named = |path: &Option<PathBuf>| path.as_ref().map(|path| name(path, shown)).transpose();
    let (json, xunit) = (named(&shown.json)?, named(&shown.xunit_xml_output)?);
    let [json, xunit] = ReportFile::create_all([json.as_deref(), xunit.as_deref()])?;
    let temporary = tempfile::TempDir::with_prefix("harness-lit-")
        .map_err(|error| Diagnostic::new(format!("cannot make a temporary folder: {error}")))?;
    let folder = options.record.as_deref().unwrap_or(temporary.path());
    let folder = harness_run::unused_record(folder)?;

    let started = Instant::now();
    let (results, problems) = execution::execute(loaded, &selected, options, &folder)?;
    let seconds = started.elapsed().as_secs_f64();
    problems
        .iter()
        .for_each(|problem| output::remark(&complaint(problem)));
    if !options.execution.skip_test_time_recording {
        record_times(loaded, &results);
    }
    let errors: usize = results.iter().map(|result| result.errors).sum();
    let entries = entries(loaded, results, shown);
    output::print(|out| {
        if let Some(slowest) = shown.time_tests {
            formats::write_histogram(&entries, slowest, out)?;
        }
        formats::write_summary(
            &entries,
            &shown.listed(),
            (!shown.terse_summary).then_some(seconds),
            out,
        )
    })?;

    // The files of all shards together are to hold each test once.
    let is_reported = |entry: &&Entry| match &entry.result.code {
        code if shown.report_failures_only => code.is_failure,
        code => options.selection.run_shard.is_none() || code.name != LitCode::EXCLUDED,
    };
    let reported: Vec<_> = entries.iter().filter(is_reported).collect();
    let written = write(json, |out| {
        formats::write_json(&reported, loaded.version(), seconds, out)
    })
    .and(write(xunit, |out| {
        formats::write_xunit(&reported, seconds, out)
    }));
    if let Err(error) = written {
        output::error(&error);
        return Ok(Exit::RunnerFault);
    }
    if errors > 0 {
        return Err(Diagnostic::new(format!("{errors} error(s) in tests")));
    }
    if loaded.warnings() > 0 {
        output::remark(&format!("\n{} warning(s) in tests", loaded.warnings()));
    }
    Ok(status(&entries, &problems, options))
}

fn complaint(problem: &Problem) -> String {
    let cause = match &*problem.subject {
        "max-failures" => "warning: reached maximum number of test failures",
        "max-time" => "warning: reached timeout",
        "signal" => "  interrupted by user",
        _ => return format!("error: {}", problem.message),
    };
    format!("{cause}, skipping remaining tests")
}

/// As lit's, except that a run which was cut short is never a success.
fn status(entries: &[Entry], problems: &[Problem], options: &Options) -> Exit {
    let has_failure = entries.iter().any(|entry| entry.result.code.is_failure);
    if problems
        .iter()
        .any(|problem| problem.kind == ProblemKind::Runner)
    {
        Exit::RunnerFault
    } else if has_failure && !options.execution.ignore_fail {
        Exit::Unexpected
    } else if !problems.is_empty() {
        Exit::Incomplete
    } else {
        if has_failure {
            output::remark(
                "\nExiting with status 0 instead of 1 because '--ignore-fail' was specified.",
            );
        }
        Exit::Success
    }
}

fn record_times(loaded: &Loaded, results: &[LitResult]) {
    let mut times = vec![Times::new(); loaded.suites().len()];
    for (test, result) in loaded.tests().iter().zip(results) {
        if let Some(seconds) = result.seconds {
            let time = if result.code.is_failure {
                -seconds.max(1e-6)
            } else {
                seconds
            };
            times[loaded.suite_of(test)].insert(test.name.clone(), time);
        }
    }
    for (suite, times) in loaded.suites().iter().zip(times) {
        if !times.is_empty()
            && let Err(error) = suite.write_times(times)
        {
            output::warning(&Diagnostic::io(
                "save the tests' times in",
                &suite.exec_root,
                error,
            ));
        }
    }
}

/// A GoogleTest shard gives way to its cases.
fn entries<'a>(loaded: &'a Loaded, results: Vec<LitResult>, shown: &Output) -> Vec<Entry<'a>> {
    let of_test = |(test, mut result): (&'a LitTest, LitResult)| {
        let parts = result
            .parts
            .take()
            .unwrap_or_else(|| vec![(test.name.clone(), result)]);
        let suite_number = loaded.suite_of(test);
        let title = shown
            .relative_paths
            .then(|| text::display_path(&loaded.file(test)));
        parts.into_iter().map(move |(name, result)| Entry {
            suite_number,
            suite: &loaded.suites()[suite_number].name,
            name: text::display_name(&text::to_os(&name)),
            title: title.clone(),
            result,
        })
    };
    loaded
        .tests()
        .iter()
        .zip(results)
        .flat_map(of_test)
        .collect()
}

/// Where a report goes. For lit, `-` is a file like any other.
fn name(path: &Path, shown: &Output) -> Result<PathBuf, Diagnostic> {
    let unique = || {
        make_folder_of(path)?;
        let prefix = text::embed(path.file_stem().unwrap_or_default()) + ".";
        let suffix = path.extension().map(|end| format!(".{}", end.display()));
        let file = tempfile::Builder::new()
            .prefix(&prefix)
            .suffix(&suffix.unwrap_or_default())
            .tempfile_in(path.with_file_name("."))?;
        Ok(file.keep().map_err(|refusal| refusal.error)?.1)
    };
    match shown.use_unique_output_file_name {
        true => unique().map_err(|error| Diagnostic::unwritable("write", path, error)),
        false if path == "-" => Ok("./-".into()),
        false => Ok(path.to_owned()),
    }
}

fn write(
    file: Option<ReportFile>,
    report: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Diagnostic> {
    file.map_or(Ok(()), |file| file.write(report))
}
