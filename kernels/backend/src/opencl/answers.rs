//! Asks OpenCL about objects that were just made, so that each right answer is known.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use super::device::{Device, info_bytes};
use super::maker::Maker;
use super::queue::{Object, created};
use super::raw::*;
use super::scheduling::user_event;
use super::{OpenCl, images};
use crate::ability::lacking;
use crate::{
    Answer, Aspect, ChannelType, Channels, ImageLayout, ImageShape, Limit, Queue, Result, Subject,
    ffi, trace,
};

const KERNELS: &str = "kernel __attribute__((reqd_work_group_size(4, 2, 1)))
void first(global const float *restrict in, constant int *table, local uint *room, ushort count) {}
kernel void second(global ulong *out) { *out = (ulong)out; }\n";

type Get<'a> = &'a dyn Fn(cl_uint, usize, *mut c_void, *mut usize) -> Result<()>;

/// The answers so far.
struct Asked(Vec<Answer>);

impl Asked {
    /// A number or a handle of `size` bytes. The driver must also tell that size.
    fn number(
        &mut self,
        get: Get,
        (question, name): (&str, cl_uint),
        size: usize,
        wanted: u64,
    ) -> Result<()> {
        let told = ffi::output(0, |size| get(name, 0, null_mut(), size))?;
        self.0
            .push(Answer::new(&format!("the size of {question}"), told, size));
        let mut found = 0_u64;
        get(name, size, (&raw mut found).cast(), null_mut())?;
        trace::expect_answer(question, wanted);
        self.0.push(Answer::new(question, found, wanted));
        Ok(())
    }

    fn text(&mut self, get: Get, (question, name): (&str, cl_uint), wanted: &str) -> Result<()> {
        let found = info_bytes(|size, value, out| get(name, size, value, out))?;
        trace::expect_answer_text(question, wanted);
        self.0.push(Answer::new(
            question,
            found.escape_ascii(),
            format!("{wanted}\0").as_bytes().escape_ascii(),
        ));
        Ok(())
    }
}

/// `ask!(asked, getter(object), NAME: type = truth, …)`, where a type is a number's or `str`.
macro_rules! ask {
    ($asked:ident, $api:ident.$call:ident($($object:expr),+), $($name:ident: $type:tt = $wanted:expr),+ $(,)?) => {{
        // SAFETY: the object is live, and `Asked` passes places of the size that it says.
        let get = |name, size, value, out| unsafe { $api.$call($($object,)+ name, size, value, out) };
        $(ask!(@one $asked, get, $name, $type, $wanted);)+
    }};
    (@one $asked:ident, $get:ident, $name:ident, str, $wanted:expr) => {
        $asked.text(&$get, (stringify!($name), $name), $wanted)?
    };
    (@one $asked:ident, $get:ident, $name:ident, $type:ty, $wanted:expr) => {
        $asked.number(&$get, (stringify!($name), $name), size_of::<$type>(), $wanted as u64)?
    };
}

