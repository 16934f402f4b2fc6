//! One case of a test: its lines expanded for each placement, and cut into jobs and steps.

use std::sync::Arc;

use harness_model::{DeviceFacts, Diagnostic, Judgement, Slot, Test, Verdict};
use harness_plan::{
    Command, Folder, Job, JobConfig, Plan, PlannedJob, Recipe, SelectedDevices, Stage, StagedBuild,
    Step, Target, Work,
};
use harness_rules::Rule;
use harness_suite::{Context, Devices, Expanded, Scope, Script, expand};

use super::planner::SuitePlanner;
use super::stage::{admit_build, build_lines, nothing_to_build};
use crate::admission::{Admission, admit, unresolved};
use crate::placement::{Placement, equal_groups};

pub(crate) struct TestPlanner {
    pub suite: Arc<SuitePlanner>,
    pub test: Arc<Test>,
    pub script: Script,
    pub rules: Vec<Arc<Rule>>,
    pub config: Arc<JobConfig>,
    pub scratch: Folder,
    pub nowhere: Placement,
}

/// One case on one placement: its lines if it runs there, or its verdict.
struct Candidate<'a> {
    placement: &'a Placement,
    admission: Result<Admission, Judgement>,
    lines: Vec<Expanded>,
}

type Case = Option<Arc<str>>;

impl Recipe for TestPlanner {
    fn plan_case(&self, case: usize) -> Plan {
        let (mut plan, options) = (Plan::default(), &self.suite.options);
        let case = self.script.matrix.case(case);
        if options.filter.admits(&self.test, case.as_deref()) {
            match options.stage {
                None => self.plan_whole(case.map(Arc::from), &mut plan),
                Some(stage) => self.plan_stage(stage, case.map(Arc::from), &mut plan),
            }
        }
        plan
    }
}

impl TestPlanner {
    fn plan_whole(&self, case: Case, plan: &mut Plan) {
        let scratch = self.scratch.of(&self.test, case.as_deref(), "");
        let selected = self.suite.placements(self.script.devices);
        let placements = if selected.is_empty() {
            std::slice::from_ref(&self.nowhere)
        } else {
            selected
        };
        let candidates: Result<Vec<_>, _> = placements
            .iter()
            .map(|placement| self.candidate(&case, placement, &scratch))
            .collect();
        let candidates = match candidates {
            Ok(candidates) => candidates,
            Err(error) => return plan.settle(self.slot(&case, &self.nowhere), unresolved(error)),
        };
        match self.first_device_line(&candidates) {
            None => self.plan_once(&case, candidates, scratch, plan),
            Some(_) if selected.is_empty() => {
                plan.settle(
                    self.slot(&case, &self.nowhere),
                    Judgement::not_run(Verdict::Unsupported, "no device is selected"),
                );
            }
            Some(0) => {
                for equal in
                    equal_groups(candidates, |one| one.placement, self.suite.options.spread)
                {
                    self.plan_apart(&case, equal, &scratch, plan);
                }
            }
            Some(shared) => self.plan_together(&case, candidates, shared, scratch, plan),
        }
    }

    /// The build stage is a job of its own. The run stage is the usual one, told what is built.
    fn plan_stage(&self, stage: Stage, case: Case, plan: &mut Plan) {
        let (options, vocabulary) = (&self.suite.options, &self.suite.vocabulary);
        let of_case = |folder: &Folder| folder.of(&self.test, case.as_deref(), "");
        let scratch = of_case(&self.scratch);
        let mut lines = match self.expand(&case, &self.nowhere, &scratch) {
            Ok(lines) => lines,
            Err(error) => return plan.settle(self.slot(&case, &self.nowhere), unresolved(error)),
        };
        let rest = lines.split_off(build_lines(&self.script, &lines, vocabulary));
        let staged = (!lines.is_empty()).then(|| StagedBuild {
            stage,
            folder: of_case(&Folder::new(&options.build_folder, &self.test)).path(),
            fingerprint: format!("{}-{}", self.test.digest, self.suite.suite.digest),
            resumes_at: rest.first().map(|line| line.line),
        });
        if stage == Stage::Run {
            self.plan_whole(case, plan);
        } else {
            let scope = self.scope(&case, None);
            let admission = admit_build(
                &self.script,
                &self.rules,
                scope,
                vocabulary,
                options.retry_skipped,
            )
            .and_then(|admission| {
                staged
                    .as_ref()
                    .map(|_| admission)
                    .ok_or_else(nothing_to_build)
            });
            let candidate = Candidate {
                placement: &self.nowhere,
                admission,
                lines,
            };
            self.plan_once(&case, vec![candidate], scratch, plan);
        }
        for job in plan.jobs.iter_mut().filter_map(PlannedJob::whole_mut) {
            Arc::make_mut(&mut job.config).staged = staged.clone();
        }
    }

