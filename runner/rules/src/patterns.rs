//! The patterns of rules: those for the names of tests, and signatures.
//!
//! A folder may hold thousands. Compiled, each takes kilobytes, and one automaton for all of them
//! grows with the square of their number. So a pattern is compiled only when it is first needed.

use std::collections::HashMap;
use std::fmt;
use std::sync::OnceLock;

use aho_corasick::AhoCorasick;
use globset::GlobBuilder;
use regex::bytes::{Regex, RegexBuilder};
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Hir, HirKind, Look};

/// An entry of `tests` that begins so is a regular expression, and not a glob.
pub const REGEX_PREFIX: &str = "regex:";

/// A valid regular expression.
#[derive(Clone, Debug)]
struct LazyRegex {
    text: String,
    by_line: bool,
    /// The only text or line that it matches, as most do that a tool wrote. It then needs no compiling.
    only: Option<Box<[u8]>>,
    compiled: OnceLock<Result<Regex, regex::Error>>,
}

impl LazyRegex {
    /// With `by_line`, `^` and `$` match at each line.
    fn parse(text: &str, by_line: bool) -> Result<(Self, Hir), String> {
        let refuse = |error: &dyn fmt::Display| {
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default();
            format!(
                "bad regular expression: {}",
                cause.trim_start_matches("error: ")
            )
        };
        let mut parser = ParserBuilder::new();
        parser.utf8(false).multi_line(by_line).crlf(by_line);
        let tree = parser.build().parse(text).map_err(|error| refuse(&error))?;
        let regex = Self {
            text: text.to_owned(),
            by_line,
            only: only_match(&tree, by_line),
            compiled: OnceLock::new(),
        };
        // Only a counted repetition can make a short text too large to compile.
        if text.len() > 1000 || text.replace(r"\{", "").contains('{') {
            regex.compile().map_err(|error| refuse(&error))?;
        }
        Ok((regex, tree))
    }

    fn compile(&self) -> Result<Regex, regex::Error> {
        let mut builder = RegexBuilder::new(&self.text);
        builder.multi_line(self.by_line).crlf(self.by_line).build()
    }

    fn is_match(&self, text: &str) -> bool {
        if let Some(only) = &self.only {
            let mut parts = text.split(|c| self.by_line && matches!(c, '\r' | '\n'));
            return parts.any(|part| *part.as_bytes() == **only);
        }
        let compiled = self.compiled.get_or_init(|| self.compile());
        (compiled.as_ref()).is_ok_and(|regex| regex.is_match(text.as_bytes()))
    }
}

/// The text in `^text$`.
fn only_match(tree: &Hir, by_line: bool) -> Option<Box<[u8]>> {
    let ends = match by_line {
        true => [Look::StartCRLF, Look::EndCRLF],
        false => [Look::Start, Look::End],
    };
    let HirKind::Concat(parts) = tree.kind() else {
        return None;
    };
    match Vec::from_iter(parts.iter().map(Hir::kind))[..] {
        [
            &HirKind::Look(start),
            HirKind::Literal(text),
            &HirKind::Look(end),
        ] if [start, end] == ends => {
            Some(text.0.clone()).filter(|text| !text.contains(&b'\r') && !text.contains(&b'\n'))
        }
        _ => None,
    }
}

/// The texts of which every match holds each.
fn required_texts(tree: &Hir) -> Vec<Box<[u8]>> {
    match tree.kind() {
        HirKind::Literal(literal) => vec![literal.0.clone()],
        HirKind::Capture(group) => required_texts(&group.sub),
        HirKind::Concat(parts) => parts.iter().flat_map(required_texts).collect(),
        _ => Vec::new(),
    }
}

/// A rule's `signature`.
#[derive(Clone, Debug)]
pub struct Signature(LazyRegex);

impl Signature {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        if text.is_empty() {
            return Err("`signature` is empty; leave it out to accept any failure".into());
        }
        let (regex, tree) = LazyRegex::parse(text, true)?;
        if tree.properties().minimum_len() == Some(0) {
            return Err(
                "this `signature` matches the empty text, and so would excuse any failure; \
                write `\\|` for a plain `|`, or leave the key out to accept any failure"
                    .into(),
            );
        }
        Ok(Self(regex))
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.0.is_match(text)
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.text)
    }
}

/// One entry of `tests`.
#[derive(Clone, Debug)]
pub struct TestPattern {
    /// Texts of which a matching name holds each.
    required: Vec<Box<[u8]>>,
    regex: LazyRegex,
}

impl TestPattern {
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let source = match text.strip_prefix(REGEX_PREFIX) {
            Some("") => return Err("the regular expression is empty; `**` is every test".into()),
            Some(regex) => regex.to_owned(),
            None => glob_as_regex(text)?,
        };
        let (regex, tree) = LazyRegex::parse(&source, false)?;
        Ok(Self {
            required: required_texts(&tree),
            regex,
        })
    }
}

