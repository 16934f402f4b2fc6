//! Lists of known failures, turned into rules: Mesa's fails, flakes and skips, and hip-tests'
//! `DisabledTests`. The comment above a group of names becomes the reason of its rule.

use std::borrow::Cow;
use std::path::Path;
use std::sync::LazyLock;

use harness_model::{Diagnostic, Place, Verdict, text};
use harness_rules::{Expectations, REGEX_PREFIX, RuleOutcome};
use harness_suite::TomlFile;
use regex::{Captures, Regex};
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, value};

use crate::entry::End;
use crate::programs::deqp;
use crate::{Naming, pattern};

/// One list.
#[derive(Debug)]
pub struct KnownFailures {
    file: String,
    groups: Vec<Group>,
    /// The lines that give no rule.
    pub warnings: Vec<Diagnostic>,
}

/// Where the rules apply.
#[derive(Clone, Debug, Default)]
pub struct RuleOptions {
    pub naming: Naming,
    /// A condition, as in a rule's `when`.
    pub when: Option<String>,
}

/// Neighbouring names with one outcome, condition and comment.
#[derive(Debug)]
struct Group {
    outcome: RuleOutcome,
    when: String,
    comment: String,
    cases: Vec<Cases>,
}

/// The cases that one line of a list means. They are named without their program.
#[derive(Debug)]
enum Cases {
    Named(String),
    /// A regular expression that is searched for.
    Matching(String),
    /// A finished entry of `tests`, for piglit's files, each of which is a program.
    OfPiglit(String),
}

impl KnownFailures {
    /// `None` if the file is no list. Mesa's lists are told by their names, since a list of flakes
    /// looks like one of skips.
    pub(crate) fn read(path: &Path, text: &str) -> Result<Option<Self>, Diagnostic> {
        let name = text::display_name(path.file_name().unwrap_or_default());
        let stem = name.strip_suffix(".txt").unwrap_or_default();
        let is = |kind: &str| stem.split(['-', '_', '.']).any(|word| word == kind);
        let mut list = Self {
            file: name.clone(),
            groups: Vec::new(),
            warnings: Vec::new(),
        };
        static DISABLED: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#"(?m)(?:^|[{,])\s*"DisabledTests"\s*:\s*\["#));
        if let Some(found) = DISABLED.find(text) {
            list.read_disabled(path, text, found.end())?;
        } else if is("flakes") {
            list.read_mesa(path, text, Some(RuleOutcome::Flaky))?;
        } else if is("skips") {
            list.read_mesa(path, text, Some(RuleOutcome::Skip))?;
        } else if is("fails") {
            list.read_mesa(path, text, None)?;
        } else {
            return Ok(None);
        }
        Ok(Some(list))
    }

    fn add(&mut self, outcome: RuleOutcome, when: &str, comment: &str, cases: Cases) {
        let neighbours = self.groups.iter_mut().rev();
        let mut neighbours = neighbours.take_while(|g| g.comment == comment && g.when == when);
        match neighbours.find(|group| group.outcome == outcome) {
            Some(group) => group.cases.push(cases),
            None => self.groups.push(Group {
                outcome,
                when: when.to_owned(),
                comment: comment.to_owned(),
                cases: vec![cases],
            }),
        }
    }

