//! The OpenCL back end, through the ICD loader.
//!
//! Device, host and shared memory are Intel's USM where a device has it. Elsewhere coarse-grained SVM
//! is device memory, and fine-grained SVM is both host and shared memory.

mod answers;
mod device;
mod graphs;
mod images;
mod language;
mod maker;
mod memory;
mod program;
mod programs;
mod queue;
pub mod raw;
mod refusals;
mod scheduling;
mod threads;

use device::Device;
use queue::Enqueue;

use harness_source::{Language, Source};

use super::memory::{read_directly, write_directly};
use super::{
    Abilities, Address, Admitted, Aspect, Backend, Clocks, Command, Context, DeviceClock, Error,
    Event, Identity, Kernel, Limit, Memory, MemoryKind, Peering, PointerInfo, Program, Promises,
    Queue, Result, Scope, SubBuffers, Timestamps,
};

pub struct OpenCl {
    image_programs: std::cell::RefCell<images::Programs>,
    devices: Vec<Device>,
}

impl OpenCl {
    pub fn open() -> Result<Self> {
        Ok(Self::of(device::enumerate()?))
    }

    fn of(devices: Vec<Device>) -> Self {
        Self {
            image_programs: Default::default(),
            devices,
        }
    }

    fn device(&self, index: usize) -> Result<&Device> {
        let missing = || Error::NoDevice(format!("there is no OpenCL device {index}"));
        self.devices.get(index).ok_or_else(missing)
    }

    /// The device, if it is one of the context's.
    fn device_in(&self, context: &Context, index: usize) -> Result<&Device> {
        context.require(index).and(self.device(index))
    }
}

impl Backend for OpenCl {
    fn device_count(&self) -> usize {
        self.devices.len()
    }

    fn identity(&self, device: usize) -> Result<Identity> {
        self.device(device)?.identity()
    }

    fn aspect(&self, device: usize, aspect: Aspect) -> Result<bool> {
        self.device(device)?.aspect(aspect)
    }

    fn limit(&self, device: usize, limit: Limit) -> Result<Option<u64>> {
        self.device(device)?.limit(limit)
    }

    fn sub_group_sizes(&self, device: usize) -> Result<Vec<u64>> {
        self.device(device)?.sub_group_sizes()
    }

    fn atomic_scope(&self, device: usize, kind: MemoryKind) -> Result<Option<Scope>> {
        self.device(device)?.atomic_scope(kind)
    }

    fn promises(&self, device: usize) -> Promises {
        self.devices[device].promises()
    }

    fn peering(&self, device: usize, peer: usize) -> Result<Peering> {
        self.device(device)?.peering(self.device(peer)?)
    }

    fn can_build(&self, device: usize, language: Language) -> Result<()> {
        program::can_build(self.device(device)?, language)
    }

    fn abilities(&self) -> Abilities<'_> {
        Abilities {
            clock: Some(self),
            compiler: None,
            opencl_c: Some(self),
            sub_buffers: Some(self),
            scheduling: Some(self),
            graphs: Some(self),
            images: Some(self),
            programs: Some(self),
            refusals: Some(self),
            threads: Some(self),
            processes: None,
        }
    }

    fn context(&self, devices: &[usize]) -> Result<Context> {
        let devices: Result<Vec<_>> = devices.iter().map(|&index| self.device(index)).collect();
        queue::context(&devices?)
    }

    fn queue(&self, context: &Context, device: usize, profiling: bool) -> Result<Queue> {
        queue::create(context, self.device_in(context, device)?, profiling)
    }

    fn allocate(
        &self,
        context: &Context,
        device: usize,
        kind: MemoryKind,
        size: usize,
    ) -> Result<Memory> {
        memory::allocate(context, self.device_in(context, device)?, kind, size)
    }

    fn pointer_info(&self, context: &Context, place: &Address) -> Result<PointerInfo> {
        memory::pointer_info(&self.devices, context, place)
    }

    fn write(&self, queue: &Queue, to: &Address, bytes: &[u8]) -> Result<()> {
        match write_directly(self, queue, to, bytes)? {
            Some(staged) => {
                memory::write(self.device(queue.device())?, queue, to, staged, bytes.len())
            }
            None => Ok(()),
        }
    }

    fn read(&self, queue: &Queue, from: &Address, bytes: &mut [u8]) -> Result<()> {
        if read_directly(self, queue, from, bytes)? {
            return Ok(());
        }
        memory::read(self.device(queue.device())?, queue, from, bytes)?;
        self.finish(queue)
    }

    fn build(&self, context: &Context, device: usize, source: &Source) -> Result<Program> {
        program::build(context, self.device_in(context, device)?, source)
    }

    fn kernel(&self, program: &Program, name: &str) -> Result<Kernel> {
        program::kernel(program, name)
    }

    fn native_call(&self, queue: &Queue, command: &Command) -> Result<Option<&'static str>> {
        match command {
            Command::Launch(_) => Ok(Some("clEnqueueNDRangeKernel")),
            Command::Marker => Ok(Some("clEnqueueMarkerWithWaitList")),
            _ => memory::native_call(self.device(queue.device())?, command),
        }
    }

    fn issue(
        &self,
        Admitted {
            queue,
            command,
            order,
        }: Admitted,
    ) -> Result<Option<Event>> {
        let device = self.device(queue.device())?;
        queue::enqueue(queue, order, |on: Enqueue| match command {
            Command::Launch(launch) => program::launch(device, on, launch),
            Command::Marker => on.marker(),
            _ => memory::issue(device, on, command),
        })
    }

    fn flush(&self, queue: &Queue) -> Result<()> {
        queue::flush(queue)
    }

    fn finish(&self, queue: &Queue) -> Result<()> {
        queue::finish(queue)
    }

    fn wait(&self, event: &Event) -> Result<()> {
        queue::wait(event)
    }

    fn is_complete(&self, event: &Event) -> Result<bool> {
        queue::is_complete(event)
    }

    fn timestamps(&self, event: &Event) -> Result<Timestamps> {
        queue::timestamps(self.device(event.queue().device())?, event)
    }
}

impl DeviceClock for OpenCl {
    fn clocks(&self, device: usize) -> Result<Option<Clocks>> {
        self.device(device)?.clocks()
    }
}

impl SubBuffers for OpenCl {
    fn sub_buffer(&self, buffer: &Memory, origin: usize, size: usize) -> Result<Memory> {
        memory::sub_buffer(buffer, origin, size)
    }
}
