//! HIP from several threads, and from two processes.

use std::ffi::CStr;
use std::ptr::null_mut;

use harness_source::{Source, bundled};

use super::queue::{self, Stream};
use super::raw::{self, Table};
use super::{Current, Hip, Owned, program};
use crate::ffi::{bytes_of, chars_of, output};
use crate::streams::{self, Handle, Streams};
use crate::{
    Api, Backend, Compiler, Context, Export, Memory, MemoryKind, Part, Processes, Program, Queue,
    Result, Sharing, Threads, Work, Worker,
};

impl Streams for Current {
    type Object = Owned;
    /// HIP does not promise that the commands of a destroyed stream still run.
    const RELEASED_EARLY: &[Part] = &[Part::Event];

    fn handle(object: &Owned) -> Handle {
        object.handle
    }

    fn stream(self) -> Result<Owned> {
        // SAFETY: it writes one handle.
        self.own(Table::hipStreamDestroy, |api, out| unsafe {
            api.hipStreamCreateWithFlags(out, raw::hipStreamNonBlocking)
        })
    }

    fn module(self, image: &[u8]) -> Result<Owned> {
        crate::trace::host_memory(image);
        // SAFETY: the image is a whole code object.
        self.own(Table::hipModuleUnload, |api, out| unsafe {
            api.hipModuleLoadData(out, image.as_ptr().cast())
        })
    }

    fn memory(self, size: usize) -> Result<Owned> {
        // SAFETY: it writes one pointer.
        self.own(Table::hipFree, |api, out| unsafe {
            api.hipMalloc(out, size)
        })
    }

    fn join(self, first: &Owned, second: &Owned) -> Result<Owned> {
        let (event, api) = (queue::mark(first, false)?, self.api()?);
        // SAFETY: both are alive.
        unsafe { api.hipStreamWaitEvent(second.handle, event.handle, 0) }.map(|()| event)
    }

    unsafe fn write(self, stream: Handle, to: Handle, bytes: &[u8]) -> Result<()> {
        let (api, from) = (self.api()?, bytes.as_ptr().cast());
        // SAFETY: the caller vouches for all of it.
        unsafe { api.hipMemcpyAsync(to, from, bytes.len(), raw::hipMemcpyDefault, stream) }
    }

    unsafe fn read(self, stream: Handle, from: Handle, bytes: &mut [u8]) -> Result<()> {
        let (api, to) = (self.api()?, bytes.as_mut_ptr().cast());
        // SAFETY: the caller vouches for the handles, and the copy is waited for.
        unsafe {
            api.hipMemcpyAsync(to, from, bytes.len(), raw::hipMemcpyDefault, stream)?;
            api.hipStreamSynchronize(stream)
        }
    }

    unsafe fn launch(
        self,
        stream: Handle,
        (module, name): (Handle, &CStr),
        [groups, group]: [u32; 2],
        args: &mut [Handle],
    ) -> Result<()> {
        let (api, args) = (self.api()?, args.as_mut_ptr());
        // SAFETY: the caller vouches for all of it.
        unsafe {
            let it = output(null_mut(), |out| {
                api.hipModuleGetFunction(out, module, name.as_ptr())
            })?;
            api.hipModuleLaunchKernel(it, groups, 1, 1, group, 1, 1, 0, stream, args, null_mut())
        }
    }
}

impl Threads for Hip {
    fn worker<'a>(
        &'a self,
        queue: &'a Queue,
        program: &'a Program,
        sharing: Sharing,
    ) -> Result<Worker<'a>> {
        let shared = [&queue.native::<Stream>().stream, program::module(program)];
        let image = self.compile(queue.device(), &Source::Bundled(&bundled::SCRAMBLE))?;
        let on = self.current(queue.device());
        // SAFETY: the queue and the program are borrowed for as long.
        Ok(unsafe { streams::worker(on, shared.map(|it| it.handle), image, sharing) })
    }

    fn tear_down(&self, device: usize, order: &[Part], work: Work) -> Result<()> {
        let image = |file| self.compile(device, &Source::Bundled(file));
        let (scramble, slow) = (image(&bundled::SCRAMBLE)?, image(&bundled::MEMORY)?);
        streams::tear_down(self.current(device), [&scramble, &slow], order, work)
    }
}

impl Processes for Hip {
    fn export(&self, context: &Context, device: usize, size: usize) -> Result<Export> {
        let memory = self.allocate(context, device, MemoryKind::Device, size)?;
        // SAFETY: the address is the start of a live allocation.
        let made = output(Default::default(), |out| unsafe {
            self.on(device)?
                .hipIpcGetMemHandle(out, memory.address() as _)
        })?;
        let (api, handle) = (Api::Hip, bytes_of(made.reserved).into());
        Ok(Export {
            memory,
            api,
            handle,
        })
    }

    fn import(
        &self,
        context: &Context,
        device: usize,
        handle: &[u8],
        size: usize,
    ) -> Result<Memory> {
        let handle = raw::hipIpcMemHandle_t {
            reserved: chars_of(handle)?,
        };
        // SAFETY: the runtime validates the handle, and writes one pointer.
        let mapping = self.own(device, Table::hipIpcCloseMemHandle, |api, out| unsafe {
            api.hipIpcOpenMemHandle(out, handle, raw::from_6::hipIpcMemLazyEnablePeerAccess)
        })?;
        let address = mapping.handle as usize;
        // SAFETY: the other process has exported so many bytes.
        Ok(unsafe { Memory::new(context, device, MemoryKind::Device, address, size, mapping) })
    }
}
