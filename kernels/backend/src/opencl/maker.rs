//! Makes OpenCL's objects directly, for the work that the back end's own handles do not allow: calls
//! that are wrong on purpose, other threads, and releases in any order.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::ptr::{null, null_mut};

use super::OpenCl;
use super::queue::Object;
use super::raw::*;
use crate::ffi::{c_string, output};
use crate::{Queue, Result, trace};

/// A context and a device, whose handles any thread may use.
#[derive(Clone, Copy)]
pub struct Maker {
    pub api: &'static Table,
    pub context: usize,
    pub device: usize,
}

impl Maker {
    pub fn of(opencl: &OpenCl, queue: &Queue) -> Result<Self> {
        let Object { api, handle, .. } = *queue.context().native();
        Ok(Self {
            api,
            context: handle as usize,
            device: opencl.device(queue.device())?.id as usize,
        })
    }

    pub fn queue(self, properties: cl_bitfield) -> Result<Object> {
        // SAFETY: the device is one of the live context's.
        let create = |code| unsafe {
            self.api
                .clCreateCommandQueue(self.context as _, self.device as _, properties, code)
        };
        Object::create(
            self.api,
            "clCreateCommandQueue",
            Table::clReleaseCommandQueue,
            create,
        )
    }

    pub fn buffer(self, flags: cl_bitfield, size: usize) -> Result<Object> {
        // SAFETY: the context is live, and no host memory is given.
        let create = |code| unsafe {
            self.api
                .clCreateBuffer(self.context as _, flags, size, null_mut(), code)
        };
        Object::create(
            self.api,
            "clCreateBuffer",
            Table::clReleaseMemObject,
            create,
        )
    }

    pub fn buffer_of(self, bytes: &[u8]) -> Result<Object> {
        trace::host_memory(bytes);
        // SAFETY: the context is live, and the driver copies the bytes at once.
        let create = |code| unsafe {
            self.api.clCreateBuffer(
                self.context as _,
                CL_MEM_COPY_HOST_PTR,
                bytes.len(),
                bytes.as_ptr() as _,
                code,
            )
        };
        Object::create(
            self.api,
            "clCreateBuffer",
            Table::clReleaseMemObject,
            create,
        )
    }

    pub fn sub_buffer(
        self,
        buffer: &Object,
        flags: cl_bitfield,
        origin: usize,
        size: usize,
    ) -> Result<Object> {
        let region = cl_buffer_region { origin, size };
        // SAFETY: the buffer is live, and the region is of the type that is named.
        let create = |code| unsafe {
            self.api.clCreateSubBuffer(
                buffer.handle,
                flags,
                CL_BUFFER_CREATE_TYPE_REGION,
                (&raw const region).cast(),
                code,
            )
        };
        Object::create(
            self.api,
            "clCreateSubBuffer",
            Table::clReleaseMemObject,
            create,
        )
    }

    /// A program that is not built yet.
    pub fn source(self, text: &str) -> Result<Object> {
        let text = c_string(text)?;
        // SAFETY: there is one C string.
        let create = |code| unsafe {
            self.api.clCreateProgramWithSource(
                self.context as _,
                1,
                &mut text.as_ptr(),
                null(),
                code,
            )
        };
        Object::create(
            self.api,
            "clCreateProgramWithSource",
            Table::clReleaseProgram,
            create,
        )
    }

    pub fn build(self, program: &Object, options: &CStr) -> Result<()> {
        // SAFETY: the program is live, and there is one device.
        unsafe {
            self.api.clBuildProgram(
                program.handle,
                1,
                &(self.device as _),
                options.as_ptr(),
                None,
                null_mut(),
            )
        }
    }

    pub fn program(self, text: &str, options: &CStr) -> Result<Object> {
        let program = self.source(text)?;
        self.build(&program, options).map(|()| program)
    }

    pub fn kernel(self, program: cl_program, name: &CStr) -> Result<Object> {
        // SAFETY: the caller's program is live.
        let create = |code| unsafe { self.api.clCreateKernel(program, name.as_ptr(), code) };
        Object::create(self.api, "clCreateKernel", Table::clReleaseKernel, create)
    }

    pub fn set<T>(self, kernel: &Object, index: cl_uint, value: &T) -> Result<()> {
        // SAFETY: the kernel is live, and the value is that long.
        unsafe {
            self.api.clSetKernelArg(
                kernel.handle,
                index,
                size_of::<T>(),
                std::ptr::from_ref(value).cast(),
            )
        }
    }

    /// Owns the event of the command that `enqueue` gives a place for.
    pub fn event(self, enqueue: impl FnOnce(*mut cl_event) -> Result<()>) -> Result<Object> {
        Object::create(self.api, "an enqueue", Table::clReleaseEvent, |_| {
            output(null_mut(), enqueue)
        })
    }

    pub fn wait(self, event: &Object) -> Result<()> {
        // SAFETY: there is one live event.
        unsafe { self.api.clWaitForEvents(1, &event.handle) }
    }
}
