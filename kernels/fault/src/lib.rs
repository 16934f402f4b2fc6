//! Planted faults: a back end that wraps another and has bugs on request.
//!
//! They show that the suites can fail, and give the runner a driver that misbehaves. Every fault acts
//! in this process, and all that it submits is validated like any other command, so none can hang or
//! fault a real device. Checks know nothing of this crate.
//!
//! `wrapper` is the back end. A command passes through `driver`, which may crash or refuse it, then
//! `order`, which may hold it back, and then `launch` or `transfer`, which may alter it. Each of
//! these keeps its own state, and knows only the files after it and `plant`.
//! `waits`, `images` and `objects` are the wrapper's optional abilities.

mod catalogue;
mod compiler;
mod driver;
mod images;
mod launch;
mod objects;
mod order;
mod plant;
mod transfer;
mod waits;
mod wrapper;

pub use catalogue::Fault;
pub use plant::Plant;

use harness_backend::{Api, Backend, Error, Result};

/// Loads the API's library, and wraps it in the faults that `names` give.
pub fn open(api: Api, names: &[String]) -> Result<Box<dyn Backend>> {
    if names.is_empty() {
        return harness_backend::open(api);
    }
    let plants = names
        .iter()
        .map(|name| name.parse().map_err(Error::Invalid));
    let plants: Vec<Plant> = plants.collect::<Result<_>>()?;
    let inner = harness_backend::open(api)?;
    let target = plant::Target { plants, inner };
    Ok(Box::new(wrapper::Faulty::new(target)))
}
