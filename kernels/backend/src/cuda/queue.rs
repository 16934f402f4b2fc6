//! CUDA's contexts, streams and events, and the ownership of all its objects.
//!
//! Most calls act on the thread's current context, so every use begins with [`Scoped::enter`].
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ptr::null_mut;

use super::device::{Device, TIMER_RESOLUTION_NS};
use super::raw::*;
use crate::ffi::{failed_with, is_ready, output};
use crate::grid::GridLimits;
use crate::{Context, Error, Event, Order, Queue, Result, Timestamps};

/// The API and a context in it, which is live as long as any handle that holds this.
#[derive(Clone, Copy)]
pub struct Scoped {
    api: &'static Table,
    context: CUcontext,
}

impl Scoped {
    pub fn of(context: &Context) -> Self {
        context.native::<CudaContext>().scoped
    }

    /// Makes the context current.
    pub fn enter(self) -> Result<&'static Table> {
        // SAFETY: the context is live.
        unsafe { self.api.cuCtxSetCurrent(self.context) }?;
        Ok(self.api)
    }
}

pub struct CudaContext {
    scoped: Scoped,
    pub grid: GridLimits,
    pub max_pitch: usize,
}

impl Drop for CudaContext {
    fn drop(&mut self) {
        // SAFETY: this owns the context, and everything in it has been dropped.
        let _ = unsafe { self.scoped.api.cuCtxDestroy_v2(self.scoped.context) };
    }
}

type Release = unsafe fn(&Table, *mut c_void) -> Result<()>;

/// A stream, an event, a module or an allocation.
pub struct Object {
    scoped: Scoped,
    pub handle: *mut c_void,
    release: Release,
}

impl Object {
    /// Owns what `create` makes with the context current.
    pub fn create(
        scoped: Scoped,
        release: Release,
        create: impl FnOnce(&Table, *mut *mut c_void) -> Result<()>,
    ) -> Result<Self> {
        let api = scoped.enter()?;
        Ok(Self {
            scoped,
            handle: output(null_mut(), |handle| create(api, handle))?,
            release,
        })
    }

    /// Makes the object's context current.
    pub fn enter(&self) -> Result<&'static Table> {
        self.scoped.enter()
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        // SAFETY: this owns the object, and `release` is the call for its type.
        let _ = self
            .enter()
            .and_then(|api| unsafe { (self.release)(api, self.handle) });
    }
}

pub fn context(device: &Device, grid: GridLimits) -> Result<Context> {
    let Device { api, index, id } = *device;
    let max_pitch = device.attribute(CU_DEVICE_ATTRIBUTE_MAX_PITCH)? as usize;
    // SAFETY: `output` passes a place for the result.
    let context = output(null_mut(), |context| unsafe {
        api.cuCtxCreate_v2(context, 0, id)
    })?;
    Ok(Context::new(
        &[index],
        CudaContext {
            scoped: Scoped { api, context },
            grid,
            max_pitch,
        },
    ))
}

pub fn enable_peer(context: &Context, peer: &Context) -> Result<()> {
    let api = Scoped::of(context).enter()?;
    // SAFETY: the peer is live, and the flags must be 0.
    match unsafe { api.cuCtxEnablePeerAccess(Scoped::of(peer).context, 0) } {
        again if failed_with(&again, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED) => Ok(()),
        full if failed_with(&full, CUDA_ERROR_TOO_MANY_PEERS) => {
            full.map_err(|error| Error::Unsupported(error.to_string()))
        }
        result => result,
    }
}

struct CudaQueue {
    /// On a queue that profiles, the event from which its times count.
    origin: Option<Object>,
    stream: Object,
}

/// The events before and after a command. The first is for timing only.
struct CudaEvent {
    start: Option<Object>,
    end: Object,
}

pub fn stream(queue: &Queue) -> &Object {
    &queue.native::<CudaQueue>().stream
}

