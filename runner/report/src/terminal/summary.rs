//! The end of a run: failures by signature first, and last the lines that must not scroll away.

use std::cmp::Reverse;
use std::io::Write;

use harness_model::{Exit, Judgement, Outcome, TestResult, Verdict, text};
use harness_record::Record;

use super::diagnostic::draw_place;
use super::page::{Page, terminal_width};
use super::style::{self, paint};
use crate::groups::{self, Group};
use crate::overview::{self, Overview};
use crate::{SuiteNames, clean, log};

/// How much is shown without `--verbose`.
const MOST_GROUPS: usize = 20;
const MOST_TESTS: usize = 6;
const MOST_REASONS: usize = 3;
const EXCERPT_LINES: usize = 8;
const LINES_BEFORE: usize = 3;
const EXCERPT_SOURCE: usize = 256 << 10;
const LONGEST_LINE: usize = 300;
const LONGEST_REASON: usize = 1000;
/// Far more than a run keeps of one test's output.
const WHOLE_LOG: usize = 64 << 20;

/// Errors are dropped: the exit status still tells a reader that went away how the run ended.
pub fn write_summary(record: &Record, verbose: bool, out: &mut dyn Write) {
    summarise(record, verbose, terminal_width(), out);
}

pub(crate) fn summarise(record: &Record, verbose: bool, width: usize, out: &mut dyn Write) {
    let page = Page::new(width);
    let mut summary = Summary {
        record,
        suites: SuiteNames::of_record(record),
        verbose,
        page,
        out,
    };
    summary.failures();
    summary.flakes();
    summary.retried();
    summary.reasons(Verdict::Unsupported);
    summary.reasons(Verdict::Skipped);
    summary.devices();
    summary.conclusion();
    summary.flush();
}

struct Summary<'a> {
    record: &'a Record,
    suites: SuiteNames,
    verbose: bool,
    page: Page,
    out: &'a mut dyn Write,
}

