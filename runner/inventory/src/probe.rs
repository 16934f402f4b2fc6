//! Asking drivers for their devices: each driver in a child of its own, with a time limit.
//!
//! The child announces each query before it asks. If it then dies or hangs, it is started again
//! without that query, so one bad query costs one aspect.

use std::collections::{BTreeMap, HashSet};
use std::io::Write;
use std::process::Command;
use std::time::Duration;

use harness_model::probe::{Finding, Value};
use harness_model::{
    Address, Api, Device, DeviceId, DeviceType, Driver, Narrowing, Problem, ProblemKind, Stack,
    text,
};
use harness_process::channel::Server;
use harness_process::{Cut, Finished, run_or_idle, this_program};

use crate::address::{narrow, overrides};
use crate::{IdleProbes, drivers};

/// The hidden subcommand that must call [`serve`] with its one argument.
pub const SUBCOMMAND: &str = "__probe";
/// Begins each finding, which sets it apart from what a driver prints. The last is `null`,
/// since a driver can end the process with any status.
const MARK: &str = "\n@finding ";
const MOST_ABORTS: usize = 64;
const MOST_HANGS: usize = 3;

/// A device's index and a query.
type Query = (usize, String);

/// Asks the driver of an API, with these faults planted and without these queries.
pub type Probe = fn(Api, &[String], &[Query], &mut dyn FnMut(Finding));

/// The child's side.
pub fn serve(request: &str, probe: Probe) -> std::io::Result<()> {
    let (api, plants, skip, may_stay): (Api, Vec<String>, Vec<Query>, bool) =
        serde_json::from_str(request)?;
    let mut line = Server::from_stdin()?;
    harness_process::join_output_streams()?;
    let say = |finding: Option<Finding>| {
        let text = format!("{MARK}{}\n", serde_json::json!(finding));
        let _runner_is_gone = std::io::stdout().write_all(text.as_bytes());
    };
    let mut has_gpu = false;
    probe(api, &plants, &skip, &mut |finding| {
        has_gpu |= matches!(&finding, Finding::Device(found) if found.kind == DeviceType::Gpu);
        say(Some(finding));
    });
    say(None);
    if may_stay && has_gpu {
        line.reply(&[])?;
        let _until_it_is_closed = line.request()?;
    }
    Ok(())
}

#[derive(Clone, Debug)]
pub struct Prober {
    pub plants: Vec<String>,
    /// For one driver, or for a command that lists devices.
    pub time_limit: Duration,
    pub idle_probes: IdleProbes,
}

impl Default for Prober {
    fn default() -> Self {
        Self {
            plants: Vec::new(),
            time_limit: Duration::from_secs(30),
            idle_probes: IdleProbes::default(),
        }
    }
}

#[derive(Default)]
pub struct Probed {
    pub devices: Vec<(Device, Address)>,
    /// Drivers that crashed, hung or failed, so that devices may be missing.
    pub problems: Vec<Problem>,
    /// Queries that went wrong.
    pub warnings: Vec<String>,
    /// Why a driver has no device, and what drivers printed.
    pub remarks: Vec<String>,
}

/// What one driver said. Its devices have the indices of its own process.
#[derive(Default)]
struct DriverReport {
    devices: Vec<Device>,
    failures: Vec<String>,
    /// With the device's index.
    warnings: Vec<(usize, String)>,
    remarks: Vec<String>,
    /// The child said all that it had to say.
    is_whole: bool,
}

impl Prober {
    /// Probes every driver of these stacks and APIs, side by side.
    pub fn probe(&self, wanted: &[(&Stack, Api)]) -> Probed {
        let mut probed = Probed::default();
        std::thread::scope(|scope| {
            let start = |&(stack, api): &_| -> Vec<_> {
                let ask = |driver: Driver| {
                    scope.spawn(move || {
                        let equip = |command: &mut Command| {
                            narrow(&driver, stack, command.envs(&stack.suite_env));
                        };
                        (self.ask(api, equip), driver)
                    })
                };
                drivers(api, &overrides(stack))
                    .into_iter()
                    .map(ask)
                    .collect()
            };
            let started: Vec<_> = wanted.iter().map(start).collect();
            for ((stack, _), threads) in wanted.iter().zip(started) {
                probed.add(
                    stack,
                    threads
                        .into_iter()
                        .map(|thread| thread.join().expect("a probe panicked")),
                );
            }
        });
        probed
    }

