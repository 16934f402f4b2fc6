//! OpenCL's command buffers, of `cl_khr_command_buffer`.
//!
//! The extension is provisional. Its version 0.9.5 gave every command a list of properties, so the
//! calls of both kinds are declared here, and not among those that are held against a header.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::mem::offset_of;
use std::ptr::{null, null_mut};

use super::device::Device;
use super::queue::{Enqueue, Object, created, enqueue};
use super::raw::{self, cl_name_version};
use super::scheduling::handle;
use super::{OpenCl, program};
use crate::ability::lacking;
use crate::{
    Command, Error, Event, Graph, GraphForm, Graphs, Node, Order, Pitched, Queue, Result, ffi,
};

const DEVICE_EXTENSIONS_WITH_VERSION: u32 = 0x1060;
const DEVICE_REQUIRED_QUEUE_PROPERTIES: u32 = 0x12aa;
const WITH_PROPERTIES: u32 = 9 << 12 | 5;

macro_rules! calls {
    ($module:ident $(, $properties:ident)?) => {
        #[allow(dead_code)] // What the versions have in common is called through the older.
        mod $module {
            use std::ffi::c_void;

            crate::ffi::declare! {
                types {}
                constants {}
                errors: i32 {}
                structs {}
                checked {
                    fn clFinalizeCommandBufferKHR(graph: *mut c_void);
                    fn clReleaseCommandBufferKHR(graph: *mut c_void);
                    fn clEnqueueCommandBufferKHR(count: u32, queues: *mut c_void, graph: *mut c_void,
                        waits: u32, after: *const *mut c_void, event: *mut *mut c_void);
                    fn clCommandNDRangeKernelKHR(graph: *mut c_void, queue: *mut c_void, properties: *const u64,
                        kernel: *mut c_void, dimensions: u32, offset: *const usize, range: *const usize,
                        group: *const usize, waits: u32, after: *const u32, point: *mut u32, handle: *mut c_void);
                    fn clCommandCopyBufferKHR(graph: *mut c_void, queue: *mut c_void, $($properties: *const u64,)?
                        src: *mut c_void, dst: *mut c_void, src_offset: usize, dst_offset: usize, size: usize,
                        waits: u32, after: *const u32, point: *mut u32, handle: *mut c_void);
                    fn clCommandCopyBufferRectKHR(graph: *mut c_void, queue: *mut c_void, $($properties: *const u64,)?
                        src: *mut c_void, dst: *mut c_void, src_origin: *const usize, dst_origin: *const usize,
                        region: *const usize, src_pitch: usize, src_slice: usize, dst_pitch: usize, dst_slice: usize,
                        waits: u32, after: *const u32, point: *mut u32, handle: *mut c_void);
                    fn clCommandFillBufferKHR(graph: *mut c_void, queue: *mut c_void, $($properties: *const u64,)?
                        buffer: *mut c_void, pattern: *const c_void, pattern_size: usize, offset: usize, size: usize,
                        waits: u32, after: *const u32, point: *mut u32, handle: *mut c_void);
                }
                unchecked {
                    fn clCreateCommandBufferKHR(count: u32, queues: *const *mut c_void, properties: *const u64,
                        code: *mut i32) -> *mut c_void;
                }
            }
        }
    };
}
calls!(older);
calls!(newer, properties);

/// Gives an error the name that the main table has for it.
fn named(result: Result<()>) -> Result<()> {
    match result {
        Err(Error::Driver { call, code, .. }) => raw::status(call, code as i32),
        other => other,
    }
}

pub struct CommandBuffer {
    api: &'static older::Table,
    newer: Option<&'static newer::Table>,
    handle: *mut c_void,
}

impl Drop for CommandBuffer {
    fn drop(&mut self) {
        // SAFETY: this owns one reference.
        let _ = unsafe { self.api.clReleaseCommandBufferKHR(self.handle) };
    }
}

pub fn extension_version(device: &Device) -> Result<u32> {
    if !device.has("cl_khr_command_buffer") || device.large(DEVICE_REQUIRED_QUEUE_PROPERTIES)? != 0
    {
        return Err(lacking("command buffers for plain queues"));
    }
    let listed = device.bytes(DEVICE_EXTENSIONS_WITH_VERSION)?;
    let mut entries = listed.chunks_exact(size_of::<cl_name_version>());
    let entry = entries.find(|entry| {
        ffi::text(&entry[offset_of!(cl_name_version, name)..]) == "cl_khr_command_buffer"
    });
    Ok(entry
        .and_then(|entry| entry.first_chunk())
        .map_or(0, |version| u32::from_ne_bytes(*version)))
}

