//! Loads and launches CUDA kernels.
#![allow(unsafe_code)]

use std::ffi::{CString, c_void};
use std::ptr::null_mut;

use harness_source::{Dialect, Language, Parameter, Source, compile_once};

use super::Cuda;
use super::compiler::Nvrtc;
use super::device::Device;
use super::queue::{CudaContext, Object, Scoped, Stream};
use super::raw::*;
use crate::ffi::{self, c_string, failed_with, output};
use crate::{Arg, Compiler, Context, Error, Kernel, Launch, Program, Result};

pub fn can_build(language: Language) -> Result<()> {
    match language {
        Language::Ptx => Ok(()),
        Language::Portable | Language::Cuda => Nvrtc::installed().map(drop),
        _ => Err(Error::Unsupported(format!("CUDA cannot build {language}"))),
    }
}

impl Compiler for Cuda {
    fn compile(&self, device: usize, source: &Source) -> Result<Vec<u8>> {
        image(self.device(device)?, source)
    }
}

/// Machine code where NVRTC knows the device, so that the driver has nothing left to compile.
fn image(device: &Device, source: &Source) -> Result<Vec<u8>> {
    let ptx = |text: &str| c_string(text).map(CString::into_bytes_with_nul);
    Ok(match source {
        Source::Bundled(file) => ptx(file.ptx)?,
        Source::Text {
            language: Language::Ptx,
            text,
            ..
        } => ptx(text)?,
        _ => {
            can_build(source.language())?;
            let capability = device.capability()?;
            let text = source.text_for(Dialect::Cuda).unwrap_or_default();
            let toolkit = std::env::var_os("CUDA_PATH");
            compile_once(&text, source.options(), (toolkit, capability), || {
                Nvrtc::installed()?.image(source, capability)
            })?
        }
    })
}

pub fn build(context: &Context, device: &Device, source: &Source) -> Result<Program> {
    let module = load(context, &image(device, source)?)?;
    Ok(Program::new(context, device.index, source, module))
}

/// Loads a cubin, or PTX that ends with NUL.
pub fn load(context: &Context, image: &[u8]) -> Result<Object> {
    load_in(Scoped::of(context), image)
}

pub fn load_in(scoped: Scoped, image: &[u8]) -> Result<Object> {
    let mut log = vec![0_u8; 16 << 10];
    crate::trace::host_memory(image);
    crate::trace::host_memory(&log);
    let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
    let mut values = [log.as_mut_ptr().cast(), log.len() as *mut c_void];
    // SAFETY: there are two options with their values, and the log is as long as is said.
    let load = |api: &Table, module| unsafe {
        api.cuModuleLoadDataEx(
            module,
            image.as_ptr().cast(),
            2,
            options.as_mut_ptr(),
            values.as_mut_ptr(),
        )
    };
    Object::create(scoped, Table::cuModuleUnload, load).map_err(|error| match ffi::text(&log) {
        log if log.is_empty() => error,
        log => Error::Build {
            log: format!("{log}\n{error}"),
        },
    })
}

pub fn kernel(program: &Program, name: &str) -> Result<Kernel> {
    let module = program.native::<Object>();
    let (api, c_name) = (module.enter()?, c_string(name)?);
    // SAFETY: the module is live, the name is a C string, and `output` passes a place for the result.
    let get =
        |function| unsafe { api.cuModuleGetFunction(function, module.handle, c_name.as_ptr()) };
    let function: CUfunction = output(null_mut(), get)?;
    let reported = if program.is_portable() {
        None
    } else {
        parameters(api, function)
    };
    Ok(Kernel::new(program, name, reported, function))
}

/// The sizes of the parameters, which drivers tell from CUDA 12.4.
pub fn parameters(api: &Table, function: CUfunction) -> Option<Vec<Parameter>> {
    let mut parameters = Vec::new();
    loop {
        // SAFETY: the function is live, and both places hold a size.
        match output(0, |size| unsafe {
            api.cuFuncGetParamInfo(function, parameters.len(), &mut 0, size)
        }) {
            Ok(size) => parameters.push(Parameter {
                size: Some(size),
                ..Parameter::default()
            }),
            past_the_last => {
                return failed_with(&past_the_last, CUDA_ERROR_INVALID_VALUE).then_some(parameters);
            }
        }
    }
}

pub fn launch(Stream { api, stream }: Stream, launch: &Launch) -> Result<()> {
    let (function, program) = (
        *launch.kernel.native::<CUfunction>(),
        launch.kernel.program(),
    );
    let mut values: Vec<_> = launch.args.iter().map(Arg::bytes).collect();
    for mut piece in program
        .context()
        .native::<CudaContext>()
        .grid
        .pieces(launch)?
    {
        let ([x, y, z], [width, height, depth]) = piece.narrow()?;
        let portable = program.is_portable();
        crate::trace::arguments(portable.then_some(&piece.window), &values);
        let window = portable.then_some((&raw mut piece.window).cast());
        let mut args: Vec<_> = window
            .into_iter()
            .chain(values.iter_mut().map(|bytes| bytes.as_mut_ptr().cast()))
            .collect();
        // SAFETY: the arguments fit the parameters as far as those are known, and the driver copies
        // them at once. What a kernel does with them is its own affair.
        unsafe {
            api.cuLaunchKernel(
                function,
                x,
                y,
                z,
                width,
                height,
                depth,
                0,
                stream,
                args.as_mut_ptr(),
                null_mut(),
            )
        }?;
    }
    Ok(())
}
