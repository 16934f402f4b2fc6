//! Following a job array to its end: its tasks in Slurm's queue, its results in the journals.

use std::time::{Duration, Instant};

use harness_model::{Counts, Problem, ProblemKind, Verdict, text};
use harness_process::{deadline_in, stop, wait_readable};
use harness_record::{Array, JOURNAL, Record};

use super::commands::Job;
use crate::spec::PaceSpec;
use crate::{Event, Observer, stopped};

/// The pause between looks grows with the run, to spare the controller and the file system.
const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
/// How long the controller may fail to answer, as it does while it restarts.
const SILENCE_LIMIT: Duration = Duration::from_secs(30 * 60);
/// How long cancelled tasks get to close their records. Slurm kills them after 30 s by default.
const CANCEL_LIMIT: Duration = Duration::from_secs(60);

/// What was last read of one shard's journal.
#[derive(Clone, Default)]
struct Seen {
    bytes: u64,
    started: String,
    /// SKIPPED until there is one.
    verdicts: Vec<Verdict>,
}

struct Follower<'a> {
    array: &'a Array,
    job: &'a Job,
    observer: &'a mut dyn Observer,
    shards: Vec<Seen>,
    last_note: String,
}

/// Returns when the job has no task left, with the reason if we ended it or lost sight of it.
pub fn follow<'a>(
    array: &'a Array,
    job: &'a Job,
    pace: &PaceSpec,
    observer: &'a mut dyn Observer,
) -> Option<Problem> {
    let mut follower = Follower {
        array,
        job,
        observer,
        shards: vec![Seen::default(); array.shards],
        last_note: String::new(),
    };
    follower.read_journals();
    let earlier_failures = follower.done().unexpected();
    let (started, deadline) = (Instant::now(), deadline_in(pace.time_limit()));
    let mut answered = started;
    loop {
        match job.tasks() {
            Ok(tasks) if tasks.is_empty() => return None,
            Ok(tasks) => {
                answered = Instant::now();
                let states = tasks
                    .iter()
                    .map(|(state, count)| format!("{count} {state}"));
                follower.note(format!("{job}: {}", Vec::from_iter(states).join(", ")));
            }
            Err(error) if answered.elapsed() < SILENCE_LIMIT => follower.note(error.message),
            Err(error) => {
                let message = format!("{job} may still be running: {}", error.message);
                return Some(Problem::new(ProblemKind::Stopped, "slurm", message));
            }
        }
        let pause = (started.elapsed() / 10).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        let next_look = deadline.into_iter().chain(deadline_in(Some(pause))).min();
        let _cut = wait_readable(&[], &mut [], next_look);
        follower.read_journals();
        let failures = follower
            .done()
            .unexpected()
            .saturating_sub(earlier_failures);
        if let Some(problem) = reason_to_cancel(pace, started, failures) {
            return Some(follower.cancel(problem));
        }
    }
}

fn reason_to_cancel(pace: &PaceSpec, started: Instant, failures: usize) -> Option<Problem> {
    if let Some(signal) = stop::signal() {
        Some(stopped::by_signal(signal))
    } else if let Some(limit) = pace
        .time_limit()
        .filter(|&limit| started.elapsed() >= limit)
    {
        Some(stopped::by_max_time(limit))
    } else {
        let reached = pace.max_failures.filter(|&most| failures >= most);
        reached.map(stopped::by_max_failures)
    }
}

impl Follower<'_> {
    /// Says it, unless it was the last thing said.
    fn note(&mut self, text: String) {
        if text != self.last_note {
            self.observer.observe(Event::Note(&text));
            self.last_note = text;
        }
    }

    fn done(&self) -> Counts {
        let verdicts = self.shards.iter().flat_map(|seen| &seen.verdicts).copied();
        verdicts
            .filter(|&verdict| verdict != Verdict::Skipped)
            .collect()
    }

    fn read_journals(&mut self) {
        for shard in self.array.each_shard() {
            let (folder, seen) = (self.array.record(shard), &mut self.shards[shard.index - 1]);
            let bytes = folder.join(JOURNAL).metadata().map_or(0, |file| file.len());
            if bytes != seen.bytes
                && let Ok(record) = Record::open(&folder)
            {
                seen.bytes = bytes;
                self.show_news(shard.index - 1, &record);
            }
        }
    }

    fn show_news(&mut self, position: usize, record: &Record) {
        let (header, seen) = (&record.parts[0].header, &mut self.shards[position]);
        // The shard is new, or has started again.
        if seen.started != header.started || seen.verdicts.len() != record.results.len() {
            seen.started.clone_from(&header.started);
            seen.verdicts = vec![Verdict::Skipped; record.results.len()];
            let planned = self.shards.iter().map(|seen| seen.verdicts.len()).sum();
            let done = self.done();
            self.observer.observe(Event::Totals { planned, done });
        }
        for (known, result) in self.shards[position]
            .verdicts
            .iter_mut()
            .zip(&record.results)
        {
            let verdict = result.judgement.verdict;
            if verdict != *known && verdict != Verdict::Skipped {
                let replaces = Some(*known).filter(|&known| known != Verdict::Skipped);
                self.observer.observe(Event::Result {
                    slot: &result.slot,
                    judgement: &result.judgement,
                    log: "",
                    replaces,
                });
                *known = verdict;
            }
        }
    }

    /// Cancels the job, and waits a while for its tasks to close their records.
    fn cancel(&mut self, mut problem: Problem) -> Problem {
        let job = self.job;
        self.note(format!("Cancelling {job}: {}", problem.message));
        if let Err(error) = job.cancel() {
            problem.message += &format!("; {job} may still be running: {}", error.message);
            return problem;
        }
        let give_up = Instant::now() + CANCEL_LIMIT;
        loop {
            let left = job.tasks().map_or(0, |tasks| tasks.values().sum());
            if left == 0 {
                return problem;
            } else if Instant::now() >= give_up {
                let tasks = text::count(left, "task");
                problem.message += &format!("; {tasks} of {job} had not ended yet");
                return problem;
            }
            std::thread::sleep(SHORTEST_PAUSE);
        }
    }
}
