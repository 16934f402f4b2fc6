//! OpenCL's binaries, separate compilation and specialisation constants.
#![allow(unsafe_code)]

use std::ptr::{null, null_mut};

use harness_source::{Language, Source};

use super::device::{Device, info};
use super::queue::Object;
use super::raw::*;
use super::{OpenCl, program};
use crate::ability::lacking;
use crate::ffi::c_string;
use crate::{Aspect, Context, Program, Programs, Result, trace};

impl Programs for OpenCl {
    fn binary(&self, context: &Context, device: usize, source: &Source) -> Result<Vec<u8>> {
        let program = program::build(context, self.device_in(context, device)?, source)?;
        let Object { api, handle, .. } = *program.native();
        // SAFETY: the program is live, and `info` passes a place of the size that it says.
        let size: usize = info(|size, value, out| unsafe {
            api.clGetProgramInfo(handle, CL_PROGRAM_BINARY_SIZES, size, value, out)
        })?;
        trace::carry_answer();
        let mut binary = vec![0; size];
        trace::host_memory(&binary);
        let mut place = binary.as_mut_ptr();
        // SAFETY: the context has one device, whose binary has room.
        unsafe {
            api.clGetProgramInfo(
                handle,
                CL_PROGRAM_BINARIES,
                size_of_val(&place),
                (&raw mut place).cast(),
                null_mut(),
            )
        }?;
        Ok(binary)
    }

    fn load(
        &self,
        context: &Context,
        device: usize,
        source: &Source,
        binary: &[u8],
    ) -> Result<Program> {
        let (device, Object { api, handle, .. }) =
            (self.device_in(context, device)?, context.native());
        // SAFETY: there is one device, and one binary of that length.
        let create = |code| unsafe {
            api.clCreateProgramWithBinary(
                *handle,
                1,
                &device.id,
                &binary.len(),
                &mut binary.as_ptr(),
                null_mut(),
                code,
            )
        };
        let program = Object::create(
            api,
            "clCreateProgramWithBinary",
            Table::clReleaseProgram,
            create,
        )?;
        program::build_created(context, device, source, program)
    }

    fn link(
        &self,
        context: &Context,
        device: usize,
        units: &[Source],
        library: bool,
    ) -> Result<Program> {
        let device = self.device_in(context, device)?;
        if !device.aspect(Aspect::OnlineLinker)? {
            return Err(lacking("linker"));
        }
        let compiled = units.iter().map(|unit| compile(context, device, unit));
        let mut objects = compiled.collect::<Result<Vec<_>>>()?;
        if library {
            let rest = objects.split_off(1);
            objects.push(link(context, device, &rest, "-create-library")?);
        }
        Ok(Program::new(
            context,
            device.index,
            &units[0],
            link(context, device, &objects, "")?,
        ))
    }

    fn specialize(
        &self,
        context: &Context,
        device: usize,
        module: &[u8],
        constants: &[(u32, Vec<u8>)],
    ) -> Result<Program> {
        let (device, source) = (self.device_in(context, device)?, Source::SpirV(module));
        program::can_build(device, Language::SpirV)?;
        if device.version < (2, 2) {
            return Err(lacking("specialisation constants"));
        }
        let program = program::create(context, &source)?;
        for (id, value) in constants {
            // SAFETY: the program is live, and the value is that long.
            unsafe {
                device.api.clSetProgramSpecializationConstant(
                    program.handle,
                    *id,
                    value.len(),
                    value.as_ptr().cast(),
                )
            }?;
        }
        program::build_created(context, device, &source, program)
    }
}

pub fn compile(context: &Context, device: &Device, unit: &Source) -> Result<Object> {
    let (program, options) = (
        program::create(context, unit)?,
        c_string(unit.options().join(" "))?,
    );
    // SAFETY: there is one device, the options are a C string, and there are no headers.
    unsafe {
        device.api.clCompileProgram(
            program.handle,
            1,
            &device.id,
            options.as_ptr(),
            0,
            null(),
            null_mut(),
            None,
            null_mut(),
        )
    }?;
    Ok(program)
}

pub fn link(
    context: &Context,
    device: &Device,
    objects: &[Object],
    options: &str,
) -> Result<Object> {
    let Object { api, handle, .. } = *context.native();
    let (handles, options): (Vec<_>, _) = (
        objects.iter().map(|it| it.handle).collect(),
        c_string(options)?,
    );
    // SAFETY: there is one device, the options are a C string, and there are so many live programs.
    let create = |code| unsafe {
        api.clLinkProgram(
            handle,
            1,
            &device.id,
            options.as_ptr(),
            handles.len() as _,
            handles.as_ptr(),
            None,
            null_mut(),
            code,
        )
    };
    Object::create(api, "clLinkProgram", Table::clReleaseProgram, create)
}
