//! Follows one process of a batch: records its cases as they end, and tries unexpected failures alone.

use std::time::{Duration, Instant};

use harness_execute::{CaseEvent, CaseProcess, Ran, SelectedCase, blame_order, run_alone};
use harness_model::{Attempt, Outcome};
use harness_process::stop;
use harness_program::may_be_ended;

use crate::engine::{Engine, lock};
use crate::progress::Progress;

/// So many doubtful failures in a row end the process, since one of its cases may have spoilt it.
const FAILURES_IN_A_ROW: usize = 3;
/// A doubtful failure waits about this long for its process to end, and then we end it.
const PATIENCE: Duration = Duration::from_secs(2);

/// A case while its process runs.
struct Running {
    progress: Progress,
    /// Its target's position in the job.
    position: usize,
    began: Option<Instant>,
    /// When the next case began. It may be recorded much later, once it has been tried alone.
    ended: Option<Instant>,
}

/// A failure that is yet to be tried alone.
struct Doubtful {
    case: usize,
    ran: Ran,
    /// How many cases ended before it.
    before: usize,
    since: Instant,
}

/// The cases of one process, which are known by their positions.
pub(crate) struct Cases<'a, 'e, 'o> {
    engine: &'a Engine<'e, 'o>,
    cases: Vec<Running>,
    last_begun: Option<usize>,
    /// How many have an attempt.
    pub ended: usize,
}

impl Running {
    fn number(&self) -> usize {
        self.progress.job.targets[self.position].number
    }
}

impl<'a, 'e, 'o> Cases<'a, 'e, 'o> {
    pub fn new(engine: &'a Engine<'e, 'o>, cases: impl Iterator<Item = Progress>) -> Self {
        let running = |progress: Progress| Running {
            position: progress.next_step().map_or(0, |step| step.targets[0]),
            progress,
            began: None,
            ended: None,
        };
        Self {
            engine,
            cases: cases.map(running).collect(),
            last_begun: None,
            ended: 0,
        }
    }

    /// Runs the process. Returns how the program went wrong, if no case is to blame for that.
    pub fn run(&mut self, selected: &[SelectedCase]) -> Option<Ran> {
        let services = self.engine.services;
        let mut process = CaseProcess::start(services, selected);
        let (mut order, mut doubtful, mut must_end) = (Vec::new(), Vec::<Doubtful>::new(), false);
        loop {
            while let Some(event) = process.ready_event() {
                let (case, ran) = match event {
                    CaseEvent::Began(case) => {
                        self.begin(case);
                        continue;
                    }
                    CaseEvent::Ended(case, ran) => (case, *ran),
                };
                let outcome = ran.attempt.outcome;
                // A second hang would cost the whole time limit again.
                let may_be_doubted = matches!(outcome, Outcome::Failed | Outcome::Crashed)
                    && !order.is_empty()
                    && !services.is_interactive();
                if may_be_doubted && self.worth_repeating(case, &ran.attempt).is_some() {
                    doubtful.push(Doubtful {
                        case,
                        ran,
                        before: order.len(),
                        since: Instant::now(),
                    });
                } else {
                    self.end(case, ran);
                }
                order.push(case);
                let in_a_row = (doubtful.iter().rev().zip((0..order.len()).rev()))
                    .take_while(|(one, before)| one.before == *before);
                // The device's health is checked before anything follows a crash or a hang.
                must_end |= matches!(outcome, Outcome::Crashed | Outcome::TimedOut)
                    || in_a_row.count() >= FAILURES_IN_A_ROW
                    || (doubtful.first()).is_some_and(|first| first.since.elapsed() > PATIENCE);
            }
            lock(&self.engine.recorder).flush();
            if must_end && may_be_ended(&selected[0].1.program) || !process.wait() {
                break;
            }
        }
        let stray = process.end();
        self.try_alone(selected, &order, doubtful);
        stray
    }

    fn try_alone(&mut self, selected: &[SelectedCase], order: &[usize], doubtful: Vec<Doubtful>) {
        let mut spoilt = None;
        for mut one in doubtful {
            // The failures right after one that passes alone are likely to share its cause, so they are
            // left to the next process.
            if spoilt == Some(one.before) && !stop::is_requested() {
                spoilt = Some(one.before + 1);
                continue;
            }
            if !stop::is_requested()
                && let Some(signature) = self.worth_repeating(one.case, &one.ran.attempt)
                && let Some(outcome) = run_alone(self.engine.services, selected[one.case])
            {
                if matches!(outcome, Outcome::Passed | Outcome::NotRun) {
                    spoilt = Some(one.before + 1);
                    let together = order[..=one.before].iter().map(|&case| selected[case].1);
                    let together = Vec::from_iter(together);
                    blame_order(&mut one.ran, selected[one.case].0, &together);
                } else {
                    self.engine.repeats.count(signature);
                    one.ran.notes.push("it fails alone too".into());
                }
            }
            self.end(one.case, one.ran);
        }
    }

    fn worth_repeating(&self, case: usize, attempt: &Attempt) -> Option<String> {
        let Running {
            progress, position, ..
        } = &self.cases[case];
        let target = &progress.job.targets[*position];
        self.engine.repeats.wanted(target, attempt)
    }

    fn begin(&mut self, case: usize) {
        let now = Some(Instant::now());
        if let Some(previous) = self.last_begun.replace(case) {
            self.cases[previous].ended = now;
        }
        self.cases[case].began = now;
        lock(&self.engine.recorder).start([self.cases[case].number()]);
    }

    pub fn end(&mut self, case: usize, ran: Ran) {
        let Running {
            progress,
            position,
            began,
            ended,
        } = &mut self.cases[case];
        let span = began.take().unwrap_or_else(Instant::now)..ended.unwrap_or_else(Instant::now);
        progress.execution.abandon(*position);
        let finished = vec![(*position, ran)];
        (self.engine).conclude(progress, vec![*position], finished, Some(span));
        self.ended += 1;
    }

    /// Gives back all the cases, and tells the journal that those which began without ending wait again.
    pub fn finish(self) -> impl DoubleEndedIterator<Item = Progress> {
        let undone = self.cases.iter().filter(|case| case.began.is_some());
        let mut recorder = lock(&self.engine.recorder);
        recorder.journal.wait(undone.map(Running::number));
        recorder.flush();
        self.cases.into_iter().map(|case| case.progress)
    }
}
