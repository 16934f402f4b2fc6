//! Faults of kernels: their ranges, their arguments and their results.
//!
//! A kernel's code is never changed. What a wrong one would leave behind is brought about from
//! outside, in the arguments whose declared type or name says what they are.

use std::cell::RefCell;
use std::rc::Rc;

use harness_backend::{
    Arg, Command, Error, Event, Launch, Memory, MemoryKind, Order, Queue, Result, Scope,
};
use harness_source::Parameter;

use crate::catalogue::Fault;
use crate::plant::{Target, hang, refuse};

/// What a peer's memory held when a kernel first had it as this argument.
struct StaleCopy {
    original: Memory,
    reader: (usize, usize),
    copy: Memory,
}

/// An argument's memory, with its declared type and what it held before the launch.
struct Snapshot<'a> {
    memory: &'a Memory,
    type_name: &'a str,
    bytes: Vec<u8>,
}

pub struct LaunchFaults {
    stale: RefCell<Vec<StaleCopy>>,
    /// New contents for whole allocations, which are written when the queue is next used.
    late_writes: RefCell<Vec<(Queue, Memory, Vec<u8>)>>,
    // The fields above hold resources of the back end, so they are dropped before it.
    target: Rc<Target>,
}

impl LaunchFaults {
    pub fn new(target: Rc<Target>) -> Self {
        Self {
            stale: RefCell::default(),
            late_writes: RefCell::default(),
            target,
        }
    }

    pub fn write_late(&self, queue: &Queue) -> Result<()> {
        let mut writes = self.late_writes.borrow_mut();
        let mut due = writes.extract_if(.., |write| write.0 == *queue);
        due.try_for_each(|(_, memory, bytes)| self.target.inner.write(queue, &memory.at(0), &bytes))
    }

    /// Submits a launch, or what a fault makes of it.
    pub fn submit(&self, queue: &Queue, launch: &Launch, order: Order) -> Result<Option<Event>> {
        let has = |fault| self.target.has(fault, queue.device());
        refuse_wrongly(&has, queue, launch)?;
        let Some(mut launch) = alter(&has, launch.clone()) else {
            return self.target.inner.submit(queue, &Command::Marker, order);
        };
        if has(Fault::PeerStaleRead) {
            self.read_stale(queue, &mut launch)?;
        }
        if has(Fault::RangeRepeatsGroup) && launch.range.len() == 3 && !launch.range.contains(&0) {
            let again = Command::Launch(first_group(&launch));
            self.target.inner.submit(
                queue,
                &again,
                Order {
                    event: false,
                    ..order
                },
            )?;
        }
        let before = self.snapshots(queue, &launch, order)?;
        let event = match self
            .target
            .inner
            .submit(queue, &Command::Launch(launch.clone()), order)
        {
            Err(Error::Driver { .. }) if has(Fault::RangeErrorSwallowed) => {
                self.target.inner.submit(queue, &Command::Marker, order)
            }
            submitted => submitted,
        }?;
        self.spoil(queue, &launch, before)?;
        Ok(event)
    }

    fn contents(&self, queue: &Queue, memory: &Memory) -> Result<Vec<u8>> {
        let mut bytes = vec![0; memory.size()];
        self.target.inner.read(queue, &memory.at(0), &mut bytes)?;
        Ok(bytes)
    }

    fn read_stale(&self, queue: &Queue, launch: &mut Launch) -> Result<()> {
        let mut stale = self.stale.borrow_mut();
        for (index, arg) in launch.args.iter_mut().enumerate() {
            let Arg::Memory(memory) = arg else { continue };
            let reader = (queue.device(), index);
            let seen = stale
                .iter()
                .find(|seen| seen.original == *memory && seen.reader == reader);
            if let Some(seen) = seen {
                *memory = seen.copy.clone();
            } else if is_a_peers(queue, memory) {
                let copy = self.target.inner.allocate(
                    queue.context(),
                    queue.device(),
                    memory.kind(),
                    memory.size(),
                )?;
                self.target
                    .inner
                    .write(queue, &copy.at(0), &self.contents(queue, memory)?)?;
                stale.push(StaleCopy {
                    original: memory.clone(),
                    reader,
                    copy,
                });
            }
        }
        Ok(())
    }

    /// The arguments whose results some fault will spoil.
    fn snapshots<'a>(
        &self,
        queue: &Queue,
        launch: &'a Launch,
        order: Order,
    ) -> Result<Vec<Snapshot<'a>>> {
        let has = |fault| self.target.has(fault, queue.device());
        let mut snapshots = Vec::new();
        for (index, arg) in launch.args.iter().enumerate() {
            let Arg::Memory(memory) = arg else { continue };
            let type_name = parameters(launch)
                .get(index)
                .map_or("", |parameter| &parameter.type_name);
            // The health check runs `delay`, and a device that gets it wrong would be lost.
            let spoiled = has(Fault::ResultBit) && launch.kernel.name() != "delay"
                || has(Fault::Fp64AsFp32) && type_name == "double"
                || has(Fault::AtomicLostUpdate) && type_name == "atomic_uint"
                || has(Fault::Atomic64LowHalf) && type_name == "atomic_ulong"
                || self.works_on_a_copy(queue, launch, type_name);
            if spoiled {
                order
                    .after
                    .iter()
                    .try_for_each(|event| self.target.inner.wait(event))?;
                let bytes = self.contents(queue, memory)?;
                snapshots.push(Snapshot {
                    memory,
                    type_name,
                    bytes,
                });
            }
        }
        Ok(snapshots)
    }

    fn works_on_a_copy(&self, queue: &Queue, launch: &Launch, type_name: &str) -> bool {
        self.target.has(Fault::AtomicScope, queue.device())
            && type_name.starts_with("atomic_")
            && has_scope(launch, Scope::System)
    }

    fn spoil(&self, queue: &Queue, launch: &Launch, before: Vec<Snapshot>) -> Result<()> {
        let has = |fault| self.target.has(fault, queue.device());
        let mut flip = has(Fault::ResultBit);
        for Snapshot {
            memory,
            type_name,
            bytes: old,
        } in before
        {
            let mut new = self.contents(queue, memory)?;
            let Some(changed) = old.iter().zip(&new).position(|(old, new)| old != new) else {
                continue;
            };
            spoil_numbers(&has, type_name, &old, &mut new);
            if std::mem::take(&mut flip) {
                new[changed - changed % element_size(type_name)] ^= 1;
            }
            if self.works_on_a_copy(queue, launch, type_name) {
                let late = (
                    queue.clone(),
                    memory.clone(),
                    std::mem::replace(&mut new, old),
                );
                self.late_writes.borrow_mut().push(late);
            }
            self.target.inner.write(queue, &memory.at(0), &new)?;
            self.target.inner.finish(queue)?;
        }
        Ok(())
    }
}

