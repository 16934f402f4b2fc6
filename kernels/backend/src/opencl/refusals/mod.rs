//! The bad calls of OpenCL, each with the error that its reference page names.
#![allow(unsafe_code)]

mod kernels;
mod memory;

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use harness_source::{Language, Source};

use super::device::Device;
use super::graphs::{CommandBuffer, extension_version};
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

/// What the bad calls are made with. Each group of calls is a method, which gives `None` for any other.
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
}
