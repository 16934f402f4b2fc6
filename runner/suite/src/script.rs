//! A test file's directives, once read.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use harness_model::{Diagnostic, Place};

use crate::{Expression, Vocabulary};

#[derive(Debug, Default)]
pub struct Script {
    /// RUN, DEFINE and REDEFINE, in order.
    pub lines: Vec<Line>,
    pub requires: Vec<Condition>,
    pub unsupported: Vec<Condition>,
    pub xfail: Vec<Condition>,
    pub matrix: Matrix,
    /// The features `name=value` of the matrix's cases.
    pub settings: HashSet<String>,
    pub devices: Devices,
    pub exclusive: bool,
    /// Zero is no limit.
    pub timeout: Option<Duration>,
    pub retries: u32,
}

impl Script {
    /// The error for a feature that is neither known nor a setting of one of its cases.
    pub(crate) fn check_feature(&self, name: &str, known: &Vocabulary) -> Result<(), Diagnostic> {
        if known.knows(name) || self.settings.contains(name) {
            return Ok(());
        }
        known.check(name, &self.matrix.features())
    }
}

/// A directive of the script, with its continuation lines joined.
#[derive(Debug)]
pub struct Line {
    pub kind: LineKind,
    pub text: String,
    /// The number and whole text of each line that it came from.
    pub sources: Vec<(usize, String)>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum LineKind {
    Run,
    /// With the name, such as `%{flags}`.
    Define(String),
    Redefine(String),
}

impl Line {
    pub fn number(&self) -> usize {
        self.sources[0].0
    }

    /// Where `part` stands in it; the whole first line if it does not.
    pub fn place_of(&self, path: &Path, part: &str) -> Place {
        let found = self
            .sources
            .iter()
            .find_map(|(number, text)| Some((number, text, text.find(part)?)));
        let (number, text) = &self.sources[0];
        match found {
            Some((number, text, at)) => {
                Place::line(path, *number).showing(text, at..at + part.len())
            }
            None => Place::line(path, *number).showing(text, 0..text.len()),
        }
    }
}

/// One comma-separated item of REQUIRES, UNSUPPORTED or XFAIL.
#[derive(Debug)]
pub struct Condition {
    pub expression: Expression,
    pub text: String,
    pub place: Place,
}

/// How many devices each result is about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Devices {
    #[default]
    One,
    Pairs,
    All,
}

/// The MATRIX lines: each a name and its values.
#[derive(Debug, Default)]
pub struct Matrix(pub Vec<(String, Vec<String>)>);

impl Matrix {
    /// The most cases that one test may have.
    pub(crate) const LIMIT: usize = 1_000_000;

    pub fn size(&self) -> usize {
        self.0
            .iter()
            .fold(1, |size, (_, values)| size.saturating_mul(values.len()))
    }

    /// A case's name, `src=device,dst=host`. The last MATRIX line changes fastest.
    pub fn case(&self, index: usize) -> Option<String> {
        let mut case = String::new();
        let mut stride = self.size();
        for (name, values) in &self.0 {
            stride /= values.len();
            case.extend([name, "=", &values[index / stride % values.len()], ","]);
        }
        case.pop().map(|_comma| case)
    }

    /// The features `name=value` of all cases.
    pub fn features(&self) -> Vec<String> {
        let settings = self
            .0
            .iter()
            .flat_map(|(name, values)| values.iter().map(move |value| (name, value)));
        settings
            .map(|(name, value)| format!("{name}={value}"))
            .collect()
    }
}
