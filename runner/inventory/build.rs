//! Compiles the OpenCL layer, which the binary carries inside itself.

use std::path::PathBuf;

const SOURCE: &str = "layer/layer.c";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed={SOURCE}");
    let library = PathBuf::from(std::env::var("OUT_DIR")?).join("layer.so");
    let mut command = cc::Build::new().try_get_compiler()?.to_command();
    // With -Bsymbolic, another layer's functions of the same names cannot stand in for ours.
    command.args([
        "-shared",
        "-fPIC",
        "-O2",
        "-s",
        "-pthread",
        "-Wl,-Bsymbolic",
    ]);
    let status = command.arg(SOURCE).arg("-o").arg(library).status()?;
    if !status.success() {
        return Err(format!("cannot compile {SOURCE}").into());
    }
    Ok(())
}
