//! A test file's directives, as lit finds them: the first keyword anywhere in a line takes the rest.
//!
//! ```text
//! directive  = "RUN:" text | ("DEFINE:" | "REDEFINE:") "%{" name "}" "=" text
//!            | ("REQUIRES:" | "UNSUPPORTED:" | "XFAIL:") condition { "," condition }
//!            | "ALLOW_RETRIES:" number | "END."
//! ```
//! A text or a condition that ends in `\` goes on in the next directive of its kind.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use harness_model::Place;
use regex::{Captures, Regex, bytes};

use crate::condition::evaluate;

/// What is wrong, and on which line; 0 is the file as a whole.
pub type Fault = (usize, String);

#[derive(Debug, Default)]
pub struct Directives {
    /// RUN, DEFINE and REDEFINE, in order.
    pub script: Vec<Line>,
    pub requires: Vec<Item>,
    pub unsupported: Vec<Item>,
    pub xfail: Vec<Item>,
    pub retries: Option<u32>,
    /// The line of the `END.` after which nothing was read.
    pub end: Option<usize>,
}

/// A directive of the script, with its continuation lines joined.
#[derive(Debug)]
pub struct Line {
    pub keyword: &'static str,
    pub number: usize,
    pub text: String,
}

/// One comma-separated condition.
#[derive(Debug)]
pub struct Item {
    pub line: usize,
    pub text: String,
}

pub(crate) const RUN: &str = "RUN:";
pub(crate) const DEFINE: &str = "DEFINE:";
const REDEFINE: &str = "REDEFINE:";

static KEYWORD: LazyLock<bytes::Regex> = LazyLock::new(|| {
    bytes::Regex::new(r"(?:RUN|XFAIL|REQUIRES|UNSUPPORTED|ALLOW_RETRIES|DEFINE|REDEFINE):|END\.")
        .expect("it is valid")
});

impl Directives {
    /// Whether lit finds a keyword in this line.
    pub fn are_in(line: &str) -> bool {
        KEYWORD.is_match(line.as_bytes())
    }

    pub fn parse(source: &[u8]) -> Result<Self, Fault> {
        let (mut directives, mut rest, mut number) = (Self::default(), source, 1);
        while let Some(found) = KEYWORD.find(rest) {
            number += rest[..found.start()]
                .iter()
                .filter(|&&byte| byte == b'\n')
                .count();
            let after = &rest[found.end()..];
            let length = after.iter().position(|&byte| byte == b'\n');
            let (line, next) = after.split_at(length.unwrap_or(after.len()));
            let line =
                str::from_utf8(line).map_err(|_| (number, "the directive is not UTF-8".into()))?;
            if found.as_bytes() == b"END." && line.trim().is_empty() {
                directives.end = Some(number);
                break;
            }
            directives
                .add(found.as_bytes(), number, line)
                .map_err(|cause| (number, cause))?;
            rest = next;
        }
        directives.check_ends()?;
        Ok(directives)
    }

    pub(crate) fn has_commands(&self) -> bool {
        self.script.iter().any(|line| line.keyword == RUN)
    }

    fn add(&mut self, keyword: &[u8], number: usize, text: &str) -> Result<(), String> {
        match keyword {
            b"RUN:" => self.add_line(RUN, number, text),
            b"DEFINE:" => self.add_line(DEFINE, number, text),
            b"REDEFINE:" => self.add_line(REDEFINE, number, text),
            b"REQUIRES:" => add_items(&mut self.requires, number, text),
            b"UNSUPPORTED:" => add_items(&mut self.unsupported, number, text),
            b"XFAIL:" => add_items(&mut self.xfail, number, text),
            b"ALLOW_RETRIES:" => {
                let retries = text.trim().parse();
                let retries = retries.map_err(|_| "ALLOW_RETRIES: needs a whole number")?;
                match self.retries.replace(retries) {
                    Some(_) => Err("Test has more than one ALLOW_RETRIES lines".into()),
                    None => Ok(()),
                }
            }
            _ => Ok(()),
        }
    }

