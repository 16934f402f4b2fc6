//! A job on its way: its attempts so far, and which of its targets go round again.

use std::io;
use std::sync::Arc;

use harness_execute::{Execution, Ran};
use harness_judge::{Evidence, Incident, judge};
use harness_model::{Judgement, Outcome};
use harness_plan::{Job, Stage, Step};

use crate::active::Limits;
use crate::again::{is_pastable, run_command};
use crate::products;

/// The most log text that the attempts of one result keep between them.
const LOG_LIMIT: usize = 1 << 20;
const NOTE_LIMIT: usize = 20;

/// Why a job has something to itself.
#[derive(Clone, Debug, Default)]
pub(crate) enum Isolation {
    #[default]
    None,
    /// Its device, since it failed beside another test.
    AfterIncident(Incident),
    /// The machine, since the runner died twice while it ran.
    AfterDeaths,
}

/// What the attempts of one target have given.
#[derive(Clone, Default)]
struct Tally {
    evidence: Evidence,
    /// The next attempt is a retry, and not a new round of `--repeat`.
    is_retrying: bool,
    log: String,
    again: Option<String>,
}

/// A target's last word.
pub(crate) struct Conclusion {
    pub judgement: Judgement,
    pub log: String,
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
    /// Something unexpected happened, so its files are left for the user.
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

    /// The next step that some target needs in this pass.
    pub fn next_step(&self) -> Option<&Step> {
        self.execution
            .next_step()
            .map(|index| &self.job.steps[index])
    }

    /// Takes an attempt. `None` if the target is to run again. `is_wrapped` is true under `--wrap`.
    pub fn conclude(
        &mut self,
        position: usize,
        ran: Ran,
        limits: &Limits,
        is_wrapped: bool,
    ) -> io::Result<Option<Conclusion>> {
        let (config, target) = (&self.job.config, &self.job.targets[position]);
        let (tally, outcome) = (&mut self.tallies[position], ran.attempt.outcome);
        tally.add(ran);
        let round = tally
            .evidence
            .rounds
            .last()
            .expect("an attempt was just added");
        let is_foreseen = || {
            let evidence = Evidence {
                format_says: tally.evidence.format_says,
                ..Evidence::retried(round.clone())
            };
            !judge(&evidence, &target.expected).verdict.is_unexpected()
        };
        let test_allows = matches!(outcome, Outcome::Failed | Outcome::Crashed)
            && round.len() <= config.retries as usize;
        let run_allows = outcome.is_failure() && round.len() <= limits.retries as usize;
        tally.is_retrying = test_allows && config.retries_expected_failures
            || (test_allows || run_allows) && !is_foreseen();
        let is_repeating = tally.evidence.rounds.len() < limits.repeat
            && !matches!(outcome, Outcome::CouldNotRun | Outcome::NotRun);
        if tally.is_retrying || is_repeating {
            self.keeps_files |= tally.is_retrying;
            self.again.push(position);
            return Ok(None);
        }

        let Tally {
            mut evidence,
            log,
            again,
            ..
        } = std::mem::take(tally);
        evidence.notes.extend(target.notes.iter().cloned());
        evidence.is_only_built = (config.staged.as_ref())
            .is_some_and(|staged| staged.stage == Stage::Build && staged.resumes_at.is_some());
        match &self.isolation {
            Isolation::None => {}
            Isolation::AfterIncident(incident) => evidence.incident = Some(incident.clone()),
            Isolation::AfterDeaths => evidence
                .notes
                .push("it ran alone, since the run died twice while it ran".into()),
        }
        let mut judgement = judge(&evidence, &target.expected);
        products::keep(&self.job, &judgement)?;
        if judgement.verdict.is_unexpected() {
            self.has_evidence = true;
            // The failing command alone would lack the wrapper.
            let alone = again.filter(|it| !is_wrapped && is_pastable(it));
            let whole = || run_command(&self.job, target, &limits.repeat_options);
            let detail = judgement.detail_mut();
            let mut attempts = evidence.rounds.iter().flatten();
            detail.verb = alone.as_ref().and(attempts.find_map(|it| it.verb));
            detail.again = alone.unwrap_or_else(whole);
            let place = || format!("it ran on {}", target.slot.ids());
            detail.notes.extend(target.is_spread.then(place));
        }
        if target.is_spread {
            judgement.detail_mut().ran_on = target.slot.device().map(|device| device.id.clone());
        }
        Ok(Some(Conclusion { judgement, log }))
    }

    /// Starts another pass if one is due, and returns whether there is a next step. At the end, the
    /// scratch folder is removed unless something unexpected happened in it.
    pub fn advance(&mut self) -> bool {
        if self.next_step().is_some() {
            return true;
        }
        let keeps_evidence = self.has_evidence && self.again.is_empty();
        if !std::mem::take(&mut self.keeps_files) && !keeps_evidence {
            self.execution.remove_scratch();
        }
        if !self.again.is_empty() {
            self.execution.restart(self.again.drain(..));
        }
        self.next_step().is_some()
    }

    /// Under `--spread`: the targets of which any one may take the next step, since they give the
    /// same result on equal devices. Empty if there is no choice to make.
    pub fn choices(&self) -> Vec<usize> {
        let is_pending = |&position: &usize| self.execution.is_pending(position);
        let step = self.next_step().filter(|step| !step.devices.is_empty());
        let first = step.and_then(|step| step.targets.iter().copied().find(is_pending));
        let first = first.filter(|&first| self.job.targets[first].is_spread);
        let equals: Vec<_> = first
            .iter()
            .flat_map(|&first| self.job.equals_of(first))
            .filter(is_pending)
            .collect();
        if equals.len() > 1 { equals } else { Vec::new() }
    }

    /// Keeps, of its choices, the one on the device with this number.
    pub fn choose(&mut self, device: usize) {
        for position in self.choices() {
            if self.job.targets[position].devices[0].number != device {
                self.execution.abandon(position);
            }
        }
    }

    /// Begins again with `others` in place of the target at `position`.
    pub fn move_on(&mut self, position: usize, others: Vec<usize>) {
        self.execution.abandon(position);
        if !others.iter().any(|&other| self.execution.is_pending(other)) {
            let pending = (0..self.tallies.len()).filter(|&other| self.execution.is_pending(other));
            let all: Vec<_> = pending.chain(others).collect();
            self.execution.restart(all);
        }
    }
}

impl Tally {
    fn add(&mut self, ran: Ran) {
        let Evidence {
            rounds,
            notes,
            format_says,
            ..
        } = &mut self.evidence;
        if rounds.is_empty() {
            self.log = ran.log;
        } else if ran.attempt.outcome != Outcome::Passed && self.log.len() < LOG_LIMIT {
            let number = rounds.iter().map(Vec::len).sum::<usize>() + 1;
            self.log += &format!("# attempt {number}\n{}", ran.log);
        }
        let new: Vec<_> = ran
            .notes
            .into_iter()
            .filter(|note| !notes.contains(note))
            .collect();
        notes.extend(new.into_iter().take(NOTE_LIMIT.saturating_sub(notes.len())));
        self.again = self.again.take().or(ran.again);
        *format_says = ran.verdict;
        match rounds.last_mut().filter(|_| self.is_retrying) {
            Some(round) => round.push(ran.attempt),
            None => rounds.push(vec![ran.attempt]),
        }
    }
}
