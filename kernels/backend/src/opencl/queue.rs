//! OpenCL's contexts, queues and events, and the ownership of all its objects.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use super::device::{Device, info};
use super::raw::*;
use crate::{Context, Error, Event, Limit, Order, Queue, Result, Timestamps};

type Release = unsafe fn(&Table, *mut c_void) -> Result<()>;

/// One reference to an OpenCL object.
pub struct Object {
    pub api: &'static Table,
    pub handle: *mut c_void,
    release: Release,
}

impl Object {
    /// Owns what `create`, which is given a place for its error code, returns.
    pub fn create(
        api: &'static Table,
        call: &'static str,
        release: Release,
        create: impl FnOnce(*mut cl_int) -> Result<*mut c_void>,
    ) -> Result<Self> {
        Ok(Self {
            api,
            handle: created(call, create)?,
            release,
        })
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        // SAFETY: this owns one reference, and `release` is the call for its type.
        let _ = unsafe { (self.release)(self.api, self.handle) };
    }
}

/// What a call returns that reports its error through a pointer. It is never null.
pub fn created(
    call: &'static str,
    create: impl FnOnce(*mut cl_int) -> Result<*mut c_void>,
) -> Result<*mut c_void> {
    let mut code = 0;
    let handle = create(&mut code)?;
    status(call, code)?;
    if handle.is_null() {
        return Err(Error::Driver {
            call,
            name: "a null pointer",
            code: 0,
        });
    }
    Ok(handle)
}

pub fn context(devices: &[&Device]) -> Result<Context> {
    let [Device { api, platform, .. }, ..] = devices else {
        return Err(Error::Invalid("a context needs a device".into()));
    };
    if devices.iter().any(|device| device.platform != *platform) {
        return Err(Error::Unsupported(
            "a context cannot span two platforms".into(),
        ));
    }
    let properties = [CL_CONTEXT_PLATFORM, *platform as cl_context_properties, 0];
    let (indices, ids): (Vec<_>, Vec<_>) = devices
        .iter()
        .map(|device| (device.index, device.id))
        .unzip();
    let count = ids.len() as cl_uint;
    // SAFETY: the properties end with 0, and there are `count` devices.
    let create = |code| unsafe {
        api.clCreateContext(
            properties.as_ptr(),
            count,
            ids.as_ptr(),
            None,
            null_mut(),
            code,
        )
    };
    Ok(Context::new(
        &indices,
        Object::create(api, "clCreateContext", Table::clReleaseContext, create)?,
    ))
}

pub fn create(context: &Context, device: &Device, profiling: bool) -> Result<Queue> {
    let properties = if profiling {
        CL_QUEUE_PROFILING_ENABLE
    } else {
        0
    };
    with_properties(context, device, properties)
}

pub fn with_properties(
    context: &Context,
    device: &Device,
    properties: cl_bitfield,
) -> Result<Queue> {
    let Object { api, handle, .. } = *context.native();
    let profiling = properties & CL_QUEUE_PROFILING_ENABLE != 0;
    // SAFETY: the device is one of the live context's.
    let create = |code| unsafe { api.clCreateCommandQueue(handle, device.id, properties, code) };
    let native = Object::create(api, "clCreateCommandQueue", finish_and_release, create)?;
    Ok(Queue::new(context, device.index, profiling, native))
}

/// # Safety
/// The caller owns a reference to `queue`.
unsafe fn finish_and_release(api: &Table, queue: cl_command_queue) -> Result<()> {
    // SAFETY: the queue is live until the second call.
    unsafe { api.clFinish(queue).and(api.clReleaseCommandQueue(queue)) }
}

/// What every `clEnqueue…` call takes: the queue, the length of the wait list, that list, and the
/// place for its own event.
#[derive(Clone, Copy)]
pub struct Enqueue(
    pub &'static Table,
    pub cl_command_queue,
    pub cl_uint,
    pub *const cl_event,
    pub *mut cl_event,
);

impl Enqueue {
    pub fn marker(self) -> Result<()> {
        let Self(api, queue, waits, after, event) = self;
        // SAFETY: `enqueue` made the arguments, which outlast this call.
        unsafe { api.clEnqueueMarkerWithWaitList(queue, waits, after, event) }
    }
}

/// Has `call` enqueue one command in `order`.
pub fn enqueue(
    queue: &Queue,
    order: Order,
    call: impl FnOnce(Enqueue) -> Result<()>,
) -> Result<Option<Event>> {
    let mut after = Vec::new();
    for event in order.after {
        // Another queue's event completes only if that queue was flushed.
        if event.queue() != queue {
            flush(event.queue())?;
        }
        after.push(event.native::<Object>().handle);
    }
    let Object { api, handle, .. } = *queue.native();
    let mut event = null_mut();
    let list = if after.is_empty() {
        null()
    } else {
        after.as_ptr()
    };
    let place = if order.event {
        &raw mut event
    } else {
        null_mut()
    };
    call(Enqueue(api, handle, after.len() as cl_uint, list, place))?;
    let own = || {
        Event::new(
            queue,
            Object {
                api,
                handle: event,
                release: Table::clReleaseEvent,
            },
        )
    };
    Ok(order.event.then(own))
}

pub fn flush(queue: &Queue) -> Result<()> {
    let Object { api, handle, .. } = *queue.native();
    // SAFETY: the queue is live.
    unsafe { api.clFlush(handle) }
}

pub fn finish(queue: &Queue) -> Result<()> {
    let Object { api, handle, .. } = *queue.native();
    // SAFETY: the queue is live.
    unsafe { api.clFinish(handle) }?;
    queue.retire();
    Ok(())
}

pub fn wait(event: &Event) -> Result<()> {
    let Object { api, handle, .. } = *event.native();
    // SAFETY: there is one live event.
    unsafe { api.clWaitForEvents(1, &handle) }
}

pub fn is_complete(event: &Event) -> Result<bool> {
    let Object { api, handle, .. } = *event.native();
    let name = CL_EVENT_COMMAND_EXECUTION_STATUS;
    // SAFETY: the event is live, and `info` passes a place of the size that it says.
    let state: cl_int =
        info(|size, value, out| unsafe { api.clGetEventInfo(handle, name, size, value, out) })?;
    status("the event's command", state.min(0))?;
    Ok(state == CL_COMPLETE)
}

pub fn timestamps(device: &Device, event: &Event) -> Result<Timestamps> {
    let Object { api, handle, .. } = *event.native();
    let time = |name| {
        // SAFETY: as in `is_complete`.
        info(|size, value, out| unsafe {
            api.clGetEventProfilingInfo(handle, name, size, value, out)
        })
    };
    Ok(Timestamps {
        queued: Some(time(CL_PROFILING_COMMAND_QUEUED)?),
        submitted: Some(time(CL_PROFILING_COMMAND_SUBMIT)?),
        start: time(CL_PROFILING_COMMAND_START)?,
        end: time(CL_PROFILING_COMMAND_END)?,
        resolution: device.limit(Limit::TimerResolutionNs)?.unwrap_or(1),
    })
}
