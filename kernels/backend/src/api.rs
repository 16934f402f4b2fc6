//! Opens the back end of an API.

use crate::{Api, Backend, Result};

/// Loads the API's library.
pub fn open(api: Api) -> Result<Box<dyn Backend>> {
    Ok(match api {
        Api::Host => Box::new(crate::host::Host),
        Api::OpenCl => Box::new(crate::opencl::OpenCl::open()?),
        Api::Cuda => Box::new(crate::cuda::Cuda::open()?),
        Api::Hip => Box::new(crate::hip::Hip::open()?),
        Api::LevelZero => Box::new(crate::level_zero::LevelZero::open()?),
    })
}
