//! From the paths on a command line to suites and their test files.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use harness_model::{Diagnostic, text};
use walkdir::{DirEntry, WalkDir};

use crate::{CONFIG, FILE_LIMIT, FoundProgram, ProgramFormat, Suite};

const LIT_CONFIGS: [&str; 4] = ["lit.site.cfg.py", "lit.site.cfg", "lit.cfg.py", "lit.cfg"];

#[derive(Default)]
pub struct Discovery {
    pub suites: Vec<Found>,
    /// Paths that belong to suites with lit's configs.
    pub lit_paths: Vec<PathBuf>,
    /// What the search for suites passed over.
    pub warnings: Vec<String>,
}

pub struct Found {
    pub suite: Arc<Suite>,
    /// By name.
    pub files: Vec<TestFile>,
    /// By name.
    pub programs: Vec<FoundProgram>,
}

pub struct TestFile {
    /// Its path from the suite's root.
    pub name: String,
    pub path: PathBuf,
    /// Set for what may hold tests and cannot be read, which must not vanish from the results.
    pub unreadable: Option<String>,
}

impl TestFile {
    pub fn read(&self) -> Result<String, Diagnostic> {
        match &self.unreadable {
            Some(cause) => Err(Diagnostic::io("read", &self.path, cause)),
            None => text::read(&self.path, FILE_LIMIT),
        }
    }
}

enum Marker {
    Ours,
    Lit,
}

pub fn has_lit_config(folder: &Path) -> bool {
    LIT_CONFIGS
        .iter()
        .any(|config| folder.join(config).exists())
}

fn marker(folder: &Path) -> Option<Marker> {
    if folder.join(CONFIG).exists() {
        Some(Marker::Ours)
    } else {
        has_lit_config(folder).then_some(Marker::Lit)
    }
}

pub fn discover(paths: &[PathBuf]) -> Result<Discovery, Diagnostic> {
    let mut search = Search::default();
    for path in paths {
        search.path(&absolute(path)?)?;
    }
    finish(search)
}

/// For `--format`: each path is a test program, and a suite of that name. piglit's files are one suite.
pub fn discover_programs(
    paths: &[PathBuf],
    format: ProgramFormat,
) -> Result<Discovery, Diagnostic> {
    let mut search = Search::default();
    for path in paths {
        let path = absolute(path)?;
        path.metadata().map_err(|error| missing(&path, error))?;
        let program = FoundProgram::alone(path.clone(), format);
        let (key, name) = match format {
            ProgramFormat::Piglit => (PathBuf::new(), format.name().to_owned()),
            _ => (path.clone(), program.name.clone()),
        };
        let suite = Suite::bare(path.parent().unwrap_or(&path), name)?.into();
        let found = search.suites.entry(key).or_insert(Found {
            suite,
            files: Vec::new(),
            programs: Vec::new(),
        });
        found.programs.push(program);
    }
    finish(search)
}

fn finish(search: Search) -> Result<Discovery, Diagnostic> {
    let mut suites: Vec<Found> = Vec::new();
    for mut found in search.suites.into_values() {
        if let Some(twin) = suites
            .iter()
            .find(|other| other.suite.name == found.suite.name)
        {
            let [a, b] = [twin, &found].map(|found| text::display_path(&found.suite.root));
            let message = format!(
                "the suites in {a} and {b} are both named `{}`",
                found.suite.name
            );
            return Err(Diagnostic::new(message).hint("give each its own `name` in harness.toml"));
        }
        found.files.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        found.files.dedup_by(|a, b| a.path == b.path);
        found.files.retain(|file| {
            found
                .programs
                .iter()
                .all(|program| program.path != file.path)
        });
        found
            .programs
            .sort_by(|a, b| (&a.name, &a.path).cmp(&(&b.name, &b.path)));
        found.programs.dedup_by(|a, b| {
            a.path == b.path && a.name == b.name && a.table.arguments == b.table.arguments
        });
        if let Some(twins) = found
            .programs
            .windows(2)
            .find(|pair| pair[0].name == pair[1].name)
        {
            let error = Diagnostic::new(format!("two programs are named `{}`", twins[0].name));
            return Err(error
                .at(twins[1].table.place.clone())
                .hint("give each its own `name` in a [[program]] table"));
        }
        suites.push(found);
    }
    Ok(Discovery {
        suites,
        lit_paths: search.lit_paths,
        warnings: search.warnings,
    })
}

