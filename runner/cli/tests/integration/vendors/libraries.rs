//! The real libraries and compilers of AMD and Intel, none of which needs a GPU for this.

use std::collections::HashSet;
use std::path::Path;
use std::process::Command;
use std::{env, fs, thread};

use harness_kernels::backend::ffi::Declarations;
use harness_kernels::backend::{Error, hip, level_zero};
use harness_kernels::source::{Language, Source, bundled, bundled_spirv};

use crate::support::{Project, Ran, tool};

/// Runs `body` in a process of its own, which finds its libraries in the tool `name`.
fn with_libraries(name: &str, body: impl FnOnce()) {
    const MARK: &str = "HARNESS_TEST_CHILD";
    let Some(folder) = tool(name) else { return };
    match env::var(MARK) {
        Ok(chosen) if chosen == name => body(),
        Ok(_) => {}
        Err(_) => {
            let test = thread::current().name().unwrap().to_owned();
            let mut child = Command::new(env::current_exe().unwrap());
            child
                .args([&test, "--exact", "--include-ignored"])
                .env(MARK, name);
            Ran::of(child.env("LD_LIBRARY_PATH", folder.join("lib")))
                .exits(0)
                .says("1 passed");
        }
    }
}

fn assert_exports(library: &Path, declared: &[Declarations]) {
    let listing = Ran::of(
        Command::new("nm")
            .args(["-D", "--defined-only", "-j"])
            .arg(library),
    )
    .exits(0);
    let exported: HashSet<_> = listing.stdout.split(['\n', '@']).collect();
    for function in declared.iter().flat_map(|declared| declared.functions) {
        assert!(
            exported.contains(function.name),
            "{library:?} has no {}",
            function.name
        );
    }
}

/// The library on `path` loads, says that there is no device, and prints nothing.
fn assert_no_device(path: &Path, backend: &str, reason: &str) {
    let project = Project::new();
    let harness = |line: &str| {
        Ran::of(
            project
                .command(line.split(' '))
                .env("LD_LIBRARY_PATH", path),
        )
    };
    let checked = harness(&format!("check --device {backend}:0 alloc"))
        .exits(3)
        .says(reason);
    assert_eq!(checked.text().lines().count(), 1, "{}", checked.text());
    harness("devices")
        .exits(0)
        .omits(&format!("{backend}:"))
        .omits(reason);
}

/// On a machine that has the vendor's GPU, "no device" would be the wrong answer.
fn has_gpu(vendor: &str) -> bool {
    let nodes = fs::read_dir("/sys/class/drm")
        .into_iter()
        .flatten()
        .flatten();
    nodes
        .filter_map(|node| fs::read_to_string(node.path().join("device/vendor")).ok())
        .any(|id| id.trim() == vendor)
}

fn real_hip(name: &str, runtime: &str, compiler: &str, own: Declarations) {
    let Some(folder) = tool(name).map(|tool| tool.join("lib")) else {
        return;
    };
    assert_exports(&folder.join(runtime), &[hip::raw::DECLARATIONS, own]);
    assert_exports(&folder.join(compiler), &[hip::raw::rtc::DECLARATIONS]);
    if !has_gpu("0x1002") {
        assert_no_device(&folder, "hip", "hipErrorNoDevice (100)");
    }
}

#[test]
fn hip_5_has_our_symbols_and_no_device() {
    real_hip(
        "hip-5.2",
        "libamdhip64.so.5",
        "libamdhip64.so.5",
        hip::raw::before_6::DECLARATIONS,
    );
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn hip_6_has_our_symbols_and_no_device() {
    real_hip(
        "hip-6.3",
        "libamdhip64.so.6",
        "libhiprtc.so.6",
        hip::raw::from_6::DECLARATIONS,
    );
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn both_level_zero_loaders_have_our_symbols_and_no_device() {
    for name in ["level-zero-1.8", "level-zero-1.33"] {
        let Some(folder) = tool(name).map(|tool| tool.join("lib")) else {
            return;
        };
        assert_exports(
            &folder.join("libze_loader.so.1"),
            &[level_zero::raw::DECLARATIONS],
        );
        if !has_gpu("0x8086") {
            assert_no_device(
                &folder,
                "level_zero",
                "ZE_RESULT_ERROR_UNINITIALIZED (0x78000001)",
            );
        }
    }
}

fn portable(text: &str) -> Source<'_> {
    Source::Text {
        language: Language::Portable,
        name: "mine.cl",
        text,
        options: &[],
    }
}

const WITH_BUILTINS: &str = "kernel void sine(global float *x, global int *n) {
  x[0] = sin(x[0]) + convert_float_rtz(clz(atomic_inc(n)));
}";
const BROKEN: &str = "kernel void broken(global int *out) {\n  *out = undeclared;\n}";

