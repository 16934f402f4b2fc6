//! Jobs that a lit test format runs by its own code, with no shell of ours.

use std::collections::BTreeMap;

use harness_model::{Attempt, Outcome, Place};
use harness_plan::{Delegated, Delegation, Job, Step};

use crate::trouble::stop_if_disk_is_full;
use crate::{Ran, Services};

/// What came of each of `targets`, which is nothing if the run is stopping.
pub(crate) fn delegate(
    job: &Job,
    step: &Step,
    delegation: &Delegation,
    targets: &[usize],
    services: &Services,
) -> Vec<(usize, Ran)> {
    let config = &job.config;
    let delegate = services
        .live
        .delegate
        .as_ref()
        .expect("a plan that delegates comes with its delegate");
    // The format was given the wrapper when its configs were read.
    services
        .wrapper
        .iter()
        .for_each(|wrapper| _ = wrapper.apply());
    let tests: Vec<_> = targets
        .iter()
        .map(|&target| &*job.targets[target].slot.test)
        .collect();
    let ran = |report: Delegated| {
        harness_process::echo::write(report.log.as_bytes());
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
    let all: Vec<_> = match services.lit_variables(&delegation.shell, &config.environment) {
        Ok(mut variables) => {
            variables.extend(step.variables.iter().flat_map(|mask| BTreeMap::clone(mask)));
            let reports = delegate.execute(delegation, &tests, &variables, config.timeout);
            reports.into_iter().flatten().map(ran).collect()
        }
        Err(error) => {
            let attempt = Attempt::new(Outcome::CouldNotRun, error.to_string());
            vec![Ran::of(attempt, None); targets.len()]
        }
    };
    let met_full_disk = |ran: &Ran| {
        !matches!(ran.attempt.outcome, Outcome::Passed | Outcome::NotRun)
            && stop_if_disk_is_full(&[services.folder()], &ran.log)
    };
    if all.iter().any(met_full_disk) {
        return Vec::new();
    }
    targets.iter().copied().zip(all).collect()
}
