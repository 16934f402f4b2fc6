//! Writes the PTX and the SPIR-V of each bundled file. `ci/generate-kernels` runs this, with NVRTC's
//! folder.

use std::path::Path;
use std::process::ExitCode;
use std::{env, fs, io};

use harness_kernels::backend::cuda::Nvrtc;
use harness_kernels::source::{bundled, bundled_spirv};

fn generate() -> Result<(), Box<dyn std::error::Error>> {
    let folder = env::args_os()
        .nth(1)
        .ok_or("give the folder of libnvrtc.so")?;
    let nvrtc = Nvrtc::in_folder(folder.as_ref())?;
    for file in bundled::ALL {
        let (name, ptx) = (file.name, nvrtc.bundled_ptx(file)?);
        update(
            &format!("ptx/{name}.ptx"),
            file.ptx.as_bytes(),
            ptx.as_bytes(),
        )?;
        update(
            &format!("spirv/{name}.spv"),
            file.spirv,
            &bundled_spirv(file)?,
        )?;
    }
    Ok(())
}

fn update(path: &str, old: &[u8], new: &[u8]) -> io::Result<()> {
    if old != new {
        fs::write(
            Path::new(env!("CARGO_MANIFEST_DIR"))
                .join("source/bundled")
                .join(path),
            new,
        )?;
        println!("wrote kernels/source/bundled/{path}");
    }
    Ok(())
}

fn main() -> ExitCode {
    generate().map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
