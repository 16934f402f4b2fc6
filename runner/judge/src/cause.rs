//! Finding the line of a failure that tells most about its cause.
//!
//! A check replies with its cause. Otherwise, output with a known shape (a runtime's error block, an
//! exception, an assertion, a compiler's or FileCheck's diagnostic) is recognised by that shape, and
//! the first such report wins, because later ones tend to follow from it. Other output is searched
//! for words of failure.

use std::sync::LazyLock;

use harness_model::{Attempt, Ending, Outcome};
use regex::Regex;

use crate::shapes::{self, Shape};

/// The longest cause, in bytes.
const LONGEST: usize = 400;

/// A cause, in the parts that a signature treats differently.
#[derive(Debug, Default)]
pub(crate) struct Cause {
    /// The program, file or function that spoke. A signature drops it.
    pub origin: String,
    /// A signature masks what varies in it.
    pub message: String,
    /// Source text, such as an asserted expression. A signature keeps it as it is.
    pub quoted: String,
}

/// The line of a failure that tells most about its cause, as it was printed.
pub fn cause_line(attempt: &Attempt) -> String {
    Cause::of(attempt).line()
}

pub(crate) fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the built-in patterns are valid")
}

impl Cause {
    pub fn of(attempt: &Attempt) -> Self {
        match attempt.cause.as_str() {
            "" => Self::find(attempt, true),
            replied => Self::plain(replied),
        }
    }

    /// The cause as version 0.1.0 saw it, which knew none of the reports in [`shapes`].
    pub fn former(attempt: &Attempt) -> Self {
        Self::find(attempt, false)
    }

    fn find(attempt: &Attempt, knows_all_shapes: bool) -> Self {
        static COLOUR: LazyLock<Regex> = LazyLock::new(|| pattern(r"\x1b\[[0-9;?]*[A-Za-z]"));
        let outputs = [&attempt.stderr, &attempt.stdout].map(|text| COLOUR.replace_all(text, ""));
        let [stderr, stdout] = outputs.each_ref().map(|text| lines(text));
        let ending = attempt.ending.to_string();
        let first = || {
            stderr
                .iter()
                .find(|line| !is_warning(line))
                .map(|line| Self::plain(line))
        };
        let either = |shapes: &[Shape]| shaped(shapes, &stderr).or_else(|| shaped(shapes, &stdout));
        let newer = |shapes| knows_all_shapes.then(|| either(shapes)).flatten();
        let general = || {
            let drivers = if knows_all_shapes {
                shapes::DRIVERS
            } else {
                &[]
            };
            either(&[drivers, GENERAL].concat())
        };
        let last_words = || shapes::last_words(&stderr, &stdout).filter(|_| knows_all_shapes);
        let found = match attempt.outcome {
            Outcome::Passed => return Self::plain(&attempt.remark),
            Outcome::TimedOut => return Self::plain(&ending),
            Outcome::CouldNotRun | Outcome::NotRun => {
                return first()
                    .filter(|_| attempt.verb.is_some() || ending.is_empty())
                    .unwrap_or_else(|| Self::plain(&ending));
            }
            Outcome::Failed if matches!(attempt.ending, Ending::Complaint(_)) => {
                return Self::plain(&ending);
            }
            Outcome::Failed if attempt.verb.is_some() => first(),
            // A test of error handling makes the runtime complain, so its framework knows best.
            Outcome::Failed => newer(shapes::FRAMEWORKS)
                .or_else(general)
                .or_else(last_words)
                .or_else(|| complaint(&stderr))
                .or_else(|| complaint(&stdout))
                .or_else(|| {
                    stderr
                        .iter()
                        .rfind(|line| !is_warning(line))
                        .map(|line| Self::plain(line))
                }),
            // What a program printed before it crashed is seldom about the crash.
            Outcome::Crashed => general().or_else(last_words).or_else(|| complaint(&stderr)),
        };
        found.unwrap_or_else(|| Self::silent(attempt))
    }

    fn plain(message: &str) -> Self {
        Self::new("", message, "")
    }

    pub fn new(origin: &str, message: &str, quoted: &str) -> Self {
        let [origin, message, quoted] = [origin, message, quoted].map(|text| {
            let kept = &text[..text.floor_char_boundary(LONGEST)];
            kept.replace(char::is_control, " ")
        });
        Self {
            origin,
            message,
            quoted,
        }
    }

    /// With nothing printed, only the program and its end tell failures apart.
    fn silent(attempt: &Attempt) -> Self {
        let ending = attempt.ending.to_string();
        match attempt.program.as_str() {
            "" => Self::plain(&ending),
            // A program that the test built is named after the test, which says nothing new.
            built if built.contains(".tmp") => Self::new(&format!("{built}: "), &ending, ""),
            program => Self::plain(&format!("{program}: {ending}")),
        }
    }

    pub fn line(&self) -> String {
        format!("{}{}{}", self.origin, self.message, self.quoted)
    }
}

fn lines(text: &str) -> Vec<&str> {
    text.split(['\n', '\r'])
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .collect()
}

pub(crate) fn is_warning(line: &str) -> bool {
    static WARNING: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i-u)^[[:punct:] ]*warning\b|: (warning|note|remark):|^\d+ (warning|error)(?u:.)* generated",
        )
    });
    WARNING.is_match(line)
}

