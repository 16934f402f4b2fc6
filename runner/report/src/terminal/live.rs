//! The lines of a run under way: what it runs on, progress, and each surprise as it happens.

use std::collections::HashMap;
use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use harness_model::{Counts, Judgement, Slot, Verdict, text};
use harness_record::Header;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressState, ProgressStyle};

use super::page::{Page, terminal_width};
use super::style::{self, paint};
use crate::overview::{self, Overview};
use crate::{SuiteNames, clean, groups};

/// How many results of one signature get a line, and how many lines there are in all. Beyond that
/// only a new signature gets one.
const LINES_PER_SIGNATURE: usize = 3;
const MOST_LINES: usize = 200;
/// The pause between progress lines starts short and grows, so that a night's log stays readable.
const FIRST_PAUSE: Duration = Duration::from_secs(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub struct Terminal {
    verbose: bool,
    out: Box<dyn Write + Send>,
    width: usize,
    wants_bar: bool,
    bar: Option<ProgressBar>,
    suites: SuiteNames,
    total: usize,
    /// Shared with the bar, which redraws itself from it.
    counts: Arc<Mutex<Counts>>,
    seen: HashMap<(Verdict, u64), usize>,
    lines: usize,
    started: Instant,
    next_progress: Duration,
}

impl Terminal {
    /// Writes to standard output. `verbose` gives every result a line, in place of the bar.
    pub fn new(verbose: bool) -> Self {
        let dumb = std::env::var_os("TERM").is_none_or(|name| name == "dumb");
        let in_ci = std::env::var_os("CI").is_some_and(|value| !value.is_empty());
        Self {
            wants_bar: io::stdout().is_terminal() && !(verbose || dumb || in_ci),
            width: terminal_width(),
            ..Self::writing_to(Box::new(anstream::stdout()), verbose)
        }
    }

    /// For a run whose standard output holds a report.
    pub fn on_stderr(verbose: bool) -> Self {
        Self::writing_to(Box::new(anstream::stderr()), verbose)
    }

    pub(crate) fn writing_to(out: Box<dyn Write + Send>, verbose: bool) -> Self {
        Self {
            verbose,
            out,
            width: usize::MAX,
            wants_bar: false,
            bar: None,
            suites: SuiteNames::default(),
            total: 0,
            counts: Arc::default(),
            seen: HashMap::new(),
            lines: 0,
            started: Instant::now(),
            next_progress: FIRST_PAUSE,
        }
    }

    /// Says what runs on what. `done` counts the results that are already in, of `total`.
    pub fn begin(&mut self, header: &Header, total: usize, done: Counts) {
        self.total = total;
        self.suites = SuiteNames::of(&header.suites);
        self.started = Instant::now();
        self.update_counts(|counts| *counts = done);
        let mut page = Page::new(self.width);
        introduce(&mut page, header, total, &done);
        self.print(&page);
        if self.wants_bar {
            self.bar = Some(self.start_bar(done.total()));
        }
    }

    /// In place of [`Terminal::begin`], for a run whose size is learnt shard by shard.
    pub fn set_totals(&mut self, total: usize, done: Counts) {
        self.total = total;
        self.update_counts(|counts| *counts = done);
    }

    /// `replaces` is the verdict that this slot had before, if it ran again.
    pub fn result(&mut self, slot: &Slot, judgement: &Judgement, replaces: Option<Verdict>) {
        let counts = self.update_counts(|counts| {
            if let Some(old) = replaces.filter(|&old| counts.get(old) > 0) {
                counts.remove(old);
            }
            counts.add(judgement.verdict);
        });
        if let Some(bar) = &self.bar {
            bar.set_position(counts.total() as u64);
        }
        let corrects = replaces.filter(|&old| old.is_unexpected() && old != judgement.verdict);
        let is_news = judgement.verdict.is_unexpected() && replaces != Some(judgement.verdict);
        if self.verbose || corrects.is_some() || is_news {
            self.announce(slot, judgement, corrects, counts.total());
        }
        if self.verbose {
            self.postpone_progress();
        }
    }

    /// Prints a progress line if one is due. Call it every second or so, whatever else happens.
    pub fn tick(&mut self) {
        let elapsed = self.started.elapsed();
        if self.bar.is_some() || self.total == 0 || elapsed < self.next_progress {
            return;
        }
        self.postpone_progress();
        let counts = self.update_counts(|_| {});
        let time = overview::duration(elapsed.as_secs_f64());
        let (done, total) = (counts.total(), self.total);
        let mut page = Page::new(self.width);
        let counts = style::counts(&counts);
        page.prose(0, &format!("[{done}/{total}] after {time}: {counts}"));
        self.print(&page);
    }

    /// Names a test whose output is about to be shown.
    pub fn start(&mut self, slot: &Slot) {
        let mut page = Page::new(self.width);
        let name = self.suites.qualify(&slot.test, slot);
        page.fields(0, &[&paint(style::STRONG, "START"), &clean::line(&name)]);
        self.print(&page);
    }

    /// Something that happened to the run, such as a lost device.
    pub fn note(&mut self, text: &str) {
        let mut page = Page::new(self.width);
        for line in clean::output(text).lines() {
            page.prose(0, line);
        }
        self.print(&page);
    }

    /// Takes the bar away, before the summary.
    pub fn finish(&mut self) {
        if let Some(bar) = self.bar.take() {
            bar.finish_and_clear();
        }
    }

    fn update_counts(&self, change: impl FnOnce(&mut Counts)) -> Counts {
        let mut counts = self.counts.lock().unwrap_or_else(PoisonError::into_inner);
        change(&mut counts);
        *counts
    }

    fn announce(&mut self, slot: &Slot, judgement: &Judgement, was: Option<Verdict>, done: usize) {
        let verdict = judgement.verdict;
        let cause = text::hash(groups::cause(judgement).as_bytes());
        let alike = self.seen.entry((verdict, cause)).or_default();
        *alike += 1;
        let alike = *alike;
        let has_room = alike == 1 || self.lines < MOST_LINES && alike <= LINES_PER_SIGNATURE + 1;
        if !self.verbose && !has_room {
            return;
        }
        self.lines += 1;
        let mut page = Page::new(self.width);
        let word = paint(style::of_verdict(verdict), verdict);
        if !self.verbose && alike > LINES_PER_SIGNATURE {
            let more = paint(style::FAINT, "more with that cause are only counted");
            page.fields(0, &[&word, &more]);
            return self.print(&page);
        }
        let digits = self.total.to_string().len();
        let position = format!("[{done:digits$}/{}]", self.total);
        let position = if self.verbose { &position } else { "" };
        let was = was.map_or(String::new(), |old| format!("(was {old})"));
        let name = self.suites.qualify(&slot.test, slot);
        let reason = clean::sentence(&judgement.reason, 200);
        let reason = paint(style::FAINT, page.shortened(2, &reason));
        page.fields(0, &[position, &word, &clean::line(&name), &was, &reason]);
        self.print(&page);
    }

    fn postpone_progress(&mut self) {
        let elapsed = self.started.elapsed();
        self.next_progress = elapsed + (elapsed / 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
    }

    fn start_bar(&self, done: usize) -> ProgressBar {
        let counts = self.counts.clone();
        let tally = move |_: &ProgressState, out: &mut dyn std::fmt::Write| {
            let counts = *counts.lock().unwrap_or_else(PoisonError::into_inner);
            let _ = match counts.unexpected() {
                0 => Ok(()),
                unexpected => write!(out, "  {unexpected} unexpected"),
            };
        };
        let template = "{wide_bar:.cyan} {pos}/{len}  {elapsed}{tally:.red.bold}";
        let style = ProgressStyle::with_template(template).expect("the template is fixed");
        let target = ProgressDrawTarget::stdout();
        let bar = ProgressBar::with_draw_target(Some(self.total as u64), target)
            .with_style(style.with_key("tally", tally).progress_chars("=> "))
            .with_position(done as u64);
        bar.enable_steady_tick(Duration::from_millis(100));
        bar
    }

    /// A reader that has gone away is no reason to stop a run, so errors are dropped.
    fn print(&mut self, page: &Page) {
        let mut write = || {
            let _ = self.out.write_all(page.text.as_bytes());
            let _ = self.out.flush();
        };
        match &self.bar {
            Some(bar) => bar.suspend(write),
            None => write(),
        }
    }
}

fn introduce(page: &mut Page, header: &Header, total: usize, done: &Counts) {
    let mut opening = format!(
        "{} {}: {}",
        paint(style::STRONG, "Running"),
        clean::line(&overview::suite_list([header])),
        text::count(total, "result"),
    );
    if let Some(shard) = header.shard {
        opening += &format!(" of shard {shard}");
    }
    if !header.devices.is_empty() {
        opening += &format!(" on {}", text::count(header.devices.len(), "device"));
    }
    page.prose(0, &opening);
    let ids: Vec<_> = header.devices.iter().map(|d| d.id.to_string()).collect();
    let width = ids.iter().map(String::len).max().unwrap_or_default();
    for (id, device) in ids.iter().zip(&header.devices) {
        let id = paint(style::POINTER, format_args!("{:width$}", clean::line(id)));
        page.fields(2, &[&id, &clean::line(&device.description())]);
    }
    if done.total() > 0 {
        page.prose(0, &format!("Already in: {}", style::counts(done)));
    }
    let overview = Overview::of([header]);
    if let Some(labels) = overview.label_list() {
        page.remark(0, style::STRONG, "labels", &labels);
    }
    if let Some(plants) = overview.plant_list() {
        page.remark(0, style::DOUBTFUL, "planted faults", &plants);
    }
    for warning in overview.warnings {
        page.remark(0, style::DOUBTFUL, "warning", warning);
    }
    for problem in &header.problems {
        page.remark(0, style::BAD, "incomplete", &problem.message);
    }
}