/// Links are kept where possible: a folder that is linked into a suite belongs to it.
fn absolute(path: &Path) -> Result<PathBuf, Diagnostic> {
    let climbs = path
        .components()
        .any(|component| component == Component::ParentDir);
    let whole = path
        .canonicalize()
        .ok()
        .filter(|_| climbs)
        .map_or_else(|| std::path::absolute(path), Ok);
    Ok(whole
        .map_err(|error| Diagnostic::io("find", path, error))?
        .components()
        .collect())
}

#[derive(Default)]
struct Search {
    suites: BTreeMap<PathBuf, Found>,
    lit_paths: Vec<PathBuf>,
    warnings: Vec<String>,
}

impl Search {
    fn path(&mut self, path: &Path) -> Result<(), Diagnostic> {
        let root = path
            .ancestors()
            .find_map(|folder| Some((folder, marker(folder)?)));
        // A path into lit's build tree stands for one in its source tree, and need not exist.
        if let Some((_, Marker::Lit)) = root {
            self.lit_paths.push(path.to_owned());
            return Ok(());
        }
        let is_folder = path
            .metadata()
            .map_err(|error| missing(path, error))?
            .is_dir();
        match root {
            Some((root, _)) if is_folder => self.folder(root, path),
            Some((root, _)) => self.file(root, path),
            None => self.suites_below(path),
        }
    }

    fn found(&mut self, root: &Path) -> Result<&mut Found, Diagnostic> {
        if !self.suites.contains_key(root) {
            let suite = Arc::new(Suite::load(root)?);
            self.suites.insert(
                root.to_owned(),
                Found {
                    suite,
                    files: Vec::new(),
                    programs: Vec::new(),
                },
            );
        }
        Ok(self.suites.get_mut(root).expect("inserted above"))
    }

    fn file(&mut self, root: &Path, path: &Path) -> Result<(), Diagnostic> {
        let found = self.found(root)?;
        if found.add_programs(path) {
            return Ok(());
        }
        if has_suffix(&found.suite, path) {
            found
                .files
                .push(test_file(root, path, path.is_file(), None));
        } else if !path.ends_with(CONFIG) {
            let suffixes = found.suite.suffixes.join(", ");
            let message = format!(
                "{} is not a test: this suite's tests end in {suffixes}",
                text::display_path(path)
            );
            return Err(Diagnostic::new(message).hint("`suffixes` in harness.toml says which do"));
        }
        Ok(())
    }

    fn folder(&mut self, root: &Path, start: &Path) -> Result<(), Diagnostic> {
        let found = self.found(root)?;
        found.add_programs(start);
        let suite = found.suite.clone();
        let is_left_out = |path: &Path| {
            let name = path.file_name().unwrap_or_default();
            is_hidden(path) || name == "Inputs" || suite.excludes_path(path)
        };
        let mut nested = Vec::new();
        let walk = WalkDir::new(start)
            .follow_links(true)
            .into_iter()
            .filter_entry(|entry| {
                entry.depth() == 0
                    || !is_left_out(entry.path()) && !note_if_root(entry, &mut nested)
            });
        for entry in walk {
            match entry {
                Ok(entry) if !entry.file_type().is_dir() && has_suffix(&suite, entry.path()) => {
                    found.files.push(test_file(
                        root,
                        entry.path(),
                        entry.file_type().is_file(),
                        None,
                    ));
                }
                Ok(_) => {}
                // A loop has no I/O error, and all that it leads to has been seen.
                Err(error) => {
                    if let (Some(path), Some(cause)) = (error.path(), error.io_error())
                        && !is_left_out(path)
                        && (path.is_dir() || has_suffix(&suite, path))
                    {
                        found
                            .files
                            .push(test_file(root, path, true, Some(cause.to_string())));
                    }
                }
            }
        }
        nested.iter().try_for_each(|root| self.path(root))
    }

