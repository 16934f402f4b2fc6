//! Other ways to make a program than from source.

use harness_source::Source;

use super::scheduling::lacking;
use crate::{Context, Program, Result};

pub trait Programs {
    /// Builds `source`, and gives the binary that a user would store.
    fn binary(&self, context: &Context, device: usize, source: &Source) -> Result<Vec<u8>>;

    /// A program from the binary of `source`.
    fn load(
        &self,
        context: &Context,
        device: usize,
        source: &Source,
        binary: &[u8],
    ) -> Result<Program>;

    /// Compiles each unit alone and links them. The first has the kernels. With `library`, the others
    /// are first linked into a library.
    fn link(
        &self,
        _context: &Context,
        _device: usize,
        _units: &[Source],
        _library: bool,
    ) -> Result<Program> {
        Err(lacking("linker"))
    }

    /// Builds SPIR-V with these values for its specialisation constants.
    fn specialize(
        &self,
        _context: &Context,
        _device: usize,
        _module: &[u8],
        _constants: &[(u32, Vec<u8>)],
    ) -> Result<Program> {
        Err(lacking("specialisation constants"))
    }
}