    /// The devices that a program finds with these variables: `alone`, or on top of ours.
    pub(crate) fn devices_under(
        &self,
        api: Api,
        variables: &BTreeMap<String, String>,
        alone: bool,
    ) -> Result<Vec<Device>, String> {
        let mut report = self.ask(api, |command| {
            if alone {
                command.env_clear();
            }
            command.envs(
                variables
                    .iter()
                    .map(|(name, value)| (name, text::to_os(value))),
            );
        });
        report.failures.pop().map_or(Ok(report.devices), Err)
    }

    fn ask(&self, api: Api, equip: impl Fn(&mut Command)) -> DriverReport {
        let (mut lost, mut hangs): (Vec<(Query, String)>, usize) = (Vec::new(), 0);
        loop {
            let skip: Vec<_> = lost.iter().map(|(query, _)| query).collect();
            let request = serde_json::json!([api, self.plants, skip, self.idle_probes.is_open()]);
            let mut command = this_program();
            command.args([SUBCOMMAND, &request.to_string()]);
            equip(&mut command);
            let (finished, idler) = match run_or_idle(command, Some(self.time_limit), 8 << 20) {
                Ok(ended) => ended,
                Err(error) => {
                    return DriverReport {
                        failures: vec![format!("cannot start: {error}")],
                        ..DriverReport::default()
                    };
                }
            };
            self.idle_probes.keep(idler);
            let (mut report, open, last_words) = DriverReport::read(&finished.stdout);
            let ending = Finished {
                stderr: last_words,
                ..finished
            };
            hangs += usize::from(ending.status == Err(Cut::TimedOut));
            match open {
                Some(query)
                    if lost.len() < MOST_ABORTS
                        && hangs <= MOST_HANGS
                        && ending.status != Err(Cut::Stopped) =>
                {
                    lost.push((query, ending.ending()));
                    continue;
                }
                _ if ending.succeeded() && report.is_whole => {}
                _ => {
                    let early = if ending.succeeded() {
                        "the driver ended it early, with "
                    } else {
                        ""
                    };
                    report.failures.push(format!("{early}{}", ending.ending()));
                    report
                        .devices
                        .iter_mut()
                        .for_each(|device| _ = device.unknown_aspects.insert("*".into()));
                }
            }
            for ((device, query), ending) in lost {
                report.answer(device, query, Value::Error(ending));
            }
            return report;
        }
    }
}

impl DriverReport {
    /// Also returns the query that got no answer, and what was printed after the last finding.
    fn read(output: &str) -> (Self, Option<Query>, String) {
        let (mut report, mut open) = (Self::default(), None);
        let mut pieces = output.split(MARK);
        let mut noise = pieces.next().unwrap_or_default().trim();
        for piece in pieces {
            if let Some(line) = noise.lines().next() {
                match open.clone() {
                    Some((device, query)) => report
                        .warnings
                        .push((device, format!("the query for {query} printed: {line}"))),
                    None => report.remarks.push(format!("printed: {line}")),
                }
            }
            let (json, rest) = piece.split_once('\n').unwrap_or((piece, ""));
            noise = rest.trim();
            open = None;
            match serde_json::from_str(json) {
                Ok(None) => report.is_whole = true,
                Ok(Some(Finding::NoDevice { reason })) => report.remarks.push(reason),
                Ok(Some(Finding::Failed { error })) => report.failures.push(error),
                Ok(Some(Finding::Device(device))) => report.devices.push(*device),
                Ok(Some(Finding::Asking { device, query })) => open = Some((device, query)),
                Ok(Some(Finding::Answer {
                    device,
                    query,
                    value,
                })) => report.answer(device, query, value),
                Err(error) => report
                    .failures
                    .push(format!("its answer is garbled: {error}")),
            }
        }
        (report, open, noise.to_owned())
    }

