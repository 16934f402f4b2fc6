//! Ways to order commands beyond in-order queues and wait lists, and the commands that go with them.

use std::sync::atomic::AtomicU32;

use crate::{Address, Backend, Context, Error, Event, Memory, MemoryKind, Order, Queue, Result};

/// A part of [`Scheduling`] that a device may lack, perhaps only for some kinds of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Facility {
    OutOfOrderQueue,
    UserEvent,
    Barrier,
    Callback,
    Copy3d,
    Prefetch,
    Map,
    /// The driver keeps memory and events that are released while commands still use them.
    EarlyRelease,
}

impl Facility {
    pub const ALL: [Self; 8] = [
        Self::OutOfOrderQueue,
        Self::UserEvent,
        Self::Barrier,
        Self::Callback,
        Self::Copy3d,
        Self::Prefetch,
        Self::Map,
        Self::EarlyRelease,
    ];
}

/// Slices of rows. The pitches are in bytes, and the slice pitch is a multiple of the row pitch.
#[derive(Clone)]
pub struct Block {
    pub start: Address,
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

impl Block {
    /// The offset of each row of a region, whose size is in bytes, rows and slices.
    pub fn rows(&self, [_, rows, slices]: [usize; 3]) -> impl Iterator<Item = usize> + use<> {
        let (start, row_pitch, slice_pitch) = (self.start.offset, self.row_pitch, self.slice_pitch);
        (0..slices)
            .flat_map(move |z| (0..rows).map(move |y| start + z * slice_pitch + y * row_pitch))
    }

    /// Where the block starts, as a byte, a row and a slice.
    pub(crate) fn origin(&self) -> [usize; 3] {
        let (slice, rest) = (
            self.start.offset / self.slice_pitch,
            self.start.offset % self.slice_pitch,
        );
        [rest % self.row_pitch, rest / self.row_pitch, slice]
    }

    /// Refuses a region that leaves the memory, and has the queue keep that memory.
    pub(crate) fn admit(&self, queue: &Queue, region: [usize; 3]) -> Result<()> {
        let last = self.rows(region).last().unwrap_or(usize::MAX);
        self.start.memory.at(last).require(region[0])?;
        queue.hold(&self.start.memory);
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    ReadWrite,
    /// The host writes every byte, so the old ones need not arrive.
    Overwrite,
}

/// A request to let the host use a part of some memory.
#[derive(Clone)]
pub struct Mapping {
    pub start: Address,
    pub size: usize,
    pub access: Access,
    pub blocking: bool,
}

#[derive(Clone)]
pub enum Operation {
    /// Waits for its list, or with none for all earlier commands. Later commands wait for it.
    Barrier,
    /// The region is in bytes, rows and slices.
    Copy3d {
        src: Block,
        dst: Block,
        region: [usize; 3],
    },
    /// Moves memory to the queue's device or to the host, and changes none of it.
    Prefetch { memory: Memory, to_host: bool },
    /// Ends a mapping. `view` is what [`Scheduling::map`] gave, and must not be used afterwards.
    Unmap { mapping: Mapping, view: Memory },
}

impl Operation {
    /// Validates it, and has the queue keep what it uses.
    pub(crate) fn admit(&self, queue: &Queue, order: Order) -> Result<()> {
        order.after.iter().for_each(|event| event.keep_for(queue));
        match self {
            Self::Barrier => queue.keep(()),
            Self::Copy3d { src, dst, region } => {
                src.admit(queue, *region).and(dst.admit(queue, *region))?
            }
            Self::Prefetch { memory, .. } | Self::Unmap { view: memory, .. } => queue.hold(memory),
        }
        Ok(())
    }
}

/// Each method needs its [`Facility`]. On an out-of-order queue, a marker with an empty wait list
/// waits for all earlier commands.
pub trait Scheduling {
    fn offers(&self, device: usize, facility: Facility, kind: MemoryKind) -> Result<bool>;

    fn schedule(&self, queue: &Queue, operation: &Operation, order: Order)
    -> Result<Option<Event>>;

    /// Has the driver add 1 to `calls` once the event is complete.
    fn call_back(&self, event: &Event, calls: &'static AtomicU32) -> Result<()>;

    fn out_of_order_queue(&self, _context: &Context, _device: usize) -> Result<Queue> {
        Err(lacking("out-of-order queues"))
    }

    /// An event of the queue's context that only [`Self::complete`] completes. Until then nothing but
    /// events may be released, and no queue that waits for it may be finished or dropped.
    fn user_event(&self, _queue: &Queue) -> Result<Event> {
        Err(lacking("user events"))
    }

    fn complete(&self, _user_event: &Event) -> Result<()> {
        Err(lacking("user events"))
    }

    /// Gives plain memory that is the mapped part, once the call or its event is complete.
    fn map(
        &self,
        _queue: &Queue,
        _mapping: &Mapping,
        _order: Order,
    ) -> Result<(Memory, Option<Event>)> {
        Err(lacking("mappings"))
    }

    /// Stops keeping what the queue's commands use. The caller keeps all of it alive, but for buffers
    /// and events.
    fn let_go(&self, _queue: &Queue) {}

    /// The same driver, with OpenCL's SVM as its device, host and shared memory.
    fn with_svm(&self) -> Result<Box<dyn Backend>> {
        Err(lacking("SVM"))
    }
}

pub(crate) fn lacking(what: &str) -> Error {
    Error::Unsupported(format!("the device has no {what}"))
}
