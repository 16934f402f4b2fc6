//! A comparison in a terminal: what changed around the tests, then what changed in them.

use std::collections::BTreeMap;
use std::io::{self, Write};

use harness_model::{Exit, text};
use harness_report::style::{BAD, GOOD, paint};

use super::terminal::write_section;
use super::{amount, some_of};
use crate::{Change, Comparison, MetricChange};

const MOST_CAUSES: usize = 30;
const MOST_TESTS: usize = 5;

impl Comparison {
    /// With `all`, no list is cut short.
    pub fn write_text(&self, all: bool, out: &mut dyn Write) -> io::Result<()> {
        write_section("What changed", self.circumstances.clone(), out)?;
        let sections = [
            ("New failures", &self.new_failures),
            ("Fixed", &self.fixes),
            ("Changed signatures", &self.changed_signatures),
            ("No longer run", &self.no_longer_run),
        ];
        for (title, changes) in sections {
            write_section(
                &format!("{title} ({})", changes.len()),
                lines(changes, all),
                out,
            )?;
        }
        for (title, changes) in [("Slower", &self.slower), ("Faster", &self.faster)] {
            let most = if all { usize::MAX - 1 } else { MOST_CAUSES };
            let lines = some_of(changes.iter().map(MetricChange::describe), most);
            write_section(&format!("{title} ({})", changes.len()), lines, out)?;
        }
        write_section("The new run is incomplete", self.problems.clone(), out)?;
        let conclusion = match self.exit() {
            Exit::Success => paint(GOOD, "No regression"),
            Exit::Incomplete => paint(BAD, "Incomplete"),
            _ if self.has_regressed() => paint(BAD, "Regressed"),
            _ if self.is_too_slow() => paint(BAD, "Slowed down"),
            _ => paint(BAD, "Lost coverage"),
        };
        let slower = match self.slower.len() {
            0 => String::new(),
            some => format!(", {some} slower"),
        };
        writeln!(
            out,
            "{conclusion}: {}, {} fixed, {}, {} no longer run, {} newly run{slower}",
            text::count(self.new_failures.len(), "new failure"),
            self.fixes.len(),
            text::count(self.changed_signatures.len(), "changed signature"),
            self.no_longer_run.len(),
            self.newly_run,
        )
    }
}

/// The changes under their causes, the most common first.
fn lines(changes: &[Change], all: bool) -> Vec<String> {
    let limit = |most| if all { usize::MAX - 1 } else { most };
    let mut by_cause = BTreeMap::<_, Vec<_>>::new();
    changes
        .iter()
        .for_each(|change| by_cause.entry(&change.cause).or_default().push(change));
    let mut by_cause = Vec::from_iter(by_cause);
    by_cause.sort_by_key(|(_, changes)| std::cmp::Reverse(changes.len()));
    let mut lines = Vec::new();
    for (cause, changes) in by_cause.iter().take(limit(MOST_CAUSES)) {
        lines.push(if cause.is_empty() {
            "(no output was recorded)".into()
        } else {
            cause.to_string()
        });
        let described = some_of(
            changes.iter().map(|change| change.describe()),
            limit(MOST_TESTS),
        );
        lines.extend(described.into_iter().map(|line| format!("  {line}")));
    }
    if by_cause.len() > limit(MOST_CAUSES) {
        lines.push(format!(
            "Only the first {MOST_CAUSES} of {} causes are shown; -v shows all.",
            by_cause.len()
        ));
    }
    lines
}

impl Change {
    fn describe(&self) -> String {
        let [old, new] =
            [self.old, self.new].map(|verdict| verdict.map_or("absent", |verdict| verdict.name()));
        let title = title(&self.test, &self.case, &self.device);
        format!("{title}  {old} -> {new}")
    }
}

impl MetricChange {
    fn describe(&self) -> String {
        let [old, new] = [self.old, self.new].map(|value| amount(value, &self.unit));
        let title = title(&self.test, &self.case, &self.device);
        format!(
            "{title}  {}: {old} -> {new} ({:.0}%)",
            self.metric, self.percent
        )
    }
}

fn title(test: &str, case: &Option<String>, device: &Option<String>) -> String {
    let case = case.iter().map(|case| format!(" [{case}]"));
    let device = device.iter().map(|device| format!("  {device}"));
    test.to_owned() + &case.chain(device).collect::<String>()
}
