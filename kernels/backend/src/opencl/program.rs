//! Builds and launches OpenCL kernels. A range goes to the driver whole, since OpenCL has no grid.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ptr::{null, null_mut};

use harness_source::{Dialect, Language, Parameter, Source};

use super::device::{Device, info, info_bytes};
use super::queue::{Enqueue, Object};
use super::raw::*;
use crate::ffi::{self, c_string};
use crate::{Arg, Aspect, Context, Error, Kernel, Launch, Program, Result, Scope};

pub fn can_build(device: &Device, language: Language) -> Result<()> {
    let can = match language {
        Language::Portable | Language::OpenClC => device.aspect(Aspect::OnlineCompiler)?,
        Language::SpirV => {
            device.version >= (2, 1) && device.text(CL_DEVICE_IL_VERSION)?.contains("SPIR-V")
        }
        Language::Cuda | Language::Hip | Language::Ptx => false,
    };
    if can {
        Ok(())
    } else {
        Err(Error::Unsupported(format!(
            "this OpenCL device cannot build {language}"
        )))
    }
}

pub fn build(context: &Context, device: &Device, source: &Source) -> Result<Program> {
    can_build(device, source.language())?;
    build_created(context, device, source, create(context, source)?)
}

/// Builds a program that was made of `source`, or of its binary.
pub fn build_created(
    context: &Context,
    device: &Device,
    source: &Source,
    program: Object,
) -> Result<Program> {
    let Object { api, handle, .. } = program;
    let options = c_string(options(device, source)?)?;
    // SAFETY: the program is live, there is one device, and the options are a C string.
    let built =
        unsafe { api.clBuildProgram(handle, 1, &device.id, options.as_ptr(), None, null_mut()) };
    let Err(error) = built else {
        return Ok(Program::new(context, device.index, source, program));
    };
    // SAFETY: `info_bytes` passes places of the size that it says.
    let get_log = |size, value, out| unsafe {
        api.clGetProgramBuildInfo(handle, device.id, CL_PROGRAM_BUILD_LOG, size, value, out)
    };
    let log = ffi::text(&info_bytes(get_log).unwrap_or_default());
    Err(error.with_log(place_in_source(log, source)))
}

/// NVIDIA's compiler ignores `#line`, and counts the prelude's lines in a file called `<kernel>`.
fn place_in_source(log: String, source: &Source) -> String {
    let Source::Text { name, text, .. } = source else {
        return log;
    };
    let compiled = source.text_for(Dialect::OpenCl).unwrap_or_default();
    // Macros from the command line stand before such a directive too.
    let text = text.rsplit("#line 1\n").next().unwrap_or(text);
    let added = compiled.matches('\n').count() - text.matches('\n').count();
    let placed = |line: &str| {
        let (number, rest) = line.strip_prefix("<kernel>:")?.split_once(':')?;
        let number = number.parse::<usize>().ok()?.checked_sub(added)?;
        Some(format!("{name}:{number}:{rest}"))
    };
    let lines = log.split_inclusive('\n');
    lines
        .map(|line| placed(line).unwrap_or_else(|| line.into()))
        .collect()
}

pub fn create(context: &Context, source: &Source) -> Result<Object> {
    let Object { api, handle, .. } = *context.native();
    if let Source::SpirV(module) = source {
        // SAFETY: the module is that long.
        let create = |code| unsafe {
            api.clCreateProgramWithIL(handle, module.as_ptr().cast(), module.len(), code)
        };
        return Object::create(
            api,
            "clCreateProgramWithIL",
            Table::clReleaseProgram,
            create,
        );
    }
    let text = c_string(source.text_for(Dialect::OpenCl).unwrap_or_default())?;
    // SAFETY: there is one C string.
    let create = |code| unsafe {
        api.clCreateProgramWithSource(handle, 1, &mut text.as_ptr(), null(), code)
    };
    Object::create(
        api,
        "clCreateProgramWithSource",
        Table::clReleaseProgram,
        create,
    )
}

fn options(device: &Device, source: &Source) -> Result<String> {
    let own = match source.language() {
        Language::Portable => match device.language_scope()? {
            None => "",
            Some(_) if device.version < (3, 0) => "-cl-std=CL2.0",
            Some(Scope::System) => "-cl-std=CL3.0",
            Some(_) => "-cl-std=CL3.0 -DHARNESS_NO_SYSTEM_SCOPE",
        },
        Language::OpenClC if device.version >= (1, 2) => "-cl-kernel-arg-info",
        _ => "",
    };
    Ok(format!("{own} {}", source.options().join(" "))
        .trim()
        .into())
}

/// A kernel object for each choice of which arguments are buffers. NVIDIA's driver refuses to launch
/// one whose argument was first an SVM pointer and then a buffer.
type Variants = RefCell<HashMap<Vec<bool>, Object>>;

pub fn kernel(program: &Program, name: &str) -> Result<Kernel> {
    let kernel = create_kernel(program, name)?;
    let reported = (!program.is_portable())
        .then(|| parameters(&kernel))
        .transpose()?;
    Ok(Kernel::new(program, name, reported, Variants::default()))
}

