//! CUDA's device, pinned and managed memory: allocation, queries, copies and fills.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_uint, c_void};

use super::queue::{self, CudaContext, Object, Scoped, Stream};
use super::raw::*;
use crate::ffi::failed_with;
use crate::{
    Address, Command, Context, Error, Memory, MemoryKind, Pitched, PointerInfo, Queue, Result,
};

pub fn allocate(context: &Context, device: usize, kind: MemoryKind, size: usize) -> Result<Memory> {
    let scoped = Scoped::of(context);
    let free_on_device = |api: &Table, pointer: *mut c_void| {
        // SAFETY: only the allocation's owner calls this.
        unsafe { api.cuMemFree_v2(pointer as CUdeviceptr) }
    };
    // SAFETY: `create` passes a place for an address, which has 64 bits on host and device alike.
    let native = unsafe {
        match kind {
            MemoryKind::Device => Object::create(scoped, free_on_device, |api, out| {
                api.cuMemAlloc_v2(out.cast(), size)
            }),
            MemoryKind::Host => Object::create(scoped, Table::cuMemFreeHost, |api, out| {
                api.cuMemHostAlloc(
                    out,
                    size,
                    CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP,
                )
            }),
            MemoryKind::Shared => Object::create(scoped, free_on_device, |api, out| {
                require_free(api, size)?;
                api.cuMemAllocManaged(out.cast(), size, CU_MEM_ATTACH_GLOBAL)
            }),
            MemoryKind::Plain => return Memory::plain(context, device, size),
            _ => Err(Error::Unsupported("CUDA has no buffers".into())),
        }
    }?;
    // SAFETY: the driver gave `size` bytes, which the host can use if they are pinned or managed.
    Ok(unsafe { Memory::new(context, device, kind, native.handle as usize, size, native) })
}

/// The driver grants more managed memory than the card has, and using it can hang the card.
fn require_free(api: &Table, size: usize) -> Result<()> {
    let (mut free, mut total) = (0, 0);
    // SAFETY: both places hold a size.
    unsafe { api.cuMemGetInfo_v2(&mut free, &mut total) }?;
    if size > free {
        return Err(Error::TooLarge(format!(
            "{size} bytes of shared memory are more than the {free} free"
        )));
    }
    Ok(())
}

/// Uses the plural query, which unlike the singular one accepts a plain pointer.
pub fn pointer_info(context: &Context, address: usize) -> Result<PointerInfo> {
    let api = Scoped::of(context).enter()?;
    let (mut memory_type, mut managed, mut ordinal): (CUmemorytype, c_uint, c_int) = (0, 0, -1);
    let (mut start, mut size): (CUdeviceptr, usize) = (0, 0);
    let (mut attributes, mut values): (Vec<_>, Vec<*mut c_void>) = [
        (
            CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
            (&raw mut memory_type).cast::<c_void>(),
        ),
        (CU_POINTER_ATTRIBUTE_IS_MANAGED, (&raw mut managed).cast()),
        (
            CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
            (&raw mut ordinal).cast(),
        ),
        (
            CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
            (&raw mut start).cast(),
        ),
        (CU_POINTER_ATTRIBUTE_RANGE_SIZE, (&raw mut size).cast()),
    ]
    .into_iter()
    .unzip();
    let count = attributes.len() as c_uint;
    // SAFETY: each attribute has a place of its type.
    unsafe {
        api.cuPointerGetAttributes(
            count,
            attributes.as_mut_ptr(),
            values.as_mut_ptr(),
            address as _,
        )
    }?;
    let kind = match memory_type {
        _ if managed != 0 => MemoryKind::Shared,
        CU_MEMORYTYPE_HOST => MemoryKind::Host,
        CU_MEMORYTYPE_DEVICE => MemoryKind::Device,
        _ => return Ok(PointerInfo::PLAIN),
    };
    Ok(PointerInfo {
        kind,
        device: ordinal.try_into().ok(),
        range: Some((start as usize, size)),
    })
}

pub fn native_call(queue: &Queue, command: &Command) -> Result<Option<&'static str>> {
    let max_pitch = queue.context().native::<CudaContext>().max_pitch;
    match command {
        Command::Copy { .. } => Ok(Some("cuMemcpyAsync")),
        Command::Copy2d { src, dst, .. } => {
            Ok((src.pitch.max(dst.pitch) <= max_pitch).then_some("cuMemcpy2DAsync"))
        }
        Command::Fill { dst, pattern, .. } => fill_call(
            ["cuMemsetD8Async", "cuMemsetD16Async", "cuMemsetD32Async"],
            dst,
            0,
            pattern,
        ),
        Command::Fill2d { dst, pattern, .. } => {
            let calls = [
                "cuMemsetD2D8Async",
                "cuMemsetD2D16Async",
                "cuMemsetD2D32Async",
            ];
            Ok(
                fill_call(calls, &dst.start, dst.pitch, pattern)?
                    .filter(|_| dst.pitch <= max_pitch),
            )
        }
        Command::Launch(_) | Command::Marker => Ok(None),
    }
}

/// Which of the `calls` for patterns of 1, 2 and 4 bytes fits.
fn fill_call(
    calls: [&'static str; 3],
    dst: &Address,
    pitch: usize,
    pattern: &[u8],
) -> Result<Option<&'static str>> {
    if dst.memory.kind() == MemoryKind::Plain {
        return Err(Error::Unsupported(
            "CUDA does not promise to fill plain memory".into(),
        ));
    }
    let aligned =
        dst.address().is_multiple_of(pattern.len()) && pitch.is_multiple_of(pattern.len());
    let index = [1, 2, 4].iter().position(|&size| size == pattern.len());
    Ok(index.filter(|_| aligned).map(|index| calls[index]))
}

