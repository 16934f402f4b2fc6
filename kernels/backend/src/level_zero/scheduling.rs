//! Level Zero's 3D copies. It has no callbacks, and its prefetch takes no events.

use std::sync::atomic::AtomicU32;

use super::queue::{Slot, append};
use super::{LevelZero, raw};
use crate::ability::lacking;
use crate::{
    Backend, Block, Command, Event, Facility, MemoryKind, Operation, Order, Queue, Result,
    Scheduling,
};

impl Scheduling for LevelZero {
    fn offers(&self, _device: usize, facility: Facility, _kind: MemoryKind) -> Result<bool> {
        Ok(facility == Facility::Copy3d)
    }

    fn schedule(
        &self,
        queue: &Queue,
        operation: &Operation,
        order: Order,
    ) -> Result<Option<Event>> {
        let Operation::Copy3d { src, dst, region } = operation else {
            return Err(lacking("such command"));
        };
        // This refuses memory that the device is not promised to reach.
        let first_byte = Command::Copy {
            src: src.start.clone(),
            dst: dst.start.clone(),
            size: 1,
        };
        self.native_call(queue, &first_byte)?;
        operation.admit(queue, order)?;
        let [width, height, depth] = region.map(|size| size as u32);
        let region = raw::ze_copy_region_t {
            width,
            height,
            depth,
            ..Default::default()
        };
        let side = |it: &Block| {
            (
                it.start.address(),
                it.row_pitch as u32,
                it.slice_pitch as u32,
            )
        };
        let ((dst, dst_row, dst_slice), (src, src_row, src_slice)) = (side(dst), side(src));
        // SAFETY: an admitted operation stays inside memory that its queue keeps alive.
        append(
            queue,
            order,
            |Slot {
                 list,
                 signal,
                 count,
                 waits,
             }| unsafe {
                self.api.zeCommandListAppendMemoryCopyRegion(
                    list, dst as _, &region, dst_row, dst_slice, src as _, &region, src_row,
                    src_slice, signal, count, waits,
                )
            },
        )
    }

    fn call_back(&self, _event: &Event, _calls: &'static AtomicU32) -> Result<()> {
        Err(lacking("callbacks"))
    }
}
