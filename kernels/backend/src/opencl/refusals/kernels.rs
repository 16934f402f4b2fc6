//! Bad calls about programs, kernels and events.

use super::*;

#[allow(unsafe_op_in_unsafe_fn)] // Their one reason is that of `attempt`.
impl Bad<'_> {
    pub(super) unsafe fn program(&self, call: BadCall) -> Result<Option<Attempt>> {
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

    pub(super) unsafe fn launch(&self, call: BadCall) -> Result<Option<Attempt>> {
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

    pub(super) unsafe fn event(&self, call: BadCall) -> Result<Option<Attempt>> {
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
}
