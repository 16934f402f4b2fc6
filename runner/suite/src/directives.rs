//! Reading the directives of a test in a `harness.toml` suite.
//!
//! ```text
//! line      = [comment marker] (KEYWORD ":" value | "END.")
//! RUN, DEFINE, REDEFINE, REQUIRES, UNSUPPORTED, XFAIL, MATRIX: a value that ends in "\" goes on
//! in the next directive, which has the same keyword
//! ```

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use harness_model::{Diagnostic, Place};
use regex::Regex;

use crate::script::{Condition, Devices, Line, LineKind, Matrix, Script};
use crate::{Expression, Vocabulary, near_miss, substitution, time_limit};

pub(crate) const KEYWORDS: [&str; 11] = [
    "RUN",
    "REQUIRES",
    "UNSUPPORTED",
    "XFAIL",
    "DEFINE",
    "REDEFINE",
    "ALLOW_RETRIES",
    "MATRIX",
    "DEVICES",
    "EXCLUSIVE",
    "TIMEOUT",
];
const MOST_UNKNOWN_FEATURES: usize = 100;
const MOST_RETRIES: u32 = 1000;

/// A line without its indentation and comment markers.
pub(crate) fn body(line: &str) -> &str {
    let body = line.trim_start_matches(|c: char| {
        c.is_whitespace()
            || [
                '/', '#', ';', '*', '!', '%', '-', '<', '(', '{', '@', '\u{feff}', '\u{200b}',
            ]
            .contains(&c)
    });
    // The markers that are words, or that could also begin a string.
    static OTHER_MARKER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?i-u)^\s*(?:(?:dnl|@?rem|c|'|\.\.|::)\s|"""|''')\s*"#)
            .expect("the pattern is fixed")
    });
    let may_have_one =
        (line.trim_start()).starts_with(['d', 'D', '@', 'r', 'R', 'c', 'C', '\'', '"', '.', ':']);
    let other = may_have_one.then(|| OTHER_MARKER.find(line)).flatten();
    let body = other.map_or(body, |marker| &line[marker.end()..]);
    let marker = &line[..line.len() - body.len()];
    let body = body.trim_end();
    let closed = [
        ("/*", "*/"),
        ("<!--", "-->"),
        ("(*", "*)"),
        ("\"\"\"", "\"\"\""),
        ("'''", "'''"),
    ]
    .into_iter()
    .find_map(|(open, close)| body.strip_suffix(close).filter(|_| marker.contains(open)));
    closed.map_or(body, str::trim_end)
}

/// A keyword and its value, with continuation lines joined.
struct Directive<'a> {
    keyword: &'static str,
    value: String,
    /// For each line: its number, its text, and where its piece begins in it and in `value`.
    pieces: Vec<(usize, &'a str, usize, usize)>,
}

impl Directive<'_> {
    fn place(&self, path: &Path, span: Range<usize>) -> Place {
        let after = self.pieces.partition_point(|piece| piece.3 <= span.start);
        let (number, text, in_line, in_value) = self.pieces[after.saturating_sub(1)];
        let start = in_line + span.start - in_value;
        Place::line(path, number).showing(text, start..start + span.len())
    }

    fn error(&self, path: &Path, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(message).at(self.place(path, 0..self.value.len()))
    }
}

impl Script {
    /// Reads a test whose line ends are `\n`.
    pub fn parse(path: &Path, source: &str, vocabulary: &Vocabulary) -> Result<Self, Diagnostic> {
        let (script, unknown) = Self::parse_with_unknown_features(path, source, vocabulary)?;
        let first = unknown.into_iter().next();
        first.map_or(Ok(script), |(_, error)| Err(error))
    }

