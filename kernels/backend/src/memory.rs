//! Allocations of every kind, and the host's safe view of those that it can address.
#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::any::Any;
use std::rc::Rc;
use std::sync::atomic::{AtomicU32, AtomicU64};

use serde::{Deserialize, Serialize};

use super::device::named;
use super::handle::downcast;
use super::{Address, Backend, Context, Error, Pitched, Queue, Result};
use crate::trace;

const HOST_ATOMICS: &str = "the host's own atomic operations";

named! {
    MemoryKind {
        /// Only the device can address it
        Device = "device",
        /// Pinned on the host, where the device can address it
        Host = "host",
        /// Moves between host and device
        Shared = "shared",
        /// From the process's heap, unknown to the driver
        Plain = "plain",
        /// An OpenCL buffer
        Buffer = "buffer",
        /// Part of an OpenCL buffer
        SubBuffer = "sub-buffer",
    }
}

impl MemoryKind {
    pub fn is_buffer(self) -> bool {
        matches!(self, Self::Buffer | Self::SubBuffer)
    }

    pub fn host_can_address(self) -> bool {
        matches!(self, Self::Host | Self::Shared | Self::Plain)
    }
}

/// What a driver says of an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PointerInfo {
    /// [`MemoryKind::Plain`] for an address that the driver does not know.
    pub kind: MemoryKind,
    /// The device that owns the allocation, where the API promises to name one.
    pub device: Option<usize>,
    /// The allocation's first address and its size, where the API promises them.
    pub range: Option<(usize, usize)>,
}

impl PointerInfo {
    pub(super) const PLAIN: Self = Self {
        kind: MemoryKind::Plain,
        device: None,
        range: None,
    };
}

/// An allocation.
#[derive(Clone)]
pub struct Memory(Rc<Parts>);

struct Parts {
    native: Box<dyn Any>,
    parent: Option<Address>,
    context: Context,
    device: usize,
    kind: MemoryKind,
    address: usize,
    size: usize,
}

impl Memory {
    /// `address` is 0 for a buffer.
    ///
    /// # Safety
    /// If the host can address `kind`, then `size` bytes at `address` must be readable and writable
    /// until `native` is dropped.
    pub(super) unsafe fn new(
        context: &Context,
        device: usize,
        kind: MemoryKind,
        address: usize,
        size: usize,
        native: impl Any,
    ) -> Self {
        let (native, context) = (Box::new(native), context.clone());
        Self(Rc::new(Parts {
            native,
            parent: None,
            context,
            device,
            kind,
            address,
            size,
        }))
    }

    /// Memory from the process's heap.
    pub(super) fn plain(context: &Context, device: usize, size: usize) -> Result<Self> {
        let block = PlainMemory::new(size)?;
        trace::plain_memory(block.address(), size);
        // SAFETY: the block owns `size` bytes at its address.
        Ok(unsafe {
            Self::new(
                context,
                device,
                MemoryKind::Plain,
                block.address(),
                size,
                block,
            )
        })
    }

    /// A sub-buffer that begins at `parent`.
    pub(super) fn within(parent: Address, size: usize, native: impl Any) -> Self {
        Self(Rc::new(Parts {
            native: Box::new(native),
            context: parent.memory.context().clone(),
            device: parent.memory.device(),
            parent: Some(parent),
            kind: MemoryKind::SubBuffer,
            address: 0,
            size,
        }))
    }

    /// The same memory from `offset` on, which a kernel gets as a pointer into it. Not for buffers.
    pub fn tail(&self, offset: usize) -> Self {
        assert!(!self.kind().is_buffer() && offset < self.size());
        let (address, size) = (self.address() + offset, self.size() - offset);
        let (context, whole) = (self.context(), self.clone());
        // SAFETY: the bytes are part of the whole, which lives as long as this does.
        unsafe { Self::new(context, self.device(), self.kind(), address, size, whole) }
    }

    pub fn context(&self) -> &Context {
        &self.0.context
    }

    /// The device for which it was allocated.
    pub fn device(&self) -> usize {
        self.0.device
    }

    pub fn kind(&self) -> MemoryKind {
        self.0.kind
    }

    pub fn size(&self) -> usize {
        self.0.size
    }

    /// Its first address; 0 for a buffer, which has none.
    pub fn address(&self) -> usize {
        self.0.address
    }

    /// Where a sub-buffer begins in its buffer.
    pub fn parent(&self) -> Option<&Address> {
        self.0.parent.as_ref()
    }

