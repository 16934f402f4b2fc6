//! Compiles with hiprtc, loads the code object, and launches.

use std::ffi::{c_char, c_int, c_void};
use std::ptr::null_mut;

use super::raw::{Table, rtc};
use super::{Hip, Owned, device};
use crate::backend::ffi::{c_string, output, text};
use crate::backend::grid::GridLimits;
use crate::backend::{Arg, Backend, Context, Error, Kernel, Launch, Program, Result};
use crate::source::{Dialect, Source, compile_once};

pub(super) fn build(
    hip: &Hip,
    context: &Context,
    device: usize,
    source: &Source,
) -> Result<Program> {
    context.require(device)?;
    // A bundled kernel must build: without a compiler its check fails instead of being skipped.
    if !matches!(source, Source::Bundled(_)) {
        hip.can_build(device, source.language())?;
    }
    let (_, target) = device::name_and_target(hip, device)?;
    let text = source.text_for(Dialect::Hip).unwrap_or_default();
    let rocm = (&hip.runtime.path, std::env::var_os("LD_LIBRARY_PATH"));
    let code = compile_once(&text, (rocm, &target, source.options()), || {
        compile(hip.compiler(), &target, source)
    })?;
    // SAFETY: the image is a whole code object.
    let module = hip.own(device, Table::hipModuleUnload, |api, out| unsafe {
        api.hipModuleLoadData(out, code.as_ptr().cast())
    })?;
    let module = Module {
        module,
        _code: code,
    };
    Ok(Program::new(context, device, source, module))
}

struct Module {
    module: Owned,
    /// The runtime may go on reading the image after it has loaded it.
    _code: Vec<u8>,
}

/// The code object for `target`. This needs no device.
pub fn compile(api: &rtc::Table, target: &str, source: &Source) -> Result<Vec<u8>> {
    let code = c_string(source.text_for(Dialect::Hip).unwrap_or_default())?;
    // This is the one spelling that every version takes.
    let mut options = vec![c_string(format!("--gpu-architecture={target}"))?];
    for option in source.options() {
        options.push(c_string(option.as_str())?);
    }
    let mut options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
    // SAFETY: the texts outlive the program, which is destroyed once, after its last use.
    unsafe {
        let mut program = output(null_mut(), |out| {
            api.hiprtcCreateProgram(
                out,
                code.as_ptr(),
                c"source.hip".as_ptr(),
                0,
                null_mut(),
                null_mut(),
            )
        })?;
        let compiled =
            api.hiprtcCompileProgram(program, options.len() as c_int, options.as_mut_ptr());
        let log = fetch(
            |size| api.hiprtcGetProgramLogSize(program, size),
            |to| api.hiprtcGetProgramLog(program, to),
        );
        let log = text(&log.unwrap_or_default());
        let code = compiled.and_then(|()| {
            fetch(
                |size| api.hiprtcGetCodeSize(program, size),
                |to| api.hiprtcGetCode(program, to),
            )
        });
        api.hiprtcDestroyProgram(&raw mut program)?;
        code.map_err(|error| error.with_log(log))
    }
}

/// Asks for a size, then for that many bytes, with room for a NUL that the size may leave out.
fn fetch(
    size: impl FnOnce(*mut usize) -> Result<()>,
    get: impl FnOnce(*mut c_char) -> Result<()>,
) -> Result<Vec<u8>> {
    let mut bytes = vec![0u8; output(0, size)? + 1];
    get(bytes.as_mut_ptr().cast())?;
    Ok(bytes)
}

struct Function(*mut c_void);

pub(super) fn kernel(program: &Program, name: &str) -> Result<Kernel> {
    let (module, c_name) = (&program.native::<Module>().module, c_string(name)?);
    // SAFETY: the module is alive, and the kernel holds on to it.
    let function = output(null_mut(), |out| unsafe {
        module
            .api()?
            .hipModuleGetFunction(out, module.handle, c_name.as_ptr())
    })?;
    Ok(Kernel::new(program, name, None, Function(function)))
}

/// A portable kernel takes its window as a hidden first argument.
pub(super) fn launch(hip: &Hip, stream: &Owned, launch: &Launch) -> Result<()> {
    let (api, function) = (stream.api()?, launch.kernel.native::<Function>().0);
    let mut values: Vec<_> = launch.args.iter().map(Arg::bytes).collect();
    for mut piece in GridLimits::of(hip, stream.device)?.pieces(launch)? {
        let ([x, y, z], [width, height, depth]) = piece.narrow()?;
        let window = launch
            .kernel
            .program()
            .is_portable()
            .then_some((&raw mut piece.window).cast());
        let mut arguments: Vec<*mut c_void> = window
            .into_iter()
            .chain(values.iter_mut().map(|value| value.as_mut_ptr().cast()))
            .collect();
        // SAFETY: the function is of the stream's device, the queue holds it and its memory, and
        // the runtime copies the arguments. HIP cannot tell their number: for source that is not
        // portable that rests with the user, as it does in HIP itself.
        unsafe {
            let arguments = arguments.as_mut_ptr();
            api.hipModuleLaunchKernel(
                function,
                x,
                y,
                z,
                width,
                height,
                depth,
                0,
                stream.handle,
                arguments,
                null_mut(),
            )
        }?;
    }
    Ok(())
}
