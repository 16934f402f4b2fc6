//! One case of a test: its lines expanded for each site, and cut into jobs and steps.

use std::sync::Arc;

use harness_inventory::Member;
use harness_judge::Rule;
use harness_model::{Diagnostic, Judgement, Slot, Test, Verdict};
use harness_suite::{Context, Devices, Expanded, Scope, Script, expand};

use crate::conditions::{Admission, admit, unresolved};
use crate::stage::{admit_build, build_lines, nothing_to_build};
use crate::{
    Command, Folder, Handover, Job, Members, Plan, Setting, Site, Stage, Step, SuitePlanner, Target,
};

pub(crate) struct TestPlanner<'a> {
    pub suite: &'a SuitePlanner<'a>,
    pub test: Arc<Test>,
    pub script: &'a Script,
    pub rules: Vec<Arc<Rule>>,
    pub setting: Arc<Setting>,
    pub scratch: Folder,
    pub sites: &'a [Site],
    pub nowhere: Site,
}

/// One case on one site: its lines if it runs there, or its verdict.
struct Candidate<'a> {
    site: &'a Site,
    admission: Result<Admission, Judgement>,
    lines: Vec<Expanded>,
}

type Case = Option<Arc<str>>;

impl<'a> TestPlanner<'a> {
    pub fn plan_case(&'a self, case: Case, plan: &mut Plan) {
        let scratch = self.scratch.of(&self.test, case.as_deref(), "");
        let sites = if self.sites.is_empty() {
            std::slice::from_ref(&self.nowhere)
        } else {
            self.sites
        };
        let candidates: Result<Vec<_>, _> = sites
            .iter()
            .map(|site| self.candidate(&case, site, &scratch))
            .collect();
        let candidates = match candidates {
            Ok(candidates) => candidates,
            Err(error) => return plan.settle(self.slot(&case, &self.nowhere), unresolved(error)),
        };
        match self.first_device_line(&candidates) {
            None => self.plan_once(&case, candidates, scratch, plan),
            Some(_) if self.sites.is_empty() => {
                plan.settle(
                    self.slot(&case, &self.nowhere),
                    Judgement::not_run(Verdict::Unsupported, "no device is selected"),
                );
            }
            Some(0) => candidates
                .into_iter()
                .for_each(|candidate| self.plan_apart(&case, candidate, &scratch, plan)),
            Some(shared) => self.plan_together(&case, candidates, shared, scratch, plan),
        }
    }

    /// The build stage is a job of its own. The run stage is the usual one, told what is built.
    pub fn plan_stage(&'a self, stage: Stage, case: Case, plan: &mut Plan) {
        let (options, vocabulary) = (self.suite.options, self.suite.vocabulary);
        let of_case = |folder: &Folder| folder.of(&self.test, case.as_deref(), "");
        let scratch = of_case(&self.scratch);
        let mut lines = match self.expand(&case, &self.nowhere, &scratch) {
            Ok(lines) => lines,
            Err(error) => return plan.settle(self.slot(&case, &self.nowhere), unresolved(error)),
        };
        let rest = lines.split_off(build_lines(self.script, &lines, vocabulary));
        let handover = (!lines.is_empty()).then(|| Handover {
            stage,
            folder: of_case(&Folder::new(&options.build_folder, &self.test)).path(),
            fingerprint: format!("{}-{}", self.test.digest, self.suite.suite.digest),
            resumes_at: rest.first().map(|line| line.line),
        });
        let first_job = plan.jobs.len();
        if stage == Stage::Run {
            self.plan_case(case, plan);
        } else {
            let scope = self.scope(&case, None);
            let admission = admit_build(
                self.script,
                &self.rules,
                scope,
                vocabulary,
                options.retry_skipped,
            )
            .and_then(|admission| {
                handover
                    .as_ref()
                    .map(|_| admission)
                    .ok_or_else(nothing_to_build)
            });
            let candidate = Candidate {
                site: &self.nowhere,
                admission,
                lines,
            };
            self.plan_once(&case, vec![candidate], scratch, plan);
        }
        for job in &mut plan.jobs[first_job..] {
            Arc::make_mut(&mut job.setting).handover = handover.clone();
        }
    }

    fn slot(&self, case: &Case, site: &Site) -> Slot {
        Slot {
            test: self.test.clone(),
            case: case.clone(),
            devices: site.devices.clone(),
        }
    }

