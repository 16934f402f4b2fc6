//! CUDA's host functions, 3D copies and prefetches. Its streams are in order, and it has no user events.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::sync::atomic::{AtomicU32, Ordering};

use super::Cuda;
use super::queue::{Stream, enqueue};
use super::raw::*;
use crate::ability::lacking;
use crate::{Block, Event, Facility, MemoryKind, Operation, Order, Queue, Result, Scheduling};

/// The stream's device is not meant, but the host.
const HOST: CUdevice = -1;

/// A 3D copy of `region` whose sides are still to be set.
pub fn copy_of([width, rows, slices]: [usize; 3]) -> CUDA_MEMCPY3D {
    CUDA_MEMCPY3D {
        WidthInBytes: width,
        Height: rows,
        Depth: slices,
        ..CUDA_MEMCPY3D::default()
    }
}

fn memory_type(block: &Block) -> CUmemorytype {
    match block.start.memory.kind() {
        MemoryKind::Host | MemoryKind::Plain => CU_MEMORYTYPE_HOST,
        MemoryKind::Device => CU_MEMORYTYPE_DEVICE,
        _ => CU_MEMORYTYPE_UNIFIED,
    }
}

/// The driver ignores the pointer that a side's type does not call for.
impl CUDA_MEMCPY3D {
    pub(super) fn reading(self, block: &Block) -> Self {
        let address = block.start.address();
        Self {
            srcMemoryType: memory_type(block),
            srcHost: address as _,
            srcDevice: address as _,
            srcPitch: block.row_pitch,
            srcHeight: block.slice_pitch / block.row_pitch,
            ..self
        }
    }

    pub(super) fn writing(self, block: &Block) -> Self {
        let address = block.start.address();
        Self {
            dstMemoryType: memory_type(block),
            dstHost: address as _,
            dstDevice: address as _,
            dstPitch: block.row_pitch,
            dstHeight: block.slice_pitch / block.row_pitch,
            ..self
        }
    }
}

impl Scheduling for Cuda {
    fn offers(&self, device: usize, facility: Facility, kind: MemoryKind) -> Result<bool> {
        Ok(match facility {
            Facility::Callback | Facility::Copy3d => true,
            Facility::Prefetch => {
                kind == MemoryKind::Shared
                    && self
                        .device(device)?
                        .attribute(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS)?
                        != 0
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
        let device = self.device(queue.device())?.id;
        // SAFETY: an admitted operation stays inside memory that its queue keeps alive.
        enqueue(queue, order, |Stream { api, stream }| unsafe {
            match operation {
                Operation::Copy3d { src, dst, region } => {
                    api.cuMemcpy3DAsync_v2(&copy_of(*region).reading(src).writing(dst), stream)
                }
                Operation::Prefetch { memory, to_host } => api.cuMemPrefetchAsync(
                    memory.address() as _,
                    memory.size(),
                    if *to_host { HOST } else { device },
                    stream,
                ),
                Operation::Barrier | Operation::Unmap { .. } => Err(lacking("such command")),
            }
        })
    }

    fn call_back(&self, event: &Event, calls: &'static AtomicU32) -> Result<()> {
        unsafe extern "C" fn count(calls: *mut c_void) {
            // SAFETY: this is the counter below, which lives for good.
            unsafe { &*calls.cast::<AtomicU32>() }.fetch_add(1, Ordering::SeqCst);
        }
        // The event's stream is in order, so the function runs after the event's command.
        // SAFETY: the stream is live, and the function takes such data.
        let launch = |Stream { api, stream }| unsafe {
            api.cuLaunchHostFunc(stream, Some(count), calls.as_ptr().cast())
        };
        enqueue(event.queue(), Order::default(), launch).map(drop)
    }
}
