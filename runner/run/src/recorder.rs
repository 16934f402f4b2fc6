//! The one place through which all that happens in a run passes, in one order: to the journal
//! first, and then to whoever watches.

use std::collections::VecDeque;
use std::io;
use std::time::{Duration, Instant};

use harness_model::{Counts, Judgement, Problem, ProblemKind, TestResult, Verdict};
use harness_process::stop;
use harness_record::Journal;

use crate::{Event, Observer, stopped};

/// How long after a test a SIGTERM for the whole job may reach us.
pub(crate) const SIGNAL_DELAY: Duration = Duration::from_secs(2);

pub(crate) struct Recorder<'a> {
    pub journal: Journal,
    /// One for each slot; SKIPPED with no reason until it has one.
    pub results: Vec<TestResult>,
    /// Those that arose since the run was started or resumed.
    pub problems: Vec<Problem>,
    pub observer: &'a mut dyn Observer,
    pub counts: Counts,
    pub max_failures: Option<usize>,
    /// The slots that have just ended in a way that a SIGTERM might explain, and when.
    pub doubted: VecDeque<(Instant, usize)>,
    pub node: std::sync::Arc<str>,
}

impl Recorder<'_> {
    pub fn start(&mut self, slots: impl IntoIterator<Item = usize>) {
        let slots = slots.into_iter().inspect(|&number| {
            self.observer
                .observe(Event::Start(&self.results[number].slot));
        });
        let written = self.journal.start(slots);
        self.check(written);
    }

    /// Enters a result, which is on disk after [`Recorder::flush`].
    pub fn enter(&mut self, number: usize, mut judgement: Judgement, log: &str) {
        let is_plain = matches!(judgement.verdict, Verdict::Pass | Verdict::Unsupported);
        let written = self
            .journal
            .result(number, &mut judgement, if is_plain { "" } else { log });
        self.check(written);
        let result = &mut self.results[number];
        let replaces =
            Some(result.judgement.verdict).filter(|&verdict| verdict != Verdict::Skipped);
        replaces
            .into_iter()
            .for_each(|verdict| self.counts.remove(verdict));
        self.counts.add(judgement.verdict);
        self.observer.observe(Event::Result {
            slot: &result.slot,
            judgement: &judgement,
            log,
            replaces,
        });
        (result.judgement, result.node) = (judgement, self.node.clone());
        if let Some(most) = self
            .max_failures
            .filter(|&most| self.counts.unexpected() >= most)
        {
            self.stop(stopped::by_max_failures(most));
        }
    }

    /// A test that catches SIGTERM may end with any status, before the same signal reaches us.
    pub fn doubt_if_signal_follows(&mut self, number: usize) {
        let is_old = |(ended, _): &mut (Instant, usize)| ended.elapsed() > SIGNAL_DELAY;
        while self.doubted.pop_front_if(is_old).is_some() {}
        self.doubted.push_back((Instant::now(), number));
    }

    /// After a SIGTERM: takes back the results that it may have caused, so that they run again.
    pub fn withdraw_doubted(&mut self) {
        for (ended, number) in std::mem::take(&mut self.doubted) {
            let has_verdict = self.results[number].judgement.verdict != Verdict::Skipped;
            if has_verdict && ended.elapsed() <= SIGNAL_DELAY {
                self.enter(number, Judgement::not_run(Verdict::Skipped, ""), "");
            }
        }
    }

    pub fn flush(&mut self) {
        let written = self.journal.flush();
        self.check(written);
    }

    pub fn note(&mut self, text: &str) {
        self.observer.observe(Event::Note(text));
    }

    /// Ends the run for this reason. Only the first of each kind is kept.
    pub fn stop(&mut self, problem: Problem) {
        if self
            .problems
            .iter()
            .all(|earlier| earlier.kind != problem.kind)
        {
            self.problems.push(problem);
        }
        stop::request();
    }

    pub fn check(&mut self, written: io::Result<()>) {
        if let Err(error) = written {
            self.stop(Problem::new(
                ProblemKind::Runner,
                "record",
                format!("cannot write the record: {error}"),
            ));
        }
    }
}