impl CommandBuffer {
    pub fn new(device: &Device, queue: &Queue) -> Result<Self> {
        let version = extension_version(device)?;
        let find = |name: &std::ffi::CStr| {
            // SAFETY: the platform is live, and the name is a C string.
            unsafe {
                device
                    .api
                    .clGetExtensionFunctionAddressForPlatform(device.platform, name.as_ptr())
            }
            .unwrap_or(null_mut())
        };
        // SAFETY: the commands that differ are called through the table of the driver's version.
        let (api, newer) = unsafe {
            (
                older::Table::load(find),
                (version >= WITH_PROPERTIES).then(|| newer::Table::load(find)),
            )
        };
        let queue = queue.native::<Object>().handle;
        // SAFETY: there is one live queue.
        let create = |code| unsafe { api.clCreateCommandBufferKHR(1, &queue, null(), code) };
        Ok(Self {
            api,
            newer,
            handle: created("clCreateCommandBufferKHR", create)?,
        })
    }

    pub fn finalize(&self) -> Result<()> {
        // SAFETY: the buffer is live.
        named(unsafe { self.api.clFinalizeCommandBufferKHR(self.handle) })
    }

    pub fn enqueue(&self, Enqueue(_, _, waits, after, event): Enqueue) -> Result<()> {
        // SAFETY: the buffer is live, and with no queue it runs on its own.
        named(unsafe {
            self.api
                .clEnqueueCommandBufferKHR(0, null_mut(), self.handle, waits, after, event)
        })
    }

    /// Adds a command that waits for these points, and returns its own.
    ///
    /// # Safety
    /// The command stays inside memory that outlives the buffer.
    unsafe fn add(&self, device: &Device, command: &Command, points: &[u32]) -> Result<u32> {
        let (mut point, waits) = (0, points.len() as u32);
        let after = if points.is_empty() {
            null()
        } else {
            points.as_ptr()
        };
        macro_rules! record {
            ($call:ident($($arg:expr),*)) => {
                match self.newer {
                    Some(api) => api.$call(self.handle, null_mut(), null(), $($arg,)* waits, after, &mut point, null_mut()),
                    None => self.api.$call(self.handle, null_mut(), $($arg,)* waits, after, &mut point, null_mut()),
                }
            };
        }
        let origin = |rows: &Pitched| {
            [
                rows.start.offset % rows.pitch,
                rows.start.offset / rows.pitch,
                0,
            ]
        };
        // SAFETY: the caller vouches for the memory, and each array is as long as the call takes it to be.
        named(unsafe {
            match command {
                Command::Copy { src, dst, size } => {
                    record!(clCommandCopyBufferKHR(
                        handle(&src.memory),
                        handle(&dst.memory),
                        src.offset,
                        dst.offset,
                        *size
                    ))
                }
                Command::Copy2d {
                    src,
                    dst,
                    width,
                    height,
                } => record!(clCommandCopyBufferRectKHR(
                    handle(&src.start.memory),
                    handle(&dst.start.memory),
                    origin(src).as_ptr(),
                    origin(dst).as_ptr(),
                    [*width, *height, 1].as_ptr(),
                    src.pitch,
                    0,
                    dst.pitch,
                    0
                )),
                Command::Fill { dst, pattern, size } => {
                    record!(clCommandFillBufferKHR(
                        handle(&dst.memory),
                        pattern.as_ptr().cast(),
                        pattern.len(),
                        dst.offset,
                        *size
                    ))
                }
                Command::Launch(launch) => {
                    let kernel = program::prepare(device, launch)?;
                    let group = launch
                        .group
                        .as_ref()
                        .map_or(null(), |group| group.as_ptr().cast());
                    let (dimensions, range) =
                        (launch.range.len() as u32, launch.range.as_ptr().cast());
                    self.api.clCommandNDRangeKernelKHR(
                        self.handle,
                        null_mut(),
                        null(),
                        kernel,
                        dimensions,
                        null(),
                        range,
                        group,
                        waits,
                        after,
                        &mut point,
                        null_mut(),
                    )
                }
                Command::Fill2d { .. } | Command::Marker => {
                    Err(lacking("such command in a command buffer"))
                }
            }
        })?;
        Ok(point)
    }
}

impl Graphs for OpenCl {
    fn record(&self, queue: &Queue, nodes: &[Node], form: GraphForm) -> Result<Graph> {
        let mut memory = nodes.iter().flat_map(|node| node.command.memory());
        if form != GraphForm::Built || memory.any(|memory| !memory.kind().is_buffer()) {
            return Err(Error::Unsupported(
                "a command buffer is built, and of buffers".into(),
            ));
        }
        Graph::admit(queue, nodes)?;
        let device = self.device(queue.device())?;
        let (buffer, mut points) = (CommandBuffer::new(device, queue)?, Vec::new());
        for node in nodes {
            let after: Vec<u32> = node.after.iter().map(|&node| points[node]).collect();
            // SAFETY: the nodes were admitted, and the graph keeps their memory.
            points.push(unsafe { buffer.add(device, &node.command, &after) }?);
        }
        buffer.finalize()?;
        Ok(Graph::new(queue, nodes, form, buffer))
    }

    fn replay(&self, graph: &Graph, order: Order) -> Result<Option<Event>> {
        graph.admit_replay(order);
        enqueue(&graph.queue, order, |on| {
            graph.native::<CommandBuffer>().enqueue(on)
        })
    }
}
