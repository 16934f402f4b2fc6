//! What a run tells whoever watches it. Nothing in this crate prints.

use harness_model::{Counts, Diagnostic, Judgement, Slot, Verdict};
use harness_record::Header;

pub enum Event<'a> {
    /// Tests are about to run on this machine. `done` counts the results that the record has.
    Begin {
        header: &'a Header,
        done: Counts,
    },
    /// In place of `Begin` under Slurm: what the shards have planned and done so far.
    Totals {
        planned: usize,
        done: Counts,
    },
    /// A test, or its next step, is about to run.
    Start(&'a Slot),
    /// `replaces` is the verdict that the slot had before, if it ran again.
    Result {
        slot: &'a Slot,
        judgement: &'a Judgement,
        log: &'a str,
        replaces: Option<Verdict>,
    },
    /// Something that happened to the run, such as a lost device.
    Note(&'a str),
    /// A Slurm job was submitted.
    Submitted(&'a str),
    Warning(&'a Diagnostic),
}

pub trait Observer: Send {
    /// Called once the input is known to be good, before anything is written. An error ends the run.
    fn accept(&mut self) -> Result<(), Diagnostic> {
        Ok(())
    }

    fn observe(&mut self, event: Event);
}

impl<F: FnMut(Event) + Send> Observer for F {
    fn observe(&mut self, event: Event) {
        self(event);
    }
}
