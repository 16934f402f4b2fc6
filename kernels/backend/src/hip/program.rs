//! Builds, loads and launches HIP kernels.

use std::cell::OnceCell;
use std::ffi::c_void;
use std::ptr::null_mut;

use harness_source::{Dialect, Language, Source, compile_once};

use super::compiler::compile;
use super::{Hip, Owned, device};
use crate::ffi::{c_string, output};
use crate::grid::GridLimits;
use crate::streams::Streams;
use crate::{Arg, Compiler, Context, Error, Kernel, Launch, Program, Result};

pub fn can_build(hip: &Hip, language: Language) -> Result<()> {
    if !matches!(language, Language::Portable | Language::Hip) {
        return Err(Error::Unsupported(format!("HIP does not build {language}")));
    }
    match hip.compiler().hiprtcCompileProgram {
        Some(_) => Ok(()),
        None => Err(Error::Unsupported("hiprtc is not installed".into())),
    }
}

impl Compiler for Hip {
    fn compile(&self, device: usize, source: &Source) -> Result<Vec<u8>> {
        // A bundled kernel must build: without a compiler its check fails instead of being skipped.
        if !matches!(source, Source::Bundled(_)) {
            can_build(self, source.language())?;
        }
        let (_, target) = device::name_and_target(self, device)?;
        let text = source.text_for(Dialect::Hip).unwrap_or_default();
        let rocm = &self.runtime.path;
        compile_once(&text, source.options(), (rocm, &target), || {
            compile(self.compiler(), &target, source)
        })
    }
}

pub fn build(hip: &Hip, context: &Context, device: usize, source: &Source) -> Result<Program> {
    context.require(device)?;
    let native: Native = (load(hip, device, source)?, AcrossPcie::of(source));
    Ok(Program::new(context, device, source, native))
}

fn load(hip: &Hip, device: usize, source: &Source) -> Result<Module> {
    let code = hip.compile(device, source)?;
    let module = hip.current(device).module(&code)?;
    Ok(Module {
        module,
        _code: code,
    })
}

struct Module {
    module: Owned,
    /// The runtime may go on reading the image after it has loaded it.
    _code: Vec<u8>,
}

impl Module {
    fn function(&self, name: &str) -> Result<*mut c_void> {
        let (module, name) = (&self.module, c_string(name)?);
        // SAFETY: the module is alive, and a kernel holds on to its program.
        output(null_mut(), |out| unsafe {
            module
                .api()?
                .hipModuleGetFunction(out, module.handle, name.as_ptr())
        })
    }
}

type Native = (Module, Option<AcrossPcie>);

/// A second build of portable source, for launches that use host or shared memory. An atomic `and`,
/// `or`, `xor`, `min` or `max` may do nothing there, so this build has loops of compare-exchange.
struct AcrossPcie {
    text: String,
    options: Vec<String>,
    module: OnceCell<Result<Module>>,
}

impl AcrossPcie {
    /// `None` if the source names none of those atomics.
    fn of(source: &Source) -> Option<Self> {
        let text = source.portable_text()?;
        let names = |operation| text.contains(operation);
        let operations = ["_and", "_or", "_xor", "_min", "_max"];
        let needed = names("atom") && operations.into_iter().any(names);
        needed.then(|| Self {
            text: source.text_for(Dialect::Hip).unwrap_or_default(),
            options: [source.options(), &["-DHARNESS_ACROSS_PCIE=1".into()]].concat(),
            module: OnceCell::new(),
        })
    }

    fn function(&self, hip: &Hip, kernel: &Kernel) -> Result<*mut c_void> {
        let source = Source::Text {
            language: Language::Hip,
            name: "prelude",
            text: &self.text,
            options: &self.options,
        };
        let build = || load(hip, kernel.program().device(), &source);
        let module = self.module.get_or_init(build).as_ref();
        module.map_err(Error::clone)?.function(kernel.name())
    }
}

pub fn module(program: &Program) -> &Owned {
    &program.native::<Native>().0.module
}

struct Function(*mut c_void);

pub fn kernel(program: &Program, name: &str) -> Result<Kernel> {
    let function = program.native::<Native>().0.function(name)?;
    Ok(Kernel::new(program, name, None, Function(function)))
}

/// The kernel's function in the build that suits the launch's memory.
fn function_for(hip: &Hip, launch: &Launch) -> Result<*mut c_void> {
    let is_far = |arg: &Arg| matches!(arg, Arg::Memory(memory) if memory.kind().host_can_address());
    match &launch.kernel.program().native::<Native>().1 {
        Some(second) if launch.args.iter().any(is_far) => second.function(hip, &launch.kernel),
        _ => Ok(launch.kernel.native::<Function>().0),
    }
}

/// A portable kernel takes its window as a hidden first argument.
pub fn launch(hip: &Hip, stream: &Owned, launch: &Launch) -> Result<()> {
    let (function, api) = (function_for(hip, launch)?, stream.api()?);
    let mut values: Vec<_> = launch.args.iter().map(Arg::bytes).collect();
    for mut piece in GridLimits::of(hip, stream.on.device)?.pieces(launch)? {
        let ([x, y, z], [width, height, depth]) = piece.narrow()?;
        let portable = launch.kernel.program().is_portable();
        crate::trace::arguments(portable.then_some(&piece.window), &values);
        let window = portable.then_some((&raw mut piece.window).cast());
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
