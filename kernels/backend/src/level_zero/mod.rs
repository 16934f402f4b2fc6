//! Level Zero, through its loader.
//!
//! The API leaves most mistakes undefined instead of refusing them, and its command lists keep no
//! order. So this back end orders commands itself, and refuses what a device has not claimed.
#![allow(unsafe_code)]

pub mod compiler;
mod device;
mod event;
mod graphs;
mod memory;
mod program;
mod programs;
mod queue;
pub mod raw;
mod refusals;
mod scheduling;

use std::ffi::c_void;
use std::ptr::null_mut;

use self::device::Device;
use harness_source::{Language, Source};

use super::ffi::{Library, output};
use super::{
    Abilities, Address, Admitted, Aspect, Backend, Clocks, Command, Context, DeviceClock, Error,
    Event, Identity, Kernel, Limit, Memory, MemoryKind, Peering, PointerInfo, Program, Promises,
    Queue, Result, Scope, Timestamps,
};

pub struct LevelZero {
    api: &'static raw::Table,
    devices: Vec<Device>,
}

/// A structure for the driver: zeros, but for its type and the fields that are given.
macro_rules! structure {
    ($name:ident: $type:ident $(, $field:ident: $value:expr)* $(,)?) => {
        raw::$name { stype: raw::$type, $($field: $value,)* ..Default::default() }
    };
}
use structure;

/// A driver's object, which is destroyed with this.
pub struct Owned {
    api: &'static raw::Table,
    handle: *mut c_void,
    destroy: Destroy,
}

type Destroy = unsafe fn(&raw::Table, *mut c_void) -> Result<()>;

impl Owned {
    /// Takes charge of the object that `create` makes.
    fn new(
        api: &'static raw::Table,
        destroy: Destroy,
        create: impl FnOnce(*mut *mut c_void) -> Result<()>,
    ) -> Result<Self> {
        let handle = output(null_mut(), create)?;
        Ok(Self {
            api,
            handle,
            destroy,
        })
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: whatever uses the object holds on to it, so nothing does any more.
        let _ = unsafe { (self.destroy)(self.api, self.handle) };
    }
}

impl LevelZero {
    pub fn open() -> Result<Self> {
        let library = Library::open(&["libze_loader.so.1"])?;
        // SAFETY: the loader's functions are those of its header.
        let api = unsafe { raw::Table::load(|name| library.symbol(name)) };
        // SAFETY: this is the first call. After a failure any other may crash an old loader.
        match unsafe { api.zeInit(raw::ZE_INIT_FLAG_GPU_ONLY) } {
            Err(error) if error.is(raw::ZE_RESULT_ERROR_UNINITIALIZED) => {
                return Err(Error::NoDevice(error.to_string()));
            }
            other => other?,
        }
        let devices = device::all(api)?;
        if devices.is_empty() {
            return Err(Error::NoDevice("zeDeviceGet lists no device".into()));
        }
        Ok(Self { api, devices })
    }
}

impl Backend for LevelZero {
    fn device_count(&self) -> usize {
        self.devices.len()
    }

    fn identity(&self, device: usize) -> Result<Identity> {
        self.devices[device].identity(device)
    }

    fn aspect(&self, device: usize, aspect: Aspect) -> Result<bool> {
        self.devices[device].aspect(aspect)
    }

    fn limit(&self, device: usize, limit: Limit) -> Result<Option<u64>> {
        self.devices[device].limit(limit)
    }

    fn sub_group_sizes(&self, device: usize) -> Result<Vec<u64>> {
        self.devices[device].sub_group_sizes()
    }

    fn atomic_scope(&self, device: usize, kind: MemoryKind) -> Result<Option<Scope>> {
        self.devices[device].atomic_scope(kind)
    }

    fn promises(&self, _device: usize) -> Promises {
        device::PROMISES
    }

    fn peering(&self, device: usize, peer: usize) -> Result<Peering> {
        self.devices[device].peering(&self.devices[peer])
    }

    fn can_build(&self, device: usize, language: Language) -> Result<()> {
        program::can_build(&self.devices[device], language)
    }

    fn abilities(&self) -> Abilities<'_> {
        Abilities {
            clock: Some(self),
            compiler: Some(self),
            scheduling: Some(self),
            graphs: Some(self),
            programs: Some(self),
            refusals: Some(self),
            ..Abilities::default()
        }
    }

    fn context(&self, devices: &[usize]) -> Result<Context> {
        queue::context(self, devices)
    }

    fn enable_peer(&self, context: &Context, peer: &Context) -> Result<()> {
        if context == peer {
            return Ok(());
        }
        Err(Error::Unsupported(
            "Level Zero shares memory only within a context".into(),
        ))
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
        program::kernel(self, program, name)
    }

    fn native_call(&self, queue: &Queue, command: &Command) -> Result<Option<&'static str>> {
        memory::native_call(self, queue, command)
    }

    fn issue(&self, admitted: Admitted) -> Result<Option<Event>> {
        queue::issue(self, admitted)
    }

    fn finish(&self, queue: &Queue) -> Result<()> {
        queue.native::<queue::List>().finish()?;
        queue.retire();
        Ok(())
    }

    fn wait(&self, event: &Event) -> Result<()> {
        event.native::<event::Span>().last.wait()
    }

    fn is_complete(&self, event: &Event) -> Result<bool> {
        event.native::<event::Span>().last.is_signalled()
    }

    fn timestamps(&self, event: &Event) -> Result<Timestamps> {
        if !event.queue().profiling() {
            let why = "Level Zero leaves the time of an event without timestamps undefined";
            return Err(Error::Unsupported(why.into()));
        }
        event
            .native::<event::Span>()
            .timestamps(self.devices[event.queue().device()].timer()?)
    }
}

impl DeviceClock for LevelZero {
    fn clocks(&self, device: usize) -> Result<Option<Clocks>> {
        self.devices[device].clocks()
    }
}
