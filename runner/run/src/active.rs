//! A run that is under way: from its start or a resumption, up to the end of the journal.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use harness_execute::{Live, Scheduler, Services};
use harness_model::{
    Counts, Diagnostic, Judgement, Problem, ProblemKind, SelectedDevice, Slot, Test, TestResult,
    Verdict,
};
use harness_plan::Plan;
use harness_process::{node_name, stop};
use harness_record::{Header, Journal, Part, Record};

use crate::changes::{refusal, refuse_changes};
use crate::engine::{Engine, lock};
use crate::health::Health;
use crate::progress::Isolation;
use crate::recorder::Recorder;
use crate::resources::Resources;
use crate::{Event, Observer, Prepared, stopped};

/// A test that was running at this many deaths of the runner runs alone; at one more, never again.
const DEATHS_BEFORE_ISOLATION: u32 = 2;

#[derive(Clone, Debug, Default)]
pub struct Limits {
    pub jobs: usize,
    pub device_jobs: Option<usize>,
    pub repeat: usize,
    /// How often an unexpected failure is tried again, if its test allows fewer.
    pub retries: u32,
    pub max_time: Option<Duration>,
    pub max_failures: Option<usize>,
    pub health_timeout: Duration,
    pub sync: bool,
    /// The options that a command needs to repeat one test as this run ran it.
    pub repeat_options: Vec<String>,
}

/// Now, for a record.
pub fn timestamp() -> String {
    format!("{:.3}", jiff::Timestamp::now())
}

/// An open record, and the work that it still lacks.
pub struct ActiveRun {
    journal: Journal,
    part: Part,
    results: Vec<TestResult>,
    plan: Plan,
    pub live: Live,
    devices: Vec<Arc<SelectedDevice>>,
}

impl ActiveRun {
    /// Starts a new record in `folder`.
    pub fn begin(folder: &Path, header: Header, prepared: Prepared) -> io::Result<Self> {
        let live = live(&prepared);
        let (mut plan, devices) = (prepared.plan, prepared.inventory.devices);
        let header = Header {
            planned: plan.slots.len(),
            ..header
        };
        let journal = Journal::create(folder, &header, &plan.slots)?;
        let node: Arc<str> = header.node.as_str().into();
        let waiting = |slot| TestResult {
            slot,
            node: node.clone(),
            judgement: Judgement::not_run(Verdict::Skipped, ""),
        };
        let results = std::mem::take(&mut plan.slots)
            .into_iter()
            .map(waiting)
            .collect();
        Ok(Self {
            journal,
            part: Part {
                folder: folder.to_owned(),
                header,
                ..Part::default()
            },
            results,
            plan,
            live,
            devices,
        })
    }

    /// Goes on with `record`, whose journal is locked. `now` and `prepared` come from planning its
    /// description again, before any sharding.
    pub fn resume(
        mut journal: Journal,
        mut record: Record,
        now: &Header,
        prepared: Prepared,
    ) -> Result<Self, Diagnostic> {
        let live = live(&prepared);
        let (mut plan, devices) = (prepared.plan, prepared.inventory.devices);
        let part = record.parts.remove(0);
        refuse_changes(&part.header, now)?;
        let identity = |slot: &Slot| (slot.test.clone(), slot.case.clone(), slot.keys());
        let mut open = HashMap::new();
        for (
            number,
            TestResult {
                slot, judgement, ..
            },
        ) in record.results.iter_mut().enumerate()
        {
            if judgement.verdict == Verdict::Skipped {
                *judgement = Judgement::not_run(Verdict::Skipped, "");
                open.insert(identity(slot), number);
            }
        }
        let numbers: Vec<_> = std::mem::take(&mut plan.slots)
            .iter()
            .map(|slot| open.remove(&identity(slot)))
            .collect();
        if let Some(&number) = open.values().min() {
            return Err(refusal(format!(
                "{} is no longer planned",
                record.results[number].slot
            )));
        }
        let is_deadly = |number: &usize| {
            part.deaths
                .get(number)
                .is_some_and(|&deaths| deaths > DEATHS_BEFORE_ISOLATION)
        };
        plan.renumber(|planned| numbers[planned].filter(|number| !is_deadly(number)));
        let reason = "the run died three times while this test ran, the last time with it alone";
        let deadly = numbers.iter().flatten().copied().filter(is_deadly);
        plan.settled
            .extend(deadly.map(|number| (number, Judgement::not_run(Verdict::Unresolved, reason))));
        journal
            .resume(&part, &timestamp(), &node_name())
            .map_err(|error| Diagnostic::unwritable("write to", &part.folder, error))?;
        Ok(Self {
            journal,
            part,
            results: record.results,
            plan,
            live,
            devices,
        })
    }

    pub fn tests_left(&self) -> impl Iterator<Item = &Test> {
        let is_left = |result: &&TestResult| result.judgement.verdict == Verdict::Skipped;
        self.results
            .iter()
            .filter(is_left)
            .map(|result| &*result.slot.test)
    }

