//! Atomics under contention: among the items of a scope, against the host, and against a peer.

mod model;

use std::sync::atomic::Ordering::Relaxed;

pub use model::Operation;
use model::{Contribution, STEP, Workload, operand};

use harness_backend::{Aspect, Command, Event, HostView, Launch, MemoryKind, Queue, Scope};
use harness_source::bundled;

use super::contexts::{Contexts, enable_peers};
use super::numbers::{GROUP, Numbers};
use super::{Check, Failure, Fixture};

/// The groups of a launch whose items all share one cell, and of any other.
const GROUPS_TOGETHER: u64 = 64;
const GROUPS_APART: u64 = 8;
/// The host's operations between two looks at the kernel's event, and the most that it does.
const HOST_BATCH: u64 = 1 << 10;
const HOST_LIMIT: u64 = 1 << 20;

/// Contend for atomics at one scope, and verify what they leave and what they return
///
/// At system scope the host contends too, or with `--peer`, a kernel on the peer, which then owns
/// the memory.
#[derive(clap::Args)]
pub struct Atomics {
    /// The width of the atomics
    #[arg(long, default_value = "32")]
    pub bits: Bits,
    /// Among whom they are atomic
    #[arg(long, default_value = "device")]
    pub scope: Scope,
    /// The memory that holds them [default: the device's own]
    #[arg(long, value_name = "KIND")]
    pub memory: Option<MemoryKind>,
    /// What each item does; at system scope only add, exchange and compare-exchange
    #[arg(long, default_value = "add")]
    pub operation: Operation,
    /// How often each item does it
    #[arg(long, default_value_t = Self::ROUNDS, value_parser = clap::value_parser!(u32).range(1..=4096))]
    pub rounds: u32,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Bits {
    #[value(name = "32")]
    Narrow = 32,
    #[value(name = "64")]
    Wide = 64,
}

/// How the items of a launch are laid out.
#[derive(Clone, Copy)]
struct Layout {
    items: u64,
    group: u64,
    team: u64,
}

impl Check for Atomics {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        if self.bits == Bits::Wide {
            fixture
                .devices()
                .iter()
                .try_for_each(|&device| fixture.require(device, Aspect::Atomic64))?;
        }
        let (queues, kind) = match fixture.devices().len() {
            1 => self.alone(fixture)?,
            _ => (self.with_peer(fixture)?, MemoryKind::Device),
        };
        let layout = self.layout(fixture)?;
        let owner = &queues[queues.len() - 1];
        let cells = vec![self.operation.start(); (layout.items / layout.team) as usize];
        let cells = Numbers::new(fixture, owner, kind, self.width(), &cells)?;
        let contributions = self.contend(fixture, &queues, layout, &cells)?;
        let workload = Workload {
            operation: self.operation,
            bits: self.bits as u32,
            team: layout.team,
            rounds: self.rounds.into(),
        };
        let scope = self.scope;
        for (contributions, found) in contributions.iter().zip(cells.get()?) {
            if let Some(why) = workload.objection(contributions, found) {
                return Err(Failure::Wrong(format!("at {scope} scope, {why}")));
            }
        }
        let count: u64 = contributions
            .iter()
            .flatten()
            .map(|contribution| contribution.operations.end - contribution.operations.start)
            .sum();
        Ok(format!(
            "{count} operations on {kind} memory were atomic at {scope} scope"
        ))
    }
}

impl Atomics {
    pub const ROUNDS: u32 = 32;

    fn width(&self) -> usize {
        self.bits as usize / 8
    }

    /// The queue and the kind of memory, if the device claims the scope for it.
    fn alone(&self, fixture: &mut Fixture) -> Result<(Vec<Queue>, MemoryKind), Failure> {
        let (backend, device, scope) = (fixture.backend(), fixture.device(), self.scope);
        let kind = self.memory.unwrap_or(fixture.kernel_memory(device));
        if scope == Scope::System {
            self.require_bus_operation()?;
        }
        let unreachable = scope == Scope::System && !kind.host_can_address();
        if unreachable
            || !backend.has_memory(device, kind)?
            || backend.atomic_scope(device, kind)? < Some(scope)
        {
            return Err(Failure::NotClaimed(format!(
                "the device does not claim {scope} scope for {kind} memory"
            )));
        }
        Ok((vec![fixture.queue(device)?], kind))
    }

    fn with_peer(&self, fixture: &mut Fixture) -> Result<Vec<Queue>, Failure> {
        if self.scope != Scope::System || self.memory.is_some_and(|kind| kind != MemoryKind::Device)
        {
            return Err(Failure::Usage(
                "a peer contends at system scope, for device memory".into(),
            ));
        }
        self.require_bus_operation()?;
        let queues = Contexts::for_peers(fixture).pair(fixture)?;
        let peering = fixture
            .backend()
            .peering(queues[0].device(), queues[1].device())?;
        if !(peering.access && peering.atomics) {
            return Err(Failure::NotClaimed(
                "the device does not claim atomics on its peer's memory".into(),
            ));
        }
        enable_peers(fixture, &queues)?;
        Ok(queues.into())
    }

