//! `each-device` and `owner`: what works on one device works on each of several.

use harness_backend::MemoryKind;

use crate::contexts::{Contexts, on_each};
use crate::numbers::Scramble;
use crate::{Check, Failure, Fixture};

/// Run a kernel on the device and on each peer, and verify each result
#[derive(clap::Args)]
pub struct EachDevice {
    /// How the devices get their contexts
    #[arg(long, default_value = "own")]
    context: Contexts,
    /// Start all the kernels before waiting for any, instead of running them in turn
    #[arg(long)]
    at_once: bool,
}

impl Check for EachDevice {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        let (backend, queues) = (fixture.backend(), self.context.queues(fixture, false)?);
        let jobs = on_each(&queues, |position, queue| {
            let (data, kind) = (
                Scramble::new(fixture, position),
                fixture.kernel_memory(queue.device()),
            );
            let result = data.blank(fixture, queue, kind)?;
            let command =
                data.command(fixture, queue, &result, &data.upload(fixture, queue, kind)?)?;
            Ok((command, result, data.expected))
        })?;
        on_each(&queues, |position, queue| {
            backend.enqueue(queue, &jobs[position].0)?;
            match self.at_once {
                true => Ok(backend.flush(queue)?),
                false => Ok(backend.finish(queue)?),
            }
        })?;
        on_each(&queues, |position, _| {
            let (_, result, expected) = &jobs[position];
            result.verify(expected, "a kernel's result")
        })?;
        Ok(format!("{} kernels gave the right results", queues.len()))
    }
}

/// Allocate on the device and on each peer, and verify which device the driver names as the owner
#[derive(clap::Args)]
pub struct Owner {
    /// The memory to allocate: device or shared
    #[arg(long, value_name = "KIND", default_value = "device")]
    memory: MemoryKind,
    /// How the devices get their contexts
    #[arg(long, default_value = "own")]
    context: Contexts,
}

impl Check for Owner {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        let (backend, kind) = (fixture.backend(), self.memory);
        if !matches!(kind, MemoryKind::Device | MemoryKind::Shared) {
            return Err(Failure::Usage(format!(
                "{kind} memory has no owning device"
            )));
        }
        if !backend.promises(fixture.device()).pointer_query {
            return Err(Failure::NotClaimed(
                "the driver has no pointer query".into(),
            ));
        }
        let queues = self.context.queues(fixture, false)?;
        let memory = on_each(&queues, |_, queue| fixture.fresh_memory(queue, kind, 4096))?;
        on_each(&queues, |position, queue| {
            let device = queue.device();
            let owner = match backend
                .pointer_info(queue.context(), &memory[position].at(100))?
                .device
            {
                Some(owner) if owner == device => return Ok(()),
                Some(owner) => format!("device {owner}"),
                None if kind == MemoryKind::Device => "no device".into(),
                None => {
                    return Err(Failure::NotClaimed(format!(
                        "the API names no owner of {kind} memory"
                    )));
                }
            };
            Err(Failure::Wrong(format!(
                "memory of device {device} is said to belong to {owner}"
            )))
        })?;
        Ok(format!(
            "{} allocations have the right owners",
            queues.len()
        ))
    }
}
