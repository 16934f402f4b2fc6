//! What only some APIs can do: a small trait for each ability.
//!
//! To add one, write its trait, give it a field in [`Abilities`], and set that field in the back ends
//! that implement it. The others need no change. The back end with faults names every field, so the
//! compiler makes sure that it passes the new ability on.

mod graphs;
mod images;
mod processes;
mod programs;
mod refusals;
mod scheduling;
mod threads;

pub use graphs::{Graph, GraphForm, Graphs, Node};
pub use images::{
    Addressing, ChannelType, Channels, Color, ColorType, Coordinates, Image, ImageCommand,
    ImageLayout, ImagePart, ImageShape, Images, Sampler,
};
pub use processes::{Export, Processes};
pub use programs::Programs;
pub(crate) use refusals::unpromised;
pub use refusals::{Answer, Attempt, BadCall, Refusals, Subject};
pub(crate) use scheduling::lacking;
pub use scheduling::{Access, Block, Facility, Mapping, Operation, Scheduling};
pub use threads::{Part, Sharing, Threads, Work, Worker};

use std::collections::BTreeSet;

use harness_source::Source;

use crate::{Clocks, Memory, Result};

/// The optional abilities of a back end. `None` means that the API lacks one.
#[derive(Clone, Copy, Default)]
pub struct Abilities<'a> {
    pub clock: Option<&'a dyn DeviceClock>,
    pub compiler: Option<&'a dyn Compiler>,
    pub opencl_c: Option<&'a dyn OpenClC>,
    pub sub_buffers: Option<&'a dyn SubBuffers>,
    pub scheduling: Option<&'a dyn Scheduling>,
    pub graphs: Option<&'a dyn Graphs>,
    pub images: Option<&'a dyn Images>,
    pub programs: Option<&'a dyn Programs>,
    pub refusals: Option<&'a dyn Refusals>,
    pub threads: Option<&'a dyn Threads>,
    pub processes: Option<&'a dyn Processes>,
}

pub trait DeviceClock {
    /// Reads the device's and the host's clock at one moment. `None` if the driver cannot.
    fn clocks(&self, device: usize) -> Result<Option<Clocks>>;
}

/// A compiler that works without a context, and so without using the device.
pub trait Compiler {
    /// The code that [`crate::Backend::build`] loads for this source. The workers of a run share
    /// it, so a build that follows need not compile again.
    fn compile(&self, device: usize, source: &Source) -> Result<Vec<u8>>;
}

pub trait OpenClC {
    fn language_support(&self, device: usize) -> Result<LanguageSupport>;
}

/// What a device claims of OpenCL C.
#[derive(Clone, Debug, Default)]
pub struct LanguageSupport {
    /// The newest version of the language.
    pub version: (u32, u32),
    /// Its extensions, and the optional features of the language under their macros' names.
    pub extensions: BTreeSet<String>,
    pub keeps_subnormal_floats: bool,
    pub keeps_subnormal_halves: bool,
    pub is_embedded_profile: bool,
}

pub trait SubBuffers {
    /// A part of a buffer. `origin` is a multiple of [`crate::Limit::SubBufferAlignment`].
    fn sub_buffer(&self, buffer: &Memory, origin: usize, size: usize) -> Result<Memory>;
}
