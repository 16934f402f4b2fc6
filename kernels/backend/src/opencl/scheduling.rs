//! OpenCL's out-of-order queues, user events, barriers, callbacks, mappings and migrations.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU32, Ordering};

use super::OpenCl;
use super::device::Device;
use super::queue::{self, Enqueue, Object, created, enqueue};
use super::raw::*;
use crate::{
    Access, Backend, Context, Error, Event, Facility, Mapping, Memory, MemoryKind, Operation,
    Order, Queue, Result, Scheduling,
};

pub fn handle(memory: &Memory) -> cl_mem {
    memory.native::<Object>().handle
}

impl Scheduling for OpenCl {
    fn offers(&self, device: usize, facility: Facility, kind: MemoryKind) -> Result<bool> {
        let device = self.device(device)?;
        let is_svm = !device.usm && !kind.is_buffer() && kind != MemoryKind::Plain;
        Ok(match facility {
            Facility::OutOfOrderQueue => {
                device.large(CL_DEVICE_QUEUE_ON_HOST_PROPERTIES)?
                    & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
                    != 0
            }
            Facility::UserEvent | Facility::Barrier | Facility::Callback => true,
            Facility::Copy3d | Facility::EarlyRelease => kind.is_buffer(),
            Facility::Map => kind.is_buffer() || is_svm,
            Facility::Prefetch => kind.is_buffer() || is_svm && device.version >= (2, 1),
        })
    }

    fn schedule(
        &self,
        queue: &Queue,
        operation: &Operation,
        order: Order,
    ) -> Result<Option<Event>> {
        operation.admit(queue, order)?;
        // SAFETY: the operation was admitted.
        enqueue(queue, order, |on| unsafe { issue(on, operation) })
    }

    fn call_back(&self, event: &Event, calls: &'static AtomicU32) -> Result<()> {
        unsafe extern "C" fn count(_: cl_event, _: cl_int, calls: *mut c_void) {
            // SAFETY: this is the counter below, which lives for good.
            unsafe { &*calls.cast::<AtomicU32>() }.fetch_add(1, Ordering::SeqCst);
        }
        let Object { api, handle, .. } = *event.native();
        // SAFETY: the event is live, and the callback takes such data.
        unsafe { api.clSetEventCallback(handle, CL_COMPLETE, Some(count), calls.as_ptr().cast()) }
    }

    fn out_of_order_queue(&self, context: &Context, device: usize) -> Result<Queue> {
        queue::with_properties(
            context,
            self.device_in(context, device)?,
            CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
        )
    }

    fn user_event(&self, queue: &Queue) -> Result<Event> {
        Ok(Event::new(queue, user_event(queue.context())?))
    }

    fn complete(&self, user_event: &Event) -> Result<()> {
        let Object { api, handle, .. } = *user_event.native();
        // SAFETY: the event is live.
        unsafe { api.clSetUserEventStatus(handle, CL_COMPLETE) }
    }

    fn map(
        &self,
        queue: &Queue,
        mapping: &Mapping,
        order: Order,
    ) -> Result<(Memory, Option<Event>)> {
        let Mapping {
            start,
            size,
            access,
            blocking,
        } = mapping;
        start.require(*size)?;
        queue.hold(&start.memory);
        order.after.iter().for_each(|event| event.keep_for(queue));
        let flags = match access {
            Access::Read => CL_MAP_READ,
            Access::ReadWrite => CL_MAP_READ | CL_MAP_WRITE,
            Access::Overwrite => CL_MAP_WRITE_INVALIDATE_REGION,
        };
        let (mut address, blocking) = (start.address() as *mut c_void, cl_bool::from(*blocking));
        // SAFETY: the part is inside memory that the queue keeps.
        let event = enqueue(
            queue,
            order,
            |Enqueue(api, queue, waits, after, event)| unsafe {
                if !start.memory.kind().is_buffer() {
                    return api.clEnqueueSVMMap(
                        queue, blocking, flags, address, *size, waits, after, event,
                    );
                }
                let (buffer, offset) = (handle(&start.memory), start.offset);
                address = created("clEnqueueMapBuffer", |code| {
                    api.clEnqueueMapBuffer(
                        queue, buffer, blocking, flags, offset, *size, waits, after, event, code,
                    )
                })?;
                Ok(())
            },
        )?;
        let (context, whole) = (queue.context(), start.memory.clone());
        // SAFETY: the bytes are mapped until the caller unmaps them, and then it is done with the view.
        let view = unsafe {
            Memory::new(
                context,
                queue.device(),
                MemoryKind::Plain,
                address as usize,
                *size,
                whole,
            )
        };
        Ok((view, event))
    }

    fn let_go(&self, queue: &Queue) {
        queue.retire();
    }

    fn with_svm(&self) -> Result<Box<dyn Backend>> {
        let mut devices = super::device::enumerate()?;
        devices
            .iter_mut()
            .for_each(|device: &mut Device| device.usm = false);
        Ok(Box::new(Self::of(devices)))
    }
}

pub fn user_event(context: &Context) -> Result<Object> {
    let Object { api, handle, .. } = *context.native();
    // SAFETY: the context is live.
    let create = |code| unsafe { api.clCreateUserEvent(handle, code) };
    Object::create(api, "clCreateUserEvent", Table::clReleaseEvent, create)
}

/// # Safety
/// The operation stays inside memory that lives until it is complete.
unsafe fn issue(
    Enqueue(api, queue, waits, after, event): Enqueue,
    operation: &Operation,
) -> Result<()> {
    // SAFETY: the caller vouches for the memory, and each array is as long as the call takes it to be.
    unsafe {
        match operation {
            Operation::Barrier => api.clEnqueueBarrierWithWaitList(queue, waits, after, event),
            Operation::Copy3d { src, dst, .. }
                if !src.start.memory.kind().is_buffer() || !dst.start.memory.kind().is_buffer() =>
            {
                Err(Error::Unsupported(
                    "OpenCL copies in three dimensions between buffers only".into(),
                ))
            }
            Operation::Copy3d { src, dst, region } => api.clEnqueueCopyBufferRect(
                queue,
                handle(&src.start.memory),
                handle(&dst.start.memory),
                src.origin().as_ptr(),
                dst.origin().as_ptr(),
                region.as_ptr(),
                src.row_pitch,
                src.slice_pitch,
                dst.row_pitch,
                dst.slice_pitch,
                waits,
                after,
                event,
            ),
            Operation::Prefetch { memory, to_host } => {
                let flags = if *to_host {
                    CL_MIGRATE_MEM_OBJECT_HOST
                } else {
                    0
                };
                if memory.kind().is_buffer() {
                    return api.clEnqueueMigrateMemObjects(
                        queue,
                        1,
                        &handle(memory),
                        flags,
                        waits,
                        after,
                        event,
                    );
                }
                let mut pointer = memory.address() as *const c_void;
                api.clEnqueueSVMMigrateMem(
                    queue,
                    1,
                    &mut pointer,
                    null_mut(),
                    flags,
                    waits,
                    after,
                    event,
                )
            }
            Operation::Unmap { mapping, view } => match &mapping.start.memory {
                buffer if buffer.kind().is_buffer() => api.clEnqueueUnmapMemObject(
                    queue,
                    handle(buffer),
                    view.address() as _,
                    waits,
                    after,
                    event,
                ),
                _ => api.clEnqueueSVMUnmap(queue, view.address() as _, waits, after, event),
            },
        }
    }
}
