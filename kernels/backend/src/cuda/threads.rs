//! CUDA from several threads, and from two processes.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::ptr::null_mut;

use harness_source::{Source, bundled};

use super::queue::{self, Object, Scoped};
use super::raw::*;
use super::{Cuda, program};
use crate::ability::lacking;
use crate::ffi::{bytes_of, chars_of, failed_with, output};
use crate::streams::{self, Handle, Streams};
use crate::{
    Api, Backend, Compiler, Context, Export, Memory, MemoryKind, Part, Processes, Program, Queue,
    Result, Sharing, Threads, Work, Worker,
};

/// A context that several threads have current.
#[derive(Clone, Copy)]
struct Shared(Scoped);

// SAFETY: the driver's calls may be made from any thread, and each first makes the context current.
unsafe impl Sync for Shared {}

impl Streams for Shared {
    type Object = Object;
    const RELEASED_EARLY: &[Part] = &[Part::Queue, Part::Event];

    fn handle(object: &Object) -> Handle {
        object.handle
    }

    fn stream(self) -> Result<Object> {
        // SAFETY: `create` passes a place for the result.
        Object::create(self.0, Table::cuStreamDestroy_v2, |api, stream| unsafe {
            api.cuStreamCreate(stream, CU_STREAM_NON_BLOCKING)
        })
    }

    fn module(self, image: &[u8]) -> Result<Object> {
        program::load_in(self.0, image)
    }

    fn memory(self, size: usize) -> Result<Object> {
        // SAFETY: only the allocation's owner frees it.
        let free = |api: &Table, pointer: Handle| unsafe { api.cuMemFree_v2(pointer as _) };
        // SAFETY: `create` passes a place for an address.
        Object::create(self.0, free, |api, out| unsafe {
            api.cuMemAlloc_v2(out.cast(), size)
        })
    }

    fn join(self, first: &Object, second: &Object) -> Result<Object> {
        let (event, api) = (queue::record(first, false)?, second.enter()?);
        // SAFETY: both are live.
        unsafe { api.cuStreamWaitEvent(second.handle, event.handle, 0) }.map(|()| event)
    }

    unsafe fn write(self, stream: Handle, to: Handle, bytes: &[u8]) -> Result<()> {
        let api = self.0.enter()?;
        // SAFETY: the caller vouches for all of it.
        unsafe { api.cuMemcpyHtoDAsync_v2(to as _, bytes.as_ptr().cast(), bytes.len(), stream) }
    }

    unsafe fn read(self, stream: Handle, from: Handle, bytes: &mut [u8]) -> Result<()> {
        let api = self.0.enter()?;
        // SAFETY: the caller vouches for the handles, and the copy is waited for.
        unsafe {
            api.cuMemcpyDtoHAsync_v2(bytes.as_mut_ptr().cast(), from as _, bytes.len(), stream)?;
            api.cuStreamSynchronize(stream)
        }
    }

    unsafe fn launch(
        self,
        stream: Handle,
        (module, name): (Handle, &CStr),
        [groups, group]: [u32; 2],
        args: &mut [Handle],
    ) -> Result<()> {
        let (api, args) = (self.0.enter()?, args.as_mut_ptr());
        // SAFETY: the caller vouches for all of it.
        unsafe {
            let it = output(null_mut(), |out| {
                api.cuModuleGetFunction(out, module, name.as_ptr())
            })?;
            api.cuLaunchKernel(it, groups, 1, 1, group, 1, 1, 0, stream, args, null_mut())
        }
    }
}

impl Threads for Cuda {
    fn worker<'a>(
        &'a self,
        queue: &'a Queue,
        program: &'a Program,
        sharing: Sharing,
    ) -> Result<Worker<'a>> {
        let shared = [queue::stream(queue), program.native()].map(|it| it.handle);
        let image = self.compile(queue.device(), &Source::Bundled(&bundled::SCRAMBLE))?;
        let on = Shared(Scoped::of(queue.context()));
        // SAFETY: the queue and the program are borrowed for as long.
        Ok(unsafe { streams::worker(on, shared, image, sharing) })
    }

    fn tear_down(&self, device: usize, order: &[Part], work: Work) -> Result<()> {
        let image = |file| self.compile(device, &Source::Bundled(file));
        let (scramble, slow) = (image(&bundled::SCRAMBLE)?, image(&bundled::MEMORY)?);
        let context = self.context(&[device])?;
        streams::tear_down(
            Shared(Scoped::of(&context)),
            [&scramble, &slow],
            order,
            work,
        )
    }
}

impl Processes for Cuda {
    fn export(&self, context: &Context, device: usize, size: usize) -> Result<Export> {
        let memory = self.allocate(context, device, MemoryKind::Device, size)?;
        let api = Scoped::of(context).enter()?;
        // SAFETY: the address is the start of a live allocation.
        let made = output(Default::default(), |out| unsafe {
            api.cuIpcGetMemHandle(out, memory.address() as _)
        });
        if failed_with(&made, CUDA_ERROR_NOT_SUPPORTED) {
            return Err(lacking("memory for other processes"));
        }
        let (api, handle) = (Api::Cuda, bytes_of(made?.reserved).into());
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
        let handle = CUipcMemHandle {
            reserved: chars_of(handle)?,
        };
        // SAFETY: only the mapping's owner closes it.
        let close = |api: &Table, pointer: Handle| unsafe { api.cuIpcCloseMemHandle(pointer as _) };
        // SAFETY: the driver validates the handle, and `create` passes a place for an address.
        let mapping = Object::create(Scoped::of(context), close, |api, out| unsafe {
            api.cuIpcOpenMemHandle_v2(out.cast(), handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS)
        })?;
        let address = mapping.handle as usize;
        // SAFETY: the other process has exported so many bytes.
        Ok(unsafe { Memory::new(context, device, MemoryKind::Device, address, size, mapping) })
    }
}
