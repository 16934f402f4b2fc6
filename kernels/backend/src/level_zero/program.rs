//! Modules from SPIR-V, their kernels, and launches.

use std::ptr::null_mut;

use harness_source::{Dialect, Language, Parameter, Source, compile_once};

use super::device::Device;
use super::event::Span;
use super::queue::{List, Slot, context_handle};
use super::raw::{self, Table};
use super::{LevelZero, Owned, compiler, structure};
use crate::ffi::{c_string, output, text};
use crate::grid::{GridLimits, Window};
use crate::{Arg, Compiler, Context, Error, Event, Kernel, Launch, Program, Queue, Result};

pub fn can_build(device: &Device, language: Language) -> Result<()> {
    if device.modules()?.spirvVersionSupported == 0 {
        return Err(Error::Unsupported("the device does not take SPIR-V".into()));
    }
    match language {
        Language::SpirV => Ok(()),
        Language::Portable | Language::OpenClC if device.is_intel()? => compiler::load().map(drop),
        _ => Err(Error::Unsupported(format!(
            "Level Zero has no compiler for {language}"
        ))),
    }
}

impl Compiler for LevelZero {
    fn compile(&self, device: usize, source: &Source) -> Result<Vec<u8>> {
        let target = &self.devices[device];
        let language = match source {
            Source::Bundled(_) => Language::SpirV,
            _ => source.language(),
        };
        can_build(target, language)?;
        match source {
            Source::Bundled(file) => Ok(file.spirv.into()),
            Source::SpirV(code) => Ok(code.to_vec()),
            Source::Text { .. } => {
                let device_id = target.properties()?.deviceId;
                let text = source.text_for(Dialect::SpirV).unwrap_or_default();
                compile_once(&text, source.options(), device_id, || {
                    compiler::compile(source, device_id)
                })
            }
        }
    }
}

pub fn build(
    backend: &LevelZero,
    context: &Context,
    device: usize,
    source: &Source,
) -> Result<Program> {
    let code = backend.compile(device, source)?;
    // Without the first, offsets into an allocation may be cut to 32 bits. The user's options were
    // for the front end so far, and those such as `-cl-opt-disable` bear on code generation too.
    let flags = c_string(format!(
        "-ze-opt-greater-than-4GB-buffer-required {}",
        source.options().join(" ")
    ))?;
    let module = raw::ze_module_desc_t {
        pBuildFlags: flags.as_ptr(),
        ..description(raw::ZE_MODULE_FORMAT_IL_SPIRV, &code)
    };
    create(backend, context, device, source, module)
}

pub fn description(format: raw::ze_module_format_t, code: &[u8]) -> raw::ze_module_desc_t {
    structure!(
        ze_module_desc_t: ZE_STRUCTURE_TYPE_MODULE_DESC,
        format: format,
        inputSize: code.len(),
        pInputModule: code.as_ptr(),
    )
}

/// What `description` points to must be alive.
pub fn create(
    backend: &LevelZero,
    context: &Context,
    device: usize,
    source: &Source,
    description: raw::ze_module_desc_t,
) -> Result<Program> {
    context.require(device)?;
    let (api, target) = (backend.api, &backend.devices[device]);
    let mut log = null_mut();
    // SAFETY: the device is the context's, and the description points at live bytes.
    let module = Owned::new(api, Table::zeModuleDestroy, |out| unsafe {
        api.zeModuleCreate(
            context_handle(context),
            target.handle,
            &description,
            out,
            &raw mut log,
        )
    });
    let log = take_log(api, log).unwrap_or_default();
    match module {
        Err(error) if error.is(raw::ZE_RESULT_ERROR_MODULE_BUILD_FAILURE) => {
            Err(Error::Build { log })
        }
        module => Ok(Program::new(context, device, source, module?)),
    }
}

