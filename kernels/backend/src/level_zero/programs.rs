//! Modules from native binaries, and with specialisation constants.

use std::ptr::null_mut;

use harness_source::Source;

use super::program::{create, description};
use super::{LevelZero, Owned, raw};
use crate::ffi::output;
use crate::{Backend, Context, Program, Programs, Result, trace};

impl Programs for LevelZero {
    fn binary(&self, context: &Context, device: usize, source: &Source) -> Result<Vec<u8>> {
        let program = self.build(context, device, source)?;
        let (api, module) = (self.api, program.native::<Owned>().handle);
        // SAFETY: the module is alive, and null asks for the size.
        let mut size = output(0, |size| unsafe {
            api.zeModuleGetNativeBinary(module, size, null_mut())
        })?;
        let mut binary = vec![0; size];
        trace::receiver(&binary);
        // SAFETY: there is room for that size.
        unsafe { api.zeModuleGetNativeBinary(module, &mut size, binary.as_mut_ptr()) }?;
        Ok(binary)
    }

    fn load(
        &self,
        context: &Context,
        device: usize,
        source: &Source,
        binary: &[u8],
    ) -> Result<Program> {
        let module = description(raw::ZE_MODULE_FORMAT_NATIVE, binary);
        create(self, context, device, source, module)
    }

    fn specialize(
        &self,
        context: &Context,
        device: usize,
        module: &[u8],
        constants: &[(u32, Vec<u8>)],
    ) -> Result<Program> {
        let ids = Vec::from_iter(constants.iter().map(|(id, _)| *id));
        let values = constants
            .iter()
            .inspect(|(_, value)| trace::host_memory(value));
        let mut values = Vec::from_iter(values.map(|(_, value)| value.as_ptr().cast()));
        let constants = raw::ze_module_constants_t {
            numConstants: ids.len() as u32,
            pConstantIds: ids.as_ptr(),
            pConstantValues: values.as_mut_ptr(),
        };
        let described = raw::ze_module_desc_t {
            pConstants: &constants,
            ..description(raw::ZE_MODULE_FORMAT_IL_SPIRV, module)
        };
        create(self, context, device, &Source::SpirV(module), described)
    }
}
