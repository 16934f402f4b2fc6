//! lit's conditions. Unlike ours they have no versions and no `false`, and an unknown name is false.
//!
//! ```text
//! or   = and { "||" and }
//! and  = not { "&&" not }
//! not  = "!" not | "(" or ")" | name
//! name = { letter | digit | "-" | "+" | "=" | "." | "_" | "{{" regex "}}" }+
//! ```

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use fancy_regex::Regex;

/// About where Python's own limit on recursion lies.
const DEPTH_LIMIT: usize = 300;

pub fn evaluate(text: &str, features: &BTreeSet<String>) -> Result<bool, String> {
    read(text, &mut |name| holds(name, features))
}

/// The names and patterns in it, as far as it can be read.
pub fn names(text: &str) -> Vec<String> {
    let mut names = Vec::new();
    let _ = read(text, &mut |name| {
        names.push(name.to_owned());
        Ok(false)
    });
    names
}

type Truth = Result<bool, String>;

fn read(text: &str, holds: &mut dyn FnMut(&str) -> Truth) -> Truth {
    let mut parser = Parser { rest: text, holds };
    let truth = parser.any(0).and_then(|truth| match parser.rest.trim() {
        "" => Ok(truth),
        _ => Err(parser.expected("`&&`, `||` or the end")),
    });
    truth.map_err(|cause| format!("{cause} in the condition `{}`", text.trim()))
}

struct Parser<'a> {
    rest: &'a str,
    holds: &'a mut dyn FnMut(&str) -> Truth,
}

impl Parser<'_> {
    fn take(&mut self, sign: &str) -> bool {
        let rest = self.rest.trim_start().strip_prefix(sign);
        rest.map(|rest| self.rest = rest).is_some()
    }

    fn expected(&self, wanted: &str) -> String {
        match self.rest.split_whitespace().next() {
            Some(found) => format!("expected {wanted}, found `{found}`"),
            None => format!("expected {wanted} at the end"),
        }
    }

    fn any(&mut self, depth: usize) -> Truth {
        let mut truth = self.all(depth)?;
        while self.take("||") {
            truth |= self.all(depth)?;
        }
        Ok(truth)
    }

    fn all(&mut self, depth: usize) -> Truth {
        let mut truth = self.term(depth)?;
        while self.take("&&") {
            truth &= self.term(depth)?;
        }
        Ok(truth)
    }

    fn term(&mut self, depth: usize) -> Truth {
        if depth > DEPTH_LIMIT {
            return Err(format!("more than {DEPTH_LIMIT} levels"));
        }
        if self.take("!") {
            return self.term(depth + 1).map(|truth| !truth);
        }
        if self.take("(") {
            let truth = self.any(depth + 1)?;
            return self
                .take(")")
                .then_some(truth)
                .ok_or_else(|| self.expected("`)`"));
        }
        let start = self.rest.trim_start();
        self.rest = start;
        while let Some((_, rest)) = piece(self.rest) {
            self.rest = rest;
        }
        match &start[..start.len() - self.rest.len()] {
            "" => Err(self.expected("a feature")),
            name => (self.holds)(name),
        }
    }
}

/// Splits off the plain or the braced part with which a name goes on.
fn piece(text: &str) -> Option<(&str, &str)> {
    let length = match text.strip_prefix("{{") {
        Some(inside) => {
            let first = inside.chars().next()?.len_utf8();
            inside[first..].find("}}")? + first + 4
        }
        None => {
            let is_plain = |c: char| c.is_ascii_alphanumeric() || "-+=._".contains(c);
            text.len() - text.trim_start_matches(is_plain).len()
        }
    };
    (length > 0).then(|| text.split_at(length))
}

fn holds(name: &str, features: &BTreeSet<String>) -> Truth {
    if !name.contains("{{") {
        return Ok(name == "true" || features.contains(name));
    }
    let pattern = pattern(name)?;
    let mut all = features.iter().map(String::as_str).chain(["true"]);
    all.try_fold(false, |found, feature| {
        Ok(found
            || pattern
                .is_match(feature)
                .map_err(|error| error.to_string())?)
    })
}

/// Thousands of tests name the same few patterns.
fn pattern(name: &str) -> Result<Arc<Regex>, String> {
    static KNOWN: LazyLock<Mutex<HashMap<String, Arc<Regex>>>> = LazyLock::new(Mutex::default);
    let known = || KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(pattern) = known().get(name) {
        return Ok(pattern.clone());
    }
    let (mut source, mut rest) = (String::new(), name);
    while let Some((part, after)) = piece(rest) {
        source += &match part.strip_prefix("{{") {
            // Python refuses it, and a glob is the likely intent.
            Some(braced) if braced.starts_with(['*', '+', '?']) => {
                return Err(format!("nothing to repeat in `{part}`"));
            }
            Some(braced) => format!("(?:{})", &braced[..braced.len() - 2]),
            None => regex::escape(part),
        };
        rest = after;
    }
    let pattern = Regex::new(&format!(r"\A{source}\z")).map_err(|error| error.to_string())?;
    Ok(known()
        .entry(name.to_owned())
        .or_insert(pattern.into())
        .clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn evaluates_as_lit_does() {
        let features = ["a", "target=x86_64-linux", "driver==5"]
            .map(String::from)
            .into();
        for (text, expected) in [
            ("a && !b", Some(true)),
            ("b || a && false", Some(false)),
            ("target={{.*}}-linux && driver==5", Some(true)),
            ("{{tr.e}}", Some(true)),
            ("driver < 5", None),
            ("true || (", None),
            ("{{a{1}}}", None),
            ("*", None),
        ] {
            assert_eq!(evaluate(text, &features).ok(), expected, "{text}");
        }
    }
}
