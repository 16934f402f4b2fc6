//! The bad calls for which CUDA's reference promises an error, and its queries.
#![allow(unsafe_code)]

use std::ptr::null_mut;

use harness_source::{Source, bundled};

use super::queue::{self, Object, Scoped};
use super::raw::*;
use super::{Cuda, program};
use crate::ability::unpromised;
use crate::capture::{StreamCapture, unjoined};
use crate::ffi::output;
use crate::{
    Answer, Attempt, Backend, BadCall, Limit, MemoryKind, Queue, Refusals, Result, Subject, trace,
};

impl Refusals for Cuda {
    fn attempt(&self, queue: &Queue, call: BadCall) -> Result<Attempt> {
        let (context, device) = (queue.context(), queue.device());
        let scoped = Scoped::of(context);
        let api = scoped.enter()?;
        // SAFETY: each call is one that the driver must refuse, with live handles and good places.
        unsafe {
            match call {
                BadCall::EmptyAllocation => {
                    Attempt::new(api.cuMemAlloc_v2(&mut 0, 0), &["CUDA_ERROR_INVALID_VALUE"])
                }
                BadCall::HugeAllocation => {
                    let size =
                        2 * self.limit(device, Limit::GlobalMemory)?.unwrap_or(1 << 50) as usize;
                    Attempt::new(
                        api.cuMemAlloc_v2(&mut 0, size),
                        &["CUDA_ERROR_OUT_OF_MEMORY"],
                    )
                }
                BadCall::DeviceUnknown => Attempt::new(
                    api.cuDeviceGet(&mut 0, self.device_count() as _),
                    &["CUDA_ERROR_INVALID_DEVICE"],
                ),
                BadCall::QueryUnknown => Attempt::new(
                    api.cuDeviceGetAttribute(&mut 0, 0xffff, self.device(device)?.id),
                    &["CUDA_ERROR_INVALID_VALUE"],
                ),
                BadCall::KernelName => {
                    let program =
                        self.build(context, device, &Source::Bundled(&bundled::SCRAMBLE))?;
                    let asked = api.cuModuleGetFunction(
                        &mut null_mut(),
                        program.native::<Object>().handle,
                        c"absent".as_ptr(),
                    );
                    Attempt::new(asked, &["CUDA_ERROR_NOT_FOUND"])
                }
                BadCall::BuildError => {
                    let text = b".version 6.0\n.target sm_50\n.address_size 64\n.entry k() { nonsense; }\n\0";
                    trace::host_memory(text);
                    let loaded = api.cuModuleLoadDataEx(
                        &mut null_mut(),
                        text.as_ptr().cast(),
                        0,
                        null_mut(),
                        null_mut(),
                    );
                    Attempt::new(loaded, &["CUDA_ERROR_INVALID_PTX"])
                }
                BadCall::TimeIncomplete => {
                    let create = || {
                        Object::create(scoped, Table::cuEventDestroy_v2, |api, event| {
                            api.cuEventCreate(event, CU_EVENT_DEFAULT)
                        })
                    };
                    let (start, end) = (create()?, create()?);
                    Attempt::new(
                        api.cuEventElapsedTime(&mut 0.0, start.handle, end.handle),
                        &["CUDA_ERROR_INVALID_HANDLE"],
                    )
                }
                BadCall::GraphWaitInCapture => {
                    let (origin, mut made) =
                        (self.queue(context, device, false)?, unpromised(call));
                    // The bad call spoils the capture, so its end fails too.
                    let _ = self.capture(&origin, || {
                        made = Attempt::new(
                            api.cuStreamSynchronize(queue::stream(&origin).handle),
                            &["CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED"],
                        );
                        Ok(())
                    });
                    made
                }
                BadCall::GraphUnjoined => {
                    unjoined(self, queue, &["CUDA_ERROR_STREAM_CAPTURE_UNJOINED"])
                }
                _ => unpromised(call),
            }
        }
    }

    fn ask(&self, queue: &Queue, subject: Subject) -> Result<Vec<Answer>> {
        let (context, device) = (queue.context(), queue.device());
        match subject {
            // The programming guide promises 256 bytes. All of these are alive at once.
            Subject::Alignment => {
                let blocks =
                    (1..9).map(|size| self.allocate(context, device, MemoryKind::Device, size));
                let blocks = blocks.collect::<Result<Vec<_>>>()?;
                Ok(blocks
                    .iter()
                    .map(|block| {
                        Answer::new(
                            "an address from cuMemAlloc modulo 256",
                            block.address() % 256,
                            0,
                        )
                    })
                    .collect())
            }
            Subject::Queue => {
                let stream = queue::stream(queue);
                // SAFETY: the stream is live, and `output` passes a place for the result.
                let flags = output(0, |flags| unsafe {
                    stream.enter()?.cuStreamGetFlags(stream.handle, flags)
                })?;
                Ok(vec![Answer::new(
                    "cuStreamGetFlags",
                    flags,
                    CU_STREAM_NON_BLOCKING,
                )])
            }
            Subject::Arguments if Scoped::of(context).enter()?.cuFuncGetParamInfo.is_some() => {
                let kernel =
                    (self as &dyn Backend).bundled_kernel(queue, &bundled::SCRAMBLE, "scramble")?;
                let parameters =
                    program::parameters(Scoped::of(context).enter()?, *kernel.native())
                        .unwrap_or_default();
                let sizes: Vec<_> = parameters
                    .iter()
                    .filter_map(|parameter| parameter.size)
                    .collect();
                let wanted = [size_of::<crate::grid::Window>(), 8, 8, 4];
                Ok(vec![Answer::new(
                    "the sizes from cuFuncGetParamInfo",
                    format!("{sizes:?}"),
                    format!("{wanted:?}"),
                )])
            }
            _ => unpromised(subject),
        }
    }
}
