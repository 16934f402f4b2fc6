//! CUDA's linker, which makes a cubin of PTX.
#![allow(unsafe_code)]

use std::ptr::{null, null_mut};

use harness_source::{Language, Source};

use super::queue::{Object, Scoped};
use super::raw::*;
use super::{Cuda, program};
use crate::ffi::c_string;
use crate::{Context, Error, Program, Programs, Result, trace};

fn cubin(context: &Context, units: &[Source]) -> Result<Vec<u8>> {
    // SAFETY: there are no options, and `create` passes a place for the result.
    let create =
        |api: &Table, state| unsafe { api.cuLinkCreate_v2(0, null_mut(), null_mut(), state) };
    let linker = Object::create(Scoped::of(context), Table::cuLinkDestroy, create)?;
    let api = linker.enter()?;
    for unit in units {
        let mut ptx = match *unit {
            Source::Bundled(file) => c_string(file.ptx),
            Source::Text {
                language: Language::Ptx,
                text,
                ..
            } => c_string(text),
            _ => Err(Error::Unsupported("CUDA's driver links PTX only".into())),
        }?
        .into_bytes_with_nul();
        trace::host_memory(&ptx);
        // SAFETY: the text is that long, and there are no options.
        unsafe {
            api.cuLinkAddData_v2(
                linker.handle,
                CU_JIT_INPUT_PTX,
                ptx.as_mut_ptr().cast(),
                ptx.len(),
                null(),
                0,
                null_mut(),
                null_mut(),
            )
        }?;
    }
    let (mut cubin, mut size) = (null_mut(), 0);
    // SAFETY: the linker owns so many bytes until it is destroyed.
    unsafe {
        api.cuLinkComplete(linker.handle, &mut cubin, &mut size)?;
        Ok(std::slice::from_raw_parts(cubin.cast(), size).to_vec())
    }
}

impl Programs for Cuda {
    fn binary(&self, context: &Context, _device: usize, source: &Source) -> Result<Vec<u8>> {
        cubin(context, &[*source])
    }

    fn load(
        &self,
        context: &Context,
        device: usize,
        source: &Source,
        binary: &[u8],
    ) -> Result<Program> {
        Ok(Program::new(
            context,
            device,
            source,
            program::load(context, binary)?,
        ))
    }

    fn link(
        &self,
        context: &Context,
        device: usize,
        units: &[Source],
        library: bool,
    ) -> Result<Program> {
        if library {
            return Err(Error::Unsupported(
                "CUDA's driver makes no libraries".into(),
            ));
        }
        self.load(context, device, &units[0], &cubin(context, units)?)
    }
}
