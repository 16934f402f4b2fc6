//! Checks of timestamps and clocks.
//!
//! Each bound holds however long the host or the device is held up: a device's interval lies inside
//! one that the host took around it, or around one that the host took inside it.

use std::time::Instant;

use harness_backend::{Aspect, Clocks, Command, Event, Queue, Timeline, Timestamps};

use super::contexts::{Contexts, on_each};
use super::numbers::delay;
use super::{Check, Failure, Fixture};

/// Commands in a row on each queue.
const IN_A_ROW: usize = 4;
const TRANSFER_SIZE: usize = 256 << 10;
const SHORT_ROUNDS: u32 = 10_000;
/// A few milliseconds on a CPU, and a few tens on a GPU.
const LONG_ROUNDS: u32 = 2_000_000;
/// A round is four operations that each need the one before. No processor does ten in a nanosecond.
const ROUNDS_IN_A_NANOSECOND: u32 = 10;
/// How often the short kernel is tried, since a busy machine can hold it up for any time.
const SHORT_TRIES: usize = 200;
/// Two clocks may run apart by one part in this many.
const DRIFT: u64 = 20;

fn profiling_queues(fixture: &mut Fixture, context: Contexts) -> Result<Vec<Queue>, Failure> {
    for &device in fixture.devices() {
        fixture.require(device, Aspect::QueueProfiling)?;
    }
    context.queues(fixture, true)
}

fn demand(holds: bool, broken: impl FnOnce() -> String) -> Result<(), Failure> {
    if holds {
        Ok(())
    } else {
        Err(Failure::Wrong(broken()))
    }
}

/// Fails unless the named moments come in this order, as far as the timer can tell.
fn demand_order(moments: &[(&str, Option<u64>)], resolution: u64) -> Result<(), Failure> {
    let known: Vec<_> = moments
        .iter()
        .filter_map(|(name, at)| Some((name, (*at)?)))
        .collect();
    known.windows(2).try_for_each(|pair| {
        let ((earlier, first), (later, second)) = (pair[0], pair[1]);
        demand(first.saturating_sub(second) <= 2 * resolution, || {
            format!(
                "{earlier} comes after {later}\nby {} ns: {first} and {second}",
                first - second
            )
        })
    })
}

/// Whether `inner` can lie inside `outer`, when two clocks took them.
fn fits(inner: u64, outer: u64, resolution: u64) -> bool {
    inner <= outer.saturating_add(outer / DRIFT + 2 * resolution)
}

fn nanoseconds(from: Instant, to: Instant) -> u64 {
    (to - from).as_nanos() as u64
}

fn duration(times: &Timestamps) -> u64 {
    times.end.saturating_sub(times.start)
}

/// Waits for a command that was submitted after `since`, and verifies its timestamps by themselves.
fn verified_times(fixture: &Fixture, event: &Event, since: Instant) -> Result<Timestamps, Failure> {
    let backend = fixture.backend();
    backend.wait(event)?;
    let waited = nanoseconds(since, Instant::now());
    let times = backend.timestamps(event)?;
    let moments = [
        ("a command's queueing", times.queued),
        ("its submission", times.submitted),
        ("its start", Some(times.start)),
        ("its end", Some(times.end)),
    ];
    demand_order(&moments, times.resolution)?;
    demand(fits(duration(&times), waited, times.resolution), || {
        format!(
            "a command measures longer than the host waited for it\n{} ns against {waited} ns",
            duration(&times)
        )
    })?;
    Ok(times)
}

fn time(fixture: &Fixture, queue: &Queue, command: &Command) -> Result<Timestamps, Failure> {
    let since = Instant::now();
    let event = fixture.backend().enqueue_after(queue, command, &[])?;
    verified_times(fixture, &event, since)
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Timed {
    Kernel,
    Copy,
    Fill,
}

impl Timed {
    fn command(self, fixture: &Fixture, queue: &Queue) -> Result<Command, Failure> {
        let size = TRANSFER_SIZE;
        let place = || -> Result<_, Failure> {
            Ok(fixture
                .fresh_memory(queue, fixture.kernel_memory(queue.device()), size)?
                .at(0))
        };
        Ok(match self {
            Self::Kernel => delay(fixture, queue, SHORT_ROUNDS)?,
            Self::Copy => Command::Copy {
                src: place()?,
                dst: place()?,
                size,
            },
            Self::Fill => Command::Fill {
                dst: place()?,
                pattern: vec![1, 2, 3, 4],
                size,
            },
        })
    }
}

/// Time commands on the device and on each peer, and verify the order of their timestamps
#[derive(clap::Args)]
pub struct TimestampOrder {
    /// What to time
    #[arg(long, default_value = "kernel")]
    pub command: Timed,
    /// How the devices get their contexts
    #[arg(long, default_value = "own")]
    pub context: Contexts,
}

impl Check for TimestampOrder {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        let (backend, queues) = (fixture.backend(), profiling_queues(fixture, self.context)?);
        let commands = on_each(&queues, |_, queue| self.command.command(fixture, queue))?;
        let since = Instant::now();
        let events = on_each(&queues, |position, queue| {
            let submit = |_| backend.enqueue_after(queue, &commands[position], &[]);
            Ok((0..IN_A_ROW).map(submit).collect::<Result<Vec<_>, _>>()?)
        })?;
        on_each(&queues, |position, queue| {
            let times = events[position]
                .iter()
                .map(|event| verified_times(fixture, event, since));
            let times = times.collect::<Result<Vec<_>, _>>()?;
            if backend.promises(queue.device()).timeline < Timeline::Queue {
                return Ok(());
            }
            times.windows(2).try_for_each(|pair| {
                let moments = [
                    ("a command's end", Some(pair[0].end)),
                    ("the start of the next in its queue", Some(pair[1].start)),
                ];
                demand_order(&moments, pair[1].resolution)
            })
        })?;
        Ok(format!(
            "the timestamps of {} commands are in order",
            IN_A_ROW * queues.len()
        ))
    }
}

