//! Jobs that a lit test format runs by its own code, with no shell of ours.

use harness_model::{Attempt, Outcome, Place};
use harness_plan::{Delegated, Job};

use crate::{Ran, Services};

/// What came of each of `targets`, which is nothing if the run is stopping. `None` for other jobs.
pub(crate) fn delegate(
    job: &Job,
    targets: &[usize],
    services: &Services,
) -> Option<Vec<(usize, Ran)>> {
    let config = &job.config;
    let lit = config.lit.as_ref()?;
    let format = lit.delegate.as_ref()?;
    let tests: Vec<_> = targets
        .iter()
        .map(|&target| &*job.targets[target].slot.test)
        .collect();
    let ran = |report: Delegated| {
        let place = Some(Place::file(&config.source));
        Ran {
            log: report.log,
            verdict: Some(report.verdict),
            ..Ran::of(
                Attempt {
                    place,
                    ..report.attempt
                },
                report.again,
            )
        }
    };
    let all = match services.lit_variables(&lit.shell, &config.environment) {
        Ok(variables) => {
            let reports = format.execute(&tests, &variables, config.timeout);
            reports.into_iter().flatten().map(ran).collect()
        }
        Err(error) => {
            let attempt = Attempt::new(Outcome::CouldNotRun, error.to_string());
            vec![Ran::of(attempt, None); targets.len()]
        }
    };
    Some(targets.iter().copied().zip(all).collect())
}
