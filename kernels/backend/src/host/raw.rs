//! What a driver would be: entry points of kernels compiled from C, and raw copies and fills.
#![allow(unsafe_code)]

use std::ptr;

use crate::grid::Piece;

/// Runs a piece's groups from the first number to before the second: `HARNESS_ENTRY` in `c.h`.
pub type Entry = unsafe extern "C" fn(*const Piece, *const *const u8, u64, u64) -> i32;

// `BUNDLED`: the file, name and entry point of each bundled kernel.
include!(concat!(env!("OUT_DIR"), "/host_entries.rs"));

pub fn bundled_entry(file: &str, kernel: &str) -> Option<Entry> {
    let found = BUNDLED
        .iter()
        .find(|entry| (entry.0, entry.1) == (file, kernel));
    found.map(|entry| entry.2)
}

/// Rows at an address.
#[derive(Clone, Copy)]
pub struct Rows {
    pub address: usize,
    pub pitch: usize,
}

impl Rows {
    fn row(self, row: usize) -> *mut u8 {
        (self.address + row * self.pitch) as *mut u8
    }
}

/// # Safety
/// Both sides are `height` rows of `width` live bytes.
pub unsafe fn copy(src: Rows, dst: Rows, width: usize, height: usize) {
    for row in 0..height {
        // SAFETY: the caller vouches for each row.
        unsafe { ptr::copy(src.row(row), dst.row(row), width) }
    }
}

/// # Safety
/// `dst` is `height` rows of `width` live bytes, and the pattern's length divides `width`.
pub unsafe fn fill(dst: Rows, pattern: &[u8], width: usize, height: usize) {
    let run = pattern.repeat(width.min(4096 * pattern.len()) / pattern.len());
    for row in 0..height {
        for at in (0..width).step_by(run.len()) {
            let size = run.len().min(width - at);
            // SAFETY: the bytes are inside the row, for which the caller vouches.
            unsafe { ptr::copy_nonoverlapping(run.as_ptr(), dst.row(row).add(at), size) }
        }
    }
}
