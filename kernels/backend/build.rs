//! Compiles the bundled kernels for the host devices.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

// Depending on `harness-source` instead would compile it and clap a second time.
#[allow(dead_code)]
#[path = "../source/src/portable.rs"]
mod portable;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=../source/bundled");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut build = cc::Build::new();
    let (mut symbols, mut entries) = (String::new(), String::new());
    for name in bundled_names()? {
        let text = fs::read_to_string(format!("../source/bundled/{name}.cl"))?;
        // The file's name goes into each symbol, so that two files may name a kernel alike.
        let mut c = String::new();
        for kernel in portable::signatures(&text)
            .iter()
            .map(|kernel| &kernel.name)
        {
            let symbol = format!("harness_{name}_run_{kernel}");
            writeln!(c, "#define harness_run_{kernel} {symbol}")?;
            let parameters = "_: *const Piece, _: *const *const u8, _: u64, _: u64";
            writeln!(symbols, "fn {symbol}({parameters}) -> i32;")?;
            writeln!(entries, "({name:?}, {kernel:?}, {symbol}),")?;
        }
        c += &portable::translate(portable::Dialect::C, &format!("{name}.cl"), &text);
        let file = out.join(format!("{name}.c"));
        fs::write(&file, c)?;
        build.file(file);
    }
    for flag in portable::C_FLAGS {
        build.flag(flag);
    }
    build
        .opt_level(2)
        .warnings(false)
        .try_compile("harness_bundled")?;
    let table = format!("static BUNDLED: &[(&str, &str, Entry)] = &[{entries}];");
    fs::write(
        out.join("host_entries.rs"),
        format!("unsafe extern \"C\" {{ {symbols} }} {table}"),
    )?;
    Ok(())
}

fn bundled_names() -> std::io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in Path::new("../source/bundled").read_dir()? {
        let file = entry?.file_name();
        names.extend(file.to_string_lossy().strip_suffix(".cl").map(String::from));
    }
    names.sort();
    Ok(names)
}
