//! Bad calls that make or use buffers, SVM and images.

use super::*;

#[allow(unsafe_op_in_unsafe_fn)] // Their one reason is that of `attempt`.
impl Bad<'_> {
    pub(super) unsafe fn creation(&self, call: BadCall) -> Result<Option<Attempt>> {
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
            GraphFinishedTwice if extension_version(self.device)? > 9 << 12 => {
                let graph = CommandBuffer::new(self.device, self.queue)?;
                graph.finalize()?;
                attempt(graph.finalize(), OPERATION)
            }
            _ => Ok(None),
        }
    }

    pub(super) unsafe fn transfer(&self, call: BadCall) -> Result<Option<Attempt>> {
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

    pub(super) unsafe fn svm(&self, call: BadCall) -> Result<Option<Attempt>> {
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

    pub(super) unsafe fn image(&self, call: BadCall) -> Result<Option<Attempt>> {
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
