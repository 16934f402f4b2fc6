//! Expanding a script's RUN lines for one case and one device.
//!
//! ```text
//! text = { "%%" | name | "%(line" [("+" | "-") number] ")" | if | character }
//! if   = "%if " condition "%{" text "%}" ["%else" "%{" text "%}"]
//! ```
//! The values of the suite's, DEFINE's and MATRIX's names are expanded in turn. Paths are not, and
//! are quoted to fit where they stand, so that one with spaces stays one word.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use harness_model::{Diagnostic, Truth, case_settings, text};

use crate::{Expression, LineKind, Scope, Script, Vocabulary};

/// The most bytes that a test's RUN lines may grow to, and the most expansions that may take.
const GROWTH_LIMIT: usize = 1 << 20;
const DEPTH_LIMIT: usize = 50;
const DEVICE_NAMES: [&str; 5] = ["%{run}", "%{check}", "%{launch}", "%{device}", "%{peer}"];
const OTHER_NAMES: [&str; 7] = [
    "%{pathsep}",
    "%{fs-sep}",
    "%{fs-src-root}",
    "%{fs-tmp-root}",
    "%{s:basename}",
    "%{t:stem}",
    "%basename_t",
];

/// What the substitutions of device lines stand for.
#[derive(Clone, Debug, Default)]
pub struct DeviceWords {
    pub run: String,
    /// The options of `harness check` and `harness launch`.
    pub options: String,
    pub device: String,
    pub peer: String,
}

pub struct Context<'a> {
    pub path: &'a Path,
    /// The folder of `%t`.
    pub scratch: &'a Path,
    pub substitutions: &'a BTreeMap<String, String>,
    pub vocabulary: &'a Vocabulary,
    pub scope: Scope<'a>,
    pub words: &'a DeviceWords,
}

/// A RUN line, ready for the shell.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Expanded {
    pub line: usize,
    pub text: String,
    /// It holds `%{run}` or the like, if only in a branch that was not taken.
    pub names_device: bool,
    /// It holds `%t` or `%T`, if only in such a branch.
    pub names_scratch: bool,
    /// An `%if` in it depends on the device.
    pub asks_about_device: bool,
    /// An `%if` in it could not be decided, so `text` must not be run.
    pub undecided: Option<Diagnostic>,
}

pub(crate) fn is_built_in(name: &str) -> bool {
    DEVICE_NAMES.contains(&name)
        || OTHER_NAMES.contains(&name)
        || matches!(name, "%%" | "%if" | "%else")
        || PathName::strip(name).is_some_and(|(_, rest)| rest.is_empty())
}

pub fn expand(script: &Script, context: &Context) -> Result<Vec<Expanded>, Diagnostic> {
    let mut expander = Expander {
        script,
        context,
        defined: HashMap::new(),
        out: Expanded::default(),
        work: 0,
        doubt: None,
    };
    let mut lines = Vec::new();
    for line in &script.lines {
        let located = |(error, part): Fault| error.at(line.place_of(context.path, &part));
        match &line.kind {
            LineKind::Run => {
                expander.out.line = line.number();
                expander.out.text.reserve(line.text.len() + 64);
                expander.whole(&line.text, 0).map_err(located)?;
                let mut expanded = std::mem::take(&mut expander.out);
                expanded.undecided = expander.doubt.take().map(located);
                lines.push(expanded);
            }
            LineKind::Define(name) | LineKind::Redefine(name) => {
                let exists = expander
                    .named(name)
                    .is_some_and(|(_, rest)| rest.is_empty());
                let problem = match line.kind {
                    LineKind::Define(_) => {
                        exists.then_some("is defined already; REDEFINE changes it")
                    }
                    _ => (!exists).then_some("is not defined yet; DEFINE introduces it"),
                };
                problem.map_or(Ok(()), |problem| {
                    Err(located(fault(format!("`{name}` {problem}"), name)))
                })?;
                expander.defined.insert(name, &line.text);
            }
        }
    }
    Ok(lines)
}

/// An error, and the text that it is about.
type Fault = (Diagnostic, String);

fn fault(message: impl Into<String>, part: &str) -> Fault {
    (Diagnostic::new(message), part.to_owned())
}

struct Expander<'a> {
    script: &'a Script,
    context: &'a Context<'a>,
    defined: HashMap<&'a str, &'a str>,
    out: Expanded,
    work: usize,
    doubt: Option<Fault>,
}

