//! Planted faults: a back end that wraps another and has bugs on request.
//!
//! They show that the suites can fail, and give the runner a driver that misbehaves. Every fault acts
//! in this process, and all that it submits is validated like any other command, so none can hang or
//! fault a real device. Checks know nothing of this module.

mod catalogue;
mod held;
mod launch;
mod transfer;
mod unwell;
mod wrapper;

use std::str::FromStr;

pub use catalogue::Fault;

use harness_backend::{Api, Backend, Error, Result};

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

/// Loads the API's library, and wraps it in the faults that `names` give.
pub fn open(api: Api, names: &[String]) -> Result<Box<dyn Backend>> {
    if names.is_empty() {
        return harness_backend::open(api);
    }
    let plants = names
        .iter()
        .map(|name| name.parse().map_err(Error::Invalid));
    let plants: Vec<Plant> = plants.collect::<Result<_>>()?;
    Ok(Box::new(wrapper::Faulty::new(
        harness_backend::open(api)?,
        plants,
    )))
}

/// An error as a driver would give it.
fn refuse<T>(call: &'static str, name: &'static str, code: i64) -> Result<T> {
    Err(Error::Driver { call, name, code })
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
