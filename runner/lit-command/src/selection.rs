//! Which tests `harness lit` runs, and in what order; and the lists that it prints instead.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};

use fancy_regex::Regex;
use harness_lit::{LitTest, Loaded, Marks};
use harness_model::{Exit, text};
use harness_report::{clean, output};

use crate::options::{Options, Order, Output, Selection};

struct Candidate {
    position: usize,
    full_name: String,
    /// Negative if it failed.
    last_time: f64,
}

/// The positions of the tests to run, in order. The error is the exit status, if there is none.
pub fn select(loaded: &Loaded, options: &Options) -> Result<Vec<(usize, Marks)>, Exit> {
    let wanted = &options.selection;
    let mut tests = filtered(loaded, wanted);
    if tests.is_empty() {
        let advice = if wanted.allow_empty_runs {
            "Suppressing error because '--allow-empty-runs' was specified."
        } else {
            "Use '--allow-empty-runs' to suppress this error."
        };
        let discovered = loaded.tests().len();
        output::remark(&format!(
            "error: filter did not match any tests (of {discovered} discovered).  {advice}"
        ));
        return Err(if wanted.allow_empty_runs {
            Exit::Success
        } else {
            Exit::BadInput
        });
    }
    // By name alone: lit divides after ordering by time, so its shards overlap once a run is timed.
    if let (Some(shard), Some(shards)) = (wanted.run_shard, wanted.num_shards) {
        let all = tests.len();
        tests = tests.into_iter().skip(shard - 1).step_by(shards).collect();
        if options.output.diagnostic_level == "note" {
            output::remark(&format!(
                "lit: note: Selecting shard {shard}/{shards} = size {}/{all}",
                tests.len()
            ));
        }
        if tests.is_empty() {
            output::remark(
                "warning: shard does not contain any tests.  Consider decreasing the number of shards.",
            );
            return Err(Exit::Success);
        }
    }
    let chance = RandomState::new();
    match wanted.order {
        Order::Lexical => {}
        Order::Random => tests.sort_by_key(|test| chance.hash_one(test.position)),
        Order::Smart => tests.sort_by(|a, b| {
            let failed_first = (b.last_time < 0.0).cmp(&(a.last_time < 0.0));
            failed_first.then(b.last_time.abs().total_cmp(&a.last_time.abs()))
        }),
    }
    tests.truncate(wanted.max_tests.unwrap_or(usize::MAX));
    Ok(marked(loaded, wanted, &tests))
}

/// By full name.
fn filtered(loaded: &Loaded, wanted: &Selection) -> Vec<Candidate> {
    let times: Vec<_> = loaded
        .suites()
        .iter()
        .map(|suite| suite.read_times())
        .collect();
    let candidate = |(position, test): (usize, &LitTest)| Candidate {
        position,
        full_name: loaded.full_name(test),
        last_time: times[loaded.suite_of(test)]
            .get(&test.name)
            .copied()
            .unwrap_or_default(),
    };
    let is_wanted = |test: &Candidate| {
        // A search that gives up leaves no test out.
        let finds = |pattern: &Option<Regex>| pattern.as_ref()?.is_match(&test.full_name).ok();
        finds(&wanted.filter) != Some(false)
            && finds(&wanted.filter_out) != Some(true)
            && (!wanted.filter_failed || test.last_time < 0.0)
    };
    let mut tests: Vec<_> = loaded
        .tests()
        .iter()
        .enumerate()
        .map(candidate)
        .filter(is_wanted)
        .collect();
    tests.sort_by(|a, b| a.full_name.cmp(&b.full_name));
    tests
}

fn marked(loaded: &Loaded, wanted: &Selection, tests: &[Candidate]) -> Vec<(usize, Marks)> {
    let lists = [
        &wanted.xfail,
        &wanted.xfail_not,
        &wanted.unsupported,
        &wanted.unsupported_not,
    ];
    let lists = lists.map(|list| list.split(';').collect::<HashSet<_>>());
    let mark = |test: &Candidate| {
        let names = [&test.full_name, &loaded.tests()[test.position].name];
        let is_in = |list: &HashSet<&str>| names.iter().any(|name| list.contains(name.as_str()));
        let [xfail, xfail_not, unsupported, unsupported_not] = lists.each_ref().map(is_in);
        let marks = Marks {
            xfail,
            xfail_not,
            exclude_xfail: wanted.exclude_xfail,
            unsupported,
            unsupported_not,
        };
        (test.position, marks)
    };
    tests.iter().map(mark).collect()
}

/// `--show-suites` and `--show-tests`.
pub fn show(loaded: &Loaded, wanted: &Output, out: &mut dyn Write) -> io::Result<()> {
    let suite = |test: &LitTest| {
        (
            &loaded.suites()[loaded.suite_of(test)].name,
            loaded.suite_of(test),
        )
    };
    let mut tests: Vec<_> = loaded.tests().iter().collect();
    tests.sort_by(|a, b| {
        suite(a)
            .cmp(&suite(b))
            .then_with(|| a.name.split('/').cmp(b.name.split('/')))
    });
    if wanted.show_suites {
        writeln!(out, "-- Test Suites --")?;
        for members in tests.chunk_by(|a, b| suite(a) == suite(b)) {
            let suite = &loaded.suites()[loaded.suite_of(members[0])];
            let features = Vec::from_iter(suite.features.iter().map(String::as_str)).join(" ");
            let substitutions = suite
                .substitutions
                .iter()
                .map(|(pattern, value)| format!("{pattern} => {value}"));
            let substitutions = substitutions
                .collect::<Vec<_>>()
                .join(&format!("{:30}", "\n"));
            writeln!(out, "  {} - {} tests", suite.name, members.len())?;
            writeln!(
                out,
                "    Source Root: {}",
                text::display_name(suite.source_root.as_os_str())
            )?;
            writeln!(
                out,
                "    Exec Root  : {}",
                text::display_name(suite.exec_root.as_os_str())
            )?;
            writeln!(out, "    Available Features: {features}")?;
            writeln!(out, "    Available Substitutions: {substitutions}")?;
        }
    }
    if wanted.show_tests {
        writeln!(out, "-- Available Tests --")?;
        for test in tests {
            writeln!(out, "  {}", clean::line(&loaded.full_name(test)))?;
        }
    }
    Ok(())
}