impl<'a> Expander<'a> {
    fn whole(&mut self, text: &str, depth: usize) -> Result<(), Fault> {
        let mut rest = self.until_close(text, depth)?;
        while let Some(after) = rest.strip_prefix("%}") {
            self.out.text.push_str("%}");
            rest = self.until_close(after, depth)?;
        }
        Ok(())
    }

    /// Expands up to the end or an unmatched `%}`, and returns the rest from there.
    fn until_close<'t>(&mut self, mut text: &'t str, depth: usize) -> Result<&'t str, Fault> {
        loop {
            let (literal, rest) = text.split_at(text.find('%').unwrap_or(text.len()));
            self.out.text.push_str(literal);
            self.work += literal.len() + 1;
            if self.work > GROWTH_LIMIT {
                return Err(fault(
                    format!(
                        "substitutions grow past the limit of {} MiB",
                        GROWTH_LIMIT >> 20
                    ),
                    "%",
                ));
            }
            if rest.is_empty() || rest.starts_with("%}") {
                return Ok(rest);
            }
            text = self.substitute(rest, depth)?;
        }
    }

    /// Expands what `text` starts with, and returns the rest.
    fn substitute<'t>(&mut self, text: &'t str, depth: usize) -> Result<&'t str, Fault> {
        if depth > DEPTH_LIMIT {
            let name = text
                .split_inclusive(['}', ' '])
                .next()
                .unwrap_or(text)
                .trim();
            let message = format!(
                "`{name}` refers to itself, or nests deeper than the limit of {DEPTH_LIMIT}"
            );
            return Err(fault(message, name));
        }
        if let Some(rest) = text.strip_prefix("%%") {
            self.out.text.push('%');
            Ok(rest)
        } else if let Some(rest) = text.strip_prefix("%if ") {
            self.branch(rest, depth + 1)
        } else if let Some((value, rest)) = self.named(text) {
            self.whole(value, depth + 1).map(|()| rest)
        } else if let Some(name) = DEVICE_NAMES.iter().find(|name| text.starts_with(**name)) {
            self.device_word(name).map(|()| &text[name.len()..])
        } else if let Some((value, rest)) = self.built_in(text) {
            push_quoted(&mut self.out.text, &value);
            Ok(rest)
        } else if let Some(name) = text
            .starts_with("%{")
            .then(|| text.split_inclusive('}').next())
            .flatten()
        {
            Err(self.unknown(name))
        } else {
            self.out.text.push('%');
            Ok(&text[1..])
        }
    }

    fn named<'t>(&self, text: &'t str) -> Option<(&'a str, &'t str)> {
        let braced = text
            .starts_with("%{")
            .then(|| text.split_inclusive('}').next());
        let defined = braced
            .flatten()
            .and_then(|name| Some((*self.defined.get(name)?, &text[name.len()..])));
        let of_case = || {
            let (name, rest) = text.strip_prefix("%{")?.split_once('}')?;
            let mut settings = case_settings(self.context.scope.case);
            settings
                .find_map(|setting| Some((setting.strip_prefix(name)?.strip_prefix('=')?, rest)))
        };
        // In reverse order, `%clangxx` comes before `%clang`.
        let mut of_suite = self.context.substitutions.iter().rev();
        defined.or_else(of_case).or_else(|| {
            of_suite.find_map(|(name, value)| Some((&**value, text.strip_prefix(&**name)?)))
        })
    }

    fn device_word(&mut self, name: &str) -> Result<(), Fault> {
        let (words, out) = (self.context.words, &mut self.out.text);
        self.out.names_device = true;
        match name {
            "%{run}" => out.push_str(&words.run),
            "%{check}" => out.extend(["harness check ", &words.options]),
            "%{launch}" => {
                out.extend(["harness launch ", &words.options, " "]);
                push_quoted(out, &text::embed(self.context.path));
            }
            "%{device}" => out.push_str(&words.device),
            _ if self.script.devices == crate::Devices::One => {
                return Err(fault(
                    "`%{peer}` needs `DEVICES: 2` or `DEVICES: all`",
                    name,
                ));
            }
            _ => out.push_str(&words.peer),
        }
        Ok(())
    }

    fn built_in<'t>(&mut self, text: &'t str) -> Option<(Cow<'static, str>, &'t str)> {
        let file_name = || text::embed(self.context.path.file_name().unwrap_or_default());
        if let Some(name) = OTHER_NAMES.iter().find(|name| text.starts_with(**name)) {
            let value = match *name {
                "%{pathsep}" => ":".into(),
                "%{fs-sep}" | "%{fs-src-root}" | "%{fs-tmp-root}" => "/".into(),
                _ => file_name().into(),
            };
            return Some((value, &text[name.len()..]));
        }
        if let Some((offset, rest)) = text
            .strip_prefix("%(line")
            .and_then(|rest| rest.split_once(')'))
        {
            let offset = if offset.is_empty() {
                0
            } else {
                offset.replace(' ', "").parse().ok()?
            };
            return Some((
                (self.out.line as i64)
                    .saturating_add(offset)
                    .to_string()
                    .into(),
                rest,
            ));
        }
        let (name, rest) = PathName::strip(text)?;
        self.out.names_scratch |= matches!(name.letter, 't' | 'T');
        let path = match name.letter {
            's' => self.context.path.to_owned(),
            'S' | 'p' => self.context.path.parent()?.to_owned(),
            'T' => self.context.scratch.to_owned(),
            _ => self
                .context
                .scratch
                .join(text::to_os(&(file_name() + ".tmp"))),
        };
        let value = match name.form {
            "real" => text::embed(path.canonicalize().unwrap_or(path)),
            "regex_replacement" => text::embed(path).replace('&', "\\&").replace('@', "\\@"),
            "relative" => text::embed(path).trim_start_matches('/').to_owned(),
            _ => text::embed(path),
        };
        Some((value.into(), rest))
    }

    fn branch<'t>(&mut self, text: &'t str, depth: usize) -> Result<&'t str, Fault> {
        let (condition, rest) = text
            .split_once("%{")
            .ok_or_else(|| fault("this `%if` has no `%{`", "%if"))?;
        let condition = condition.trim();
        let expression =
            Expression::parse(condition).map_err(|error| fault(error.message, condition))?;
        for (name, _) in expression.features() {
            let checked = self.script.check_feature(name, self.context.vocabulary);
            checked.map_err(|error| (error, name.into()))?;
        }
        self.out.asks_about_device |= expression.asks_about_device(self.context.vocabulary);
        let truth = expression.evaluate(self.context.scope);
        if let Truth::Unknown(doubt) = &truth {
            self.doubt = Some(fault(
                format!("cannot decide this `%if`: {doubt}"),
                condition,
            ));
        }
        let rest = self.block(rest, truth.is_true(), depth)?;
        let Some(otherwise) = rest.trim_start().strip_prefix("%else") else {
            return Ok(rest);
        };
        let otherwise = otherwise.trim_start().strip_prefix("%{");
        self.block(
            otherwise.ok_or_else(|| fault("this `%else` has no `%{`", "%else"))?,
            truth.is_false(),
            depth,
        )
    }

    /// A branch that is not taken is expanded all the same, so that its mistakes show everywhere.
    fn block<'t>(&mut self, text: &'t str, taken: bool, depth: usize) -> Result<&'t str, Fault> {
        let (start, doubt) = (self.out.text.len(), self.doubt.clone());
        let rest = self.until_close(text, depth)?.strip_prefix("%}");
        if !taken {
            self.out.text.truncate(start);
            self.doubt = doubt;
        }
        rest.ok_or_else(|| fault("this `%if` has no closing `%}`", "%if"))
    }

    fn unknown(&self, name: &str) -> Fault {
        let of_matrix: Vec<_> = self
            .script
            .matrix
            .0
            .iter()
            .map(|(name, _)| format!("%{{{name}}}"))
            .collect();
        let known = (DEVICE_NAMES.into_iter().chain(OTHER_NAMES))
            .chain(self.defined.keys().copied())
            .chain(
                self.context
                    .substitutions
                    .keys()
                    .chain(&of_matrix)
                    .map(String::as_str),
            );
        let error = Diagnostic::new(format!("unknown substitution `{name}`"))
            .hint("write `%%` for a plain `%`");
        (error.suggest(name, known), name.to_owned())
    }
}

