//! What lit prints, or any part of it, among the other lines of a CI log.
//!
//! ```text
//! FAIL: SUITE :: TEST (3 of 90)                  a result; `lit -s` prints only failures
//! ******************** TEST 'SUITE :: TEST' FAILED ********************
//! OUTPUT
//! ********************
//! Failed Tests (1):                              at the end, a list for each kind of failure
//!   SUITE :: TEST
//! Testing Time: 12.3s
//!   Passed: 89 (98.89%)                          and the counts
//! ```

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::LazyLock;

use harness_inventory::readers;
use harness_model::{Diagnostic, Place, Verdict, text};
use regex::{Captures, Regex};

use super::{entry, explained, kind_of_failure, margin, shards, verdict_of};
use crate::entry::Entry;
use crate::{Night, pattern, seconds};

const STARS: &str = "********************";

/// What lit calls each verdict in its lists and counts, today and before version 11.
const LABELS: [(Verdict, &[&str]); 9] = [
    (Verdict::Pass, &["Passed", "Expected Passes"]),
    (
        Verdict::FlakyPass,
        &[
            "Passed With Retry",
            "Passes With Retry",
            "Passed After Update",
        ],
    ),
    (
        Verdict::XFail,
        &["Expectedly Failed", "Expected Failing", "Expected Failures"],
    ),
    (Verdict::Unsupported, &["Unsupported"]),
    (Verdict::Skipped, &["Skipped"]),
    (Verdict::Fail, &["Failed", "Failing", "Unexpected Failures"]),
    (
        Verdict::XPass,
        &[
            "Unexpectedly Passed",
            "Unexpected Passing",
            "Unexpected Passes",
        ],
    ),
    (Verdict::Timeout, &["Timed Out", "Individual Timeouts"]),
    (Verdict::Unresolved, &["Unresolved"]),
];

static RESULT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?<code>[A-Z]+): (?<name>.+ :: .+) \((?<place>[0-9]+ of (?<total>[0-9]+))(?:, (?<attempts>[0-9]+) of [0-9]+ attempts)?\)$",
    )
});
static FAILURE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\*{3,} TEST '(?<name>.+ :: .+)' FAILED \*+$"));
static LIST: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?<label>[A-Za-z ]+) Tests \((?<count>[0-9]+)\):$"));
static COUNT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(?<label>[A-Za-z ]+?)(?: Tests)? *: +(?<count>[0-9]+)(?: \([0-9.]+%\))?$")
});
static STARTED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(?:[^\t\n]*\t[^\t\n]*\t)?\[?([0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:]{8})(?:\.[0-9]+)?Z")
});

/// How a test's output begins, where lit prints no line of stars before it.
const OUTPUT_STARTS: [&str; 5] = [
    "Exit Code: ",
    "Script:",
    "Script(shard):",
    "Command Output (",
    "# RUN: at line ",
];

pub(crate) fn from_log(path: &Path, log: &str) -> Result<Night, Diagnostic> {
    let clean = margin::remove(log);
    let mut reader = LogReader::default();
    let lines = clean.lines().count();
    for (index, line) in clean.lines().enumerate() {
        // Half a name in a list would be a test that does not exist.
        let may_be_cut = index + 1 == lines && !clean.ends_with('\n');
        reader.take(line, may_be_cut).map_err(|message| {
            let error = Diagnostic::new(message).at(Place::line(path, index + 1));
            error.hint("import one run of lit at a time")
        })?;
    }
    let started = STARTED.captures(log);
    Ok(Night {
        started: started.and_then(|found| format!("{}Z", &found[1]).parse().ok()),
        inventory: readers::read(path, &clean).ok(),
        ..reader.finish()
    })
}

#[derive(Clone, Copy, Default)]
enum Section {
    #[default]
    Between,
    /// The line after this result's, where its output may start.
    AfterResult(usize),
    Output(usize),
    /// A list, and how many names it has yet to give.
    List(Verdict, usize),
    Counts,
}

#[derive(Default)]
struct LogReader {
    entries: Vec<Entry>,
    seconds: f64,
    section: Section,
    positions: HashMap<String, usize>,
    /// Each result's `3 of 90`.
    places: HashMap<usize, String>,
    /// The 90.
    total: Option<usize>,
    counted: HashMap<Verdict, usize>,
    /// Whether lit got as far as its lists or counts.
    ended: bool,
    lost_from_lists: usize,
    /// How many results belong to runs before the last.
    earlier: usize,
    /// The results that a list names.
    listed: HashSet<usize>,
    /// The number in `-- Testing: 90 tests`, in which a GoogleTest shard is one test.
    announced: Option<usize>,
    was_stopped: bool,
}

