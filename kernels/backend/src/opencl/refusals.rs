//! The bad calls of OpenCL, each with the error that its reference page names.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use harness_source::{Language, Source};

use super::device::Device;
use super::graphs::CommandBuffer;
use super::maker::Maker;
use super::queue::{Enqueue, Object, created};
use super::raw::*;
use super::scheduling::user_event;
use super::{OpenCl, answers, images, programs};
use crate::ability::unpromised;
use crate::{
    Answer, Aspect, Attempt, Backend, BadCall, ChannelType, Channels, ImageLayout, ImageShape,
    Limit, Memory, Queue, Refusals, Result, Subject,
};
use BadCall::*;

/// The bytes of each buffer. A call that is wrongly accepted overruns it by a few at most.
const SIZE: usize = 4000;
const VALUE: &[&str] = &["CL_INVALID_VALUE"];
const OPERATION: &[&str] = &["CL_INVALID_OPERATION"];
const OVERLAP: &[&str] = &["CL_MEM_COPY_OVERLAP"];
const GROUP_SIZE: &[&str] = &["CL_INVALID_WORK_GROUP_SIZE"];

const KERNELS: &str = "kernel void k(global int *out, int n, local int *room) { *out = n; }
kernel __attribute__((reqd_work_group_size(2, 1, 1))) void pairs(global int *out) { *out = 2; }\n";

/// What the bad calls are made with.
struct Bad<'a> {
    opencl: &'a OpenCl,
    device: &'a Device,
    queue: &'a Queue,
    api: &'static Table,
    on: cl_command_queue,
    maker: Maker,
    /// Host memory with room to spare, which lives until the queue is finished.
    host: *mut c_void,
}

impl Refusals for OpenCl {
    fn attempt(&self, queue: &Queue, call: BadCall) -> Result<Attempt> {
        let Object {
            api, handle: on, ..
        } = *queue.native();
        let room = Memory::plain(queue.context(), queue.device(), 4 * SIZE)?;
        queue.hold(&room);
        let (device, maker) = (self.device(queue.device())?, Maker::of(self, queue)?);
        let bad = Bad {
            opencl: self,
            device,
            queue,
            api,
            on,
            maker,
            host: room.address() as _,
        };
        for group in [
            Bad::creation,
            Bad::transfer,
            Bad::svm,
            Bad::program,
            Bad::launch,
            Bad::event,
            Bad::image,
        ] {
            // SAFETY: each call is one that the driver must refuse, with pointers that are good or null.
            if let Some(attempt) = unsafe { group(&bad, call) }? {
                return Ok(attempt);
            }
        }
        unpromised(call)
    }

    fn ask(&self, queue: &Queue, subject: Subject) -> Result<Vec<Answer>> {
        answers::ask(self, queue, subject)
    }
}

fn attempt<T>(outcome: Result<T>, promised: &'static [&'static str]) -> Result<Option<Attempt>> {
    // What was wrongly made is released only afterwards, so that the bad call is the newest.
    Attempt::new(outcome.as_ref().map(drop).map_err(Clone::clone), promised).map(Some)
}

