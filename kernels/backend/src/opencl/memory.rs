//! OpenCL's buffers, SVM and USM: allocation, queries, copies and fills.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use super::device::{Device, info};
use super::queue::{Enqueue, Object, created, enqueue};
use super::raw::*;
use crate::{
    Address, Command, Context, Error, Memory, MemoryKind, Order, Pitched, PointerInfo, Queue,
    Result,
};

/// The size of the largest type, which is the most that may be asked for.
const ALIGNMENT: cl_uint = 128;

/// An SVM or USM allocation. Its context outlives it.
struct Pointer {
    api: &'static Table,
    context: cl_context,
    address: *mut c_void,
    usm: bool,
}

impl Drop for Pointer {
    fn drop(&mut self) {
        let Self {
            api,
            context,
            address,
            usm,
        } = *self;
        // SAFETY: this owns the allocation, and a queue that used it would still hold it.
        let _ = unsafe {
            if usm {
                api.clMemFreeINTEL(context, address)
            } else {
                api.clSVMFree(context, address)
            }
        };
    }
}

pub fn allocate(
    context: &Context,
    device: &Device,
    kind: MemoryKind,
    size: usize,
) -> Result<Memory> {
    let Object { api, handle, .. } = *context.native();
    let address = match kind {
        MemoryKind::Plain => return Memory::plain(context, device.index, size),
        MemoryKind::Buffer => return buffer(context, device, size),
        MemoryKind::SubBuffer => return Err(Error::Invalid("a sub-buffer needs a buffer".into())),
        _ if device.usm => allocate_usm(handle, device, kind, size)?,
        _ => allocate_svm(handle, device, kind, size)?,
    };
    let pointer = Pointer {
        api,
        context: handle,
        address,
        usm: device.usm,
    };
    // SAFETY: the driver gave `size` bytes, which as host or shared memory need no mapping.
    Ok(unsafe { Memory::new(context, device.index, kind, address as usize, size, pointer) })
}

fn allocate_usm(
    context: cl_context,
    device: &Device,
    kind: MemoryKind,
    size: usize,
) -> Result<*mut c_void> {
    let Device { api, id, .. } = *device;
    // SAFETY: the device is one of the live context's, and there are no properties.
    unsafe {
        match kind {
            MemoryKind::Host => created("clHostMemAllocINTEL", |code| {
                api.clHostMemAllocINTEL(context, null(), size, ALIGNMENT, code)
            }),
            MemoryKind::Shared => created("clSharedMemAllocINTEL", |code| {
                api.clSharedMemAllocINTEL(context, id, null(), size, ALIGNMENT, code)
            }),
            _ => created("clDeviceMemAllocINTEL", |code| {
                api.clDeviceMemAllocINTEL(context, id, null(), size, ALIGNMENT, code)
            }),
        }
    }
}

fn allocate_svm(
    context: cl_context,
    device: &Device,
    kind: MemoryKind,
    size: usize,
) -> Result<*mut c_void> {
    let (needs, grain) = match kind {
        MemoryKind::Device => (CL_DEVICE_SVM_COARSE_GRAIN_BUFFER, 0),
        _ if device.has_svm(CL_DEVICE_SVM_ATOMICS)? => (
            CL_DEVICE_SVM_FINE_GRAIN_BUFFER,
            CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS,
        ),
        _ => (
            CL_DEVICE_SVM_FINE_GRAIN_BUFFER,
            CL_MEM_SVM_FINE_GRAIN_BUFFER,
        ),
    };
    if !device.has_svm(needs)? {
        return Err(Error::Unsupported(format!(
            "the device has no {kind} memory"
        )));
    }
    // SAFETY: the context is live.
    created("clSVMAlloc", |_| unsafe {
        device
            .api
            .clSVMAlloc(context, CL_MEM_READ_WRITE | grain, size, ALIGNMENT)
    })
}

fn buffer(context: &Context, device: &Device, size: usize) -> Result<Memory> {
    let Object { api, handle, .. } = *context.native();
    // SAFETY: the context is live, and no host memory is given.
    let create =
        |code| unsafe { api.clCreateBuffer(handle, CL_MEM_READ_WRITE, size, null_mut(), code) };
    let native = Object::create(api, "clCreateBuffer", Table::clReleaseMemObject, create)?;
    // SAFETY: the host cannot address a buffer.
    Ok(unsafe { Memory::new(context, device.index, MemoryKind::Buffer, 0, size, native) })
}

pub fn sub_buffer(buffer: &Memory, origin: usize, size: usize) -> Result<Memory> {
    if buffer.kind() != MemoryKind::Buffer {
        return Err(Error::Invalid("a sub-buffer needs a buffer".into()));
    }
    let Object { api, handle, .. } = *buffer.native();
    let region = cl_buffer_region { origin, size };
    let region = (&raw const region).cast();
    // SAFETY: the buffer is live, and the region is of the type that is named.
    let create = |code| unsafe {
        api.clCreateSubBuffer(handle, 0, CL_BUFFER_CREATE_TYPE_REGION, region, code)
    };
    let native = Object::create(api, "clCreateSubBuffer", Table::clReleaseMemObject, create)?;
    Ok(Memory::within(buffer.at(origin), size, native))
}