    pub fn at(&self, offset: usize) -> Address {
        Address {
            memory: self.clone(),
            offset,
        }
    }

    pub fn pitched(&self, offset: usize, pitch: usize) -> Pitched {
        Pitched {
            start: self.at(offset),
            pitch,
        }
    }

    /// Direct access, which waits for no queue. `None` if the host cannot address the memory.
    pub fn host_view(&self) -> Option<HostView<'_>> {
        self.kind().host_can_address().then_some(HostView(self))
    }

    pub(super) fn native<T: Any>(&self) -> &T {
        downcast(&*self.0.native)
    }
}

impl PartialEq for Memory {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

/// The host's access to memory. A device may write it too, so no slice of it is ever handed out.
/// Every method panics outside the allocation.
#[derive(Clone, Copy)]
pub struct HostView<'a>(&'a Memory);

impl<'a> HostView<'a> {
    fn pointer(self, offset: usize, size: usize) -> *mut u8 {
        assert!(offset <= self.0.size() && size <= self.0.size() - offset);
        (self.0.address() + offset) as *mut u8
    }

    pub fn read(self, offset: usize, bytes: &mut [u8]) {
        let from = self.pointer(offset, bytes.len());
        trace::host_read(from as usize, bytes);
        // SAFETY: the range is inside the allocation, of which no slice exists.
        unsafe { from.copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) }
    }

    pub fn write(self, offset: usize, bytes: &[u8]) {
        let to = self.pointer(offset, bytes.len());
        trace::host_write(to as usize, bytes);
        // SAFETY: as in `read`.
        unsafe { to.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) }
    }

    pub fn atomic_u32(self, offset: usize) -> &'a AtomicU32 {
        trace::cannot_repeat(HOST_ATOMICS);
        let word = self.pointer(offset, 4).cast::<u32>();
        assert!(word.is_aligned());
        // SAFETY: the word is aligned, and inside an allocation that outlives the borrow.
        unsafe { AtomicU32::from_ptr(word) }
    }

    pub fn atomic_u64(self, offset: usize) -> &'a AtomicU64 {
        trace::cannot_repeat(HOST_ATOMICS);
        let word = self.pointer(offset, 8).cast::<u64>();
        assert!(word.is_aligned());
        // SAFETY: as in `atomic_u32`.
        unsafe { AtomicU64::from_ptr(word) }
    }
}

/// The first step of every [`Backend::write`]: validates it, and does it if the host can address
/// the memory. Otherwise it returns a copy of the bytes, which lasts until the queue is finished.
pub(super) fn write_directly(
    backend: &dyn Backend,
    queue: &Queue,
    to: &Address,
    bytes: &[u8],
) -> Result<Option<*const u8>> {
    to.require(bytes.len())?;
    let Some(view) = to.memory.host_view() else {
        queue.hold(&to.memory);
        return Ok(Some(queue.stage(bytes)));
    };
    if queue.uses(&to.memory) {
        backend.finish(queue)?;
    }
    view.write(to.offset, bytes);
    Ok(None)
}

/// The first step of every [`Backend::read`]: validates it, and does it if the host can address
/// the memory. Returns whether it did.
pub(super) fn read_directly(
    backend: &dyn Backend,
    queue: &Queue,
    from: &Address,
    bytes: &mut [u8],
) -> Result<bool> {
    from.require(bytes.len())?;
    trace::receiver(bytes);
    let Some(view) = from.memory.host_view() else {
        return Ok(false);
    };
    if queue.is_busy() {
        backend.finish(queue)?;
    }
    view.read(from.offset, bytes);
    Ok(true)
}

/// A block of the process's heap.
pub struct PlainMemory {
    address: usize,
    layout: Layout,
}

impl PlainMemory {
    pub fn new(size: usize) -> Result<Self> {
        let refused = || Error::TooLarge(format!("the host cannot allocate {size} bytes"));
        let layout = Layout::from_size_align(size.max(1), 128).map_err(|_| refused())?;
        // SAFETY: the layout is not empty.
        let address = unsafe { alloc::alloc_zeroed(layout) } as usize;
        if address == 0 {
            return Err(refused());
        }
        Ok(Self { address, layout })
    }

    pub fn address(&self) -> usize {
        self.address
    }
}

impl Drop for PlainMemory {
    fn drop(&mut self) {
        // SAFETY: `new` allocated this address with this layout.
        unsafe { alloc::dealloc(self.address as *mut u8, self.layout) }
    }
}