pub fn create_kernel(program: &Program, name: &str) -> Result<Object> {
    let Object { api, handle, .. } = *program.native();
    let name = c_string(name)?;
    // SAFETY: the program is live, and the name is a C string.
    let create = |code| unsafe { api.clCreateKernel(handle, name.as_ptr(), code) };
    Object::create(api, "clCreateKernel", Table::clReleaseKernel, create)
}

fn variant(Launch { kernel, args, .. }: &Launch) -> Result<cl_kernel> {
    let is_buffer = |arg: &Arg| matches!(arg, Arg::Memory(memory) if memory.kind().is_buffer());
    let mut variants = kernel.native::<Variants>().borrow_mut();
    Ok(match variants.entry(args.iter().map(is_buffer).collect()) {
        Entry::Occupied(known) => known.get().handle,
        Entry::Vacant(new) => {
            new.insert(create_kernel(kernel.program(), kernel.name())?)
                .handle
        }
    })
}

fn parameters(kernel: &Object) -> Result<Vec<Parameter>> {
    let Object { api, handle, .. } = *kernel;
    // SAFETY: the kernel is live, and `info` passes a place of the size that it says.
    let count = info(|size, value, out| unsafe {
        api.clGetKernelInfo(handle, CL_KERNEL_NUM_ARGS, size, value, out)
    })?;
    // A driver need not know more than the number, and checks the sizes of scalars itself.
    let describe = |index| {
        let query = |name| {
            // SAFETY: as above.
            move |size, value, out| unsafe {
                api.clGetKernelArgInfo(handle, index, name, size, value, out)
            }
        };
        let text = |name| ffi::text(&info_bytes(query(name)).unwrap_or_default());
        let space = info::<cl_uint>(query(CL_KERNEL_ARG_ADDRESS_QUALIFIER)).ok();
        Parameter {
            name: text(CL_KERNEL_ARG_NAME),
            type_name: text(CL_KERNEL_ARG_TYPE_NAME)
                .trim_end_matches(['*', ' '])
                .into(),
            pointer: space.map(|space| space != CL_KERNEL_ARG_ADDRESS_PRIVATE),
            size: None,
        }
    };
    Ok((0..count).map(describe).collect())
}

/// The kernel of a launch, with its arguments set.
pub fn prepare(device: &Device, launch: &Launch) -> Result<cl_kernel> {
    let kernel = variant(launch)?;
    (0..)
        .zip(&launch.args)
        .try_for_each(|(index, arg)| set_arg(device, kernel, index, arg))?;
    Ok(kernel)
}

pub fn launch(device: &Device, on: Enqueue, launch: &Launch) -> Result<()> {
    let Enqueue(api, queue, waits, after, event) = on;
    let kernel = prepare(device, launch)?;
    let dimensions = launch.range.len() as cl_uint;
    let range = launch.range.as_ptr().cast();
    let group = launch
        .group
        .as_ref()
        .map_or(null(), |group| group.as_ptr().cast());
    let offset = match launch.offset {
        [0, 0, 0] => null(),
        _ => launch.offset.as_ptr().cast(),
    };
    // SAFETY: the offset, the range and the group have a 64-bit `size_t` for each dimension, and
    // the queue keeps the arguments' memory alive.
    unsafe {
        api.clEnqueueNDRangeKernel(
            queue, kernel, dimensions, offset, range, group, waits, after, event,
        )
    }
}

pub fn set_arg(device: &Device, kernel: cl_kernel, index: cl_uint, arg: &Arg) -> Result<()> {
    let api = device.api;
    // SAFETY: the kernel is live, and each value is as long as is said.
    unsafe {
        match arg {
            Arg::Scalar(bytes) => {
                api.clSetKernelArg(kernel, index, bytes.len(), bytes.as_ptr().cast())
            }
            Arg::Null => api.clSetKernelArg(kernel, index, size_of::<cl_mem>(), null()),
            Arg::Local(size) => api.clSetKernelArg(kernel, index, *size, null()),
            Arg::Memory(memory) if memory.kind().is_buffer() => {
                let buffer = &raw const memory.native::<Object>().handle;
                api.clSetKernelArg(kernel, index, size_of::<cl_mem>(), buffer.cast())
            }
            Arg::Memory(memory) if device.usm => {
                api.clSetKernelArgMemPointerINTEL(kernel, index, memory.address() as _)
            }
            Arg::Memory(memory) => {
                api.clSetKernelArgSVMPointer(kernel, index, memory.address() as _)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_that_counts_the_prelude_is_renumbered() {
        let (language, text) = (Language::Portable, "#define A 1\n#line 1\n\nnope\n");
        let source = Source::Text {
            language,
            name: "a.test",
            text,
            options: &[],
        };
        let last = source.text_for(Dialect::OpenCl).unwrap().lines().count();
        let log = format!("<kernel>:{last}:1: error: unknown\nnope");
        assert_eq!(
            place_in_source(log, &source),
            "a.test:2:1: error: unknown\nnope"
        );
    }
}
