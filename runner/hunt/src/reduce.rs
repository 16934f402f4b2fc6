//! Shrinks a failing test while it fails in the same way.

use std::collections::HashSet;
use std::thread;
use std::time::{Duration, Instant};

use harness_model::{Diagnostic, text};

use crate::tester::{Symptom, Tester};
use crate::{Candidate, Progress, Test};

/// The time between two lines of progress.
pub const PAUSE: Duration = Duration::from_secs(10);

/// A test that fails, and how.
pub struct Failure {
    pub candidate: Box<dyn Candidate>,
    pub symptom: Symptom,
}

pub struct Reduced {
    pub failure: Failure,
    /// No smaller variant fails in the same way. If not, time ran out or a signal came.
    pub is_minimal: bool,
}

/// Runs `work` once for each tester, each on a thread of its own.
pub fn in_parallel<T: Send>(
    testers: &mut [Tester],
    work: impl Fn(usize, &mut Tester) -> T + Sync,
) -> Vec<T> {
    thread::scope(|scope| {
        let work = &work;
        let threads = testers.iter_mut().enumerate();
        let threads =
            Vec::from_iter(threads.map(|(job, tester)| scope.spawn(move || work(job, tester))));
        let results = threads.into_iter().map(|thread| thread.join());
        results
            .map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

/// Whether the candidate fails with this symptom. A device never sees one that is not well defined.
pub fn fails_alike(
    tester: &mut Tester,
    candidate: &dyn Candidate,
    symptom: &Symptom,
) -> Result<bool, Diagnostic> {
    let test = candidate.test(tester.api());
    if !candidate.is_always_defined() && tester.doubt(&test)?.is_some() {
        return Ok(false);
    }
    Ok(tester.run(&test)?.1.as_ref() == Some(symptom))
}

/// Wrong code often loops for ever, so a variant gets only this many times as long as the original
/// takes, and some seconds more.
const PATIENCE: (u32, Duration) = (5, Duration::from_secs(2));

/// Tries as many variants at once as there are testers, and takes the first of them that fails. So
/// the result does not depend on their number.
pub fn reduce(
    failure: Failure,
    testers: &mut [Tester],
    deadline: Option<Instant>,
    progress: Progress,
) -> Reduced {
    let (api, symptom) = (testers[0].api(), failure.symptom);
    // Each variant has to be built, so the original is timed with its build too.
    testers[0].device.renew();
    let (started, limit) = (Instant::now(), testers[0].device.limit);
    let _only_its_time_counts = testers[0].run(&failure.candidate.test(api));
    let patience = started.elapsed() * PATIENCE.0 + PATIENCE.1;
    let set_limit = |testers: &mut [Tester], limit| {
        (testers.iter_mut()).for_each(|tester| tester.device.limit = limit)
    };
    set_limit(testers, limit.map(|limit| limit.min(patience)));
    let mut history = vec![failure.candidate];
    let mut variants = history[0].smaller();
    let (mut position, mut has_shrunk) = (0, false);
    let mut tried = HashSet::from([fingerprint(&history[0].test(api))]);
    let mut last_line = Instant::now();
    let is_minimal = loop {
        let untried = (position..variants.len())
            .map(|index| (index, fingerprint(&variants[index].test(api))));
        let batch = Vec::from_iter(
            untried
                .filter(|(_, print)| !tried.contains(print))
                .take(testers.len()),
        );
        if batch.is_empty() {
            position = 0;
            match std::mem::take(&mut has_shrunk) {
                true => continue,
                false => break true,
            }
        }
        if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            break false;
        }
        let answers = in_parallel(&mut testers[..batch.len()], |job, tester| {
            fails_alike(tester, &*variants[batch[job].0], &symptom)
        });
        let Ok(answers) = answers.into_iter().collect::<Result<Vec<_>, _>>() else {
            break false;
        };
        for ((index, print), fails) in batch.into_iter().zip(answers) {
            tried.insert(print);
            position = index + 1;
            if fails {
                let (before, best) = (variants.len(), variants.swap_remove(index));
                variants = best.smaller();
                history.push(best);
                // After a small step, the bolder variants that passed before would mostly pass again.
                position = if variants.len() * 2 < before {
                    0
                } else {
                    index
                };
                has_shrunk = true;
                break;
            }
        }
        if last_line.elapsed() >= PAUSE {
            let lines = history[history.len() - 1].test(api).text.lines().count();
            progress(&format!(
                "  {} after {} variants",
                text::count(lines, "line"),
                tried.len()
            ));
            last_line = Instant::now();
        }
    };
    set_limit(testers, limit);
    // A worker that earlier variants have damaged may fail where a fresh one does not.
    let mut is_confirmed =
        |candidate: &dyn Candidate| match testers[0].confirm(&candidate.test(api)) {
            Ok((_, found)) => found.as_ref() == Some(&symptom),
            Err(_stopped) => true,
        };
    let steps = history.len();
    while history.len() > 1 && !is_confirmed(&*history[history.len() - 1]) {
        history.pop();
    }
    let is_minimal = is_minimal && history.len() == steps;
    let candidate = history.pop().expect("the original is never removed");
    Reduced {
        failure: Failure { candidate, symptom },
        is_minimal,
    }
}

fn fingerprint(test: &Test) -> u64 {
    text::hash(format!("{test:?}").as_bytes())
}
