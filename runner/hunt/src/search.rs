//! The search with one generator on one device.
//!
//! All threads run packs of tests until one meets a failure that is not known. Then all of them
//! reduce it, and the search goes on.

use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use harness_model::{Diagnostic, Outcome, text};

use crate::findings::Finding;
use crate::reduce::{Failure, PAUSE, Reduced, fails_alike, in_parallel, reduce};
use crate::runner::incomplete;
use crate::tester::{Tester, cause};
use crate::{Generator, PACK, Progress};

pub struct Search<'a> {
    pub generator: &'a dyn Generator,
    pub seed: u64,
    pub count: u64,
    /// No test begins after this.
    pub deadline: Option<Instant>,
    /// A reduction that is under way is cut short at this time.
    pub last_moment: Option<Instant>,
    /// The suite for new findings.
    pub suite: &'a Path,
    pub progress: Progress<'a>,
}

/// What a search has come to.
#[derive(Default)]
pub struct Tally {
    /// The tests that ran.
    pub tested: u64,
    /// Why the device could not take a test, if that happened.
    pub unsupported: Option<String>,
    /// The findings of earlier hunts and of this one, with how many failures were like each.
    pub findings: Vec<(Finding, usize)>,
    /// How many of them are from earlier hunts.
    pub earlier: usize,
    /// The numbers of the tests that failed once, and passed alone in a fresh process.
    pub unconfirmed: Vec<u64>,
    /// The failures that were not reduced, since time was up and there was a new finding already.
    unexamined: usize,
    /// Why the reference could not vouch for a failing test.
    pub doubts: Vec<String>,
    /// Why the device no longer works.
    pub lost: Option<String>,
    /// The number of the first test of the next pack.
    next: u64,
    /// Confirmed failures that are not known, with their numbers.
    suspects: Vec<(u64, Failure)>,
    has_ended: bool,
}

impl Tally {
    pub fn knowing(findings: Vec<Finding>) -> Self {
        Self {
            earlier: findings.len(),
            findings: findings.into_iter().map(|finding| (finding, 0)).collect(),
            ..Self::default()
        }
    }

    pub fn new_findings(&self) -> &[(Finding, usize)] {
        &self.findings[self.earlier..]
    }

