//! `--failed`: only what was unexpected in an earlier record.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use harness_model::{Diagnostic, Problem, ProblemKind, Slot, Verdict, text};
use harness_record::{Record, StoredRun, holds_a_run};
use serde_json::Value;

use crate::spec::{PlanSpec, RunSpec};
use crate::{Prepared, RUNS};

/// What `--failed` holds when it is given no record.
pub(crate) const NEWEST: &str = ":newest";
/// Holds the path of the last record, which `--out` may have put anywhere.
const LAST: &str = ".harness/last-run";

/// Lets a later `--failed` find this record. It makes no `.harness` where there is none.
pub fn remember(folder: &Path) {
    let _ = fs::write(LAST, folder.as_os_str().as_encoded_bytes());
}

/// Names the record that `--failed` means. With no paths, the tests, devices and parameters are
/// those of that run, except for the options that are given anew.
pub(crate) fn resolve(spec: &PlanSpec) -> Result<PlanSpec, Diagnostic> {
    let mut spec = spec.clone();
    let Some(folder) = &mut spec.tests.failed else {
        return Ok(spec);
    };
    if folder == Path::new(NEWEST) {
        *folder = newest()?;
    }
    if !spec.paths.is_empty() {
        return Ok(spec);
    }
    let record = Record::open_all(&[&folder])?;
    let earlier = record.headers().find_map(|header| RunSpec::of(header).ok());
    let mut earlier = earlier.map(|run| run.plan).ok_or_else(|| {
        let error = Diagnostic::io("repeat", folder, "it was not made by `harness run`");
        error.hint("name the suite, as in `harness run suites --failed=RECORD`")
    })?;
    (earlier.tests.shard, earlier.tests.timings) = (None, None);
    let [mut merged, given] = [earlier, spec].map(|spec| serde_json::json!(spec));
    overlay(&mut merged, given);
    Ok(serde_json::from_value(merged).expect("both are descriptions"))
}

/// Replaces in `base` all that `given` sets.
fn overlay(base: &mut Value, given: Value) {
    match given {
        Value::Object(fields) if base.is_object() => {
            for (name, value) in fields {
                overlay(&mut base[name], value);
            }
        }
        Value::Null | Value::Bool(false) => {}
        Value::Array(values) if values.is_empty() => {}
        value => *base = value,
    }
}

fn newest() -> Result<PathBuf, Diagnostic> {
    let inside = |folder: &str| StoredRun::list(Path::new(folder)).unwrap_or_default().0;
    let last = fs::read(LAST).map(std::os::unix::ffi::OsStringExt::from_vec);
    let last = last
        .ok()
        .map(|path: std::ffi::OsString| PathBuf::from(path));
    let last = last.filter(|folder| holds_a_run(folder));
    let runs = inside(RUNS).into_iter().chain(inside("."));
    let runs = runs.chain(last.and_then(|folder| StoredRun::open(folder).ok()));
    let newest = runs.max_by(|a, b| a.started.cmp(&b.started));
    newest.map(|run| run.folder).ok_or_else(|| {
        Diagnostic::new("--failed finds no record of a run from this folder")
            .hint("name one, as in --failed=RECORD")
    })
}

/// Drops from the plan all but what was unexpected in the record of `--failed`.
pub(crate) fn keep(spec: &PlanSpec, prepared: &mut Prepared) -> Result<(), Diagnostic> {
    let Some(folder) = &spec.tests.failed else {
        return Ok(());
    };
    let record = Record::open_all(&[folder])?;
    // What a run with --failed did not get to is still a failure.
    let is_rerun = |run: RunSpec| run.plan.tests.failed.is_some();
    let was_rerun = (record.headers()).any(|header| RunSpec::of(header).is_ok_and(is_rerun));
    let mut failures: HashMap<_, Vec<(&Slot, bool)>> = HashMap::new();
    for result in &record.results {
        let (slot, verdict) = (&result.slot, result.judgement.verdict);
        if verdict.is_unexpected() || was_rerun && verdict == Verdict::Skipped {
            let test = (slot.test.suite.as_str(), slot.test.name.as_str());
            failures.entry(test).or_default().push((slot, false));
        }
    }
    let mut keep = Vec::new();
    for slot in &prepared.plan.slots {
        let test = (slot.test.suite.as_str(), slot.test.name.as_str());
        let mut is_wanted = false;
        for (failure, is_found) in failures.get_mut(&test).into_iter().flatten() {
            if is_same(failure, slot) {
                (is_wanted, *is_found) = (true, true);
            }
        }
        keep.push(is_wanted);
    }
    let name = text::display_path(folder);
    let mut missed = Vec::from_iter(failures.into_values().flatten().filter(|(_, found)| !found));
    missed.sort_by_key(|(slot, _)| slot.to_string());
    let inventory = &mut prepared.inventory;
    if let [(first, _), ..] = missed[..] {
        let count = text::count(missed.len(), "unexpected result");
        let warning = format!("this run leaves out {count} of {name}, such as {first}");
        inventory.warnings.push(warning);
    } else if !keep.contains(&true) {
        let warning = format!("nothing was unexpected in {name}");
        inventory.warnings.push(warning);
    }
    let mut devices = missed.iter().flat_map(|(slot, _)| slot.devices.iter());
    let is_here = |key: &str| inventory.devices.iter().any(|one| one.device.key == key);
    if spec.devices.device.is_empty()
        && let Some(gone) = devices.find(|device| !is_here(&device.key))
    {
        let message = format!("tests of {name} failed on {}, which is not here", gone.key);
        let problem = Problem::new(ProblemKind::MissingDevice, &gone.key, message);
        inventory.problems.push(problem);
    }
    prepared.plan.retain(&keep);
    Ok(())
}

/// A test that cannot be read has one result, with no case and no device, which stands for all.
fn is_same(a: &Slot, b: &Slot) -> bool {
    let any_case = a.case.is_none() || b.case.is_none();
    let any_device = a.devices.is_empty() || b.devices.is_empty();
    (any_case || a.case == b.case) && (any_device || a.keys() == b.keys())
}
