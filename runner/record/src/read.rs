//! Reading a record, whole or cut short.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use harness_model::{
    Counts, Device, Diagnostic, Exit, FORMAT, Judgement, Place, Problem, ProblemKind, Slot, Test,
    TestResult, Verb, Verdict, text,
};
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::entry::{Entry, Header, Opening, PlannedSlot};
use crate::{Array, JOURNAL};

/// A run, or several merged. Every planned slot has exactly one result: SKIPPED if it never ended.
#[derive(Clone, Debug, Default)]
pub struct Record {
    /// One for each journal.
    pub parts: Vec<Part>,
    /// In the order of the plan.
    pub results: Vec<TestResult>,
    /// Why it is incomplete; empty if it is not.
    pub problems: Vec<Problem>,
}

/// What one journal says besides its results.
#[derive(Clone, Debug, Default)]
pub struct Part {
    pub folder: PathBuf,
    pub header: Header,
    /// Wall time, summed over the starts and resumptions that ended in order.
    pub seconds: f64,
    /// The slots that had started when the journal broke off.
    pub in_flight: BTreeSet<usize>,
    /// For each slot, how often the runner died while it ran.
    pub deaths: BTreeMap<usize, u32>,
    /// The length of the journal without a torn end.
    pub whole_bytes: u64,
}

impl Record {
    /// Reads the record in a folder, or a journal by its own path.
    pub fn open(path: &Path) -> Result<Self, Diagnostic> {
        let journal = if path.is_file() {
            path.to_owned()
        } else {
            path.join(JOURNAL)
        };
        let file = File::open(&journal).map_err(|error| {
            Diagnostic::io("read", &journal, error)
                .hint("a record is the folder that `run --out` wrote")
        })?;
        read(BufReader::with_capacity(1 << 16, file), &journal)
    }

    /// A record of results that are at hand, as [`Record::open`] would read it back.
    pub fn of(part: Part, results: Vec<TestResult>, mut problems: Vec<Problem>) -> Self {
        problems.retain(|problem| !part.header.problems.contains(problem));
        let problems = [part.header.problems.clone(), problems].concat();
        let is_shard = part.header.shard.is_some();
        let mut record = Self {
            parts: vec![part],
            results,
            problems,
        };
        if !is_shard {
            record.require_that_something_ran();
        }
        record
    }

    pub(crate) fn require_that_something_ran(&mut self) {
        let counts = self.counts();
        let allowed = self.headers().all(|header| header.allow_empty)
            || self.headers().any(|header| header.stopped_while_planning);
        let said = self
            .problems
            .iter()
            .any(|problem| problem.kind == ProblemKind::NothingRan);
        if counts.ran() == 0 && counts.get(Verdict::Skipped) == 0 && !allowed && !said {
            let cause = if counts.total() == 0 {
                "no test was selected"
            } else {
                "every test is UNSUPPORTED"
            };
            let message = format!("nothing ran: {cause} (--allow-empty permits that)");
            self.problems
                .push(Problem::new(ProblemKind::NothingRan, "run", message));
        }
    }

    pub fn counts(&self) -> Counts {
        self.results
            .iter()
            .map(|result| result.judgement.verdict)
            .collect()
    }

    pub fn is_complete(&self) -> bool {
        self.problems.is_empty() && self.counts().get(Verdict::Skipped) == 0
    }

    /// Whether `resume` would find nothing left to do.
    pub fn is_finished(&self) -> bool {
        let is_unfinished = |problem: &Problem| problem.kind == ProblemKind::Unfinished;
        !self.problems.iter().any(is_unfinished)
            && !self.headers().any(|header| header.stopped_while_planning)
            && self.counts().get(Verdict::Skipped) == 0
    }

    pub fn exit(&self) -> Exit {
        Exit::of(&self.counts(), &self.problems)
    }

    pub fn headers(&self) -> impl Iterator<Item = &Header> {
        self.parts.iter().map(|part| &part.header)
    }

    /// The selected devices, each key and driver version once.
    pub fn devices(&self) -> Vec<&Device> {
        let mut seen = BTreeSet::new();
        let devices = self.headers().flat_map(|header| &header.devices);
        devices
            .filter(|device| seen.insert((&device.key, &device.driver)))
            .collect()
    }

