//! Device memory that two processes share.

use crate::{Api, Context, Memory, Result};

/// New device memory, and what another process needs to use it while it lives.
pub struct Export {
    pub memory: Memory,
    pub api: Api,
    pub handle: Vec<u8>,
}

pub trait Processes {
    fn export(&self, context: &Context, device: usize, size: usize) -> Result<Export>;

    /// The memory that another process has exported with this handle and size, on the same device.
    fn import(
        &self,
        context: &Context,
        device: usize,
        handle: &[u8],
        size: usize,
    ) -> Result<Memory>;
}
