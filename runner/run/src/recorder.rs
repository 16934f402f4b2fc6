//! The one place through which all that happens in a run passes, in one order: to the journal
//! first, and then to whoever watches.

use std::io;

use harness_model::{Counts, Judgement, Problem, ProblemKind, TestResult, Verdict};
use harness_process::stop;
use harness_record::Journal;

use crate::{Event, Observer, stopped};

pub(crate) struct Recorder<'a> {
    pub journal: Journal,
    /// One for each slot; SKIPPED with no reason until it has one.
    pub results: Vec<TestResult>,
    /// Those that arose since the run was started or resumed.
    pub problems: Vec<Problem>,
    pub observer: &'a mut dyn Observer,
    pub counts: Counts,
    pub max_failures: Option<usize>,
    pub node: std::sync::Arc<str>,
}

impl Recorder<'_> {
    pub fn start(&mut self, slots: impl IntoIterator<Item = usize>) {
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
