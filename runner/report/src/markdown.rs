//! A short summary for a CI job's page. Every text from a test is a code span, where nothing is
//! markup, a link or a mention.

use std::io::{self, Write};

use harness_model::{Verdict, text};
use harness_record::Record;

use crate::groups::{self, Group};
use crate::overview::{self, Overview};
use crate::{SuiteNames, clean};

const MOST_GROUPS: usize = 15;
const MOST_TESTS: usize = 5;
const MOST_ROWS: usize = 50;
const LONGEST_TEXT: usize = 1000;

pub fn write_markdown(record: &Record, out: &mut dyn Write) -> io::Result<()> {
    let overview = Overview::of(record.headers());
    let suites = overview::suite_list(record.headers());
    let (conclusion, counts) = (overview::conclusion(record), record.counts());
    let time = overview::wall_time(record).map_or(String::new(), |time| format!(" in {time}"));
    writeln!(out, "## {conclusion}: {counts}\n")?;
    writeln!(out, "- Ran {}{time}", code(&suites))?;
    if let Some(labels) = overview.label_list() {
        writeln!(out, "- Labels: {}", code(&labels))?;
    }
    if let Some(plants) = overview.plant_list() {
        writeln!(out, "- **Planted faults:** {}", code(&plants))?;
    }
    for problem in overview::problems(record).iter().take(MOST_ROWS) {
        writeln!(out, "- **Incomplete:** {}", code(&problem.message))?;
    }
    for warning in overview.warnings.iter().take(MOST_ROWS) {
        writeln!(out, "- Warning: {}", code(warning))?;
    }
    write_devices(record, out)?;
    let groups = groups::unexpected(record);
    for group in groups.iter().take(MOST_GROUPS) {
        write_group(group, &SuiteNames::of_record(record), out)?;
    }
    if groups.len() > MOST_GROUPS {
        let more = text::count(groups.len() - MOST_GROUPS, "smaller group");
        writeln!(out, "\nAnd {more} of unexpected results.")?;
    }
    Ok(())
}

fn write_devices(record: &Record, out: &mut dyn Write) -> io::Result<()> {
    let rows = overview::counts_by_device(record);
    if rows.is_empty() {
        return Ok(());
    }
    let counts = record.counts();
    let mut verdicts = Verdict::ALL.to_vec();
    verdicts.retain(|&verdict| counts.get(verdict) > 0);
    let cells = |cell: &dyn Fn(Verdict) -> String| -> String {
        verdicts.iter().map(|&v| cell(v) + " | ").collect()
    };
    writeln!(out, "\n| Device | {}", cells(&|v| v.to_string()).trim_end())?;
    writeln!(out, "|---|{}", "--:|".repeat(verdicts.len()))?;
    for row in rows.iter().take(MOST_ROWS) {
        let device = cell(&format!("{} {}", row.id(), row.description()));
        let numbers = cells(&|verdict| row.counts.get(verdict).to_string());
        writeln!(out, "| {device} | {}", numbers.trim_end())?;
    }
    if rows.len() > MOST_ROWS {
        let more = text::count(rows.len() - MOST_ROWS, "more device");
        writeln!(out, "\nAnd {more}.")?;
    }
    Ok(())
}

fn write_group(group: &Group, suites: &SuiteNames, out: &mut dyn Write) -> io::Result<()> {
    let first = group.first();
    let (verdict, reason) = (group.verdict(), code(&first.judgement.reason));
    writeln!(out, "\n### {verdict} × {}\n", group.results.len())?;
    writeln!(out, "{reason}\n")?;
    if group.results.len() == 1 {
        writeln!(
            out,
            "- {}",
            code(&suites.qualify(&first.slot.test, &first.slot))
        )?;
    } else {
        let tests = group.tests_of(suites);
        let named = tests.iter().take(MOST_TESTS);
        let named: Vec<_> = named.map(|(name, _)| code(name)).collect();
        let more = if tests.len() > MOST_TESTS {
            ", …"
        } else {
            ""
        };
        let extent = code(&group.extent());
        writeln!(out, "- {extent}: {}{more}", named.join(", "))?;
    }
    for (name, text) in overview::particulars(first).iter().take(MOST_ROWS) {
        writeln!(out, "- {name}: {}", code(text))?;
    }
    Ok(())
}

/// A code span that is safe inside a table.
pub fn cell(text: &str) -> String {
    code(text).replace('|', "¦")
}

/// A code span, fenced by more backticks than the text has in a row.
pub fn code(text: &str) -> String {
    let text = clean::sentence(text, LONGEST_TEXT);
    let longest_run = text.split(|c| c != '`').map(str::len).max();
    match longest_run.unwrap_or_default() {
        _ if text.is_empty() => text,
        0 => format!("`{text}`"),
        run => format!("{fence} {text} {fence}", fence = "`".repeat(run + 1)),
    }
}
