//! The host devices' memory: blocks of the heap, with the rules of separate memories enforced.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::device::{MAX_ALLOCATION, Refusal, SUB_BUFFER_ALIGNMENT};
use super::queue::{HostContext, Work};
use super::raw::{self, Rows};
use crate::{
    Address, Command, Context, Memory, MemoryKind, Pitched, PlainMemory, PointerInfo, Queue, Result,
};

/// A context's live allocations, by their first address.
pub type Allocations = Rc<RefCell<BTreeMap<usize, PointerInfo>>>;

struct Allocation {
    block: PlainMemory,
    listed_in: Allocations,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.listed_in.borrow_mut().remove(&self.block.address());
    }
}

pub fn allocate(context: &Context, device: usize, kind: MemoryKind, size: usize) -> Result<Memory> {
    context.require(device)?;
    Refusal::InvalidSize.unless((1..=MAX_ALLOCATION).contains(&size), "host_allocate")?;
    Refusal::InvalidMemory.unless(kind != MemoryKind::SubBuffer, "host_allocate")?;
    if kind == MemoryKind::Plain {
        return Memory::plain(context, device, size);
    }
    let block = PlainMemory::new(size)?;
    let address = if kind.is_buffer() { 0 } else { block.address() };
    let listed_in = context.native::<HostContext>().allocations.clone();
    let owner = (kind != MemoryKind::Host).then_some(device);
    let info = PointerInfo {
        kind,
        device: owner,
        range: Some((block.address(), size)),
    };
    listed_in.borrow_mut().insert(block.address(), info);
    // SAFETY: the block owns `size` bytes at its address.
    Ok(unsafe {
        Memory::new(
            context,
            device,
            kind,
            address,
            size,
            Allocation { block, listed_in },
        )
    })
}

pub fn sub_buffer(buffer: &Memory, origin: usize, size: usize) -> Result<Memory> {
    buffer.at(origin).require(size)?;
    let fit = buffer.kind() == MemoryKind::Buffer && origin.is_multiple_of(SUB_BUFFER_ALIGNMENT);
    Refusal::InvalidMemory.unless(fit, "host_sub_buffer")?;
    Ok(Memory::within(buffer.at(origin), size, ()))
}

pub fn pointer_info(context: &Context, address: usize) -> PointerInfo {
    let allocations = context.native::<HostContext>().allocations.borrow();
    let below = allocations
        .range(..=address)
        .next_back()
        .map(|(_, info)| *info);
    let around = below.filter(|info| {
        info.range
            .is_some_and(|(start, size)| address < start + size)
    });
    around.unwrap_or(PointerInfo::PLAIN)
}

/// Where the bytes really are, those of a buffer too.
pub fn address(place: &Address) -> usize {
    match place.memory.parent() {
        Some(parent) => address(parent) + place.offset,
        None if place.memory.kind() == MemoryKind::Buffer => {
            place.memory.native::<Allocation>().block.address() + place.offset
        }
        None => place.address(),
    }
}

/// Whether a kernel on `queue` may use `memory`.
pub fn kernel_can_use(queue: &Queue, memory: &Memory) -> bool {
    let peers = &queue.context().native::<HostContext>().peers;
    match memory.kind() {
        MemoryKind::Plain => false,
        MemoryKind::Device if memory.device() != queue.device() => {
            peers.borrow().contains(&memory.device())
        }
        MemoryKind::Device => true,
        _ => memory.context() == queue.context(),
    }
}

/// The work of a copy or fill that was admitted to a queue.
pub fn work(command: &Command) -> Work {
    let line = |place: &Address| Rows {
        address: address(place),
        pitch: 0,
    };
    let rows = |rows: &Pitched| Rows {
        address: address(&rows.start),
        pitch: rows.pitch,
    };
    match command {
        Command::Copy { src, dst, size } => copy(line(src), line(dst), *size, 1),
        Command::Copy2d {
            src,
            dst,
            width,
            height,
        } => copy(rows(src), rows(dst), *width, *height),
        Command::Fill { dst, pattern, size } => fill(line(dst), pattern.clone(), *size, 1),
        Command::Fill2d {
            dst,
            pattern,
            width,
            height,
        } => fill(rows(dst), pattern.clone(), *width, *height),
        Command::Launch(_) | Command::Marker => Box::new(|| Ok(())),
    }
}

/// The work of a write whose two sides the queue keeps alive.
pub fn write(staged: *const u8, to: &Address, size: usize) -> Work {
    let [src, dst] = [staged as usize, address(to)].map(|address| Rows { address, pitch: 0 });
    copy(src, dst, size, 1)
}

pub fn read(from: &Address, bytes: &mut [u8]) -> Result<()> {
    from.require(bytes.len())?;
    let from = address(from) as *const u8;
    // SAFETY: the bytes are inside the allocation, of which no slice exists.
    unsafe { from.copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) };
    Ok(())
}

fn copy(src: Rows, dst: Rows, width: usize, height: usize) -> Work {
    Box::new(move || {
        // SAFETY: the rows were validated, and the queue keeps them until it is finished.
        unsafe { raw::copy(src, dst, width, height) };
        Ok(())
    })
}

fn fill(dst: Rows, pattern: Vec<u8>, width: usize, height: usize) -> Work {
    Box::new(move || {
        // SAFETY: as in `copy`.
        unsafe { raw::fill(dst, &pattern, width, height) };
        Ok(())
    })
}
