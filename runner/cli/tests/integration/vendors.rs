//! Evidence for the back ends that needs no GPU: the vendors' headers, libraries and compilers, and
//! test doubles of their drivers.

mod capture;
pub mod doubles;
mod headers;
mod libraries;
mod masks;
mod real_drivers;
mod standby;
mod suites;

use std::path::PathBuf;

use crate::support::tool;

/// The compiler's flags for the headers of a ROCm release: `5`, `6` or `7`.
pub fn hip_headers(major: u32) -> Option<Vec<String>> {
    let folders = match major {
        5 => vec![tool("hip-5.2")?.join("include")],
        // The copy of ROCm 7's headers lacks hiprtc.h, which is then ROCm 6's.
        _ => [major, 6]
            .map(|major| tool("hip-headers").map(|all| all.join(major.to_string())))
            .into_iter()
            .collect::<Option<_>>()?,
    };
    let mut flags: Vec<_> = folders.into_iter().map(include).collect();
    flags.push("-D__HIP_PLATFORM_AMD__".into());
    Some(flags)
}

pub fn cuda_headers() -> Option<Vec<String>> {
    Some(vec![include(
        tool("nvrtc")?.join("nvidia/cuda_runtime/include"),
    )])
}

pub fn level_zero_headers() -> Option<Vec<String>> {
    Some(vec![include(tool("level-zero-1.8")?.join("include"))])
}

fn include(folder: PathBuf) -> String {
    format!("-isystem{}", folder.display())
}
