//! Compiles users' OpenCL C to SPIR-V with Intel's `libocloc`, since Level Zero takes no source.

use std::ffi::{CStr, c_char};
use std::ptr::{null, null_mut};
use std::slice;
use std::sync::OnceLock;

use harness_source::{Dialect, Language, Source};

use super::raw::ocloc::Table;
use crate::ffi::{Library, c_string, text};
use crate::{Error, Result};

const SOURCE_NAME: &CStr = c"source.cl";

pub fn load() -> Result<&'static Table> {
    static TABLE: OnceLock<Result<&'static Table>> = OnceLock::new();
    let load = || {
        let library = Library::open(&["libocloc.so"]).map_err(|error| {
            Error::Unsupported(format!(
                "Level Zero needs Intel's ocloc to compile source: {error}"
            ))
        })?;
        // SAFETY: the library's functions are those of its header.
        Ok(unsafe { Table::load(|name| library.symbol(name)) })
    };
    TABLE.get_or_init(load).clone()
}

/// SPIR-V for the GPU with this PCI device id.
pub fn compile(source: &Source, device_id: u32) -> Result<Vec<u8>> {
    let mut code = source
        .text_for(Dialect::SpirV)
        .unwrap_or_default()
        .into_bytes();
    code.push(0);
    let standard = if source.language() == Language::Portable {
        "-cl-std=CL2.0 "
    } else {
        ""
    };
    let options = c_string(format!("{standard}{}", source.options().join(" ")))?;
    let device = c_string(format!("{device_id:#06x}"))?;
    let mut arguments = vec![
        c"ocloc",
        c"compile",
        c"-q",
        c"-spv_only",
        c"-file",
        SOURCE_NAME,
        c"-device",
        &device,
    ];
    if !options.is_empty() {
        arguments.extend([c"-options", &options]);
    }
    let (status, outputs) = invoke(load()?, &arguments, &code);
    let named = |suffix| {
        outputs
            .iter()
            .find(|(name, _)| name.ends_with(suffix))
            .map(|(_, bytes)| bytes)
    };
    let log = named("stdout.log")
        .map(|bytes| text(bytes))
        .unwrap_or_default();
    // Even when quiet, it says which GPU the id stands for.
    let lines = log
        .lines()
        .filter(|line| !line.starts_with("Auto-detected target"));
    let log = lines.collect::<Vec<_>>().join("\n");
    match (status, named(".spv")) {
        (Ok(()), Some(spirv)) => Ok(spirv.clone()),
        (Ok(()), None) => Err(Error::Build { log }),
        (Err(error), _) => Err(error.with_log(log)),
    }
}

/// Runs the compiler in memory. It writes its files, the log among them, even when it fails.
fn invoke(api: &Table, arguments: &[&CStr], code: &[u8]) -> (Result<()>, Vec<(String, Vec<u8>)>) {
    let mut arguments: Vec<_> = arguments.iter().map(|argument| argument.as_ptr()).collect();
    let (mut source, size, mut name) = (code.as_ptr(), code.len() as u64, SOURCE_NAME.as_ptr());
    let (mut count, mut contents, mut sizes) = (0, null_mut(), null_mut());
    let mut names: *mut *mut c_char = null_mut();
    // SAFETY: each list is as long as its count says. The compiler returns three lists of `count`
    // entries, which are copied before they are handed back.
    unsafe {
        let status = api.oclocInvoke(
            arguments.len() as u32,
            arguments.as_mut_ptr(),
            1,
            &raw mut source,
            &size,
            &raw mut name,
            0,
            null_mut(),
            null(),
            null_mut(),
            &raw mut count,
            &raw mut contents,
            &raw mut sizes,
            &raw mut names,
        );
        let copy = |at| {
            let name = CStr::from_ptr(*names.add(at))
                .to_string_lossy()
                .into_owned();
            (
                name,
                slice::from_raw_parts(*contents.add(at), *sizes.add(at) as usize).to_vec(),
            )
        };
        let outputs = (0..count as usize).map(copy).collect();
        let freed = api.oclocFreeOutput(
            &raw mut count,
            &raw mut contents,
            &raw mut sizes,
            &raw mut names,
        );
        (status.and(freed), outputs)
    }
}
