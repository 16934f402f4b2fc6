//! The agents that AMD's HSA runtime sees. HIP is built on it, so they tell which of the two fails.
#![allow(unsafe_code)]

use std::ffi::{OsStr, c_void};

use super::Result;
use super::ffi::{Library, output, text};

pub mod raw {
    use std::ffi::{c_uint, c_void};

    crate::ffi::declare! {
        types {
            hsa_status_t = c_uint;
            hsa_agent_info_t = c_uint;
            hsa_device_type_t = c_uint;
        }
        constants {
            HSA_STATUS_SUCCESS: hsa_status_t = 0;
            HSA_AGENT_INFO_NAME: hsa_agent_info_t = 0;
            HSA_AGENT_INFO_DEVICE: hsa_agent_info_t = 17;
            HSA_DEVICE_TYPE_GPU: hsa_device_type_t = 1;
        }
        errors: hsa_status_t {
            HSA_STATUS_ERROR = 0x1000;
            HSA_STATUS_ERROR_INVALID_ARGUMENT = 0x1001;
            HSA_STATUS_ERROR_INVALID_AGENT = 0x1004;
            HSA_STATUS_ERROR_OUT_OF_RESOURCES = 0x1008;
            HSA_STATUS_ERROR_NOT_INITIALIZED = 0x100B;
            HSA_STATUS_ERROR_INVALID_ISA = 0x100F;
        }
        structs {
            hsa_agent_t { handle: u64, }
        }
        checked {
            fn hsa_init();
            fn hsa_iterate_agents(
                callback: unsafe extern "C" fn(hsa_agent_t, *mut c_void) -> hsa_status_t,
                data: *mut c_void,
            );
            fn hsa_agent_get_info(agent: hsa_agent_t, attribute: hsa_agent_info_t, value: *mut c_void);
        }
        unchecked {}
    }
}

/// The names of the GPU agents, such as `gfx1030`, from the first of `libraries` that loads.
pub fn gpu_agents(libraries: &[impl AsRef<OsStr>]) -> Result<Vec<String>> {
    let library = Library::open(libraries)?;
    // SAFETY: this is the HSA runtime.
    let api = unsafe { raw::Table::load(|name| library.symbol(name)) };
    let mut agents = Vec::<raw::hsa_agent_t>::new();
    // SAFETY: the runtime is started first, and `collect` is given the vector that it expects.
    unsafe {
        api.hsa_init()?;
        api.hsa_iterate_agents(collect, (&raw mut agents).cast())?;
    }
    let mut names = Vec::new();
    for agent in agents {
        let kind = output(0, |kind: *mut raw::hsa_device_type_t| {
            // SAFETY: this attribute is a `hsa_device_type_t`.
            unsafe { api.hsa_agent_get_info(agent, raw::HSA_AGENT_INFO_DEVICE, kind.cast()) }
        })?;
        if kind == raw::HSA_DEVICE_TYPE_GPU {
            let name = output([0_u8; 64], |name| {
                // SAFETY: this attribute is 64 characters.
                unsafe { api.hsa_agent_get_info(agent, raw::HSA_AGENT_INFO_NAME, name.cast()) }
            })?;
            names.push(text(&name));
        }
    }
    Ok(names)
}

unsafe extern "C" fn collect(agent: raw::hsa_agent_t, agents: *mut c_void) -> raw::hsa_status_t {
    // SAFETY: `gpu_agents` passes its vector, and does not touch it meanwhile.
    unsafe { &mut *agents.cast::<Vec<raw::hsa_agent_t>>() }.push(agent);
    raw::HSA_STATUS_SUCCESS
}