/// Each method gives `None` for a call of another group.
#[allow(unsafe_op_in_unsafe_fn)] // Their one reason is that of `attempt`.
impl Bad<'_> {
    fn buffer(&self, flags: cl_bitfield) -> Result<Object> {
        self.maker.buffer(flags, SIZE)
    }

    fn limit(&self, limit: Limit) -> Result<usize> {
        Ok(self.device.limit(limit)?.unwrap_or(1) as usize)
    }

    /// The same device in another context, which the queue keeps.
    fn elsewhere(&self) -> Result<(crate::Context, Maker)> {
        let context = self.opencl.context(&[self.device.index])?;
        self.queue.keep(context.clone());
        let maker = Maker {
            context: context.native::<Object>().handle as usize,
            ..self.maker
        };
        Ok((context, maker))
    }

    unsafe fn creation(&self, call: BadCall) -> Result<Option<Attempt>> {
        let Self {
            api, maker, host, ..
        } = *self;
        let with_host = |flags, host| {
            let create = |code| api.clCreateBuffer(maker.context as _, flags, SIZE, host, code);
            Object::create(api, "clCreateBuffer", Table::clReleaseMemObject, create)
        };
        let (size, pointer) = (&["CL_INVALID_BUFFER_SIZE"], &["CL_INVALID_HOST_PTR"]);
        let ask = |name, room| api.clGetDeviceInfo(self.device.id, name, room, host, null_mut());
        match call {
            EmptyAllocation => attempt(maker.buffer(0, 0), size),
            HugeAllocation => attempt(
                maker.buffer(0, self.limit(Limit::MaxAllocation)?.saturating_add(1)),
                size,
            ),
            ConflictingFlags => attempt(self.buffer(CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY), VALUE),
            MissingHostPointer => attempt(with_host(CL_MEM_COPY_HOST_PTR, null_mut()), pointer),
            NeedlessHostPointer => attempt(with_host(CL_MEM_READ_WRITE, host), pointer),
            SubBufferOutside => attempt(maker.sub_buffer(&self.buffer(0)?, 0, 0, SIZE + 1), VALUE),
            SubBufferEmpty => attempt(maker.sub_buffer(&self.buffer(0)?, 0, 0, 0), size),
            SubBufferMisaligned => attempt(
                maker.sub_buffer(&self.buffer(0)?, 0, 1, 64),
                &["CL_MISALIGNED_SUB_BUFFER_OFFSET"],
            ),
            SubBufferNested => {
                let buffer = self.buffer(0)?;
                attempt(
                    maker.sub_buffer(&maker.sub_buffer(&buffer, 0, 0, 128)?, 0, 0, 64),
                    &["CL_INVALID_MEM_OBJECT"],
                )
            }
            SubBufferWiderAccess => attempt(
                maker.sub_buffer(&self.buffer(CL_MEM_READ_ONLY)?, CL_MEM_READ_WRITE, 0, 64),
                VALUE,
            ),
            QueryUnknown => attempt(ask(0xfff, 8), VALUE),
            QuerySmall => attempt(ask(CL_DEVICE_GLOBAL_MEM_SIZE, 4), VALUE),
            GraphUnfinished => {
                let graph = CommandBuffer::new(self.device, self.queue)?;
                attempt(
                    graph.enqueue(Enqueue(api, self.on, 0, null(), null_mut())),
                    OPERATION,
                )
            }
            // The first version of the extension does not say what happens.
            GraphFinishedTwice if super::graphs::extension_version(self.device)? > 9 << 12 => {
                let graph = CommandBuffer::new(self.device, self.queue)?;
                graph.finalize()?;
                attempt(graph.finalize(), OPERATION)
            }
            _ => Ok(None),
        }
    }

    unsafe fn transfer(&self, call: BadCall) -> Result<Option<Attempt>> {
        let Self {
            api,
            on,
            host,
            maker,
            ..
        } = *self;
        let buffer = || self.buffer(0);
        let read = |it: &Object, offset, host| {
            api.clEnqueueReadBuffer(
                on,
                it.handle,
                CL_TRUE,
                offset,
                SIZE,
                host,
                0,
                null(),
                null_mut(),
            )
        };
        let write = |it: &Object, offset| {
            api.clEnqueueWriteBuffer(
                on,
                it.handle,
                CL_TRUE,
                offset,
                SIZE,
                host,
                0,
                null(),
                null_mut(),
            )
        };
        let copy = |src: &Object, dst: &Object, from, to, size| {
            api.clEnqueueCopyBuffer(
                on,
                src.handle,
                dst.handle,
                from,
                to,
                size,
                0,
                null(),
                null_mut(),
            )
        };
        let rect = |src: &Object, dst: &Object, row: usize, [width, rows]: [usize; 2], pitch| {
            let (from, to, region) = ([0; 3], [0, row, 0], [width, rows, 1]);
            api.clEnqueueCopyBufferRect(
                on,
                src.handle,
                dst.handle,
                from.as_ptr(),
                to.as_ptr(),
                region.as_ptr(),
                pitch,
                0,
                pitch,
                0,
                0,
                null(),
                null_mut(),
            )
        };
        let fill = |it: &Object, pattern, offset, size| {
            api.clEnqueueFillBuffer(
                on,
                it.handle,
                host,
                pattern,
                offset,
                size,
                0,
                null(),
                null_mut(),
            )
        };
        let map = |it: &Object, offset, size| {
            created("clEnqueueMapBuffer", |code| {
                api.clEnqueueMapBuffer(
                    on,
                    it.handle,
                    CL_TRUE,
                    CL_MAP_WRITE,
                    offset,
                    size,
                    0,
                    null(),
                    null_mut(),
                    code,
                )
            })
        };
        match call {
            ReadOutside => attempt(read(&buffer()?, 1, host), VALUE),
            WriteOutside => attempt(write(&buffer()?, 1), VALUE),
            ReadNull => attempt(read(&buffer()?, 0, null_mut()), VALUE),
            ReadForbidden => attempt(
                read(&self.buffer(CL_MEM_HOST_WRITE_ONLY)?, 0, host),
                OPERATION,
            ),
            WriteForbidden => attempt(write(&self.buffer(CL_MEM_HOST_READ_ONLY)?, 0), OPERATION),
            CopySourceOutside => attempt(copy(&buffer()?, &buffer()?, 1, 0, SIZE), VALUE),
            CopyDestinationOutside => attempt(copy(&buffer()?, &buffer()?, 0, 1, SIZE), VALUE),
            CopyOverlap => buffer().and_then(|it| attempt(copy(&it, &it, 0, 99, 100), OVERLAP)),
            CopyOverlapSubBuffers => {
                let origin = self.limit(Limit::SubBufferAlignment)?;
                let whole = maker.buffer(0, 3 * origin)?;
                let (first, second) = (
                    maker.sub_buffer(&whole, 0, 0, 2 * origin)?,
                    maker.sub_buffer(&whole, 0, origin, 2 * origin)?,
                );
                attempt(copy(&first, &second, 0, 0, 2 * origin), OVERLAP)
            }
            CopyOtherContext => attempt(
                copy(
                    &self.elsewhere()?.1.buffer(0, SIZE)?,
                    &buffer()?,
                    0,
                    0,
                    SIZE,
                ),
                &["CL_INVALID_CONTEXT"],
            ),
            RectOutside => attempt(rect(&buffer()?, &buffer()?, 1, [8, SIZE / 10], 10), VALUE),
            RectEmpty => attempt(rect(&buffer()?, &buffer()?, 0, [8, 0], 10), VALUE),
            RectSmallPitch => attempt(rect(&buffer()?, &buffer()?, 0, [8, 3], 7), VALUE),
            RectOverlap => buffer().and_then(|it| attempt(rect(&it, &it, 2, [8, 3], 10), OVERLAP)),
            FillOutside => attempt(fill(&buffer()?, 4, 4, SIZE), VALUE),
            FillOddPattern => attempt(fill(&buffer()?, 3, 0, 96), VALUE),
            FillLongPattern => attempt(fill(&buffer()?, 256, 0, 512), VALUE),
            FillMisaligned => attempt(fill(&buffer()?, 4, 2, 96), VALUE),
            FillPartialPattern => attempt(fill(&buffer()?, 4, 0, 98), VALUE),
            MapOutside => attempt(map(&buffer()?, 1, SIZE), VALUE),
            MapEmpty => attempt(map(&buffer()?, 0, 0), VALUE),
            MapForbidden => attempt(
                map(&self.buffer(CL_MEM_HOST_READ_ONLY)?, 0, SIZE),
                OPERATION,
            ),
            UnmapUnmapped => attempt(
                api.clEnqueueUnmapMemObject(on, buffer()?.handle, host, 0, null(), null_mut()),
                VALUE,
            ),
            MigrateNothing => attempt(
                api.clEnqueueMigrateMemObjects(on, 0, &buffer()?.handle, 0, 0, null(), null_mut()),
                VALUE,
            ),
            _ => Ok(None),
        }
    }

    unsafe fn svm(&self, call: BadCall) -> Result<Option<Attempt>> {
        let Self {
            api,
            on,
            host,
            maker,
            ..
        } = *self;
        if !matches!(call, SvmCopyOverlap | SvmFillMisaligned) || !self.device.has_svm(!0)? {
            return Ok(None);
        }
        let memory = created("clSVMAlloc", |_| {
            api.clSVMAlloc(maker.context as _, CL_MEM_READ_WRITE, SIZE, 0)
        })?;
        let made = match call {
            SvmCopyOverlap => attempt(
                api.clEnqueueSVMMemcpy(
                    on,
                    CL_TRUE,
                    memory.byte_add(99),
                    memory,
                    100,
                    0,
                    null(),
                    null_mut(),
                ),
                OVERLAP,
            ),
            _ => attempt(
                api.clEnqueueSVMMemFill(on, memory.byte_add(2), host, 4, 96, 0, null(), null_mut()),
                VALUE,
            ),
        };
        api.clFinish(on)?;
        api.clSVMFree(maker.context as _, memory).and(made)
    }

    unsafe fn program(&self, call: BadCall) -> Result<Option<Attempt>> {
        let maker = self.maker;
        match call {
            KernelName => attempt(
                maker.kernel(maker.program(KERNELS, c"")?.handle, c"kk"),
                &["CL_INVALID_KERNEL_NAME"],
            ),
            KernelUnbuilt => attempt(
                maker.kernel(maker.source(KERNELS)?.handle, c"k"),
                &["CL_INVALID_PROGRAM_EXECUTABLE"],
            ),
            BuildError => attempt(
                maker.build(&maker.source("kernel void k() { nonsense }")?, c""),
                &["CL_BUILD_PROGRAM_FAILURE"],
            ),
            BuildOption => attempt(
                maker.build(&maker.source(KERNELS)?, c"-cl-no-such-option"),
                // The build fails too, and a call with two errors may give either.
                &["CL_INVALID_BUILD_OPTIONS", "CL_BUILD_PROGRAM_FAILURE"],
            ),
            BuildWithKernels => {
                let program = maker.program(KERNELS, c"")?;
                let _kernel = maker.kernel(program.handle, c"k")?;
                attempt(maker.build(&program, c""), OPERATION)
            }
            LinkUndefined if self.device.aspect(Aspect::OnlineLinker)? => {
                let text =
                    "int absent(int); kernel void k(global int *out) { *out = absent(*out); }";
                let (context, unit) = (
                    self.queue.context(),
                    Source::Text {
                        language: Language::OpenClC,
                        name: "k.cl",
                        text,
                        options: &[],
                    },
                );
                let objects = [programs::compile(context, self.device, &unit)?];
                attempt(
                    programs::link(context, self.device, &objects, ""),
                    &["CL_LINK_PROGRAM_FAILURE"],
                )
            }
            _ => Ok(None),
        }
    }

    unsafe fn launch(&self, call: BadCall) -> Result<Option<Attempt>> {
        let Self {
            api,
            on,
            host,
            maker,
            ..
        } = *self;
        if !(ArgumentIndex..=OffsetOverflow).contains(&call) {
            return Ok(None);
        }
        // Before OpenCL C 2.0, which is the default, groups must be even.
        let (program, out) = (maker.program(KERNELS, c"")?, self.buffer(0)?);
        let kernel = maker.kernel(
            program.handle,
            if call == RequiredGroup {
                c"pairs"
            } else {
                c"k"
            },
        )?;
        let set = |index, size, value: *const c_void| {
            api.clSetKernelArg(kernel.handle, index, size, value)
        };
        maker.set(&kernel, 0, &out.handle)?;
        if call != RequiredGroup {
            set(2, 4, null())?;
        }
        if !matches!(call, RequiredGroup | ArgumentUnset) {
            maker.set(&kernel, 1, &7)?;
        }
        let launch = |dimensions: usize, offset: usize, range: usize, group: usize| {
            let [offset, range, group] = [(offset, 0), (range, 1), (group, 1)]
                .map(|(first, rest)| [vec![first], vec![rest; dimensions]].concat());
            api.clEnqueueNDRangeKernel(
                on,
                kernel.handle,
                dimensions as _,
                offset.as_ptr(),
                range.as_ptr(),
                group.as_ptr(),
                0,
                null(),
                null_mut(),
            )
        };
        let (size, value, dimension) = (
            &["CL_INVALID_ARG_SIZE"],
            &["CL_INVALID_ARG_VALUE"],
            &["CL_INVALID_WORK_DIMENSION"],
        );
        match call {
            ArgumentIndex => attempt(set(3, 4, host), &["CL_INVALID_ARG_INDEX"]),
            ArgumentSize => attempt(set(1, 3, host), size),
            ArgumentSizeWider => attempt(set(1, 8, host), size),
            ArgumentMemorySize => attempt(set(0, 4, host), size),
            ArgumentNullValue => attempt(set(1, 4, null()), value),
            ArgumentLocalValue => attempt(set(2, 4, host), value),
            ArgumentUnset => attempt(launch(1, 0, 1, 1), &["CL_INVALID_KERNEL_ARGS"]),
            NoDimensions => attempt(launch(0, 0, 1, 1), dimension),
            ManyDimensions => attempt(
                launch(
                    self.device.small(CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS)? as usize + 1,
                    0,
                    1,
                    1,
                ),
                dimension,
            ),
            UnevenGroups => attempt(launch(1, 0, 3, 2), GROUP_SIZE),
            LargeGroup => {
                let items = self.limit(Limit::MaxGroupSize)? + 1;
                attempt(
                    launch(1, 0, items, items),
                    &["CL_INVALID_WORK_GROUP_SIZE", "CL_INVALID_WORK_ITEM_SIZE"],
                )
            }
            RequiredGroup => attempt(launch(1, 0, 4, 4), GROUP_SIZE),
            _ => attempt(
                launch(1, usize::MAX - 1, 4, 1),
                &["CL_INVALID_GLOBAL_OFFSET"],
            ),
        }
    }

    unsafe fn event(&self, call: BadCall) -> Result<Option<Attempt>> {
        let Self {
            api,
            on,
            host,
            maker,
            ..
        } = *self;
        let marker = |waits, after| api.clEnqueueMarkerWithWaitList(on, waits, after, null_mut());
        let done = || {
            let event =
                maker.event(|event| api.clEnqueueMarkerWithWaitList(on, 0, null(), event))?;
            maker.wait(&event).map(|()| event)
        };
        let set = |event: &Object, status| api.clSetUserEventStatus(event.handle, status);
        let complete = |context| {
            user_event(context).and_then(|event| set(&event, CL_COMPLETE).map(|()| event))
        };
        let (context, list) = (self.queue.context(), &["CL_INVALID_EVENT_WAIT_LIST"]);
        match call {
            WaitListNull => attempt(marker(1, null()), list),
            WaitListEmpty => attempt(marker(0, &done()?.handle), list),
            // The markers' page does not name this error, but that of a read does.
            WaitOtherContext => {
                let (buffer, event) = (self.buffer(0)?, complete(&self.elsewhere()?.0)?);
                attempt(
                    api.clEnqueueReadBuffer(
                        on,
                        buffer.handle,
                        CL_TRUE,
                        0,
                        4,
                        host,
                        1,
                        &event.handle,
                        null_mut(),
                    ),
                    &["CL_INVALID_CONTEXT"],
                )
            }
            WaitForNothing => attempt(api.clWaitForEvents(0, null()), VALUE),
            UserEventTwice => attempt(set(&complete(context)?, CL_COMPLETE), OPERATION),
            UserEventStatus => attempt(set(&user_event(context)?, 1), VALUE),
            UserEventCommand => attempt(set(&done()?, CL_COMPLETE), &["CL_INVALID_EVENT"]),
            CallbackNull => attempt(
                api.clSetEventCallback(done()?.handle, CL_COMPLETE, None, null_mut()),
                VALUE,
            ),
            TimeIncomplete => {
                let (queue, gate) = (
                    maker.queue(CL_QUEUE_PROFILING_ENABLE)?,
                    user_event(context)?,
                );
                let held = maker.event(|event| {
                    api.clEnqueueMarkerWithWaitList(queue.handle, 1, &gate.handle, event)
                })?;
                let asked = api.clGetEventProfilingInfo(
                    held.handle,
                    CL_PROFILING_COMMAND_END,
                    8,
                    host,
                    null_mut(),
                );
                let made = attempt(asked, &["CL_PROFILING_INFO_NOT_AVAILABLE"]);
                set(&gate, CL_COMPLETE)
                    .and(api.clFinish(queue.handle))
                    .and(made)
            }
            _ => Ok(None),
        }
    }

    unsafe fn image(&self, call: BadCall) -> Result<Option<Attempt>> {
        let Self { api, on, host, .. } = *self;
        if !(ImageEmpty..=ImageFillOutside).contains(&call) || !self.device.aspect(Aspect::Image)? {
            return Ok(None);
        }
        // Every device with images has these formats.
        let image = |width, channel_type| {
            let layout = ImageLayout {
                shape: ImageShape::Plane,
                channels: Channels::Rgba,
                channel_type,
                size: [width, 8, 1],
            };
            images::create(self.queue.context(), layout, CL_MEM_READ_ONLY)
        };
        let plain = |width| image(width, ChannelType::Uint8);
        let (start, next, region) = ([0; 3], [1, 0, 0], [8, 4, 1]);
        let (start, next, region) = (start.as_ptr(), next.as_ptr(), region.as_ptr());
        let copy = |src: &Object, dst: &Object| {
            api.clEnqueueCopyImage(
                on,
                src.handle,
                dst.handle,
                start,
                next,
                region,
                0,
                null(),
                null_mut(),
            )
        };
        match call {
            ImageEmpty => attempt(
                plain(0),
                &["CL_INVALID_IMAGE_SIZE", "CL_INVALID_IMAGE_DESCRIPTOR"],
            ),
            ImageHuge => attempt(
                plain(self.device.large(CL_DEVICE_IMAGE2D_MAX_WIDTH)? as usize + 1),
                &["CL_INVALID_IMAGE_SIZE"],
            ),
            ImageReadOutside => attempt(
                api.clEnqueueReadImage(
                    on,
                    plain(8)?.handle,
                    CL_TRUE,
                    next,
                    region,
                    0,
                    0,
                    host,
                    0,
                    null(),
                    null_mut(),
                ),
                VALUE,
            ),
            ImageCopyFormats => attempt(
                copy(&plain(16)?, &image(16, ChannelType::Unorm8)?),
                &["CL_IMAGE_FORMAT_MISMATCH"],
            ),
            ImageCopyOverlap => plain(16).and_then(|it| attempt(copy(&it, &it), OVERLAP)),
            _ => attempt(
                api.clEnqueueFillImage(
                    on,
                    plain(8)?.handle,
                    host,
                    next,
                    region,
                    0,
                    null(),
                    null_mut(),
                ),
                VALUE,
            ),
        }
    }
}
