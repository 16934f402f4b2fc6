//! Compiles the calls of the C library's `long double` functions, which Rust cannot make itself.

fn main() -> Result<(), cc::Error> {
    println!("cargo::rerun-if-changed=src/wide.c");
    let mut build = cc::Build::new();
    build.file("src/wide.c").opt_level(2).warnings(false);
    build.try_compile("harness_wide")
}