pub fn ask(opencl: &OpenCl, queue: &Queue, subject: Subject) -> Result<Vec<Answer>> {
    let (device, maker, mut asked) = (
        opencl.device(queue.device())?,
        Maker::of(opencl, queue)?,
        Asked(Vec::new()),
    );
    let Maker { api, context, .. } = maker;
    match subject {
        Subject::Buffer => {
            let flags = CL_MEM_READ_ONLY | CL_MEM_HOST_WRITE_ONLY;
            let buffer = maker.buffer(flags, 1001)?;
            ask!(asked, api.clGetMemObjectInfo(buffer.handle), CL_MEM_TYPE: u32 = CL_MEM_OBJECT_BUFFER, CL_MEM_FLAGS: u64 = flags,
                CL_MEM_SIZE: usize = 1001, CL_MEM_HOST_PTR: usize = 0, CL_MEM_CONTEXT: usize = context,
                CL_MEM_ASSOCIATED_MEMOBJECT: usize = 0, CL_MEM_OFFSET: usize = 0);
        }
        Subject::SubBuffer => {
            let origin = 3 * device.limit(Limit::SubBufferAlignment)?.unwrap_or(1) as usize;
            let buffer = maker.buffer(CL_MEM_READ_ONLY, origin + 1001)?;
            let part = maker.sub_buffer(&buffer, 0, origin, 77)?;
            // A sub-buffer's flags include those that it inherits.
            ask!(asked, api.clGetMemObjectInfo(part.handle), CL_MEM_TYPE: u32 = CL_MEM_OBJECT_BUFFER, CL_MEM_SIZE: usize = 77,
                CL_MEM_ASSOCIATED_MEMOBJECT: usize = buffer.handle, CL_MEM_OFFSET: usize = origin, CL_MEM_FLAGS: u64 = CL_MEM_READ_ONLY);
        }
        Subject::Alignment => alignment(device, maker, queue, &mut asked)?,
        Subject::Queue => {
            let queue = maker.queue(CL_QUEUE_PROFILING_ENABLE)?;
            ask!(asked, api.clGetCommandQueueInfo(queue.handle), CL_QUEUE_CONTEXT: usize = context, CL_QUEUE_DEVICE: usize = device.id,
                CL_QUEUE_PROPERTIES: u64 = CL_QUEUE_PROFILING_ENABLE);
        }
        Subject::Event => events(maker, queue, &mut asked)?,
        Subject::Program => {
            let program = maker.source(KERNELS)?;
            ask!(asked, api.clGetProgramBuildInfo(program.handle, device.id), CL_PROGRAM_BUILD_STATUS: i32 = u32::MAX);
            maker.build(&program, c"-DUNUSED=1")?;
            ask!(asked, api.clGetProgramInfo(program.handle), CL_PROGRAM_CONTEXT: usize = context, CL_PROGRAM_NUM_DEVICES: u32 = 1,
                CL_PROGRAM_NUM_KERNELS: usize = 2, CL_PROGRAM_SOURCE: str = KERNELS);
            ask!(asked, api.clGetProgramBuildInfo(program.handle, device.id), CL_PROGRAM_BUILD_STATUS: i32 = 0,
                CL_PROGRAM_BINARY_TYPE: u32 = CL_PROGRAM_BINARY_TYPE_EXECUTABLE, CL_PROGRAM_BUILD_OPTIONS: str = "-DUNUSED=1");
        }
        Subject::Kernel => {
            let program = maker.program(KERNELS, c"")?;
            let kernel = maker.kernel(program.handle, c"first")?;
            ask!(asked, api.clGetKernelInfo(kernel.handle), CL_KERNEL_FUNCTION_NAME: str = "first", CL_KERNEL_NUM_ARGS: u32 = 4,
                CL_KERNEL_CONTEXT: usize = context, CL_KERNEL_PROGRAM: usize = program.handle);
            let mut group = [0_usize; 3];
            // SAFETY: the kernel is live, and there is room for three sizes.
            unsafe {
                api.clGetKernelWorkGroupInfo(
                    kernel.handle,
                    device.id,
                    CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                    24,
                    group.as_mut_ptr().cast(),
                    null_mut(),
                )
            }?;
            asked.0.push(Answer::new(
                "CL_KERNEL_COMPILE_WORK_GROUP_SIZE",
                format!("{group:?}"),
                "[4, 2, 1]",
            ));
        }
        Subject::Arguments => {
            let program = maker.program(KERNELS, c"-cl-kernel-arg-info")?;
            let kernel = maker.kernel(program.handle, c"first")?;
            // The spaces are global, constant, local and private. The qualifier 1 is const, and 2 restrict.
            let truths = [
                ("in", "float*", 0x119b, 3),
                ("table", "int*", 0x119d, 1),
                ("room", "uint*", 0x119c, 0),
                ("count", "ushort", 0x119e, 0),
            ];
            for (index, (name, of, space, qualifiers)) in (0..).zip(truths) {
                ask!(asked, api.clGetKernelArgInfo(kernel.handle, index), CL_KERNEL_ARG_NAME: str = name, CL_KERNEL_ARG_TYPE_NAME: str = of,
                    CL_KERNEL_ARG_ADDRESS_QUALIFIER: u32 = space, CL_KERNEL_ARG_TYPE_QUALIFIER: u64 = qualifiers);
            }
        }
        Subject::Image if !device.aspect(Aspect::Image)? => return Err(lacking("images")),
        Subject::Image => {
            for (shape, size) in [
                (ImageShape::Plane, [5, 3, 1]),
                (ImageShape::Volume, [5, 3, 2]),
                (ImageShape::Planes, [5, 3, 4]),
                (ImageShape::Lines, [5, 4, 1]),
            ] {
                let layout = ImageLayout {
                    shape,
                    channels: Channels::Rgba,
                    channel_type: ChannelType::Uint16,
                    size,
                };
                let (image, truth) = (
                    images::create(queue.context(), layout, CL_MEM_READ_ONLY)?,
                    images::description(layout),
                );
                ask!(asked, api.clGetImageInfo(image.handle), CL_IMAGE_ELEMENT_SIZE: usize = 8, CL_IMAGE_WIDTH: usize = 5,
                    CL_IMAGE_HEIGHT: usize = truth.image_height, CL_IMAGE_DEPTH: usize = truth.image_depth,
                    CL_IMAGE_ARRAY_SIZE: usize = truth.image_array_size);
                ask!(asked, api.clGetMemObjectInfo(image.handle), CL_MEM_TYPE: u32 = truth.image_type);
            }
        }
    }
    Ok(asked.0)
}

