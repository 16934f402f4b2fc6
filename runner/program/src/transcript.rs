//! What one process has said about its cases so far.
//!
//! One case is open at a time. It stays open after it has reported, until the next one begins or the
//! process ends. So the last word on a case counts, and a result that the case itself printed does
//! not, and whatever goes wrong in between has a case to belong to.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use harness_model::{Attempt, Ending, Outcome};
use harness_process::{Clipped, Status, clock};
use harness_suite::{Matches, OutputRules};

/// How much is kept of one case's output.
const OUTPUT_LIMIT: usize = 64 << 10;

/// Cases are known by their position among those that were selected.
#[derive(Debug)]
pub enum Event {
    Began(usize),
    Ended {
        case: usize,
        attempt: Box<Attempt>,
        /// Says how it came by an outcome that the program did not report.
        note: Option<&'static str>,
    },
}

/// What a program says of a case.
#[derive(Clone, Debug)]
pub(crate) struct Report(pub Outcome, pub Ending);

impl Report {
    pub fn passed() -> Self {
        Self(Outcome::Passed, Ending::Exit(0))
    }

    pub fn failed() -> Self {
        Self(Outcome::Failed, "the case failed".into())
    }

    pub fn skipped(reason: &str) -> Self {
        let reason = reason.split_whitespace().collect::<Vec<_>>().join(" ");
        Self(
            Outcome::NotRun,
            if reason.is_empty() {
                "the case skipped itself".into()
            } else {
                reason.into()
            },
        )
    }
}

struct Open {
    name: String,
    /// `None` if the program runs it although it was not selected.
    position: Option<usize>,
    /// The program is getting ready for it, and has not begun it yet.
    is_only_expected: bool,
    report: Option<Report>,
    began: Instant,
}

pub(crate) struct Transcript {
    names: Vec<String>,
    /// The selected cases that have not begun, by name.
    waiting: HashMap<String, usize>,
    open: Option<Open>,
    /// Since the last case was closed.
    text: Clipped,
    rules: Arc<OutputRules>,
    /// What those have found since the last case was closed.
    matches: Matches,
    events: VecDeque<Event>,
    /// How many cases have failed or been skipped, selected or not.
    pub failures: usize,
    pub skips: usize,
    /// How many cases have begun.
    pub begun: usize,
    /// The program has reached the end of its report.
    pub is_finished: bool,
    /// When a case last began or reported. A time limit counts from here.
    pub last_step: Instant,
}

impl Transcript {
    pub fn new(names: Vec<String>, rules: Arc<OutputRules>) -> Self {
        Self {
            waiting: names.iter().cloned().zip(0..).collect(),
            names,
            open: None,
            text: Clipped::new(OUTPUT_LIMIT),
            rules,
            matches: Matches::default(),
            events: VecDeque::new(),
            failures: 0,
            skips: 0,
            begun: 0,
            is_finished: false,
            last_step: clock::now(),
        }
    }

    pub fn next_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    pub fn is_waiting(&self, name: &str) -> bool {
        self.waiting.contains_key(name)
    }

    pub fn open_name(&self) -> Option<&str> {
        self.open.as_ref().map(|open| &*open.name)
    }

    /// The open case, or else the first that is to come.
    pub fn current(&self) -> usize {
        let open = self.open.as_ref().and_then(|open| open.position);
        open.or(self.waiting.values().min().copied())
            .unwrap_or_default()
    }

    /// Whether a case has begun and not reported. Until it does, no other can begin.
    pub fn is_inside_a_case(&self) -> bool {
        self.open
            .as_ref()
            .is_some_and(|open| open.report.is_none() && !open.is_only_expected)
    }

    pub fn print(&mut self, line: &str) {
        self.rules.scan(line.as_bytes(), &mut self.matches);
        self.text.push(line.as_bytes());
        self.text.push(b"\n");
    }

    /// What the open case has printed.
    pub fn text(&self) -> String {
        self.text.clone().into_text()
    }

    pub fn begin(&mut self, name: &str) {
        self.open(name.to_owned(), false);
        self.waiting.remove(name);
        self.begun += 1;
    }

    /// Says that the program is getting ready for the first waiting case that fits. If it dies before
    /// any case begins, that one is to blame.
    pub fn expect(&mut self, fits: impl Fn(&str) -> bool) {
        let fitting = self.waiting.iter().filter(|(name, _)| fits(name));
        if let Some((name, _)) = fitting.min_by_key(|(_, position)| **position) {
            self.open(name.clone(), true);
        }
    }

