//! Expanding `*` and `?` in a word.

use std::path::Path;

use glob::{MatchOptions, Pattern};
use harness_model::text;

use super::syntax::Word;

impl Word {
    /// The paths that it matches, sorted; the word itself if it is no glob or matches nothing.
    pub(super) fn expand(&self, cwd: &Path) -> Vec<String> {
        let found = if self.is_glob() {
            self.matches(cwd)
        } else {
            Vec::new()
        };
        if found.is_empty() {
            vec![self.text.clone()]
        } else {
            found
        }
    }

    pub(crate) fn is_glob(&self) -> bool {
        self.wildcards
            .iter()
            .any(|&at| self.text[at..].starts_with(['*', '?']))
    }

    pub(super) fn matches(&self, cwd: &Path) -> Vec<String> {
        let options = MatchOptions {
            require_literal_leading_dot: true,
            ..MatchOptions::new()
        };
        let (mut paths, mut offset) = (vec![String::new()], 0);
        for part in self.text.split_inclusive('/') {
            let name = part.trim_end_matches('/');
            let pattern = self.pattern(name, offset);
            offset += part.len();
            let names_in = |folder: &str| -> Vec<String> {
                let Some(pattern) = &pattern else {
                    return vec![name.to_owned()];
                };
                let entries = cwd
                    .join(text::to_os(folder))
                    .read_dir()
                    .into_iter()
                    .flatten()
                    .flatten();
                entries
                    .map(|entry| text::embed(entry.file_name()))
                    .filter(|name| pattern.matches_with(name, options))
                    .collect()
            };
            let slash = &part[name.len()..];
            let below = |folder: &String| {
                names_in(folder)
                    .iter()
                    .map(|name| format!("{folder}{name}{slash}"))
                    .collect::<Vec<_>>()
            };
            paths = paths.iter().flat_map(below).collect();
        }
        paths.retain(|path| cwd.join(text::to_os(path)).symlink_metadata().is_ok());
        paths.sort();
        paths
    }

    /// The pattern for one part of the path, which begins at `offset`, if it has a wildcard.
    fn pattern(&self, name: &str, offset: usize) -> Option<Pattern> {
        let mut pattern = String::new();
        for (at, c) in name.char_indices() {
            if !self.wildcards.contains(&(offset + at)) {
                pattern += &Pattern::escape(c.encode_utf8(&mut [0; 4]));
            } else if c != '*' || !pattern.ends_with('*') {
                pattern.push(c);
            }
        }
        Pattern::new(&pattern)
            .ok()
            .filter(|_| pattern != Pattern::escape(name))
    }
}
