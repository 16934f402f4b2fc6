//! Lines that were meant as directives and are not. Ignoring one would leave a test unguarded or a
//! command unrun; taking prose for one would break a healthy test. So the less a word looks like
//! a keyword, the more its value must look like that keyword's.

use std::ops::Range;

use harness_model::Diagnostic;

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

pub(crate) struct Miss {
    /// The word, in its line.
    pub span: Range<usize>,
    pub error: Diagnostic,
}

/// `line` is no directive; is it nearly one?
pub(crate) fn find(line: &str, vocabulary: &Vocabulary) -> Option<Miss> {
    misspelt(line, &KEYWORDS, vocabulary).or_else(|| after_code(line))
}

/// The same for a suite with lit's configs, which has none of our own directives: the word's place
/// in the line, and the error.
pub fn misspelt_lit_directive(
    line: &str,
    vocabulary: &Vocabulary,
) -> Option<(Range<usize>, Diagnostic)> {
    misspelt(line, &KEYWORDS[..7], vocabulary).map(|miss| (miss.span, miss.error))
}

fn misspelt(line: &str, keywords: &[&str], vocabulary: &Vocabulary) -> Option<Miss> {
    let body = body(line);
    let end = body.find(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c))?;
    let (word, rest) = body.split_at(end);
    let colon = rest
        .trim_start()
        .strip_prefix([':', '：'])
        .filter(|value| !value.starts_with(':'));
    if colon.is_none() && !KEYWORDS.contains(&word) || word.len() > 16 || word.starts_with("CHECK")
    {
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

/// `int main() {} // RUN: …`, which lit would obey.
fn after_code(line: &str) -> Option<Miss> {
    let is_lone =
        |&(at, _): &(usize, &str)| !line[..at].ends_with(':') && !line[at..].starts_with("::");
    let before = &line[..line.match_indices(':').find(is_lone)?.0];
    let keyword = KEYWORDS[..4]
        .iter()
        .find(|keyword| before.ends_with(**keyword))?;
    let start = before.len() - keyword.len();
    let lead = before[..start].trim_end();
    let code = ["//", "#", "/*"]
        .iter()
        .find_map(|marker| lead.strip_suffix(marker));
    let in_comment = body(line).as_ptr() != line.trim_start().as_ptr();
    let is_numbered = !lead.contains(char::is_alphabetic);
    (!lead.contains(['"', '\'', '`']) && (is_numbered || code.is_some() && !in_comment)).then(
        || Miss {
            span: start..before.len(),
            error: Diagnostic::new(format!("`{keyword}:` follows other text"))
                .hint("a directive starts its line"),
        },
    )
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
        ] {
            assert!(!is_miss(line), "{line}");
        }
    }
}
