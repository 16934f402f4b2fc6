//! OpenCL from several threads, and its objects released while they are in use.
//!
//! Every call is safe from any thread but `clSetKernelArg` on one kernel, so each thread makes its own.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ptr::null;

use harness_source::bundled;

use super::OpenCl;
use super::maker::Maker;
use super::queue::Object;
use super::raw::*;
use crate::{Backend, Part, Program, Queue, Result, Sharing, Threads, Work, Worker, trace};

/// The rounds of the slow kernel, which runs while the objects are released.
const ROUNDS: u32 = 20_000_000;

impl Maker {
    fn launch(
        self,
        queue: cl_command_queue,
        kernel: &Object,
        items: usize,
        group: usize,
    ) -> Result<Object> {
        // SAFETY: the handles are live, and the driver keeps what the kernel uses.
        self.event(|event| unsafe {
            self.api.clEnqueueNDRangeKernel(
                queue,
                kernel.handle,
                1,
                null(),
                &items,
                &group,
                0,
                null(),
                event,
            )
        })
    }

    /// Enqueues the work. Returns the objects that it uses, and the event of reading its result.
    ///
    /// # Safety
    /// `work.result` lives until that event is complete.
    unsafe fn start(
        self,
        queue: cl_command_queue,
        program: cl_program,
        work: &mut Work,
    ) -> Result<(Vec<(Part, Object)>, Object)> {
        let (input, result) = (self.buffer_of(work.input)?, self.buffer_of(work.result)?);
        let kernel = self.kernel(program, c"scramble")?;
        self.set(&kernel, 0, &result.handle)?;
        self.set(&kernel, 1, &input.handle)?;
        self.set(&kernel, 2, &work.key)?;
        let ran = self.launch(queue, &kernel, work.items(), Work::GROUP)?;
        trace::receiver(work.result);
        let (size, to): (_, *mut c_void) = (work.result.len(), work.result.as_mut_ptr().cast());
        // SAFETY: the caller keeps the result's bytes.
        let read = self.event(|event| unsafe {
            self.api.clEnqueueReadBuffer(
                queue,
                result.handle,
                CL_FALSE,
                0,
                size,
                to,
                1,
                &ran.handle,
                event,
            )
        })?;
        Ok((
            vec![
                (Part::Memory, input),
                (Part::Memory, result),
                (Part::Kernel, kernel),
                (Part::Event, ran),
            ],
            read,
        ))
    }
}

impl Threads for OpenCl {
    fn worker<'a>(
        &'a self,
        queue: &'a Queue,
        program: &'a Program,
        sharing: Sharing,
    ) -> Result<Worker<'a>> {
        let maker = Maker::of(self, queue)?;
        let [queue, program] =
            [queue.native::<Object>(), program.native()].map(|it| it.handle as usize);
        Ok(Box::new(move |mut work| {
            let own_queue = (sharing != Sharing::Queue)
                .then(|| maker.queue(0))
                .transpose()?;
            let own_program = (sharing == Sharing::Context)
                .then(|| maker.program(bundled::SCRAMBLE.text, c""))
                .transpose()?;
            let or_shared = |own: &Option<Object>, shared: usize| {
                own.as_ref().map_or(shared as _, |it| it.handle)
            };
            // SAFETY: the shared objects outlive the worker, and the result is waited for.
            let (_used, read) = unsafe {
                maker.start(
                    or_shared(&own_queue, queue),
                    or_shared(&own_program, program),
                    &mut work,
                )
            }?;
            maker.wait(&read)
        }))
    }

    fn tear_down(&self, device: usize, order: &[Part], mut work: Work) -> Result<()> {
        let context = self.context(&[device])?;
        let Object { api, handle, .. } = *context.native();
        let maker = Maker {
            api,
            context: handle as usize,
            device: self.device(device)?.id as usize,
        };
        let (queue, program) = (
            maker.queue(0)?,
            maker.program(
                &[bundled::SCRAMBLE.text, bundled::MEMORY.text].concat(),
                c"",
            )?,
        );
        let (slow, sink) = (
            maker.kernel(program.handle, c"delay")?,
            maker.buffer(CL_MEM_READ_WRITE, 4)?,
        );
        maker.set(&slow, 0, &sink.handle)?;
        maker.set(&slow, 1, &ROUNDS)?;
        let delayed = maker.launch(queue.handle, &slow, 1, 1)?;
        // SAFETY: the result is waited for below.
        let (mut parts, read) = unsafe { maker.start(queue.handle, program.handle, &mut work) }?;
        parts.extend([
            (Part::Queue, queue),
            (Part::Program, program),
            (Part::Kernel, slow),
            (Part::Memory, sink),
            (Part::Event, delayed),
        ]);
        let mut context = Some(context);
        for &part in order {
            parts.retain(|(of, _)| *of != part);
            context.take_if(|_| part == Part::Context);
        }
        maker.wait(&read)
    }
}
