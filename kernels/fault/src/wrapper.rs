//! The back end with faults. It forwards everything, and plants here what needs only a line or two.

use std::cell::{Cell, RefCell};

use harness_backend::{
    Abilities, Address, Admitted, Aspect, Backend, Clocks, Command, Context, DeviceClock, Error,
    Event, Identity, Kernel, Limit, Memory, MemoryKind, Order, Peering, PointerInfo, Program,
    Promises, Queue, Result, Scope, SubBuffers, Timestamps,
};
use harness_source::{Language, Source};

use super::held::Held;
use super::launch::StaleCopy;
use super::{Fault, Plant, refuse};

const OFFERED: &str = "an ability is offered only if the inner back end has it";
const HOUR_NS: u64 = 3_600_000_000_000;

pub(super) struct Faulty {
    // These hold resources of `inner`, so they come before it.
    pub held: RefCell<Vec<Held>>,
    pub stale: RefCell<Vec<StaleCopy>>,
    pub copies: Cell<u64>,
    pub copies_2d: Cell<u64>,
    pub lost: RefCell<Vec<usize>>,
    first_profiled: Cell<Option<usize>>,
    plants: Vec<Plant>,
    pub inner: Box<dyn Backend>,
}

impl Faulty {
    pub fn new(inner: Box<dyn Backend>, plants: Vec<Plant>) -> Self {
        Self {
            held: RefCell::default(),
            stale: RefCell::default(),
            copies: Cell::default(),
            copies_2d: Cell::default(),
            lost: RefCell::default(),
            first_profiled: Cell::default(),
            plants,
            inner,
        }
    }

    pub fn has(&self, fault: Fault, device: usize) -> bool {
        let here = |plant: &Plant| plant.fault == fault && plant.device.is_none_or(|d| d == device);
        self.plants.iter().any(here)
    }

    /// Submits a command now, with the faults that change what it does.
    pub fn carry_out(
        &self,
        queue: &Queue,
        command: &Command,
        order: Order,
    ) -> Result<Option<Event>> {
        match command {
            Command::Launch(launch) => self.launch(queue, launch, order),
            _ => self.transfer(queue, command, order),
        }
    }
}

impl Backend for Faulty {
    fn device_count(&self) -> usize {
        self.inner.device_count()
    }

    fn identity(&self, device: usize) -> Result<Identity> {
        self.inner.identity(device)
    }

    fn aspect(&self, device: usize, aspect: Aspect) -> Result<bool> {
        if aspect == Aspect::Image && self.has(Fault::AspectQueryAborts, device) {
            println!("warning: the query for sRGB images is not implemented");
            std::process::abort();
        }
        if aspect == Aspect::Fp16 && self.has(Fault::Fp16FalseClaim, device) {
            return Ok(true);
        }
        self.inner.aspect(device, aspect)
    }

    fn limit(&self, device: usize, limit: Limit) -> Result<Option<u64>> {
        self.inner.limit(device, limit)
    }

    fn sub_group_sizes(&self, device: usize) -> Result<Vec<u64>> {
        self.inner.sub_group_sizes(device)
    }

    fn atomic_scope(&self, device: usize, kind: MemoryKind) -> Result<Option<Scope>> {
        self.inner.atomic_scope(device, kind)
    }

    fn promises(&self, device: usize) -> Promises {
        self.inner.promises(device)
    }

    fn peering(&self, device: usize, peer: usize) -> Result<Peering> {
        self.inner.peering(device, peer)
    }

    fn can_build(&self, device: usize, language: Language) -> Result<()> {
        self.inner.can_build(device, language)
    }

