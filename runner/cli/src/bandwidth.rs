//! `harness bandwidth`: copy speeds between the host and all devices, each measured in a child.

use std::sync::Arc;
use std::time::Duration;

use harness_inventory::DeviceFinder;
use harness_kernels::check::Speeds;
use harness_model::{
    Address, Answer, CheckCall, Diagnostic, Exit, FORMAT, Problem, ProblemKind, Reply,
    SelectedDevice, Verb,
};
use harness_process::{Cut, stop};
use harness_report::clean;
use harness_run::spec::DeviceSpec;
use harness_worker::call_once;
use serde::Serialize;

use crate::output;

/// The name of the host's memory in the matrices. A host device is `host:N`.
const HOST: &str = "host";
const TIME_LIMIT: Duration = Duration::from_secs(600);

/// Measure copy speeds between the host and all devices, and verify the data
///
/// Prints matrices of peer access and of one-way and two-way speed. Only one link is in use at a
/// time, and two devices are linked only if one driver serves both.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  harness bandwidth --device 'cuda:*' --size 268435456")]
pub struct Args {
    /// Bytes in a copy
    #[arg(long, value_name = "BYTES", default_value_t = 64 << 20)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1 << 30))]
    size: u32,
    /// Copies in a timed batch; the fastest of three batches counts
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    copies: u32,
    /// Print JSON, with speeds in bytes a second
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    devices: DeviceSpec,
}

/// One direction between two ends.
#[derive(Serialize)]
struct Link {
    from: String,
    to: String,
    one_way: f64,
    /// This direction and the opposite one at once, added up.
    two_way: Option<f64>,
    /// Whether kernels on `from` can use the memory of `to`.
    peer_access: Option<bool>,
    /// The kind of memory at the host's end, or else on the devices.
    memory: Option<&'static str>,
}

/// Two ends that have no speeds, and why.
#[derive(Serialize)]
struct Gap {
    between: [String; 2],
    /// If not, the API has no such copy.
    failed: bool,
    reason: String,
}

/// A device, and where our own back ends reach it.
type End<'a> = (&'a SelectedDevice, &'a Address);

#[derive(Default)]
struct Survey {
    links: Vec<Link>,
    gaps: Vec<Gap>,
}

pub fn run(args: &Args) -> Result<Exit, Diagnostic> {
    let failed = |error| Diagnostic::new(format!("cannot start measuring: {error}"));
    let _supervisor = harness_run::supervise()?;
    stop::on_signals().map_err(failed)?;
    let mut finder = DeviceFinder::new(&args.devices.request())?;
    finder.devices(None);
    let mut inventory = finder.finish()?;
    let selected = &inventory.devices;
    // An inventory file may number its devices otherwise, or be another machine's.
    let mut ends = Vec::<End>::new();
    for one in selected {
        match inventory.locator.required_address(one) {
            Ok(address) => ends.push((one, address)),
            Err(message) => {
                let id = one.device.id.to_string();
                inventory
                    .problems
                    .push(Problem::new(ProblemKind::MissingDevice, id, message));
            }
        }
    }

    let mut survey = Survey::default();
    for (position, &end @ (one, address)) in ends.iter().enumerate() {
        let peers = ends[position + 1..]
            .iter()
            .filter(|(peer, theirs)| one.is_partner_of(peer) && address.driver == theirs.driver);
        for peer in [None].into_iter().chain(peers.copied().map(Some)) {
            if !stop::is_requested() {
                survey.measure(args, end, peer).map_err(failed)?;
            }
        }
    }
    let is_complete =
        output::inventory_status(&inventory) == Exit::Success && !stop::is_requested();
    if args.json {
        let devices: Vec<_> = selected.iter().map(|one| &one.device).collect();
        let document = serde_json::json!({
            "format": FORMAT, "complete": is_complete, "size": args.size, "planted": args.devices.plant,
            "devices": devices, "links": survey.links, "gaps": survey.gaps,
        });
        output::print(|out| writeln!(out, "{document:#}"))?;
    } else if !ends.is_empty() {
        output::print(|out| write!(out, "{}", survey.render(args, selected)))?;
    }
    Ok(match survey.gaps.iter().any(|gap| gap.failed) {
        true => Exit::Unexpected,
        false if is_complete => Exit::Success,
        false => Exit::Incomplete,
    })
}

