//! Streams, and events around their commands.

use super::device::TIMER_RESOLUTION_NS;
use super::raw::{self, Table};
use super::{Hip, Owned, memory, program};
use crate::ffi::{is_ready, output};
use crate::streams::Streams;
use crate::{Admitted, Command, Context, Event, Order, Queue, Result, Timestamps};

pub struct Stream {
    /// Where the times of a profiling queue count from. HIP only compares events of one device.
    origin: Option<Owned>,
    pub stream: Owned,
}

impl Stream {
    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream is alive.
        unsafe { self.stream.api()?.hipStreamSynchronize(self.stream.handle) }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let _ = self.synchronize();
    }
}

/// The events before and after a command. Only a profiling queue has the first.
struct Marks {
    start: Option<Owned>,
    end: Owned,
}

pub fn create(hip: &Hip, context: &Context, device: usize, profiling: bool) -> Result<Queue> {
    context.require(device)?;
    let stream = hip.current(device).stream()?;
    let origin = profiling.then(|| mark(&stream, true)).transpose()?;
    Ok(Queue::new(
        context,
        device,
        profiling,
        Stream { origin, stream },
    ))
}

/// A new event at the present end of a stream.
pub fn mark(stream: &Owned, timed: bool) -> Result<Owned> {
    let flags = if timed {
        raw::hipEventDefault
    } else {
        raw::hipEventDisableTiming
    };
    // SAFETY: it writes one handle.
    let event = stream.on.own(Table::hipEventDestroy, |api, out| unsafe {
        api.hipEventCreateWithFlags(out, flags)
    })?;
    // SAFETY: both are alive, and of one device.
    unsafe { event.on.api.hipEventRecord(event.handle, stream.handle) }?;
    Ok(event)
}

pub fn issue(hip: &Hip, admitted: Admitted) -> Result<Option<Event>> {
    let Admitted {
        queue,
        command,
        order,
    } = admitted;
    enqueue(queue, order, |stream| match command {
        Command::Launch(launch) => program::launch(hip, stream, launch),
        Command::Marker => Ok(()),
        _ => memory::enqueue(stream, command),
    })
}

/// Makes `call` with the queue's stream, between the waits and the events that `order` asks for.
pub fn enqueue(
    queue: &Queue,
    order: Order,
    call: impl FnOnce(&Owned) -> Result<()>,
) -> Result<Option<Event>> {
    let stream = &queue.native::<Stream>().stream;
    let api = stream.api()?;
    for event in order.after {
        // SAFETY: both are alive. The event may be of any device.
        unsafe { api.hipStreamWaitEvent(stream.handle, event.native::<Marks>().end.handle, 0) }?;
    }
    let start = (order.event && queue.profiling())
        .then(|| mark(stream, true))
        .transpose()?;
    call(stream)?;
    let end = order
        .event
        .then(|| mark(stream, queue.profiling()))
        .transpose()?;
    Ok(end.map(|end| Event::new(queue, Marks { start, end })))
}

/// The runtime may batch commands. Asking about the stream submits them.
pub fn flush(queue: &Queue) -> Result<()> {
    let stream = &queue.native::<Stream>().stream;
    // SAFETY: the stream is alive.
    let answer = unsafe { stream.api()?.hipStreamQuery(stream.handle) };
    is_ready(answer, raw::hipErrorNotReady).map(drop)
}

pub fn wait(event: &Event) -> Result<()> {
    let end = &event.native::<Marks>().end;
    // SAFETY: the event is alive.
    unsafe { end.api()?.hipEventSynchronize(end.handle) }
}

pub fn is_complete(event: &Event) -> Result<bool> {
    let end = &event.native::<Marks>().end;
    // SAFETY: the event is alive.
    let answer = unsafe { end.api()?.hipEventQuery(end.handle) };
    is_ready(answer, raw::hipErrorNotReady)
}

pub fn timestamps(event: &Event) -> Result<Timestamps> {
    let Marks { start, end } = event.native();
    let start = start.as_ref().unwrap_or(end);
    let origin = event
        .queue()
        .native::<Stream>()
        .origin
        .as_ref()
        .unwrap_or(start);
    // A float loses digits as the queue grows old, so the duration is asked for on its own.
    let (duration, since_origin) = (elapsed(start, end)?, elapsed(origin, start)?);
    Timestamps::from_elapsed(
        "hipEventElapsedTime",
        since_origin,
        duration,
        TIMER_RESOLUTION_NS,
    )
}

fn elapsed(from: &Owned, to: &Owned) -> Result<f32> {
    // SAFETY: both are alive.
    output(0.0, |out| unsafe {
        to.api()?.hipEventElapsedTime(out, from.handle, to.handle)
    })
}
