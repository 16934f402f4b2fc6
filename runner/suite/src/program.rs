//! The `[[program]]` tables of `harness.toml`, and the files that they name.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use harness_model::{Diagnostic, Place, text};
use serde::{Deserialize, Serialize};
use toml::Spanned;

use crate::{Condition, Expression, TomlFile};

/// How a test program lists, selects and reports its cases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "&str")]
pub enum ProgramFormat {
    GoogleTest,
    Catch2,
    OpenClCts,
    Piglit,
    CTest,
}

impl ProgramFormat {
    const NAMES: [(Self, &str); 5] = [
        (Self::GoogleTest, "googletest"),
        (Self::Catch2, "catch2"),
        (Self::OpenClCts, "opencl-cts"),
        (Self::Piglit, "piglit"),
        (Self::CTest, "ctest"),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].1
    }

    /// Whether a path that a glob found can be a program of this format. A program that has lost
    /// its permission to run is one, so that it is reported.
    fn fits(self, path: &Path) -> bool {
        match self {
            Self::CTest => path.is_dir(),
            Self::Piglit => !path.is_dir(),
            _ => !path.is_dir() && is_program(path).unwrap_or(true),
        }
    }
}

fn is_program(path: &Path) -> std::io::Result<bool> {
    const ELF_OBJECT: u8 = 1;
    let mut head = Vec::new();
    File::open(path)?.take(17).read_to_end(&mut head)?;
    Ok(path.metadata()?.permissions().mode() & 0o111 != 0
        || head.starts_with(b"#!")
        || head.starts_with(b"\x7fELF") && head.last() != Some(&ELF_OBJECT))
}

impl FromStr for ProgramFormat {
    type Err = String;

    fn from_str(written: &str) -> Result<Self, String> {
        let found = Self::NAMES
            .iter()
            .find(|(_, name)| written.trim().eq_ignore_ascii_case(name));
        found.map(|(format, _)| *format).ok_or_else(|| {
            let names = Self::NAMES.map(|(_, name)| name).join(", ");
            format!("there is no format `{written}`; there are {names}")
        })
    }
}

impl TryFrom<String> for ProgramFormat {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        written.parse()
    }
}

impl From<ProgramFormat> for &str {
    fn from(format: ProgramFormat) -> Self {
        format.name()
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct WrittenProgram {
    path: Spanned<String>,
    format: ProgramFormat,
    name: Option<Spanned<String>>,
    #[serde(default)]
    args: Vec<String>,
    requires: Option<Spanned<String>>,
    runner: Option<Spanned<String>>,
}

/// One `[[program]]` table.
#[derive(Debug)]
pub struct ProgramTable {
    pub format: ProgramFormat,
    pub arguments: Vec<String>,
    pub requires: Option<Condition>,
    /// The program that runs piglit's files: a path from the root, or a name on the PATH.
    pub runner: Option<String>,
    /// Where its `path` is written.
    pub place: Place,
    pattern: String,
    name: Option<String>,
}

/// A file or folder that a table names.
#[derive(Clone, Debug)]
pub struct FoundProgram {
    /// What the names of its cases begin with.
    pub name: String,
    /// It does not exist if the table's `path` matches nothing.
    pub path: PathBuf,
    pub table: Arc<ProgramTable>,
}

impl WrittenProgram {
    pub(crate) fn check(self, file: &TomlFile) -> Result<Arc<ProgramTable>, Diagnostic> {
        let pattern = self.path.get_ref().trim().trim_end_matches('/');
        glob::Pattern::new(pattern).map_err(|error| file.error(self.path.span(), error.msg))?;
        if let Some(runner) = self
            .runner
            .as_ref()
            .filter(|_| self.format != ProgramFormat::Piglit)
        {
            return Err(file.error(runner.span(), "only piglit's tests have a `runner`"));
        }
        if let Some(name) = self
            .name
            .as_ref()
            .filter(|name| name.get_ref().trim().is_empty())
        {
            return Err(file.error(name.span(), "the name is empty"));
        }
        let condition = |text: Spanned<String>| {
            // As in REQUIRES, a comma separates conditions that must all hold.
            let all = text.get_ref().split(',').map(Expression::parse);
            let all = all
                .collect::<Result<_, _>>()
                .map_err(|error| file.error(text.span(), error.message))?;
            Ok::<_, Diagnostic>(Condition {
                expression: Expression::All(all),
                place: file.place(text.span()),
                text: text.into_inner(),
            })
        };
        Ok(Arc::new(ProgramTable {
            format: self.format,
            arguments: self.args,
            requires: self.requires.map(condition).transpose()?,
            runner: self.runner.map(Spanned::into_inner),
            place: file.place(self.path.span()),
            pattern: pattern.to_owned(),
            name: self.name.map(|name| name.get_ref().trim().to_owned()),
        }))
    }
}

impl FoundProgram {
    /// A program that the command line names, with no config.
    pub fn alone(path: PathBuf, format: ProgramFormat) -> Self {
        let table = ProgramTable {
            format,
            arguments: Vec::new(),
            requires: None,
            runner: None,
            place: Place::file(&path),
            pattern: String::new(),
            name: None,
        };
        Self {
            name: file_name(&path),
            path,
            table: table.into(),
        }
    }

    /// All that `table` names below `root`. Each is called by its path from the last folder that
    /// the pattern spells out, which is mostly just the file's name. piglit's files always go by that.
    pub(crate) fn all(table: &Arc<ProgramTable>, root: &Path) -> Vec<Self> {
        let is_literal = |part: &Path| !part.to_string_lossy().contains(['*', '?', '[']);
        let pattern = Path::new(&table.pattern);
        let written: PathBuf = root.join(pattern).components().collect();
        let found = |name, path| Self {
            name,
            path,
            table: table.clone(),
        };
        let whole = || {
            found(
                table.name.clone().unwrap_or_else(|| file_name(&written)),
                written.clone(),
            )
        };
        if is_literal(pattern) {
            return vec![whole()];
        }
        let base = root.join(
            pattern
                .ancestors()
                .find(|part| is_literal(part))
                .unwrap_or(pattern),
        );
        let escaped = Path::new(&glob::Pattern::escape(&root.to_string_lossy())).join(pattern);
        let matches = glob::glob(&escaped.to_string_lossy()).into_iter().flatten();
        // A folder that cannot be searched is reported as a program that cannot be read.
        let paths = matches.filter_map(|path| match path {
            Ok(path) => table.format.fits(&path).then_some(path),
            Err(error) => Some(error.path().to_owned()),
        });
        let named = |path: PathBuf| {
            let own = match table.format {
                ProgramFormat::Piglit => file_name(&path),
                _ => text::display_name(path.strip_prefix(&base).unwrap_or(&path).as_os_str()),
            };
            found(
                table
                    .name
                    .as_ref()
                    .map_or(own.clone(), |name| format!("{name}/{own}")),
                path,
            )
        };
        let all: Vec<_> = paths.map(named).collect();
        if all.is_empty() { vec![whole()] } else { all }
    }
}

fn file_name(path: &Path) -> String {
    let path = if path.ends_with("..") {
        &path.canonicalize().unwrap_or(path.to_owned())
    } else {
        path
    };
    text::display_name(path.file_name().unwrap_or(path.as_os_str()))
}
