//! A triage in a terminal.

use std::io::{self, Write};

use harness_report::clean;
use harness_report::style::{BAD, DOUBTFUL, FAINT, GOOD, POINTER, STRONG, paint};

use super::some_of;
use crate::{Group, Point, Row, Slowdown, Triage};

const MOST_GROUPS: usize = 50;
const MOST_ROWS: usize = 20;
const MOST_TESTS: usize = 5;
/// A longer row of versions goes on in further lines.
const WIDTH: usize = 90;

impl Triage {
    /// With `all`, no list is cut short.
    pub fn write_text(&self, all: bool, out: &mut dyn Write) -> io::Result<()> {
        let limit = |most| if all { usize::MAX - 1 } else { most };
        for group in self.groups.iter().take(limit(MOST_GROUPS)) {
            write_group(group, &limit, out)?;
        }
        if self.groups.len() > limit(MOST_GROUPS) {
            writeln!(
                out,
                "Only the first {MOST_GROUPS} groups are shown; -v shows all.\n"
            )?;
        }
        for found in self.slowdowns.iter().take(limit(MOST_ROWS)) {
            write_slowdown(found, out)?;
        }
        if self.slowdowns.len() > limit(MOST_ROWS) {
            let all = self.slowdowns.len();
            writeln!(
                out,
                "Only the first {MOST_ROWS} of {all} changes in speed are shown; -v shows all.\n"
            )?;
        }
        write_section("Expectations", self.rule_lines(), out)?;
        write_section("Inline XFAILs that now pass", self.xfail_lines(), out)?;
        write_section(
            "No rule can be written",
            self.withheld_lines(limit(MOST_TESTS)),
            out,
        )?;
        for change in &self.changes {
            write_diff(&change.diff, out)?;
        }
        for warning in &self.warnings {
            writeln!(
                out,
                "{} {}",
                paint(DOUBTFUL, "warning:"),
                clean::line(warning)
            )?;
        }
        writeln!(out, "{}", paint(STRONG, self.headline()))
    }
}

pub(super) fn write_section(
    title: &str,
    lines: Vec<String>,
    out: &mut dyn Write,
) -> io::Result<()> {
    if lines.is_empty() {
        return Ok(());
    }
    writeln!(out, "{}", paint(STRONG, title))?;
    for line in lines {
        writeln!(out, "  {}", clean::line(&line))?;
    }
    writeln!(out)
}

fn write_group(
    group: &Group,
    limit: &dyn Fn(usize) -> usize,
    out: &mut dyn Write,
) -> io::Result<()> {
    let label = if group.unexpected > 0 {
        paint(BAD, "FAIL ")
    } else {
        "XFAIL".into()
    };
    let extent = paint(FAINT, format_args!("({})", group.extent()));
    writeln!(
        out,
        "{label} {}  {extent}",
        paint(STRONG, clean::line(group.title()))
    )?;
    if group.example != group.signature && !group.example.is_empty() {
        writeln!(out, "  as printed: {}", clean::line(&group.example))?;
    }
    if let Some(log) = &group.log {
        writeln!(out, "  log: {}", clean::line(log))?;
    }
    for row in group.rows.iter().take(limit(MOST_ROWS)) {
        write_row(row, limit(MOST_TESTS), out)?;
    }
    if group.rows.len() > limit(MOST_ROWS) {
        writeln!(
            out,
            "  Only the first {MOST_ROWS} of {} rows are shown; -v shows all.",
            group.rows.len()
        )?;
    }
    writeln!(out)
}

fn write_row(row: &Row, most_tests: usize, out: &mut dyn Write) -> io::Result<()> {
    writeln!(
        out,
        "  {}: {}",
        clean::line(&row.subject()),
        paint(POINTER.bold(), clean::line(&row.full_finding()))
    )?;
    for member in some_of(row.members().into_iter(), most_tests) {
        writeln!(out, "    {}", paint(FAINT, clean::line(&member)))?;
    }
    writeln!(out, "    on {}", clean::line(&row.device))?;
    if row.has_axis() {
        write_points(&row.points, out)?;
    }
    if row.has_history() {
        let signs = Vec::from_iter(row.history.values().map(Point::sign));
        let newest = &signs[signs.len().saturating_sub(WIDTH)..];
        writeln!(out, "    runs, oldest first: {}", newest.concat())?;
    }
    for rule in some_of(row.rules.iter().cloned(), most_tests) {
        writeln!(out, "    rule: {}", clean::line(&rule))?;
    }
    for note in some_of(row.notes.iter().cloned(), most_tests) {
        writeln!(
            out,
            "    {} {}",
            paint(DOUBTFUL, "note:"),
            clean::line(&note)
        )?;
    }
    Ok(())
}

fn write_slowdown(found: &Slowdown, out: &mut dyn Write) -> io::Result<()> {
    let label = if found.is_slower() {
        paint(DOUBTFUL, "SLOWER")
    } else {
        paint(GOOD, "FASTER")
    };
    let finding = paint(POINTER.bold(), clean::line(&found.finding));
    writeln!(out, "{label} {}: {finding}", clean::line(&found.subject()))?;
    writeln!(out, "    {}", clean::line(&found.levels()))?;
    writeln!(out, "    on {}\n", clean::line(&found.device))
}

fn write_points(points: &[Point], out: &mut dyn Write) -> io::Result<()> {
    let longest = points
        .iter()
        .map(|point| {
            clean::line(&point.at)
                .chars()
                .count()
                .max(point.word().len())
        })
        .max();
    let width = longest.unwrap_or_default() + 2;
    for points in points.chunks((WIDTH / width).max(1)) {
        let names: String = points
            .iter()
            .map(|point| format!("{:width$}", clean::line(&point.at)))
            .collect();
        let word = |point: &Point| {
            let style = match point.word() {
                "FAIL" => BAD,
                "pass" => GOOD,
                _ => DOUBTFUL,
            };
            paint(style, point.word()) + &" ".repeat(width - point.word().len())
        };
        let words: String = points.iter().map(word).collect();
        writeln!(out, "    {}\n    {}", names.trim_end(), words.trim_end())?;
    }
    Ok(())
}

fn write_diff(diff: &str, out: &mut dyn Write) -> io::Result<()> {
    for line in clean::output(diff).lines() {
        let style = match line.as_bytes() {
            [b'+', b'+', b'+', ..] | [b'-', b'-', b'-', ..] => STRONG,
            [b'+', ..] => GOOD,
            [b'-', ..] => BAD,
            _ => FAINT,
        };
        writeln!(out, "{}", paint(style, line))?;
    }
    writeln!(out)
}
