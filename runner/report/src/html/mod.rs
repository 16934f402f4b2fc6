//! One self-contained page for a run, and the frame in which triage shows its findings.
//!
//! What must be seen first is plain HTML. The heat map and the list of results are drawn by
//! `page.js` from [`data`], a screenful at a time, so the page opens quickly whatever its size.

mod data;
pub mod parts;

use std::io::{self, Write};

use harness_model::{Verdict, text};
use harness_record::{Header, Record};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::clean;
use crate::groups::{self, Group};
pub use crate::overview::suite_list;
use crate::overview::{self, Overview};

/// Further groups are in the list of results.
const MOST_GROUPS: usize = 100;
/// The page loads nothing and sends nothing, whatever a test printed.
const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";

pub fn write_html(record: &Record, out: &mut dyn Write) -> io::Result<()> {
    let conclusion = overview::conclusion(record);
    let suites = overview::suite_list(record.headers());
    let groups = groups::unexpected(record);
    let counts = record.counts();
    let top = html! {
        h1 { span class={ "conclusion " (conclusion) } { (conclusion) } " " (clean::line(&suites)) }
        p.counts {
            @for verdict in Verdict::ALL.into_iter().filter(|&v| counts.get(v) > 0) {
                (parts::badge(verdict, &format!("{} {verdict}", counts.get(verdict)))) " "
            }
        }
        (circumstances(record.headers().collect(), &overview::wall_time(record).unwrap_or_default()))
        @if let Some(shards) = shards(record) { (parts::notice("One part of a run", &shards)) }
        @for problem in overview::problems(record) { (parts::notice("Incomplete", &problem.message)) }
        @if !groups.is_empty() {
            h2 { "Unexpected results" small { (text::count(groups.len(), "group")) } }
            @for (rank, group) in groups.iter().take(MOST_GROUPS).enumerate() { (card(group, rank + 1)) }
            @if groups.len() > MOST_GROUPS {
                p.faint { "The smaller groups are in the list of results below." }
            }
        }
    };
    write_page(&format!("{conclusion}: {suites}"), &top, &[record], out)
}

/// Which shards the record holds, if that is not all of them.
fn shards(record: &Record) -> Option<String> {
    let shards = Vec::from_iter(record.headers().filter_map(|header| header.shard));
    let count = shards
        .first()
        .filter(|first| shards.len() < first.count)?
        .count;
    let numbers = Vec::from_iter(shards.iter().map(|shard| shard.index.to_string())).join(", ");
    Some(format!(
        "this page holds only shard {numbers} of {count}. Give `harness report` all the shards for the whole result."
    ))
}

fn card(group: &Group, number: usize) -> Markup {
    let first = group.first();
    let verdict = group.verdict();
    let tests = group.tests().into_iter();
    let tests = tests.map(|(name, results)| format!("{name} ({results})"));
    html! {
        details.group id={ "group-" (number) } open[number == 1] {
            summary {
                (parts::link(&format!("group-{number}")))
                (parts::badge(verdict, verdict.name()))
                code { (clean::sentence(&first.judgement.reason, 300)) }
                span.faint { (clean::line(&group.extent())) }
            }
            (parts::failure(first))
            @if group.results.len() > 1 {
                (parts::list("test", tests.collect()))
                (parts::show_alike(groups::cause(&first.judgement)))
            }
        }
    }
}

/// When and where the records were made, with their labels, planted faults and warnings.
pub fn circumstances(headers: Vec<&Header>, extent: &str) -> Markup {
    let overview = Overview::of(headers.iter().copied());
    let started = headers.iter().map(|header| header.started.as_str());
    let nodes = groups::tally(headers.iter().map(|header| header.node.as_str()));
    let facts = [
        started.min().unwrap_or_default().to_owned(),
        extent.to_owned(),
        match nodes[..] {
            [(node, _)] => node.to_owned(),
            _ => text::count(nodes.len(), "machine"),
        },
        clean::sentence(&overview.label_list().unwrap_or_default(), 200),
    ];
    let facts: Vec<_> = facts.into_iter().filter(|fact| !fact.is_empty()).collect();
    html! {
        p.faint { (clean::line(&facts.join(" · "))) }
        @if let Some(plants) = overview.plant_list() { (parts::notice("Planted faults", &plants)) }
        @for warning in overview.warnings { (parts::notice("Warning", warning)) }
    }
}

/// Writes a page that has `top` above the heat map and the results of `records`.
pub fn write_page(
    title: &str,
    top: &Markup,
    records: &[&Record],
    out: &mut dyn Write,
) -> io::Result<()> {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                link rel="icon" href="data:,";
                title { (clean::line(title)) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                (top)
                noscript { p.notice { "The heat map and the list of results need JavaScript." } }
                (explorer())
                script #data type="application/json" { (PreEscaped(data::embedded(records)?)) }
                script { (PreEscaped(include_str!("page.js"))) }
            }
        }
    };
    out.write_all(page.0.as_bytes())
}

/// The frame that `page.js` fills.
fn explorer() -> Markup {
    html! {
        main #explorer hidden {
            h2 { "Tests by device and driver" small #map-count {} }
            form #filters {
                input #search type="search" placeholder="Test, case or message" aria-label="Search";
                select #folder aria-label="Folder" { option value="" { "All folders" } }
                select #column aria-label="Device" { option value="" { "All devices" } }
                button type="reset" { "Reset" }
                @for verdict in Verdict::ALL {
                    label hidden {
                        input type="checkbox" value=(verdict) checked;
                        (parts::badge(verdict, verdict.name()))
                    }
                }
            }
            p.notice #folded hidden {
                "There are more than " (data::MOST_ROWS) " results, so those that are as expected are counted by folder, "
                "in rows such as " code { "usm/*" } ". The JSON report lists each of them."
            }
            div.scroll { table #map { thead {} tbody {} } }
            button #more-tests hidden { "More tests" }
            h2 #results-heading tabindex="-1" { "Results" small #result-count {} }
            div #results {}
            button #more-results hidden { "More results" }
            h2 { "Slowest" }
            div #slowest {}
        }
    }
}
