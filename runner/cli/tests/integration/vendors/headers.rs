//! Holds every size, offset, constant and signature that a back end declares against the vendor's
//! header, by turning the declarations into C that compiles only if they agree.

use std::fmt::Write;
use std::process::Command;

use harness_kernels::backend::ffi::{Declarations, Function, Struct};
use harness_kernels::backend::{cuda, hip, hsa, level_zero, opencl};

use super::{cuda_headers, hip_headers, include, level_zero_headers};
use crate::support::{Project, Ran, tool};

/// The C spelling of a Rust type. Any name that is not Rust's own is the header's.
fn c_type(rust: &str) -> String {
    let rust = rust.trim();
    let after = |start: &str| rust.strip_prefix(start);
    if let Some(target) = after("*mut") {
        return format!("{} *", c_type(target));
    } else if let Some(target) = after("*const") {
        return format!("{} const *", c_type(target));
    } else if let Some(array) = after("[") {
        let (element, length) = array.trim_end_matches(']').split_once(';').unwrap();
        return format!("__typeof__({} [{length}])", c_type(element));
    } else if let Some(callback) = after("Option<").or(after("unsafe")) {
        let parameters = callback.split(['(', ')']).nth(1).unwrap();
        return function_pointer(
            callback.split_once("->").map_or("()", |(_, result)| result),
            parameters.split(',').filter(|part| !part.trim().is_empty()),
        );
    }
    match rust {
        "()" | "c_void" => "void",
        "c_char" => "char",
        "c_uchar" | "u8" => "unsigned char",
        "c_ushort" => "unsigned short",
        "c_int" | "i32" => "int",
        "c_uint" | "u32" => "unsigned",
        "c_ulonglong" => "unsigned long long",
        "i64" => "int64_t",
        "u64" => "uint64_t",
        "isize" => "intptr_t",
        "usize" => "size_t",
        "f32" => "float",
        name => name,
    }
    .into()
}

fn function_pointer<'a>(returns: &str, parameters: impl Iterator<Item = &'a str>) -> String {
    let parameters: Vec<_> = parameters.map(c_type).collect();
    let parameters = if parameters.is_empty() {
        "void".into()
    } else {
        parameters.join(", ")
    };
    format!("__typeof__({} (*)({parameters}))", c_type(returns))
}

/// Statements that compile only if the header agrees with `declared`.
fn assertions(declared: &Declarations) -> String {
    let mut conditions = Vec::new();
    let mut typed = Vec::new();
    for (name, rust, size) in declared.types {
        conditions.push(format!("sizeof({name}) == {size}"));
        conditions.push(format!(
            "IS_POINTER({name}) == IS_POINTER({})",
            c_type(rust)
        ));
    }
    for (name, value) in declared.constants {
        conditions.push(format!("(__int128)({name}) == {value}"));
    }
    for Struct { name, size, fields } in declared.structs {
        conditions.push(format!("sizeof({name}) == {size}"));
        for (field, rust, offset, _) in fields.iter().filter(|field| !field.0.starts_with('_')) {
            let field = field.trim_start_matches("r#");
            conditions.push(format!("offsetof({name}, {field}) == {offset}"));
            typed.push((
                format!("{} *", c_type(rust)),
                format!("&(({name} *)0)->{field}"),
            ));
        }
    }
    for Function {
        name,
        parameters,
        returns,
    } in declared.functions
    {
        typed.push((
            function_pointer(returns, parameters.iter().copied()),
            format!("&{name}"),
        ));
    }
    let mut c = String::new();
    for condition in conditions {
        writeln!(c, "static_assert({condition}, \"{condition}\");").unwrap();
    }
    for (c_type, value) in typed {
        writeln!(
            c,
            "static_assert(HAS_TYPE({value}, {c_type}), \"the type of {value}\");"
        )
        .unwrap();
    }
    c
}

const PRELUDE: &str = "
#include <assert.h>
#include <stddef.h>
#include <stdint.h>
#define IS_POINTER(type) (__builtin_classify_type(*(type *)0) == __builtin_classify_type((void *)0))
#ifdef __cplusplus
#define HAS_TYPE(value, type) __is_same(__typeof__(value), type)
#else
#define HAS_TYPE(value, type) __builtin_types_compatible_p(__typeof__(value), type)
#endif
";

