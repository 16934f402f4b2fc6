//! The CUDA back end, through the driver API. Bundled kernels are PTX, so they need no toolkit.

mod compiler;
mod device;
mod graphs;
mod images;
mod memory;
mod program;
mod programs;
mod queue;
pub mod raw;
mod refusals;
mod scheduling;
mod threads;

pub use compiler::Nvrtc;
use device::Device;

use harness_source::{Language, Source};

use super::memory::{read_directly, write_directly};
use super::{
    Abilities, Address, Admitted, Aspect, Backend, Command, Context, Error, Event, Identity,
    Kernel, Limit, Memory, MemoryKind, Peering, PointerInfo, Program, Promises, Queue, Result,
    Scope, Timestamps,
};
use crate::grid::GridLimits;

pub struct Cuda {
    devices: Vec<Device>,
}

impl Cuda {
    pub fn open() -> Result<Self> {
        Ok(Self {
            devices: device::enumerate()?,
        })
    }

    fn device(&self, index: usize) -> Result<&Device> {
        let missing = || Error::NoDevice(format!("there is no CUDA device {index}"));
        self.devices.get(index).ok_or_else(missing)
    }

    /// Without concurrent access, as under WSL and on Jetson, the host faults on managed memory
    /// while any kernel runs, whatever memory that kernel uses.
    fn before_host_access(&self, queue: &Queue, place: &Address) -> Result<()> {
        let concurrent = raw::CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS;
        if place.memory.kind() == MemoryKind::Shared
            && self.device(queue.device())?.attribute(concurrent)? == 0
        {
            queue::finish_all(queue.context())?;
        }
        Ok(())
    }
}

impl Backend for Cuda {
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
        Ok(vec![
            self.device(device)?
                .attribute(raw::CU_DEVICE_ATTRIBUTE_WARP_SIZE)?
                .into(),
        ])
    }

    fn atomic_scope(&self, device: usize, kind: MemoryKind) -> Result<Option<Scope>> {
        self.device(device)?.atomic_scope(kind)
    }

    fn promises(&self, _device: usize) -> Promises {
        device::PROMISES
    }

    fn peering(&self, device: usize, peer: usize) -> Result<Peering> {
        self.device(device)?.peering(self.device(peer)?)
    }

    fn can_build(&self, _device: usize, language: Language) -> Result<()> {
        program::can_build(language)
    }

    fn abilities(&self) -> Abilities<'_> {
        let basic = Abilities {
            compiler: Some(self),
            ..Abilities::default()
        };
        // A driver that has this, of CUDA 11.4, has the rest too.
        if self.devices[0].api.cuGraphInstantiateWithFlags.is_none() {
            return basic;
        }
        Abilities {
            scheduling: Some(self),
            graphs: Some(self),
            images: Some(self),
            programs: Some(self),
            refusals: Some(self),
            threads: Some(self),
            processes: Some(self),
            ..basic
        }
    }

    fn context(&self, devices: &[usize]) -> Result<Context> {
        let &[device] = devices else {
            return Err(Error::Unsupported("a CUDA context has one device".into()));
        };
        queue::context(self.device(device)?, GridLimits::of(self, device)?)
    }

    fn enable_peer(&self, context: &Context, peer: &Context) -> Result<()> {
        queue::enable_peer(context, peer)
    }

    fn queue(&self, context: &Context, device: usize, profiling: bool) -> Result<Queue> {
        context.require(device)?;
        queue::create(context, device, profiling)
    }

    fn allocate(
        &self,
        context: &Context,
        device: usize,
        kind: MemoryKind,
        size: usize,
    ) -> Result<Memory> {
        context.require(device)?;
        memory::allocate(context, device, kind, size)
    }

    fn pointer_info(&self, context: &Context, place: &Address) -> Result<PointerInfo> {
        memory::pointer_info(context, place.address())
    }

    fn write(&self, queue: &Queue, to: &Address, bytes: &[u8]) -> Result<()> {
        self.before_host_access(queue, to)?;
        match write_directly(self, queue, to, bytes)? {
            Some(staged) => memory::write(queue, to, staged, bytes.len()),
            None => Ok(()),
        }
    }

    fn read(&self, queue: &Queue, from: &Address, bytes: &mut [u8]) -> Result<()> {
        self.before_host_access(queue, from)?;
        if read_directly(self, queue, from, bytes)? {
            return Ok(());
        }
        memory::read(queue, from, bytes)
    }

    fn build(&self, context: &Context, device: usize, source: &Source) -> Result<Program> {
        context.require(device)?;
        program::build(context, self.device(device)?, source)
    }

    fn kernel(&self, program: &Program, name: &str) -> Result<Kernel> {
        program::kernel(program, name)
    }

    fn native_call(&self, queue: &Queue, command: &Command) -> Result<Option<&'static str>> {
        match command {
            Command::Launch(_) => Ok(Some("cuLaunchKernel")),
            Command::Marker => Ok(Some("cuEventRecord")),
            _ => memory::native_call(queue, command),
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
        queue::enqueue(queue, order, |stream| match command {
            Command::Launch(launch) => program::launch(stream, launch),
            Command::Marker => Ok(()),
            _ => memory::issue(queue, stream, command),
        })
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
        queue::timestamps(event)
    }
}