impl LogReader {
    fn take(&mut self, line: &str, may_be_cut: bool) -> Result<(), String> {
        let trimmed = line.trim_start();
        if let Some(found) = RESULT.captures(trimmed).filter(|found| self.is_lits(found)) {
            return self.result(&found);
        }
        if let Some(found) = FAILURE.captures(trimmed) {
            if let Some(at) = self.position(&found["name"], Verdict::Fail) {
                self.entries[at].output.clear();
                self.enter(Section::Output(at));
            }
            return Ok(());
        }
        match self.section {
            Section::Output(_) if trimmed == STARS => self.enter(Section::Between),
            // The end of this output was clipped: what a test prints would be in a frame.
            Section::Output(at)
                if (LIST.is_match(line) || line.starts_with("Testing Time: "))
                    && self.entries[at].output.contains("# executed command: ") =>
            {
                self.ending(line)
            }
            Section::Output(at) => self.entries[at].output.extend([line, "\n"]),
            Section::AfterResult(at) if OUTPUT_STARTS.iter().any(|s| line.starts_with(s)) => {
                self.entries[at].output = format!("{line}\n");
                self.enter(Section::Output(at));
            }
            Section::List(verdict, left @ 1..) if trimmed.contains(" :: ") => {
                let whole = !may_be_cut || left == 1 && self.ends_like_the_others(trimmed);
                if let Some(at) = whole.then(|| self.position(trimmed, verdict)).flatten() {
                    self.entries[at].verdict = verdict;
                    self.listed.insert(at);
                    self.section = Section::List(verdict, left - 1);
                }
            }
            _ if trimmed.is_empty() => {}
            _ => self.ending(trimmed),
        }
        Ok(())
    }

    /// Inside a test's output, only a line that counts towards the same total is a result.
    fn is_lits(&self, found: &Captures) -> bool {
        let is_same_run = |total| found["total"].parse() == Ok(total);
        !matches!(self.section, Section::Output(_)) || self.total.is_none_or(is_same_run)
    }

    fn ends_like_the_others(&self, name: &str) -> bool {
        let suffix = Path::new(name).extension();
        let mut others = self.entries.iter();
        suffix.is_some() && others.any(|other| Path::new(&other.name).extension() == suffix)
    }

    fn enter(&mut self, section: Section) {
        if let Section::List(_, left) = std::mem::replace(&mut self.section, section) {
            self.lost_from_lists = self.lost_from_lists.saturating_add(left);
        }
    }

    /// The result with this name; a new one gets `verdict`.
    fn position(&mut self, name: &str, verdict: Verdict) -> Option<usize> {
        if !self.positions.contains_key(name) {
            self.entries.push(entry(name, verdict)?);
            self.positions
                .insert(name.to_owned(), self.entries.len() - 1);
        }
        self.positions.get(name).copied()
    }

    fn result(&mut self, found: &Captures) -> Result<(), String> {
        let (name, code) = (&found["name"], &found["code"]);
        let verdict = verdict_of(code)
            .ok_or_else(|| format!("`{name}` has the unknown result code `{code}`"))?;
        if self.ended && !self.positions.contains_key(name) {
            // Another run begins, and the summary so far says nothing about it.
            (self.ended, self.earlier) = (false, self.entries.len());
            self.counted.clear();
        }
        let Some(at) = self.position(name, verdict) else {
            return Ok(());
        };
        let result = &mut self.entries[at];
        let place = self.places.insert(at, found["place"].to_owned());
        if place.is_some_and(|place| place != found["place"] || result.verdict != verdict) {
            return Err(format!("`{name}` has a second result"));
        }
        result.verdict = verdict;
        if let Some(attempts) = found.name("attempts") {
            result.attempts = attempts.as_str().parse().unwrap_or(result.attempts);
        }
        self.total = found["total"].parse().ok();
        self.enter(Section::AfterResult(at));
        Ok(())
    }

