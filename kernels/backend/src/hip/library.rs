//! Finds and loads the runtime and its compiler, of whichever ROCm the caller's environment selects.

use std::env;
use std::path::{Path, PathBuf};

use super::raw;
use crate::ffi::{Library, output};
use crate::{Error, Result};

const MAJOR_VERSIONS: [u32; 3] = [7, 6, 5];

/// The files and names that are tried for the runtime, in order.
///
/// The name changes with each major version, so the dynamic linker alone would prefer the system's
/// ROCm 7 to a ROCm 6 on `LD_LIBRARY_PATH`. ROCm's own folder is often on no search path.
pub fn candidates() -> Vec<PathBuf> {
    let names = MAJOR_VERSIONS.map(|major| PathBuf::from(format!("libamdhip64.so.{major}")));
    let files_in = |folder: PathBuf| {
        names
            .iter()
            .map(move |name| folder.join(name))
            .filter(|file| file.exists())
    };
    let search_path = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let chosen = env::split_paths(&search_path)
        .filter(|folder| !folder.as_os_str().is_empty())
        .chain(env::var_os("ROCM_PATH").map(|root| PathBuf::from(root).join("lib")));
    chosen
        .flat_map(files_in)
        .chain(names.clone())
        .chain(
            installed_in(Path::new("/opt"))
                .into_iter()
                .flat_map(files_in),
        )
        .collect()
}

/// The library folders of the ROCm releases under `parent`: `rocm/lib`, and then those of
/// `rocm-6.3.3` and its like, the newest first. Packages that install side by side may leave no `rocm`.
pub fn installed_in(parent: &Path) -> Vec<PathBuf> {
    let entries = parent.read_dir().into_iter().flatten().flatten();
    let mut releases: Vec<(Vec<u32>, _)> = entries
        .filter_map(|entry| {
            let name = entry.file_name().into_string().ok()?;
            let numbers = name.strip_prefix("rocm-")?.split(['.', '-']);
            let version = numbers.map_while(|number| number.parse().ok()).collect();
            Some((version, entry.path()))
        })
        .collect();
    releases.sort();
    let newest_first = releases.into_iter().rev().map(|(_, folder)| folder);
    let folders = std::iter::once(parent.join("rocm")).chain(newest_first);
    folders.map(|folder| folder.join("lib")).collect()
}

/// A loaded runtime.
pub struct Runtime {
    pub api: &'static raw::Table,
    pub library: Library,
    /// The candidate that loaded.
    pub path: PathBuf,
    pub major: u32,
}

impl Runtime {
    /// Loads the library, which starts no device.
    pub fn load() -> Result<Self> {
        let mut first_error = None;
        for path in candidates() {
            match Library::open(&[&path]) {
                Ok(library) => return Ok(Self::new(library, path)),
                Err(error) => first_error.get_or_insert(error),
            };
        }
        Err(first_error.expect("there are always candidates"))
    }

    fn new(library: Library, path: PathBuf) -> Self {
        // SAFETY: these functions are the same in every major version that is tried.
        let api = unsafe { raw::Table::load(|name| library.symbol(name)) };
        let major = path
            .extension()
            .and_then(|major| major.to_str()?.parse().ok());
        Self {
            api,
            library,
            path,
            major: major.expect("a candidate ends in its major version"),
        }
    }

    pub fn device_count(&self) -> Result<usize> {
        // SAFETY: this initialises the runtime, and writes one number.
        match output(0, |count| unsafe { self.api.hipGetDeviceCount(count) }) {
            Ok(0) => Err(Error::NoDevice("hipGetDeviceCount counts no device".into())),
            Err(error) if error.is(raw::hipErrorNoDevice) => {
                Err(Error::NoDevice(error.to_string()))
            }
            count => count.map(|count| count as usize),
        }
    }

    /// The compiler of the same ROCm: its own library, or in ROCm 5 and 6 the runtime's copy.
    /// Without either, its functions are missing symbols.
    pub fn compiler(&self) -> &'static raw::rtc::Table {
        let beside = self
            .path
            .with_file_name(format!("libhiprtc.so.{}", self.major));
        let library = Library::open(&[beside]).unwrap_or(self.library);
        // SAFETY: the library's functions are those of its header.
        unsafe { raw::rtc::Table::load(|name| library.symbol(name)) }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_default_rocm_comes_first_and_then_the_newest() {
        let opt = tempfile::tempdir().unwrap();
        for name in ["rocm-6.2.4", "rocm-6.10.0", "rocm-5.7.1-98", "intel"] {
            std::fs::create_dir(opt.path().join(name)).unwrap();
        }
        let wanted = ["rocm", "rocm-6.10.0", "rocm-6.2.4", "rocm-5.7.1-98"];
        assert_eq!(
            super::installed_in(opt.path()),
            wanted.map(|name| opt.path().join(name).join("lib"))
        );
    }
}
