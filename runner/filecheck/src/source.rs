//! The texts that messages point into: the check file, the input, and parts of the command line.

use std::cell::OnceCell;
use std::io::{self, Read};
use std::ops::Range;

use crate::Cancellation;
use crate::cursor::is_blank;

pub const FILE_LIMIT: usize = 2 << 30;
/// A stream may never end, and many tests run at once.
pub const STREAM_LIMIT: usize = 256 << 20;
const CHUNK: u64 = 1 << 20;

pub struct Source {
    pub name: String,
    pub text: Vec<u8>,
    /// Only a message needs these.
    newlines: OnceCell<Vec<u32>>,
}

impl Source {
    pub fn new(name: impl Into<String>, text: Vec<u8>) -> Self {
        Self {
            name: name.into(),
            text,
            newlines: OnceCell::new(),
        }
    }

    /// Reads a file as patterns see it: CRLF is a newline, and unless `strict_whitespace` a run of
    /// spaces and tabs is one space.
    pub fn read(
        name: impl Into<String>,
        reader: &mut dyn Read,
        limit: usize,
        strict_whitespace: bool,
        cancellation: &Cancellation,
    ) -> io::Result<Self> {
        let mut text = Vec::new();
        let mut total = 0;
        loop {
            // The last byte is looked at again, since the next may join it.
            let done = text.len().saturating_sub(1);
            text.try_reserve(CHUNK as usize)?;
            let count = reader.take(CHUNK).read_to_end(&mut text)?;
            total += count;
            if total > limit {
                let (limit, most) = (limit >> 20, FILE_LIMIT >> 20);
                return Err(io::Error::other(format!(
                    "larger than {limit} MiB; a file that --input-file names may have {most} MiB"
                )));
            }
            if cancellation.poll().is_err() {
                return Err(io::Error::other("cancelled"));
            }
            let mut length = drop_carriage_returns(&mut text[done..]);
            if !strict_whitespace {
                length = collapse_blanks(&mut text[done..done + length]);
            }
            text.truncate(done + length);
            if (count as u64) < CHUNK {
                return Ok(Self::new(name, text));
            }
        }
    }

    /// Where `part`, a slice of this text, starts.
    pub fn offset_of(&self, part: &[u8]) -> usize {
        let offset = part.as_ptr().addr().wrapping_sub(self.text.as_ptr().addr());
        offset.min(self.text.len())
    }

    fn newlines(&self) -> &[u32] {
        let offsets = || memchr::memchr_iter(b'\n', &self.text).map(|offset| offset as u32);
        self.newlines.get_or_init(|| offsets().collect())
    }

    /// The line that holds `offset`, counted from 1.
    pub fn line_of(&self, offset: usize) -> usize {
        let newlines = self.newlines();
        newlines.partition_point(|&newline| (newline as usize) < offset) + 1
    }

    /// The extent of a line, with its newline.
    pub fn line(&self, line: usize) -> Range<usize> {
        let end_of = |line: usize| match line.checked_sub(1) {
            None => 0,
            Some(index) => {
                (self.newlines().get(index)).map_or(self.text.len(), |&end| end as usize + 1)
            }
        };
        end_of(line - 1)..end_of(line)
    }
}

/// Works in place and returns the new length.
fn drop_carriage_returns(text: &mut [u8]) -> usize {
    let Some(first) = memchr::memchr(b'\r', text) else {
        return text.len();
    };
    let mut length = first;
    for index in first..text.len() {
        text[length] = text[index];
        length += usize::from(!text[index..].starts_with(b"\r\n"));
    }
    length
}

/// Works in place and returns the new length.
fn collapse_blanks(text: &mut [u8]) -> usize {
    let mut length = 0;
    let mut after_blank = false;
    for index in 0..text.len() {
        let blank = is_blank(text[index]);
        text[length] = if blank { b' ' } else { text[index] };
        length += usize::from(!(blank & after_blank));
        after_blank = blank;
    }
    length
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blanks_and_line_ends_are_joined_across_chunks() {
        for (pair, joined) in [("\r\n", "\n"), (" \t", " ")] {
            let filler = "x".repeat(CHUNK as usize - 1);
            let text = format!("{filler}{pair}y\rz");
            let cancellation = Cancellation::new(&|| false);
            let source =
                Source::read("", &mut text.as_bytes(), FILE_LIMIT, false, &cancellation).unwrap();
            assert_eq!(
                source.text[filler.len()..],
                *format!("{joined}y\rz").as_bytes()
            );
        }
    }
}
