//! `peer-event`, `peer-access` and `peer-copy`: what passes between two devices.

use harness_backend::{Command, MemoryKind, Queue};

use crate::contexts::{Contexts, enable_peers};
use crate::numbers::{Scramble, WORDS, delay};
use crate::region::{self, Region, Shape};
use crate::{Check, Failure, Fixture};

/// Keeps a queue busy for some milliseconds, far longer than a copy takes to jump it.
const DELAY_ROUNDS: u32 = 2_000_000;

fn require(promised: bool, otherwise: &str) -> Result<(), Failure> {
    if promised {
        Ok(())
    } else {
        Err(Failure::NotClaimed(otherwise.into()))
    }
}

/// Ends the check unless a copy on the first queue may use such memory of the second.
fn require_copies(fixture: &Fixture, queues: &[Queue; 2], kind: MemoryKind) -> Result<(), Failure> {
    if queues[0].context() != queues[1].context() {
        let promised = fixture
            .backend()
            .promises(fixture.device())
            .copies_across_contexts;
        return require(
            promised && !kind.is_buffer(),
            "the API has no such copy between contexts",
        );
    }
    // In a shared context, an address must be one that the copying device can reach.
    let reachable = kind != MemoryKind::Device || enable_peers(fixture, queues)?[0];
    require(
        reachable,
        "the device does not claim access to its peer's memory",
    )
}

/// The devices' own memory that both queues can copy between.
pub fn memory_for_copies(
    fixture: &Fixture,
    [first, second]: &[Queue; 2],
) -> Result<MemoryKind, Failure> {
    let both_ways = |kind| {
        require_copies(fixture, &[first.clone(), second.clone()], kind)?;
        require_copies(fixture, &[second.clone(), first.clone()], kind).map(|()| kind)
    };
    match both_ways(MemoryKind::Device) {
        Err(Failure::NotClaimed(_)) if fixture.backend().promises(fixture.device()).buffers => {
            both_ways(MemoryKind::Buffer)
        }
        result => result,
    }
}

/// Let the peer copy a slow kernel's result behind its event, and verify that it waited
#[derive(clap::Args)]
pub struct PeerEvent {
    /// How the devices get their contexts
    #[arg(long, default_value = "own")]
    context: Contexts,
}

impl PeerEvent {
    /// Memory that the first queue's kernel can write, and the second queue can copy.
    fn handover_memory(
        &self,
        fixture: &Fixture,
        queues: &[Queue; 2],
    ) -> Result<MemoryKind, Failure> {
        let promises = fixture.backend().promises(fixture.device());
        if self.context == Contexts::Shared {
            return Ok(if promises.buffers {
                MemoryKind::Buffer
            } else {
                MemoryKind::Host
            });
        }
        require(
            promises.events_across_contexts,
            "the API has no events between contexts",
        )?;
        memory_for_copies(fixture, queues)
    }
}

impl Check for PeerEvent {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        let (backend, queues) = (fixture.backend(), self.context.pair(fixture)?);
        let kind = self.handover_memory(fixture, &queues)?;
        let [producer, consumer] = &queues;
        let data = Scramble::new(fixture, 0);
        let (made, taken) = (
            data.blank(fixture, producer, kind)?,
            data.blank(fixture, consumer, kind)?,
        );
        let make = data.command(
            fixture,
            producer,
            &made,
            &data.upload(fixture, producer, kind)?,
        )?;
        let take = Command::Copy {
            src: made.memory.at(0),
            dst: taken.memory.at(0),
            size: 4 * WORDS,
        };

        backend.enqueue(producer, &delay(fixture, producer, DELAY_ROUNDS)?)?;
        let ready = backend.enqueue_after(producer, &make, &[])?;
        backend.flush(producer)?;
        backend.enqueue_after(consumer, &take, &[ready])?;
        backend.finish(consumer)?;
        taken.verify(&data.expected, "what the peer copied behind an event")?;
        Ok("the peer waited for the event".into())
    }
}

/// Enable peer access both ways, and verify what a kernel reads and writes in the peer's memory
#[derive(clap::Args)]
pub struct PeerAccess {}

