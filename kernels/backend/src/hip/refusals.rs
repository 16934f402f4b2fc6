//! The bad calls for which HIP's reference names an error, and its queries.

use std::ptr::null_mut;

use harness_source::{Source, bundled};

use super::queue::Stream;
use super::raw::{self, Table};
use super::{Hip, program};
use crate::ability::unpromised;
use crate::capture::unjoined;
use crate::ffi::output;
use crate::{Answer, Attempt, Backend, BadCall, Limit, Queue, Refusals, Result, Subject};

impl Refusals for Hip {
    fn attempt(&self, queue: &Queue, call: BadCall) -> Result<Attempt> {
        let (context, device) = (queue.context(), queue.device());
        let api = self.on(device)?;
        // SAFETY: each call is one that the runtime must refuse, with live handles and good places.
        unsafe {
            match call {
                BadCall::HugeAllocation => {
                    let all = self.limit(device, Limit::GlobalMemory)?.unwrap_or(1 << 50);
                    let asked = api.hipMalloc(&mut null_mut(), 2 * all as usize);
                    Attempt::new(asked, &["hipErrorOutOfMemory"])
                }
                BadCall::DeviceUnknown => Attempt::new(
                    api.hipSetDevice(self.count as _),
                    &["hipErrorInvalidDevice"],
                ),
                BadCall::QueryUnknown => {
                    let asked = api.hipDeviceGetAttribute(&mut 0, 0x3fff, device as _);
                    Attempt::new(asked, &["hipErrorInvalidValue"])
                }
                BadCall::KernelName => {
                    let built =
                        self.build(context, device, &Source::Bundled(&bundled::SCRAMBLE))?;
                    let module = program::module(&built).handle;
                    let asked =
                        api.hipModuleGetFunction(&mut null_mut(), module, c"absent".as_ptr());
                    Attempt::new(asked, &["hipErrorNotFound"])
                }
                BadCall::TimeIncomplete => {
                    let create = || {
                        self.own(device, Table::hipEventDestroy, |api, out| {
                            api.hipEventCreateWithFlags(out, raw::hipEventDefault)
                        })
                    };
                    let (start, end) = (create()?, create()?);
                    let asked = api.hipEventElapsedTime(&mut 0.0, start.handle, end.handle);
                    Attempt::new(asked, &["hipErrorInvalidHandle"])
                }
                BadCall::GraphUnjoined => unjoined(self, queue, &["hipErrorStreamCaptureUnjoined"]),
                _ => unpromised(call),
            }
        }
    }

    fn ask(&self, queue: &Queue, subject: Subject) -> Result<Vec<Answer>> {
        if subject != Subject::Queue {
            return unpromised(subject);
        }
        let stream = &queue.native::<Stream>().stream;
        // SAFETY: the stream is alive, and it writes one number.
        let flags = output(0, |out| unsafe {
            stream.api()?.hipStreamGetFlags(stream.handle, out)
        })?;
        Ok(vec![Answer::new(
            "hipStreamGetFlags",
            flags,
            raw::hipStreamNonBlocking,
        )])
    }
}
