//! Taking off what stands before each of lit's lines in a CI log or a pasted report: indentation,
//! `> `, CTest's `12: `, Docker's `#8 31.4 `, Buildkite's time.
//!
//! No list of these is kept. The margin is whatever precedes a line that only lit prints.

use std::sync::LazyLock;

use harness_inventory::readers::plain_lines;
use regex::Regex;

use crate::pattern;

static LANDMARK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?:X?PASS|X?FAIL|FLAKYPASS|UNSUPPORTED|UNRESOLVED|TIMEOUT): .+ :: .+ \([0-9]+ of [0-9]+",
        r"|\*{3,} TEST '.+' FAILED \*",
        r"|(?:Unexpectedly Passed|Expectedly Failed|Failed|Failing|Unresolved|Timed Out|Unsupported|Passed) Tests \([0-9]+\):",
        r"|-- Testing: [0-9]+|Testing Time: [0-9]|Total Discovered Tests: [0-9]",
    ))
});

/// The log's lines without colours, times and margins. Their number stays.
pub(super) fn remove(log: &str) -> String {
    let lines: Vec<_> = plain_lines(log).collect();
    let mut margin = lines.iter().find_map(|l| margin_of(l)).unwrap_or_default();
    let mut clean = String::with_capacity(log.len());
    let mut in_output = false;
    for line in &lines {
        // In a test's output, what looks like lit's own line after other text was printed by the test.
        let is_blank = |margin: &&str| margin.chars().all(|c| c.is_whitespace() || c == '>');
        let found = margin_of(line).filter(|margin| !in_output || is_blank(margin));
        margin = found.unwrap_or(margin);
        let rest = without(margin, line).unwrap_or(line).trim_end();
        if rest.starts_with("***") {
            in_output = rest.contains(" TEST '");
        }
        clean.extend([rest, "\n"]);
    }
    if !log.ends_with('\n') {
        clean.pop();
    }
    clean
}

fn margin_of(line: &str) -> Option<&str> {
    let margin = &line[..LANDMARK.find(line)?.start()];
    (!margin.contains("# |")).then_some(margin)
}

/// The rest of a line that begins like `margin`, with any other numbers in it.
fn without<'a>(mut margin: &str, mut line: &'a str) -> Option<&'a str> {
    fn after_number(text: &str) -> Option<&str> {
        let digits = text.trim_start_matches(' ');
        let rest = digits.trim_start_matches(|c: char| c.is_ascii_digit());
        (rest.len() < digits.len()).then_some(rest)
    }
    while let Some(next) = margin.chars().next() {
        if let Some(rest) = after_number(margin) {
            (margin, line) = (rest, after_number(line)?);
        } else if line.is_empty() && margin.trim().is_empty() {
            break;
        } else {
            (margin, line) = (&margin[next.len_utf8()..], line.strip_prefix(next)?);
        }
    }
    Some(line)
}
