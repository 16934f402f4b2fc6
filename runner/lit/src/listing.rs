//! What the configs say, as data. `python/harness_lit/describe.py` writes it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use harness_model::{Diagnostic, LitResult, text};
use harness_suite::FILE_LIMIT;
use serde::{Deserialize, Deserializer};

use crate::child::{LoadOptions, Python};
use crate::shtest::Skip;
use crate::substitution::Substitution;
use crate::sycl::{Answer, SyclConfig};

#[derive(Debug, Deserialize)]
pub struct Listing {
    #[serde(deserialize_with = "path")]
    pub python: PathBuf,
    #[serde(deserialize_with = "path")]
    pub package: PathBuf,
    pub version: Vec<u32>,
    /// `%T`, which newer versions of lit lack.
    pub has_folder_substitution: bool,
    pub warnings: usize,
    pub per_test_coverage: bool,
    /// The size of each parallelism group.
    pub groups: BTreeMap<String, usize>,
    pub suites: Vec<LitSuite>,
    pub(crate) substitutions: Vec<Substitution>,
    pub configs: Vec<Config>,
    pub tests: Vec<LitTest>,
    /// Those of the request that led to no test.
    pub empty_paths: Vec<String>,
}

#[derive(Debug, Deserialize)]
pub struct LitSuite {
    pub name: String,
    #[serde(deserialize_with = "path")]
    pub source_root: PathBuf,
    #[serde(deserialize_with = "path")]
    pub exec_root: PathBuf,
    /// Those of its top config.
    pub features: BTreeSet<String>,
    pub substitutions: Vec<(String, String)>,
}

/// A suite's config, or that of a folder with a `lit.local.cfg`.
#[derive(Debug, Deserialize)]
pub struct Config {
    pub suite: usize,
    /// The name of its format's class.
    pub format: String,
    pub features: BTreeSet<String>,
    pub environment: BTreeMap<String, String>,
    pub unsupported: bool,
    pub pipefail: bool,
    pub external_shell: Option<PathBuf>,
    /// In seconds; zero is none.
    pub timeout: f64,
    pub group: Option<String>,
    /// `None` if only Python can run its tests.
    pub shtest: Option<ShTest>,
    /// Set if it has intel/llvm's end-to-end format.
    pub sycl: Option<SyclConfig>,
}

#[derive(Debug, Deserialize)]
pub struct ShTest {
    /// Positions in [`Listing::substitutions`].
    pub substitutions: Vec<usize>,
    pub preamble: Vec<String>,
    pub recursion_limit: Option<usize>,
    pub limit_to_features: BTreeSet<String>,
    pub retries: u32,
}

#[derive(Debug, Deserialize)]
pub struct LitTest {
    pub config: usize,
    /// Its path in its suite.
    pub name: String,
    pub special: Option<Box<Special>>,
}

/// What most tests do without.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Special {
    pub group: Option<String>,
    /// The program that holds it, where its name is no file's.
    pub file: Option<String>,
    /// The names of the results that it gives in place of its own.
    pub cases: Vec<String>,
    pub googletest: Option<GoogleTest>,
    pub needs_python: bool,
    /// One for each of [`Config::sycl`]'s devices.
    pub answers: Vec<Answer>,
    /// Why it has none, though it has that format.
    pub misfit: Option<String>,
}

/// A shard of a program in lit's own GoogleTest format, which the runner can run by itself.
#[derive(Debug, Deserialize)]
pub struct GoogleTest {
    /// The program's path in its suite.
    pub name: String,
    pub command: Vec<String>,
    /// One shard stands for the whole program.
    pub is_first_shard: bool,
}

fn path<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
    String::deserialize(deserializer).map(|path| text::to_os(&path).into())
}

/// The suites at some paths, with their configs evaluated.
pub struct Loaded {
    pub listing: Listing,
    pub options: LoadOptions,
    pub(crate) python: Arc<Python>,
    /// What formats have said so far, by the position of the test.
    pub(crate) format_results: Arc<Mutex<HashMap<usize, LitResult>>>,
    skips: Mutex<HashMap<usize, Skip>>,
    config_files: Vec<PathBuf>,
}