/// The reports of languages and their tools.
const GENERAL: &[Shape] = &[
    error_block,
    exception,
    traceback,
    panic,
    assertion,
    sanitizer,
    diagnostic,
];

/// The first report that has one of these shapes.
fn shaped(shapes: &[Shape], lines: &[&str]) -> Option<Cause> {
    (0..lines.len()).find_map(|at| {
        shapes
            .iter()
            .find_map(|shape| shape(lines[at], &lines[at + 1..]))
    })
}

/// `UR HIP ERROR:`, then a field on each line.
fn error_block(line: &str, rest: &[&str]) -> Option<Cause> {
    let heading = line.strip_suffix(" ERROR:")?;
    let field = |name: &str| {
        rest.iter()
            .take(6)
            .find_map(|line| Some(line.strip_prefix(name)?.trim()))
    };
    let mut message = format!(
        "{heading} ERROR: {} ({})",
        field("Name:")?,
        field("Value:")?
    );
    if let Some(function) = field("Function:") {
        message += &format!(" in {function}");
    }
    Some(Cause::plain(&message))
}

/// An uncaught C++ exception, as libstdc++ and libc++ report it.
fn exception(line: &str, rest: &[&str]) -> Option<Cause> {
    if let Some((_, thrown)) = line.split_once("uncaught exception of type ") {
        return Some(Cause::plain(thrown));
    }
    let kind = line
        .strip_prefix("terminate called after throwing an instance of ")?
        .trim_matches('\'');
    Some(
        match rest.first().and_then(|next| next.strip_prefix("what():")) {
            Some(what) => Cause::plain(&format!("{kind}: {}", what.trim())),
            None => Cause::plain(line),
        },
    )
}

/// Python names the exception after the frames; of a chain, the last one ended the program.
fn traceback(line: &str, rest: &[&str]) -> Option<Cause> {
    static RAISED: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?-u)^([\w.]*(Error|Exception|Exit|Interrupt|Expired)$|(\w+\.)*[A-Z]\w*: )")
    });
    if line != "Traceback (most recent call last):" {
        return None;
    }
    let rest = rest.rsplit(|other| *other == line).next()?;
    let at = rest.iter().position(|line| RAISED.is_match(line))?;
    let statement = rest[..at]
        .iter()
        .rfind(|line| !line.starts_with(['^', '~']));
    Some(match statement {
        Some(statement) if !rest[at].contains(':') && !statement.starts_with("File ") => {
            Cause::new("", rest[at], &format!(": {statement}"))
        }
        _ => Cause::plain(rest[at]),
    })
}

fn panic(line: &str, rest: &[&str]) -> Option<Cause> {
    let is_panic =
        line.starts_with("thread '") && line.contains(" panicked at ") && line.ends_with(':');
    let message = rest.first().filter(|_| is_panic)?;
    Some(Cause::new(&format!("{line} "), message, ""))
}

fn assertion(line: &str, _: &[&str]) -> Option<Cause> {
    let at = line
        .find("Assertion ")
        .filter(|&at| line[at..].contains("failed"))?;
    Some(Cause::new(&line[..at], "", &line[at..]))
}

fn sanitizer(line: &str, _: &[&str]) -> Option<Cause> {
    let (_, report) = line
        .split_once("ERROR: ")
        .filter(|_| line.contains("Sanitizer: "))?;
    Some(Cause::plain(report))
}

/// `FILE:LINE:COLUMN: error: …` from a compiler or FileCheck, or a linker's missing symbol.
fn diagnostic(line: &str, rest: &[&str]) -> Option<Cause> {
    static ERROR: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(.*?(?::[0-9]+|\([0-9]+\)): )((?:fatal |runtime )?error\b.*)"));
    static DIRECTIVE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^error: ([A-Za-z][A-Za-z0-9_-]*:) "));
    if let Some(at) = line.find("undefined reference to ") {
        return Some(Cause::new(&line[..at], "", &line[at..]));
    }
    let (_, [origin, message]) = ERROR.captures(line)?.extract();
    // Every FileCheck mismatch has the same message; the directive on the next line is what differs.
    let directive = DIRECTIVE.captures(message).and_then(|found| {
        let (_, wanted) = rest.first()?.split_once(&found[1])?;
        Some(format!(": {}", wanted.trim()))
    });
    Some(Cause::new(origin, message, &directive.unwrap_or_default()))
}

pub(crate) fn is_complaint(line: &str) -> bool {
    complaint(&[line]).is_some()
}

/// The first line that names a driver's error, or else the first with a word of failure.
fn complaint(lines: &[&str]) -> Option<Cause> {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| pattern(crate::signature::ERROR_NAME));
    static WORDS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i-u)\b(error|fatal|fail(s|ed|ure)?|mismatch|exception|fault|abort(ed|ing)?|wrong|incorrect|unexpected|expected|invalid|corrupt(ed|ion))\b",
        )
    });
    static ALL_WELL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i-u)\b(no|0) (error|fail|mismatch)|\b(failed|failures?): 0\b|\b(pass(ed)?|ok|as expected)[[:punct:] ]*$",
        )
    });
    let find = |wanted: &Regex| {
        lines
            .iter()
            .find(|line| wanted.is_match(line) && !is_warning(line) && !ALL_WELL.is_match(line))
    };
    find(&NAMED)
        .or_else(|| find(&WORDS))
        .map(|line| Cause::plain(line))
}
