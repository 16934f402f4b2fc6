//! HIP on AMD's GPUs, for ROCm 5, 6 and 7.
//!
//! HIP has no contexts. It has a current device, which decides where memory, streams, events and
//! modules are made, so every such call goes through [`Hip::on`].
#![allow(unsafe_code)]

pub mod compiler;
mod device;
mod graphs;
pub mod library;
mod memory;
mod program;
mod queue;
pub mod raw;
mod refusals;
mod scheduling;
mod threads;

use std::cell::OnceCell;
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use self::library::Runtime;
use harness_source::{Language, Source};

use super::ffi::output;
use super::{
    Abilities, Address, Admitted, Aspect, Backend, Command, Context, Error, Event, Identity,
    Kernel, Limit, Memory, MemoryKind, Peering, PointerInfo, Program, Promises, Queue, Result,
    Scope, Timestamps,
};

pub struct Hip {
    runtime: Runtime,
    count: usize,
    compiler: OnceCell<&'static raw::rtc::Table>,
}

/// A device, which each use makes the current one of its thread.
#[derive(Clone, Copy)]
struct Current {
    api: &'static raw::Table,
    device: usize,
}

impl Current {
    fn api(self) -> Result<&'static raw::Table> {
        // SAFETY: the runtime validates the number.
        unsafe { self.api.hipSetDevice(self.device as c_int) }?;
        Ok(self.api)
    }

    /// Takes charge of the object that `create` makes.
    fn own(
        self,
        destroy: Destroy,
        create: impl FnOnce(&raw::Table, *mut *mut c_void) -> Result<()>,
    ) -> Result<Owned> {
        let handle = output(null_mut(), |out| create(self.api()?, out))?;
        Ok(Owned {
            on: self,
            handle,
            destroy,
        })
    }
}

/// A driver's object, which is destroyed with this.
pub struct Owned {
    on: Current,
    handle: *mut c_void,
    destroy: Destroy,
}

type Destroy = unsafe fn(&raw::Table, *mut c_void) -> Result<()>;

impl Owned {
    /// The functions, with the object's device as the current one.
    fn api(&self) -> Result<&'static raw::Table> {
        self.on.api()
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: whatever uses the object holds on to it, so nothing does any more.
        let _ = self
            .api()
            .and_then(|api| unsafe { (self.destroy)(api, self.handle) });
    }
}

impl Hip {
    pub fn open() -> Result<Self> {
        let runtime = Runtime::load()?;
        Ok(Self {
            count: runtime.device_count()?,
            runtime,
            compiler: OnceCell::new(),
        })
    }

    fn current(&self, device: usize) -> Current {
        let api = self.runtime.api;
        Current { api, device }
    }

    /// The functions, with `device` as the current one.
    fn on(&self, device: usize) -> Result<&'static raw::Table> {
        self.current(device).api()
    }

    /// Takes charge of the object that `create` makes on `device`.
    fn own(
        &self,
        device: usize,
        destroy: Destroy,
        create: impl FnOnce(&raw::Table, *mut *mut c_void) -> Result<()>,
    ) -> Result<Owned> {
        self.current(device).own(destroy, create)
    }

    fn compiler(&self) -> &'static raw::rtc::Table {
        self.compiler.get_or_init(|| self.runtime.compiler())
    }
}

impl Backend for Hip {
    fn device_count(&self) -> usize {
        self.count
    }

    fn identity(&self, device: usize) -> Result<Identity> {
        device::identity(self, device)
    }

    fn aspect(&self, device: usize, aspect: Aspect) -> Result<bool> {
        device::aspect(self, device, aspect)
    }

    fn limit(&self, device: usize, limit: Limit) -> Result<Option<u64>> {
        device::limit(self, device, limit)
    }

    fn sub_group_sizes(&self, device: usize) -> Result<Vec<u64>> {
        Ok(vec![device::attribute(
            self,
            device,
            raw::hipDeviceAttributeWarpSize,
        )?])
    }

    fn atomic_scope(&self, device: usize, kind: MemoryKind) -> Result<Option<Scope>> {
        device::atomic_scope(self, device, kind)
    }

    fn promises(&self, _device: usize) -> Promises {
        device::PROMISES
    }

    fn peering(&self, device: usize, peer: usize) -> Result<Peering> {
        device::peering(self, device, peer)
    }

    fn can_build(&self, _device: usize, language: Language) -> Result<()> {
        program::can_build(self, language)
    }

    fn abilities(&self) -> Abilities<'_> {
        let basic = Abilities {
            compiler: Some(self),
            ..Abilities::default()
        };
        // A runtime that has this has the rest too.
        if self.runtime.api.hipGraphLaunch.is_none() {
            return basic;
        }
        Abilities {
            scheduling: Some(self),
            graphs: Some(self),
            refusals: Some(self),
            threads: Some(self),
            // The flag that opens a handle changed its value at some point in ROCm 5.
            processes: (self.runtime.major >= 6).then_some(self),
            ..basic
        }
    }

    fn context(&self, devices: &[usize]) -> Result<Context> {
        match devices {
            [device] => self.on(*device).map(|_| Context::new(devices, ())),
            _ => Err(Error::Unsupported("a HIP context is one device".into())),
        }
    }

    fn enable_peer(&self, context: &Context, peer: &Context) -> Result<()> {
        device::enable_peer(self, context.devices()[0], peer.devices()[0])
    }

    fn queue(&self, context: &Context, device: usize, profiling: bool) -> Result<Queue> {
        queue::create(self, context, device, profiling)
    }

    fn allocate(
        &self,
        context: &Context,
        device: usize,
        kind: MemoryKind,
        size: usize,
    ) -> Result<Memory> {
        memory::allocate(self, context, device, kind, size)
    }

    fn pointer_info(&self, context: &Context, place: &Address) -> Result<PointerInfo> {
        memory::pointer_info(self, context, place)
    }

    fn write(&self, queue: &Queue, to: &Address, bytes: &[u8]) -> Result<()> {
        memory::write(self, queue, to, bytes)
    }

    fn read(&self, queue: &Queue, from: &Address, bytes: &mut [u8]) -> Result<()> {
        memory::read(self, queue, from, bytes)
    }

    fn build(&self, context: &Context, device: usize, source: &Source) -> Result<Program> {
        program::build(self, context, device, source)
    }

    fn kernel(&self, program: &Program, name: &str) -> Result<Kernel> {
        program::kernel(program, name)
    }

    fn native_call(&self, queue: &Queue, command: &Command) -> Result<Option<&'static str>> {
        memory::native_call(self, queue, command)
    }

    fn issue(&self, admitted: Admitted) -> Result<Option<Event>> {
        queue::issue(self, admitted)
    }

    fn flush(&self, queue: &Queue) -> Result<()> {
        queue::flush(queue)
    }

    fn finish(&self, queue: &Queue) -> Result<()> {
        queue.native::<queue::Stream>().synchronize()?;
        queue.retire();
        Ok(())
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