fn pointer(place: &Address) -> CUdeviceptr {
    place.address() as CUdeviceptr
}

/// Enqueues an admitted copy or fill that has a [`native_call`].
pub fn issue(queue: &Queue, on: Stream, command: &Command) -> Result<()> {
    let Stream { api, stream } = on;
    // SAFETY: an admitted command stays inside memory that its queue keeps alive.
    unsafe {
        match *command {
            Command::Copy {
                ref src,
                ref dst,
                size,
            } => api.cuMemcpyAsync(pointer(dst), pointer(src), size, stream),
            Command::Copy2d {
                ref src,
                ref dst,
                width,
                height,
            } => copy2d(on, &describe_copy(queue.context(), src, dst, width, height)),
            Command::Fill {
                ref dst,
                ref pattern,
                size,
            } => fill(on, pointer(dst), pattern, size / pattern.len()),
            Command::Fill2d {
                ref dst,
                ref pattern,
                width,
                height,
            } => fill2d(on, dst, pattern, width / pattern.len(), height),
            Command::Launch(_) | Command::Marker => unreachable!("this is no copy or fill"),
        }
    }
}

fn describe_copy(
    context: &Context,
    src: &Pitched,
    dst: &Pitched,
    width: usize,
    height: usize,
) -> CUDA_MEMCPY2D {
    let memory_type = |memory: &Memory| match memory.kind() {
        MemoryKind::Host | MemoryKind::Plain => CU_MEMORYTYPE_HOST,
        MemoryKind::Device if memory.context() == context => CU_MEMORYTYPE_DEVICE,
        _ => CU_MEMORYTYPE_UNIFIED,
    };
    // The driver ignores the pointer that a side's type does not call for.
    CUDA_MEMCPY2D {
        srcMemoryType: memory_type(&src.start.memory),
        srcHost: src.start.address() as _,
        srcDevice: pointer(&src.start),
        srcPitch: src.pitch,
        dstMemoryType: memory_type(&dst.start.memory),
        dstHost: dst.start.address() as _,
        dstDevice: pointer(&dst.start),
        dstPitch: dst.pitch,
        WidthInBytes: width,
        Height: height,
        ..CUDA_MEMCPY2D::default()
    }
}

/// Within a device, the driver may refuse pitches that `cuMemAllocPitch` did not choose. Its
/// unaligned copy takes them, but has no stream.
///
/// # Safety
/// Both sides hold the rows, and live until the copy is complete.
unsafe fn copy2d(Stream { api, stream }: Stream, copy: &CUDA_MEMCPY2D) -> Result<()> {
    let on_device = ![copy.srcMemoryType, copy.dstMemoryType].contains(&CU_MEMORYTYPE_HOST);
    // SAFETY: the caller vouches for the memory.
    unsafe {
        let result = api.cuMemcpy2DAsync_v2(copy, stream);
        if !(on_device && failed_with(&result, CUDA_ERROR_INVALID_VALUE)) {
            return result;
        }
        api.cuStreamSynchronize(stream)?;
        api.cuMemcpy2DUnaligned_v2(copy)?;
        api.cuCtxSynchronize()
    }
}

/// # Safety
/// `dst` holds `count` patterns, and lives until the fill is complete.
unsafe fn fill(
    Stream { api, stream }: Stream,
    dst: CUdeviceptr,
    pattern: &[u8],
    count: usize,
) -> Result<()> {
    // SAFETY: the caller vouches for the memory.
    unsafe {
        match *pattern {
            [a] => api.cuMemsetD8Async(dst, a, count, stream),
            [a, b] => api.cuMemsetD16Async(dst, u16::from_le_bytes([a, b]), count, stream),
            [a, b, c, d] => {
                api.cuMemsetD32Async(dst, u32::from_le_bytes([a, b, c, d]), count, stream)
            }
            _ => unreachable!("CUDA has no call for this pattern"),
        }
    }
}

/// # Safety
/// `rows` hold `height` rows of `count` patterns, and live until the fill is complete.
unsafe fn fill2d(
    Stream { api, stream }: Stream,
    rows: &Pitched,
    pattern: &[u8],
    count: usize,
    height: usize,
) -> Result<()> {
    let (dst, pitch) = (pointer(&rows.start), rows.pitch);
    // SAFETY: the caller vouches for the memory.
    unsafe {
        match *pattern {
            [a] => api.cuMemsetD2D8Async(dst, pitch, a, count, height, stream),
            [a, b] => api.cuMemsetD2D16Async(
                dst,
                pitch,
                u16::from_le_bytes([a, b]),
                count,
                height,
                stream,
            ),
            [a, b, c, d] => api.cuMemsetD2D32Async(
                dst,
                pitch,
                u32::from_le_bytes([a, b, c, d]),
                count,
                height,
                stream,
            ),
            _ => unreachable!("CUDA has no call for this pattern"),
        }
    }
}

/// Enqueues a write from what `write_directly` staged.
pub fn write(queue: &Queue, to: &Address, staged: *const u8, size: usize) -> Result<()> {
    let stream = queue::stream(queue);
    // SAFETY: the queue keeps `size` bytes alive on both sides.
    unsafe {
        stream
            .enter()?
            .cuMemcpyHtoDAsync_v2(pointer(to), staged.cast(), size, stream.handle)
    }
}

pub fn read(queue: &Queue, from: &Address, bytes: &mut [u8]) -> Result<()> {
    from.require(bytes.len())?;
    let (stream, to) = (queue::stream(queue), bytes.as_mut_ptr().cast());
    // SAFETY: both sides are that long, and the queue is finished before they are let go.
    unsafe {
        stream
            .enter()?
            .cuMemcpyDtoHAsync_v2(to, pointer(from), bytes.len(), stream.handle)
    }?;
    queue::finish(queue)
}
