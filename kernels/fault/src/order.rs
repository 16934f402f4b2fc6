//! Faults of ordering. Work is held back until its queue is next used, so the race is always lost.

use std::cell::RefCell;
use std::rc::Rc;

use harness_backend::{Command, Event, Order, Queue, Result};

use crate::catalogue::Fault;
use crate::launch::LaunchFaults;
use crate::plant::Target;
use crate::transfer;

/// A command that has yet to be submitted. Its event was given out, and is that of a marker.
struct Held {
    command: Command,
    event: Event,
}

pub struct OrderFaults {
    held: RefCell<Vec<Held>>,
    launches: LaunchFaults,
    // The fields above hold resources of the back end, so they are dropped before it.
    target: Rc<Target>,
}

impl OrderFaults {
    pub fn new(target: Rc<Target>) -> Self {
        Self {
            held: RefCell::default(),
            launches: LaunchFaults::new(target.clone()),
            target,
        }
    }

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
        let has = |fault| self.target.has(fault, queue.device());
        let early = match command {
            Command::Launch(_) => has(Fault::PeerEventIgnored),
            Command::Marker => false,
            _ => has(Fault::EventEarly),
        };
        if !early || !order.event || queue.profiling() {
            return self.carry_out(queue, command, order);
        }
        let event = self
            .target
            .inner
            .enqueue_after(queue, &Command::Marker, order.after)?;
        self.held.borrow_mut().push(Held {
            command: command.clone(),
            event: event.clone(),
        });
        Ok(Some(event))
    }

    /// Submits a command now, with the faults that change what it does.
    fn carry_out(&self, queue: &Queue, command: &Command, order: Order) -> Result<Option<Event>> {
        match command {
            Command::Launch(launch) => self.launches.submit(queue, launch, order),
            _ => transfer::submit(&self.target, queue, command, order),
        }
    }

    /// Does the work that was held back on a queue.
    pub fn release(&self, queue: &Queue) -> Result<()> {
        self.launches.write_late(queue)?;
        let mut held = self.held.borrow_mut();
        let due: Vec<_> = held
            .extract_if(.., |held| held.event.queue() == queue)
            .collect();
        drop(held);
        due.into_iter().try_for_each(|held| {
            self.carry_out(queue, &held.command, Order::default())
                .map(drop)
        })
    }

    /// Makes the event of a kernel that was held back true, for those who rightly wait for it.
    pub fn release_kernel_of(&self, event: &Event) -> Result<()> {
        let is_it =
            |held: &Held| matches!(held.command, Command::Launch(_)) && held.event == *event;
        if self.held.borrow().iter().any(is_it) {
            self.release(event.queue())?;
            self.target.inner.finish(event.queue())?;
        }
        Ok(())
    }
}
