//! What a device claims of OpenCL C: its version, its extensions and its optional features.

use std::mem::offset_of;

use super::OpenCl;
use super::device::{Device, info_bytes, version_in};
use super::raw::*;
use crate::{LanguageSupport, OpenClC, Result, ffi};

/// What every compiler of OpenCL C 2.0 has, and 3.0 made optional.
const FEATURES_OF_2_0: [&str; 9] = [
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_all_devices",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_device_enqueue",
    "__opencl_c_generic_address_space",
    "__opencl_c_pipes",
    "__opencl_c_program_scope_global_variables",
    "__opencl_c_work_group_collective_functions",
];

impl Device {
    /// The optional features that a device of OpenCL 3.0 lists.
    pub fn language_features(&self) -> Result<Vec<String>> {
        let list = info_bytes(self.query(CL_DEVICE_OPENCL_C_FEATURES))?;
        let entries = list.chunks_exact(size_of::<cl_name_version>());
        let name = |entry: &[u8]| ffi::text(&entry[offset_of!(cl_name_version, name)..]);
        Ok(entries.map(name).collect())
    }
}

impl OpenClC for OpenCl {
    fn language_support(&self, device: usize) -> Result<LanguageSupport> {
        let device = self.device(device)?;
        let version = match device.version {
            // From 3.0 on, the old query names the last version that has no optional features.
            (3.., _) => (3, 0),
            (1, 0) => (1, 0),
            _ => version_in(&device.text(CL_DEVICE_OPENCL_C_VERSION)?),
        };
        let features = match version.0 {
            3.. => device.language_features()?,
            2 => FEATURES_OF_2_0.map(String::from).into(),
            _ => Vec::new(),
        };
        let listed = device.extensions.split_whitespace().map(String::from);
        let keeps_subnormals = |config| Ok(device.large(config)? & CL_FP_DENORM != 0);
        Ok(LanguageSupport {
            version,
            extensions: listed.chain(features).collect(),
            keeps_subnormal_floats: keeps_subnormals(CL_DEVICE_SINGLE_FP_CONFIG)?,
            // A device without `half` need not answer.
            keeps_subnormal_halves: keeps_subnormals(CL_DEVICE_HALF_FP_CONFIG) == Ok(true),
            is_embedded_profile: device.text(CL_DEVICE_PROFILE)? == "EMBEDDED_PROFILE",
        })
    }
}