impl Survey {
    /// Measures between a device and a peer, or else the host.
    fn measure(
        &mut self,
        args: &Args,
        (one, address): End,
        peer: Option<End>,
    ) -> std::io::Result<()> {
        let near = one.device.id.to_string();
        let far = peer.map_or(HOST.into(), |(peer, _)| peer.device.id.to_string());
        let arguments = [
            "bandwidth".to_owned(),
            format!("--size={}", args.size),
            format!("--copies={}", args.copies),
        ];
        let call = CheckCall {
            verb: Verb::Check,
            devices: [address.index]
                .into_iter()
                .chain(peer.map(|(_, theirs)| theirs.index))
                .collect(),
            arguments: arguments[..].into(),
            directory: None,
        };
        let (stack, plants) = (&one.stack, &args.devices.plant);
        let (finished, reply) = call_once(address, stack, plants, &call, TIME_LIMIT)?;
        let Reply {
            answer, details, ..
        } = reply.unwrap_or(Reply::of_check(1));
        match serde_json::from_value(details)
            .ok()
            .filter(|_| finished.succeeded())
        {
            Some(speeds) => self.add(&near, &far, &speeds),
            None if finished.status == Err(Cut::Stopped) => {}
            None => self.gaps.push(Gap {
                between: [near, far],
                failed: answer != Answer::NotClaimed,
                reason: finished.ending(),
            }),
        }
        Ok(())
    }

    fn add(&mut self, near: &str, far: &str, speeds: &Speeds) {
        let between = |from: &str, to: &str, one_way, side: usize| Link {
            from: from.into(),
            to: to.into(),
            one_way,
            two_way: Some(speeds.two_way),
            peer_access: speeds.peer_access.map(|access| access[side]),
            memory: Some(speeds.memory.name()),
        };
        self.links.push(between(near, far, speeds.outward, 0));
        self.links.push(between(far, near, speeds.inward, 1));
        let within = |speed| Link {
            two_way: None,
            memory: None,
            ..between(near, near, speed, 0)
        };
        self.links.extend(speeds.within.map(within));
    }

    fn render(&self, args: &Args, selected: &[Arc<SelectedDevice>]) -> String {
        let ids = selected.iter().map(|one| one.device.id.to_string());
        let ends: Vec<_> = [HOST.to_owned()].into_iter().chain(ids).collect();
        let mut page = String::new();
        for (one, id) in selected.iter().zip(&ends[1..]) {
            let is_unpinned = |link: &Link| link.from == *id && link.memory == Some("plain");
            let remark = if self.links.iter().any(is_unpinned) {
                "; the host's memory is not pinned"
            } else {
                ""
            };
            page += &format!("{id}  {}{remark}\n", clean::line(&one.device.description()));
        }
        if !args.devices.plant.is_empty() {
            page += &format!("Planted: {}\n", args.devices.plant.join(", "));
        }
        let giga = |speed: f64| format!("{:.1}", speed / 1e9);
        let yes_or_no = |link: &Link| {
            link.peer_access
                .map(|access| if access { "yes" } else { "no" }.to_owned())
        };
        if self.links.iter().any(|link| link.peer_access.is_some()) {
            page += &self.matrix("Peer access, by row to column", &ends[1..], yes_or_no);
        }
        page += &self.matrix("One way, GB/s, from row to column", &ends, |link| {
            Some(giga(link.one_way))
        });
        page += &self.matrix("Both ways at once, GB/s", &ends, |link| {
            link.two_way.map(giga)
        });
        page += "\n";
        for Gap {
            between: [near, far],
            failed,
            reason,
        } in &self.gaps
        {
            let word = if *failed { "FAILED" } else { "not possible" };
            page += &format!("{word} between {near} and {far}: {}\n", clean::line(reason));
        }
        page + &format!(
            "Each speed is of copies of {} bytes, whose data was verified.\n",
            args.size
        )
    }

    fn matrix(
        &self,
        title: &str,
        ends: &[String],
        cell: impl Fn(&Link) -> Option<String>,
    ) -> String {
        let width = ends.iter().map(String::len).fold(6, usize::max) + 2;
        let line = |label: &str, cells: Vec<String>| {
            let cells: String = cells.iter().map(|cell| format!("{cell:>width$}")).collect();
            format!("{label:width$}{cells}\n")
        };
        let entry = |from: &String, to: &String| {
            let link = self
                .links
                .iter()
                .find(|link| link.from == *from && link.to == *to);
            let failed = |gap: &Gap| {
                gap.failed && from != to && gap.between.contains(from) && gap.between.contains(to)
            };
            let absent = if self.gaps.iter().any(failed) {
                "FAILED"
            } else {
                "-"
            };
            link.and_then(&cell).unwrap_or_else(|| absent.into())
        };
        let rows = ends
            .iter()
            .map(|from| line(from, ends.iter().map(|to| entry(from, to)).collect()));
        format!(
            "\n{title}\n{}{}",
            line("", ends.to_vec()),
            rows.collect::<String>()
        )
    }
}
