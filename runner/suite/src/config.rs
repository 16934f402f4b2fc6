//! `harness.toml`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use harness_model::{Diagnostic, Place, text};
use serde::Deserialize;
use toml::Spanned;

use crate::expression::is_feature_character;
use crate::program::WrittenProgram;
use crate::{Expression, OutputRules, ProgramTable, TomlFile, Vocabulary, substitution};

/// The file that marks a suite's root.
pub const CONFIG: &str = "harness.toml";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Written {
    name: Option<Spanned<String>>,
    suffixes: Option<Spanned<Vec<String>>>,
    excludes: Vec<Spanned<String>>,
    features: Vec<Spanned<String>>,
    known_features: Vec<Spanned<String>>,
    timeout: Option<Spanned<f64>>,
    build_timeout: Option<Spanned<f64>>,
    expectations: Option<Spanned<PathBuf>>,
    inventory: Option<String>,
    recover: Option<String>,
    skip_status: Option<Spanned<i64>>,
    skip_output: Option<Spanned<String>>,
    fail_output: Option<Spanned<String>>,
    requires: Option<Spanned<String>>,
    detect: BTreeMap<Spanned<String>, String>,
    substitutions: BTreeMap<Spanned<String>, String>,
    environment: BTreeMap<Spanned<String>, String>,
    program: Vec<WrittenProgram>,
}

#[derive(Debug)]
pub struct Suite {
    pub root: PathBuf,
    pub name: String,
    /// A fingerprint of the config's text.
    pub digest: String,
    pub suffixes: Vec<String>,
    pub excludes: GlobSet,
    pub features: BTreeSet<String>,
    pub known_features: BTreeSet<String>,
    /// Zero is no limit.
    pub timeout: Duration,
    pub build_timeout: Option<Duration>,
    pub expectations: Option<PathBuf>,
    pub inventory: Option<String>,
    pub recover: Option<String>,
    pub output_rules: Arc<OutputRules>,
    pub requires: Option<Requirement>,
    pub detect: BTreeMap<String, String>,
    pub substitutions: BTreeMap<String, String>,
    pub environment: BTreeMap<String, String>,
    pub programs: Vec<Arc<ProgramTable>>,
}

/// The condition for the whole suite.
#[derive(Debug)]
pub struct Requirement {
    pub expression: Expression,
    pub text: String,
    pub place: Place,
}

/// A number of seconds as a limit.
pub fn time_limit(seconds: f64) -> Result<Duration, String> {
    Duration::try_from_secs_f64(seconds)
        .map_err(|_| "expected a number of seconds, or 0 for no limit".into())
}

impl Suite {
    pub fn load(root: &Path) -> Result<Self, Diagnostic> {
        Self::of_file(root, TomlFile::read(&root.join(CONFIG))?)
    }

    /// A suite with no config, and so with every default.
    pub(crate) fn bare(root: &Path, name: String) -> Result<Self, Diagnostic> {
        let file = TomlFile {
            path: root.join(CONFIG),
            source: String::new(),
        };
        Ok(Self {
            name,
            ..Self::of_file(root, file)?
        })
    }

    fn of_file(root: &Path, file: TomlFile) -> Result<Self, Diagnostic> {
        let written: Written = file.parse()?;
        written.check(&file)?;
        let limit = |seconds: Option<Spanned<f64>>| {
            let limit = seconds
                .map(|s| time_limit(*s.get_ref()).map_err(|cause| file.error(s.span(), cause)));
            limit.transpose()
        };
        let words =
            |names: Vec<Spanned<String>>| names.into_iter().map(Spanned::into_inner).collect();
        let table = |table: BTreeMap<Spanned<String>, String>| {
            table
                .into_iter()
                .map(|(key, value)| (key.into_inner(), value))
                .collect()
        };
        let output_rules = written.output_rules(&file)?.into();
        let folder_name = || text::display_name(root.file_name().unwrap_or("suite".as_ref()));
        let mut suite = Self {
            root: root.to_owned(),
            output_rules,
            name: written.name.map_or_else(folder_name, Spanned::into_inner),
            digest: text::digest(file.source.as_bytes()),
            suffixes: written
                .suffixes
                .map_or(vec![".test".into()], Spanned::into_inner),
            excludes: excludes(&written.excludes, &file)?,
            features: words(written.features),
            known_features: words(written.known_features),
            timeout: limit(written.timeout)?.unwrap_or(DEFAULT_TIMEOUT),
            build_timeout: limit(written.build_timeout)?,
            expectations: written
                .expectations
                .map(|folder| root.join(folder.get_ref())),
            inventory: written.inventory,
            recover: written.recover,
            requires: None,
            detect: table(written.detect),
            substitutions: table(written.substitutions),
            environment: table(written.environment),
            programs: written
                .program
                .into_iter()
                .map(|program| program.check(&file))
                .collect::<Result<_, _>>()?,
        };
        suite.requires = written
            .requires
            .map(|text| suite.requirement(text, &file))
            .transpose()?;
        Ok(suite)
    }

