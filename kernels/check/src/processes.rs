//! `processes`: device memory that one process exports and another uses.

use std::process::{self, Stdio};

use harness_backend::{Command, Export, Launch, Processes, Queue, trace};
use harness_source::bundled;

use crate::numbers::{GROUP, WORDS};
use crate::series::{compare, scrambled};
use crate::{Check, Failure, Fixture, region, require};

const SIZE: usize = 4 * WORDS;
const KEY: u32 = 0x5eed_0001;

/// Export device memory, have a second process run a kernel on it, and verify the result
#[derive(clap::Args)]
pub struct Shared {
    /// Be that second process, with the bytes of the handle
    #[arg(long, hide = true, value_delimiter = ',')]
    import: Vec<u8>,
}

impl Check for Shared {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        let (backend, queue) = (fixture.backend(), fixture.queue(fixture.device())?);
        let processes = require(backend.abilities().processes, "checks of processes")?;
        if !self.import.is_empty() {
            return self.change(fixture, processes, &queue);
        }
        trace::cannot_repeat("what a second process does");
        // A driver may cut small allocations from one block, and must then keep the offset.
        let _first = processes.export(queue.context(), queue.device(), SIZE)?;
        let export = processes.export(queue.context(), queue.device(), SIZE)?;
        let (input, mut found) = (region::data(fixture.serial(), SIZE), vec![0; SIZE]);
        backend.write(&queue, &export.memory.at(0), &input)?;
        backend.finish(&queue)?;
        in_second_process(&export, queue.device())?;
        backend.read(&queue, &export.memory.at(0), &mut found)?;
        compare(
            "what the second process left",
            &found,
            &scrambled(&input, KEY),
        )?;
        Ok(format!(
            "{SIZE} bytes right after a kernel of another process"
        ))
    }
}

impl Shared {
    fn change(
        &self,
        fixture: &Fixture,
        processes: &dyn Processes,
        queue: &Queue,
    ) -> Result<String, Failure> {
        let backend = fixture.backend();
        let memory = processes.import(queue.context(), queue.device(), &self.import, SIZE)?;
        let kernel = backend.bundled_kernel(queue, &bundled::SCRAMBLE, "scramble")?;
        let args = vec![(&memory).into(), (&memory).into(), KEY.into()];
        let launch = Launch::new(&kernel, args, &[WORDS as u64]).in_groups_of(&[GROUP]);
        backend.enqueue(queue, &Command::Launch(launch))?;
        backend.finish(queue)?;
        Ok(String::new())
    }
}

fn in_second_process(export: &Export, device: usize) -> Result<(), Failure> {
    let handle = Vec::from_iter(export.handle.iter().map(u8::to_string)).join(",");
    let ran = std::env::current_exe().and_then(|program| {
        process::Command::new(program)
            .args(["check", "--device", &format!("{}:{device}", export.api)])
            .args(["processes", "--import", &handle])
            .env_remove(harness_model::REPLIES)
            .stdin(Stdio::null())
            .output()
    });
    let ran = ran.map_err(|error| Failure::Usage(format!("cannot start a process: {error}")))?;
    let said = String::from_utf8_lossy(&ran.stderr);
    match ran.status.success() {
        true => Ok(()),
        false => Err(Failure::Wrong(format!(
            "in the second process: {said}{}",
            ran.status
        ))),
    }
}
