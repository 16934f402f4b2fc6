//! Arrays of unsigned numbers on a device, and a kernel that turns one into another.

use std::rc::Rc;

use harness_backend::{Arg, Backend, Command, Kernel, Launch, Memory, MemoryKind, Queue, trace};
use harness_source::bundled;

use super::{Failure, Fixture};

/// The length of the arrays of [`Scramble`].
pub const WORDS: usize = 4096;
/// One group size for all, since some drivers compile a kernel anew for each.
pub const GROUP: u64 = 64;

/// A new allocation, with the queue through which it is set and inspected.
pub struct Numbers {
    pub memory: Memory,
    queue: Queue,
    width: usize,
    backend: Rc<dyn Backend>,
}

impl Numbers {
    /// `values`, each cut to `width` bytes.
    pub fn new(
        fixture: &Fixture,
        queue: &Queue,
        kind: MemoryKind,
        width: usize,
        values: &[u64],
    ) -> Result<Self, Failure> {
        let numbers = Self {
            memory: fixture.fresh_memory(queue, kind, width * values.len())?,
            queue: queue.clone(),
            width,
            backend: fixture.backend(),
        };
        numbers.set(values)?;
        Ok(numbers)
    }

    fn narrow(&self, values: &[u64]) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.memory.size());
        for value in values {
            bytes.extend_from_slice(&value.to_le_bytes()[..self.width]);
        }
        bytes
    }

    /// Sets the values for every queue to see.
    pub fn set(&self, values: &[u64]) -> Result<(), Failure> {
        let bytes = self.narrow(values);
        self.backend
            .write(&self.queue, &self.memory.at(0), &bytes)?;
        Ok(self.backend.finish(&self.queue)?)
    }

    /// Finishes the queue, and gets the values.
    pub fn get(&self) -> Result<Vec<u64>, Failure> {
        self.get_expecting("", || None)
    }

    /// As [`Self::get`], and tells a reproducer what the values must be, if that is known.
    pub fn get_expecting(
        &self,
        what: &str,
        expected: impl FnOnce() -> Option<Vec<u64>>,
    ) -> Result<Vec<u64>, Failure> {
        let mut bytes = vec![0; self.memory.size()];
        self.backend
            .read(&self.queue, &self.memory.at(0), &mut bytes)?;
        if let Some(expected) = trace::is_on().then(expected).flatten() {
            trace::expect(what, &bytes, &self.narrow(&expected));
        }
        let widen = |number: &[u8]| {
            let mut wide = [0; 8];
            wide[..number.len()].copy_from_slice(number);
            u64::from_le_bytes(wide)
        };
        Ok(bytes.chunks(self.width).map(widen).collect())
    }

    /// Fails unless the values are as `expected`. `what` begins the message.
    pub fn verify(&self, expected: &[u64], what: &str) -> Result<(), Failure> {
        let found = self.get_expecting(what, || Some(expected.into()))?;
        let mut wrong = (0..found.len()).filter(|&at| found[at] != expected[at]);
        let Some(at) = wrong.next() else {
            return Ok(());
        };
        Err(Failure::Wrong(format!(
            "{what}, element {at}: expected {:#x}, found {:#x} ({} of {} wrong)",
            expected[at],
            found[at],
            wrong.count() + 1,
            found.len()
        )))
    }
}

impl From<&Numbers> for Arg {
    fn from(numbers: &Numbers) -> Self {
        (&numbers.memory).into()
    }
}

/// The input of one launch of the kernel `scramble`, and what must come of it.
pub struct Scramble {
    pub input: Vec<u64>,
    pub expected: Vec<u64>,
    key: u32,
}

impl Scramble {
    /// Data that differs for each check of a session, and for each `variant` within one.
    pub fn new(fixture: &Fixture, variant: usize) -> Self {
        let key = (fixture.serial() as u32).wrapping_mul(0x0101_0101) ^ (variant as u32) << 20;
        let input = (0..WORDS as u32).map(|item| (item ^ key).wrapping_mul(0x85eb_ca6b));
        let result = |(item, word): (u32, u32)| {
            word.wrapping_mul(2_654_435_761)
                .wrapping_add(item)
                .wrapping_add(key)
        };
        Self {
            expected: (0..)
                .zip(input.clone())
                .map(result)
                .map(u64::from)
                .collect(),
            input: input.map(u64::from).collect(),
            key,
        }
    }

    /// The input, on a queue's device.
    pub fn upload(
        &self,
        fixture: &Fixture,
        queue: &Queue,
        kind: MemoryKind,
    ) -> Result<Numbers, Failure> {
        Numbers::new(fixture, queue, kind, 4, &self.input)
    }

    /// Room for the result, with every bit wrong.
    pub fn blank(
        &self,
        fixture: &Fixture,
        queue: &Queue,
        kind: MemoryKind,
    ) -> Result<Numbers, Failure> {
        let wrong: Vec<_> = self.expected.iter().map(|word| !word).collect();
        Numbers::new(fixture, queue, kind, 4, &wrong)
    }

    pub fn command(
        &self,
        fixture: &Fixture,
        queue: &Queue,
        result: &Numbers,
        input: &Numbers,
    ) -> Result<Command, Failure> {
        let kernel = fixture
            .backend()
            .bundled_kernel(queue, &bundled::SCRAMBLE, "scramble")?;
        Ok(self.command_with(&kernel, result, input))
    }

    pub fn command_with(&self, kernel: &Kernel, result: &Numbers, input: &Numbers) -> Command {
        let launch = Launch::new(
            kernel,
            vec![result.into(), input.into(), self.key.into()],
            &[WORDS as u64],
        );
        Command::Launch(launch.in_groups_of(&[GROUP]))
    }
}

/// A kernel of one item whose `rounds` each need the one before.
pub fn delay(fixture: &Fixture, queue: &Queue, rounds: u32) -> Result<Command, Failure> {
    let result = fixture.fresh_memory(queue, fixture.kernel_memory(queue.device()), 4)?;
    let kernel = fixture
        .backend()
        .bundled_kernel(queue, &bundled::MEMORY, "delay")?;
    Ok(Command::Launch(Launch::new(
        &kernel,
        vec![(&result).into(), rounds.into()],
        &[1],
    )))
}
