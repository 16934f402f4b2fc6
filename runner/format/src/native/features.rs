//! The features that hold for a whole run of a suite.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use harness_model::{Diagnostic, Problem, ProblemKind, SelectedDevice, nearest};
use harness_process::{Cut, Status, shell_command};
use harness_suite::{Suite, Vocabulary};

const DETECT_LIMIT: Duration = Duration::from_secs(60);

/// The suite's own features, the command line's, and those whose `[detect]` command succeeds.
pub(crate) fn detect(
    suite: &Suite,
    added: &[String],
    problems: &mut Vec<Problem>,
) -> BTreeSet<String> {
    let mut features: BTreeSet<_> = suite
        .features
        .iter()
        .chain(added)
        .cloned()
        .chain(["linux".into()])
        .collect();
    std::thread::scope(|scope| {
        let open = suite
            .detect
            .iter()
            .filter(|(name, _)| !features.contains(*name));
        let start = |(name, line): (&String, &String)| {
            let mut command = shell_command(line, &suite.root);
            command.envs(&suite.environment);
            (
                name.clone(),
                scope.spawn(|| {
                    harness_process::run(command, Some(DETECT_LIMIT), 0).map(|ran| ran.status)
                }),
            )
        };
        for (name, thread) in open.map(start).collect::<Vec<_>>() {
            let failure = match thread.join().expect("a detection panicked") {
                // A shell reports a signal as 128 and its number.
                Ok(Ok(status @ (Status::Signal(_) | Status::Exit(134 | 139)))) => {
                    status.to_string()
                }
                Ok(Ok(status)) => {
                    features.extend((status == Status::SUCCESS).then_some(name));
                    continue;
                }
                Ok(Err(Cut::TimedOut)) => "it timed out".to_owned(),
                Ok(Err(Cut::Stopped)) => "it was interrupted".to_owned(),
                Err(error) => error.to_string(),
            };
            let message = format!("the command that detects `{name}` gave no answer: {failure}");
            problems.push(Problem::new(ProblemKind::MissingFeature, name, message));
        }
    });
    features
}

/// `any-device-is-NAME` for each feature of each device.
pub(crate) fn of_any_device(devices: &[Arc<SelectedDevice>]) -> impl Iterator<Item = String> {
    devices
        .iter()
        .flat_map(|selected| &selected.facts.features)
        .map(|name| format!("any-device-is-{name}"))
}

pub(crate) fn vocabulary(
    suite: &Suite,
    added: &[String],
    devices: &[Arc<SelectedDevice>],
) -> Vocabulary {
    Vocabulary::new(
        suite.feature_names().chain(added.iter().cloned()),
        devices.iter().map(|selected| &*selected.device),
    )
}

/// `--feature` may bring a new name, but one that is nearly a suite's is a slip.
pub(crate) fn check_added(added: &[String], suites: &[&Suite]) -> Result<(), Diagnostic> {
    let known: Vec<_> = suites
        .iter()
        .flat_map(|suite| suite.feature_names())
        .collect();
    for name in added
        .iter()
        .filter(|name| name.len() > 4 && !known.contains(name))
    {
        if let Some(close) = nearest(name, known.iter().map(String::as_str)) {
            let hint = format!(
                "did you mean `{close}`? If not, add it to `known-features` in harness.toml"
            );
            return Err(
                Diagnostic::new(format!("--feature {name}: no suite knows this feature"))
                    .hint(hint),
            );
        }
    }
    Ok(())
}
