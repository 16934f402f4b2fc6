//! HIP's callbacks, 3D copies and prefetches. Its streams are in order, and it has no user events.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicU32, Ordering};

use super::queue::enqueue;
use super::{Hip, device, raw};
use crate::ability::lacking;
use crate::{Block, Event, Facility, MemoryKind, Operation, Order, Queue, Result, Scheduling};

/// `hipCpuDeviceId`.
const HOST: c_int = -1;

fn pitched(block: &Block) -> raw::hipPitchedPtr {
    raw::hipPitchedPtr {
        ptr: block.start.address() as _,
        pitch: block.row_pitch,
        xsize: block.row_pitch,
        ysize: block.slice_pitch / block.row_pitch,
    }
}

impl Scheduling for Hip {
    fn offers(&self, device: usize, facility: Facility, kind: MemoryKind) -> Result<bool> {
        let concurrent = raw::hipDeviceAttributeConcurrentManagedAccess;
        Ok(match facility {
            Facility::Callback | Facility::Copy3d => true,
            Facility::Prefetch => {
                kind == MemoryKind::Shared && device::attribute(self, device, concurrent)? != 0
            }
            _ => false,
        })
    }

    fn schedule(
        &self,
        queue: &Queue,
        operation: &Operation,
        order: Order,
    ) -> Result<Option<Event>> {
        operation.admit(queue, order)?;
        enqueue(queue, order, |stream| match *operation {
            Operation::Copy3d {
                ref src,
                ref dst,
                region: [width, height, depth],
            } => {
                let copy = raw::hipMemcpy3DParms {
                    srcPtr: pitched(src),
                    dstPtr: pitched(dst),
                    extent: raw::hipExtent {
                        width,
                        height,
                        depth,
                    },
                    kind: raw::hipMemcpyDefault,
                    ..Default::default()
                };
                // SAFETY: an admitted operation stays inside memory that its queue keeps alive.
                unsafe { stream.api()?.hipMemcpy3DAsync(&copy, stream.handle) }
            }
            Operation::Prefetch {
                ref memory,
                to_host,
            } => {
                let (start, to) = (
                    memory.address(),
                    if to_host { HOST } else { queue.device() as _ },
                );
                // SAFETY: as above.
                unsafe {
                    stream
                        .api()?
                        .hipMemPrefetchAsync(start as _, memory.size(), to, stream.handle)
                }
            }
            Operation::Barrier | Operation::Unmap { .. } => Err(lacking("such command")),
        })
    }

    fn call_back(&self, event: &Event, calls: &'static AtomicU32) -> Result<()> {
        unsafe extern "C" fn count(_: raw::hipStream_t, _: raw::hipError_t, calls: *mut c_void) {
            // SAFETY: this is the counter below, which lives for good.
            unsafe { &*calls.cast::<AtomicU32>() }.fetch_add(1, Ordering::SeqCst);
        }
        // The event's stream is in order, so the function runs after the event's command.
        // SAFETY: the stream is alive, and the function takes such data.
        let added = enqueue(event.queue(), Order::default(), |stream| unsafe {
            stream
                .api()?
                .hipStreamAddCallback(stream.handle, Some(count), calls.as_ptr().cast(), 0)
        });
        added.map(drop)
    }
}
