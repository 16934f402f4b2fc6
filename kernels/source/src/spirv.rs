//! Makes the SPIR-V of a bundled file ahead of time, with the tools of `ci/setup spirv`.

use std::process::Command;
use std::{fs, io};

use super::{Bundled, Dialect, translate};

/// What `kernels/source/bundled/spirv` must hold for `file`.
pub fn bundled_spirv(file: &Bundled) -> io::Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    let text = translate(Dialect::SpirV, &format!("{}.cl", file.name), file.text);
    fs::write(folder.path().join("in.cl"), text)?;
    // OpenCL C 2.0 has scoped atomics, and every Level Zero driver takes SPIR-V 1.0. The driver
    // optimises anyway, and what LLVM's own passes make is not all valid SPIR-V.
    for step in [
        "clang-15 -c -target spir64 -cl-std=CL2.0 -O2 -Xclang -disable-llvm-passes -emit-llvm in.cl -o in.bc",
        "llvm-spirv-15 --spirv-max-version=1.0 in.bc -o out.spv",
        "spirv-val out.spv",
    ] {
        let words: Vec<_> = step.split(' ').collect();
        let mut command = Command::new(words[0]);
        let output = command.args(&words[1..]).current_dir(&folder).output()?;
        if !output.status.success() {
            let log = String::from_utf8_lossy(&output.stderr);
            return Err(io::Error::other(format!(
                "{}.cl: {step}:\n{log}",
                file.name
            )));
        }
    }
    fs::read(folder.path().join("out.spv"))
}