    /// Every feature that the config names, true or not.
    pub fn feature_names(&self) -> impl Iterator<Item = String> {
        self.features
            .iter()
            .chain(&self.known_features)
            .chain(self.detect.keys())
            .cloned()
    }

    fn requirement(
        &self,
        text: Spanned<String>,
        file: &TomlFile,
    ) -> Result<Requirement, Diagnostic> {
        let place = file.place(text.span());
        let expression = Expression::parse(text.get_ref())
            .map_err(|error| file.error(text.span(), error.message))?;
        let vocabulary = Vocabulary::new(self.feature_names(), []);
        for (name, _) in expression.features() {
            vocabulary
                .check(name, &[])
                .map_err(|error| error.at(place.clone()))?;
            if vocabulary.is_about_a_device(name.trim_start_matches("any-device-is-")) {
                let message = format!(
                    "`requires` is decided before any device is probed, so it cannot name `{name}`"
                );
                return Err(Diagnostic::new(message)
                    .at(place)
                    .hint("use REQUIRES in the tests"));
            }
        }
        Ok(Requirement {
            expression,
            text: text.into_inner(),
            place,
        })
    }
}

impl Written {
    fn output_rules(&self, file: &TomlFile) -> Result<OutputRules, Diagnostic> {
        let pattern = |text: &Spanned<String>| match regex::bytes::Regex::new(text.get_ref()) {
            Ok(regex) if regex.is_match(b"") => Err(file.error(
                text.span(),
                "this matches the empty text, and so any output",
            )),
            compiled => compiled.map_err(|error| file.error(text.span(), error.to_string())),
        };
        let status = |status: &Spanned<i64>| match *status.get_ref() {
            code @ 1..=255 => Ok(code as i32),
            _ => Err(file.error(status.span(), "expected an exit status from 1 to 255")),
        };
        Ok(OutputRules {
            skip_status: self.skip_status.as_ref().map(status).transpose()?,
            skip_output: self.skip_output.as_ref().map(pattern).transpose()?,
            fail_output: self.fail_output.as_ref().map(pattern).transpose()?,
        })
    }

    fn check(&self, file: &TomlFile) -> Result<(), Diagnostic> {
        let require = |holds: bool, span, message: &str| {
            if holds {
                Ok(())
            } else {
                Err(file.error(span, message))
            }
        };
        if let Some(name) = &self.name {
            require(
                !name.get_ref().trim().is_empty(),
                name.span(),
                "the name is empty",
            )?;
        }
        if let Some(suffixes) = &self.suffixes {
            let usable = |suffix: &String| !suffix.is_empty() && !suffix.contains(['*', '/', ' ']);
            let holds = !suffixes.get_ref().is_empty() && suffixes.get_ref().iter().all(usable);
            require(
                holds,
                suffixes.span(),
                "expected endings of file names, such as [\".test\"]",
            )?;
        }
        for name in self
            .features
            .iter()
            .chain(&self.known_features)
            .chain(self.detect.keys())
        {
            let holds =
                !name.get_ref().is_empty() && name.get_ref().chars().all(is_feature_character);
            require(
                holds,
                name.span(),
                "a feature's name is made of letters, digits and - + = . _",
            )?;
        }
        for key in self.substitutions.keys() {
            let name = key.get_ref();
            require(
                name.len() > 1 && name.starts_with('%'),
                key.span(),
                "a substitution is named like \"%{build}\"",
            )?;
            require(
                !substitution::is_built_in(name),
                key.span(),
                "this substitution is built in",
            )?;
        }
        for (key, value) in &self.environment {
            let holds = !key.get_ref().is_empty()
                && !key.get_ref().contains(['=', '\0'])
                && !value.contains('\0');
            require(holds, key.span(), "this cannot be an environment variable")?;
        }
        Ok(())
    }
}

fn excludes(patterns: &[Spanned<String>], file: &TomlFile) -> Result<GlobSet, Diagnostic> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let glob = GlobBuilder::new(pattern.get_ref().trim_end_matches('/'))
            .literal_separator(true)
            .build();
        set.add(glob.map_err(|error| file.error(pattern.span(), error.to_string()))?);
    }
    set.build()
        .map_err(|error| Diagnostic::new(error.to_string()).at(Place::file(&file.path)))
}
