//! The numbers that a test's programs report: lines of `NAME VALUE UNIT` in a file.

use std::path::Path;

use harness_model::{Metric, Metrics, text};

/// The variable that names the file.
pub const VARIABLE: &str = "HARNESS_METRICS";
const FILE_LIMIT: u64 = 1 << 20;

/// Reads the file, if a program made it, and removes it. Of one name, the last line counts.
/// Returns a note for the result if some of it cannot be read.
pub fn take(path: &Path, metrics: &mut Metrics) -> Option<String> {
    path.symlink_metadata().ok()?;
    let lines = text::read(path, FILE_LIMIT);
    let _ = std::fs::remove_file(path);
    match lines {
        Ok(lines) => add(&lines, metrics),
        Err(error) => Some(format!("{VARIABLE} is left out: {}", error.message)),
    }
}

fn add(lines: &str, metrics: &mut Metrics) -> Option<String> {
    let mut first_bad = None;
    for (number, line) in (1..).zip(lines.lines()) {
        let mut words = line.split_whitespace();
        let Some(name) = words.next() else { continue };
        let value = words.next().and_then(|word| word.parse::<f64>().ok());
        match value.filter(|value| value.is_finite()) {
            Some(value) => {
                let unit = Vec::from_iter(words).join(" ");
                metrics.insert(name.to_owned(), Metric { value, unit });
            }
            None => _ = first_bad.get_or_insert((number, line.trim())),
        }
    }
    first_bad.map(|(number, line)| {
        let line = &line[..line.floor_char_boundary(80)];
        format!(
            "line {number} of {VARIABLE} is left out, since it is not `NAME VALUE UNIT`: {line}"
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn good_lines_are_kept_and_the_first_bad_one_is_named() {
        let mut metrics = Metrics::new();
        let note = add(
            " a  1 ms \n\nb nan s\ncount 3\nc\na 1.5e3 ms\n",
            &mut metrics,
        );
        let kept = metrics.iter().map(|(name, m)| (&**name, m.value, &*m.unit));
        assert_eq!(
            Vec::from_iter(kept),
            [("a", 1500.0, "ms"), ("count", 3.0, "")]
        );
        assert!(note.unwrap().starts_with("line 3 "));
    }
}
