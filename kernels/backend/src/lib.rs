//! One safe interface to every API, so that each check is written once.
//!
//! - [`Backend`] holds what every API can do, and [`Abilities`] lists a small trait for each thing that
//!   only some can.
//! - Resources are plain handles that pass through the back end, so a wrapper intercepts everything by
//!   forwarding one object, and commands are data that it can alter.
//! - Handles are counted references, freed with the last one. A queue holds on to what its commands
//!   use until it is finished, so nothing is freed under a running command.
//! - A back end supplies the driver's own operations. [`Backend::submit`] validates a command first,
//!   and composes it from rows or a kernel where the driver has no such operation.
//! - Devices are numbered from 0 within the process.
//!
//! Each back end's folder has the same files: `raw.rs` (declarations), `device.rs` (queries),
//! `memory.rs`, `queue.rs` (contexts, queues, events), `program.rs` (builds and launches) and
//! `mod.rs` (the trait). Where the vendor's compiler is a library of its own, `compiler.rs` calls it.

mod ability;
mod api;
mod capture;
mod command;
mod compose;
mod device;
mod error;
pub mod ffi;
pub mod grid;
mod handle;
mod memory;
mod streams;
mod texels;
pub mod trace;

pub mod cuda;
pub mod hip;
pub mod host;
pub mod hsa;
pub mod level_zero;
pub mod opencl;

pub use ability::*;
pub use api::open;
pub use command::{Address, Admitted, Arg, Command, Launch, MAX_PATTERN, Order, Pitched};
pub use compose::Route;
pub use device::{
    Aspect, Clocks, EmptyRange, Identity, Limit, Peering, Promises, Scope, Timeline, Timestamps,
    pci_address,
};
pub use error::{Error, Result};
pub use handle::{Context, Event, Kernel, Program, Queue};
pub use harness_model::{Api, DeviceType, uuid_text};
pub use memory::{HostView, Memory, MemoryKind, PlainMemory, PointerInfo};
pub use texels::Texels;

use harness_source::{Bundled, Language, Source};

/// An open API. Methods with a body are optional, or shared by all back ends.
pub trait Backend {
    // Questions about devices. None of them creates a context.

    fn device_count(&self) -> usize;

    fn identity(&self, device: usize) -> Result<Identity>;

    /// Whether the device claims `aspect`.
    fn aspect(&self, device: usize, aspect: Aspect) -> Result<bool>;

    /// `None` if the API has no such limit.
    fn limit(&self, device: usize, limit: Limit) -> Result<Option<u64>>;

    fn sub_group_sizes(&self, device: usize) -> Result<Vec<u64>>;

    /// The widest scope at which atomics on such memory are claimed to work; the narrower ones are
    /// implied. [`Scope::System`] means with the host: for a peer, see [`Self::peering`].
    fn atomic_scope(&self, device: usize, kind: MemoryKind) -> Result<Option<Scope>>;

    /// What a check may demand of this device's driver.
    fn promises(&self, device: usize) -> Promises;

    /// What kernels on `device` can do with the device memory of `peer`: in a context of both where
    /// the API has [`Promises::shared_contexts`], and after [`Self::enable_peer`].
    fn peering(&self, device: usize, peer: usize) -> Result<Peering>;

    /// Succeeds if the device can build `language` on this machine, and is
    /// [`Error::Unsupported`], with the reason, if not.
    fn can_build(&self, device: usize, language: Language) -> Result<()>;

