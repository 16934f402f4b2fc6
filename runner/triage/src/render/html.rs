//! A triage as a page: what the terminal says, in the same words, with drawings and logs.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::Path;

use harness_model::{TestResult, Verdict, text};
use harness_record::Record;
use harness_report::clean;
use harness_report::html::{circumstances, parts, suite_list, write_page};
use maud::{Markup, html};
use rayon::prelude::*;

use super::{extent, plots};
use crate::{Group, History, Point, Row, Slowdown, Triage};

/// How many results the heat map and the list hold. The findings always rest on all.
const MOST_RESULTS: usize = 400_000;
const MOST_GROUPS: usize = 200;
const MOST_ROWS: usize = 20;
const MOST_TESTS: usize = 200;

/// Failures by their record, suite, test, case and device keys.
type Failures<'a> = HashMap<(&'a Path, &'a str, &'a str, Option<&'a str>, String), &'a TestResult>;

impl Triage {
    pub fn write_html(&self, history: &History, out: &mut dyn Write) -> io::Result<()> {
        let folders = history.sample(MOST_RESULTS);
        let records: Result<Vec<_>, _> = folders
            .par_iter()
            .map(|folder| Record::open(folder))
            .collect();
        let records = records.map_err(io::Error::other)?;
        let mut failures = Failures::new();
        for (&folder, record) in folders.iter().zip(&records) {
            for result @ TestResult { slot, .. } in record
                .results
                .iter()
                .filter(|result| !result.judgement.signature.is_empty())
            {
                let id = result
                    .judgement
                    .detail
                    .as_ref()
                    .and_then(|detail| detail.ran_on.as_ref());
                let mut devices = record.headers().flat_map(|header| &header.devices);
                let ran_on = devices.find(|device| Some(&device.id) == id);
                failures.insert(
                    (
                        folder,
                        &slot.test.suite,
                        &slot.test.name,
                        slot.case.as_deref(),
                        ran_on.map_or_else(|| slot.keys(), |device| device.key.clone()),
                    ),
                    result,
                );
            }
        }
        let headers = Vec::from_iter(records.iter().flat_map(Record::headers));
        let title = format!("Triage of {}", suite_list(headers.iter().copied()));
        let top = html! {
            h1 { (clean::line(&title)) }
            p #headline { b { (self.headline()) } }
            (circumstances(headers, ""))
            @for warning in &self.warnings { (parts::notice("Warning", warning)) }
            @if records.len() < self.runs {
                (parts::notice("Note", &format!(
                    "the findings rest on all {} runs. To keep the page small, the results below come from {} of them.",
                    self.runs, records.len()
                )))
            }
            (heading("Failures", self.groups.len(), "group"))
            @for (number, group) in (1..).zip(&self.groups).take(MOST_GROUPS) {
                (self.group(number, group, history, &failures))
            }
            (heading("Changes in speed", self.slowdowns.len(), "finding"))
            @for (number, found) in (1..).zip(&self.slowdowns).take(MOST_GROUPS) {
                (self.slowdown(number, found))
            }
            (section("rules", "Expectations", self.rule_lines()))
            (section("xfails", "Inline XFAILs that now pass", self.xfail_lines()))
            (section("withheld", "No rule can be written", self.withheld_lines(MOST_TESTS)))
            (section("changes", "Proposed rules", Vec::from_iter(
                self.changes.iter().flat_map(|change| change.diff.lines().map(str::to_owned))
            )))
        };
        write_page(&title, &top, &Vec::from_iter(&records), out)
    }

    fn group(
        &self,
        number: usize,
        group: &Group,
        history: &History,
        failures: &Failures,
    ) -> Markup {
        let verdict = if group.unexpected > 0 {
            Verdict::Fail
        } else {
            Verdict::XFail
        };
        let example = |row: &Row| {
            let (test, example) = (&row.tests[0], &row.example);
            let (folder, case) = (
                &*history.runs[example.run].folder,
                test.cases.first().map(String::as_str),
            );
            failures
                .get(&(
                    folder,
                    &*test.suite,
                    &*test.test,
                    case,
                    example.keys.clone(),
                ))
                .copied()
        };
        let id = format!("group-{number}");
        html! {
            section.group.failures id=(id) {
                h3 {
                    (parts::link(&id)) (parts::badge(verdict, verdict.name())) " "
                    code { (clean::line(group.title())) }
                    small.extent { (group.extent()) }
                }
                @if group.example != group.signature && !group.example.is_empty() {
                    p.faint { "as printed: " code { (clean::line(&group.example)) } }
                }
                @for (place, row) in (1..).zip(&group.rows).take(MOST_ROWS) {
                    (self.row(&format!("{id}-{place}"), row, example(row)))
                }
                @if group.rows.len() > MOST_ROWS {
                    p.faint { "Only the first " (MOST_ROWS) " of " (group.rows.len()) " rows are shown; --json has all." }
                }
                @if !group.signature.is_empty() { (parts::show_alike(&group.signature)) }
            }
        }
    }

    fn row(&self, id: &str, row: &Row, example: Option<&TestResult>) -> Markup {
        let noun = if row.tests.len() == 1 { "case" } else { "test" };
        html! {
            div.row id=(id) {
                h4 {
                    (parts::link(id)) span.name { (clean::line(&row.subject())) } ": "
                    span.finding { (clean::line(&row.full_finding())) }
                }
                p.faint { "on " (clean::line(&row.device)) " · " span.extent { (extent(row.failures, row.unexpected)) } }
                @if row.has_axis() { div.versions { @for point in &row.points { (version(point)) } } }
                @if row.history.len() > 1 { (plots::history(row, &self.run_list)) }
                @for rule in &row.rules { p.rule { "rule: " (clean::line(rule)) } }
                @for note in &row.notes { (parts::notice("Note", note)) }
                (parts::list(noun, row.members()))
                @if let Some(example) = example {
                    details.list {
                        summary { "Its newest failure, in " (clean::line(&self.run_list[row.example.run].record)) }
                        (parts::failure(example))
                    }
                }
            }
        }
    }

    fn slowdown(&self, number: usize, found: &Slowdown) -> Markup {
        let id = format!("speed-{number}");
        html! {
            section.group.speed id=(id) {
                h3 {
                    (parts::link(&id)) span.name { (clean::line(&found.subject())) } ": "
                    span.finding { (clean::line(&found.finding)) }
                }
                p.faint { (clean::line(&found.levels())) " · on " (clean::line(&found.device)) }
                (plots::metric(found, &self.run_list))
            }
        }
    }
}

fn heading(title: &str, cards: usize, noun: &str) -> Markup {
    html! {
        @if cards > 0 { h2 { (title) small { (text::count(cards, noun)) } } }
        @if cards > MOST_GROUPS { p.faint { "Only the first " (MOST_GROUPS) " are shown; --json has all." } }
    }
}

fn section(id: &str, title: &str, lines: Vec<String>) -> Markup {
    html! {
        @if !lines.is_empty() {
            section id=(id) {
                h2 { (parts::link(id)) (title) }
                pre.lines { @for line in &lines { (clean::line(line)) "\n" } }
            }
        }
    }
}

fn version(point: &Point) -> Markup {
    let (verdict, label) = match point.word() {
        "FAIL" => (Verdict::Fail, "FAIL"),
        "pass" => (Verdict::Pass, "pass"),
        "mixed" => (Verdict::FlakyPass, "mixed"),
        "other" => (Verdict::XFail, "fails differently"),
        _ => (Verdict::Unsupported, "not run"),
    };
    html! { div { span { (clean::line(&point.at)) } (parts::badge(verdict, label)) } }
}
