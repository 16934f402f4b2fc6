//! The back end with faults. It forwards everything, and plants here what needs only a line or two.

use std::cell::Cell;
use std::rc::Rc;

use harness_backend::{
    Abilities, Address, Admitted, Aspect, Backend, Clocks, Command, Context, DeviceClock, Error,
    Event, Identity, Kernel, Limit, Memory, MemoryKind, Order, Peering, PointerInfo, Program,
    Promises, Queue, Result, Scope, SubBuffers, Timestamps,
};
use harness_source::{Language, Source};

use crate::catalogue::Fault;
use crate::driver::DriverFaults;
use crate::objects::ObjectFaults;
use crate::order::OrderFaults;
use crate::plant::{Target, refuse};
use crate::transfer::unregistered_pointer;
use crate::waits::WaitFaults;

pub const OFFERED: &str = "an ability is offered only if the inner back end has it";
const HOUR_NS: u64 = 3_600_000_000_000;

pub struct Faulty {
    driver: DriverFaults,
    pub(crate) order: OrderFaults,
    pub(crate) waits: WaitFaults,
    pub(crate) objects: ObjectFaults,
    first_profiled: Cell<Option<usize>>,
    pub(crate) target: Rc<Target>,
}

impl Faulty {
    pub fn new(target: Target) -> Self {
        let target = Rc::new(target);
        Self {
            driver: DriverFaults::new(target.clone()),
            order: OrderFaults::new(target.clone()),
            waits: WaitFaults::default(),
            objects: ObjectFaults::default(),
            first_profiled: Cell::default(),
            target,
        }
    }
}

impl Backend for Faulty {
    fn device_count(&self) -> usize {
        self.target.inner.device_count()
    }

    fn identity(&self, device: usize) -> Result<Identity> {
        self.target.inner.identity(device)
    }

    fn aspect(&self, device: usize, aspect: Aspect) -> Result<bool> {
        if aspect == Aspect::Image && self.target.has(Fault::AspectQueryAborts, device) {
            println!("warning: the query for sRGB images is not implemented");
            std::process::abort();
        }
        if aspect == Aspect::Fp16 && self.target.has(Fault::Fp16FalseClaim, device) {
            return Ok(true);
        }
        self.target.inner.aspect(device, aspect)
    }

    fn limit(&self, device: usize, limit: Limit) -> Result<Option<u64>> {
        self.target.inner.limit(device, limit)
    }

    fn sub_group_sizes(&self, device: usize) -> Result<Vec<u64>> {
        self.target.inner.sub_group_sizes(device)
    }

    fn atomic_scope(&self, device: usize, kind: MemoryKind) -> Result<Option<Scope>> {
        self.target.inner.atomic_scope(device, kind)
    }

    fn promises(&self, device: usize) -> Promises {
        self.target.inner.promises(device)
    }

    fn peering(&self, device: usize, peer: usize) -> Result<Peering> {
        self.target.inner.peering(device, peer)
    }

    fn can_build(&self, device: usize, language: Language) -> Result<()> {
        self.target.inner.can_build(device, language)
    }

