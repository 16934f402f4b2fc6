//! Carrying out a [`RunSpec`]: plan it, open its record, and run what the record lacks.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use harness_execute::{Services, Wrapper};
use harness_format::{BuildTrees, stage};
use harness_inventory::IdleProbes;
use harness_model::{Diagnostic, Exit, Problem, ProblemKind, text};
use harness_plan::{Plan, Stage, Timings};
use harness_process::{Supervisor, processors, stop};
use harness_record::{Array, Header, Journal, Record, Shard, StoredRun, holds_a_run};

use crate::active::{ActiveRun, Limits};
use crate::folders::{absolute, enter_directory, unused_record};
use crate::spec::{PlanSpec, RunSpec};
use crate::{
    Event, Observer, PlanRequest, Prepared, catch_signals, failed, inputs, prepare, slurm, stopped,
    supervise, timestamp, timings, tree_lock,
};

/// How a run comes by its record.
pub enum Start {
    /// A new record.
    New,
    /// A new record of tests that the caller has planned, in the caller's order. Since the
    /// description does not say which they are, such a run cannot be resumed.
    Planned(Box<Prepared>),
    /// The record that is there.
    Resume,
    /// One task of the Slurm run that is there.
    Shard(usize),
}

/// A run that has ended. Keep it while reporting: its workers exit meanwhile.
pub struct Finished {
    pub record: Record,
    _children: Option<(Services, Arc<Supervisor>)>,
}

impl From<Record> for Finished {
    fn from(record: Record) -> Self {
        let _children = None;
        Self { record, _children }
    }
}

/// Carries out a run whose record is `folder`. Every command that runs tests comes through here.
pub fn perform(
    spec: &RunSpec,
    folder: &Path,
    start: Start,
    observer: &mut dyn Observer,
) -> Result<Finished, Diagnostic> {
    let spec = &RunSpec {
        plan: failed::resolve(&spec.plan)?,
        ..spec.clone()
    };
    let folder = &match start {
        Start::New | Start::Planned(_) => unused_record(folder)?,
        Start::Resume | Start::Shard(_) => absolute(folder)?,
    };
    match (start, spec.slurm.slurm) {
        (Start::New, None) => Local::new(spec, folder, observer)?.start(),
        (Start::Planned(prepared), _) => Local::new(spec, folder, observer)?.run_plan(*prepared),
        (Start::Resume, None) => resume(spec, folder, observer),
        (Start::New, Some(shards)) => slurm::start(spec, shards, folder, observer).map(From::from),
        (Start::Resume, Some(_)) => slurm::resume(spec, folder, observer).map(From::from),
        (Start::Shard(index), _) => run_shard(spec, &Array::open(folder)?, index, observer),
    }
}

/// The plan that a run with its record in `folder` would have, for `list` and `explain`.
pub fn preview(
    spec: &PlanSpec,
    folder: &Path,
    observer: &mut dyn Observer,
) -> Result<Prepared, Diagnostic> {
    let (spec, _supervisor) = (&failed::resolve(spec)?, supervise()?);
    let mut prepared = prepare(&spec.request(folder))?;
    failed::keep(spec, &mut prepared)?;
    keep_shard(spec, &mut prepared.plan, observer);
    Ok(prepared)
}

fn resume(
    spec: &RunSpec,
    folder: &Path,
    observer: &mut dyn Observer,
) -> Result<Finished, Diagnostic> {
    let (journal, record) = lock(folder)?;
    if record.is_finished() {
        return observer.accept().map(|()| record.into());
    }
    // Paths are shown from where `resume` was started, which this settles.
    text::display_path(folder);
    enter_directory(&record.parts[0].header)?;
    let mut local = Local::new(spec, folder, observer)?;
    match local.reopen(journal, record)? {
        Reopened::Unchanged(run) => local.observer.accept().and_then(|()| local.run(*run)),
        Reopened::Stopped(record) => local.observer.accept().map(|()| record.into()),
        Reopened::Changed(refusal) => Err(refusal),
        Reopened::Removed => local.start(),
    }
}

