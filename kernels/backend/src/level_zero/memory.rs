//! Allocations, who may touch them, and copies and fills.

use std::ffi::c_void;
use std::ptr::null_mut;

use super::queue::{Slot, context_handle};
use super::raw::{self, Table};
use super::{LevelZero, structure};
use crate::ffi::output;
use crate::memory::read_directly;
use crate::{
    Address, Backend, Command, Context, Error, Memory, MemoryKind, Pitched, PointerInfo, Queue,
    Result,
};

pub const ALIGNMENT: usize = 128;
/// The most that one copy of [`write`] or [`read`] moves.
const STAGING_SIZE: usize = 64 << 20;

struct Allocation {
    api: &'static Table,
    context: raw::ze_context_handle_t,
    pointer: *mut c_void,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: the context outlives its memory, and queues hold the memory that they use.
        let _ = unsafe { self.api.zeMemFree(self.context, self.pointer) };
    }
}

pub fn allocate(
    backend: &LevelZero,
    context: &Context,
    device: usize,
    kind: MemoryKind,
    size: usize,
) -> Result<Memory> {
    context.require(device)?;
    if kind == MemoryKind::Plain {
        return Memory::plain(context, device, size);
    }
    let (api, owner, target) = (
        backend.api,
        context_handle(context),
        backend.devices[device].handle,
    );
    let on_device = structure!(ze_device_mem_alloc_desc_t: ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC);
    let on_host = structure!(ze_host_mem_alloc_desc_t: ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC);
    // SAFETY: the device is the context's, and the descriptions have their types set.
    let pointer = output(null_mut(), |out| unsafe {
        match kind {
            MemoryKind::Device => {
                api.zeMemAllocDevice(owner, &on_device, size, ALIGNMENT, target, out)
            }
            MemoryKind::Host => api.zeMemAllocHost(owner, &on_host, size, ALIGNMENT, out),
            MemoryKind::Shared => {
                api.zeMemAllocShared(owner, &on_device, &on_host, size, ALIGNMENT, target, out)
            }
            _ => Err(Error::Unsupported("Level Zero has no buffers".into())),
        }
    })?;
    let allocation = Allocation {
        api,
        context: owner,
        pointer,
    };
    // SAFETY: the allocation owns `size` bytes at the pointer.
    Ok(unsafe { Memory::new(context, device, kind, pointer as usize, size, allocation) })
}

fn pointer(place: &Address) -> *mut c_void {
    place.address() as *mut c_void
}

pub fn pointer_info(
    backend: &LevelZero,
    context: &Context,
    place: &Address,
) -> Result<PointerInfo> {
    let (api, context, mut owner) = (backend.api, context_handle(context), null_mut());
    let blank = structure!(
        ze_memory_allocation_properties_t: ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES
    );
    // SAFETY: any address may be asked about.
    let properties = output(blank, |out| unsafe {
        api.zeMemGetAllocProperties(context, pointer(place), out, &raw mut owner)
    })?;
    let kind = match properties.r#type {
        raw::ZE_MEMORY_TYPE_DEVICE => MemoryKind::Device,
        raw::ZE_MEMORY_TYPE_HOST => MemoryKind::Host,
        raw::ZE_MEMORY_TYPE_SHARED => MemoryKind::Shared,
        _ => return Ok(PointerInfo::PLAIN),
    };
    let (mut base, mut size) = (null_mut(), 0);
    // SAFETY: the address is in an allocation of the context.
    unsafe { api.zeMemGetAddressRange(context, pointer(place), &raw mut base, &raw mut size) }?;
    let device = backend
        .devices
        .iter()
        .position(|device| device.handle == owner);
    let device = device.filter(|_| kind != MemoryKind::Host);
    Ok(PointerInfo {
        kind,
        device,
        range: Some((base as usize, size)),
    })
}

/// Device memory is written through host memory, the one source that the API promises.
pub fn write(backend: &LevelZero, queue: &Queue, to: &Address, bytes: &[u8]) -> Result<()> {
    if to.memory.kind().host_can_address() {
        return crate::memory::write_directly(backend, queue, to, bytes).map(drop);
    }
    to.require(bytes.len())?;
    for (offset, part) in (to.offset..)
        .step_by(STAGING_SIZE)
        .zip(bytes.chunks(STAGING_SIZE))
    {
        let src = staging(backend, queue, part.len())?;
        write(backend, queue, &src, part)?;
        let copy = Command::Copy {
            src,
            dst: to.memory.at(offset),
            size: part.len(),
        };
        backend.submit(queue, &copy, Default::default())?;
    }
    Ok(())
}

pub fn read(backend: &LevelZero, queue: &Queue, from: &Address, bytes: &mut [u8]) -> Result<()> {
    if read_directly(backend, queue, from, bytes)? {
        return Ok(());
    }
    let dst = staging(backend, queue, bytes.len().min(STAGING_SIZE))?;
    for (offset, part) in (from.offset..)
        .step_by(STAGING_SIZE)
        .zip(bytes.chunks_mut(STAGING_SIZE))
    {
        let copy = Command::Copy {
            src: from.memory.at(offset),
            dst: dst.clone(),
            size: part.len(),
        };
        backend.submit(queue, &copy, Default::default())?;
        read(backend, queue, &dst, part)?;
    }
    Ok(())
}