fn refuse_wrongly(has: &dyn Fn(Fault) -> bool, queue: &Queue, launch: &Launch) -> Result<()> {
    let on_second = queue.context().devices()[0] != queue.device();
    let uses_peer = |arg: &Arg| matches!(arg, Arg::Memory(memory) if is_a_peers(queue, memory));
    let too_long = launch.range.iter().any(|&items| items > u32::MAX.into());
    if has(Fault::SecondDeviceHang) && on_second {
        hang()
    } else if has(Fault::SecondDeviceError) && on_second {
        refuse("piEnqueueKernelLaunch", "PI_ERROR_DEVICE_NOT_AVAILABLE", -2)
    } else if has(Fault::PeerAccess) && launch.args.iter().any(uses_peer) {
        refuse("cuLaunchKernel", "CUDA_ERROR_ILLEGAL_ADDRESS", 700)
    } else if has(Fault::RangeLimit) && too_long && launch.group.is_some() {
        refuse("hipModuleLaunchKernel", "hipErrorInvalidValue", 1)
    } else {
        Ok(())
    }
}

/// The launch that is carried out instead, if any.
fn alter(has: &dyn Fn(Fault) -> bool, mut launch: Launch) -> Option<Launch> {
    if has(Fault::AtomicDeviceScope) && has_scope(&launch, Scope::Device) {
        launch = first_group(&launch);
    }
    let group = first_group(&launch).range;
    for (d, (items, &group)) in launch.range.iter_mut().zip(&group).enumerate() {
        let mut cut = *items;
        if has(Fault::RangeWraps) {
            cut %= 1 << 32;
        }
        if has(Fault::Range16Bits) && d > 0 {
            cut %= 1 << 16;
        }
        if cut != *items {
            *items = Some(cut - cut % group).filter(|&left| left > 0)?;
        }
        if has(Fault::RangeEmptyRuns) && *items == 0 {
            *items = group;
        }
    }
    let kernel = launch.kernel.clone();
    for (arg, parameter) in launch
        .args
        .iter_mut()
        .zip(kernel.parameters().unwrap_or_default())
    {
        if let Arg::Scalar(bytes) = arg
            && has(Fault::Size32Bits)
            && parameter.name.contains("size")
        {
            bytes.iter_mut().skip(4).for_each(|byte| *byte = 0);
        }
    }
    Some(launch)
}

fn spoil_numbers(has: &dyn Fn(Fault) -> bool, type_name: &str, old: &[u8], new: &mut [u8]) {
    match type_name {
        "atomic_uint" if has(Fault::AtomicLostUpdate) => {
            if let Some(word) = new.first_chunk_mut() {
                *word = u32::from_ne_bytes(*word).wrapping_sub(1).to_ne_bytes();
            }
        }
        "atomic_ulong" if has(Fault::Atomic64LowHalf) => {
            for (new, old) in new.chunks_exact_mut(8).zip(old.chunks_exact(8)) {
                new[4..].copy_from_slice(&old[4..]);
            }
        }
        "double" if has(Fault::Fp64AsFp32) => {
            let pairs = new.as_chunks_mut().0.iter_mut().zip(old.as_chunks().0);
            for (new, _) in pairs.filter(|(new, old)| *new != *old) {
                *new = f64::from(f64::from_ne_bytes(*new) as f32).to_ne_bytes();
            }
        }
        _ => {}
    }
}

fn element_size(type_name: &str) -> usize {
    match type_name
        .trim_start_matches("atomic_")
        .trim_start_matches('u')
    {
        "char" => 1,
        "short" | "half" => 2,
        "long" | "double" => 8,
        _ => 4,
    }
}

fn parameters(launch: &Launch) -> &[Parameter] {
    launch.kernel.parameters().unwrap_or_default()
}

fn has_scope(launch: &Launch, scope: Scope) -> bool {
    let wanted = (scope as u32).to_ne_bytes();
    parameters(launch)
        .iter()
        .zip(&launch.args)
        .any(|(parameter, arg)| {
            parameter.name == "scope" && matches!(arg, Arg::Scalar(bytes) if *bytes == wanted)
        })
}

fn is_a_peers(queue: &Queue, memory: &Memory) -> bool {
    memory.kind() == MemoryKind::Device && memory.device() != queue.device()
}

/// Its first group alone, or its first item if it leaves the group size open.
fn first_group(launch: &Launch) -> Launch {
    let range = launch
        .group
        .clone()
        .unwrap_or_else(|| vec![1; launch.range.len()]);
    Launch {
        range,
        ..launch.clone()
    }
}
