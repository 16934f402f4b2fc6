//! A whole hunt: its options, a search for each device and generator, and its record.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use clap::builder::PossibleValuesParser;
use harness_inventory::DeviceFinder;
use harness_model::SuiteStamp;
use harness_model::{
    Diagnostic, Judgement, Outcome, Problem, ProblemKind, SelectedDevice, Slot, Test, Verdict, text,
};
use harness_process::{processors, stop};
use harness_record::{Header, Journal, Record};
use harness_run::spec::{DeviceSpec, RunSpec, values};
use harness_run::{catch_signals, new_folder, supervise, timestamp, unused_record};

use crate::findings::{make_suite, read_all, still_failing};
use crate::runner::Target;
use crate::search::{Search, Tally};
use crate::tester::{Reference, Tester};
use crate::{GENERATORS, Generator, Progress};

/// The suite that a hunt's results are in.
const SUITE: &str = "hunt";
/// How long a hunt lasts that is given no limit.
const DEFAULT_TIME: Duration = Duration::from_secs(60);
/// How long a reduction that is under way may go on after `--max-time`.
const OVERTIME: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, clap::Args)]
pub struct HuntSpec {
    /// The suite for the findings. Those that it has already are known
    #[arg(long, value_name = "DIR")]
    pub write: PathBuf,
    /// Which tests to generate [default: another each time]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Stop after this many tests of each kind on each device
    #[arg(long, value_name = "N", value_parser = values::at_least_one)]
    pub count: Option<usize>,
    /// Stop after this long; 0 is never [default: 60, unless --count is given]
    #[arg(long, value_name = "SECONDS", value_parser = values::seconds)]
    pub max_time: Option<Duration>,
    /// Generate only this kind of test; may be repeated
    #[arg(long, value_name = "KIND", value_parser = PossibleValuesParser::new(GENERATORS.iter().map(|it| it.name())))]
    pub only: Vec<String>,
    /// Another folder whose findings are known; may be repeated
    #[arg(long, value_name = "DIR")]
    pub known: Vec<PathBuf>,
    /// The folder for the record [default: .harness/runs/<id>]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub workers: WorkerSpec,
    #[command(flatten)]
    pub devices: DeviceSpec,
}

// The options that `hunt` and `reduce` share.
#[derive(Clone, Debug, clap::Args)]
pub struct WorkerSpec {
    /// How many tests run at once [default: the number of processors]
    #[arg(short, long, value_name = "N", value_parser = values::at_least_one)]
    jobs: Option<usize>,
    /// A test that takes longer, with its build, is a hang; 0 is no limit
    #[arg(long, value_name = "SECONDS", value_parser = values::seconds, default_value = "60")]
    timeout: Duration,
}

impl WorkerSpec {
    pub(crate) fn testers(
        &self,
        target: &Target,
        reference: &Reference,
        folder: &Path,
    ) -> Vec<Tester> {
        let limit = Some(self.timeout).filter(|limit| !limit.is_zero());
        Tester::several(
            self.jobs.unwrap_or_else(processors),
            target,
            reference,
            folder,
            limit,
        )
    }
}

