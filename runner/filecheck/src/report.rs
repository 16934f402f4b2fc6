//! What is said about each search: a message at once, and an annotation for the input dump.
//!
//! An error is always printed. What `-v` and `-vv` add goes to the dump alone, unless that is off.

use std::fmt::Write;
use std::ops::Range;

use crate::Abort;
use crate::console::{Console, Severity};
use crate::cursor::{Error, is_blank, show};
use crate::directive::Kind;
use crate::dump::{Annotation, Mark};
use crate::options::{Dump, Options};
use crate::pattern::{Body, Origin, Pattern};
use crate::search::{self, Found, Searcher};
use crate::source::Source;

/// One search for a pattern.
pub struct Attempt<'p, 'a> {
    pub pattern: &'p Pattern<'a>,
    pub within: Range<usize>,
    /// Which match of a `CHECK-COUNT` this is, from 1.
    pub number: u32,
}

impl<'p, 'a> Attempt<'p, 'a> {
    pub fn new(pattern: &'p Pattern<'a>, within: Range<usize>) -> Self {
        Self {
            pattern,
            within,
            number: 1,
        }
    }

    fn headline(&self, outcome: &str) -> String {
        let role = match self.pattern.kind {
            Kind::Not => "excluded",
            _ => "expected",
        };
        let headline = format!("{}: {role} string {outcome} in input", self.pattern.name());
        match self.pattern.kind.count() {
            1 => headline,
            count => format!("{headline} ({} out of {count})", self.number),
        }
    }
}

pub struct Report<'a, 'b> {
    pub options: &'a Options,
    pub input: &'a Source,
    pub console: &'a mut Console<'b>,
    pub annotations: Vec<Annotation>,
    /// Some error is about the input, and not about a pattern.
    pub has_mismatch: bool,
}

impl Report<'_, '_> {
    pub fn found<'a>(&mut self, attempt: &Attempt<'_, 'a>, found: &Found, searcher: &Searcher<'a>) {
        let kind = attempt.pattern.kind;
        if kind == Kind::Not {
            self.describe_match(attempt, found, Mark::Excluded, searcher);
        } else if self.options.very_verbose || (self.options.verbose && kind != Kind::End) {
            self.describe_match(attempt, found, Mark::Matched, searcher);
        }
    }

    /// A `CHECK-DAG` matched where an earlier one of its group had.
    pub fn discarded<'a>(
        &mut self,
        attempt: &Attempt<'_, 'a>,
        found: &Found,
        earlier: &Range<usize>,
        searcher: &Searcher<'a>,
    ) {
        if self.options.very_verbose {
            self.describe_match(attempt, found, Mark::Discarded, searcher);
            if self.prints(Mark::Discarded) {
                let message = "match discarded, overlaps earlier DAG match here";
                self.note(earlier.clone(), message);
            }
        }
    }

    fn describe_match<'a>(
        &mut self,
        attempt: &Attempt<'_, 'a>,
        found: &Found,
        mark: Mark,
        searcher: &Searcher<'a>,
    ) {
        let (pattern, range) = (attempt.pattern, &found.range);
        self.annotate(pattern, mark, range.clone(), None);
        if self.prints(mark) {
            self.headline(pattern, mark, &attempt.headline("found"));
            self.note(range.clone(), "found here");
        }
        self.substitutions(pattern, mark, range.start, searcher);
        let mut captures: Vec<_> = found.captures.iter().collect();
        captures.sort_by_key(|(variable, range)| {
            (range.start, variable.format.is_some(), variable.name)
        });
        for (variable, range) in captures {
            let note = format!("captured var \"{}\"", show(variable.name));
            self.remark(pattern, mark, range.clone(), note);
        }
    }

    /// The pattern was not found, or `errors` kept it from being searched for.
    pub fn missing<'a>(
        &mut self,
        attempt: &Attempt<'_, 'a>,
        errors: &[Error],
        searcher: &Searcher<'a>,
    ) {
        let Attempt {
            pattern, within, ..
        } = attempt;
        let start = within.start..within.start;
        let mark = match pattern.kind {
            _ if !errors.is_empty() => Mark::Invalid,
            Kind::Not if self.options.very_verbose => Mark::Absent,
            Kind::Not => return,
            _ => Mark::Missing,
        };
        self.annotate(pattern, mark, within.clone(), None);
        for Error { at, message } in errors {
            let at = pattern.source.offset_of(at);
            (self.console).point(pattern.source, at..at, Severity::Error, message);
            self.annotate(pattern, mark, start.clone(), Some(message.clone()));
        }
        if errors.is_empty() && self.prints(mark) {
            self.headline(pattern, mark, &attempt.headline("not found"));
            self.note(start, "scanning from here");
        }
        self.substitutions(pattern, mark, within.start, searcher);
        if pattern.kind != Kind::Not
            && let Some(at) = nearest_miss(pattern, within.clone(), searcher)
        {
            self.annotate(pattern, Mark::Nearest, at..at, None);
            self.note(at..at, "possible intended match here");
        }
    }

    /// `next_line` is the start of the line after the previous match, if that comes before `found`.
    pub fn wrong_line(
        &mut self,
        pattern: &Pattern,
        previous_end: usize,
        next_line: Option<usize>,
        found: &Range<usize>,
    ) {
        let problem = match (pattern.kind, next_line) {
            (Kind::Same, _) => "is not on the same line as the previous match",
            (_, None) => "is on the same line as previous match",
            (_, Some(_)) => "is not on the line after the previous match",
        };
        let suffix = pattern.kind.suffix().unwrap_or_default();
        let headline = format!("{}-{suffix}: {problem}", pattern.prefix);
        self.headline(pattern, Mark::WrongLine, &headline);
        self.note(found.start..found.start, "'next' match was here");
        self.note(previous_end..previous_end, "previous match ended here");
        if let Some(start) = next_line.filter(|_| pattern.kind != Kind::Same) {
            self.note(
                start..start,
                "non-matching line after previous match is here",
            );
        }
        if !self.options.verbose {
            return self.annotate(pattern, Mark::WrongLine, found.clone(), None);
        }
        let label = label(pattern);
        let latest = self.annotations.iter_mut().rev();
        for annotation in latest.take_while(|annotation| annotation.label == label) {
            annotation.mark = Mark::WrongLine;
        }
    }

    pub fn abort(&mut self, pattern: &Pattern, abort: Abort) {
        let message = format!("{}: {abort}", pattern.name());
        self.headline(pattern, Mark::Invalid, &message);
    }

    fn substitutions<'a>(
        &mut self,
        pattern: &Pattern<'a>,
        mark: Mark,
        at: usize,
        searcher: &Searcher<'a>,
    ) {
        let Body::Template(template) = &pattern.body else {
            return;
        };
        for hole in &template.holes {
            if let Ok(value) = search::value(hole, &searcher.values) {
                let note = format!("with \"{}\" equal to {}", escape(hole.text), quote(&value));
                self.remark(pattern, mark, at..at, note);
            }
        }
    }

    fn prints(&self, mark: Mark) -> bool {
        mark.is_error() || self.options.dump() == Dump::Never
    }

    fn headline(&mut self, pattern: &Pattern, mark: Mark, message: &str) {
        let at = pattern.source.offset_of(pattern.text);
        self.has_mismatch |= mark.is_error() && mark != Mark::Invalid;
        let severity = match mark.is_error() {
            true => Severity::Error,
            false => Severity::Remark,
        };
        self.console
            .point(pattern.source, at..at, severity, message);
    }

    fn note(&mut self, range: Range<usize>, message: &str) {
        (self.console).point(self.input, range, Severity::Note, message);
    }

    /// A note that the dump shows too.
    fn remark(&mut self, pattern: &Pattern, mark: Mark, range: Range<usize>, note: String) {
        if self.prints(mark) {
            self.note(range.clone(), &note);
        }
        self.annotate(pattern, mark, range, Some(note));
    }

    fn annotate(
        &mut self,
        pattern: &Pattern,
        mark: Mark,
        range: Range<usize>,
        note: Option<String>,
    ) {
        if self.options.dump() != Dump::Never {
            self.annotations.push(Annotation {
                label: label(pattern),
                mark,
                range,
                note,
            });
        }
    }
}

