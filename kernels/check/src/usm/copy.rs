//! `copy` and `copy2d`.

use harness_backend::MemoryKind;

use super::positive;
use super::transfer::{Transfer, TransferOptions};
use crate::region::{self, Region, Shape};
use crate::{Check, Failure, Fixture};

/// Copy bytes, and verify them and the guards around them
#[derive(clap::Args)]
#[group(skip)]
pub struct Copy {
    #[command(flatten)]
    ends: Ends,
    /// Bytes to copy
    #[arg(long, value_parser = positive())]
    size: usize,
    #[command(flatten)]
    options: TransferOptions,
}

/// Copy pitched rows, and verify them, the padding between them and the guards around them
#[derive(clap::Args)]
#[group(skip)]
pub struct Copy2d {
    #[command(flatten)]
    ends: Ends,
    /// Elements in a row
    #[arg(long, value_parser = positive())]
    width: usize,
    /// Rows
    #[arg(long, value_parser = positive())]
    height: usize,
    /// Elements from one row of the source to the next [default: the width]
    #[arg(long, value_name = "PITCH")]
    src_pitch: Option<usize>,
    /// Elements from one row of the destination to the next [default: the width]
    #[arg(long, value_name = "PITCH")]
    dst_pitch: Option<usize>,
    /// Bytes in an element, the unit of the width, the pitches and the offsets [default: 1]
    #[arg(long, value_name = "BYTES", value_parser = positive())]
    element_size: Option<usize>,
    #[command(flatten)]
    options: TransferOptions,
}

#[derive(clap::Args)]
#[group(skip)] // clap would track its flags as a group, at a cost for every check.
struct Ends {
    /// The memory to copy from
    #[arg(long, value_name = "KIND")]
    src: MemoryKind,
    /// The memory to copy to
    #[arg(long, value_name = "KIND")]
    dst: MemoryKind,
    /// How far past an aligned address the source begins [default: 0]
    #[arg(long, value_name = "OFFSET")]
    src_offset: Option<usize>,
    /// How far past an aligned address the destination begins [default: 0]
    #[arg(long, value_name = "OFFSET")]
    dst_offset: Option<usize>,
}

impl Check for Copy {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        let line = |offset: Option<usize>| Shape::line(offset.unwrap_or(0), self.size);
        let shapes = [line(self.ends.src_offset), line(self.ends.dst_offset)];
        self.ends.copy(fixture, shapes, self.options)
    }
}

impl Check for Copy2d {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        let bytes = |elements: usize| elements.saturating_mul(self.element_size.unwrap_or(1));
        let shape = |offset: Option<usize>, pitch: Option<usize>| Shape {
            offset: bytes(offset.unwrap_or(0)),
            width: bytes(self.width),
            height: self.height,
            pitch: Some(bytes(pitch.unwrap_or(self.width))),
        };
        let src = shape(self.ends.src_offset, self.src_pitch);
        let dst = shape(self.ends.dst_offset, self.dst_pitch);
        self.ends.copy(fixture, [src, dst], self.options)
    }
}

impl Ends {
    fn copy(
        &self,
        fixture: &mut Fixture,
        [from, to]: [Shape; 2],
        options: TransferOptions,
    ) -> Result<String, Failure> {
        let (queue, seed) = (fixture.queue(fixture.device())?, fixture.serial());
        let data = |size| region::data(seed, size);
        let background = |size| region::background(seed, size);
        let src = Region::new(fixture, &queue, self.src, from, options.exact, data)?;
        let dst = Region::new(fixture, &queue, self.dst, to, options.exact, background)?;
        Transfer {
            command: dst.copy_from(&src),
            src: Some(src),
            dst,
        }
        .run(fixture, &queue, options, |dst, src| {
            dst.expect_rows_of(src.expect("a copy has a source"));
        })
    }
}
