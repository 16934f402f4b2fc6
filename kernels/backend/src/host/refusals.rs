//! The bad calls that reach the host's "driver", and its queries.

use harness_source::{Source, bundled};

use super::device::MAX_ALLOCATION;
use super::{Host, memory};
use crate::ability::unpromised;
use crate::{
    Answer, Attempt, Backend, BadCall, Command, Launch, MemoryKind, Queue, Refusals, Result,
    Scheduling, Subject,
};

impl Refusals for Host {
    fn attempt(&self, queue: &Queue, call: BadCall) -> Result<Attempt> {
        let (host, context, device): (&dyn Backend, _, _) = (self, queue.context(), queue.device());
        let buffer = |size| self.allocate(context, device, MemoryKind::Buffer, size);
        let (outcome, promised): (_, &[_]) = match call {
            BadCall::EmptyAllocation => (buffer(0).map(drop), &["HOST_INVALID_SIZE"]),
            BadCall::HugeAllocation => {
                (buffer(MAX_ALLOCATION + 1).map(drop), &["HOST_INVALID_SIZE"])
            }
            BadCall::SubBufferMisaligned => (
                memory::sub_buffer(&buffer(99)?, 1, 9).map(drop),
                &["HOST_INVALID_MEMORY"],
            ),
            BadCall::SubBufferNested => {
                let part = memory::sub_buffer(&buffer(99)?, 0, 64)?;
                (
                    memory::sub_buffer(&part, 0, 9).map(drop),
                    &["HOST_INVALID_MEMORY"],
                )
            }
            BadCall::DeviceUnknown => (
                self.context(&[self.device_count()]).map(drop),
                &["HOST_INVALID_DEVICE"],
            ),
            BadCall::KernelName => {
                let program = self.build(context, device, &Source::Bundled(&bundled::SCRAMBLE))?;
                (
                    self.kernel(&program, "absent").map(drop),
                    &["HOST_INVALID_KERNEL"],
                )
            }
            BadCall::LargeGroup => {
                let kernel = host.bundled_kernel(queue, &bundled::MEMORY, "invert")?;
                let launch =
                    Launch::new(&kernel, vec![(&buffer(1)?).into(), 0_u64.into()], &[2048])
                        .in_groups_of(&[2048]);
                (
                    host.enqueue(queue, &Command::Launch(launch)),
                    &["HOST_INVALID_GROUP"],
                )
            }
            BadCall::UserEventTwice => {
                let event = self.user_event(queue)?;
                self.complete(&event)?;
                (self.complete(&event), &["HOST_INVALID_EVENT"])
            }
            BadCall::TimeIncomplete => {
                let event = self.user_event(&self.queue(context, device, true)?)?;
                (self.timestamps(&event).map(drop), &["HOST_NOT_READY"])
            }
            _ => return unpromised(call),
        };
        Attempt::new(outcome, promised)
    }

    fn ask(&self, queue: &Queue, subject: Subject) -> Result<Vec<Answer>> {
        let (context, device) = (queue.context(), queue.device());
        let memory = self.allocate(context, device, MemoryKind::Device, 1001)?;
        Ok(vec![match subject {
            Subject::Alignment => Answer::new("an address modulo 128", memory.address() % 128, 0),
            Subject::Buffer => {
                let range = self.pointer_info(context, &memory.at(9))?.range;
                Answer::new(
                    "the allocation's size",
                    range.map_or(0, |(_, size)| size),
                    1001,
                )
            }
            Subject::Kernel => {
                let kernel =
                    (self as &dyn Backend).bundled_kernel(queue, &bundled::SCRAMBLE, "scramble")?;
                Answer::new(
                    "the number of parameters",
                    kernel.parameters().map_or(0, <[_]>::len),
                    3,
                )
            }
            _ => return unpromised(subject),
        }])
    }
}
