//! Builds the two-device doubles of `tests/doubles`, and runs `harness` on them or on a real driver.

use std::ffi::OsString;
use std::fmt::Write;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use harness_kernels::source::{Dialect, Source, bundled};

use super::{cuda_headers, hip_headers, level_zero_headers};
use crate::support::{Project, Ran, repository, tool};

/// A driver that needs no GPU.
pub struct Double {
    /// What a process needs to load it. `LD_LIBRARY_PATH` comes first.
    pub environment: Vec<(&'static str, OsString)>,
}

impl Double {
    /// A real driver, by its name in `ci/with-driver`.
    pub fn real(name: &str) -> Option<Self> {
        let release = name.strip_prefix("rocm-").map(|rest| &rest[..3]);
        let installed = tool(&match (name, release) {
            (_, Some(release)) => format!("hip-{release}"),
            ("arc" | "ponte-vecchio", _) => "ocloc".into(),
            _ => name.into(),
        })?;
        let mut script = Command::new(repository("ci/with-driver"));
        script.args([name, "env"]).env_clear();
        script.env("HARNESS_TOOLS", installed.parent().unwrap());
        script.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        let printed: &str = Ran::of(&mut script).exits(0).stdout.leak();
        let of_the_shell = ["HARNESS_TOOLS", "OLDPWD", "PATH", "PWD", "SHLVL", "_"];
        let mut environment: Vec<_> = (printed.lines())
            .filter_map(|line| line.split_once('='))
            .filter(|(name, _)| !of_the_shell.contains(name))
            .map(|(name, value)| (name, value.into()))
            .collect();
        environment.sort_by_key(|(name, _)| *name != "LD_LIBRARY_PATH");
        Some(Self { environment })
    }

    pub fn set(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.environment.push((name, value.into()));
    }

    pub fn cuda() -> Option<Self> {
        let folder = build(
            "cuda",
            &["cuda", "streams"],
            "libcuda.so.1",
            cuda_headers()?,
        )?;
        Some(Self::in_folders(&[folder]))
    }

    /// It behaves as ROCm 5 or 7, whose real runtimes do not run here.
    pub fn hip(major: u32) -> Option<Self> {
        let library = format!("libamdhip64.so.{major}");
        let folder = build(
            &format!("hip-{major}"),
            &["hip", "streams"],
            &library,
            hip_headers(major)?,
        )?;
        Some(Self::in_folders(&[folder]))
    }

    /// The driver behind a real loader and its validation layer. `loader` names a tool.
    pub fn level_zero(loader: &str) -> Option<Self> {
        let mut flags = level_zero_headers()?;
        flags.extend([unused_tables()?.display().to_string(), "-lOpenCL".into()]);
        let library = "libze_double.so";
        let driver = build("level-zero", &["level_zero"], library, flags)?.join(library);
        let mut double = Self::in_folders(&[tool(loader)?.join("lib")]);
        double.set("ZE_ENABLE_ALT_DRIVERS", driver);
        // The layer's check of lifetimes takes every immediate command list for a closed one, so
        // the double checks those itself.
        double.set("ZE_ENABLE_VALIDATION_LAYER", "1");
        double.set("ZE_ENABLE_PARAMETER_VALIDATION", "1");
        Some(double)
    }

    /// Lets the Level Zero double run kernels, on Intel's CPU driver, and compile them with ocloc.
    pub fn running_kernels(mut self) -> Option<Self> {
        let (opencl, ocloc) = (tool("intel-opencl")?, tool("ocloc")?);
        let driver = opencl.join("etc/OpenCL/vendors/intel-ocl-cpu.icd");
        self.set("DOUBLE_OPENCL_DRIVER", driver);
        // The OpenCL driver needs its own C++ library, and the loader is the first to ask for one.
        let (_, library_path) = &mut self.environment[0];
        for folder in [ocloc, opencl] {
            library_path.push(format!(":{}/lib", folder.display()));
        }
        Some(self)
    }