/// A test file, for those who check its text.
pub struct Source<'a> {
    pub suite: &'a LitSuite,
    pub path: PathBuf,
    pub text: Result<String, Diagnostic>,
    /// Those that hold in its folder.
    pub features: &'a BTreeSet<String>,
    /// Otherwise its format runs its own code, and may have directives and features of its own.
    pub is_shtest: bool,
    /// It has intel/llvm's end-to-end format, whose conditions are about one device at a time.
    pub is_sycl: bool,
}

/// Call it while a [`harness_process::Supervisor`] lives.
pub fn load(options: LoadOptions) -> Result<Loaded, Diagnostic> {
    let (python, listing, config_files) = Python::read_configs(&options)?;
    Ok(Loaded {
        listing,
        options,
        python: Arc::new(python),
        format_results: Arc::default(),
        skips: Mutex::default(),
        config_files,
    })
}

impl Loaded {
    pub fn suites(&self) -> &[LitSuite] {
        &self.listing.suites
    }

    /// In the order of discovery. A test is known by its position here.
    pub fn tests(&self) -> &[LitTest] {
        &self.listing.tests
    }

    /// The version of the lit package.
    pub fn version(&self) -> &[u32] {
        &self.listing.version
    }

    /// How many the configs have printed.
    pub fn warnings(&self) -> usize {
        self.listing.warnings
    }

    pub fn paths_without_tests(&self) -> impl Iterator<Item = PathBuf> {
        self.listing
            .empty_paths
            .iter()
            .map(|path| text::to_os(path).into())
    }

    /// Refuses a path of the request that neither leads to a test nor exists.
    pub fn check_paths(&self) -> Result<(), Diagnostic> {
        match self.paths_without_tests().find(|path| !path.exists()) {
            Some(path) => Err(Diagnostic::io(
                "find",
                &path,
                "there is no such test or folder",
            )),
            None => Ok(()),
        }
    }

    /// Every config file that was read.
    pub fn config_files(&self) -> &[PathBuf] {
        &self.config_files
    }

    /// Its position in [`Loaded::suites`].
    pub fn suite_of(&self, test: &LitTest) -> usize {
        self.config(test).suite
    }

    pub fn config(&self, test: &LitTest) -> &Config {
        &self.listing.configs[test.config]
    }

    /// `suite :: folder/file`.
    pub fn full_name(&self, test: &LitTest) -> String {
        [&self.suites()[self.suite_of(test)].name, " :: ", &test.name].concat()
    }

    pub fn file(&self, test: &LitTest) -> PathBuf {
        match test.program() {
            Some(file) => text::to_os(file).into(),
            None => below(&self.suites()[self.suite_of(test)].source_root, &test.name),
        }
    }

    /// The tests that are text files, which leaves out programs such as GoogleTest's.
    pub fn sources(&self) -> impl Iterator<Item = Source<'_>> {
        let texts = self.tests().iter().filter(|test| test.program().is_none());
        texts.filter_map(|test| {
            let (config, path) = (self.config(test), self.file(test));
            path.is_file().then(|| Source {
                suite: &self.suites()[config.suite],
                text: text::read(&path, FILE_LIMIT),
                path,
                features: &config.features,
                is_shtest: config.shtest.is_some(),
                is_sycl: config.sycl.is_some(),
            })
        })
    }

    /// What reading the tests has found so far, by their positions.
    pub fn skips(&self) -> MutexGuard<'_, HashMap<usize, Skip>> {
        self.skips.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// All that its format said, once the test at this position has run through Python.
    pub fn take_format_result(&self, position: usize) -> Option<LitResult> {
        let results = self.format_results.lock();
        results
            .unwrap_or_else(PoisonError::into_inner)
            .remove(&position)
    }

    /// A fingerprint of the parameters and of the configs' text. Site configs are left out, since
    /// they hold the paths of one machine's build.
    pub fn digest(&self) -> String {
        let is_shared = |file: &&PathBuf| !text::embed(file).contains(".site.cfg");
        let files = self.config_files.iter().filter(is_shared);
        let texts: BTreeSet<_> = files.filter_map(|file| std::fs::read(file).ok()).collect();
        let params = self.options.params.join("\0").into_bytes();
        text::digest(
            &texts
                .into_iter()
                .chain([params])
                .flatten()
                .collect::<Vec<_>>(),
        )
    }
}

impl LitTest {
    pub fn program(&self) -> Option<&String> {
        self.special.as_ref()?.file.as_ref()
    }
}

pub fn below(root: &Path, name: &str) -> PathBuf {
    root.join(text::to_os(name))
}