    /// With an `outcome`, each line is a regular expression. Without, it is `name,Status`.
    fn read_mesa(
        &mut self,
        path: &Path,
        text: &str,
        outcome: Option<RuleOutcome>,
    ) -> Result<(), Diagnostic> {
        let summed_up = deqp::files_with_subtests(text);
        let (mut comment, mut in_comment) = (String::new(), false);
        for (number, line) in (1..).zip(text.lines().map(str::trim)) {
            let remark = |message: &str| {
                Diagnostic::new(message).at(Place::line(path, number).showing(line, 0..line.len()))
            };
            let remark_text = line.strip_prefix('#');
            if line.is_empty() || remark_text.is_some() && !in_comment {
                comment.clear();
            }
            in_comment = remark_text.is_some();
            if let Some(words) = remark_text {
                comment.extend([words.trim_start_matches('#'), " "]);
            } else if line.is_empty() {
            } else if let Some(outcome) = outcome {
                // deqp-runner takes a dot as itself in a line with no other special character.
                let is_plain = !line.contains(|c| r"*+?()[]{}|^$\".contains(c));
                let regex = if is_plain {
                    line.replace('.', r"\.")
                } else {
                    line.into()
                };
                if regex_syntax::parse(&regex).is_err() {
                    return Err(remark("this is not a valid regular expression"));
                }
                let cases = match deqp::piglit_parts(&regex) {
                    Some((file, subtest)) => {
                        let name = subtest
                            .map_or(file.replace('$', r"\.cl/"), |s| format!(r"{file}\.cl/{s}"));
                        Cases::OfPiglit(format!("{REGEX_PREFIX}^{name}"))
                    }
                    None => Cases::Matching(regex),
                };
                self.add(outcome, "", &comment, cases);
            } else {
                let row = deqp::row(line).and_then(|row| Some((row.0, deqp::meaning(row.1)?)));
                let (name, meaning) = row.ok_or_else(|| remark("expected `name,Status`"))?;
                let outcome = match meaning {
                    (Verdict::Fail, End::Crash(_)) => RuleOutcome::Crash,
                    (Verdict::Fail | Verdict::XFail | Verdict::Unresolved, _) => RuleOutcome::Fail,
                    (Verdict::Timeout, _) => RuleOutcome::Timeout,
                    (Verdict::FlakyPass, _) => RuleOutcome::Flaky,
                    _ => {
                        self.warnings
                            .push(remark("this is no failure, so it needs no rule"));
                        continue;
                    }
                };
                let cases = match deqp::piglit_parts(name) {
                    None => Cases::Named(name.to_owned()),
                    Some((file, None)) if summed_up.contains(file) => continue,
                    Some((file, subtest)) => {
                        // deqp-runner writes a subtest's commas as hyphens.
                        let subtest =
                            subtest.map_or("**".into(), |s| glob(s).replace("- ", "[-,] "));
                        Cases::OfPiglit(format!("{}.cl/{subtest}", glob(file)))
                    }
                };
                self.add(outcome, "", &comment, cases);
            }
        }
        Ok(())
    }

    /// Reads the array that begins at byte `start`. hip-tests pass the file through the C
    /// preprocessor, with the GPU's architecture defined, and write comments as entries.
    fn read_disabled(&mut self, path: &Path, text: &str, start: usize) -> Result<(), Diagnostic> {
        static TOKEN: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#""(?:[^"\\\n]|\\.)*"|#.*|//.*|\]"#));
        let (mut conditions, mut comment) = (Vec::<String>::new(), String::new());
        for token in TOKEN.find_iter(&text[start..]) {
            let span = start + token.start()..start + token.end();
            let refuse = |message| Diagnostic::new(message).at(Place::in_source(path, text, span));
            let token = token.as_str();
            if token == "]" {
                return Ok(());
            } else if let Some(directive) = token.strip_prefix('#') {
                comment.clear();
                follow(directive.trim(), &mut conditions)
                    .ok_or_else(|| refuse("only #if, #ifdef, #else and #endif are understood"))?;
            } else if token.starts_with('"') {
                let entry: String =
                    serde_json::from_str(token).map_err(|_| refuse("this is not a JSON string"))?;
                let first_word = entry.split(' ').next().unwrap_or_default();
                if entry.starts_with('=') || entry.contains(' ') && !first_word.contains('_') {
                    comment = entry.trim_matches(['=', ' ']).to_owned();
                    continue;
                }
                let cases = if entry.contains('*') {
                    let parts: Vec<_> = entry.split('*').map(regex::escape).collect();
                    Cases::Matching(format!("^{}$", parts.join(".*")))
                } else {
                    Cases::Named(entry)
                };
                let when = all_of(conditions.iter().map(String::as_str));
                self.add(RuleOutcome::Skip, &when, &comment, cases);
            }
        }
        Err(Diagnostic::new("the list of disabled tests is cut short").at(Place::file(path)))
    }

    /// The text of an expectations file with the rules of all `lists`, and their number.
    pub fn rules(lists: &[Self], options: &RuleOptions) -> Result<(String, usize), Diagnostic> {
        let mut tables = ArrayOfTables::new();
        for list in lists {
            tables.extend(
                list.groups
                    .iter()
                    .map(|group| group.table(&list.file, options)),
            );
        }
        let count = tables.len();
        let mut document = DocumentMut::new();
        document["expect"] = Item::ArrayOfTables(tables);
        let file = TomlFile {
            path: "the new rules".into(),
            source: document.to_string(),
        };
        Expectations::parse(std::slice::from_ref(&file), None)?;
        Ok((file.source, count))
    }
}

/// Applies a line of the preprocessor to the conditions that hold.
fn follow(directive: &str, conditions: &mut Vec<String>) -> Option<()> {
    static DEFINED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"defined\s*(?:\(\s*(\w+)\s*\)|(\w+))"));
    let condition = |text: &str| {
        let features = DEFINED.replace_all(text.trim(), "arch-$1$2");
        features.replace("arch-COMMON", "true")
    };
    match directive
        .split_once(char::is_whitespace)
        .unwrap_or((directive, ""))
    {
        ("if", text) => conditions.push(condition(text)),
        ("ifdef", name) => conditions.push(condition(&format!("defined {name}"))),
        ("else", _) => {
            let last = conditions.last_mut()?;
            *last = format!("!({last})");
        }
        ("endif", _) => drop(conditions.pop()?),
        _ => return None,
    }
    Some(())
}