    fn in_folders(folders: &[PathBuf]) -> Self {
        let path = std::env::join_paths(folders).unwrap();
        Self {
            environment: vec![("LD_LIBRARY_PATH", path)],
        }
    }

    /// `harness` with a command line that is split as a shell would, seeing both devices.
    pub fn command(&self, project: &Project, line: &str) -> Command {
        let mut command = project.command(shlex::split(line).unwrap());
        for mask in [
            "CUDA_VISIBLE_DEVICES",
            "HIP_VISIBLE_DEVICES",
            "ROCR_VISIBLE_DEVICES",
            "ZE_AFFINITY_MASK",
        ] {
            command.env_remove(mask);
        }
        command.envs(self.environment.iter().cloned());
        command
    }

    pub fn harness(&self, project: &Project, line: &str) -> Ran {
        Ran::of(&mut self.command(project, line))
    }
}

fn sources() -> PathBuf {
    repository("runner/cli/tests/doubles")
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    files.sort();
    files
}

/// Where the doubles and their kernels are built. It changes with their source, and lasts between
/// runs.
static CACHE: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut hasher = DefaultHasher::new();
    for file in files_in(&sources())
        .iter()
        .flat_map(|folder| files_in(folder))
    {
        (&file, fs::read(&file).unwrap()).hash(&mut hasher);
    }
    let kernels = bundled::ALL
        .iter()
        .map(|file| (file, Source::Bundled(file).text_for(Dialect::Hip).unwrap()));
    let kernels: Vec<_> = kernels
        .flat_map(|(file, hip)| {
            [
                (format!("{}.ptx", file.name), file.ptx.into()),
                (format!("{}.hip", file.name), hip),
            ]
        })
        .collect();
    kernels.hash(&mut hasher);
    let cache =
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("doubles-{:x}", hasher.finish()));
    for (name, text) in kernels {
        once(&cache.join(name), |draft| fs::write(draft, text).unwrap());
    }
    cache
});

/// Has `make` write a draft of `file`, unless some thread or process has made it.
fn once(file: &Path, make: impl FnOnce(&Path)) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    let lock = File::open(file.parent().unwrap()).unwrap();
    lock.lock().unwrap();
    if !file.exists() {
        let draft = file.with_added_extension("draft");
        make(&draft);
        fs::rename(draft, file).unwrap();
    }
}

/// Compiles the C files of `parts` and `common`, and returns the folder of the library.
fn build(name: &str, parts: &[&str], library: &str, flags: Vec<String>) -> Option<PathBuf> {
    tool("doubles")?;
    let folder = CACHE.join(name);
    once(&folder.join(library), |draft| {
        let files = parts
            .iter()
            .chain(&["common"])
            .flat_map(|part| files_in(&sources().join(part)));
        let mut cc = Command::new("cc");
        cc.args([
            "-Wall",
            "-Werror",
            "-D_GNU_SOURCE",
            "-fPIC",
            "-shared",
            "-pthread",
            "-Wl,-z,defs,-Bsymbolic",
        ]);
        cc.arg(format!("-DCACHE={:?}", *CACHE))
            .arg(format!("-DSOURCES={:?}", sources()));
        cc.args(files.filter(|file| file.extension().unwrap() == "c"))
            .args(flags);
        Ran::of(cc.arg("-o").arg(draft)).exits(0);
    });
    Some(folder)
}

/// C source in which each table that a loader asks for is empty, unless the double fills it.
fn unused_tables() -> Option<PathBuf> {
    let headers = files_in(&tool("level-zero-1.8")?.join("include/level_zero"));
    let file = CACHE.join("unused_tables.c");
    once(&file, |draft| {
        let text: String = headers
            .iter()
            .filter_map(|header| fs::read_to_string(header).ok())
            .collect();
        let mut c = String::new();
        for getter in text
            .lines()
            .filter(|line| line.starts_with("ze") && line.ends_with("ProcAddrTable("))
        {
            writeln!(
                c,
                "__attribute__((weak)) int {getter}int version, void *table) {{ return 0; }}"
            )
            .unwrap();
        }
        fs::write(draft, c).unwrap();
    });
    Some(file)
}
