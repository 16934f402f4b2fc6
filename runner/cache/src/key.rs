//! What is known of a command before it runs: its words, its environment and the machine.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use harness_model::text::{embed, to_os};
use harness_process::real_path;
use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use crate::files::digest;

/// The shell's and the runner's own bookkeeping, which no build depends on.
const IGNORED: [&str; 6] = [
    "_",
    "OLDPWD",
    "PWD",
    "SHLVL",
    "LIT_CURRENT_TESTCASE",
    harness_model::REPLIES,
];
const IGNORED_PREFIX: &str = "HARNESS_OWNER_";

/// Variables that differ with each job of a CI service or a cluster, each login, or each driver.
/// One of them counts only if the command, or a script or small library that it reads, names it.
/// A name that ends in `_` is a prefix.
const CHANGING: &str = "ACTIONS_ BUILDKITE_ BUILD_DISPLAY_NAME BUILD_ID BUILD_NUMBER BUILD_TAG \
    BUILD_URL CI_ CL_DEVICE_INDEX CL_PLATFORM_INDEX CUDA_VISIBLE_DEVICES DBUS_SESSION_BUS_ADDRESS \
    EXECUTOR_NUMBER GITHUB_ GITLAB_ GIT_COMMIT GIT_PREVIOUS_ GPU_DEVICE_ORDINAL HARNESS_DEVICE \
    HARNESS_METRICS HARNESS_PEER HIP_VISIBLE_DEVICES HOSTNAME HUDSON_ INVOCATION_ID JENKINS_ \
    JOURNAL_STREAM OCL_ICD_ ONEAPI_DEVICE_SELECTOR OPENCL_LAYERS PIGLIT_CL_ ROCR_VISIBLE_DEVICES \
    RUNNER_ RUN_ARTIFACTS_DISPLAY_URL RUN_CHANGES_DISPLAY_URL RUN_DISPLAY_URL RUN_TESTS_DISPLAY_URL \
    SLURMD_ SLURM_ SSH_ SYSTEMD_EXEC_PID TMUX TMUX_ WINDOWID XDG_SESSION_ ZE_AFFINITY_MASK";

fn is_changing(name: &str) -> bool {
    let fits = |known: &str| name == known || known.ends_with('_') && name.starts_with(known);
    CHANGING.split_whitespace().any(fits)
}

/// The changing variables that `text` names.
pub(crate) fn changing_variables(text: &[u8]) -> impl Iterator<Item = String> {
    static NAMES: LazyLock<Regex> = LazyLock::new(|| {
        let names = Vec::from_iter(CHANGING.split_whitespace()).join("|");
        Regex::new(&format!("(?:{names})[A-Za-z0-9_]*")).expect("the names are plain")
    });
    let found = NAMES.find_iter(text);
    found.map(|name| String::from_utf8_lossy(name.as_bytes()).into_owned())
}

/// The folders that a command's paths are understood by.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Folders {
    /// Holds `%t`. A program in there is one that the test made.
    #[serde(with = "as_text")]
    pub made: PathBuf,
    /// The command may leave files in here, and nowhere else. It holds `made`.
    #[serde(with = "as_text")]
    pub own: PathBuf,
    /// Those that have another path in each run, as [`embed`] writes them.
    pub moving: Vec<String>,
}

/// Paths need not be UTF-8.
pub(crate) mod as_text {
    use serde::{Deserializer, Serializer};

    use super::*;

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&embed(path))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        String::deserialize(deserializer).map(|text| to_os(&text).into())
    }
}

/// Puts placeholders for the moving folders into a text, and takes them out again.
pub(crate) struct Placeholders(Vec<(String, String)>);

impl Placeholders {
    pub fn new(folders: &Folders) -> Self {
        let spellings = (folders.moving.iter())
            .flat_map(|folder| [embed(real_path(to_os(folder).as_ref())), folder.clone()]);
        let mut pairs: Vec<_> = (spellings.enumerate())
            .map(|(number, folder)| (folder, format!("\u{1}{number}\u{2}")))
            .collect();
        // One may lie in another.
        pairs.sort_by_key(|(folder, _)| std::cmp::Reverse(folder.len()));
        Self(pairs)
    }

    pub fn hide(&self, text: impl AsRef<std::ffi::OsStr>) -> String {
        (self.0.iter()).fold(embed(text), |text, (folder, mark)| {
            text.replace(folder, mark)
        })
    }

    pub fn fill(&self, text: &str) -> OsString {
        let pairs = self.0.iter();
        to_os(&pairs.fold(text.to_owned(), |text, (folder, mark)| {
            text.replace(mark, folder)
        }))
    }

    /// Whether a moving folder lies below `path`.
    pub fn is_above_one(&self, path: &Path) -> bool {
        (self.0.iter()).any(|(folder, _)| Path::new(&to_os(folder)).starts_with(path))
    }
}

/// Commands with equal keys do the same, if the files that they look at are the same.
pub(crate) fn key(command: &[OsString], placeholders: &Placeholders, joins_output: bool) -> String {
    let line = command.iter().map(embed).collect::<Vec<_>>().join("\0");
    let named: Vec<_> = changing_variables(line.as_bytes()).collect();
    let counts = |name: &String| {
        !IGNORED.contains(&&**name)
            && !name.starts_with(IGNORED_PREFIX)
            && (!is_changing(name) || named.contains(name))
    };
    let variables: BTreeMap<_, _> = std::env::vars_os()
        .map(|(name, value)| (embed(name), placeholders.hide(value)))
        .filter(|(name, _)| counts(name))
        .collect();
    let all = serde_json::json!([
        hide_file_names(&line, placeholders),
        placeholders.hide(std::env::current_dir().unwrap_or_default()),
        variables,
        joins_output,
        // `-march=native` asks the processor itself.
        first_lines(
            "/proc/cpuinfo",
            &["model name", "flags", "Features", "CPU part"]
        ),
        first_lines("/proc/self/status", &["Umask"]),
        first_lines("/proc/self/limits", &["Max address space", "Max file size"]),
    ]);
    digest(all.to_string().as_bytes())
}

/// A path in a macro's value or a search path goes into the program, and may be stored there in
/// pieces that no search finds. So it stays, and the command has another key in each run.
fn hide_file_names(line: &str, placeholders: &Placeholders) -> String {
    let mut previous = "";
    let words = line.split_inclusive(['\0', ' ']).map(|word| {
        let before = std::mem::replace(&mut previous, word.trim_end_matches(['\0', ' ']));
        if word.starts_with("-D") || word.contains("-rpath") || before == "-D" {
            word.replace('/', "\u{3}")
        } else {
            word.to_owned()
        }
    });
    placeholders.hide(to_os(&words.collect::<String>()))
}

fn first_lines(path: &str, starts: &[&str]) -> Vec<String> {
    use std::io::{BufRead, BufReader};
    let lines = std::fs::File::open(path).into_iter();
    let lines = lines.flat_map(|file| BufReader::new(file).lines().map_while(Result::ok));
    let first_block = lines.take_while(|line| !line.is_empty());
    first_block
        .filter(|line| starts.iter().any(|start| line.starts_with(start)))
        .collect()
}