pub fn pointer_info(devices: &[Device], context: &Context, of: &Address) -> Result<PointerInfo> {
    let address = of.address();
    let Object { api, handle, .. } = *context.native();
    let query = |name| {
        // SAFETY: any address may be asked about, and `info` passes a place of the size that it says.
        move |size, value, out| unsafe {
            api.clGetMemAllocInfoINTEL(handle, address as _, name, size, value, out)
        }
    };
    let nonsense = |name, code| Error::Driver {
        call: "clGetMemAllocInfoINTEL",
        name,
        code,
    };
    let kind = match info(query(CL_MEM_ALLOC_TYPE_INTEL))? {
        CL_MEM_TYPE_UNKNOWN_INTEL => return Ok(PointerInfo::PLAIN),
        CL_MEM_TYPE_HOST_INTEL => MemoryKind::Host,
        CL_MEM_TYPE_DEVICE_INTEL => MemoryKind::Device,
        CL_MEM_TYPE_SHARED_INTEL => MemoryKind::Shared,
        other => return Err(nonsense("an unknown type of memory", other.into())),
    };
    let word = |name| info::<usize>(query(name));
    let owner = word(CL_MEM_ALLOC_DEVICE_INTEL)?;
    if kind != MemoryKind::Host {
        let given = devices[of.memory.device()].id;
        crate::trace::expect_answer("the allocation's device", given as u64);
    }
    let device = devices
        .iter()
        .position(|device| device.id as usize == owner);
    if device.is_none() && owner != 0 {
        return Err(nonsense("an unknown device", 0));
    }
    let range = Some((
        word(CL_MEM_ALLOC_BASE_PTR_INTEL)?,
        word(CL_MEM_ALLOC_SIZE_INTEL)?,
    ));
    Ok(PointerInfo {
        kind,
        device,
        range,
    })
}

/// How the driver is told where some bytes are.
#[derive(Clone, Copy)]
enum End {
    /// A buffer and an offset.
    Buffer(cl_mem, usize),
    /// An address that the host can use, so that it will do as a buffer call's host pointer.
    Host(*mut c_void),
    Device(*mut c_void),
}

impl End {
    fn of(place: &Address) -> Self {
        match place.memory.kind() {
            kind if kind.is_buffer() => {
                Self::Buffer(place.memory.native::<Object>().handle, place.offset)
            }
            MemoryKind::Device => Self::Device(place.address() as _),
            _ => Self::Host(place.address() as _),
        }
    }
}

pub fn native_call(device: &Device, command: &Command) -> Result<Option<&'static str>> {
    use End::{Buffer, Device, Host};
    let unsupported = |why: &str| Err(Error::Unsupported(why.into()));
    Ok(Some(match command {
        Command::Copy { src, dst, .. } => match (End::of(src), End::of(dst)) {
            (Buffer(..), Buffer(..)) => "clEnqueueCopyBuffer",
            (Buffer(..), Host(_)) => "clEnqueueReadBuffer",
            (Host(_), Buffer(..)) => "clEnqueueWriteBuffer",
            (Buffer(..), Device(_)) | (Device(_), Buffer(..)) => return Ok(None),
            _ if device.usm => "clEnqueueMemcpyINTEL",
            _ if device.has_svm(!0)? => "clEnqueueSVMMemcpy",
            _ => return unsupported("without SVM, OpenCL cannot copy between pointers"),
        },
        Command::Copy2d { src, dst, .. } => match (End::of(&src.start), End::of(&dst.start)) {
            (Buffer(..), Buffer(..)) => "clEnqueueCopyBufferRect",
            (Buffer(..), Host(_)) => "clEnqueueReadBufferRect",
            (Host(_), Buffer(..)) => "clEnqueueWriteBufferRect",
            _ => return Ok(None),
        },
        Command::Fill { dst, pattern, .. } => match dst.memory.kind() {
            MemoryKind::Plain => {
                return unsupported("OpenCL does not promise to fill plain memory");
            }
            _ if !pattern.len().is_power_of_two() => return Ok(None),
            _ if !dst.address().is_multiple_of(pattern.len()) => return Ok(None),
            kind if kind.is_buffer() => "clEnqueueFillBuffer",
            _ if device.usm => "clEnqueueMemFillINTEL",
            _ => "clEnqueueSVMMemFill",
        },
        _ => return Ok(None),
    }))
}

/// Enqueues an admitted copy or fill that has a [`native_call`].
pub fn issue(device: &Device, on: Enqueue, command: &Command) -> Result<()> {
    // SAFETY: an admitted command stays inside memory that its queue keeps alive.
    unsafe {
        match command {
            Command::Copy { src, dst, size } => {
                copy(device, on, CL_FALSE, End::of(src), End::of(dst), *size)
            }
            Command::Copy2d {
                src,
                dst,
                width,
                height,
            } => copy_rect(on, src, dst, [*width, *height, 1]),
            Command::Fill { dst, pattern, size } => fill(device, on, End::of(dst), pattern, *size),
            _ => unreachable!("OpenCL has no call for this command"),
        }
    }
}

