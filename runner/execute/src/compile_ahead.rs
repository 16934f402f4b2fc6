//! Compiles a test's kernels before it waits for its GPU, so that all cores compile while one test runs.
//!
//! This only fills the run's cache of compiled kernels, whose keys hold all that went in. So it decides
//! nothing: whatever goes wrong here happens again in the test itself, and is judged there.

use harness_model::{Api, CheckCall, CheckLine, Verb};
use harness_plan::{Job, Step};
use harness_process::deadline_in;

use crate::Services;
use crate::shell::{Simple, parse};
use crate::worker::Worker;

/// The arguments of each `harness launch` in a step, other than those that name the device.
fn launches(step: &Step) -> Vec<Vec<String>> {
    let arguments = |command: Simple| {
        let words = command.words.into_iter().map(|word| word.text);
        let mut words = words.skip_while(|word| word == "not");
        if words.next()? != "harness" || words.next()? != "launch" {
            return None;
        }
        Some(CheckLine::parse(words).ok()?.rest)
    };
    let lines = step.commands().iter().filter_map(|it| parse(&it.text).ok());
    let commands = lines.flatten().flat_map(|(_, pipeline)| pipeline);
    commands.filter_map(arguments).collect()
}

pub fn launches_kernels(job: &Job) -> bool {
    !launches(&job.steps[0]).is_empty()
}

impl Services {
    /// Compiles for the launches of a job's first step, in a worker that opens no context.
    pub fn compile_ahead(&self, job: &Job) -> Option<()> {
        let (step, environment) = (&job.steps[0], &job.config.environment);
        let selected = step.devices.first()?;
        let address = self.locator().address(selected)?;
        // OpenCL compiles only in a context, so there it is just the reference that can go ahead.
        let has_work = |arguments: &Vec<String>| {
            address.driver.api != Api::OpenCl
                || arguments.iter().any(|it| it.starts_with("--agree"))
        };
        for mut arguments in launches(step).into_iter().filter(has_work) {
            let idle = self.workers.take_for(selected, environment, true);
            let mut worker = idle.or_else(|| Worker::start(self, selected, environment).ok())?;
            worker.only_compiles = true;
            arguments.insert(0, "--compile-ahead".into());
            let call = CheckCall::new(Verb::Launch, vec![address.index], arguments);
            worker.send(call, None).ok()?;
            let limit = job.config.timeout.filter(|limit| !limit.is_zero());
            worker.wait(&mut [], deadline_in(limit)).ok()?;
            worker.capture.take();
            if worker.is_sound() {
                self.workers.give_back(worker);
            }
        }
        Some(())
    }
}