fn glob_as_regex(text: &str) -> Result<String, String> {
    if text.is_empty() || text.starts_with('/') || text.starts_with("./") || text.ends_with('/') {
        return Err(format!(
            "`{text}` can match no test: write a path from the suite's root, such as `usm/**`"
        ));
    }
    let glob = GlobBuilder::new(text).literal_separator(true).build();
    let glob = glob.map_err(|error| format!("bad pattern: {}", error.kind()))?;
    Ok(format!("(?s){}", glob.regex()))
}

/// Finds the patterns that match a name without trying them all. Each is filed under the rarest
/// text that it requires, and one search of the name finds those texts.
#[derive(Clone, Debug, Default)]
pub struct TestPatterns {
    patterns: Vec<TestPattern>,
    keys: Option<AhoCorasick>,
    /// For each key, its patterns. The key of those that require no text is the empty one.
    filed: Vec<Vec<usize>>,
}

impl TestPatterns {
    pub fn new(patterns: Vec<TestPattern>) -> Self {
        let mut uses = HashMap::<&[u8], usize>::new();
        for text in patterns.iter().flat_map(|pattern| &pattern.required) {
            *uses.entry(text).or_default() += 1;
        }
        let mut by_key = HashMap::<&[u8], Vec<usize>>::new();
        for (position, pattern) in patterns.iter().enumerate() {
            let texts = pattern.required.iter().map(|text| &**text);
            let key = texts.min_by_key(|text| (uses[text], usize::MAX - text.len()));
            by_key
                .entry(key.unwrap_or_default())
                .or_default()
                .push(position);
        }
        let (keys, filed): (Vec<_>, _) = by_key.into_iter().unzip();
        let keys = AhoCorasick::new(keys).expect("the files are far smaller than its limit");
        Self {
            keys: Some(keys),
            filed,
            patterns,
        }
    }

    /// The positions of the patterns that match, in order.
    pub fn matches(&self, name: &str) -> Vec<usize> {
        let found = self
            .keys
            .iter()
            .flat_map(|keys| keys.find_overlapping_iter(name));
        let mut keys: Vec<_> = found.map(|found| found.pattern().as_usize()).collect();
        keys.sort_unstable();
        keys.dedup();
        let candidates = keys.into_iter().flat_map(|key| &self.filed[key]).copied();
        let mut matching: Vec<_> = candidates
            .filter(|&at| self.patterns[at].regex.is_match(name))
            .collect();
        matching.sort_unstable();
        matching
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_whole_text_matches_as_its_compiled_regex_does() {
        for by_line in [false, true] {
            let (lazy, _) = LazyRegex::parse(r"^a\.b$", by_line).unwrap();
            assert!(lazy.only.is_some());
            for text in ["a.b", "axb", "a.bc", "x\na.b", "a.b\r\nx", "x\ra.b\n", ""] {
                let wanted = lazy.compile().unwrap().is_match(text.as_bytes());
                assert_eq!(lazy.is_match(text), wanted, "{text:?}");
            }
        }
    }

    fn patterns(texts: impl IntoIterator<Item = impl AsRef<str>>) -> TestPatterns {
        let parse = |text: &str| TestPattern::parse(text).unwrap();
        TestPatterns::new(texts.into_iter().map(|text| parse(text.as_ref())).collect())
    }

    #[test]
    fn the_index_agrees_with_trying_each_glob() {
        let globs = [
            "**", "*", "a", "a/b", "a/*", "**/b", "{a,é}/?", "a[*]", "*/é.t", "[!a]*", "a/**",
        ];
        let index = patterns(globs);
        for name in [
            "a", "aa", "a/b", "c/a/b", "a*", "a/é.t", "é/b", "b", "a/b/c",
        ] {
            let tried = (0..globs.len()).filter(|&at| {
                let glob = GlobBuilder::new(globs[at]).literal_separator(true).build();
                glob.unwrap().compile_matcher().is_match(name)
            });
            assert_eq!(index.matches(name), Vec::from_iter(tried), "{name}");
        }
    }

    #[test]
    fn a_regex_is_searched_for_in_the_name() {
        let index = patterns([r"regex:Fills/[12]$", "regex:^q/(a|b)", "regex:x|Sizes"]);
        assert_eq!(index.matches("q/Sizes/P.Fills/1"), [0, 2]);
        assert_eq!(index.matches("q/b"), [1]);
    }

    #[test]
    fn only_the_patterns_that_may_match_are_compiled() {
        let index = patterns((0..3000).map(|number| format!("usm/memops/*_{number}.test")));
        assert_eq!(index.matches("usm/memops/copy_17.test"), [17]);
        let regexes = index.patterns.iter().map(|pattern| &pattern.regex);
        assert_eq!(regexes.filter(|r| r.compiled.get().is_some()).count(), 1);
    }

    #[test]
    fn a_signature_that_matches_the_empty_text_is_refused() {
        for text in ["n == 0 || p", "a|", ".*", "^$", r"\b", "(error)?", "x{0,3}"] {
            let error = Signature::parse(text).unwrap_err();
            assert!(error.contains("matches the empty text"), "{text}");
        }
        assert!(
            Signature::parse(r"n == 0 \|\| p")
                .unwrap()
                .is_match("n == 0 || p")
        );
        assert!(
            Signature::parse(r"\w{1000}{1000}")
                .unwrap_err()
                .contains("size limit")
        );
    }
}
