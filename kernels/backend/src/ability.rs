//! What only some APIs can do: a small trait for each ability.
//!
//! To add one, write its trait, give it a field in [`Abilities`], and set that field in the back ends
//! that implement it. The others need no change. The back end with faults names every field, so the
//! compiler makes sure that it passes the new ability on.

use crate::{Clocks, Memory, Result};

/// The optional abilities of a back end. `None` means that the API lacks one.
#[derive(Clone, Copy, Default)]
pub struct Abilities<'a> {
    pub clock: Option<&'a dyn DeviceClock>,
    pub sub_buffers: Option<&'a dyn SubBuffers>,
}

pub trait DeviceClock {
    /// Reads the device's and the host's clock at one moment. `None` if the driver cannot.
    fn clocks(&self, device: usize) -> Result<Option<Clocks>>;
}

pub trait SubBuffers {
    /// A part of a buffer. `origin` is a multiple of [`crate::Limit::SubBufferAlignment`].
    fn sub_buffer(&self, buffer: &Memory, origin: usize, size: usize) -> Result<Memory>;
}