    fn abilities(&self) -> Abilities<'_> {
        let inner = self.target.inner.abilities();
        Abilities {
            clock: inner.clock.and(Some(self)),
            compiler: inner.compiler,
            opencl_c: inner.opencl_c,
            sub_buffers: inner.sub_buffers.and(Some(self)),
            scheduling: inner.scheduling.and(Some(self)),
            graphs: inner.graphs.and(Some(self)),
            images: inner.images.and(Some(self)),
            programs: inner.programs.and(Some(self)),
            refusals: inner.refusals.and(Some(self)),
            threads: inner.threads.and(Some(self)),
            processes: inner.processes.and(Some(self)),
        }
    }

    fn context(&self, devices: &[usize]) -> Result<Context> {
        devices
            .iter()
            .try_for_each(|&device| self.driver.require_present(device))?;
        self.target.inner.context(devices)
    }

    fn enable_peer(&self, context: &Context, peer: &Context) -> Result<()> {
        self.target.inner.enable_peer(context, peer)
    }

    fn queue(&self, context: &Context, device: usize, profiling: bool) -> Result<Queue> {
        self.driver.require_present(device)?;
        if profiling && self.first_profiled.get().is_none() {
            self.first_profiled.set(Some(device));
        }
        let profiling = profiling || self.target.has(Fault::ProfilingAlwaysOn, device);
        self.target.inner.queue(context, device, profiling)
    }

    fn allocate(
        &self,
        context: &Context,
        device: usize,
        kind: MemoryKind,
        size: usize,
    ) -> Result<Memory> {
        self.driver.require_present(device)?;
        let memory = self.target.inner.allocate(context, device, kind, size)?;
        if self.target.has(Fault::MemoryLeak, device) {
            std::mem::forget(memory.clone());
        }
        Ok(memory)
    }

    fn pointer_info(&self, context: &Context, place: &Address) -> Result<PointerInfo> {
        let has = |fault| self.target.has(fault, place.memory.device());
        let mut info = self.target.inner.pointer_info(context, place)?;
        if info.kind == MemoryKind::Plain && has(Fault::PointerQueryPlain) {
            return unregistered_pointer();
        }
        if info.kind == MemoryKind::Shared && has(Fault::PointerQueryKind) {
            info.kind = MemoryKind::Host;
        }
        if has(Fault::WrongOwner) {
            info.device = info.device.map(|_| context.devices()[0]);
        }
        Ok(info)
    }

    fn write(&self, queue: &Queue, to: &Address, bytes: &[u8]) -> Result<()> {
        self.driver.require_present(queue.device())?;
        self.order.release(queue)?;
        self.target.inner.write(queue, to, bytes)
    }

    fn read(&self, queue: &Queue, from: &Address, bytes: &mut [u8]) -> Result<()> {
        self.driver.require_present(queue.device())?;
        self.order.release(queue)?;
        self.objects.note_finished(queue);
        self.target.inner.read(queue, from, bytes)
    }

    fn build(&self, context: &Context, device: usize, source: &Source) -> Result<Program> {
        let uses_half = || {
            source
                .portable_text()
                .is_some_and(|text| text.contains("cl_khr_fp16"))
        };
        if self.target.has(Fault::Fp16FalseClaim, device) && uses_half() {
            let log = "error: declaring variable of type 'half' is not allowed".into();
            return Err(Error::Build { log });
        }
        crate::compiler::build(&self.target, context, device, source)
    }

    fn kernel(&self, program: &Program, name: &str) -> Result<Kernel> {
        self.target.inner.kernel(program, name)
    }

    fn native_call(&self, queue: &Queue, command: &Command) -> Result<Option<&'static str>> {
        self.target.inner.native_call(queue, command)
    }

    fn issue(&self, admitted: Admitted) -> Result<Option<Event>> {
        self.target.inner.issue(admitted)
    }

    fn submit(&self, queue: &Queue, command: &Command, order: Order) -> Result<Option<Event>> {
        self.driver.misbehave(queue.device(), command)?;
        self.order.release(queue)?;
        let after = &self.waits_of(queue, command, order.after)?;
        self.order.submit_or_hold(
            queue,
            &self.with_arguments(queue, command)?,
            Order { after, ..order },
        )
    }

    fn flush(&self, queue: &Queue) -> Result<()> {
        self.target.inner.flush(queue)
    }

    fn finish(&self, queue: &Queue) -> Result<()> {
        self.order.release(queue)?;
        self.objects.note_finished(queue);
        if self.waits.finishes_early(queue) {
            return Ok(());
        }
        self.target.inner.finish(queue)
    }

    fn wait(&self, event: &Event) -> Result<()> {
        self.order.release_kernel_of(event)?;
        self.target.inner.wait(event)
    }

    fn is_complete(&self, event: &Event) -> Result<bool> {
        self.order.release_kernel_of(event)?;
        self.target.inner.is_complete(event)
    }

    fn timestamps(&self, event: &Event) -> Result<Timestamps> {
        let device = event.queue().device();
        let has = |fault| self.target.has(fault, device);
        let mut times = self.target.inner.timestamps(event)?;
        if has(Fault::ProfilingSecondDevice) && self.first_profiled.get() != Some(device) {
            return refuse("hipEventElapsedTime", "hipErrorInvalidHandle", 400);
        }
        if has(Fault::TimestampsFrozen) {
            times.end = times.start;
        }
        if has(Fault::TimestampsScaled) {
            times.end = times.start + times.end.saturating_sub(times.start) * 1000;
        }
        if has(Fault::TimestampsReversed) {
            std::mem::swap(&mut times.start, &mut times.end);
        }
        Ok(times)
    }
}

impl DeviceClock for Faulty {
    fn clocks(&self, device: usize) -> Result<Option<Clocks>> {
        let inner = self.target.inner.abilities().clock;
        let mut clocks = inner.expect(OFFERED).clocks(device)?;
        if let Some(clocks) = &mut clocks
            && self.target.has(Fault::ClockOffset, device)
        {
            clocks.device += HOUR_NS;
        }
        Ok(clocks)
    }
}

impl SubBuffers for Faulty {
    fn sub_buffer(&self, buffer: &Memory, origin: usize, size: usize) -> Result<Memory> {
        let inner = self.target.inner.abilities().sub_buffers;
        inner.expect(OFFERED).sub_buffer(buffer, origin, size)
    }
}