    fn answer(&mut self, index: usize, query: String, value: Value) {
        let Some(device) = self
            .devices
            .iter_mut()
            .find(|device| device.id.index == index)
        else {
            return;
        };
        match value {
            Value::Aspect(holds) => device
                .aspects
                .get_or_insert_default()
                .extend(holds.then_some(query)),
            Value::Feature(holds) => device.features.extend(holds.then_some(query)),
            Value::Extensions(names) => {
                let features = names.iter().map(|name| format!("ext-{name}"));
                device.features.extend(features)
            }
            Value::SubGroupSizes(sizes) => {
                device.sub_group_sizes = sizes.iter().map(|&size| size as u32).collect()
            }
            Value::AtomicScopes(scopes) => {
                device.atomic_scopes.insert(
                    query.trim_start_matches("atomic_scopes_").to_owned(),
                    scopes,
                );
            }
            Value::Peers(peers) => device.peers = Some(peers.into_iter().collect()),
            Value::Limit(limit) => device.limits.extend(limit.map(|limit| (query, limit))),
            Value::Error(error) => {
                self.warnings.push((
                    index,
                    format!("{query} is unknown: its query failed: {error}"),
                ));
                device.unknown_aspects.insert(query);
            }
        }
    }
}

/// What tells a device and its driver from others, whatever its id.
fn identity(device: &Device) -> [String; 5] {
    [
        &device.platform,
        &device.name,
        &device.driver,
        &device.uuid,
        &device.pci,
    ]
    .map(String::clone)
}

pub(crate) fn is_same_device(first: &Device, second: &Device) -> bool {
    identity(first) == identity(second)
}

impl Probed {
    /// Numbers the devices of one API's drivers in a row.
    fn add(&mut self, stack: &Stack, reports: impl Iterator<Item = (DriverReport, Driver)>) {
        let first = self.devices.len();
        // Some loaders show a driver to every process, whatever they are told.
        let mut reported = HashSet::new();
        for (report, driver) in reports {
            let prefix = stack
                .name
                .as_ref()
                .map_or(String::new(), |name| format!("{name}/"));
            let name = match driver.api {
                Api::OpenCl => format!("{prefix}opencl ({})", driver.label),
                api => format!("{prefix}{api}"),
            };
            self.remarks.extend(
                report
                    .remarks
                    .iter()
                    .map(|remark| format!("{name}: {remark}")),
            );
            self.problems.extend(report.failures.iter().map(|failure| {
                let message =
                    format!("the probe of {name} failed, so devices may be missing: {failure}");
                Problem::new(
                    ProblemKind::MissingDevice,
                    format!("{prefix}{}", driver.api),
                    message,
                )
            }));
            let platforms = report.devices.chunk_by(|a, b| a.platform == b.platform);
            let places = (0..).zip(platforms).flat_map(|(platform, devices)| {
                (0..devices.len()).map(move |index| Narrowing::None { platform, index })
            });
            let has_no_mask = driver.api == Api::OpenCl && report.devices.len() > 1;
            let places: Vec<_> = places.filter(|_| has_no_mask).collect();
            let new: Vec<_> = report
                .devices
                .into_iter()
                .filter(|device| !reported.contains(&identity(device)))
                .collect();
            reported.extend(new.iter().map(identity));
            for mut device in new {
                let address = Address {
                    driver: driver.clone(),
                    index: device.id.index,
                    narrowing: places.get(device.id.index).cloned().unwrap_or_default(),
                };
                device.id = DeviceId {
                    stack: stack.name.clone(),
                    index: self.devices.len() - first,
                    ..device.id
                };
                // A driver's devices keep their order, after those of the drivers before it.
                let renumber = |peer: usize| (peer + device.id.index).checked_sub(address.index);
                let peers = device.peers.take();
                device.peers = peers.map(|peers| peers.into_iter().filter_map(renumber).collect());
                let warnings = report
                    .warnings
                    .iter()
                    .filter(|(index, _)| *index == address.index);
                self.warnings
                    .extend(warnings.map(|(_, warning)| format!("{}: {warning}", device.id)));
                self.devices.push((device, address));
            }
        }
    }
}
