//! `harness bisect`: runs a test on the stacks that the search asks for, each with a record.

use std::path::Path;

use harness_inventory::{Inventory, load_stacks};
use harness_model::{Diagnostic, Exit, text};
use harness_process::stop;
use harness_report::clean;
use harness_run::spec::RunSpec;
use harness_run::{Event, Start, catch_signals, perform, supervise};
use harness_triage::{Bisection, Trial, bisect};

/// How many of the cases that changed are named.
const MOST_CASES: usize = 5;

/// Searches the stacks of `spec`, whose devices are in `inventory`. Each stack that is tried leaves
/// a record below `out`, and a line for `say`. Returns the conclusion.
pub fn search(
    spec: &RunSpec,
    inventory: &Inventory,
    out: &Path,
    say: impl Fn(&str) -> Result<(), Diagnostic>,
) -> Result<(String, Exit), Diagnostic> {
    let stacks = load_stacks(spec.plan.devices.stacks.as_deref())?;
    let names: Vec<_> = stacks.into_iter().filter_map(|stack| stack.name).collect();
    let _supervisor = supervise()?;
    catch_signals()?;
    let found = bisect(names.len(), |stack| {
        let name = &names[stack];
        let (trial, summary) = try_stack(spec, inventory, name, &out.join(name))?;
        say(&format!("{name}: {}", clean::line(&summary))).map(|()| trial)
    });
    match found {
        Err(_) if stop::is_requested() => {
            Ok(("Cannot tell: interrupted.".into(), Exit::Incomplete))
        }
        found => Ok(conclude(found?, &names)),
    }
}

fn try_stack(
    spec: &RunSpec,
    inventory: &Inventory,
    stack: &str,
    folder: &Path,
) -> Result<(Trial, String), Diagnostic> {
    let devices = inventory.devices.iter().map(|selected| &*selected.device);
    let devices = Vec::from_iter(devices.filter(|one| one.id.stack.as_deref() == Some(stack)));
    let Some(first) = devices.first() else {
        return Ok((Trial::default(), "cannot tell: it has no device".into()));
    };
    let mut spec = spec.clone();
    spec.plan.devices.device = devices.iter().map(|one| one.id.to_string()).collect();
    spec.plan.devices.expect_devices = None;
    let record = perform(&spec, folder, Start::New, &mut |_: Event| {})?.record;
    if stop::is_requested() {
        return Err(Diagnostic::new("interrupted"));
    }
    let trial = Trial::of(&record);
    let summary = match trial.failed.first_key_value() {
        Some((_, signature)) => {
            let verb = if trial.is_flaky { "flaky" } else { "fails" };
            let cases = text::count(trial.passed.len() + trial.failed.len(), "case");
            format!("{verb} in {} of {cases}: {signature}", trial.failed.len())
        }
        None if trial.ran() => format!("passes {}", text::count(spec.repeat.unwrap_or(1), "time")),
        None => match record.results.first() {
            Some(result) => format!("cannot tell: {}", result.judgement.reason),
            None => "cannot tell: no test was selected".into(),
        },
    };
    Ok((trial, format!("{summary} ({})", first.description())))
}

fn conclude(found: Bisection, names: &[String]) -> (String, Exit) {
    match found {
        Bisection::TooFew => (
            "Cannot tell: fewer than two stacks could run it.".into(),
            Exit::Incomplete,
        ),
        Bisection::NoChange { fails } => {
            let verb = if fails { "fails" } else { "passes" };
            (
                format!("No change: it {verb} on the oldest and on the newest stack that ran it."),
                Exit::Unexpected,
            )
        }
        Bisection::Changed {
            fixed,
            before,
            after,
            cases,
        } => {
            let (now, then) = if fixed {
                ("fixed", "bad")
            } else {
                ("bad", "good")
            };
            let candidates = &names[before + 1..=after];
            let (mut text, exit) = match candidates {
                [name] => (format!("The first {now} stack is {name}"), Exit::Success),
                _ => (
                    format!("The first {now} stack is one of {}", candidates.join(", ")),
                    Exit::Incomplete,
                ),
            };
            text += &format!("; the last {then} one is {}.", names[before]);
            text.extend(
                cases
                    .iter()
                    .take(MOST_CASES)
                    .map(|case| format!("\n  {}", clean::line(case))),
            );
            text.extend(
                (cases.len() > MOST_CASES)
                    .then(|| format!("\n  and {} more", cases.len() - MOST_CASES)),
            );
            (text, exit)
        }
    }
}