/// A task that was requeued goes on with its record, or starts a new one where the old results
/// would not belong to this node.
fn run_shard(
    spec: &RunSpec,
    array: &Array,
    index: usize,
    observer: &mut dyn Observer,
) -> Result<Finished, Diagnostic> {
    let shard = array.each_shard().find(|shard| shard.index == index);
    let shard = shard.ok_or_else(|| Diagnostic::new(format!("this run has no shard {index}")))?;
    let (mut spec, folder) = (spec.clone(), array.record(shard));
    spec.plan.tests.shard = Some(shard);
    enter_directory(&array.header)?;
    let mut local = Local::new(&spec, &folder, observer)?;
    local.header.arguments.clone_from(&array.header.arguments);
    if holds_a_run(&folder) {
        local.observer.accept()?;
        let (journal, record) = lock(&folder)?;
        if record.is_finished() {
            return Ok(record.into());
        }
        match local.reopen(journal, record)? {
            Reopened::Unchanged(run) => return local.run(*run),
            Reopened::Stopped(record) => return Ok(record.into()),
            Reopened::Removed => {}
            Reopened::Changed(refusal) => {
                let place = (array.set_aside(shard))
                    .map_err(|error| Diagnostic::io("move", &folder, error))?;
                let (cause, place) = (refusal.message, text::display_path(&place));
                let message = format!("{cause}; starting again, with the old record in {place}");
                warn(local.observer, message);
            }
        }
    }
    local.start()
}

fn lock(folder: &Path) -> Result<(Journal, Record), Diagnostic> {
    let journal = Journal::lock(folder).map_err(|error| Diagnostic::io("resume", folder, error))?;
    Ok((journal, Record::open(folder)?))
}

/// What became of an unfinished record when its run was planned again.
enum Reopened {
    Unchanged(Box<ActiveRun>),
    /// Its results would not belong to the new plan, for this reason.
    Changed(Diagnostic),
    /// A stop came first, and the record is as it was.
    Stopped(Record),
    /// It had no whole plan, and so no test had run.
    Removed,
}

/// A run on this machine.
struct Local<'a> {
    spec: &'a RunSpec,
    folder: &'a Path,
    observer: &'a mut dyn Observer,
    /// What is known before planning.
    header: Header,
    /// Known after planning.
    trees: BuildTrees,
    wrapper: Option<Wrapper>,
    supervisor: Arc<Supervisor>,
    cache: Option<PathBuf>,
}

impl<'a> Local<'a> {
    /// Signals and `--max-time` count from here, since probing and detecting can take long too.
    fn new(
        spec: &'a RunSpec,
        folder: &'a Path,
        observer: &'a mut dyn Observer,
    ) -> Result<Self, Diagnostic> {
        let supervisor = supervise()?;
        catch_signals()?;
        if let Some(limit) = spec.pace.time_limit() {
            stop::request_after(limit);
        }
        Ok(Self {
            spec,
            folder,
            observer,
            header: header(spec),
            trees: BuildTrees::default(),
            wrapper: spec.wrapper()?,
            supervisor,
            cache: spec.plan.cache.open()?,
        })
    }