    /// A line of the lists and counts, or one that is not lit's.
    fn ending(&mut self, line: &str) {
        let labelled = |pattern: &Regex| {
            let found = pattern.captures(line)?;
            let mut labels = LABELS.iter();
            let (verdict, _) = labels.find(|(_, names)| names.contains(&&found["label"]))?;
            Some((*verdict, found["count"].parse::<u32>().ok()? as usize))
        };
        if let Some((verdict, count)) = labelled(&LIST) {
            self.ended = true;
            self.enter(Section::List(verdict, count));
        } else if let Some(time) = line.strip_prefix("Testing Time: ") {
            self.seconds = seconds(time);
            self.ended = true;
            self.enter(Section::Counts);
        } else if let Some(rest) = line.strip_prefix("-- Testing: ") {
            self.announced = rest.split(' ').next().and_then(|count| count.parse().ok());
        } else if line.contains("skipping remaining tests") {
            self.was_stopped = true;
        } else if line.starts_with("Total Discovered Tests: ") {
            self.ended = true;
            self.enter(Section::Counts);
        } else if let (Section::Counts, Some((verdict, count))) = (self.section, labelled(&COUNT)) {
            self.counted.insert(verdict, count);
        } else if !matches!(self.section, Section::Counts) || !COUNT.is_match(line) {
            self.enter(Section::Between);
        }
    }

    fn finish(mut self) -> Night {
        self.enter(Section::Between);
        let counted: usize = self.counted.values().sum();
        let is_shard = |entry: &Entry| shards::program_of(&entry.name).is_some();
        let has_shards = self.entries.iter().any(is_shard)
            || self.announced.is_some_and(|tests| tests < counted);
        let every_result_seen = self.total.is_some_and(|total| total <= self.places.len());
        let total = self.total.filter(|_| !has_shards);
        let total = total.max((counted > 0).then_some(counted));
        // lit counts the cases that GTEST_SKIP left out together with those that a stop did.
        let names_passes = self.entries.iter().any(|e| e.verdict == Verdict::Pass);
        if has_shards && !self.was_stopped && (every_result_seen || !names_passes) {
            self.counted.remove(&Verdict::Skipped);
        }
        self.settle(is_shard);
        let named = self.entries.len().saturating_sub(self.earlier);
        let warning = match total {
            Some(total) if total <= named => None,
            Some(total) => Some(format!(
                "the log names {named} of {total} results; only those are known"
            )),
            None => Some(format!(
                "the log names {}, and does not say what else ran",
                text::count(named, "result")
            )),
        };
        let unnamed = |verdict| self.counted(verdict).saturating_sub(self.named(verdict));
        Night {
            seconds: self.seconds,
            gaps: self.gaps(warning.is_none()),
            warnings: warning.into_iter().collect(),
            unnamed_passes: unnamed(Verdict::Pass),
            ..Night::of(explained(self.entries))
        }
    }

    /// Gives the failures that only a line of stars names their kind, and turns shards into cases.
    fn settle(&mut self, is_shard: impl Fn(&Entry) -> bool) {
        let is_whole = self.ended && self.lost_from_lists == 0 && !self.listed.is_empty();
        for (at, entry) in self.entries.iter_mut().enumerate() {
            if self.listed.contains(&at) {
                continue;
            } else if !self.places.contains_key(&at) {
                entry.verdict = kind_of_failure(&entry.output);
            } else if is_whole && is_shard(entry) && entry.output.is_empty() {
                // The lists name its failed cases.
                entry.verdict = Verdict::Pass;
            }
        }
        self.entries = shards::into_cases(std::mem::take(&mut self.entries));
    }

    fn named(&self, verdict: Verdict) -> usize {
        self.entries.iter().filter(|e| e.verdict == verdict).count()
    }

    fn counted(&self, verdict: Verdict) -> usize {
        self.counted.get(&verdict).copied().unwrap_or_default()
    }

    /// Why failures may be missing.
    fn gaps(&self, all_named: bool) -> Vec<String> {
        let mut causes = Vec::new();
        if !self.ended && !all_named {
            causes.push("the log ends before lit's summary".to_owned());
        }
        if self.lost_from_lists > 0 && !all_named {
            let lost = text::count(self.lost_from_lists, "name");
            causes.push(format!("lit's list of results lacks {lost}"));
        }
        for verdict in Verdict::ALL {
            let (named, counted) = (self.named(verdict), self.counted(verdict));
            if named < counted && (verdict.is_unexpected() || verdict == Verdict::Skipped) {
                causes.push(format!(
                    "lit counted {counted} {verdict}, and the log names {named}"
                ));
            }
        }
        causes
    }
}
