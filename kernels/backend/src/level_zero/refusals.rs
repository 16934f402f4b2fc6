//! The alignment of Level Zero's allocations. Its drivers need not validate a call, so none is a bad call
//! with a promised error.

use super::{LevelZero, memory};
use crate::ability::unpromised;
use crate::{Answer, Attempt, Backend, BadCall, MemoryKind, Queue, Refusals, Result, Subject};

impl Refusals for LevelZero {
    fn attempt(&self, _queue: &Queue, call: BadCall) -> Result<Attempt> {
        unpromised(call)
    }

    fn ask(&self, queue: &Queue, subject: Subject) -> Result<Vec<Answer>> {
        if subject != Subject::Alignment {
            return unpromised(subject);
        }
        // All of these are alive at once.
        let allocate =
            |size| self.allocate(queue.context(), queue.device(), MemoryKind::Device, size);
        let blocks = (1..9).map(allocate).collect::<Result<Vec<_>>>()?;
        let question = "an address from zeMemAllocDevice modulo its alignment";
        let rests = blocks
            .iter()
            .map(|block| block.address() % memory::ALIGNMENT);
        Ok(rests.map(|rest| Answer::new(question, rest, 0)).collect())
    }
}