impl Check for PeerAccess {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        let (backend, queues) = (
            fixture.backend(),
            Contexts::for_peers(fixture).pair(fixture)?,
        );
        let [there, back] = enable_peers(fixture, &queues)?;
        require(
            there,
            "the device does not claim access to its peer's memory",
        )?;
        let [user, owner] = &queues;
        let [first, second, third] = [0, 1, 2].map(|variant| Scramble::new(fixture, variant));
        let near = first.blank(fixture, user, MemoryKind::Device)?;
        let far = first.upload(fixture, owner, MemoryKind::Device)?;

        backend.enqueue(user, &first.command(fixture, user, &near, &far)?)?;
        near.verify(&first.expected, "after reading the peer's memory")?;

        far.set(&second.input)?;
        backend.enqueue(user, &second.command(fixture, user, &near, &far)?)?;
        near.verify(
            &second.expected,
            "after reading the peer's memory again, once it had changed",
        )?;

        near.set(&third.input)?;
        backend.enqueue(user, &third.command(fixture, user, &far, &near)?)?;
        backend.finish(user)?;
        far.verify(&third.expected, "after writing the peer's memory")?;
        let ways = if back {
            "both ways"
        } else {
            "one way, as claimed"
        };
        Ok(format!(
            "a kernel reads and writes its peer's memory, with access enabled {ways}"
        ))
    }
}

/// Copy to or from the peer, and verify every byte with the padding and the guards
#[derive(clap::Args)]
pub struct PeerCopy {
    /// The memory on both devices
    #[arg(long, value_name = "KIND", default_value = "device")]
    memory: MemoryKind,
    /// Which way the device copies
    #[arg(long, default_value = "push")]
    direction: Direction,
    /// Bytes in a row
    #[arg(long)]
    width: usize,
    /// Rows, which make it a 2D copy
    #[arg(long)]
    height: Option<usize>,
    /// Bytes from one row of the source to the next [default: the width]
    #[arg(long, value_name = "PITCH", requires = "height")]
    src_pitch: Option<usize>,
    /// Bytes from one row of the destination to the next [default: the width]
    #[arg(long, value_name = "PITCH", requires = "height")]
    dst_pitch: Option<usize>,
    /// How far past an aligned address both sides begin
    #[arg(long, default_value_t = 0)]
    offset: usize,
    /// How the devices get their contexts
    #[arg(long, default_value = "own")]
    context: Contexts,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Direction {
    /// To the peer
    Push,
    /// From the peer
    Pull,
}

impl PeerCopy {
    fn shape(&self, pitch: Option<usize>) -> Shape {
        Shape {
            offset: self.offset,
            width: self.width,
            height: self.height.unwrap_or(1),
            pitch: self.height.map(|_| pitch.unwrap_or(self.width)),
        }
    }
}

impl Check for PeerCopy {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        if self.memory.host_can_address() {
            return Err(Failure::Usage(
                "a copy between devices takes device memory or buffers".into(),
            ));
        }
        let (backend, queues) = (&*fixture.backend(), self.context.pair(fixture)?);
        require_copies(fixture, &queues, self.memory)?;
        let (copier, seed) = (&queues[0], fixture.serial());
        let (from, to) = match self.direction {
            Direction::Push => (copier, &queues[1]),
            Direction::Pull => (&queues[1], copier),
        };
        let (data, background) = (
            |size| region::data(seed, size),
            |size| region::background(seed, size),
        );
        let src = Region::new(
            fixture,
            from,
            self.memory,
            self.shape(self.src_pitch),
            false,
            data,
        )?;
        let mut dst = Region::new(
            fixture,
            to,
            self.memory,
            self.shape(self.dst_pitch),
            false,
            background,
        )?;
        for (region, queue) in [(&src, from), (&dst, to)] {
            region.upload(backend, queue)?;
            backend.finish(queue)?;
        }
        let command = dst.copy_from(&src);
        let route = backend.route(copier, &command)?;
        backend.enqueue(copier, &command)?;
        backend.finish(copier)?;
        dst.expect_rows_of(&src);
        dst.verify(backend, to)?;
        src.verify(backend, from)?;
        Ok(format!(
            "{} bytes right, padding intact ({route})",
            dst.size()
        ))
    }
}