    /// As [`Script::parse`], but goes on past unknown features. Returns each with its error.
    pub fn parse_with_unknown_features(
        path: &Path,
        source: &str,
        vocabulary: &Vocabulary,
    ) -> Result<(Self, Vec<(String, Diagnostic)>), Diagnostic> {
        let directives = scan(path, source, vocabulary)?;
        let mut script = Self::default();
        let mut seen = HashSet::new();
        for directive in &directives {
            let single = matches!(directive.keyword, "ALLOW_RETRIES" | "DEVICES" | "TIMEOUT");
            if single && !seen.insert(directive.keyword) {
                return Err(directive.error(path, format!("{} is given twice", directive.keyword)));
            }
            script
                .add(directive)
                .map_err(|message| directive.error(path, message))?;
        }
        // Conditions come last, since they may name the values of a later MATRIX.
        script.settings = script.matrix.features().into_iter().collect();
        let mut unknown = Vec::new();
        for directive in &directives {
            let list: fn(&mut Self) -> &mut Vec<Condition> = match directive.keyword {
                "REQUIRES" => |script| &mut script.requires,
                "UNSUPPORTED" => |script| &mut script.unsupported,
                "XFAIL" => |script| &mut script.xfail,
                _ => continue,
            };
            let conditions = conditions(directive, path, |name, place| {
                // Each error costs a search for the right spelling.
                if unknown.len() < MOST_UNKNOWN_FEATURES {
                    let error = script.check_feature(name, vocabulary).err();
                    unknown.extend(error.map(|error| (name.to_owned(), error.at(place()))));
                }
            })?;
            list(&mut script).extend(conditions);
        }
        if !script.lines.iter().any(|line| line.kind == LineKind::Run) {
            let error = Diagnostic::new("the test has no RUN line").at(Place::file(path));
            let binary = "it holds NUL bytes; if it is UTF-16, save it as UTF-8";
            return Err(error.hint(if source.contains('\0') {
                binary
            } else {
                "a directive starts its line, after any comment marker"
            }));
        }
        Ok((script, unknown))
    }

    fn add(&mut self, directive: &Directive) -> Result<(), String> {
        let value = directive.value.trim();
        let mut add_line = |kind, text: &str| {
            let sources = directive
                .pieces
                .iter()
                .map(|piece| (piece.0, piece.1.to_owned()))
                .collect();
            self.lines.push(Line {
                kind,
                text: text.to_owned(),
                sources,
            });
        };
        match (directive.keyword, value) {
            ("RUN", _) => add_line(LineKind::Run, value),
            ("DEFINE", _) => {
                definition(value).map(|(name, text)| add_line(LineKind::Define(name), text))?
            }
            ("REDEFINE", _) => {
                definition(value).map(|(name, text)| add_line(LineKind::Redefine(name), text))?
            }
            ("MATRIX", _) => add_axis(&mut self.matrix, value)?,
            ("DEVICES", "1") => self.devices = Devices::One,
            ("DEVICES", "2") => self.devices = Devices::Pairs,
            ("DEVICES", "all") => self.devices = Devices::All,
            ("DEVICES", _) => return Err("DEVICES is 1, 2 or all".into()),
            ("EXCLUSIVE", "device") => self.exclusive = true,
            ("EXCLUSIVE", _) => return Err("expected `EXCLUSIVE: device`".into()),
            ("TIMEOUT", _) => self.timeout = Some(time_limit(value.parse().unwrap_or(-1.0))?),
            ("ALLOW_RETRIES", _) => {
                let retries = value
                    .parse()
                    .ok()
                    .filter(|&retries| retries <= MOST_RETRIES);
                self.retries =
                    retries.ok_or(format!("expected a whole number up to {MOST_RETRIES}"))?;
            }
            _ => {}
        }
        Ok(())
    }
}

