//! Compiles source to a code object with hiprtc, which needs no device.

use std::ffi::{c_char, c_int};
use std::ptr::null_mut;

use harness_source::{Dialect, Source};

use super::raw::rtc;
use crate::Result;
use crate::ffi::{c_string, output, text};

/// The code object for `target`.
pub fn compile(api: &rtc::Table, target: &str, source: &Source) -> Result<Vec<u8>> {
    let code = c_string(source.text_for(Dialect::Hip).unwrap_or_default())?;
    // This is the one spelling that every version takes.
    let mut options = vec![c_string(format!("--gpu-architecture={target}"))?];
    for option in source.options() {
        options.push(c_string(option.as_str())?);
    }
    let mut options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
    // SAFETY: the texts outlive the program, which is destroyed once, after its last use.
    unsafe {
        let mut program = output(null_mut(), |out| {
            api.hiprtcCreateProgram(
                out,
                code.as_ptr(),
                c"source.hip".as_ptr(),
                0,
                null_mut(),
                null_mut(),
            )
        })?;
        let compiled =
            api.hiprtcCompileProgram(program, options.len() as c_int, options.as_mut_ptr());
        let log = fetch(
            |size| api.hiprtcGetProgramLogSize(program, size),
            |to| api.hiprtcGetProgramLog(program, to),
        );
        let log = text(&log.unwrap_or_default());
        let code = compiled.and_then(|()| {
            fetch(
                |size| api.hiprtcGetCodeSize(program, size),
                |to| api.hiprtcGetCode(program, to),
            )
        });
        api.hiprtcDestroyProgram(&raw mut program)?;
        code.map_err(|error| error.with_log(log))
    }
}

/// Asks for a size, then for that many bytes, with room for a NUL that the size may leave out.
fn fetch(
    size: impl FnOnce(*mut usize) -> Result<()>,
    get: impl FnOnce(*mut c_char) -> Result<()>,
) -> Result<Vec<u8>> {
    let mut bytes = vec![0u8; output(0, size)? + 1];
    get(bytes.as_mut_ptr().cast())?;
    Ok(bytes)
}
