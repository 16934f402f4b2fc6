//! `harness import`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use harness_import::LitRun;
use harness_inventory::{Selection, read_inventory, readers};
use harness_model::{Device, Diagnostic, assign_keys, text};
use harness_record::{Header, Record};
use harness_report::clean;
use harness_run::spec::values;
use jiff::Timestamp;

use crate::output;

const LARGEST_INPUT: u64 = 1 << 30;

/// Make a record from lit's text log, JSON or JUnit
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  harness import nightly.log --inventory sycl-ls.txt --label sycl=0e49948 --out nightly"
)]
pub struct Args {
    /// What one run of lit wrote
    #[arg(value_name = "FILE")]
    input: PathBuf,
    /// The output of `harness devices --json`, sycl-ls or rocminfo [default: that in the log]
    #[arg(long, value_name = "FILE")]
    inventory: Option<PathBuf>,
    /// The device that the tests ran on, if the inventory has several
    #[arg(long, value_name = "SELECTOR")]
    device: Vec<String>,
    /// Record another version with the run, for compare and triage
    #[arg(long, value_name = "NAME=VALUE", value_parser = values::setting)]
    label: Vec<(String, String)>,
    /// When it ran, as in 2024-03-01T02:00:00Z [default: the log's first timestamp, or the file's]
    #[arg(long, value_name = "TIME")]
    started: Option<Timestamp>,
    /// The folder for the record [default: .harness/runs/<id>]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<ExitCode, Diagnostic> {
    let log = text::read(&args.input, LARGEST_INPUT)?;
    let lit = LitRun::read(&args.input, &log)?;
    let (devices, mut warnings) = args.devices(&log)?;
    let device = args.choose(devices, &lit)?;
    if device.is_none() {
        warnings.push("the results have no device or driver; --inventory gives them one".into());
    }
    let given = args.started.map(to_the_second);
    let started = given
        .or(lit.started.clone())
        .or_else(|| changed(&args.input));
    let header = Header {
        harness: env!("CARGO_PKG_VERSION").into(),
        started: started.unwrap_or_else(harness_run::timestamp),
        labels: args.label.iter().cloned().collect(),
        devices: device.into_iter().collect(),
        warnings,
        ..Header::default()
    };
    let folder = args.out.clone().unwrap_or_else(harness_run::new_folder);
    lit.write(&folder, header)
        .map_err(|error| Diagnostic::unwritable("write the record in", &folder, error))?;
    describe(&Record::open(&folder)?, &folder)?;
    Ok(ExitCode::SUCCESS)
}

impl Args {
    /// The inventory's devices, and what was wrong with it.
    fn devices(&self, log: &str) -> Result<(Vec<Device>, Vec<String>), Diagnostic> {
        let mut reading = match &self.inventory {
            Some(path) => read_inventory(path)?,
            None => readers::read(&self.input, log).unwrap_or_default(),
        };
        assign_keys(&mut reading.devices);
        let warnings = reading.warnings.iter().map(Diagnostic::to_string);
        Ok((reading.devices, warnings.collect()))
    }

    /// lit has one result for all devices, so it can be put down to one only if one was used.
    fn choose(&self, all: Vec<Device>, lit: &LitRun) -> Result<Option<Device>, Diagnostic> {
        if all.is_empty() && self.inventory.is_none() && self.device.is_empty() {
            return Ok(None);
        }
        let mut selection = Selection::parse(&self.device)?;
        if selection.is_empty() && all.len() > 1 {
            let used: Vec<_> = lit.selectors().into_iter().map(str::to_owned).collect();
            selection = Selection::parse(&used).unwrap_or(selection);
        }
        let fits = |device: &&Device| selection.is_empty() || selection.selects(device);
        let fitting: Vec<_> = all.iter().filter(fits).collect();
        let ids: Vec<_> = all.iter().map(|device| device.id.to_string()).collect();
        let message = match fitting[..] {
            [only] => return Ok(Some(only.clone())),
            [] if all.is_empty() => return Err(Diagnostic::new("no inventory lists a device")),
            [] => "no device of the inventory is the one that the tests ran on",
            _ => "the tests may have run on more than one device of the inventory",
        };
        let hint = format!("choose one of {} with --device", ids.join(", "));
        Err(Diagnostic::new(message).hint(hint))
    }
}

fn to_the_second(time: Timestamp) -> String {
    format!("{time:.0}")
}

fn changed(file: &Path) -> Option<String> {
    let time = file.metadata().ok()?.modified().ok()?;
    time.try_into().ok().map(to_the_second)
}

fn describe(record: &Record, folder: &Path) -> Result<(), Diagnostic> {
    let warnings = record.headers().flat_map(|header| &header.warnings);
    let problems = record.problems.iter().map(|problem| &problem.message);
    for text in warnings.chain(problems) {
        output::warning(&Diagnostic::new(text));
    }
    let devices = record.devices();
    let on = devices
        .first()
        .map(|device| format!(" on {} ({})", device.id, device.description()));
    let on = on.unwrap_or_default();
    let line = format!(
        "Imported {}{on} into {}",
        record.counts(),
        text::display_path(folder)
    );
    output::print(|out| writeln!(out, "{}", clean::line(&line)))
}
