//! From a command line's paths and options to a plan: all that comes before anything runs.

use harness_inventory::DeviceFinder;
use harness_model::{Diagnostic, Problem, ProblemKind};
use harness_plan::Stage;
use harness_suite::{discover, discover_programs};

use crate::format::Format;
use crate::lit::{LitSuites, LitTree};
use crate::native::NativeSuites;
use crate::sycl::SyclSuites;
use crate::{PlanRequest, Prepared, stage};

pub fn prepare(request: &PlanRequest) -> Result<Prepared, Diagnostic> {
    let mut finder = DeviceFinder::new(&request.devices)?;
    let discovery = match request.format {
        Some(format) => discover_programs(&request.paths, format)?,
        None => discover(&request.paths)?,
    };

    let mut problems = Vec::new();
    let native = NativeSuites::load(discovery.suites, request, &mut finder, &mut problems)?;
    let mut tree = None;
    if request.is_rehearsal {
        // lit's configs are programs, and many of them probe the machine.
        finder.expect_nothing();
    } else if !discovery.lit_paths.is_empty() {
        tree = Some(LitTree::load(&discovery.lit_paths, request, &mut finder)?);
    }
    let mut formats: Vec<Box<dyn Format>> = vec![Box::new(native)];
    if let Some(tree) = &tree {
        formats.push(Box::new(LitSuites(tree)));
        formats.push(Box::new(SyclSuites::load(tree, &mut finder)?));
    }

    let mut inventory = finder.finish()?;
    inventory.problems.append(&mut problems);
    inventory.warnings.extend(discovery.warnings);
    let required = request.required_features.iter();
    inventory
        .problems
        .extend(required.filter_map(|name| lacking(name, &formats)));
    let mut run = Prepared {
        inventory,
        ..Prepared::default()
    };
    for format in &formats {
        format.plan(request, &mut run)?;
    }
    if request.planning.spread {
        run.plan.spread();
    }
    if request.planning.stage == Some(Stage::Build) {
        run.inventory.devices.clear();
        run.inventory.warnings.push(stage::WARNING.into());
    }
    Ok(run)
}

/// A required feature must hold in every suite that declares it. If none does, it must hold in all
/// that accept any name, and there must be one.
fn lacking(name: &str, formats: &[Box<dyn Format + '_>]) -> Option<Problem> {
    let mut answers: Vec<_> = formats
        .iter()
        .flat_map(|format| format.ask_for(name))
        .collect();
    if answers.iter().any(|answer| answer.is_declared) {
        answers.retain(|answer| answer.is_declared);
    }
    let message = if answers.is_empty() {
        format!("the required feature `{name}` is known to no suite")
    } else {
        let suite = answers.iter().find(|answer| !answer.holds)?.suite;
        format!("the required feature `{name}` is false in {suite}")
    };
    Some(Problem::new(ProblemKind::MissingFeature, name, message))
}
