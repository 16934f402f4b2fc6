//! A triage as the findings of the report crate's page.

use std::io::{self, Write};

use harness_record::Record;
use harness_report::{Cell, Finding, write_triage_html};
use rayon::prelude::*;

use crate::{Group, History, Row, Triage};

/// How many results the heat map and the list hold. The findings always rest on all.
const MOST_RESULTS: usize = 400_000;
const MOST_FINDINGS: usize = 200;

impl Triage {
    pub fn write_html(&self, history: &History, out: &mut dyn Write) -> io::Result<()> {
        let records: Result<Vec<_>, _> = history
            .sample(MOST_RESULTS)
            .into_par_iter()
            .map(Record::open)
            .collect();
        let records = records.map_err(io::Error::other)?;
        let mut findings: Vec<_> = self
            .rows()
            .take(MOST_FINDINGS)
            .map(|(group, row)| finding(group, row))
            .collect();
        let mut warnings = self.warnings.clone();
        if self.rows().count() > MOST_FINDINGS {
            warnings.push(format!(
                "These are the first {MOST_FINDINGS} of {} findings.",
                self.rows().count()
            ));
        }
        if records.len() < self.runs {
            warnings.push(format!(
                "The findings rest on all {} runs, and the results below on {} of them.",
                self.runs,
                records.len()
            ));
        }
        let xfails = self.xfails.iter().map(|edit| {
            format!(
                "{}: {}",
                edit.place,
                edit.new.as_deref().unwrap_or("remove this line")
            )
        });
        let withheld = self.withheld.iter().map(|withheld| withheld.why.clone());
        let sections = [
            ("Expectations", self.rule_lines()),
            ("Inline XFAILs that now pass", xfails.collect()),
            ("No rule can be written", withheld.collect()),
            ("Warnings", warnings),
        ];
        for (title, lines) in sections.into_iter().filter(|(_, lines)| !lines.is_empty()) {
            findings.push(Finding {
                title: title.into(),
                notes: lines,
                ..Finding::default()
            });
        }
        write_triage_html(&records, &findings, out)
    }
}

fn finding(group: &Group, row: &Row) -> Finding {
    let cells = row
        .points
        .iter()
        .filter(|_| row.has_axis())
        .map(|point| Cell {
            version: point.at.clone(),
            passed: point.passed + point.mixed,
            failed: point.failed + point.mixed + point.failed_differently,
        });
    Finding {
        title: format!("{} on {}", row.subject(), row.device),
        finding: row.finding.clone()
            + if group.unexpected == 0 {
                " (expected)"
            } else {
                ""
            },
        signature: group.signature.clone(),
        tests: row.members(),
        cells: cells.collect(),
        notes: Vec::from_iter(row.notes.clone()),
    }
}
