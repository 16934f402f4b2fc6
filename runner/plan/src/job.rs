//! A job: a list of steps in one shell, each counting towards some of the job's results.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use harness_model::{SelectedDevice, Slot, text};
use harness_rules::Expected;

use crate::{Case, Delegation, Folder, LitDialect, StagedBuild};

/// A device and its peers, or no device.
pub type SelectedDevices = Arc<[Arc<SelectedDevice>]>;

#[derive(Clone, Debug)]
pub struct Job {
    pub config: Arc<JobConfig>,
    pub targets: Vec<Target>,
    pub steps: Vec<Step>,
    /// The folder of `%t`, and the working directory.
    pub scratch: Folder,
    /// Nothing depends on the name of that folder, so any empty one will do.
    pub takes_any_folder: bool,
}

/// One result that a job gives.
#[derive(Clone, Debug)]
pub struct Target {
    /// Its position in the plan.
    pub number: usize,
    pub slot: Slot,
    pub devices: SelectedDevices,
    pub expected: Expected,
    /// What planning noticed, for the report.
    pub notes: Vec<String>,
    /// Targets on equal devices have the same number, and only one of them runs.
    pub is_spread: bool,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub work: Work,
    /// The positions in `Job::targets` that it counts towards.
    pub targets: Vec<usize>,
    /// The devices that it uses, and so leases.
    pub devices: SelectedDevices,
    /// For lit's dialect, which has no `%{run}`: the variables that lead its programs to those devices.
    pub variables: Option<Arc<BTreeMap<String, String>>>,
    /// It leaves the shell and the scratch folder as it found them, for the next device.
    pub is_branch: bool,
}

/// What a step does.
#[derive(Clone, Debug)]
pub enum Work {
    /// Lines for the shell, in the job's dialect.
    Script(Vec<Command>),
    /// A case of a test program, which runs in a batch with others.
    Case(Box<Case>),
    Delegate(Box<Delegation>),
}

impl Step {
    pub fn new(work: Work, targets: Vec<usize>, devices: SelectedDevices) -> Self {
        Self {
            work,
            targets,
            devices,
            variables: None,
            is_branch: false,
        }
    }

    pub fn case(&self) -> Option<&Case> {
        match &self.work {
            Work::Case(case) => Some(case),
            _ => None,
        }
    }

    /// The lines of a script; other work has none.
    pub fn commands(&self) -> &[Command] {
        match &self.work {
            Work::Script(commands) => commands,
            _ => &[],
        }
    }
}

/// A RUN line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Command {
    pub line: usize,
    pub text: String,
}

/// What the jobs of one test file share.
#[derive(Clone, Debug)]
pub struct JobConfig {
    pub source: PathBuf,
    pub environment: Arc<Environment>,
    /// For all the steps of one result together.
    pub timeout: Option<Duration>,
    /// If set, the steps before the device lines have this limit instead; zero is none.
    pub build_timeout: Option<Duration>,
    pub retries: u32,
    /// It has its devices to itself.
    pub exclusive: bool,
    /// Nothing else runs at the same time.
    pub runs_alone: bool,
    /// Set if `--stage` splits the job.
    pub staged: Option<StagedBuild>,
    pub dialect: Dialect,
    pub groups: Vec<Group>,
    /// A failure is retried even if it is expected, as lit does.
    pub retries_expected_failures: bool,
    /// The path that selects the test on a command line, if that is not `source`.
    pub selected_by: Option<PathBuf>,
}

/// The language of a job's scripts.
#[derive(Clone, Debug)]
pub enum Dialect {
    Native,
    Lit(Box<LitDialect>),
}

/// Tests of which only some may run at once, such as a parallelism group of lit's.
#[derive(Clone, Debug)]
pub struct Group {
    pub name: Arc<str>,
    /// How many of its tests may run at once.
    pub size: usize,
}

/// What the tests of one suite share.
#[derive(Debug, Default)]
pub struct Environment {
    pub root: PathBuf,
    /// Added to the caller's; in a suite with lit's configs, all that there is.
    pub variables: BTreeMap<String, String>,
    /// The command that may bring an unwell device back.
    pub recover: Option<String>,
    pub output_rules: Arc<harness_suite::OutputRules>,
}

impl Job {
    /// The positions of the targets that give the same result as this one, itself included.
    pub fn equals_of(&self, position: usize) -> impl Iterator<Item = usize> {
        (0..self.targets.len())
            .filter(move |&other| self.targets[other].number == self.targets[position].number)
    }

    /// The job for one target alone, in a folder of its own, so that it can run beside the original.
    pub fn only(&self, position: usize) -> Job {
        let mut job = self.clone();
        (0..job.targets.len())
            .rev()
            .filter(|&other| other != position)
            .for_each(|other| job.remove_target(other));
        job.scratch = self.scratch.marked(&format!("alone-{position}-"));
        let [old, new] = [&self.scratch, &job.scratch]
            .map(|folder| text::embed(folder.path().file_name().unwrap_or_default()));
        for step in &mut job.steps {
            if let Work::Script(commands) = &mut step.work {
                for command in commands {
                    command.text = command.text.replace(&old, &new);
                }
            }
        }
        job
    }
}
