//! `harness import`.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use harness_import::{DeviceChoice, Inputs, KnownFailures, Naming, Night, RuleOptions};
use harness_model::{Diagnostic, text};
use harness_record::{Header, Record};
use harness_report::{clean, output};
use harness_run::spec::values;
use jiff::Timestamp;

/// Make a record from another runner's results, or rules from its lists of known failures
#[derive(clap::Args)]
#[command(after_help = "Examples:
  harness import nightly.log --inventory sycl-ls.txt --label sycl=0e49948 --out nightly
  harness import reports/*.xml --inventory devices.json --device cuda:0 --out nightly
  harness import ci/*-fails.txt ci/*-skips.txt --rules expectations/mesa.toml")]
pub struct Args {
    /// What one run of lit, GoogleTest, Catch2, CTest, OpenCL-CTS or deqp-runner wrote; or Mesa's
    /// fails, flakes and skips, or hip-tests' disabled list
    #[arg(required = true, value_name = "FILE")]
    inputs: Vec<PathBuf>,
    /// The folder for the record [default: .harness/runs/<id>]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The output of `harness devices --json`, sycl-ls or rocminfo [default: that in the log]
    #[arg(long, value_name = "FILE")]
    inventory: Option<PathBuf>,
    /// A device that the tests ran on, if the inventory has several; may be repeated
    #[arg(long, value_name = "SELECTOR")]
    device: Vec<String>,
    /// Record another version with the run, for compare and triage
    #[arg(long, value_name = "NAME=VALUE", value_parser = values::setting)]
    label: Vec<(String, String)>,
    /// When it ran, as in 2024-03-01T02:00:00Z [default: the inputs' earliest time]
    #[arg(long, value_name = "TIME")]
    started: Option<Timestamp>,
    /// For `lit -s`: the tests that the log does not name passed. TESTS lists them: a record,
    /// another night's log, or the output of `lit --show-tests`; may be repeated
    #[arg(long, value_name = "TESTS")]
    others_passed: Vec<PathBuf>,
    /// The test program's name [default: the name in its report, or else the file's]
    #[arg(long, value_name = "NAME")]
    program: Option<String>,
    /// The suite whose harness.toml has the program [default: the program's name]
    #[arg(long, value_name = "NAME")]
    suite: Option<String>,
    /// Write the lists' rules to this new file [default: standard output]
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    /// The condition under which the lists' rules apply, such as driver-rusticl
    #[arg(long, value_name = "CONDITION")]
    when: Option<String>,
}

pub fn run(args: &Args) -> Result<ExitCode, Diagnostic> {
    let naming = Naming {
        suite: args.suite.clone(),
        program: args.program.clone(),
    };
    let Inputs { night, lists } = Inputs::read(&args.inputs, &naming)?;
    if lists.is_empty() && (args.rules.is_some() || args.when.is_some()) {
        return Err(Diagnostic::new("no input is a list of known failures")
            .hint("Mesa's lists have names that end in fails.txt, flakes.txt or skips.txt"));
    }
    if !lists.is_empty() {
        if args.rules.is_none() && (night.is_some() || args.out.is_some()) {
            return Err(
                Diagnostic::new("a list of known failures gives rules, not a record")
                    .hint("name a file for them with --rules"),
            );
        }
        let when = args.when.clone();
        args.write_rules(&lists, &RuleOptions { naming, when })?;
    }
    if let Some(night) = night {
        args.write_record(night)?;
    }
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn write_rules(
        &self,
        lists: &[KnownFailures],
        options: &RuleOptions,
    ) -> Result<(), Diagnostic> {
        lists
            .iter()
            .flat_map(|list| &list.warnings)
            .for_each(output::warning);
        let (rules, count) = KnownFailures::rules(lists, options)?;
        let Some(path) = &self.rules else {
            return output::print(|out| out.write_all(rules.as_bytes()));
        };
        std::fs::create_dir_all(path.parent().unwrap_or(Path::new("")))
            .and_then(|()| File::create_new(path)?.write_all(rules.as_bytes()))
            .map_err(|error| Diagnostic::unwritable("create", path, error))?;
        let (count, path) = (text::count(count, "rule"), text::display_path(path));
        output::print(|out| writeln!(out, "Wrote {count} to {}", clean::line(&path)))
    }

    fn write_record(&self, mut night: Night) -> Result<(), Diagnostic> {
        if !self.others_passed.is_empty() {
            night.pass_the_others(&self.others_passed)?;
        }
        let started = self.started.or(night.started());
        let header = Header {
            harness: env!("CARGO_PKG_VERSION").into(),
            started: format!("{:.0}", started.unwrap_or_else(Timestamp::now)),
            labels: self.label.iter().cloned().collect(),
            ..Header::default()
        };
        let choice = DeviceChoice {
            inventory: self.inventory.clone(),
            selectors: self.device.clone(),
        };
        let folder = self.out.clone().unwrap_or_else(harness_run::new_folder);
        night.write(&folder, header, &choice)?;
        describe(&Record::open(&folder)?, &folder)
    }
}

fn describe(record: &Record, folder: &Path) -> Result<(), Diagnostic> {
    let warnings = record.headers().flat_map(|header| &header.warnings);
    let problems = record.problems.iter().map(|problem| &problem.message);
    for text in warnings.chain(problems) {
        output::warning(&Diagnostic::new(text));
    }
    let devices = record.devices().into_iter();
    let devices = devices.map(|device| format!(" on {} ({})", device.id, device.description()));
    let line = format!(
        "Imported {}{} into {}",
        record.counts(),
        Vec::from_iter(devices).join(","),
        text::display_path(folder)
    );
    output::print(|out| writeln!(out, "{}", clean::line(&line)))
}