    /// The whole run, before any sharding.
    fn plan(&mut self) -> Result<(Header, Prepared), Diagnostic> {
        let mut request = self.spec.plan.request(self.folder);
        request.devices.prober.idle_probes = IdleProbes::open();
        request.lit.wrapper = self
            .wrapper
            .iter()
            .flat_map(Wrapper::words)
            .cloned()
            .collect();
        let prepared = prepare(&request);
        let stop = stopped::from_outside(self.spec.pace.time_limit());
        let mut prepared = match stop {
            Some(_) => prepared.unwrap_or_default(),
            None => prepared?,
        };
        if self.spec.pace.device_jobs.is_some() && prepared.inventory.devices.is_empty() {
            let warning =
                "--device-jobs has no effect, since no device is selected; name one with --device";
            prepared.inventory.warnings.push(warning.into());
        }
        let (inputs, mut filter) = (inputs::of(&prepared), request.planning.filter.describe());
        if self.spec.plan.tests.failed.is_some() {
            failed::keep(&self.spec.plan, &mut prepared)?;
            filter = format!("{filter} --failed").trim_start().to_owned();
        }
        let mut header = Header {
            filter,
            stopped_while_planning: stop.is_some(),
            inputs,
            ..with_plan(self.header.clone(), &prepared)
        };
        header.problems.splice(..0, stop);
        self.trees = std::mem::take(&mut prepared.trees);
        Ok((header, prepared))
    }

    fn start(mut self) -> Result<Finished, Diagnostic> {
        let (mut header, mut prepared) = self.plan()?;
        let (plan, tests) = (&mut prepared.plan, &self.spec.plan.tests);
        // A shard may come up empty, but not because all of them do.
        let is_whole = !header.stopped_while_planning;
        if is_whole && header.shard.is_some() && !header.allow_empty && tries_nothing(plan) {
            let message = "nothing ran: no shard has a test to run (--allow-empty permits that)";
            let problem = Problem::new(ProblemKind::NothingRan, "run", message);
            header.problems.push(problem);
        }
        let timings = keep_shard(&self.spec.plan, plan, self.observer);
        header.timings = timings.as_ref().map(Timings::digest).unwrap_or_default();
        plan.slowest_first(&timings.unwrap_or_else(timings::recall));
        if is_whole && tests.stage == Some(Stage::Build) {
            stage::keep_features(tests.build_folder(), &header.suites)?;
        }
        self.create(header, prepared)
    }

    fn run_plan(mut self, mut prepared: Prepared) -> Result<Finished, Diagnostic> {
        self.trees = std::mem::take(&mut prepared.trees);
        let header = Header {
            spec: None,
            ..with_plan(self.header.clone(), &prepared)
        };
        self.create(header, prepared)
    }

    fn create(self, header: Header, prepared: Prepared) -> Result<Finished, Diagnostic> {
        self.observer.accept()?;
        let run = ActiveRun::begin(self.folder, header, prepared)
            .map_err(|error| Diagnostic::unwritable("write the record in", self.folder, error))?;
        self.run(run)
    }

    fn reopen(&mut self, journal: Journal, record: Record) -> Result<Reopened, Diagnostic> {
        let part = &record.parts[0];
        if part.header.stopped_while_planning {
            drop(journal);
            self.header.arguments.clone_from(&part.header.arguments);
            let removed = StoredRun::open(self.folder.to_owned())?.remove();
            removed.map_err(|error| Diagnostic::io("start again in", self.folder, error))?;
            return Ok(Reopened::Removed);
        }
        let (now, mut prepared) = self.plan()?;
        if now.stopped_while_planning {
            return Ok(Reopened::Stopped(record));
        }
        let in_flight = part.in_flight.iter();
        let in_flight = Vec::from_iter(in_flight.map(|&slot| record.results[slot].slot.clone()));
        prepared.plan.slowest_first(&timings::recall());
        let run = match ActiveRun::resume(journal, record, &now, prepared) {
            Ok(run) => run,
            Err(refusal) => return Ok(Reopened::Changed(refusal)),
        };
        for slot in in_flight {
            let message = format!("in flight when the run died: {slot}");
            warn(self.observer, message);
        }
        Ok(Reopened::Unchanged(Box::new(run)))
    }

