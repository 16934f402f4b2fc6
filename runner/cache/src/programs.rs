//! What a program's name and first bytes say about it.
//!
//! A trace cannot tell a build from a test, and a test must really run. Where a suite does not say
//! which lines build, the name decides.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// Whole names, or the last part of one such as `x86_64-linux-gnu-gcc-12`.
const COMPILERS: &str = "acpp amdclang amdclang++ ar as c++ cc clang clang++ clang-cl \
    clang-offload-bundler dpcpp flang flang-new g++ gcc gfortran hipcc icc icpc icpx icx ifx ld llc \
    lld llvm-link llvm-spirv mpic++ mpicc mpicxx nvc nvc++ nvcc nvfortran ocloc opencl-aot ptxas \
    syclcc";

/// They trace other processes, which a traced process cannot.
const TRACERS: &str = "gdb lldb ltrace strace";

/// What they print comes from no file.
const UNSTEADY: &str = "date hostname shuf uptime uuidgen";

/// Without its folder, its version and an ending such as `.sh`.
fn plain_name(program: &Path) -> &str {
    let name = program.file_name().and_then(|name| name.to_str());
    let name = name
        .unwrap_or_default()
        .split('.')
        .next()
        .unwrap_or_default();
    name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-')
}

fn is_among(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|known| known == name)
}

pub(crate) fn is_compiler(program: &Path) -> bool {
    let name = plain_name(program);
    is_among(COMPILERS, name)
        || name
            .rsplit_once('-')
            .is_some_and(|(_, last)| is_among(COMPILERS, last))
}

pub(crate) fn is_unsteady(program: &Path) -> bool {
    is_among(UNSTEADY, plain_name(program))
}

/// Whether `program` is worth tracing. `is_build_line` says that the suite marks its line as one.
pub fn may_build(program: &Path, is_build_line: bool) -> bool {
    let name = plain_name(program);
    let is_wrapper = ["cc", "cxx", "++", "compiler"]
        .iter()
        .any(|end| name.ends_with(end));
    is_compiler(program) || is_wrapper || is_build_line && !is_among(TRACERS, name)
}

/// What the kernel reads of a file to tell how to start it.
pub(crate) fn head(program: &Path) -> Vec<u8> {
    let mut head = Vec::new();
    let _ = File::open(program).and_then(|file| file.take(256).read_to_end(&mut head));
    head
}

pub(crate) fn interpreter(head: &[u8]) -> Option<&Path> {
    let mut words = head
        .strip_prefix(b"#!")?
        .split(|byte| b" \t\n".contains(byte));
    let word = words.find(|word| !word.is_empty())?;
    Some(Path::new(OsStr::from_bytes(word))).filter(|path| path.is_absolute())
}

/// One that cannot is left to the shell, whose verdict on that must not change.
pub fn can_start(program: &Path) -> bool {
    let is_program = |path: &Path| {
        path.metadata()
            .is_ok_and(|it| it.is_file() && it.mode() & 0o111 != 0)
    };
    is_program(program) && {
        let head = head(program);
        head.starts_with(b"\x7fELF") || interpreter(&head).is_some_and(is_program)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compilers_are_known_under_their_usual_names() {
        for name in [
            "/usr/bin/x86_64-linux-gnu-g++-12",
            "clang-17",
            "ld.lld",
            "cc.sh",
            "llvm-link-15",
        ] {
            assert!(is_compiler(name.as_ref()), "{name}");
        }
        for name in [
            "clang-repl",
            "lli",
            "a.out",
            "sycl-ls",
            "gcc/test",
            "test_acc",
        ] {
            assert!(!is_compiler(name.as_ref()), "{name}");
        }
    }
}
