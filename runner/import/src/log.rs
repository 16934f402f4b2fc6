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

use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;

use harness_inventory::readers::plain_lines;
use harness_model::{Diagnostic, Place, Problem, ProblemKind, Verdict, text};
use regex::{Captures, Regex};

use crate::output::pattern;
use crate::{LitResult, LitRun, verdict_of};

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
    LazyLock::new(|| pattern(r"^\*{20} TEST '(?<name>.+ :: .+)' FAILED \*+$"));
static LIST: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?<label>[A-Za-z ]+) Tests \((?<count>[0-9]+)\):$"));
static COUNT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(?<label>[A-Za-z ]+?)(?: Tests)? *: +(?<count>[0-9]+)(?: \([0-9.]+%\))?$")
});
static STARTED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(?:[^\t\n]*\t[^\t\n]*\t)?\[?([0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:]{8})(?:\.[0-9]+)?Z")
});

pub(crate) fn read(path: &Path, text: &str) -> Result<LitRun, Diagnostic> {
    let mut reader = LogReader::default();
    let lines = text.lines().count();
    for (index, line) in plain_lines(text).enumerate() {
        // Half a name in a list would be a test that does not exist.
        let may_be_cut = index + 1 == lines && !text.ends_with('\n');
        reader
            .take(line.trim_end(), may_be_cut)
            .map_err(|message| {
                let error = Diagnostic::new(message).at(Place::line(path, index + 1));
                error.hint("import one run of lit at a time")
            })?;
    }
    let started = STARTED
        .captures(text)
        .map(|found| format!("{}Z", &found[1]));
    Ok(LitRun {
        started,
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
    run: LitRun,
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
}

impl LogReader {
    fn take(&mut self, line: &str, may_be_cut: bool) -> Result<(), String> {
        let trimmed = line.trim_start();
        if let Some(found) = RESULT.captures(trimmed).filter(|found| self.is_lits(found)) {
            return self.result(&found);
        }
        if let Some(found) = FAILURE.captures(trimmed) {
            if let Some(at) = self.position(&found["name"], Verdict::Fail) {
                self.run.results[at].output.clear();
                self.enter(Section::Output(at));
            }
            return Ok(());
        }
        match self.section {
            Section::Output(_) if trimmed == STARS => self.enter(Section::Between),
            Section::Output(at) => self.run.results[at].output.extend([line, "\n"]),
            Section::AfterResult(at) if line.starts_with("Exit Code: ") || line == "Script:" => {
                self.run.results[at].output = format!("{line}\n");
                self.enter(Section::Output(at));
            }
            Section::List(verdict, left @ 1..) if trimmed.contains(" :: ") => {
                let whole = !may_be_cut || left == 1 && self.ends_like_the_others(trimmed);
                if let Some(at) = whole.then(|| self.position(trimmed, verdict)).flatten() {
                    self.run.results[at].verdict = verdict;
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
        !matches!(self.section, Section::Output(_)) || found["total"].parse().ok() == self.total
    }

    fn ends_like_the_others(&self, name: &str) -> bool {
        let suffix = Path::new(name).extension();
        let mut others = self.run.results.iter();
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
            self.run.results.push(LitResult::new(name, verdict)?);
            self.positions
                .insert(name.to_owned(), self.run.results.len() - 1);
        }
        self.positions.get(name).copied()
    }

    fn result(&mut self, found: &Captures) -> Result<(), String> {
        let (name, code) = (&found["name"], &found["code"]);
        let verdict = verdict_of(code)
            .ok_or_else(|| format!("`{name}` has the unknown result code `{code}`"))?;
        if self.ended && !self.positions.contains_key(name) {
            // Another run begins, and the summary so far says nothing about it.
            (self.ended, self.earlier) = (false, self.run.results.len());
            self.counted.clear();
        }
        let Some(at) = self.position(name, verdict) else {
            return Ok(());
        };
        let result = &mut self.run.results[at];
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
            let seconds = time.trim_end_matches('s').parse().ok();
            self.run.seconds = seconds.filter(|s: &f64| s.is_finite()).unwrap_or_default();
            self.ended = true;
            self.enter(Section::Counts);
        } else if line.starts_with("Total Discovered Tests: ") {
            self.ended = true;
            self.enter(Section::Counts);
        } else if let (Section::Counts, Some((verdict, count))) = (self.section, labelled(&COUNT)) {
            self.counted.insert(verdict, count);
        } else if !matches!(self.section, Section::Counts) || !COUNT.is_match(line) {
            self.enter(Section::Between);
        }
    }

    fn finish(mut self) -> LitRun {
        self.enter(Section::Between);
        let named = self.run.results.len() - self.earlier;
        let counted: usize = self.counted.values().sum();
        let total = self.total.max((counted > 0).then_some(counted));
        match total {
            Some(total) if total <= named => {}
            Some(total) => self.run.warnings.push(format!(
                "the log names {named} of {total} results; the others are not in this record"
            )),
            None => self.run.warnings.push(format!(
                "the log names {}, and does not say what else ran",
                text::count(named, "result")
            )),
        }
        let causes = self.gaps(total.is_some_and(|total| total <= named));
        let problem = |cause| Problem::new(ProblemKind::Unfinished, "log", cause);
        self.run.problems.extend(causes.into_iter().map(problem));
        self.run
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
            let named = self
                .run
                .results
                .iter()
                .filter(|r| r.verdict == verdict)
                .count();
            let counted = self.counted.get(&verdict).copied().unwrap_or_default();
            if named < counted && (verdict.is_unexpected() || verdict == Verdict::Skipped) {
                causes.push(format!(
                    "lit counted {counted} {verdict}, and the log names {named}"
                ));
            }
        }
        causes
    }
}
