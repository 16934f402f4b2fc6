//! The memories of a series on the device, what each step does to them, and what they must hold.

use harness_backend::{
    Backend, Block, Command, Launch, Memory, MemoryKind, Operation, Queue, Route, trace,
};
use harness_series::{MEMORIES, Random, Step, Verb};
use harness_source::bundled;

use crate::numbers::GROUP;
use crate::{Failure, Fixture, region};

/// The bytes of each memory. Every step touches over half, so any two on one memory overlap.
pub const SIZE: usize = 4096;

/// Slices of rows in one of the memories.
#[derive(Clone, Copy)]
pub struct Side {
    slot: usize,
    offset: usize,
    row_pitch: usize,
    slice_pitch: usize,
}

impl Side {
    fn bytes(self, [width, rows, slices]: [usize; 3]) -> impl Iterator<Item = usize> {
        let start = move |row: usize| {
            self.offset + row / rows * self.slice_pitch + row % rows * self.row_pitch
        };
        (0..rows * slices).flat_map(move |row| start(row)..start(row) + width)
    }
}

/// What a command does. A region is in bytes, rows and slices.
#[derive(Clone)]
pub enum Effect {
    Copy {
        src: Side,
        dst: Side,
        region: [usize; 3],
    },
    Fill {
        dst: Side,
        region: [usize; 3],
        pattern: Vec<u8>,
    },
    Scramble {
        src: usize,
        dst: usize,
        words: usize,
        key: u32,
    },
}

pub enum Work {
    Command(Command),
    Operation(Operation),
}

struct Slot {
    name: String,
    /// `None` once it is released.
    memory: Option<Memory>,
    model: Vec<u8>,
}

pub struct Memories {
    slots: Vec<Slot>,
    /// It writes and reads them, and has no other commands.
    inspector: Queue,
    backend: std::rc::Rc<dyn Backend>,
}

pub fn slot_of(memory: char) -> usize {
    MEMORIES.find(memory).expect("a step names only these")
}

impl Memories {
    /// The kinds repeat if there are fewer than memories.
    pub fn new(fixture: &Fixture, inspector: Queue, kinds: &[MemoryKind]) -> Result<Self, Failure> {
        let mut memories = Self {
            slots: Vec::new(),
            inspector,
            backend: fixture.backend(),
        };
        for (name, &kind) in MEMORIES.chars().zip(kinds.iter().cycle()) {
            memories.add(fixture, name.into(), kind)?;
        }
        Ok(memories)
    }

    /// Adds a memory with contents of its own, and returns its slot.
    pub fn add(
        &mut self,
        fixture: &Fixture,
        name: String,
        kind: MemoryKind,
    ) -> Result<usize, Failure> {
        let memory = Some(fixture.fresh_memory(&self.inspector, kind, SIZE)?);
        let slot = self.slots.len();
        self.slots.push(Slot {
            name,
            memory,
            model: Vec::new(),
        });
        self.overwrite(slot, fixture.serial() << 8 | slot as u64)
            .map(|()| slot)
    }

    /// Gives a memory new contents. No command may be using it.
    pub fn overwrite(&mut self, slot: usize, seed: u64) -> Result<(), Failure> {
        self.slots[slot].model = region::data(seed, SIZE);
        self.backend.write(
            &self.inspector,
            &self.memory(slot).at(0),
            &self.slots[slot].model,
        )?;
        Ok(self.backend.finish(&self.inspector)?)
    }

    pub fn count(&self) -> usize {
        self.slots.len()
    }

    pub fn memory(&self, slot: usize) -> &Memory {
        self.slots[slot]
            .memory
            .as_ref()
            .expect("a valid series does not use what it released")
    }

    pub fn model(&mut self, slot: usize) -> &mut [u8] {
        &mut self.slots[slot].model
    }

    pub fn release(&mut self, slot: usize) {
        self.slots[slot].memory = None;
    }

    /// What a step does with the memories in `slots`, if it changes any. A 2D step becomes a 1D one
    /// if the route of its command on `queue` is not `fit`.
    pub fn effect(
        &self,
        step: &Step,
        slots: &[usize],
        queue: &Queue,
        fit: impl Fn(Route) -> bool,
    ) -> Result<Option<Effect>, Failure> {
        let dimensions = match step.verb {
            Verb::Copy3d => 3,
            Verb::Copy2d | Verb::Fill2d => 2,
            Verb::Upload | Verb::Download => 1 + step.variant as usize % 2,
            Verb::Kernel | Verb::Copy | Verb::Fill => 1,
            _ => return Ok(None),
        };
        let effect = Effect::new(step, slots, dimensions);
        Ok(Some(match self.work(&effect, queue)? {
            Work::Command(command) if !fit(self.backend.route(queue, &command)?) => {
                Effect::new(step, slots, 1)
            }
            _ => effect,
        }))
    }