impl Summary<'_> {
    fn flush(&mut self) {
        let _ = self.out.write_all(self.page.text.as_bytes());
        let _ = self.out.flush();
        self.page.text.clear();
    }

    /// How many of a list to show.
    fn most(&self, briefly: usize) -> usize {
        if self.verbose { usize::MAX } else { briefly }
    }

    /// Lines under a heading, and how many of them were left out.
    fn list(&mut self, indent: usize, lines: Vec<String>, briefly: usize, noun: &str) {
        // One more line takes no more room than saying that there is one more.
        let fits = lines.len() <= briefly + 1;
        let shown = if fits {
            lines.len()
        } else {
            self.most(briefly)
        };
        for line in lines.iter().take(shown) {
            self.page
                .prose(indent, &clean::sentence(line, LONGEST_LINE));
        }
        if lines.len() > shown {
            let more = format!("and {}", text::count(lines.len() - shown, noun));
            self.page.prose(indent, &paint(style::FAINT, more));
        }
    }

    fn failures(&mut self) {
        let groups = groups::unexpected(self.record);
        let (shown, rest) = groups.split_at(self.most(MOST_GROUPS).min(groups.len()));
        for group in shown {
            self.failure(group.first());
            self.others_in(group);
            for result in group.results.iter().take(self.most(1)).skip(1) {
                self.failure(result);
            }
        }
        if !rest.is_empty() {
            let results = text::count(rest.iter().map(|g| g.results.len()).sum(), "result");
            let groups = text::count(rest.len(), "smaller group");
            let line = format!("And {results} in {groups}; --verbose or --html shows them all.");
            self.page.gap();
            self.page.prose(0, &line);
        }
    }

    fn failure(&mut self, result: &TestResult) {
        self.flush();
        let judgement = &result.judgement;
        self.page.gap();
        self.heading(result);
        if let Some(place) = judgement.detail.as_ref().and_then(|d| d.place.as_ref()) {
            let drawn = draw_place(place, judgement.verdict == Verdict::Unresolved);
            for line in drawn.lines() {
                self.page.whole(&format!("  {line}"));
            }
        }
        if !judgement.reason.is_empty() {
            let reason = clean::sentence(&judgement.reason, LONGEST_REASON);
            self.page.prose(2, &reason);
        }
        self.log(judgement);
        for (name, text) in overview::particulars(result) {
            match name {
                "again" => self.unbroken(2, name, &text),
                _ => self.page.remark(2, style::POINTER, name, &text),
            }
        }
        if let Some(path) = log::path(judgement) {
            self.unbroken(2, "log", &text::display_path(path));
        }
    }

    fn heading(&mut self, result: &TestResult) {
        let (slot, verdict) = (&result.slot, result.judgement.verdict);
        let device = slot.device().map(|device| device.description());
        // With shards, one id stands for a device on each node.
        let node = if self.record.parts.len() > 1 && !result.node.is_empty() {
            format!("on {}", result.node)
        } else {
            String::new()
        };
        let fields: [&str; _] = [
            &paint(style::of_verdict(verdict), verdict),
            &paint(
                style::STRONG,
                clean::line(&self.suites.qualify(&slot.test, slot.title())),
            ),
            &paint(style::POINTER, clean::line(&slot.ids())),
            &clean::line(device.as_deref().unwrap_or_default()),
            &clean::line(&node),
        ];
        self.page.fields(0, &fields);
    }

    /// A command or a path, on one line however long it is.
    fn unbroken(&mut self, indent: usize, name: &str, text: &str) {
        let name = paint(style::POINTER, format_args!("{name}:"));
        let line = format!("{:indent$}{name} {}", "", clean::line(text));
        self.page.whole(&line);
    }

    fn log(&mut self, judgement: &Judgement) {
        let bar = paint(style::FAINT, "|");
        if self.verbose {
            for line in log::read(judgement, WHOLE_LOG).lines() {
                self.page.whole(&format!("  {bar} {line}"));
            }
        } else if !reason_is_enough(judgement) {
            for line in excerpt(&log::read(judgement, EXCERPT_SOURCE), &judgement.reason) {
                let end = line.floor_char_boundary(LONGEST_LINE);
                let more = if end < line.len() { "…" } else { "" };
                self.page.whole(&format!("  {bar} {}{more}", &line[..end]));
            }
        }
    }

    fn others_in(&mut self, group: &Group) {
        if group.results.len() == 1 {
            return;
        }
        self.page.remark(2, style::STRONG, "alike", &group.extent());
        let tests = group.tests_of(&self.suites).into_iter();
        let lines = tests.map(|(name, results)| match results {
            1 => name,
            _ => format!("{name} ({results})"),
        });
        self.list(4, lines.collect(), MOST_TESTS, "more test");
    }

    fn section(&mut self, heading: &str, lines: Vec<String>, briefly: usize, noun: &str) {
        if !lines.is_empty() {
            self.page.gap();
            self.page.prose(0, &paint(style::STRONG, heading));
            self.list(2, lines, briefly, noun);
        }
    }

    fn flakes(&mut self) {
        let results = self.record.results.iter();
        let flaky = results.filter(|result| result.judgement.verdict == Verdict::FlakyPass);
        let lines = flaky.map(|result| {
            let (passes, attempts) = (result.judgement.passes, result.judgement.attempts);
            let name = self.suites.qualify(&result.slot.test, &result.slot);
            format!("{name}  passed {passes} of {attempts} attempts")
        });
        self.section("Flaky:", lines.collect(), MOST_TESTS, "more result");
    }

    /// What `--retry-skipped` found.
    fn retried(&mut self) {
        let retried = self.record.results.iter();
        let (passed, failed): (Vec<_>, Vec<_>) = retried
            .filter(|result| was_retried(&result.judgement))
            .partition(|result| result.judgement.outcome == Outcome::Passed);
        for (heading, results) in [
            ("Disabled by a skip rule, but passed:", passed),
            ("Disabled by a skip rule, and still failing:", failed),
        ] {
            let lines = results.iter().map(|result| {
                let judgement = &result.judgement;
                let rule = judgement.detail.as_ref().and_then(|d| d.rule.as_ref());
                let rule = rule.map_or(String::new(), |rule| format!("  ({rule})"));
                format!("{}{rule}  {}", result.slot, judgement.signature)
            });
            self.section(heading, lines.collect(), MOST_GROUPS, "more result");
        }
    }

    /// The commonest reasons for not running.
    fn reasons(&mut self, verdict: Verdict) {
        let judgements = self.record.results.iter().map(|result| &result.judgement);
        let wanted = judgements.filter(|j| j.verdict == verdict && !was_retried(j));
        let mut reasons = groups::tally(wanted.map(|judgement| judgement.reason.as_str()));
        reasons.retain(|(reason, _)| !reason.is_empty());
        reasons.sort_by_key(|&(_, results)| Reverse(results));
        let lines = reasons.iter().map(|(reason, n)| format!("{n} × {reason}"));
        let heading = format!("{verdict}:");
        self.section(&heading, lines.collect(), MOST_REASONS, "more reason");
    }

    fn devices(&mut self) {
        self.page.gap();
        let rows = overview::counts_by_device(self.record);
        if rows.iter().all(|row| row.device.is_none()) {
            return;
        }
        let cells = rows.iter().map(|row| {
            let [id, description] = [row.id(), row.description()];
            [id, description].map(|cell| clean::line(&cell).into_owned())
        });
        let cells: Vec<_> = cells.collect();
        let widest = |column: usize| cells.iter().map(|row| row[column].chars().count()).max();
        let [ids, names] = [0, 1].map(|column| widest(column).unwrap_or_default());
        let padded = |id: &str| paint(style::POINTER, format_args!("{id:ids$}"));
        let table = cells.iter().zip(&rows).map(|([id, name], row)| {
            format!(
                "{}  {name:names$}  {}",
                padded(id),
                style::counts(&row.counts)
            )
        });
        let table: Vec<_> = table.collect();
        if table.iter().all(|line| self.page.fits(line)) {
            return table.iter().for_each(|line| self.page.whole(line));
        }
        for ([id, name], row) in cells.iter().zip(&rows) {
            self.page.fields(0, &[&padded(id), name]);
            self.page.prose(2, &style::counts(&row.counts));
        }
    }

    fn conclusion(&mut self) {
        let record = self.record;
        let overview = Overview::of(record.headers());
        if let Some(labels) = overview.label_list() {
            self.page.remark(0, style::STRONG, "labels", &labels);
        }
        if let Some(plants) = overview.plant_list() {
            self.page
                .remark(0, style::DOUBTFUL, "planted faults", &plants);
        }
        for warning in overview.warnings {
            self.page.remark(0, style::DOUBTFUL, "warning", warning);
        }
        for problem in overview::problems(record) {
            self.page
                .remark(0, style::BAD, "incomplete", &problem.message);
        }
        let details = record.results.iter().flat_map(|it| &it.judgement.detail);
        let builds = details
            .map(|detail| detail.build)
            .reduce(|sum, it| sum + it);
        if let Some(build) = builds.filter(|build| !build.is_empty()) {
            let (reused, ran, seconds) = (build.reused, build.ran, build.seconds);
            let sum = format!("{reused} reused and {ran} run, in {seconds:.1} s together");
            self.unbroken(0, "builds", &sum);
        }
        let folders = record.parts.iter().map(|part| &part.folder);
        let folders: Vec<_> = folders.filter(|f| !f.as_os_str().is_empty()).collect();
        match folders[..] {
            [] => {}
            [only] => self.unbroken(0, "record", &text::display_path(only)),
            [first, ..] => {
                let (first, more) = (text::display_path(first), folders.len() - 1);
                self.unbroken(0, "records", &format!("{first} and {more} more"));
            }
        }
        let good = record.exit() == Exit::Success;
        let style = if good { style::GOOD } else { style::BAD };
        let word = paint(style, overview::conclusion(record));
        let time = overview::wall_time(record).map_or(String::new(), |time| format!(" in {time}"));
        let counts = style::counts(&record.counts());
        self.page.prose(0, &format!("{word}{time}: {counts}"));
    }
}

