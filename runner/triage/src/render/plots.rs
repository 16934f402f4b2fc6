//! The page's drawings: a row's runs side by side, and a metric over its runs.
//!
//! They are plain SVG, so they need no script. A dashed line stands before the first run of a step.

use harness_report::clean;
use maud::{Markup, html};

use super::amount;
use crate::{ChangePoint, Point, Row, RunSummary, Slowdown};

/// The room for all runs together, and the most for one, in pixels.
const WIDTH: f64 = 900.0;
const WIDEST_RUN: f64 = 20.0;
/// The room for the dates below, and for a metric's scale on the left.
const FOOT: f64 = 16.0;
const SCALE: f64 = 80.0;

/// Where each of some runs stands.
struct Columns<'a> {
    /// Positions in `all`.
    runs: Vec<usize>,
    all: &'a [RunSummary],
    left: f64,
    width: f64,
}

impl<'a> Columns<'a> {
    fn new(runs: Vec<usize>, all: &'a [RunSummary], left: f64) -> Self {
        let width = WIDEST_RUN.min(WIDTH / runs.len() as f64);
        Self {
            runs,
            all,
            left,
            width,
        }
    }

    fn start(&self, column: usize) -> f64 {
        ((self.left + column as f64 * self.width) * 10.0).round() / 10.0
    }

    fn date(&self, column: usize) -> &str {
        let started = self.all[self.runs[column]].started.as_deref();
        started.and_then(|time| time.get(..10)).unwrap_or_default()
    }

    /// What the pointer shows over a run.
    fn tip(&self, column: usize, what: &str) -> Markup {
        let run = &self.all[self.runs[column]];
        let labels: String = run
            .labels
            .iter()
            .map(|(name, value)| format!(" {name}={value}"))
            .collect();
        html! { title { (clean::line(&format!("{} {}{labels}: {what}", run.record, self.date(column)))) } }
    }

    fn frame(&self, name: &str, height: f64, steps: &[ChangePoint], marks: Markup) -> Markup {
        /// Both dates need this much room.
        const DATES: f64 = 160.0;
        let last = self.runs.len() - 1;
        let right = self.start(last + 1).max(self.left + DATES);
        let steps = steps
            .iter()
            .filter_map(|step| self.runs.iter().position(|&run| run == step.run));
        html! {
            svg.plot role="img" aria-label=(name) width=(right) viewBox={ "0 0 " (right) " " (height + FOOT) } {
                (marks)
                @for x in steps.map(|column| self.start(column)) { line.step x1=(x) x2=(x) y1="0" y2=(height + 4.0) {} }
                text x=(self.left) y=(height + FOOT - 2.0) { (self.date(0)) }
                text x=(right) y=(height + FOOT - 2.0) text-anchor="end" { (self.date(last)) }
            }
        }
    }
}

pub(super) fn history(row: &Row, runs: &[RunSummary]) -> Markup {
    const HEIGHT: f64 = 26.0;
    let columns = Columns::new(row.history.keys().copied().collect(), runs, 0.0);
    // The heights differ too, so that no colour has to be seen.
    let bar = |column: usize, point: &Point| {
        let (class, words, height) = match point.word() {
            "FAIL" => ("fail", "failed", HEIGHT),
            "mixed" => ("mixed", "passed and failed", 18.0),
            "other" => ("other", "failed differently", 12.0),
            _ => ("pass", "passed", 6.0),
        };
        html! {
            rect class=(class) x=(columns.start(column) + 1.0) y=(HEIGHT - height) width=((columns.width - 2.0).max(0.5)) height=(height) {
                (columns.tip(column, &format!("{words} on {}", point.at)))
            }
        }
    };
    let bars =
        html! { @for (column, point) in row.history.values().enumerate() { (bar(column, point)) } };
    html! {
        (columns.frame("The runs, oldest first", HEIGHT, &row.steps, bars))
        p.legend { "One bar for each run: tall if it failed, low if it passed. Point at a bar for its run." }
    }
}

pub(super) fn metric(found: &Slowdown, runs: &[RunSummary]) -> Markup {
    const HEIGHT: f64 = 110.0;
    const MARGIN: f64 = 8.0;
    let columns = Columns::new(
        found.values.iter().map(|&(run, _)| run).collect(),
        runs,
        SCALE,
    );
    let values = Vec::from_iter(found.values.iter().map(|&(_, value)| value));
    let [lowest, highest] =
        [f64::min, f64::max].map(|pick| values.iter().copied().fold(values[0], pick));
    let x = |column| columns.start(column) + (columns.width / 2.0).round();
    let y = |value: f64| {
        (MARGIN + (highest - value) / (highest - lowest) * (HEIGHT - 2.0 * MARGIN)).round()
    };
    let points: String = values
        .iter()
        .enumerate()
        .map(|(column, &value)| format!("{},{} ", x(column), y(value)))
        .collect();
    let marks = html! {
        @for level in [found.before, found.after] {
            line.axis x1=(SCALE) x2=(columns.start(values.len())) y1=(y(level)) y2=(y(level)) {}
            text x=(SCALE - 6.0) y=(y(level) + 4.0) text-anchor="end" { (clean::line(&amount(level, &found.unit))) }
        }
        polyline points=(points) {}
        @for (column, &value) in values.iter().enumerate() {
            circle cx=(x(column)) cy=(y(value)) r="3" { (columns.tip(column, &amount(value, &found.unit))) }
        }
    };
    columns.frame(&clean::line(&found.levels()), HEIGHT, &found.steps, marks)
}
