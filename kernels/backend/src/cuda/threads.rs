//! CUDA from several threads, and its streams and events destroyed while they are in use.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

use harness_source::{Bundled, bundled};

use super::queue::{self, Object, Scoped};
use super::raw::*;
use super::{Cuda, program};
use crate::ffi::{c_string, output};
use crate::grid::Window;
use crate::{Backend, Part, Program, Queue, Result, Sharing, Threads, Work, Worker, trace};

/// The rounds of the slow kernel, which runs while the objects are destroyed.
const ROUNDS: u32 = 2_000_000;

/// A context that several threads have current.
#[derive(Clone, Copy)]
struct Shared(Scoped);

// SAFETY: the driver's calls may be made from any thread, and each first makes the context current.
unsafe impl Sync for Shared {}

impl Shared {
    fn stream(self) -> Result<Object> {
        // SAFETY: `create` passes a place for the result.
        Object::create(self.0, Table::cuStreamDestroy_v2, |api, stream| unsafe {
            api.cuStreamCreate(stream, CU_STREAM_NON_BLOCKING)
        })
    }

    fn module(self, file: &Bundled) -> Result<Object> {
        program::load_in(self.0, c_string(file.ptx)?.as_bytes_with_nul())
    }

    fn memory(self, size: usize) -> Result<Object> {
        // SAFETY: only the allocation's owner frees it.
        let free = |api: &Table, pointer: *mut c_void| unsafe { api.cuMemFree_v2(pointer as _) };
        // SAFETY: `create` passes a place for an address.
        Object::create(self.0, free, |api, out| unsafe {
            api.cuMemAlloc_v2(out.cast(), size)
        })
    }

    /// # Safety
    /// The handles are live, and the arguments fit the kernel and live until it has run.
    unsafe fn launch(
        self,
        stream: CUstream,
        (module, name): (CUmodule, &CStr),
        [groups, group]: [usize; 2],
        args: &mut [Vec<u8>],
    ) -> Result<()> {
        let (api, all) = (self.0.enter()?, |first: usize| [first as u64, 1, 1]);
        let mut window = Window {
            range: all(groups * group),
            groups: all(groups),
            dimensions: 1,
            ..Window::default()
        };
        trace::arguments(Some(&window), args);
        let values = args.iter_mut().map(|bytes| bytes.as_mut_ptr().cast());
        let mut args: Vec<*mut c_void> = [(&raw mut window).cast()]
            .into_iter()
            .chain(values)
            .collect();
        // SAFETY: the caller vouches for all of it.
        unsafe {
            let function = output(null_mut(), |function| {
                api.cuModuleGetFunction(function, module, name.as_ptr())
            })?;
            api.cuLaunchKernel(
                function,
                groups as _,
                1,
                1,
                group as _,
                1,
                1,
                0,
                stream,
                args.as_mut_ptr(),
                null_mut(),
            )
        }
    }

    /// Enqueues the kernel, and returns its input and its result.
    ///
    /// # Safety
    /// The handles are live, and so is what this returns until the kernel has run.
    unsafe fn start(
        self,
        stream: CUstream,
        module: CUmodule,
        work: &Work,
        before: impl FnOnce() -> Result<()>,
    ) -> Result<[Object; 2]> {
        let (input, result) = (
            self.memory(work.input.len())?,
            self.memory(work.input.len())?,
        );
        trace::host_memory(work.input);
        let mut args = [
            address(&result),
            address(&input),
            work.key.to_ne_bytes().into(),
        ];
        // SAFETY: the caller vouches for the handles, and the driver copies plain memory at once.
        unsafe {
            input.enter()?.cuMemcpyHtoDAsync_v2(
                input.handle as _,
                work.input.as_ptr().cast(),
                work.input.len(),
                stream,
            )?;
            before()?;
            self.launch(
                stream,
                (module, c"scramble"),
                [work.items() / Work::GROUP, Work::GROUP],
                &mut args,
            )?;
        }
        Ok([input, result])
    }

    /// # Safety
    /// The stream is live, and the result is as long as `to`.
    unsafe fn read(self, stream: CUstream, result: &Object, to: &mut [u8]) -> Result<()> {
        trace::receiver(to);
        // SAFETY: the caller vouches for both, and the copy is waited for.
        unsafe {
            result.enter()?.cuMemcpyDtoHAsync_v2(
                to.as_mut_ptr().cast(),
                result.handle as _,
                to.len(),
                stream,
            )?;
            result.enter()?.cuStreamSynchronize(stream)
        }
    }
}

fn address(memory: &Object) -> Vec<u8> {
    (memory.handle as usize).to_ne_bytes().into()
}

impl Threads for Cuda {
    fn worker<'a>(
        &'a self,
        queue: &'a Queue,
        program: &'a Program,
        sharing: Sharing,
    ) -> Result<Worker<'a>> {
        let shared = Shared(Scoped::of(queue.context()));
        let [stream, module] =
            [queue::stream(queue), program.native()].map(|it| it.handle as usize);
        Ok(Box::new(move |work| {
            let own_stream = (sharing != Sharing::Queue)
                .then(|| shared.stream())
                .transpose()?;
            let own_module = (sharing == Sharing::Context)
                .then(|| shared.module(&bundled::SCRAMBLE))
                .transpose()?;
            let or_shared = |own: &Option<Object>, shared: usize| {
                own.as_ref().map_or(shared as _, |it| it.handle)
            };
            let (stream, module) = (
                or_shared(&own_stream, stream),
                or_shared(&own_module, module),
            );
            // SAFETY: the shared objects outlive the worker, and the result is waited for.
            unsafe {
                let [_input, result] = shared.start(stream, module, &work, || Ok(()))?;
                shared.read(stream, &result, work.result)
            }
        }))
    }

    /// Only a stream and an event may go while they are in use. The rest go once the work is done.
    fn tear_down(&self, device: usize, order: &[Part], work: Work) -> Result<()> {
        let context = self.context(&[device])?;
        let shared = Shared(Scoped::of(&context));
        let (first, second, sink) = (shared.stream()?, shared.stream()?, shared.memory(4)?);
        let (scramble, slow) = (
            shared.module(&bundled::SCRAMBLE)?,
            shared.module(&bundled::MEMORY)?,
        );
        // SAFETY: all that the commands use lives until the second stream is finished.
        unsafe {
            let delay = || {
                shared.launch(
                    first.handle,
                    (slow.handle, c"delay"),
                    [1, 1],
                    &mut [address(&sink), ROUNDS.to_ne_bytes().into()],
                )
            };
            let [_input, result] = shared.start(first.handle, scramble.handle, &work, delay)?;
            let event = queue::record(&first, false)?;
            second
                .enter()?
                .cuStreamWaitEvent(second.handle, event.handle, 0)?;
            let mut parts = vec![(Part::Queue, first), (Part::Event, event)];
            order
                .iter()
                .for_each(|part| parts.retain(|(of, _)| of != part));
            shared.read(second.handle, &result, work.result)
        }
    }
}