fn events(maker: Maker, queue: &Queue, asked: &mut Asked) -> Result<()> {
    let (api, on) = (maker.api, queue.native::<Object>().handle);
    let [a, b] = [maker.buffer(0, 64)?, maker.buffer(0, 64)?];
    let (start, region) = ([0; 3], [8, 2, 1]);
    let (start, region, pattern) = (start.as_ptr(), region.as_ptr(), [0_u8; 4]);
    type Call<'a> = &'a dyn Fn(*mut cl_event) -> Result<()>;
    // SAFETY: the commands stay inside the buffers, which the driver keeps.
    let commands: [(cl_uint, Call); 6] = unsafe {
        [
            (CL_COMMAND_FILL_BUFFER, &|event| {
                api.clEnqueueFillBuffer(
                    on,
                    a.handle,
                    pattern.as_ptr().cast(),
                    4,
                    0,
                    64,
                    0,
                    null(),
                    event,
                )
            }),
            (CL_COMMAND_COPY_BUFFER, &|event| {
                api.clEnqueueCopyBuffer(on, a.handle, b.handle, 0, 0, 64, 0, null(), event)
            }),
            (CL_COMMAND_COPY_BUFFER_RECT, &|event| {
                api.clEnqueueCopyBufferRect(
                    on,
                    a.handle,
                    b.handle,
                    start,
                    start,
                    region,
                    16,
                    0,
                    16,
                    0,
                    0,
                    null(),
                    event,
                )
            }),
            (CL_COMMAND_MIGRATE_MEM_OBJECTS, &|event| {
                api.clEnqueueMigrateMemObjects(on, 1, &a.handle, 0, 0, null(), event)
            }),
            (CL_COMMAND_MARKER, &|event| {
                api.clEnqueueMarkerWithWaitList(on, 0, null(), event)
            }),
            (CL_COMMAND_BARRIER, &|event| {
                api.clEnqueueBarrierWithWaitList(on, 0, null(), event)
            }),
        ]
    };
    for (command, enqueue) in commands {
        let event = maker.event(enqueue)?;
        maker.wait(&event)?;
        ask!(asked, api.clGetEventInfo(event.handle), CL_EVENT_COMMAND_TYPE: u32 = command, CL_EVENT_COMMAND_QUEUE: usize = on,
            CL_EVENT_CONTEXT: usize = maker.context);
    }
    let event = user_event(queue.context())?;
    // SAFETY: the event is live.
    unsafe { api.clSetUserEventStatus(event.handle, CL_COMPLETE) }?;
    ask!(asked, api.clGetEventInfo(event.handle), CL_EVENT_COMMAND_TYPE: u32 = CL_COMMAND_USER, CL_EVENT_COMMAND_QUEUE: usize = 0);
    Ok(())
}

/// Small allocations that are all alive, so that an allocator has reason to pack them.
fn alignment(device: &Device, maker: Maker, queue: &Queue, asked: &mut Asked) -> Result<()> {
    let (api, context, on) = (
        maker.api,
        maker.context as cl_context,
        queue.native::<Object>().handle,
    );
    let program = maker.program(KERNELS, c"")?;
    let (kernel, claimed) = (
        maker.kernel(program.handle, c"second")?,
        device.limit(Limit::SubBufferAlignment)?.unwrap_or(1),
    );
    for buffer in (0..8)
        .map(|index| maker.buffer(0, 8 + index))
        .collect::<Result<Vec<_>>>()?
    {
        let mut address = [0_u8; 8];
        maker.set(&kernel, 0, &buffer.handle)?;
        trace::receiver(&address);
        // SAFETY: the kernel writes 8 bytes, and the read blocks.
        unsafe {
            api.clEnqueueNDRangeKernel(
                on,
                kernel.handle,
                1,
                null(),
                &1,
                null(),
                0,
                null(),
                null_mut(),
            )?;
            api.clEnqueueReadBuffer(
                on,
                buffer.handle,
                CL_TRUE,
                0,
                8,
                address.as_mut_ptr().cast(),
                0,
                null(),
                null_mut(),
            )?;
        }
        // Only the alignment of the largest type is promised of the address that a kernel sees.
        let wanted = claimed.min(128);
        asked.0.push(Answer::new(
            &format!("a buffer's address modulo {wanted}"),
            u64::from_ne_bytes(address) % wanted,
            0,
        ));
    }
    if device.has_svm(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER)? {
        let mut blocks = Vec::new();
        // An alignment of 0 means that of the largest type.
        for (wanted, alignment) in [(16, 16), (32, 32), (64, 64), (128, 128), (128, 0)].repeat(4) {
            // SAFETY: the context is live.
            blocks.push(created("clSVMAlloc", |_| unsafe {
                api.clSVMAlloc(context, CL_MEM_READ_WRITE, 9, alignment)
            })?);
            let rest = blocks[blocks.len() - 1] as usize % wanted;
            asked.0.push(Answer::new(
                &format!("an address from clSVMAlloc with alignment {alignment}, modulo {wanted},"),
                rest,
                0,
            ));
        }
        // SAFETY: nothing has used them.
        let free = |block| unsafe { api.clSVMFree(context, block) };
        blocks.into_iter().try_for_each(free)?;
    }
    Ok(())
}
