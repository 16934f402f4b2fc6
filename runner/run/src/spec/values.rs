//! Parsers for the values of options.

use std::time::Duration;

use harness_fault::Plant;
use harness_record::Shard;

pub fn seconds(text: &str) -> Result<Duration, String> {
    harness_suite::time_limit(text.trim().parse().unwrap_or(-1.0))
}

pub fn at_least_one(text: &str) -> Result<usize, String> {
    text.trim()
        .parse()
        .ok()
        .filter(|&number| number > 0)
        .ok_or("expected a whole number from 1".into())
}

/// `NAME=VALUE`.
pub fn setting(text: &str) -> Result<(String, String), String> {
    let parts = text
        .split_once('=')
        .filter(|(name, _)| !name.trim().is_empty());
    parts
        .map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned()))
        .ok_or("expected NAME=VALUE".into())
}

pub fn plant(text: &str) -> Result<String, String> {
    text.parse::<Plant>().map(|_| text.trim().to_owned())
}

pub(super) fn shards(text: &str) -> Result<usize, String> {
    let count = at_least_one(text).ok();
    let count = count.filter(|&count| count <= Shard::MOST);
    count.ok_or(format!("expected a whole number from 1 to {}", Shard::MOST))
}

/// A command line, in the words of a shell.
pub(super) fn command(text: &str) -> Result<String, String> {
    match shlex::split(text) {
        Some(words) if !words.is_empty() => Ok(text.to_owned()),
        _ => Err("expected a command, with every quote closed".into()),
    }
}