    pub fn work(&self, effect: &Effect, queue: &Queue) -> Result<Work, Failure> {
        let at = |side: &Side| self.memory(side.slot).at(side.offset);
        let rows = |side: &Side| self.memory(side.slot).pitched(side.offset, side.row_pitch);
        let block = |side: &Side| Block {
            start: at(side),
            row_pitch: side.row_pitch,
            slice_pitch: side.slice_pitch,
        };
        Ok(Work::Command(match effect.clone() {
            Effect::Copy {
                src,
                dst,
                region: [size, 1, 1],
            } => Command::Copy {
                src: at(&src),
                dst: at(&dst),
                size,
            },
            Effect::Copy {
                src,
                dst,
                region: [width, height, 1],
            } => Command::Copy2d {
                src: rows(&src),
                dst: rows(&dst),
                width,
                height,
            },
            Effect::Copy { src, dst, region } => {
                return Ok(Work::Operation(Operation::Copy3d {
                    src: block(&src),
                    dst: block(&dst),
                    region,
                }));
            }
            Effect::Fill {
                dst,
                region: [size, 1, _],
                pattern,
            } => Command::Fill {
                dst: at(&dst),
                pattern,
                size,
            },
            Effect::Fill {
                dst,
                region: [width, height, _],
                pattern,
            } => Command::Fill2d {
                dst: rows(&dst),
                pattern,
                width,
                height,
            },
            Effect::Scramble {
                src,
                dst,
                words,
                key,
            } => {
                let kernel = self
                    .backend
                    .bundled_kernel(queue, &bundled::SCRAMBLE, "scramble")?;
                let args = vec![self.memory(dst).into(), self.memory(src).into(), key.into()];
                Command::Launch(Launch::new(&kernel, args, &[words as u64]).in_groups_of(&[GROUP]))
            }
        }))
    }

    /// Does to the model what the command does on the device.
    pub fn apply(&mut self, effect: &Effect) {
        let (dst, places, bytes): (_, Vec<_>, Vec<_>) = match effect {
            Effect::Copy { src, dst, region } => {
                let bytes = src.bytes(*region).map(|at| self.slots[src.slot].model[at]);
                (dst.slot, dst.bytes(*region).collect(), bytes.collect())
            }
            Effect::Fill {
                dst,
                region,
                pattern,
            } => (dst.slot, dst.bytes(*region).collect(), pattern.clone()),
            Effect::Scramble {
                src,
                dst,
                words,
                key,
            } => (
                *dst,
                (0..4 * words).collect(),
                scrambled(&self.slots[*src].model[..4 * words], *key),
            ),
        };
        let model = self.model(dst);
        places
            .into_iter()
            .zip(bytes.into_iter().cycle())
            .for_each(|(at, byte)| model[at] = byte);
    }

    /// Fails unless a memory is as its model. `when` says when, as in "at the end".
    pub fn verify(&self, slot: usize, when: &str) -> Result<(), Failure> {
        let Slot {
            name,
            memory: Some(memory),
            model,
        } = &self.slots[slot]
        else {
            return Ok(());
        };
        let mut found = vec![0; SIZE];
        self.backend
            .read(&self.inspector, &memory.at(0), &mut found)?;
        compare(&format!("{name} {when}"), &found, model)
    }
}

/// What the kernel `scramble` makes of these words.
pub fn scrambled(input: &[u8], key: u32) -> Vec<u8> {
    let result = |(item, word): (u32, &[u8; 4])| {
        u32::from_ne_bytes(*word)
            .wrapping_mul(2_654_435_761)
            .wrapping_add(item)
            .wrapping_add(key)
    };
    (0..)
        .zip(input.as_chunks().0)
        .map(result)
        .flat_map(u32::to_ne_bytes)
        .collect()
}

/// Fails unless the bytes that were just read are as wanted. `what` names them.
pub fn compare(what: &str, found: &[u8], wanted: &[u8]) -> Result<(), Failure> {
    trace::expect(what, found, wanted);
    let mut wrong = (0..wanted.len()).filter(|&at| found[at] != wanted[at]);
    let Some(at) = wrong.next() else {
        return Ok(());
    };
    let (count, size) = (wrong.count() + 1, wanted.len());
    Err(Failure::Wrong(format!(
        "{what} is wrong at byte {at}: expected {:#04x}, found {:#04x} ({count} of {size} bytes wrong)",
        wanted[at], found[at]
    )))
}

impl Effect {
    fn new(step: &Step, slots: &[usize], dimensions: usize) -> Self {
        let mut random = Random(step.variant);
        let is_fill = matches!(step.verb, Verb::Fill | Verb::Fill2d);
        let unit = if is_fill { 1 << random.below(3) } else { 1 };
        let mut between =
            |least: usize, most: usize| (least + random.below(most - least + 1)) / unit * unit;
        let region = match dimensions {
            1 => [between(2200, 3000), 1, 1],
            2 => [between(72, 88), 32, 1],
            _ => [between(72, 88), 8, 4],
        };
        let mut side = |slot: usize| {
            let row_pitch = between(88, 100);
            // The rows begin inside a row of the memory, and do not cross into the next.
            let offset = match dimensions {
                1 => between(0, 1000),
                _ => row_pitch + between(0, row_pitch - region[0]),
            };
            Side {
                slot,
                offset,
                row_pitch,
                slice_pitch: row_pitch * between(9, 10),
            }
        };
        let (src, dst) = (side(slots[0]), side(slots[slots.len() - 1]));
        match step.verb {
            Verb::Kernel => Self::Scramble {
                src: src.slot,
                dst: dst.slot,
                words: GROUP as usize * between(9, 16),
                key: step.variant as u32,
            },
            _ if is_fill => Self::Fill {
                dst,
                region,
                pattern: random.word().to_le_bytes()[..unit].into(),
            },
            _ => Self::Copy { src, dst, region },
        }
    }
}
