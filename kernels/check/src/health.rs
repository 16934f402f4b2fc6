//! Whether a device can be used at all.

use harness_backend::{Command, Launch};
use harness_source::bundled;

use super::{Check, Failure, Fixture};

/// What is written to the device first. No byte of it is the kernel's.
const BEFORE: u32 = 0x5a17_c3e9;
const ROUNDS: u32 = 16;

/// The device works at all: a word is written and read back, and a tiny kernel computes a known result
#[derive(clap::Args)]
pub struct Health {
    /// Do just one part, to tell a compiler that fails from a device that does
    #[arg(long, value_name = "PART")]
    pub only: Option<Part>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Part {
    /// Write the word and read it back, which needs no compiler
    Copy,
    /// Build the kernel, and do not run it
    Build,
}

impl Check for Health {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        let backend = fixture.backend();
        let queue = fixture.queue(fixture.device())?;
        let build = || backend.bundled_kernel(&queue, &bundled::MEMORY, "delay");
        if self.only == Some(Part::Build) {
            build()?;
            return Ok("a kernel builds".into());
        }

        let kind = fixture.kernel_memory(fixture.device());
        let word = fixture.memory(&queue, kind, size_of::<u32>())?;
        let expect = |wanted: u32, what: &str| {
            let mut bytes = [0; size_of::<u32>()];
            backend.read(&queue, &word.at(0), &mut bytes)?;
            match u32::from_ne_bytes(bytes) {
                found if found == wanted => Ok(()),
                found => Err(Failure::Wrong(format!(
                    "{what}: expected {wanted:#010x}, found {found:#010x}"
                ))),
            }
        };
        backend.write(&queue, &word.at(0), &BEFORE.to_ne_bytes())?;
        expect(BEFORE, "a word that was written does not come back")?;
        if self.only == Some(Part::Copy) {
            return Ok("the device copies a word".into());
        }

        let launch = Launch::new(&build()?, vec![(&word).into(), ROUNDS.into()], &[1]);
        backend.enqueue(&queue, &Command::Launch(launch))?;
        expect(
            delay(ROUNDS),
            "a kernel was accepted, and its result is wrong",
        )?;
        Ok("the device runs a kernel".into())
    }
}

/// What the kernel `delay` stores.
fn delay(rounds: u32) -> u32 {
    (0..rounds).fold(1, |state: u32, turn| {
        (state ^ state >> 15)
            .wrapping_mul(2_654_435_761)
            .wrapping_add(turn)
    })
}
