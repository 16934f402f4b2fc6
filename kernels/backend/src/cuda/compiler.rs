//! NVIDIA's run-time compiler, for users' kernels and for generating the bundled PTX.
#![allow(unsafe_code)]

use std::ffi::c_char;
use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use harness_source::{Bundled, Dialect, Language, Source};

use super::raw::nvrtc::*;
use crate::ffi::{self, Library, c_string, output};
use crate::{Error, Result};

/// The oldest target that has scoped atomics: Pascal.
const BUNDLED_TARGET: &str = "compute_60";
const NAMES: [&str; 4] = [
    "libnvrtc.so.13",
    "libnvrtc.so.12",
    "libnvrtc.so.11.2",
    "libnvrtc.so",
];

#[derive(Clone, Copy)]
pub struct Nvrtc(&'static Table);

/// A program that was given to the compiler.
struct Unit {
    api: &'static Table,
    handle: nvrtcProgram,
}

impl Nvrtc {
    /// The one on the library path, or else in `$CUDA_PATH` or `/usr/local/cuda`.
    pub(super) fn installed() -> Result<Self> {
        static FOUND: LazyLock<Result<Nvrtc>> = LazyLock::new(|| {
            let toolkit =
                std::env::var_os("CUDA_PATH").map_or("/usr/local/cuda".into(), PathBuf::from);
            Nvrtc::in_folder(Path::new("")).or_else(|_| Nvrtc::in_folder(&toolkit.join("lib64")))
        });
        FOUND.clone()
    }

    pub fn in_folder(folder: &Path) -> Result<Self> {
        let library = Library::open(&NAMES.map(|name| folder.join(name))).map_err(|_| {
            Error::Unsupported(
                "NVRTC (libnvrtc.so) is not on the library path or in $CUDA_PATH/lib64".into(),
            )
        })?;
        // SAFETY: this is NVRTC.
        Ok(Self(unsafe { Table::load(|name| library.symbol(name)) }))
    }

    /// What `kernels/source/bundled/ptx` must hold for a bundled file.
    pub fn bundled_ptx(self, file: &'static Bundled) -> Result<String> {
        let ptx = self.ptx(&Source::Bundled(file))?;
        Ok(format!(
            "// Generated from {}.cl by ci/generate-kernels. Do not edit.\n{ptx}\n",
            file.name
        ))
    }

    /// PTX that any supported device can load.
    pub fn ptx(self, source: &Source) -> Result<String> {
        let unit = self.compile(source, BUNDLED_TARGET)?;
        Ok(ffi::text(
            &unit.get(Table::nvrtcGetPTXSize, Table::nvrtcGetPTX)?,
        ))
    }

    /// What a device of this compute capability can load.
    ///
    /// That is machine code if the compiler knows the device, since a driver refuses PTX from a
    /// compiler newer than itself.
    pub(super) fn image(self, source: &Source, capability: u32) -> Result<Vec<u8>> {
        let nearest = self
            .targets()?
            .into_iter()
            .filter(|&target| target <= capability)
            .max();
        if nearest == Some(capability) {
            let unit = self.compile(source, &format!("sm_{capability}"))?;
            return unit.get(Table::nvrtcGetCUBINSize, Table::nvrtcGetCUBIN);
        }
        let too_new = || Error::Unsupported(format!("this NVRTC is too new for sm_{capability}"));
        let unit = self.compile(source, &format!("compute_{}", nearest.ok_or_else(too_new)?))?;
        unit.get(Table::nvrtcGetPTXSize, Table::nvrtcGetPTX)
    }

    fn targets(self) -> Result<Vec<u32>> {
        // SAFETY: `output` passes a place for the result.
        let count = output(0, |count| unsafe {
            self.0.nvrtcGetNumSupportedArchs(count)
        })?;
        let mut targets = vec![0_u32; count as usize];
        // SAFETY: there is room for them all.
        unsafe { self.0.nvrtcGetSupportedArchs(targets.as_mut_ptr().cast()) }?;
        Ok(targets)
    }

    fn compile(self, source: &Source, target: &str) -> Result<Unit> {
        let api = self.0;
        let text = c_string(source.text_for(Dialect::Cuda).unwrap_or_default())?;
        // SAFETY: the text and the name are C strings, and there are no headers.
        let create = |handle| unsafe {
            api.nvrtcCreateProgram(
                handle,
                text.as_ptr(),
                c"prelude".as_ptr(),
                0,
                null(),
                null(),
            )
        };
        let unit = Unit {
            api,
            handle: output(null_mut(), create)?,
        };
        let mut options = vec![c_string(format!("--gpu-architecture={target}"))?];
        if source.language() == Language::Portable {
            options.extend([c"--std=c++17".into(), c"-default-device".into()]);
        }
        for option in source.options() {
            options.push(c_string(option.as_str())?);
        }
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        // SAFETY: the program is live, and there are that many C strings.
        match unsafe { api.nvrtcCompileProgram(unit.handle, options.len() as _, options.as_ptr()) }
        {
            Ok(()) => Ok(unit),
            Err(error) => Err(error.with_log(unit.log()?)),
        }
    }
}

impl Unit {
    /// One of the program's outputs, by the calls for its size and for its bytes.
    fn get(
        &self,
        size: unsafe fn(&Table, nvrtcProgram, *mut usize) -> Result<()>,
        contents: unsafe fn(&Table, nvrtcProgram, *mut c_char) -> Result<()>,
    ) -> Result<Vec<u8>> {
        // SAFETY: the program is live, and `output` passes a place for the result.
        let mut bytes = vec![0_u8; output(0, |out| unsafe { size(self.api, self.handle, out) })?];
        // SAFETY: there is as much room as the compiler asked for.
        unsafe { contents(self.api, self.handle, bytes.as_mut_ptr().cast()) }?;
        Ok(bytes)
    }

    fn log(&self) -> Result<String> {
        Ok(ffi::text(&self.get(
            Table::nvrtcGetProgramLogSize,
            Table::nvrtcGetProgramLog,
        )?))
    }
}

impl Drop for Unit {
    fn drop(&mut self) {
        // SAFETY: this owns the program.
        let _ = unsafe { self.api.nvrtcDestroyProgram(&mut self.handle) };
    }
}