/// A pattern's name in the dump, such as `next:12`.
fn label(pattern: &Pattern) -> String {
    let kind = match pattern.kind {
        Kind::End => "eof".into(),
        kind => kind.suffix().unwrap_or("check").to_ascii_lowercase(),
    };
    match pattern.origin {
        Origin::Line(line) => format!("{kind}:{line}"),
        Origin::Implicit(number) => format!("{kind}:imp{number}"),
    }
}

fn quote(value: &[u8]) -> String {
    let is_plain = |&byte: &u8| matches!(byte, b' '..=b'~') && byte != b'"';
    match value.iter().all(is_plain) {
        true => format!("\"{}\"", show(value)),
        false => format!("\"{}\" (escaped value)", escape(value)),
    }
}

/// As in a C string.
fn escape(text: &[u8]) -> String {
    let mut escaped = String::new();
    for &byte in text {
        let _ = match byte {
            b'\\' | b'"' | b'\t' | b'\n' => write!(escaped, "{}", byte.escape_ascii()),
            b' '..=b'~' => escaped.write_char(byte.into()),
            _ => write!(escaped, "\\{byte:03o}"),
        };
    }
    escaped
}

/// Where, near the start of the search, the input looks most like the pattern.
fn nearest_miss(pattern: &Pattern, within: Range<usize>, searcher: &Searcher) -> Option<usize> {
    const REACH: usize = 4096;
    const COMPARED: usize = 256;
    // An edit counts as much as a hundred lines of distance, and fifty edits are no likeness.
    const EDIT: usize = 100;
    let input = searcher.input.exact;
    let wanted = match &pattern.body {
        Body::Fixed(folded) => &pattern.text[..folded.len()],
        Body::Template(template) => &template.regex,
    };
    let wanted = wanted[..wanted.len().min(COMPARED)].to_vec();
    let (mut best, mut least_cost, mut lines) = (None, 50 * EDIT, 0);
    for start in within.clone().take(REACH) {
        lines += usize::from(input[start] == b'\n');
        let text = input[start..within.end].iter().take(wanted.len());
        let text: Vec<u8> = text.copied().take_while(|&byte| byte != b'\n').collect();
        if is_blank(input[start]) || (wanted.len() - text.len()) * EDIT + lines >= least_cost {
            continue;
        }
        searcher.cancellation.poll().ok()?;
        let cost = strsim::generic_levenshtein(&text, &wanted) * EDIT + lines;
        if cost < least_cost {
            (best, least_cost) = (Some(start), cost);
        }
    }
    // The start has been shown already.
    best.filter(|&best| best != within.start)
}