    /// The results that are in already.
    fn done(&self) -> Counts {
        self.results
            .iter()
            .map(|result| result.judgement.verdict)
            .filter(|&verdict| verdict != Verdict::Skipped)
            .collect()
    }

    /// Runs what is left. Whatever happens, the record that comes back has every result.
    pub fn run(self, limits: &Limits, services: &Services, observer: &mut dyn Observer) -> Record {
        let (started, counts) = (Instant::now(), self.done());
        let Self {
            journal,
            mut part,
            results,
            plan,
            devices,
            ..
        } = self;
        observer.observe(Event::Begin {
            header: &part.header,
            done: counts,
        });
        let max_failures = limits.max_failures.map(|most| most + counts.unexpected());
        let mut recorder = Recorder {
            journal,
            results,
            problems: Vec::new(),
            observer,
            counts,
            max_failures,
            doubted: VecDeque::new(),
            node: node_name().into(),
        };
        if limits.sync {
            let synced = recorder.journal.make_durable();
            recorder.check(synced);
        }
        plan.settled
            .into_iter()
            .for_each(|(number, judgement)| recorder.enter(number, judgement, ""));
        recorder.flush();

        let groups = plan.jobs.iter().flat_map(|job| &job.config().groups);
        let resources = Resources::new(&devices, groups, limits.jobs, limits.device_jobs);
        let engine = Engine {
            scheduler: Scheduler::new(resources.capacities.clone()),
            resources,
            services,
            limits,
            health: Health::new(&devices),
            recorder: Mutex::new(recorder),
            repeats: Default::default(),
        };
        let threads = limits
            .jobs
            .min(plan.jobs.len())
            .min(harness_process::resources::most_jobs());
        // The list shrinks as the queues grow, since a million jobs are too large to hold twice.
        let mut jobs = VecDeque::from(plan.jobs);
        let drained = std::iter::from_fn(|| {
            if jobs.len() < jobs.capacity() / 2 {
                jobs.shrink_to_fit();
            }
            jobs.pop_front()
        });
        engine.submit_all(drained, |job| {
            let deaths = job.numbers().filter_map(|number| part.deaths.get(&number));
            match deaths.max() >= Some(&DEATHS_BEFORE_ISOLATION) {
                true => Isolation::AfterDeaths,
                false => Isolation::None,
            }
        });
        if let Err(error) = work(&engine, threads) {
            lock(&engine.recorder).stop(Problem::new(
                ProblemKind::Runner,
                "threads",
                format!("cannot start the jobs: {error}"),
            ));
        }
        services.dismiss_workers();
        if stop::is_terminated() {
            lock(&engine.recorder).withdraw_doubted();
        }
        if let Some(cause) = stop::trouble() {
            let message = format!("the machine cannot go on: {cause}");
            lock(&engine.recorder).stop(Problem::new(ProblemKind::Runner, "machine", message));
        }

        let mut recorder = engine
            .recorder
            .into_inner()
            .unwrap_or_else(std::sync::PoisonError::into_inner);
        if recorder
            .results
            .iter()
            .all(|result| result.judgement.verdict != Verdict::Skipped)
        {
            recorder
                .problems
                .retain(|problem| problem.kind != ProblemKind::Stopped);
        } else if let Some(problem) = stopped::from_outside(limits.max_time) {
            recorder.stop(problem);
        }
        // A shard, or what is left of a run, may happen to have no such test.
        let is_whole = counts.total() == 0 && part.header.shard.is_none();
        let is_unwrapped = services.wrapper.as_ref().is_some_and(|it| !it.is_used());
        if is_whole && is_unwrapped && recorder.counts.ran() > 0 && recorder.problems.is_empty() {
            let message =
                "no test started a program that --wrap applies to, such as one after %{run}";
            recorder
                .problems
                .push(Problem::new(ProblemKind::NothingRan, "wrap", message));
        }
        let seconds = started.elapsed().as_secs_f64();
        let ended = recorder.journal.end(seconds, &recorder.problems);
        recorder.check(ended);
        part.seconds += seconds;
        part.in_flight.clear();
        Record::explain_skips(&mut recorder.results, &recorder.problems);
        Record::of(part, recorder.results, recorder.problems)
    }
}

fn live(prepared: &Prepared) -> Live {
    Live {
        locator: prepared.inventory.locator.clone(),
        delegate: prepared.delegate.clone(),
    }
}

/// Starts the threads, and waits until they are done.
fn work(engine: &Engine, threads: usize) -> io::Result<()> {
    std::thread::scope(|scope| {
        let start = |_| {
            std::thread::Builder::new()
                .spawn_scoped(scope, || engine.serve())
                .map(drop)
        };
        (0..threads)
            .try_for_each(start)
            .inspect_err(|_| stop::request())
    })
}
