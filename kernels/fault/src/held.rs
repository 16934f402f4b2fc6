//! Faults of ordering. Work is held back until its queue is next used, so the race is always lost.

use harness_backend::{Command, Event, Memory, Order, Queue, Result};

use super::Fault;
use super::wrapper::Faulty;

/// Work that has yet to happen on a queue.
pub struct Held {
    pub queue: Queue,
    pub work: Work,
}

pub enum Work {
    /// A command whose event was given out, and is that of a marker in its place.
    Command(Command, Event),
    /// New contents for all of an allocation.
    Overwrite(Memory, Vec<u8>),
}

impl Faulty {
    pub fn submit_or_hold(
        &self,
        queue: &Queue,
        command: &Command,
        order: Order,
    ) -> Result<Option<Event>> {
        for event in order.after {
            if event.queue().device() == queue.device() {
                self.release_kernel_of(event)?;
            }
        }
        let has = |fault| self.has(fault, queue.device());
        let early = match command {
            Command::Launch(_) => has(Fault::PeerEventIgnored),
            Command::Marker => false,
            _ => has(Fault::EventEarly),
        };
        if !early || !order.event || queue.profiling() {
            return self.carry_out(queue, command, order);
        }
        let event = self
            .inner
            .enqueue_after(queue, &Command::Marker, order.after)?;
        self.hold(queue, Work::Command(command.clone(), event.clone()));
        Ok(Some(event))
    }

    pub fn hold(&self, queue: &Queue, work: Work) {
        let queue = queue.clone();
        self.held.borrow_mut().push(Held { queue, work });
    }

    /// Does the work that was held back on a queue.
    pub fn release(&self, queue: &Queue) -> Result<()> {
        let mut held = self.held.borrow_mut();
        let due: Vec<_> = held.extract_if(.., |held| held.queue == *queue).collect();
        drop(held);
        due.into_iter().try_for_each(|held| match held.work {
            Work::Command(command, _) => {
                self.carry_out(queue, &command, Order::default()).map(drop)
            }
            Work::Overwrite(memory, bytes) => self.inner.write(queue, &memory.at(0), &bytes),
        })
    }

    /// Makes the event of a kernel that was held back true, for those who rightly wait for it.
    pub fn release_kernel_of(&self, event: &Event) -> Result<()> {
        let is_it = |held: &Held| matches!(&held.work, Work::Command(Command::Launch(_), given) if given == event);
        if self.held.borrow().iter().any(is_it) {
            self.release(event.queue())?;
            self.inner.finish(event.queue())?;
        }
        Ok(())
    }
}
