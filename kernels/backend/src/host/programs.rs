//! The host devices' binaries and linking.

use harness_source::{Language, Source};

use super::device::Refusal;
use super::{Host, program};
use crate::{Context, Program, Programs, Result};

/// A binary is the source itself.
fn text<'a>(source: &Source<'a>) -> Result<&'a str> {
    source
        .portable_text()
        .ok_or(Refusal::InvalidProgram.of("host_binary"))
}

impl Programs for Host {
    fn binary(&self, _context: &Context, _device: usize, source: &Source) -> Result<Vec<u8>> {
        Ok(text(source)?.into())
    }

    fn load(
        &self,
        context: &Context,
        device: usize,
        source: &Source,
        binary: &[u8],
    ) -> Result<Program> {
        Refusal::InvalidProgram.unless(binary == text(source)?.as_bytes(), "host_load")?;
        program::build(context, device, source)
    }

    /// The units are compiled as one.
    fn link(
        &self,
        context: &Context,
        device: usize,
        units: &[Source],
        _library: bool,
    ) -> Result<Program> {
        let text = units.iter().map(text).collect::<Result<String>>()?;
        let whole = Source::Text {
            language: Language::Portable,
            name: "linked.cl",
            text: &text,
            options: units[0].options(),
        };
        program::build(context, device, &whole)
    }
}