    fn scope(&self, case: &'a Case, member: Option<&'a Arc<Member>>) -> Scope<'a> {
        Scope {
            features: self.suite.features,
            device: member.map(|member| &member.facts),
            case: case.as_deref(),
        }
    }

    fn expand(
        &self,
        case: &Case,
        site: &Site,
        scratch: &Folder,
    ) -> Result<Vec<Expanded>, Diagnostic> {
        let context = Context {
            path: &self.setting.source,
            scratch: &scratch.path(),
            substitutions: &self.suite.suite.substitutions,
            vocabulary: self.suite.vocabulary,
            scope: self.scope(case, site.members.first()),
            words: &site.words,
        };
        expand(self.script, &context)
    }

    fn candidate(
        &self,
        case: &Case,
        site: &'a Site,
        scratch: &Folder,
    ) -> Result<Candidate<'a>, Diagnostic> {
        let lines = self.expand(case, site, scratch)?;
        let mut scopes: Vec<_> = site
            .members
            .iter()
            .map(|member| self.scope(case, Some(member)))
            .collect();
        if scopes.is_empty() {
            scopes.push(self.scope(case, None));
        }
        let admission = if self.script.devices != Devices::One && site.members.len() < 2 {
            Err(Judgement::not_run(
                Verdict::Unsupported,
                "needs a second device of the same driver",
            ))
        } else {
            admit(
                self.script,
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
            site,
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
        let leased = admitted.flat_map(|candidate| candidate.site.members.iter().cloned());
        let devices = if self.script.exclusive {
            leased.collect()
        } else {
            Members::default()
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
                site: &self.nowhere,
                ..chosen
            },
            plan,
        ) {
            let step = Step {
                commands: commands(lines),
                targets: vec![0],
                devices,
                is_branch: false,
            };
            plan.jobs.push(self.job(vec![target], vec![step], scratch));
        }
    }

    /// With no shared line, each device is a job of its own, with its own `%t`.
    fn plan_apart(
        &self,
        case: &Case,
        candidate: Candidate,
        common_scratch: &Folder,
        plan: &mut Plan,
    ) {
        let site = candidate.site;
        let Some((target, mut lines)) = self.enter(case, candidate, plan) else {
            return;
        };
        let scratch = common_scratch.of(&self.test, case.as_deref(), &target.slot.ids());
        let digest = common_scratch.digest();
        if lines.iter().any(|line| line.text.contains(&digest)) {
            lines = self
                .expand(case, site, &scratch)
                .expect("it expanded with another folder");
        }
        let step = Step {
            commands: commands(lines),
            targets: vec![0],
            devices: site.members.clone(),
            is_branch: false,
        };
        plan.jobs.push(self.job(vec![target], vec![step], scratch));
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
            let own = commands(lines.split_off(shared));
            steps.push(Step {
                commands: own,
                targets: vec![targets.len()],
                devices: target.members.clone(),
                is_branch: true,
            });
            targets.push(target);
            common = lines;
        }
        if !targets.is_empty() {
            let all = (0..targets.len()).collect();
            steps.insert(
                0,
                Step {
                    commands: commands(common),
                    targets: all,
                    devices: Members::default(),
                    is_branch: false,
                },
            );
            plan.jobs.push(self.job(targets, steps, scratch));
        }
    }

    /// Adds the candidate's slot to the plan, and returns what is to run for it, if anything.
    fn enter(
        &self,
        case: &Case,
        candidate: Candidate,
        plan: &mut Plan,
    ) -> Option<(Target, Vec<Expanded>)> {
        let slot = self.slot(case, candidate.site);
        match candidate.admission {
            Ok(Admission { expected, notes }) => {
                let (number, members) = (plan.add(slot.clone()), candidate.site.members.clone());
                Some((
                    Target {
                        number,
                        slot,
                        members,
                        expected,
                        notes,
                    },
                    candidate.lines,
                ))
            }
            Err(judgement) => {
                plan.settle(slot, judgement);
                None
            }
        }
    }

    fn job(&self, targets: Vec<Target>, steps: Vec<Step>, scratch: Folder) -> Job {
        Job {
            setting: self.setting.clone(),
            targets,
            steps,
            scratch,
        }
    }
}

fn commands(lines: Vec<Expanded>) -> Vec<Command> {
    let mut commands = Vec::with_capacity(lines.len());
    let filled = lines.iter().filter(|line| !line.text.trim().is_empty());
    commands.extend(filled.map(|line| Command {
        line: line.line,
        text: line.text.trim().to_owned(),
    }));
    commands
}

/// Whether nothing is left of the lines that use the device, or of any if none does.
fn is_empty_here(lines: &[Expanded]) -> bool {
    let first = lines.iter().position(|line| line.names_device).unwrap_or(0);
    lines[first..]
        .iter()
        .all(|line| line.text.trim().is_empty())
}