/// Reads and destroys a build log, which is null if the driver made none.
fn take_log(api: &'static Table, handle: raw::ze_module_build_log_handle_t) -> Result<String> {
    if handle.is_null() {
        return Ok(String::new());
    }
    let log = Owned {
        api,
        handle,
        destroy: Table::zeModuleBuildLogDestroy,
    };
    // SAFETY: the log is alive, and null asks for its size.
    let mut size = output(0, |size| unsafe {
        api.zeModuleBuildLogGetString(log.handle, size, null_mut())
    })?;
    let mut bytes = vec![0u8; size + 1];
    // SAFETY: there is room for that size.
    unsafe { api.zeModuleBuildLogGetString(log.handle, &raw mut size, bytes.as_mut_ptr().cast()) }?;
    Ok(text(&bytes))
}

pub fn kernel(backend: &LevelZero, program: &Program, name: &str) -> Result<Kernel> {
    let (api, c_name) = (backend.api, c_string(name)?);
    let description =
        structure!(ze_kernel_desc_t: ZE_STRUCTURE_TYPE_KERNEL_DESC, pKernelName: c_name.as_ptr());
    // SAFETY: the module is alive, and outlives its kernels.
    let kernel = Owned::new(api, Table::zeKernelDestroy, |out| unsafe {
        api.zeKernelCreate(program.native::<Owned>().handle, &description, out)
    })?;
    let blank = structure!(ze_kernel_properties_t: ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES);
    // SAFETY: the kernel is alive, and the structure has its type set.
    let properties = output(blank, |out| unsafe {
        api.zeKernelGetProperties(kernel.handle, out)
    })?;
    let parameters = vec![Parameter::default(); properties.numKernelArgs as usize];
    Ok(Kernel::new(program, name, Some(parameters), kernel))
}

/// A portable kernel takes its window as a hidden first argument.
pub fn launch(
    backend: &LevelZero,
    queue: &Queue,
    launch: &Launch,
    mut after: &[Event],
) -> Result<Span> {
    if launch.range.contains(&0) {
        let why = "Level Zero does not say what a launch of no groups does";
        return Err(Error::Unsupported(why.into()));
    }
    let (api, kernel) = (backend.api, launch.kernel.native::<Owned>().handle);
    let hidden = u32::from(launch.kernel.program().is_portable());
    for (index, arg) in (hidden..).zip(&launch.args) {
        let size_alone = match *arg {
            Arg::Local(size) => Some(size),
            Arg::Null => Some(size_of::<usize>()),
            _ => None,
        };
        if let Some(size) = size_alone {
            // SAFETY: a size with no value asks for local memory, or makes a pointer null.
            unsafe { api.zeKernelSetArgumentValue(kernel, index, size, std::ptr::null()) }?;
            continue;
        }
        let bytes = arg.bytes();
        // SAFETY: the driver copies that many bytes.
        unsafe { api.zeKernelSetArgumentValue(kernel, index, bytes.len(), bytes.as_ptr().cast()) }?;
    }
    let mut span: Option<Span> = None;
    for piece in GridLimits::of(backend, queue.device())?.pieces(launch)? {
        let ([x, y, z], group) = piece.narrow()?;
        let groups = raw::ze_group_count_t {
            groupCountX: x,
            groupCountY: y,
            groupCountZ: z,
        };
        // SAFETY: the kernel is of the list's context and device, and the queue holds it and its
        // memory. Appending takes a copy of the kernel's arguments and group size.
        let call = |Slot {
                        list,
                        signal,
                        count,
                        waits,
                    }| unsafe {
            if hidden > 0 {
                let window = (&raw const piece.window).cast();
                api.zeKernelSetArgumentValue(kernel, 0, size_of::<Window>(), window)?;
            }
            api.zeKernelSetGroupSize(kernel, group[0], group[1], group[2])?;
            api.zeCommandListAppendLaunchKernel(list, kernel, &groups, signal, count, waits)
        };
        let last = queue
            .native::<List>()
            .append(std::mem::take(&mut after), call)?;
        span = Some(Span {
            first: span.map_or_else(|| last.clone(), |span| span.first),
            last,
        });
    }
    Ok(span.expect("a launch has at least one piece"))
}
