//! `fill` and `fill2d`. A memset is a fill with a pattern of one byte.

use harness_backend::{Command, MAX_PATTERN, MemoryKind};

use super::positive;
use super::transfer::{Transfer, TransferOptions};
use crate::region::{self, Region, Shape};
use crate::{Check, Failure, Fixture};

/// Repeat a pattern, and verify every byte and the guards around them
#[derive(clap::Args)]
pub struct Fill {
    #[command(flatten)]
    target: Target,
    /// How often the pattern is repeated
    #[arg(long, value_parser = positive())]
    count: usize,
    #[command(flatten)]
    options: TransferOptions,
}

/// Fill pitched rows, and verify them, the padding between them and the guards around them
#[derive(clap::Args)]
pub struct Fill2d {
    #[command(flatten)]
    target: Target,
    /// Patterns in a row
    #[arg(long, value_parser = positive())]
    width: usize,
    /// Rows
    #[arg(long, value_parser = positive())]
    height: usize,
    /// Patterns from one row to the next [default: the width]
    #[arg(long)]
    pitch: Option<usize>,
    #[command(flatten)]
    options: TransferOptions,
}

#[derive(clap::Args)]
struct Target {
    /// The memory to fill
    #[arg(long, value_name = "KIND")]
    dst: MemoryKind,
    /// Bytes in the pattern, 1 to 16; a memset has 1
    #[arg(long, value_name = "BYTES", default_value_t = 1)]
    #[arg(value_parser = positive().range(1..=MAX_PATTERN as u64))]
    pattern_size: usize,
    /// The value of every byte of the pattern [default: a different one for each]
    #[arg(long)]
    value: Option<u8>,
    /// How many patterns past an aligned address the fill begins
    #[arg(long, default_value_t = 0)]
    offset: usize,
}

impl Check for Fill {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        self.target.fill(fixture, self.count, 1, None, self.options)
    }
}

impl Check for Fill2d {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        let pitch = self.pitch.unwrap_or(self.width);
        self.target
            .fill(fixture, self.width, self.height, Some(pitch), self.options)
    }
}

impl Target {
    fn fill(
        &self,
        fixture: &mut Fixture,
        count: usize,
        height: usize,
        pitch: Option<usize>,
        options: TransferOptions,
    ) -> Result<String, Failure> {
        let (queue, seed) = (fixture.queue(fixture.device())?, fixture.serial());
        let bytes = |patterns: usize| patterns.saturating_mul(self.pattern_size);
        let width = bytes(count);
        let shape = Shape {
            offset: bytes(self.offset),
            width,
            height,
            pitch: pitch.map(bytes),
        };
        let background = |size| self.background(seed, size);
        let dst = Region::new(fixture, &queue, self.dst, shape, options.exact, background)?;
        let pattern = self.pattern(seed);
        let row = pattern.repeat(count);
        let command = match pitch {
            Some(_) => Command::Fill2d {
                dst: dst.rows.clone(),
                pattern,
                width,
                height,
            },
            None => Command::Fill {
                dst: dst.rows.start.clone(),
                pattern,
                size: width,
            },
        };
        Transfer {
            command,
            src: None,
            dst,
        }
        .run(fixture, &queue, options, |dst, _| {
            (0..height).for_each(|index| dst.row_mut(index).copy_from_slice(&row));
        })
    }

    /// Bytes that are all different, not zero, and of the class of [`region::data`].
    fn pattern(&self, seed: u64) -> Vec<u8> {
        let distinct = |index: u64| {
            let high = ((seed + 37 * index) % 127 + 1) as u8;
            high << 1 | (high.count_ones() % 2) as u8
        };
        (0..self.pattern_size as u64)
            .map(|index| self.value.unwrap_or(distinct(index)))
            .collect()
    }

    /// Bytes of which none is in the pattern.
    fn background(&self, seed: u64, size: usize) -> Vec<u8> {
        let mut bytes = region::background(seed, size);
        if let Some(value) = self.value {
            bytes
                .iter_mut()
                .filter(|byte| **byte == value)
                .for_each(|byte| *byte = !value);
        }
        bytes
    }
}