/// Enqueues a write from what `write_directly` staged.
pub fn write(
    device: &Device,
    queue: &Queue,
    to: &Address,
    staged: *const u8,
    size: usize,
) -> Result<()> {
    // SAFETY: the queue keeps `size` bytes alive on both sides.
    let write = |on| unsafe {
        copy(
            device,
            on,
            CL_FALSE,
            End::Host(staged as _),
            End::of(to),
            size,
        )
    };
    enqueue(queue, Order::default(), write).map(drop)
}

pub fn read(device: &Device, queue: &Queue, from: &Address, bytes: &mut [u8]) -> Result<()> {
    from.require(bytes.len())?;
    let to = End::Host(bytes.as_mut_ptr().cast());
    // SAFETY: both sides are that long, and the call blocks until it is done with them.
    let read = |on| unsafe { copy(device, on, CL_TRUE, End::of(from), to, bytes.len()) };
    enqueue(queue, Order::default(), read).map(drop)
}

/// # Safety
/// Both ends are `size` bytes that live until the copy is complete.
unsafe fn copy(
    device: &Device,
    on: Enqueue,
    blocking: cl_bool,
    src: End,
    dst: End,
    size: usize,
) -> Result<()> {
    use End::{Buffer, Device, Host};
    let Enqueue(api, queue, waits, after, event) = on;
    // SAFETY: the caller vouches for the memory.
    unsafe {
        match (src, dst) {
            (Buffer(src, from), Buffer(dst, to)) => {
                api.clEnqueueCopyBuffer(queue, src, dst, from, to, size, waits, after, event)
            }
            (Buffer(src, from), Host(dst) | Device(dst)) => {
                api.clEnqueueReadBuffer(queue, src, blocking, from, size, dst, waits, after, event)
            }
            (Host(src) | Device(src), Buffer(dst, to)) => {
                api.clEnqueueWriteBuffer(queue, dst, blocking, to, size, src, waits, after, event)
            }
            (Host(src) | Device(src), Host(dst) | Device(dst)) => {
                let copy = if device.usm {
                    Table::clEnqueueMemcpyINTEL
                } else {
                    Table::clEnqueueSVMMemcpy
                };
                copy(api, queue, blocking, dst, src, size, waits, after, event)
            }
        }
    }
}

/// # Safety
/// Both sides hold the region, and live until the copy is complete.
unsafe fn copy_rect(on: Enqueue, src: &Pitched, dst: &Pitched, region: [usize; 3]) -> Result<()> {
    let Enqueue(api, queue, waits, after, event) = on;
    // An offset becomes an origin, so that the driver's own arithmetic is what is tested.
    let origin = |rows: &Pitched| {
        [
            rows.start.offset % rows.pitch,
            rows.start.offset / rows.pitch,
            0,
        ]
    };
    let base = |rows: &Pitched| End::of(&rows.start.memory.at(0));
    let origins = [origin(src), origin(dst)];
    let (from, to, region) = (origins[0].as_ptr(), origins[1].as_ptr(), region.as_ptr());
    // SAFETY: the caller vouches for the memory, and each array has three elements.
    unsafe {
        match (base(src), base(dst)) {
            (End::Buffer(source, _), End::Buffer(target, _)) => api.clEnqueueCopyBufferRect(
                queue, source, target, from, to, region, src.pitch, 0, dst.pitch, 0, waits, after,
                event,
            ),
            (End::Buffer(buffer, _), End::Host(host)) => api.clEnqueueReadBufferRect(
                queue, buffer, CL_FALSE, from, to, region, src.pitch, 0, dst.pitch, 0, host, waits,
                after, event,
            ),
            (End::Host(host), End::Buffer(buffer, _)) => api.clEnqueueWriteBufferRect(
                queue, buffer, CL_FALSE, to, from, region, dst.pitch, 0, src.pitch, 0, host, waits,
                after, event,
            ),
            _ => unreachable!("OpenCL has no pitched copy between these"),
        }
    }
}

/// # Safety
/// `dst` is `size` bytes that live until the fill is complete.
unsafe fn fill(device: &Device, on: Enqueue, dst: End, pattern: &[u8], size: usize) -> Result<()> {
    let Enqueue(api, queue, waits, after, event) = on;
    let (bytes, length) = (pattern.as_ptr().cast(), pattern.len());
    // SAFETY: the caller vouches for the memory, and the driver copies the pattern at once.
    unsafe {
        match dst {
            End::Buffer(buffer, offset) => api.clEnqueueFillBuffer(
                queue, buffer, bytes, length, offset, size, waits, after, event,
            ),
            End::Host(dst) | End::Device(dst) => {
                let fill = if device.usm {
                    Table::clEnqueueMemFillINTEL
                } else {
                    Table::clEnqueueSVMMemFill
                };
                fill(api, queue, dst, bytes, length, size, waits, after, event)
            }
        }
    }
}
