//! `harness run`, and what a run shows in a terminal.

use std::path::Path;
use std::process::ExitCode;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use harness_model::{Diagnostic, Exit, Verdict};
use harness_process::echo;
use harness_report::Terminal;
use harness_run::spec::{PlanSpec, RunSpec};
use harness_run::{Event, Observer, Prepared, Start, new_folder, perform};

use crate::output;
use crate::report::{Reports, takes_stdout};

/// What tells `git bisect run` to skip a commit.
const CANNOT_TELL: u8 = 125;
/// How often the terminal is asked whether a progress line is due.
const TICK: Duration = Duration::from_millis(500);

/// Run tests on every selected device
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  harness run suites/usm\n  harness run suites --device '*:gpu' --junit results.xml\n  harness run --failed --live"
)]
pub struct Args {
    #[command(flatten)]
    spec: RunSpec,
}

pub fn run(Args { spec }: &Args) -> Result<ExitCode, Diagnostic> {
    let folder = spec.out.clone().unwrap_or_else(new_folder);
    let shown = show(spec, &folder, Start::New);
    if shown.is_ok() {
        harness_run::failed::remember(&folder);
    }
    match shown {
        Err(error) if spec.bisect_exit => {
            output::error(&error);
            Ok(ExitCode::from(CANNOT_TELL))
        }
        other => other,
    }
}

/// The plan that a run would have, for the commands that only describe it.
pub fn preview(spec: &PlanSpec) -> Result<Prepared, Diagnostic> {
    preview_in(spec, Path::new(".harness/runs/RUN"))
}

pub fn preview_in(spec: &PlanSpec, folder: &Path) -> Result<Prepared, Diagnostic> {
    harness_run::preview(spec, folder, &mut |event: Event| {
        if let Event::Warning(warning) = event {
            output::warning(warning);
        }
    })
}

/// Carries out a run with its progress in the terminal, and writes its reports.
pub fn show(spec: &RunSpec, folder: &Path, start: Start) -> Result<ExitCode, Diagnostic> {
    // Tests write to the terminal too, so it gets no bar and no progress lines.
    let is_shared = spec.live
        || spec
            .wrapper()
            .is_ok_and(|wrapper| wrapper.is_some_and(|it| it.is_interactive));
    let verbose = spec.reports.verbose || is_shared;
    let terminal = &Mutex::new(match takes_stdout(&spec.reports) {
        true => Terminal::on_stderr(verbose),
        false => Terminal::new(verbose),
    });
    let mut watcher = Watcher {
        terminal,
        spec,
        is_shared,
        reports: None,
    };
    let finished = std::thread::scope(|scope| {
        let (_until_it_ends, ending) = mpsc::channel::<()>();
        let tick = move || {
            while !is_shared && ending.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                lock(terminal).tick();
            }
        };
        // A run that cannot have this thread only lacks its progress lines.
        let _ = std::thread::Builder::new().spawn_scoped(scope, tick);
        perform(spec, folder, start, &mut watcher)
    })?;
    lock(terminal).finish();
    let (record, counts) = (&finished.record, finished.record.counts());
    let reports = watcher.reports.expect("a run that ends was accepted");
    let exit = reports.write(record);
    if takes_stdout(&spec.reports) {
        harness_report::write_summary(record, spec.reports.verbose, &mut anstream::stderr());
    }
    // Freeing a million results one by one only delays the exit.
    std::mem::forget(finished.record);
    let has_failure = counts.unexpected() > counts.get(Verdict::Unresolved);
    let tells = exit == Exit::Success || exit == Exit::Unexpected && has_failure;
    Ok(match spec.bisect_exit && !tells {
        true => ExitCode::from(CANNOT_TELL),
        false => output::status(exit),
    })
}

struct Watcher<'a> {
    terminal: &'a Mutex<Terminal>,
    spec: &'a RunSpec,
    is_shared: bool,
    reports: Option<Reports>,
}

impl Observer for Watcher<'_> {
    fn accept(&mut self) -> Result<(), Diagnostic> {
        self.reports = Some(Reports::open(&self.spec.reports)?);
        Ok(())
    }

    fn observe(&mut self, event: Event) {
        let mut terminal = lock(self.terminal);
        echo::end_line();
        match event {
            Event::Begin { header, done } => {
                terminal.begin(header, header.planned, done);
                match (self.is_shared, takes_stdout(&self.spec.reports)) {
                    (true, true) => echo::start(Box::new(std::io::stderr())),
                    (true, false) => echo::start(Box::new(std::io::stdout())),
                    (false, _) => {}
                }
            }
            Event::Start(slot) if self.is_shared => terminal.start(slot),
            Event::Start(_) => {}
            Event::Totals { planned, done } => terminal.set_totals(planned, done),
            Event::Result {
                slot,
                judgement,
                replaces,
                ..
            } => terminal.result(slot, judgement, replaces),
            Event::Note(text) => terminal.note(text),
            Event::Submitted(text) => output::remark(text),
            Event::Warning(warning) => output::warning(warning),
        }
    }
}

fn lock(terminal: &Mutex<Terminal>) -> MutexGuard<'_, Terminal> {
    terminal.lock().unwrap_or_else(PoisonError::into_inner)
}