    pub fn summary(&self) -> String {
        let failures =
            |findings: &[(Finding, usize)]| findings.iter().map(|(_, alike)| alike).sum::<usize>();
        let mut parts = vec![
            format!("{} tested", self.tested),
            text::count(self.new_findings().len(), "new finding"),
        ];
        let counts = [
            (failures(self.new_findings()), "more like them"),
            (failures(&self.findings[..self.earlier]), "known"),
            (self.unconfirmed.len(), "not confirmed"),
            (self.unexamined, "left for lack of time"),
        ];
        parts.extend(
            counts
                .iter()
                .filter(|(count, _)| *count > 0)
                .map(|(count, what)| format!("{count} {what}")),
        );
        parts.join(", ")
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn has_passed(moment: Option<Instant>) -> bool {
    moment.is_some_and(|moment| Instant::now() >= moment)
}

impl Search<'_> {
    /// The tally holds what was done, even if an error ends the search.
    pub fn run(&self, testers: &mut [Tester], tally: &mut Tally) -> Result<(), Diagnostic> {
        let (started, shared) = (Instant::now(), Mutex::new(std::mem::take(tally)));
        let last_line = Mutex::new(started);
        let report = || {
            let mut last_line = lock(&last_line);
            if last_line.elapsed() >= PAUSE {
                let summary = lock(&shared).summary();
                (self.progress)(&format!(
                    "  after {} s: {summary}",
                    started.elapsed().as_secs()
                ));
                *last_line = Instant::now();
            }
        };
        let mut rounds = || loop {
            let ends = in_parallel(testers, |_, tester| {
                let ended = self.run_packs(tester, &shared, &report);
                lock(&shared).has_ended |= ended.is_err();
                ended
            });
            let mut suspects = std::mem::take(&mut lock(&shared).suspects);
            let is_over = suspects.is_empty();
            suspects.sort_by_key(|(number, _)| *number);
            for (number, failure) in suspects {
                self.examine(number, failure, testers, &shared)?;
            }
            ends.into_iter().collect::<Result<(), _>>()?;
            if is_over {
                return Ok(());
            }
        };
        let ended = rounds();
        *tally = std::mem::take(&mut lock(&shared));
        ended
    }

    fn run_packs(
        &self,
        tester: &mut Tester,
        tally: &Mutex<Tally>,
        report: &dyn Fn(),
    ) -> Result<(), Diagnostic> {
        loop {
            let numbers = {
                let mut tally = lock(tally);
                let is_useless =
                    tally.tested == 0 && tally.unsupported.is_some() && tally.next >= 4 * PACK;
                let must_pause = tally.has_ended || !tally.suspects.is_empty() || is_useless;
                if must_pause || tally.next >= self.count || has_passed(self.deadline) {
                    return Ok(());
                }
                tally.next += PACK;
                tally.next - PACK..tally.next.min(self.count)
            };
            let tests = self
                .generator
                .pack(self.seed, numbers.clone(), tester.api());
            // The tests that failed only in the pack. If another has broken its build, they are sound.
            let (mut innocent, mut has_culprit) = (Vec::new(), false);
            for (number, packed) in numbers.zip(tests) {
                if has_passed(self.deadline) || lock(tally).has_ended {
                    break;
                }
                let alone = || self.generator.generate(self.seed, number);
                let test = if innocent.is_empty() {
                    packed
                } else {
                    alone().test(tester.api())
                };
                let (attempt, symptom) = tester.run(&test)?;
                match attempt.outcome {
                    Outcome::NotRun => lock(tally).unsupported = Some(cause(&attempt)),
                    Outcome::CouldNotRun => {
                        return Err(incomplete(format!(
                            "number {number} could not run: {}",
                            cause(&attempt)
                        )));
                    }
                    _ => lock(tally).tested += 1,
                }
                if symptom.is_some() {
                    let candidate = alone();
                    match tester.confirm(&candidate.test(tester.api()))?.1 {
                        None => innocent.push(number),
                        Some(symptom) => {
                            has_culprit = true;
                            self.note(number, Failure { candidate, symptom }, tester, tally)?;
                        }
                    }
                }
                report();
            }
            if !has_culprit {
                lock(tally).unconfirmed.extend(innocent);
            }
        }
    }

    /// Takes in a confirmed failure.
    fn note(
        &self,
        number: u64,
        failure: Failure,
        tester: &mut Tester,
        tally: &Mutex<Tally>,
    ) -> Result<(), Diagnostic> {
        if failure.symptom.signature.is_some()
            && let Some(why) = tester.why_lost()?
        {
            // Only the first test to fail on a lost device says anything about it.
            let mut tally = lock(tally);
            if tally.lost.replace(why).is_none() {
                tally.suspects.push((number, failure));
            }
            tally.has_ended = true;
        } else if let Some(failure) = unless_known(failure, tester, tally)? {
            lock(tally).suspects.push((number, failure));
        }
        Ok(())
    }

    /// Reduces a failure and writes it, unless it is like a finding or the reference is in doubt.
    fn examine(
        &self,
        number: u64,
        failure: Failure,
        testers: &mut [Tester],
        tally: &Mutex<Tally>,
    ) -> Result<(), Diagnostic> {
        if has_passed(self.deadline) && !lock(tally).new_findings().is_empty() {
            lock(tally).unexamined += 1;
            return Ok(());
        }
        let (api, is_lost) = (testers[0].api(), lock(tally).lost.is_some());
        // Where the device or the time is gone, what is left is judged by its constructs alone.
        let can_run = !is_lost && !has_passed(self.last_moment);
        let failure = match can_run {
            true => unless_known(failure, &mut testers[0], tally)?,
            false => Some(failure).filter(|failure| !count_if_like(failure, tally)),
        };
        let is_sound = |failure: &Failure, tester: &mut Tester| {
            let doubt = tester.doubt(&failure.candidate.test(api))?;
            let doubt = doubt.map(|doubt| {
                format!("number {number} fails, but the host cannot vouch for it: {doubt}")
            });
            lock(tally).doubts.extend(doubt.clone());
            Ok::<_, Diagnostic>(doubt.is_none())
        };
        let Some(failure) = failure else {
            return Ok(());
        };
        if !is_sound(&failure, &mut testers[0])? {
            return Ok(());
        }
        let Reduced {
            failure,
            is_minimal,
        } = match can_run {
            true => {
                (self.progress)(&format!(
                    "  reducing number {number}: {}",
                    failure.symptom.text()
                ));
                reduce(failure, testers, self.last_moment, self.progress)
            }
            false => Reduced {
                failure,
                is_minimal: false,
            },
        };
        // After a signal nothing can run, and a finding that is partly reduced is better than none.
        if count_if_like(&failure, tally) || !is_sound(&failure, &mut testers[0]).unwrap_or(true) {
            return Ok(());
        }
        let test = testers[0].with_literal_results(&failure.candidate.test(api));
        let device = &testers[0].device.target.selected.device;
        let origin = format!(
            "Found by `harness hunt --seed {}` as number {number}, on {} {}{}.",
            self.seed,
            device.driver_name,
            device.driver,
            if is_minimal {
                ""
            } else {
                ", and not fully reduced"
            }
        );
        let finding = Finding::write(self.suite, &failure, &test, api, &origin)?;
        (self.progress)(&format!(
            "  wrote {}: {}",
            text::display_path(&finding.path),
            finding.description()
        ));
        lock(tally).findings.push((finding, 0));
        Ok(())
    }
}

fn count_if_like(failure: &Failure, tally: &Mutex<Tally>) -> bool {
    let mut tally = lock(tally);
    let found = tally
        .findings
        .iter_mut()
        .find(|(finding, _)| finding.is_like(failure));
    found.map(|(_, alike)| *alike += 1).is_some()
}

/// Counts the failure as a finding's if it ceases without any one of that finding's constructs.
/// Otherwise it comes back, less the constructs that it turned out not to need.
fn unless_known(
    mut failure: Failure,
    tester: &mut Tester,
    tally: &Mutex<Tally>,
) -> Result<Option<Failure>, Diagnostic> {
    let findings = Vec::from_iter(
        lock(tally)
            .findings
            .iter()
            .map(|(finding, _)| finding.clone()),
    );
    let mut needed = Vec::new();
    'findings: for (position, finding) in findings.iter().enumerate() {
        if !finding.is_like(&failure) {
            continue;
        }
        for construct in finding
            .constructs
            .iter()
            .filter(|_| !failure.symptom.names_its_cause)
        {
            if needed.contains(&construct) {
                continue;
            }
            let Some(rest) = failure.candidate.without(construct) else {
                continue 'findings;
            };
            if fails_alike(tester, &*rest, &failure.symptom)? {
                failure.candidate = rest;
                continue 'findings;
            }
            needed.push(construct);
        }
        lock(tally).findings[position].1 += 1;
        return Ok(None);
    }
    Ok(Some(failure))
}