    /// Wall time: the longest part's, since shards run side by side.
    pub fn seconds(&self) -> f64 {
        self.parts
            .iter()
            .map(|part| part.seconds)
            .fold(0.0, f64::max)
    }
}

fn read(mut input: impl BufRead, journal: &Path) -> Result<Record, Diagnostic> {
    let mut line = Vec::new();
    let mut next_line = |line: &mut Vec<u8>| {
        line.clear();
        input
            .read_until(b'\n', line)
            .map_err(|error| Diagnostic::io("read", journal, error))
    };
    let mut offset = next_line(&mut line)? as u64;
    let header = read_header(&line).map_err(|error| error.at(Place::line(journal, 1)))?;
    let mut replay = Replay::new(journal.parent().unwrap_or(Path::new("")), header);
    replay.part.whole_bytes = offset;
    // A damaged line is a torn end only if nothing whole follows it.
    let mut damage = None;
    for number in 2.. {
        if next_line(&mut line)? == 0 {
            break;
        }
        offset += line.len() as u64;
        let damaged = |cause: String| {
            Diagnostic::new(format!("the journal is damaged: {cause}"))
                .at(Place::line(journal, number))
        };
        match serde_json::from_slice(&line) {
            Ok(entry) if line.ends_with(b"\n") => {
                damage.take().map_or(Ok(()), Err)?;
                replay.apply(entry).map_err(damaged)?;
                replay.part.whole_bytes = offset;
            }
            Err(error) if !line.trim_ascii().is_empty() => {
                damage.get_or_insert(damaged(error.to_string()));
            }
            _ => {}
        }
    }
    Ok(replay.finish())
}

impl Header {
    /// Reads only the first line of the record in `folder`.
    pub fn read(folder: &Path) -> Result<Self, Diagnostic> {
        let (journal, mut line) = (folder.join(JOURNAL), Vec::new());
        File::open(&journal)
            .and_then(|file| BufReader::new(file).read_until(b'\n', &mut line))
            .map_err(|error| Diagnostic::io("read", &journal, error))?;
        read_header(&line).map_err(|error| error.at(Place::line(&journal, 1)))
    }
}

fn read_header(line: &[u8]) -> Result<Header, Diagnostic> {
    read_opening(line).map(|opening: Opening<Header>| opening.run)
}

/// Reads an object with `format` and `run`, unless its format is newer than ours.
pub(crate) fn read_opening<T: DeserializeOwned>(line: &[u8]) -> Result<T, Diagnostic> {
    let line = text::decode(line);
    let not_ours = |error| Diagnostic::new(format!("this is not a journal of harness: {error}"));
    let Opening {
        format,
        run: IgnoredAny,
    } = serde_json::from_str(&line).map_err(not_ours)?;
    if format > FORMAT {
        let message =
            format!("this record has format {format}, and this harness reads up to {FORMAT}");
        return Err(Diagnostic::new(message).hint("upgrade harness"));
    }
    serde_json::from_str(&line).map_err(not_ours)
}

/// The state of a run, rebuilt line by line.
struct Replay {
    part: Part,
    node: Arc<str>,
    devices: Vec<Arc<Device>>,
    groups: HashMap<Vec<usize>, Arc<[Arc<Device>]>>,
    results: Vec<TestResult>,
    /// The problems of the last start or resumption, if it ended in order.
    end: Option<Vec<Problem>>,
}

impl Replay {
    fn new(folder: &Path, header: Header) -> Self {
        Self {
            node: header.node.as_str().into(),
            devices: header.devices.iter().cloned().map(Arc::new).collect(),
            groups: HashMap::new(),
            results: Vec::with_capacity(header.planned.min(1 << 20)),
            end: None,
            part: Part {
                folder: folder.to_owned(),
                header,
                ..Part::default()
            },
        }
    }

