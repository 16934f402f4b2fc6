//! Lines that were meant as directives and are not. Ignoring one would leave a test unguarded or a
//! command unrun; taking prose for one would break a healthy test. So the less a word looks like
//! a keyword, the more its value must look like that keyword's.

use std::ops::Range;
use std::sync::LazyLock;

use harness_model::Diagnostic;
use regex::Regex;

use crate::directives::{KEYWORDS, body};
use crate::{Expression, Vocabulary};

/// Words of their own that happen to lie close to a keyword.
const OTHER_WORDS: [&str; 8] = [
    "FAIL",
    "FUN",
    "RAN",
    "SUN",
    "RUNG",
    "RUNE",
    "URN",
    "SUPPORTED",
];
const COMMANDS: &str = "true false not echo env sh bash cat diff grep cd mkdir rm touch test exit \
    sleep printf python python3 FileCheck harness";

pub struct Miss {
    /// The word, in its line.
    pub span: Range<usize>,
    pub error: Diagnostic,
}

/// Whether it is a comment for FileCheck, as most lines of many tests are. [`find`] finds nothing in one.
pub(crate) fn is_for_filecheck(line: &str) -> bool {
    let starts = ["// CHECK", "# CHECK", "; CHECK"];
    starts.iter().any(|start| line.starts_with(start)) && !line.contains("*/")
}

/// `line` is no directive; is it nearly one?
pub(crate) fn find(line: &str, vocabulary: &Vocabulary) -> Option<Miss> {
    let buried = || Buried::find(line).filter(|buried| buried.is_surely_meant(vocabulary));
    misspelt_anywhere(line, &KEYWORDS, vocabulary).or_else(|| Some(buried()?.miss()))
}

/// A directive that lit would obey, and that is too much like prose for a run to refuse it.
pub fn doubtful_directive(line: &str) -> Option<Miss> {
    let is_directive = |keyword: &&str| body(line).starts_with(&format!("{keyword}:"));
    let buried = Buried::find(line).filter(|_| !KEYWORDS.iter().any(is_directive))?;
    let is_sentence = buried.value.ends_with('.') || buried.value.starts_with("line");
    let is_check = buried.lead.contains("CHECK") || buried.lead.contains("COM:");
    (KEYWORDS[..4].contains(&buried.keyword) && !is_sentence && !is_check).then(|| buried.miss())
}

/// For a line in which lit finds no directive: a misspelt one, or one that only our suites have.
pub fn dropped_by_lit(line: &str, vocabulary: &Vocabulary) -> Option<Miss> {
    let (of_lit, ours) = KEYWORDS.split_at(7);
    misspelt_anywhere(line, of_lit, vocabulary).or_else(|| {
        let body = body(line);
        let (keyword, value) = body.split_once(':')?;
        let start = body.as_ptr() as usize - line.as_ptr() as usize;
        (ours.contains(&keyword) && value_fits(keyword, value.trim(), vocabulary)).then(|| Miss {
            span: start..start + keyword.len(),
            error: Diagnostic::new(format!("lit ignores `{keyword}:`"))
                .hint("it is a directive only in a suite with a harness.toml"),
        })
    })
}

/// At the start of the line, or of a comment after code.
fn misspelt_anywhere(line: &str, keywords: &[&str], vocabulary: &Vocabulary) -> Option<Miss> {
    misspelt(line, keywords, vocabulary).or_else(|| {
        // Most lines have neither, and `contains` tells that much sooner than `find`.
        let at = line.find([" // ", " # "].into_iter().find(|it| line.contains(it))?)?;
        let is_code = !is_comment(&line[..at]) && !is_quoted(line, at);
        let miss = misspelt(&line[at..], keywords, vocabulary).filter(|_| is_code)?;
        let span = at + miss.span.start..at + miss.span.end;
        // A remark on code may well begin with `Timeout:`. An exact keyword is another mistake.
        let word = &line[span.clone()];
        let is_exact = keywords.contains(&word) && line[span.end..].starts_with(':');
        (word == word.to_uppercase() && !is_exact).then_some(Miss { span, ..miss })
    })
}

