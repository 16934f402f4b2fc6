//! Measures copies between a device and the host or a peer. A speed counts only if the data arrived.

use std::time::Instant;

use harness_backend::{Command, Memory, MemoryKind, Queue};
use serde::{Deserialize, Serialize};

use super::contexts::{Contexts, enable_peers};
use super::multi_device::memory_for_copies;
use super::{Check, Failure, Fixture, region};

/// Timed batches of copies, of which the fastest counts.
const BATCHES: usize = 3;
/// The data repeats after a prime number of bytes, which no misplaced page or block matches.
const TILE: usize = 65_521;

/// What the check prints, as one line of JSON. Speeds are in bytes a second.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Speeds {
    /// The memory at the other end, which is the host or the peer.
    pub memory: MemoryKind,
    pub outward: f64,
    pub inward: f64,
    /// Both directions at once, added up.
    pub two_way: f64,
    /// From the device's memory to itself; not measured with a peer.
    pub within: Option<f64>,
    /// Whether the device has access to the peer's memory, and the peer to the device's.
    pub peer_access: Option<[bool; 2]>,
}

/// Time copies between the device and the host, or its peer, and verify the data; prints JSON
#[derive(clap::Args)]
pub struct Bandwidth {
    /// Bytes in a copy
    #[arg(long, default_value_t = 64 << 20, value_parser = clap::value_parser!(u32).range(1..=1 << 30))]
    size: u32,
    /// Copies in each timed batch
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    copies: u32,
}

/// One end of a copy: a queue of the device that has the memory, and its kind.
type End<'a> = (&'a Queue, MemoryKind);

/// A copy in one direction, on the queue of its source.
struct Lane<'a> {
    from: &'a Queue,
    to: &'a Queue,
    dst: Memory,
    command: Command,
    data: Vec<u8>,
}

impl Check for Bandwidth {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        let (backend, device) = (fixture.backend(), fixture.device());
        let (queues, kinds, peer_access) = if fixture.devices().len() == 1 {
            let queues = [fixture.queue(device)?, fixture.numbered_queue(device, 1)?];
            let on_host = match backend.has_memory(device, MemoryKind::Host)? {
                true => MemoryKind::Host,
                false => MemoryKind::Plain,
            };
            (queues, [fixture.own_memory(device)?, on_host], None)
        } else {
            let queues = Contexts::for_peers(fixture).pair(fixture)?;
            let access = enable_peers(fixture, &queues)?;
            let kind = memory_for_copies(fixture, &queues)?;
            (queues, [kind; 2], Some(access))
        };
        let (near, far) = ((&queues[0], kinds[0]), (&queues[1], kinds[1]));
        let (outward, inward) = (
            self.lane(fixture, near, far, 1)?,
            self.lane(fixture, far, near, 2)?,
        );
        let speeds = Speeds {
            memory: far.1,
            outward: self.measure(fixture, &[&outward])?,
            inward: self.measure(fixture, &[&inward])?,
            two_way: self.measure(fixture, &[&outward, &inward])?,
            within: match peer_access {
                None => Some(self.measure(fixture, &[&self.lane(fixture, near, near, 3)?])?),
                Some(_) => None,
            },
            peer_access,
        };
        let named = [
            ("outward", Some(speeds.outward)),
            ("inward", Some(speeds.inward)),
            ("two-way", Some(speeds.two_way)),
            ("within", speeds.within),
        ];
        let metrics = named.map(|(name, speed)| Some((name.to_owned(), speed? / 1e9, "GB/s")));
        fixture
            .observed
            .metrics
            .extend(metrics.into_iter().flatten());
        fixture.observed.details = serde_json::json!(speeds);
        Ok(serde_json::to_string(&speeds).expect("speeds are plain data"))
    }
}

impl Bandwidth {
    fn tiled(&self, tile: Vec<u8>) -> Vec<u8> {
        let mut bytes = tile.repeat((self.size as usize).div_ceil(TILE));
        bytes.truncate(self.size as usize);
        bytes
    }

    fn lane<'a>(
        &self,
        fixture: &Fixture,
        from: End<'a>,
        to: End<'a>,
        seed: u64,
    ) -> Result<Lane<'a>, Failure> {
        let (size, data) = (self.size as usize, self.tiled(region::data(seed, TILE)));
        let src = fixture.fresh_memory(from.0, from.1, size)?.at(0);
        let dst = fixture.fresh_memory(to.0, to.1, size)?;
        fixture.backend().write(from.0, &src, &data)?;
        fixture.backend().finish(from.0)?;
        let command = Command::Copy {
            src,
            dst: dst.at(0),
            size,
        };
        Ok(Lane {
            from: from.0,
            to: to.0,
            dst,
            command,
            data,
        })
    }

    /// The bytes a second that the lanes move together.
    fn measure(&self, fixture: &Fixture, lanes: &[&Lane]) -> Result<f64, Failure> {
        let backend = fixture.backend();
        let batch = |copies: u32| -> Result<f64, Failure> {
            let began = Instant::now();
            for _ in 0..copies {
                lanes
                    .iter()
                    .try_for_each(|lane| backend.enqueue(lane.from, &lane.command))?;
            }
            lanes.iter().try_for_each(|lane| backend.flush(lane.from))?;
            lanes
                .iter()
                .try_for_each(|lane| backend.finish(lane.from))?;
            Ok(
                f64::from(copies) * f64::from(self.size) * lanes.len() as f64
                    / began.elapsed().as_secs_f64(),
            )
        };
        // The first copy maps pages, and is not timed.
        batch(1)?;
        let mut bytes = self.tiled(region::background(0, TILE));
        for lane in lanes {
            backend.write(lane.to, &lane.dst.at(0), &bytes)?;
            backend.finish(lane.to)?;
        }
        let mut best = 0.0;
        for _ in 0..BATCHES {
            best = batch(self.copies)?.max(best);
        }
        for lane in lanes {
            backend.read(lane.to, &lane.dst.at(0), &mut bytes)?;
            if bytes != lane.data {
                let at = bytes
                    .iter()
                    .zip(&lane.data)
                    .take_while(|(found, sent)| found == sent)
                    .count();
                let (expected, found) = (lane.data[at], bytes[at]);
                return Err(Failure::Wrong(format!(
                    "the copy is wrong at byte {at}: expected {expected:#04x}, found {found:#04x}"
                )));
            }
        }
        Ok(best)
    }
}