fn scan<'a>(
    path: &Path,
    source: &'a str,
    vocabulary: &Vocabulary,
) -> Result<Vec<Directive<'a>>, Diagnostic> {
    let mut directives: Vec<Directive> = Vec::new();
    let mut suspects = Vec::new();
    let mut goes_on = false;
    for (number, line) in (1..).zip(source.lines()) {
        if near_miss::is_for_filecheck(line) {
            continue;
        }
        let body = body(line);
        if body == "END." {
            break;
        }
        let found = KEYWORDS
            .iter()
            .find_map(|&keyword| Some((keyword, body.strip_prefix(keyword)?.strip_prefix(':')?)));
        let Some((keyword, value)) = found else {
            suspects.extend(near_miss::find(line, vocabulary).map(|miss| (number, line, miss)));
            continue;
        };
        let value = value.trim_start();
        if !goes_on {
            directives.push(Directive {
                keyword,
                value: String::new(),
                pieces: Vec::new(),
            });
        }
        let Some(directive) = directives.last_mut().filter(|last| last.keyword == keyword) else {
            break;
        };
        let in_line = value.as_ptr() as usize - line.as_ptr() as usize;
        directive
            .pieces
            .push((number, line, in_line, directive.value.len()));
        goes_on = value.ends_with('\\');
        directive
            .value
            .push_str(value.strip_suffix('\\').map_or(value, str::trim_end));
        directive.value.extend(goes_on.then_some(' '));
    }
    // A word that a command names is a FileCheck prefix or the like.
    let commands = directives
        .iter()
        .filter(|_| !suspects.is_empty())
        .filter(|directive| matches!(directive.keyword, "RUN" | "DEFINE" | "MATRIX"));
    let named: HashSet<_> = commands
        .flat_map(|command| command.value.split([' ', '=', ',', '"', '\'']))
        .collect();
    let is_prefix = |word: &str| {
        !KEYWORDS.contains(&word) && word == word.to_uppercase() && named.contains(word)
    };
    if let Some((number, line, miss)) = suspects
        .into_iter()
        .find(|(_, line, miss)| !is_prefix(&line[miss.span.clone()]))
    {
        return Err(miss
            .error
            .at(Place::line(path, number).showing(line, miss.span)));
    }
    match directives.last().filter(|_| goes_on) {
        Some(open) => {
            let end = open.value.trim_end().len();
            let message = format!(
                "this line ends in `\\`, but no {} line continues it",
                open.keyword
            );
            Err(Diagnostic::new(message).at(open.place(path, end.saturating_sub(1)..end + 1)))
        }
        None => Ok(directives),
    }
}

/// Calls `check` with each feature that is named, and the way to its place.
fn conditions(
    directive: &Directive,
    path: &Path,
    mut check: impl FnMut(&str, &dyn Fn() -> Place),
) -> Result<Vec<Condition>, Diagnostic> {
    let mut conditions = Vec::new();
    for item in directive
        .value
        .split(',')
        .map(str::trim)
        .filter(|item| !item.is_empty())
    {
        let start = item.as_ptr() as usize - directive.value.as_ptr() as usize;
        let place =
            |span: Range<usize>| directive.place(path, start + span.start..start + span.end);
        let expression = match item {
            "*" if directive.keyword == "XFAIL" => Expression::Constant(true),
            "*" => {
                return Err(Diagnostic::new("`*` is for XFAIL only")
                    .at(place(0..1))
                    .hint("write `true`"));
            }
            _ => Expression::parse(item)
                .map_err(|error| Diagnostic::new(error.message).at(place(error.span)))?,
        };
        for (name, span) in expression.features() {
            check(name, &|| place(span.clone()));
        }
        conditions.push(Condition {
            expression,
            text: item.to_owned(),
            place: place(0..item.len()),
        });
    }
    if conditions.is_empty() {
        return Err(directive.error(path, format!("{} has no condition", directive.keyword)));
    }
    Ok(conditions)
}

fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_:".contains(c))
}

fn definition(value: &str) -> Result<(String, &str), String> {
    let parts = value
        .split_once('=')
        .map(|(name, text)| (name.trim(), text.trim()));
    let named = |(name, _): &(&str, &str)| {
        name.strip_prefix("%{")
            .and_then(|n| n.strip_suffix('}'))
            .is_some_and(is_name)
    };
    match parts.filter(named) {
        Some((name, _)) if substitution::is_built_in(name) => Err(format!("`{name}` is built in")),
        Some((name, text)) => Ok((name.to_owned(), text)),
        None => Err("expected `%{name} = value`".into()),
    }
}

