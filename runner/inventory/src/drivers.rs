//! Lists the installed drivers without loading any, so that each gets a process of its own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use harness_model::{Api, Driver};

const VENDORS: &str = "OCL_ICD_VENDORS";
const FILENAMES: &str = "OCL_ICD_FILENAMES";

/// The drivers that may serve `api`, in a stable order. Loads no library.
///
/// `overrides` are variables that count instead of this process's own.
pub fn drivers(api: Api, overrides: &BTreeMap<String, String>) -> Vec<Driver> {
    match api {
        Api::OpenCl => installed_drivers(overrides),
        _ => vec![Driver {
            api,
            label: api.name().into(),
            env: BTreeMap::new(),
        }],
    }
}

/// One driver for each library that the loaders' variables or `/etc/OpenCL/vendors` name.
fn installed_drivers(overrides: &BTreeMap<String, String>) -> Vec<Driver> {
    let variable = |name: &str| {
        let value = overrides.get(name).cloned().or_else(|| env::var(name).ok());
        value.filter(|value| !value.is_empty())
    };
    let folder = variable("OPENCL_VENDOR_PATH").unwrap_or_else(|| "/etc/OpenCL/vendors".into());
    let mut libraries = libraries_of(&variable(VENDORS).unwrap_or(folder.clone()), &folder);
    // A stack that names its drivers means those alone.
    if overrides.contains_key(FILENAMES) || !overrides.contains_key(VENDORS) {
        let listed = variable(FILENAMES).unwrap_or_default();
        libraries.extend(
            listed
                .split(':')
                .filter(|name| !name.is_empty())
                .map(String::from),
        );
    }
    let mut drivers: Vec<Driver> = Vec::new();
    for library in libraries {
        if drivers.iter().all(|driver| driver.label != library) {
            drivers.push(alone(library));
        }
    }
    drivers
}

/// The two loaders differ. Debian's takes a library in `OCL_ICD_VENDORS` and ignores
/// `OCL_ICD_FILENAMES`. Khronos's loads the latter, and then finds no folder in the former.
fn alone(library: String) -> Driver {
    let env = [VENDORS, FILENAMES].map(|name| (name.into(), library.clone()));
    Driver {
        api: Api::OpenCl,
        label: library,
        env: env.into(),
    }
}

/// The libraries that a folder of `.icd` files, one such file, or a library's own name stands for.
fn libraries_of(vendors: &str, default_folder: &str) -> Vec<String> {
    let is_icd = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "icd");
    let path = PathBuf::from(vendors);
    let mut files = match fs::read_dir(&path) {
        Ok(entries) => entries
            .flatten()
            .map(|entry| entry.path())
            .filter(is_icd)
            .collect(),
        Err(_) if is_icd(&path) && !path.exists() => vec![Path::new(default_folder).join(path)],
        Err(_) if is_icd(&path) => vec![path],
        Err(_) if path.is_file() || !vendors.contains('/') => return vec![vendors.into()],
        Err(_) => Vec::new(),
    };
    files.sort();
    let named = files.iter().filter_map(|file| {
        let text = fs::read_to_string(file).ok()?;
        Some(text.lines().next()?.trim().to_owned())
    });
    named.filter(|library| !library.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(variables: &[(&str, &str)]) -> Vec<String> {
        let overrides = variables
            .iter()
            .map(|&(name, value)| (name.into(), value.into()))
            .collect();
        installed_drivers(&overrides)
            .into_iter()
            .map(|driver| driver.label)
            .collect()
    }

    #[test]
    fn each_library_is_listed_once_in_a_stable_order() {
        let folder = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("b.icd", "libb.so\r\n"),
            ("a.icd", "liba.so"),
            ("c.txt", "libc.so"),
        ] {
            fs::write(folder.path().join(file), text).unwrap();
        }
        let folder = folder.path().to_str().unwrap();
        assert_eq!(labels(&[(VENDORS, folder)]), ["liba.so", "libb.so"]);
        assert_eq!(
            labels(&[(VENDORS, &format!("{folder}/b.icd"))]),
            ["libb.so"]
        );
        assert_eq!(labels(&[(VENDORS, "libx.so")]), ["libx.so"]);
        let both = [(VENDORS, folder), (FILENAMES, "libz.so:liba.so")];
        assert_eq!(labels(&both), ["liba.so", "libb.so", "libz.so"]);
    }
}