    fn suites_below(&mut self, start: &Path) -> Result<(), Diagnostic> {
        let mut roots = Vec::new();
        let wanted = |entry: &DirEntry| {
            entry.depth() == 0 || !is_hidden(entry.path()) && !note_if_root(entry, &mut roots)
        };
        for entry in WalkDir::new(start).into_iter().filter_entry(wanted) {
            let (path, cause) = match &entry {
                Err(error) => (error.path().unwrap_or(start), "it cannot be read"),
                Ok(link)
                    if link.depth() > 0
                        && link.path_is_symlink()
                        && marker(link.path()).is_some() =>
                {
                    (link.path(), "it is a link")
                }
                Ok(_) => continue,
            };
            let path = text::display_path(path);
            self.warnings
                .push(format!("{path} was not searched for tests: {cause}"));
        }
        if roots.is_empty() {
            let path = text::display_path(start);
            let message = format!(
                "{path} is in no suite: there is no {CONFIG} or lit.cfg.py above or below it"
            );
            let hint = match start.is_file() {
                true => "to run a test program with no config, say which kind it is with --format",
                false => "`harness init` writes the bundled suites",
            };
            return Err(Diagnostic::new(message).hint(hint));
        }
        roots.sort();
        roots.iter().try_for_each(|root| self.path(root))
    }
}

impl Found {
    /// Adds the suite's programs at or below `path`, and returns whether there are any. The root
    /// stands for all, wherever they lie.
    fn add_programs(&mut self, path: &Path) -> bool {
        let (suite, before) = (&self.suite, self.programs.len());
        let all = suite
            .programs
            .iter()
            .flat_map(|table| FoundProgram::all(table, &suite.root));
        self.programs.extend(all.filter(|program| {
            program.path == path
                || (path == suite.root || program.path.starts_with(path))
                    && !suite.excludes_path(&program.path)
        }));
        self.programs.len() > before
    }
}

impl Suite {
    fn excludes_path(&self, path: &Path) -> bool {
        let excluded = |path: &Path| self.excludes.is_match(path);
        !self.excludes.is_empty()
            && (excluded(path.file_name().unwrap_or_default().as_ref())
                || path.strip_prefix(&self.root).is_ok_and(excluded))
    }
}

fn note_if_root(entry: &DirEntry, roots: &mut Vec<PathBuf>) -> bool {
    let is_root = entry.file_type().is_dir() && marker(entry.path()).is_some();
    roots.extend(is_root.then(|| entry.path().to_owned()));
    is_root
}

fn is_hidden(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn has_suffix(suite: &Suite, path: &Path) -> bool {
    let name = path.as_os_str().as_encoded_bytes();
    suite
        .suffixes
        .iter()
        .any(|suffix| name.ends_with(suffix.as_bytes()))
}

fn test_file(root: &Path, path: &Path, is_regular: bool, error: Option<String>) -> TestFile {
    TestFile {
        name: text::display_name(path.strip_prefix(root).unwrap_or(path).as_os_str()),
        path: path.to_owned(),
        unreadable: error.or_else(|| (!is_regular).then(|| "it is not a regular file".to_owned())),
    }
}

fn missing(path: &Path, error: std::io::Error) -> Diagnostic {
    let siblings = path
        .parent()
        .and_then(|folder| folder.read_dir().ok())
        .into_iter()
        .flatten()
        .flatten();
    let names: Vec<_> = siblings
        .map(|entry| text::display_name(&entry.file_name()))
        .collect();
    let name = text::display_name(path.file_name().unwrap_or_default());
    Diagnostic::io("find", path, error).suggest(&name, names.iter().map(String::as_str))
}
