//! Changing the text of expectations files, with their comments and order kept.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use harness_model::{Diagnostic, Place};
use harness_rules::{Rule, RuleOutcome};
use harness_suite::TomlFile;
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, Value, value};

use crate::ranges::Ranges;

/// The longest list that is written on one line, in bytes.
const ONE_LINE: usize = 80;

/// The keys of a rule that say where it applies.
#[derive(Clone)]
pub(super) struct Reach {
    pub tests: Vec<String>,
    /// Empty for always.
    pub when: String,
    /// Of `label` if there is one, and otherwise of the driver.
    pub versions: Ranges,
    pub label: Option<String>,
}

pub(super) struct NewRule {
    pub file: String,
    pub suite: String,
    pub reach: Reach,
    /// A label's ranges, which must hold besides the driver's.
    pub label: Option<(String, Ranges)>,
    pub first_with: String,
    pub outcome: RuleOutcome,
    pub signature: String,
}

pub(super) enum Edit {
    Add(Box<NewRule>),
    /// One copy of the rule for each reach, so none removes it.
    Replace(Arc<Rule>, Vec<Reach>),
}

impl Reach {
    pub fn of(rule: &Rule) -> Self {
        let when = rule
            .when
            .as_deref()
            .map(str::trim)
            .filter(|when| *when != "*");
        let label = rule.labels.first_key_value();
        Self {
            tests: rule.tests.clone(),
            when: when.unwrap_or_default().to_owned(),
            versions: Ranges::of_rule(label.map_or(&rule.driver, |(_, ranges)| ranges)),
            label: label.map(|(name, _)| name.clone()),
        }
    }

    /// The pattern that matches only this name.
    pub fn pattern_for(name: &str) -> String {
        let pattern = globset::escape(&name.replace('\\', r"\\"));
        if pattern.starts_with(' ') {
            pattern.replacen(' ', "[ ]", 1)
        } else {
            pattern
        }
    }

    /// Writes the keys in which it differs from `old`.
    fn write(&self, table: &mut Table, old: &Reach) {
        if self.tests != old.tests {
            set_list(table, "tests", &self.tests);
        }
        if self.when != old.when {
            set(table, "when", self.when.as_str().into());
        }
        match (&self.label, self.versions.written()) {
            _ if self.versions == old.versions => {}
            (Some(label), _) => set_label(table, label, &self.versions),
            (None, ranges) if ranges.is_empty() => drop(table.remove("driver")),
            (None, ranges) => set_list(table, "driver", &ranges),
        }
    }
}

/// Writes `label.NAME = [...]`, or the same key in whichever form of table the file has.
fn set_label(table: &mut Table, name: &str, ranges: &Ranges) {
    let mut dotted = Table::new();
    dotted.set_dotted(true);
    let labels = table.entry("label").or_insert(Item::Table(dotted));
    let mut list = Value::from(Array::from_iter(ranges.written()));
    if let Some(old) = labels.get(name).and_then(Item::as_value) {
        *list.decor_mut() = old.decor().clone();
    }
    labels[name] = value(list);
}

/// Keeps the comments around the old value.
fn set(table: &mut Table, key: &str, mut new: Value) {
    if let Some(old) = table.get(key).and_then(Item::as_value) {
        *new.decor_mut() = old.decor().clone();
    }
    table[key] = value(new);
}

fn set_list(table: &mut Table, key: &str, texts: &[String]) {
    let old = table.get(key).and_then(Item::as_array);
    let mut list = Array::from_iter(texts);
    // Comments inside the list belong to the items after them, or to its end.
    let prefix = |item: &Value| {
        item.decor()
            .prefix()
            .and_then(|prefix| prefix.as_str())
            .unwrap_or_default()
            .to_owned()
    };
    let mut comments: Vec<_> = old
        .into_iter()
        .flatten()
        .map(|item| (item.as_str(), prefix(item)))
        .filter(|(_, prefix)| prefix.contains('#'))
        .collect();
    let end = old
        .and_then(|old| old.trailing().as_str())
        .filter(|end| end.contains('#'));
    if list.len() > 1 && list.to_string().len() > ONE_LINE || !comments.is_empty() || end.is_some()
    {
        for item in list.iter_mut() {
            let own = comments.iter().position(|(text, _)| *text == item.as_str());
            item.decor_mut()
                .set_prefix(own.map_or("\n    ".into(), |own| comments.remove(own).1));
        }
        let orphans: String = comments
            .iter()
            .map(|(_, comment)| comment.trim_end().to_owned() + "\n")
            .collect();
        list.set_trailing(if orphans.is_empty() {
            end.unwrap_or("\n").to_owned()
        } else {
            orphans + end.unwrap_or_default()
        });
        list.set_trailing_comma(true);
    }
    set(table, key, list.into());
}