    /// What this API can do beyond this trait.
    fn abilities(&self) -> Abilities<'_> {
        Abilities::default()
    }

    // Contexts and queues.

    /// A new context. More than one device needs [`Promises::shared_contexts`].
    fn context(&self, devices: &[usize]) -> Result<Context>;

    /// Lets kernels in `context` use the device memory of `peer`: one direction. Repeating it is no
    /// error, and a legal refusal (too many peers) is [`Error::Unsupported`].
    fn enable_peer(&self, _context: &Context, _peer: &Context) -> Result<()> {
        Ok(())
    }

    /// A new in-order queue.
    fn queue(&self, context: &Context, device: usize, profiling: bool) -> Result<Queue>;

    // Memory.

    /// At least one byte of any kind but a sub-buffer, aligned to 128 bytes, with unknown contents.
    fn allocate(
        &self,
        context: &Context,
        device: usize,
        kind: MemoryKind,
        size: usize,
    ) -> Result<Memory>;

    /// What the driver says of an address. Needs [`Promises::pointer_query`].
    fn pointer_info(&self, context: &Context, place: &Address) -> Result<PointerInfo>;

    /// Sets memory, in the queue's order; other queues see it after [`Self::finish`].
    ///
    /// This and [`Self::read`] prepare and inspect a check. They are not what it tests, and memory
    /// that the host can address is touched directly.
    fn write(&self, queue: &Queue, to: &Address, bytes: &[u8]) -> Result<()>;

    /// Finishes the queue and gets the contents of memory.
    fn read(&self, queue: &Queue, from: &Address, bytes: &mut [u8]) -> Result<()>;

    // Programs.

    /// Builds for one device. Rejected source is [`Error::Build`], with the compiler's log.
    fn build(&self, context: &Context, device: usize, source: &Source) -> Result<Program>;

    fn kernel(&self, program: &Program, name: &str) -> Result<Kernel>;

    // Commands.

    /// The driver's own call for a command. `None` if it has none, so that the command must be
    /// composed, and [`Error::Unsupported`] if the API does not promise it in any form.
    fn native_call(&self, queue: &Queue, command: &Command) -> Result<Option<&'static str>>;

    /// Hands the driver a command for which it has a call. Only [`Self::submit`] calls this.
    fn issue(&self, admitted: Admitted) -> Result<Option<Event>>;

    /// Enqueues any command, and returns its event if `order` asks for one. A back end keeps this
    /// body; a wrapper overrides it to see each command whole.
    fn submit(&self, queue: &Queue, command: &Command, order: Order) -> Result<Option<Event>> {
        compose::submit(self, queue, command, order)
    }

    /// Makes sure that what was submitted will run without any further call.
    fn flush(&self, _queue: &Queue) -> Result<()> {
        Ok(())
    }

    /// Waits for all that was submitted. A back end then calls [`Queue::retire`].
    fn finish(&self, queue: &Queue) -> Result<()>;

    fn wait(&self, event: &Event) -> Result<()>;

    fn is_complete(&self, event: &Event) -> Result<bool>;

    /// When a completed command ran; of a composed one, its last part. The driver is asked even if
    /// the queue does not profile: see [`Promises::profiling_off_error`].
    fn timestamps(&self, event: &Event) -> Result<Timestamps>;
}

impl dyn Backend + '_ {
    /// Submits a command that waits for nothing but its queue, and has no event.
    pub fn enqueue(&self, queue: &Queue, command: &Command) -> Result<()> {
        self.submit(queue, command, Order::default()).map(drop)
    }

    /// Submits a command that waits for `after`, and returns its event.
    pub fn enqueue_after(
        &self,
        queue: &Queue,
        command: &Command,
        after: &[Event],
    ) -> Result<Event> {
        let event = self.submit(queue, command, Order { after, event: true })?;
        Ok(event.expect("a back end returns an event when asked"))
    }

    /// How [`Backend::submit`] carries out a command.
    pub fn route(&self, queue: &Queue, command: &Command) -> Result<Route> {
        compose::route(self, queue, command)
    }

    /// A kernel of a bundled file, built once for each context and device.
    pub fn bundled_kernel(
        &self,
        queue: &Queue,
        file: &'static Bundled,
        name: &'static str,
    ) -> Result<Kernel> {
        queue
            .context()
            .bundled_kernel(self, queue.device(), file, name)
    }

    /// Whether the device claims to have memory of this kind.
    pub fn has_memory(&self, device: usize, kind: MemoryKind) -> Result<bool> {
        match kind {
            MemoryKind::Device => self.aspect(device, Aspect::UsmDeviceAllocations),
            MemoryKind::Host => self.aspect(device, Aspect::UsmHostAllocations),
            MemoryKind::Shared => self.aspect(device, Aspect::UsmSharedAllocations),
            MemoryKind::Plain => Ok(true),
            MemoryKind::Buffer | MemoryKind::SubBuffer => Ok(self.promises(device).buffers),
        }
    }
}
