//! What lint found, and the forms in which programs read it.

use std::collections::HashMap;
use std::io::{self, Write};

use harness_model::{Diagnostic, Exit, FORMAT, Place, text};
use serde_json::{Value, json};

/// One mistake.
pub struct Finding {
    /// It stands at the first place.
    pub diagnostic: Diagnostic,
    /// For an unknown feature, the other places that name it. `None` for a mistake of one file.
    pub also: Option<Vec<Place>>,
}

#[derive(Default)]
pub struct Findings {
    pub list: Vec<Finding>,
    /// How many tests were read.
    pub tests: usize,
    /// How many tests only the Python of their format can read.
    pub unread: usize,
    /// How many findings a file of accepted ones has removed.
    pub accepted: usize,
    /// Each unknown feature's position in `list`.
    features: HashMap<String, usize>,
}

/// What is wrong in one test.
#[derive(Default)]
pub(crate) struct TestFindings {
    pub mistakes: Vec<Diagnostic>,
    /// Each with the feature's name.
    pub unknown_features: Vec<(String, Diagnostic)>,
}

impl From<Diagnostic> for TestFindings {
    fn from(mistake: Diagnostic) -> Self {
        Self {
            mistakes: vec![mistake],
            ..Self::default()
        }
    }
}

impl Finding {
    /// For the terminal: the diagnostic, with the number of other places.
    pub fn shown(&self) -> Diagnostic {
        let mut shown = self.diagnostic.clone();
        if let Some(also) = self.also.as_ref().filter(|also| !also.is_empty()) {
            shown.message += &format!(", here and in {}", text::count(also.len(), "other place"));
        }
        shown
    }
}

impl Findings {
    pub(crate) fn extend(&mut self, mistakes: Vec<Diagnostic>) {
        let finding = |diagnostic| Finding {
            diagnostic,
            also: None,
        };
        self.list.extend(mistakes.into_iter().map(finding));
    }

    /// An unknown feature is one finding, however many tests name it.
    pub(crate) fn add_test(&mut self, test: TestFindings) {
        self.tests += 1;
        self.extend(test.mistakes);
        for (name, diagnostic) in test.unknown_features {
            let at = *self.features.entry(name).or_insert(self.list.len());
            match self.list.get_mut(at).and_then(|first| first.also.as_mut()) {
                Some(also) => also.extend(diagnostic.place.map(|place| *place)),
                None => self.list.push(Finding {
                    diagnostic,
                    also: Some(Vec::new()),
                }),
            }
        }
    }

    pub fn exit(&self) -> Exit {
        match (self.list.len(), self.tests) {
            (0, 0) => Exit::Incomplete,
            (0, _) => Exit::Success,
            _ => Exit::Unexpected,
        }
    }

    /// `2 findings in 40 tests (3 more accepted)`.
    pub fn summary(&self) -> String {
        let findings = text::count(self.list.len(), "finding");
        let summary = format!("{findings} in {}", text::count(self.tests, "test"));
        match self.accepted {
            0 => summary,
            accepted => format!("{summary} ({accepted} more accepted)"),
        }
    }

    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let place = |place: &Place| json!({"file": place.file, "line": place.line});
        let finding = |Finding { diagnostic, also }: &Finding| {
            let at = diagnostic.place.as_deref();
            json!({
                "file": at.map(|at| &at.file),
                "line": at.map(|at| at.line),
                "column": at.and_then(column),
                "message": diagnostic.message,
                "hint": diagnostic.hint,
                "also": Value::from_iter(also.iter().flatten().map(place)),
            })
        };
        // Reports are recognised by `format` as their first key, and `json!` would sort the keys.
        let (tests, unread, accepted) = (self.tests, self.unread, self.accepted);
        let findings = Value::from_iter(self.list.iter().map(finding));
        writeln!(
            out,
            r#"{{"format": {FORMAT}, "tests": {tests}, "unread": {unread}, "accepted": {accepted}, "findings": {findings:#}}}"#
        )
    }

    /// Workflow commands, which GitHub shows beside the lines of a pull request.
    pub fn write_github(&self, out: &mut dyn Write) -> io::Result<()> {
        let escaped = |text: &str| {
            text.replace('%', "%25")
                .replace('\r', "%0D")
                .replace('\n', "%0A")
        };
        for finding in &self.list {
            let shown = finding.shown();
            let mut properties = vec!["title=harness lint".to_owned()];
            if let Some(place) = &shown.place {
                let file = escaped(&place.file).replace(':', "%3A").replace(',', "%2C");
                properties.push(format!("file={file}"));
                properties.extend((place.line > 0).then(|| format!("line={}", place.line)));
                properties.extend(column(place).map(|column| format!("col={column}")));
            }
            let hint = shown.hint.map(|hint| format!("\n{hint}"));
            let message = escaped(&(shown.message + &hint.unwrap_or_default()));
            writeln!(out, "::warning {}::{message}", properties.join(","))?;
        }
        Ok(())
    }
}

/// In characters, from 1.
fn column(place: &Place) -> Option<usize> {
    let before = place.text.get(..place.span.as_ref()?.start)?;
    Some(before.chars().count() + 1)
}