impl NewRule {
    fn text(&self) -> String {
        let mut table = Table::new();
        set_list(&mut table, "tests", &self.reach.tests);
        table["suite"] = value(&self.suite);
        let bare = Reach {
            tests: self.reach.tests.clone(),
            when: String::new(),
            versions: Ranges::everything(),
            label: None,
        };
        self.reach.write(&mut table, &bare);
        if let Some((name, ranges)) = &self.label {
            set_label(&mut table, name, ranges);
        }
        if self.outcome != RuleOutcome::Fail {
            table["outcome"] = value(self.outcome.name());
        }
        let mut pattern = regex::escape(&self.signature);
        for harmless in ["-", "#", "&", "~"] {
            pattern = pattern.replace(&format!("\\{harmless}"), harmless);
        }
        table["signature"] = value(format!("^{pattern}$"));
        let mut reason = format!("Found by triage, not yet explained: {}", self.signature);
        if !self.first_with.is_empty() {
            reason += &format!(" ({})", self.first_with);
        }
        table["reason"] = value(reason);
        format!("[[expect]]\n{table}")
    }
}

pub(super) fn apply(
    files: &mut Vec<TomlFile>,
    folder: &Path,
    edits: Vec<Edit>,
) -> Result<(), Diagnostic> {
    let mut replaced = BTreeMap::<PathBuf, BTreeMap<_, _>>::new();
    let mut added = BTreeMap::<PathBuf, Vec<_>>::new();
    for edit in edits {
        match edit {
            Edit::Add(rule) => added
                .entry(folder.join(&rule.file))
                .or_default()
                .push(rule.text()),
            Edit::Replace(rule, reaches) => {
                replaced
                    .entry(rule.file.clone())
                    .or_default()
                    .insert(rule.position, (Reach::of(&rule), reaches));
            }
        }
    }
    for path in added.keys() {
        if let Err(position) = files.binary_search_by(|file| file.path.cmp(path)) {
            files.insert(
                position,
                TomlFile {
                    path: path.clone(),
                    source: String::new(),
                },
            );
        }
    }
    for file in files
        .iter_mut()
        .filter(|file| replaced.contains_key(&file.path) || added.contains_key(&file.path))
    {
        file.source = replace(file, replaced.get(&file.path).unwrap_or(&BTreeMap::new()))?;
        for rule in added.get(&file.path).into_iter().flatten() {
            while !file.source.is_empty() && !file.source.ends_with("\n\n") {
                file.source.push('\n');
            }
            file.source += rule;
        }
    }
    Ok(())
}

fn replace(
    file: &TomlFile,
    edits: &BTreeMap<usize, (Reach, Vec<Reach>)>,
) -> Result<String, Diagnostic> {
    let refuse = |cause: &str| {
        Diagnostic::new(format!("cannot edit this file: {cause}")).at(Place::file(&file.path))
    };
    let mut document: DocumentMut = file
        .source
        .parse()
        .map_err(|error: toml_edit::TomlError| refuse(error.message()))?;
    let tables = match document.remove("expect") {
        None => return Ok(file.source.clone()),
        Some(Item::ArrayOfTables(tables)) => tables,
        Some(_) => {
            return Err(refuse(
                "write its rules as `[[expect]]` tables, not as one list",
            ));
        }
    };
    let (mut kept, mut orphans) = (ArrayOfTables::new(), String::new());
    for (position, mut table) in tables.into_iter().enumerate() {
        let above = table
            .decor()
            .prefix()
            .and_then(|prefix| prefix.as_str())
            .unwrap_or_default()
            .to_owned();
        let edit = edits.get(&position);
        if edit.is_some_and(|(_, reaches)| reaches.is_empty()) {
            orphans += headings(&above, position == 0);
            continue;
        }
        let above = std::mem::take(&mut orphans) + &above;
        table
            .decor_mut()
            .set_prefix(if kept.is_empty() && position > 0 {
                above.trim_start()
            } else {
                &above
            });
        let Some((old, reaches)) = edit else {
            kept.push(table);
            continue;
        };
        for reach in reaches {
            let mut copy = table.clone();
            reach.write(&mut copy, old);
            kept.push(copy);
            table.decor_mut().set_prefix("\n");
        }
    }
    let end = orphans + document.trailing().as_str().unwrap_or_default();
    document.set_trailing(end);
    document["expect"] = Item::ArrayOfTables(kept);
    Ok(document.to_string())
}

/// Of the comments above a rule, those that are not about it alone: set off by a blank line, or at
/// the top of the file.
fn headings(above: &str, is_first: bool) -> &str {
    match above.rfind("\n\n") {
        Some(blank) => &above[..=blank],
        None if is_first => above,
        None => "",
    }
}
