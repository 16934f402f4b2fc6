//! Faults of the driver as a whole: it crashes, hangs, flakes, wears out or loses a device.

use std::cell::{Cell, RefCell};
use std::fs::{self, File};
use std::io::{Seek, Write};
use std::path::PathBuf;
use std::rc::Rc;

use harness_backend::{Command, Result};

use crate::catalogue::Fault;
use crate::plant::{Target, hang, refuse};

/// Names a folder for what must outlast a process. Without it, each process starts afresh.
const STATE_VARIABLE: &str = "HARNESS_PLANT_STATE";

pub struct DriverFaults {
    copies: Cell<u64>,
    copies_2d: Cell<u64>,
    lost: RefCell<Vec<usize>>,
    target: Rc<Target>,
}

impl DriverFaults {
    pub fn new(target: Rc<Target>) -> Self {
        Self {
            copies: Cell::default(),
            copies_2d: Cell::default(),
            lost: RefCell::default(),
            target,
        }
    }

    /// Lets a command pass, unless it sets off one of these faults.
    pub fn misbehave(&self, device: usize, command: &Command) -> Result<()> {
        self.require_present(device)?;
        let has = |fault| self.target.has(fault, device);
        match command {
            Command::Fill { .. } if has(Fault::Crash) => std::process::abort(),
            Command::Fill2d { .. } if has(Fault::Hang) => hang(),
            Command::Copy { .. } if has(Fault::Flake) && self.count_copy(device) % 3 == 1 => {
                refuse("copy", "ERROR_TRY_AGAIN", 11)
            }
            Command::Copy2d { .. } if has(Fault::LostDevice) => {
                self.lose(device);
                self.require_present(device)
            }
            Command::Copy2d { .. } if has(Fault::LateError) && self.count_copy_2d() > 2 => {
                refuse("clEnqueueCopyBufferRect", "CL_OUT_OF_RESOURCES", -5)
            }
            _ => Ok(()),
        }
    }

    pub fn require_present(&self, device: usize) -> Result<()> {
        let marked = || state_file("lost", device).is_some_and(|marker| marker.exists());
        if self.target.has(Fault::LostDevice, device)
            && (self.lost.borrow().contains(&device) || marked())
        {
            return refuse(
                "zeDeviceGetStatus",
                "ZE_RESULT_ERROR_DEVICE_LOST",
                0x7000_0001,
            );
        }
        Ok(())
    }

    fn lose(&self, device: usize) {
        let marked = state_file("lost", device).is_some_and(|marker| File::create(marker).is_ok());
        if !marked {
            self.lost.borrow_mut().push(device);
        }
    }

    /// How many 1D copies there have been, this one included: a byte of the state file each.
    fn count_copy(&self, device: usize) -> u64 {
        self.copies.update(|count| count + 1);
        let in_all_processes = state_file("copies", device).and_then(|path| {
            let mut file = File::options().create(true).append(true).open(path).ok()?;
            file.write_all(b".").ok()?;
            file.stream_position().ok()
        });
        in_all_processes.unwrap_or(self.copies.get())
    }

    fn count_copy_2d(&self) -> u64 {
        self.copies_2d.update(|count| count + 1);
        self.copies_2d.get()
    }
}

fn state_file(what: &str, device: usize) -> Option<PathBuf> {
    let folder = PathBuf::from(std::env::var_os(STATE_VARIABLE)?);
    fs::create_dir_all(&folder).ok()?;
    Some(folder.join(format!("{what}-{device}")))
}