pub fn create(context: &Context, device: usize, profiling: bool) -> Result<Queue> {
    // SAFETY: `create` passes a place for the result.
    let create =
        |api: &Table, stream| unsafe { api.cuStreamCreate(stream, CU_STREAM_NON_BLOCKING) };
    let stream = Object::create(Scoped::of(context), finish_and_destroy, create)?;
    let origin = profiling.then(|| record(&stream, true)).transpose()?;
    Ok(Queue::new(
        context,
        device,
        profiling,
        CudaQueue { origin, stream },
    ))
}

/// # Safety
/// The caller owns `stream`.
unsafe fn finish_and_destroy(api: &Table, stream: CUstream) -> Result<()> {
    // SAFETY: the stream is live until the second call.
    unsafe {
        api.cuStreamSynchronize(stream)
            .and(api.cuStreamDestroy_v2(stream))
    }
}

/// A new event, recorded on `stream`.
pub fn record(stream: &Object, timed: bool) -> Result<Object> {
    let flags = if timed {
        CU_EVENT_DEFAULT
    } else {
        CU_EVENT_DISABLE_TIMING
    };
    // SAFETY: `create` passes a place for the result.
    let create = |api: &Table, event| unsafe { api.cuEventCreate(event, flags) };
    let event = Object::create(stream.scoped, Table::cuEventDestroy_v2, create)?;
    // SAFETY: both are live, and of the current context.
    unsafe { stream.scoped.api.cuEventRecord(event.handle, stream.handle) }?;
    Ok(event)
}

/// A stream whose context is current.
#[derive(Clone, Copy)]
pub struct Stream {
    pub api: &'static Table,
    pub stream: CUstream,
}

/// Has `call` put one command on the queue's stream, in `order`.
pub fn enqueue(
    queue: &Queue,
    order: Order,
    call: impl FnOnce(Stream) -> Result<()>,
) -> Result<Option<Event>> {
    let stream = stream(queue);
    let api = stream.enter()?;
    for event in order.after {
        // SAFETY: both are live, and the flags must be 0.
        unsafe { api.cuStreamWaitEvent(stream.handle, event.native::<CudaEvent>().end.handle, 0) }?;
    }
    let timed = order.event && queue.profiling();
    let start = timed.then(|| record(stream, true)).transpose()?;
    call(Stream {
        api,
        stream: stream.handle,
    })?;
    let end = order.event.then(|| record(stream, timed)).transpose()?;
    Ok(end.map(|end| Event::new(queue, CudaEvent { start, end })))
}

pub fn finish(queue: &Queue) -> Result<()> {
    let stream = stream(queue);
    // SAFETY: the stream is live.
    unsafe { stream.enter()?.cuStreamSynchronize(stream.handle) }?;
    queue.retire();
    Ok(())
}

/// Waits for every stream of the context.
pub fn finish_all(context: &Context) -> Result<()> {
    // SAFETY: the context is current.
    unsafe { Scoped::of(context).enter()?.cuCtxSynchronize() }
}

pub fn wait(event: &Event) -> Result<()> {
    let CudaEvent { end, .. } = event.native();
    // SAFETY: the event is live.
    unsafe { end.enter()?.cuEventSynchronize(end.handle) }
}

pub fn is_complete(event: &Event) -> Result<bool> {
    let CudaEvent { end, .. } = event.native();
    // SAFETY: the event is live.
    let answer = unsafe { end.enter()?.cuEventQuery(end.handle) };
    is_ready(answer, CUDA_ERROR_NOT_READY)
}

pub fn timestamps(event: &Event) -> Result<Timestamps> {
    let CudaEvent { start, end } = event.native();
    let origin = &event.queue().native::<CudaQueue>().origin;
    // Without profiling there is only `end`, and the driver refuses to time it.
    let [origin, start] = [origin, start].map(|event| event.as_ref().unwrap_or(end));
    let between = |first: &Object, second: &Object| {
        // SAFETY: both events are live, and `output` passes a place for the result.
        output(0.0, |time| unsafe {
            end.enter()?
                .cuEventElapsedTime(time, first.handle, second.handle)
        })
    };
    let (duration, start) = (between(start, end)?, between(origin, start)?);
    Timestamps::from_elapsed("cuEventElapsedTime", start, duration, TIMER_RESOLUTION_NS)
}
