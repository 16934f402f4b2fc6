//! Which faults are planted where, and what the files that carry them out have in common.

use std::str::FromStr;

use harness_backend::{Backend, Error, Result};

use crate::catalogue::Fault;

/// `NAME` or `NAME@INDEX`: a fault on every device of a driver, or on one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plant {
    pub fault: Fault,
    pub device: Option<usize>,
}

impl FromStr for Plant {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, index) = match text.trim().split_once('@') {
            Some((name, index)) => (name, Some(index)),
            None => (text.trim(), None),
        };
        let fault = Fault::all().find(|fault| fault.name() == name);
        let fault = fault.ok_or_else(|| {
            let names: Vec<_> = Fault::all().map(Fault::name).collect();
            format!(
                "there is no fault named `{name}`; there are {}",
                names.join(", ")
            )
        })?;
        let device = index.map(str::parse).transpose().map_err(|_| {
            format!("in `{text}`, a device's index must follow `@`, as in `{name}@1`")
        })?;
        Ok(Self { fault, device })
    }
}

/// The real back end, and the faults that are planted in it.
pub struct Target {
    pub plants: Vec<Plant>,
    pub inner: Box<dyn Backend>,
}

impl Target {
    pub fn has(&self, fault: Fault, device: usize) -> bool {
        let here = |plant: &Plant| plant.fault == fault && plant.device.is_none_or(|d| d == device);
        self.plants.iter().any(here)
    }
}

/// An error as a driver would give it.
pub fn refuse<T>(call: &'static str, name: &'static str, code: i64) -> Result<T> {
    Err(Error::Driver { call, name, code })
}

/// Blocks this thread for good. The device is left idle.
pub fn hang() -> ! {
    loop {
        std::thread::park();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plant_is_a_name_and_perhaps_a_device() {
        let plant = |fault, device| Ok(Plant { fault, device });
        assert_eq!("crash".parse(), plant(Fault::Crash, None));
        assert_eq!("size-32-bits@1".parse(), plant(Fault::Size32Bits, Some(1)));
        let refusal = |text: &str| text.parse::<Plant>().unwrap_err();
        assert!(refusal("crush").contains("no fault named `crush`"));
        assert!(refusal("crash@host:0").contains("as in `crash@1`"));
    }
}
