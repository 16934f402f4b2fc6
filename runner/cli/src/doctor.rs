//! `harness doctor`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use harness_doctor::{self as doctor, Diagnosis, Health, Layer, State};
use harness_model::{Diagnostic, Exit, FORMAT};
use harness_report::clean;
use harness_report::style::{self, paint};
use harness_run::spec::values;
use serde::Serialize;

use crate::output;

/// Find the layer of a driver's stack that keeps a device away; exits 1 if one fails
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  harness doctor\n  harness doctor --json > doctor.json")]
pub struct Args {
    /// Show the layers of absent GPUs too
    #[arg(short, long)]
    verbose: bool,
    /// Print every layer as JSON
    #[arg(long)]
    json: bool,
    /// Read sys, proc and dev from this folder in place of /
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// The time that a driver gets for each answer; 0 is no limit
    #[arg(long, value_name = "SECONDS", value_parser = values::seconds, default_value = "60")]
    timeout: Duration,
    /// Makes this process one of the doctor's children.
    #[arg(long, hide = true)]
    answer: Option<String>,
}

#[derive(Serialize)]
struct Findings<'a> {
    format: u32,
    stacks: &'a [Diagnosis],
}

pub fn run(args: &Args) -> Result<ExitCode, Diagnostic> {
    if let Some(question) = &args.answer {
        doctor::serve(question).map_err(|error| Diagnostic::new(error.to_string()))?;
        return Ok(ExitCode::SUCCESS);
    }
    let resolve = |root: &PathBuf| {
        let found = root.read_dir().and_then(|_| root.canonicalize());
        found.map_err(|error| Diagnostic::io("read", root, error))
    };
    let root = args.root.as_ref().map(resolve).transpose()?;
    let _supervisor = harness_run::supervise()?;
    let time_limit = Some(args.timeout).filter(|limit| !limit.is_zero());
    let stacks = &doctor::examine(root, time_limit);
    output::print(|out| {
        if !args.json {
            return explain(stacks, args.verbose, out);
        }
        output::json(
            &Findings {
                format: FORMAT,
                stacks,
            },
            out,
        )
    })?;
    let fails = stacks.iter().any(|stack| stack.state == State::Fails);
    Ok(output::status(if fails {
        Exit::Unexpected
    } else {
        Exit::Success
    }))
}

/// The layers first, and last a line for each stack.
fn explain(stacks: &[Diagnosis], verbose: bool, out: &mut dyn Write) -> io::Result<()> {
    for stack in stacks
        .iter()
        .filter(|s| verbose || s.state != State::Absent)
    {
        writeln!(out, "{}", paint(style::STRONG, clean::line(&stack.name)))?;
        for layer in &stack.layers {
            write_layer(layer, stack.failed_layer == Some(layer.layer), out)?;
        }
        writeln!(out)?;
    }
    for stack in stacks {
        let state = match (stack.state, stack.failed_layer) {
            (State::Works, _) => paint(style::GOOD, "works"),
            (State::Fails, Some(layer)) => {
                paint(style::BAD, format_args!("fails at \"{}\"", layer.title()))
            }
            _ => "is absent".to_owned(),
        };
        let (name, summary) = (clean::line(&stack.name), clean::line(&stack.summary));
        writeln!(out, "{name} {state}: {summary}")?;
    }
    if stacks.iter().all(|stack| stack.backend != "opencl") {
        writeln!(
            out,
            "OpenCL is absent: no .icd file or variable names a driver"
        )?;
    }
    Ok(())
}

/// Failures above the first one mostly follow from it, so they get no advice.
fn write_layer(layer: &Layer, is_first_failure: bool, out: &mut dyn Write) -> io::Result<()> {
    let (style, word) = match layer.health {
        Health::Ok => (style::GOOD, "ok"),
        Health::Unknown => (style::FAINT, "unknown"),
        Health::Warning => (style::DOUBTFUL, "warning"),
        Health::Failed => (style::BAD, "FAILED"),
    };
    let word = paint(style, format_args!("{word:7}"));
    let indent = " ".repeat(26);
    let mut lead = format!("  {word}  {:15}", layer.layer.title());
    for line in &layer.evidence {
        writeln!(out, "{lead}{}", clean::line(line))?;
        lead.clone_from(&indent);
    }
    match &layer.advice {
        Some(advice) if is_first_failure || layer.health == Health::Warning => {
            let word = paint(style::POINTER, "try:");
            writeln!(out, "{indent}{word} {}", clean::line(advice))
        }
        _ => Ok(()),
    }
}