    fn add_line(&mut self, keyword: &'static str, number: usize, text: &str) -> Result<(), String> {
        let text = with_line_numbers(text.trim_end(), number);
        let open = self.script.last_mut();
        match open.filter(|last| last.keyword == keyword && last.text.ends_with('\\')) {
            Some(last) if keyword == RUN => {
                last.text.pop();
                last.text += &text;
            }
            Some(_) if text.is_empty() => return Err("Substitution's continuation is empty".into()),
            Some(last) => {
                last.text.pop();
                last.text = format!("{} {}", last.text.trim_end(), text.trim_start());
            }
            None => self.script.push(Line {
                keyword,
                number,
                text,
            }),
        }
        match self.script.last() {
            Some(last) if keyword != RUN && !last.text.ends_with('\\') => {
                last.definition().map(drop)
            }
            _ => Ok(()),
        }
    }

    fn check_ends(&self) -> Result<(), Fault> {
        let lines = self
            .script
            .iter()
            .map(|line| (line.keyword, line.number, &line.text));
        let lists = [
            ("XFAIL:", &self.xfail),
            ("REQUIRES:", &self.requires),
            ("UNSUPPORTED:", &self.unsupported),
        ];
        let items = lists.into_iter().filter_map(|(keyword, items)| {
            items.last().map(|item| (keyword, item.line, &item.text))
        });
        match lines.chain(items).find(|(.., text)| text.ends_with('\\')) {
            Some((keyword, line, _)) => Err((
                line,
                format!("Test has unterminated '{keyword}' directive (with '\\')"),
            )),
            None => Ok(()),
        }
    }
}

impl Line {
    /// The name and the value of a DEFINE or a REDEFINE.
    pub(crate) fn definition(&self) -> Result<(&str, &str), String> {
        let parts = self.text.split_once('=');
        let (name, value) = parts.ok_or("Substitution's definition does not contain '='")?;
        let name = name.trim();
        let inner = name
            .strip_prefix("%{")
            .and_then(|rest| rest.strip_suffix('}'));
        let is_well_formed = inner.is_some_and(|inner| {
            inner.starts_with(|c: char| c == '_' || c.is_ascii_alphabetic())
                && inner
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "-_:".contains(c))
        });
        is_well_formed.then_some((name, value.trim())).ok_or_else(|| {
            format!("Substitution name '{name}' is malformed: write `%{{name}}`, of letters, digits, `-`, `_` and `:`")
        })
    }
}

impl Item {
    /// As an XFAIL of the test in `file`.
    pub fn xfail_place(&self, file: &Path) -> Place {
        Place {
            text: format!("XFAIL: {}", self.text),
            ..Place::line(file, self.line)
        }
    }
}

fn add_items(items: &mut Vec<Item>, line: usize, text: &str) -> Result<(), String> {
    let mut parts = text
        .split(',')
        .map(str::trim)
        .filter(|part| !part.is_empty());
    let first_changed = items.len().saturating_sub(1);
    if let Some(open) = items.last_mut().filter(|last| last.text.ends_with('\\')) {
        open.text.pop();
        open.text += parts
            .next()
            .ok_or("the continuation of a condition is empty")?;
    }
    items.extend(parts.map(|part| Item {
        line,
        text: part.to_owned(),
    }));
    let mut whole = items[first_changed..]
        .iter()
        .filter(|item| item.text != "*" && !item.text.ends_with('\\'));
    whole.try_for_each(|item| evaluate(&item.text, &BTreeSet::new()).map(drop))
}

/// Replaces `%(line)`, `%(line+N)` and `%(line-N)`.
fn with_line_numbers(text: &str, number: usize) -> String {
    static LINE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"%\(line(?: *([+-]) *([0-9]{1,30}))?\)").expect("it is valid")
    });
    if !text.contains("%(line") {
        return text.to_owned();
    }
    let shifted = |found: &Captures| {
        let offset: String = found
            .iter()
            .skip(1)
            .flatten()
            .map(|part| part.as_str())
            .collect();
        (number as i128 + offset.parse().unwrap_or(0)).to_string()
    };
    LINE.replace_all(text, shifted).into_owned()
}
