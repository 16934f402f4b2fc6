//! Allocations, pointer queries, and copies and fills.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use super::queue::Stream;
use super::raw::{self, Table, before_6, from_6};
use super::{Hip, Owned, device};
use crate::ffi::output;
use crate::memory::{read_directly, write_directly};
use crate::streams::Streams;
use crate::{
    Address, Backend, Command, Context, Error, Memory, MemoryKind, PointerInfo, Queue, Result,
};

pub fn allocate(
    hip: &Hip,
    context: &Context,
    device: usize,
    kind: MemoryKind,
    size: usize,
) -> Result<Memory> {
    context.require(device)?;
    // Coherent memory is fine-grained, which atomics with the host need.
    let pinned = raw::hipHostMallocPortable | raw::hipHostMallocMapped | raw::hipHostMallocCoherent;
    // SAFETY: each call writes one pointer.
    let allocation = unsafe {
        match kind {
            MemoryKind::Plain => return Memory::plain(context, device, size),
            MemoryKind::Device => hip.current(device).memory(size),
            MemoryKind::Host => hip.own(device, Table::hipHostFree, |api, out| {
                api.hipHostMalloc(out, size, pinned)
            }),
            MemoryKind::Shared => hip.own(device, Table::hipFree, |api, out| {
                api.hipMallocManaged(out, size, raw::hipMemAttachGlobal)
            }),
            MemoryKind::Buffer | MemoryKind::SubBuffer => {
                Err(Error::Unsupported("HIP has no buffers".into()))
            }
        }
    }?;
    // SAFETY: the allocation owns `size` bytes at its pointer.
    Ok(unsafe {
        Memory::new(
            context,
            device,
            kind,
            allocation.handle as usize,
            size,
            allocation,
        )
    })
}

fn pointer(place: &Address) -> *mut c_void {
    place.address() as *mut c_void
}

pub fn pointer_info(hip: &Hip, context: &Context, place: &Address) -> Result<PointerInfo> {
    let (api, old) = (hip.on(context.devices()[0])?, hip.runtime.major < 6);
    let plain = PointerInfo::PLAIN;
    // SAFETY: any address may be asked about.
    let found = match output(Default::default(), |out| unsafe {
        api.hipPointerGetAttributes(out, pointer(place))
    }) {
        // ROCm 5 refuses an address that it does not know; later ones call it unregistered.
        Err(error) if old && error.is(raw::hipErrorInvalidValue) => {
            return Ok(plain);
        }
        other => other?,
    };
    let (host, device) = match old {
        true => (before_6::hipMemoryTypeHost, before_6::hipMemoryTypeDevice),
        false => (from_6::hipMemoryTypeHost, from_6::hipMemoryTypeDevice),
    };
    if found.isManaged != 0 {
        return Ok(PointerInfo {
            kind: MemoryKind::Shared,
            ..plain
        });
    } else if found.r#type == host {
        return Ok(PointerInfo {
            kind: MemoryKind::Host,
            ..plain
        });
    } else if found.r#type != device {
        return Ok(plain);
    }
    let (mut base, mut size) = (null_mut(), 0);
    // SAFETY: the address is in device memory.
    unsafe { api.hipMemGetAddressRange(&raw mut base, &raw mut size, pointer(place)) }?;
    Ok(PointerInfo {
        kind: MemoryKind::Device,
        device: usize::try_from(found.device).ok(),
        range: Some((base as usize, size)),
    })
}

/// # Safety
/// Both sides have `size` bytes, and stay alive until the stream is synchronised.
unsafe fn copy(stream: &Owned, dst: *mut c_void, src: *const c_void, size: usize) -> Result<()> {
    // SAFETY: the caller vouches for the memory, and the runtime finds the direction.
    unsafe {
        stream
            .api()?
            .hipMemcpyAsync(dst, src, size, raw::hipMemcpyDefault, stream.handle)
    }
}

