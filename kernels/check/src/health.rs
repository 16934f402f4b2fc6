//! Whether a device can be used at all.

use harness_backend::{Command, Launch};
use harness_source::bundled;

use super::{Check, Failure, Fixture};

/// The device answers: it gives a context, runs a tiny kernel and lets its result be read
///
/// The result need only have arrived. Whether results are right is for the other checks.
#[derive(clap::Args)]
pub struct Health {}

impl Check for Health {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        let backend = fixture.backend();
        let queue = fixture.queue(fixture.device())?;
        let kind = fixture.kernel_memory(fixture.device());
        let result = fixture.memory(&queue, kind, 4)?;
        let mut word = [0; 4];
        backend.write(&queue, &result.at(0), &word)?;
        let kernel = backend.bundled_kernel(&queue, &bundled::MEMORY, "delay")?;
        let launch = Launch::new(&kernel, vec![(&result).into(), 16u32.into()], &[1]);
        backend.enqueue(&queue, &Command::Launch(launch))?;
        backend.read(&queue, &result.at(0), &mut word)?;
        if word == [0; 4] {
            return Err(Failure::Wrong(
                "a kernel was accepted and wrote nothing".into(),
            ));
        }
        Ok("the device runs a kernel".into())
    }
}
