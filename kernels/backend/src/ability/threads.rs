//! Using a driver from several host threads, and releasing its objects while they are in use.
//!
//! A back end's handles belong to one thread and keep each other alive, so both need the driver's own
//! objects. The work is always that of the bundled kernel `scramble`.

use serde::{Deserialize, Serialize};

use crate::device::named;
use crate::{Program, Queue, Result};

named! {
    /// The most that threads have in common. Each of these includes those after it.
    Sharing {
        /// One queue and one program
        Queue = "queue",
        /// One program; each thread makes its own queues
        Program = "program",
        /// One context; each thread builds its own programs
        Context = "context",
    }
}

named! {
    /// An object that a piece of work uses.
    Part {
        Context = "context",
        Queue = "queue",
        Program = "program",
        Kernel = "kernel",
        Memory = "memory",
        Event = "event",
    }
}

/// The words that `scramble` reads, its key, and room for as many results. There are whole groups of
/// [`Work::GROUP`] words.
pub struct Work<'a> {
    pub input: &'a [u8],
    pub key: u32,
    pub result: &'a mut [u8],
}

impl Work<'_> {
    pub const GROUP: usize = 64;

    /// The number of items.
    pub(crate) fn items(&self) -> usize {
        assert!(
            self.input.len() == self.result.len()
                && self.input.len().is_multiple_of(4 * Self::GROUP)
        );
        self.input.len() / 4
    }
}

/// Makes what it does not share, does the work, and releases all that it made. Any thread may call it.
pub type Worker<'a> = Box<dyn Fn(Work) -> Result<()> + Sync + 'a>;

pub trait Threads {
    /// `program` is the bundled one with `scramble`.
    fn worker<'a>(
        &'a self,
        queue: &'a Queue,
        program: &'a Program,
        sharing: Sharing,
    ) -> Result<Worker<'a>>;

    /// Enqueues the work behind a slow kernel in a new context, releases each part in `order` as soon as
    /// the API allows, and waits for the result. `order` names every part once.
    fn tear_down(&self, device: usize, order: &[Part], work: Work) -> Result<()>;
}