    fn open(&mut self, name: String, is_only_expected: bool) {
        let expected = self.open.take_if(|open| open.is_only_expected);
        if expected.is_none() {
            self.close(None);
        }
        let position = self.waiting.get(&name).copied();
        let is_news = expected
            .as_ref()
            .is_none_or(|expected| expected.position != position);
        self.events
            .extend(position.filter(|_| is_news).map(Event::Began));
        self.last_step = clock::now();
        let began = expected.map_or(self.last_step, |expected| expected.began);
        self.open = Some(Open {
            name,
            position,
            is_only_expected,
            report: None,
            began,
        });
    }

    /// Gives the open case its result, in place of any earlier one.
    pub fn report(&mut self, report: Report) {
        if let Some(open) = &mut self.open {
            if open.report.is_none() {
                self.last_step = clock::now();
            }
            open.report = Some(report);
        }
    }

    /// For a program that fails or skips as a whole: gives every waiting case this result, with what
    /// has been printed since the last case.
    pub fn report_the_rest(&mut self, report: &Report) {
        let text = self.text();
        for name in self.names.clone() {
            if self.is_waiting(&name) {
                self.begin(&name);
                self.text.take();
                self.text.push(text.as_bytes());
                self.report(report.clone());
            }
        }
    }

    fn close(&mut self, note: Option<&'static str>) {
        let stdout = self.text.take();
        let Some(Open {
            position,
            report: Some(Report(outcome, ending)),
            began,
            ..
        }) = self.open.take()
        else {
            return;
        };
        self.failures += usize::from(outcome.is_failure());
        self.skips += usize::from(outcome == Outcome::NotRun);
        let overruled = self
            .rules
            .overrule(&ending, &std::mem::take(&mut self.matches));
        let (outcome, ending) = overruled.unwrap_or((outcome, ending));
        let attempt = Box::new(Attempt {
            seconds: (clock::now() - began).as_micros() as f64 / 1e6,
            // The words of a skip are its reason, whatever else it printed.
            stdout: if outcome == Outcome::NotRun {
                String::new()
            } else {
                stdout
            },
            ..Attempt::new(outcome, ending)
        });
        self.events.extend(position.map(|case| Event::Ended {
            case,
            attempt,
            note,
        }));
    }

    /// The process has ended, or has passed this time limit. `is_usual` says whether an exit status
    /// is what its format gives for such results.
    ///
    /// If no case was open, returns how the program went wrong.
    pub fn end(
        &mut self,
        ended: Result<Status, Duration>,
        is_usual: impl Fn(i32, &Self) -> bool,
    ) -> Option<Attempt> {
        let skip_status = self
            .rules
            .skip_status
            .filter(|&code| ended == Ok(Status::Exit(code)));
        if let Some(code) = skip_status.filter(|_| self.open.is_none()) {
            self.report_the_rest(&Report::skipped(&format!(
                "the program skipped, with exit status {code}"
            )));
            self.is_finished = true;
        }
        let reported = self
            .open
            .as_ref()
            .and_then(|open| open.report.as_ref())
            .map(|report| report.0);
        self.failures += usize::from(reported.is_some_and(Outcome::is_failure));
        self.skips += usize::from(reported == Some(Outcome::NotRun));
        let report = match ended {
            Err(limit) => Report(Outcome::TimedOut, Ending::TimedOut(limit)),
            Ok(Status::Signal(signal)) => Report(Outcome::Crashed, Ending::Signal(signal)),
            Ok(Status::Exit(code))
                if reported.is_some()
                    && self.is_finished
                    && (code == 0 || skip_status.is_some() || is_usual(code, self)) =>
            {
                self.close(None);
                return None;
            }
            Ok(Status::Exit(0)) if self.open.is_none() || self.is_finished => Report(
                Outcome::CouldNotRun,
                "the program ended without running this case".into(),
            ),
            Ok(Status::Exit(0)) => Report(
                Outcome::Failed,
                "the program exited with status 0 before its report was whole".into(),
            ),
            Ok(Status::Exit(code)) => Report(Outcome::Failed, Ending::Exit(code)),
        };
        if self
            .open
            .as_ref()
            .is_none_or(|open| open.position.is_none())
        {
            return Some(Attempt {
                stdout: self.text.take(),
                ..Attempt::new(report.0, report.1)
            });
        }
        self.report(report);
        let had_not_failed = reported.is_some_and(|outcome| !outcome.is_failure());
        self.close(had_not_failed.then_some("the case had reported no failure when the program went wrong; the cause may lie in an earlier case, or in the program's teardown"));
        None
    }
}
