//! The host devices' out-of-order queues, user events, barriers, callbacks and mappings.

use std::sync::atomic::{AtomicU32, Ordering};
use std::thread;

use super::Host;
use super::device::Refusal;
use super::memory::{self, address};
use super::queue::{self, Completion, HostQueue, Work};
use crate::{
    Access, Command, Context, Event, Facility, Mapping, Memory, MemoryKind, Operation, Order,
    Queue, Result, Scheduling, Timestamps,
};

/// The work of several pieces of work in turn.
pub fn in_turn(pieces: Vec<Work>) -> Work {
    Box::new(move || pieces.into_iter().try_for_each(|work| work()))
}

pub fn push(queue: &Queue, work: Work, order: Order) -> Option<Event> {
    let completion = queue.native::<HostQueue>().push(work, order.after);
    order.event.then(|| Event::new(queue, completion))
}

impl Scheduling for Host {
    fn offers(&self, _device: usize, facility: Facility, _kind: MemoryKind) -> Result<bool> {
        Ok(facility != Facility::EarlyRelease)
    }

    fn schedule(
        &self,
        queue: &Queue,
        operation: &Operation,
        order: Order,
    ) -> Result<Option<Event>> {
        operation.admit(queue, order)?;
        let work = match operation {
            Operation::Barrier => {
                let completion = queue.native::<HostQueue>().push_marker(order.after, true);
                return Ok(order.event.then(|| Event::new(queue, completion)));
            }
            Operation::Copy3d { src, dst, region } => {
                let row = |(from, to)| Command::Copy {
                    src: src.start.memory.at(from),
                    dst: dst.start.memory.at(to),
                    size: region[0],
                };
                in_turn(
                    src.rows(*region)
                        .zip(dst.rows(*region))
                        .map(|rows| memory::work(&row(rows)))
                        .collect(),
                )
            }
            Operation::Unmap { mapping, view } if mapping.access != Access::Read => {
                queue.hold(&mapping.start.memory);
                memory::write(view.address() as _, &mapping.start, mapping.size)
            }
            Operation::Prefetch { .. } | Operation::Unmap { .. } => in_turn(Vec::new()),
        };
        Ok(push(queue, work, order))
    }

    fn call_back(&self, event: &Event, calls: &'static AtomicU32) -> Result<()> {
        let completion = event.native::<Completion>().clone();
        let count = move || queue::wait(&completion).map(|()| calls.fetch_add(1, Ordering::SeqCst));
        let spawned = thread::Builder::new().spawn(count);
        Refusal::OutOfResources.unless(spawned.is_ok(), "host_call_back")
    }

    fn out_of_order_queue(&self, context: &Context, device: usize) -> Result<Queue> {
        context.require(device)?;
        Ok(Queue::new(
            context,
            device,
            false,
            HostQueue::out_of_order(),
        ))
    }

    fn user_event(&self, queue: &Queue) -> Result<Event> {
        Ok(Event::new(queue, Completion::default()))
    }

    fn complete(&self, user_event: &Event) -> Result<()> {
        let now = queue::now();
        let times = Timestamps {
            queued: None,
            submitted: None,
            start: now,
            end: now,
            resolution: 1,
        };
        let is_first = user_event.native::<Completion>().set(Ok(times)).is_ok();
        Refusal::InvalidEvent.unless(is_first, "host_complete")
    }

    /// The host gets a copy, as it does from a device with a memory of its own.
    fn map(
        &self,
        queue: &Queue,
        mapping: &Mapping,
        order: Order,
    ) -> Result<(Memory, Option<Event>)> {
        mapping.start.require(mapping.size)?;
        let view = Memory::plain(queue.context(), queue.device(), mapping.size)?;
        [&view, &mapping.start.memory]
            .into_iter()
            .for_each(|memory| queue.hold(memory));
        let work = memory::write(address(&mapping.start) as _, &view.at(0), mapping.size);
        let completion = queue.native::<HostQueue>().push(work, order.after);
        if mapping.blocking {
            queue::wait(&completion)?;
        }
        Ok((view, order.event.then(|| Event::new(queue, completion))))
    }
}
