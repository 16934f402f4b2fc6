//! Lists the bundled kernels for the crate.

use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=bundled");
    let mut names = Vec::new();
    for entry in fs::read_dir("bundled")? {
        let file = entry?.file_name();
        names.extend(file.to_string_lossy().strip_suffix(".cl").map(String::from));
    }
    names.sort();
    let (mut statics, mut all) = (String::new(), String::new());
    for name in names {
        let text = fs::read_to_string(format!("bundled/{name}.cl"))?;
        // A new file has no PTX or SPIR-V until this crate is built and has generated them.
        let ptx = fs::read_to_string(format!("bundled/ptx/{name}.ptx")).unwrap_or_default();
        let spirv = fs::read(format!("bundled/spirv/{name}.spv")).unwrap_or_default();
        let spirv = spirv.escape_ascii();
        let upper = name.to_uppercase();
        let fields = format!("name: {name:?}, text: {text:?}, ptx: {ptx:?}, spirv: b\"{spirv}\"");
        writeln!(
            statics,
            "pub static {upper}: Bundled = Bundled {{ {fields} }};"
        )?;
        write!(all, "&{upper}, ")?;
    }
    fs::write(
        PathBuf::from(env::var("OUT_DIR")?).join("bundled.rs"),
        format!("{statics}pub static ALL: &[&Bundled] = &[{all}];"),
    )?;
    Ok(())
}
