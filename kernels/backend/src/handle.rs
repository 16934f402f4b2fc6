//! Handles to contexts, queues, events, programs and kernels.
//!
//! Each pairs what everyone may know with a back end's own object, its "native", whose `Drop` frees
//! the resource. Fields drop in order, so a native always goes before the context that it lives in.

use std::any::Any;
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use harness_source::{Bundled, Parameter, Source};

use super::{Backend, Error, Memory, Result};

/// Gets a back end's own object back.
pub(super) fn downcast<T: Any>(native: &dyn Any) -> &T {
    native
        .downcast_ref()
        .expect("a handle stays with the back end that made it")
}

/// Owns memory, queues and programs on one or more devices.
#[derive(Clone)]
pub struct Context(Rc<ContextParts>);

/// What was built from bundled files. It holds no `Context`, which would be a cycle.
type Cache<Key, Parts> = RefCell<HashMap<Key, Rc<Parts>>>;

struct ContextParts {
    kernels: Cache<(usize, &'static str, &'static str), KernelParts>,
    programs: Cache<(usize, &'static str), ProgramParts>,
    native: Box<dyn Any>,
    devices: Vec<usize>,
}

impl Context {
    pub(super) fn new(devices: &[usize], native: impl Any) -> Self {
        Self(Rc::new(ContextParts {
            kernels: RefCell::default(),
            programs: RefCell::default(),
            native: Box::new(native),
            devices: devices.to_vec(),
        }))
    }

    pub fn devices(&self) -> &[usize] {
        &self.0.devices
    }

    pub(super) fn native<T: Any>(&self) -> &T {
        downcast(&*self.0.native)
    }

    /// Refuses a device that is not one of the context's.
    pub(super) fn require(&self, device: usize) -> Result<()> {
        if self.devices().contains(&device) {
            return Ok(());
        }
        Err(Error::Invalid(format!(
            "device {device} is not in the context"
        )))
    }

    pub(super) fn bundled_kernel(
        &self,
        backend: &(impl Backend + ?Sized),
        device: usize,
        file: &'static Bundled,
        name: &'static str,
    ) -> Result<Kernel> {
        let program = self.bundled_program(backend, device, file)?;
        let key = (device, file.name, name);
        if let Some(parts) = self.0.kernels.borrow().get(&key).cloned() {
            return Ok(Kernel { parts, program });
        }
        let kernel = backend.kernel(&program, name)?;
        self.0
            .kernels
            .borrow_mut()
            .insert(key, kernel.parts.clone());
        Ok(kernel)
    }

    fn bundled_program(
        &self,
        backend: &(impl Backend + ?Sized),
        device: usize,
        file: &'static Bundled,
    ) -> Result<Program> {
        let key = (device, file.name);
        if let Some(parts) = self.0.programs.borrow().get(&key).cloned() {
            return Ok(Program {
                parts,
                context: self.clone(),
            });
        }
        let program = backend.build(self, device, &Source::Bundled(file))?;
        self.0
            .programs
            .borrow_mut()
            .insert(key, program.parts.clone());
        Ok(program)
    }
}

impl PartialEq for Context {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

/// Runs commands on one device, in order.
#[derive(Clone)]
pub struct Queue(Rc<QueueParts>);

struct QueueParts {
    native: Box<dyn Any>,
    memory_in_use: RefCell<Vec<Memory>>,
    kept: RefCell<Vec<Box<dyn Any>>>,
    context: Context,
    device: usize,
    profiling: bool,
}

impl Queue {
    /// Dropping `native` must wait for the queue's commands.
    pub(super) fn new(context: &Context, device: usize, profiling: bool, native: impl Any) -> Self {
        Self(Rc::new(QueueParts {
            native: Box::new(native),
            memory_in_use: RefCell::default(),
            kept: RefCell::default(),
            context: context.clone(),
            device,
            profiling,
        }))
    }

    pub fn context(&self) -> &Context {
        &self.0.context
    }

    pub fn device(&self) -> usize {
        self.0.device
    }

    pub fn profiling(&self) -> bool {
        self.0.profiling
    }

    pub(super) fn native<T: Any>(&self) -> &T {
        downcast(&*self.0.native)
    }

    /// Whether anything was submitted since the queue was last finished.
    pub fn is_busy(&self) -> bool {
        !self.0.kept.borrow().is_empty() || !self.0.memory_in_use.borrow().is_empty()
    }

