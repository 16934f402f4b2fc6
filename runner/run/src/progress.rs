//! A job on its way: its attempts so far, and which of its targets go round again.

use std::sync::Arc;

use harness_execute::{Execution, Ran};
use harness_judge::{Tries, judge};
use harness_model::{Attempt, Judgement, Outcome, Verdict};
use harness_plan::{Job, Target};

/// The most log text that the attempts of one result keep between them.
const LOG_LIMIT: usize = 1 << 20;

/// Why a job has something to itself.
#[derive(Clone, Debug, Default)]
pub(crate) enum Isolation {
    #[default]
    None,
    /// Its device, since it failed beside another test: what a pass then means, and the note for it.
    AfterIncident(Verdict, String),
    /// The machine, since the runner died twice while it ran.
    AfterDeaths,
}

#[derive(Clone, Default)]
struct Tally {
    /// The attempts of the current round of ALLOW_RETRIES.
    retries: Vec<Attempt>,
    /// The last attempt of each finished round of `--repeat`.
    rounds: Vec<Attempt>,
    retried: u32,
    log: String,
    notes: Vec<String>,
    again: Option<String>,
    /// What a test format of lit's made of the last attempt.
    format_says: Option<Verdict>,
}

/// A target's last word.
pub(crate) struct Conclusion {
    pub judgement: Judgement,
    pub log: String,
    /// The failing command, if it can be pasted.
    pub again: Option<String>,
}

pub(crate) struct Progress {
    pub job: Arc<Job>,
    pub execution: Execution,
    pub isolation: Isolation,
    tallies: Vec<Tally>,
    /// The targets for the next pass through the job.
    again: Vec<usize>,
    /// The next pass is a retry, which finds the files of this one, as in lit.
    keeps_files: bool,
    has_evidence: bool,
}

impl Progress {
    pub fn new(job: Arc<Job>, isolation: Isolation) -> Self {
        Self {
            execution: Execution::new(job.clone(), 0..job.targets.len()),
            tallies: vec![Tally::default(); job.targets.len()],
            job,
            isolation,
            again: Vec::new(),
            keeps_files: false,
            has_evidence: false,
        }
    }

    /// Takes an attempt. `None` if the target is to run again.
    pub fn conclude(&mut self, position: usize, ran: Ran, repeat: usize) -> Option<Conclusion> {
        let (target, tally) = (&self.job.targets[position], &mut self.tallies[position]);
        let outcome = ran.attempt.outcome;
        tally.add(ran);
        let is_foreseen =
            || judge(&tally.retries, Tries::Retry, &target.expected).verdict == Verdict::XFail;
        let may_retry = matches!(outcome, Outcome::Failed | Outcome::Crashed)
            && tally.retries.len() <= self.job.config.retries as usize;
        if may_retry && (self.job.config.retries_expected_failures || !is_foreseen()) {
            self.keeps_files = true;
        } else if tally.rounds.len() + 1 < repeat
            && !matches!(outcome, Outcome::CouldNotRun | Outcome::NotRun)
        {
            tally.end_round();
        } else {
            let mut conclusion = std::mem::take(tally).conclude(target, &self.isolation);
            self.execution.hand_over(&mut conclusion.judgement);
            self.has_evidence |= conclusion.judgement.verdict.is_unexpected();
            return Some(conclusion);
        }
        self.again.push(position);
        None
    }

    /// The position of the next step, after starting another pass if one is due. At the end, the
    /// scratch folder is removed unless something unexpected happened in it.
    pub fn advance(&mut self) -> Option<usize> {
        if let Some(step) = self.execution.next_step() {
            return Some(step);
        }
        let keeps_evidence = self.has_evidence && self.again.is_empty();
        if !std::mem::take(&mut self.keeps_files) && !keeps_evidence {
            self.execution.remove_scratch();
        }
        if self.again.is_empty() {
            return None;
        }
        self.execution.restart(self.again.drain(..));
        self.execution.next_step()
    }
}

impl Tally {
    fn add(&mut self, ran: Ran) {
        let number = self.rounds.len() + self.retried as usize + self.retries.len();
        if number == 0 {
            self.log = ran.log;
        } else if ran.attempt.outcome != Outcome::Passed && self.log.len() < LOG_LIMIT {
            self.log += &format!("# attempt {}\n{}", number + 1, ran.log);
        }
        let new: Vec<_> = ran
            .notes
            .into_iter()
            .filter(|note| !self.notes.contains(note))
            .collect();
        self.notes.extend(
            new.into_iter()
                .take(20usize.saturating_sub(self.notes.len())),
        );
        self.again = self.again.take().or(ran.again);
        self.format_says = ran.verdict;
        self.retries.push(ran.attempt);
    }

    fn end_round(&mut self) {
        self.rounds.extend(self.retries.pop());
        self.retried += self.retries.drain(..).len() as u32;
    }

    fn conclude(mut self, target: &Target, isolation: &Isolation) -> Conclusion {
        let mut judgement = if self.rounds.is_empty() {
            judge(&self.retries, Tries::Retry, &target.expected)
        } else {
            self.end_round();
            let mut judgement = judge(&self.rounds, Tries::Repeat, &target.expected);
            judgement.attempts += self.retried;
            if self.retried > 0 && judgement.verdict == Verdict::Pass {
                judgement.verdict = Verdict::FlakyPass;
            }
            judgement
        };
        // A format reads a test's XFAIL lines itself. Rules replace them, as they do elsewhere.
        if let (Verdict::Fail, Some(said @ Verdict::XFail))
        | (Verdict::Pass, Some(said @ (Verdict::XPass | Verdict::FlakyPass))) =
            (judgement.verdict, self.format_says)
            && target.expected.rules.is_empty()
        {
            judgement.verdict = said;
            if said == Verdict::XPass {
                judgement.reason = "passed, but its format expects it to fail".into();
            }
        }
        self.notes.extend(target.notes.iter().cloned());
        match isolation {
            Isolation::None => {}
            Isolation::AfterIncident(if_passed, note) => {
                if judgement.verdict == Verdict::Pass {
                    (judgement.verdict, judgement.reason) = (*if_passed, note.clone());
                }
                self.notes.push(note.clone());
            }
            Isolation::AfterDeaths => self
                .notes
                .push("it ran alone, since the run died twice while it ran".into()),
        }
        if !self.notes.is_empty() {
            judgement.detail_mut().notes.append(&mut self.notes);
        }
        Conclusion {
            judgement,
            log: self.log,
            again: self.again,
        }
    }
}
