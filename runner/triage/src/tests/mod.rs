//! Histories are written as tables: a line for each test, and a letter for each driver version.
//! The real judge turns them into records, so a written rule is tested by what a run makes of it.

mod compare;
mod findings;
mod nights;
mod rules;
mod simulation;

use std::path::Path;
use std::sync::Arc;

use harness_judge::{Evidence, judge};
use harness_model::{
    Attempt, Device, DeviceFacts, DeviceType, Outcome, Place, Slot, Test, TestResult, assign_keys,
};
use harness_record::{Header, Part, Record};
use harness_rules::{Expectations, Expected};
use harness_suite::{Scope, TomlFile, Vocabulary};

use crate::{History, Triage};

const VERSIONS: [&str; 5] = [
    "5.3.22061",
    "5.4.22803",
    "5.7.31921",
    "6.0.32831",
    "6.1.40091",
];

fn gpu(arch: &str, driver: &str) -> Device {
    let device = Device::new("hip:0".parse().unwrap(), DeviceType::Gpu);
    Device {
        name: format!("Radeon {arch}"),
        arch: arch.into(),
        driver: driver.into(),
        ..device
    }
}

/// `p` passes once and `P` three times, `f` and `g` fail in two ways, `c` crashes, `t` hangs,
/// `m` is mixed, and `-` is not there.
fn attempts(letter: char) -> Vec<Attempt> {
    let failure = |stderr: &str| Attempt {
        stderr: stderr.into(),
        ..Attempt::new(Outcome::Failed, "exit status 1")
    };
    match letter {
        'p' => vec![Attempt::new(Outcome::Passed, "")],
        'P' => ['p'; 3].map(attempts).concat(),
        'f' => vec![failure("query(0x7f10): error -38")],
        'g' => vec![failure("query(0x7f10): error -30")],
        'c' => vec![Attempt::new(Outcome::Crashed, "killed by SIGSEGV")],
        't' => vec![Attempt::new(Outcome::TimedOut, "timed out after 60 s")],
        'm' => ['p', 'f'].map(attempts).concat(),
        _ => Vec::new(),
    }
}

/// A folder of expectations in memory, and the inline XFAIL that every test has.
#[derive(Default)]
struct Lab {
    files: Vec<TomlFile>,
    xfail: Option<&'static str>,
}

impl Lab {
    fn with(source: &str) -> Self {
        Self {
            files: vec![TomlFile {
                path: "e/hip.toml".into(),
                source: source.into(),
            }],
            xfail: None,
        }
    }

    /// One run of `column` of a table whose lines are `TEST[:CASE] LETTERS`, with letters for each device.
    fn run(&self, table: &[&str], column: usize, mut devices: Vec<Device>) -> Record {
        devices
            .iter_mut()
            .enumerate()
            .for_each(|(index, device)| device.id.index = index);
        assign_keys(&mut devices);
        let expectations =
            Expectations::parse(&self.files, Some(&Vocabulary::new([], []))).unwrap();
        let mut results = Vec::new();
        for line in table {
            let mut words = line.split_whitespace();
            let title = words.next().unwrap();
            let (name, case) = title
                .split_once(':')
                .map_or((title, None), |(name, case)| (name, Some(case)));
            let test = Arc::new(Test {
                suite: "s".into(),
                name: name.into(),
                digest: "1".into(),
            });
            for (letters, device) in words.zip(&devices) {
                let attempts = attempts(letters.chars().nth(column).unwrap());
                let scope = Scope {
                    features: &Default::default(),
                    device: Some(&DeviceFacts::of(device)),
                    case,
                };
                let mut rules = expectations.for_test(&test);
                rules.retain(|rule| rule.applies(&[scope]).is_true());
                let xfail = self
                    .xfail
                    .map(|text| Place::line(Path::new(name), 1).showing(text, 0..0));
                results.extend((!attempts.is_empty()).then(|| TestResult {
                    slot: Slot {
                        test: test.clone(),
                        case: case.map(Arc::from),
                        devices: [Arc::new(device.clone())].into(),
                    },
                    node: "node".into(),
                    judgement: judge(
                        &Evidence::repeated(attempts.clone()),
                        &Expected {
                            rules,
                            xfail: xfail.map(Box::new),
                        },
                    ),
                }));
            }
        }
        let header = Header {
            devices,
            allow_empty: true,
            ..Header::default()
        };
        Record::of(
            Part {
                header,
                ..Part::default()
            },
            results,
            Vec::new(),
        )
    }

    /// A run for each column, on a gfx1031 and, where a line has two words of letters, a gfx90a.
    fn nightlies(&self, table: &[&str]) -> Vec<Record> {
        let columns = table[0].split_whitespace().nth(1).unwrap().len();
        let devices = |column: usize| {
            Vec::from(["gfx1031", "gfx90a"].map(|arch| gpu(arch, VERSIONS[column])))
        };
        (0..columns)
            .map(|column| self.run(table, column, devices(column)))
            .collect()
    }

    fn triage(&self, records: &[Record]) -> Triage {
        Triage::of(&History::of(records), None, Path::new("e"), &self.files).unwrap()
    }

    /// Does what `triage --write` does, and checks that doing it again would change nothing.
    fn write(&mut self, records: &[Record]) -> String {
        for change in self.triage(records).changes {
            self.files
                .retain(|file| file.path != Path::new(&change.file));
            self.files.push(TomlFile {
                path: change.file.into(),
                source: change.after,
            });
        }
        let again = self.triage(records).changes;
        assert!(again.is_empty(), "{}", again[0].diff);
        self.files.iter().map(|file| &*file.source).collect()
    }
}
