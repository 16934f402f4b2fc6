//! Rows of bytes in an allocation, with padding between them and guards around, and their proof.
//!
//! Bytes that an operation should move have an even number of ones, and all others an odd number.
//! So a byte that was not written, or was written where it should not be, is never right by chance.

use harness_backend::{Backend, Command, Memory, MemoryKind, Pitched, Queue};

use super::{Failure, Fixture};

/// The bytes watched before and after the rows. It keeps the allocation's alignment.
const GUARD: usize = 256;
/// The most that one region may span.
const MAX_SPAN: usize = 1 << 30;
const LOW_BITS: u64 = 0x0101_0101_0101_0101;

/// `size` bytes of data, different for each seed.
pub fn data(seed: u64, size: usize) -> Vec<u8> {
    noise(seed, size, 0)
}

/// `size` bytes of which none equals any byte of [`data`].
pub fn background(seed: u64, size: usize) -> Vec<u8> {
    noise(!seed, size, LOW_BITS)
}

fn noise(seed: u64, size: usize, parity: u64) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(size + 8);
    let mut state = seed.wrapping_mul(0xd134_2543_de82_ef95);
    while bytes.len() < size {
        state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (state ^ (state >> 32)).wrapping_mul(0xd6e8_feb8_6659_fd93);
        let word = mixed ^ (mixed >> 32);
        let nibbles = word ^ (word >> 4);
        let pairs = nibbles ^ (nibbles >> 2);
        let odd = (pairs ^ (pairs >> 1)) & LOW_BITS;
        bytes.extend_from_slice(&(word ^ odd ^ parity).to_le_bytes());
    }
    bytes.truncate(size);
    bytes
}

/// Where rows lie, in bytes. One dimension is one row with no pitch.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub offset: usize,
    pub width: usize,
    pub height: usize,
    pub pitch: Option<usize>,
}

impl Shape {
    pub fn line(offset: usize, size: usize) -> Self {
        Self {
            offset,
            width: size,
            height: 1,
            pitch: None,
        }
    }

    fn stride(self) -> usize {
        self.pitch.unwrap_or(self.width)
    }

    /// From the allocation's start to the last row's end, if that is within the limit.
    fn span(self) -> Result<usize, Failure> {
        let Self {
            offset,
            width,
            height,
            ..
        } = self;
        if width == 0 || height == 0 || self.stride() < width {
            let why = format!(
                "{height} rows of {width} bytes do not fit a pitch of {}",
                self.stride()
            );
            return Err(Failure::Usage(why));
        }
        if height.saturating_mul(self.stride()).saturating_add(offset) > MAX_SPAN {
            return Err(Failure::Usage(format!(
                "a region may span at most {MAX_SPAN} bytes"
            )));
        }
        Ok(offset + (height - 1) * self.stride() + width)
    }
}

/// Rows on a device, and an image of all that is watched around them.
pub struct Region {
    /// What a command is given.
    pub rows: Pitched,
    /// What is written and read back: the allocation, or the buffer around a sub-buffer.
    pub watched: Memory,
    /// What the start of `watched` should hold.
    pub image: Vec<u8>,
    shape: Shape,
    /// Where the first row is in the image.
    first: usize,
}

impl Region {
    /// Guarded rows in kept memory, or with `exact`, rows that end a new allocation.
    /// `contents` makes an image of a given size.
    pub fn new(
        fixture: &mut Fixture,
        queue: &Queue,
        kind: MemoryKind,
        shape: Shape,
        exact: bool,
        contents: impl FnOnce(usize) -> Vec<u8>,
    ) -> Result<Self, Failure> {
        let span = shape.span()?;
        // The guard after the rows has room for one row too many.
        let (before, after) = if exact {
            (0, 0)
        } else {
            (GUARD, shape.pitch.unwrap_or(0) + GUARD)
        };
        let size = before + span + after;
        let memory = match exact {
            true => fixture.fresh_memory(queue, kind, size)?,
            false => fixture.memory(queue, kind, size)?,
        };
        let (watched, origin, beyond) = match memory.parent() {
            Some(parent) => (parent.memory.clone(), parent.offset, GUARD),
            None => (memory.clone(), 0, 0),
        };
        Ok(Self {
            rows: memory.pitched(before + shape.offset, shape.stride()),
            watched,
            image: contents(origin + size + beyond),
            shape,
            first: origin + before + shape.offset,
        })
    }

    pub fn row(&self, row: usize) -> &[u8] {
        &self.image[self.first + row * self.shape.stride()..][..self.shape.width]
    }

    pub fn row_mut(&mut self, row: usize) -> &mut [u8] {
        &mut self.image[self.first + row * self.shape.stride()..][..self.shape.width]
    }

    /// The copy of the rows of `source` to these: in two dimensions if they have a pitch.
    pub fn copy_from(&self, source: &Self) -> Command {
        let (src, dst) = (source.rows.clone(), self.rows.clone());
        let Shape { width, height, .. } = self.shape;
        match self.shape.pitch {
            Some(_) => Command::Copy2d {
                src,
                dst,
                width,
                height,
            },
            None => Command::Copy {
                src: src.start,
                dst: dst.start,
                size: width,
            },
        }
    }

