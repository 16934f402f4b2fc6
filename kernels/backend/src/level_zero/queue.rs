//! Contexts, and queues: immediate command lists in which each call waits for the one before.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ptr::null_mut;
use std::rc::Rc;

use super::event::{Signal, Span, Supply};
use super::raw::{self, Table};
use super::{LevelZero, Owned, memory, program, structure};
use crate::{Admitted, Command, Context, Error, Event, Order, Queue, Result};

/// With more calls than this unfinished, a queue looks for events that it can use again.
const LONG_QUEUE: usize = 256;

pub fn context(backend: &LevelZero, devices: &[usize]) -> Result<Context> {
    let mut drivers = devices.iter().map(|&device| backend.devices[device].driver);
    let driver = drivers
        .next()
        .ok_or_else(|| Error::Invalid("a context needs a device".into()))?;
    if drivers.any(|other| other != driver) {
        return Err(Error::Unsupported(
            "a context cannot span the devices of two drivers".into(),
        ));
    }
    let (api, mut handles) = (backend.api, handles(backend, devices));
    let description = structure!(ze_context_desc_t: ZE_STRUCTURE_TYPE_CONTEXT_DESC);
    // SAFETY: the devices are the driver's.
    let context = Owned::new(api, Table::zeContextDestroy, |out| unsafe {
        api.zeContextCreateEx(
            driver,
            &description,
            handles.len() as u32,
            handles.as_mut_ptr(),
            out,
        )
    })?;
    Ok(Context::new(devices, context))
}

fn handles(backend: &LevelZero, devices: &[usize]) -> Vec<raw::ze_device_handle_t> {
    devices
        .iter()
        .map(|&device| backend.devices[device].handle)
        .collect()
}

pub fn context_handle(context: &Context) -> raw::ze_context_handle_t {
    context.native::<Owned>().handle
}

pub struct List {
    pub list: Owned,
    /// The events of calls that may be running, oldest first.
    pub running: RefCell<VecDeque<Rc<Signal>>>,
    pub supply: Rc<Supply>,
    /// Whether the next call waits for the one before it.
    pub follows: Cell<bool>,
    /// If not, it only records its calls.
    is_immediate: bool,
}

/// A queue of the device's group that runs kernels.
pub fn describe(backend: &LevelZero, device: usize) -> Result<raw::ze_command_queue_desc_t> {
    Ok(structure!(
        ze_command_queue_desc_t: ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
        ordinal: backend.devices[device].engine()?.ordinal,
        mode: raw::ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS,
    ))
}

pub fn create(
    backend: &LevelZero,
    context: &Context,
    device: usize,
    profiling: bool,
) -> Result<Queue> {
    context.require(device)?;
    let (api, owner, target) = (
        backend.api,
        context_handle(context),
        &backend.devices[device],
    );
    let description = describe(backend, device)?;
    // SAFETY: the device is the context's, and has that group of queues.
    let list = Owned::new(api, Table::zeCommandListDestroy, |out| unsafe {
        api.zeCommandListCreateImmediate(owner, target.handle, &description, out)
    })?;
    let list = List::new(backend, context, list, profiling, true);
    Ok(Queue::new(context, device, profiling, list))
}

/// What every `zeCommandListAppend…` takes besides the command itself.
#[derive(Clone, Copy)]
pub struct Slot {
    pub list: raw::ze_command_list_handle_t,
    pub signal: raw::ze_event_handle_t,
    pub count: u32,
    pub waits: *mut raw::ze_event_handle_t,
}

impl List {
    pub fn new(
        backend: &LevelZero,
        context: &Context,
        list: Owned,
        profiling: bool,
        is_immediate: bool,
    ) -> Self {
        let devices = handles(backend, context.devices());
        Self {
            list,
            running: RefCell::default(),
            supply: Supply::new(backend.api, context_handle(context), devices, profiling),
            follows: Cell::new(true),
            is_immediate,
        }
    }

    /// Makes one call, which runs after `after` and after all earlier ones.
    pub fn append(
        &self,
        after: &[Event],
        call: impl FnOnce(Slot) -> Result<()>,
    ) -> Result<Rc<Signal>> {
        self.release_old_events()?;
        let signal = Rc::new(self.supply.take()?);
        let mut waits: Vec<_> = after
            .iter()
            .map(|event| event.native::<Span>().last.handle)
            .collect();
        if self.follows.replace(true) {
            waits.extend(self.running.borrow().back().map(|previous| previous.handle));
        }
        waits.sort();
        waits.dedup();
        call(Slot {
            list: self.list.handle,
            signal: signal.handle,
            count: waits.len() as u32,
            waits: if waits.is_empty() {
                null_mut()
            } else {
                waits.as_mut_ptr()
            },
        })?;
        self.running.borrow_mut().push_back(signal.clone());
        Ok(signal)
    }

    /// An event is in use until the next call, which waits for it, is complete too.
    fn release_old_events(&self) -> Result<()> {
        let mut running = self.running.borrow_mut();
        while running.len() > LONG_QUEUE && running[1].is_signalled()? {
            running.pop_front();
        }
        Ok(())
    }

    pub fn finish(&self) -> Result<()> {
        let mut running = self.running.borrow_mut();
        running.back().map_or(Ok(()), |last| last.wait())?;
        running.clear();
        Ok(())
    }
}

impl Drop for List {
    fn drop(&mut self) {
        if self.is_immediate {
            let _ = self.finish();
        }
    }
}

pub fn issue(backend: &LevelZero, admitted: Admitted) -> Result<Option<Event>> {
    let Admitted {
        queue,
        command,
        order,
    } = admitted;
    let Command::Launch(launch) = command else {
        return append(queue, order, |slot| {
            memory::append(backend.api, queue, command, slot)
        });
    };
    let span = program::launch(backend, queue, launch, waits(queue, order)?)?;
    Ok(order.event.then(|| Event::new(queue, span)))
}

/// Makes one call, with the waits and the event that `order` asks for.
pub fn append(
    queue: &Queue,
    order: Order,
    call: impl FnOnce(Slot) -> Result<()>,
) -> Result<Option<Event>> {
    let last = queue.native::<List>().append(waits(queue, order)?, call)?;
    let first = last.clone();
    Ok(order.event.then(|| Event::new(queue, Span { first, last })))
}

fn waits<'a>(queue: &Queue, order: Order<'a>) -> Result<&'a [Event]> {
    if (order.after.iter()).any(|event| event.queue().context() != queue.context()) {
        let why = "a command cannot wait for an event of another context";
        return Err(Error::Unsupported(why.into()));
    }
    Ok(order.after)
}
