//! The `again:` line of a failure: a command that repeats it when it is pasted into a shell.

use std::path::Path;

use harness_model::text;
use harness_plan::{Job, Target};

/// A `harness run` of just this result with these `options`, for a failing command that cannot stand alone.
pub(crate) fn run_command(job: &Job, target: &Target, options: &[String]) -> String {
    let slot = &target.slot;
    let mut words = vec!["harness".to_owned(), "run".to_owned()];
    words.extend(selection(job, &slot.test.name));
    for device in slot.devices.iter() {
        words.extend(["--device".to_owned(), device.id.to_string()]);
    }
    if let Some(case) = &slot.case {
        words.extend(["--case".to_owned(), case.to_string()]);
    }
    Vec::from_iter(words.iter().chain(options).map(|word| quote(word))).join(" ")
}

/// A test's file, or else a filter with its program or its suite: the test may be a case, or
/// generated, or have a name that cannot be typed.
fn selection(job: &Job, name: &str) -> Vec<String> {
    let config = &job.config;
    let path = config.selected_by.as_ref().unwrap_or(&config.source);
    let is_case = job.steps[0].case().is_some();
    if !is_case && config.source.is_file() && config.source.ends_with(name) && is_pastable(name) {
        return vec![path_word(path)];
    }
    let root = match &config.selected_by {
        _ if is_case => Some(path.as_path()),
        Some(path) => path.ancestors().nth(Path::new(name).iter().count()),
        None => None,
    };
    let escape = |c: char| match c {
        ' '..='~' => regex::escape(c.encode_utf8(&mut [0; 4])),
        _ => format!("\\x{{{:X}}}", u32::from(c)),
    };
    let pattern = format!("^{}$", String::from_iter(name.chars().map(escape)));
    let root = path_word(root.unwrap_or(&config.environment.root));
    vec![root, "--filter".to_owned(), pattern]
}

/// As [`text::display_path`], but with the path's own bytes, and never taken for an option.
pub(crate) fn path_word(path: &Path) -> String {
    let whole = std::path::absolute(path).unwrap_or(path.to_owned());
    match (whole.to_str(), text::display_path(&whole)) {
        (None, _) => text::embed(whole),
        (_, shown) if shown.starts_with('-') => format!("./{shown}"),
        (_, shown) => shown,
    }
}

/// Whether a report shows the text as it is.
pub(crate) fn is_pastable(text: &str) -> bool {
    text.chars().all(is_visible)
}

fn is_visible(c: char) -> bool {
    matches!(c, ' '..='~') || c.is_alphanumeric()
}

/// One word for `sh`, in visible characters.
fn quote(word: &str) -> String {
    if is_pastable(word) {
        return text::quote(word);
    }
    let escape = |&byte: &u8| match byte {
        b'/' | b'.' | b'_' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    let bytes = text::to_os(word);
    let format = String::from_iter(bytes.as_encoded_bytes().iter().map(escape));
    format!("\"$(printf '{format}')\"")
}
