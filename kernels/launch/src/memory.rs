//! A buffer on a device, between guard bytes that show a write out of bounds.

use std::ops::Range;

use harness_backend::{Aspect, Backend, Command, Limit, Memory, MemoryKind, Queue};
use harness_check::{Failure, Fixture};
use harness_source::random_word;

use super::arguments::Buffer;
use super::values::Values;

/// Each byte of a buffer that was given no values.
pub const BLANK: u8 = 0xaa;
/// The same for a second run, which tells an element that was never written from one that only looks so.
pub const OTHER_BLANK: u8 = 0x55;

/// The bytes on each side. After a buffer that is shorter than its range there are more, up to the
/// second number, so that the commonest mistake stays inside the allocation.
const GUARD: usize = 4096;
const LONGEST_GUARD: usize = 16 << 20;
/// How much of a buffer is made and written at once.
const PIECE: usize = 16 << 20;

/// Whether `buffer` began blank, and these bytes of it show no write.
pub fn is_still_blank(buffer: &Buffer, bytes: &[u8]) -> bool {
    // A result of a byte or two may be the blank by chance.
    buffer.values.is_none() && bytes.len() >= 4 && bytes.iter().all(|byte| *byte == BLANK)
}

pub struct Guarded<'a> {
    buffer: &'a Buffer,
    /// What the kernel gets: the elements, then the guard after them.
    pub argument: Memory,
    /// The memory that holds the guard before the elements, and where that begins. An OpenCL
    /// buffer has none, since a kernel gets it from its first byte.
    before: Option<(Memory, usize)>,
    after: usize,
    /// Repeats in the guards. It is this buffer's own, so that copying another's guard shows.
    pattern: Vec<u8>,
}

impl<'a> Guarded<'a> {
    /// Allocates and fills the buffer with this index.
    pub fn new(
        fixture: &mut Fixture,
        queue: &Queue,
        buffer: &'a Buffer,
        index: usize,
        blank: u8,
    ) -> Result<Self, Failure> {
        let lacking = buffer.reach.saturating_sub(buffer.length);
        let after = GUARD + (lacking.saturating_mul(buffer.number.size())).min(LONGEST_GUARD);
        let kind = memory_kind(fixture, buffer, GUARD + buffer.size() + after)?;
        let before = if kind.is_buffer() { 0 } else { GUARD };
        let memory = fixture.memory(queue, kind, before + buffer.size() + after)?;
        let (argument, before) = match memory.parent().cloned() {
            Some(start) => (memory, Some((start.memory, start.offset - GUARD))),
            None if kind.is_buffer() => (memory, None),
            None => (memory.tail(GUARD), Some((memory, 0))),
        };
        let words = (0..32).map(|word| random_word(index as u64, word));
        let guarded = Self {
            buffer,
            argument,
            before,
            after,
            pattern: words.flat_map(u64::to_le_bytes).collect(),
        };
        guarded.fill(&*fixture.backend(), queue, blank)?;
        Ok(guarded)
    }

    fn guard(&self, size: usize) -> Vec<u8> {
        let mut bytes = self.pattern.repeat(size.div_ceil(self.pattern.len()));
        bytes.truncate(size);
        bytes
    }

    fn fill(&self, backend: &dyn Backend, queue: &Queue, blank: u8) -> Result<(), Failure> {
        let Buffer { number, length, .. } = *self.buffer;
        if let Some((memory, offset)) = &self.before {
            backend.write(queue, &memory.at(*offset), &self.guard(GUARD))?;
        }
        let is_uniform = matches!(self.buffer.values, None | Some(Values::Constant(_)));
        let at_once = PIECE / number.size();
        for first in (0..length).step_by(at_once) {
            let elements = first..length.min(first + at_once);
            let is_last = elements.end == length;
            let to = self.argument.at(first * number.size());
            if is_uniform && first > 0 && !is_last {
                let (src, dst, size) = (self.argument.at(0), to, PIECE);
                backend.enqueue(queue, &Command::Copy { src, dst, size })?;
                continue;
            }
            let mut bytes = match &self.buffer.values {
                Some(values) => values.bytes(number, elements),
                None => vec![blank; elements.len() * number.size()],
            };
            if is_last {
                bytes.append(&mut self.guard(self.after));
            }
            backend.write(queue, &to, &bytes)?;
            if !is_last {
                // The queue keeps a copy of each piece until then.
                backend.finish(queue)?;
            }
        }
        Ok(())
    }

    pub fn read(
        &self,
        backend: &dyn Backend,
        queue: &Queue,
        elements: &Range<usize>,
    ) -> Result<Vec<u8>, Failure> {
        let size = self.buffer.number.size();
        let mut bytes = vec![0; elements.len() * size];
        backend.read(queue, &self.argument.at(elements.start * size), &mut bytes)?;
        Ok(bytes)
    }

    /// Says which elements outside the buffer were written, if any were.
    pub fn damage(&self, backend: &dyn Backend, queue: &Queue) -> Result<Option<String>, Failure> {
        let Buffer { name, length, .. } = self.buffer;
        let end = self.buffer.size();
        let before = self.before.as_ref();
        let before = before.map(|(memory, offset)| (memory.at(*offset), GUARD, -(GUARD as i64)));
        let after = (self.argument.at(end), self.after, end as i64);
        for (place, size, start) in before.into_iter().chain([after]) {
            let (wanted, mut found) = (self.guard(size), vec![0; size]);
            backend.read(queue, &place, &mut found)?;
            harness_backend::trace::expect(&format!("a guard of {name}"), &found, &wanted);
            if found == wanted {
                continue;
            }
            let changed = (0..size).filter(|&at| found[at] != wanted[at]);
            let element_size = self.buffer.number.size() as i64;
            let mut elements = changed.map(|at| (start + at as i64).div_euclid(element_size));
            let first = elements.next().unwrap_or_default();
            let span = match elements.next_back() {
                Some(last) if last != first => format!("{first}..{last}"),
                _ => first.to_string(),
            };
            return Ok(Some(format!(
                "a write out of bounds at {name}[{span}]: the last index is {}",
                length - 1
            )));
        }
        Ok(None)
    }
}

/// The kind of memory for a buffer that takes `size` bytes, if kernels on the device can use it.
fn memory_kind(fixture: &Fixture, buffer: &Buffer, size: usize) -> Result<MemoryKind, Failure> {
    let (backend, device) = (fixture.backend(), fixture.device());
    if let Some(most) = backend.limit(device, Limit::MaxAllocation)?
        && size as u64 > most
    {
        return Err(Failure::NotClaimed(format!(
            "the device allocates at most {most} bytes, and `{}` with its guards takes {size}",
            buffer.name
        )));
    }
    match buffer.kind {
        Some(MemoryKind::Plain) => fixture
            .require(device, Aspect::UsmSystemAllocations)
            .map(|()| MemoryKind::Plain),
        Some(kind) => Ok(kind),
        None => fixture.own_memory(device),
    }
}