fn staging(backend: &LevelZero, queue: &Queue, size: usize) -> Result<Address> {
    Ok(allocate(
        backend,
        queue.context(),
        queue.device(),
        MemoryKind::Host,
        size,
    )?
    .at(0))
}

pub fn native_call(
    backend: &LevelZero,
    queue: &Queue,
    command: &Command,
) -> Result<Option<&'static str>> {
    for memory in command.memory() {
        if let Some(why) = out_of_reach(backend, queue, command, memory)? {
            return Err(Error::Unsupported(why.into()));
        }
    }
    Ok(match command {
        Command::Copy { .. } => Some("zeCommandListAppendMemoryCopy"),
        Command::Copy2d {
            src, dst, height, ..
        } => {
            let fits = [src.pitch, dst.pitch, *height]
                .into_iter()
                .all(|size| u32::try_from(size).is_ok());
            fits.then_some("zeCommandListAppendMemoryCopyRegion")
        }
        Command::Fill { dst, pattern, .. } => {
            let (size, most) = (
                pattern.len(),
                backend.devices[queue.device()].engine()?.max_pattern,
            );
            let fits = size.is_power_of_two() && size <= most && dst.address().is_multiple_of(size);
            fits.then_some("zeCommandListAppendMemoryFill")
        }
        Command::Fill2d { .. } => None,
        Command::Launch(_) => Some("zeCommandListAppendLaunchKernel"),
        Command::Marker => Some("zeCommandListAppendBarrier"),
    })
}

/// Why the queue's device is not promised to reach `memory`, if it is not.
fn out_of_reach(
    backend: &LevelZero,
    queue: &Queue,
    command: &Command,
    memory: &Memory,
) -> Result<Option<&'static str>> {
    let device = &backend.devices[queue.device()];
    let has = |capabilities: u32| capabilities & raw::ZE_MEMORY_ACCESS_CAP_FLAG_RW != 0;
    let (reaches, why) = match memory.kind() {
        MemoryKind::Plain => {
            // The specification is silent on copies, but SYCL relies on them with Intel's driver.
            let copies = matches!(command, Command::Copy { .. } | Command::Copy2d { .. });
            let reaches =
                copies && device.is_intel()? || has(device.access()?.sharedSystemAllocCapabilities);
            (reaches, "the device does not claim to reach plain memory")
        }
        _ if memory.context() != queue.context() => (false, "the memory is another context's"),
        MemoryKind::Device if memory.device() != queue.device() => (
            device.peering(&backend.devices[memory.device()])?.access,
            "the device does not claim to reach its peer's memory",
        ),
        MemoryKind::Shared if memory.device() != queue.device() => (
            has(device.access()?.sharedCrossDeviceAllocCapabilities),
            "the device does not claim to reach another's shared memory",
        ),
        _ => return Ok(None),
    };
    Ok((!reaches).then_some(why))
}

/// Appends a copy, a fill or a marker for which [`native_call`] named a call.
pub fn append(api: &Table, queue: &Queue, command: &Command, slot: Slot) -> Result<()> {
    let Slot {
        list,
        signal,
        count,
        waits,
    } = slot;
    // SAFETY: the command stays inside memory that the device reaches and that the queue holds. The
    // events are of the list's context, and `native_call` saw that the sizes fit.
    unsafe {
        match command {
            Command::Copy { src, dst, size } => api.zeCommandListAppendMemoryCopy(
                list,
                pointer(dst),
                pointer(src),
                *size,
                signal,
                count,
                waits,
            ),
            Command::Copy2d {
                src,
                dst,
                width,
                height,
            } => {
                // A depth of 0 makes it two-dimensional.
                let (width, height) = (*width as u32, *height as u32);
                let region = raw::ze_copy_region_t {
                    width,
                    height,
                    ..Default::default()
                };
                let side = |rows: &Pitched| (pointer(&rows.start), rows.pitch as u32);
                let ((dst, dst_pitch), (src, src_pitch)) = (side(dst), side(src));
                api.zeCommandListAppendMemoryCopyRegion(
                    list, dst, &region, dst_pitch, 0, src, &region, src_pitch, 0, signal, count,
                    waits,
                )
            }
            Command::Fill { dst, pattern, size } => {
                let (bytes, length) = (queue.stage(pattern).cast(), pattern.len());
                api.zeCommandListAppendMemoryFill(
                    list,
                    pointer(dst),
                    bytes,
                    length,
                    *size,
                    signal,
                    count,
                    waits,
                )
            }
            Command::Marker => api.zeCommandListAppendBarrier(list, signal, count, waits),
            Command::Fill2d { .. } | Command::Launch(_) => unreachable!("these take other routes"),
        }
    }
}