fn add_axis(matrix: &mut Matrix, value: &str) -> Result<(), String> {
    let parts = value
        .split_once('=')
        .map(|(name, values)| (name.trim(), values));
    let (name, values) = parts
        .filter(|(name, _)| is_name(name))
        .ok_or("expected `name = value, value`")?;
    if substitution::is_built_in(&format!("%{{{name}}}")) {
        return Err(format!(
            "`%{{{name}}}` is built in, so a MATRIX cannot be named `{name}`"
        ));
    }
    if matrix.0.iter().any(|(other, _)| other == name) {
        return Err(format!("there is already a MATRIX named `{name}`"));
    }
    let mut seen = HashSet::new();
    let values: Vec<_> = values
        .trim_end_matches(',')
        .split(',')
        .map(str::trim)
        .collect();
    match values
        .iter()
        .find(|value| value.is_empty() || !seen.insert(**value))
    {
        Some(&"") => return Err(format!("a value of `{name}` is empty")),
        Some(twice) => return Err(format!("`{twice}` is given twice")),
        None => matrix.0.push((
            name.to_owned(),
            values.into_iter().map(str::to_owned).collect(),
        )),
    }
    if matrix.size() > Matrix::LIMIT {
        return Err(format!(
            "the MATRIX lines make more cases than the limit of {}",
            Matrix::LIMIT
        ));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn parse(source: &str) -> Result<Script, Diagnostic> {
        Script::parse(Path::new("a.test"), source, &Vocabulary::new([], []))
    }

    /// The line, and the text that the error points at.
    fn blamed(source: &str) -> (usize, String) {
        let place = parse(source).unwrap_err().place.unwrap();
        (place.line, place.text[place.span.unwrap()].to_owned())
    }

    #[test]
    fn joins_continued_lines_and_stops_only_at_a_real_end() {
        let script =
            parse("// RUN: a \\\n// the BACKEND.\ndnl RUN:  b\n/* RUN: c */\n// END.\n// RUN: d")
                .unwrap();
        let lines: Vec<_> = script
            .lines
            .iter()
            .map(|line| (line.number(), line.text.as_str()))
            .collect();
        assert_eq!(lines, [(1, "a b"), (4, "c")]);
    }

    #[test]
    fn a_directive_is_obeyed_after_any_languages_comment_marker() {
        for marker in [
            "'", "\"\"\"", "@REM", "rem", "c", "C", "dnl\t", "..", "::", "--", "{-",
        ] {
            let script = parse(&format!("{marker} RUN: a\n\"\"\"RUN: b\"\"\"")).unwrap();
            let commands = Vec::from_iter(script.lines.iter().map(|line| &line.text));
            assert_eq!(commands, ["a", "b"], "{marker}");
        }
    }

    #[test]
    fn a_matrix_gives_every_combination() {
        let matrix = parse("# XFAIL: b=y\n# MATRIX: a = 1, 2\n# MATRIX: b = x,y,\n# RUN: :")
            .unwrap()
            .matrix;
        let cases: Vec<_> = (0..matrix.size())
            .filter_map(|index| matrix.case(index))
            .collect();
        assert_eq!(cases, ["a=1,b=x", "a=1,b=y", "a=2,b=x", "a=2,b=y"]);
    }

    #[test]
    fn errors_point_at_their_cause() {
        assert_eq!(
            blamed("# RUN: :\n# REQUIRES: gpu, \\\n# REQUIRES: !level-zero"),
            (3, "level-zero".into())
        );
        assert_eq!(blamed("# XFAIL: gpu & cpu\n# RUN: :"), (1, "&".into()));
        assert_eq!(blamed("# RUN: :\n# TIMEOUT: soon"), (2, "soon".into()));
        assert_eq!(blamed("# RUN: a \\\n# XFAIL: *").0, 1);
        assert_eq!(blamed("# RUN: :\n# REQUIRE: gpu"), (2, "REQUIRE".into()));
    }

    #[test]
    fn a_check_prefix_is_no_near_miss() {
        assert!(parse("# RUN: FileCheck --check-prefixes=A,RUN1 %s\n# RUN1: text").is_ok());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_text_gives_a_script_or_a_place(
            source in r"((# |// |)(RUN|XFAIL|MATRIX|DEFINE|TIMEOUT|Run|END)[:. ]{1,2}[a-c=,%{}é*1 \\]{0,9}\n){0,5}"
        ) {
            match parse(&source) {
                Ok(script) => prop_assert!(script.lines.iter().any(|line| line.kind == LineKind::Run)),
                Err(error) => {
                    let place = error.place.unwrap();
                    prop_assert!(place.line <= source.lines().count());
                    prop_assert!(place.span.is_none_or(|span| place.text.get(span).is_some()));
                }
            }
        }
    }
}
