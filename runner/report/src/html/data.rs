//! The results as `page.js` reads them: rows of numbers, with each text stored once.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::sync::Arc;

use harness_model::{Device, TestResult, Verdict, Version, text};
use harness_record::Record;
use serde::Serialize;

use super::parts;
use crate::overview::{self, Overview, identity};
use crate::{clean, groups, log};

/// With more results than this, those that are alike and as expected share a row.
pub(super) const MOST_ROWS: usize = 200_000;
/// Bytes of logs in all, and the most and least for one result.
const ALL_LOGS: usize = 24 << 20;
const LONGEST_LOG: usize = 32 << 10;
const SHORTEST_LOG: usize = 1 << 10;

/// JSON in which no `<` can end its script element.
pub(super) fn embedded(records: &[&Record]) -> io::Result<String> {
    let json = serde_json::to_string(&Data::of(records, MOST_ROWS))?;
    Ok(json.replace('<', "\\u003c"))
}

/// A reason or a signature as the page holds it.
pub(super) fn message(text: &str) -> String {
    clean::sentence(text, 1000)
}

#[derive(Serialize)]
struct Data {
    verdicts: [Verdict; Verdict::ALL.len()],
    /// The first is empty.
    texts: Vec<String>,
    columns: Vec<Column>,
    rows: Vec<Row>,
    suites: Vec<String>,
    is_folded: bool,
}

/// One device with one driver.
#[derive(Serialize)]
struct Column {
    id: String,
    key: String,
    model: String,
    driver: String,
    /// Columns are shown in this order: a device's drivers side by side, oldest first.
    rank: usize,
}

/// Test, case, column, verdict, how many results, milliseconds, reason, cause, run, and then
/// pairs of a name and a line. All but the column, verdict, number and time are positions in `texts`.
type Row = Vec<usize>;
const COUNT: usize = 4;
const TIME: usize = 5;

impl Data {
    fn of(records: &[&Record], most_rows: usize) -> Self {
        let results = || records.iter().flat_map(|record| &record.results);
        let suites: BTreeSet<_> = results().map(|r| &r.slot.test.suite).collect();
        let logs = results().filter(|r| log::path(&r.judgement).is_some());
        let mut builder = Builder {
            names_suites: suites.len() > 1,
            logs_left: logs.count(),
            log_room: ALL_LOGS,
            ..Builder::default()
        };
        builder.text(String::new());
        let crowded = results().count() > most_rows;
        for record in records {
            let run = builder.text(if records.len() > 1 {
                run_name(record)
            } else {
                String::new()
            });
            for result in &record.results {
                if crowded && !result.judgement.verdict.is_unexpected() {
                    builder.fold(result);
                } else {
                    builder.add(result, run);
                }
            }
        }
        Self {
            suites: suites
                .iter()
                .map(|suite| clean::line(suite).into_owned())
                .collect(),
            is_folded: crowded,
            ..builder.finish()
        }
    }
}

#[derive(Default)]
struct Builder<'a> {
    names_suites: bool,
    texts: HashMap<String, usize>,
    columns: HashMap<Option<[&'a str; 3]>, usize>,
    devices: Vec<Option<&'a Device>>,
    rows: Vec<Row>,
    /// The shared row of each suite, folder, column and verdict.
    folded: HashMap<(&'a str, &'a str, usize, Verdict), usize>,
    logs_left: usize,
    log_room: usize,
}

impl<'a> Builder<'a> {
    fn text(&mut self, text: String) -> usize {
        let next = self.texts.len();
        *self.texts.entry(text).or_insert(next)
    }

    fn test(&mut self, suite: &str, name: &str) -> usize {
        let prefix = if self.names_suites {
            [suite, " :: "]
        } else {
            ["", ""]
        };
        self.text(clean::line(&(prefix.concat() + name)).into_owned())
    }

    fn column(&mut self, result: &'a TestResult) -> usize {
        let device = result.slot.device().map(Arc::as_ref);
        *self.columns.entry(device.map(identity)).or_insert_with(|| {
            self.devices.push(device);
            self.devices.len() - 1
        })
    }

