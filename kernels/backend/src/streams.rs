//! [`crate::Threads`] as CUDA and HIP have it: streams, modules and events that any thread may use.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};

use crate::grid::Window;
use crate::{Part, Result, Sharing, Work, Worker, trace};

/// The rounds of the slow kernel, which runs while the objects are destroyed.
const ROUNDS: u32 = 2_000_000;

pub type Handle = *mut c_void;

/// One device, whose context each call makes current on its thread.
///
/// The unsafe methods need live handles, and memory that lives until the command has run.
#[allow(clippy::missing_safety_doc)]
pub trait Streams: Copy + Sync {
    /// Owns a handle.
    type Object;
    /// What may be destroyed while it is in use.
    const RELEASED_EARLY: &[Part];

    fn handle(object: &Self::Object) -> Handle;
    fn stream(self) -> Result<Self::Object>;
    /// `image` must outlive the module.
    fn module(self, image: &[u8]) -> Result<Self::Object>;
    fn memory(self, size: usize) -> Result<Self::Object>;
    /// Makes `second` wait for what is in `first`, and returns the event that does it.
    fn join(self, first: &Self::Object, second: &Self::Object) -> Result<Self::Object>;
    unsafe fn write(self, stream: Handle, to: Handle, bytes: &[u8]) -> Result<()>;
    /// Waits for the stream too.
    unsafe fn read(self, stream: Handle, from: Handle, bytes: &mut [u8]) -> Result<()>;
    /// `grid` is the number of groups and the size of one.
    unsafe fn launch(
        self,
        stream: Handle,
        kernel: (Handle, &CStr),
        grid: [u32; 2],
        args: &mut [Handle],
    ) -> Result<()>;
}

/// # Safety
/// As for [`Streams::launch`], and the arguments fit the kernel.
unsafe fn launch<S: Streams>(
    on: S,
    stream: Handle,
    kernel: (Handle, &CStr),
    [groups, group]: [usize; 2],
    (memory, number): (&[&S::Object], u32),
) -> Result<()> {
    let all = |first: usize| [first as u64, 1, 1];
    let mut window = Window {
        range: all(groups * group),
        groups: all(groups),
        dimensions: 1,
        ..Window::default()
    };
    let addresses = (memory.iter()).map(|it| (S::handle(it) as usize).to_ne_bytes().into());
    let mut values: Vec<Vec<u8>> = addresses.chain([number.to_ne_bytes().into()]).collect();
    trace::arguments(Some(&window), &values);
    let values = values.iter_mut().map(|bytes| bytes.as_mut_ptr().cast());
    let mut args = Vec::from_iter([(&raw mut window).cast()].into_iter().chain(values));
    // SAFETY: the caller vouches for all of it.
    unsafe { on.launch(stream, kernel, [groups as _, group as _], &mut args) }
}

/// Enqueues the kernel, and returns its input and its result.
///
/// # Safety
/// The handles are live, and so is what this returns until the kernel has run.
unsafe fn start<S: Streams>(
    on: S,
    [stream, module]: [Handle; 2],
    work: &Work,
    before: impl FnOnce() -> Result<()>,
) -> Result<[S::Object; 2]> {
    let (input, result) = (on.memory(work.input.len())?, on.memory(work.input.len())?);
    let grid = [work.items() / Work::GROUP, Work::GROUP];
    trace::host_memory(work.input);
    // SAFETY: the caller vouches for the handles, and the driver copies plain memory at once.
    unsafe {
        on.write(stream, S::handle(&input), work.input)?;
        before()?;
        let args = (&[&result, &input][..], work.key);
        launch(on, stream, (module, c"scramble"), grid, args)?;
    }
    Ok([input, result])
}

/// `image` is that of `scramble`.
///
/// # Safety
/// `shared` are a stream and that image's module, which are live for `'a`.
pub unsafe fn worker<'a, S: Streams + 'a>(
    on: S,
    shared: [Handle; 2],
    image: Vec<u8>,
    sharing: Sharing,
) -> Worker<'a> {
    let shared = shared.map(|handle| handle as usize);
    Box::new(move |work| {
        let own = [
            (sharing != Sharing::Queue)
                .then(|| on.stream())
                .transpose()?,
            (sharing == Sharing::Context)
                .then(|| on.module(&image))
                .transpose()?,
        ];
        let handles = [0, 1].map(|at| own[at].as_ref().map_or(shared[at] as _, S::handle));
        // SAFETY: the caller vouches for the shared objects, and the result is waited for.
        unsafe {
            let [_input, result] = start(on, handles, &work, || Ok(()))?;
            trace::receiver(work.result);
            on.read(handles[0], S::handle(&result), work.result)
        }
    })
}

/// The images are those of `scramble` and of `delay`. What must not go early goes once the work is done.
pub fn tear_down<S: Streams>(
    on: S,
    [scramble, slow]: [&[u8]; 2],
    order: &[Part],
    work: Work,
) -> Result<()> {
    let (first, second, sink) = (on.stream()?, on.stream()?, on.memory(4)?);
    let (scramble, slow) = (on.module(scramble)?, on.module(slow)?);
    let (stream, delay) = (S::handle(&first), (S::handle(&slow), c"delay"));
    // SAFETY: all that the commands use lives until the second stream is finished.
    unsafe {
        let delay = || launch(on, stream, delay, [1, 1], (&[&sink], ROUNDS));
        let [_input, result] = start(on, [stream, S::handle(&scramble)], &work, delay)?;
        let mut parts = vec![
            (Part::Event, on.join(&first, &second)?),
            (Part::Queue, first),
        ];
        for part in order.iter().filter(|it| S::RELEASED_EARLY.contains(it)) {
            parts.retain(|(of, _)| of != part);
        }
        trace::receiver(work.result);
        on.read(S::handle(&second), S::handle(&result), work.result)
    }
}