    fn apply(&mut self, entry: Entry) -> Result<(), String> {
        match entry {
            Entry::Plan {
                suite,
                test,
                digest,
                slots,
            } => {
                let test = Arc::new(Test {
                    suite: suite.into(),
                    name: test.into(),
                    digest: digest.into(),
                });
                slots
                    .into_iter()
                    .try_for_each(|slot| self.plan(&test, slot))?;
            }
            Entry::Start(slot) | Entry::Result(slot, _) if slot >= self.results.len() => {
                return Err(format!("result {slot} is not in the plan"));
            }
            Entry::Start(slot) => {
                self.part.in_flight.insert(slot);
            }
            Entry::Wait(slot) => {
                self.part.in_flight.remove(&slot);
            }
            Entry::Result(slot, judgement) => {
                let mut judgement = judgement.into_owned();
                if let Some(detail) = &mut judgement.detail {
                    // A record comes from elsewhere, and must not make a report quote other files.
                    let inside =
                        |log: &PathBuf| log.components().all(|c| matches!(c, Component::Normal(_)));
                    detail.log = detail
                        .log
                        .take()
                        .filter(inside)
                        .map(|log| self.part.folder.join(log));
                    detail.verb = detail.verb.or_else(|| verb_in(&detail.again));
                }
                self.part.in_flight.remove(&slot);
                self.results[slot].judgement = judgement;
                self.results[slot].node = self.node.clone();
            }
            Entry::End { seconds, problems } => {
                self.part.in_flight.clear();
                self.part.seconds += seconds;
                self.end = Some(problems.into_owned());
            }
            Entry::Resume { node, .. } => {
                self.count_deaths();
                self.part.in_flight.clear();
                self.node = node.into();
                self.end = None;
            }
        }
        Ok(())
    }

    fn plan(&mut self, test: &Arc<Test>, (case, positions): PlannedSlot) -> Result<(), String> {
        if positions
            .iter()
            .any(|&position| position >= self.devices.len())
        {
            return Err("the plan names a device that the header lacks".into());
        }
        let devices = self
            .groups
            .entry(positions)
            .or_insert_with_key(|positions| {
                positions
                    .iter()
                    .map(|&position| self.devices[position].clone())
                    .collect()
            });
        self.results.push(TestResult {
            slot: Slot {
                test: test.clone(),
                case: case.map(Arc::from),
                devices: devices.clone(),
            },
            node: self.node.clone(),
            judgement: Judgement::not_run(Verdict::Skipped, ""),
        });
        Ok(())
    }

    fn count_deaths(&mut self) {
        for &slot in &self.part.in_flight {
            *self.part.deaths.entry(slot).or_default() += 1;
        }
    }

    fn finish(mut self) -> Record {
        self.count_deaths();
        let whole = self.results.len() == self.part.header.planned;
        let problems = self.end.filter(|_| whole).unwrap_or_else(|| {
            let array = self
                .part
                .folder
                .parent()
                .filter(|above| Array::is_at(above));
            let folder = text::quote(&text::display_path(array.unwrap_or(&self.part.folder)));
            let message =
                format!("the run did not finish; `harness resume {folder}` goes on with it");
            vec![Problem::new(ProblemKind::Unfinished, "run", message)]
        });
        for &slot in &self.part.in_flight {
            let judgement = &mut self.results[slot].judgement;
            if judgement.verdict == Verdict::Skipped {
                judgement.reason = "it was running when the run died".into();
            }
        }
        Record::explain_skips(&mut self.results, &problems);
        Record::of(self.part, self.results, problems)
    }
}

impl Record {
    /// Gives each result that never started the reason why the run ended.
    pub fn explain_skips(results: &mut [TestResult], problems: &[Problem]) {
        let ending = problems
            .iter()
            .find(|problem| problem.kind != ProblemKind::LostDevice);
        let reason = ending.map_or("the run ended first", |problem| &problem.message);
        for TestResult { judgement, .. } in results {
            if judgement.verdict == Verdict::Skipped && judgement.reason.is_empty() {
                judgement.reason = reason.to_owned();
            }
        }
    }
}

/// Older records have only the command's text.
fn verb_in(again: &str) -> Option<Verb> {
    let verbs = [
        ("harness check ", Verb::Check),
        ("harness launch ", Verb::Launch),
    ];
    let found = verbs.into_iter().find(|(words, _)| again.contains(words));
    found.map(|(_, verb)| verb)
}