    /// Whether a command that may still be running uses `memory`.
    pub(super) fn uses(&self, memory: &Memory) -> bool {
        self.0.memory_in_use.borrow().contains(memory)
    }

    /// Keeps memory alive until the queue is finished.
    pub(super) fn hold(&self, memory: &Memory) {
        if !self.uses(memory) {
            self.0.memory_in_use.borrow_mut().push(memory.clone());
        }
    }

    /// Keeps anything else alive until the queue is finished.
    pub(super) fn keep(&self, value: impl Any) {
        self.0.kept.borrow_mut().push(Box::new(value));
    }

    /// A copy of `bytes` that a driver may read until the queue is finished.
    pub(super) fn stage(&self, bytes: &[u8]) -> *const u8 {
        let copy = bytes.to_vec();
        let address = copy.as_ptr();
        crate::trace::host_memory(&copy);
        self.keep(copy);
        address
    }

    /// Lets go of what the commands used, once all of them are complete.
    pub(super) fn retire(&self) {
        self.0.kept.borrow_mut().clear();
        self.0.memory_in_use.borrow_mut().clear();
    }
}

impl PartialEq for Queue {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

/// The completion of one command.
#[derive(Clone)]
pub struct Event {
    native: Rc<dyn Any>,
    queue: Queue,
}

impl Event {
    pub(super) fn new(queue: &Queue, native: impl Any) -> Self {
        Self {
            native: Rc::new(native),
            queue: queue.clone(),
        }
    }

    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    pub(super) fn native<T: Any>(&self) -> &T {
        downcast(&*self.native)
    }

    /// Keeps the driver's event alive until `queue` is finished.
    pub(super) fn keep_for(&self, queue: &Queue) {
        // Not the whole event: a queue that held itself would never be freed.
        queue.keep((self.native.clone(), self.queue.context().clone()));
    }
}

impl PartialEq for Event {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.native, &other.native)
    }
}

/// Source that was built for one device.
#[derive(Clone)]
pub struct Program {
    parts: Rc<ProgramParts>,
    context: Context,
}

struct ProgramParts {
    native: Box<dyn Any>,
    device: usize,
    portable: Option<String>,
}

impl Program {
    pub(super) fn new(context: &Context, device: usize, source: &Source, native: impl Any) -> Self {
        let portable = source.portable_text().map(Into::into);
        let parts = Rc::new(ProgramParts {
            native: Box::new(native),
            device,
            portable,
        });
        Self {
            parts,
            context: context.clone(),
        }
    }

    pub fn context(&self) -> &Context {
        &self.context
    }

    pub fn device(&self) -> usize {
        self.parts.device
    }

    /// Whether it was written in the portable subset, so that its launches can be folded.
    pub fn is_portable(&self) -> bool {
        self.parts.portable.is_some()
    }

    pub(super) fn native<T: Any>(&self) -> &T {
        downcast(&*self.parts.native)
    }
}

/// A function of a program that can be launched.
#[derive(Clone)]
pub struct Kernel {
    parts: Rc<KernelParts>,
    program: Program,
}

struct KernelParts {
    native: Box<dyn Any>,
    name: String,
    parameters: Option<Vec<Parameter>>,
}

impl Kernel {
    /// `reported` is what the driver says of the parameters. Portable source speaks for itself.
    pub(super) fn new(
        program: &Program,
        name: &str,
        reported: Option<Vec<Parameter>>,
        native: impl Any,
    ) -> Self {
        let parameters = match &program.parts.portable {
            Some(text) => harness_source::signatures(text)
                .into_iter()
                .find(|signature| signature.name == name)
                .map(|signature| signature.parameters),
            None => reported,
        };
        let parts = Rc::new(KernelParts {
            native: Box::new(native),
            name: name.into(),
            parameters,
        });
        Self {
            parts,
            program: program.clone(),
        }
    }

    pub fn name(&self) -> &str {
        &self.parts.name
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    /// `None` if neither the source nor the driver tells.
    pub fn parameters(&self) -> Option<&[Parameter]> {
        self.parts.parameters.as_deref()
    }

    pub(super) fn native<T: Any>(&self) -> &T {
        downcast(&*self.parts.native)
    }
}