    fn slot(&self, case: &Case, placement: &Placement) -> Slot {
        Slot {
            test: self.test.clone(),
            case: case.clone(),
            devices: placement.stamp.clone(),
        }
    }

    fn scope<'a>(&'a self, case: &'a Case, device: Option<&'a DeviceFacts>) -> Scope<'a> {
        Scope {
            features: &self.suite.features,
            device,
            case: case.as_deref(),
        }
    }

    fn expand(
        &self,
        case: &Case,
        placement: &Placement,
        scratch: &Folder,
    ) -> Result<Vec<Expanded>, Diagnostic> {
        let context = Context {
            path: &self.config.source,
            scratch: &scratch.path(),
            substitutions: &self.suite.suite.substitutions,
            vocabulary: &self.suite.vocabulary,
            scope: self.scope(case, placement.facts.first()),
            words: &placement.words,
        };
        expand(&self.script, &context)
    }

    fn candidate<'a>(
        &self,
        case: &Case,
        placement: &'a Placement,
        scratch: &Folder,
    ) -> Result<Candidate<'a>, Diagnostic> {
        let lines = self.expand(case, placement, scratch)?;
        let mut scopes: Vec<_> = placement
            .facts
            .iter()
            .map(|facts| self.scope(case, Some(facts)))
            .collect();
        if scopes.is_empty() {
            scopes.push(self.scope(case, None));
        }
        let admission = if self.script.devices != Devices::One && placement.devices.len() < 2 {
            Err(Judgement::not_run(
                Verdict::Unsupported,
                "needs a second device of the same driver",
            ))
        } else {
            admit(
                &self.script,
                &self.rules,
                &scopes,
                self.suite.options.retry_skipped,
            )
            .and_then(|admission| {
                if let Some(error) = lines.iter().find_map(|line| line.undecided.clone()) {
                    Err(unresolved(error))
                } else if is_empty_here(&lines) {
                    Err(Judgement::not_run(
                        Verdict::Unsupported,
                        "nothing ran: every line for this device is empty",
                    ))
                } else {
                    Ok(admission)
                }
            })
        };
        Ok(Candidate {
            placement,
            admission,
            lines,
        })
    }

    fn first_device_line(&self, candidates: &[Candidate]) -> Option<usize> {
        let lines = &candidates[0].lines;
        let differs = |index: usize| {
            candidates
                .iter()
                .any(|other| other.lines[index].text != lines[index].text)
        };
        let found = (0..lines.len()).find(|&index| lines[index].names_device || differs(index));
        found.or((self.script.devices != Devices::One).then_some(0))
    }

    /// With no device line, it runs once if any device admits it, and the result has no device.
    fn plan_once(&self, case: &Case, candidates: Vec<Candidate>, scratch: Folder, plan: &mut Plan) {
        let admitted = candidates
            .iter()
            .filter(|candidate| candidate.admission.is_ok());
        let leased = admitted.flat_map(|candidate| candidate.placement.devices.iter().cloned());
        let devices = if self.script.exclusive {
            leased.collect()
        } else {
            SelectedDevices::default()
        };
        let rank = |candidate: &Candidate| match &candidate.admission {
            Ok(Admission { expected, .. }) => {
                u8::from(expected.xfail.is_none() && expected.rules.is_empty())
            }
            Err(judgement) => 2 + u8::from(judgement.verdict == Verdict::Unsupported),
        };
        let chosen = candidates
            .into_iter()
            .min_by_key(rank)
            .expect("there is always a candidate");
        if let Some((target, lines)) = self.enter(
            case,
            Candidate {
                placement: &self.nowhere,
                ..chosen
            },
            plan,
        ) {
            let is_named = names_scratch(&lines);
            let step = Step::new(script(lines), vec![0], devices);
            plan.add_job(self.job(vec![target], vec![step], scratch, is_named));
        }
    }

    /// With no shared line, each device is a job of its own, with its own `%t`. Under `--spread`,
    /// equal devices have one job between them.
    fn plan_apart(
        &self,
        case: &Case,
        equal: Vec<Candidate>,
        common_scratch: &Folder,
        plan: &mut Plan,
    ) {
        let (mut targets, mut steps, mut scratch) = (
            Vec::with_capacity(equal.len()),
            Vec::with_capacity(equal.len()),
            None,
        );
        let mut is_named = false;
        for candidate in equal {
            let placement = candidate.placement;
            let Some((target, mut lines)) = self.enter(case, candidate, plan) else {
                continue;
            };
            let scratch = scratch.get_or_insert_with(|| {
                common_scratch.of(&self.test, case.as_deref(), &target.slot.ids())
            });
            if names_scratch(&lines) {
                is_named = true;
                lines = self
                    .expand(case, placement, scratch)
                    .expect("it expanded with another folder");
            }
            steps.push(Step::new(
                script(lines),
                vec![targets.len()],
                placement.devices.clone(),
            ));
            targets.push(target);
        }
        if let Some(scratch) = scratch {
            plan.add_job(self.job(targets, steps, scratch, is_named));
        }
    }

    /// The first `shared` lines run once, and the others for each device in turn.
    fn plan_together(
        &self,
        case: &Case,
        candidates: Vec<Candidate>,
        shared: usize,
        scratch: Folder,
        plan: &mut Plan,
    ) {
        let (mut targets, mut steps, mut common) = (Vec::new(), Vec::new(), Vec::new());
        for (target, mut lines) in candidates
            .into_iter()
            .filter_map(|candidate| self.enter(case, candidate, plan))
        {
            let own = script(lines.split_off(shared));
            steps.push(Step {
                work: own,
                targets: vec![targets.len()],
                devices: target.devices.clone(),
                variables: None,
                is_branch: true,
            });
            targets.push(target);
            common = lines;
        }
        if !targets.is_empty() {
            let all = (0..targets.len()).collect();
            steps.insert(0, Step::new(script(common), all, Arc::default()));
            // Each device's files are moved to a folder that is named after this one.
            plan.add_job(self.job(targets, steps, scratch, true));
        }
    }

    /// Adds the candidate's slot to the plan, and returns what is to run for it, if anything.
    fn enter(
        &self,
        case: &Case,
        candidate: Candidate,
        plan: &mut Plan,
    ) -> Option<(Target, Vec<Expanded>)> {
        let slot = self.slot(case, candidate.placement);
        match candidate.admission {
            Ok(admission) => Some((
                admission.enter(slot, candidate.placement.devices.clone(), plan),
                candidate.lines,
            )),
            Err(judgement) => {
                plan.settle(slot, judgement);
                None
            }
        }
    }

    /// `is_named` says that something depends on the name of `scratch`.
    fn job(&self, targets: Vec<Target>, steps: Vec<Step>, scratch: Folder, is_named: bool) -> Job {
        Job {
            config: self.config.clone(),
            targets,
            steps,
            scratch,
            takes_any_folder: !is_named && self.suite.options.stage.is_none(),
        }
    }
}

fn names_scratch(lines: &[Expanded]) -> bool {
    lines.iter().any(|line| line.names_scratch)
}

fn script(lines: Vec<Expanded>) -> Work {
    let mut commands = Vec::with_capacity(lines.len());
    let filled = lines.iter().filter(|line| !line.text.trim().is_empty());
    commands.extend(filled.map(|line| Command {
        line: line.line,
        text: line.text.trim().to_owned(),
    }));
    Work::Script(commands)
}

/// Whether nothing is left of the lines that use the device, or of any if none does.
fn is_empty_here(lines: &[Expanded]) -> bool {
    let first = lines.iter().position(|line| line.names_device).unwrap_or(0);
    lines[first..]
        .iter()
        .all(|line| line.text.trim().is_empty())
}
