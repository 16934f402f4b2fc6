//! OpenCL-CTS's JSON, in either form:
//!
//! ```text
//! {"cmd": PROGRAM, "results": {CASE: STATUS}}        CL_CONFORMANCE_RESULTS_FILENAME
//! {PROGRAM: {ARGUMENTS: {CASE: STATUS}}}             the golden.json of its own CI
//! ```

use std::collections::BTreeMap;
use std::path::Path;

use harness_model::{Diagnostic, Place, Verdict};
use serde::Deserialize;
use serde_json::Value;

use super::{named, string};
use crate::entry::Entry;
use crate::{Naming, Night};

type Statuses = BTreeMap<String, String>;

/// `None` if the JSON has neither form.
pub(super) fn from_json(
    path: &Path,
    json: &Value,
    naming: &Naming,
) -> Option<Result<Night, Diagnostic>> {
    let programs = match Statuses::deserialize(&json["results"]) {
        Ok(statuses) => {
            let runs = BTreeMap::from([(String::new(), statuses)]);
            BTreeMap::from([(string(&json["cmd"]).to_owned(), runs)])
        }
        Err(_) => Deserialize::deserialize(json).ok()?,
    };
    let mut night = Night::default();
    for (program, runs) in programs {
        // Of a case that ran with several sets of arguments, a failure stands, and else a pass.
        let mut cases = BTreeMap::new();
        for (case, status) in runs.into_values().flatten() {
            let rank = ["skip", "pass", "fail"].iter().position(|s| *s == status);
            let Some(rank) = rank else {
                let error = Diagnostic::new(format!("`{case}` has the unknown status `{status}`"));
                return Some(Err(error.at(Place::file(path))));
            };
            let worst = cases.entry(case).or_insert(rank);
            *worst = rank.max(*worst);
        }
        let entry = |(case, rank)| match rank {
            0 => Entry::new(case, Verdict::Unsupported).saying("skipped"),
            1 => Entry::new(case, Verdict::Pass),
            _ => Entry::new(case, Verdict::Fail),
        };
        let own = Night::of(cases.into_iter().map(entry).collect());
        night
            .entries
            .extend(named(own, &program, path, naming).entries);
    }
    Some(Ok(night))
}