fn misspelt(line: &str, keywords: &[&str], vocabulary: &Vocabulary) -> Option<Miss> {
    let body = Some(body(line)).filter(|body| !body.starts_with("CHECK"))?;
    let end = body.find(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '-'))?;
    let (word, rest) = body.split_at(end);
    let colon = rest
        .trim_start()
        .strip_prefix([':', '：'])
        .filter(|value| !value.starts_with(':'));
    if colon.is_none() && !KEYWORDS.contains(&word) || word.len() > 16 {
        return None;
    }
    let upper = word.to_ascii_uppercase();
    let distance = |keyword: &str| strsim::osa_distance(&upper, keyword);
    let is_close = |keyword: &&str| distance(keyword) <= 1 + usize::from(keyword.len() > 10);
    let keyword = keywords
        .iter()
        .copied()
        .filter(is_close)
        .min_by_key(|keyword| distance(keyword))?;
    let start = body.as_ptr() as usize - line.as_ptr() as usize;
    let value = colon.unwrap_or(rest.trim_start_matches(';')).trim();
    let fits = || value_fits(keyword, value, vocabulary);
    let is_miss = if OTHER_WORDS.contains(&upper.as_str()) {
        false
    } else if word == upper && colon.is_some() {
        word == keyword || KEYWORDS[..4].contains(&keyword) || fits()
    } else {
        // In code or data, `run:` is a label or a key.
        let is_code = line[..start].trim().is_empty() && !word.starts_with(char::is_uppercase);
        !is_code && (upper == keyword || keyword != "RUN" && keyword != "DEVICES") && fits()
    };
    is_miss.then(|| {
        let written = &body[..body.len() - colon.unwrap_or(rest).len()];
        let error = Diagnostic::new(format!("`{written}` is not a directive"));
        Miss {
            span: start..start + end,
            error: error.hint(format!("did you mean `{keyword}:`?")),
        }
    })
}

fn value_fits(keyword: &str, value: &str, vocabulary: &Vocabulary) -> bool {
    match keyword {
        "RUN" => {
            let program = value.split_whitespace().next().unwrap_or_default();
            let is_sentence = value.ends_with('.') || value.contains('`');
            let is_shell = value.contains("%s") || value.contains("%t") || value.contains("%{");
            let is_program = COMMANDS.split_whitespace().any(|known| known == program)
                || program.starts_with(['/', '.', '%']);
            let is_prose = program == "harness" || program == "lit";
            !is_sentence && !is_prose && (is_shell || is_program)
        }
        "REQUIRES" | "UNSUPPORTED" | "XFAIL" => value.split(',').all(|item| {
            let known = |(name, _): (&str, _)| vocabulary.knows(name) || name.contains('=');
            item.trim() == "*"
                || Expression::parse(item).is_ok_and(|parsed| parsed.features().all(known))
        }),
        "DEFINE" | "REDEFINE" => value.starts_with("%{"),
        "MATRIX" => value.split_once('=').is_some_and(|(name, values)| {
            !name.trim().contains(' ') && values.split(',').all(|value| !value.trim().contains(' '))
        }),
        "DEVICES" => matches!(value, "2" | "all"),
        "EXCLUSIVE" => value == "device",
        _ => value.parse::<f64>().is_ok(),
    }
}

/// A keyword that does not start its line, as in `int main() {} // RUN: …`. lit would obey it.
struct Buried<'a> {
    lead: &'a str,
    keyword: &'a str,
    value: &'a str,
}

impl<'a> Buried<'a> {
    /// The first that is a word of its own, outside any string.
    fn find(line: &'a str) -> Option<Self> {
        static KEYWORD: LazyLock<Regex> = LazyLock::new(|| {
            let pattern = format!(
                r"(?:^|[^A-Za-z0-9_-]|--)({}):(?:[^:]|$)",
                KEYWORDS.join("|")
            );
            Regex::new(&pattern).expect("the pattern is fixed")
        });
        let ends_a_keyword = |(at, _)| KEYWORDS.iter().any(|it| line[..at].ends_with(it));
        let has_one = line.match_indices(':').any(ends_a_keyword);
        let found = has_one.then(|| KEYWORD.captures_iter(line))?;
        let mut words = found.filter_map(|found| found.get(1));
        let word = words.find(|word| !is_quoted(line, word.start()))?;
        Some(Self {
            lead: &line[..word.start()],
            keyword: word.as_str(),
            value: line[word.end() + 1..].trim(),
        })
    }

