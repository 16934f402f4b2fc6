//! Fingerprints of the files that tests are likely to read besides their own.
//!
//! Results belong together only if these were the same: before and after a `resume`, and in every
//! shard. Nothing says which files a test reads, so this looks where suites keep them: in the
//! folders of the selected tests, and in those above them up to the suite's root. A file that a
//! test writes beside itself, such as a log, is left out.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use harness_model::SuiteStamp;
use harness_model::{Test, text};
use harness_record::Inputs;
use rayon::prelude::*;
use walkdir::WalkDir;

use crate::Prepared;

/// Every file below a folder of this name counts.
const FOLDERS: [&str; 2] = ["Inputs", "include"];
/// Beside the tests, only executables and files with these endings count.
const SOURCES: [&str; 18] = [
    "c", "cc", "cl", "cpp", "cu", "cuh", "cxx", "def", "h", "hh", "hip", "hpp", "inc", "ll", "ptx",
    "py", "sh", "spv",
];
/// Of a longer file, only this much and the length count.
const READ_LIMIT: u64 = 64 << 20;

/// By the name of each suite.
pub(crate) fn of(prepared: &Prepared) -> BTreeMap<String, Inputs> {
    let of_suite = |suite: &SuiteStamp| {
        let tests = prepared
            .plan
            .slots
            .chunk_by(|a, b| Arc::ptr_eq(&a.test, &b.test));
        let inputs = Inputs {
            folders: of_tests(suite, tests.map(|slots| &*slots[0].test)),
            rules: of_rules(suite),
        };
        (suite.name.clone(), inputs)
    };
    prepared.suites.iter().map(of_suite).collect()
}

/// By each folder's path from the suite's root. A folder with no such file is left out.
fn of_tests<'a>(
    suite: &SuiteStamp,
    tests: impl Iterator<Item = &'a Test>,
) -> BTreeMap<String, String> {
    let (mut folders, mut test_endings) = (BTreeSet::new(), BTreeSet::new());
    for test in tests.filter(|test| test.suite == suite.name) {
        let path = Path::new(&test.name);
        // The cases of a program are no files, and what lies beside a program is other programs.
        let is_new = path
            .parent()
            .is_some_and(|folder| !folders.contains(folder));
        if is_new && !Path::new(&suite.root).join(path).is_file() {
            continue;
        }
        test_endings.extend(path.extension());
        for folder in path.ancestors().skip(1) {
            if !folders.insert(folder) {
                break;
            }
        }
    }
    let of_folder = |folder: &Path| {
        let is_test = |file: &Path| file.extension().is_some_and(|e| test_endings.contains(e));
        let whole = Path::new(&suite.root).join(folder);
        let digest = digest(&whole, inputs_in(&whole, is_test))?;
        let name = Some(text::embed(folder)).filter(|name| !name.is_empty());
        Some((name.unwrap_or(".".into()), digest))
    };
    folders.into_par_iter().filter_map(of_folder).collect()
}

/// A fingerprint of the suite's rule files; empty if it has none.
fn of_rules(suite: &SuiteStamp) -> String {
    let digest = suite.expectations.as_ref().and_then(|folder| {
        let is_rules = |file: &PathBuf| file.extension().is_some_and(|ending| ending == "toml");
        let folder = Path::new(folder);
        digest(folder, entries(folder).filter(is_rules).collect())
    });
    digest.unwrap_or_default()
}

fn inputs_in(folder: &Path, is_test: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for path in entries(folder).filter(|path| !is_test(path)) {
        if FOLDERS.iter().any(|name| path.ends_with(name)) {
            let walk = WalkDir::new(path).follow_links(true).into_iter();
            let found = walk.filter_entry(|entry| !is_left_out(entry.path()));
            let found = found.flatten().filter(|entry| entry.file_type().is_file());
            files.extend(found.map(walkdir::DirEntry::into_path));
        } else if let Ok(about) = path.metadata() {
            let ending = path.extension().and_then(|ending| ending.to_str());
            let is_program = ending.is_none() && about.permissions().mode() & 0o111 != 0;
            let is_source = ending.is_some_and(|ending| SOURCES.contains(&ending));
            files.extend((about.is_file() && (is_program || is_source)).then_some(path));
        }
    }
    files
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let paths = entries.map(|entry| entry.path());
    paths.filter(|path| !is_left_out(path))
}

/// What editors, Python and lit leave behind. lit's configs have a fingerprint of their own, and a
/// site config holds the paths of one machine.
fn is_left_out(path: &Path) -> bool {
    let name = text::embed(path.file_name().unwrap_or_default());
    name.starts_with('.')
        || name.ends_with('~')
        || name.ends_with(".cfg.py")
        || ["__pycache__", "Output"].contains(&&*name)
}

fn digest(folder: &Path, mut files: Vec<PathBuf>) -> Option<String> {
    files.sort();
    let line = |path: &PathBuf| {
        let mut bytes = Vec::new();
        let length = File::open(path).and_then(|file| {
            let length = file.metadata()?.len();
            file.take(READ_LIMIT)
                .read_to_end(&mut bytes)
                .map(|_| length)
        });
        let name = text::embed(path.strip_prefix(folder).unwrap_or(path));
        format!("{name}\0{:?}\0{}\n", length.ok(), text::digest(&bytes))
    };
    let lines: String = files.par_iter().map(line).collect();
    (!files.is_empty()).then(|| text::digest(lines.as_bytes()))
}
