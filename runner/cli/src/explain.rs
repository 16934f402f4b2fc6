//! `harness explain`.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use harness_execute::{script_of, script_opening};
use harness_model::{Diagnostic, Exit, Judgement, Slot, Verdict, text};
use harness_plan::{Job, PlannedJob, Work};
use harness_report::{Level, SuiteNames, clean, draw, style};
use harness_run::spec::PlanSpec;

use crate::{output, run};

/// Where the scripts of `--script` keep their files.
const SCRIPT_FOLDER: &str = ".harness/script";

/// Say why a test runs, is skipped or is expected to fail, with its expanded commands
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  harness explain suites/usm/memops2d/copy2d.test --case src=device,dst=host"
)]
pub struct Args {
    /// Print a shell script that repeats the test, with its environment
    #[arg(long)]
    script: bool,
    #[command(flatten)]
    plan: PlanSpec,
}

#[derive(Clone, Copy)]
enum Fate<'a> {
    Settled(&'a Judgement),
    Runs(&'a PlannedJob, usize),
}

pub fn run(args: &Args) -> Result<ExitCode, Diagnostic> {
    let folder = std::path::absolute(SCRIPT_FOLDER).unwrap_or(SCRIPT_FOLDER.into());
    let prepared = match args.script {
        true => run::preview_in(&args.plan, &folder)?,
        false => run::preview(&args.plan)?,
    };
    let plan = &prepared.plan;
    let settled = plan
        .settled
        .iter()
        .map(|(number, judgement)| (*number, Fate::Settled(judgement)));
    let running = plan.jobs.iter().flat_map(|job| {
        job.numbers()
            .enumerate()
            .map(move |(position, number)| (number, Fate::Runs(job, position)))
    });
    let mut fates: Vec<_> = settled.chain(running).collect();
    fates.sort_by_key(|(number, _)| *number);
    fates.dedup_by_key(|(number, _)| *number);
    let suites = SuiteNames::of(&prepared.suites);
    let name = |slot: &Slot| suites.qualify(&slot.test, slot);
    let fates = fates
        .into_iter()
        .map(|(number, fate)| (&plan.slots[number], fate));
    let fates = Vec::from_iter(fates.map(|(slot, fate)| (name(slot), slot, fate)));
    if args.script {
        let script = text::to_os(&script(&fates, &folder)?);
        output::print(|out| out.write_all(script.as_encoded_bytes()))?;
    } else {
        output::print(|out| {
            let mut fates = fates.iter();
            fates.try_for_each(|(name, slot, fate)| explain(name, slot, *fate, args, out))
        })?;
    }
    if fates.is_empty() {
        output::warning(&Diagnostic::new("no test is selected"));
    }
    Ok(output::status(output::inventory_status(
        &prepared.inventory,
    )))
}

/// It runs each test that would run, and exits as the last one that failed.
fn script(fates: &[(String, &Slot, Fate)], folder: &Path) -> Result<String, Diagnostic> {
    let (mut script, mut runs_a_test) = (script_opening(folder), false);
    for (name, _, fate) in fates {
        let name = clean::line(name);
        let refusal = |cause| Diagnostic::new(format!("no script can repeat {name}: {cause}"));
        script += &match *fate {
            Fate::Runs(job, position) => {
                runs_a_test = true;
                format!(
                    "\n# {name}\n{}",
                    script_of(&job.job(), position).map_err(refusal)?
                )
            }
            Fate::Settled(judgement) if judgement.verdict.is_unexpected() => {
                return Err(refusal(judgement.reason.clone()));
            }
            Fate::Settled(judgement) => {
                format!(
                    "\n# {name} does not run: {}\n",
                    clean::line(&judgement.reason)
                )
            }
        };
    }
    if !runs_a_test {
        let error = Diagnostic::new("no test would run, so there is no script");
        return Err(Diagnostic {
            exit: Exit::Incomplete,
            ..error.hint("`harness explain` without --script says why")
        });
    }
    Ok(script + "exit $status\n")
}

fn explain(
    name: &str,
    slot: &Slot,
    fate: Fate,
    args: &Args,
    out: &mut dyn Write,
) -> io::Result<()> {
    let device = slot.device().map_or(String::new(), |device| {
        format!("  {}", device.description())
    });
    writeln!(
        out,
        "{}{}",
        style::paint(style::STRONG, clean::line(name)),
        clean::line(&device)
    )?;
    match fate {
        Fate::Settled(judgement) => why_not(judgement, out)?,
        Fate::Runs(job, position) => how(&job.job(), position, args, out)?,
    }
    writeln!(out)
}

fn why_not(judgement: &Judgement, out: &mut dyn Write) -> io::Result<()> {
    let verdict = style::paint(style::of_verdict(judgement.verdict), judgement.verdict);
    let detail = judgement.detail.as_deref().cloned().unwrap_or_default();
    if judgement.verdict == Verdict::Unresolved {
        let error = Diagnostic {
            place: detail.place.map(Box::new),
            hint: detail.notes.into_iter().next(),
            ..Diagnostic::new(&judgement.reason)
        };
        writeln!(out, "  {verdict}")?;
        return draw(&error, Level::Error)
            .lines()
            .try_for_each(|line| writeln!(out, "  {line}"));
    }
    writeln!(out, "  {verdict}: {}", clean::line(&judgement.reason))?;
    detail
        .rule
        .or(detail.place)
        .iter()
        .try_for_each(|place| writeln!(out, "  --> {}", clean::line(&place.to_string())))
}

fn how(job: &Job, position: usize, args: &Args, out: &mut dyn Write) -> io::Result<()> {
    let (target, config) = (&job.targets[position], &job.config);
    let mut facts = Vec::new();
    for rule in &target.expected.rules {
        let signature = rule.signature.as_ref().map_or(String::new(), |signature| {
            format!(" matching /{signature}/")
        });
        facts.push(format!(
            "runs; the rule at {} expects `{}`{signature}: {}",
            rule.place,
            rule.outcome.name(),
            rule.explanation()
        ));
    }
    facts.extend(target.expected.xfail.iter().map(|xfail| {
        format!(
            "runs, and is expected to fail by {xfail}: {}",
            xfail.text.trim()
        )
    }));
    if facts.is_empty() {
        facts.push("runs, and is expected to pass".to_owned());
    }
    let equals: Vec<_> = job
        .equals_of(position)
        .map(|equal| job.targets[equal].slot.ids())
        .collect();
    facts.extend(
        target
            .is_spread
            .then(|| format!("runs on the first that is free of {}", equals.join(", "))),
    );
    facts.extend(target.notes.iter().cloned());
    facts.extend(
        config
            .timeout
            .map(|limit| format!("time limit {} s", limit.as_secs_f64())),
    );
    facts.extend((config.retries > 0).then(|| format!("up to {} retries", config.retries)));
    facts.extend(
        config
            .exclusive
            .then(|| "has its device to itself".to_owned()),
    );
    for step in job
        .steps
        .iter()
        .filter(|step| step.targets.contains(&position))
    {
        let once = if job.steps.len() > 1 && step.devices.is_empty() {
            ", once for all devices"
        } else {
            ""
        };
        if let Some(case) = step.case() {
            let line = harness_program::command_line(&[case], &config.environment.variables);
            let format = case.program.format.name();
            facts.push(format!(
                "a case of a {format} program, run in a batch with others"
            ));
            facts.extend(line.map(|line| format!("alone: {line}")));
        }
        if let Work::Delegate(delegation) = &step.work {
            facts.push(format!(
                "line 0: (the Python code of the format {})",
                delegation.format
            ));
        }
        facts.extend(step.commands().iter().flat_map(|command| {
            let when = match &config.staged {
                Some(staged) if staged.builds(command.line) => ", in the build stage",
                _ => once,
            };
            let line = format!("line {}{when}: {}", command.line, command.text);
            [line]
                .into_iter()
                .chain(cache_notes(job, command.line, args))
        }));
    }
    // lit's external shell runs all lines as one script.
    facts.extend(cache_notes(job, 0, args));
    facts
        .iter()
        .try_for_each(|fact| writeln!(out, "  {}", clean::line(fact)))
}

/// What became of a line's commands when it last ran with this cache.
fn cache_notes(job: &Job, line: usize, args: &Args) -> Vec<String> {
    let store = args.plan.cache.store();
    let uses = store
        .iter()
        .flat_map(|it| it.noted(&job.config.source, line));
    uses.map(|used| format!("  cache: {used}")).collect()
}