/// Hunts on each selected device in turn. The record has a result for each device and kind of test,
/// which fails if there is a new finding.
pub fn hunt(spec: &HuntSpec, progress: Progress) -> Result<Record, Diagnostic> {
    let started = Instant::now();
    let folder = unused_record(&spec.out.clone().unwrap_or_else(new_folder))?;
    let _supervisor = supervise()?;
    catch_signals()?;
    read_all(&spec.known)?;
    let mut finder = DeviceFinder::new(&spec.devices.request())?;
    finder.devices(None);
    let inventory = finder.finish()?;
    make_suite(&spec.write)?;

    let is_wanted = |generator: &&dyn Generator| {
        spec.only.is_empty() || spec.only.iter().any(|name| name == generator.name())
    };
    let generators = GENERATORS.iter().copied().filter(is_wanted);
    let pairs = generators.flat_map(|generator| {
        inventory
            .devices
            .iter()
            .map(move |selected| (generator, selected))
    });
    let pairs = Vec::from_iter(pairs);
    let slots = Vec::from_iter(
        pairs
            .iter()
            .map(|&(generator, selected)| slot(generator, selected)),
    );
    let header = Header {
        harness: env!("CARGO_PKG_VERSION").into(),
        started: timestamp(),
        node: harness_process::node_name(),
        arguments: std::env::args_os().skip(1).map(text::embed).collect(),
        directory: std::env::current_dir().map(text::embed).unwrap_or_default(),
        plants: spec.devices.plant.clone(),
        suites: vec![SuiteStamp {
            name: SUITE.into(),
            ..SuiteStamp::default()
        }],
        devices: inventory
            .devices
            .iter()
            .map(|selected| (*selected.device).clone())
            .collect(),
        problems: inventory.problems.clone(),
        warnings: inventory.warnings.clone(),
        ..Header::default()
    };
    let unwritable = |error| Diagnostic::unwritable("write the record in", &folder, error);
    let mut journal = Journal::create(&folder, &header, &slots).map_err(unwritable)?;

    let clock = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let seed = spec.seed.unwrap_or(clock.as_secs());
    let time = spec
        .max_time
        .or(spec.count.is_none().then_some(DEFAULT_TIME));
    let end = time
        .filter(|time| !time.is_zero())
        .and_then(|time| started.checked_add(time));
    let scratch = folder.join("scratch");
    let reference = Reference::find("host:0", &scratch);
    let mut problems = Vec::new();
    for (position, &(generator, selected)) in pairs.iter().enumerate() {
        journal.start([position]).map_err(unwritable)?;
        let (device, begun) = (&selected.device, Instant::now());
        progress(&format!(
            "Hunting with {} from seed {seed} on {}: {}",
            generator.name(),
            device.id,
            device.name
        ));
        // Each search gets its share of the time that is left.
        let left: u32 = pairs[position..].iter().map(|(it, _)| it.weight()).sum();
        let share =
            |end: Instant| begun + end.saturating_duration_since(begun) / left * generator.weight();
        let search = Search {
            generator,
            seed,
            count: spec.count.map_or(u64::MAX, |count| count as u64),
            deadline: end.map(share),
            last_moment: end.map(|end| share(end) + OVERTIME),
            suite: &spec.write,
            progress,
        };
        let mut tally = Tally::default();
        let ended = reference.clone().and_then(|reference| {
            let target = Target::new(selected, &inventory, &spec.devices.plant)?;
            let earlier = read_all(spec.known.iter().chain([&spec.write]))?;
            tally = Tally::knowing(still_failing(
                earlier,
                &target,
                &spec.run(),
                &scratch.join("known"),
            )?);
            search.run(
                &mut spec.workers.testers(&target, &reference, &scratch),
                &mut tally,
            )
        });
        let mut judgement = conclude(&search, &tally, ended.err());
        judgement.seconds = begun.elapsed().as_secs_f64();
        let rate = tally.tested as f64 / judgement.seconds;
        progress(&format!(
            "  {}, in {:.0} s: {rate:.1} a second",
            tally.summary(),
            judgement.seconds
        ));
        journal
            .result(position, &mut judgement, "")
            .and_then(|()| journal.flush())
            .map_err(unwritable)?;
        let lost = tally
            .lost
            .map(|why| format!("{} was lost: {why}", device.id));
        problems.extend(
            lost.map(|message| Problem::new(ProblemKind::LostDevice, &device.key, message)),
        );
        if let Some(signal) = stop::signal() {
            problems.push(Problem::new(
                ProblemKind::Stopped,
                "run",
                format!("stopped by {signal}"),
            ));
            break;
        }
    }
    let _ = std::fs::remove_dir_all(&scratch);
    journal
        .end(started.elapsed().as_secs_f64(), &problems)
        .map_err(unwritable)?;
    drop(journal);
    Record::open(&folder)
}

impl HuntSpec {
    /// The run that tries the known findings.
    fn run(&self) -> RunSpec {
        let mut run = RunSpec::default();
        run.plan.devices = self.devices.clone();
        run.plan.tests.timeout = Some(self.workers.timeout);
        run.pace.jobs = self.workers.jobs;
        run
    }
}

fn slot(generator: &dyn Generator, selected: &SelectedDevice) -> Slot {
    let test = Test {
        suite: SUITE.into(),
        name: generator.name().into(),
        digest: String::new(),
    };
    Slot {
        test: Arc::new(test),
        case: None,
        devices: [selected.device.clone()].into(),
    }
}

/// The result of one search.
fn conclude(search: &Search, tally: &Tally, error: Option<Diagnostic>) -> Judgement {
    let summary = format!("{}, from seed {}", tally.summary(), search.seed);
    let ran = |outcome, verdict| Judgement {
        outcome,
        attempts: 1,
        passes: u32::from(verdict == Verdict::Pass),
        ..Judgement::not_run(verdict, &summary)
    };
    let trouble = error
        .map(|error| error.message)
        .into_iter()
        .chain(tally.doubts.iter().cloned());
    let mut notes = Vec::from_iter(trouble);
    let mut judgement = match (tally.new_findings(), notes.first(), &tally.unsupported) {
        ([(first, _), ..], _, _) => Judgement {
            signature: first.description(),
            ..ran(Outcome::Failed, Verdict::Fail)
        },
        _ if stop::is_requested() => Judgement::not_run(Verdict::Skipped, &summary),
        (_, Some(trouble), _) => Judgement::not_run(Verdict::Unresolved, trouble),
        _ if tally.tested > 0 => ran(Outcome::Passed, Verdict::Pass),
        (_, _, Some(why)) => Judgement::not_run(Verdict::Unsupported, why),
        _ => Judgement::not_run(
            Verdict::Unresolved,
            "the time ran out before any test had run",
        ),
    };
    notes.retain(|note| *note != judgement.reason);
    for (position, (finding, alike)) in tally.findings.iter().enumerate() {
        let (path, what) = (text::display_path(&finding.path), finding.description());
        notes.push(match position < tally.earlier {
            true => format!("known, {} like it: {path}", text::count(*alike, "failure")),
            false => format!("new: {path}: {what}"),
        });
    }
    let unconfirmed = tally.unconfirmed.iter();
    notes.extend(
        unconfirmed.map(|number| {
            format!("number {number} failed once, and passed alone in a fresh process")
        }),
    );

    judgement.detail_mut().notes = notes;
    judgement
}
