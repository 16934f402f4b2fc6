//! Why a run was stopped early, in the same words on one machine and under Slurm.

use std::time::Duration;

use harness_model::{Problem, ProblemKind};
use harness_process::stop;

/// The signal or the deadline that has stopped this process, if one has.
pub(crate) fn from_outside(max_time: Option<Duration>) -> Option<Problem> {
    let deadline = max_time.filter(|_| stop::is_deadline()).map(by_max_time);
    deadline.or_else(|| stop::signal().map(by_signal))
}

pub(crate) fn by_signal(signal: &str) -> Problem {
    Problem::new(
        ProblemKind::Stopped,
        "signal",
        format!("interrupted by {signal}"),
    )
}

pub(crate) fn by_max_time(limit: Duration) -> Problem {
    let message = format!("stopped by --max-time {}", limit.as_secs_f64());
    Problem::new(ProblemKind::Stopped, "max-time", message)
}

pub(crate) fn by_max_failures(most: usize) -> Problem {
    let message = format!("stopped by --max-failures {most}");
    Problem::new(ProblemKind::Stopped, "max-failures", message)
}