    fn abilities(&self) -> Abilities<'_> {
        let inner = self.inner.abilities();
        Abilities {
            clock: inner.clock.and(Some(self)),
            sub_buffers: inner.sub_buffers.and(Some(self)),
        }
    }

    fn context(&self, devices: &[usize]) -> Result<Context> {
        devices
            .iter()
            .try_for_each(|&device| self.require_present(device))?;
        self.inner.context(devices)
    }

    fn enable_peer(&self, context: &Context, peer: &Context) -> Result<()> {
        self.inner.enable_peer(context, peer)
    }

    fn queue(&self, context: &Context, device: usize, profiling: bool) -> Result<Queue> {
        self.require_present(device)?;
        if profiling && self.first_profiled.get().is_none() {
            self.first_profiled.set(Some(device));
        }
        let profiling = profiling || self.has(Fault::ProfilingAlwaysOn, device);
        self.inner.queue(context, device, profiling)
    }

    fn allocate(
        &self,
        context: &Context,
        device: usize,
        kind: MemoryKind,
        size: usize,
    ) -> Result<Memory> {
        self.require_present(device)?;
        self.inner.allocate(context, device, kind, size)
    }

    fn pointer_info(&self, context: &Context, place: &Address) -> Result<PointerInfo> {
        let has = |fault| self.has(fault, place.memory.device());
        let mut info = self.inner.pointer_info(context, place)?;
        if info.kind == MemoryKind::Plain && has(Fault::PointerQueryPlain) {
            return super::transfer::unregistered_pointer();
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
        self.require_present(queue.device())?;
        self.release(queue)?;
        self.inner.write(queue, to, bytes)
    }

    fn read(&self, queue: &Queue, from: &Address, bytes: &mut [u8]) -> Result<()> {
        self.require_present(queue.device())?;
        self.release(queue)?;
        self.inner.read(queue, from, bytes)
    }

    fn build(&self, context: &Context, device: usize, source: &Source) -> Result<Program> {
        let uses_half = || {
            source
                .portable_text()
                .is_some_and(|text| text.contains("cl_khr_fp16"))
        };
        if self.has(Fault::Fp16FalseClaim, device) && uses_half() {
            let log = "error: declaring variable of type 'half' is not allowed".into();
            return Err(Error::Build { log });
        }
        self.inner.build(context, device, source)
    }

    fn kernel(&self, program: &Program, name: &str) -> Result<Kernel> {
        self.inner.kernel(program, name)
    }

    fn native_call(&self, queue: &Queue, command: &Command) -> Result<Option<&'static str>> {
        self.inner.native_call(queue, command)
    }

    fn issue(&self, admitted: Admitted) -> Result<Option<Event>> {
        self.inner.issue(admitted)
    }

    fn submit(&self, queue: &Queue, command: &Command, order: Order) -> Result<Option<Event>> {
        self.misbehave(queue.device(), command)?;
        self.release(queue)?;
        self.submit_or_hold(queue, command, order)
    }

    fn flush(&self, queue: &Queue) -> Result<()> {
        self.inner.flush(queue)
    }

    fn finish(&self, queue: &Queue) -> Result<()> {
        self.release(queue)?;
        self.inner.finish(queue)
    }

    fn wait(&self, event: &Event) -> Result<()> {
        self.release_kernel_of(event)?;
        self.inner.wait(event)
    }

    fn is_complete(&self, event: &Event) -> Result<bool> {
        self.release_kernel_of(event)?;
        self.inner.is_complete(event)
    }

    fn timestamps(&self, event: &Event) -> Result<Timestamps> {
        let device = event.queue().device();
        let has = |fault| self.has(fault, device);
        let mut times = self.inner.timestamps(event)?;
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
        let inner = self.inner.abilities().clock;
        let mut clocks = inner.expect(OFFERED).clocks(device)?;
        if let Some(clocks) = &mut clocks
            && self.has(Fault::ClockOffset, device)
        {
            clocks.device += HOUR_NS;
        }
        Ok(clocks)
    }
}

impl SubBuffers for Faulty {
    fn sub_buffer(&self, buffer: &Memory, origin: usize, size: usize) -> Result<Memory> {
        let inner = self.inner.abilities().sub_buffers;
        inner.expect(OFFERED).sub_buffer(buffer, origin, size)
    }
}
