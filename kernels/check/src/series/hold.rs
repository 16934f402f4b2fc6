//! Events that come late, so that a command which does not wait for them runs visibly too soon.
//!
//! Where the API has user events, a hold lasts until the host ends it. Elsewhere it is a slow kernel.

use std::rc::Rc;
use std::time::Duration;

use harness_backend::{Backend, Command, Event, Facility, MemoryKind, Queue, trace};

use super::play::offers;
use crate::numbers::delay;
use crate::{Failure, Fixture};

/// A few milliseconds on a CPU, and about ten on a GPU.
pub const SLOW_ROUNDS: u32 = 1_000_000;
/// How long wrongly free commands get. Load can only hide such a bug, and never invent one.
const LINGER: Duration = Duration::from_millis(15);

pub struct Holds {
    /// The user events that are not complete yet, with the step of each.
    closed: Vec<(usize, Event)>,
    /// The slow kernel, where there are no user events.
    slow: Option<Command>,
    queue: Queue,
    backend: Rc<dyn Backend>,
}

impl Holds {
    /// For the context and the device of `queue`.
    pub fn new(fixture: &Fixture, queue: &Queue) -> Result<Self, Failure> {
        let backend = fixture.backend();
        let queue = backend.queue(queue.context(), queue.device(), false)?;
        let has_user_events = offers(fixture, Facility::UserEvent, &[MemoryKind::Buffer])?;
        let slow = (!has_user_events)
            .then(|| delay(fixture, &queue, SLOW_ROUNDS))
            .transpose()?;
        Ok(Self {
            closed: Vec::new(),
            slow,
            queue,
            backend,
        })
    }

    /// Enqueues all the commands before the first of them may begin. Keep the result until they have run.
    pub fn enqueue_held<'a>(
        fixture: &Fixture,
        queue: &Queue,
        mut commands: impl Iterator<Item = &'a Command>,
    ) -> Result<Self, Failure> {
        let (backend, mut holds) = (fixture.backend(), Self::new(fixture, queue)?);
        backend.enqueue_after(queue, &Command::Marker, &[holds.hold(0)?])?;
        commands.try_for_each(|command| backend.enqueue(queue, command))?;
        holds.open().map(|()| holds)
    }

    pub fn hold(&mut self, step: usize) -> Result<Event, Failure> {
        let (None, Some(scheduling)) = (&self.slow, self.backend.abilities().scheduling) else {
            let slow = self.slow.as_ref().expect("one of the two is there");
            return Ok(self.backend.enqueue_after(&self.queue, slow, &[])?);
        };
        let event = scheduling.user_event(&self.queue)?;
        self.closed.push((step, event.clone()));
        Ok(event)
    }

    /// The steps whose holds are certain to be still in force.
    pub fn closed(&self) -> Vec<usize> {
        self.closed.iter().map(|(step, _)| *step).collect()
    }

    pub fn linger(&self) {
        if !self.closed.is_empty() {
            trace::pause(LINGER);
        }
    }

    /// The newest goes first, so that a command which waits only for that one shows.
    pub fn open(&mut self) -> Result<(), Failure> {
        while let Some(((_, event), scheduling)) =
            self.closed.pop().zip(self.backend.abilities().scheduling)
        {
            scheduling.complete(&event)?;
        }
        Ok(())
    }
}

impl Drop for Holds {
    fn drop(&mut self) {
        let _ = self.open();
    }
}