fn all_of<'a>(conditions: impl Iterator<Item = &'a str>) -> String {
    match &conditions
        .filter(|c| !["", "true"].contains(c))
        .collect::<Vec<_>>()[..]
    {
        [only] => (*only).to_owned(),
        all => Vec::from_iter(all.iter().map(|c| format!("({c})"))).join(" && "),
    }
}

impl Group {
    fn table(&self, file: &str, options: &RuleOptions) -> Table {
        let program = options.naming.program.as_deref();
        let mut tests = Array::from_iter(self.cases.iter().map(|cases| cases.pattern(program)));
        if tests.len() > 1 {
            tests
                .iter_mut()
                .for_each(|item| item.decor_mut().set_prefix("\n    "));
            tests.set_trailing("\n");
            tests.set_trailing_comma(true);
        }
        let mut table = Table::new();
        table["tests"] = value(tests);
        if let Some(suite) = &options.naming.suite {
            table["suite"] = value(suite);
        }
        let when = all_of(options.when.iter().chain([&self.when]).map(String::as_str));
        if !when.is_empty() {
            table["when"] = value(when);
        }
        if self.outcome != RuleOutcome::Fail {
            table["outcome"] = value(self.outcome.name());
        }
        let words: Vec<_> = self.comment.split_whitespace().collect();
        table["reason"] = value(match words[..] {
            [] => format!("Listed in {file}."),
            _ => words.join(" "),
        });
        table
    }
}

/// The glob that matches only this name.
fn glob(name: &str) -> String {
    globset::escape(&name.replace('\\', r"\\"))
}

impl Cases {
    /// The entry of `tests` for these cases of `program`, or of any program.
    fn pattern(&self, program: Option<&str>) -> String {
        match self {
            Self::OfPiglit(pattern) => pattern.clone(),
            Self::Named(name) => format!("{}/{}", program.map_or("*".into(), glob), glob(name)),
            Self::Matching(regex) => {
                // In a list, `^` is the start of the case's name, which here follows the program's.
                static ANCHOR: LazyLock<Regex> = LazyLock::new(|| pattern(r"(^|[|(:])\^"));
                let start = format!("^{}/", program.map_or("[^/]+".into(), regex::escape));
                let anchored = |found: &Captures| format!("{}{start}", &found[1]);
                match ANCHOR.replace_all(regex, anchored) {
                    Cow::Owned(whole) => format!("{REGEX_PREFIX}{whole}"),
                    _ if regex.contains('|') => format!("{REGEX_PREFIX}{start}.*({regex})"),
                    _ => format!("{REGEX_PREFIX}{start}.*{regex}"),
                }
            }
        }
    }
}