    /// Expects the rows of `source`, which are as many and as wide.
    pub fn expect_rows_of(&mut self, source: &Self) {
        (0..self.shape.height).for_each(|row| self.row_mut(row).copy_from_slice(source.row(row)));
    }

    /// Puts the image on the device.
    pub fn upload(&self, backend: &dyn Backend, queue: &Queue) -> Result<(), Failure> {
        Ok(backend.write(queue, &self.watched.at(0), &self.image)?)
    }

    /// Finishes `queue`, and says how the device's bytes differ from the image, if they do.
    pub fn difference(
        &self,
        backend: &dyn Backend,
        queue: &Queue,
    ) -> Result<Option<String>, Failure> {
        let mut found = vec![0; self.image.len()];
        backend.read(queue, &self.watched.at(0), &mut found)?;
        harness_backend::trace::expect("the rows with their guards", &found, &self.image);
        Ok((found != self.image).then(|| self.describe(&found)))
    }

    /// Fails with the [`Self::difference`], if there is one.
    pub fn verify(&self, backend: &dyn Backend, queue: &Queue) -> Result<(), Failure> {
        self.difference(backend, queue)?
            .map_or(Ok(()), |text| Err(Failure::Wrong(text)))
    }

    /// The bytes of all rows.
    pub fn size(&self) -> usize {
        self.shape.width * self.shape.height
    }

    /// The row and the byte in it, counting padding, of a place in the image between the guards.
    fn locate(&self, at: usize) -> Option<(usize, usize)> {
        let from_first = at.checked_sub(self.first)?;
        let row = from_first / self.shape.stride();
        (row < self.shape.height).then_some((row, from_first % self.shape.stride()))
    }

    fn describe(&self, found: &[u8]) -> String {
        let wrong = || (0..found.len()).filter(|&at| found[at] != self.image[at]);
        let in_rows = |at: &usize| {
            self.locate(*at)
                .is_some_and(|(_, byte)| byte < self.shape.width)
        };
        let inside = wrong().filter(in_rows).count();
        let padding = match wrong().count() - inside {
            0 => "padding intact".into(),
            outside => format!("{outside} changed in the padding"),
        };
        let at = wrong()
            .find(in_rows)
            .or_else(|| wrong().next())
            .unwrap_or_default();
        let place = match self.locate(at) {
            Some((_, byte)) if self.shape.pitch.is_none() => format!("byte {byte}"),
            Some((row, byte)) if byte < self.shape.width => format!("row {row}, byte {byte}"),
            Some((row, byte)) => format!("padding of row {row}, byte {byte}"),
            None if at < self.first => format!("guard before the start, byte -{}", self.first - at),
            None => {
                let end = self.first + self.shape.height * self.shape.stride();
                format!("guard after the end, byte {}", at - end)
            }
        };
        let (expected, found, size) = (self.image[at], found[at], self.size());
        format!(
            "{place}: expected {expected:#04x}, found {found:#04x} ({inside} of {size} bytes wrong, {padding})"
        )
    }
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use super::*;
    use harness_backend::host::Host;

    #[test]
    fn data_and_background_share_no_byte() {
        assert!(data(7, 4099).iter().all(|byte| byte.count_ones() % 2 == 0));
        assert!(
            background(7, 4099)
                .iter()
                .all(|byte| byte.count_ones() % 2 == 1)
        );
        assert_ne!(data(7, 16), data(8, 16));
    }

    #[test]
    fn a_wrong_byte_is_placed() {
        let mut fixture = Fixture::new(Rc::new(Host));
        let queue = fixture.queue(0).unwrap();
        let shape = Shape {
            offset: 3,
            width: 30,
            height: 21,
            pitch: Some(40),
        };
        let zeros = |size| vec![0; size];
        let region = Region::new(
            &mut fixture,
            &queue,
            MemoryKind::SubBuffer,
            shape,
            false,
            zeros,
        )
        .unwrap();
        for (from_first, place, count) in [
            (
                800,
                "row 20, byte 0",
                "1 of 630 bytes wrong, padding intact",
            ),
            (
                70,
                "padding of row 1, byte 30",
                "0 of 630 bytes wrong, 1 changed in the padding",
            ),
            (
                -4000,
                "guard before the start, byte -4000",
                "0 of 630 bytes wrong, 1 changed in the padding",
            ),
            (
                841,
                "guard after the end, byte 1",
                "0 of 630 bytes wrong, 1 changed in the padding",
            ),
        ] {
            region.upload(&Host, &queue).unwrap();
            assert_eq!(region.difference(&Host, &queue).unwrap(), None);
            let at = region
                .watched
                .at(region.first.wrapping_add_signed(from_first));
            Host.write(&queue, &at, &[0xaa]).unwrap();
            let wanted = format!("{place}: expected 0x00, found 0xaa ({count})");
            assert_eq!(region.difference(&Host, &queue).unwrap(), Some(wanted));
        }
    }
}