    fn is_surely_meant(&self, vocabulary: &Vocabulary) -> bool {
        let lead = self.lead.trim_end();
        let follows_marker = lead.ends_with(['/', '#', '*', ';', '!', '%']) || lead.ends_with("--");
        let is_numbered = !lead.contains(char::is_alphabetic);
        let fits = value_fits(
            self.keyword,
            self.value.trim_end_matches("*/").trim(),
            vocabulary,
        );
        // `TIMEOUT:` and `DEVICES:` are also labels in code, and words in remarks.
        let is_plain = KEYWORDS[..4].contains(&self.keyword);
        if is_comment(lead) || is_numbered {
            is_numbered && (is_plain || fits)
        } else {
            follows_marker && (is_plain || fits) || is_plain && fits && !lead.contains("CHECK")
        }
    }

    fn miss(&self) -> Miss {
        Miss {
            span: self.lead.len()..self.lead.len() + self.keyword.len(),
            error: Diagnostic::new(format!("`{}:` follows other text", self.keyword))
                .hint("a directive starts its line, after the comment marker"),
        }
    }
}

/// Whether all of this beginning of a line lies in one comment. `#include` and `*p = 1` do not.
fn is_comment(lead: &str) -> bool {
    static COMMENT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^\s*(?://|;|/\*|(?:[#*!%]+|--|dnl|REM)(?:\s|$))")
            .expect("the pattern is fixed")
    });
    static DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^\s*#\s+(?:include\s*[<\x22]|(?:define|pragma|undef|ifn?def|endif)\b)")
            .expect("the pattern is fixed")
    });
    COMMENT.is_match(lead) && !DIRECTIVE.is_match(lead) && !lead.contains("*/")
}

/// Whether byte `at` lies between quotes that open and close on this line.
fn is_quoted(line: &str, at: usize) -> bool {
    static STRING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""(?:[^"\\]|\\.)*"|`[^`]*`|(?-u:\B)[rbf]?'(?:[^'\\]|\\.)*'"#)
            .expect("the pattern is fixed")
    });
    let mut strings = STRING
        .find_iter(line)
        .take_while(|string| string.start() < at);
    strings.any(|string| at < string.end())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_miss(line: &str) -> bool {
        find(line, &Vocabulary::new([], [])).is_some()
    }

    #[test]
    fn slips_are_caught() {
        for line in [
            "# REQUIRE: gpu",
            "// RUN : make",
            "# XFAIL : *",
            "# Run: false",
            "# run: %{check} x",
            "# UNSUPORTED: hip",
            "# RUN echo hi",
            "# Requires: gpu && !hip",
            "# ALLOW-RETRIES: 2",
            "# Timeout: 30",
            "# DEVICE: 2",
            "# 2. RUN: false",
            "int a; // RUN: false",
            "sycl::queue q; // RUN: false",
            "#include <a.h> // RUN: make",
            "#  define N 4 // XFAIL: gpu",
            "*p = 'x'; /* RUN: make */",
            "puts(\"a: b\"); // REQUIRES: gpu",
            "/* one */ f(); // RUN: make",
            "%1 = add i32 1, 2 ; RUN: make",
            "x = 1 -- UNSUPPORTED: cuda",
            "private: // DEVICES: 2",
            "int a; // REQUIRE: gpu",
            "REMARK RUN: false",
            "> RUN: make",
        ] {
            assert!(is_miss(line), "{line}");
        }
    }

    #[test]
    fn prose_and_code_are_not() {
        for line in [
            "# Run: the copy twice, and compare.",
            "# Requires: a GPU with some patience",
            "  run: true",
            "# RUN lines are shell.",
            "# FAIL: is what lit prints",
            "# See the RUN: line below.",
            "# NOTE: x",
            "# Timeout: generous, for slow machines",
            "// DEVICE: any",
            "puts(\"// RUN: x\");",
            "Device::get();",
            "# Matrix: A = B * C",
            "# Runs: 3",
            "print('# RUN: x')",
            "// CHECK: // RUN: x",
            "case TIMEOUT: return 1;",
            "wait(n); // Timeout: 30",
            "The RUN: lines follow.",
        ] {
            assert!(!is_miss(line), "{line}");
        }
    }

    #[test]
    fn what_a_run_lets_pass_is_left_to_lint() {
        for line in ["// TODO RUN: make", "// off // XFAIL: gpu", "BTW RUN: make"] {
            assert!(
                !is_miss(line) && doubtful_directive(line).is_some(),
                "{line}"
            );
        }
        for line in [
            "// RUN: echo RUN: x",
            "# See the RUN: line below",
            "// COM: RUN: x",
        ] {
            assert!(doubtful_directive(line).is_none(), "{line}");
        }
    }
}
