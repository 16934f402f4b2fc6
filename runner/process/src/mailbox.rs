//! Memory that the runner shares with a resident child, through which short messages pass with no
//! system call. Waking a sleeping processor takes longer than a small check does, so this pays
//! wherever processors are to spare.
//!
//! A side opens its slot before it sends the message that the other will answer. It then looks for a
//! moment, and closes the slot if nothing has come. What finds a slot closed goes through the socket.
//! Two requests may be under way, so they take turns between two pairs of slots.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::OwnedFd;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicUsize};
use std::time::{Duration, Instant};

use rustix::fs::{MemfdFlags, ftruncate, memfd_create};
use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};

/// How long a side looks, before it sleeps on the socket.
const SPIN: Duration = Duration::from_micros(200);
const ROOM: usize = 1920;

const CLOSED: u8 = 0;
const OPEN: u8 = 1;
const FULL: u8 = 2;

#[repr(C, align(128))]
pub struct Slot {
    state: AtomicU8,
    length: AtomicUsize,
    bytes: [AtomicU8; ROOM],
}

impl Slot {
    pub fn open(&self) {
        self.state.store(OPEN, Release);
    }

    pub fn is_open(&self) -> bool {
        self.state.load(Acquire) == OPEN
    }

    /// Tells the receiver to stop looking, since the message comes through the socket.
    pub fn close(&self) {
        self.state.store(CLOSED, Release);
    }

    /// Whether the receiver has got the message. If not, the slot is closed.
    pub fn put(&self, message: &[u8]) -> bool {
        if message.len() > ROOM || !self.is_open() {
            self.close();
            return false;
        }
        (self.bytes.iter().zip(message)).for_each(|(place, byte)| place.store(*byte, Relaxed));
        self.length.store(message.len(), Relaxed);
        let filled = self.state.compare_exchange(OPEN, FULL, Release, Relaxed);
        filled.is_ok()
    }

    /// The message, if one comes within a moment. The slot is closed afterwards.
    pub fn take(&self) -> Option<impl Iterator<Item = u8>> {
        let give_up = Instant::now() + SPIN;
        while self.is_open() && Instant::now() < give_up {
            (0..4).for_each(|_| std::hint::spin_loop());
        }
        (self.state.swap(CLOSED, Acquire) == FULL).then(|| {
            let bytes = self.bytes.iter().take(self.length.load(Relaxed));
            bytes.map(|byte| byte.load(Relaxed))
        })
    }
}

/// All zeros is a valid value, and so is whatever a kernel that runs wild may write.
#[repr(C)]
pub struct Slots {
    pub request: Slot,
    pub reply: Slot,
}

const SIZE: usize = size_of::<[Slots; 2]>();

pub struct Mailbox(usize);

impl Mailbox {
    /// Also returns the file that the other side maps.
    pub fn new() -> io::Result<(Self, OwnedFd)> {
        let file = memfd_create("mailbox", MemfdFlags::CLOEXEC)?;
        ftruncate(&file, SIZE as u64)?;
        Ok((Self::map(&file)?, file))
    }

    /// `file` is from [`Self::new`].
    pub fn map(file: &OwnedFd) -> io::Result<Self> {
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the kernel chooses an address that nothing else has.
        let start = unsafe { mmap(null_mut(), SIZE, access, MapFlags::SHARED, file, 0) }?;
        Ok(Self(start as usize))
    }

    /// Those of the request with this number, and of its reply.
    pub fn slots(&self, number: usize) -> &Slots {
        // SAFETY: the mapping is that large and lives as long as this, and it holds only atomics.
        unsafe { &(*(self.0 as *const [Slots; 2]))[number % 2] }
    }
}

impl Drop for Mailbox {
    fn drop(&mut self) {
        // SAFETY: this owns the mapping, and nothing borrows it any more.
        let _ = unsafe { munmap(self.0 as _, SIZE) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_open_slot_takes_a_message_and_only_one_that_fits() {
        let (ours, file) = Mailbox::new().unwrap();
        let mapped = Mailbox::map(&file).unwrap();
        let (slot, theirs) = (&ours.slots(1).reply, mapped.slots(1));
        assert!(!theirs.reply.put(b"early"));
        slot.open();
        assert!(theirs.reply.put(b"in time"));
        assert_eq!(Vec::from_iter(slot.take().unwrap()), b"in time");
        slot.open();
        assert!(slot.take().is_none() && !theirs.reply.put(b"late"));
        slot.open();
        assert!(!theirs.reply.put(&[0; ROOM + 1]) && slot.take().is_none());
    }
}