#[track_caller]
fn assert_names_the_mistake<T>(result: Result<T, Error>) {
    let Err(Error::Build { log }) = result else {
        panic!("it must fail to build")
    };
    assert!(
        log.contains("mine.cl:2") && log.contains("undeclared"),
        "{log}"
    );
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn every_kernel_compiles_with_hiprtc() {
    for name in ["hip-5.2", "hip-6.3"] {
        with_libraries(name, || {
            let compiler = hip::library::Runtime::load().unwrap().compiler();
            for target in ["gfx90a:sramecc+:xnack-", "gfx1031"] {
                for file in bundled::ALL {
                    let built = hip::compiler::compile(compiler, target, &Source::Bundled(file));
                    let code = built.unwrap_or_else(|error| panic!("{}: {error}", file.name));
                    let code = String::from_utf8_lossy(&code);
                    assert!(
                        code.contains(&format!("amdgcn-amd-amdhsa--{target}")),
                        "{}",
                        file.name
                    );
                    for kernel in harness_kernels::source::signatures(file.text) {
                        assert!(
                            code.contains(&format!("{}.kd", kernel.name)),
                            "no {}",
                            kernel.name
                        );
                    }
                }
            }
            // A user's kernel gets a longer prelude, with OpenCL C's built-in functions.
            hip::compiler::compile(compiler, "gfx90a", &portable(WITH_BUILTINS)).unwrap();
            assert_names_the_mistake(hip::compiler::compile(
                compiler,
                "gfx90a",
                &portable(BROKEN),
            ));
        });
    }
}

#[test]
fn the_bundled_spirv_is_current() {
    let Some(_) = tool("spirv") else { return };
    for file in bundled::ALL {
        let current = bundled_spirv(file).unwrap() == file.spirv;
        assert!(
            current,
            "{}.spv is stale: run ci/generate-kernels",
            file.name
        );
    }
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn every_kernel_compiles_with_ocloc() {
    let Some(ocloc) = tool("ocloc") else { return };
    let project = Project::new();
    for file in bundled::ALL {
        project.write(file.name, file.spirv);
        // A data centre GPU, and an integrated one without double precision.
        for device in ["pvc", "tgllp"]
            .into_iter()
            .filter(|&device| (device, file.name) != ("tgllp", "fp64"))
        {
            let mut command = Command::new(ocloc.join("bin/ocloc"));
            command.args([
                "compile",
                "-spirv_input",
                "-file",
                file.name,
                "-device",
                device,
            ]);
            command.args(["-options", "-ze-opt-greater-than-4GB-buffer-required"]);
            command
                .current_dir(project.path(""))
                .env("LD_LIBRARY_PATH", ocloc.join("lib"));
            Ran::of(&mut command).exits(0).says("Build succeeded");
        }
    }
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn a_users_kernel_becomes_spirv_through_libocloc() {
    const TIGER_LAKE: u32 = 0x9a49;
    with_libraries("ocloc", || {
        let spirv = level_zero::compiler::compile(&portable(WITH_BUILTINS), TIGER_LAKE).unwrap();
        assert!(spirv.starts_with(&0x0723_0203_u32.to_le_bytes()));
        assert_names_the_mistake(level_zero::compiler::compile(&portable(BROKEN), TIGER_LAKE));
    });
}