/// Time a long and a short kernel on the device and on each peer, and verify what they measure
#[derive(clap::Args)]
pub struct Duration {
    /// How the devices get their contexts
    #[arg(long, default_value = "own")]
    context: Contexts,
}

impl Check for Duration {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        let queues = profiling_queues(fixture, self.context)?;
        Ok(on_each(&queues, |_, queue| compare_kernels(fixture, queue))?.join("\n"))
    }
}

fn compare_kernels(fixture: &Fixture, queue: &Queue) -> Result<String, Failure> {
    let (short, long) = (
        delay(fixture, queue, SHORT_ROUNDS)?,
        delay(fixture, queue, LONG_ROUNDS)?,
    );
    // A first launch may compile the kernel, which would make any kernel look long.
    time(fixture, queue, &short)?;
    let times = time(fixture, queue, &long)?;
    let long = duration(&times);
    let least = u64::from(LONG_ROUNDS / ROUNDS_IN_A_NANOSECOND);
    demand(fits(least, long, times.resolution), || {
        format!(
            "a long kernel measures less than it can take\n{long} ns for {LONG_ROUNDS} dependent rounds"
        )
    })?;
    let mut shortest = u64::MAX;
    for _ in 0..SHORT_TRIES {
        shortest = shortest.min(duration(&time(fixture, queue, &short)?));
        if shortest < long {
            return Ok(format!(
                "a long kernel measures {long} ns, and a short one {shortest} ns"
            ));
        }
    }
    Err(Failure::Wrong(format!(
        "a longer kernel does not measure longer\n{long} ns for {LONG_ROUNDS} rounds, {shortest} ns for {SHORT_ROUNDS}"
    )))
}

/// Read the clocks of the device and of each peer around a kernel, and verify them against the host
#[derive(clap::Args)]
pub struct DeviceClocks {
    /// How the devices get their contexts
    #[arg(long, default_value = "own")]
    context: Contexts,
}

/// The driver's clocks, between two readings of ours.
struct Reading {
    before: Instant,
    clocks: Clocks,
    after: Instant,
}

impl Reading {
    fn take(fixture: &Fixture, device: usize) -> Result<Self, Failure> {
        let before = Instant::now();
        let clocks = match fixture.backend().abilities().clock {
            Some(clock) => clock.clocks(device)?,
            None => None,
        };
        let absent = || Failure::NotClaimed("the driver cannot read the device's clock".into());
        Ok(Self {
            before,
            clocks: clocks.ok_or_else(absent)?,
            after: Instant::now(),
        })
    }
}

impl Check for DeviceClocks {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        let queues = profiling_queues(fixture, self.context)?;
        on_each(&queues, |_, queue| {
            let kernel = delay(fixture, queue, LONG_ROUNDS)?;
            // A counter with few valid bits wraps now and then, but not twice in a row.
            compare_clocks(fixture, queue, &kernel, true)
        })?;
        Ok("the device's and the host's clock keep time".into())
    }
}

fn compare_clocks(
    fixture: &Fixture,
    queue: &Queue,
    kernel: &Command,
    may_wrap: bool,
) -> Result<(), Failure> {
    let first = Reading::take(fixture, queue.device())?;
    let times = time(fixture, queue, kernel)?;
    let second = Reading::take(fixture, queue.device())?;
    let (from, to) = (first.clocks, second.clocks);
    if may_wrap && to.device < from.device {
        return compare_clocks(fixture, queue, kernel, false);
    }
    let least = nanoseconds(first.after, second.before);
    let most = nanoseconds(first.before, second.after);
    for (whose, from, to) in [
        ("device", from.device, to.device),
        ("host", from.host, to.host),
    ] {
        let passed = to.saturating_sub(from);
        demand(
            fits(least, passed, times.resolution) && fits(passed, most, times.resolution),
            || {
                format!(
                    "the driver's {whose} clock does not keep time\nit went from {from} to {to} in {least} to {most} ns"
                )
            },
        )?;
    }
    if fixture.backend().promises(queue.device()).timeline < Timeline::Device {
        return Ok(());
    }
    let moments = [
        ("the device's clock before a kernel", Some(from.device)),
        ("the kernel's start", Some(times.start)),
        ("the kernel's end", Some(times.end)),
        ("the device's clock afterwards", Some(to.device)),
    ];
    demand_order(&moments, times.resolution)
}

/// Ask for timestamps from queues that do not profile, and verify that the promised error comes
#[derive(clap::Args)]
pub struct ProfilingOff {
    /// What to ask about
    #[arg(long, default_value = "kernel")]
    command: Timed,
    /// How the devices get their contexts
    #[arg(long, default_value = "own")]
    context: Contexts,
}

impl Check for ProfilingOff {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        let backend = fixture.backend();
        let promised = backend.promises(fixture.device()).profiling_off_error;
        let promised = promised.ok_or(Failure::NotClaimed(
            "the API promises no error without profiling".into(),
        ))?;
        on_each(&self.context.queues(fixture, false)?, |_, queue| {
            let event =
                backend.enqueue_after(queue, &self.command.command(fixture, queue)?, &[])?;
            backend.wait(&event)?;
            let found = match backend.timestamps(&event) {
                Err(error) if error.native_name() == Some(promised) => return Ok(()),
                Err(error) => error.to_string(),
                Ok(_) => "it gave timestamps".into(),
            };
            Err(Failure::Wrong(format!(
                "a queue that does not profile should answer {promised}, but {found}"
            )))
        })?;
        Ok(format!("without profiling, the answer is {promised}"))
    }
}
