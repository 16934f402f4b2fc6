//! `harness list`.

use std::process::ExitCode;

use harness_model::{Counts, Diagnostic, Exit, Verdict, text};
use harness_report::{SuiteNames, clean, style};
use harness_run::spec::PlanSpec;

use crate::{output, run};

/// Show what would run, a line for each test, case and device
#[derive(clap::Args)]
#[command(after_help = "Example:\n  harness list suites/usm --inventory sycl-ls.txt")]
pub struct Args {
    #[command(flatten)]
    plan: PlanSpec,
}

pub fn run(args: &Args) -> Result<ExitCode, Diagnostic> {
    let prepared = run::preview(&args.plan)?;
    let plan = &prepared.plan;
    let mut remarks = vec![None; plan.slots.len()];
    for (number, judgement) in &plan.settled {
        let place = judgement
            .detail
            .as_ref()
            .and_then(|detail| detail.place.as_ref());
        let place = place
            .filter(|_| judgement.verdict == Verdict::Unresolved)
            .map_or(String::new(), |place| format!("{place}: "));
        remarks[*number] = Some((judgement.verdict, format!("{place}{}", judgement.reason)));
    }
    for target in plan.jobs.iter().flat_map(|job| job.job().targets.clone()) {
        let by_rule = target.expected.rules.first().map(|rule| rule.explanation());
        let reason = by_rule.or_else(|| target.expected.xfail.as_ref().map(ToString::to_string));
        remarks[target.number] = reason.map(|reason| (Verdict::XFail, reason));
    }
    let settled: Counts = plan
        .settled
        .iter()
        .map(|(_, judgement)| judgement.verdict)
        .collect();
    let suites = SuiteNames::of(&prepared.suites);
    output::print(|out| {
        for (slot, remark) in plan.slots.iter().zip(&remarks) {
            write!(out, "{}", clean::line(&suites.qualify(&slot.test, slot)))?;
            match remark {
                Some((verdict, reason)) => writeln!(
                    out,
                    "  {}: {}",
                    style::paint(style::of_verdict(*verdict), verdict),
                    clean::line(reason)
                )?,
                None => writeln!(out)?,
            }
        }
        Ok(())
    })?;
    let others = if settled.total() > 0 {
        format!("; {settled}")
    } else {
        String::new()
    };
    output::remark(&format!(
        "{} would run{others}",
        text::count(plan.slots.len() - settled.total(), "test")
    ));
    let exit = output::inventory_status(&prepared.inventory);
    let exit = if settled.unexpected() > 0 {
        Exit::Unexpected
    } else {
        exit
    };
    // Freeing a large plan only delays the exit.
    std::mem::forget(prepared);
    Ok(output::status(exit))
}
