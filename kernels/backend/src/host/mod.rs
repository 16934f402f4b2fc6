//! Two built-in reference devices that run the same kernels on the CPU.
//!
//! They have every feature that a check can use, with asynchronous queues and separate memories, and
//! they refuse what a GPU might: plain memory in a kernel, a peer that was not enabled, a large grid.

mod device;
mod graphs;
mod images;
mod memory;
mod processes;
mod program;
mod programs;
mod queue;
mod raw;
mod refusals;
mod scheduling;
mod threads;

use device::Refusal;
use queue::{Completion, HostContext, HostQueue};

use harness_source::{Language, Source};

use super::memory::write_directly;
use super::{
    Abilities, Address, Admitted, Aspect, Backend, Clocks, Command, Context, DeviceClock, Event,
    Identity, Kernel, Limit, Memory, MemoryKind, Peering, PointerInfo, Program, Promises, Queue,
    Result, Scope, SubBuffers, Timestamps,
};

pub struct Host;

impl Backend for Host {
    fn device_count(&self) -> usize {
        device::COUNT
    }

    fn identity(&self, device: usize) -> Result<Identity> {
        Ok(device::identity(device))
    }

    fn aspect(&self, _device: usize, aspect: Aspect) -> Result<bool> {
        Ok(device::aspect(aspect))
    }

    fn limit(&self, _device: usize, limit: Limit) -> Result<Option<u64>> {
        Ok(device::limit(limit))
    }

    fn sub_group_sizes(&self, _device: usize) -> Result<Vec<u64>> {
        Ok(vec![1])
    }

    fn atomic_scope(&self, _device: usize, kind: MemoryKind) -> Result<Option<Scope>> {
        let widest = if kind.host_can_address() {
            Scope::System
        } else {
            Scope::Device
        };
        Ok((kind != MemoryKind::Plain).then_some(widest))
    }

    fn promises(&self, _device: usize) -> Promises {
        device::PROMISES
    }

    fn peering(&self, device: usize, peer: usize) -> Result<Peering> {
        Ok(Peering {
            access: device != peer,
            atomics: device != peer,
        })
    }

    fn can_build(&self, _device: usize, language: Language) -> Result<()> {
        program::can_build(language)
    }

    fn abilities(&self) -> Abilities<'_> {
        Abilities {
            clock: Some(self),
            compiler: Some(self),
            opencl_c: None,
            sub_buffers: Some(self),
            scheduling: Some(self),
            graphs: Some(self),
            images: Some(self),
            programs: Some(self),
            refusals: Some(self),
            threads: Some(self),
            processes: Some(self),
        }
    }

    fn context(&self, devices: &[usize]) -> Result<Context> {
        let valid = !devices.is_empty() && devices.iter().all(|&device| device < device::COUNT);
        Refusal::InvalidDevice.unless(valid, "host_context")?;
        Ok(Context::new(devices, HostContext::default()))
    }

    fn enable_peer(&self, context: &Context, peer: &Context) -> Result<()> {
        context
            .native::<HostContext>()
            .peers
            .borrow_mut()
            .extend(peer.devices());
        Ok(())
    }

    fn queue(&self, context: &Context, device: usize, profiling: bool) -> Result<Queue> {
        context.require(device)?;
        Ok(Queue::new(context, device, profiling, HostQueue::new()?))
    }

    fn allocate(
        &self,
        context: &Context,
        device: usize,
        kind: MemoryKind,
        size: usize,
    ) -> Result<Memory> {
        memory::allocate(context, device, kind, size)
    }

    fn pointer_info(&self, context: &Context, place: &Address) -> Result<PointerInfo> {
        Ok(memory::pointer_info(context, place.address()))
    }

    fn write(&self, queue: &Queue, to: &Address, bytes: &[u8]) -> Result<()> {
        if let Some(staged) = write_directly(self, queue, to, bytes)? {
            queue
                .native::<HostQueue>()
                .push(memory::write(staged, to, bytes.len()), &[]);
        }
        Ok(())
    }

    fn read(&self, queue: &Queue, from: &Address, bytes: &mut [u8]) -> Result<()> {
        self.finish(queue)?;
        memory::read(from, bytes)
    }

    fn build(&self, context: &Context, device: usize, source: &Source) -> Result<Program> {
        program::build(context, device, source)
    }

    fn kernel(&self, program: &Program, name: &str) -> Result<Kernel> {
        program::kernel(program, name)
    }

    fn native_call(&self, _queue: &Queue, command: &Command) -> Result<Option<&'static str>> {
        Ok(Some(match command {
            Command::Copy { .. } => "host_copy",
            Command::Copy2d { .. } => "host_copy2d",
            Command::Fill { .. } => "host_fill",
            Command::Fill2d { .. } => "host_fill2d",
            Command::Launch(_) => "host_launch",
            Command::Marker => "host_marker",
        }))
    }

    fn issue(
        &self,
        Admitted {
            queue,
            command,
            order,
        }: Admitted,
    ) -> Result<Option<Event>> {
        let native = queue.native::<HostQueue>();
        let completion = match command {
            Command::Launch(launch) => native.push(program::work(queue, launch)?, order.after),
            Command::Marker => native.push_marker(order.after, false),
            _ => native.push(memory::work(command), order.after),
        };
        Ok(order.event.then(|| Event::new(queue, completion)))
    }

    fn finish(&self, queue: &Queue) -> Result<()> {
        queue.native::<HostQueue>().finish()?;
        queue.retire();
        Ok(())
    }

    fn wait(&self, event: &Event) -> Result<()> {
        queue::wait(event.native())
    }

    fn is_complete(&self, event: &Event) -> Result<bool> {
        let outcome = event.native::<Completion>().get().cloned();
        Ok(outcome.transpose()?.is_some())
    }

    fn timestamps(&self, event: &Event) -> Result<Timestamps> {
        queue::timestamps(event)
    }
}

impl DeviceClock for Host {
    fn clocks(&self, _device: usize) -> Result<Option<Clocks>> {
        let now = queue::now();
        Ok(Some(Clocks {
            device: now,
            host: now,
        }))
    }
}

impl SubBuffers for Host {
    fn sub_buffer(&self, buffer: &Memory, origin: usize, size: usize) -> Result<Memory> {
        memory::sub_buffer(buffer, origin, size)
    }
}
