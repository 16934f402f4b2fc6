//! The host devices' memory for other processes: a file that both map.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

use super::Host;
use super::device::Refusal;
use crate::{Api, Context, Export, Memory, MemoryKind, Processes, Result};

struct Mapping {
    address: usize,
    size: usize,
    _file: File,
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this owns the mapping, and queues hold the memory that they use.
        unsafe { libc::munmap(self.address as _, self.size) };
    }
}

fn map(context: &Context, device: usize, file: File, size: usize) -> io::Result<Memory> {
    file.set_len(size as u64)?;
    let (access, fd) = (libc::PROT_READ | libc::PROT_WRITE, file.as_raw_fd());
    // SAFETY: the kernel chooses an address that nothing else has.
    let start = unsafe { libc::mmap(std::ptr::null_mut(), size, access, libc::MAP_SHARED, fd, 0) };
    if start == libc::MAP_FAILED {
        return Err(io::Error::last_os_error());
    }
    let address = start as usize;
    let mapping = Mapping {
        address,
        size,
        _file: file,
    };
    // SAFETY: the mapping owns `size` bytes at its address.
    Ok(unsafe { Memory::new(context, device, MemoryKind::Device, address, size, mapping) })
}

/// The handle is the exporting process and its descriptor of the file.
impl Processes for Host {
    fn export(&self, context: &Context, device: usize, size: usize) -> Result<Export> {
        let exported = tempfile::tempfile().and_then(|file| {
            let handle = [std::process::id(), file.as_raw_fd() as u32]
                .map(u32::to_ne_bytes)
                .concat();
            let (memory, api) = (map(context, device, file, size)?, Api::Host);
            Ok(Export {
                memory,
                api,
                handle,
            })
        });
        exported.map_err(|_| Refusal::OutOfResources.of("host_export"))
    }

    fn import(
        &self,
        context: &Context,
        device: usize,
        handle: &[u8],
        size: usize,
    ) -> Result<Memory> {
        let refusal = || Refusal::InvalidMemory.of("host_import");
        let (&[process, fd], []) = handle.as_chunks() else {
            return Err(refusal());
        };
        let [process, fd] = [process, fd].map(u32::from_ne_bytes);
        let file = File::options()
            .read(true)
            .write(true)
            .open(format!("/proc/{process}/fd/{fd}"));
        let is_exported = |file: &File| file.metadata().is_ok_and(|it| it.len() == size as u64);
        let file = file.ok().filter(is_exported).ok_or_else(refusal)?;
        map(context, device, file, size).map_err(|_| refusal())
    }
}
