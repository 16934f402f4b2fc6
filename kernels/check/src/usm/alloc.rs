//! `alloc` and `pointer-query`.

use harness_backend::{Backend, Command, Launch, Memory, MemoryKind, Queue};
use harness_source::bundled;

use super::positive;
use crate::numbers::GROUP;
use crate::region::{self, Region, Shape};
use crate::{Check, Failure, Fixture};

/// What every back end asks of its driver, or is promised by it.
const ALIGNMENT: usize = 128;
/// The most that one check allocates in all.
const MAX_TOTAL: usize = 1 << 30;

/// Allocate, and verify that each allocation is aligned, apart from the others, and usable
#[derive(clap::Args)]
pub struct Alloc {
    /// The memory to allocate
    #[arg(long, value_name = "KIND")]
    memory: MemoryKind,
    /// Bytes in each allocation
    #[arg(long, value_parser = positive())]
    size: usize,
    /// Allocations that are alive at once
    #[arg(long, default_value_t = 3, value_parser = positive().range(1..=4096))]
    count: usize,
}

impl Check for Alloc {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        let Self {
            memory: kind,
            size,
            count,
        } = *self;
        if size.saturating_mul(count) > MAX_TOTAL {
            return Err(Failure::Usage(format!(
                "at most {MAX_TOTAL} bytes are allocated at once"
            )));
        }
        let (backend, queue) = (&*fixture.backend(), fixture.queue(fixture.device())?);
        let mut regions = Vec::new();
        for index in 0..count as u64 {
            let seed = fixture.serial() << 32 | index;
            let data = |size| region::data(seed, size);
            regions.push(Region::new(
                fixture,
                &queue,
                kind,
                Shape::line(0, size),
                true,
                data,
            )?);
        }
        if !kind.is_buffer() {
            verify_addresses(
                regions
                    .iter()
                    .map(|region| region.rows.start.address())
                    .collect(),
                size,
            )?;
        }
        regions
            .iter()
            .try_for_each(|region| region.upload(backend, &queue))?;
        regions
            .iter()
            .try_for_each(|region| region.verify(backend, &queue))?;
        if kind == MemoryKind::Plain {
            return Ok(format!(
                "{count} allocations of {size} bytes hold their data"
            ));
        }
        for region in &mut regions {
            invert(backend, &queue, &region.rows.start.memory)?;
            region.row_mut(0).iter_mut().for_each(|byte| *byte = !*byte);
        }
        for region in &regions {
            if let Some(difference) = region.difference(backend, &queue)? {
                return Err(Failure::Wrong(format!("after a kernel, {difference}")));
            }
        }
        Ok(format!(
            "{count} allocations of {size} bytes hold their data, and a kernel can change it"
        ))
    }
}

fn verify_addresses(mut addresses: Vec<usize>, size: usize) -> Result<(), Failure> {
    addresses.sort_unstable();
    if let Some(address) = addresses
        .iter()
        .find(|address| !address.is_multiple_of(ALIGNMENT))
    {
        return Err(Failure::Wrong(format!(
            "address {address:#x} is not aligned to {ALIGNMENT} bytes"
        )));
    }
    match addresses.windows(2).find(|pair| pair[1] - pair[0] < size) {
        Some([low, high]) => Err(Failure::Wrong(format!(
            "allocations of {size} bytes at {low:#x} and {high:#x} overlap"
        ))),
        _ => Ok(()),
    }
}

fn invert(backend: &dyn Backend, queue: &Queue, memory: &Memory) -> Result<(), Failure> {
    let kernel = backend.bundled_kernel(queue, &bundled::MEMORY, "invert")?;
    let range = [(memory.size() as u64).next_multiple_of(GROUP)];
    let launch = Launch::new(&kernel, vec![memory.into(), memory.size().into()], &range);
    Ok(backend.enqueue(queue, &Command::Launch(launch.in_groups_of(&[GROUP])))?)
}

/// Ask the driver about a pointer, and verify its kind, its device and its allocation
#[derive(clap::Args)]
pub struct PointerQuery {
    /// The memory to point into; not a buffer
    #[arg(long, value_name = "KIND")]
    memory: MemoryKind,
    /// Bytes in the allocation
    #[arg(long, default_value_t = 4096, value_parser = positive().range(1..=MAX_TOTAL as u64))]
    size: usize,
    /// The byte to point at
    #[arg(long, default_value_t = 0)]
    offset: usize,
}

impl Check for PointerQuery {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        let Self {
            memory: kind,
            size,
            offset,
        } = *self;
        if kind.is_buffer() {
            return Err(Failure::Usage(
                "a buffer has no pointer to ask about".into(),
            ));
        }
        if offset >= size {
            return Err(Failure::Usage(format!(
                "offset {offset} is outside {size} bytes"
            )));
        }
        let (backend, device) = (fixture.backend(), fixture.device());
        if !backend.promises(device).pointer_query {
            return Err(Failure::NotClaimed(
                "the driver has no pointer query".into(),
            ));
        }
        let queue = fixture.queue(device)?;
        let memory = fixture.fresh_memory(&queue, kind, size)?;
        let info = backend.pointer_info(queue.context(), &memory.at(offset))?;
        let address = memory.address();
        let why = match (info.device, info.range) {
            _ if info.kind != kind => {
                format!("a pointer to {kind} memory is said to be {}", info.kind)
            }
            (None, _) if kind == MemoryKind::Device => {
                "device memory is said to have no device".into()
            }
            (Some(owner), _) if owner != device => {
                format!("memory of device {device} is said to belong to device {owner}")
            }
            // A driver may round an allocation up.
            (_, Some((start, length))) if start != address || length < size => format!(
                "an allocation of {size} bytes at {address:#x} is said to be {length} bytes at {start:#x}"
            ),
            _ => return Ok(format!("the pointer is to {kind} memory")),
        };
        Err(Failure::Wrong(why))
    }
}