    fn add(&mut self, result: &'a TestResult, run: usize) {
        let (slot, judgement) = (&result.slot, &result.judgement);
        let mut case = slot.case.as_deref().unwrap_or_default().to_owned();
        if !slot.peers().is_empty() {
            case = format!("{case} {}", slot.ids());
        }
        let mut row = vec![
            self.test(&slot.test.suite, &slot.test.name),
            self.text(clean::line(case.trim()).into_owned()),
            self.column(result),
            judgement.verdict as usize,
            1,
            milliseconds(result),
            self.text(message(&judgement.reason)),
            self.text(message(groups::cause(judgement))),
            run,
        ];
        let log = self.log(result).map(|log| ("log", log));
        for (name, text) in parts::facts(result).into_iter().chain(log) {
            row.extend([self.text(name.to_owned()), self.text(text)]);
        }
        self.rows.push(row);
    }

    /// Counts a result in its folder's row, which keeps the longest time.
    fn fold(&mut self, result: &'a TestResult) {
        let (test, verdict) = (&result.slot.test, result.judgement.verdict);
        let folder = &test.name[..test.name.rfind('/').map_or(0, |slash| slash + 1)];
        let column = self.column(result);
        let key = (test.suite.as_str(), folder, column, verdict);
        let position = *self.folded.entry(key).or_insert(self.rows.len());
        if position == self.rows.len() {
            let name = self.test(&test.suite, &format!("{folder}*"));
            self.rows
                .push(vec![name, 0, column, verdict as usize, 0, 0, 0, 0, 0]);
        }
        let row = &mut self.rows[position];
        row[COUNT] += 1;
        row[TIME] = row[TIME].max(milliseconds(result));
    }

    fn log(&mut self, result: &TestResult) -> Option<String> {
        let path = log::path(&result.judgement)?;
        if self.log_room < SHORTEST_LOG {
            let path = text::display_path(path);
            return Some(format!(
                "[This page has no room for more logs. This one is {}.]",
                clean::line(&path)
            ));
        }
        let share = (self.log_room / self.logs_left).clamp(SHORTEST_LOG, LONGEST_LOG);
        let log = parts::log(result, share);
        self.log_room = self.log_room.saturating_sub(log.len());
        self.logs_left -= 1;
        Some(log)
    }

    fn finish(self) -> Data {
        let mut texts = vec![String::new(); self.texts.len()];
        for (text, position) in self.texts {
            texts[position] = text;
        }
        Data {
            verdicts: Verdict::ALL,
            texts,
            columns: columns(&self.devices),
            rows: self.rows,
            suites: Vec::new(),
            is_folded: false,
        }
    }
}

/// The folder of a run, when it started, and its labels.
fn run_name(record: &Record) -> String {
    let Some(part) = record.parts.first() else {
        return String::new();
    };
    let minute = part
        .header
        .started
        .get(..16)
        .unwrap_or_default()
        .replace('T', " ");
    let labels = Overview::of(record.headers())
        .label_list()
        .unwrap_or_default();
    let name = format!("{} {minute} {labels}", text::display_path(&part.folder));
    clean::line(name.trim()).into_owned()
}

fn milliseconds(result: &TestResult) -> usize {
    (result.judgement.seconds * 1000.0).round() as usize
}

fn columns(devices: &[Option<&Device>]) -> Vec<Column> {
    let order = |device: &Option<&Device>| -> (bool, Option<(String, Option<Version>, String)>) {
        let key = device.map(|d| (d.family(), d.versions().driver, d.key.clone()));
        (device.is_none(), key)
    };
    let keys: Vec<_> = devices.iter().map(order).collect();
    let mut sorted = keys.clone();
    sorted.sort();
    let shown = |text: &str| clean::line(text).into_owned();
    let column = |(device, key): (&Option<&Device>, _)| Column {
        id: shown(&overview::id_of(*device)),
        key: shown(device.map_or("", |device| &device.key)),
        model: shown(device.map_or("", Device::model)),
        driver: device
            .and_then(|d| Some(d.versions().driver?.to_string()))
            .unwrap_or_default(),
        rank: sorted.partition_point(|other| other < key),
    };
    devices.iter().zip(&keys).map(column).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::night;

    #[test]
    fn a_crowded_page_folds_expected_results_and_loses_none() {
        let night = night();
        let data = Data::of(&[&night, &night], 1000);
        assert_eq!(data.rows.iter().map(|row| row[COUNT]).sum::<usize>(), 1018);
        let rows = |verdict| {
            data.rows
                .iter()
                .filter(move |row| row[3] == verdict as usize)
        };
        assert_eq!(rows(Verdict::Fail).count(), 1000);
        let passes = rows(Verdict::Pass).map(|row| (data.texts[row[0]].as_str(), row[COUNT]));
        assert_eq!(Vec::from_iter(passes), [("peer/*", 2)]);
    }
}