/// `%s`, `%/t`, `%:S`, `%{s:real}`, `%{/t:regex_replacement}` and their kin.
struct PathName {
    letter: char,
    form: &'static str,
}

impl PathName {
    fn strip(text: &str) -> Option<(Self, &str)> {
        let (opening, rest) = ["%{/", "%{", "%/", "%:", "%"]
            .iter()
            .find_map(|o| Some((*o, text.strip_prefix(o)?)))?;
        let letter = rest
            .chars()
            .next()
            .filter(|letter| "sSptT".contains(*letter))?;
        let rest = &rest[1..];
        if !opening.starts_with("%{") {
            return Some((
                Self {
                    letter,
                    form: if opening == "%:" { "relative" } else { "" },
                },
                rest,
            ));
        }
        ["real", "regex_replacement"].into_iter().find_map(|form| {
            Some((
                Self { letter, form },
                rest.strip_prefix(':')?
                    .strip_prefix(form)?
                    .strip_prefix('}')?,
            ))
        })
    }
}

/// Appends `value` so that the shell reads it back, whichever quotes are open in `line`.
fn push_quoted(line: &mut String, value: &str) {
    let quoted = text::quote(value);
    if quoted == value {
        return line.push_str(value);
    }
    let mut open = None;
    let mut characters = line.chars();
    while let Some(c) = characters.next() {
        match (open, c) {
            (None | Some('"'), '\\') => _ = characters.next(),
            (None, '"' | '\'') => open = Some(c),
            _ if open == Some(c) => open = None,
            _ => {}
        }
    }
    match open {
        None => line.push_str(&quoted),
        Some('"') => line.push_str(&value.replace('\\', "\\\\").replace('"', "\\\"")),
        Some(_) => line.push_str(&quoted[1..quoted.len() - 1]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expanded(source: &str) -> Result<Vec<String>, Diagnostic> {
        let (path, vocabulary) = (Path::new("/my dir/a.test"), Vocabulary::new([], []));
        let script = Script::parse(path, source, &vocabulary)?;
        let suite = [("%cc", "gcc"), ("%ccx", "g++ %{pathsep}")]
            .map(|(name, value)| (name.into(), value.into()));
        let context = Context {
            path,
            scratch: Path::new("/tmp"),
            substitutions: &suite.into(),
            vocabulary: &vocabulary,
            scope: Scope {
                features: &["linux".into()].into(),
                device: None,
                case: Some("n=7"),
            },
            words: &DeviceWords::default(),
        };
        Ok(expand(&script, &context)?
            .into_iter()
            .map(|line| line.text)
            .collect())
    }

    #[test]
    fn paths_stay_one_word_inside_any_quotes() {
        let lines = expanded(r#"RUN: %s.o "%S/x" '%S' %t %basename_t %%s %d %(line+1)"#).unwrap();
        assert_eq!(
            lines,
            [r#"'/my dir/a.test'.o "/my dir/x" '/my dir' /tmp/a.test.tmp a.test %s %d 2"#]
        );
    }

    #[test]
    fn definitions_are_read_where_they_are_used() {
        let source = "DEFINE: %{a} = 1\nDEFINE: %{b} = %ccx %{a}\nRUN: %{b}\nREDEFINE: %{a} = %{n}\nRUN: %{b}";
        assert_eq!(expanded(source).unwrap(), ["g++ : 1", "g++ : 7"]);
    }

    #[test]
    fn branches_nest() {
        let source =
            "RUN: a %if linux %{b %if gpu %{c%} %else %{d%}%} %else %{e%} f %if cuda %{g%}";
        assert_eq!(expanded(source).unwrap(), ["a b d f "]);
    }

    #[test]
    fn mistakes_show_even_in_a_branch_not_taken() {
        let error = |source: &str| expanded(source).unwrap_err().to_string();
        assert!(error("RUN: %if gpu %{ %{chek} %}").ends_with("(did you mean `%{check}`?)"));
        assert!(error("DEFINE: %{a} = %{a}\nRUN: %{a}").contains("refers to itself"));
        let doubling: String = (1..40)
            .map(|n| format!("DEFINE: %{{a{n}}} = %{{a{0}}}%{{a{0}}}\n", n - 1))
            .collect();
        assert!(
            error(&format!("DEFINE: %{{a0}} =\n{doubling}RUN: %{{a39}}"))
                .contains("limit of 1 MiB")
        );
    }
}
