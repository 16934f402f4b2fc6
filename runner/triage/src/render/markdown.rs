//! A triage as a short summary for a CI job's page.

use std::io::{self, Write};

use harness_report::markdown::{cell, code};

use super::some_of;
use crate::Triage;

const MOST_LINES: usize = 30;

impl Triage {
    pub fn write_markdown(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "## Triage of {}", self.headline())?;
        let rows = Vec::from_iter(self.rows());
        if !rows.is_empty() {
            writeln!(
                out,
                "\n| Tests | Finding | Device | Signature | Expected |\n|---|---|---|---|---|"
            )?;
        }
        for (group, row) in rows.iter().take(MOST_LINES) {
            let cells = [
                &row.subject(),
                &row.full_finding(),
                &row.device,
                group.title(),
            ]
            .map(cell)
            .join(" | ");
            writeln!(
                out,
                "| {cells} | {} |",
                if group.unexpected > 0 {
                    "**no**"
                } else {
                    "yes"
                }
            )?;
        }
        if rows.len() > MOST_LINES {
            writeln!(
                out,
                "\nThese are the first {MOST_LINES} of {} findings.",
                rows.len()
            )?;
        }
        let notes = rows.iter().take(MOST_LINES).flat_map(|(_, row)| {
            row.notes
                .iter()
                .map(|note| format!("{}: {}", code(&row.subject()), code(note)))
        });
        let (rules, unmatched) = self.listed_rules();
        let rules = rules.into_iter().map(|note| {
            format!(
                "{} is {}: {}",
                code(&note.place),
                note.state.name(),
                code(&note.message)
            )
        });
        let xfails = self.xfails.iter().map(|edit| match &edit.new {
            Some(new) => format!("{} can become {}", code(&edit.place), code(new)),
            None => format!("{} can go", code(&edit.place)),
        });
        let changes = self
            .changes
            .iter()
            .map(|change| format!("{} has changes", code(&change.file)));
        let withheld = self
            .withheld
            .iter()
            .map(|withheld| format!("No rule can be written: {}", code(&withheld.why)));
        let slowdowns = self.slowdowns.iter().map(|found| {
            let [subject, device, finding, levels] = [
                &found.subject(),
                &found.device,
                &found.finding,
                &found.levels(),
            ]
            .map(|text| code(text));
            format!("{subject} on {device}: {finding}; {levels}")
        });
        write_list("Notes", notes.collect(), out)?;
        write_list("Changes in speed", slowdowns.collect(), out)?;
        write_list(
            "Expectations",
            changes
                .chain(rules)
                .chain(unmatched)
                .chain(xfails)
                .chain(withheld)
                .collect(),
            out,
        )?;
        write_list(
            "Warnings",
            self.warnings.iter().map(|warning| code(warning)).collect(),
            out,
        )
    }
}

fn write_list(title: &str, lines: Vec<String>, out: &mut dyn Write) -> io::Result<()> {
    if !lines.is_empty() {
        writeln!(out, "\n### {title}\n")?;
    }
    some_of(lines.into_iter(), MOST_LINES)
        .iter()
        .try_for_each(|line| writeln!(out, "- {line}"))
}