    /// PCIe carries no other atomics, so no API promises them beyond the device.
    fn require_bus_operation(&self) -> Result<(), Failure> {
        match self.operation {
            Operation::Add | Operation::Exchange | Operation::CompareExchange => Ok(()),
            _ => Err(Failure::Usage(
                "system scope takes add, exchange or compare-exchange".into(),
            )),
        }
    }

    fn layout(&self, fixture: &Fixture) -> Result<Layout, Failure> {
        let apart = |group, team| Layout {
            items: GROUPS_APART * group,
            group,
            team,
        };
        Ok(match self.scope {
            Scope::WorkItem => apart(GROUP, 1),
            // A group that is no larger than any sub-group is one sub-group.
            Scope::SubGroup => {
                let smallest = fixture
                    .backend()
                    .sub_group_sizes(fixture.device())?
                    .into_iter()
                    .min();
                let size = smallest.ok_or(Failure::NotClaimed(
                    "the device reports no sub-group size".into(),
                ))?;
                apart(size.clamp(1, GROUP), size.clamp(1, GROUP))
            }
            Scope::WorkGroup => apart(GROUP, GROUP),
            Scope::Device | Scope::System => {
                let items = GROUPS_TOGETHER * GROUP;
                Layout {
                    items,
                    group: GROUP,
                    team: items,
                }
            }
        })
    }

    /// Runs all parties at once. Returns what they did to each cell.
    fn contend(
        &self,
        fixture: &Fixture,
        queues: &[Queue],
        layout: Layout,
        cells: &Numbers,
    ) -> Result<Vec<Vec<Contribution>>, Failure> {
        let backend = fixture.backend();
        let prepare = |queue| self.prepare(fixture, queue, layout, cells);
        let parties = queues.iter().map(prepare).collect::<Result<Vec<_>, _>>()?;
        let mut events = Vec::new();
        for (queue, (command, _)) in queues.iter().zip(&parties) {
            events.push(backend.enqueue_after(queue, command, &[])?);
            backend.flush(queue)?;
        }
        let mut contributions: Vec<Vec<_>> = (0..layout.items / layout.team)
            .map(|_| Vec::new())
            .collect();
        if let Some(view) = cells
            .memory
            .host_view()
            .filter(|_| self.scope == Scope::System)
        {
            contributions[0].push(self.contend_as_host(fixture, view, &events[0])?);
        }
        let per_team = layout.team * u64::from(self.rounds);
        for (_, seen) in parties {
            for (team, seen) in seen.get()?.chunks(layout.team as usize).enumerate() {
                let first = team as u64 * per_team;
                let seen = seen.iter().copied().fold(0, u64::wrapping_add);
                contributions[team].push(Contribution {
                    operations: first..first + per_team,
                    seen,
                });
            }
        }
        Ok(contributions)
    }

    /// A queue's launch, and where its items say what they saw.
    fn prepare(
        &self,
        fixture: &Fixture,
        queue: &Queue,
        layout: Layout,
        cells: &Numbers,
    ) -> Result<(Command, Numbers), Failure> {
        let name = match self.bits {
            Bits::Narrow => "contend_32",
            Bits::Wide => "contend_64",
        };
        let kernel = fixture
            .backend()
            .bundled_kernel(queue, &bundled::ATOMICS, name)?;
        let kind = fixture.kernel_memory(queue.device());
        let seen = Numbers::new(
            fixture,
            queue,
            kind,
            self.width(),
            &vec![0; layout.items as usize],
        )?;
        let args = vec![
            cells.into(),
            (&seen).into(),
            self.operation.start().into(),
            layout.team.into(),
            self.rounds.into(),
            (self.operation as u32).into(),
            (self.scope as u32).into(),
        ];
        let launch = Launch::new(&kernel, args, &[layout.items]).in_groups_of(&[layout.group]);
        Ok((Command::Launch(launch), seen))
    }

    /// Works on the first cell for as long as the kernel runs.
    fn contend_as_host(
        &self,
        fixture: &Fixture,
        cells: HostView,
        kernel: &Event,
    ) -> Result<Contribution, Failure> {
        macro_rules! apply {
            ($cell:expr, $number:expr, $type:ty) => {
                match self.operation {
                    Operation::Add => $cell.fetch_add(STEP as $type, Relaxed).into(),
                    Operation::Exchange => $cell.swap(operand($number) as $type, Relaxed).into(),
                    _ => {
                        let old = $cell.load(Relaxed);
                        let new = old.wrapping_add(STEP as $type);
                        $cell
                            .compare_exchange(old, new, Relaxed, Relaxed)
                            .is_ok()
                            .into()
                    }
                }
            };
        }
        let (mut done, mut seen) = (0, 0u64);
        while done == 0 || done < HOST_LIMIT && !fixture.backend().is_complete(kernel)? {
            for number in done..done + HOST_BATCH {
                seen = seen.wrapping_add(match self.bits {
                    Bits::Narrow => apply!(cells.atomic_u32(0), number, u32),
                    Bits::Wide => apply!(cells.atomic_u64(0), number, u64),
                });
            }
            done += HOST_BATCH;
        }
        Ok(Contribution {
            operations: 0..done,
            seen,
        })
    }
}
