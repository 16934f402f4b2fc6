//! A program's output as a CI log keeps it.

use std::borrow::Cow;
use std::sync::LazyLock;

use console::strip_ansi_codes;
use regex::Regex;

/// The lines of `text` without colours, and without the time that CI puts before each.
pub fn plain_lines(text: &str) -> impl Iterator<Item = Cow<'_, str>> {
    static TIME: LazyLock<Regex> = LazyLock::new(|| {
        let time = r"(?:[0-9]{4}-[0-9]{2}-[0-9]{2}[T ])?[0-9]{2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]+)?(?:Z|[+-][0-9:]{4,5})?";
        // `gh run view --log` puts the job and step first, and GitLab adds the stream's number.
        pattern(&format!(
            r"^(?:[^\t]*\t[^\t]*\t)?\x{{FEFF}}?(?:\[{time}\]|{time}(?: [0-9a-f]{{2}}[OE]\+?)?)(?: |$)"
        ))
    });
    text.lines().map(|line| match strip_ansi_codes(line) {
        Cow::Borrowed(line) => TIME.replace(line, ""),
        Cow::Owned(line) => TIME.replace(&line, "").into_owned().into(),
    })
}

pub(super) fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is fixed")
}
