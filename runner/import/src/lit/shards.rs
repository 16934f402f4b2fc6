//! lit's GoogleTest format. While it runs, lit names shards, as in `q-test/0/2`; afterwards it names
//! cases, as in `q-test/Queue/Copies`. Only the cases are results.

use std::collections::HashMap;
use std::sync::LazyLock;

use harness_model::{Verdict, text};
use regex::Regex;

use crate::entry::{End, Entry, Failure};
use crate::pattern;
use crate::programs::googletest::as_printed;

static SCRIPT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^Script:\n+--\n+(.+) --gtest_filter=(\S+)\n+--$"));

/// For a shard, its program's path in the suite.
pub(super) fn program_of(name: &str) -> Option<&str> {
    let mut parts = name.rsplitn(3, '/');
    let mut number = || parts.next()?.parse::<u32>().ok();
    let (count, index) = (number()?, number()?);
    parts.next().filter(|_| index < count)
}

/// Unlike a test file, a case has no suffix.
pub(super) fn is_case(name: &str) -> bool {
    let parts: Vec<_> = name.rsplit('/').collect();
    parts.len() >= 3 && !parts[0].contains('.') && program_of(name).is_none()
}

/// The failure of a case, from output that begins with its command.
pub(super) fn failure(output: &str) -> Option<Failure> {
    let script = SCRIPT.captures(output)?;
    Some(Failure {
        stdout: as_printed(&output[script.get(0)?.end()..]),
        again: format!("{} --gtest_filter={}", &script[1], text::quote(&script[2])),
        ..Failure::default()
    })
}

/// Replaces each shard by the cases that its output names. A shard stays only if it did not pass and
/// no case explains that.
pub(super) fn into_cases(entries: Vec<Entry>) -> Vec<Entry> {
    let (shards, mut entries): (Vec<_>, Vec<_>) = entries
        .into_iter()
        .partition(|entry| program_of(&entry.name).is_some());
    let key = |entry: &Entry| (entry.suite.clone(), entry.name.clone());
    let mut positions: HashMap<_, _> = entries.iter().map(key).zip(0..).collect();
    for shard in shards {
        let cases = cases_of(&shard);
        let is_explained = cases.iter().any(Entry::has_failed);
        for case in cases {
            match positions.get(&key(&case)) {
                Some(&at) if entries[at].output.is_empty() => {
                    (entries[at].output, entries[at].failure) = (case.output, case.failure);
                }
                Some(_) => {}
                None => {
                    positions.insert(key(&case), entries.len());
                    entries.push(case);
                }
            }
        }
        if shard.verdict != Verdict::Pass && !is_explained {
            entries.push(shard);
        }
    }
    entries
}

fn cases_of(shard: &Entry) -> Vec<Entry> {
    let program = program_of(&shard.name).unwrap_or_default();
    let case = |name: &str, verdict| Entry {
        suite: shard.suite.clone(),
        ..Entry::new(format!("{program}/{}", name.replacen('.', "/", 1)), verdict)
    };
    let output = &shard.output;
    let scripts: Vec<_> = SCRIPT.captures_iter(output).collect();
    let starts = scripts.iter().map(|script| script.get_match().start());
    let ends = starts.clone().skip(1).chain([output.len()]);
    let mut cases: Vec<_> = (scripts.iter().zip(starts.zip(ends)))
        .map(|(script, (start, end))| Entry {
            output: output[start..end].to_owned(),
            ..case(&script[2], shard.verdict)
        })
        .collect();
    if !cases.is_empty() {
        return cases;
    }
    // A shard that died shows the program's own output.
    let (printed, status) = output.rsplit_once("\n--\nexit: ").unwrap_or((output, ""));
    for part in printed.split("[ RUN      ] ").skip(1) {
        let (name, rest) = part.split_once('\n').unwrap_or((part, ""));
        let until = |mark: &str| Some(rest.split_once(&format!("{mark} {name}"))?.0);
        cases.push(if until("[       OK ]").is_some() {
            case(name, Verdict::Pass)
        } else if until("[  SKIPPED ]").is_some() {
            case(name, Verdict::Unsupported).saying("skipped")
        } else if let Some(own) = until("[  FAILED  ]") {
            case(name, Verdict::Fail).saying(own)
        } else {
            let end = status.lines().next().and_then(End::of_status);
            let dead = case(name, shard.verdict).saying(format!("{rest}\n"));
            dead.ending(end.unwrap_or_default())
        });
    }
    cases
}
