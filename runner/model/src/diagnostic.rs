//! What is wrong with an input, as data. The report crate draws it.

use std::fmt;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{Exit, text};

/// A place in a file, with the text of its line so that it can be drawn without the file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Place {
    pub file: String,
    /// From 1; 0 is the file as a whole.
    pub line: usize,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// The bytes of `text` to point at.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub span: Option<Range<usize>>,
}

impl Place {
    /// The longest line that a place keeps.
    const LONGEST_TEXT: usize = 1000;

    pub fn file(path: &Path) -> Self {
        Self {
            file: text::display_path(path),
            ..Self::default()
        }
    }

    pub fn line(path: &Path, line: usize) -> Self {
        Self {
            line,
            ..Self::file(path)
        }
    }

    /// The place of the bytes `span` in a file's whole `source`.
    pub fn in_source(path: &Path, source: &str, span: Range<usize>) -> Self {
        let at = source.floor_char_boundary(span.start);
        let start = source[..at].rfind('\n').map_or(0, |newline| newline + 1);
        let line = source[..start].matches('\n').count() + 1;
        let text = source[start..].lines().next().unwrap_or_default();
        Self::line(path, line).showing(text, at - start..span.end.max(at) - start)
    }

    /// Adds the line's text, and the bytes of it to point at.
    pub fn showing(mut self, text: &str, span: Range<usize>) -> Self {
        if text.len() <= Self::LONGEST_TEXT {
            self.span =
                Some(text.floor_char_boundary(span.start)..text.ceil_char_boundary(span.end));
            self.text = text.to_owned();
        }
        self
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.line {
            0 => write!(f, "{}", self.file),
            line => write!(f, "{}:{line}", self.file),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub message: String,
    pub place: Option<Box<Place>>,
    pub hint: Option<String>,
    /// The status of a command that ends with it.
    pub exit: Exit,
}

impl Diagnostic {
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            place: None,
            hint: None,
            exit: Exit::BadInput,
        }
    }

    /// `cannot read FILE: CAUSE`, and the like.
    pub fn io(action: &str, path: &Path, error: impl fmt::Display) -> Self {
        Self::new(format!(
            "cannot {action} {}: {error}",
            text::display_path(path)
        ))
    }

    /// As [`Diagnostic::io`]. A full disk is the runner's trouble; any other cause lies in the path.
    pub fn unwritable(action: &str, path: &Path, error: io::Error) -> Self {
        let exit = match error.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => {
                Exit::RunnerFault
            }
            _ => Exit::BadInput,
        };
        Self {
            exit,
            ..Self::io(action, path, error)
        }
    }

    pub fn at(self, place: Place) -> Self {
        Self {
            place: Some(Box::new(place)),
            ..self
        }
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self {
            hint: Some(hint.into()),
            ..self
        }
    }

    /// Hints at the candidate that `written` most resembles, if any is close.
    pub fn suggest<'a>(self, written: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        match nearest(written, candidates) {
            Some(name) => self.hint(format!("did you mean `{name}`?")),
            None => self,
        }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(f, "{place}: ")?;
        }
        f.write_str(&self.message)?;
        self.hint.iter().try_for_each(|hint| write!(f, " ({hint})"))
    }
}

impl std::error::Error for Diagnostic {}

/// The candidate closest to `written`, if it is close enough to be a slip of the hand.
pub fn nearest<'a>(
    written: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let written: String = written.to_lowercase().chars().take(100).collect();
    let distance = |name: &str| strsim::osa_distance(&written, &name.to_lowercase());
    let closest = candidates
        .into_iter()
        .map(|name| (distance(name), name))
        .min()?;
    (closest.0 <= (written.len() / 3).max(1)).then_some(closest.1)
}
