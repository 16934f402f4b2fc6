//! Pieces of markup that both kinds of page use.

use std::path::Path;

use harness_model::{TestResult, Verdict, text};
use maud::{Markup, html};

use crate::{clean, log, overview};

const LOG_LIMIT: usize = 32 << 10;
const MOST_ITEMS: usize = 200;

/// Each verdict has a sign of its own, which the style sheet puts before `label`.
pub fn badge(verdict: Verdict, label: &str) -> Markup {
    html! { span class={ "badge " (verdict) } { (label) } }
}

pub fn notice(name: &str, text: &str) -> Markup {
    html! { p.notice { b { (name) ": " } (clean::output(text)) } }
}

/// What there is to say about a result besides its log, a named line each.
pub(super) fn facts(result: &TestResult) -> Vec<(&'static str, String)> {
    let detail = result.judgement.detail.as_ref();
    let place = detail.and_then(|detail| detail.place.as_ref());
    let at = place.map(|place| ("at", format!("{place}  {}", place.text)));
    let metrics = detail.iter().flat_map(|detail| &detail.metrics);
    let metrics = metrics.map(|(name, metric)| {
        (
            "metric",
            format!("{name} = {} {}", metric.value, metric.unit),
        )
    });
    let facts = at
        .into_iter()
        .chain(overview::particulars(result))
        .chain(metrics);
    let cleaned = facts.map(|(name, text)| (name, clean::line(text.trim_end()).into_owned()));
    cleaned.collect()
}

/// A result's log within `limit` bytes. If that cuts it, a first line says so, and where it is whole.
pub(super) fn log(result: &TestResult, limit: usize) -> String {
    let log = log::read(&result.judgement, limit);
    let is_cut = |path: &&Path| path.metadata().is_ok_and(|file| file.len() > limit as u64);
    match log::path(&result.judgement).filter(is_cut) {
        Some(path) => format!(
            "[To keep this page small, it holds only the head and the tail of {}.]\n{log}",
            clean::line(&text::display_path(path))
        ),
        None => log,
    }
}

/// The address of the element with this id, for a reader to copy.
pub fn link(id: &str) -> Markup {
    html! { a.link href={ "#" (id) } aria-label="Link to this" { "#" } }
}

/// One failure in full, standing for its group.
pub fn failure(result: &TestResult) -> Markup {
    let device = result.slot.device().map(|device| device.description());
    let test = format!("{}  {}", result.slot, device.unwrap_or_default());
    let log = log(result, LOG_LIMIT);
    html! {
        dl {
            dt { "test" } dd { (clean::line(&test)) }
            @for (name, text) in facts(result) { dt { (name) } dd class=(name) { (text) } }
        }
        @if !log.is_empty() { pre { (log) } }
    }
}

/// A folded list under its count.
pub fn list(noun: &str, items: Vec<String>) -> Markup {
    html! {
        @if !items.is_empty() {
            details.list open[items.len() <= 3] {
                summary { (text::count(items.len(), noun)) }
                ul {
                    @for item in items.iter().take(MOST_ITEMS) { li { (clean::line(item)) } }
                    @if items.len() > MOST_ITEMS { li { "and " (items.len() - MOST_ITEMS) " more" } }
                }
            }
        }
    }
}

/// Narrows the list of results to one cause.
pub fn show_alike(cause: &str) -> Markup {
    html! { button data-cause=(super::data::message(cause)) { "List these results" } }
}