/// Compiles the assertions after `header`, which is C source.
fn compare(header: &str, flags: &[String], declared: &[Declarations]) -> Ran {
    let project = Project::new();
    let assertions: String = declared.iter().map(assertions).collect();
    project.write("check.c", format!("{PRELUDE}{header}\n{assertions}"));
    Ran::of(
        Command::new("cc")
            .args(["-w", "-fsyntax-only"])
            .args(flags)
            .arg(project.path("check.c")),
    )
}

#[test]
fn opencl_is_declared_as_in_its_headers() {
    let Some(_) = tool("pocl-3.1") else { return };
    let header = "#define CL_TARGET_OPENCL_VERSION 300\n#include <CL/cl_ext.h>";
    compare(header, &[], &[opencl::raw::DECLARATIONS]).exits(0);
}

#[test]
fn cuda_is_declared_as_in_its_headers() {
    let (Some(mut flags), Some(nvrtc), Some(nvml)) = (cuda_headers(), tool("nvrtc"), tool("nvml"))
    else {
        return;
    };
    flags.extend(
        [
            nvrtc.join("nvidia/cuda_nvrtc/include"),
            nvml.join("include"),
        ]
        .map(include),
    );
    let header = "#include <cuda.h>\n#include <nvrtc.h>\n#include <nvml.h>";
    let all = [
        cuda::raw::DECLARATIONS,
        cuda::raw::nvrtc::DECLARATIONS,
        cuda::raw::nvml::DECLARATIONS,
    ];
    // The header renames some functions, and then a symbol of the old name is an older function.
    let names = all
        .iter()
        .flat_map(|declared| declared.functions)
        .map(|function| function.name);
    let not_renamed: String = names.map(|name| format!("\n#undef {name}")).collect();
    compare(&format!("{header}{not_renamed}"), &flags, &all).exits(0);
}

const HIP: &str = "#include <hip/hip_runtime_api.h>\n#include <hip/hiprtc.h>";

#[test]
fn hip_is_declared_as_in_the_headers_of_rocm_5_6_and_7() {
    use hip::raw::{DECLARATIONS, before_6, from_6, rtc};
    for (major, own, spelling) in [
        (5, before_6::DECLARATIONS, "#define type memoryType"),
        (6, from_6::DECLARATIONS, ""),
        (7, from_6::DECLARATIONS, ""),
    ] {
        let Some(flags) = hip_headers(major) else {
            return;
        };
        let header =
            format!("{HIP}\nstatic_assert(HIP_VERSION_MAJOR == {major}, \"\");\n{spelling}");
        compare(&header, &flags, &[DECLARATIONS, rtc::DECLARATIONS, own]).exits(0);
    }
}

#[test]
fn hsa_is_declared_as_in_the_headers_of_rocm_6_and_7() {
    for flags in [6, 7].into_iter().filter_map(hip_headers) {
        compare("#include <hsa/hsa.h>", &flags, &[hsa::raw::DECLARATIONS]).exits(0);
    }
}

#[test]
fn level_zero_is_declared_as_in_its_headers() {
    let Some(flags) = level_zero_headers() else {
        return;
    };
    compare(
        "#include <level_zero/ze_api.h>",
        &flags,
        &[level_zero::raw::DECLARATIONS],
    )
    .exits(0);
}

#[test]
#[ignore = "heavy: run by ci/full"]
fn ocloc_is_declared_as_in_its_header() {
    let Some(ocloc) = tool("ocloc") else { return };
    let flags = [include(ocloc.join("include")), "-xc++".into()];
    compare(
        "#include <ocloc_api.h>",
        &flags,
        &[level_zero::raw::ocloc::DECLARATIONS],
    )
    .exits(0);
}

#[test]
fn each_sort_of_wrong_declaration_is_caught() {
    let Some(flags) = hip_headers(6) else { return };
    let wrong = Declarations {
        types: &[("hipStream_t", "u64", 8), ("hipDevice_t", "i64", 8)],
        constants: hip::raw::before_6::DECLARATIONS.constants,
        structs: &[Struct {
            name: "hipPointerAttribute_t",
            size: 24,
            fields: &[("isManaged", "u8", 16, 1)],
        }],
        functions: &[Function {
            name: "hipMalloc",
            parameters: &["*mut *mut c_void", "u32"],
            returns: "hipError_t",
        }],
    };
    let ran = compare(HIP, &flags, &[wrong]).exits(1);
    let failed: Vec<_> = ran
        .stderr
        .lines()
        .filter_map(|line| line.split_once("assertion failed"))
        .collect();
    assert_eq!(failed.len(), 8, "{}", ran.stderr);
}