pub fn write(hip: &Hip, queue: &Queue, to: &Address, bytes: &[u8]) -> Result<()> {
    let Some(staged) = write_directly(hip, queue, to, bytes)? else {
        return Ok(());
    };
    // SAFETY: the queue holds both sides.
    unsafe {
        copy(
            &queue.native::<Stream>().stream,
            pointer(to),
            staged.cast(),
            bytes.len(),
        )
    }
}

pub fn read(hip: &Hip, queue: &Queue, from: &Address, bytes: &mut [u8]) -> Result<()> {
    if read_directly(hip, queue, from, bytes)? {
        return Ok(());
    }
    let stream = &queue.native::<Stream>().stream;
    // SAFETY: both sides are borrowed until the queue is finished.
    let copied = unsafe {
        copy(
            stream,
            bytes.as_mut_ptr().cast(),
            pointer(from),
            bytes.len(),
        )
    };
    copied.and(hip.finish(queue))
}

pub fn native_call(hip: &Hip, queue: &Queue, command: &Command) -> Result<Option<&'static str>> {
    let fills = matches!(command, Command::Fill { .. } | Command::Fill2d { .. });
    if fills
        && command
            .memory()
            .any(|memory| memory.kind() == MemoryKind::Plain)
    {
        return Err(Error::Unsupported("HIP does not fill plain memory".into()));
    }
    let allowed =
        |pitch: usize| {
            Ok(pitch as u64
                <= device::attribute(hip, queue.device(), raw::hipDeviceAttributeMaxPitch)?)
        };
    Ok(match command {
        Command::Copy { .. } => Some("hipMemcpyAsync"),
        Command::Copy2d { src, dst, .. } => {
            allowed(src.pitch.max(dst.pitch))?.then_some("hipMemcpy2DAsync")
        }
        Command::Fill { dst, pattern, .. } => match pattern.len() {
            size if !dst.address().is_multiple_of(size) => None,
            1 => Some("hipMemsetD8Async"),
            2 => Some("hipMemsetD16Async"),
            4 => Some("hipMemsetD32Async"),
            _ => None,
        },
        Command::Fill2d { dst, pattern, .. } => {
            (pattern.len() == 1 && allowed(dst.pitch)?).then_some("hipMemset2DAsync")
        }
        Command::Launch(_) => Some("hipModuleLaunchKernel"),
        Command::Marker => Some("hipEventRecord"),
    })
}

/// Enqueues a copy or a fill for which [`native_call`] named a call.
pub fn enqueue(stream: &Owned, command: &Command) -> Result<()> {
    let (api, on) = (stream.api()?, stream.handle);
    // SAFETY: the command stays inside memory that the queue holds.
    unsafe {
        match command {
            Command::Copy { src, dst, size } => copy(stream, pointer(dst), pointer(src), *size),
            Command::Copy2d {
                src,
                dst,
                width,
                height,
            } => {
                let (to, from, kind) = (
                    pointer(&dst.start),
                    pointer(&src.start),
                    raw::hipMemcpyDefault,
                );
                api.hipMemcpy2DAsync(to, dst.pitch, from, src.pitch, *width, *height, kind, on)
            }
            Command::Fill { dst, pattern, size } => match pattern[..] {
                [byte] => api.hipMemsetD8Async(pointer(dst), byte, *size, on),
                [a, b] => {
                    api.hipMemsetD16Async(pointer(dst), u16::from_ne_bytes([a, b]), size / 2, on)
                }
                [a, b, c, d] => api.hipMemsetD32Async(
                    pointer(dst),
                    c_int::from_ne_bytes([a, b, c, d]),
                    size / 4,
                    on,
                ),
                _ => unreachable!("other patterns are composed"),
            },
            Command::Fill2d {
                dst,
                pattern,
                width,
                height,
            } => api.hipMemset2DAsync(
                pointer(&dst.start),
                dst.pitch,
                pattern[0].into(),
                *width,
                *height,
                on,
            ),
            Command::Launch(_) | Command::Marker => unreachable!("these are no copies or fills"),
        }
    }
}