    fn run(self, run: ActiveRun) -> Result<Finished, Diagnostic> {
        let (spec, scratch) = (self.spec, self.folder.join("scratch"));
        let mut limits = limits(spec);
        if spec.live || self.wrapper.as_ref().is_some_and(|it| it.is_interactive) {
            limits.jobs = 1;
        }
        let mut services = Services::new(
            &scratch,
            spec.isolate,
            spec.plan.devices.plant.clone(),
            run.live.clone(),
        )
        .map_err(|error| Diagnostic {
            exit: Exit::RunnerFault,
            ..Diagnostic::io("write in", self.folder, error)
        })?;
        services.wrapper = self.wrapper;
        let _in_use = tree_lock::acquire(&self.trees.roots, run.tests_left(), self.observer);
        services.cache = self.cache;
        let record = run.run(&limits, &services, self.observer);
        if let Err(error) = self.trees.note_builds(&record.results) {
            self.observer.observe(Event::Warning(&error));
        }
        timings::remember(&record);
        spec.plan.cache.prune();
        Ok(Finished {
            record,
            _children: Some((services, self.supervisor)),
        })
    }
}

/// The header of a run on other machines. Bad input is refused, and nothing is asked of this one.
pub(crate) fn rehearse(spec: &RunSpec, folder: &Path) -> Result<Header, Diagnostic> {
    let request = PlanRequest {
        is_rehearsal: true,
        ..spec.plan.request(folder)
    };
    Ok(Header {
        suites: prepare(&request)?.suites,
        filter: request.planning.filter.describe(),
        ..header(spec)
    })
}

/// What a record says of a run that this process starts now.
fn header(spec: &RunSpec) -> Header {
    Header {
        harness: env!("CARGO_PKG_VERSION").into(),
        started: timestamp(),
        node: harness_process::node_name(),
        arguments: std::env::args_os().skip(1).map(text::embed).collect(),
        spec: Some(spec.to_json()),
        directory: std::env::current_dir().map(text::embed).unwrap_or_default(),
        labels: spec.plan.tests.label.iter().cloned().collect(),
        plants: spec.plan.devices.plant.clone(),
        shard: spec.plan.tests.shard,
        allow_empty: spec.allow_empty,
        ..Header::default()
    }
}

fn with_plan(header: Header, prepared: &Prepared) -> Header {
    let inventory = &prepared.inventory;
    let devices = inventory.devices.iter();
    Header {
        suites: prepared.suites.clone(),
        devices: devices.map(|one| (*one.device).clone()).collect(),
        problems: inventory.problems.clone(),
        warnings: inventory.warnings.clone(),
        ..header
    }
}

fn limits(spec: &RunSpec) -> Limits {
    let pace = &spec.pace;
    Limits {
        jobs: pace.jobs.unwrap_or_else(processors),
        device_jobs: pace.device_jobs,
        repeat: spec.repeat.unwrap_or(1),
        retries: spec.retries.unwrap_or(0),
        max_time: pace.time_limit(),
        max_failures: pace.max_failures,
        health_timeout: spec.plan.devices.prober().time_limit,
        sync: pace.sync,
        repeat_options: spec.repeat_options(),
    }
}

fn tries_nothing(plan: &Plan) -> bool {
    let mut settled = plan.settled.iter();
    plan.jobs.is_empty() && !settled.any(|(_, judgement)| judgement.verdict.ran())
}

/// Applies `--shard`, and returns the times of `--timings`.
fn keep_shard(spec: &PlanSpec, plan: &mut Plan, observer: &mut dyn Observer) -> Option<Timings> {
    let timings = spec.tests.timings.as_ref().and_then(|record| {
        let ignored = |error| warn(observer, format!("--timings is ignored: {error}"));
        timings::of_record(record).map_err(ignored).ok()
    });
    if let Some(Shard { index, count }) = spec.tests.shard {
        plan.keep_shard(index, count, timings.as_ref());
    }
    timings
}

fn warn(observer: &mut dyn Observer, message: String) {
    observer.observe(Event::Warning(&Diagnostic::new(message)));
}
