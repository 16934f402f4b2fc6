//! `harness bandwidth`: copy speeds between the host and all devices, each measured in a child.

use std::sync::Arc;
use std::time::Duration;

use harness_inventory::Inventory;
use harness_kernels::check::Speeds;
use harness_model::{
    Address, Answer, CheckCall, FORMAT, Problem, ProblemKind, Reply, SelectedDevice, Verb,
};
use harness_process::{Cut, stop};
use harness_report::clean;
use harness_worker::call_once;
use serde::Serialize;

/// The name of the host's memory in the matrices. A host device is `host:N`.
const HOST: &str = "host";
const TIME_LIMIT: Duration = Duration::from_secs(600);

/// What to measure.
pub struct Copies<'a> {
    pub size: u32,
    /// How many there are in a timed batch.
    pub count: u32,
    pub plants: &'a [String],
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
pub struct Survey {
    /// Some device could be reached.
    pub has_a_device: bool,
    links: Vec<Link>,
    gaps: Vec<Gap>,
}

/// Measures every link, until a stop. A device that cannot be reached becomes a problem.
pub fn survey(inventory: &mut Inventory, copies: &Copies) -> std::io::Result<Survey> {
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

    let mut survey = Survey {
        has_a_device: !ends.is_empty(),
        ..Survey::default()
    };
    for (position, &end @ (one, address)) in ends.iter().enumerate() {
        let peers = ends[position + 1..]
            .iter()
            .filter(|(peer, theirs)| one.is_partner_of(peer) && address.driver == theirs.driver);
        for peer in [None].into_iter().chain(peers.copied().map(Some)) {
            if !stop::is_requested() {
                survey.measure(copies, end, peer)?;
            }
        }
    }
    Ok(survey)
}

impl Survey {
    pub fn has_failure(&self) -> bool {
        self.gaps.iter().any(|gap| gap.failed)
    }

    pub fn to_json(
        &self,
        copies: &Copies,
        selected: &[Arc<SelectedDevice>],
        is_complete: bool,
    ) -> serde_json::Value {
        let devices: Vec<_> = selected.iter().map(|one| &one.device).collect();
        serde_json::json!({
            "format": FORMAT, "complete": is_complete, "size": copies.size, "planted": copies.plants,
            "devices": devices, "links": self.links, "gaps": self.gaps,
        })
    }

    /// Measures between a device and a peer, or else the host.
    fn measure(
        &mut self,
        copies: &Copies,
        (one, address): End,
        peer: Option<End>,
    ) -> std::io::Result<()> {
        let near = one.device.id.to_string();
        let far = peer.map_or(HOST.into(), |(peer, _)| peer.device.id.to_string());
        let arguments = [
            "bandwidth".to_owned(),
            format!("--size={}", copies.size),
            format!("--copies={}", copies.count),
        ];
        let devices = [address.index]
            .into_iter()
            .chain(peer.map(|(_, theirs)| theirs.index));
        let call = CheckCall::new(Verb::Check, devices.collect(), arguments.into());
        let (stack, plants) = (&one.stack, copies.plants);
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

    pub fn render(&self, copies: &Copies, selected: &[Arc<SelectedDevice>]) -> String {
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
        if !copies.plants.is_empty() {
            page += &format!("Planted: {}\n", copies.plants.join(", "));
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
            copies.size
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
