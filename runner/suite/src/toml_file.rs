//! Reading a TOML file so that every error, the parser's or ours, has its place.

use std::ops::Range;
use std::path::{Path, PathBuf};

use harness_model::{Diagnostic, Place, text};
use serde::de::DeserializeOwned;

/// The largest test, config or expectations file, in bytes.
pub const FILE_LIMIT: u64 = 64 << 20;

pub struct TomlFile {
    pub path: PathBuf,
    pub source: String,
}

impl TomlFile {
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        Ok(Self {
            path: path.to_owned(),
            source: text::read(path, FILE_LIMIT)?,
        })
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Diagnostic> {
        toml::from_str(&self.source).map_err(|error| {
            let message = error.message().trim();
            let diagnostic = self.error(error.span().unwrap_or_default(), message);
            if !message.starts_with("unknown ") {
                return diagnostic;
            }
            // serde words it "unknown field `x`, expected one of `a`, `b`".
            let mut names = message.split('`').skip(1).step_by(2);
            diagnostic.suggest(names.next().unwrap_or_default(), names)
        })
    }

    pub fn place(&self, span: Range<usize>) -> Place {
        Place::in_source(&self.path, &self.source, span)
    }

    /// The places of spans that are in order. The file is read once for all of them.
    pub fn places(&self, spans: impl Iterator<Item = Range<usize>>) -> Vec<Place> {
        let (mut start, mut lines_before) = (0, 0);
        let place = |span: Range<usize>| {
            let rest = &self.source[start..];
            let mut place =
                Place::in_source(&self.path, rest, span.start - start..span.end - start);
            place.line += lines_before;
            lines_before = place.line - 1;
            start += rest[..span.start - start]
                .rfind('\n')
                .map_or(0, |at| at + 1);
            place
        };
        spans.map(place).collect()
    }

    pub fn error(&self, span: Range<usize>, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(message).at(self.place(span))
    }
}
