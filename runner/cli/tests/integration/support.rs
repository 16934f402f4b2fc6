//! What the integration tests share: a scratch project, the binary, and optional tools.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

/// The binary under test.
pub const HARNESS: &str = env!("CARGO_BIN_EXE_harness");

/// A path inside the repository.
pub fn repository(path: &str) -> PathBuf {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2);
    root.unwrap().join(path)
}

/// The folders of `suites`, but for those that are a suite of their own.
pub fn suite_folders() -> Vec<String> {
    let entries = repository("suites").read_dir().unwrap().map(Result::unwrap);
    entries
        .filter(|entry| entry.path().is_dir() && !entry.path().join("harness.toml").exists())
        .map(|entry| entry.file_name().into_string().unwrap())
        .filter(|name| !name.starts_with('.'))
        .collect()
}

/// The expected failures among `results`, but for those of `flaky` rules, which may pass next time.
pub fn certain_failures(results: &[Value]) -> Vec<&Value> {
    let is_certain = |result: &&Value| {
        let (file, line) = result["rule"].as_str().unwrap().rsplit_once(':').unwrap();
        let rules = fs::read_to_string(file).unwrap();
        let rest = rules.lines().skip(line.parse().unwrap());
        let mut rule = rest.take_while(|line| !line.is_empty());
        !rule.any(|line| line == "outcome = \"flaky\"")
    };
    let known = results.iter().filter(|result| result["verdict"] == "XFAIL");
    known.filter(is_certain).collect()
}

/// The folder into which `ci/setup NAME` installs a tool.
///
/// Without the tool this is `None` and the test returns early, so that plain `cargo test` needs
/// nothing installed, and says how many did. CI sets `HARNESS_REQUIRE_TOOLS`, which makes that a failure.
pub fn tool(name: &str) -> Option<PathBuf> {
    let tools = std::env::var_os("HARNESS_TOOLS")
        .map(PathBuf::from)
        .or_else(|| Some(std::env::home_dir()?.join(".cache/harness-tools")));
    let found = tools
        .map(|tools| tools.join(name))
        .filter(|folder| folder.join(".installed").exists());
    if found.is_none() {
        let required = std::env::var_os("HARNESS_REQUIRE_TOOLS").is_some();
        assert!(!required, "{name} is missing: run `ci/setup {name}`");
        crate::left_out::note(name);
    }
    found
}

/// The value of `OCL_ICD_VENDORS` that shows only the OpenCL driver of a tool.
pub fn opencl_driver(name: &str) -> Option<PathBuf> {
    let vendors = tool(name)?.join("etc/OpenCL/vendors");
    Some(match name {
        "intel-opencl" => vendors.join("intel-ocl-cpu.icd"),
        _ => vendors,
    })
}

/// A temporary folder in which `harness` runs.
pub struct Project {
    folder: tempfile::TempDir,
}

impl Project {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { folder }
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(path)
    }

    /// Writes a file, and the folders above it.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub fn json(&self, path: impl AsRef<Path>) -> Value {
        serde_json::from_str(&self.read(path)).unwrap()
    }

    /// The results in a JSON report.
    pub fn results(&self, path: impl AsRef<Path>) -> Vec<Value> {
        serde_json::from_value(self.json(path)["results"].take()).unwrap()
    }

    /// A program in this folder, with the machine's own devices hidden.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let no_drivers = self.path(".no-drivers");
        fs::create_dir_all(&no_drivers).unwrap();
        let mut command = Command::new(program);
        command
            .current_dir(self.folder.path())
            .env("OCL_ICD_VENDORS", no_drivers)
            .env_remove("OCL_ICD_FILENAMES")
            // HIP obeys CUDA's mask where it has none of its own.
            .env("CUDA_VISIBLE_DEVICES", "-1")
            .env_remove("HIP_VISIBLE_DEVICES")
            .env("ZE_ENABLE_ALT_DRIVERS", "no-driver.so")
            .env("NO_COLOR", "1");
        command
    }

    /// `harness ARGS` as such a program.
    pub fn command(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = self.program(HARNESS);
        command.args(args);
        command
    }

    /// Runs `harness` with a command line that is split as a shell would.
    pub fn harness(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(shlex::split(line).unwrap()))
    }
}

/// Validates against our schema, and against the one that `HARNESS_JUNIT_SCHEMA` names.
pub fn assert_valid_junit(project: &Project, file: &str) {
    let Some(_) = tool("xmllint") else { return };
    let ours = repository("runner/report/src/tests/junit.xsd").into_os_string();
    for schema in std::iter::once(ours).chain(std::env::var_os("HARNESS_JUNIT_SCHEMA")) {
        let mut xmllint = project.program("xmllint");
        Ran::of(xmllint.args(["--noout", "--schema"]).arg(schema).arg(file)).exits(0);
    }
}

/// What a command did.
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            status: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    /// Both streams.
    pub fn text(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}", self.text());
        self
    }

    #[track_caller]
    pub fn says(self, wanted: &str) -> Self {
        let text = self.text();
        assert!(text.contains(wanted), "no {wanted:?} in:\n{text}");
        self
    }

    #[track_caller]
    pub fn omits(self, unwanted: &str) -> Self {
        let text = self.text();
        assert!(!text.contains(unwanted), "{unwanted:?} in:\n{text}");
        self
    }
}