fn was_retried(judgement: &Judgement) -> bool {
    judgement.verdict == Verdict::Unsupported && judgement.outcome != Outcome::NotRun
}

/// A check says all in its one line, and so does a test that passed or could not start.
fn reason_is_enough(judgement: &Judgement) -> bool {
    let verb = judgement.detail.as_ref().and_then(|detail| detail.verb);
    match judgement.outcome {
        Outcome::Failed => verb == Some(harness_model::Verb::Check),
        Outcome::Crashed | Outcome::TimedOut => false,
        Outcome::Passed | Outcome::CouldNotRun | Outcome::NotRun => true,
    }
}

/// The lines around the telling line or the start of a backtrace, or else the last ones. They go
/// back no further than the command that printed them.
fn excerpt<'a>(log: &'a str, reason: &str) -> Vec<&'a str> {
    const SHORTEST_MATCH: usize = 20;
    let lines: Vec<_> = log.lines().filter(|line| !line.trim().is_empty()).collect();
    let is_command = |line: &&str| line.starts_with("$ ");
    let tells = |line: &&str| {
        let begins_it = line.len() >= SHORTEST_MATCH && reason.starts_with(line);
        !is_command(line) && (begins_it || line.contains(reason))
    };
    let backtrace = || {
        lines
            .iter()
            .position(|line| line.starts_with("backtrace of "))
    };
    let centre = lines.iter().rposition(tells).or_else(backtrace);
    let end = centre.map_or(lines.len(), |at| at + EXCERPT_LINES - LINES_BEFORE);
    let end = end.min(lines.len());
    let command = lines[..centre.unwrap_or(end)].iter().rposition(is_command);
    let start = end.saturating_sub(EXCERPT_LINES);
    let shown = &lines[start.max(command.unwrap_or(0))..end];
    let is_news = |line: &&str| !is_command(line) && line.trim_start_matches(['#', ' ']) != reason;
    if shown.iter().any(is_news) {
        shown.to_vec()
    } else {
        Vec::new()
    }
}
